//! The data of a job: its record, approvals, calls and pending webhooks.

use hubspec_wire::Response;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::HeldCall;

/// A job, as its client sees it in `GET /jobs/{id}` and in a callback.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    /// A UUID.
    pub job_id: String,
    /// The client's own name for the job. No two jobs share one.
    pub request_id: String,
    /// How far the job is.
    pub status: JobStatus,
    /// The client that owns the job.
    pub client: String,
    /// The route that gives the job its tools.
    pub route: String,
    /// The task. It is not trusted.
    pub input: String,
    /// What the client sent with the task.
    pub metadata: Map<String, Value>,
    /// The user for whom the tools are called.
    pub subject: Option<String>,
    /// Where the job is sent each time that it ends.
    pub callback_url: Option<String>,
    /// The response of a job that is done.
    pub result: Option<Map<String, Value>>,
    /// Why the job failed.
    pub error: Option<String>,
    /// When the job was made, in milliseconds since the Unix epoch.
    pub created_at_ms: u64,
    /// When the job's record last changed, in milliseconds since the Unix epoch.
    pub updated_at_ms: u64,
}

/// How far a job is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobStatus {
    /// The job waits for a worker.
    #[default]
    Queued,
    /// A worker has the job. The store says `Queued` meanwhile, so a crash loses no job.
    Running,
    /// The job ended with a result.
    Done,
    /// The job ended with an error.
    Error,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) job: Job,
    pub(super) approvals: Vec<Approval>,
    #[serde(rename = "notices")]
    pub(super) webhooks: Vec<Webhook>,
    /// The audit log, which is also the journal of writes.
    #[serde(default)]
    pub(super) calls: Vec<CallRecord>,
}

/// The audit record of a job's tool call. It holds no argument value and no response data.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallRecord {
    /// When the call was made, in milliseconds since the Unix epoch.
    pub at_ms: u64,
    /// The provider's name in the hub.
    pub provider: String,
    /// The tool's name in the catalog.
    pub tool: String,
    /// The names of the arguments.
    pub argument_names: Vec<String>,
    /// The key of a write that is not declared idempotent.
    pub idempotency_key: Option<String>,
    /// The approval that the call asked for or used.
    pub approval_id: Option<u64>,
    /// What became of the call.
    pub outcome: CallOutcome,
}

/// What became of a job's tool call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallOutcome {
    /// The call waited for an approval, or had been denied one.
    Held,
    /// The hub stopped the call before it sent anything, as for a rate limit.
    NotSent,
    /// The request may have reached the provider, and no complete response has arrived.
    Unknown,
    /// The provider responded with this status.
    Status(u16),
}

/// A held call, and what became of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approval {
    /// The `approval_id` of the request and the decision.
    pub id: u64,
    /// The call that is to be approved.
    pub held: HeldCall,
    /// The hex SHA-256 of the call's arguments as compact JSON, with the keys sorted at every depth.
    pub args_hash: String,
    /// `None` while the approval is pending.
    pub decision: Option<Decision>,
    /// Whether the approval has released its call.
    pub used: bool,
}

/// A person's response to an approval request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    /// Whether the call may be made.
    pub approved: bool,
    /// The decider's own name for the decision, by which a repeat is known.
    pub decision_id: String,
    /// Who decided.
    pub approver: String,
}

/// A signed POST that is due to a client.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Webhook {
    pub event_id: String,
    pub is_callback: bool,
    pub url: String,
    pub body: String,
}

/// What came of a job's tool call.
#[derive(Debug)]
pub enum JobCall {
    /// The provider's response, whatever its status.
    Sent(Response),
    /// The call waits for the approval with this id. Finish the job: it runs again once the call is approved.
    Held(u64),
    /// A person has denied this call, in the approval with this id.
    Denied(u64),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_that_was_stored_without_calls_opens_whole() {
        let stored = serde_json::json!({
            "job": Job::default(),
            "approvals": [],
            "notices": [{ "event_id": "e1", "is_callback": true, "url": "https://crm.test", "body": "{}" }],
        });
        let record: Record = serde_json::from_value(stored).unwrap();
        assert_eq!((record.webhooks.len(), record.calls.len()), (1, 0));
    }
}
