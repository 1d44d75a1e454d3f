//! The reference hub's server behind the ops of `bailing-server` and `bailing-reliability`.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::Mutex;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use hubspec_cases::ops::hub::{AuditRecords, Done};
use hubspec_cases::ops::server::{self as ops, Ending, ModelArguments, ModelCall};
use hubspec_cases::ops::{Hello, Implementation, Op, OpError, reliability};
use hubspec_contract::Secret;
use hubspec_reference_hub::{
    ChatEntry, Client, Error, JobRoute, RunningJob, Server, StoreError, ToolSource,
};
use hubspec_system::{locked, random_hex};
use serde_json::{Map, Value, json};
use tokio::net::TcpListener;
use tokio::sync::{Notify, OnceCell};
use tokio::task::JoinSet;

use super::{ReferenceHub, serve};

/// The reference hub with all its ops. Its public API listens on a free loopback port until it is dropped.
pub struct ReferenceServer {
    hello: Hello,
    /// The jobs that `job.play` has taken and not yet ended.
    playing: Mutex<HashMap<String, RunningJob>>,
    /// Started by the first op that needs it, and again by `hub.restart`.
    instance: tokio::sync::Mutex<Option<Instance>>,
    /// Stays bound during a restart, so that no other socket can take its port.
    listener: OnceCell<std::net::TcpListener>,
    killed: Notify,
    hub: ReferenceHub,
}

/// The server between two restarts.
struct Instance {
    server: Server,
    task: JoinSet<std::io::Result<()>>,
}

impl ReferenceServer {
    /// Adds the ops of `bailing-server` and `bailing-reliability` to those of `hub`.
    pub fn new(hub: ReferenceHub) -> Self {
        let mut hello = hub.hello().clone();
        let names = ops::NAMES.iter().chain(reliability::NAMES);
        hello.ops.extend(names.map(ToString::to_string));
        hello.raw_args = true;
        Self {
            hello,
            playing: Mutex::default(),
            instance: Default::default(),
            listener: OnceCell::new(),
            killed: Notify::new(),
            hub,
        }
    }

    /// The server behind the ops.
    pub async fn server(&self) -> Result<Server, Error> {
        let mut instance = self.instance.lock().await;
        if let Some(instance) = &*instance {
            return Ok(instance.server.clone());
        }
        let server = Server::open(self.hub.hub().await?).await?;
        let listener = self
            .get_listener()
            .await?
            .try_clone()
            .and_then(TcpListener::from_std);
        let serving = server
            .clone()
            .serve(listener.map_err(StoreError::unavailable)?);
        *instance = Some(Instance {
            server: server.clone(),
            task: JoinSet::from_iter([serving]),
        });
        Ok(server)
    }

    async fn get_listener(&self) -> Result<&std::net::TcpListener, StoreError> {
        let bind = async || {
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
                .await?
                .into_std()
        };
        let listener = self.listener.get_or_try_init(bind).await;
        listener.map_err(StoreError::unavailable)
    }

    /// Cancels the calls in flight, and drops the hub. Only what it had committed to its store survives.
    async fn restart(&self, _: reliability::HubRestart) -> Result<Done, Error> {
        self.killed.notify_waiters();
        let instance = self.instance.lock().await.take();
        if let Some(mut instance) = instance {
            instance.task.shutdown().await;
        }
        locked(&self.playing).clear();
        self.hub.drop_hub().await;
        self.server().await.map(|_| Done {})
    }

    async fn update_client(
        &self,
        op: reliability::ClientUpdate,
    ) -> Result<reliability::UpdatedClient, Error> {
        let server = self.server().await?;
        let mut client = server.get_client(&op.client)?;
        if op.rotate_token {
            client.token = Secret::new(random_hex());
            server.set_client(&op.client, client.clone()).await?;
        }
        if let Some(enabled) = op.enabled {
            server.set_client_enabled(&op.client, enabled).await?;
        }
        let token = client.token.expose().to_owned();
        Ok(reliability::UpdatedClient { token })
    }

    async fn read_audit(&self, op: reliability::JobAudit) -> Result<AuditRecords, Error> {
        let calls = self.server().await?.list_calls(&op.job_id)?;
        let records = calls.iter().map(|call| json!(call)).collect();
        Ok(AuditRecords { records })
    }

