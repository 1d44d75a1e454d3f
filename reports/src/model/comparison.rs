//! What a report keeps of a comparison with an earlier one.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Check, CheckStatus, Kind, Outcome};

/// A case whose outcome differs between two reports.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// Whether the case got worse or better.
    pub shift: Shift,
    /// The kind of the target.
    pub kind: Kind,
    /// The name of the target.
    pub target: String,
    /// The id of the case.
    pub id: String,
    /// The outcome in the earlier report, unless that lacks the case.
    pub before: Option<Outcome>,
    /// The outcome in this report, unless this lacks the case. It equals `before` where a failure became a crash, or
    /// `let_through` is true.
    pub after: Option<Outcome>,
    /// True where the case failed before too, but only now does the call reach the provider.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub let_through: bool,
}

/// A check of a provider's tool whose status differs between two reports.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckChange {
    /// Whether the check got worse or better.
    pub shift: Shift,
    /// The name of the provider.
    pub target: String,
    /// The name of the tool.
    pub tool: String,
    /// The check.
    pub check: Check,
    /// The status in the earlier report.
    pub before: CheckStatus,
    /// The status in this report.
    pub after: CheckStatus,
}

/// The direction of a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shift {
    /// The case is worse than the earlier report showed it to be.
    Broke,
    /// The case was not met, and now is.
    Fixed,
    /// The case differs in another way, such as one that had no verdict before.
    Changed,
}

/// Names the report that a comparison was made with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Earlier {
    /// The file that it was read from.
    pub file: String,
    /// What it checked, in words.
    pub subject: String,
    /// When its run started, in seconds since 1970.
    pub started: Option<u64>,
}

impl fmt::Display for Shift {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}
