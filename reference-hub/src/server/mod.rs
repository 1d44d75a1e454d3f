//! The hub's server: jobs that business apps start over HTTP, with their callbacks, approvals and tickets.

mod api;
mod approvals;
mod calls;
mod jobs;
mod model;
mod queue;
mod settings;
mod webhooks;
mod worker;

use std::fmt;
use std::sync::Arc;

pub use model::{Approval, CallOutcome, CallRecord, Decision, Job, JobCall, JobStatus};
pub use settings::{ChatEntry, Client, JobRoute, ToolSource};
pub use worker::RunningJob;

use crate::{Error, Hub};

/// The public API of a [`Hub`], and the jobs behind it. Clones share everything.
///
/// The server has no model. Your workers take each job with [`Server::next_job`], and run it.
///
/// ```
/// use hubspec_contract::Secret;
/// use hubspec_reference_hub::{Client, Hub, JobRoute, MemoryStore, Options, Server, StoreKey, Vault};
/// use serde_json::{Map, json};
/// # use hubspec_wire::{Limits, Request};
/// # #[tokio::main]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let vault = Vault::new(MemoryStore::default(), StoreKey::ephemeral()).await?;
/// let server = Server::open(Hub::open(vault, Options::default()).await?).await?;
/// server.set_route("support", JobRoute::default()).await?;
/// server.set_client("crm", Client::new(Secret::new("a-long-random-token"), ["support"])).await?;
///
/// let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
/// # let url = format!("http://{}/run", listener.local_addr()?).parse()?;
/// tokio::spawn(server.clone().serve(listener));
/// # let body = json!({"request_id": "crm:1", "route": "support", "input": "Where is order 7?"});
/// # let mut run = Request::new(http::Method::POST, url).with_json(body.to_string());
/// # run.set_header("authorization", "Bearer a-long-random-token")?;
/// # hubspec_wire::Client::default().send(&run, Limits::status_only(std::time::Duration::from_secs(10))).await?;
///
/// let running = server.next_job().await;
/// assert_eq!(running.job().input, "Where is order 7?");
/// // Give the input and `running.tools()` to your model, and its calls to `running.call_tool`. Then:
/// running.finish(Ok(Map::from_iter([("text".into(), json!("It has shipped."))]))).await?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Server(Arc<Shared>);

struct Shared {
    hub: Hub,
    settings: settings::Settings,
    jobs: jobs::Jobs,
    queue: queue::Queue,
}

impl Server {
    /// Reads the routes, clients and jobs from the hub's store. Open one server for a hub.
    ///
    /// Jobs that had not ended are queued again. Callbacks and approval requests that were still due are sent.
    pub async fn open(hub: Hub) -> Result<Self, Error> {
        let vault = &hub.0.vault;
        let server = Self(Arc::new(Shared {
            settings: settings::Settings::load(vault).await?,
            jobs: jobs::Jobs::load(vault).await?,
            queue: queue::Queue::default(),
            hub,
        }));
        for record in server.0.jobs.oldest_first() {
            server.follow_up(None, &record);
        }
        Ok(server)
    }

    /// The hub whose providers the jobs call.
    pub fn hub(&self) -> &Hub {
        &self.0.hub
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Server").finish_non_exhaustive()
    }
}
