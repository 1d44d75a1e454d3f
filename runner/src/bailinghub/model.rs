//! The call path `model`: a job runs in the hub's own model loop, and the adapter responds as its model.

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

use hubspec_cases::ops::OpError;
use hubspec_cases::ops::server::{Ending, ModelCall};
use hubspec_system::locked;
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout};

use super::BailingHub;
use super::api::{has_ended, reject_idle_job};
use super::mock_model::{Conversation, MockModel};
use super::outcome::check_crash;

/// How long the hub may take to ask its model. An op has 30 s.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(25);
const JOB_START_DELAY: Duration = Duration::from_secs(1);
const BOOT_RECOVERY_DELAY: Duration = Duration::from_millis(2500);
/// The limit of the pause between two reads of a job's status.
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(400);

pub(super) struct ModelPath {
    pub(super) mock: MockModel,
    credential: OnceCell<String>,
    admission: tokio::sync::Mutex<()>,
    /// The ids of the jobs that were running at a kill.
    interrupted_jobs: Mutex<HashSet<String>>,
}

impl ModelPath {
    pub(super) async fn start() -> std::io::Result<Self> {
        Ok(Self {
            mock: MockModel::start().await?,
            credential: OnceCell::new(),
            admission: Default::default(),
            interrupted_jobs: Mutex::default(),
        })
    }

    /// The `target_config` of the route with this name.
    pub(super) async fn build_target_config(
        &self,
        hub: &BailingHub,
        route: &str,
    ) -> Result<Value, OpError> {
        let create = async || {
            let name = hub.names.qualify_name("model")?;
            let credential = json!({ "name": name, "kind": "chat", "base_url": self.mock.get_url(), "api_key": "unused" });
            hub.api
                .post("/admin/api/credentials", credential)
                .await
                .map(|_| name)
        };
        let credential = self.credential.get_or_try_init(create).await?;
        Ok(json!({ "credential": credential, "model": route, "streaming": false }))
    }

    /// Notes the jobs that a kill will interrupt. Queued jobs first get time to start, so that each run kills them
    /// in the same state.
    pub(super) async fn prepare_kill(&self, hub: &BailingHub) -> Result<(), OpError> {
        tokio::time::sleep(JOB_START_DELAY).await;
        let jobs = hub.api.list("/admin/api/runs?status=running").await?;
        let running = jobs.iter().filter(|job| job["status"] == "running");
        let ids = running.filter_map(|job| job["job_id"].as_str());
        locked(&self.interrupted_jobs).extend(ids.map(str::to_owned));
        Ok(())
    }

    /// Waits until the hub's recovery has run, 2 s after its start. That queues each running job again, also a new one.
    pub(super) async fn wait_for_boot_recovery(&self) {
        tokio::time::sleep(BOOT_RECOVERY_DELAY).await;
    }

    /// Runs `start_job` while no other is being started, and waits until that job asks the model. The hub starts a
    /// job at once only if its scheduler is idle, and else starts two a second.
    pub(super) async fn admit_job(
        &self,
        hub: &BailingHub,
        start_job: impl Future<Output = Result<String, OpError>>,
    ) -> Result<String, OpError> {
        let _lock = self.admission.lock().await;
        let job_id = start_job.await?;
        self.play(hub, &job_id, &[], None).await.map(|()| job_id)
    }

    /// Makes `calls` in one response of the model, waits until the hub has handled them, and then ends the job if
    /// there is an `ending`.
    pub(super) async fn play(
        &self,
        hub: &BailingHub,
        job_id: &str,
        calls: &[ModelCall],
        ending: Option<Ending>,
    ) -> Result<(), OpError> {
        let job = hub.api.get_job(job_id).await?;
        if has_ended(&job) {
            return Err(reject_idle_job());
        }
        let conversation = Conversation {
            route: hub.api.text(&job["dispatch"], "route_key")?,
            input: hub.api.text(&job, "input")?,
        };
        let wait = || self.wait_for_hub(hub, job_id, &conversation);
        let take = || {
            self.mock
                .take_request(&conversation)
                .ok_or_else(reject_idle_job)
        };
        // An interrupted job waits up to 120 s for the killed process's lock. How long is too long is the case's
        // verdict, so this op does not wait for it.
        if locked(&self.interrupted_jobs).contains(job_id) {
            let request = timeout(MAX_POLL_INTERVAL, self.mock.wait_for_request(&conversation));
            request.await.map_err(|_| reject_idle_job())?;
        }
        let mut last_result = wait().await?.ok_or_else(reject_idle_job).map(Some)?;
        if !calls.is_empty() {
            take()?.respond_with_calls(calls);
            last_result = wait().await?;
            last_result.as_deref().map_or(Ok(()), check_crash)?;
        }
        if let (Some(ending), Some(_)) = (ending, last_result) {
            take()?.respond_with_ending(ending);
            wait().await?;
        }
        Ok(())
    }

    /// Waits until the hub asks the model, and gives the last tool result of that request. It gives `None` once the
    /// job has ended, which the hub also does on its own after a write with an unknown outcome.
    async fn wait_for_hub(
        &self,
        hub: &BailingHub,
        job_id: &str,
        conversation: &Conversation,
    ) -> Result<Option<String>, OpError> {
        let deadline = Instant::now() + REQUEST_TIMEOUT;
        let mut interval = MAX_POLL_INTERVAL / 8;
        while Instant::now() < deadline {
            if let Ok(text) = timeout(interval, self.mock.wait_for_request(conversation)).await {
                return Ok(Some(text));
            }
            if has_ended(&hub.api.get_job(job_id).await?) {
                return Ok(None);
            }
            interval = MAX_POLL_INTERVAL.min(interval * 2);
        }
        Err(hub.api.lose(
            "has not asked the mock model for a job within 25 s. Set `concurrency` in its config.json to 256.",
        ))
    }
}
