//! Checks the response to the safe probe: an output that fits the schema, or a signed 404.

use crate::evidence::is_displayable_key;
use hubspec_contract::kanyman::envelope::{Envelope, NotFound};
use hubspec_contract::kanyman::v2::{self, Headers, Message};
use hubspec_contract::schema::Mismatch;
use hubspec_wire::{Response, target_of};

use super::settings::Connector;
use crate::live::body::strip_bom;
use crate::live::context::EndpointContext;
use crate::live::control::CORRECTLY_SIGNED;
use crate::live::diagnose::symptoms;
use crate::live::observed::Observed;
use crate::{CheckResult, Verdict, assumptions};

const EXPECTED: &str =
    "a 2xx that fits the output schema, or a signed 404 OBJECT_NOT_FOUND with the same request_id";

pub(super) fn evaluate(connector: &Connector, context: &EndpointContext<'_>) -> CheckResult {
    let accepted = context.evaluate_control()?;
    let observed = context.get_control()?;
    let verdict = match observed.response() {
        Some(response) if response.is_success() => {
            evaluate_output(connector, observed, response, EXPECTED)
        }
        Some(response) => {
            evaluate_not_found(connector, observed, response).assuming(assumptions::SIGNED_404)
        }
        None => accepted,
    };
    Ok(observed.attach(verdict, CORRECTLY_SIGNED))
}

pub(super) fn evaluate_output(
    connector: &Connector,
    observed: &Observed,
    response: &Response,
    expected: &str,
) -> Verdict {
    let body = response
        .whole_body()
        .map_err(|failure| format!("a 2xx whose body did not arrive whole ({failure})"));
    let output = body.and_then(|body| {
        serde_json::from_slice(strip_bom(body))
            .map_err(|error| format!("a 2xx whose body is not JSON ({error})"))
    });
    let fits = output.and_then(|output| {
        connector
            .output_schema
            .validate(&output)
            .map_err(|mismatch| format!("an output that does not fit: {}", redact_keys(mismatch)))
    });
    let verdict = match fits {
        Ok(()) => Verdict::pass(
            expected,
            format!("{} with an output that fits", response.status),
        ),
        Err(actual) => symptoms::explain(Verdict::fail(expected, actual), observed),
    };
    verdict.assuming(assumptions::OUTPUT)
}

/// Masks the keys that may be data. The validator quotes only keys, and no value.
fn redact_keys(mut mismatch: Mismatch) -> Mismatch {
    let mask = |key| if is_displayable_key(key) { key } else { "…" };
    mismatch.pointer = mismatch
        .pointer
        .split('/')
        .map(mask)
        .collect::<Vec<_>>()
        .join("/");
    let quotes_data = mismatch
        .message
        .split(['\'', '"'])
        .skip(1)
        .step_by(2)
        .any(|key| !is_displayable_key(key));
    if quotes_data
        && [
            "additionalProperties",
            "unevaluatedProperties",
            "propertyNames",
        ]
        .contains(&&*mismatch.keyword)
    {
        mismatch.message = format!("a property breaks `{}`", mismatch.keyword);
    }
    mismatch
}

fn evaluate_not_found(connector: &Connector, observed: &Observed, response: &Response) -> Verdict {
    let request = &observed.request;
    let sent_id = serde_json::from_slice(&request.body)
        .map(|sent: Envelope| sent.request_id)
        .unwrap_or_default();
    let read = NotFound::read(response.status, &response.body).and_then(|reply| reply.request_id);
    let is_signed = response
        .headers
        .iter()
        .any(|(name, value)| name.as_str().contains("signature") && !value.is_empty());
    if !is_signed {
        return Verdict::fail(EXPECTED, "a 404 OBJECT_NOT_FOUND with no signature").fix(format!(
            "Sign the 404: send {} and the other four headers, computed over its body.",
            v2::SIGNATURE_HEADER
        ));
    }
    let repeats_id = match &read {
        Some(id) => *id == sent_id,
        None => memchr::memmem::find(&response.body, sent_id.as_bytes()).is_some(),
    };
    if !repeats_id {
        return Verdict::fail(
            EXPECTED,
            "a 404 OBJECT_NOT_FOUND without the probe's request_id",
        )
        .fix("Repeat the request's own request_id in the 404.");
    }
    let message = Message {
        method: request.method.as_str(),
        target: target_of(&request.url),
        body: &response.body,
    };
    let keys: Vec<_> = [connector.key.clone()]
        .into_iter()
        .chain(connector.previous_key.clone())
        .collect();
    let verified = Headers::read(|name| response.header(name))
        .and_then(|headers| message.authenticate(&headers, &keys));
    let unlike_our_reading = match (verified, read) {
        (Ok(()), Some(_)) => {
            return Verdict::pass(EXPECTED, "a signed 404 with the same request_id");
        }
        (Ok(()), None) => "its code or request_id stands elsewhere in the JSON".to_owned(),
        (Err(rejection), _) => rejection.to_string(),
    };
    Verdict::fail(EXPECTED, format!("a signed 404 that hubspec cannot verify: {unlike_our_reading}"))
        .fix("Sign the 404's own body with the request's method and path, and send all five headers; or respond with 2xx.")
        .resting_on(assumptions::SIGNED_404)
        .withholding_certificate("hubspec could not verify the signature of the connector's 404.")
}
