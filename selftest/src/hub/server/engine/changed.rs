//! The reference hub's server with one hook, and the test target that it makes.

use std::sync::{Arc, Mutex, OnceLock, Weak};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hubspec_cases::hub::server;
use hubspec_cases::ops::{Hello, Implementation, OpError};
use hubspec_mock::{Config, Reply, Request};
use hubspec_reference_hub::{Network, Options, Outbound, Purpose, Server, Transport};
use hubspec_runner::targets::hub::check_source;
use hubspec_runner::targets::reference_hub::{ReferenceHub, ReferenceServer, Storage};
use hubspec_runner::targets::source::Source;
use hubspec_system::locked;
use hubspec_wire::{Failure, Response};
use serde_json::Value;
use tokio::sync::{OnceCell, SetOnce};

use crate::{Expectation, TestTarget};

pub(super) type Hook<In, Out> = Arc<dyn Fn(In) -> BoxFuture<'static, Out> + Send + Sync>;

pub type Sent = Result<Response, Failure>;

pub enum Change {
    Api(Hook<Incoming, Reply>),
    Sender(Purpose, Hook<Outgoing, Sent>),
    Op(&'static str, Hook<Step, Result<Value, OpError>>),
}

/// A request on its way to the public API.
pub struct Incoming {
    pub request: Request,
    pub hub: Arc<Changed>,
}

/// A request on its way out of the hub.
#[derive(Clone)]
pub struct Outgoing {
    pub outbound: Outbound,
    pub hub: Arc<Changed>,
}

/// An op on its way to the hub.
pub struct Step {
    pub(super) op: &'static str,
    pub args: Value,
    pub hub: Arc<Changed>,
}

/// A client, as `client.create` made it.
#[derive(Clone)]
pub struct Client {
    pub name: String,
    pub route: String,
    pub token: String,
}

pub struct Changed {
    this: Weak<Self>,
    change: Change,
    correct: ReferenceServer,
    pub(super) network: Network,
    clients: Mutex<Vec<Client>>,
    /// The secret of the latest `provider.set`.
    pub secret: Mutex<String>,
    /// Whether `hub.restart` has been performed.
    pub restarted: SetOnce<()>,
    pub(super) correct_url: OnceLock<String>,
    front: OnceCell<hubspec_mock::Server>,
}

/// The hub owns its transport, so the transport learns of the hub afterwards.
struct Sender(Arc<OnceLock<Weak<Changed>>>);

/// A server that meets the quick cases of both server profiles. To save time, a faulty one meets only its own rule's.
pub fn server(name: &str, expectation: Expectation, change: Change) -> TestTarget {
    // Many faults of `bailing-server` also show under a race or a revocation, so they meet only their own profile.
    let reliability = server::reliability::RULES.iter();
    let reliability = reliability.filter(|rule| expectation.rule.is_none_or(|own| own == rule.id));
    let rules = server::RULES.iter().chain(reliability);
    let profile: Vec<_> = rules.map(|rule| rule.id).collect();
    let own: Vec<_> = expectation
        .rule
        .iter()
        .chain(expectation.also)
        .copied()
        .collect();
    let test_target = TestTarget::new(format!("hub/{name}"), expectation, |session| async move {
        check_source(Source::in_process(Changed::start(change)?), &session).await
    });
    let test_target = test_target.selecting(&profile, &["slow"]);
    match own.is_empty() {
        true => test_target,
        false => test_target.sparing(&own, &["slow"]),
    }
}

impl Changed {
    fn start(change: Change) -> anyhow::Result<Arc<Self>> {
        let hub = Arc::new(OnceLock::new());
        let options = Options {
            transport: Arc::new(Sender(hub.clone())),
            ..Options::default()
        };
        let correct = ReferenceServer::new(ReferenceHub::new(options, Storage::Memory)?);
        Ok(Arc::new_cyclic(|this| Self {
            this: hub.get_or_init(|| this.clone()).clone(),
            change,
            correct,
            network: Network::default(),
            clients: Mutex::default(),
            secret: Mutex::default(),
            restarted: SetOnce::new(),
            correct_url: OnceLock::new(),
            front: OnceCell::new(),
        }))
    }

