//! What the operator sets up: routes, clients and chat entries.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hubspec_contract::Secret;
use hubspec_contract::digest::{same, sha256_hex};
use hubspec_system::locked;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use url::Url;

use super::Server;
use crate::rate::Window;
use crate::registry::Registry;
use crate::store::{Change, only, under};
use crate::{Error, Vault};

/// A token also signs callbacks and tickets, so a short one could be found from any of those.
const MIN_TOKEN_BYTES: usize = 16;

/// A kind of job: the tools that it may use, and who approves its held calls.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobRoute {
    /// Where the tools come from. A name that two sources share is hidden.
    pub sources: Vec<ToolSource>,
    /// The field of a run's `metadata` that holds its subject. With `None`, only a ticket gives a subject.
    pub subject_field: Option<String>,
    /// Where approval requests go. With `None`, your product reads them with [`Server::approvals`].
    pub approval_url: Option<String>,
}

/// The tools of one provider that a route allows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolSource {
    /// The provider's name in the hub.
    pub provider: String,
    /// Exact names, or patterns such as `order.*` and `*`.
    pub scopes: Vec<String>,
}

/// A business app that starts jobs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Client {
    /// Its bearer token, of at least 16 bytes. It is also the key of its callbacks, decisions and tickets.
    #[serde(with = "exposed")]
    pub token: Secret,
    /// The routes that it may use.
    pub routes: Vec<String>,
    /// Where its `callback_url` may point, such as `https://crm.example`. So a client cannot aim the hub at your network.
    pub callback_origins: Vec<String>,
    /// The most requests to `/run` in a minute.
    pub runs_per_minute: u32,
}

/// A public entrance for the visitors of a client's web pages.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChatEntry {
    /// The route of its jobs.
    pub route: String,
    /// The client that signs its tickets, and owns its jobs.
    pub client: String,
    /// The most messages in a minute from visitors with a ticket. Those without one have as many again.
    pub messages_per_minute: u32,
}

pub(super) struct Settings {
    pub(super) routes: Table<JobRoute>,
    pub(super) clients: Table<Client>,
    pub(super) entries: Table<ChatEntry>,
    disabled_clients: Table<()>,
    /// Client names by the hash of a token. An entry may be out of date, so each hit is checked.
    token_owners: Mutex<HashMap<String, String>>,
    /// Held while a client is set, so that two cannot take one token.
    setting_client: tokio::sync::Mutex<()>,
    windows: Mutex<HashMap<Allowance, Window>>,
}

/// What a rate limit is counted for.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Allowance {
    Runs { client: String },
    Messages { entry: String, with_ticket: bool },
}

/// Named values, each stored as one record in `directory`.
pub(super) struct Table<T> {
    directory: &'static str,
    values: Registry<T>,
}

impl Server {
    /// Adds a route or replaces it. Jobs that exist follow the new one from their next call.
    pub async fn set_route(&self, name: &str, route: JobRoute) -> Result<(), Error> {
        if !is_route_name(name) {
            return Err(Error::configuration(ROUTE_NAME_RULE));
        }
        if let Some(url) = &route.approval_url {
            http_url(url).ok_or_else(|| Error::configuration("approval_url is no HTTP URL"))?;
        }
        let routes = &self.0.settings.routes;
        routes.put(self.vault(), name, Some(route)).await
    }

    /// Adds a client or replaces it. A token that it had before stops working at once.
    pub async fn set_client(&self, name: &str, client: Client) -> Result<(), Error> {
        client.check()?;
        let settings = &self.0.settings;
        let _turn = settings.setting_client.lock().await;
        let holder = settings.client_with(client.token.expose());
        if holder.is_some_and(|(holder, _)| holder != name) {
            return Err(Error::configuration("another client has this token"));
        }
        locked(&settings.token_owners).insert(sha256_hex(client.token.key()), name.to_owned());
        settings.clients.put(self.vault(), name, Some(client)).await
    }

    /// The client with this name, whether it is enabled or not.
    pub fn get_client(&self, name: &str) -> Result<Client, Error> {
        let client = self.0.settings.clients.get(name).map(Arc::unwrap_or_clone);
        client.ok_or_else(|| Error::UnknownClient(name.to_owned()))
    }

    /// Disables a client, or enables it again. A disabled client's token, signatures and tickets are rejected.
    /// Its jobs still run, and send their callbacks.
    pub async fn set_client_enabled(&self, name: &str, enabled: bool) -> Result<(), Error> {
        self.get_client(name)?;
        let disabled = &self.0.settings.disabled_clients;
        disabled
            .put(self.vault(), name, (!enabled).then_some(()))
            .await
    }

    /// Adds the entry `POST /chat/{name}`, or replaces it.
    pub async fn set_chat_entry(&self, name: &str, entry: ChatEntry) -> Result<(), Error> {
        let entries = &self.0.settings.entries;
        entries.put(self.vault(), name, Some(entry)).await
    }

