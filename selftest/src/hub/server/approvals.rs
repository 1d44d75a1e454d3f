//! Hubs that take a bad decision, or release a call that no approval covers.

use hubspec_cases::ops::OpError;
use hubspec_contract::Secret;
use hubspec_contract::bailing::callback::Callback;
use hubspec_mock::MockResponse;
use hubspec_reference_hub::Approval;
use serde_json::{Value, json};

use super::engine::{Change, Incoming, at_api, at_op, responding, server};
use crate::{Expectation, TestTarget};

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let decision =
        |name, change| server(name, Expectation::breaks("hub.approval-decision"), change);
    let once = |name, change| server(name, Expectation::breaks("hub.approval-once"), change);
    vec![
        decision(
            "takes-any-signature-on-a-decision",
            trusting(|incoming, _| incoming.request.header("x-bailing-signature").is_some()),
        ),
        decision(
            "takes-a-decision-from-any-client",
            trusting(|incoming, _| {
                incoming
                    .hub
                    .client(|client| client.token == incoming.token())
                    .is_some()
            }),
        ),
        decision(
            "takes-a-stale-decision",
            trusting(|incoming, token| {
                let header = |name| incoming.request.header(name).unwrap_or_default();
                let (timestamp, body) = (header("x-bailing-timestamp"), &incoming.request.body);
                Callback { timestamp, body }.sign(&Secret::new(token))
                    == header("x-bailing-signature")
            }),
        ),
        decision(
            "ignores-the-args-hash-of-a-decision",
            at_api(async |mut incoming| {
                let job_id = incoming.json()["job_id"]
                    .as_str()
                    .unwrap_or_default()
                    .to_owned();
                let approvals = incoming
                    .hub
                    .server()
                    .await
                    .approvals(&job_id)
                    .unwrap_or_default();
                if let Some(approval) = approvals.first().filter(|_| !incoming.token().is_empty()) {
                    incoming.set("args_hash", approval.args_hash.clone());
                }
                incoming.forward().await.into()
            }),
        ),
        decision(
            "accepts-the-opposite-decision",
            responding("/approvals", 409, |_, _| {
                MockResponse::json(200, r#"{"ok":true}"#)
            }),
        ),
        decision(
            "refuses-a-repeated-decision",
            responding("/approvals", 200, |_, response| {
                let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
                if body["idempotent"] == true {
                    MockResponse::error(409, "decided")
                } else {
                    response
                }
            }),
        ),
        once(
            "never-uses-an-approval-up",
            releasing(|approval, call| approval.used && is_for(approval, call)),
        ),
        once(
            "releases-any-arguments",
            releasing(|approval, call| {
                says(approval, true)
                    && call["tool"] == approval.held.call().tool
                    && !is_for(approval, call)
            }),
        ),
        once(
            "releases-any-tool",
            releasing(|approval, call| {
                says(approval, true) && call["tool"] != approval.held.call().tool
            }),
        ),
        once(
            "releases-a-denied-call",
            releasing(|approval, call| says(approval, false) && is_for(approval, call)),
        ),
        server(
            "does-not-run-an-approved-job-again",
            Expectation::breaks("hub.approval-once"),
            at_op("job.play", async |step| {
                let job_id = step.args["job_id"].as_str().unwrap_or_default();
                let approvals = step
                    .hub
                    .server()
                    .await
                    .approvals(job_id)
                    .unwrap_or_default();
                match approvals.iter().any(|approval| says(approval, true)) {
                    true => Err(OpError::rejected("the job is done")),
                    false => step.run().await,
                }
            }),
        ),
    ]
}

/// A hub that also takes a decision when `is_trusted` does. That is given the token of the job's client.
fn trusting(is_trusted: fn(&Incoming, &str) -> bool) -> Change {
    at_api(move |mut incoming| async move {
        let owner = incoming.hub.owner_token(&incoming.json()).await;
        incoming.act_as(owner.filter(|token| is_trusted(&incoming, token)));
        incoming.forward().await.into()
    })
}

/// A hub that sends one request more for each call that `releases` matches with one of the job's approvals.
fn releasing(releases: fn(&Approval, &Value) -> bool) -> Change {
    at_op("job.play", move |step| async move {
        let server = step.hub.server().await;
        let approvals = server.approvals(step.args["job_id"].as_str().unwrap_or_default());
        let approvals = approvals.unwrap_or_default();
        for call in step.args["calls"].as_array().cloned().unwrap_or_default() {
            if let Some(approval) = approvals.iter().find(|approval| releases(approval, &call)) {
                _ = server.hub().send_approved(approval.held.clone()).await;
            }
        }
        step.run().await
    })
}

fn says(approval: &Approval, approved: bool) -> bool {
    approval
        .decision
        .as_ref()
        .is_some_and(|decision| decision.approved == approved)
}

fn is_for(approval: &Approval, call: &Value) -> bool {
    call["args"] == json!(approval.held.call().arguments)
}
