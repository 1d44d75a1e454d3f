//! One way in which BailingHub reads a catalog differently from how it is written.

use std::fmt;

use crate::document::{Node, NodeId};

/// A part of a catalog that BailingHub does not read as it is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// Tells it from the tool's other differences, such as `name` or `parameter.id`.
    pub topic: String,
    /// Where it stands in the catalog's document.
    pub at: NodeId,
    /// What the hub needs.
    pub expected: String,
    /// What the catalog has, in words that make sense on their own.
    pub found: String,
    /// What the hub does about it.
    pub effect: Effect,
    /// The change after which the hub would read it as written.
    pub fix: String,
}

/// What a [`Difference`] leads to. It reads as the rest of a sentence that starts with "BailingHub".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// The hub takes no tool from the catalog.
    LosesCatalog,
    /// The hub does not expose this tool.
    LosesTool,
    /// The hub exposes the tool, but its validator rejects some calls that the tool's schemas allow.
    RejectsCalls,
    /// The hub does what the text says, such as "drops the rate limit".
    Other(&'static str),
}

impl Difference {
    /// Whether the hub skips the tool for this.
    pub fn loses_tool(&self) -> bool {
        self.effect == Effect::LosesTool
    }

    /// A difference whose texts are still to be set.
    pub(super) fn new(topic: impl Into<String>, at: Node<'_>, effect: Effect) -> Self {
        Self {
            topic: topic.into(),
            at: at.node_id(),
            expected: String::new(),
            found: String::new(),
            effect,
            fix: String::new(),
        }
    }

    pub(super) fn expected(mut self, text: impl Into<String>) -> Self {
        self.expected = text.into();
        self
    }

    pub(super) fn found(mut self, text: impl Into<String>) -> Self {
        self.found = text.into();
        self
    }

    pub(super) fn fix(mut self, text: impl Into<String>) -> Self {
        self.fix = text.into();
        self
    }
}

/// Gives `effect` to the first difference in `found` whose topic `is_cause` accepts, and returns whether there is one.
pub(super) fn attribute_effect(
    found: &mut [Difference],
    is_cause: impl Fn(&str) -> bool,
    effect: Effect,
) -> bool {
    /// More than a report shows of one tool, and few enough to search for each effect.
    const MAX_SEARCHED: usize = 64;
    let cause = found
        .iter_mut()
        .take(MAX_SEARCHED)
        .find(|cause| is_cause(&cause.topic));
    cause.map(|cause| cause.effect = effect).is_some()
}

impl fmt::Display for Effect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::LosesCatalog => "loses the whole catalog",
            Self::LosesTool => "loses the tool",
            Self::RejectsCalls => "rejects some valid calls",
            Self::Other(text) => text,
        })
    }
}
