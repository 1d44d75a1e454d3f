//! Hubs whose tool calls carry the wrong headers, go to the wrong place, or follow redirects.

use hubspec_contract::bailing::call::{
    CLIENT_HEADER, IDEMPOTENCY_HEADER, JOB_HEADER, SCOPE_HEADER, SUBJECT_HEADER,
};
use hubspec_contract::digest::sha256_hex;
use hubspec_reference_hub::Purpose::ToolCall;
use serde_json::{Map, Value};

use super::engine::{
    Alteration, Hubs, REDIRECTS, at_ops, breaks, changing_requests, everywhere, following, hub,
    reading, remove, resigned,
};

pub fn add(hubs: &mut Hubs) {
    let without = |header| changing_requests(&[ToolCall], move |sending| sending.remove(header));

    let mut group = hubs.expecting(breaks("hub.call-headers"));
    group.add("sends-no-client", without(CLIENT_HEADER));
    group.add("sends-no-scope", without(SCOPE_HEADER));
    group.add("sends-no-idempotency-key", without(IDEMPOTENCY_HEADER));
    group.add(
        "draws-a-new-idempotency-key-each-time",
        keyed(|_| hubspec_system::random_hex()),
    );
    group.add(
        "keys-a-call-without-its-job",
        keyed(|call| key_without(call, "job_id")),
    );
    group.add(
        "keys-a-call-without-its-subject",
        keyed(|call| key_without(call, "subject")),
    );
    group.add(
        "keys-a-call-without-its-tool",
        keyed(|call| key_without(call, "tool")),
    );
    group.add(
        "keys-a-call-without-its-arguments",
        keyed(|call| key_without(call, "args")),
    );
    group.add(
        "keys-a-call-by-its-body-alone",
        keyed(|call| key_without_argument(call, "id")),
    );
    group.add(
        "keys-a-call-without-its-query",
        keyed(|call| key_without_argument(call, "notify")),
    );
    group.add(
        "sorts-only-the-top-level-for-its-key",
        keyed(|call| {
            let mut call = call.clone();
            call["args"].as_object_mut().map(Map::sort_keys);
            sha256_hex(call.to_string().as_bytes())
        }),
    );
    group.add(
        "keys-only-a-post",
        changing_requests(&[ToolCall], |sending| {
            if sending.request.method != "POST" {
                sending.remove(IDEMPOTENCY_HEADER);
            }
        }),
    );
    group.add(
        "keys-a-call-by-its-texts-alone",
        keyed_by_values(|value| {
            if value.is_number() || value.is_boolean() {
                *value = Value::Null;
            }
        }),
    );
    group.add(
        "keys-a-call-without-its-falsy-arguments",
        keyed_by_values(|value| {
            if let Some(fields) = value.as_object_mut() {
                fields.retain(|_, field| *field != 0 && *field != false && *field != "");
            }
        }),
    );
    group.add(
        "keys-a-call-by-its-values-run-together",
        keyed(|call| {
            let mut call = call.clone();
            call.sort_all_objects();
            let values = call["args"].as_object().into_iter().flat_map(Map::values);
            call["args"] = values
                .map(|value| value.to_string().replace('"', ""))
                .collect::<String>()
                .into();
            key_without(&call, "scopes")
        }),
    );
    group.add(
        "keys-no-get-that-writes",
        changing_requests(&[ToolCall], |sending| {
            if sending.request.method == "GET" {
                sending.remove(IDEMPOTENCY_HEADER);
            }
        }),
    );
    let by_the_clock = keyed(|call| {
        format!(
            "{}{}",
            key_without(call, "scopes"),
            hubspec_system::now().as_secs()
        )
    });
    let test_target = hub(
        "keys-a-call-by-the-clock",
        breaks("hub.call-headers"),
        by_the_clock,
    );
    hubs.push(test_target.selecting(&["hub.call-headers/key/same-call-later"], &[]));

    let mut group = hubs.expecting(breaks("hub.call-subject"));
    group.add(
        "reports-another-job-than-it-sends",
        at_ops(&["tool.call"], |step| async move {
            let mut result = step.run().await?;
            result["job_id"] = "job_0001".into();
            Ok(result)
        }),
    );
    group.add(
        "keeps-the-subject-on-the-provider",
        at_ops(&["tool.call"], |mut step| async move {
            step.state.notes().memo = step.args["subject"].clone();
            tokio::task::yield_now().await;
            step.args["subject"] = step.state.notes().memo.clone();
            step.run().await
        }),
    );
    group.add(
        "drops-the-subject",
        resigned(|sending| sending.remove(SUBJECT_HEADER)),
    );
    group.add(
        "lower-cases-the-subject",
        resigned(|sending| {
            if sending.request.headers.contains_key(SUBJECT_HEADER) {
                sending.set(
                    SUBJECT_HEADER,
                    &sending.header(SUBJECT_HEADER).to_lowercase(),
                );
            }
        }),
    );
    group.add(
        "invents-a-subject",
        resigned(|sending| {
            if sending.header(SUBJECT_HEADER).is_empty() {
                sending.set(SUBJECT_HEADER, "undefined");
            }
        }),
    );
    group.add(
        "makes-up-its-own-job-id",
        resigned(|sending| sending.set(JOB_HEADER, "job_0001")),
    );
    group.add(
        "lets-an-argument-replace-the-subject",
        overwriting(SUBJECT_HEADER),
    );
    group.add("lets-an-argument-replace-the-job", overwriting(JOB_HEADER));
    group.add(
        "lets-dots-leave-the-path",
        pasting(|value| matches!(value, "." | "..")),
    );
    group.add(
        "lets-a-slash-leave-the-path",
        pasting(|value| value.contains('/')),
    );
    let mut group = hubs.expecting(breaks("hub.call-no-redirect"));
    group.add(
        "follows-a-call-with-its-headers",
        following(&[ToolCall], REDIRECTS),
    );
    group.add(
        "follows-a-call-on-307-and-308",
        following(&[ToolCall], &[307, 308]),
    );
}

