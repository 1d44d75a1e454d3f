//! The result of one case.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Text, is_zero};

/// What one case found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CaseResult {
    /// `RULE/CASE`, unique within its target.
    pub id: String,
    /// The id of the rule.
    pub rule: String,
    /// The level of the rule.
    pub level: Level,
    /// The profile that the rule belongs to.
    #[serde(default)]
    pub profile: Text,
    /// How the case ended.
    pub outcome: Outcome,
    /// What happened, in one sentence.
    pub message: String,
    /// The name of a recognised mistake.
    pub cause: Option<Text>,
    /// The exchanges, in order. The last one decided the case.
    pub evidence: Vec<Exchange>,
    /// What the target was given.
    pub sent: Option<Text>,
    /// What a conforming target does.
    pub expected: Option<Text>,
    /// What this target did.
    pub actual: Option<Text>,
    /// What to change.
    pub fix: Option<Text>,
    /// A shell command that repeats just this case.
    pub again: Option<Text>,
    /// `stated`, `upstream` or `assumed`.
    #[serde(default)]
    pub basis: Text,
    /// The names of the assumptions that the verdict rests on.
    #[serde(default)]
    pub assumptions: Vec<String>,
    /// True where a `must` that applies was left unproven: skipped for lack of a control or an op, or met
    /// only in part. The result's profile is then not certified.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unproven: bool,
    /// True where the target may pass with this result, but is not certified.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub withholds_certificate: bool,
    /// A sentence that limits what a passing verdict claims. Every format shows it beside the verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caveat: Option<Text>,
    /// True where the target crashed. That is another defect than a wrong response to the same case.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub crashed: bool,
    /// Whether a call that the hub had to hold or reject reached the provider. Only a failure of such a case says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub let_through: Option<bool>,
    /// Why this case only warns, although its rule is a `must`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warns_because: Option<Text>,
    /// The rule whose failure blocks this `blocked` result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocked_by: Option<Text>,
    /// The rule whose failure explains this `fail` or `warn`, which is shown under it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub follows_from: Option<Text>,
    /// The location of the result in the probe table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grid: Option<Box<GridCell>>,
    /// The location of the finding in a file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Box<Location>>,
    /// Present when the baseline accepts this failure: the entry's reason, which may be empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baselined: Option<Text>,
    /// True where the baseline lists the case with a milder failure than this one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub worse_than_baseline: bool,
    /// Present where a dry run announces a call, which `message` describes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub planned_call: Option<PlannedCall>,
    /// How long the case took.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub milliseconds: u32,
}

/// What a call that a dry run announces would do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlannedCall {
    /// It has no effect.
    Read,
    /// It takes effect.
    Write,
}

/// How binding a rule is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// A target that breaks the rule fails.
    #[default]
    Must,
    /// A target that breaks the rule gets a warning.
    Should,
}

/// How a case ended.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The rule holds in this case.
    Pass,
    /// A `must` is not met, or an adapter's op crashed.
    Fail,
    /// A `should` is not met.
    Warn,
    /// The case does not apply.
    Skip,
    /// The case's control failed.
    Blocked,
    /// No verdict could be had.
    #[default]
    Error,
}

/// A result's location in the probe table. Tables, rows and columns keep the order in which they first appear.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GridCell {
    /// The title of the table.
    pub table: String,
    /// The label of the row.
    pub row: String,
    /// The label of the column.
    pub column: String,
    /// The short text that the cell shows: what was observed.
    pub value: String,
}

/// The location of a finding in a file. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Location {
    /// The path, as the user gave it.
    pub file: String,
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
    /// The operation of the catalog that contains the location.
    pub operation: Option<String>,
}

/// A request and its response: HTTP, or an adapter op.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    /// What was sent.
    pub request: Message,
    /// What came back, if anything did.
    pub response: Option<Message>,
}

/// One side of an exchange.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// `GET /path`, a status, an op's name, or what went wrong in place of a response.
    pub line: String,
    /// The name and the value of each header.
    pub headers: Vec<(String, String)>,
    /// The body, which may be cut short.
    pub body: String,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
