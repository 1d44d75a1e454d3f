//! Jobs, and their records. One record holds a job with its approvals and unsent webhooks, so they change together.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::future::try_join_all;
use hubspec_contract::digest::sha256_hex;
use hubspec_system::locked;

use super::model::Record;
use super::{Job, JobStatus, Server};
use crate::registry::Registry;
use crate::store::{Change, only, under};
use crate::{Error, Vault};

const DIRECTORY: &str = "job";
/// Keeps the ids of approvals from being used again once their jobs are forgotten.
const LAST_APPROVAL: &str = "counter/approval";

pub(super) struct Jobs {
    /// By `request_id`, so that two runs with the same one take turns.
    records: Registry<Record>,
    request_ids: Mutex<HashMap<Reference, String>>,
    last_approval: AtomicU64,
}

/// The other names by which a record is found.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Reference {
    Job(String),
    Approval(u64),
}

impl Server {
    /// The job with this id, whoever owns it.
    pub fn job(&self, id: &str) -> Result<Job, Error> {
        let mut job = self.record(id)?.job.clone();
        if job.status == JobStatus::Queued && self.0.queue.is_running(id) {
            job.status = JobStatus::Running;
        }
        Ok(job)
    }

    /// Removes the jobs that ended and last changed before `before_ms`, and have nothing left to send. Their
    /// approvals go with them, and their request ids are free again. Nothing else removes a job.
    pub async fn forget_jobs(&self, before_ms: u64) -> Result<(), Error> {
        let (jobs, vault) = (&self.0.jobs, self.vault());
        let is_old = |record: &Record| {
            record.job.status != JobStatus::Queued
                && record.job.updated_at_ms < before_ms
                && record.webhooks.is_empty()
        };
        let forget = |record: Option<&Record>| match record {
            Some(record) if is_old(record) => {
                let last = jobs.last_approval.load(Ordering::SeqCst);
                let changes = vec![
                    vault.put(LAST_APPROVAL.to_owned(), &last),
                    Change::Remove(only(&record_name(&record.job.request_id))),
                ];
                Ok((None, changes))
            }
            changed_meanwhile => Ok((changed_meanwhile.cloned(), Vec::new())),
        };
        let records = jobs.records.all();
        let old = records.iter().filter(|(_, record)| is_old(record));
        try_join_all(old.map(|(name, _)| jobs.records.update(name, vault, forget))).await?;
        jobs.records.prune();
        locked(&jobs.request_ids).retain(|_, name| jobs.records.get(name).is_some());
        self.0.queue.retain(|id| self.record(id).is_ok());
        Ok(())
    }

    /// Stores and queues `job` under a new id. If its `request_id` is taken, it gives the job that has it.
    pub(super) async fn submit(&self, mut job: Job) -> Result<Job, Error> {
        job.job_id = uuid::Uuid::new_v4().to_string();
        job.created_at_ms = self.hub().now_ms();
        let request_id = job.request_id.clone();
        let submit = |existing: Option<Record>| {
            let record = existing.unwrap_or(Record {
                job,
                ..Record::default()
            });
            let job_id = record.job.job_id.clone();
            Ok((record, job_id))
        };
        self.job(&self.replace_record(&request_id, submit).await?)
    }

    pub(super) fn record(&self, job_id: &str) -> Result<Arc<Record>, Error> {
        let found = self.0.jobs.find(&Reference::Job(job_id.to_owned()));
        found
            .filter(|record| record.job.job_id == job_id)
            .ok_or_else(|| Error::UnknownJob(job_id.to_owned()))
    }

    /// Changes a job's record in one commit.
    pub(super) async fn change_record<T>(
        &self,
        job_id: &str,
        change: impl FnOnce(&mut Record) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let request_id = self.record(job_id)?.job.request_id.clone();
        let change = |record: Option<Record>| {
            let mut record = record
                .filter(|record| record.job.job_id == job_id)
                .ok_or_else(|| Error::UnknownJob(job_id.to_owned()))?;
            let outcome = change(&mut record)?;
            Ok((record, outcome))
        };
        self.replace_record(&request_id, change).await
    }

    /// Starts what a stored record calls for, and `before` did not: a run of the job, and its new notices.
    pub(super) fn follow_up(&self, before: Option<&Record>, record: &Record) {
        let job = &record.job;
        let approvals = record.approvals.iter();
        let references = approvals
            .map(|approval| Reference::Approval(approval.id))
            .chain([Reference::Job(job.job_id.clone())]);
        locked(&self.0.jobs.request_ids)
            .extend(references.map(|reference| (reference, job.request_id.clone())));
        let is_queued = |record: &Record| record.job.status == JobStatus::Queued;
        if is_queued(record) && !before.is_some_and(is_queued) {
            self.0.queue.push(job.job_id.clone());
        }
        for webhook in &record.webhooks {
            if !before.is_some_and(|before| before.webhooks.contains(webhook)) {
                self.deliver(job, webhook.clone());
            }
        }
    }

    /// Stores what `change` makes of a record, unless that is what it was. The follow-up comes with the commit,
    /// even if the caller stops waiting, as an HTTP handler may.
    async fn replace_record<T>(
        &self,
        request_id: &str,
        change: impl FnOnce(Option<Record>) -> Result<(Record, T), Error>,
    ) -> Result<T, Error> {
        let lock = self.0.jobs.records.lock(request_id).await;
        let before = lock.current();
        let (mut after, outcome) = change(before.as_deref().cloned())?;
        if before.as_deref() != Some(&after) {
            after.job.updated_at_ms = self.hub().now_ms();
            let (server, vault) = (self.clone(), self.vault());
            let json = serde_json::to_vec(&after).map_err(Error::input)?;
            // JSON can be nested too deeply to be read back, and one such record would keep the store from opening.
            serde_json::from_slice::<Record>(&json).map_err(Error::input)?;
            let changes = vec![vault.put_bytes(record_name(request_id), &json)];
            let after = Arc::new(after);
            let stored = Some(after.clone());
            let follow_up = move || server.follow_up(before.as_deref(), &after);
            lock.commit(vault, stored, changes, follow_up).await?;
        }
        Ok(outcome)
    }
}

impl Jobs {
    pub(super) async fn load(vault: &Vault) -> Result<Self, Error> {
        let records: Vec<Record> = vault.read(under(DIRECTORY)).await?;
        let forgotten: Vec<u64> = vault.read(only(LAST_APPROVAL)).await?;
        let approvals = records.iter().flat_map(|record| &record.approvals);
        let last_approval = approvals.map(|approval| approval.id).chain(forgotten).max();
        let named = |record: Record| (record.job.request_id.clone(), record);
        Ok(Self {
            records: Registry::new(records.into_iter().map(named)),
            request_ids: Mutex::default(),
            last_approval: last_approval.unwrap_or(0).into(),
        })
    }

    pub(super) fn oldest_first(&self) -> Vec<Arc<Record>> {
        let named = self.records.all().into_iter();
        let mut records: Vec<_> = named.map(|(_, record)| record).collect();
        records.sort_by_key(|record| record.job.created_at_ms);
        records
    }

    pub(super) fn find(&self, reference: &Reference) -> Option<Arc<Record>> {
        let request_id = locked(&self.request_ids).get(reference)?.clone();
        self.records.get(&request_id)
    }

    pub(super) fn next_approval_id(&self) -> u64 {
        self.last_approval.fetch_add(1, Ordering::SeqCst) + 1
    }
}

/// The names of records are not encrypted, and a request id may hold business data.
fn record_name(request_id: &str) -> String {
    format!("{DIRECTORY}/{}", sha256_hex(request_id.as_bytes()))
}