    /// Removes a route. Its jobs stay, and have no tools.
    pub async fn remove_route(&self, name: &str) -> Result<(), Error> {
        self.0.settings.routes.put(self.vault(), name, None).await
    }

    /// Removes a client. Its jobs stay, and it gets no more callbacks.
    pub async fn remove_client(&self, name: &str) -> Result<(), Error> {
        let settings = &self.0.settings;
        settings.clients.put(self.vault(), name, None).await?;
        settings
            .disabled_clients
            .put(self.vault(), name, None)
            .await
    }

    /// Removes a chat entry. Its jobs stay.
    pub async fn remove_chat_entry(&self, name: &str) -> Result<(), Error> {
        self.0.settings.entries.put(self.vault(), name, None).await
    }

    /// Counts one request against a limit of `per_minute`.
    pub(super) fn admit(&self, allowance: Allowance, per_minute: u32) -> Result<(), Error> {
        let mut windows = locked(&self.0.settings.windows);
        let window = windows.entry(allowance).or_default();
        window.admit(per_minute.into(), Duration::from_secs(60), self.hub().now())
    }

    pub(super) fn vault(&self) -> &Vault {
        &self.hub().0.vault
    }
}

impl Client {
    /// A client that may start 60 jobs a minute on `routes`, and gets no callbacks.
    pub fn new(token: Secret, routes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            token,
            routes: routes.into_iter().map(Into::into).collect(),
            callback_origins: Vec::new(),
            runs_per_minute: 60,
        }
    }

    pub(super) fn may_be_called_at(&self, url: &Url) -> bool {
        let mut origins = self.callback_origins.iter().filter_map(|at| http_url(at));
        origins.any(|allowed| allowed.origin() == url.origin())
    }

    fn check(&self) -> Result<(), Error> {
        let token = self.token.key();
        if token.len() < MIN_TOKEN_BYTES || !token.iter().all(u8::is_ascii_graphic) {
            return Err(Error::configuration(format!(
                "a token is at least {MIN_TOKEN_BYTES} visible ASCII characters"
            )));
        }
        let is_origin = |text: &String| http_url(text).is_some_and(|url| url.path() == "/");
        if !self.callback_origins.iter().all(is_origin) {
            return Err(Error::configuration(
                "a callback origin is a scheme, a host and perhaps a port, such as https://crm.example",
            ));
        }
        Ok(())
    }
}

impl Settings {
    pub(super) async fn load(vault: &Vault) -> Result<Self, Error> {
        let clients = Table::<Client>::load(vault, "client").await?;
        let owners = clients.values.all().into_iter();
        let owners = owners.map(|(name, client)| (sha256_hex(client.token.key()), name));
        Ok(Self {
            routes: Table::load(vault, "route").await?,
            entries: Table::load(vault, "chat-entry").await?,
            disabled_clients: Table::load(vault, "disabled-client").await?,
            token_owners: Mutex::new(owners.collect()),
            clients,
            setting_client: Default::default(),
            windows: Mutex::default(),
        })
    }

    pub(super) fn get_enabled_client(&self, name: &str) -> Option<Arc<Client>> {
        self.clients
            .get(name)
            .filter(|_| self.disabled_clients.get(name).is_none())
    }

    /// The client that has this token, and its name.
    pub(super) fn client_with(&self, token: &str) -> Option<(String, Arc<Client>)> {
        let hash = sha256_hex(token.as_bytes());
        let name = locked(&self.token_owners).get(&hash)?.clone();
        let client = self.clients.get(&name)?;
        same(client.token.expose(), token).then_some((name, client))
    }
}

impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> Table<T> {
    pub(super) fn get(&self, name: &str) -> Option<Arc<T>> {
        self.values.get(name)
    }

    async fn load(vault: &Vault, directory: &'static str) -> Result<Self, Error> {
        let values = Registry::new(vault.read::<(String, T)>(under(directory)).await?);
        Ok(Self { directory, values })
    }

    async fn put(&self, vault: &Vault, name: &str, value: Option<T>) -> Result<(), Error> {
        let record = format!("{}/{name}", self.directory);
        let change = match &value {
            Some(value) => vault.put(record, &(name, value)),
            None => Change::Remove(only(&record)),
        };
        let replace = |_: Option<&T>| Ok((value, vec![change]));
        self.values.update(name, vault, replace).await
    }
}

pub(super) const ROUTE_NAME_RULE: &str =
    "a route's name is 2 to 64 of a-z, 0-9, _ and -, and starts with a letter or a digit";

pub(super) fn is_route_name(name: &str) -> bool {
    let allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-');
    (2..=64).contains(&name.len()) && name.bytes().all(allowed) && !name.starts_with(['_', '-'])
}

pub(super) fn http_url(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    matches!(url.scheme(), "http" | "https").then_some(url)
}

/// Writes a secret as its text. The vault encrypts the record that holds it.
mod exposed {
    use hubspec_contract::Secret;
    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(secret: &Secret, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(secret.expose())
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Secret, D::Error> {
        String::deserialize(from).map(Secret::new)
    }
}
