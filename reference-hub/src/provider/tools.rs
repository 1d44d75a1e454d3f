//! Lists the tools that a caller may see, and sends or holds a call to one.

use std::collections::{BTreeMap, HashMap};

use hubspec_contract::bailing::call::{
    CLIENT_HEADER, IDEMPOTENCY_HEADER, SCOPE_HEADER, TOOL_HEADER,
};
use hubspec_contract::bailing::catalog::{Decision, Tool};
use hubspec_contract::digest::sha256_hex;
use hubspec_system::locked;
use hubspec_wire::{Limits, Request, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::State;
use crate::{Error, Hub, Purpose};

/// The largest response of a tool, after decompression.
const MAX_RESPONSE_BYTES: usize = 5 * 1024 * 1024;

/// For whom tools are listed or called. It comes from your product, never from a model.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caller {
    /// The empty string is no subject.
    pub subject: Option<String>,
    /// Exact names, `order.*` for all that start with `order.`, or `*`. `None` allows all.
    pub scopes: Option<Vec<String>>,
}

/// A call that a model wants to make.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    /// The provider's name in the hub.
    pub provider: String,
    /// The tool's name in the catalog.
    pub tool: String,
    /// By the name of a parameter or of a property of the body.
    pub arguments: Map<String, Value>,
    /// The id of the job that makes the call. It is signed.
    pub job: String,
    /// For whom the call is made.
    pub caller: Caller,
}

/// What came of a tool call.
#[derive(Debug)]
pub enum Called {
    /// The provider's response, whatever its status. A redirect is not followed.
    Sent(Response),
    /// Nothing was sent.
    ApprovalRequired(HeldCall),
}

/// A call that waits for a person. It serializes, so it can wait in your own queue; it holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HeldCall {
    call: ToolCall,
    /// A hash of the request that is being approved.
    request: String,
}

/// A call that has passed its checks, and has not been sent.
pub(crate) struct CheckedCall {
    pub(crate) held: HeldCall,
    pub(crate) needs_approval: bool,
    pub(crate) idempotency_key: Option<String>,
}

impl Hub {
    /// The tools that `caller` may call, in the order of the catalog. There are none before the first refresh.
    pub fn tools(&self, provider: &str, caller: &Caller) -> Result<Vec<Tool>, Error> {
        let state = self.provider_state(provider)?;
        let all = state
            .catalog
            .as_ref()
            .map_or(&[][..], |catalog| catalog.tools());
        let mut namesakes = HashMap::new();
        for tool in all {
            *namesakes.entry(&tool.name).or_insert(0) += 1;
        }
        Ok(all
            .iter()
            .filter(|tool| namesakes[&tool.name] == 1 && caller.sees(tool))
            .cloned()
            .collect())
    }

    /// Checks exposure and arguments, and then sends the call, unless it needs approval.
    pub async fn call_tool(&self, call: ToolCall) -> Result<Called, Error> {
        let state = self.provider_state(&call.provider)?;
        let prepared = Prepared::new(&state, &call)?;
        match prepared.decision {
            Decision::Allow => self
                .send_call(&state, &call, prepared, &self.0.options.client)
                .await
                .map(Called::Sent),
            Decision::ApprovalRequired => Ok(Called::ApprovalRequired(HeldCall {
                request: prepared.fingerprint(),
                call,
            })),
        }
    }

    /// Sends a call that has been approved. It is checked again against the catalog of the moment, and rejected
    /// with [`Error::Superseded`] if the request would no longer be the one that was held.
    pub async fn send_approved(&self, held: HeldCall) -> Result<Response, Error> {
        self.send_checked(&held, &self.0.options.client).await
    }

    /// Checks exposure and arguments, and sends nothing.
    pub(crate) fn check_call(&self, call: ToolCall) -> Result<CheckedCall, Error> {
        let state = self.provider_state(&call.provider)?;
        let prepared = Prepared::new(&state, &call)?;
        Ok(CheckedCall {
            needs_approval: matches!(prepared.decision, Decision::ApprovalRequired),
            idempotency_key: call.derive_idempotency_key(prepared.tool),
            held: HeldCall {
                request: prepared.fingerprint(),
                call,
            },
        })
    }

    /// Sends a checked call on behalf of `client`, unless its request has changed since the check.
    pub(crate) async fn send_checked(
        &self,
        held: &HeldCall,
        client: &str,
    ) -> Result<Response, Error> {
        let state = self.provider_state(&held.call.provider)?;
        let prepared = Prepared::new(&state, &held.call)?;
        if prepared.fingerprint() != held.request {
            return Err(Error::Superseded);
        }
        self.send_call(&state, &held.call, prepared, client).await
    }

