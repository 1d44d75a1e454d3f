//! The changes since an earlier report, each with a link to its case or its tool.

use std::collections::HashMap;

use super::fragments::Tally;
use super::target::TargetView;
use crate::Report;
use crate::baseline::rule_of;
use crate::view::{self, ChangeSubject, ChangeView, DisplayStatus};

pub(super) struct Comparison<'a> {
    pub tally: Tally,
    pub change_count: usize,
    /// Those with a change that broke come first.
    pub groups: Vec<ChangeGroup<'a>>,
}

/// The changes of one rule, or of one of the four checks.
pub(super) struct ChangeGroup<'a> {
    pub name: &'a str,
    pub tally: Tally,
    pub rows: Vec<ChangeRow<'a>>,
}

pub(super) struct ChangeRow<'a> {
    pub change: ChangeView<'a>,
    /// `None` if this report lacks the case.
    pub anchor: Option<String>,
    /// The status of the case in this report.
    pub display_status: Option<DisplayStatus>,
    pub tool: Option<&'a str>,
}

impl<'a> Comparison<'a> {
    /// `None` unless `report` was compared with an earlier one.
    pub(super) fn new(report: &'a Report, targets: &[TargetView<'a>]) -> Option<Self> {
        report.changes.as_ref()?;
        let targets = targets.iter().map(|view| {
            let results = view.target.results.iter();
            let cases: HashMap<_, _> = results.map(|it| (&*it.id, it)).collect();
            ((view.target.kind, &*view.target.name), (view, cases))
        });
        let targets: HashMap<_, _> = targets.collect();
        let build_row = |change: ChangeView<'a>| {
            let target = targets.get(&(change.kind, change.target));
            let (anchor, display_status, tool) = match (change.subject, target) {
                (ChangeSubject::Check(_, tool), Some((view, _))) => {
                    (Some(view.anchor.format_tool(tool)), None, Some(tool))
                }
                (ChangeSubject::Case(id), Some((view, cases)))
                    if let Some(case) = cases.get(id) =>
                {
                    (
                        Some(view.anchor.format_case(id)),
                        Some(view.target.get_display_status(case)),
                        view.find_tool(case),
                    )
                }
                _ => (None, None, None),
            };
            ChangeRow {
                change,
                anchor,
                display_status,
                tool,
            }
        };
        let changes = report.list_changes();
        let (tally, change_count) = (build_tally("changes".to_owned(), &changes), changes.len());
        let groups = view::group(changes, |change| match change.subject {
            ChangeSubject::Case(id) => rule_of(id),
            ChangeSubject::Check(check, _) => check.get_name(),
        });
        let groups = groups.into_iter().map(|(name, changes)| ChangeGroup {
            name,
            tally: build_tally(format!("changes|{name}"), &changes),
            rows: changes.into_iter().map(build_row).collect(),
        });
        Some(Self {
            tally,
            change_count,
            groups: groups.collect(),
        })
    }
}

fn build_tally(key: String, changes: &[ChangeView]) -> Tally {
    let counts = view::count_shifts(changes).into_iter();
    let counts = counts
        .filter(|(_, count)| *count > 0)
        .map(|(shift, count)| (shift.display_status(), shift.to_string(), count));
    Tally::new(key, counts.collect())
}
