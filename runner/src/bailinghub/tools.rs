//! `catalog.tools` and `tool.call`. The hub has tools only inside a job or an agent's session, so each needs one.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use hubspec_cases::ops::OpError;
use hubspec_cases::ops::hub::{self, Called, CatalogTools, ListedTool, ToolCall};
use hubspec_cases::ops::server::{JobPlay, ModelArguments, ModelCall};
use hubspec_contract::Secret;
use hubspec_system::{locked, random_hex};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::agent::{AUTHORIZE_URL, AgentSession};
use super::cleanup::{build_ending, deny_approval};
use super::outcome::CallOutcome;
use super::{BailingHub, CallPath, unsupported};

const SUBJECT_FIELD: &str = "hubspec_subject";

#[derive(Default)]
pub(super) struct Tools {
    /// The token of the client that starts these jobs.
    client: OnceCell<Secret>,
    routes: Memo<(Access, CallPath), String>,
    /// The hub's job for each job id of a case. A job has one subject and one route, so those count too.
    jobs: Memo<(Access, Option<String>, String), Arc<ToolJob>>,
    /// The agent's session for each subject.
    sessions: Memo<(Access, String), AgentSession>,
    /// The provider and the id of each approval that a call has asked for.
    approvals: Mutex<Vec<(String, u64)>>,
}

/// A provider, and the scopes that are allowed there.
type Access = (String, Option<Vec<String>>);

struct ToolJob {
    id: String,
    /// How many of its audit records earlier calls have read. It is locked during a call that reads more.
    audit_offset: tokio::sync::Mutex<usize>,
}

/// Objects in the hub, each made once.
struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceCell<V>>>>);

impl BailingHub {
    /// A model is not told a tool's risk, so the path `model` also lists tools as an executor.
    pub(super) async fn list_tools(&self, op: CatalogTools) -> Result<hub::Tools, OpError> {
        let access = (op.provider, op.scopes);
        let listed = match (self.call_path, op.subject) {
            (CallPath::Agent, Some(subject)) => {
                let session = self.get_session(access, subject).await?;
                session.get_catalog(&self.api).await?["tools"].take()
            }
            (_, subject) => {
                let job_id = self.start_job(access, subject, CallPath::Executor).await?;
                let item = self.claim(&job_id).await?;
                self.end(&job_id, build_ending()).await?;
                // A long list comes as `catalog`, and an empty one not at all.
                let listed = item["tools"].get("defs").or(item["tools"].get("catalog"));
                listed.cloned().unwrap_or(json!([]))
            }
        };
        let tools = Vec::<ListedTool>::deserialize(listed);
        let tools =
            tools.map_err(|error| self.api.unknown(&format!("a list of tools: {error}")))?;
        Ok(hub::Tools { tools })
    }

    pub(super) async fn call_tool(&self, op: ToolCall) -> Result<Called, OpError> {
        let access = (op.provider.clone(), op.scopes.clone());
        let (outcome, job_id) = if self.call_path == CallPath::Agent {
            let subject = op.subject.clone();
            let subject =
                subject.ok_or_else(|| unsupported("an agent's session always has a subject"))?;
            let session = self.get_session(access, subject).await?;
            session.invoke(&self.api, &op).await?
        } else {
            let key = (access.clone(), op.subject.clone(), op.job_id.clone());
            let start = async || {
                let id = self
                    .start_job(access, op.subject.clone(), self.call_path)
                    .await?;
                let audit_offset = 0.into();
                Ok(Arc::new(ToolJob { id, audit_offset }))
            };
            let job = self.tools.jobs.get_or_create(key, start).await?;
            (self.call_in_job(&job, &op).await?, Some(job.id.clone()))
        };
        match outcome {
            CallOutcome::Sent { status, ok } => Ok(Called::Sent {
                status,
                job_id,
                ok: Some(ok),
            }),
            CallOutcome::Held { approval_id } => {
                locked(&self.tools.approvals).extend(approval_id.map(|id| (op.provider, id)));
                Ok(Called::ApprovalRequired)
            }
            CallOutcome::Rejected(reason) => Err(OpError::rejected(reason)),
        }
    }

    /// Removes what the two ops have made for `provider`.
    pub(super) async fn remove_tool_objects(&self, provider: &str) -> Result<(), OpError> {
        let Tools {
            routes,
            jobs,
            sessions,
            approvals,
            ..
        } = &self.tools;
        for job in jobs.take(|((name, _), ..)| name == provider) {
            let play = JobPlay {
                job_id: job.id.clone(),
                calls: Vec::new(),
                end: Some(build_ending()),
            };
            // The hub may have ended the job itself.
            _ = self.play(play).await;
        }
        let approvals =
            Vec::from_iter(locked(approvals).extract_if(.., |(name, _)| name == provider));
        for (_, id) in approvals {
            deny_approval(&self.api, id).await?;
        }
        for session in sessions.take(|((name, _), _)| name == provider) {
            self.api
                .delete(&format!("/admin/api/clients/{}", session.client))
                .await?;
        }
        for route in routes.take(|((name, _), _)| name == provider) {
            self.api
                .delete(&format!("/admin/api/routes/{route}"))
                .await?;
        }
        Ok(())
    }

