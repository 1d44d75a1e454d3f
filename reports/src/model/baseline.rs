//! What a report keeps of a baseline.

use serde::{Deserialize, Serialize};

use super::{Kind, Outcome};

/// One case of one target.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// The kind of the target.
    pub kind: Kind,
    /// The name of the target.
    pub target: String,
    /// The id of the case.
    pub id: String,
    /// The worst outcome that is accepted, so that a known warning cannot hide a new failure.
    pub outcome: Outcome,
    /// Whether the known failure is a crash. If it is not, a crash is a new failure. An entry that does not say
    /// accepts both.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crashed: Option<bool>,
    /// Whether the known failure sends a call that had to be held or rejected. If it does not, sending that call is a
    /// new failure. An entry that does not say accepts both.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub let_through: Option<bool>,
    /// Why the failure is accepted, as its owner wrote it.
    #[serde(default)]
    pub reason: String,
}

/// What a report keeps of the baseline that it was held against.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BaselineUse {
    /// The entries that no longer fail, sorted. Each fails the run.
    pub stale: Vec<Entry>,
}
