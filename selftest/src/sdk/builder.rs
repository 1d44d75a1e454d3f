//! SDKs whose catalog does not mean what was asked.

use hubspec_cases::ops::sdk::SPEC_FIELDS;
use hubspec_contract::bailing::acc::KEY;
use serde_json::{Value, json};

use super::engine::{Change, Sdks, after, around, crash, unless};
use crate::Expectation;

const OP: &str = "spec.build";
const BODY_SCHEMA: &str = "/requestBody/content/application~1json/schema";

pub fn add(sdks: &mut Sdks) {
    add_optional_field_faults(sdks);
    add_conforming_builders(sdks);
    let mut add = sdks.breaking("sdk.spec-build");
    add(
        "builder-drops-an-explicit-low",
        each_tool(|tool| {
            if tool["risk"] == "low" {
                tool["risk"] = Value::Null;
            }
        }),
    );
    add(
        "builder-defaults-to-low",
        each_tool(|tool| {
            if tool["risk"].is_null() {
                tool["risk"] = json!("low");
            }
        }),
    );
    add(
        "builder-takes-a-delete-for-low",
        each_tool(|tool| {
            if tool["method"] == "DELETE" && tool["risk"].is_null() {
                tool["risk"] = json!("low");
            }
        }),
    );
    add(
        "builder-gives-a-delete-no-body",
        each_tool(|tool| {
            if tool["method"] == "DELETE" {
                let params = tool["params"].as_array_mut().into_iter().flatten();
                params.for_each(|param| param["in"] = json!("query"));
            }
        }),
    );
    add(
        "builder-drops-readonly",
        each_tool(|tool| tool["readonly"] = Value::Null),
    );
    add(
        "builder-drops-the-subject",
        each_tool(|tool| tool["subject_required"] = Value::Null),
    );
    add(
        "builder-drops-approval",
        each_tool(|tool| tool["approval_required"] = Value::Null),
    );
    add(
        "builder-keeps-one-condition",
        each_tool(|tool| {
            tool["approval_when"]
                .as_array_mut()
                .into_iter()
                .for_each(|items| items.truncate(1));
        }),
    );
    add(
        "builder-takes-false-for-set",
        each_tool(|tool| tool["subject_required"] = json!(tool["subject_required"].is_boolean())),
    );
    add(
        "builder-makes-all-optional",
        each_tool(|tool| {
            tool["params"]
                .as_array_mut()
                .into_iter()
                .flatten()
                .for_each(|param| param["required"] = json!(false));
        }),
    );
    add(
        "builder-takes-an-array-for-a-string",
        each_tool(|tool| retype(tool, "array")),
    );
    add(
        "builder-takes-an-object-for-a-string",
        each_tool(|tool| retype(tool, "object")),
    );
    add(
        "builder-puts-the-path-in-the-body",
        each_operation(|operation| {
            if operation["parameters"][0]["in"] == "path" {
                operation["parameters"] = json!([]);
                operation["requestBody"]["content"]["application/json"]["schema"]["properties"]["id"] =
                    json!({"type": "string"});
            }
        }),
    );
    add(
        "builder-writes-the-version-as-text",
        each_operation(|operation| operation[KEY]["version"] = json!("1")),
    );
    add(
        "builder-leaves-a-declaration-at-the-root",
        after(OP, |_, result| {
            result["spec"][KEY] = json!({"version": 1, "enabled": true, "scope": "all"});
        }),
    );
    add(
        "builder-references-the-body-schema",
        after(OP, |_, result| {
            let mut schemas = json!({});
            for operation in values(&mut result["spec"]["paths"]).flat_map(values) {
                let name = operation["operationId"]
                    .as_str()
                    .unwrap_or_default()
                    .to_owned();
                if let Some(schema) = operation.pointer_mut(BODY_SCHEMA) {
                    let reference = json!({"$ref": format!("#/components/schemas/{name}")});
                    schemas[name] = std::mem::replace(schema, reference);
                }
            }
            result["spec"]["components"]["schemas"] = schemas;
        }),
    );
    add(
        "builder-adds-a-minimum",
        each_operation(|operation| {
            if let Some(schema) = operation.pointer_mut(BODY_SCHEMA) {
                values(&mut schema["properties"]).for_each(|it| it["minimum"] = json!(0));
            }
        }),
    );
    add(
        "builder-overwrites-a-path",
        after(OP, |_, result| {
            for item in values(&mut result["spec"]["paths"]) {
                let operations = item.as_object().cloned().into_iter().flatten();
                *item = operations.rev().take(1).collect();
            }
        }),
    );
    add(
        "builder-drops-readonly-false",
        each_tool(|tool| {
            if tool["readonly"] == false {
                tool["readonly"] = Value::Null;
            }
        }),
    );
    add(
        "builder-drops-readonly-beside-a-risk",
        each_tool(|tool| {
            if tool["risk"].is_string() {
                tool["readonly"] = Value::Null;
            }
        }),
    );
}

