//! Hubs that lose or repeat something after a restart.

use hubspec_mock::MockResponse;
use hubspec_reference_hub::Purpose::{Callback, ToolCall};

use super::engine::{Change, at_api, at_op, at_sender, build_narrow_target, server};
use crate::{Expectation, TestTarget};

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let unaltered = at_op("hub.restart", async |step| step.run().await);
    let slow_rules = [
        "hub.durability",
        "hub.approval-continuation",
        "hub.callback-isolation",
    ];
    vec![
        server("survives-restarts", Expectation::conforms(), unaltered).selecting(&slow_rules, &[]),
        build_narrow_target(
            "keeps-jobs-in-memory",
            "hub.durability/accepted-job",
            forget_after_restart("/jobs"),
        ),
        build_narrow_target(
            "keeps-approvals-in-memory",
            "hub.durability/pending-approval",
            forget_after_restart("/approvals"),
        ),
        build_narrow_target(
            "keeps-decisions-in-memory",
            "hub.durability/granted-approval",
            at_op("job.play", async |mut step| {
                if step.hub.restarted.initialized() {
                    step.args["calls"] = serde_json::json!([]);
                }
                step.run().await
            }),
        ),
        build_narrow_target(
            "rebuilds-a-pending-callback-with-a-new-event-id",
            "hub.durability/pending-callback",
            at_sender(Callback, async |mut outgoing| {
                if outgoing.hub.restarted.initialized() {
                    outgoing.set("notification_event_id", "rebuilt").await;
                }
                outgoing.send().await
            }),
        ),
        build_narrow_target(
            "marks-an-approval-as-used-only-in-memory",
            "hub.durability/used-approval",
            at_op("job.play", async |step| {
                let server = step.hub.server().await;
                let approvals = server.approvals(step.get_job_id()).unwrap_or_default();
                if let Some(approval) = approvals
                    .first()
                    .filter(|_| step.hub.restarted.initialized())
                {
                    _ = server.hub().send_approved(approval.held.clone()).await;
                }
                step.run().await
            }),
        ),
        build_narrow_target(
            "resends-a-write-that-was-in-flight",
            "hub.durability/write-in-flight",
            at_sender(ToolCall, async |outgoing| {
                let repeat = outgoing.clone();
                let recovery = tokio::spawn(async move {
                    repeat.hub.restarted.wait().await;
                    repeat.send().await
                });
                let response = outgoing.send().await;
                recovery.abort();
                response
            }),
        ),
    ]
}

/// After a restart, each request whose path starts with `path` gets 404.
fn forget_after_restart(path: &'static str) -> Change {
    at_api(move |incoming| async move {
        match incoming.hub.restarted.initialized() && incoming.request.target.starts_with(path) {
            true => MockResponse::error(404, "not found").into(),
            false => incoming.forward().await.into(),
        }
    })
}
