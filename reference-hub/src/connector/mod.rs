//! Kanyman connectors: their life from draft to active, and their keys.

mod audit;
mod egress;
mod exchange;
mod stored;

use std::sync::{Arc, Mutex};

pub use audit::{AuditRecord, Event, Payloads};
pub use egress::{Access, check_egress};
pub use exchange::Context;
use hubspec_contract::Secret;
use hubspec_contract::kanyman::definition::Definition;
use hubspec_contract::kanyman::v2::Key;

pub(crate) use stored::load;

use crate::rate::Window;
use crate::store::Change;
use crate::validation::{check_secret, survives_a_header};
use crate::{Error, Hub};

/// An administrator's handle on a connector. It has no `call`: only [`Self::probe`] and [`Self::active`] lead to one.
///
/// ```compile_fail,E0599
/// # async fn example(draft: hubspec_reference_hub::Connector, context: hubspec_reference_hub::Context) {
/// draft.call(context, serde_json::json!({})).await;
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct Connector {
    hub: Hub,
    name: String,
}

/// A connector that has passed a probe. If it is rotated later, its calls are rejected until the next probe.
#[derive(Clone, Debug)]
pub struct ActiveConnector(Connector);

/// The state of a connector, and the ids of its keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConnectorStatus {
    /// Whether a probe with the current key has succeeded.
    pub active: bool,
    /// The id of the key that signs.
    pub key_id: String,
    /// The id of the key before the latest rotation.
    pub previous_key_id: Option<String>,
}

#[derive(Clone)]
pub(crate) struct State {
    fixed: Arc<Fixed>,
    /// Replaced whole, so that a request never has one key's id with another's secret.
    keys: Arc<Keys>,
    active: bool,
}

/// What stays through a connector's life.
struct Fixed {
    text: String,
    definition: Definition,
    egress: egress::Egress,
    calls: Mutex<Window>,
    probes: Mutex<Window>,
}

struct Keys {
    current: Key,
    previous: Option<Key>,
}

impl Hub {
    /// Checks a tool definition, in JSON or YAML, and stores it as a draft. It sends nothing.
    pub async fn create_connector(
        &self,
        name: &str,
        definition: &str,
        secret: Secret,
        access: Access,
    ) -> Result<Connector, Error> {
        let fixed = Fixed::new(definition.to_owned(), access)?;
        let current = Key {
            id: fixed.definition.key_id.clone(),
            secret,
        };
        check_key(&current)?;
        let state = State {
            fixed,
            keys: Keys {
                current,
                previous: None,
            }
            .into(),
            active: false,
        };
        let connector = Connector {
            hub: self.clone(),
            name: name.to_owned(),
        };
        let create = |before: Option<&State>| match before {
            Some(_) => Err(Error::ConnectorExists(name.to_owned())),
            None => Ok((
                Some(state.clone()),
                connector.changes(&state, Event::Created),
            )),
        };
        self.0
            .connectors
            .update(name, &self.0.vault, create)
            .await?;
        Ok(connector)
    }

    /// The connector of this name.
    pub fn connector(&self, name: &str) -> Result<Connector, Error> {
        let connector = Connector {
            hub: self.clone(),
            name: name.to_owned(),
        };
        connector.state().map(|_| connector)
    }

    /// The names of all connectors, in order.
    pub fn connector_names(&self) -> Vec<String> {
        self.0.connectors.names()
    }
}

impl Connector {
    /// The connector's state at this moment.
    pub fn status(&self) -> Result<ConnectorStatus, Error> {
        let State { keys, active, .. } = &*self.state()?;
        let previous_key_id = keys.previous.as_ref().map(|key| key.id.clone());
        Ok(ConnectorStatus {
            active: *active,
            key_id: keys.current.id.clone(),
            previous_key_id,
        })
    }

    /// The handle that can call, or [`Error::Draft`].
    pub fn active(&self) -> Result<ActiveConnector, Error> {
        self.active_state().map(|_| ActiveConnector(self.clone()))
    }

    /// Makes `key` the current key and the current one the previous, and the connector a draft, all at once.
    pub async fn rotate(&self, key: Key) -> Result<(), Error> {
        check_key(&key)?;
        self.rekey(|_| Ok(key)).await
    }

    /// Rotates to the previous key, for when the connector never learnt the new one.
    pub async fn roll_back(&self) -> Result<(), Error> {
        self.rekey(|keys| {
            keys.previous
                .clone()
                .ok_or_else(|| Error::configuration("there is no previous key"))
        })
        .await
    }

    /// Forgets the connector and its keys. Its audit records stay.
    pub async fn remove(self) -> Result<(), Error> {
        self.update(|state| {
            let record = self.audit_change(&self.record(Event::Removed, &state.keys.current));
            Ok((None, vec![stored::removal(&self.name), record]))
        })
        .await
    }

    async fn rekey(&self, choose: impl FnOnce(&Keys) -> Result<Key, Error>) -> Result<(), Error> {
        self.update(|before| {
            let keys = Keys {
                current: choose(&before.keys)?,
                previous: Some(before.keys.current.clone()),
            };
            let state = State {
                fixed: before.fixed.clone(),
                keys: keys.into(),
                active: false,
            };
            let changes = self.changes(&state, Event::Rotated);
            Ok((Some(state), changes))
        })
        .await
    }

    async fn update(
        &self,
        change: impl FnOnce(&State) -> Result<(Option<State>, Vec<Change>), Error>,
    ) -> Result<(), Error> {
        let existing = |state: Option<&State>| change(state.ok_or_else(|| self.unknown())?);
        self.hub
            .0
            .connectors
            .update(&self.name, &self.hub.0.vault, existing)
            .await
    }

    /// Stores `state`, with the audit record of the `event` that led to it.
    fn changes(&self, state: &State, event: Event) -> Vec<Change> {
        let record = self.audit_change(&self.record(event, &state.keys.current));
        vec![stored::state(&self.hub.0.vault, &self.name, state), record]
    }

    fn state(&self) -> Result<Arc<State>, Error> {
        self.hub
            .0
            .connectors
            .get(&self.name)
            .ok_or_else(|| self.unknown())
    }

    fn active_state(&self) -> Result<Arc<State>, Error> {
        Some(self.state()?)
            .filter(|state| state.active)
            .ok_or(Error::Draft)
    }

    fn unknown(&self) -> Error {
        Error::UnknownConnector(self.name.clone())
    }
}

impl Fixed {
    fn new(text: String, access: Access) -> Result<Arc<Self>, Error> {
        let definition = Definition::parse(text.as_bytes()).map_err(Error::configuration)?;
        let egress = definition
            .url
            .clone()
            .map(|url| egress::Egress::new(url, access))
            .transpose()?;
        let exempt = egress.as_ref().is_some_and(egress::Egress::may_be_exempt);
        if let Some(problem) = definition
            .problems
            .iter()
            .find(|problem| !(exempt && problem.is_address()))
        {
            return Err(Error::configuration(problem));
        }
        let egress = egress.ok_or_else(|| Error::configuration("the definition has no URL"))?;
        Ok(Arc::new(Self {
            text,
            definition,
            egress,
            calls: Mutex::default(),
            probes: Mutex::default(),
        }))
    }
}

fn check_key(key: &Key) -> Result<(), Error> {
    if key.id.is_empty() || !survives_a_header(&key.id) {
        return Err(Error::configuration(
            "the key id is empty, or cannot be sent in a header",
        ));
    }
    check_secret(&key.secret)
}
