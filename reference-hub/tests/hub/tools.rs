use std::time::Duration;

use serde_json::json;

use crate::*;

pub fn shop() -> Value {
    let operation = |name: &str, more: Value| {
        let mut declaration = json!({"version": 1, "enabled": true, "scope": name});
        declaration
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        json!({"operationId": name, "x-agent-capability": declaration})
    };
    let write = |name, more| {
        let mut operation = operation(name, more);
        let schema =
            json!({"properties": {"amount": {"type": "number"}, "note": {"type": "string"}}});
        operation["requestBody"] = json!({"content": {"application/json": {"schema": schema}}});
        json!({"post": operation})
    };
    json!({"openapi": "3.1.0", "paths": {
        "/订单/{id}": {
            "parameters": [{"name": "q", "in": "query"}, {"name": "X-Tenant", "in": "header"}],
            "get": operation("order", json!({"subject": {"required": true}})),
        },
        "/refund": write("refund", json!({"approval": {"when": [{"param": "amount", "op": ">", "value": 100}]}})),
        "/note": write("note", json!({})),
        "/preview": write("preview", json!({"execution": {"readonly": true}})),
        "/upsert": write("upsert", json!({"execution": {"idempotent": true}})),
        "/report": {"get": operation("report", json!({
            "execution": {"timeout_ms": 45_000, "rate_limit": {"count": 2, "window": "30s"}},
        }))},
        "/a": {"get": operation("twin", json!({}))},
        "/b": {"get": operation("twin", json!({}))},
    }})
}

#[tokio::test]
async fn a_hidden_tool_is_neither_listed_nor_called() {
    let (world, hub) = start_with(shop()).await;
    let caller = |subject: &str, scope: &str| Caller {
        subject: Some(subject.into()),
        scopes: Some(vec![scope.into()]),
    };
    assert_eq!(
        listed(&hub),
        ["refund", "note", "preview", "upsert", "report"]
    );
    assert_eq!(
        hub.tools("shop", &caller("u_42", "order")).unwrap()[0].name,
        "order"
    );
    for (tool, caller) in [
        ("order", caller("", "order")),
        ("order", caller("u_42", "ord")),
        ("twin", caller("u", "twin")),
    ] {
        assert!(hub.tools("shop", &caller).unwrap().is_empty());
        let rejection = hub
            .call_tool(ToolCall {
                caller,
                ..call(tool, json!({"id": "1"}))
            })
            .await
            .unwrap_err();
        assert_eq!(rejection, Error::UnknownTool(tool.into()));
    }
    assert_eq!(world.count(), 0);
}

#[tokio::test]
async fn a_call_is_signed_as_it_is_sent_but_for_the_prefix() {
    let (world, hub) = start_with(shop()).await;
    hub.call_tool(call(
        "order",
        json!({"id": "a/b", "q": "x y", "X-Tenant": "t1"}),
    ))
    .await
    .unwrap();
    let sent = world.last();
    assert_eq!(
        sent.request.url.as_str(),
        "https://shop.test/api/%E8%AE%A2%E5%8D%95/a%2Fb?q=x%20y"
    );
    let expected = [
        ("x-tenant", "t1"),
        ("x-bailing-client", "hubspec-reference-hub"),
        ("x-bailing-tool-scope", "order"),
        ("x-bailing-tool", "order"),
        ("x-bailing-timestamp", "1782912000"),
        ("x-bailing-on-behalf-of", "u_42"),
        ("x-bailing-job-id", "job_1"),
        // From `openssl dgst -sha256 -hmac`.
        (
            "x-bailing-signature",
            "sha256=4fcb574422aa9dee90258dd1b0bcb1847bad8cc6003cd1276a0b05a9e73981f1",
        ),
    ];
    assert_eq!(
        expected.map(|(name, _)| (name, header(&sent, name).unwrap())),
        expected
    );
    assert_eq!(sent.request.headers.len(), expected.len());
    assert_eq!(
        (sent.limits.deadline, sent.limits.body_bytes),
        (Duration::from_secs(10), 5 * 1024 * 1024)
    );
}

