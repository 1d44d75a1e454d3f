use serde_json::{Value, json};

use crate::{body, catalog, declared, tool};

fn check(schema: Value, response: Value) -> Result<(), String> {
    let get =
        json!({"responses": {"200": {"$ref": "#/ok"}}, "x-agent-capability": declared(json!({}))});
    let parsed = catalog(json!({
        "openapi": "3.0.3", "ok": body(schema), "text": {"type": "string"}, "paths": {"/a": {"get": get}},
    }));
    let schema = parsed.tools()[0].response_schema(200, "application/json");
    let checked = schema.unwrap().check(&response);
    checked.map_err(|mismatch| mismatch.to_string())
}

#[test]
fn the_most_specific_response_and_media_type_decide() {
    let only = |name| json!({"schema": {"const": name}});
    let responses = json!({
        "default": {"content": {"*/*": only("default")}},
        "2XX": {"content": {"application/json; charset=utf-8": only("range")}},
        "200": {"content": {"application/json": only("exact"), "application/hal+json": only("hal")}},
        "202": {"description": "No schema"},
        "203": body(json!({"type": "int"})),
    });
    let tool = tool("get", "/a", json!({"responses": responses}));
    for (status, media, name) in [
        (200, "application/json;charset=UTF-8", "exact"),
        (200, "Application/HAL+json", "hal"),
        (201, "application/json", "range"),
        (304, "application/json", "default"),
    ] {
        let schema = tool.response_schema(status, media).unwrap();
        assert!(schema.check(&json!(name)).is_ok() && schema.check(&json!("")).is_err());
    }
    for status in [202, 203] {
        assert!(tool.response_schema(status, "application/json").is_none());
    }
}

#[test]
fn nullable_and_write_only_count() {
    let schema = json!({"required": ["a", "password"], "properties": {
        "a": {"nullable": true, "allOf": [{"$ref": "#/text"}]},
        "password": {"writeOnly": true},
    }});
    assert_eq!(check(schema.clone(), json!({"a": null})), Ok(()));
    assert!(check(schema.clone(), json!({"a": 1})).is_err());
    assert!(check(schema, json!({})).is_err());
}

#[test]
fn a_mismatch_names_the_place_and_the_keyword_but_no_data() {
    let by_name =
        json!({"additionalProperties": {"items": {"properties": {"sum": {"type": "number"}}}}});
    assert_eq!(
        check(by_name, json!({"Ada": [{"sum": "Ada"}]})).unwrap_err(),
        r#"`/*/0/sum` breaks `type`: value is not of type "number""#
    );
    for (schema, response) in [
        (
            json!({"additionalProperties": false}),
            json!({"Ada": "Ada"}),
        ),
        (
            json!({"properties": {"a": {}}, "additionalProperties": false}),
            json!({"Ada": 1}),
        ),
        (json!({"unevaluatedProperties": false}), json!({"Ada": 1})),
        (
            json!({"propertyNames": {"maxLength": 1}}),
            json!({"Ada": 1}),
        ),
        (json!({"unevaluatedItems": false}), json!(["Ada"])),
        (json!({"uniqueItems": true}), json!(["Ada", "Ada"])),
        (
            json!({"oneOf": [{"enum": [1]}, {"pattern": "x"}]}),
            json!("Ada"),
        ),
    ] {
        let message = check(schema, response).unwrap_err();
        assert!(!message.contains("Ada"), "{message}");
    }
}
