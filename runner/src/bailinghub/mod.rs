//! Drives a running BailingHub through its HTTP API alone, for `hubspec adapter bailinghub`.
//!
//! The adapter is the hub's admin, and plays the model on one of the hub's three call paths. So each tool call takes
//! the path that a real one does.

mod agent;
mod api;
mod cleanup;
mod hub_process;
mod jobs;
mod mock_model;
mod model;
mod names;
mod outcome;
mod providers;
mod routes;
mod tools;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hubspec_cases::ops::{ErrorKind, Hello, Implementation, Op, OpError, hub, reliability, server};
use hubspec_contract::Secret;
use serde_json::{Value, json};
use tokio::sync::RwLock;
use url::Url;

use self::api::Api;
use self::hub_process::HubProcess;
use self::model::ModelPath;
use self::names::Namespace;

/// How long the clean-up waits for the last callbacks. An adapter has 15 s to exit.
const OUTBOX_TIMEOUT: Duration = Duration::from_secs(8);
/// How long a restart waits for a delivery in progress, which a kill would lock for 90 s.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(2);

/// The options of `hubspec adapter bailinghub`.
#[derive(clap::Args)]
pub struct Settings {
    /// The hub's base URL, on loopback, such as http://127.0.0.1:18900
    pub url: Url,
    /// Run the hub with this shell command, so that it can be killed and restarted
    #[arg(long, value_name = "COMMAND")]
    pub start: Option<String>,
    /// How tools are called
    #[arg(long, value_enum, value_name = "PATH", default_value_t)]
    pub call_path: CallPath,
}

/// The code in the hub that a tool call goes through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum CallPath {
    /// As an executor that has claimed the job
    #[default]
    Executor,
    /// From the hub's own model loop, with a mock model on loopback
    Model,
    /// As an authorized agent client (from release 0.5.0)
    Agent,
}

/// A connection to a BailingHub. Call [`Self::close`] to remove what it has made there.
pub struct BailingHub {
    hello: Hello,
    api: Api,
    names: Namespace,
    call_path: CallPath,
    /// Present on the call path `model`.
    model: Option<ModelPath>,
    /// Present with `--start`.
    process: Option<HubProcess>,
    providers: providers::Providers,
    jobs: jobs::Jobs,
    tools: tools::Tools,
    /// The fields of each client of `client.create`, by the name that the case gave it.
    client_forms: Mutex<HashMap<String, Value>>,
    closed: AtomicBool,
    /// Each op holds it for reading, so that the clean-up can wait for those under way.
    working: RwLock<()>,
}

impl BailingHub {
    /// Starts the hub if `settings` say so, checks it and the token, and removes what a crashed run has left.
    pub async fn connect(settings: Settings, admin_token: Secret) -> Result<Arc<Self>> {
        let Settings {
            url,
            start,
            call_path,
        } = settings;
        let api = Api::new(url, admin_token)?;
        let process = match start {
            Some(command) => Some(HubProcess::start(command, &api).await?),
            None => None,
        };
        let model = match call_path {
            CallPath::Model => Some(
                ModelPath::start()
                    .await
                    .context("cannot start the mock model")?,
            ),
            CallPath::Executor | CallPath::Agent => None,
        };
        let ops = [&OPS, server::NAMES, reliability::NAMES].concat();
        let hello = Hello {
            name: "BailingHub".to_owned(),
            version: api.version().await.map_err(to_error)?,
            ops: ops.iter().map(ToString::to_string).collect(),
            concurrent: true,
            raw_args: model.is_some(),
            ..Hello::default()
        };
        if let Some(model) = &model {
            model.wait_for_boot_recovery().await;
        }
        let names = Namespace::new()?;
        cleanup::sweep(&api, &names::is_abandoned)
            .await
            .map_err(to_error)?;
        Ok(Arc::new(Self {
            hello,
            api,
            names,
            call_path,
            model,
            process,
            providers: Default::default(),
            jobs: Default::default(),
            tools: Default::default(),
            client_forms: Mutex::default(),
            closed: false.into(),
            working: RwLock::default(),
        }))
    }

    /// Waits until the hub can no longer be driven, and says why. No verdict can be had after that.
    pub async fn lost(&self) -> anyhow::Error {
        anyhow!(self.api.lost().await)
    }

    /// Rejects further ops, ends this run's jobs, removes its objects, and stops a hub that it has started.
    pub async fn close(&self) -> Result<()> {
        self.closed.store(true, Ordering::SeqCst);
        let cleaned = self.clean_up().await;
        if let Some(process) = &self.process {
            process.stop().await;
        }
        cleaned.map_err(to_error)
    }

