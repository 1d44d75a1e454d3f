//! The verdict in words, and what limits it.

use super::tools::unchecked_tools;
use super::{count, group, list, sentence};
use crate::evaluate::CoverageGap;
use crate::{CaseResult, Conclusion, Kind, Outcome, Report, Standing, Target};

/// How many targets a note names.
const NAMED_TARGETS: usize = 3;
/// How many caveats are listed with the verdict. Each target shows all of its own.
const LISTED_NOTES: usize = 8;

impl Report {
    /// The verdict on one line.
    pub fn headline(&self) -> String {
        let (word, counts) = (self.conclusion().word(), self.counts());
        let fleet = self.fleet_summary().map(|it| format!(" {it}"));
        format!(
            "{word}: {counts}. {}{}",
            self.claim(),
            fleet.unwrap_or_default()
        )
    }

    /// Why the run as a whole has no verdict, apart from any `error` result.
    pub fn problems(&self) -> Vec<String> {
        if let Some(reason) = &self.aborted {
            return vec![reason.clone()];
        }
        if self.run.shard.is_some() {
            return Vec::new();
        }
        let explain = |pattern: &String| match pattern.contains('/') {
            true => format!(
                "the pattern {pattern} matches no case. A fixed finding has no case, nor do the tools of a \
                 catalog that cannot be read. Give only the rule's id to see its current results"
            ),
            false => {
                format!(
                    "the pattern {pattern} matches no case of this run; `hubspec list` shows the cases"
                )
            }
        };
        let mut problems: Vec<_> = self.unmatched.iter().map(explain).collect();
        if problems.is_empty() && self.results().all(|result| result.outcome == Outcome::Skip) {
            problems.push("nothing was checked: every case was skipped or filtered out".to_owned());
        }
        problems
    }

    /// The message of the `error` result that says the most.
    pub fn main_error(&self) -> Option<&str> {
        let errors = self.results().filter(|it| it.outcome == Outcome::Error);
        errors
            .max_by_key(|result| result.error_detail())
            .map(|result| &*result.message)
    }

    /// What the run shows: the certificate or its lack, the tools that were checked, and those that a hub loses.
    pub(crate) fn claim(&self) -> String {
        let mut sentences = vec![self.certification()];
        sentences.extend(self.format_coverage().map(|words| format!("{words}.")));
        sentences.extend(self.tools_lost());
        sentences.join(" ")
    }

    /// The sentences that limit the verdict, and say what to do about each. Targets that share one are named together.
    pub(crate) fn notes(&self) -> Vec<String> {
        let of_targets = self.targets.iter().flat_map(|target| {
            let caveats = target.caveats().into_iter();
            caveats.map(|note| (note, &*target.name))
        });
        let groups = group(of_targets, |(note, _)| note.clone());
        let mut notes = unchecked_tools(&self.targets);
        for (note, targets) in groups.iter().take(LISTED_NOTES) {
            let names: Vec<_> = targets.iter().map(|(_, name)| *name).collect();
            notes.push(match self.targets.len() {
                1 => note.clone(),
                _ => format!("{}: {note}", list(&names, NAMED_TARGETS)),
            });
        }
        if groups.len() > LISTED_NOTES {
            let more = count(groups.len() - LISTED_NOTES, "more note");
            notes.push(format!("The HTML report has {more}, each with its target."));
        }
        notes
    }

    /// Whether the run only read files, which earns no certificate that a reader could take for a provider's.
    pub(crate) fn is_lint(&self) -> bool {
        !self.targets.is_empty() && self.targets.iter().all(|it| it.kind == Kind::Lint)
    }

    /// What a certified run covers, such as `for bailing`.
    fn certificate(&self) -> String {
        let profiles = self.profiles_with(Standing::Certified);
        let of_profiles =
            (!profiles.is_empty()).then(|| format!("for {}", list(&profiles, usize::MAX)));
        let has_receiver = self.targets.iter().any(|it| it.kind == Kind::Callback);
        let of_receiver = has_receiver.then(|| "as a callback receiver".to_owned());
        let parts: Vec<_> = of_profiles.into_iter().chain(of_receiver).collect();
        parts.join(", and ")
    }

