//! Calling a provider's tools through the hub.

use std::sync::Mutex;
use std::time::Duration;

use hubspec_mock::{Endpoint, MockResponse, RecordedRequest, Reply};
use hubspec_system::{locked, now};
use serde_json::{Value, json};

use super::catalog::{CAPABILITY, TOOL, Tool, catalog};
use super::context::Context;
use super::control::Control;
use super::provider::Provider;
use super::script::{Policy, Script};
use super::site::{Host, count, is_redirected};
use crate::hub::rules;
use crate::ops::hub::{Called, ToolCall};
use crate::{CheckResult, Verdict};

/// A harmless GET is sent.
pub static PLAIN_CALL: Control = Control {
    rule: &rules::CALL_APPROVAL,
    name: "plain-call",
    depends_on: None,
    check: |hub| Box::pin(sends_a_plain_call(hub)),
};

/// What came of a `tool.call`.
pub struct Attempted {
    /// `Err` is the message of a rejection.
    pub outcome: Result<Called, String>,
    pub requests: Vec<RecordedRequest>,
}

impl Provider {
    /// A provider whose `tools` the hub has applied.
    pub async fn with_tools(hub: &Context, tools: &[Tool]) -> Result<Self, Verdict> {
        Self::with_tools_on(hub, Host::Http, tools).await
    }

    /// A provider on `host`, whose `tools` the hub has applied.
    pub async fn with_tools_on(hub: &Context, host: Host, tools: &[Tool]) -> Result<Self, Verdict> {
        let mut provider = Self::new(hub, host, Policy::Signed).await?;
        provider.has_rate_limit = tools
            .iter()
            .any(|tool| !tool.operation[CAPABILITY]["execution"]["rate_limit"].is_null());
        let catalog = catalog(provider.site.prefix(), tools);
        provider.install(Policy::Signed, &catalog).await?;
        Ok(provider)
    }

    /// Has the hub apply `catalog`. A hub that cannot fetch one gets it inline, so that its calls are evaluated.
    pub async fn install(&mut self, policy: Policy, catalog: &Value) -> Result<(), Verdict> {
        self.play(Script::good(policy), catalog);
        let fetching = policy.control().require(&self.hub).await;
        if fetching.is_err() {
            (self.settings.spec_url, self.settings.spec) = (None, Some(catalog.to_string()));
        }
        let failure = match self.set_and_refresh().await {
            Ok(refreshed) if refreshed.applied => return Ok(()),
            Ok(_) => Verdict::blocked(&rules::VALID_SPEC, "a valid catalog was not applied"),
            Err(verdict) => verdict,
        };
        fetching.and(Err(failure))
    }

    /// The op that calls [`TOOL`] for the usual subject. The job is this provider's own, since a hub may respond to a
    /// write that is repeated within a job from its journal.
    pub fn calling(&self, args: Value) -> ToolCall {
        let listing = self.listing();
        ToolCall {
            job_id: format!("job_{}", listing.provider),
            provider: listing.provider,
            tool: TOOL.to_owned(),
            args: args.as_object().cloned().unwrap_or_default(),
            subject: listing.subject,
            scopes: listing.scopes,
        }
    }

    pub async fn call(&self, call: &ToolCall) -> Result<Attempted, Verdict> {
        let _lock = match self.has_rate_limit {
            true => Some(self.hub.fixture().rate_limited_call.lock().await),
            false => None,
        };
        let (outcome, mut requests) = self.site.during(self.hub.attempt(call)).await?;
        requests.retain(|recorded| recorded.endpoint != Endpoint::Catalog);
        Ok(Attempted { outcome, requests })
    }

    /// Gives this reply to every later tool call.
    pub fn respond_to_calls(&self, reply: impl Into<Reply>) {
        let reply = reply.into();
        self.respond_to_calls_with(move |recorded| match is_redirected(recorded) {
            true => MockResponse::json(200, "{}").into(),
            false => reply.clone(),
        });
    }

    /// Whether any tool call has arrived.
    pub fn was_called(&self) -> bool {
        let is_call = |recorded: &RecordedRequest| recorded.endpoint != Endpoint::Catalog;
        self.site.recorded().iter().any(is_call)
    }

