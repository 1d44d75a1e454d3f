//! What a release broke, and what it fixed.

use std::collections::{BTreeMap, HashSet};

use crate::baseline::gravity;
use crate::{
    CaseResult, Change, CheckChange, CheckStatus, Earlier, Kind, Outcome, Report, Shift, Target,
};

/// One target, as one of the two reports has it.
struct Side<'a> {
    target: Option<&'a Target>,
    /// Whether the run could have found every defect of the target.
    is_whole: bool,
    /// The rules with a result that has no verdict, and so may stand for cases that were not run.
    undecided_rules: HashSet<&'a str>,
}

impl Report {
    /// Fills `changes` and `check_changes` with what differs from `old`, the breaks first. `file` is where `old` was read from.
    pub fn compare_to(&mut self, old: &Self, file: &str) {
        let mut pairs = BTreeMap::<_, [Option<&Target>; 2]>::new();
        // A release is often checked at another address, so one target is compared with one whatever its name.
        let lone_name = match (&*old.targets, &*self.targets) {
            ([old], [new]) if old.kind == new.kind => Some(&new.name),
            _ => None,
        };
        for (side, report) in [old, self].into_iter().enumerate() {
            for target in &report.targets {
                let name = lone_name.unwrap_or(&target.name);
                pairs.entry((target.kind, name)).or_default()[side] = Some(target);
            }
        }
        let (mut changes, mut check_changes) = (Vec::new(), Vec::new());
        for ((kind, name), pair) in pairs {
            let mut cases = BTreeMap::<&str, [Option<&CaseResult>; 2]>::new();
            for (side, target) in pair.into_iter().enumerate() {
                for result in target.iter().flat_map(|target| &target.results) {
                    cases.entry(&result.id).or_default()[side] = Some(result);
                }
            }
            check_changes.extend(compare_checks(name, pair));
            let sides = [Side::new(old, pair[0]), Side::new(self, pair[1])];
            changes.extend(cases.into_iter().filter_map(|(id, [before, after])| {
                Some(Change {
                    shift: shift(before, after, &sides)?,
                    kind,
                    target: name.clone(),
                    id: id.to_owned(),
                    before: before.map(|result| result.outcome),
                    after: after.map(|result| result.outcome),
                    let_through: before.zip(after).is_some_and(|(before, after)| {
                        before.outcome == after.outcome && is_newly_let_through(before, after)
                    }),
                })
            }));
        }
        changes.sort_by_key(|change| change.shift);
        check_changes.sort_by_key(|change| change.shift);
        (self.changes, self.check_changes) = (Some(changes), check_changes);
        self.earlier = Some(Earlier {
            file: file.to_owned(),
            subject: old.subject(),
            started: old.started,
        });
    }
}

impl<'a> Side<'a> {
    fn new(report: &Report, target: Option<&'a Target>) -> Self {
        let results = target.into_iter().flat_map(|target| &target.results);
        let undecided = results.filter(|result| !has_verdict(result));
        Self {
            target,
            is_whole: !report.is_filtered()
                && report.aborted.is_none()
                && target.is_some_and(|target| target.narrowed_by.is_empty()),
            undecided_rules: undecided.map(|result| &*result.rule).collect(),
        }
    }

    /// Whether the lack of a result like `other` shows that its defect is not there. A finding has no result once
    /// it is fixed.
    fn rules_out(&self, other: &CaseResult) -> bool {
        // The cases of a hub or an SDK do not depend on the target, so a missing one was not asked.
        let lists_findings = |it: &Target| !matches!(it.kind, Kind::Hub | Kind::Sdk);
        self.is_whole
            && !self.undecided_rules.contains(&*other.rule)
            && self
                .target
                .is_some_and(|it| lists_findings(it) && it.could_run(&other.id))
    }
}

/// The checks whose status differs, of the tools that have a verification in both targets of `pair`.
fn compare_checks(target_name: &str, pair: [Option<&Target>; 2]) -> Vec<CheckChange> {
    let [old, new] = pair.map(|target| {
        let tools = target.into_iter().flat_map(|target| &target.tools);
        let tools = tools.filter_map(|tool| Some((&tool.name, tool.verification?)));
        tools.collect::<BTreeMap<_, _>>()
    });
    let mut changes = Vec::new();
    for (tool, verification) in new {
        let Some(earlier) = old.get(tool) else {
            continue;
        };
        for (check, after) in verification.list_checks() {
            let before = earlier.get_status(check);
            let shift = match (before, after) {
                _ if before == after => continue,
                (CheckStatus::Verified | CheckStatus::NotApplicable, CheckStatus::Failed) => {
                    Shift::Broke
                }
                (CheckStatus::Failed, CheckStatus::Verified) => Shift::Fixed,
                _ => Shift::Changed,
            };
            changes.push(CheckChange {
                shift,
                target: target_name.to_owned(),
                tool: tool.clone(),
                check,
                before,
                after,
            });
        }
    }
    changes
}

fn is_newly_let_through(before: &CaseResult, after: &CaseResult) -> bool {
    (before.let_through, after.let_through) == (Some(false), Some(true))
}

fn has_verdict(result: &CaseResult) -> bool {
    !matches!(result.outcome, Outcome::Blocked | Outcome::Error) && !result.lacks_proof()
}

fn shift(
    before: Option<&CaseResult>,
    after: Option<&CaseResult>,
    [old, new]: &[Side; 2],
) -> Option<Shift> {
    let is_unmet = |result: &CaseResult| gravity(result.outcome) > 0;
    let or_changed = |is_sure, shift| Some(if is_sure { shift } else { Shift::Changed });
    match (before, after) {
        (Some(before), Some(after)) if before.outcome == after.outcome => {
            let marks_crashes = old.target.is_some_and(|it| it.criteria.records_crashes());
            let is_new_crash = marks_crashes && after.crashed && !before.crashed;
            (is_new_crash || is_newly_let_through(before, after)).then_some(Shift::Broke)
        }
        (Some(before), Some(after)) => match after.outcome {
            _ if !has_verdict(before) => Some(Shift::Changed),
            Outcome::Pass => or_changed(is_unmet(before) && has_verdict(after), Shift::Fixed),
            Outcome::Skip | Outcome::Error => Some(Shift::Changed),
            worse => or_changed(gravity(worse) > gravity(before.outcome), Shift::Broke),
        },
        (Some(gone), None) if is_unmet(gone) => {
            or_changed(has_verdict(gone) && new.rules_out(gone), Shift::Fixed)
        }
        (None, Some(found)) if is_unmet(found) => {
            or_changed(has_verdict(found) && old.rules_out(found), Shift::Broke)
        }
        _ => None,
    }
}
