//! Bailing providers: how one is configured, and what the hub holds for it.

mod authorization;
mod refresh;
mod signing;
mod stored;
mod tools;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

pub use authorization::Authorization;
use hubspec_contract::Secret;
use hubspec_contract::bailing::catalog::Catalog;
use hubspec_contract::bailing::probe::{MAX_CATALOG_BYTES, Policy};
pub use refresh::{ProbeOutcome, Refresh};
use serde::{Deserialize, Serialize};
pub(crate) use stored::load;
pub(crate) use tools::CheckedCall;
pub use tools::{Called, Caller, HeldCall, ToolCall};
use url::Url;

use crate::rate::Window;
use crate::store::Change;
use crate::validation::check_secret;
use crate::{Error, Hub};

/// What the operator says of a provider.
#[derive(Clone, Debug)]
pub struct Provider {
    /// The secret that signs catalog fetches and tool calls.
    pub secret: Secret,
    /// What a tool's path is appended to.
    pub base_url: Url,
    /// Who may read the catalog.
    pub policy: Policy,
    /// Where the catalog comes from.
    pub source: CatalogSource,
}

/// Where a provider's catalog comes from.
#[derive(Clone, Debug)]
pub enum CatalogSource {
    /// Each refresh fetches this URL.
    Url(Url),
    /// JSON or YAML. The policy does not apply to it.
    Inline(Arc<str>),
}

/// What the hub has observed since the provider was last configured. The policy never stands in for it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    /// The latest refresh.
    pub refresh: Option<Refresh>,
    /// The latest authorization probe.
    pub authorization: Option<Authorization>,
}

#[derive(Clone)]
pub(crate) struct State {
    setup: Arc<Setup>,
    evidence: Evidence,
    catalog: Option<Arc<Catalog>>,
    /// By tool. They outlive refreshes and configurations, so neither resets a rate limit.
    windows: Arc<Mutex<HashMap<String, Window>>>,
}

/// One configuration. What was observed under it counts only while it is the provider's current one.
struct Setup {
    provider: Provider,
    refreshes: refresh::Queue,
}

/// A valid catalog, and the change that stores its text.
type Replacement = (Catalog, Change);

impl Hub {
    /// Adds a provider or configures it anew, which keeps its catalog and clears its evidence. It sends nothing.
    pub async fn set_provider(&self, name: &str, provider: Provider) -> Result<(), Error> {
        provider.check()?;
        let vault = &self.0.vault;
        let changes = stored::configuration(vault, name, &provider);
        let set = |before: Option<&State>| {
            let mut state = State::new(provider);
            if let Some(before) = before {
                (state.catalog, state.windows) = (before.catalog.clone(), before.windows.clone());
            }
            Ok((Some(state), changes))
        };
        self.0.providers.update(name, vault, set).await
    }

    /// Forgets a provider, with its secret and catalog.
    pub async fn remove_provider(&self, name: &str) -> Result<(), Error> {
        self.provider_state(name)?;
        self.0
            .providers
            .update(name, &self.0.vault, |_| Ok((None, stored::removal(name))))
            .await
    }

    /// The names of all providers, in order.
    pub fn provider_names(&self) -> Vec<String> {
        self.0.providers.names()
    }

    /// The configured expectation, beside the observed evidence.
    pub fn provider(&self, name: &str) -> Result<(Provider, Evidence), Error> {
        self.provider_state(name)
            .map(|state| (state.setup.provider.clone(), state.evidence.clone()))
    }

    fn provider_state(&self, name: &str) -> Result<Arc<State>, Error> {
        self.0
            .providers
            .get(name)
            .ok_or_else(|| Error::UnknownProvider(name.to_owned()))
    }

    /// Stores what was observed under `setup`, and any new catalog with its text, in one commit.
    async fn observe(
        &self,
        name: &str,
        setup: &Arc<Setup>,
        catalog: Option<Replacement>,
        note: impl FnOnce(&mut Evidence),
    ) -> Result<(), Error> {
        let vault = &self.0.vault;
        let observe = |before: Option<&State>| {
            let current = before.filter(|before| Arc::ptr_eq(&before.setup, setup));
            let mut state = current.ok_or(Error::Superseded)?.clone();
            note(&mut state.evidence);
            let mut changes = vec![stored::evidence(vault, name, &state.evidence)];
            if let Some((catalog, text)) = catalog {
                state.catalog = Some(catalog.into());
                changes.push(text);
            }
            Ok((Some(state), changes))
        };
        self.0.providers.update(name, vault, observe).await
    }
}

impl Provider {
    /// A provider under the default policy, `signed_required`.
    pub fn new(secret: Secret, base_url: Url, source: CatalogSource) -> Self {
        Self {
            secret,
            base_url,
            policy: Policy::default(),
            source,
        }
    }

    fn check(&self) -> Result<(), Error> {
        check_secret(&self.secret)?;
        let is_http = |url: &Url| matches!(url.scheme(), "http" | "https");
        let problem = match &self.source {
            _ if !is_http(&self.base_url) => "base_url is not http: or https:",
            _ if self.base_url.query().or(self.base_url.fragment()).is_some() => {
                "base_url has a query or a fragment"
            }
            CatalogSource::Url(url) if !is_http(url) => "spec_url is not http: or https:",
            CatalogSource::Inline(text) if text.len() > MAX_CATALOG_BYTES => {
                "the catalog is over 5 MiB"
            }
            _ => return Ok(()),
        };
        Err(Error::configuration(problem))
    }
}

impl State {
    fn new(provider: Provider) -> Self {
        let setup = Arc::new(Setup {
            provider,
            refreshes: refresh::Queue::default(),
        });
        Self {
            setup,
            evidence: Evidence::default(),
            catalog: None,
            windows: Arc::default(),
        }
    }
}
