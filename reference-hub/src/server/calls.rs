//! Sends a job's tool call. Its record is stored first, so that no crash or race can send a write twice.

use super::approvals::Standing;
use super::model::Record;
use super::{CallOutcome, CallRecord, JobCall, Server};
use crate::Error;
use crate::provider::CheckedCall;

/// Bounds a job's record, which each call writes whole.
const MAX_CALLS_OF_A_JOB: usize = 1000;

/// The stored decision on a call.
enum Admission {
    /// The call may be sent. `index` is that of its record.
    Admitted {
        index: usize,
    },
    Withheld(JobCall),
}

impl Server {
    /// The audit records of a job's tool calls, oldest first.
    pub fn list_calls(&self, job_id: &str) -> Result<Vec<CallRecord>, Error> {
        Ok(self.record(job_id)?.calls.clone())
    }

    /// Sends `checked` on behalf of `client`, unless it repeats a write or lacks an approval.
    pub(super) async fn send_call(
        &self,
        checked: CheckedCall,
        client: &str,
    ) -> Result<JobCall, Error> {
        let job_id = &checked.held.call().job;
        let admission = self.change_record(job_id, |record| self.admit_call(record, &checked));
        let index = match admission.await? {
            Admission::Admitted { index } => index,
            Admission::Withheld(result) => return Ok(result),
        };
        let sent = self.hub().send_checked(&checked.held, client).await;
        let store_outcome = |record: &mut Record| {
            let call = &mut record.calls[index];
            call.outcome = match &sent {
                Ok(response) if response.incomplete.is_none() => {
                    CallOutcome::Status(response.status)
                }
                Ok(_) | Err(Error::Transport(_)) => CallOutcome::Unknown,
                Err(_) => CallOutcome::NotSent,
            };
            if let (Some(id), Err(Error::RateLimited { .. })) = (call.approval_id, &sent) {
                record.approval_mut(id)?.used = false;
            }
            Ok(())
        };
        // If the store fails, the outcome stays unknown, which is safe. The caller still needs the response.
        _ = self.change_record(job_id, store_outcome).await;
        sent.map(JobCall::Sent)
    }

    fn admit_call(&self, record: &mut Record, checked: &CheckedCall) -> Result<Admission, Error> {
        let CheckedCall {
            held,
            needs_approval,
            idempotency_key,
        } = checked;
        let is_same_write = |earlier: &&CallRecord| {
            idempotency_key.is_some() && earlier.idempotency_key == *idempotency_key
        };
        for earlier in record.calls.iter().filter(is_same_write) {
            let status = match earlier.outcome {
                CallOutcome::Held | CallOutcome::NotSent => continue,
                CallOutcome::Unknown => None,
                CallOutcome::Status(status) => Some(status),
            };
            return Err(Error::AlreadySent { status });
        }
        let index = record.calls.len();
        if index >= MAX_CALLS_OF_A_JOB {
            return Err(Error::input(format!(
                "the job has made {MAX_CALLS_OF_A_JOB} calls, which is the limit"
            )));
        }
        let standing = needs_approval.then(|| self.use_or_ask(record, held));
        let (approval_id, admission) = match standing.transpose()? {
            None => (None, Admission::Admitted { index }),
            Some(Standing::Released(id)) => (Some(id), Admission::Admitted { index }),
            Some(Standing::Pending(id)) => (Some(id), Admission::Withheld(JobCall::Held(id))),
            Some(Standing::Denied(id)) => (Some(id), Admission::Withheld(JobCall::Denied(id))),
        };
        let call = held.call();
        record.calls.push(CallRecord {
            at_ms: self.hub().now_ms(),
            provider: call.provider.clone(),
            tool: call.tool.clone(),
            argument_names: call.arguments.keys().cloned().collect(),
            idempotency_key: idempotency_key.clone(),
            approval_id,
            outcome: match admission {
                Admission::Admitted { .. } => CallOutcome::Unknown,
                Admission::Withheld(_) => CallOutcome::Held,
            },
        });
        Ok(admission)
    }
}
