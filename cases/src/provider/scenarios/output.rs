//! Checks the response to a tool's correct call: that it is a result, and what its operation declares.

use hubspec_contract::bailing::catalog::Tool;
use hubspec_contract::bailing::probe::DEADLINE;
use hubspec_wire::Failure;
use serde::de::IgnoredAny;

use crate::live::access::SubjectResult;
use crate::live::body::strip_bom;
use crate::live::context::EndpointContext;
use crate::live::control::CORRECTLY_SIGNED;
use crate::live::diagnose::symptoms;
use crate::live::observed::Observed;
use crate::live::results::Results;
use crate::provider::endpoint::PLAIN_CASE;
use crate::provider::rules::{OUTPUT, RETURNS_RESULT};
use crate::setting::Setting;
use crate::{CheckResult, Verdict};

/// `has_changed_state` says that the correct call did.
pub(super) fn add_results(
    tool: &Tool,
    context: &EndpointContext<'_>,
    subject: &Result<SubjectResult<'_>, Verdict>,
    has_changed_state: bool,
    results: &mut Results<'_>,
) {
    results.add(
        &RETURNS_RESULT,
        PLAIN_CASE,
        evaluate_result(tool, context, subject, has_changed_state),
    );
    results.add(
        &OUTPUT,
        PLAIN_CASE,
        context
            .get_control()
            .and_then(|control| evaluate_schema(tool, control)),
    );
}

fn evaluate_result(
    tool: &Tool,
    context: &EndpointContext<'_>,
    subject: &Result<SubjectResult<'_>, Verdict>,
    has_changed_state: bool,
) -> CheckResult {
    let timeout = tool.timeout.unwrap_or(DEADLINE);
    let expected = format!(
        "the tool's result, within {} ms and 5 MiB",
        timeout.as_millis()
    );
    // The faster control counts, since hubspec's other requests may have delayed one.
    let fastest = context
        .control
        .response
        .iter()
        .chain(&context.latest_control)
        .min_by_key(|it| it.elapsed);
    let problem =
        fastest.and_then(
            |observed| match observed.response().map(|it| it.whole_body()) {
                _ if !observed.is_success() && !observed.is_timeout() => None,
                Some(Err(Failure::TooLarge)) => {
                    Some((observed, "a result of over 5 MiB".to_owned()))
                }
                _ => (observed.elapsed > timeout).then(|| {
                    (
                        observed,
                        format!("no whole result until {} ms", observed.elapsed.as_millis()),
                    )
                }),
            },
        );
    if let Some((observed, actual)) = problem {
        return Ok(observed.attach(
            Verdict::fail(expected, actual).without_certificate(),
            CORRECTLY_SIGNED,
        ));
    }
    let explain_missing = |missing: &Verdict| match missing.outcome() {
        hubspec_reports::Outcome::Skip => missing
            .clone()
            .without_certificate()
            .settled_by(Setting::Args),
        _ => missing.clone(),
    };
    let (subject, control) = (
        subject.as_ref().map_err(explain_missing)?,
        context.get_control()?,
    );
    let verdict = match control.response().map(|it| it.whole_body()) {
        Some(Err(failure)) => Verdict::unverified(format!(
            "the body of the response did not arrive whole: {failure}"
        )),
        _ => subject
            .require_result(has_changed_state)
            .err()
            .unwrap_or_else(|| {
                Verdict::pass(expected, format!("{} with a result", control.summary()))
            }),
    };
    Ok(control.attach(verdict, CORRECTLY_SIGNED))
}

fn evaluate_schema(tool: &Tool, control: &Observed) -> CheckResult {
    const EXPECTED: &str = "whole JSON that fits the response schema";
    let response = control.response().filter(|response| response.is_success());
    let response = response.ok_or_else(|| Verdict::skip("the correct call got no 2xx"))?;
    let content_type = response.header("content-type").unwrap_or_default();
    let media_type = content_type
        .split(';')
        .next()
        .unwrap_or_default()
        .trim()
        .to_lowercase();
    let has_no_body = response.status == 204 || control.request.method == http::Method::HEAD;
    if has_no_body || !(media_type.ends_with("/json") || media_type.ends_with("+json")) {
        return Err(Verdict::skip(
            "the response is empty, or is not labelled JSON",
        ));
    }
    let output = match response.whole_body() {
        Err(Failure::TooLarge) => return Err(Verdict::skip("the response is over 5 MiB")),
        Err(failure) => Err(format!("a body that was cut short ({failure})")),
        Ok(body) => match serde_json::from_slice(strip_bom(body)) {
            // Deep nesting, `1e999` and half of a surrogate pair are JSON, and have no `Value`.
            Err(error)
                if str::from_utf8(strip_bom(body))
                    .is_ok_and(|text| serde_json::from_str::<IgnoredAny>(text).is_ok()) =>
            {
                return Err(Verdict::skip(format!(
                    "the response is JSON that hubspec cannot read ({error})"
                )));
            }
            parsed => parsed.map_err(|error| format!("a body that is not JSON ({error})")),
        },
    };
    let schema = tool.response_schema(response.status, content_type);
    let verdict = match (output, schema) {
        (Err(actual), _) => symptoms::explain(Verdict::fail(EXPECTED, actual), control),
        (Ok(_), None) => Verdict::pass(EXPECTED, "whole JSON, for which no schema is declared"),
        (Ok(output), Some(schema)) => match schema.check(&output) {
            Ok(()) => Verdict::pass(EXPECTED, "that"),
            Err(mismatch) => Verdict::fail(EXPECTED, format!("JSON in which {mismatch}")),
        },
    };
    Ok(control.attach(verdict, CORRECTLY_SIGNED))
}
