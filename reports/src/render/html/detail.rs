//! How much detail the page has, by the size of the report. Every result that needs attention always has a row.

use std::collections::HashSet;

use crate::view::DisplayStatus;
use crate::{CaseResult, Kind, Report, Target};

const MAX_DETAILED_FAILURES: usize = 3_000;
const MAX_LISTED_RESULTS: usize = 10_000;
const MAX_COUNTED_TOOLS: usize = 1_000;

pub(super) struct DetailLevel<'a> {
    /// Whether a result that is grouped under another has its lines and evidence. Otherwise it has one row.
    pub details_every_failure: bool,
    /// Whether each pass and skip has a row. Otherwise they are counted.
    pub lists_every_case: bool,
    /// Whether those counts are for each tool.
    pub counts_by_tool: bool,
    /// The kind, target name and id of each case that a change or a check links to.
    linked_cases: HashSet<(Kind, &'a str, &'a str)>,
}

impl<'a> DetailLevel<'a> {
    pub(super) fn new(report: &'a Report) -> Self {
        let results = report.results();
        let failures = results.filter(|it| it.display_status() < DisplayStatus::Unproven);
        let changes = report.changes.iter().flatten();
        let changed = changes.map(|change| (change.kind, &*change.target, &*change.id));
        let deciding = report.targets.iter().flat_map(|target| {
            let details = target.tools.iter().flat_map(|it| &it.verification_details);
            details.filter_map(|it| Some((target.kind, &*target.name, it.case.as_deref()?)))
        });
        let tool_count: usize = report.targets.iter().map(|it| it.tools.len()).sum();
        let lists_every_case = report.results().count() <= MAX_LISTED_RESULTS;
        Self {
            details_every_failure: failures.count() <= MAX_DETAILED_FAILURES,
            lists_every_case,
            counts_by_tool: lists_every_case || tool_count <= MAX_COUNTED_TOOLS,
            linked_cases: changed.chain(deciding).collect(),
        }
    }

    /// Whether `result`, a pass or a skip of `target`, has a row of its own.
    pub(super) fn lists_case(&self, target: &Target, result: &CaseResult) -> bool {
        let key = (target.kind, &*target.name, &*result.id);
        self.lists_every_case || result.grid.is_some() || self.linked_cases.contains(&key)
    }
}
