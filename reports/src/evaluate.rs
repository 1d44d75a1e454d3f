//! From results to the verdict: `passed`, `certified`, and the standing of each profile.

use std::collections::BTreeMap;

use crate::{
    CaseResult, Check, CheckDetail, Coverage, FORMAT, Kind, Outcome, Profile, Report, Run,
    Standing, Target, Tool, Verification,
};

/// What a run or a target comes to. The values are the exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Conclusion {
    /// Something passed, and nothing stands against the target.
    Passed = 0,
    /// The target does not conform.
    Failed = 1,
    /// hubspec could not tell.
    Undecided = 2,
}

/// What a provider's tools lack for a certificate, the most basic first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum CoverageGap {
    /// The catalog has no tool.
    Empty,
    Unverified,
    Unchecked,
    /// BailingHub would not load a tool.
    Lost,
}

impl Report {
    /// An evaluated report of targets that have been through a [`crate::Redactor`].
    pub fn new(run: Run, targets: Vec<Target>) -> Self {
        let mut report = Self {
            format: FORMAT,
            hubspec: env!("CARGO_PKG_VERSION").to_owned(),
            passed: false,
            certified: false,
            run,
            require_certified: false,
            aborted: None,
            started: None,
            profiles: Vec::new(),
            assumptions: Vec::new(),
            rules: Vec::new(),
            unmatched: Vec::new(),
            baseline: None,
            changes: None,
            check_changes: Vec::new(),
            earlier: None,
            targets,
        };
        report.evaluate();
        report
    }

    /// Sets every verdict from the results and from how the run was asked for.
    pub fn evaluate(&mut self) {
        let whole = !self.is_filtered() && self.baseline.is_none();
        for position in 0..self.targets.len() {
            let passed = self.conclusion_of(&self.targets[position]) == Conclusion::Passed;
            self.targets[position].evaluate(passed, whole, self.run.strict);
        }
        let certifiable = self.conformance() == Conclusion::Passed && self.run.shard.is_none();
        self.certified = certifiable && self.targets.iter().all(|target| target.certified);
        self.passed = self.conclusion() == Conclusion::Passed;

        let mut profiles = BTreeMap::<&str, Profile>::new();
        for profile in self.targets.iter().flat_map(|target| &target.profiles) {
            let standing = match profile.standing {
                Standing::Certified if !certifiable => Standing::Passed,
                standing => standing,
            };
            let overall = profiles
                .entry(&profile.name)
                .or_insert_with(|| profile.clone());
            overall.standing = overall.standing.max(standing);
        }
        self.profiles = profiles.into_values().collect();
    }

    /// The verdict on the run, which gives the exit code.
    pub fn conclusion(&self) -> Conclusion {
        // A shard has no certificate of its own, so the option asks for those of its targets.
        let lacks_certificate = || self.targets.iter().any(|target| !target.certified);
        match self.conformance() {
            Conclusion::Passed if self.require_certified && lacks_certificate() => {
                Conclusion::Failed
            }
            conclusion => conclusion,
        }
    }

    /// The results of all targets.
    pub fn results(&self) -> impl Iterator<Item = &CaseResult> {
        self.targets.iter().flat_map(|target| &target.results)
    }

    /// The verdict on the run, with `--require-certified` left aside.
    pub(crate) fn conformance(&self) -> Conclusion {
        let is_shard = self.run.shard.is_some();
        if self.aborted.is_some()
            || !is_shard && !self.unmatched.is_empty()
            || self.targets.iter().any(|target| self.is_unproven(target))
        {
            return Conclusion::Undecided;
        }
        // A shard may be left with nothing to do. Whether anything passed is then settled by the merge.
        if is_shard && self.results().next().is_none() && self.stale().is_empty() {
            return Conclusion::Passed;
        }
        conclude(self.results(), self.run.strict, !self.stale().is_empty())
    }

    pub(crate) fn conclusion_of(&self, target: &Target) -> Conclusion {
        let stale = self.stale_in(target).next().is_some();
        match conclude(&target.results, self.run.strict, stale) {
            _ if self.is_unproven(target) => Conclusion::Undecided,
            // The cases that an aborted run did not reach might have failed.
            Conclusion::Passed if self.aborted.is_some() => Conclusion::Undecided,
            conclusion => conclusion,
        }
    }

    /// Whether this is a live target with no failure and an unproven `must`.
    pub(crate) fn is_unproven(&self, target: &Target) -> bool {
        target.kind.is_live()
            && target.criteria.requires_proof()
            && target.results.iter().any(CaseResult::lacks_proof)
            && !target.results.iter().any(|it| it.fails(self.run.strict))
            && self.stale_in(target).next().is_none()
    }

    pub(crate) fn is_filtered(&self) -> bool {
        !self.run.filters.only.is_empty() || !self.run.filters.skip.is_empty()
    }
}

impl CaseResult {
    /// Whether the outcome counts against the target, unless a baseline accepts it.
    pub(crate) fn has_violations(&self, strict: bool) -> bool {
        matches!(self.outcome, Outcome::Fail | Outcome::Blocked)
            || strict && self.outcome == Outcome::Warn
    }

