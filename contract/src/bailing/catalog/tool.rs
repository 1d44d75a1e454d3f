//! An operation that a hub may call.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::Value;

use super::arguments::Arguments;
use super::bundle::{Direction, standalone};
use super::schema_cache::SchemaCache;
use super::{InvalidArguments, Operation, OperationId, Parameter, Risk};
use crate::bailing::acc::{Condition, Declaration, RateLimit};

/// An operation with a valid, enabled declaration, with the defaults of that declaration applied.
#[derive(Clone, Debug)]
pub struct Tool {
    /// The `operationId`, or else a name derived from the method and the path.
    pub name: String,
    /// In upper case.
    pub method: &'static str,
    /// As written, with its `{placeholders}`.
    pub path: String,
    /// The permission name that a route must allow.
    pub scope: String,
    /// As declared, or else `low` for a read-only tool (see [`Self::is_readonly`]) and `medium` for any other.
    pub risk: Risk,
    /// `subject.required`: the tool is hidden when no user is acting.
    pub subject_required: bool,
    /// `approval.required`. A `high` risk also holds every call.
    pub approval_required: bool,
    /// `approval.when`: a call is held when any of these matches.
    pub approval_when: Vec<Condition>,
    /// `execution.readonly` as declared.
    pub readonly: Option<bool>,
    /// `execution.idempotent` as declared.
    pub idempotent: bool,
    /// `execution.timeout_ms`.
    pub timeout: Option<Duration>,
    /// `execution.rate_limit`.
    pub rate_limit: Option<RateLimit>,
    /// `audit.sensitive`: logs must not hold the values of arguments.
    pub audit_sensitive: bool,
    pub(super) schemas: Arc<SchemaCache>,
    operation: OperationId,
    /// Worked out on first use, as most tools are only ever listed.
    arguments: OnceLock<Arc<Arguments>>,
}

/// What a hub does with a call whose arguments are valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// The call is sent.
    Allow,
    /// The call is held until a person approves it.
    ApprovalRequired,
}

impl Tool {
    /// `scopes` are exact names, and `None` allows all.
    pub fn is_visible(&self, has_subject: bool, scopes: Option<&[String]>) -> bool {
        (has_subject || !self.subject_required)
            && scopes.is_none_or(|scopes| scopes.contains(&self.scope))
    }

    /// Whether every call is held, whatever its arguments.
    pub fn always_needs_approval(&self) -> bool {
        self.approval_required || self.risk == Risk::High
    }

    /// As declared, or else whether the tool is a GET.
    pub fn is_readonly(&self) -> bool {
        self.readonly.unwrap_or(self.method == "GET")
    }

    /// Why a call could have an effect, whatever the tool's method is.
    pub fn danger(&self) -> Option<&'static str> {
        let can_need_approval = self.approval_required || !self.approval_when.is_empty();
        let reasons = [
            (!self.is_readonly(), "it is not read-only"),
            (self.risk != Risk::Low, "its risk is not low"),
            (can_need_approval, "it can need approval"),
        ];
        let mut reasons = reasons.into_iter();
        reasons.find_map(|(applies, reason)| applies.then_some(reason))
    }

    /// Whether a test may call the tool unasked: it is a GET with no [`Self::danger`].
    pub fn is_safe(&self) -> bool {
        self.method == "GET" && self.danger().is_none()
    }

    /// Those of the operation and its path, any undeclared `{placeholder}`, and the properties of the JSON body.
    pub fn parameters(&self) -> &[Parameter] {
        &self.arguments().parameters
    }

    /// The schema of the JSON body, with all that it refers to under its own `$defs`.
    pub fn body_schema(&self) -> Option<Value> {
        self.operation()
            .inputs()
            .body
            .map(|body| standalone(body, Direction::Request))
    }

    /// Checks `args`, one flat object by parameter or property name, with no coercion; then sees whether the
    /// call needs approval. A tool whose schemas cannot be read takes no arguments at all.
    pub fn decide(&self, args: &Value) -> Result<Decision, InvalidArguments> {
        self.arguments()
            .check(self.operation(), &self.schemas, args)?;
        let held = self.always_needs_approval()
            || self.approval_when.iter().any(|when| when.matches(args));
        Ok(if held {
            Decision::ApprovalRequired
        } else {
            Decision::Allow
        })
    }

    /// The operation as the catalog writes it.
    pub fn operation(&self) -> Operation<'_> {
        self.operation.within(&self.schemas.document)
    }

    pub(super) fn from_operation(
        operation: Operation<'_>,
        schemas: &Arc<SchemaCache>,
    ) -> Option<Self> {
        let declared =
            Declaration::read(operation.declaration()?).filter(|declared| declared.enabled)?;
        if operation.is_deprecated() {
            return None;
        }
        let reads = declared.readonly.unwrap_or(operation.method == "GET");
        Some(Self {
            name: operation.name().into_owned(),
            method: operation.method,
            path: operation.path().to_owned(),
            scope: declared.scope,
            risk: declared
                .risk
                .unwrap_or(if reads { Risk::Low } else { Risk::Medium }),
            subject_required: declared.subject_required,
            approval_required: declared.approval_required,
            approval_when: declared.approval_when,
            readonly: declared.readonly,
            idempotent: declared.idempotent,
            timeout: declared.timeout,
            rate_limit: declared.rate_limit,
            audit_sensitive: declared.audit_sensitive,
            schemas: schemas.clone(),
            operation: operation.node_id(),
            arguments: OnceLock::new(),
        })
    }

    pub(super) fn sends_body(&self) -> bool {
        self.operation().sends_body()
    }

    pub(super) fn arguments(&self) -> &Arguments {
        self.arguments
            .get_or_init(|| Arc::new(Arguments::from_operation(self.operation(), &self.schemas)))
    }
}
