//! The call path `agent`: the adapter is an agent client that a user has authorized, and calls tools directly.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hubspec_cases::ops::OpError;
use hubspec_cases::ops::hub::ToolCall;
use hubspec_contract::Secret;
use hubspec_contract::digest::sha256_hex;
use hubspec_system::random_hex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use super::api::Api;
use super::outcome::CallOutcome;

/// The hub only puts this URL into its responses, and nobody requests it.
pub(super) const AUTHORIZE_URL: &str = "http://127.0.0.1:9/hubspec";

/// One subject's authorization on one route.
#[derive(Clone)]
pub(super) struct AgentSession {
    /// The client that was made for this session. The hub allows a client ten authorizations a minute.
    pub(super) client: String,
    id: String,
    route: String,
    token: Secret,
}

impl AgentSession {
    /// Goes through the hub's PKCE flow as the agent, and as the business app that approves it.
    pub(super) async fn open(
        api: &Api,
        client: String,
        client_token: Secret,
        route: &str,
        subject: &str,
    ) -> Result<Self, OpError> {
        let post = async |token, path: &str, body| {
            api.send_as(token, &format!("/agent-auth/v1/{path}"), Some(body))
                .await
        };
        let verifier = random_hex() + &random_hex();
        let request = json!({
            "client_app_id": client,
            "redirect_uri": AUTHORIZE_URL,
            "state": random_hex(),
            "requested_routes": [route],
            "device_label": "hubspec",
            "code_challenge": URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier)),
            "code_challenge_method": "S256",
        });
        let authorization = api.text(
            &post(None, "authorizations", request).await?,
            "authorization_id",
        )?;
        let approval = json!({
            "principal": { "id": "hubspec", "roles": ["user"] },
            "on_behalf_of": subject,
            "allowed_routes": [route],
        });
        let path = format!("authorizations/{authorization}/approve");
        let redirect = api.text(
            &post(Some(&client_token), &path, approval).await?,
            "redirect_uri",
        )?;
        let code = Url::parse(&redirect).ok().and_then(|url| {
            let code = url.query_pairs().find(|(name, _)| name == "code");
            code.map(|(_, code)| code.into_owned())
        });
        let grant = json!({
            "grant_type": "authorization_code",
            "client_app_id": client,
            "code": code,
            "redirect_uri": AUTHORIZE_URL,
            "code_verifier": verifier,
        });
        let granted = post(None, "token", grant).await?;
        Ok(Self {
            client,
            id: api.text(&granted, "session_id")?,
            route: route.to_owned(),
            token: Secret::new(api.text(&granted, "access_token")?),
        })
    }

    /// The `tools` that the session may see, with their `capability_revision`.
    pub(super) async fn get_catalog(&self, api: &Api) -> Result<Value, OpError> {
        let path = format!("/agent-api/v1/tools?route={}", self.route);
        api.send_as(Some(&self.token), &path, None).await
    }

    /// Makes `call`, and gives its outcome and the id of the job that the hub made for it.
    pub(super) async fn invoke(
        &self,
        api: &Api,
        call: &ToolCall,
    ) -> Result<(CallOutcome, Option<String>), OpError> {
        let catalog = self.get_catalog(api).await?;
        // Each invocation is a job. A write that is repeated in a case's job must be the same invocation, while a
        // read must not get the stored result.
        let mut tools = catalog["tools"].as_array().into_iter().flatten();
        let is_read = tools.any(|tool| tool["name"] == call.tool && tool["readonly"] == true);
        let mut identity = json!([call.job_id, call.tool, call.args, is_read.then(random_hex)]);
        identity.sort_all_objects();
        let invocation_id = sha256_hex(identity.to_string().as_bytes());
        let invocation = json!({
            "invocation_id": invocation_id,
            "route": self.route,
            "capability_revision": catalog["capability_revision"],
            "agent_run_id": self.id,
            "tool": call.tool,
            "arguments": call.args,
        });
        let response = api
            .send_as(
                Some(&self.token),
                "/agent-api/v1/tool-invocations",
                Some(invocation),
            )
            .await?;
        let outcome = CallOutcome::from_response(&response, "state", "business_status");
        match outcome.ok_or_else(|| api.unknown("an invocation has no state"))? {
            sent @ CallOutcome::Sent { .. } => {
                Ok((sent, Some(self.find_job(api, &invocation_id).await?)))
            }
            outcome => Ok((outcome, None)),
        }
    }

    /// The response to an invocation does not name its job. The hub derives that job's `request_id` like this.
    async fn find_job(&self, api: &Api, invocation_id: &str) -> Result<String, OpError> {
        let identity = format!("bailing.agent-tool.v1\0{}\0{invocation_id}", self.id);
        let request_id = sha256_hex(identity.as_bytes());
        let path = format!("/admin/api/runs/trace?list=1&request_id=agent-tool:{request_id}");
        api.text(&api.get(&path).await?["matches"][0], "job_id")
    }
}
