//! Declarations of the Agent Capability Contract (ACC), version 1: what makes an operation a tool.

mod condition;
mod shape;

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::condition::{Condition, Operator};
pub use self::shape::{
    Flaw, FlawKind, MisspelledField, find_misspelled_fields, flaws, has_known_field,
};
use crate::document::Node;

/// The key of an operation's declaration.
pub const KEY: &str = "x-agent-capability";

/// A valid declaration, as written: defaults that depend on the operation are applied by its tool.
#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    /// Whether a hub may expose the operation at all.
    pub enabled: bool,
    /// The permission name that a route must allow, such as `order.read`.
    pub scope: String,
    /// `risk.level`, where it is declared.
    pub risk: Option<Risk>,
    /// `subject.required`: the tool is hidden when no user is acting.
    pub subject_required: bool,
    /// `approval.required`: every call is held.
    pub approval_required: bool,
    /// `approval.when`: a call is held when any of these matches.
    pub approval_when: Vec<Condition>,
    /// `audit.sensitive`: logs must not hold the values of arguments.
    pub audit_sensitive: bool,
    /// `execution.readonly`, where it is declared.
    pub readonly: Option<bool>,
    /// `execution.idempotent`: a call may be sent again.
    pub idempotent: bool,
    /// `execution.timeout_ms`.
    pub timeout: Option<Duration>,
    /// `execution.rate_limit`.
    pub rate_limit: Option<RateLimit>,
}

/// The worst likely result of letting a model call a tool. Levels are ordered from low to high.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    /// The call only reads, or has a small effect that can be undone.
    Low,
    /// The call changes one object, or makes a draft or a request.
    Medium,
    /// The call is hard to undo, and always needs approval.
    High,
}

/// How often a tool may be called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RateLimit {
    /// The most calls in one window.
    pub count: u64,
    /// The time over which calls are counted.
    pub window: Duration,
}

impl Declaration {
    /// `None` when the declaration is invalid, and [`flaws`] says why. It is never guessed at.
    pub fn read(node: Node<'_>) -> Option<Self> {
        if flaws(node)
            .iter()
            .any(|flaw| flaw.kind != FlawKind::EmptyArray)
        {
            return None;
        }
        let field = |section, key| node.get(section)?.get(key);
        let flag = |section, key| field(section, key).and_then(Node::as_bool);
        let conditions = field("approval", "when").into_iter().flat_map(Node::items);
        Some(Self {
            enabled: node.says("enabled"),
            scope: node.get("scope")?.as_str()?.to_owned(),
            risk: field("risk", "level")
                .and_then(Node::as_str)
                .and_then(Risk::named),
            subject_required: flag("subject", "required") == Some(true),
            approval_required: flag("approval", "required") == Some(true),
            approval_when: conditions.map(Condition::read).collect::<Option<_>>()?,
            audit_sensitive: flag("audit", "sensitive") == Some(true),
            readonly: flag("execution", "readonly"),
            idempotent: flag("execution", "idempotent") == Some(true),
            timeout: field("execution", "timeout_ms")
                .and_then(whole)
                .map(Duration::from_millis),
            rate_limit: field("execution", "rate_limit").and_then(RateLimit::read),
        })
    }
}

impl Risk {
    /// The level as a declaration writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        }
    }

    fn named(name: &str) -> Option<Self> {
        [Self::Low, Self::Medium, Self::High]
            .into_iter()
            .find(|risk| risk.name() == name)
    }
}

impl fmt::Display for Risk {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl RateLimit {
    fn read(node: Node<'_>) -> Option<Self> {
        Some(Self {
            count: whole(node.get("count")?)?,
            window: window(node.get("window")?.as_str()?)?,
        })
    }
}

/// A number that is whole and not negative, also when it is written `5.0`.
fn whole(node: Node<'_>) -> Option<u64> {
    node.as_number()?
        .as_f64()
        .filter(|number| number.fract() == 0.0 && *number >= 0.0)
        .map(|number| number as u64)
}

/// A span such as `30s`, `5m`, `1h` or `7d`.
fn window(text: &str) -> Option<Duration> {
    let units = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400)];
    let (digits, seconds) = units
        .into_iter()
        .find_map(|(unit, seconds)| Some((text.strip_suffix(unit)?, seconds)))?;
    let counts = digits.starts_with(|first| first != '0')
        && digits.bytes().all(|byte| byte.is_ascii_digit());
    counts.then(|| Duration::from_secs(digits.parse().unwrap_or(u64::MAX).saturating_mul(seconds)))
}
