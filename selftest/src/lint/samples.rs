//! The sound catalog, and how a table of changes makes other documents from a sound one.

use hubspec_contract::document::Document;
use hubspec_runner::targets::lint::check_bytes;
use serde_json::{Map, Value, json};

use crate::{Expectation, TestTarget};

/// A test target that lints these bytes.
pub(super) fn file(
    name: &str,
    expectation: Expectation,
    bytes: impl FnOnce() -> Vec<u8> + Send + 'static,
) -> TestTarget {
    let name = name.to_owned();
    TestTarget::new(format!("lint/{name}"), expectation, async move |session| {
        Ok(check_bytes(&name, &bytes(), None, &session))
    })
}

/// A catalog on which no rule has anything to say.
pub(super) fn sound_catalog() -> Value {
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Shop", "version": "1.0.0"},
        "paths": {"/orders/{id}": {
            "get": {
                "operationId": "order_get",
                "parameters": [{"name": "id", "in": "path", "required": true, "schema": {"type": "string"}}],
                "x-agent-capability": {"version": 1, "enabled": true, "scope": "order.read"}
            }},
            "/refunds": {"post": {
                "operationId": "refund_create",
                "requestBody": {"content": {"application/json": {"schema": {
                    "type": "object",
                    "properties": {
                        "amount": {"type": "number"},
                        "reason": {"type": "string"},
                        "tags": {"type": "array", "items": {"type": "string"}},
                        "payee": {"type": "object", "properties": {"age": {"type": "integer"}}}
                    }
                }}}},
                "x-agent-capability": {"version": 1, "enabled": true, "scope": "refund.create"}
            }}
        }
    })
}

/// The tables of a YAML file, by name.
pub(super) fn tables(yaml: &str) -> Value {
    let document = Document::parse(yaml.as_bytes(), yaml.len());
    document.expect("the tables are YAML").root().to_value()
}

/// Each row of a table: a test target's name, and its changes.
pub(super) fn rows(table: &Value) -> impl Iterator<Item = (&str, &Map<String, Value>)> {
    let rows = table.as_object().expect("the table exists");
    rows.iter()
        .map(|(name, changes)| (&**name, changes.as_object().expect("a row is a mapping")))
}

/// Sets the value at a JSON pointer, making the objects on the way. Null removes it.
pub(super) fn change(document: &mut Value, pointer: &str, value: &Value) {
    let mut keys: Vec<_> = pointer
        .split('/')
        .skip(1)
        .map(|key| key.replace("~1", "/"))
        .collect();
    let last = keys.pop().unwrap_or_default();
    let parent = keys.iter().fold(document, |parent, key| &mut parent[key]);
    match (value, parent) {
        (Value::Null, Value::Object(parent)) => _ = parent.shift_remove(&last),
        (_, parent) => parent[last] = value.clone(),
    }
}
