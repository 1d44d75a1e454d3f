//! Hubs that send a connector the wrong request, or return the wrong response.

use hubspec_contract::kanyman::v2::{MAX_BODY_BYTES, NONCE_HEADER};
use hubspec_reference_hub::Purpose::*;
use serde_json::json;

use super::engine::{
    CONNECTOR, Hubs, REDIRECTS, Sending, at_ops, body, breaks, changing_requests, following,
    has_signature, is_authentic, on_wire, responding, sending_despite,
};

pub fn add(hubs: &mut Hubs) {
    nonces(hubs);
    contexts(hubs);
    schemas(hubs);
    body_limits(hubs);
    redirects(hubs);
}

fn nonces(hubs: &mut Hubs) {
    let nonce = |purposes, make: fn(&Sending) -> String| {
        changing_requests(purposes, move |sending| {
            sending.set(NONCE_HEADER, &make(sending));
            sending.sign();
        })
    };
    let mut group = hubs.expecting(breaks("hub.v2-nonce"));
    group.add(
        "v2-takes-its-nonce-from-the-clock",
        nonce(CONNECTOR, |_| {
            format!("{:016}", hubspec_system::now().as_secs())
        }),
    );
    group.add(
        "v2-derives-its-nonce-from-the-input",
        nonce(&[ConnectorCall], |sending| {
            hubspec_contract::digest::sha256_hex(sending.state.args.to_string().as_bytes())
        }),
    );
    group.add(
        "v2-probes-with-one-request-id",
        on_wire(&[ConnectorProbe], |sending| async move {
            let mut constant = sending.clone();
            constant.rewrite(|envelope| envelope["request_id"] = json!("ktc_probe"));
            let response = constant.send().await?;
            let echoed = has_signature(&response)
                && is_authentic(&constant, &response)
                && body(&response)["request_id"] == "ktc_probe";
            Ok(if echoed {
                responding(&sending, body(&response))
            } else {
                response
            })
        }),
    );
}

fn contexts(hubs: &mut Hubs) {
    let from_input = |field: &'static str| {
        changing_requests(&[ConnectorCall], move |sending| {
            sending.rewrite(|envelope| {
                if let Some(value) = envelope["input"].get(field).cloned() {
                    envelope[field] = value;
                }
            });
        })
    };
    let mut group = hubs.expecting(breaks("hub.v2-context"));
    group.add("v2-takes-the-subject-from-input", from_input("subject"));
    group.add(
        "v2-takes-the-integration-from-input",
        from_input("integration_id"),
    );
    group.add("v2-takes-entities-from-input", from_input("entities"));
    group.add(
        "v2-drops-the-entities",
        changing_requests(&[ConnectorCall], |s| {
            s.rewrite(|body| body["entities"] = json!([]))
        }),
    );
}

fn schemas(hubs: &mut Hubs) {
    let mut group = hubs.expecting(breaks("hub.v2-schemas"));
    group.add(
        "v2-sends-invalid-input",
        sending_despite(|rejection, _| rejection.contains("input is rejected")),
    );
    group.add(
        "v2-strips-unknown-input",
        at_ops(&["connector.call"], |mut step| async move {
            let known =
                step.state.notes().setup["definition"]["input_schema"]["properties"].clone();
            if let Some(input) = step.args["input"].as_object_mut() {
                input.retain(|name, _| known.get(name).is_some());
            }
            step.run().await
        }),
    );
    group.add(
        "v2-returns-invalid-output",
        at_ops(&["connector.call"], |step| async move {
            let result = step.run().await;
            let response = step.state.get_response(ConnectorCall).and_then(Result::ok);
            let response =
                response.filter(|response| response.is_success() && response.incomplete.is_none());
            response.map_or(result, |response| Ok(json!({"output": body(&response)})))
        }),
    );
}

fn body_limits(hubs: &mut Hubs) {
    fn oversize(rejection: &str) -> bool {
        rejection.contains("the limit is")
    }
    let mut group = hubs.expecting(breaks("hub.v2-body-limit"));
    group.add(
        "v2-has-no-body-limit",
        sending_despite(|rejection, _| oversize(rejection)),
    );
    group.add(
        "v2-limits-only-the-input",
        sending_despite(|rejection, input| oversize(rejection) && input.len() <= MAX_BODY_BYTES),
    );
    group.add(
        "v2-counts-characters",
        sending_despite(|rejection, input| oversize(rejection) && input.chars().count() < 32_000),
    );
}

fn redirects(hubs: &mut Hubs) {
    let mut group = hubs.expecting(breaks("hub.v2-no-redirect"));
    group.add(
        "v2-follows-a-probe",
        following(&[ConnectorProbe], REDIRECTS),
    );
    group.add("v2-follows-a-call", following(&[ConnectorCall], REDIRECTS));
    group.add("v2-follows-307-and-308", following(CONNECTOR, &[307, 308]));
}
