//! Hubs that get a connector's definition, activation or rotation wrong.

use hubspec_contract::kanyman::v2::{KEY_ID_HEADER, Key};
use hubspec_contract::schema::Schema;
use hubspec_reference_hub::Purpose::{self, *};
use serde_json::{Value, json};

use super::engine::{
    Alteration, CONNECTOR, Hubs, Signing, activate_offline, activating_on, at_ops, body, breaks,
    changing_requests, changing_responses, defining, everywhere, has_signature, not_found,
    offline_safe_probes, on_wire,
};

pub fn add(hubs: &mut Hubs) {
    definitions(hubs);
    drafts(hubs);
    activation(hubs);
    rotations(hubs);
}

fn definitions(hubs: &mut Hubs) {
    let ignoring =
        |field: &'static str, meant: &'static str| defining(move |tool| tool[field] = json!(meant));
    let in_url = |change: fn(&mut url::Url)| {
        defining(move |tool| {
            if let Some(mut url) = tool["url"].as_str().and_then(|url| url.parse().ok()) {
                change(&mut url);
                tool["url"] = url.as_str().into();
            }
        })
    };
    let mut group = hubs.expecting(breaks("hub.v2-definition"));
    group.add("v2-accepts-any-method", ignoring("method", "POST"));
    group.add("v2-accepts-a-side-effect", ignoring("side_effect", "none"));
    group.add("v2-accepts-any-auth-type", ignoring("auth_type", "hmac"));
    group.add(
        "v2-needs-no-key-id",
        defining(|tool| tool["hmac_key_id"] = tool["hmac_key_id"].as_str().unwrap_or("k").into()),
    );
    group.add("v2-accepts-a-query", in_url(|url| url.set_query(None)));
    group.add(
        "v2-accepts-credentials",
        in_url(|url| _ = (url.set_username(""), url.set_password(None))),
    );
    group.add(
        "v2-takes-only-a-password-for-credentials",
        in_url(|url| {
            if url.password().is_none() {
                _ = url.set_username("");
            }
        }),
    );
    group.add(
        "v2-closes-only-a-plain-object-type",
        overlooking(|schema| schema["type"].is_array()),
    );
    group.add(
        "v2-looks-into-no-branch",
        overlooking(|schema| schema["anyOf"].is_array()),
    );
    group.add(
        "v2-looks-at-a-definition-only-through-its-ref",
        overlooking(|schema| schema["$defs"].is_object() && schema["properties"] == json!({})),
    );
    group.add(
        "v2-accepts-an-open-input",
        defining(|tool| close(&mut tool["input_schema"])),
    );
    group.add(
        "v2-accepts-an-open-output",
        defining(|tool| close(&mut tool["output_schema"])),
    );
    group.add(
        "v2-checks-only-the-root-for-closedness",
        defining(|tool| {
            for field in ["input_schema", "output_schema"] {
                let inner = tool[field].as_object_mut().into_iter().flatten();
                inner.for_each(|(_, inner)| everywhere(inner, close));
            }
        }),
    );
    group.add(
        "v2-compiles-schemas-lazily",
        defining(|tool| {
            for field in ["input_schema", "output_schema"] {
                if tool[field].is_object() && Schema::compile(&tool[field]).is_err() {
                    tool[field] = json!({"type": "object", "additionalProperties": false});
                }
            }
        }),
    );
}

/// Takes the schemas that `fit` for closed, whatever is in them.
fn overlooking(fit: fn(&Value) -> bool) -> Alteration {
    defining(move |tool| {
        everywhere(tool, move |schema| {
            if fit(schema) {
                *schema = json!({"type": "object", "additionalProperties": false});
            }
        })
    })
}

fn drafts(hubs: &mut Hubs) {
    let mut group = hubs.expecting(breaks("hub.v2-draft"));
    group.add(
        "v2-is-born-active",
        at_ops(&["connector.create"], |step| async move {
            step.run().await?;
            activate_offline(&step).await
        })
        .and(offline_safe_probes()),
    );
    group.add(
        "v2-calls-a-draft",
        at_ops(&["connector.call"], |step| async move {
            if step.state.notes().keys.len() == 1 && step.state.notes().memo.is_null() {
                activate_offline(&step).await?;
            }
            step.run().await
        })
        .and(offline_safe_probes())
        .and(at_ops(&["connector.probe"], |step| async move {
            step.state.notes().memo = json!("probed");
            step.run().await
        })),
    );
}