    async fn call_in_job(&self, job: &ToolJob, op: &ToolCall) -> Result<CallOutcome, OpError> {
        let mut audit_offset = job.audit_offset.lock().await;
        if let Some(model) = &self.model {
            let arguments = ModelArguments::Parsed(op.args.clone());
            let call = ModelCall {
                tool: op.tool.clone(),
                arguments,
            };
            model.play(self, &job.id, &[call], None).await?;
        } else {
            let response = self
                .invoke(&*self.claim(&job.id).await?, &op.tool, &op.args)
                .await?;
            if let Some(outcome) =
                CallOutcome::from_response(&response, "governance_state", "status")
            {
                return Ok(outcome);
            }
        }
        let records = self.api.list_audit_records(&job.id).await?;
        let offset = std::mem::replace(&mut *audit_offset, records.len());
        Ok(CallOutcome::from_audit(
            records.get(offset..).unwrap_or_default(),
        ))
    }

    async fn start_job(
        &self,
        access: Access,
        subject: Option<String>,
        call_path: CallPath,
    ) -> Result<String, OpError> {
        let create_client = async || {
            let form = self.build_client_form("*", None)?;
            self.save_client(form).await.map(Secret::new)
        };
        let start = async {
            let token = self.tools.client.get_or_try_init(create_client).await?;
            let request_id = self.names.qualify_name(&random_hex())?;
            let run = json!({
                "request_id": request_id,
                "route": self.get_tool_route(access, call_path).await?,
                "input": request_id,
                "metadata": { SUBJECT_FIELD: subject },
            });
            let submit = async {
                let accepted = self.api.send_as(Some(token), "/run", Some(run)).await?;
                self.api.text(&accepted, "job_id")
            };
            match &self.model {
                Some(model) if call_path == CallPath::Model => model.admit_job(self, submit).await,
                _ => submit.await,
            }
        };
        start.await.map_err(|error| self.api.fail_set_up(error))
    }

    async fn get_session(&self, access: Access, subject: String) -> Result<AgentSession, OpError> {
        let key = (access.clone(), subject.clone());
        let open = async || {
            let route = self.get_tool_route(access, CallPath::Agent).await?;
            let mut form = self.build_client_form(&route, None)?;
            form["agent_authorize_url"] = AUTHORIZE_URL.into();
            let client = self.api.text(&form, "app_id")?;
            let token = Secret::new(self.save_client(form).await?);
            AgentSession::open(&self.api, client, token, &route, &subject).await
        };
        let session = self.tools.sessions.get_or_create(key, open).await;
        session.map_err(|error| self.api.fail_set_up(error))
    }

    async fn get_tool_route(&self, access: Access, call_path: CallPath) -> Result<String, OpError> {
        let (provider, scopes) = access.clone();
        let create = async || {
            let scopes = match scopes {
                None => json!(["*"]),
                // The hub rejects a route that allows nothing.
                Some(scopes) if scopes.is_empty() => json!(["hubspec.no-such-scope"]),
                Some(scopes) => json!(scopes),
            };
            // With no type here, the hub would send each approval request to its operator's alert channel.
            let approval = json!({ "type": self.names.qualify_name("unrouted")? });
            let mut tools = self.route_tools(&provider, scopes, SUBJECT_FIELD, approval)?;
            if call_path == CallPath::Agent {
                let write_tools = self.list_tool_names(&provider).await?;
                tools["agent_direct"] = json!({ "enabled": true, "write_tools": write_tools });
            }
            self.save_route(&random_hex(), tools, call_path).await
        };
        self.tools
            .routes
            .get_or_create((access, call_path), create)
            .await
    }

    async fn list_tool_names(&self, provider: &str) -> Result<Vec<Value>, OpError> {
        let path = format!(
            "/admin/api/tool-providers/{}/tools",
            self.names.qualify_name(provider)?
        );
        let compiled = self.api.get(&path).await?;
        let tools = compiled["tools"].as_array().into_iter().flatten();
        Ok(tools.map(|tool| tool["name"].clone()).collect())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    async fn get_or_create<F>(&self, key: K, create: impl FnOnce() -> F) -> Result<V, OpError>
    where
        F: Future<Output = Result<V, OpError>>,
    {
        let cell = locked(&self.0).entry(key).or_default().clone();
        cell.get_or_try_init(create).await.cloned()
    }

    /// Forgets the keys that fit `predicate`, and gives their values.
    fn take(&self, predicate: impl Fn(&K) -> bool) -> Vec<V> {
        let mut cells = locked(&self.0);
        let taken = cells.extract_if(|key, _| predicate(key));
        taken.filter_map(|(_, cell)| cell.get().cloned()).collect()
    }
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}