    /// Whether the result fails the run.
    pub(crate) fn fails(&self, strict: bool) -> bool {
        self.has_violations(strict) && self.baselined.is_none()
    }

    /// Whether the case applies and was not evaluated. A warning was evaluated, even where it is marked unproven.
    pub(crate) fn lacks_proof(&self) -> bool {
        self.unproven && matches!(self.outcome, Outcome::Pass | Outcome::Skip)
    }
}

impl Tool {
    pub(crate) fn is_checked(&self) -> bool {
        self.checked == Some(true)
    }

    pub(crate) fn is_verified(&self) -> bool {
        self.verification.is_some_and(Verification::is_complete)
    }

    pub(crate) fn is_lost(&self) -> bool {
        self.real_hub_gets == Some(false)
    }

    pub(crate) fn find_detail(&self, check: Check) -> Option<&CheckDetail> {
        self.verification_details
            .iter()
            .find(|it| it.check == check)
    }
}

impl Target {
    /// Whether this is a hub or SDK that has no part of the profile, whose rules then do not apply to it.
    pub(crate) fn lacks(&self, profile: &str) -> bool {
        self.profiles
            .iter()
            .any(|known| known.name == profile && known.standing == Standing::Absent)
    }

    /// Why a provider's tools prevent its certificate, if they do.
    pub(crate) fn find_coverage_gap(&self) -> Option<CoverageGap> {
        let coverage = self.coverage?;
        match coverage.verified {
            _ if coverage.tools == 0 => Some(CoverageGap::Empty),
            None if coverage.checked < coverage.tools => Some(CoverageGap::Unchecked),
            Some(verified) if verified < coverage.tools => Some(CoverageGap::Unverified),
            Some(_) if self.tools.iter().any(Tool::is_lost) => Some(CoverageGap::Lost),
            _ => None,
        }
    }

    fn evaluate(&mut self, passed: bool, whole_run: bool, strict: bool) {
        if self.kind == Kind::Provider && self.criteria.requires_proof() {
            self.coverage = Some(Coverage {
                tools: self.tools.len(),
                checked: self.tools.iter().filter(|tool| tool.is_checked()).count(),
                verified: (self.criteria.requires_verification())
                    .then(|| self.tools.iter().filter(|tool| tool.is_verified()).count()),
            });
        }
        let mut by_profile = BTreeMap::<&str, Vec<&CaseResult>>::new();
        for result in self.results.iter().filter(|it| !it.profile.is_empty()) {
            by_profile.entry(&result.profile).or_default().push(result);
        }
        let certifiable = passed && whole_run && self.narrowed_by.is_empty();
        let profiles = by_profile.into_iter().map(|(name, results)| Profile {
            name: name.to_owned(),
            version: self.version_of(name).to_owned(),
            standing: self.standing(&results, certifiable, strict),
        });
        self.profiles = profiles.collect();
        self.passed = passed;
        let worst = self.profiles.iter().map(|profile| profile.standing).max();
        self.certified = worst == Some(Standing::Certified);
    }

    /// The standing of the profile that has these results.
    fn standing(&self, results: &[&CaseResult], certifiable: bool, strict: bool) -> Standing {
        let all_skipped = results.iter().all(|it| it.outcome == Outcome::Skip);
        if results.iter().any(|it| it.has_violations(strict)) {
            Standing::Failed
        } else if results.iter().any(|it| it.outcome == Outcome::Error) {
            Standing::Undecided
        } else if all_skipped && matches!(self.kind, Kind::Hub | Kind::Sdk) {
            Standing::Absent
        } else if all_skipped || results.iter().any(|it| it.unproven) {
            Standing::Partial
        } else if !certifiable {
            Standing::Passed
        } else if self.find_coverage_gap().is_some()
            || results.iter().any(|it| it.withholds_certificate)
        {
            Standing::Partial
        } else {
            Standing::Certified
        }
    }

    /// The version that the profile was checked against, which [`Self::set_profile_versions`] recorded.
    fn version_of(&self, profile: &str) -> &str {
        let known = self.profiles.iter().find(|known| known.name == profile);
        known.map_or("", |known| &known.version)
    }
}

fn conclude<'a>(
    results: impl IntoIterator<Item = &'a CaseResult>,
    strict: bool,
    stale: bool,
) -> Conclusion {
    let (mut passed, mut unmet, mut failed) = (false, false, stale);
    for result in results {
        match result.outcome {
            Outcome::Error => return Conclusion::Undecided,
            Outcome::Pass => passed = true,
            Outcome::Skip => {}
            Outcome::Fail | Outcome::Warn | Outcome::Blocked => unmet = true,
        }
        failed |= result.fails(strict);
    }
    match (failed, passed, unmet) {
        (false, true, _) => Conclusion::Passed,
        (false, false, false) => Conclusion::Undecided,
        _ => Conclusion::Failed,
    }
}
