//! One endpoint that hubspec calls, and its correct request.

use std::sync::Arc;
use std::time::Duration;

use http::HeaderValue;
use hubspec_contract::bailing::catalog::{AuthzProbe, Tool, ToolRequest, placeholders};
use hubspec_contract::bailing::probe::{DEADLINE, MAX_CATALOG_BYTES};
use hubspec_contract::bailing::{authz, call};
use hubspec_wire::{Limits, Request};
use serde_json::{Map, Value};
use url::Url;

use super::rules;
use crate::live::body::Body;
use crate::live::endpoint::{Acceptance, Endpoint, Rules};
use crate::provider::options::Provider;
use crate::signing::{RequestTemplate, Scheme};

pub(super) static RULES: Rules = Rules {
    accepts: &rules::ACCEPTS_VALID,
    unsigned: &rules::REJECTS_UNSIGNED,
    bad_signature: &rules::REJECTS_BAD_SIGNATURE,
    stale: &rules::REJECTS_STALE,
    binding: &rules::BINDS_REQUEST,
    clean_rejection: &rules::CLEAN_REJECTION,
    no_leak: &rules::NO_LEAK,
    data_case: Some("data"),
    no_redirect: None,
    deadline: None,
};

/// The subject of a call that needs one, where the user named none.
pub(super) const GENERATED_SUBJECT: &str = "hubspec-nobody";
/// The most time that a tool gets, whatever timeout it declares.
const MAX_CALL_DURATION: Duration = Duration::from_secs(25);

/// The name of the cases that evaluate the control.
pub(super) const PLAIN_CASE: &str = "plain";
/// How many correct calls as the subject a write may get.
const MAX_CORRECT_WRITES: usize = 3;

