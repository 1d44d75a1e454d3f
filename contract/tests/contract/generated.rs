use serde_json::{Map, Value, json};

use crate::{body, catalog, declared};

/// The arguments for an operation at `path`, beside some literal routes under `/orders`.
fn generated(method: &str, path: &str, mut operation: Value, given: Value) -> Value {
    operation["x-agent-capability"] = declared(json!({}));
    let parsed = catalog(
        json!({"openapi": "3.0.3", "example": {"value": "shared"}, "paths": {
            path: {method: operation},
            "/orders/Export": {"post": {}},
            "/orders/1": {"get": {}},
        }}),
    );
    let given: Map<_, _> = serde_json::from_value(given).unwrap();
    parsed.make_up_arguments(&parsed.tools()[0], &given).into()
}

fn one(location: &str, mut parameter: Value) -> Value {
    parameter["name"] = json!("v");
    parameter["in"] = json!(location);
    parameter["required"] = json!(true);
    let path = if location == "path" {
        "/orders/{v}"
    } else {
        "/a"
    };
    generated("get", path, json!({"parameters": [parameter]}), json!({}))["v"].take()
}

#[test]
fn what_the_catalog_states_comes_first() {
    for (parameter, expected) in [
        (
            json!({"example": "a", "schema": {"default": "b"}}),
            json!("a"),
        ),
        (
            json!({"examples": {"x": {"$ref": "#/example"}}}),
            json!("shared"),
        ),
        (json!({"schema": {"example": 5, "default": 6}}), json!(5)),
        (json!({"schema": {"examples": [7]}}), json!(7)),
        (
            json!({"schema": {"enum": ["a", "b"], "default": "b"}}),
            json!("b"),
        ),
        (json!({"schema": {"enum": [null, "a"]}}), json!("a")),
        (json!({"schema": {"const": false}}), json!(false)),
        (
            json!({"example": "x", "schema": {"type": "integer", "default": 3}}),
            json!(3),
        ),
    ] {
        assert_eq!(one("query", parameter.clone()), expected, "{parameter}");
    }
}

#[test]
fn other_values_are_small_and_not_empty() {
    for (schema, expected) in [
        (json!({}), json!("1")),
        (json!({"type": "integer"}), json!(1)),
        (
            json!({"type": "integer", "minimum": 10, "exclusiveMinimum": true}),
            json!(11),
        ),
        (
            json!({"type": "string", "format": "date"}),
            json!("2000-01-01"),
        ),
        (
            json!({"type": "string", "format": "email"}),
            json!("a@example.com"),
        ),
        (
            json!({"type": "string", "pattern": r"^[\w-.]*$"}),
            json!("a"),
        ),
        (
            json!({"type": "string", "pattern": r"^SO-\d{3}$"}),
            json!("SO-000"),
        ),
        (
            json!({"anyOf": [{"type": "null"}, {"type": "boolean"}]}),
            json!(true),
        ),
        (
            json!({"type": "array", "items": {"enum": ["x"]}}),
            json!(["x"]),
        ),
        (json!({"type": "int"}), json!(1)),
        (json!({"$ref": "other.yaml"}), json!("1")),
    ] {
        assert_eq!(
            one("query", json!({"schema": schema})),
            expected,
            "{schema}"
        );
    }
}

#[test]
fn a_path_argument_leads_to_its_own_operation() {
    for (parameter, expected) in [
        (json!({"example": ""}), json!("2")),
        (json!({"example": ".."}), json!("2")),
        (json!({"example": "a/b"}), json!("2")),
        (
            json!({"schema": {"enum": ["export", "open"]}}),
            json!("open"),
        ),
        (json!({"schema": {"const": "export"}}), Value::Null),
    ] {
        assert_eq!(one("path", parameter.clone()), expected, "{parameter}");
    }
}

#[test]
fn given_arguments_stay_and_only_required_ones_are_added() {
    let operation = json!({
        "parameters": [{"name": "page", "in": "query", "example": 2}],
        "requestBody": body(json!({
            "required": ["id", "note", "address"],
            "properties": {
                "id": {"readOnly": true},
                "note": {"type": "string"},
                "extra": {},
                "address": {"required": ["city"], "properties": {"city": {"example": "Oslo"}}},
            },
        })),
    });
    assert_eq!(
        generated("post", "/a/{n}", operation, json!({"note": "mine"})),
        json!({"note": "mine", "n": "1", "address": {"city": "Oslo"}})
    );
}
