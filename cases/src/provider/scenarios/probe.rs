//! Checks that the authorization probe denies its subject, and asks it about the other subjects.

use hubspec_contract::bailing::authz;

use super::callers;
use crate::live::context::{CaseResponse, EndpointContext};
use crate::live::diagnose::symptoms;
use crate::live::endpoint::Endpoint;
use crate::live::observed::Observed;
use crate::live::request::CaseRequest;
use crate::provider::rules::AUTHORIZES_SUBJECT;
use crate::signing::{RequestMutation, RequestTemplate};
use crate::{CheckResult, Verdict};

/// Sends the probe's control. A denial that looks like a rejection is none, but `subject`, whom it allows, may give one.
pub(super) async fn open_probe<'a>(
    endpoint: Endpoint<'a>,
    subject: Option<&str>,
) -> EndpointContext<'a> {
    let mut as_subject = endpoint.clone();
    let context = EndpointContext::open(endpoint).await;
    let is_denied = context.control.status.is_err()
        && context
            .control
            .response
            .as_ref()
            .is_some_and(Observed::is_denied);
    let Some(subject) = subject.filter(|_| is_denied) else {
        return context;
    };
    set_subject(&mut as_subject.template, subject);
    let allowed = EndpointContext::open(as_subject).await;
    if allowed.control.status.is_ok() {
        allowed
    } else {
        context
    }
}

/// The probe as a hub sends it, often enough to reach every worker.
pub(super) fn build_probe_call() -> CaseRequest {
    let mut request = callers::build_unknown_subject_call().for_each_worker();
    request.mutation = request
        .mutation
        .edited(|template| set_subject(template, authz::SUBJECT));
    request
}

/// Whether the probe allows `subject`.
pub(super) async fn is_allowed(context: &EndpointContext<'_>, subject: &str) -> bool {
    let subject = subject.to_owned();
    let mutation = RequestMutation::CORRECT.edited(move |template| set_subject(template, &subject));
    context.control.status.is_ok()
        && context
            .endpoint
            .send_control(&mutation)
            .await
            .is_ok_and(|it| read_decision(&it) == Some(true))
}

pub(super) fn evaluate_denial(
    context: &EndpointContext<'_>,
    response: &CaseResponse,
) -> CheckResult {
    const EXPECTED: &str = "a denial: 401, 403, or a 2xx that says `\"authorized\": false`";
    let description = &response.request.description;
    if let Some(allowed) = response.copies().find(|it| read_decision(it) == Some(true)) {
        let fix = format!(
            "{} With BailingHub's Node or Python SDK, up to {}, an `async` callback always allows.",
            AUTHORIZES_SUBJECT.fix,
            hubspec_contract::bailing::upstream_hub::RELEASE
        );
        return Ok(allowed.attach(
            Verdict::fail(EXPECTED, "a 2xx that allows the subject").fix(fix),
            description,
        ));
    }
    let worst = response.reached()?;
    let observed = response
        .copies()
        .find(|it| read_decision(it).is_none())
        .unwrap_or(worst);
    // A wrong response needs no control if the first one was the same, and the endpoint is not simply down.
    let is_persistent = read_decision(observed).is_none()
        && context
            .control
            .response
            .as_ref()
            .is_some_and(|it| it.status() == observed.status())
        && context
            .control
            .zero_signature_response
            .as_ref()
            .is_some_and(|it| !it.is_crash());
    if !is_persistent {
        response.confirmed()?;
    }
    symptoms::available(observed, description)?;
    let fix = match observed.status() {
        Some(200..=299) => {
            "Respond with `{\"authorized\": false}` at the top level of the body, with no envelope."
        }
        Some(404 | 405) => "Serve the probe at the path and the method that the catalog declares.",
        _ => {
            "Deny a subject whom you do not know with `{\"authorized\": false}`, and do not fail on it."
        }
    };
    Ok(symptoms::check(
        observed,
        read_decision(observed).is_some(),
        EXPECTED,
        description,
    )
    .fix(fix))
}

fn read_decision(observed: &Observed) -> Option<bool> {
    authz::authorized(observed.status()?, observed.body())
}

/// The probe names its subject in the header, and in the body of a POST.
fn set_subject(template: &mut RequestTemplate, subject: &str) {
    template.subject = subject.to_owned();
    if !template.request.body.is_empty() {
        let quoted = serde_json::Value::from(subject).to_string();
        template.request.body = authz::BODY
            .replace(&format!("\"{}\"", authz::SUBJECT), &quoted)
            .into();
    }
}
