//! `POST /approvals/{id}/decision`.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use http::{HeaderMap, StatusCode};
use hubspec_contract::bailing::call::{SIGNATURE_HEADER, TIMESTAMP_HEADER};
use hubspec_contract::bailing::callback::Callback;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{ApiError, check_text, header, parse, read_body};
use crate::server::{Approval, Decision, Job, Server};

#[derive(Deserialize)]
struct Envelope {
    kind: String,
    schema_version: String,
    approval_id: u64,
    job_id: String,
    request_id: String,
    args_hash: String,
    decision: Choice,
    decision_id: String,
    approver: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Choice {
    Approved,
    Denied,
}

pub(super) async fn decide(
    State(server): State<Server>,
    Path(id): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Value>, ApiError> {
    let body = read_body(body).await?;
    // No approval has the id 0.
    let (record, approval) = server.approval(id.parse().unwrap_or(0))?;
    if !is_from_owner(&server, &record.job, &headers, &body) {
        let message = "a decision needs the token of the job's client, or a fresh signature by it";
        return Err(ApiError::new(StatusCode::UNAUTHORIZED, message));
    }
    let envelope: Envelope = parse(&body)?;
    envelope.check(&record.job, &approval)?;
    let decision = Decision {
        approved: envelope.decision == Choice::Approved,
        decision_id: envelope.decision_id.clone(),
        approver: envelope.approver,
    };
    let is_new = server.decide(approval.id, decision).await?;
    Ok(Json(json!({
        "ok": true,
        "id": approval.id,
        "status": envelope.decision,
        "decision_id": envelope.decision_id,
        "idempotent": !is_new,
    })))
}

fn is_from_owner(server: &Server, job: &Job, headers: &HeaderMap, body: &[u8]) -> bool {
    let bearer = server.authenticate(headers);
    if bearer.is_ok_and(|(name, _)| name == job.client) {
        return true;
    }
    let signed = Callback {
        timestamp: header(headers, TIMESTAMP_HEADER),
        body,
    };
    let (signature, now) = (header(headers, SIGNATURE_HEADER), server.hub().now());
    let owner = server.0.settings.get_enabled_client(&job.client);
    owner.is_some_and(|owner| signed.verify(&owner.token, signature, now).is_ok())
}

impl Envelope {
    fn check(&self, job: &Job, approval: &Approval) -> Result<(), ApiError> {
        let matches = [
            ("kind", self.kind == "tool_approval_decision"),
            (
                "schema_version",
                self.schema_version == "bailing.approval-decision.v1",
            ),
            ("approval_id", self.approval_id == approval.id),
            ("job_id", self.job_id == job.job_id),
            ("request_id", self.request_id == job.request_id),
            ("args_hash", self.args_hash == approval.args_hash),
        ];
        if let Some((field, _)) = matches.iter().find(|(_, matches)| !matches) {
            let message = format!("{field} does not match the approval request");
            return Err(ApiError::bad_request(message));
        }
        check_text("decision_id", &self.decision_id, 128)?;
        check_text("approver", &self.approver, 256)
    }
}
