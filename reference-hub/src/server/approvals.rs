//! Approvals: a held call asks for one, a person decides it, and one call uses it up.

use std::sync::Arc;

use hubspec_contract::digest::sha256_hex;
use serde_json::{Map, Value};

use super::jobs::Reference;
use super::model::{Record, Webhook};
use super::{Approval, Decision, JobStatus, Server};
use crate::{Error, HeldCall};

/// A model that keeps asking must not flood the people who approve.
const MAX_APPROVALS_OF_A_JOB: usize = 100;

/// What the approvals of a job say of a held call.
pub(super) enum Standing {
    Released(u64),
    Pending(u64),
    Denied(u64),
}

impl Server {
    /// The approvals that a job has asked for, oldest first.
    pub fn approvals(&self, job_id: &str) -> Result<Vec<Approval>, Error> {
        Ok(self.record(job_id)?.approvals.clone())
    }

    /// Decides an approval, and queues its job again if the call is approved. Your product checks who may decide.
    ///
    /// It gives false for a repeat of the decision, which changes nothing. Any other second decision is rejected.
    pub async fn decide(&self, id: u64, decision: Decision) -> Result<bool, Error> {
        let (record, _) = self.approval(id)?;
        let deciding = self.change_record(&record.job.job_id, |record| {
            let approval = record.approval_mut(id)?;
            if let Some(earlier) = &approval.decision {
                let is_repeat = earlier.approved == decision.approved
                    && earlier.decision_id == decision.decision_id;
                return is_repeat.then_some(false).ok_or(Error::AlreadyDecided(id));
            }
            if approval.decision.insert(decision).approved {
                record.job.status = JobStatus::Queued;
            }
            Ok(true)
        });
        deciding.await
    }

    pub(super) fn approval(&self, id: u64) -> Result<(Arc<Record>, Approval), Error> {
        let record = self.0.jobs.find(&Reference::Approval(id));
        let found = record.and_then(|record| {
            let approval = record.approvals.iter().find(|it| it.id == id)?.clone();
            Some((record, approval))
        });
        found.ok_or(Error::UnknownApproval(id))
    }

    /// Uses up the approval of `held`, or asks for one.
    pub(super) fn use_or_ask(
        &self,
        record: &mut Record,
        held: &HeldCall,
    ) -> Result<Standing, Error> {
        let mut approvals = record.approvals.iter_mut();
        if let Some(approval) = approvals.find(|it| !it.used && it.held.is_same_request(held)) {
            approval.used = approval.is_usable();
            return Ok(match approval.decision {
                None => Standing::Pending(approval.id),
                Some(Decision { approved: true, .. }) => Standing::Released(approval.id),
                Some(_) => Standing::Denied(approval.id),
            });
        }
        if record.approvals.len() >= MAX_APPROVALS_OF_A_JOB {
            return Err(Error::input(format!(
                "the job has asked for {MAX_APPROVALS_OF_A_JOB} approvals, which is the limit"
            )));
        }
        let approval = Approval {
            id: self.0.jobs.next_approval_id(),
            held: held.clone(),
            args_hash: args_hash(&held.call().arguments),
            decision: None,
            used: false,
        };
        let route = self.0.settings.routes.get(&record.job.route);
        if let Some(url) = route.and_then(|route| route.approval_url.clone()) {
            let request = Webhook::approval_request(url, &record.job, &approval);
            record.webhooks.push(request);
        }
        let standing = Standing::Pending(approval.id);
        record.approvals.push(approval);
        Ok(standing)
    }
}

impl Approval {
    pub(super) fn is_usable(&self) -> bool {
        !self.used && self.decision.as_ref().is_some_and(|it| it.approved)
    }
}

impl Record {
    pub(super) fn approval_mut(&mut self, id: u64) -> Result<&mut Approval, Error> {
        let found = self.approvals.iter_mut().find(|approval| approval.id == id);
        found.ok_or(Error::UnknownApproval(id))
    }
}

fn args_hash(arguments: &Map<String, Value>) -> String {
    let mut arguments = Value::Object(arguments.clone());
    arguments.sort_all_objects();
    sha256_hex(arguments.to_string().as_bytes())
}
