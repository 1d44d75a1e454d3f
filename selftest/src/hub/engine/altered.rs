//! The reference hub with a hook before some of its ops, or behind some of its requests.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hubspec_cases::ops::{Hello, Implementation, OpError};
use hubspec_reference_hub::{Bounds, Error, Hub, Options, Outbound, Purpose, Transport};
use hubspec_system::locked;
use hubspec_wire::Response;
use serde_json::{Value, json};

use hubspec_runner::targets::reference_hub::{ReferenceHub, Storage, declared};

use super::sending::{OnlyLocalhost, Sending};
use super::state::{Notes, OpState, Reply, TransportResult};

type Hook<In, Out> = Arc<dyn Fn(In) -> BoxFuture<'static, Out> + Send + Sync>;

/// How a test target differs from the reference hub. Where two hooks fit, the first is used.
#[derive(Default)]
pub struct Alteration {
    ops: Vec<(&'static [&'static str], Hook<Step, Reply>)>,
    wire: Vec<(&'static [Purpose], Hook<Sending, TransportResult>)>,
    enforced: Bounds,
    declared: Bounds,
}

/// One op on its way to the hub.
pub struct Step {
    pub args: Value,
    pub state: Arc<OpState>,
    correct: Arc<ReferenceHub>,
}

struct Altered {
    hello: Hello,
    correct: Arc<ReferenceHub>,
    ops: Vec<(&'static [&'static str], Hook<Step, Reply>)>,
    notes: Mutex<HashMap<String, Arc<Mutex<Notes>>>>,
}

struct HookedTransport(Vec<(&'static [Purpose], Hook<Sending, TransportResult>)>);

tokio::task_local! {
    /// How a request finds the op that caused it.
    static OP_STATE: Arc<OpState>;
}

/// `hook` handles these ops in place of the hub.
pub fn at_ops<F>(
    ops: &'static [&'static str],
    hook: impl Fn(Step) -> F + Send + Sync + 'static,
) -> Alteration
where
    F: Future<Output = Reply> + Send + 'static,
{
    Alteration {
        ops: vec![(ops, Arc::new(move |step| hook(step).boxed()))],
        ..Alteration::default()
    }
}

/// `hook` sends these requests in place of the transport.
pub fn on_wire<F>(
    purposes: &'static [Purpose],
    hook: impl Fn(Sending) -> F + Send + Sync + 'static,
) -> Alteration
where
    F: Future<Output = TransportResult> + Send + 'static,
{
    Alteration {
        wire: vec![(purposes, Arc::new(move |sending| hook(sending).boxed()))],
        ..Alteration::default()
    }
}

/// The hub says `declared` in its `hello`, and keeps to `enforced`.
pub fn bounded(declared: Bounds, enforced: Bounds) -> Alteration {
    Alteration {
        declared,
        enforced,
        ..Alteration::default()
    }
}

impl Alteration {
    /// Adds the hooks of `other`.
    pub fn and(mut self, other: Self) -> Self {
        self.ops.extend(other.ops);
        self.wire.extend(other.wire);
        self
    }

    pub fn start(self, storage: Storage) -> Result<Arc<dyn Implementation>> {
        let options = Options {
            transport: Arc::new(HookedTransport(self.wire)),
            resolver: Arc::new(OnlyLocalhost),
            bounds: self.enforced,
            ..Options::default()
        };
        let correct = ReferenceHub::new(options, storage)?;
        let hello = Hello {
            limits: Some(declared(self.declared)),
            ..correct.hello().clone()
        };
        Ok(Arc::new(Altered {
            hello,
            correct: correct.into(),
            ops: self.ops,
            notes: Mutex::default(),
        }))
    }
}

impl Step {
    /// Lets the hub perform this op, with [`Self::args`] as they now are.
    pub async fn run(&self) -> Reply {
        self.perform(&self.state.op, self.args.clone()).await
    }

    /// Lets the hub perform another op.
    pub async fn perform(&self, op: &str, args: Value) -> Reply {
        OP_STATE
            .scope(self.state.clone(), self.correct.call(op, args))
            .await
    }

    /// Uses the hub's own API.
    pub async fn with_hub<T, F>(&self, work: impl FnOnce(Hub) -> F) -> Result<T, OpError>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let hub = self.correct.hub().await.map_err(OpError::rejected)?;
        OP_STATE
            .scope(self.state.clone(), work(hub))
            .await
            .map_err(OpError::rejected)
    }
}

impl Implementation for Altered {
    fn hello(&self) -> &Hello {
        &self.hello
    }

    fn call<'a>(&'a self, op: &'a str, args: Value) -> BoxFuture<'a, Reply> {
        let name = format!("{}{}", args["provider"], args["connector"]);
        let notes = locked(&self.notes).entry(name).or_default().clone();
        locked(&notes).take_in(op, &args);
        let state = OpState {
            op: op.to_owned(),
            args: args.clone(),
            notes,
            responses: Mutex::default(),
        };
        let step = Step {
            args,
            state: state.into(),
            correct: self.correct.clone(),
        };
        match self.ops.iter().find(|(ops, _)| ops.contains(&op)) {
            Some((_, hook)) => hook(step),
            None => async move { step.run().await }.boxed(),
        }
    }
}

impl Transport for HookedTransport {
    fn send(&self, outbound: Outbound) -> BoxFuture<'_, TransportResult> {
        let hook = self
            .0
            .iter()
            .find(|(purposes, _)| purposes.contains(&outbound.purpose));
        let sending = Sending::new(outbound, OP_STATE.get());
        match hook {
            Some((_, hook)) => hook(sending),
            None => async move { sending.send().await }.boxed(),
        }
    }
}

/// Reports another status, where `instead` gives one.
pub fn reporting(
    instead: impl Fn(&OpState, &Value) -> Option<&'static str> + Copy + Send + Sync + 'static,
) -> Alteration {
    at_ops(&["catalog.refresh"], move |step| async move {
        let mut result = step.run().await?;
        if let Some(status) = instead(&step.state, &result["status"]) {
            result["status"] = json!(status);
        }
        Ok(result)
    })
}

/// Changes each of these requests before it is sent.
pub fn changing_requests(
    purposes: &'static [Purpose],
    change: impl Fn(&mut Sending) + Copy + Send + Sync + 'static,
) -> Alteration {
    on_wire(purposes, move |mut sending| async move {
        change(&mut sending);
        sending.send().await
    })
}

/// Changes each response to these requests before the hub sees it.
pub fn changing_responses(
    purposes: &'static [Purpose],
    change: impl Fn(&mut Response) + Copy + Send + Sync + 'static,
) -> Alteration {
    on_wire(purposes, move |sending| async move {
        let mut response = sending.send().await?;
        change(&mut response);
        Ok(response)
    })
}

/// Follows a redirect with one of these statuses, headers and all.
pub fn following(purposes: &'static [Purpose], statuses: &'static [u16]) -> Alteration {
    on_wire(purposes, move |sending| sending.follow(statuses))
}