    /// The profiles that have this standing. A catalog file and a callback receiver are only a small part of theirs,
    /// so they do not count.
    pub(crate) fn profiles_with(&self, standing: Standing) -> Vec<&str> {
        let targets = self
            .targets
            .iter()
            .filter(|it| !matches!(it.kind, Kind::Lint | Kind::Callback));
        let profiles = targets.flat_map(|target| &target.profiles);
        let mut names: Vec<_> = profiles
            .filter(|profile| profile.standing == standing)
            .map(|profile| &*profile.name)
            .collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    fn certification(&self) -> String {
        if self.is_lint() {
            return self.validity();
        }
        if self.certified {
            return format!("Certified {}.", self.certificate());
        }
        match self.find_blocker() {
            Some(reason) => format!("Not certified: {reason}."),
            None => "Not certified.".to_owned(),
        }
    }

    fn validity(&self) -> String {
        let subject = match self.targets.len() {
            1 => "The catalog is",
            _ => "The catalogs are",
        };
        if self.certified {
            return format!("{subject} valid. No endpoint was checked.");
        }
        if self.results().any(|result| result.fails(false)) {
            return match self.targets.len() {
                1 => format!("{subject} not valid."),
                _ => "Not every catalog is valid.".to_owned(),
            };
        }
        match self.find_blocker() {
            Some(reason) => format!("{subject} not shown to be valid: {reason}."),
            None => format!("{subject} not shown to be valid."),
        }
    }

    /// Why the run is not certified, unless the counts already say it.
    fn find_blocker(&self) -> Option<String> {
        let any = |holds: fn(&CaseResult) -> bool| self.results().any(holds);
        let reason = match self.conformance() {
            _ if self.aborted.is_some() => "the run did not finish",
            Conclusion::Undecided if any(|it| it.outcome == Outcome::Error) => {
                if !any(|it| it.fails(false)) {
                    return None;
                }
                "some cases fail, and others ended with an error"
            }
            Conclusion::Undecided if self.targets.iter().any(|it| self.is_unproven(it)) => {
                "some rules that a target must meet could not be tested"
            }
            Conclusion::Undecided => return None,
            Conclusion::Failed if any(|it| it.fails(false)) => return None,
            Conclusion::Failed if !self.stale().is_empty() => {
                "the baseline lists cases that no longer fail"
            }
            Conclusion::Failed if any(|it| it.outcome == Outcome::Pass) => {
                "--strict counts warnings"
            }
            Conclusion::Failed => "nothing passed",
            Conclusion::Passed => {
                let gap = self.gap();
                return Some(match self.conclusion() {
                    Conclusion::Failed => format!("{gap}, and --require-certified was given"),
                    _ => gap,
                });
            }
        };
        Some(reason.to_owned())
    }

    /// Why a run that passed is not certified.
    fn gap(&self) -> String {
        let narrowed = self.targets.iter().find_map(|it| it.narrowed_by.first());
        let coverage_gap = self
            .targets
            .iter()
            .filter_map(Target::find_coverage_gap)
            .min();
        let partial = self.profiles_with(Standing::Partial);
        let gap = match narrowed {
            _ if self.is_filtered() => "the run was filtered",
            _ if self.baseline.is_some() => "the run has a baseline",
            Some(option) => return format!("{option} left out some checks"),
            None if let Some(gap) = coverage_gap => match gap {
                CoverageGap::Empty => "a certificate needs a tool to check",
                CoverageGap::Unverified => "a certificate needs every tool verified",
                CoverageGap::Unchecked => "a certificate needs every tool checked",
                CoverageGap::Lost => "a certificate needs BailingHub to load every tool",
            },
            None if let Some(result) = self.results().find(|it| it.withholds_certificate) => {
                return format!("{} was checked only in part", result.rule);
            }
            None if !partial.is_empty() => {
                return format!(
                    "the checks cover {} only in part",
                    list(&partial, usize::MAX)
                );
            }
            None if self.run.shard.is_some() => "this is one shard of a run",
            None => "a target has no case that passed",
        };
        gap.to_owned()
    }
}

impl Target {
    /// The sentences that limit this target's verdict.
    pub(crate) fn notes(&self) -> Vec<String> {
        [unchecked_tools(std::slice::from_ref(self)), self.caveats()].concat()
    }

    fn caveats(&self) -> Vec<String> {
        let is_next_step = self.build_next_step_filter();
        let results = self.results.iter().filter(|it| !is_next_step(it));
        let caveats = results.filter_map(|result| {
            let fallback = result.withholds_certificate.then_some(&*result.message);
            result.caveat.as_deref().or(fallback)
        });
        let caveats = group(caveats, |caveat| *caveat).into_iter();
        caveats.map(|(caveat, _)| sentence(caveat)).collect()
    }
}
