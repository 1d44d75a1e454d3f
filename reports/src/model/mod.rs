//! The JSON report. Every other format is rendered from it.

mod baseline;
mod comparison;
mod result;
mod target;
mod text;
mod verification;

use serde::{Deserialize, Serialize};

pub use self::baseline::*;
pub use self::comparison::*;
pub use self::result::*;
pub use self::target::*;
pub use self::text::Text;
pub use self::verification::*;

/// The version of the report's layout that this release writes.
pub const FORMAT: u32 = 1;

/// The results of a run, with its verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// The version of the report's layout.
    pub format: u32,
    /// The version of hubspec that wrote the report.
    pub hubspec: String,
    /// Whether the run gives exit code 0.
    pub passed: bool,
    /// Whether the run was whole and every target is certified.
    pub certified: bool,
    /// How the run was asked for.
    #[serde(flatten)]
    pub run: Run,
    /// `--require-certified`: a run that would pass, and is not certified, fails.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub require_certified: bool,
    /// Why the run ended early: an interruption, or the message of an error. The targets hold the results so far.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub aborted: Option<String>,
    /// When the run started, in seconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started: Option<u64>,
    /// Each profile that has results, evaluated over all targets.
    #[serde(default)]
    pub profiles: Vec<Profile>,
    /// The readings of the assumptions that the results name.
    #[serde(default)]
    pub assumptions: Vec<Assumption>,
    /// What each rule that has results means.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<RuleText>,
    /// The patterns of `filters` that fitted no case. Outside a shard they make the run an error.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unmatched: Vec<String>,
    /// Present when the run was held against a baseline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<BaselineUse>,
    /// What differs from the report given to `--compare`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<Change>>,
    /// The checks of tools whose status differs from the report given to `--compare`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub check_changes: Vec<CheckChange>,
    /// The report that `changes` compares with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier: Option<Earlier>,
    /// What was checked.
    pub targets: Vec<Target>,
}

/// How a run was asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    /// The patterns that chose the cases.
    pub filters: Filters,
    /// The seed of the generated cases.
    pub seed: u64,
    /// Present when this is one share of a larger run.
    pub shard: Option<Shard>,
    /// `--strict`: a warning fails the run.
    pub strict: bool,
}

/// Whatever narrowed a run. A narrowed run is never certified.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Filters {
    /// The patterns of `--only`.
    pub only: Vec<String>,
    /// The patterns of `--skip`.
    pub skip: Vec<String>,
}

/// One share of a run that was split with `--shard`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// Which share this is, counted from 1.
    pub index: u32,
    /// How many shares the run has.
    pub count: u32,
    /// A digest of the configuration, which tells the shards of one run from those of another.
    pub plan: String,
}

/// How far one contract was shown to hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    /// The name of the profile, such as `bailing`.
    pub name: String,
    /// The version of the contract that the rules follow.
    pub version: String,
    /// The verdict on the profile.
    pub standing: Standing,
}

/// From best to worst, but for `Absent`, which gives way to any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// Every case was skipped: the target does not implement the profile.
    Absent,
    /// Every `must` that applies was shown to hold.
    Certified,
    /// Nothing is wrong in this profile, but the run was narrowed or failed elsewhere.
    Passed,
    /// Nothing failed, but something that a certificate needs was not shown.
    Partial,
    /// A case has no verdict.
    Undecided,
    /// A case is not met, whether or not a baseline accepts it.
    Failed,
}

/// A gap in a contract, and how hubspec reads it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Assumption {
    /// The name that results refer to.
    pub name: String,
    /// What hubspec assumes.
    pub reading: String,
}

/// A rule in words, for readers who have only the report.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RuleText {
    /// The id of the rule.
    pub id: String,
    /// What holds of a conforming target.
    pub meaning: String,
    /// What goes wrong when the rule is broken.
    pub why: String,
    /// Where the requirement is written.
    pub source: String,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}
