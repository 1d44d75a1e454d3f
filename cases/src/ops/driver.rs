//! Performs ops for one case: typed, recorded as evidence, and with each kind of error given its verdict.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use hubspec_reports::{Exchange, Message};
use hubspec_system::locked;
use serde::Deserialize;
use serde_json::Value;

use super::protocol::{ErrorKind, Hello, Implementation, Op, OpError};
use crate::{Verdict, evidence};

/// The most ops that a case keeps as evidence. The latest are kept.
const KEPT_OPS: usize = 8;
/// The arguments that tell a reader what an op asked for. The others are generated names, secrets and documents.
const TELLING_ARGUMENTS: [&str; 7] = ["policy", "tool", "args", "subject", "input", "calls", "end"];

/// Performs one case's ops, and records them.
pub struct Driver {
    implementation: Arc<dyn Implementation>,
    /// Each op, with the time at which it ended.
    transcript: Mutex<Vec<(Duration, Exchange)>>,
}

impl Driver {
    /// Makes a driver with an empty record.
    pub fn new(implementation: Arc<dyn Implementation>) -> Self {
        Self {
            implementation,
            transcript: Mutex::default(),
        }
    }

    /// Gives a driver of the same implementation, whose ops are no evidence of this case.
    pub(crate) fn with_new_record(&self) -> Self {
        Self::new(self.implementation.clone())
    }

    /// What the implementation said of itself.
    pub fn hello(&self) -> &Hello {
        self.implementation.hello()
    }

    /// Ends the case with `skip` if the implementation lacks the op.
    pub fn need<O: Op>(&self) -> Result<(), Verdict> {
        self.require_ops(&[O::NAME])
    }

    /// Ends the case with `skip` if the implementation lacks one of the ops with these `names`.
    pub(crate) fn require_ops(&self, names: &[&str]) -> Result<(), Verdict> {
        let is_offered = |name: &&&str| self.hello().ops.iter().any(|op| op == **name);
        match names.iter().find(|name| !is_offered(name)) {
            Some(name) => Err(Verdict::skip(format!("the adapter has no {name}")).unproven()),
            None => Ok(()),
        }
    }

    /// The op's result, or the error that the implementation gave. A broken adapter ends the case.
    pub async fn perform<O: Op>(&self, op: &O) -> Result<Result<O::Output, OpError>, Verdict> {
        self.need::<O>()?;
        let args = serde_json::to_value(op).map_err(|error| Verdict::error(error.to_string()))?;
        let request = message(O::NAME, &args);
        let reply = self.implementation.call(O::NAME, args).await;
        let response = match &reply {
            Ok(result) => message("result", result),
            Err(error) => message("error", &serde_json::json!(error)),
        };
        self.record(Exchange {
            request,
            response: Some(response),
        });
        match reply {
            Ok(result) => O::Output::deserialize(&result).map(Ok).map_err(|error| {
                Verdict::error(format!(
                    "the adapter's result for {} does not fit the protocol: {error}",
                    O::NAME
                ))
            }),
            Err(OpError {
                kind: ErrorKind::Broken,
                message,
            }) => Err(Verdict::error(message)),
            Err(error) => Ok(Err(error)),
        }
    }

    /// The op's result, or the message of a rejection. A crash fails the case, and `unsupported` skips it.
    pub async fn attempt<O: Op>(&self, op: &O) -> Result<Result<O::Output, String>, Verdict> {
        match self.perform(op).await? {
            Ok(output) => Ok(Ok(output)),
            Err(OpError {
                kind: ErrorKind::Refused,
                message,
            }) => Ok(Err(message)),
            Err(OpError {
                kind: ErrorKind::Unsupported,
                message,
            }) => Err(skip_unsupported::<O>(&message)),
            Err(OpError { message, .. }) => {
                let expected = format!("a result or a rejection from {}", O::NAME);
                let verdict = Verdict::fail(expected, format!("a crash: {message}"));
                Err(verdict.crashed().failing_any_rule())
            }
        }
    }

    /// The result of an op that a conforming implementation does not reject.
    pub async fn expect<O: Op>(&self, op: &O) -> Result<O::Output, Verdict> {
        let rejected = |message| {
            Verdict::fail(
                format!("a result from {}", O::NAME),
                format!("a rejection: {message}"),
            )
        };
        self.attempt(op).await?.map_err(rejected)
    }

    /// The result of an op that only prepares a case. Its failure says nothing about the case's rule, so it is an
    /// `error`, which no baseline accepts.
    pub async fn set_up<O: Op>(&self, op: &O) -> Result<O::Output, Verdict> {
        self.perform(op).await?.map_err(|error| match error.kind {
            ErrorKind::Unsupported => skip_unsupported::<O>(&error.message),
            _ => Verdict::error(format!(
                "the adapter could not set the case up: {} failed: {}",
                O::NAME,
                error.message
            )),
        })
    }

    /// The latest ops and their replies.
    pub fn transcript(&self) -> Vec<Exchange> {
        let timed = self.timed_transcript().into_iter();
        timed.map(|(_, exchange)| exchange).collect()
    }

    /// The latest ops and their replies, each with the Unix time at which it ended.
    pub(crate) fn timed_transcript(&self) -> Vec<(Duration, Exchange)> {
        locked(&self.transcript).clone()
    }

    /// The latest request of the transcript in one line, as in `tool.call, tool "order_get", args {"id":7}`.
    pub(crate) fn latest_request(&self) -> Option<String> {
        let transcript = locked(&self.transcript);
        let request = &transcript.last()?.1.request;
        let args: Value = request.body.parse().unwrap_or_default();
        let shown = TELLING_ARGUMENTS
            .iter()
            .filter_map(|name| Some(format!(", {name} {:.200}", args.get(name)?.to_string())));
        Some(request.line.clone() + &shown.collect::<String>())
    }

    /// Adds an exchange to the transcript.
    pub(crate) fn record(&self, exchange: Exchange) {
        let mut transcript = locked(&self.transcript);
        if transcript.len() == KEPT_OPS {
            transcript.remove(0);
        }
        transcript.push((hubspec_system::now(), exchange));
    }
}

fn skip_unsupported<O: Op>(message: &str) -> Verdict {
    let reason = format!("{} is unsupported for this input: {message}", O::NAME);
    Verdict::skip(reason).unproven()
}

fn message(line: &str, json: &Value) -> Message {
    evidence::message(
        line.to_owned(),
        &http::HeaderMap::new(),
        json.to_string().as_bytes(),
    )
}
