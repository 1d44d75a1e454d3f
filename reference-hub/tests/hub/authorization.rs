use serde_json::json;

use crate::*;

/// A catalog with one tool at `/first`, whose declaration has `more`, and with the root's `probe`.
fn with(method: &str, more: Value, probe: Value) -> Value {
    let mut operation = catalog(&["first"])["paths"]["/first"]["get"].take();
    operation["x-agent-capability"]
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    json!({"openapi": "3.1.0", "paths": {"/first": {method: operation}}, "x-bailing-authz-probe": probe})
}

#[tokio::test]
async fn the_dedicated_endpoint_is_asked_about_nobody() {
    let (world, hub) = start_with(with("get", json!({}), json!({"path": "/authz"}))).await;
    world.respond_with(response(200, r#"{"authorized": false}"#));
    let observed = hub.probe_authorization("shop").await.unwrap();
    let (target, response) = ("/authz".to_owned(), ProbeOutcome::Status(200));
    assert_eq!(
        observed,
        Some(Authorization {
            at_ms: 1_782_912_000_000,
            target,
            response,
            authorized: Some(false)
        })
    );
    assert_eq!(hub.provider("shop").unwrap().1.authorization, observed);

    let sent = world.last();
    assert_eq!(
        (sent.request.method.as_str(), sent.request.url.path()),
        ("POST", "/api/authz")
    );
    assert_eq!(
        serde_json::from_slice::<Value>(&sent.request.body).unwrap()["expect"],
        "deny"
    );
    let headers = ["on-behalf-of", "job-id", "client", "tool-scope"]
        .map(|name| header(&sent, &format!("x-bailing-{name}")).unwrap());
    assert_eq!(
        headers,
        [
            "__bailing_authz_probe__:nobody",
            "probe",
            "__probe__",
            "__probe__.authz"
        ]
    );
}

#[tokio::test]
async fn a_tool_that_needs_a_subject_stands_in() {
    let (world, hub) = start_with(with(
        "get",
        json!({"subject": {"required": true}}),
        Value::Null,
    ))
    .await;
    for (status, authorized) in [
        (401, Some(false)),
        (403, Some(false)),
        (200, Some(true)),
        (404, None),
    ] {
        world.respond_with(response(status, r#"{"ok": false}"#));
        assert_eq!(
            hub.probe_authorization("shop")
                .await
                .unwrap()
                .unwrap()
                .authorized,
            authorized
        );
    }
    assert_eq!(header(&world.last(), "x-bailing-tool-scope"), Some("read"));
}

#[tokio::test]
async fn the_probe_reaches_nothing_that_has_effects() {
    let needs_subject =
        |field: &str, value: Value| json!({"subject": {"required": true}, field: value});
    let mut marked = with("post", json!({}), Value::Null);
    marked["paths"]["/first"]["post"]["x-bailing-authz-probe"] = json!(true);
    let mut needs_argument = with("get", needs_subject("x", json!(0)), Value::Null);
    needs_argument["paths"]["/first"]["parameters"] =
        json!([{"name": "q", "in": "query", "required": true}]);
    for (catalog, requests) in [
        (with("get", json!({}), Value::Null), 0),
        (
            with(
                "get",
                needs_subject("risk", json!({"level": "medium"})),
                Value::Null,
            ),
            0,
        ),
        (
            with(
                "get",
                needs_subject("approval", json!({"required": true})),
                Value::Null,
            ),
            0,
        ),
        (
            with(
                "get",
                needs_subject("execution", json!({"readonly": false})),
                Value::Null,
            ),
            0,
        ),
        (
            with(
                "post",
                needs_subject("execution", json!({"readonly": true})),
                Value::Null,
            ),
            0,
        ),
        (with("post", json!({}), json!({"path": "/first"})), 0),
        (needs_argument, 0),
        (
            with("get", json!({}), json!({"path": "/first", "method": "GET"})),
            1,
        ),
        (marked, 1),
    ] {
        let (world, hub) = start_with(catalog.clone()).await;
        let observed = hub.probe_authorization("shop").await.unwrap();
        assert_eq!(
            (observed.iter().count(), world.count()),
            (requests, requests),
            "{catalog}"
        );
    }
}
