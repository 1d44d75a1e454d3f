use hubspec_contract::bailing::builder::{self, Blueprint};
use hubspec_contract::bailing::catalog::{Catalog, ParameterLocation, Risk, subschemas};
use serde_json::{Value, json};

use crate::{body, catalog, declared, document, tool};

fn operation(name: &str) -> Value {
    json!({"operationId": name, "x-agent-capability": declared(json!({}))})
}

fn names(catalog: &Catalog) -> Vec<&str> {
    catalog.tools().iter().map(|tool| &*tool.name).collect()
}

#[test]
fn validity_needs_only_a_version_and_paths() {
    for text in [
        r#"{"openapi":"3.0.0","paths":{}}"#,
        r#"{"openapi":"3.","paths":[]}"#,
        "openapi: 3.1.0\npaths: {/a: ~}",
    ] {
        assert!(Catalog::parse(text.as_bytes()).unwrap().tools().is_empty());
    }
    for (text, message, line) in [
        ("[]", "a document that is an array, not a mapping", 1),
        (
            "a-token",
            "a document that is a single value, not a mapping",
            1,
        ),
        ("{}", "a document in which `openapi` is missing", 1),
        (
            "paths: {}\nopenapi: 3.1",
            "a document in which `openapi` is 3.1",
            2,
        ),
        (
            "openapi: '30'\npaths: {}",
            "a document in which `openapi` is the string \"30\"",
            1,
        ),
        (
            "openapi: 3.1.0",
            "a document in which `paths` is missing",
            1,
        ),
        (
            "openapi: 3.1.0\npaths:",
            "a document in which `paths` is null",
            2,
        ),
        (
            "openapi: 3.1.0\npaths: [1]",
            "a document in which `paths` is an array",
            2,
        ),
    ] {
        let invalid = Catalog::parse(text.as_bytes()).unwrap_err();
        assert_eq!(
            (
                &*invalid.to_string(),
                invalid.position().line,
                invalid.is_too_large()
            ),
            (message, line, false)
        );
    }
}

#[test]
fn a_catalog_may_have_5_mib() {
    let mut bytes = br#"{"openapi":"3.1.0","paths":{}}"#.to_vec();
    bytes.resize(5_242_880, b' ');
    assert!(Catalog::parse(&bytes).is_ok());
    bytes.push(b' ');
    assert!(Catalog::parse(&bytes).unwrap_err().is_too_large());
}

#[test]
fn references_to_paths_may_add_16_mib() {
    let parse = |count| {
        let paths: Value = (0..count)
            .map(|n| (format!("/{n}"), json!({"$ref": "#/item"})))
            .collect();
        let root =
            json!({"openapi": "3.1.0", "item": {"k": "x".repeat(65_536 - 7)}, "paths": paths});
        Catalog::parse(root.to_string().as_bytes())
    };
    assert!(parse(256).is_ok());
    assert!(parse(257).unwrap_err().to_string().contains("expand"));
}

#[test]
fn only_sound_enabled_operations_are_tools() {
    let with = |key: &str, value| {
        let mut changed = operation(key);
        changed[key] = value;
        json!({"post": changed})
    };
    let parsed = catalog(
        json!({"shared": {"get": operation("shared"), "put": operation("overridden")}, "paths": {
            "/null": null,
            "x-extension": {"get": operation("extension")},
            "/a": {"get": operation("a"), "POST": operation("upper"), "put": 1, "summary": operation("summary")},
            "/ref": {"$ref": "#/shared", "put": operation("own")},
            "/old": with("deprecated", json!(true)),
            "/off": with("x-agent-capability", declared(json!({"enabled": false}))),
            "/invalid": with("x-agent-capability", declared(json!({"risk": {"level": "critical"}}))),
            "/object": with("parameters", json!({})),
            "/nowhere": with("parameters", json!([{"name": "a", "in": "body"}])),
            "/required": with("requestBody", body(json!({"required": true}))),
            "/unset": with("parameters", json!(null)),
        }}),
    );
    assert_eq!(
        names(&parsed),
        ["a", "upper", "own", "shared", "parameters"]
    );
    assert_eq!(
        (parsed.operations().count(), parsed.path_items().count()),
        (11, 10)
    );
    assert_eq!(parsed.tool("upper").unwrap().method, "POST");
}

#[test]
fn names_are_derived_and_may_be_ambiguous() {
    assert_eq!(
        tool("get", "/orders/{id}/é-x/", json!({"operationId": ""})).name,
        "get_orders_id_x"
    );
    assert_eq!(tool("get", &"/a".repeat(40), json!({})).name.len(), 64);
    let parsed = catalog(json!({"paths": {"/a": {"get": operation("a"), "put": operation("a")}}}));
    assert!(parsed.tool("a").is_none() && parsed.tool("b").is_none());
}