fn add_optional_field_faults(sdks: &mut Sdks) {
    let values = [
        json!(true),
        json!(30_000),
        json!({"count": 60, "window": "1m"}),
        json!(true),
    ];
    for (field, value) in SPEC_FIELDS.into_iter().zip(values) {
        let (name, expectation) = (
            field.replace('_', "-"),
            Expectation::breaks("sdk.spec-build"),
        );
        let drops = each_tool(move |tool| tool[field] = Value::Null);
        sdks.add(&format!("builder-drops-{name}"), expectation.clone(), drops);
        // An added value is a fault also where the adapter lists no `spec_fields`.
        sdks.add_with_hello(
            &format!("builder-adds-{name}"),
            expectation,
            |hello| hello.spec_fields.clear(),
            each_tool(move |tool| tool[field] = value.clone()),
        );
    }
    let mut add = sdks.breaking("sdk.spec-build");
    add(
        "builder-drops-idempotent-false",
        each_tool(|tool| {
            if tool["idempotent"] == false {
                tool["idempotent"] = Value::Null;
            }
        }),
    );
    add(
        "builder-limits-only-per-minute",
        each_tool(|tool| {
            if let Some(window) = tool.pointer_mut("/rate_limit/window") {
                *window = json!("1m");
            }
        }),
    );
}

fn add_conforming_builders(sdks: &mut Sdks) {
    sdks.add(
        "builder-derives-idempotent-from-readonly",
        Expectation::conforms(),
        each_tool(|tool| {
            if tool["idempotent"].is_null() {
                let is_readonly = tool["readonly"]
                    .as_bool()
                    .unwrap_or(tool["method"] == "GET");
                tool["idempotent"] = json!(is_readonly);
            }
        }),
    );
    sdks.add_with_hello(
        "builder-knows-only-timeout-ms",
        Expectation::conforms(),
        |hello| hello.spec_fields = vec!["timeout_ms".into()],
        unless(OP, |args| {
            let unknown = ["idempotent", "rate_limit", "audit_sensitive"];
            let has_unknown_field = unknown.iter().any(|it| args["tools"][0].get(it).is_some());
            has_unknown_field.then(|| crash("unexpected keyword argument"))
        }),
    );
}

pub(super) fn each_operation(change: fn(&mut Value)) -> Change {
    around(OP, move |correct, args| async move {
        let mut result = correct.perform(args).await?;
        values(&mut result["spec"]["paths"])
            .flat_map(values)
            .for_each(change);
        Ok(result)
    })
}

fn each_tool(change: impl Fn(&mut Value) + Send + Sync + 'static) -> Change {
    around(OP, move |correct, mut args| {
        args["tools"]
            .as_array_mut()
            .into_iter()
            .flatten()
            .for_each(&change);
        correct.perform(args)
    })
}

/// Makes a string of each parameter of this type.
fn retype(tool: &mut Value, kind: &str) {
    let params = tool["params"].as_array_mut().into_iter().flatten();
    params
        .filter(|param| param["type"] == kind)
        .for_each(|param| param["type"] = json!("string"));
}

fn values(object: &mut Value) -> impl Iterator<Item = &mut Value> {
    object
        .as_object_mut()
        .into_iter()
        .flat_map(|fields| fields.values_mut())
}
