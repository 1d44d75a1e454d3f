//! A hub for Bailing tools and Kanyman HMAC v2 connectors, made to be embedded.
//!
//! ```
//! use hubspec_contract::{Secret, bailing::probe::Status};
//! use hubspec_reference_hub::{Called, Caller, CatalogSource, Hub, Options, Provider, StoreKey, ToolCall, Vault};
//! use serde_json::json;
//! # use wiremock::{Mock, MockServer, ResponseTemplate, matchers::path};
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let server = MockServer::start().await;
//! # let catalog = json!({"openapi": "3.1.0", "paths": {"/refunds": {"post": {"operationId": "refund",
//! #     "requestBody": {"content": {"application/json": {"schema":
//! #         {"type": "object", "properties": {"amount": {"type": "number"}}}}}},
//! #     "x-agent-capability": {"version": 1, "enabled": true, "scope": "refund", "risk": {"level": "high"}}}}}});
//! # let signed = |request: &wiremock::Request| request.headers.get("x-bailing-signature")
//! #     .is_some_and(|signature| signature != hubspec_contract::bailing::probe::ZERO_SIGNATURE);
//! # Mock::given(signed).respond_with(ResponseTemplate::new(200).set_body_json(catalog)).mount(&server).await;
//! # let (shop, directory, key) = (url::Url::parse(&server.uri())?, tempfile::tempdir()?, [7; 32]);
//!
//! let vault = Vault::file(directory.path().join("hub.redb"), StoreKey::new(key)).await?;
//! let hub = Hub::open(vault, Options::default()).await?;
//!
//! let catalog = CatalogSource::Url(shop.join("/.well-known/bailing/tools.json")?);
//! hub.set_provider("shop", Provider::new(Secret::new("a shared secret"), shop, catalog)).await?;
//! let refresh = hub.refresh("shop").await?;
//! assert_eq!((refresh.status, refresh.applied), (Some(Status::Protected), true));
//!
//! let call = ToolCall {
//!     provider: "shop".into(),
//!     tool: "refund".into(),
//!     arguments: serde_json::from_value(json!({"amount": 25}))?,
//!     job: "job_1".into(),
//!     caller: Caller { subject: Some("u_42".into()), scopes: None },
//! };
//! let response = match hub.call_tool(call).await? {
//!     Called::Sent(response) => response,
//!     // Show `held` to a person. Once they agree:
//!     Called::ApprovalRequired(held) => hub.send_approved(held).await?,
//! };
//! assert_eq!(response.status, 200);
//! # Ok(())
//! # }
//! ```
//!
//! [`Hub::create_connector`] begins the life of a connector, and [`Server`] adds the public API with its jobs.
//! [`Options`] injects the transport, the resolver and the clock, and [`Vault::new`] the store.

#![warn(missing_docs)]

mod connector;
mod dependencies;
mod error;
mod network;
mod options;
mod provider;
mod rate;
mod registry;
mod server;
mod store;
mod validation;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

pub use connector::{
    Access, ActiveConnector, AuditRecord, Connector, ConnectorStatus, Context, Event, Payloads,
    check_egress,
};
pub use dependencies::{Clock, Outbound, Purpose, Resolver, Route, SystemResolver, Transport};
pub use error::Error;
pub use network::Network;
pub use options::{Bounds, Options};
pub use provider::{
    Authorization, Called, Caller, CatalogSource, Evidence, HeldCall, ProbeOutcome, Provider,
    Refresh, ToolCall,
};
pub use server::{
    Approval, CallOutcome, CallRecord, ChatEntry, Client, Decision, Job, JobCall, JobRoute,
    JobStatus, RunningJob, Server, ToolSource,
};
pub use store::{Change, Entry, FORMAT, MemoryStore, Store, StoreError, StoreKey, Vault};

use crate::registry::Registry;

/// Providers and connectors, and the way to them. Clones share everything.
#[derive(Clone)]
pub struct Hub(Arc<Shared>);

struct Shared {
    options: Options,
    vault: Vault,
    providers: Registry<provider::State>,
    connectors: Registry<connector::State>,
    /// How many were made since the hub opened, which orders those of one millisecond.
    audit_records: AtomicU64,
}

impl Hub {
    /// Reads all providers, catalogs and connectors from `vault`. It sends nothing.
    pub async fn open(vault: Vault, options: Options) -> Result<Self, Error> {
        let providers = Registry::new(provider::load(&vault).await?);
        let connectors = Registry::new(connector::load(&vault).await?);
        Ok(Self(Arc::new(Shared {
            options,
            vault,
            providers,
            connectors,
            audit_records: 0.into(),
        })))
    }

    fn now(&self) -> Duration {
        self.0.options.clock.now()
    }

    fn now_ms(&self) -> u64 {
        self.now().as_millis().try_into().unwrap_or(u64::MAX)
    }
}

impl fmt::Debug for Hub {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Hub").finish_non_exhaustive()
    }
}

/// Runs `work` where it does not hold up the runtime.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work)
        .await
        .map_err(tokio::task::JoinError::try_into_panic)
    {
        Ok(done) => done,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this future too.
        Err(Err(_)) => std::future::pending().await,
    }
}