#[tokio::test]
async fn what_cannot_be_sent_as_given_is_not_sent() {
    let (world, hub) = start_with(shop()).await;
    let subject = |subject: &str| Caller {
        subject: Some(subject.into()),
        scopes: None,
    };
    for bad in [
        call("refund", json!({"amount": "5"})),
        call("order", json!({"id": ".."})),
        ToolCall {
            caller: subject("u_42 "),
            ..call("note", json!({}))
        },
        ToolCall {
            caller: subject("u\t42"),
            ..call("note", json!({}))
        },
        ToolCall {
            job: "job\r\nx: y".into(),
            ..call("note", json!({}))
        },
    ] {
        std::assert_matches!(hub.call_tool(bad).await, Err(Error::Input(_)));
    }
    assert_eq!(world.count(), 0);
}

#[tokio::test]
async fn a_write_has_a_key_that_only_the_same_call_shares() {
    let (world, hub) = start_with(shop()).await;
    let key = async |call| {
        hub.call_tool(call).await.unwrap();
        header(&world.last(), "x-bailing-idempotency-key").map(str::to_owned)
    };
    let write = || call("refund", json!({"amount": 1, "note": "é"}));
    let first = key(write()).await.unwrap();
    assert_eq!(world.last().request.body, r#"{"amount":1,"note":"é"}"#);
    assert_eq!(
        header(&world.last(), "content-type"),
        Some("application/json")
    );
    assert_eq!(
        key(call("refund", json!({"note": "é", "amount": 1})))
            .await
            .unwrap(),
        first
    );
    for other in [
        call("refund", json!({"amount": 2, "note": "é"})),
        ToolCall {
            tool: "note".into(),
            ..write()
        },
        ToolCall {
            job: "job_2".into(),
            ..write()
        },
        ToolCall {
            caller: Caller::default(),
            ..write()
        },
    ] {
        assert_ne!(key(other).await.unwrap(), first);
    }
    assert_eq!(key(call("preview", json!({}))).await, None);
    assert_eq!(key(call("upsert", json!({}))).await, None);
}

async fn held(hub: &Hub) -> HeldCall {
    match hub
        .call_tool(call("refund", json!({"amount": 101})))
        .await
        .unwrap()
    {
        Called::ApprovalRequired(held) => held,
        sent => panic!("{sent:?}"),
    }
}

#[tokio::test]
async fn a_held_call_is_sent_once_approved_and_signed_then() {
    let (world, hub) = start_with(shop()).await;
    let parked = serde_json::to_string(&held(&hub).await).unwrap();
    assert_eq!((world.count(), parked.contains(SECRET)), (0, false));
    world.advance(3_600_000);
    let held: HeldCall = serde_json::from_str(&parked).unwrap();
    assert_eq!(held.call(), &call("refund", json!({"amount": 101})));
    assert_eq!(hub.send_approved(held).await.unwrap().status, 200);
    assert_eq!(
        header(&world.last(), "x-bailing-timestamp"),
        Some("1782915600")
    );
}

#[tokio::test]
async fn an_approval_holds_only_for_the_request_that_was_shown() {
    let (world, hub) = start_with(shop()).await;
    let (first, second) = (held(&hub).await, held(&hub).await);
    hub.set_provider("shop", provider("https://moved.test"))
        .await
        .unwrap();
    assert_eq!(
        hub.send_approved(first).await.unwrap_err(),
        Error::Superseded
    );
    assert_eq!(world.count(), 0);
    world.serve(catalog(&["first"]));
    hub.refresh("shop").await.unwrap();
    assert_eq!(
        hub.send_approved(second).await.unwrap_err(),
        Error::UnknownTool("refund".into())
    );
}

#[tokio::test]
async fn a_tool_keeps_to_its_own_timeout_and_rate() {
    let (world, hub) = start_with(shop()).await;
    let report = async || hub.call_tool(call("report", json!({}))).await.map(drop);
    let limited = |ms| {
        Err(Error::RateLimited {
            retry_after: Duration::from_millis(ms),
        })
    };
    assert_eq!(report().await, Ok(()));
    assert_eq!(world.last().limits.deadline, Duration::from_secs(45));
    world.advance(10_000);
    assert_eq!((report().await, report().await), (Ok(()), limited(20_000)));

    hub.set_provider("shop", provider("https://shop.test"))
        .await
        .unwrap();
    hub.refresh("shop").await.unwrap();
    world.advance(19_999);
    assert_eq!(report().await, limited(1));
    world.advance(1);
    assert_eq!((report().await, report().await), (Ok(()), limited(10_000)));

    *world.now.lock().unwrap() -= Duration::from_secs(86_400);
    assert_eq!(
        report().await,
        Ok(()),
        "a clock that is set back stops nothing"
    );
}
