//! The top of the page: the rules that need attention, and the matrix of targets and rules.

use std::cmp::Reverse;

use super::fragments::Tally;
use super::target::{TargetView, get_priority};
use crate::Kind;
use crate::view::{self, DisplayStatus};

/// The matrix of a larger fleet omits the targets that need no attention.
const MAX_SMALL_FLEET_SIZE: usize = 12;

/// The rules that have results with one status.
pub(super) struct StatusSection<'a> {
    pub display_status: DisplayStatus,
    pub tally: Tally,
    pub rules: Vec<RuleRow<'a>>,
}

/// The results of one rule that have one status, over all targets.
pub(super) struct RuleRow<'a> {
    pub id: &'a str,
    /// The anchor of the result with the highest priority.
    pub anchor: String,
    /// The rule whose failure explains or blocks that result.
    pub root: Option<&'a str>,
    /// How many targets have such a result.
    pub target_count: usize,
    /// How many targets the rule was run against, such as `30 providers`.
    pub population: String,
    pub tally: Tally,
}

/// The targets of one kind against their rules.
pub(super) struct Matrix<'p, 'a> {
    pub kind: Kind,
    /// Whether it has every rule and every target. It then has a row for each rule, and otherwise for each target.
    pub is_complete: bool,
    pub rules: Vec<&'a str>,
    pub targets: Vec<&'p TargetView<'a>>,
    /// How many targets it omits, none of which needs attention.
    pub omitted_count: usize,
}

/// One section for each status that needs attention, the worst first.
pub(super) fn build_status_sections<'a>(targets: &[TargetView<'a>]) -> Vec<StatusSection<'a>> {
    let results = targets.iter().flat_map(|view| {
        let results = view.findings.iter().flat_map(|it| it.results());
        results.map(move |result| (view, result))
    });
    let mut by_status = view::group(results, |(_, result)| result.display_status());
    by_status.sort_by_key(|(display_status, _)| *display_status);
    let mut sections = Vec::new();
    for (display_status, results) in by_status {
        let tally = Tally::from_count(display_status.to_string(), display_status, results.len());
        let mut rules = Vec::new();
        for (id, mut results) in view::group(results, |(_, result)| &*result.rule) {
            let tally = Tally::from_count(
                format!("{display_status}|{id}"),
                display_status,
                results.len(),
            );
            let by_target = results.chunk_by(|(one, _), (next, _)| std::ptr::eq(*one, *next));
            let target_count = by_target.count();
            results.sort_by_key(|(_, result)| get_priority(result));
            let (view, first) = results[0];
            rules.push(RuleRow {
                id,
                anchor: view.anchor.format_case(&first.id),
                root: first.root().filter(|root| *root != id),
                target_count,
                population: format_population(targets, id),
                tally,
            });
        }
        rules.sort_by_key(|rule| (rule.root.is_some(), Reverse(rule.target_count)));
        sections.push(StatusSection {
            display_status,
            tally,
            rules,
        });
    }
    sections
}

/// One matrix for each kind that has several targets.
pub(super) fn build_matrices<'p, 'a>(
    targets: &'p [TargetView<'a>],
    sections: &[StatusSection<'a>],
) -> Vec<Matrix<'p, 'a>> {
    // A rule that is only blocked by another's failure would repeat that rule's column.
    let unmet_rules = sections.iter().flat_map(|section| {
        let is_blocked = section.display_status == DisplayStatus::Blocked;
        section
            .rules
            .iter()
            .filter(move |it| !is_blocked || it.root.is_none())
    });
    let unmet_rules = view::group(unmet_rules, |rule| rule.id);
    let mut matrices = Vec::new();
    for (kind, mut targets) in view::group(targets, |view| view.target.kind) {
        let target_count = targets.len();
        // Hubs and SDKs are alternatives, which a reader compares rule by rule.
        let is_complete = matches!(kind, Kind::Hub | Kind::Sdk);
        let mut rules = Vec::new();
        if is_complete {
            targets.sort_by_key(|view| &view.target.name);
            rules.extend(targets.iter().flat_map(|view| view.rules.keys().copied()));
            rules.sort_unstable();
            rules.dedup();
        } else {
            targets
                .retain(|view| target_count <= MAX_SMALL_FLEET_SIZE || !view.findings.is_empty());
            rules.extend(unmet_rules.iter().map(|(id, _)| *id).filter(|id| {
                targets
                    .iter()
                    .any(|view| view.rules.get(id).is_some_and(|it| it.worst.is_some()))
            }));
        }
        if target_count > 1 && !rules.is_empty() {
            let omitted_count = target_count - targets.len();
            matrices.push(Matrix {
                kind,
                is_complete,
                rules,
                targets,
                omitted_count,
            });
        }
    }
    matrices
}

fn format_population(targets: &[TargetView], rule: &str) -> String {
    let with_rule = targets.iter().filter(|view| view.rules.contains_key(rule));
    let kinds: Vec<_> = with_rule.map(|view| view.target.kind).collect();
    let noun = match kinds.split_first() {
        Some((first, others)) if others.iter().all(|kind| kind == first) => first.noun(),
        _ => "target",
    };
    view::count(kinds.len(), noun)
}
