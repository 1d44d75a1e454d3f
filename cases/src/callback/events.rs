//! The bodies that a hub sends to a receiver.

use bytes::Bytes;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::signing::EVENT_ID_FIELD;

const TIME: &str = "2026-01-01T00:00:00.000Z";
/// A generated approval id is above every id of a 32-bit column, so that it names no real request.
const MIN_APPROVAL_ID: u64 = (1 << 31) + 1;

/// What a receiver is sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Event {
    /// The callback of a finished job.
    #[default]
    Job,
    /// A request to approve a tool call.
    Approval,
}

impl Event {
    /// A body for a new job that does not exist. `text` is its result or its summary.
    pub(super) fn generate_body(self, text: &str) -> Bytes {
        let job_id = Uuid::new_v4();
        let request_id = format!("hubspec-{}", job_id.simple());
        let approval_id = MIN_APPROVAL_ID + job_id.as_u64_pair().0 % (1 << 30);
        let body = match self {
            Self::Job => json!({
                "job_id": job_id.to_string(), "request_id": request_id, "status": "done", "target": "llm", "profile": "default",
                "project": "", "source": "hubspec", "client_app_id": "hubspec", "input_preview": "A test by hubspec.",
                "input": "A test by hubspec.", "result": {"text": text}, "metadata": {}, "attempts": 0, "created_at": TIME, "updated_at": TIME,
            }),
            Self::Approval => json!({
                "kind": "tool_approval_request", "approval_id": approval_id, "job_id": job_id.to_string(), "request_id": request_id,
                "route": "hubspec", "subject": "hubspec", "provider": "hubspec", "tool": "hubspec_test", "scope": "hubspec.test",
                "risk": "high", "policy": "risk_high", "reason": text, "method": "POST", "path": "/hubspec-test", "args": {},
                "args_hash": hubspec_contract::digest::sha256_hex(b"{}"), "summary": text,
                "intent": {"kind": "tool_approval_intent", "job_id": job_id.to_string(), "tool": "hubspec_test", "args": {}, "summary": text},
                "decision_path": format!("/approvals/{approval_id}/decision"),
                "decision_contract": {"kind": "tool_approval_decision"}, "metadata": {},
            }),
        };
        add_event_id(body.to_string().into())
    }
}

/// Appends a new event id to a JSON object that has none, and keeps its other bytes.
pub(super) fn add_event_id(body: Bytes) -> Bytes {
    let json: Value = serde_json::from_slice(&body).unwrap_or_default();
    let lacks_id = json
        .as_object()
        .is_some_and(|it| !it.is_empty() && !it.contains_key(EVENT_ID_FIELD));
    match body.strip_suffix(b"}").filter(|_| lacks_id) {
        Some(members) => [
            members,
            format!(r#","{EVENT_ID_FIELD}":"{}"}}"#, Uuid::new_v4()).as_bytes(),
        ]
        .concat()
        .into(),
        None => body,
    }
}
