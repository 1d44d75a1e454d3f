use hubspec_contract::bailing::catalog::{Decision, InvalidArguments, Tool};
use serde_json::{Value, json};

use crate::{body, catalog, declared, tool};

fn taking(method: &str, path: &str, parameters: &[(&str, &str)]) -> Tool {
    let parameters: Vec<_> = parameters
        .iter()
        .map(|(name, location)| json!({"name": name, "in": location}))
        .collect();
    tool(method, path, json!({"parameters": parameters}))
}

fn with_components(schema: Value, components: Value) -> Tool {
    let post = json!({"requestBody": body(schema), "x-agent-capability": declared(json!({}))});
    catalog(json!({"c": components, "paths": {"/a": {"post": post}}})).tools()[0].clone()
}

#[test]
fn arguments_are_checked_before_approval() {
    let refund = |fields| {
        tool(
            "post",
            "/refunds/{id}",
            json!({
                "parameters": [{"name": "id", "in": "path", "schema": {"type": "integer"}}, {"name": "q", "in": "query"}],
                "requestBody": body(json!({"properties": {"amount": {"type": "number"}}, "required": ["amount"], "additionalProperties": false})),
                "x-agent-capability": declared(fields)
            }),
        )
    };
    let conditional =
        refund(json!({"approval": {"when": [{"param": "amount", "op": ">", "value": 10}]}}));
    assert_eq!(
        conditional.decide(&json!({"id": 1, "amount": 10})),
        Ok(Decision::Allow)
    );
    assert_eq!(
        conditional.decide(&json!({"id": 1, "amount": 11})),
        Ok(Decision::ApprovalRequired)
    );
    for args in [
        json!({"id": "1", "amount": 1}),
        json!({"id": 1, "amount": "11"}),
        json!({"id": 1}),
        json!({"amount": 1}),
        json!({"id": 1, "amount": 1, "x": 1}),
    ] {
        assert!(
            matches!(
                conditional.decide(&args),
                Err(InvalidArguments::Mismatch(_))
            ),
            "{args}"
        );
    }
    for fields in [
        json!({"risk": {"level": "high"}}),
        json!({"approval": {"required": true}}),
    ] {
        assert_eq!(
            refund(fields).decide(&json!({"id": 1, "amount": 1})),
            Ok(Decision::ApprovalRequired)
        );
    }
    assert_eq!(
        conditional.decide(&json!([])),
        Err(InvalidArguments::NotAnObject)
    );
    assert_eq!(
        taking("get", "/a", &[]).decide(&json!({"x": 1})),
        Err(InvalidArguments::Unknown("x".into()))
    );
}

#[test]
fn schemas_are_read_as_openapi_and_php_write_them() {
    let node = json!({"$id": "node", "properties": {"next": {"$ref": "#/c/node"}, "n": {"$ref": "#/c/n"}}});
    let schema = json!({"title": 1, "allOf": [{"$ref": "#/c/node"}], "properties": {
        "text": {"type": "string", "nullable": true}, "strict": {"type": "string"}, "any": [], "list": {"items": []},
        "empty": {"properties": []}, "never": false, "$ref": {"const": {"$ref": "#/no"}}
    }});
    let n =
        json!({"minimum": 0, "exclusiveMinimum": true, "maximum": 9, "exclusiveMaximum": false});
    let tool = with_components(schema, json!({"node": node, "n": n}));
    for (args, fits) in [
        (
            json!({"text": null, "any": 1, "list": [1], "empty": {}, "next": {"next": {"n": 9}}}),
            true,
        ),
        (json!({"$ref": {"$ref": "#/no"}}), true),
        (json!({"next": {"n": 0}}), false),
        (json!({"strict": null}), false),
        (json!({"never": 1}), false),
    ] {
        assert_eq!(
            tool.decide(&args).is_ok(),
            fits,
            "{args}: {:?}",
            tool.decide(&args)
        );
    }
}

#[test]
fn a_tool_with_unreadable_inputs_takes_no_call() {
    let schemas = [
        json!({"$ref": "#/c/no"}),
        json!({"$ref": "#/c/loop"}),
        json!({"$ref": "http://127.0.0.1:9/a"}),
        json!({"type": "int"}),
    ];
    let tools =
        schemas.map(|schema| with_components(schema, json!({"loop": {"$ref": "#/c/loop"}})));
    for tool in
        tools
            .into_iter()
            .chain([tool("get", "/a", json!({"parameters": [{"$ref": "#/no"}]}))])
    {
        std::assert_matches!(
            tool.decide(&json!({})),
            Err(InvalidArguments::BrokenTool(_))
        );
    }
}