    async fn clean_up(&self) -> Result<(), OpError> {
        let is_own = |name: &str| self.names.owns(name);
        if self.working.try_write().is_err() {
            // A refresh may take 10 s more, and then saves its provider again. Most can be removed meanwhile.
            _ = tokio::join!(cleanup::sweep(&self.api, &is_own), self.working.write());
        }
        if let Some(model) = &self.model {
            cleanup::end_model_jobs(&model.mock).await;
        }
        cleanup::sweep(&self.api, &is_own).await?;
        cleanup::wait_for_outbox(&self.api, &["pending", "processing"], OUTBOX_TIMEOUT).await
    }

    async fn restart(&self, _: reliability::HubRestart) -> Result<hub::Done, OpError> {
        let process = self.process.as_ref();
        let process = process
            .ok_or_else(|| unsupported("give --start to let the adapter restart the hub"))?;
        if let Some(model) = &self.model {
            model.prepare_kill(self).await?;
        }
        cleanup::wait_for_outbox(&self.api, &["processing"], DELIVERY_TIMEOUT).await?;
        let restarted = self.api.guard_restart(process.restart(&self.api)).await;
        restarted.map_err(|error| self.api.lose(&format!("did not restart: {error:#}")))?;
        if let Some(model) = &self.model {
            model.wait_for_boot_recovery().await;
        }
        Ok(hub::Done {})
    }

    async fn read_audit(&self, op: reliability::JobAudit) -> Result<hub::AuditRecords, OpError> {
        let records = self.api.list_audit_records(&op.job_id).await?;
        Ok(hub::AuditRecords { records })
    }

    async fn perform(&self, op: &str, args: Value) -> Result<Value, OpError> {
        let _working = self.working.read().await;
        if self.closed.load(Ordering::SeqCst) {
            return Err(unsupported("the adapter is stopping"));
        }
        match op {
            hub::ProviderSet::NAME => serve(args, |op| self.set_provider(op)).await,
            hub::ProviderRemove::NAME => serve(args, |op| self.remove_provider(op)).await,
            hub::CatalogRefresh::NAME => serve(args, |op| self.refresh(op)).await,
            hub::CatalogTools::NAME => serve(args, |op| self.list_tools(op)).await,
            hub::ToolCall::NAME => serve(args, |op| self.call_tool(op)).await,
            server::RouteCreate::NAME => serve(args, |op| self.create_route(op)).await,
            server::ClientCreate::NAME => serve(args, |op| self.create_client(op)).await,
            server::JobPlay::NAME => serve(args, |op| self.play(op)).await,
            server::ProviderInspect::NAME => serve(args, |op| self.inspect(op)).await,
            reliability::HubRestart::NAME => serve(args, |op| self.restart(op)).await,
            reliability::ClientUpdate::NAME => serve(args, |op| self.update_client(op)).await,
            reliability::JobAudit::NAME => serve(args, |op| self.read_audit(op)).await,
            _ => Err(unsupported(format!("there is no op {op:?}"))),
        }
    }
}

impl Implementation for BailingHub {
    fn hello(&self) -> &Hello {
        &self.hello
    }

    fn call<'a>(&'a self, op: &'a str, args: Value) -> BoxFuture<'a, Result<Value, OpError>> {
        async move {
            match self.perform(op, args).await {
                // Any reply would be taken as the hub's verdict. The adapter is about to end instead.
                Err(error) if error.kind == ErrorKind::Broken => std::future::pending().await,
                _ if self.closed.load(Ordering::SeqCst) => std::future::pending().await,
                reply => reply,
            }
        }
        .boxed()
    }
}

/// BailingHub has no connectors.
const OPS: [&str; 5] = [
    hub::ProviderSet::NAME,
    hub::ProviderRemove::NAME,
    hub::CatalogRefresh::NAME,
    hub::CatalogTools::NAME,
    hub::ToolCall::NAME,
];

async fn serve<O: Op, F>(args: Value, handle: impl FnOnce(O) -> F) -> Result<Value, OpError>
where
    F: Future<Output = Result<O::Output, OpError>>,
{
    let op = serde_json::from_value(args).map_err(unsupported)?;
    Ok(json!(handle(op).await?))
}

fn unsupported(message: impl ToString) -> OpError {
    OpError::new(ErrorKind::Unsupported, message)
}

fn to_error(error: OpError) -> anyhow::Error {
    anyhow!(error.message)
}