#[test]
fn risk_is_as_declared_or_else_low_only_for_a_read_only_tool() {
    for (method, readonly, default) in [
        ("get", None, Risk::Low),
        ("get", Some(true), Risk::Low),
        ("get", Some(false), Risk::Medium),
        ("post", None, Risk::Medium),
        ("post", Some(true), Risk::Low),
        ("post", Some(false), Risk::Medium),
    ] {
        for declared in [None, Some(Risk::Low), Some(Risk::Medium), Some(Risk::High)] {
            let built = builder::Tool {
                name: "a".into(),
                method: method.into(),
                path: "/a".into(),
                scope: "a".into(),
                risk: declared,
                readonly,
                ..Default::default()
            };
            let blueprint = Blueprint {
                tools: vec![built],
                ..Default::default()
            };
            let parsed = catalog(blueprint.build().unwrap());
            let tool = &parsed.tools()[0];
            assert_eq!(tool.risk, declared.unwrap_or(default), "{tool:?}");
            assert_eq!(tool.is_readonly(), default == Risk::Low, "{tool:?}");
            assert_eq!(tool.operation().is_write(), method == "post");
        }
    }
}

#[test]
fn scope_and_subject_hide_a_tool() {
    let personal = tool(
        "get",
        "/a",
        json!({"x-agent-capability": declared(json!({"subject": {"required": true}}))}),
    );
    assert!(personal.is_visible(true, None) && !personal.is_visible(false, None));
    let open = tool("get", "/a", json!({}));
    assert!(open.is_visible(false, Some(&["order.read".into()])));
    assert!(
        !open.is_visible(true, Some(&["order".into(), "*".into()]))
            && !open.is_visible(true, Some(&[]))
    );
}

#[test]
fn parameters_come_from_everywhere() {
    let mut post = operation("a");
    post["parameters"] = json!([{"name": "q", "in": "query"}, {"$ref": "#/trace"}]);
    post["requestBody"] = json!({"content": {"text/plain": {}, "application/x+json; v=1": {"schema": {"$ref": "#/body"}}}});
    let parsed = catalog(json!({
        "trace": {"name": "trace", "in": "header", "required": true, "content": {"*/*": {"schema": {"$ref": "#/text"}}}},
        "text": {"type": "string"},
        "body": {"allOf": [{"properties": {"note": {"$ref": "#/text"}, "n": {}}}], "required": ["note"]},
        "item": {"post": post, "parameters": [{"name": "q", "in": "query", "required": true}, {"name": "id", "in": "path"}]},
        "paths": {"/{id}/{undeclared}/{}": {"$ref": "#/item"}}
    }));
    let tool = &parsed.tools()[0];
    let found: Vec<_> = tool
        .parameters()
        .iter()
        .map(|found| (&*found.name, found.location, found.required))
        .collect();
    let expected = [
        ("q", ParameterLocation::Query, false),
        ("trace", ParameterLocation::Header, true),
        ("id", ParameterLocation::Path, true),
        ("undeclared", ParameterLocation::Path, true),
        ("note", ParameterLocation::Body, true),
        ("n", ParameterLocation::Body, false),
    ];
    assert_eq!(found, expected);
    assert_eq!(tool.operation().inputs().parameters.len(), 3);
    assert_eq!(
        [tool.parameters()[0].schema(), tool.parameters()[1].schema()],
        [json!({}), json!({"type": "string"})]
    );
    assert_eq!(
        tool.body_schema().unwrap()["$defs"],
        json!({"0": {"type": "string"}})
    );
}

#[test]
fn a_schema_may_have_256_parts() {
    let parts = |schema: Value| {
        subschemas::parts(document(&schema.to_string()).root()).map(|parts| parts.len())
    };
    assert_eq!(parts(json!({"anyOf": vec![json!({}); 255]})), Some(256));
    assert_eq!(parts(json!({"anyOf": vec![json!({}); 256]})), None);
    assert_eq!(parts(json!({"allOf": [{"$ref": "#/no"}]})), None);
    let schema = document("{not: 1, allOf: [2], properties: {a: 3}, default: {a: 4}}");
    assert_eq!(
        subschemas::children(schema.root())
            .map(|child| child.to_value())
            .collect::<Vec<_>>(),
        [1, 2, 3]
    );
}

#[test]
fn the_authorization_probe_tells_what_it_reaches() {
    let probe = |root: Value| {
        let parsed = catalog(json!({"x-bailing-authz-probe": root, "paths": {
            "/refunds/{id}": {"post": operation("refund")},
            "/plain": {"post": {}},
            "/marked": {"get": {"x-bailing-authz-probe": true}}
        }}));
        let probe = parsed.authz_probe().unwrap();
        let tools: String = probe.tools.iter().map(|tool| &*tool.name).collect();
        format!(
            "{} {} {} {tools}",
            probe.method, probe.path, probe.reaches_unmarked_operation
        )
    };
    assert_eq!(probe(json!({"path": "/a b"})), "POST /a%20b false ");
    assert_eq!(
        probe(json!({"method": "get", "path": "/plain"})),
        "GET /plain false "
    );
    assert_eq!(
        probe(json!({"method": "DELETE", "path": "/plain"})),
        "POST /plain true "
    );
    assert_eq!(
        probe(json!({"path": "/Re%66unds/7/?a=1"})),
        "POST /Re%66unds/7/?a=1 true refund"
    );
    assert_eq!(probe(json!({"path": "/refunds"})), "POST /refunds false ");
    for unusable in [
        json!(null),
        json!({"path": "//other.example/a"}),
        json!({"path": "@other.example"}),
    ] {
        assert_eq!(probe(unusable), "GET /marked false ");
    }
    assert!(
        catalog(json!({"paths": {"/a": {"get": {}}}}))
            .authz_probe()
            .is_none()
    );
}
