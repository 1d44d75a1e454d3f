//! The conforming connector, and the acts that only a connector has.

use hubspec_contract::kanyman::envelope::{Envelope, NOT_FOUND_CODE};
use hubspec_contract::kanyman::v2::{self, Key, Rejection};
use hubspec_system::{now, random_hex};
use serde_json::{Value, json};

use crate::provider::wrong_method;
use crate::{Act, MockResponse, Reply, Request};

/// Where a site serves its connector.
pub const CONNECTOR_PATH: &str = "/kanyman/project-diagnostics";
/// The id of the connector's key.
pub const KEY_ID: &str = "connector-current";
/// The id under which `hubspec mock` accepts a previous secret.
pub const PREVIOUS_KEY_ID: &str = "connector-previous";
/// With this many nonces that could still be replayed, a site responds with 429 rather than forget one.
pub const MAX_NONCES: usize = 200_000;

/// The fields of a site's setup that the connector reads.
pub(crate) struct ConnectorSetup<'a> {
    pub keys: &'a [Key],
    pub inputs: &'a [String],
    pub output: &'a bytes::Bytes,
}

/// The definition that the connector at `url` serves: no input and no output.
pub fn definition(url: &str) -> Value {
    let nothing = json!({ "type": "object", "additionalProperties": false, "properties": {} });
    json!({
        "name": "project.get_diagnostics",
        "capability_version": "1.0.0",
        "description": "Diagnostics of a mock project",
        "method": "POST",
        "url": url,
        "input_schema": nothing,
        "output_schema": nothing,
        "side_effect": "none",
        "confirmation_policy": "none",
        "idempotency_policy": "none",
        "auth_type": "hmac",
        "auth_version": "v2",
        "hmac_key_id": KEY_ID,
    })
}

/// The `OBJECT_NOT_FOUND` response to `request`, with this `request_id`, and signed if there is a key.
pub fn not_found(request: &Request, request_id: &str, key: Option<&Key>) -> MockResponse {
    let body = json!({ "request_id": request_id, "error": { "code": NOT_FOUND_CODE } });
    let response = MockResponse::json(404, body.to_string());
    key.into_iter()
        .fold(response, |response, key| response.signed_v2(request, key))
}

impl MockResponse {
    /// Adds the five v2 headers, computed over this body with the method and path of `request`.
    pub fn signed_v2(self, request: &Request, key: &Key) -> Self {
        let message = v2::Message {
            body: &self.body,
            ..request.v2_message()
        };
        let headers = message.sign(key, &now().as_secs().to_string(), &random_hex());
        headers
            .pairs()
            .into_iter()
            .fold(self, |response, (name, value)| {
                response.with_header(name, value)
            })
    }
}

pub(crate) fn reject(rejection: Rejection) -> MockResponse {
    match rejection {
        Rejection::Method => wrong_method("POST"),
        Rejection::Query => MockResponse::error(400, rejection),
        Rejection::BodyTooLarge => MockResponse::error(413, rejection),
        Rejection::Busy => MockResponse::error(429, rejection).with_header("retry-after", "60"),
        _ => MockResponse::error(401, rejection),
    }
}

/// Performs `act` for a request that has verified. `prefix` is the site's.
pub(crate) fn build_reply(
    act: Act,
    request: &Request,
    setup: ConnectorSetup<'_>,
    prefix: &str,
) -> Reply {
    let Ok(Envelope {
        request_id, input, ..
    }) = serde_json::from_slice(&request.body)
    else {
        return MockResponse::error(
            400,
            "expected request_id, integration_id, subject, entities and input",
        )
        .into();
    };
    if !input
        .as_object()
        .is_some_and(|input| input.keys().all(|name| setup.inputs.contains(name)))
    {
        return MockResponse::error(422, "the input does not fit its schema").into();
    }
    let key = setup
        .keys
        .iter()
        .find(|key| request.header(v2::KEY_ID_HEADER) == Some(&key.id));
    match act {
        Act::Signed404 => not_found(request, &request_id, key).into(),
        Act::Unsigned404 => not_found(request, &request_id, None).into(),
        Act::WrongRequestId => not_found(request, &format!("ktc_{}", random_hex()), key).into(),
        _ => act.perform(setup.output, || format!("{prefix}/act/200{CONNECTOR_PATH}")),
    }
}