fn activation(hubs: &mut Hubs) {
    let probing = |change: fn(&mut Value)| {
        changing_requests(&[ConnectorProbe], move |sending| sending.rewrite(change))
    };
    let mut group = hubs.expecting(breaks("hub.v2-activation"));
    group.add(
        "v2-activates-with-no-request",
        on_wire(&[ConnectorProbe], |sending| async move {
            Ok(not_found(&sending))
        }),
    );
    group.add(
        "v2-activates-on-any-2xx",
        activating_on(|_, response| response.is_success()),
    );
    group.add(
        "v2-activates-on-a-401",
        activating_on(|_, response| response.status == 401),
    );
    group.add(
        "v2-activates-on-an-unsigned-404",
        activating_on(|_, response| response.status == 404 && !has_signature(response)),
    );
    group.add(
        "v2-never-verifies-a-signed-404",
        activating_on(|sending, response| {
            has_signature(response) && body(response)["request_id"] == sending.json()["request_id"]
        }),
    );
    group.add(
        "v2-ignores-the-request-id-of-a-404",
        activating_on(|sending, response| {
            has_signature(response) && body(response)["request_id"] != sending.json()["request_id"]
        }),
    );
    group.add(
        "v2-probes-as-an-admin",
        probing(|envelope| envelope["subject"] = json!("admin")),
    );
    group.add(
        "v2-probes-a-real-object",
        probing(|envelope| envelope["entities"] = json!([{"type": "project", "ref": "1"}])),
    );
    // How a 404 is signed is an assumption, so a hub that wants it otherwise can only be warned.
    let mut warned = hubs.expecting(breaks("hub.v2-activation").only_warning());
    let unsigned = changing_responses(&[ConnectorProbe], |response| response.headers.clear());
    warned.add("v2-never-activates-on-a-404", unsigned);
}

fn rotations(hubs: &mut Hubs) {
    // `choose` makes a key of the first and the current one.
    let keyed = |purposes: &'static [Purpose], choose: fn(Key, Key) -> Key| {
        changing_requests(purposes, move |sending| {
            let current = sending.key();
            let first = sending
                .state
                .notes()
                .keys
                .first()
                .cloned()
                .unwrap_or(current.clone());
            let Key { id, secret } = choose(first, current);
            let mut signing = Signing::from_request(sending);
            signing.key = secret.key().to_vec();
            signing.apply(sending);
            sending.set(KEY_ID_HEADER, &id);
        })
    };
    let stays_active = |reported: &'static str| {
        at_ops(&["connector.rotate"], move |step| async move {
            step.run().await?;
            activate_offline(&step)
                .await
                .map(|_| json!({"state": reported}))
        })
        .and(offline_safe_probes())
    };
    let mut group = hubs.expecting(breaks("hub.v2-rotation"));
    group.add("v2-stays-active-through-a-rotation", stays_active("active"));
    group.add("v2-only-says-draft-after-a-rotation", stays_active("draft"));
    group.add(
        "v2-probes-with-the-old-key",
        keyed(&[ConnectorProbe], |old, _| old),
    );
    group.add(
        "v2-calls-with-the-old-key",
        keyed(&[ConnectorCall], |old, _| old),
    );
    group.add(
        "v2-rotates-only-the-id",
        keyed(CONNECTOR, |old, new| Key { id: new.id, ..old }),
    );
    group.add(
        "v2-rotates-only-the-secret",
        keyed(CONNECTOR, |old, new| Key { id: old.id, ..new }),
    );
    group.add(
        "v2-lets-an-old-probe-activate-a-new-key",
        at_ops(&["connector.probe"], |step| async move {
            let keys = step.state.notes().keys.len();
            let result = step.run().await;
            let overtaken = step.state.notes().keys.len() > keys
                && step.state.status(ConnectorProbe) == Some(200);
            if overtaken {
                activate_offline(&step).await
            } else {
                result
            }
        })
        .and(offline_safe_probes()),
    );
}

fn close(schema: &mut Value) {
    if schema["type"] == "object" {
        schema["additionalProperties"] = json!(false);
    }
}
