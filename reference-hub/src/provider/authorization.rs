//! The authorization probe: does the provider deny a subject who does not exist?

use hubspec_contract::bailing::authz;
use hubspec_contract::bailing::call::{CLIENT_HEADER, SCOPE_HEADER};
use hubspec_contract::bailing::catalog::{Catalog, Risk, Tool, ToolRequest};
use hubspec_wire::{Limits, Response};
use serde::{Deserialize, Serialize};

use super::ProbeOutcome;
use crate::{Error, Hub, Purpose};

/// What an authorization probe observed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Authorization {
    /// In milliseconds since the Unix epoch.
    pub at_ms: u64,
    /// The path and query that were called.
    pub target: String,
    /// What the provider responded.
    #[serde(rename = "answer")]
    pub response: ProbeOutcome,
    /// `Some(false)` is the denial that is wanted. `Some(true)` is a provider that checks the signature and not
    /// the subject. `None` is a response that shows neither.
    pub authorized: Option<bool>,
}

/// Where the probe goes, and how its response is read.
struct Endpoint<'a> {
    method: &'static str,
    parts: ToolRequest,
    scope: &'a str,
    authorized: fn(&Response) -> Option<bool>,
}

impl Hub {
    /// Sends the probe and keeps the result as evidence. `None` means that the catalog has nowhere safe to send it.
    pub async fn probe_authorization(&self, name: &str) -> Result<Option<Authorization>, Error> {
        let state = self.provider_state(name)?;
        let endpoint = state
            .catalog
            .as_deref()
            .and_then(|catalog| dedicated(catalog).or_else(|| a_tool(catalog)));
        let Some(Endpoint {
            method,
            parts,
            scope,
            authorized,
        }) = endpoint
        else {
            return Ok(None);
        };
        let (provider, bounds, at_ms) =
            (&state.setup.provider, self.0.options.bounds, self.now_ms());
        let target = parts.target.clone();
        let mut request = provider.request(method, parts)?;
        request.set_header(CLIENT_HEADER, authz::CLIENT)?;
        request.set_header(SCOPE_HEADER, scope)?;
        self.sign(
            &mut request,
            provider,
            provider.prefix(),
            [authz::SUBJECT, authz::JOB],
        )?;
        let limits = Limits::new(bounds.timeout, bounds.response_bytes);
        let response = self
            .send(Purpose::AuthorizationProbe, request, limits)
            .await;
        let authorized = response.as_ref().ok().and_then(authorized);
        let observed = Some(Authorization {
            at_ms,
            target,
            response: ProbeOutcome::from_response(&response),
            authorized,
        });
        self.observe(name, &state.setup, None, |evidence| {
            evidence.authorization.clone_from(&observed)
        })
        .await?;
        Ok(observed)
    }
}

/// The endpoint that the catalog names, unless that is by mistake a tool with effects.
fn dedicated(catalog: &Catalog) -> Option<Endpoint<'_>> {
    let probe = catalog.authz_probe()?;
    if probe.reaches_unmarked_operation && !probe.tools.iter().all(|tool| is_harmless(tool)) {
        return None;
    }
    let body = if probe.method == "POST" {
        authz::BODY
    } else {
        ""
    };
    Some(Endpoint {
        method: probe.method,
        parts: ToolRequest {
            target: probe.path,
            headers: Vec::new(),
            body: body.to_owned(),
        },
        scope: authz::SCOPE,
        authorized: |response| authz::authorized(response.status, &response.body),
    })
}

/// A GET tool that needs a subject and no argument.
fn a_tool(catalog: &Catalog) -> Option<Endpoint<'_>> {
    let no_arguments = serde_json::json!({});
    let tools = catalog.tools().iter();
    let mut fitting =
        tools.filter(|tool| tool.method == "GET" && tool.subject_required && is_harmless(tool));
    fitting.find_map(|tool| {
        tool.decide(&no_arguments).ok()?;
        Some(Endpoint {
            method: tool.method,
            parts: tool.request(&no_arguments).ok()?,
            scope: &tool.scope,
            authorized: |response| match response.status {
                401 | 403 => Some(false),
                _ => response.is_success().then_some(true),
            },
        })
    })
}

fn is_harmless(tool: &Tool) -> bool {
    tool.is_readonly() && tool.risk == Risk::Low && !tool.approval_required
}
