//! The table of a provider's tools with their four checks, and the next steps toward a certificate.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use super::tools::format_tool_names;
use super::{DisplayStatus, count, group, list, sentence};
use crate::{CaseResult, Check, CheckDetail, CheckStatus, Target, Tool, Verification};

/// The most rows, steps and settings that a format prints.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub rows: usize,
    pub steps: usize,
    /// For each step.
    pub settings: usize,
}

/// The tools of one or more providers, and what to do about the checks that are `failed` or `unverified`.
pub(crate) struct VerificationView<'a> {
    /// In the order of the targets and their catalogs.
    pub rows: Vec<ToolRow<'a>>,
    /// Counts the tools that exceed [`Limits::rows`].
    pub omitted_rows: Option<String>,
    pub steps: Vec<NextStep<'a>>,
    /// Counts the steps that exceed [`Limits::steps`].
    pub omitted_steps: Option<String>,
}

/// One tool of one provider.
#[derive(Clone, Copy)]
pub(crate) struct ToolRow<'a> {
    pub target: &'a Target,
    pub tool: &'a Tool,
    pub verification: Verification,
}

/// The checks that have one status for one reason.
pub(crate) struct NextStep<'a> {
    pub status: CheckStatus,
    /// Such as `result and authorization of order_get and order_list`.
    pub scope: String,
    pub reason: &'a str,
    /// The id of the result that decided the first of the checks.
    pub case: Option<&'a str>,
    /// Lines for `hubspec.toml`, which can be pasted together.
    pub settings: Vec<String>,
    /// Says which settings `settings` lacks.
    pub omitted_settings: Option<String>,
}

impl Limits {
    /// For a log or a comment.
    pub(crate) const SUMMARY: Self = Self {
        rows: 30,
        steps: 8,
        settings: 8,
    };
    pub(crate) const NONE: Self = Self {
        rows: usize::MAX,
        steps: usize::MAX,
        settings: usize::MAX,
    };
}

impl<'a> VerificationView<'a> {
    /// `None` if no tool of `targets` has a verification.
    pub(crate) fn new(targets: &'a [Target], limits: Limits) -> Option<Self> {
        // These options call no tool, so each cell would say the same.
        let calls_tools = |target: &&Target| {
            !target
                .narrowed_by
                .iter()
                .any(|option| option == "--dry-run" || option == "--quick")
        };
        let rows: Vec<_> = targets
            .iter()
            .filter(calls_tools)
            .flat_map(Target::list_tool_rows)
            .collect();
        if rows.is_empty() {
            return None;
        }
        let details = rows.iter().flat_map(|row| {
            let details = row.tool.verification_details.iter();
            details.map(move |detail| (*row, detail))
        });
        let mut groups = group(details, |(row, detail)| {
            (row.verification.get_status(detail.check), &*detail.reason)
        });
        // Among equal statuses, the checks are in the order in which a user has to settle them.
        groups.sort_by_key(|((status, _), members)| {
            let first_check = members.iter().map(|(_, detail)| detail.check).min();
            (Reverse(*status), first_check, Reverse(members.len()))
        });
        let omitted_steps = (groups.len() > limits.steps).then(|| {
            let steps = count(groups.len() - limits.steps, "more step");
            format!("The HTML and JSON reports have {steps}.")
        });
        let steps = groups.iter().take(limits.steps);
        let steps = steps.map(|((status, reason), members)| {
            let (settings, omitted_settings) = list_settings(members, limits.settings);
            NextStep {
                status: *status,
                scope: format_scope(members, targets.len() > 1),
                reason,
                case: members[0].1.case.as_deref(),
                settings,
                omitted_settings,
            }
        });
        let steps = steps.collect();
        let (rows, omitted_rows) = select_rows(rows, limits.rows);
        Some(Self {
            rows,
            omitted_rows,
            steps,
            omitted_steps,
        })
    }
}

impl NextStep<'_> {
    /// The reason, with a full stop.
    pub(crate) fn format_reason(&self) -> String {
        sentence(self.reason)
    }
}

impl ToolRow<'_> {
    /// A tool that BailingHub would not load counts as `unverified` at best.
    pub(crate) fn get_worst_status(&self) -> CheckStatus {
        let best = match self.tool.is_lost() {
            true => CheckStatus::Unverified,
            false => CheckStatus::Verified,
        };
        let checks = self.verification.list_checks().into_iter();
        checks.map(|(_, status)| status).fold(best, Ord::max)
    }
}

impl Target {
    fn list_tool_rows(&self) -> impl Iterator<Item = ToolRow<'_>> {
        self.tools.iter().filter_map(move |tool| {
            Some(ToolRow {
                target: self,
                tool,
                verification: tool.verification?,
            })
        })
    }

    /// A predicate for the results whose message a next step already gives.
    pub(crate) fn build_next_step_filter(&self) -> impl Fn(&CaseResult) -> bool {
        let details = self.tools.iter().flat_map(|it| &it.verification_details);
        let cases: HashSet<_> = details.clone().flat_map(|it| &it.case).collect();
        let reasons: HashSet<_> = details.map(|it| &it.reason).collect();
        move |result| {
            result.withholds_certificate
                && (cases.contains(&result.id) || reasons.contains(&result.message))
        }
    }
}

