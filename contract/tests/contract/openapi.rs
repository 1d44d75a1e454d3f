//! What OpenAPI says of a request: styles, numbers, references and the rules of version 3.0.

use hubspec_contract::bailing::catalog::{InvalidArguments, Tool};
use serde_json::{Value, json};

use crate::{body, catalog, declared, tool};

fn posting(version: &str, schema: Value, components: Value) -> Tool {
    let post = json!({"requestBody": body(schema), "x-agent-capability": declared(json!({}))});
    let root = json!({"openapi": version, "c": components, "paths": {"/a": {"post": post}}});
    catalog(root).tools()[0].clone()
}

#[test]
fn each_style_is_written_as_openapi_shows_it() {
    let values = [json!("x"), json!(["x", "y,z"]), json!({"a": 1, "b": 2})];
    for (location, style, explode, expected) in [
        ("path", None, None, "x x,y%2Cz a,1,b,2"),
        ("path", None, Some(true), "x x,y%2Cz a=1,b=2"),
        ("path", Some("label"), None, ".x .x,y%2Cz .a,1,b,2"),
        ("path", Some("label"), Some(true), ".x .x.y%2Cz .a=1.b=2"),
        ("path", Some("matrix"), None, ";v=x ;v=x,y%2Cz ;v=a,1,b,2"),
        (
            "path",
            Some("matrix"),
            Some(true),
            ";v=x ;v=x;v=y%2Cz ;a=1;b=2",
        ),
        ("query", None, None, "?v=x ?v=x&v=y%2Cz ?a=1&b=2"),
        ("query", None, Some(false), "?v=x ?v=x,y%2Cz ?v=a,1,b,2"),
        (
            "query",
            Some("spaceDelimited"),
            None,
            "?v=x ?v=x%20y%2Cz ?v=a%201%20b%202",
        ),
        (
            "query",
            Some("pipeDelimited"),
            None,
            "?v=x ?v=x%7Cy%2Cz ?v=a%7C1%7Cb%7C2",
        ),
        (
            "query",
            Some("deepObject"),
            Some(true),
            "?v=x ?v=x&v=y%2Cz ?v%5Ba%5D=1&v%5Bb%5D=2",
        ),
        ("header", None, None, "x x,y,z a,1,b,2"),
        ("header", None, Some(true), "x x,y,z a=1,b=2"),
    ] {
        let parameter = json!({"name": "v", "in": location, "style": style, "explode": explode});
        let path = if location == "path" { "/{v}" } else { "/" };
        let tool = tool("get", path, json!({"parameters": [parameter]}));
        let written = values.each_ref().map(|value| {
            let mut request = tool.request(&json!({"v": value})).unwrap();
            let header = request.headers.pop();
            header.map_or(request.target[1..].to_owned(), |(_, value)| value)
        });
        assert_eq!(written.join(" "), expected, "{parameter}");
    }
}

#[test]
fn a_parameter_with_content_travels_as_json() {
    let parameter = json!({"name": "v", "in": "query", "content": {"application/json": {}}});
    let tool = tool("get", "/", json!({"parameters": [parameter]}));
    let request = tool.request(&json!({"v": ["a", 1]})).unwrap();
    assert_eq!(request.target, "/?v=%5B%22a%22%2C1%5D");
}

#[test]
fn an_exploded_object_cannot_set_another_parameter() {
    let parameters = json!([{"name": "filter", "in": "query"}, {"name": "sum", "in": "query"}]);
    let tool = tool("get", "/", json!({"parameters": parameters}));
    assert!(tool.request(&json!({"filter": {"sum": 9}})).is_err());
}

#[test]
fn a_value_arrives_exactly_or_not_at_all() {
    let operation = json!({
        "parameters": [{"name": "v", "in": "query"}],
        "requestBody": body(json!({"properties": {"v": {}}})),
    });
    let tool = tool("post", "/", operation);
    let send = |text: &str| tool.request(&json!({"v": text.parse::<Value>().unwrap()}));
    for (given, sent) in [
        ("21000000.0", "21000000"),
        ("1e15", "1000000000000000"),
        ("18446744073709551615", "18446744073709551615"),
        ("0", "0"),
        ("-0.5", "-0.5"),
        ("false", "false"),
        (r#""""#, r#""""#),
    ] {
        let request = send(given).unwrap();
        assert_eq!(request.target, format!("/?v={}", sent.trim_matches('"')));
        assert_eq!(request.body, format!(r#"{{"v":{sent}}}"#));
    }
    for rounded in ["18446744073709551617", "[9007199254740993.0]"] {
        std::assert_matches!(send(rounded), Err(InvalidArguments::Unsendable(..)));
    }
}

#[test]
fn a_reference_may_name_an_anchor_or_an_id() {
    let components = json!({
        "a": {"$anchor": "short", "maxLength": 2},
        "b": {"$id": "https://shop.example/b", "items": {"maxLength": 2}},
    });
    for reference in ["#short", "https://shop.example/b#/items"] {
        let schema = json!({"properties": {"v": {"$ref": reference}}});
        let tool = posting("3.1.0", schema, components.clone());
        assert!(tool.decide(&json!({"v": "ab"})).is_ok());
        let rejected = tool.decide(&json!({"v": "abc"}));
        std::assert_matches!(rejected, Err(InvalidArguments::Mismatch(_)));
    }
}

#[test]
fn only_version_3_0_exempts_read_only_properties() {
    let components =
        json!({"id": {"readOnly": true}, "base": {"properties": {"id": {"$ref": "#/c/id"}}}});
    let required = json!(["id", "note"]);
    for schema in [
        json!({"properties": {"id": {"readOnly": true}}, "required": required}),
        json!({"allOf": [{"$ref": "#/c/base"}, {"required": required}]}),
    ] {
        let old = posting("3.0.3", schema.clone(), components.clone());
        assert!(old.decide(&json!({"note": 1})).is_ok());
        assert!(old.decide(&json!({"id": 1})).is_err());
        assert!(!old.parameters()[0].required);
        let new = posting("3.1.0", schema, components.clone());
        assert!(new.decide(&json!({"note": 1})).is_err());
    }
}

#[test]
fn only_version_3_0_ignores_the_siblings_of_a_reference() {
    for (version, fits) in [("3.0.3", true), ("3.1.0", false)] {
        let schema = json!({"properties": {"v": {"$ref": "#/c", "maxLength": 1}}});
        let tool = posting(version, schema, json!({"type": "string"}));
        assert_eq!(tool.decide(&json!({"v": "ab"})).is_ok(), fits);
        assert!(tool.decide(&json!({"v": 1})).is_err());
    }
}

#[test]
fn a_content_type_parameter_is_ignored() {
    let header =
        json!({"name": "Content-Type", "in": "header", "required": true, "schema": {"const": "a"}});
    let tool = tool("post", "/", json!({"parameters": [header]}));
    for args in [json!({}), json!({"Content-Type": "text/plain"})] {
        assert!(tool.decide(&args).is_ok());
        assert_eq!(tool.request(&args).unwrap().headers, []);
    }
}