pub(super) struct ToolEndpoint<'a> {
    /// It ends the id of each case.
    pub name: String,
    pub kind: EndpointKind<'a>,
    /// As the catalog declares it.
    pub path: String,
    pub args: Map<String, Value>,
    /// Whether hubspec generated some of `args`.
    pub has_generated_args: bool,
    /// Whether `--args` give an argument of the path.
    pub names_object: bool,
    /// Whether `--shared-tool` names it.
    pub is_shared: bool,
    pub template: RequestTemplate,
    /// The indices in the catalog of the tools that this endpoint stands for.
    pub tool_indices: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(super) enum EndpointKind<'a> {
    /// The authorization probe.
    Probe,
    Read(&'a Tool),
    Write(&'a Tool),
}

/// Whether the tool is read-only and needs no approval. Any other is a write.
pub(super) fn is_read(tool: &Tool) -> bool {
    tool.is_readonly() && !tool.always_needs_approval() && tool.approval_when.is_empty()
}

/// What every call to one provider has in common.
pub(super) struct TemplateBuilder {
    base_url: Url,
    template: RequestTemplate,
}

impl TemplateBuilder {
    pub fn new(provider: &Provider, clock_offset: i64) -> Self {
        let base_url = provider.tools.base_url.clone();
        let secret = provider
            .secret
            .clone()
            .unwrap_or_else(|| hubspec_contract::Secret::new(""));
        let template = RequestTemplate {
            clock_offset,
            prefix: base_url.path().trim_end_matches('/').to_owned(),
            subject: provider.tools.subject.clone().unwrap_or_default(),
            job: uuid::Uuid::new_v4().to_string(),
            ..RequestTemplate::new(
                Scheme::Call,
                Request::new(http::Method::GET, base_url.clone()),
                secret,
            )
        };
        Self { base_url, template }
    }

    /// The calls of a write keep one job, as the repeats of a hub do.
    pub fn build_tool_template(
        &self,
        tool: &Tool,
        request: &ToolRequest,
        is_write: bool,
    ) -> Option<RequestTemplate> {
        // A write gets no variants, so its correct call must also show that the raw body is verified.
        let body = match request.body.strip_prefix('{') {
            Some(members) if is_write => &format!("{{ {members}"),
            _ => &request.body,
        };
        let mut template = self.build_template(tool.method, &request.target, &tool.scope, body)?;
        for (name, value) in &request.headers {
            template.request.set_header(name, value).ok()?;
        }
        template.has_new_jobs = !is_write;
        if tool.subject_required && template.subject.is_empty() {
            template.subject = GENERATED_SUBJECT.to_owned();
        }
        Some(template)
    }

    pub fn build_probe_template(&self, probe: &AuthzProbe<'_>) -> Option<RequestTemplate> {
        let body = if probe.method == "POST" {
            authz::BODY
        } else {
            ""
        };
        let mut template = self.build_template(probe.method, &probe.path, authz::SCOPE, body)?;
        as_probe_subject(&mut template);
        Some(template)
    }

    fn build_template(
        &self,
        method: &str,
        target: &str,
        scope: &str,
        body: &str,
    ) -> Option<RequestTemplate> {
        let url = [self.base_url.as_str().trim_end_matches('/'), target].concat();
        let mut request = Request::new(method.parse().ok()?, url.parse().ok()?);
        request.set_header(call::CLIENT_HEADER, "hubspec").ok()?;
        request.set_header(call::SCOPE_HEADER, scope).ok()?;
        if !body.is_empty() {
            request = request.with_json(body.to_owned());
        }
        Some(RequestTemplate {
            request,
            ..self.template.clone()
        })
    }
}

impl<'a> ToolEndpoint<'a> {
    pub fn get_tool(&self) -> Option<&'a Tool> {
        match self.kind {
            EndpointKind::Probe => None,
            EndpointKind::Read(tool) | EndpointKind::Write(tool) => Some(tool),
        }
    }

    pub fn is_write(&self) -> bool {
        matches!(self.kind, EndpointKind::Write(_))
    }

    pub fn requires_subject(&self) -> bool {
        self.get_tool().is_some_and(|tool| tool.subject_required)
    }

    /// A read-only tool that needs approval gets the few calls of a write.
    pub fn is_declared_read_only(&self) -> bool {
        self.get_tool().is_some_and(Tool::is_readonly)
    }

    /// Whether a hub gives the tool's calls an idempotency key.
    pub fn has_idempotency_key(&self) -> bool {
        self.get_tool()
            .is_some_and(|tool| !tool.is_readonly() && !tool.idempotent)
    }

    /// Each scalar of the arguments, as text.
    pub fn list_arguments(&self) -> Vec<String> {
        let arguments = Body::parse(Value::Object(self.args.clone()).to_string().as_bytes(), "");
        arguments
            .fields
            .into_iter()
            .map(|field| field.value)
            .collect()
    }

    pub fn list_path_arguments(&self) -> Vec<String> {
        let values = placeholders(&self.path).filter_map(|name| self.args.get(name));
        values
            .map(|value| {
                value
                    .as_str()
                    .map_or_else(|| value.to_string(), str::to_owned)
            })
            .collect()
    }

    /// The path as it is sent, without the path of the base URL.
    pub fn get_sent_path(&self) -> &str {
        let path = self.template.request.url.path();
        path.strip_prefix(&self.template.prefix).unwrap_or(path)
    }

    pub fn build_endpoint(&self, provider: &'a Provider) -> Endpoint<'a> {
        let declared = self
            .get_tool()
            .and_then(|tool| tool.timeout)
            .unwrap_or_default();
        let strict = Endpoint {
            limits: Limits::new(
                declared.clamp(DEADLINE, MAX_CALL_DURATION),
                MAX_CATALOG_BYTES,
            ),
            control_may_err: true,
            variant_may_err: true,
            control_hint: "Give `--subject` and `--args` with which the tool responds with 2xx.",
            ..Endpoint::new(&provider.client, &RULES, self.template.clone())
        };
        let lenient = |may_deny| Endpoint {
            acceptance: Acceptance::SuccessOrOwnError,
            may_deny,
            ..strict.clone()
        };
        match self.kind {
            EndpointKind::Probe => Endpoint {
                control_hint: "Have the probe deny with 200 and `{\"authorized\": false}`, or give a `--subject` whom it allows.",
                ..lenient(&[401, 403])
            },
            EndpointKind::Write(_) => Endpoint {
                budget: Some(Arc::new(MAX_CORRECT_WRITES.into())),
                control_hint: "Check `--subject` and `--args`, and that the signature is verified over the raw body. hubspec does not \
                    repeat a write to look for a signing defect: `hubspec diagnose` does that from a captured request.",
                ..strict
            },
            _ if self.template.subject == GENERATED_SUBJECT => lenient(&[401, 403]),
            _ if self.has_generated_args || self.template.subject.is_empty() => lenient(&[403]),
            _ => Endpoint {
                control_hint: "Check that `--args` name an object that exists, and that `--subject` may read it.",
                ..strict
            },
        }
    }
}

/// Makes the call one of the authorization probe's subject, who does not exist.
pub(super) fn as_probe_subject(template: &mut RequestTemplate) {
    let client = HeaderValue::from_static(authz::CLIENT);
    template.request.headers.insert(call::CLIENT_HEADER, client);
    (template.subject, template.job) = (authz::SUBJECT.to_owned(), authz::JOB.to_owned());
}
