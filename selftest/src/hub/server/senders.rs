//! Hubs that sign, fill or repeat their callbacks and approval requests wrongly.

use hubspec_contract::digest::sha256_hex;
use hubspec_reference_hub::Purpose::{ApprovalRequest, Callback};
use hubspec_system::now;
use hubspec_wire::Response;
use serde_json::Value;

use super::engine::{Change, at_sender, server};
use crate::{Expectation, TestTarget};

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let signature = || Expectation::breaks("hub.callback-signature");
    let request = |name, change| server(name, Expectation::breaks("hub.approval-request"), change);
    // Each of these waits for real retries, so it meets only the case that shows its fault.
    let retry = |name, case: &str, change| {
        let only = [&*format!("hub.callback-retry/{case}")];
        let test_target = server(name, Expectation::breaks("hub.callback-retry"), change);
        test_target.thorough().selecting(&only, &[])
    };
    vec![
        server(
            "dates-callbacks-in-seconds",
            signature().because("timestamp-unit"),
            at_sender(Callback, async |mut outgoing| {
                outgoing.sign(now().as_secs().into(), None).await;
                outgoing.send().await
            }),
        ),
        server(
            "signs-callbacks-with-the-admin-token",
            signature(),
            at_sender(Callback, async |mut outgoing| {
                outgoing
                    .sign(now().as_millis(), Some("the-admin-token"))
                    .await;
                outgoing.send().await
            }),
        ),
        server(
            "calls-back-with-the-job-before-its-end",
            signature(),
            at_sender(Callback, async |mut outgoing| {
                outgoing.set("status", "running").await;
                outgoing.send().await
            }),
        ),
        server(
            "drops-the-query-of-a-callback-url",
            signature(),
            at_sender(Callback, async |mut outgoing| {
                outgoing.outbound.request.url.set_query(None);
                outgoing.send().await
            }),
        ),
        server(
            "calls-back-without-the-result",
            signature(),
            remove_from_callbacks("result"),
        ),
        server(
            "calls-back-without-the-error",
            signature(),
            remove_from_callbacks("error"),
        ),
        server(
            "calls-back-without-the-metadata",
            signature(),
            remove_from_callbacks("metadata"),
        ),
        retry(
            "gives-each-attempt-a-new-event-id",
            "again-after/503",
            at_sender(Callback, async |mut outgoing| {
                let request = &mut outgoing.outbound.request;
                _ = request.set_header("x-bailing-event-id", &hubspec_system::random_hex());
                outgoing.send().await
            }),
        ),
        retry("takes-429-as-final", "again-after/429", hearing(429, 400)),
        retry(
            "retries-after-a-refusal",
            "not-after/401",
            hearing(401, 500),
        ),
        retry("retries-after-204", "not-after/204", hearing(204, 500)),
        retry(
            "changes-the-body-of-a-retry",
            "again-after/500",
            at_sender(Callback, async |mut outgoing| {
                outgoing.set("sent_at", now().as_secs_f64()).await;
                outgoing.send().await
            }),
        ),
        request(
            "leaves-approval-requests-unsigned",
            at_sender(ApprovalRequest, async |mut outgoing| {
                outgoing
                    .outbound
                    .request
                    .headers
                    .remove("x-bailing-signature");
                outgoing.send().await
            }),
        ),
        request(
            "asks-for-approval-without-the-subject",
            at_sender(ApprovalRequest, async |mut outgoing| {
                outgoing.set("subject", Value::Null).await;
                outgoing.send().await
            }),
        ),
        request(
            "hashes-only-the-preview-of-the-arguments",
            at_sender(ApprovalRequest, async |mut outgoing| {
                if let Some(preview) = outgoing.json()["args"].to_string().as_bytes().get(..1000) {
                    outgoing.set("args_hash", sha256_hex(preview)).await;
                }
                outgoing.send().await
            }),
        ),
    ]
}

fn remove_from_callbacks(field: &'static str) -> Change {
    at_sender(Callback, move |mut outgoing| async move {
        outgoing.set(field, Value::Null).await;
        outgoing.send().await
    })
}

/// A hub that treats a receiver's `status` as if it were `taken_for`.
fn hearing(status: u16, taken_for: u16) -> Change {
    at_sender(Callback, move |outgoing| async move {
        let response = outgoing.send().await?;
        let status = if response.status == status {
            taken_for
        } else {
            response.status
        };
        Ok(Response { status, ..response })
    })
}
