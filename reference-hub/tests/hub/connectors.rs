use std::collections::HashSet;
use std::time::Duration;

use hubspec_contract::Secret;
use hubspec_contract::kanyman::v2::{Key, Message};
use hubspec_wire::{Failure, Response};
use serde_json::json;

use crate::*;

fn envelope(outbound: &Outbound) -> Value {
    serde_json::from_slice(&outbound.request.body).unwrap()
}

fn not_found(request_id: &Value, key: Option<&Key>) -> Response {
    let mut response = response(
        404,
        json!({"request_id": request_id, "code": "OBJECT_NOT_FOUND"}),
    );
    let signed = key.map(|key| {
        Message {
            method: "POST",
            target: "/echo",
            body: &response.body,
        }
        .sign(key, "1", "n")
    });
    for (name, value) in signed.iter().flat_map(|signed| signed.pairs()) {
        response.headers.insert(name, value.parse().unwrap());
    }
    response
}

fn not_finding(world: &World, key: Option<Key>) {
    world.response(move |sent| {
        std::future::ready(Ok(not_found(&envelope(&sent)["request_id"], key.as_ref())))
    });
}

#[tokio::test]
async fn a_bad_definition_or_key_is_rejected() {
    let (_, hub) = start().await;
    for (field, value) in [
        ("method", json!("GET")),
        ("auth_version", json!("v1")),
        ("url", json!("no url")),
        ("url", json!("https://connector.test/echo?a=1")),
        ("output_schema", json!({"type": "object"})),
    ] {
        let mut bad = definition("https://connector.test/echo");
        bad[field] = value;
        let created = hub
            .create_connector(
                "echo",
                &bad.to_string(),
                Secret::new(SECRET),
                Access::default(),
            )
            .await;
        assert!(created.unwrap_err().to_string().starts_with(field));
    }
    assert_eq!(
        hub.connector("echo").unwrap_err(),
        Error::UnknownConnector("echo".into())
    );

    let connector = draft(&hub, "echo").await;
    let good = definition("https://connector.test/other").to_string();
    let create = async |name, secret| {
        hub.create_connector(name, &good, Secret::new(secret), Access::default())
            .await
    };
    assert_eq!(
        create("echo", "s").await.unwrap_err(),
        Error::ConnectorExists("echo".into())
    );
    assert_eq!(
        create("other", "").await.unwrap_err().to_string(),
        "the secret is empty"
    );
    for bad in [key("", "s"), key("k2\n", "s"), key("k2", "")] {
        std::assert_matches!(connector.rotate(bad).await, Err(Error::Configuration(_)));
    }
    std::assert_matches!(connector.roll_back().await, Err(Error::Configuration(_)));
    assert_eq!(hub.connector_names(), ["echo"]);
}

#[tokio::test]
async fn a_safe_probe_activates_a_draft() {
    let (world, hub) = start().await;
    let connector = draft(&hub, "echo").await;
    assert_eq!(
        (connector.active().unwrap_err(), world.count()),
        (Error::Draft, 0)
    );
    connector.probe("ext_1").await.unwrap();
    let (sent, mut body) = (world.last(), envelope(&world.last()));
    assert!(
        body["request_id"]
            .take()
            .as_str()
            .unwrap()
            .starts_with("ktc_")
    );
    let subject = "kanyman_configuration_test";
    assert_eq!(
        body,
        json!({"request_id": null, "integration_id": "ext_1", "subject": subject, "entities": [], "input": {}})
    );
    assert!(is_signed_by(&sent, key("k1", SECRET)));
    assert_eq!(header(&sent, "x-kanyman-timestamp"), Some("1782912000"));
    assert!(connector.active().is_ok());
}

