//! `job.play`, and the call path `executor`: the adapter claims a job, and makes its calls through the hub.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use hubspec_cases::ops::hub::Done;
use hubspec_cases::ops::server::{Ending, JobPlay, ModelArguments};
use hubspec_cases::ops::{ErrorKind, OpError};
use hubspec_contract::Secret;
use hubspec_system::locked;
use serde_json::{Map, Value, json};
use tokio::sync::OnceCell;

use super::BailingHub;
use super::api::{Api, has_ended, reject_idle_job};
use super::outcome::check_crash;

/// How often a request is sent that MySQL may reject with a deadlock, or respond while a row is locked.
const ATTEMPTS: u32 = 8;
const PAUSE: Duration = Duration::from_millis(15);
const TARGETS: &str = "/admin/api/targets";

#[derive(Default)]
pub(super) struct Jobs {
    target: OnceCell<String>,
    /// The work items that have been claimed and not yet ended, by job id.
    claimed: Mutex<HashMap<String, Arc<Value>>>,
    claiming: tokio::sync::Mutex<()>,
}

impl BailingHub {
    pub(super) async fn play(&self, op: JobPlay) -> Result<Done, OpError> {
        if let Some(model) = &self.model {
            model.play(self, &op.job_id, &op.calls, op.end).await?;
            return Ok(Done {});
        }
        let item = self.claim(&op.job_id).await?;
        let calls = op.calls.iter().map(async |call| match &call.arguments {
            ModelArguments::Parsed(args) => self.invoke(&item, &call.tool, args).await,
            ModelArguments::Raw(_) => Err(super::unsupported("raw_args need --call-path model")),
        });
        for called in join_all(calls).await {
            if let Some(error) = called
                .err()
                .filter(|error| error.kind != ErrorKind::Refused)
            {
                return Err(error);
            }
        }
        if let Some(ending) = op.end {
            self.end(&op.job_id, ending).await?;
        }
        Ok(Done {})
    }

    /// The executor target of all this run's routes. It is also the executor's id.
    pub(super) async fn target(&self) -> Result<&str, OpError> {
        let create = async || {
            let name = self.names.qualify_name("executor")?;
            let target = json!({ "name": name, "kind": "executor", "stateless": true });
            // Routes are checked against the hub's cache of targets. Its reload after a save can fail silently.
            for attempt in 1..=ATTEMPTS {
                self.api.post(TARGETS, target.clone()).await?;
                if self
                    .api
                    .list(TARGETS)
                    .await?
                    .iter()
                    .any(|row| row["name"] == name)
                {
                    break;
                }
                tokio::time::sleep(PAUSE * attempt).await;
            }
            Ok::<_, OpError>(name)
        };
        Ok(self.jobs.target.get_or_try_init(create).await?)
    }

    /// The work item of a job. The hub hands out its oldest job, so those of other cases are kept for them.
    pub(super) async fn claim(&self, job_id: &str) -> Result<Arc<Value>, OpError> {
        let claimed = || locked(&self.jobs.claimed).get(job_id).cloned();
        if let Some(item) = claimed() {
            return Ok(item);
        }
        let mut misses = 0;
        while misses < ATTEMPTS {
            let turn = self.jobs.claiming.lock().await;
            if let Some(item) = claimed() {
                return Ok(item);
            }
            match claim_next(&self.api, self.target().await?).await? {
                Some(item) => {
                    let id = self.api.text(&item, "job_id")?;
                    locked(&self.jobs.claimed).insert(id, item.into());
                }
                None => {
                    drop(turn);
                    if has_ended(&self.api.get_job(job_id).await?) {
                        break;
                    }
                    misses += 1;
                    tokio::time::sleep(PAUSE * misses).await;
                }
            }
        }
        claimed().ok_or_else(reject_idle_job)
    }

    /// Makes one tool call of a job, and gives the hub's response.
    pub(super) async fn invoke(
        &self,
        item: &Value,
        tool: &str,
        arguments: &Map<String, Value>,
    ) -> Result<Value, OpError> {
        if item["tools"].is_null() {
            return Err(OpError::rejected("the job has no tools"));
        }
        // The path is not taken from the work item, so that no response can send the token to another host.
        let path = format!("/jobs/{}/tools/invoke", self.api.text(item, "job_id")?);
        let token = Secret::new(self.api.text(&item["tools"], "tool_token")?);
        let call = json!({ "tool": tool, "arguments": arguments });
        let response = self.api.send_as(Some(&token), &path, Some(call)).await?;
        if response["status"] == 0 {
            check_crash(response["text"].as_str().unwrap_or_default())?;
        }
        Ok(response)
    }

    pub(super) async fn end(&self, job_id: &str, ending: Ending) -> Result<(), OpError> {
        let item = locked(&self.jobs.claimed)
            .remove(job_id)
            .unwrap_or_default();
        let mut result = match ending {
            Ending::Done { text } => json!({ "ok": true, "output": { "text": text } }),
            Ending::Error { text } => json!({ "ok": false, "error": text }),
        };
        result["claim_token"] = item["claim_token"].clone();
        report(&self.api, job_id, result).await
    }
}

/// Claims the oldest queued job of `target`, if there is one.
pub(super) async fn claim_next(api: &Api, target: &str) -> Result<Option<Value>, OpError> {
    let claim = json!({ "executor_id": target, "targets": [target], "wait_ms": 0 });
    let mut response = post_despite_deadlocks(api, "/executor/claim", claim).await?;
    Ok(Some(response["job"].take()).filter(Value::is_object))
}

/// Ends a claimed job.
pub(super) async fn report(api: &Api, job_id: &str, mut result: Value) -> Result<(), OpError> {
    result["job_id"] = job_id.into();
    post_despite_deadlocks(api, "/executor/result", result)
        .await
        .map(drop)
}

/// The hub renews an executor's leases in the background, which can deadlock with its other updates of those jobs.
/// MySQL then undoes the statement and the hub responds with 500. An executor is expected to try again.
async fn post_despite_deadlocks(api: &Api, path: &str, body: Value) -> Result<Value, OpError> {
    for attempt in 1..ATTEMPTS {
        match api.post(path, body.clone()).await {
            Err(error) if error.kind == ErrorKind::Crashed => {
                tokio::time::sleep(PAUSE * attempt).await
            }
            response => return response,
        }
    }
    api.post(path, body).await
}
