//! The table of a provider's tools, in which each check links to its evidence or its next step.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::target::TargetView;
use crate::view::{NextStep, VerificationView};
use crate::{Check, CheckStatus, Tool};

pub(super) struct ToolTable<'v, 'a> {
    /// The tools that prevent a certificate come first.
    pub rows: Vec<(&'a Tool, [CheckCell; 4])>,
    /// Each step with the anchor of its deciding case, if the target has that case.
    pub steps: Vec<(&'v NextStep<'a>, Option<String>)>,
}

pub(super) struct CheckCell {
    pub check: Check,
    pub status: CheckStatus,
    /// The anchor of the next step.
    pub step: Option<String>,
    /// The deciding case of a failed check, the step of an unverified one, or the tool's cases.
    pub link: Option<String>,
}

impl<'v, 'a> ToolTable<'v, 'a> {
    /// With `counts_by_tool`, the page can be filtered for the passes of one tool.
    pub(super) fn new(
        view: &TargetView<'a>,
        verification: &'v VerificationView<'a>,
        counts_by_tool: bool,
    ) -> Self {
        let results = view.target.results.iter();
        let ids: HashSet<_> = results.clone().map(|result| &*result.id).collect();
        let tools_with_cases: HashSet<_> = results.filter_map(|it| view.find_tool(it)).collect();
        let find_case = |id: Option<&str>| {
            let id = id.filter(|id| ids.contains(id))?;
            Some(view.anchor.format_case(id))
        };
        let build_cell = |tool: &Tool, check, status| {
            let detail = tool.find_detail(check);
            let step = detail.map(|it| view.anchor.format_step(status, &it.reason));
            let link = match status {
                CheckStatus::NotApplicable => None,
                CheckStatus::Verified => (counts_by_tool && tools_with_cases.contains(&*tool.name))
                    .then(|| view.anchor.format_tool_cases(&tool.name)),
                CheckStatus::Unverified => step.clone(),
                CheckStatus::Failed => {
                    find_case(detail.and_then(|it| it.case.as_deref())).or(step.clone())
                }
            };
            CheckCell {
                check,
                status,
                step,
                link,
            }
        };
        let mut rows = verification.rows.clone();
        rows.sort_by_key(|row| Reverse(row.get_worst_status()));
        let rows = rows.into_iter().map(|row| {
            let checks = row.verification.list_checks();
            (
                row.tool,
                checks.map(|(check, status)| build_cell(row.tool, check, status)),
            )
        });
        let steps = verification.steps.iter();
        Self {
            rows: rows.collect(),
            steps: steps.map(|step| (step, find_case(step.case))).collect(),
        }
    }
}

impl Check {
    /// What a verified check shows, in a few words, for the header of its column.
    pub(super) fn get_summary(self) -> &'static str {
        match self {
            Self::Signature => "Only the hub can call it",
            Self::Result => "It returns its result",
            Self::Authorization => "Other users are denied",
            Self::Effects => "It writes exactly once",
        }
    }

    /// What `verified` means.
    pub(super) fn get_meaning(self) -> &'static str {
        match self {
            Self::Signature => "The control was accepted, and every invalid request was rejected.",
            Self::Result => "A correct call returned the tool's result, in time and within 5 MiB.",
            Self::Authorization => {
                "An unknown subject and a call with no subject were denied, and unless the tool is shared, so was \
                 each other subject. It applies if the tool requires a subject."
            }
            Self::Effects => {
                "The correct write changed the state. Its repeat, the invalid requests and the denied subjects did \
                 not. It does not apply to a read."
            }
        }
    }
}
