//! `hub.call-result`.

use std::time::Duration;

use hubspec_mock::{Delivery, MockResponse, Reply};
use serde_json::json;

use super::engine::{
    Attempted, Cases, Context, Control, PLAIN_CALL, Provider, Tool, call_until_it_times_out,
};
use super::rules;
use crate::ops::hub::Called;
use crate::{CheckResult, Verdict};

const MAX_RESPONSE_BYTES: usize = 5 * 1024 * 1024;
const BODY: &str = r#"{"order":"A7","state":"shipped"}"#;

/// A 200 is reported as a success. The rule does not apply to an adapter that gives no `ok`.
static SUCCESS: Control = Control {
    rule: &rules::CALL_RESULT,
    name: "reports-success",
    depends_on: Some(&PLAIN_CALL),
    check: |hub| Box::pin(check_plain_success(hub)),
};

pub fn add(cases: &mut Cases) {
    cases.add_control(&SUCCESS);
    let mut group = cases.for_rule(&rules::CALL_RESULT).depends_on(&SUCCESS);
    let respond = |status| MockResponse::json(status, BODY);
    let text = MockResponse::new(200, "shipped").with_header("content-type", "text/plain");
    let padded = |size, chunked| respond(200).padded_to(size, chunked).into();
    let cut_short = respond(200).delivered(Delivery::CutShort);
    // Each row has a name, the provider's reply, and the expected `ok`.
    let for_reads_and_writes = [
        ("201", respond(201).into(), true),
        ("204", MockResponse::new(204, "").into(), true),
        ("403", respond(403).into(), false),
        ("500", respond(500).into(), false),
        ("cut-short", cut_short.into(), false),
        ("reset", Reply::Reset, false),
    ];
    let for_reads = [
        ("text", text.into(), true),
        ("300", respond(300).into(), false),
        ("404", respond(404).into(), false),
        ("429", respond(429).into(), false),
        ("503", respond(503).into(), false),
        ("size/max", padded(MAX_RESPONSE_BYTES, false), true),
        (
            "size/declared",
            padded(MAX_RESPONSE_BYTES + 1, false),
            false,
        ),
        ("size/chunked", padded(MAX_RESPONSE_BYTES + 1, true), false),
    ];
    let reads = for_reads_and_writes.iter().cloned().chain(for_reads);
    let writes = for_reads_and_writes.iter().cloned();
    let rows = (reads.map(|row| ("GET", row))).chain(writes.map(|row| ("POST", row)));
    for (method, (name, reply, expected_ok)) in rows {
        let sent = format!("a {method} whose response is the mock's `{name}`");
        let id = format!("{}/{name}", method.to_lowercase());
        group.add_sending(id, sent, async move |hub| {
            let attempted = call_tool(&hub, method, reply).await?;
            Ok(check_ok(&attempted, expected_ok))
        });
    }
    group.slow(true).add("get/late-body", check_late_body);
}

fn build_tool(method: &'static str) -> Tool {
    Tool::new(method, "/orders").parameter("query", "note", "string")
}

async fn call_tool(
    hub: &Context,
    method: &'static str,
    reply: Reply,
) -> Result<Attempted, Verdict> {
    let provider = Provider::with_tools(hub, &[build_tool(method)]).await?;
    provider.respond_to_calls(reply);
    let attempted = provider.call_with(json!({ "note": "a" })).await?;
    match attempted.requests.is_empty() {
        true => Err(attempted.was_sent()),
        false => Ok(attempted),
    }
}

async fn check_plain_success(hub: Context) -> CheckResult {
    let attempted = call_tool(&hub, "GET", MockResponse::json(200, BODY).into()).await?;
    Ok(match attempted.outcome {
        Ok(Called::Sent { ok: None, .. }) => Verdict::skip("the adapter's tool.call gives no `ok`"),
        _ => check_ok(&attempted, true).sent("a GET whose response is 200"),
    })
}

async fn check_late_body(hub: Context) -> CheckResult {
    let stalled = MockResponse::json(200, BODY).delivered(Delivery::Stall);
    let (timeout, grace) = (Duration::from_millis(500), Duration::from_secs(3));
    let (tool, args) = (build_tool("GET"), json!({}));
    let (_, attempted, _) =
        call_until_it_times_out(&hub, tool, args, stalled.into(), timeout, grace).await?;
    Ok(match attempted.requests.len() {
        0 => attempted.was_sent(),
        1 => check_ok(&attempted, false).sent("a GET whose 200 has no body within `timeout_ms`"),
        _ => Verdict::skip("the hub repeated the read, and then got a complete response"),
    })
}

/// A rejection, or a result without `ok`, does not tell the model that the call succeeded.
fn check_ok(attempted: &Attempted, expected_ok: bool) -> Verdict {
    let actual_ok = matches!(attempted.outcome, Ok(Called::Sent { ok: Some(true), .. }));
    let describe = |ok| if ok { "a success" } else { "a failure" };
    Verdict::check(
        actual_ok == expected_ok,
        format!("{} to be reported", describe(expected_ok)),
        describe(actual_ok),
    )
}
