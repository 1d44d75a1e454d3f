use serde_json::json;

use crate::*;

const ALWAYS: std::ops::Range<u64> = 0..u64::MAX;

#[tokio::test]
async fn each_step_leaves_a_record_with_no_secret_input_or_output() {
    let (world, hub) = start().await;
    let connector = draft(&hub, "echo").await;
    draft(&hub, "echo/2").await;
    let active = connector.probe("ext_0").await.unwrap();
    world.respond_with(response(200, r#"{"text":"private output"}"#));
    active
        .call(context(), json!({"text": "private input"}))
        .await
        .unwrap();
    active
        .call(context(), json!({"private name": 1}))
        .await
        .unwrap_err();
    for response in [response(200, json!({SECRET: 1})), response(500, SECRET)] {
        world.respond_with(response);
        active.call(context(), json!({})).await.unwrap_err();
    }
    connector
        .rotate(key("k2", "the-second-secret"))
        .await
        .unwrap();
    connector.remove().await.unwrap();
    assert_eq!(
        active.call(context(), json!({})).await,
        Err(Error::UnknownConnector("echo".into()))
    );

    let records = hub.audit("echo", ALWAYS).await.unwrap();
    let summary: Vec<_> = records
        .iter()
        .map(|record| (record.event, &*record.key_id, record.failure.as_deref()))
        .collect();
    let expected = [
        (Event::Created, "k1", None),
        (Event::Probed, "k1", None),
        (Event::Called, "k1", None),
        (
            Event::Called,
            "k1",
            Some("the input does not fit its schema"),
        ),
        (Event::Called, "k1", Some("the response is no valid output")),
        (
            Event::Called,
            "k1",
            Some("the connector responded with 500"),
        ),
        (Event::Rotated, "k2", None),
        (Event::Removed, "k2", None),
    ];
    assert_eq!(summary, expected);
    let text = json!(records).to_string();
    assert!(
        !text.contains("secret") && !text.contains("private"),
        "{text}"
    );

    let called = &records[2];
    assert_eq!(
        (called.integration_id.as_deref(), called.subject.as_deref()),
        (Some("ext_1"), Some("u_42"))
    );
    assert!(
        called
            .request_id
            .as_ref()
            .is_some_and(|id| id.starts_with("ktc_"))
    );
    let (input, output) = (
        r#"{"text":"private input"}"#.into(),
        r#"{"text":"private output"}"#.into(),
    );
    assert_eq!(
        hub.payloads("echo", called).await,
        Ok(Some(Payloads { input, output }))
    );
    assert_eq!(hub.payloads("echo", &records[3]).await, Ok(None));
}

#[tokio::test]
async fn a_period_is_read_and_forgotten_with_its_payloads() {
    let (world, hub) = start().await;
    let active = draft(&hub, "echo").await.probe("ext_1").await.unwrap();
    for _ in 0..3 {
        world.advance(1);
        active.call(context(), json!({})).await.unwrap();
    }
    let start = NOW.as_millis() as u64;
    let times = async |period| {
        hub.audit("echo", period)
            .await
            .unwrap()
            .iter()
            .map(|record| record.at_ms - start)
            .collect::<Vec<_>>()
    };
    assert_eq!(times(start + 1..start + 3).await, [1, 2]);
    assert!(times(start + 3..start + 1).await.is_empty());

    let forgotten = hub
        .audit("echo", start + 1..start + 2)
        .await
        .unwrap()
        .remove(0);
    hub.forget_audit("echo", 0..start + 2).await.unwrap();
    assert_eq!(
        (times(ALWAYS).await, hub.payloads("echo", &forgotten).await),
        (vec![2, 3], Ok(None))
    );
}

#[tokio::test]
async fn a_call_that_is_abandoned_is_still_on_record() {
    let (world, hub) = start().await;
    let active = draft(&hub, "echo").await.probe("ext_1").await.unwrap();
    let (_gate, call) = world
        .hold(async move { active.call(context(), json!({})).await })
        .await;
    call.abort();
    call.await.unwrap_err();
    tokio::task::yield_now().await;
    let last = hub.audit("echo", ALWAYS).await.unwrap().pop().unwrap();
    assert_eq!(
        (last.event, last.failure.as_deref()),
        (Event::Called, Some("the caller stopped waiting"))
    );
}
