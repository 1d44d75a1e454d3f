//! Hubs that lose or change a call's arguments.

use hubspec_cases::ops::OpError;
use hubspec_reference_hub::Purpose::ToolCall;
use serde_json::{Value, json};

use super::engine::{
    Alteration, Hubs, anywhere, at_ops, breaks, changing_requests, everywhere, reading, remove,
    resigned,
};
use crate::Expectation;

pub fn add(hubs: &mut Hubs) {
    let mut failing = hubs.expecting(breaks("hub.call-arguments"));
    failing.add(
        "drops-a-zero-from-the-query",
        query_values(|value| (value != "0").then_some(value)),
    );
    failing.add(
        "drops-false-from-the-query",
        query_values(|value| (value != "false").then_some(value)),
    );
    failing.add(
        "drops-an-empty-query-value",
        query_values(|value| (!value.is_empty()).then_some(value)),
    );
    failing.add(
        "spells-booleans-as-python-does",
        query_values(|value| Some(value.replace("true", "True"))),
    );
    failing.add(
        "trims-query-values",
        query_values(|value| Some(value.trim().to_owned())),
    );
    failing.add(
        "writes-a-query-number-with-an-exponent",
        query_values(|value| Some(value.replace("2100000000", "2.1e+09"))),
    );
    failing.add(
        "writes-a-path-number-as-a-float",
        resigned(|sending| {
            let url = &mut sending.request.url;
            url.set_path(&url.path().replace("/9876543210", "/9876543210.0"));
        }),
    );
    failing.add(
        "drops-an-array-from-the-query",
        query_values(|value| (!matches!(&*value, "b" | "a,b")).then_some(value)),
    );
    failing.add(
        "drops-empty-values-from-the-body",
        body_values(|value| {
            if let Some(fields) = value.as_object_mut() {
                fields.retain(|_, field| *field != false && *field != 0);
            }
        }),
    );
    failing.add(
        "writes-an-empty-object-as-php-does",
        body_values(|value| {
            if let Some(extra) = value.get_mut("extra") {
                *extra = json!([]);
            }
        }),
    );
    failing.add(
        "takes-digits-in-a-text-for-a-number",
        body_values(|value| {
            if let Some(number) = value.as_str().and_then(|text| text.parse::<u32>().ok()) {
                *value = number.into();
            }
        }),
    );
    failing.add(
        "cuts-a-long-text",
        body_values(|value| {
            if let Value::String(text) = value
                && text.is_ascii()
            {
                text.truncate(8192);
            }
        }),
    );
    failing.add(
        "drops-header-arguments",
        resigned(|sending| sending.remove("x-region")),
    );
    failing.add(
        "sends-no-content-type",
        resigned(|sending| sending.remove("content-type")),
    );
    failing.add(
        "sends-the-query-of-a-write-in-its-body",
        resigned(|sending| {
            let query: Vec<_> = sending.request.url.query_pairs().into_owned().collect();
            if sending.json().is_object() {
                sending.request.url.set_query(None);
                sending.rewrite(|body| {
                    query
                        .into_iter()
                        .for_each(|(name, value)| body[name] = value.into())
                });
            }
        }),
    );
    failing.add(
        "rounds-fractions",
        body_values(|value| {
            if let Some(number) = value.as_f64().filter(|_| value.is_f64()) {
                *value = json!((number * 100.0).round() / 100.0);
            }
        }),
    );
    failing.add(
        "spells-a-path-boolean-as-python-does",
        resigned(|sending| {
            let url = &mut sending.request.url;
            url.set_path(&url.path().replace("/true", "/True"));
        }),
    );
    failing.add(
        "drops-repeats-from-an-array",
        at_ops(&["tool.call"], |mut step| async move {
            if let Some(Value::Array(items)) = step.args["args"].get_mut("tags") {
                items.sort_by_key(Value::to_string);
                items.dedup();
            }
            step.run().await
        }),
    );
    failing.add(
        "leaves-query-names-unescaped",
        resigned(|sending| {
            let url = &mut sending.request.url;
            url.set_query(
                url.query()
                    .map(|query| query.replace("r%26d=", "r&d="))
                    .as_deref(),
            );
        }),
    );
    failing.add(
        "drops-the-body-of-a-delete",
        changing_requests(&[ToolCall], |sending| {
            if sending.request.method == "DELETE" {
                sending.rewrite(|body| *body = json!({}));
            }
        }),
    );

    let mut warned = hubs.expecting(breaks("hub.call-arguments").only_warning());
    warned.add(
        "rounds-integers-to-doubles",
        query_values(|value| Some(value.replace("740993", "740992"))),
    );
    warned.add(
        "joins-every-array-with-commas",
        reading_parameters(|parameter| {
            parameter["style"] = json!("form");
            parameter["explode"] = json!(false);
        }),
    );
    warned.add(
        "ignores-explode",
        reading_parameters(|parameter| remove(parameter, "explode")),
    );
    warned.add(
        "drops-a-null-argument",
        at_ops(&["tool.call"], |mut step| async move {
            if let Some(args) = step.args["args"].as_object_mut() {
                args.retain(|_, value| !value.is_null());
            }
            step.run().await
        }),
    );

    let mut conforming = hubs.expecting(Expectation::conforms());
    conforming.add(
        "refuses-integers-above-2-53",
        at_ops(&["tool.call"], |step| async move {
            let is_large = |value: &Value| value.as_u64() > Some(1 << 53);
            match anywhere(&step.args["args"], is_large) {
                true => Err(OpError::rejected("too large for a double")),
                false => step.run().await,
            }
        }),
    );
    conforming.add("encodes-its-query-as-a-form", query_values(Some));
}

/// Changes each value in a call's query, and leaves out those that `change` gives no value for.
fn query_values(change: fn(String) -> Option<String>) -> Alteration {
    resigned(move |sending| {
        let url = &mut sending.request.url;
        let pairs: Vec<_> = url.query_pairs().into_owned().collect();
        url.set_query(None);
        for (name, value) in pairs {
            if let Some(value) = change(value) {
                url.query_pairs_mut().append_pair(&name, &value);
            }
        }
    })
}

/// Changes a call's body, and everything inside it.
fn body_values(change: fn(&mut Value)) -> Alteration {
    changing_requests(&[ToolCall], move |sending| {
        if sending.json().is_object() {
            sending.rewrite(|body| everywhere(body, change));
        }
    })
}

/// The hub sees each query parameter as `change` leaves it.
fn reading_parameters(change: fn(&mut Value)) -> Alteration {
    reading(move |catalog| {
        everywhere(catalog, move |parameter| {
            if parameter["in"] == "query" {
                change(parameter);
            }
        })
    })
}