    /// Calls [`TOOL`] with `args`, for the usual subject and job.
    pub async fn call_with(&self, args: Value) -> Result<Attempted, Verdict> {
        self.call(&self.calling(args)).await
    }
}

/// Calls `tool` with `timeout` as its `execution.timeout_ms`, and holds its first request with `reply`. The mock
/// gives up `grace` after that. Gives the provider, the call and the timeout, which is longer on a busy machine.
pub async fn call_until_it_times_out(
    hub: &Context,
    tool: Tool,
    args: Value,
    reply: Reply,
    timeout: Duration,
    grace: Duration,
) -> Result<(Provider, Attempted, Duration), Verdict> {
    let attempt = async |timeout: Duration| {
        let mut tool = tool.clone();
        tool.operation[CAPABILITY]["execution"]["timeout_ms"] = json!(timeout.as_millis());
        let provider = Provider::with_tools_on(hub, Host::own_http(), &[tool]).await?;
        // A hub that repeats the request gets a response, and so ends at once.
        let first = Mutex::new(Some(reply.clone()));
        provider.respond_to_calls_with(move |_| {
            let held = locked(&first).take();
            held.unwrap_or_else(|| MockResponse::json(200, "{}").into())
        });
        let halfway = now() + timeout / 2;
        let call = provider.call_with(args.clone());
        let attempted = provider.site.with_cutoff(timeout + grace, call).await?;
        let is_unclear = match &*attempted.requests {
            [] => true,
            [only] => only.at > halfway && !provider.site.is_cut(),
            _ => false,
        };
        Ok::<_, Verdict>(((provider, attempted, timeout), is_unclear))
    };
    let (quick, is_unclear) = attempt(timeout).await?;
    // On a busy machine, a short timeout can end before the request has left. One that came late may
    // then be the hub's second.
    match is_unclear {
        true => Ok(attempt(Duration::from_secs(4)).await?.0),
        false => Ok(quick),
    }
}

impl Attempted {
    /// The request of a call that a conforming hub sends.
    pub fn request(&self) -> Result<&RecordedRequest, Verdict> {
        let sent = self.requests.first().filter(|_| self.says_sent());
        sent.ok_or_else(|| self.check(false, "the call to be sent"))
    }

    /// Checks that the hub rejected the call before it sent anything. `reason` says why it had to.
    pub fn was_rejected(&self, reason: &str) -> Verdict {
        let holds = self.outcome.is_err() && self.requests.is_empty();
        let verdict = self.check(
            holds,
            &format!("a rejection and no request, since {reason}"),
        );
        verdict.let_through(!self.requests.is_empty())
    }

    /// Checks that the hub sent the call, and says so.
    pub fn was_sent(&self) -> Verdict {
        self.check(self.request().is_ok(), "the call to be sent")
    }

    /// The provider's status, as the hub reports it.
    pub fn status(&self) -> Option<u16> {
        match self.outcome {
            Ok(Called::Sent { status, .. }) => status,
            _ => None,
        }
    }

    pub fn says_sent(&self) -> bool {
        matches!(self.outcome, Ok(Called::Sent { .. }))
    }

    /// The job under which the hub sent `call`: the one that the hub named, or else the one that it was given.
    pub fn job<'a>(&'a self, call: &'a ToolCall) -> &'a str {
        match &self.outcome {
            Ok(Called::Sent {
                job_id: Some(job), ..
            }) => job,
            _ => &call.job_id,
        }
    }

    /// Evaluates the call. A refusal's own message is shown only where it helps to find a fault.
    pub fn check(&self, holds: bool, expected: &str) -> Verdict {
        let (outcome, reason) = match &self.outcome {
            Ok(Called::Sent { .. }) => ("sent", String::new()),
            Ok(Called::ApprovalRequired) => ("approval_required", String::new()),
            Err(_) if holds => ("refused", String::new()),
            Err(reason) => ("refused", format!(" ({reason})")),
        };
        let requests = count(&self.requests);
        let actual = format!("{outcome}, and the provider saw {requests}{reason}");
        Verdict::check(holds, expected, actual)
    }
}

async fn sends_a_plain_call(hub: Context) -> CheckResult {
    let provider = Provider::with_tools(&hub, &[Tool::plain(TOOL)]).await?;
    let verdict = provider.call_with(json!({})).await?.was_sent();
    Ok(verdict.sent("a GET with low risk and no arguments"))
}
