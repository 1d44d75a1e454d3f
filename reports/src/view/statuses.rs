//! The display status of results, targets and runs, and counts of statuses.

use std::collections::BTreeMap;
use std::fmt;

use crate::{
    CaseResult, CheckStatus, Conclusion, Kind, Outcome, Probe, Profile, Report, Shift, Standing,
    Target, Verification,
};

/// How a result is shown: its outcome, with two cases set apart. The most urgent comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum DisplayStatus {
    Error,
    Fail,
    Blocked,
    Warn,
    /// The baseline accepts it.
    Known,
    /// A `must` that was not shown to hold.
    Unproven,
    /// A target or a run passed, but lacks something that a certificate needs. No result has this status.
    Partial,
    Pass,
    Skip,
}

/// The number of results with each status.
pub(crate) struct Counts(pub BTreeMap<DisplayStatus, usize>);

impl Report {
    pub(crate) fn counts(&self) -> Counts {
        self.targets.iter().flat_map(Target::statuses).collect()
    }

    /// `Pass` only if the run lacks no proof.
    pub(crate) fn display_status(&self) -> DisplayStatus {
        match self.conclusion() {
            Conclusion::Passed
                if is_partial(&self.profiles)
                    || self.targets.iter().any(Target::has_failed_check) =>
            {
                DisplayStatus::Partial
            }
            conclusion => conclusion.display_status(),
        }
    }

    pub(crate) fn get_display_status(&self, target: &Target) -> DisplayStatus {
        match self.conclusion_of(target) {
            Conclusion::Passed if is_partial(&target.profiles) || target.has_failed_check() => {
                DisplayStatus::Partial
            }
            Conclusion::Undecided
                if self.is_unproven(target)
                    && target.results.iter().all(|it| it.outcome != Outcome::Error) =>
            {
                DisplayStatus::Unproven
            }
            Conclusion::Undecided
                if self.aborted.is_none()
                    && target.results.iter().all(|it| it.outcome == Outcome::Skip) =>
            {
                DisplayStatus::Skip
            }
            conclusion => conclusion.display_status(),
        }
    }
}

impl Target {
    pub(crate) fn counts(&self) -> Counts {
        self.statuses().collect()
    }

    /// A check can fail in a run that passes, since a second effect only warns.
    fn has_failed_check(&self) -> bool {
        let verifications = self.tools.iter().filter_map(|tool| tool.verification);
        let mut checks = verifications.flat_map(Verification::list_checks);
        checks.any(|(_, status)| status == CheckStatus::Failed)
    }

    fn statuses(&self) -> impl Iterator<Item = DisplayStatus> {
        self.results
            .iter()
            .map(|result| self.get_display_status(result))
    }

    /// The status of one of the target's results. A rule of a profile that the target lacks does not apply.
    pub(crate) fn get_display_status(&self, result: &CaseResult) -> DisplayStatus {
        if result.unproven && self.lacks(&result.profile) {
            DisplayStatus::Skip
        } else {
            result.display_status()
        }
    }
}

impl CaseResult {
    pub(crate) fn display_status(&self) -> DisplayStatus {
        match self.outcome {
            Outcome::Error => DisplayStatus::Error,
            _ if self.baselined.is_some() => DisplayStatus::Known,
            Outcome::Fail => DisplayStatus::Fail,
            Outcome::Blocked => DisplayStatus::Blocked,
            Outcome::Warn => DisplayStatus::Warn,
            Outcome::Pass | Outcome::Skip if self.unproven => DisplayStatus::Unproven,
            Outcome::Pass => DisplayStatus::Pass,
            Outcome::Skip => DisplayStatus::Skip,
        }
    }
}

impl Conclusion {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Passed => "PASSED",
            Self::Failed => "FAILED",
            Self::Undecided => "NO VERDICT",
        }
    }

    fn display_status(self) -> DisplayStatus {
        match self {
            Self::Passed => DisplayStatus::Pass,
            Self::Failed => DisplayStatus::Fail,
            Self::Undecided => DisplayStatus::Error,
        }
    }
}

impl Probe {
    pub(crate) fn effect(&self) -> &'static str {
        if self.applied {
            "a hub applies the catalog"
        } else {
            "a hub keeps its previous catalog"
        }
    }

    pub(crate) fn display_status(&self) -> DisplayStatus {
        if self.applied {
            DisplayStatus::Pass
        } else {
            DisplayStatus::Fail
        }
    }
}

impl Profile {
    pub(crate) fn description(&self, kind: Kind) -> &'static str {
        match self.standing {
            Standing::Certified if kind == Kind::Lint => "the catalog is valid",
            Standing::Certified if kind == Kind::Callback => "certified as a callback receiver",
            Standing::Passed | Standing::Partial if kind == Kind::Lint => "passed in part",
            Standing::Absent => "not implemented",
            Standing::Certified => "certified",
            Standing::Passed => "passed, not certified",
            Standing::Partial => "covered in part, not certified",
            Standing::Undecided => "no verdict",
            Standing::Failed => "not met",
        }
    }

    pub(crate) fn display_status(&self) -> DisplayStatus {
        match self.standing {
            Standing::Certified => DisplayStatus::Pass,
            Standing::Absent | Standing::Passed => DisplayStatus::Skip,
            Standing::Partial => DisplayStatus::Partial,
            Standing::Undecided => DisplayStatus::Error,
            Standing::Failed => DisplayStatus::Fail,
        }
    }
}

impl Shift {
    pub(crate) fn display_status(self) -> DisplayStatus {
        match self {
            Self::Broke => DisplayStatus::Fail,
            Self::Fixed => DisplayStatus::Pass,
            Self::Changed => DisplayStatus::Skip,
        }
    }
}

impl DisplayStatus {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Fail => "fail",
            Self::Blocked => "blocked",
            Self::Warn => "warn",
            Self::Known => "known",
            Self::Unproven => "unproven",
            Self::Partial => "partial",
            Self::Pass => "pass",
            Self::Skip => "skip",
        }
    }

    pub(crate) fn label(self) -> String {
        self.name().to_uppercase()
    }
}

impl fmt::Display for DisplayStatus {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromIterator<DisplayStatus> for Counts {
    fn from_iter<I: IntoIterator<Item = DisplayStatus>>(statuses: I) -> Self {
        let mut counts = BTreeMap::new();
        statuses
            .into_iter()
            .for_each(|display_status| *counts.entry(display_status).or_default() += 1);
        Self(counts)
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let counts: Vec<_> = self
            .0
            .iter()
            .map(|(display_status, number)| format!("{number} {display_status}"))
            .collect();
        if counts.is_empty() {
            f.write_str("no cases")
        } else {
            f.write_str(&counts.join(", "))
        }
    }
}

fn is_partial(profiles: &[Profile]) -> bool {
    profiles
        .iter()
        .any(|profile| profile.standing == Standing::Partial)
}