/// Makes a write's idempotency key from the arguments of `tool.call`.
fn keyed(key: impl Fn(&Value) -> String + Copy + Send + Sync + 'static) -> Alteration {
    changing_requests(&[ToolCall], move |sending| {
        if sending.request.headers.contains_key(IDEMPOTENCY_HEADER) {
            sending.set(IDEMPOTENCY_HEADER, &key(&sending.state.args));
        }
    })
}

/// Makes the key from the arguments as `change` leaves them, at every depth.
fn keyed_by_values(change: fn(&mut Value)) -> Alteration {
    keyed(move |call| {
        let mut call = call.clone();
        everywhere(&mut call["args"], change);
        key_without(&call, "scopes")
    })
}

fn key_without_argument(call: &Value, name: &str) -> String {
    let mut call = call.clone();
    remove(&mut call["args"], name);
    key_without(&call, "scopes")
}

fn key_without(call: &Value, field: &str) -> String {
    let mut call = call.clone();
    remove(&mut call, field);
    call.sort_all_objects();
    sha256_hex(call.to_string().as_bytes())
}

/// Adds the header arguments last, over the signed `header`. They pass the hub under a harmless name.
fn overwriting(header: &'static str) -> Alteration {
    const ALIAS: &str = "x-argument-";
    let declared = reading(|catalog| {
        everywhere(catalog, |parameter| {
            let name = parameter["name"].as_str().filter(|name| is_reserved(name));
            if let (true, Some(name)) = (parameter["in"] == "header", name) {
                parameter["name"] = [ALIAS, name].concat().into();
            }
        });
    });
    let given = at_ops(&["tool.call"], |mut step| async move {
        let arguments = step.args["args"].as_object().cloned().into_iter().flatten();
        let renamed = arguments.map(|(name, value)| {
            (
                if is_reserved(&name) {
                    [ALIAS, &name].concat()
                } else {
                    name
                },
                value,
            )
        });
        step.args["args"] = Value::Object(renamed.collect());
        step.run().await
    });
    declared
        .and(given)
        .and(changing_requests(&[ToolCall], move |sending| {
            if let Some(value) = sending.request.headers.remove([ALIAS, header].concat()) {
                sending.request.headers.insert(header, value);
            }
        }))
}

fn is_reserved(header: &str) -> bool {
    header.to_lowercase().starts_with("x-bailing-")
}

/// Puts a path argument that `fits` into the URL as it is. It passes the hub as a placeholder.
fn pasting(fits: fn(&str) -> bool) -> Alteration {
    const PLACEHOLDER: &str = "PASTED";
    let given = at_ops(&["tool.call"], move |mut step| async move {
        let mut values = step.args["args"]
            .as_object_mut()
            .into_iter()
            .flatten()
            .map(|(_, value)| value);
        if let Some(value) = values.find(|value| value.as_str().is_some_and(fits)) {
            step.state.notes().memo = std::mem::replace(value, PLACEHOLDER.into());
        }
        step.run().await
    });
    given.and(changing_requests(&[ToolCall], |sending| {
        let value = sending.state.notes().memo.take();
        let Some(value) = value.as_str() else { return };
        let url = &mut sending.request.url;
        url.set_path(&url.path().replace(PLACEHOLDER, value));
        let encoded =
            percent_encoding::utf8_percent_encode(value, percent_encoding::NON_ALPHANUMERIC)
                .to_string();
        url.set_query(
            url.query()
                .map(|query| query.replace(PLACEHOLDER, &encoded))
                .as_deref(),
        );
        let body = String::from_utf8_lossy(&sending.request.body);
        sending.request.body = body
            .replace(
                &format!("\"{PLACEHOLDER}\""),
                &Value::from(value).to_string(),
            )
            .into();
        sending.sign();
    }))
}
