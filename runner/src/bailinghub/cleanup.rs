//! Removes the objects of a run. It finds them in the hub's own lists, so it also serves for a run that crashed.
//!
//! The hub's API cannot delete jobs, approvals or audit records. The jobs are ended and the approvals denied.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use hubspec_cases::ops::server::Ending;
use hubspec_cases::ops::{ErrorKind, OpError};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::api::Api;
use super::jobs::{claim_next, report};
use super::mock_model::MockModel;

const AT_ONCE: usize = 8;
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The hub starts a queued job of its model loop at least this often.
const SCHEDULER_INTERVAL: Duration = Duration::from_millis(600);

/// Each kind of object: its list, the field that has the adapter's name for it, and the field that deletes it.
/// The target goes last, since the next run needs it to end the jobs if this clean-up is cut short.
const KINDS: [(&str, &str, &str); 7] = [
    ("chat-entries", "name", "entry_key"),
    ("routes", "route_key", "route_key"),
    ("clients", "app_id", "app_id"),
    ("tool-providers", "name", "name"),
    ("credentials", "name", "name"),
    ("executors", "executor_id", "executor_id"),
    ("targets", "name", "name"),
];

/// Removes every object whose name `is_selected` takes.
pub(super) async fn sweep(
    api: &Api,
    is_selected: &(dyn Fn(&str) -> bool + Sync),
) -> Result<(), OpError> {
    let has_selected = |row: &Value, field: &str| row[field].as_str().is_some_and(is_selected);
    for target in api.list("/admin/api/targets").await? {
        if has_selected(&target, "name") {
            end_jobs(api, &api.text(&target, "name")?).await?;
        }
    }
    deny_approvals(api, |approval| has_selected(approval, "provider")).await?;
    for (kind, name_field, key_field) in KINDS {
        let mut rows = api.list(&format!("/admin/api/{kind}")).await?;
        rows.retain(|row| has_selected(row, name_field));
        let delete = async |row: Value| {
            let key = api.text(&row, key_field)?;
            api.delete(&format!("/admin/api/{kind}/{key}")).await
        };
        for_each(rows, delete).await?;
    }
    Ok(())
}

/// How the adapter ends a job that no case has ended.
pub(super) fn build_ending() -> Ending {
    let text = "The check has ended.".to_owned();
    Ending::Done { text }
}

/// Ends the jobs of the model loop, until no more ask `model`.
pub(super) async fn end_model_jobs(model: &MockModel) {
    loop {
        let requests = model.take_all_requests();
        if requests.is_empty() {
            return;
        }
        for request in requests {
            request.respond_with_ending(build_ending());
        }
        sleep(SCHEDULER_INTERVAL).await;
    }
}

/// Waits until none of hubspec's callbacks and approval requests has one of `statuses`, for at most `timeout`.
/// Releases before 0.9.4 do not store them.
pub(super) async fn wait_for_outbox(
    api: &Api,
    statuses: &[&str],
    timeout: Duration,
) -> Result<(), OpError> {
    let deadline = Instant::now() + timeout;
    let is_own = |event: &Value| {
        event["request_id"]
            .as_str()
            .is_some_and(|id| id.starts_with("hubspec"))
    };
    for status in statuses {
        for kind in ["callback", "approval-notification"] {
            let path = format!("/admin/api/notification-outbox?kind={kind}&status={status}");
            while let Some(events) = api.get_optional(&path).await?["items"].as_array()
                && events.iter().any(is_own)
                && Instant::now() < deadline
            {
                sleep(POLL_INTERVAL).await;
            }
        }
    }
    Ok(())
}

/// Denies an approval. One that has been decided already is left as it is.
pub(super) async fn deny_approval(api: &Api, id: u64) -> Result<(), OpError> {
    match api
        .post(&format!("/admin/api/tool-approvals/{id}/deny"), json!({}))
        .await
    {
        Err(error) if error.kind != ErrorKind::Refused => Err(error),
        _ => Ok(()),
    }
}

/// Denies the pending approvals that fit `predicate`. Releases 0.10.0 to 0.12.3 cannot list them.
async fn deny_approvals(api: &Api, predicate: impl Fn(&Value) -> bool) -> Result<(), OpError> {
    let mut denied = BTreeSet::new();
    // The hub lists only the 50 newest.
    loop {
        let listed = api
            .get_optional("/admin/api/tool-approvals?status=pending")
            .await?;
        let pending = listed
            .as_array()
            .into_iter()
            .flatten()
            .filter(|it| predicate(it));
        let ids = pending.filter_map(|approval| approval["id"].as_u64());
        let ids = Vec::from_iter(ids.filter(|id| denied.insert(*id)));
        if ids.is_empty() {
            return Ok(());
        }
        for_each(ids, |id| deny_approval(api, id)).await?;
    }
}

/// Ends the jobs of `target`. Only a claimed job can be ended, and one may wait for another to end.
async fn end_jobs(api: &Api, target: &str) -> Result<(), OpError> {
    let mut ended = BTreeSet::new();
    loop {
        let status = api.get("/admin/api/dispatch-status").await?;
        let leases = status["leases"].as_array().into_iter().flatten();
        let mut jobs: Vec<Value> = leases
            .filter(|job| job["target"] == target)
            .cloned()
            .collect();
        if jobs.is_empty() {
            while let Some(job) = claim_next(api, target).await? {
                jobs.push(job);
            }
        }
        // A hub that does not let a job end must not keep the adapter here.
        jobs.retain(|job| {
            ended.insert((job["job_id"].to_string(), job["claim_token"].to_string()))
        });
        if jobs.is_empty() {
            return Ok(());
        }
        let end =
            async |job: Value| report(api, &api.text(&job, "job_id")?, json!({ "ok": true })).await;
        for_each(jobs, end).await?;
    }
}

async fn for_each<T, F>(rows: Vec<T>, action: impl Fn(T) -> F) -> Result<(), OpError>
where
    F: Future<Output = Result<(), OpError>>,
{
    stream::iter(rows)
        .map(Ok)
        .try_for_each_concurrent(AT_ONCE, action)
        .await
}
