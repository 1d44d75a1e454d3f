//! A target of the report.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{CaseResult, CheckDetail, Location, Profile, Standing, Verification, is_zero};

/// One thing that was checked, with its results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// What the target is.
    pub kind: Kind,
    /// With `kind`, the identity that baselines and comparisons refer to.
    pub name: String,
    /// The name with plain marks for its secrets, where that differs. Older baselines list the target by it.
    #[serde(skip)]
    pub former_name: Option<String>,
    /// The conditions for passing and for a certificate that held when the target was checked.
    #[serde(default, skip_serializing_if = "Criteria::is_first")]
    pub criteria: Criteria,
    /// Whether the target passed. [`crate::Report::evaluate`] sets it.
    #[serde(default)]
    pub passed: bool,
    /// Whether the target is certified. For `lint` it means only that the catalog is valid.
    #[serde(default)]
    pub certified: bool,
    /// The verdict on each profile that has results.
    #[serde(default)]
    pub profiles: Vec<Profile>,
    /// The version that an adapter reports. It is no part of the name, which baselines refer to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// What a hub would conclude about a provider's catalog.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probe: Option<Probe>,
    /// How many of a provider's tools were checked. [`crate::Report::evaluate`] counts them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    /// The file that names the target, such as its entry in `hubspec.toml`. SARIF points there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// How long the target's checks took.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub milliseconds: u32,
    /// The target's own options that narrowed its checks, such as `--quick`. They rule out certification.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub narrowed_by: Vec<String>,
    /// The tools that the target's catalog declares.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<Tool>,
    /// The capabilities that the target lacks, such as an adapter's missing ops.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uncovered: Vec<String>,
    /// One result for each case.
    pub results: Vec<CaseResult>,
}

/// A set of conditions for passing and for a certificate. A stored report keeps the verdict of its own set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Criteria {
    /// A live target can pass with an unproven `must`, and a provider be certified with unchecked tools.
    /// Crashes are not marked.
    #[default]
    First,
    /// A live target passes only with every `must` proven, and a certificate needs every tool checked.
    Proven,
    /// As [`Self::Proven`], and a provider's certificate needs every tool verified and loaded by BailingHub.
    Verified,
}

/// What a target is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A hub, behind an adapter.
    Hub,
    /// A live provider of tools.
    Provider,
    /// A Kanyman connector and its definition.
    Connector,
    /// An endpoint that receives a hub's callbacks.
    Callback,
    /// An SDK, behind an adapter.
    Sdk,
    /// A catalog file.
    Lint,
}

/// How many of a provider's tools were checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    /// The tools in the catalog.
    pub tools: usize,
    /// Those whose control was accepted and whose bad requests were evaluated.
    pub checked: usize,
    /// Those with no `failed` or `unverified` check. Absent unless the target has [`Criteria::Verified`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verified: Option<usize>,
}

/// The configured policy, beside what a conforming hub would conclude from its three requests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    /// `signed_required` or `public_allowed`.
    pub policy: String,
    /// `protected`, `public` or `inconclusive`.
    pub status: String,
    /// Whether a hub would take the catalog into use.
    pub applied: bool,
}

/// One tool of a catalog.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    /// The name that a model calls the tool by.
    pub name: String,
    /// The HTTP method.
    pub method: String,
    /// The path, as the catalog writes it.
    pub path: String,
    /// The scope that a client needs.
    pub scope: String,
    /// The effective risk: `low`, `medium` or `high`.
    pub risk: String,
    /// Whether a call needs a user on whose behalf it is made.
    pub subject_required: bool,
    /// `never`, `always`, or the conditions in words.
    pub approval: String,
    /// Why `hubspec provider` does not call the tool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_called: Option<String>,
    /// Whether the tool's control was accepted and its bad requests were evaluated. Only a provider's tools have it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checked: Option<bool>,
    /// The status of the tool's four checks. Only a provider's tools have it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verification: Option<Verification>,
    /// One entry for each check that is `failed` or `unverified`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub verification_details: Vec<CheckDetail>,
    /// What the user can do to have an unchecked tool checked. Only a stored report without `verification` has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub how_to_check: Option<String>,
    /// Whether BailingHub would expose the tool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub real_hub_gets: Option<bool>,
    /// Why BailingHub would not expose the tool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lost_because: Option<String>,
}

impl Target {
    /// A target that has not been evaluated yet.
    pub fn new(kind: Kind, name: impl Into<String>, results: Vec<CaseResult>) -> Self {
        Self {
            kind,
            name: name.into(),
            former_name: None,
            criteria: Criteria::Verified,
            passed: false,
            certified: false,
            profiles: Vec::new(),
            version: None,
            probe: None,
            coverage: None,
            location: None,
            milliseconds: 0,
            narrowed_by: Vec::new(),
            tools: Vec::new(),
            uncovered: Vec::new(),
            results,
        }
    }

    /// Records the version of each profile's contract, by the profile's name. A profile with no result is dropped
    /// when the report is evaluated.
    pub fn set_profile_versions<'a>(
        &mut self,
        versions: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) {
        let profiles = versions.into_iter().map(|(name, version)| Profile {
            name: name.to_owned(),
            version: version.to_owned(),
            standing: Standing::Undecided,
        });
        self.profiles = profiles.collect();
    }
}

impl Kind {
    /// Whether hubspec reaches the target over the network, and so needs a control for each rejection.
    pub(crate) fn is_live(self) -> bool {
        matches!(self, Self::Provider | Self::Connector | Self::Callback)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}