    /// Whether the provider has a tool of this name for `caller`.
    pub(crate) fn offers(&self, provider: &str, tool: &str, caller: &Caller) -> bool {
        let state = self.provider_state(provider).ok();
        let catalog = state.and_then(|state| state.catalog.clone());
        catalog.is_some_and(|catalog| catalog.tool(tool).is_some_and(|tool| caller.sees(tool)))
    }

    async fn send_call(
        &self,
        state: &State,
        call: &ToolCall,
        prepared: Prepared<'_>,
        client: &str,
    ) -> Result<Response, Error> {
        let (
            Prepared {
                tool, mut request, ..
            },
            options,
        ) = (prepared, &self.0.options);
        request.set_header(CLIENT_HEADER, client)?;
        request.set_header(SCOPE_HEADER, &tool.scope)?;
        request.set_header(TOOL_HEADER, &tool.name)?;
        if let Some(key) = call.derive_idempotency_key(tool) {
            request.set_header(IDEMPOTENCY_HEADER, &key)?;
        }
        let provider = &state.setup.provider;
        self.sign(
            &mut request,
            provider,
            provider.prefix(),
            [call.caller.subject(), &call.job],
        )?;
        if let Some(limit) = tool.rate_limit {
            let mut windows = locked(&state.windows);
            windows.entry(tool.name.clone()).or_default().admit(
                limit.count,
                limit.window,
                self.now(),
            )?;
        }
        let limits = Limits::new(
            tool.timeout.unwrap_or(options.bounds.timeout),
            MAX_RESPONSE_BYTES,
        );
        Ok(self.send(Purpose::ToolCall, request, limits).await?)
    }
}

impl HeldCall {
    /// What the person is asked to approve.
    pub fn call(&self) -> &ToolCall {
        &self.call
    }

    /// Whether both calls would send the same request to the same tool.
    pub(crate) fn is_same_request(&self, other: &Self) -> bool {
        self.request == other.request
            && self.call.provider == other.call.provider
            && self.call.tool == other.call.tool
    }
}

impl Caller {
    fn subject(&self) -> &str {
        self.subject.as_deref().unwrap_or_default()
    }

    fn sees(&self, tool: &Tool) -> bool {
        let allows = |scopes: &Vec<String>| scopes.iter().any(|scope| covers(scope, &tool.scope));
        self.scopes.as_ref().is_none_or(allows) && tool.is_visible(!self.subject().is_empty(), None)
    }
}

/// Whether an allowed scope, which may be a pattern, takes in a tool's scope.
fn covers(allowed: &str, scope: &str) -> bool {
    match allowed.strip_suffix('*') {
        Some(start) if start.is_empty() || start.ends_with('.') => scope.starts_with(start),
        _ => allowed == scope,
    }
}

impl ToolCall {
    /// The same for the same call, in whatever order its arguments are written. Only a write that is not
    /// declared idempotent has one.
    fn derive_idempotency_key(&self, tool: &Tool) -> Option<String> {
        if tool.is_readonly() || tool.idempotent {
            return None;
        }
        let mut identity = json!([
            self.provider,
            self.job,
            self.caller.subject(),
            self.tool,
            self.arguments
        ]);
        identity.sort_all_objects();
        Some(sha256_hex(identity.to_string().as_bytes()))
    }
}

/// A call that has passed its checks, as a request that is not yet signed.
struct Prepared<'a> {
    tool: &'a Tool,
    decision: Decision,
    request: Request,
}

impl<'a> Prepared<'a> {
    fn new(state: &'a State, call: &ToolCall) -> Result<Self, Error> {
        let tool = state
            .catalog
            .as_ref()
            .and_then(|catalog| catalog.tool(&call.tool));
        let tool = tool
            .filter(|tool| call.caller.sees(tool))
            .ok_or_else(|| Error::UnknownTool(call.tool.clone()))?;
        let arguments = Value::Object(call.arguments.clone());
        let decision = tool.decide(&arguments).map_err(Error::input)?;
        let parts = tool.request(&arguments).map_err(Error::input)?;
        Ok(Self {
            tool,
            decision,
            request: state.setup.provider.request(tool.method, parts)?,
        })
    }

    fn fingerprint(&self) -> String {
        let Request {
            method,
            url,
            headers,
            body,
            ..
        } = &self.request;
        let headers: BTreeMap<_, _> = headers
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_bytes()))
            .collect();
        sha256_hex(
            json!([method.as_str(), url.as_str(), headers, sha256_hex(body)])
                .to_string()
                .as_bytes(),
        )
    }
}