impl Check {
    pub(crate) const ALL: [Self; 4] = [
        Self::Signature,
        Self::Result,
        Self::Authorization,
        Self::Effects,
    ];

    pub(crate) fn get_name(self) -> &'static str {
        match self {
            Self::Signature => "signature",
            Self::Result => "result",
            Self::Authorization => "authorization",
            Self::Effects => "effects",
        }
    }
}

impl CheckStatus {
    pub(crate) fn get_name(self) -> &'static str {
        match self {
            Self::NotApplicable => "n/a",
            Self::Verified => "verified",
            Self::Unverified => "unverified",
            Self::Failed => "failed",
        }
    }

    pub(crate) fn display_status(self) -> DisplayStatus {
        match self {
            Self::NotApplicable => DisplayStatus::Skip,
            Self::Verified => DisplayStatus::Pass,
            Self::Unverified => DisplayStatus::Unproven,
            Self::Failed => DisplayStatus::Fail,
        }
    }
}

/// All `rows` if there are at most `max`. Otherwise the `max` worst that prevent a certificate, and a count of the rest.
fn select_rows(rows: Vec<ToolRow>, max: usize) -> (Vec<ToolRow>, Option<String>) {
    if rows.len() <= max {
        return (rows, None);
    }
    let mut indices: Vec<_> = (0..rows.len())
        .filter(|&index| rows[index].get_worst_status() > CheckStatus::Verified)
        .collect();
    let verified_count = rows.len() - indices.len();
    indices.sort_by_key(|&index| Reverse(rows[index].get_worst_status()));
    indices.truncate(max);
    indices.sort_unstable();
    let omitted = format!(
        "Not listed: {}, {verified_count} of them verified. The HTML and JSON reports list every tool.",
        count(rows.len() - indices.len(), "tool"),
    );
    let selected = indices.into_iter().map(|index| rows[index]);
    (selected.collect(), Some(omitted))
}

fn format_scope(members: &[(ToolRow, &CheckDetail)], is_fleet: bool) -> String {
    let checks: BTreeSet<_> = members.iter().map(|(_, detail)| detail.check).collect();
    let checks: Vec<_> = checks.into_iter().map(Check::get_name).collect();
    let mut tools: Vec<_> = members.iter().map(|(it, _)| (it.target, it.tool)).collect();
    tools.dedup_by_key(|(_, tool)| std::ptr::from_ref(*tool));
    let tools = format_tool_names(&tools, is_fleet);
    format!("{} of {tools}", list(&checks, usize::MAX))
}

/// Up to `max` distinct settings of the first provider that has any, and a sentence on those that are omitted.
fn list_settings(members: &[(ToolRow, &CheckDetail)], max: usize) -> (Vec<String>, Option<String>) {
    let settings = members
        .iter()
        .filter_map(|(row, detail)| Some((&row.target.name, detail.setting.as_deref()?)));
    let by_provider = group(settings, |(provider, _)| *provider).into_iter();
    let mut by_provider = by_provider.map(|(provider, settings)| {
        let distinct = group(settings, |(_, setting)| *setting).into_iter();
        (provider, distinct.map(|(it, _)| it).collect::<Vec<_>>())
    });
    let Some((provider, settings)) = by_provider.next() else {
        return (Vec::new(), None);
    };
    let omitted = if by_provider.any(|(_, others)| others != settings) {
        Some(format!(
            "That is for {provider}. The HTML and JSON reports have the settings of each provider."
        ))
    } else {
        (settings.len() > max).then(|| {
            let omitted = count(settings.len() - max, "more setting");
            format!("The HTML and JSON reports have {omitted}.")
        })
    };
    (merge_arrays(&settings[..settings.len().min(max)]), omitted)
}

/// Joins `key = ["a"]` and `key = ["b"]` into `key = ["a", "b"]`, since TOML rejects a repeated key.
fn merge_arrays(settings: &[&str]) -> Vec<String> {
    let parts = settings.iter().map(|&setting| {
        let array = setting.split_once(" = ").and_then(|(key, value)| {
            Some((key, Some(value.strip_prefix('[')?.strip_suffix(']')?)))
        });
        array.unwrap_or((setting, None))
    });
    let lines = group(parts, |(key, _)| *key).into_iter();
    let lines = lines.map(|(key, parts)| {
        let items: Vec<_> = parts.iter().filter_map(|(_, items)| *items).collect();
        match items.is_empty() {
            true => key.to_owned(),
            false => format!("{key} = [{}]", items.join(", ")),
        }
    });
    lines.collect()
}
