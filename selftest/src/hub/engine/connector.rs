//! The ways to make the correct hub mistreat a connector.

use hubspec_contract::kanyman::envelope::NOT_FOUND_CODE;
use hubspec_contract::kanyman::v2::{Headers, Message, SIGNATURE_HEADER};
use hubspec_contract::schema::Schema;
use hubspec_reference_hub::Purpose::{ConnectorCall, ConnectorProbe};
use hubspec_wire::{Response, target_of};
use serde_json::{Value, json};

use super::altered::changing_requests;
use super::altered::{Alteration, Step, at_ops, on_wire};
use super::sending::{Sending, fake_response};
use super::state::Reply;

/// The integration of a probe that never leaves the process.
const OFFLINE: &str = "offline";

/// The hub sees each definition as `change` leaves it.
pub fn defining(change: impl Fn(&mut Value) + Copy + Send + Sync + 'static) -> Alteration {
    at_ops(&["connector.create"], move |mut step| async move {
        if step.args["definition"].is_object() {
            change(&mut step.args["definition"]);
        }
        step.run().await
    })
}

/// Makes the connector active with no request. It needs [`offline_safe_probes`].
pub async fn activate_offline(step: &Step) -> Reply {
    step.perform(
        "connector.probe",
        json!({"connector": step.args["connector"], "integration_id": OFFLINE}),
    )
    .await
}

pub fn offline_safe_probes() -> Alteration {
    on_wire(&[ConnectorProbe], |sending| async move {
        if sending.json()["integration_id"] == OFFLINE {
            Ok(not_found(&sending))
        } else {
            sending.send().await
        }
    })
}

/// A probe also succeeds on the responses that `fit`.
pub fn activating_on(fit: fn(&Sending, &Response) -> bool) -> Alteration {
    on_wire(&[ConnectorProbe], move |sending| async move {
        sending.send().await.map(|response| {
            if fit(&sending, &response) {
                not_found(&sending)
            } else {
                response
            }
        })
    })
}

/// Sends an input in spite of a rejection that `fits`, which is given the refusal's message and the input's JSON.
/// The hub is shown a harmless input, and the real one is put back on the wire.
pub fn sending_despite(fits: fn(&str, &str) -> bool) -> Alteration {
    let harmless = at_ops(&["connector.call"], move |mut step| async move {
        match step.run().await {
            Err(rejection) if fits(&rejection.message, &step.args["input"].to_string()) => {
                let schema =
                    Schema::compile(&step.state.notes().setup["definition"]["input_schema"]);
                step.args["input"] = schema
                    .ok()
                    .and_then(|schema| schema.smallest())
                    .ok_or(rejection)?;
                step.run().await
            }
            result => result,
        }
    });
    harmless.and(changing_requests(&[ConnectorCall], |sending| {
        let input = sending.state.args["input"].clone();
        sending.rewrite(|envelope| envelope["input"] = input);
    }))
}

/// The signed 404 that activates a connector.
pub fn not_found(sending: &Sending) -> Response {
    responding(sending, json!({"code": NOT_FOUND_CODE}))
}

/// `body` as a signed 404 for this very request.
pub fn responding(sending: &Sending, mut body: Value) -> Response {
    body["request_id"] = sending.json()["request_id"].take();
    let mut response = fake_response(404, body.to_string());
    let now = hubspec_system::now().as_secs().to_string();
    let signed =
        message(sending, &response).sign(&sending.key(), &now, &hubspec_system::random_hex());
    for (name, value) in signed.pairs() {
        response.headers.extend(
            value
                .parse()
                .map(|value| (http::HeaderName::from_static(name), value)),
        );
    }
    response
}

pub fn has_signature(response: &Response) -> bool {
    response.status == 404 && response.header(SIGNATURE_HEADER).is_some()
}

pub fn is_authentic(sending: &Sending, response: &Response) -> bool {
    let headers = Headers::read(|name| response.header(name));
    headers
        .and_then(|headers| message(sending, response).authenticate(&headers, &[sending.key()]))
        .is_ok()
}

/// Gives the body, or `null` when it is no JSON.
pub fn body(response: &Response) -> Value {
    serde_json::from_slice(&response.body).unwrap_or_default()
}

fn message<'a>(sending: &'a Sending, response: &'a Response) -> Message<'a> {
    Message {
        method: "POST",
        target: target_of(&sending.request.url),
        body: &response.body,
    }
}
