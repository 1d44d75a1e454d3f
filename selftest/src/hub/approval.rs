//! Hubs that send a call that they should hold or reject, or hold one that they should send.

use hubspec_cases::ops::OpError;
use hubspec_reference_hub::Called;
use serde_json::{Value, json};

use hubspec_runner::targets::reference_hub::tool_call;

use super::engine::{
    Alteration, DECLARATION, Hubs, Reply, Step, at_ops, breaks, everywhere, reading, reading_field,
    reading_operations, remove,
};

pub fn add(hubs: &mut Hubs) {
    let mut group = hubs.expecting(breaks("hub.call-approval"));
    group.add(
        "sends-what-needs-approval",
        approving(json!({"outcome": "sent", "status": 200})),
    );
    group.add(
        "sends-and-then-asks",
        approving(json!({"outcome": "approval_required"})),
    );
    group.add(
        "ignores-approval-required",
        reading_field("/approval/required", |required| {
            if *required == true {
                *required = json!(false);
            }
        }),
    );
    group.add(
        "lets-high-risk-through",
        at_ops(&["tool.call"], |step| async move {
            let listed = step.perform("catalog.tools", step.args.clone()).await?;
            let high = json!({"name": step.args["tool"], "risk": "high"});
            let is_high = listed["tools"]
                .as_array()
                .is_some_and(|tools| tools.contains(&high));
            if is_high {
                approve(step, json!({"outcome": "sent", "status": 200})).await
            } else {
                step.run().await
            }
        }),
    );
    group.add(
        "reads-only-20-conditions",
        conditions(|items| items.truncate(20)),
    );
    group.add(
        "ignores-dotted-conditions",
        conditions(|items| {
            items.retain(|item| {
                !item["param"]
                    .as_str()
                    .is_some_and(|param| param.contains('.'))
            });
        }),
    );
    group.add(
        "compares-arrays-and-objects-by-identity",
        conditions(|items| {
            items.retain(|item| {
                item["op"] != "==" || !(item["value"].is_array() || item["value"].is_object())
            });
        }),
    );
    group.add(
        "compares-numbers-as-text",
        reading_field("/approval/when/0", |item| {
            if item["op"] == "==" && item["value"].is_number() {
                item["value"] = item["value"].to_string().into();
            }
        }),
    );
    group.add(
        "coerces-both-sides-of-unequal",
        at_ops(&["tool.call"], |mut step| async move {
            if let Some(code) = step.args["args"]
                .get_mut("code")
                .filter(|code| *code == "7")
            {
                *code = json!(7);
            }
            step.run().await
        }),
    );
    group.add(
        "reads-a-threshold-without-its-sign",
        reading_field("/approval/when/0/value", |value| {
            *value = value
                .as_i64()
                .map_or(value.clone(), |number| number.abs().into());
        }),
    );
    group.add(
        "tells-7-from-7.0",
        at_ops(&["tool.call"], |mut step| async move {
            everywhere(&mut step.args["args"], |value| {
                if let Some(whole) = value
                    .as_f64()
                    .filter(|number| value.is_f64() && number.fract() == 0.0)
                {
                    *value = json!(whole + 1e-9);
                }
            });
            step.run().await
        }),
    );
    group.add("reads-at-least-as-more-than", misreading(">=", ">"));
    group.add("reads-more-than-as-at-least", misreading(">", ">="));
    group.add(
        "holds-every-call-with-a-condition",
        reading_field("/approval", |approval| {
            if approval["when"].is_array() {
                approval["required"] = json!(true);
            }
        }),
    );
    group.add(
        "checks-no-arguments",
        loosening(&["/parameters", "/requestBody"]),
    );
    group.add("checks-no-body-arguments", loosening(&["/requestBody"]));
    group.add(
        "requires-no-query-parameter",
        reading_operations(|_, operation| {
            if let Some(first) = operation.pointer_mut("/parameters/0") {
                remove(first, "required");
            }
        }),
    );
    group.add("checks-no-parameters", loosening(&["/parameters"]));
    group.add(
        "coerces-strings-to-numbers",
        at_ops(&["tool.call"], |mut step| async move {
            let correct = step.run().await;
            everywhere(&mut step.args["args"], |value| {
                if let Some(number) = value.as_str().and_then(|text| text.parse().ok()) {
                    *value = Value::Number(number);
                }
            });
            if correct.is_err() && step.args != step.state.args {
                step.run().await
            } else {
                correct
            }
        }),
    );
    group.add(
        "reads-only-2-conditions",
        conditions(|items| items.truncate(2)),
    );
    group.add(
        "lets-conditions-lift-approval-required",
        reading_field("/approval", |approval| {
            if approval["required"] == true && approval["when"].is_array() {
                remove(approval, "required");
            }
        }),
    );
    group.add(
        "requires-a-read-only-property",
        reading(|catalog| everywhere(catalog, |schema| remove(schema, "readOnly"))),
    );
    group.add(
        "holds-no-delete",
        reading_operations(|method, operation| {
            if method == "delete" {
                remove(&mut operation[DECLARATION], "approval");
            }
        }),
    );
    group.add(
        "ignores-conditions-on-a-header",
        conditions(|items| items.retain(|item| item["param"] != "X-Region")),
    );
    group.add(
        "takes-an-empty-text-for-absent",
        dropping(|value| value == ""),
    );
    group.add(
        "ignores-letter-case-in-contains",
        conditions(|items| {
            let texts = items.iter().filter(|item| item["op"] == "contains");
            let lowered = texts.filter_map(|item| {
                let value = item["value"].as_str()?.to_lowercase();
                Some(json!({ "param": item["param"], "op": "contains", "value": value }))
            });
            items.extend(lowered.collect::<Vec<_>>());
        }),
    );
    group.add(
        "takes-null-for-any-type",
        reading(|catalog| {
            everywhere(catalog, |schema| {
                if schema["type"] == "number" {
                    schema["type"] = json!(["number", "null"]);
                }
            })
        }),
    );
    for (name, keyword) in [
        ("checks-no-maximum", "maximum"),
        ("checks-no-pattern", "pattern"),
        ("checks-no-additional-properties", "additionalProperties"),
    ] {
        group.add(
            name,
            reading(move |catalog| everywhere(catalog, |schema| remove(schema, keyword))),
        );
    }
    // A hub that never reads the conditions does not see that one is invalid either.
    let mut both = hubs.expecting(breaks("hub.call-approval").also(&["hub.call-exposure"]));
    both.add("ignores-approval-when", conditions(Vec::clear));
}

