//! A catalog's tools in words: which were checked, and which the real hub loses.

use std::borrow::Cow;

use super::{count, group, list, sentence};
use crate::{Kind, Report, Target, Tool};

/// How many tools a note names.
const NAMED_TOOLS: usize = 3;
/// How many different reasons for unchecked tools a target lists.
const LISTED_REASONS: usize = 5;

impl Report {
    /// Such as `1 of 2 tools verified`. Only a run with a provider has it.
    pub(crate) fn format_coverage(&self) -> Option<String> {
        format_coverage(&self.targets)
    }

    pub(super) fn tools_lost(&self) -> Option<String> {
        let tools = || self.targets.iter().flat_map(|target| &target.tools);
        let lost = tools().filter(|tool| tool.is_lost()).count();
        let all = count(tools().count(), "tool");
        (lost > 0).then(|| format!("BailingHub would lose {lost} of {all}."))
    }
}

impl Target {
    /// Such as `1 of 2 tools verified`. Only a provider has it.
    pub(crate) fn format_coverage(&self) -> Option<String> {
        format_coverage(std::slice::from_ref(self))
    }

    /// The heading of the table of tools.
    pub(crate) fn tools_heading(&self) -> String {
        let all = count(self.tools.len(), "tool");
        match self.tools.iter().filter(|tool| tool.is_lost()).count() {
            0 => format!("A hub would see {all}"),
            lost => format!(
                "The catalog declares {all}, and BailingHub would get {}",
                self.tools.len() - lost
            ),
        }
    }

    /// Whether a note must say that `tool` was not checked. A tool with a verification has next steps instead.
    pub(crate) fn leaves_unchecked(&self, tool: &Tool) -> bool {
        self.kind == Kind::Provider && tool.verification.is_none() && !self.covers_tool(tool)
    }
}

impl Tool {
    pub(crate) const HEADINGS: [&str; 6] =
        ["tool", "request", "scope", "risk", "subject", "approval"];

    pub(crate) fn cells(&self) -> [Cow<'_, str>; 6] {
        let subject = match self.subject_required {
            true => "required",
            false => "optional",
        };
        let [name, scope, risk, approval] =
            [&self.name, &self.scope, &self.risk, &self.approval].map(Cow::from);
        let request = self.format_request();
        [name, request.into(), scope, risk, subject.into(), approval]
    }

    pub(crate) fn format_request(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    /// Why the real hub loses the tool, if it does.
    pub(crate) fn loss(&self) -> Option<&str> {
        let reason = self.lost_because.as_deref();
        self.is_lost()
            .then(|| reason.unwrap_or("BailingHub skips it"))
    }
}

/// Says which tools are unchecked and why, with one note for each thing to do about it.
pub(super) fn unchecked_tools(targets: &[Target]) -> Vec<String> {
    let unchecked = targets.iter().flat_map(|target| {
        let tools = target.tools.iter().filter(|it| target.leaves_unchecked(it));
        tools.map(move |tool| (target, tool))
    });
    let mut groups = group(unchecked, |(_, tool)| {
        (tool.not_called.as_ref(), &tool.how_to_check)
    });
    groups.sort_by_key(|(_, tools)| std::cmp::Reverse(tools.len()));
    let others = groups.split_off(groups.len().min(LISTED_REASONS));
    let mut notes = Vec::new();
    for (advice, reasons) in group(groups, |((_, advice), _)| *advice) {
        let parts = reasons.iter().map(|((reason, _), tools)| {
            let which = format_tool_names(tools, targets.len() > 1);
            match reason {
                Some(reason) => format!("{which} ({})", reason.trim_end_matches('.')),
                None => which,
            }
        });
        let mut note = format!("Not checked: {}.", parts.collect::<Vec<_>>().join("; "));
        note.extend(advice.iter().map(|it| format!(" {}", sentence(it))));
        notes.push(note);
    }
    if !others.is_empty() {
        let number = others.iter().map(|(_, tools)| tools.len()).sum();
        notes.push(format!(
            "Not checked, for other reasons: {}. The HTML and JSON reports give each reason.",
            count(number, "more tool")
        ));
    }
    notes
}

/// Such as `a and b`. With `is_fleet`, such as `a and b of shop` or `5 tools of 2 providers`.
pub(super) fn format_tool_names(tools: &[(&Target, &Tool)], is_fleet: bool) -> String {
    let names: Vec<_> = tools.iter().map(|(_, tool)| &*tool.name).collect();
    let mut owners: Vec<_> = tools.iter().map(|(target, _)| &target.name).collect();
    owners.dedup();
    match &*owners {
        _ if !is_fleet => list(&names, NAMED_TOOLS),
        [owner] => format!("{} of {owner}", list(&names, NAMED_TOOLS)),
        _ => format!(
            "{} of {}",
            count(names.len(), "tool"),
            count(owners.len(), "provider")
        ),
    }
}

/// Providers whose criteria need no verification are counted apart, so that none of their tools is called verified.
fn format_coverage(targets: &[Target]) -> Option<String> {
    let providers = targets.iter().filter(|it| it.kind == Kind::Provider);
    let (current, stored): (Vec<_>, Vec<_>) =
        providers.partition(|it| it.criteria.requires_verification());
    let format_count = |providers: Vec<&Target>| {
        let verb = providers
            .iter()
            .map(|it| it.criteria)
            .max()?
            .get_coverage_verb();
        let tools = providers
            .iter()
            .flat_map(|it| it.tools.iter().map(|tool| it.covers_tool(tool)));
        Some(
            match (
                tools.clone().filter(|&is_covered| is_covered).count(),
                tools.count(),
            ) {
                (_, 0) => "No tool was checked".to_owned(),
                (covered, all) => format!("{covered} of {} {verb}", count(all, "tool")),
            },
        )
    };
    let mut counts: Vec<_> = [current, stored]
        .into_iter()
        .filter_map(format_count)
        .collect();
    counts.dedup();
    (!counts.is_empty()).then(|| counts.join(", "))
}