#[test]
fn arguments_travel_encoded_in_their_places() {
    let parameters = [
        ("id", "path"),
        ("z z", "query"),
        ("a", "query"),
        ("no", "query"),
        ("X-Trace", "header"),
        ("h", "header"),
    ];
    let args = json!({"a": [1, "b&"], "z z": "é+~-._", "id": "A/7 ?", "no": null, "X-Trace": [true, "a b"], "h": null});
    let request = taking("get", "/é %20 %zz#/{id}:run", &parameters)
        .request(&args)
        .unwrap();
    assert_eq!(
        request.target,
        "/%C3%A9%20%20%20%25zz%23/A%2F7%20%3F:run?z%20z=%C3%A9%2B~-._&a=1&a=b%26"
    );
    assert_eq!(
        (request.headers, &*request.body),
        (vec![("X-Trace".into(), "true,a b".into())], "")
    );
    let request = taking("delete", "/index.php?r=a", &[("q", "query")])
        .request(&json!({"q": 1}))
        .unwrap();
    assert_eq!(
        (&*request.target, &*request.body),
        ("/index.php?r=a&q=1", "{}")
    );
}

#[test]
fn a_path_parameter_that_is_declared_in_the_body_goes_to_both() {
    let operation = json!({"requestBody": body(json!({"properties": {"id": {}}}))});
    let post = tool("post", "/{id}/{n}", operation.clone())
        .request(&json!({"id": 7, "n": 8, "note": "é"}))
        .unwrap();
    assert_eq!(
        (&*post.target, &*post.body),
        ("/7/8", r#"{"id":7,"note":"é"}"#)
    );
    let get = tool("get", "/{id}", operation);
    assert_eq!(get.request(&json!({"id": 7})).unwrap().body, "");
    assert!(get.request(&json!({"id": 7, "note": 1})).is_err());
}

#[test]
fn nothing_leaves_the_route() {
    for id in [
        json!(""),
        json!("."),
        json!(".."),
        json!("a/../b"),
        json!("..\\a"),
        json!(null),
        json!([]),
    ] {
        let rejected = taking("get", "/a/{id}/b", &[]).request(&json!({"id": id}));
        assert!(
            matches!(rejected, Err(InvalidArguments::Unsendable(..))),
            "{id}"
        );
    }
    assert_eq!(
        taking("get", "/{id}", &[])
            .request(&json!({"id": "%2e%2e"}))
            .unwrap()
            .target,
        "/%252e%252e"
    );
    for path in [
        "a",
        "@other.example/",
        "//other.example/",
        "https://other.example/",
        "/a/../b",
        "/a/%2E%2e/b",
    ] {
        assert!(
            taking("get", path, &[]).request(&json!({})).is_err(),
            "{path}"
        );
    }
}

#[test]
fn no_argument_sets_a_header_of_the_hub() {
    let send = |name: &str, location, value: &str| {
        taking("get", "/a", &[(name, location)]).request(&json!({name: value}))
    };
    for name in [
        "X-Bailing-On-Behalf-Of",
        "x_bailing_job_id",
        "Host",
        "Content-Length",
        "Transfer-Encoding",
        "a b",
        "",
    ] {
        assert!(send(name, "header", "v").is_err(), "{name}");
    }
    assert!(send("a", "header", "v\r\nHost: b").is_err() && send("a", "header", "é").is_err());
    assert!(send("a", "cookie", "v").is_err());
}

#[test]
fn a_reference_is_followed_under_every_keyword_that_holds_a_schema() {
    let short = json!({"$ref": "#/c/short"});
    for (schema, good, bad) in [
        (
            json!({"additionalProperties": short}),
            json!({"a": "ab"}),
            json!({"a": "abc"}),
        ),
        (
            json!({"unevaluatedProperties": short}),
            json!({"a": "ab"}),
            json!({"a": "abc"}),
        ),
        (
            json!({"propertyNames": short}),
            json!({"ab": 1}),
            json!({"abc": 1}),
        ),
        (
            json!({"unevaluatedItems": short}),
            json!(["ab"]),
            json!(["abc"]),
        ),
    ] {
        let tool = with_components(
            json!({"properties": {"v": schema}}),
            json!({"short": {"maxLength": 2}}),
        );
        assert_eq!(
            tool.decide(&json!({"v": good})),
            Ok(Decision::Allow),
            "{schema}"
        );
        assert!(
            matches!(
                tool.decide(&json!({"v": bad})),
                Err(InvalidArguments::Mismatch(_))
            ),
            "{schema}"
        );
    }
}

#[test]
fn a_schema_that_cannot_be_read_lets_no_call_through() {
    let tool = with_components(
        json!({"properties": {"v": {"properties": "amount"}}}),
        json!({}),
    );
    assert!(tool.decide(&json!({"v": {"amount": 1}})).is_err());
}

#[test]
fn a_body_with_no_json_media_type_allows_no_call() {
    for (method, media_type, is_callable) in [
        ("post", "text/plain", false),
        ("put", "multipart/form-data", false),
        ("post", "application/merge-patch+json", true),
        ("get", "text/plain", true),
    ] {
        let tool = tool(
            method,
            "/a",
            json!({"requestBody": {"content": {media_type: {"schema": {}}}}}),
        );
        assert_eq!(tool.decide(&json!({})).is_ok(), is_callable, "{media_type}");
        assert_eq!(
            tool.request(&json!({})).is_ok(),
            is_callable,
            "{media_type}"
        );
    }
}
