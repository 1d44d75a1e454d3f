//! The reference hub behind the hub ops.

mod connectors;
mod server;

use std::sync::Arc;

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hubspec_cases::ops::hub::{self as ops, NAMES};
use hubspec_cases::ops::{DeclaredLimits, ErrorKind, Hello, Implementation, Op, OpError};
use hubspec_contract::Secret;
use hubspec_contract::bailing::probe::Status;
use hubspec_reference_hub::{
    Bounds, Called, Caller, CatalogSource, Error, Hub, MemoryStore, Options, Provider, Refresh,
    StoreKey, ToolCall, Vault,
};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::{Mutex, OnceCell};

pub use self::server::ReferenceServer;

/// The hub with its default dependencies, on a store that is removed when it is dropped.
pub fn start() -> Result<Arc<dyn Implementation>> {
    let hub = ReferenceHub::new(Options::default(), Storage::File)?;
    Ok(Arc::new(ReferenceServer::new(hub)))
}

/// The reference hub with the ops of the profiles `bailing` and `kanyman-v2`.
pub struct ReferenceHub {
    hello: Hello,
    options: Options,
    storage: Storage,
    /// Opened by the first op. It comes before `directory`, so that its file is closed before that is removed.
    hub: Mutex<Option<Hub>>,
    vault: OnceCell<Vault>,
    directory: TempDir,
}

/// Where the hub keeps its state.
pub enum Storage {
    /// In a file in a temporary directory.
    File,
    /// For a run that does not look at the hub's files, and need not wait for the disk.
    Memory,
}

impl ReferenceHub {
    /// A hub with these dependencies. Its store is opened by the first op.
    pub fn new(options: Options, storage: Storage) -> Result<Self> {
        let hello = Hello {
            name: "hubspec-reference-hub".to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            ops: NAMES.iter().map(ToString::to_string).collect(),
            concurrent: true,
            limits: Some(declared(options.bounds)),
            ..Hello::default()
        };
        Ok(Self {
            hello,
            options,
            storage,
            hub: Mutex::default(),
            vault: OnceCell::new(),
            directory: TempDir::with_prefix("hubspec-hub-")?,
        })
    }

    /// The hub behind the ops.
    pub async fn hub(&self) -> Result<Hub, Error> {
        let mut current = self.hub.lock().await;
        if let Some(hub) = &*current {
            return Ok(hub.clone());
        }
        let open_vault = async || match self.storage {
            Storage::File => {
                let path = self.directory.path().join("hub.redb");
                Vault::file(path, StoreKey::ephemeral()).await
            }
            Storage::Memory => Vault::new(MemoryStore::default(), StoreKey::ephemeral()).await,
        };
        let vault = self.vault.get_or_try_init(open_vault).await?;
        let hub = Hub::open(vault.clone(), self.options.clone()).await?;
        Ok(current.insert(hub).clone())
    }

    /// Drops all that the hub has in memory. The next op reads the store again.
    async fn drop_hub(&self) {
        self.hub.lock().await.take();
    }

    async fn perform(&self, op: &str, args: Value) -> Result<Value, OpError> {
        let hub = &self.hub().await.map_err(op_error)?;
        match op {
            ops::ProviderSet::NAME => serve(args, |op| set_provider(hub, op)).await,
            ops::CatalogRefresh::NAME => serve(args, |op| refresh(hub, op)).await,
            ops::CatalogTools::NAME => serve(args, |op| list_tools(hub, op)).await,
            ops::ToolCall::NAME => serve(args, |op| call_tool(hub, op)).await,
            ops::ConnectorCreate::NAME => serve(args, |op| connectors::create(hub, op)).await,
            ops::ConnectorProbe::NAME => serve(args, |op| connectors::probe(hub, op)).await,
            ops::ConnectorCall::NAME => serve(args, |op| connectors::call(hub, op)).await,
            ops::ConnectorRotate::NAME => serve(args, |op| connectors::rotate(hub, op)).await,
            ops::ConnectorAudit::NAME => serve(args, |op| connectors::audit(hub, op)).await,
            ops::EgressCheck::NAME => serve(args, connectors::egress).await,
            // Every op has committed before it responds, so there is nothing to flush.
            ops::StoragePaths::NAME => Ok(json!(ops::Paths {
                paths: vec![self.directory.path().to_owned()]
            })),
            _ => Err(OpError::new(
                ErrorKind::Unsupported,
                format!("there is no op {op:?}"),
            )),
        }
    }
}

