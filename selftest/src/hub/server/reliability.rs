//! Hubs that are wrong under repeats, concurrency or revocation, or in their audit records.

use std::sync::Arc;

use hubspec_cases::ops::OpError;
use hubspec_mock::MockResponse;
use hubspec_reference_hub::Purpose::Callback;
use hubspec_reference_hub::{CallOutcome, Caller, ToolCall};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::engine::{
    Change, Step, at_api, at_op, at_sender, build_narrow_target, responding, server,
};
use crate::{Expectation, TestTarget};

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let faulty = |name, rule, change| server(name, Expectation::breaks(rule), change);
    let one_sender = Arc::new(Mutex::new(()));
    vec![
        build_narrow_target(
            "repeats-a-write-that-succeeded",
            "hub.write-journal/in-turn/post/200",
            resend_after(CallOutcome::Status(200)),
        ),
        faulty(
            "repeats-a-write-with-an-unknown-outcome",
            "hub.write-journal",
            resend_after(CallOutcome::Unknown),
        ),
        build_narrow_target(
            "journals-a-write-without-its-arguments",
            "hub.write-journal/distinct-writes",
            at_op("job.play", async |mut step| {
                step.args["calls"][0]["args"] = json!({});
                step.run().await
            }),
        ),
        build_narrow_target(
            "crashes-on-a-concurrent-run",
            "hub.api-race/same-request-id",
            race_runs(|| None),
        ),
        build_narrow_target(
            "starts-two-jobs-for-concurrent-runs",
            "hub.api-race/same-request-id",
            race_runs(|| Some(hubspec_system::random_hex())),
        ),
        build_narrow_target(
            "accepts-both-of-two-decisions",
            "hub.api-race/opposite-decisions",
            responding("/approvals", 409, |_, _| MockResponse::json(200, "{}")),
        ),
        build_narrow_target(
            "drops-an-approval-that-is-granted-during-a-run",
            "hub.approval-continuation",
            drop_early_approvals(),
        ),
        faulty(
            "authenticates-a-disabled-client",
            "hub.api-revocation",
            at_op("client.update", async |mut step| {
                step.args["enabled"] = Value::Null;
                step.run().await
            }),
        ),
        faulty(
            "caches-a-replaced-token",
            "hub.api-revocation",
            at_api(async |mut incoming| {
                if let Some(created) = incoming.hub.client(|it| it.token == incoming.token()) {
                    let current = incoming.hub.server().await.get_client(&created.name).ok();
                    incoming.act_as(current.map(|it| it.token.expose().to_owned()));
                }
                incoming.forward().await.into()
            }),
        ),
        build_narrow_target(
            "sends-callbacks-in-turn",
            "hub.callback-isolation/callback",
            at_sender(Callback, move |outgoing| {
                let one_sender = one_sender.clone();
                async move {
                    let _lock = one_sender.lock().await;
                    outgoing.send().await
                }
            }),
        ),
        build_narrow_target(
            "audits-no-status",
            "hub.call-audit/write",
            edit_audit(|record, _| record["outcome"] = Value::Null),
        ),
        build_narrow_target(
            "audits-no-held-call",
            "hub.call-audit/held",
            edit_audit(|record, _| *record = json!({})),
        ),
        build_narrow_target(
            "audits-sensitive-arguments",
            "hub.call-audit/sensitive/held",
            edit_audit(|record, held_args| record["args"] = held_args.to_string().into()),
        ),
        server(
            "audits-in-lines-of-text",
            Expectation::conforms(),
            edit_audit(|record, _| {
                *record = format!("{} gave {}", record["tool"], record["outcome"]["status"]).into()
            }),
        )
        .sparing(&["hub.call-audit"], &["slow"]),
    ]
}

/// A hub that sends a job's repeated call again if the first one had this `outcome`.
fn resend_after(outcome: CallOutcome) -> Change {
    at_op("job.play", move |step| async move {
        let server = step.hub.server().await;
        let calls = server.list_calls(step.get_job_id()).unwrap_or_default();
        if let Some(earlier) = calls.into_iter().find(|call| call.outcome == outcome)
            && let Some(arguments) = step.args["calls"][0]["args"].as_object()
        {
            let call = ToolCall {
                provider: earlier.provider,
                tool: earlier.tool,
                arguments: arguments.clone(),
                job: step.get_job_id().to_owned(),
                caller: Caller::default(),
            };
            _ = server.hub().call_tool(call).await;
        }
        step.run().await
    })
}

/// A hub where a run that overlaps another gets the `request_id` that `rename` gives, or else a 500.
fn race_runs(rename: fn() -> Option<String>) -> Change {
    let in_progress = Arc::new(Mutex::new(()));
    at_api(move |mut incoming| {
        let in_progress = in_progress.clone();
        async move {
            let lock = in_progress.try_lock();
            if lock.is_err() {
                match rename() {
                    Some(request_id) => incoming.set("request_id", request_id),
                    None => return MockResponse::error(500, "duplicate key").into(),
                }
            }
            incoming.forward().await.into()
        }
    })
}

/// A hub that runs the job again, and no longer finds the approval that came before the first run ended.
fn drop_early_approvals() -> Change {
    let lost_jobs = Arc::new(Mutex::new(Vec::new()));
    at_op("job.play", move |mut step| {
        let lost_jobs = lost_jobs.clone();
        async move {
            let (job_id, mut lost_jobs) = (step.get_job_id().to_owned(), lost_jobs.lock().await);
            let approvals = step
                .hub
                .server()
                .await
                .approvals(&job_id)
                .unwrap_or_default();
            if lost_jobs.contains(&job_id) {
                step.args["calls"] = json!([]);
            } else if step.args["end"].is_object()
                && approvals.iter().any(|it| it.decision.is_some())
            {
                lost_jobs.push(job_id);
            }
            step.run().await
        }
    })
}

/// `edit` changes each audit record. It is also given the arguments of the job's held calls.
fn edit_audit(edit: fn(&mut Value, &Value)) -> Change {
    at_op("job.audit", move |step: Step| async move {
        let approvals = step.hub.server().await.approvals(step.get_job_id());
        let approvals = approvals.map_err(OpError::rejected)?;
        let held_args = approvals
            .iter()
            .map(|it| json!(it.held.call().arguments))
            .collect();
        let mut result = step.run().await?;
        for record in result["records"].as_array_mut().into_iter().flatten() {
            edit(record, &held_args);
        }
        Ok(result)
    })
}
