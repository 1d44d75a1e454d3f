//! A connector's one record. Its keys and its state change together because they are stored together.

use hubspec_contract::Secret;
use hubspec_contract::kanyman::v2::Key;
use serde::{Deserialize, Serialize};

use super::{Access, Fixed, Keys, State};
use crate::store::{Change, StoreError, Vault, only, under};

const CONNECTORS: &str = "connector";

#[derive(Serialize, Deserialize)]
struct Stored {
    name: String,

    definition: String,
    access: Access,
    current: StoredKey,
    previous: Option<StoredKey>,
    active: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredKey {
    id: String,
    secret: String,
}

pub(crate) async fn load(vault: &Vault) -> Result<Vec<(String, State)>, StoreError> {
    let restore = |Stored {
                       name,
                       definition,
                       access,
                       current,
                       previous,
                       active,
                   }| {
        let fixed =
            Fixed::new(definition, access).map_err(|_| StoreError::Damaged(record(&name)))?;
        let keys = Keys {
            current: current.into(),
            previous: previous.map(Key::from),
        };
        Ok((
            name,
            State {
                fixed,
                keys: keys.into(),
                active,
            },
        ))
    };
    vault
        .read(under(CONNECTORS))
        .await?
        .into_iter()
        .map(restore)
        .collect()
}

pub(super) fn state(
    vault: &Vault,
    name: &str,
    State {
        fixed,
        keys,
        active,
    }: &State,
) -> Change {
    let stored_key = |key: &Key| StoredKey {
        id: key.id.clone(),
        secret: key.secret.expose().to_owned(),
    };
    let stored = Stored {
        name: name.to_owned(),
        definition: fixed.text.clone(),
        access: fixed.egress.access.clone(),
        current: stored_key(&keys.current),
        previous: keys.previous.as_ref().map(stored_key),
        active: *active,
    };
    vault.put(record(name), &stored)
}

pub(super) fn removal(name: &str) -> Change {
    Change::Remove(only(&record(name)))
}

fn record(name: &str) -> String {
    format!("{CONNECTORS}/{name}")
}

impl From<StoredKey> for Key {
    fn from(StoredKey { id, secret }: StoredKey) -> Self {
        Self {
            id,
            secret: Secret::new(secret),
        }
    }
}
