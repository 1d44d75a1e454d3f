//! One target, arranged for the page.

use std::collections::{BTreeMap, HashSet};

use super::anchor::TargetAnchor;
use super::detail::DetailLevel;
use super::fragments::Tally;
use crate::render::markup::xml;
use crate::view::{self, Counts, DisplayStatus, Finding, Grid, Limits, VerificationView};
use crate::{CaseResult, Report, Target};

/// Up to this many findings of a target are expanded when the page loads.
const MAX_EXPANDED_FINDINGS: usize = 3;
/// A probe table with more cells than this starts collapsed, unless it has a failure or the target has none.
const MAX_EXPANDED_CELLS: usize = 10;
const PROBE_STATUS_MEANINGS: [(&str, &str); 3] = [
    ("protected", "The catalog needs a signature."),
    ("public", "Anyone can read the catalog."),
    (
        "inconclusive",
        "The responses show neither, so the hub keeps its previous catalog.",
    ),
];

pub(super) struct TargetView<'a> {
    pub target: &'a Target,
    pub anchor: TargetAnchor,
    pub display_status: DisplayStatus,
    pub findings: Vec<Finding<'a>>,
    pub rules: BTreeMap<&'a str, RuleView<'a>>,
    pub grids: Vec<Grid<'a>>,
    pub verification: Option<VerificationView<'a>>,
    tool_names: HashSet<&'a str>,
}

/// The results of one rule.
pub(super) struct RuleView<'a> {
    pub counts: Counts,
    /// The result with the highest priority, of those that need attention.
    pub worst: Option<&'a CaseResult>,
    /// The passes and skips that have a row each.
    pub listed: Vec<&'a CaseResult>,
    /// The other passes and skips.
    pub counted: Vec<CountedCases<'a>>,
}

/// The cases of one rule that a large report shows as one row.
pub(super) struct CountedCases<'a> {
    pub display_status: DisplayStatus,
    pub tool: Option<&'a str>,
    pub count: usize,
}

impl<'a> TargetView<'a> {
    pub(super) fn new(
        report: &Report,
        target: &'a Target,
        anchor: TargetAnchor,
        detail: &DetailLevel,
    ) -> Self {
        let mut findings = view::findings(target);
        findings.extend(view::unproven(target));
        // Narrow tables come first, so that they fit side by side.
        let mut grids = view::grids(target);
        grids.sort_by_key(|grid| grid.columns.len());
        let mut view = Self {
            target,
            anchor,
            display_status: report.get_display_status(target),
            findings,
            rules: BTreeMap::new(),
            grids,
            verification: VerificationView::new(std::slice::from_ref(target), Limits::NONE),
            tool_names: target.tools.iter().map(|tool| &*tool.name).collect(),
        };
        let rules = view::group(&target.results, |result| &*result.rule).into_iter();
        view.rules = rules
            .map(|(id, results)| (id, view.build_rule(results, detail)))
            .collect();
        for result in view.findings.iter().flat_map(Finding::results) {
            if let Some(rule) = view.rules.get_mut(&*result.rule)
                && rule
                    .worst
                    .is_none_or(|it| get_priority(result) < get_priority(it))
            {
                rule.worst = Some(result);
            }
        }
        view
    }

    /// The tool that `result` is a case of: the last segment of its id that is the name of a tool.
    pub(super) fn find_tool(&self, result: &'a CaseResult) -> Option<&'a str> {
        let (_, case) = result.id.split_once('/')?;
        case.rsplit('/').find(|it| self.tool_names.contains(it))
    }

    /// The attributes by which links and filters find the element of `result`.
    pub(super) fn format_attributes(&self, result: &'a CaseResult) -> String {
        let tool = self.find_tool(result);
        format!(
            r#"id="{}" data-status="{}" data-rule="{}"{}{}"#,
            self.anchor.format_case(&result.id),
            self.target.get_display_status(result),
            xml(&result.rule),
            tool.map(|it| format!(r#" data-tool="{}""#, xml(it)))
                .unwrap_or_default(),
            result.root().map_or("", |_| " data-dependent"),
        )
    }

    pub(super) fn build_tally(&self) -> Tally {
        Tally::from_statuses(self.anchor.to_string(), &self.target.counts())
    }

    /// The key of the results of the rule `id` in this target.
    pub(super) fn format_rule_key(&self, id: &str) -> String {
        format!("{}|{id}", self.anchor)
    }

    pub(super) fn build_rule_tally(&self, id: &str, rule: &RuleView) -> Tally {
        Tally::from_statuses(self.format_rule_key(id), &rule.counts)
    }

    pub(super) fn build_probe_tally(&self) -> Tally {
        Tally::from_statuses(format!("{}:probe", self.anchor), &self.count_cells())
    }

    /// Whether the finding at `index` is expanded when the page loads.
    pub(super) fn expands_finding(&self, index: usize) -> bool {
        let is_known = self.findings[index].lead.display_status() == DisplayStatus::Known;
        !is_known && (index == 0 || self.findings.len() <= MAX_EXPANDED_FINDINGS)
    }

    /// The statuses of all cells of the probe table.
    pub(super) fn count_cells(&self) -> Counts {
        let cells = self.grids.iter().flat_map(Grid::cells);
        cells
            .map(|it| self.target.get_display_status(it.result))
            .collect()
    }

    pub(super) fn expands_grids(&self) -> bool {
        let counts = self.count_cells().0;
        self.findings.is_empty()
            || counts.values().sum::<usize>() <= MAX_EXPANDED_CELLS
            || counts.keys().any(|&status| status < DisplayStatus::Known)
    }

    /// The meaning of each probe status that a cell shows.
    pub(super) fn list_probe_meanings(&self) -> Vec<(&'static str, &'static str)> {
        let values: HashSet<_> = self.grids.iter().flat_map(Grid::values).collect();
        let meanings = PROBE_STATUS_MEANINGS.into_iter();
        meanings.filter(|(it, _)| values.contains(it)).collect()
    }

    fn build_rule(&self, results: Vec<&'a CaseResult>, detail: &DetailLevel) -> RuleView<'a> {
        let get_status = |result: &CaseResult| self.target.get_display_status(result);
        let counts = results.iter().map(|it| get_status(it)).collect();
        let (listed, counted): (Vec<_>, Vec<_>) = results
            .into_iter()
            .filter(|it| get_status(it) >= DisplayStatus::Pass)
            .partition(|it| detail.lists_case(self.target, it));
        let counted = view::group(counted, |it| {
            (
                get_status(it),
                self.find_tool(it).filter(|_| detail.counts_by_tool),
            )
        });
        let counted = counted
            .into_iter()
            .map(|((display_status, tool), results)| CountedCases {
                display_status,
                tool,
                count: results.len(),
            });
        RuleView {
            counts,
            worst: None,
            listed,
            counted: counted.collect(),
        }
    }
}

impl<'a> Finding<'a> {
    /// The groups of results under the lead that are not empty, each with its heading.
    pub(super) fn list_groups(&self) -> Vec<(&'static str, &[&'a CaseResult])> {
        let mut groups = vec![
            ("Same defect", &*self.alike),
            ("Caused by this failure", &self.explained),
            ("Blocked by this failure", &self.blocked),
        ];
        groups.retain(|(_, results)| !results.is_empty());
        groups
    }
}

/// Sorts first the result to read first: by status, and then one that depends on no other failure.
pub(super) fn get_priority(result: &CaseResult) -> (DisplayStatus, bool) {
    (result.display_status(), result.root().is_some())
}
