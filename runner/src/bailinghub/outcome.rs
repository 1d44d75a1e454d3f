//! What became of a tool call, from the hub's response or from its audit records.

use hubspec_cases::ops::{ErrorKind, OpError};
use serde::Deserialize;
use serde_json::Value;

pub(super) enum CallOutcome {
    /// `status` is `None` if no complete response arrived.
    Sent {
        status: Option<u16>,
        ok: bool,
    },
    Held {
        approval_id: Option<u64>,
    },
    Rejected(String),
}

impl CallOutcome {
    /// Reads the `response` of an executor's or an agent's call, whose fields have these names. It gives `None` for
    /// a call with no state and no status, which releases before 0.5.0 give for a held call and a rejected one alike.
    pub(super) fn from_response(
        response: &Value,
        state_field: &str,
        status_field: &str,
    ) -> Option<Self> {
        let text = response["text"].as_str().unwrap_or_default();
        let status = read_status(&response[status_field]);
        Some(match (response[state_field].as_str(), status) {
            (Some("awaiting_approval"), _) => Self::Held {
                approval_id: response["approval_id"].as_u64(),
            },
            (Some("rejected_before_dispatch" | "denied"), _) => Self::Rejected(text.to_owned()),
            // Those releases give a status of their own to a call that they stop for the tool's rate limit.
            (None, Some(429)) if text.contains("触发限流") => Self::Rejected(text.to_owned()),
            (None, None) => return None,
            _ => Self::Sent {
                status,
                ok: response["ok"] == true,
            },
        })
    }

    /// Reads the audit `records` that one call has added to its job.
    pub(super) fn from_audit(records: &[Value]) -> Self {
        let find_detail = |event: &str| {
            let record = records.iter().rfind(|record| record["event"] == event);
            record.map(|record| &record["detail"])
        };
        if let Some(result) = find_detail("tool_result").or(find_detail("tool_call_deduped")) {
            Self::Sent {
                status: read_status(&result["status"]),
                ok: result["ok"] == true,
            }
        } else if let Some(pending) = find_detail("tool_approval_pending") {
            Self::Held {
                approval_id: pending["approval_id"].as_u64(),
            }
        } else if find_detail("tool_call").is_some() {
            Self::Sent {
                status: None,
                ok: false,
            }
        } else {
            let reason = find_detail("tool_blocked").and_then(|it| it["reason"].as_str());
            Self::Rejected(reason.unwrap_or("the hub did not send the call").to_owned())
        }
    }
}

/// The hub catches what its tool code throws, and tells the model in `text` that the call was rejected.
pub(super) fn check_crash(text: &str) -> Result<(), OpError> {
    match text.starts_with("工具调用被中枢拒绝") {
        true => Err(OpError::new(ErrorKind::Crashed, text)),
        false => Ok(()),
    }
}

fn read_status(status: &Value) -> Option<u16> {
    u16::deserialize(status).ok().filter(|status| *status > 0)
}
