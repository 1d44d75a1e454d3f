//! Sends a request to the hub's public API, and evaluates the response.

use std::time::Duration;

use http::Method;
use hubspec_wire::{Client, Failure, Limits, Request};
use serde_json::Value;

use crate::hub::engine::Context;
use crate::{Verdict, evidence};

const LIMITS: Limits = Limits::new(Duration::from_secs(20), 4 << 20);

/// What the hub responded.
pub struct ApiResponse {
    /// `Err` says why the hub gave no whole response.
    pub status: Result<u16, Failure>,
    /// The body, or null if it is not JSON.
    pub json: Value,
}

/// Sends `request` once, and keeps the exchange as evidence. A hub that cannot be reached gets no verdict.
pub async fn send(hub: &Context, request: Request) -> Result<ApiResponse, Verdict> {
    let reply = Client::default().send(&request, LIMITS).await;
    hub.record(evidence::http(&request, &reply));
    if let Err(failure @ (Failure::Unreachable(_) | Failure::Local(_) | Failure::Tls(_))) = &reply {
        let reason = format!("the hub's public API cannot be reached: {failure}");
        return Err(Verdict::error(reason));
    }
    let whole = reply.and_then(|response| Ok((response.status, response.whole_body()?.clone())));
    let body = whole.as_ref().map_or(&[][..], |(_, body)| body);
    let response = ApiResponse {
        json: serde_json::from_slice(body).unwrap_or_default(),
        status: whole.map(|(status, _)| status),
    };
    if request.method == Method::POST && response.is_success() {
        register_cleanup(hub, request, &response);
    }
    Ok(response)
}

/// Notes the job that an accepted POST has started, or that an approval runs again.
fn register_cleanup(hub: &Context, request: Request, response: &ApiResponse) {
    let mut cleanup = hub.lock_cleanup();
    if !request.url.path().ends_with("/decision") {
        let job_id = response.json["job_id"].as_str();
        return cleanup.open_jobs.extend(job_id.map(str::to_owned));
    }
    let decision: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    if let Some(job_id) = decision["job_id"].as_str()
        && decision["decision"] == "approved"
    {
        cleanup.open_jobs.insert(job_id.to_owned());
        cleanup.approvals.push((job_id.to_owned(), request));
    }
}

impl ApiResponse {
    pub fn is(&self, status: u16) -> bool {
        self.status == Ok(status)
    }

    pub fn is_success(&self) -> bool {
        matches!(self.status, Ok(200..=299))
    }

    pub fn is_rejection(&self) -> bool {
        matches!(self.status, Ok(400..=499))
    }

    /// The text of a field of the body. It is empty if the field is absent or no string.
    pub fn text(&self, field: &str) -> &str {
        self.json[field].as_str().unwrap_or_default()
    }

    /// Evaluates the response. A failure with a 5xx, or with no response, is a crash.
    pub fn check(&self, holds: bool, expected: impl Into<String>) -> Verdict {
        let actual = match &self.status {
            Ok(status) => status.to_string(),
            Err(failure) => format!("no response: {failure}"),
        };
        let verdict = Verdict::check(holds, expected, actual);
        match self.status {
            Ok(500..) | Err(_) if !holds => verdict.crashed(),
            _ => verdict,
        }
    }

    pub fn check_status(&self, status: u16) -> Verdict {
        self.check(self.is(status), status.to_string())
    }

    /// Checks for a rejection with `status`. Another 4xx keeps the request out too, so it only warns.
    pub fn check_rejected(&self, status: u16) -> Verdict {
        let verdict = self.check_status(status);
        match self.is_rejection() {
            true => {
                verdict.only_warn_because("the hub rejected the request, only with another status")
            }
            false => verdict,
        }
    }

    /// The id of the job that a successful request started.
    pub fn job_id(&self) -> Result<String, Verdict> {
        let started = self.is_success() && !self.text("job_id").is_empty();
        _ = self.check(started, "a 2xx with a job_id").required()?;
        Ok(self.text("job_id").to_owned())
    }
}

/// Checks that `json` has each of these fields with this value. `what` names the JSON in a sentence.
pub fn check_fields(what: &str, json: &Value, fields: &Value) -> Verdict {
    let mut fields = fields.as_object().into_iter().flatten();
    match fields.find(|(name, value)| json[name] != **value) {
        Some((name, value)) => Verdict::fail(
            format!("{what} whose {name} is {value}"),
            json.get(name)
                .map_or(format!("no {name}"), Value::to_string),
        ),
        None => {
            let fitting = format!("{what} with the right fields");
            Verdict::pass(&fitting, &fitting)
        }
    }
}
