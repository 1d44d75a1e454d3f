//! One run of a job, by a worker of the product.

use std::collections::HashMap;

use hubspec_contract::bailing::catalog::Tool;
use serde_json::{Map, Value};

use super::model::Webhook;
use super::{Approval, Job, JobCall, JobStatus, Server};
use crate::{Caller, Error, StoreError, ToolCall};

/// A job that one worker has to itself. If it is dropped before [`Self::finish`], the job is queued again.
#[derive(Debug)]
pub struct RunningJob {
    server: Server,
    job: Job,
    approved: Vec<Approval>,
}

impl Server {
    /// Waits for the job that has been queued longest. It is safe to cancel.
    pub async fn next_job(&self) -> RunningJob {
        loop {
            if let Some(running) = self.take_job(&self.0.queue.pop().await) {
                return running;
            }
        }
    }

    /// Takes the job with this id, if it is queued and no other worker has it.
    pub fn take_job(&self, id: &str) -> Option<RunningJob> {
        if !self.0.queue.start(id) {
            return None;
        }
        let Some(record) = self
            .record(id)
            .ok()
            .filter(|record| record.job.status == JobStatus::Queued)
        else {
            self.release(id);
            return None;
        };
        let approvals = record.approvals.iter();
        Some(RunningJob {
            server: self.clone(),
            job: Job {
                status: JobStatus::Running,
                ..record.job.clone()
            },
            approved: approvals.filter(|it| it.is_usable()).cloned().collect(),
        })
    }

    /// Lets go of a job. Another worker may have passed it over meanwhile, so one that is still due is queued again.
    fn release(&self, id: &str) {
        self.0.queue.stop(id);
        let record = self.record(id);
        if record.is_ok_and(|record| record.job.status == JobStatus::Queued) {
            self.0.queue.push(id.to_owned());
        }
    }
}

impl RunningJob {
    /// The job, as it was when this run began.
    pub fn job(&self) -> &Job {
        &self.job
    }

    /// The calls that were approved before this run, and not yet made. Tell the model to make them unchanged.
    pub fn approved_calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.approved.iter().map(|approval| approval.held.call())
    }

    /// The tools that the job's route and subject allow.
    pub fn tools(&self) -> Vec<Tool> {
        let hub = self.server.hub();
        let listed = |(provider, caller): (String, Caller)| hub.tools(&provider, &caller).ok();
        let mut tools: Vec<_> = self
            .sources()
            .into_iter()
            .filter_map(listed)
            .flatten()
            .collect();
        let mut namesakes = HashMap::new();
        for tool in &tools {
            *namesakes.entry(tool.name.clone()).or_insert(0) += 1;
        }
        tools.retain(|tool| namesakes[&tool.name] == 1);
        tools
    }

    /// Calls a tool for the job's subject. A call that needs approval is sent only if it has one, which it uses up.
    ///
    /// A write that is not declared idempotent is sent once in a job. Its repeat gives [`Error::AlreadySent`].
    pub async fn call_tool(
        &self,
        tool: &str,
        arguments: Map<String, Value>,
    ) -> Result<JobCall, Error> {
        let hub = self.server.hub();
        let mut sources = self.sources();
        sources.retain(|(provider, caller)| hub.offers(provider, tool, caller));
        let Ok([(provider, caller)]) = <[_; 1]>::try_from(sources) else {
            return Err(Error::UnknownTool(tool.to_owned()));
        };
        let mut call = ToolCall {
            provider,
            tool: tool.to_owned(),
            arguments,
            job: self.job.job_id.clone(),
            caller,
        };
        // An approval is for one request, which must not depend on the order in which a model writes the keys.
        call.arguments.sort_keys();
        call.arguments
            .values_mut()
            .for_each(Value::sort_all_objects);
        let checked = hub.check_call(call)?;
        self.server.send_call(checked, &self.job.client).await
    }

    /// As [`Self::call_tool`], with the `arguments` as the model wrote them. They must be one JSON object.
    pub async fn call_tool_with_json(&self, tool: &str, arguments: &str) -> Result<JobCall, Error> {
        let arguments = serde_json::from_str(arguments).map_err(Error::input)?;
        self.call_tool(tool, arguments).await
    }

    /// Ends the job with a result or an error, and sends its callback.
    ///
    /// The job is queued again if a call was approved during this run and has not been made.
    pub async fn finish(self, outcome: Result<Map<String, Value>, String>) -> Result<(), Error> {
        // The job stays taken until its end is stored, even if the caller stops waiting.
        let storing = tokio::spawn(async move { self.store_end(outcome).await });
        storing.await.map_err(StoreError::unavailable)?
    }

    async fn store_end(&self, outcome: Result<Map<String, Value>, String>) -> Result<(), Error> {
        let now_ms = self.server.hub().now_ms();
        let ending = self.server.change_record(&self.job.job_id, |record| {
            let job = &mut record.job;
            (job.status, job.result, job.error) = match outcome {
                Ok(result) => (JobStatus::Done, Some(result), None),
                Err(error) => (JobStatus::Error, None, Some(error)),
            };
            job.updated_at_ms = now_ms;
            record.webhooks.extend(Webhook::callback(job));
            let is_news =
                |approval: &Approval| approval.is_usable() && !self.approved.contains(approval);
            if record.approvals.iter().any(is_news) {
                job.status = JobStatus::Queued;
            }
            Ok(())
        });
        ending.await
    }

    /// Each provider of the job's route, with the caller that the job is there.
    fn sources(&self) -> Vec<(String, Caller)> {
        let route = self.server.0.settings.routes.get(&self.job.route);
        let sources = route.iter().flat_map(|route| &route.sources);
        sources
            .map(|source| {
                let caller = Caller {
                    subject: self.job.subject.clone(),
                    scopes: Some(source.scopes.clone()),
                };
                (source.provider.clone(), caller)
            })
            .collect()
    }
}

impl Drop for RunningJob {
    fn drop(&mut self) {
        self.server.release(&self.job.job_id);
    }
}