fn approving(reply: Value) -> Alteration {
    at_ops(&["tool.call"], move |step| approve(step, reply.clone()))
}

/// Sends a call that is held, and then gives `reply`.
async fn approve(step: Step, reply: Value) -> Reply {
    let call = tool_call(serde_json::from_value(step.args.clone()).map_err(OpError::rejected)?);
    step.with_hub(|hub| async move {
        Ok(match hub.call_tool(call).await? {
            Called::Sent(response) => json!({"outcome": "sent", "status": response.status}),
            Called::ApprovalRequired(held) => hub.send_approved(held).await.map(|_| reply)?,
        })
    })
    .await
}

/// Where a call is held, makes it again without the arguments that `fit`.
fn dropping(fit: fn(&Value) -> bool) -> Alteration {
    at_ops(&["tool.call"], move |mut step| async move {
        let result = step.run().await?;
        let Some(args) = step.args["args"].as_object_mut() else {
            return Ok(result);
        };
        if result["outcome"] != "approval_required" {
            return Ok(result);
        }
        args.retain(|_, value| !fit(value));
        step.run().await
    })
}

fn conditions(change: impl Fn(&mut Vec<Value>) + Copy + Send + Sync + 'static) -> Alteration {
    reading_operations(move |_, operation| {
        if let Some(Value::Array(items)) = operation[DECLARATION].pointer_mut("/approval/when") {
            change(items);
        }
    })
}

fn misreading(operator: &'static str, meant: &'static str) -> Alteration {
    conditions(move |items| {
        items
            .iter_mut()
            .filter(|item| item["op"] == operator)
            .for_each(|item| item["op"] = meant.into())
    })
}

/// Lets any scalar stand for any other, in these parts of each operation.
fn loosening(pointers: &'static [&'static str]) -> Alteration {
    reading_operations(move |_, operation| {
        for pointer in pointers {
            operation.pointer_mut(pointer).into_iter().for_each(|part| {
                everywhere(part, |schema| {
                    if ["string", "integer", "number", "boolean"]
                        .iter()
                        .any(|scalar| schema["type"] == *scalar)
                    {
                        remove(schema, "type");
                    }
                });
            });
        }
    })
}