    pub async fn server(&self) -> Server {
        self.correct.server().await.expect("the server has started")
    }

    /// The latest client that `is_selected` takes.
    pub fn client(&self, is_selected: impl Fn(&Client) -> bool) -> Option<Client> {
        locked(&self.clients)
            .iter()
            .rfind(|client| is_selected(client))
            .cloned()
    }

    /// The token of the client that owns the job which `json` names.
    pub async fn owner_token(&self, json: &Value) -> Option<String> {
        let job = self.server().await.job(json["job_id"].as_str()?).ok()?;
        Some(self.client(|client| client.name == job.client)?.token)
    }

    pub(super) async fn perform(&self, op: &str, args: Value) -> Result<Value, OpError> {
        let text = |json: &Value| json.as_str().unwrap_or_default().to_owned();
        let mut result = self.correct.call(op, args.clone()).await?;
        match (op, &self.change) {
            ("provider.set", _) => *locked(&self.secret) = text(&args["secret"]),
            ("hub.restart", _) => _ = self.restarted.set(()),
            ("client.create", _) => locked(&self.clients).push(Client {
                name: text(&args["client"]),
                route: text(&args["route"]),
                token: text(&result["token"]),
            }),
            ("route.create", Change::Api(hook)) => {
                self.correct_url.get_or_init(|| text(&result["url"]));
                result["url"] = self.front_url(hook.clone()).await?.into();
            }
            _ => {}
        }
        Ok(result)
    }

    /// The front serves the API below a path, as a hub behind a gateway does.
    async fn front_url(&self, hook: Hook<Incoming, Reply>) -> Result<String, OpError> {
        const PREFIX: &str = "/hub";
        let this = self.this.clone();
        let handle =
            move |mut request: Request| match (this.upgrade(), request.target.strip_prefix(PREFIX))
            {
                (Some(hub), Some(target)) => {
                    request.target = target.to_owned();
                    hook(Incoming { request, hub })
                }
                _ => std::future::ready(Reply::Reset).boxed(),
            };
        let front = self
            .front
            .get_or_try_init(|| hubspec_mock::serve_up_to(2 << 20, Config::default(), handle));
        Ok(front.await.map_err(OpError::rejected)?.url() + PREFIX)
    }
}

impl Implementation for Changed {
    fn hello(&self) -> &Hello {
        self.correct.hello()
    }

    fn call<'a>(&'a self, op: &'a str, args: Value) -> BoxFuture<'a, Result<Value, OpError>> {
        match (&self.change, self.this.upgrade()) {
            (Change::Op(hooked, hook), Some(hub)) if *hooked == op => hook(Step {
                op: hooked,
                args,
                hub,
            }),
            _ => self.perform(op, args).boxed(),
        }
    }
}

impl Transport for Sender {
    fn send(&self, outbound: Outbound) -> BoxFuture<'_, Sent> {
        let Some(hub) = self.0.get().and_then(Weak::upgrade) else {
            return std::future::pending().boxed();
        };
        match &hub.clone().change {
            Change::Sender(purpose, hook) if *purpose == outbound.purpose => {
                hook(Outgoing { outbound, hub })
            }
            _ => async move { hub.network.send(outbound).await }.boxed(),
        }
    }
}

/// A faulty server that meets only the cases of `pattern`, also slow ones. It must break the rule that they belong to.
pub fn build_narrow_target(name: &str, pattern: &'static str, change: Change) -> TestTarget {
    let rule = pattern.split_once('/').map_or(pattern, |(rule, _)| rule);
    let test_target = server(name, Expectation::breaks(rule), change);
    test_target.thorough().selecting(&[pattern], &[])
}