#[tokio::test]
async fn any_other_response_leaves_a_draft() {
    let (world, hub) = start().await;
    let connector = draft(&hub, "echo").await;
    let fails = async |words: &str| {
        let error = connector.probe("ext_1").await.unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
        assert!(!connector.status().unwrap().active);
    };
    not_finding(&world, Some(key("k1", SECRET)));
    let active = connector.probe("ext_1").await.unwrap();
    assert_eq!(
        active.call(context(), json!({})).await,
        Err(Error::ObjectNotFound)
    );
    for (response, words) in [
        (response(200, r#"{"other": 1}"#), "the response is rejected"),
        (response(200, "<html>"), "not JSON"),
        (
            Response {
                incomplete: Some(Failure::TooLarge),
                ..response(200, "{}")
            },
            "size limit",
        ),
        (response(302, "{}"), "responded with 302"),
        (response(404, "{}"), "responded with 404"),
        (
            not_found(&json!("ktc_other"), Some(&key("k1", SECRET))),
            "for another request",
        ),
    ] {
        world.respond_with(response);
        fails(words).await;
    }
    for wrong in [None, Some(key("k1", "another secret"))] {
        not_finding(&world, wrong);
        fails("not signed").await;
    }
    connector
        .rotate(key("k2", "the-second-secret"))
        .await
        .unwrap();
    not_finding(&world, Some(key("k1", SECRET)));
    fails("not signed").await;
}

#[tokio::test]
async fn a_call_sends_its_context_and_checks_both_ways() {
    let (world, hub) = start().await;
    let active = draft(&hub, "echo").await.probe("ext_0").await.unwrap();
    std::assert_matches!(
        active.call(context(), json!({"subject": "admin"})).await,
        Err(Error::Input(_))
    );
    assert_eq!(world.count(), 1);

    world.respond_with(response(200, r#"{"text": "out"}"#));
    assert_eq!(
        active.call(context(), json!({"text": "in"})).await,
        Ok(json!({"text": "out"}))
    );
    let mut body = envelope(&world.last());
    body["request_id"].take();
    let (entities, input) = (json!([{"ref": "p1"}]), json!({"text": "in"}));
    assert_eq!(
        body,
        json!({"request_id": null, "integration_id": "ext_1", "subject": "u_42", "entities": entities, "input": input})
    );
    assert_eq!(world.last().limits.body_bytes, 1_048_576);

    world.respond_with(response(200, r#"{"text": 7}"#));
    std::assert_matches!(
        active.call(context(), json!({})).await,
        Err(Error::Output(_))
    );
}

#[tokio::test]
async fn a_request_may_have_32_kib() {
    let (world, hub) = start().await;
    let active = draft(&hub, "echo").await.probe("ext_1").await.unwrap();
    let call = async |length| {
        active
            .call(context(), json!({"text": "a".repeat(length)}))
            .await
    };
    call(0).await.unwrap();
    let capacity = 32_768 - world.last().request.body.len();
    assert!(call(capacity).await.is_ok());
    assert_eq!(
        (call(capacity + 1).await, world.count()),
        (Err(Error::BodyTooLarge(32_769)), 3)
    );
}

#[tokio::test]
async fn each_connector_has_60_calls_a_minute_and_never_repeats_itself() {
    let (world, hub) = start().await;
    let connector = draft(&hub, "echo").await;
    let limited = Error::RateLimited {
        retry_after: Duration::from_secs(60),
    };
    for _ in 0..60 {
        connector
            .probe("ext_1")
            .await
            .unwrap()
            .call(context(), json!({}))
            .await
            .unwrap();
    }
    assert_eq!(connector.probe("ext_1").await.unwrap_err(), limited);
    assert_eq!(
        connector.active().unwrap().call(context(), json!({})).await,
        Err(limited)
    );
    let sent = world.sent.lock().unwrap().clone();
    assert_eq!(
        sent.iter()
            .map(|sent| header(sent, "x-kanyman-nonce"))
            .collect::<HashSet<_>>()
            .len(),
        120
    );
    assert_eq!(
        sent.iter()
            .map(|sent| envelope(sent)["request_id"].to_string())
            .collect::<HashSet<_>>()
            .len(),
        120
    );

    draft(&hub, "other")
        .await
        .probe("ext_1")
        .await
        .unwrap()
        .call(context(), json!({}))
        .await
        .unwrap();
    world.advance(60_000);
    connector
        .active()
        .unwrap()
        .call(context(), json!({}))
        .await
        .unwrap();
}

#[tokio::test]
async fn a_rotation_needs_a_new_probe_and_can_be_rolled_back() {
    let (world, hub) = start().await;
    let connector = draft(&hub, "echo").await;
    let active = connector.probe("ext_1").await.unwrap();
    let status = |active, key: &str, previous: &str| {
        Ok(ConnectorStatus {
            active,
            key_id: key.into(),
            previous_key_id: Some(previous.into()),
        })
    };
    connector
        .rotate(key("k2", "the-second-secret"))
        .await
        .unwrap();
    assert_eq!(connector.status(), status(false, "k2", "k1"));
    assert_eq!(active.call(context(), json!({})).await, Err(Error::Draft));
    connector.probe("ext_1").await.unwrap();
    active.call(context(), json!({})).await.unwrap();
    assert!(is_signed_by(&world.last(), key("k2", "the-second-secret")));

    connector.roll_back().await.unwrap();
    assert_eq!(connector.status(), status(false, "k1", "k2"));
    connector.probe("ext_1").await.unwrap();
    assert!(is_signed_by(&world.last(), key("k1", SECRET)));
}

#[tokio::test]
async fn a_probe_with_the_old_key_says_nothing_of_the_new_one() {
    for (old_response, probed_again) in [(200, false), (401, true)] {
        let (world, hub) = start().await;
        let connector = draft(&hub, "echo").await;
        world.respond_with(response(old_response, "{}"));
        let probing = connector.clone();
        let (gate, probe) = world
            .hold(async move { probing.probe("ext_1").await })
            .await;
        connector
            .rotate(key("k1", "the same id with a new secret"))
            .await
            .unwrap();
        if probed_again {
            world.respond_with(response(200, "{}"));
            connector.probe("ext_1").await.unwrap();
        }
        gate.close();
        assert_eq!(probe.await.unwrap().unwrap_err(), Error::Superseded);
        assert_eq!(connector.status().unwrap().active, probed_again);
    }
}