impl Implementation for ReferenceHub {
    fn hello(&self) -> &Hello {
        &self.hello
    }

    fn call<'a>(&'a self, op: &'a str, args: Value) -> BoxFuture<'a, Result<Value, OpError>> {
        self.perform(op, args).boxed()
    }
}

/// The hub's bounds, as `hello` declares them.
pub fn declared(
    Bounds {
        timeout,
        response_bytes,
        calls_per_minute,
    }: Bounds,
) -> DeclaredLimits {
    DeclaredLimits {
        timeout_ms: timeout.as_millis().try_into().unwrap_or(u64::MAX),
        response_bytes,
        calls_per_minute,
    }
}

/// The arguments of `tool.call` as the hub takes them.
pub fn tool_call(op: ops::ToolCall) -> ToolCall {
    let caller = Caller {
        subject: op.subject,
        scopes: op.scopes,
    };
    ToolCall {
        provider: op.provider,
        tool: op.tool,
        arguments: op.args,
        job: op.job_id,
        caller,
    }
}

async fn serve<O: Op, F>(args: Value, handle: impl FnOnce(O) -> F) -> Result<Value, OpError>
where
    F: Future<Output = Result<O::Output, Error>>,
{
    let op = serde_json::from_value(args)
        .map_err(|error| OpError::rejected(format!("{}: {error}", O::NAME)))?;
    Ok(json!(handle(op).await.map_err(op_error)?))
}

/// A store that fails is not the hub saying no.
fn op_error(error: Error) -> OpError {
    OpError::new(
        if matches!(error, Error::Store(_)) {
            ErrorKind::Crashed
        } else {
            ErrorKind::Refused
        },
        error,
    )
}

fn parsed<T: std::str::FromStr<Err: std::fmt::Display>>(
    field: &str,
    text: &str,
) -> Result<T, Error> {
    text.parse()
        .map_err(|error| Error::Configuration(format!("{field}: {error}")))
}

async fn set_provider(hub: &Hub, op: ops::ProviderSet) -> Result<ops::Done, Error> {
    let source = match (op.spec_url, op.spec) {
        (Some(url), None) => CatalogSource::Url(parsed("spec_url", &url)?),
        (None, Some(text)) => CatalogSource::Inline(text.into()),
        _ => {
            return Err(Error::Configuration(
                "give either spec_url or spec".to_owned(),
            ));
        }
    };
    let mut provider = Provider::new(
        Secret::new(op.secret),
        parsed("base_url", &op.base_url)?,
        source,
    );
    if let Some(policy) = op.policy {
        provider.policy = parsed("policy", &policy)?;
    }
    hub.set_provider(&op.provider, provider)
        .await
        .map(|()| ops::Done {})
}

async fn refresh(hub: &Hub, op: ops::CatalogRefresh) -> Result<ops::Refreshed, Error> {
    let refresh = match hub.refresh(&op.provider).await {
        Err(Error::Superseded) => Refresh::default(),
        refresh => refresh?,
    };
    let status = json!(refresh.status.unwrap_or(Status::Inconclusive));
    Ok(ops::Refreshed {
        status,
        applied: refresh.applied,
    })
}

async fn list_tools(hub: &Hub, op: ops::CatalogTools) -> Result<ops::Tools, Error> {
    let tools = hub
        .tools(
            &op.provider,
            &Caller {
                subject: op.subject,
                scopes: op.scopes,
            },
        )?
        .into_iter();
    Ok(ops::Tools {
        tools: tools
            .map(|tool| ops::ListedTool {
                risk: tool.risk.to_string(),
                name: tool.name,
            })
            .collect(),
    })
}

async fn call_tool(hub: &Hub, op: ops::ToolCall) -> Result<ops::Called, Error> {
    Ok(match hub.call_tool(tool_call(op)).await? {
        Called::Sent(response) => ops::Called::Sent {
            status: Some(response.status),
            job_id: None,
            ok: Some(response.is_success() && response.incomplete.is_none()),
        },
        Called::ApprovalRequired(_) => ops::Called::ApprovalRequired,
    })
}