    async fn create_route(&self, op: ops::RouteCreate) -> Result<ops::CreatedRoute, Error> {
        let server = self.server().await?;
        let address = self.get_listener().await?.local_addr();
        let route = op.tools.map(|tools| JobRoute {
            sources: vec![ToolSource {
                provider: tools.provider,
                scopes: vec!["*".to_owned()],
            }],
            subject_field: Some(tools.subject_field),
            approval_url: Some(tools.approval_url),
        });
        server
            .set_route(&op.route, route.unwrap_or_default())
            .await?;
        Ok(ops::CreatedRoute {
            url: format!("http://{}", address.map_err(StoreError::unavailable)?),
            route: None,
        })
    }

    async fn create_client(&self, op: ops::ClientCreate) -> Result<ops::CreatedClient, Error> {
        let server = self.server().await?;
        let token = random_hex();
        let client = Client {
            token: Secret::new(&token),
            routes: vec![op.route.clone()],
            callback_origins: vec![op.callback_origin],
            runs_per_minute: op.runs_per_minute.unwrap_or(u32::MAX),
        };
        server.set_client(&op.client, client).await?;
        if op.chat {
            let entry = ChatEntry {
                route: op.route,
                client: op.client.clone(),
                messages_per_minute: u32::MAX,
            };
            server.set_chat_entry(&op.client, entry).await?;
        }
        let chat_entry = op.chat.then_some(op.client);
        Ok(ops::CreatedClient { token, chat_entry })
    }

    async fn play_until_killed(&self, op: ops::JobPlay) -> Result<Done, Error> {
        tokio::select! {
            biased;
            () = self.killed.notified() => Err(Error::Input("the hub was restarted".to_owned())),
            played = self.play(op) => played,
        }
    }

    async fn play(&self, op: ops::JobPlay) -> Result<Done, Error> {
        let server = self.server().await?;
        let unavailable = || Error::Input("the job is not waiting for a model".to_owned());
        let taken = locked(&self.playing).remove(&op.job_id);
        let job = taken
            .or_else(|| server.take_job(&op.job_id))
            .ok_or_else(unavailable)?;
        let call_tool = async |ModelCall { tool, arguments }| match arguments {
            ModelArguments::Parsed(args) => job.call_tool(&tool, args).await,
            ModelArguments::Raw(text) => job.call_tool_with_json(&tool, &text).await,
        };
        for called in join_all(op.calls.into_iter().map(call_tool)).await {
            if let Err(error @ Error::Store(_)) = called {
                return Err(error);
            }
        }
        match op.end {
            None => _ = locked(&self.playing).insert(op.job_id, job),
            Some(Ending::Error { text }) => job.finish(Err(text)).await?,
            Some(Ending::Done { text }) => {
                let result = Map::from_iter([("text".to_owned(), text.into())]);
                job.finish(Ok(result)).await?;
            }
        }
        Ok(Done {})
    }

    async fn inspect(&self, op: ops::ProviderInspect) -> Result<ops::Inspection, Error> {
        let hub = self.hub.hub().await?;
        hub.probe_authorization(&op.provider).await?;
        let (provider, evidence) = hub.provider(&op.provider)?;
        let probe = evidence.authorization.as_ref();
        Ok(ops::Inspection {
            probe_passed: probe.is_some_and(|probe| probe.authorized == Some(false)),
            // The hub has no console. This is what a product gets when it prints the provider.
            shown: json!({ "provider": format!("{provider:?}"), "evidence": evidence }),
        })
    }
}

impl Implementation for ReferenceServer {
    fn hello(&self) -> &Hello {
        &self.hello
    }

    fn call<'a>(&'a self, op: &'a str, args: Value) -> BoxFuture<'a, Result<Value, OpError>> {
        match op {
            ops::RouteCreate::NAME => serve(args, |op| self.create_route(op)).boxed(),
            ops::ClientCreate::NAME => serve(args, |op| self.create_client(op)).boxed(),
            ops::JobPlay::NAME => serve(args, |op| self.play_until_killed(op)).boxed(),
            ops::ProviderInspect::NAME => serve(args, |op| self.inspect(op)).boxed(),
            reliability::HubRestart::NAME => serve(args, |op| self.restart(op)).boxed(),
            reliability::ClientUpdate::NAME => serve(args, |op| self.update_client(op)).boxed(),
            reliability::JobAudit::NAME => serve(args, |op| self.read_audit(op)).boxed(),
            _ => self.hub.call(op, args),
        }
    }
}
