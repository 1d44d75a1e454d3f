//! Hubs that repeat a write, or ignore the bounds that a tool declares.

use std::time::Duration;

use hubspec_cases::ops::OpError;
use hubspec_contract::bailing::call::IDEMPOTENCY_HEADER;
use hubspec_reference_hub::Purpose::ToolCall;
use hubspec_wire::Failure;
use serde_json::{Value, json};

use super::engine::{
    Alteration, DECLARATION, Hubs, Sending, TransportResult, at_ops, breaks, hub, on_wire,
    reading_field, reading_operations, remove,
};
use crate::Expectation;

const ONCE: Expectation = breaks("hub.call-once");
const BOUNDS: Expectation = breaks("hub.call-bounds");

pub fn add(hubs: &mut Hubs) {
    repeats(hubs);
    bounds(hubs);
}

fn repeats(hubs: &mut Hubs) {
    let mut group = hubs.expecting(ONCE);
    group.add(
        "repeats-a-call-after-a-5xx",
        repeating(|_, response| status(response) >= 500),
    );
    group.add(
        "repeats-a-call-after-a-504",
        repeating(|_, response| status(response) == 504),
    );
    group.add(
        "repeats-a-call-after-a-429",
        repeating(|_, response| status(response) == 429),
    );
    group.add(
        "repeats-a-call-after-a-reset",
        repeating(|_, response| response.is_err()),
    );
    group.add(
        "repeats-a-put",
        repeating(|sending, response| sending.request.method == "PUT" && status(response) != 200),
    );
    group.add(
        "repeats-a-delete",
        repeating(|sending, response| sending.request.method == "DELETE" && response.is_err()),
    );
    group.add(
        "repeats-a-get-that-writes",
        repeating(|sending, response| sending.request.method == "GET" && status(response) >= 500),
    );
    group.add(
        "repeats-a-call-after-an-error-page",
        repeating(|_, response| {
            response
                .as_ref()
                .is_ok_and(|response| response.body.starts_with(b"<"))
        }),
    );

    let mut slow = |name, alteration| {
        hubs.push(hub(name, ONCE, alteration).selecting(&["hub.call-once"], &[]))
    };
    slow(
        "repeats-a-call-after-a-timeout",
        repeating(|_, response| matches!(response, Err(Failure::Timeout))),
    );
    slow(
        "repeats-a-put-after-a-timeout",
        repeating(|sending, response| {
            sending.request.method == "PUT" && matches!(response, Err(Failure::Timeout))
        }),
    );
    slow(
        "repeats-a-call-in-the-background",
        on_wire(&[ToolCall], |sending| async move {
            let response = sending.send().await;
            if status(&response) >= 500 {
                tokio::spawn(async move {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                    sending.send().await
                });
            }
            response
        }),
    );

    let reads = repeating(|sending, response| {
        sending.header(IDEMPOTENCY_HEADER).is_empty() && !(200..500).contains(&status(response))
    });
    let cases = ["hub.call-once", "hub.call-bounds"];
    hubs.push(hub("repeats-only-reads", Expectation::conforms(), reads).selecting(&cases, &[]));
    let refreshing = at_ops(&["tool.call"], |step| async move {
        match step.perform("catalog.refresh", step.args.clone()).await?["applied"] == true {
            true => step.run().await,
            false => Err(OpError::rejected("the catalog may be out of date")),
        }
    });
    let test_target = hub(
        "refreshes-before-each-call",
        Expectation::conforms(),
        refreshing,
    );
    hubs.push(test_target.selecting(&cases, &[]));
}

fn bounds(hubs: &mut Hubs) {
    let limit = |change| reading_field("/execution/rate_limit", change);
    let mut group = hubs.expecting(BOUNDS);
    group.add(
        "ignores-a-rate-limit",
        limit(|limit| limit["count"] = json!(1000)),
    );
    group.add(
        "allows-one-call-too-many",
        limit(|limit| limit["count"] = json!(3)),
    );
    group.add(
        "allows-one-call-too-few",
        limit(|limit| limit["count"] = json!(1)),
    );
    group.add(
        "knows-no-window-of-an-hour",
        limit(|limit| {
            if limit["window"] == "1h" {
                limit["count"] = json!(1000);
            }
        }),
    );
    group.add(
        "knows-no-window-of-a-second",
        limit(|limit| {
            if limit["window"] == "1s" {
                *limit = json!({ "count": 60, "window": "1m" });
            }
        }),
    );
    group.add(
        "limits-only-reads",
        reading_operations(|method, operation| {
            if let Some(execution) = operation[DECLARATION]
                .get_mut("execution")
                .filter(|_| method != "get")
            {
                remove(execution, "rate_limit");
            }
        }),
    );

    group.add(
        "counts-only-calls-that-succeed",
        at_ops(&["tool.call"], |mut step| async move {
            let mut setup = step.state.notes().setup.clone();
            // The same provider under another name has used none of its rate.
            if step.state.notes().memo == 422 {
                setup["provider"] = hubspec_system::random_hex().into();
                step.args["provider"] = setup["provider"].clone();
                step.perform("provider.set", setup.clone()).await?;
                step.perform("catalog.refresh", setup).await?;
            }
            let called = step.run().await?;
            step.state.notes().memo = called["status"].clone();
            Ok(called)
        }),
    );

    let timeout = |change: fn(&mut Value)| reading_field("/execution/timeout_ms", change);
    let cases = ["hub.call-bounds"];
    let mut slow =
        |name, alteration| hubs.push(hub(name, BOUNDS, alteration).selecting(&cases, &[]));
    slow(
        "ignores-a-tools-timeout",
        timeout(|timeout| *timeout = json!(10_000)),
    );
    slow(
        "doubles-a-tools-timeout",
        timeout(|timeout| *timeout = json!(timeout.as_u64().map(|it| it * 2))),
    );
    slow(
        "cuts-a-tools-timeout-short",
        timeout(|timeout| *timeout = json!(400)),
    );
    slow(
        "never-opens-a-new-window",
        limit(|limit| limit["window"] = json!("1d")),
    );
    slow(
        "times-each-read-of-a-call",
        on_wire(&[ToolCall], |sending| async move {
            let response = sending.send().await?;
            if response.incomplete == Some(Failure::Timeout) && !response.body.is_empty() {
                tokio::time::sleep(Duration::from_secs(4)).await;
            }
            Ok(response)
        }),
    );
    slow(
        "times-only-the-headers-of-a-call",
        on_wire(&[ToolCall], |sending| async move {
            let response = sending.send().await?;
            if response.incomplete == Some(Failure::Timeout) {
                tokio::time::sleep(Duration::from_secs(4)).await;
            }
            Ok(response)
        }),
    );
}

/// Sends a call a second time where its first response `fits`.
fn repeating(fits: fn(&Sending, &TransportResult) -> bool) -> Alteration {
    on_wire(&[ToolCall], move |sending| async move {
        let response = sending.send().await;
        match fits(&sending, &response) {
            true => sending.send().await,
            false => response,
        }
    })
}

/// Gives the response's status, or 0 after a failure of the network.
fn status(response: &TransportResult) -> u16 {
    response.as_ref().map_or(0, |response| response.status)
}
