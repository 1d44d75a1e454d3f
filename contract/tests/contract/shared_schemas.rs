//! Schemas that many tools share, or that take exponential time to validate.

use hubspec_contract::bailing::catalog::InvalidArguments;
use serde_json::{Map, Value, json};

use crate::{catalog, declared};

fn build_path_item(schema: Value) -> Value {
    let parameter = json!({"name": "code", "in": "query", "required": true, "schema": schema});
    json!({"get": {"parameters": [parameter], "x-agent-capability": declared(json!({}))}})
}

#[test]
fn tools_that_share_a_large_enum_keep_their_own_constraints() {
    let build_enum =
        |prefix| json!({"enum": Vec::from_iter((0..100).map(|index| format!("{prefix}{index}")))});
    let catalog = catalog(
        json!({"a": build_enum("a"), "b": build_enum("b"), "paths": {
            "/a": build_path_item(json!({"$ref": "#/a"})),
            "/b": build_path_item(json!({"$ref": "#/b"})),
            "/long": build_path_item(json!({"$ref": "#/a", "minLength": 3, "default": "a50"})),
        }}),
    );
    for (tool, (sample, valid, invalid)) in catalog.tools().iter().zip([
        ("a0", "a99", "b1"),
        ("b0", "b99", "a1"),
        ("a50", "a99", "a1"),
    ]) {
        assert_eq!(catalog.make_up_arguments(tool, &Map::new())["code"], sample);
        assert!(tool.decide(&json!({"code": valid})).is_ok());
        assert!(tool.decide(&json!({"code": invalid})).is_err());
    }
}

#[test]
fn validation_of_nested_unions_stops_at_the_work_limit() {
    let mut schemas = Vec::from_iter((1..=30).map(|next| {
        let branch = json!({"$ref": format!("#/schemas/{next}")});
        json!({"anyOf": [branch, branch]})
    }));
    schemas.push(json!({"type": "string"}));
    let paths = json!({"/a": build_path_item(json!({"$ref": "#/schemas/0"}))});
    let catalog = catalog(json!({"schemas": schemas, "paths": paths}));
    let tool = &catalog.tools()[0];
    assert!(tool.decide(&json!({"code": "a"})).is_ok());
    std::assert_matches!(tool.decide(&json!({"code": 1})), Err(InvalidArguments::Mismatch(message)) if message.contains("work limit"));
}
