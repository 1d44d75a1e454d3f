//! Sends callbacks and approval requests. Each is stored until it gets a response or is given up, so it outlives a restart.

use std::sync::{Arc, Weak};
use std::time::Duration;

use http::Method;
use hubspec_contract::Secret;
use hubspec_contract::bailing::call::{SIGNATURE_HEADER, TIMESTAMP_HEADER};
use hubspec_contract::bailing::callback::Callback;
use hubspec_wire::{Failure, Limits, Request};
use serde_json::{Value, json};

use super::model::{Record, Webhook};
use super::{Approval, Job, Server, Shared};
use crate::{Outbound, Purpose};

/// The seconds of waiting before each attempt.
const PAUSES: [u64; 6] = [0, 2, 4, 8, 16, 32];
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(10);
const EVENT_HEADER: &str = "x-bailing-event-id";

impl Webhook {
    /// The callback of a job that has ended, if its client asked for one.
    pub(super) fn callback(job: &Job) -> Option<Self> {
        Some(Self::new(true, job.callback_url.clone()?, json!(job)))
    }

    pub(super) fn approval_request(url: String, job: &Job, approval: &Approval) -> Self {
        let call = approval.held.call();
        let body = json!({
            "kind": "tool_approval_request",
            "approval_id": approval.id,
            "job_id": job.job_id,
            "request_id": job.request_id,
            "route": job.route,
            "subject": job.subject,
            "provider": call.provider,
            "tool": call.tool,
            "args": call.arguments,
            "args_hash": approval.args_hash,
            "decision_path": format!("/approvals/{}/decision", approval.id),
            "metadata": job.metadata,
        });
        Self::new(false, url, body)
    }

    fn new(is_callback: bool, url: String, mut body: Value) -> Self {
        let event_id = uuid::Uuid::new_v4().to_string();
        body["notification_event_id"] = json!(event_id);
        Self {
            event_id,
            is_callback,
            url,
            body: body.to_string(),
        }
    }

    fn signed(&self, token: &Secret, now_ms: u64) -> Result<Outbound, Failure> {
        let url = self.url.parse();
        let url = url.map_err(|error: url::ParseError| Failure::Local(error.to_string()))?;
        let mut request = Request::new(Method::POST, url).with_json(self.body.clone());
        let timestamp = now_ms.to_string();
        let callback = Callback {
            timestamp: &timestamp,
            body: self.body.as_bytes(),
        };
        request.set_header(SIGNATURE_HEADER, &callback.sign(token))?;
        request.set_header(TIMESTAMP_HEADER, &timestamp)?;
        request.set_header(EVENT_HEADER, &self.event_id)?;
        Ok(Outbound {
            purpose: match self.is_callback {
                true => Purpose::Callback,
                false => Purpose::ApprovalRequest,
            },
            request,
            limits: Limits::status_only(ATTEMPT_TIMEOUT),
            route: None,
        })
    }
}

impl Server {
    /// Sends a webhook in the background, and then removes it from its job's record.
    pub(super) fn deliver(&self, job: &Job, webhook: Webhook) {
        // A delivery that waits must not keep a dropped server, and so its store, open.
        let server = Arc::downgrade(&self.0);
        let (job_id, client) = (job.job_id.clone(), job.client.clone());
        tokio::spawn(async move {
            for pause in PAUSES {
                tokio::time::sleep(Duration::from_secs(pause)).await;
                if attempt(&server, &client, &webhook).await != Some(Next::Retry) {
                    break;
                }
            }
            if let Some(server) = server.upgrade().map(Server) {
                let remove = |record: &mut Record| {
                    record.webhooks.retain(|other| *other != webhook);
                    Ok(())
                };
                // If the store fails, the webhook is sent again after a restart. Receivers expect repeats.
                _ = server.change_record(&job_id, remove).await;
            }
        });
    }
}

#[derive(PartialEq)]
enum Next {
    Retry,
    Stop,
}

/// `None` means that the webhook cannot be sent any more, because the server or the client is gone.
async fn attempt(server: &Weak<Shared>, client: &str, webhook: &Webhook) -> Option<Next> {
    let (transport, outbound) = {
        let Shared { hub, settings, .. } = &*server.upgrade()?;
        let token = &settings.clients.get(client)?.token;
        let outbound = webhook.signed(token, hub.now_ms()).ok()?;
        (hub.0.options.transport.clone(), outbound)
    };
    let reply = transport.send(outbound).await;
    Some(match reply.map(|response| response.status) {
        Ok(429 | 500..) | Err(_) => Next::Retry,
        Ok(_) => Next::Stop,
    })
}
