//! The ops that make routes, and make or change clients.

use hubspec_cases::ops::OpError;
use hubspec_cases::ops::reliability::{ClientUpdate, UpdatedClient};
use hubspec_cases::ops::server::{ClientCreate, CreatedClient, CreatedRoute, RouteCreate};
use hubspec_system::{locked, random_hex};
use serde_json::{Value, json};

use super::{BailingHub, CallPath, unsupported};

/// The most tool calls that the hub lets one job make.
const MAX_CALLS: u32 = 50;
/// The most messages a minute that the hub lets a chat entry take.
const MAX_MESSAGES: u32 = 600;

impl BailingHub {
    pub(super) async fn create_route(&self, op: RouteCreate) -> Result<CreatedRoute, OpError> {
        let tools = match op.tools {
            None => json!({}),
            Some(tools) => {
                let approval = json!({ "type": "business_webhook", "url": tools.approval_url });
                self.route_tools(
                    &tools.provider,
                    json!(["*"]),
                    &tools.subject_field,
                    approval,
                )?
            }
        };
        // An agent has no job of `POST /run`, so on that path an executor plays these jobs.
        let call_path = match self.call_path {
            CallPath::Agent => CallPath::Executor,
            other => other,
        };
        Ok(CreatedRoute {
            route: Some(self.save_route(&op.route, tools, call_path).await?),
            url: self.api.url.clone(),
        })
    }

    pub(super) async fn create_client(&self, op: ClientCreate) -> Result<CreatedClient, OpError> {
        if !self.names.owns(&op.route) {
            return Err(unsupported("the route was not made by this adapter"));
        }
        let form = self.build_client_form(&op.route, op.runs_per_minute)?;
        let name = form["app_id"].clone();
        locked(&self.client_forms).insert(op.client, form.clone());
        let token = self.save_client(form).await?;
        let mut chat_entry = None;
        if op.chat {
            let entry = json!({
                "name": name,
                "route_key": op.route,
                "ticket_client": name,
                "allowed_origins": [],
                "rate_limit_per_min": MAX_MESSAGES,
            });
            let saved = self.api.post("/admin/api/chat-entries", entry).await?;
            chat_entry = Some(self.api.text(&saved, "entry_key")?);
        }
        Ok(CreatedClient { token, chat_entry })
    }

    /// The hub replaces all fields of a client, so each update sends them all.
    pub(super) async fn update_client(&self, op: ClientUpdate) -> Result<UpdatedClient, OpError> {
        let mut form = {
            let mut forms = locked(&self.client_forms);
            let form = forms.get_mut(&op.client);
            let form =
                form.ok_or_else(|| unsupported("the client was not made by this adapter"))?;
            if let Some(enabled) = op.enabled {
                form["enabled"] = enabled.into();
            }
            form.clone()
        };
        form["rotate_token"] = op.rotate_token.into();
        Ok(UpdatedClient {
            token: self.save_client(form).await?,
        })
    }

    /// The `tools` of a route that has one provider.
    pub(super) fn route_tools(
        &self,
        provider: &str,
        scopes: Value,
        subject_field: &str,
        approval: Value,
    ) -> Result<Value, OpError> {
        let source = json!({ "provider": self.names.qualify_name(provider)?, "allow": scopes, "subject_field": subject_field });
        Ok(json!({ "sources": [source], "approval": approval, "max_calls": MAX_CALLS }))
    }

    /// Saves a route whose jobs wait for this adapter, and gives its name in the hub.
    pub(super) async fn save_route(
        &self,
        name: &str,
        tools: Value,
        call_path: CallPath,
    ) -> Result<String, OpError> {
        let name = self.names.qualify_name(name)?;
        let mut route = json!({ "route_key": name, "name": name, "tools": tools });
        match &self.model {
            Some(model) if call_path == CallPath::Model => {
                route["target"] = "llm".into();
                route["target_config"] = model.build_target_config(self, &name).await?;
            }
            _ => route["target"] = self.target().await?.into(),
        }
        if call_path == CallPath::Agent {
            route["permission"] = "full".into();
        }
        self.api.post("/admin/api/routes", route).await?;
        Ok(name)
    }

    /// The fields of a new client that may use `route`.
    pub(super) fn build_client_form(
        &self,
        route: &str,
        runs_per_minute: Option<u32>,
    ) -> Result<Value, OpError> {
        // The hub takes a longer name for a client, and then cannot store its jobs. Their `source` has 32 characters.
        let name = self.names.qualify_name(&random_hex()[..10])?;
        Ok(json!({
            "app_id": name,
            "name": name,
            "allowed_routes": [route],
            "rate_limit_per_min": runs_per_minute.unwrap_or(0),
        }))
    }

    /// Saves a client, and gives its token.
    pub(super) async fn save_client(&self, form: Value) -> Result<String, OpError> {
        let saved = self.api.post("/admin/api/clients", form).await?;
        self.api.text(&saved, "token")
    }
}
