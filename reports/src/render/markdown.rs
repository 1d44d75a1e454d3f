//! Markdown that fits a job summary or a comment on a pull request.
//!
//! A target's text goes inside `<code>` or `<pre>`, where it cannot link, mention anyone or end a table.

use std::io::{self, Write};

use super::markup::Escaped;
use super::{plain, verification};
use crate::bound::cut;
use crate::view::{self, DisplayStatus, Finding, Limits, VerificationView, count};
use crate::{Check, Report, Target, escape_control_characters};

/// GitHub takes comments of up to 65,536 characters.
const MAX_BYTES: usize = 60_000;
/// Each list is cut at this length, which leaves most of `MAX_BYTES` to the failures.
const LISTED_ROWS: usize = Limits::SUMMARY.rows;
const LISTED_ALIKE: usize = 5;
const MAX_CELL_BYTES: usize = 200;
const MAX_LINE_BYTES: usize = 1000;

pub(super) fn render(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut targets: Vec<_> = report.targets.iter().collect();
    targets.sort_by_cached_key(|target| report.get_display_status(target));
    let findings = targets.iter().flat_map(|target| {
        let findings = view::findings(target)
            .into_iter()
            .chain(view::unproven(target));
        let findings =
            findings.filter(|finding| finding.lead.display_status() != DisplayStatus::Known);
        findings.map(|finding| failure(&finding, (report.targets.len() > 1).then_some(*target)))
    });
    let verification = VerificationView::new(&report.targets, Limits::SUMMARY);
    let opening = [
        verdict(report),
        overview(report, &targets),
        verification
            .as_ref()
            .map(|view| format_tool_table(view, report.targets.len() > 1))
            .unwrap_or_default(),
        verification
            .as_ref()
            .and_then(format_next_steps)
            .unwrap_or_default(),
        lost_tools(report),
        stale(report),
        changes(report),
    ];
    let (mut capacity, mut left_out) = (MAX_BYTES, 0);
    for section in opening
        .into_iter()
        .chain(findings)
        .chain([known(&targets), assumptions(report)])
        .filter(|it| !it.is_empty())
    {
        if left_out == 0 && section.len() < capacity {
            capacity -= section.len() + 1;
            writeln!(out, "{section}")?;
        } else {
            left_out += 1;
        }
    }
    if left_out > 0 {
        writeln!(
            out,
            "Left out for length: {}. The HTML and JSON reports are complete.\n",
            count(left_out, "section")
        )?;
    }
    writeln!(out, "{}", code(&report.settings()))
}

fn verdict(report: &Report) -> String {
    let (icon, word) = (icon(report.display_status()), report.conclusion().word());
    let (counts, claim) = (report.counts(), text(&report.claim()));
    let fleet = report.fleet_summary().map(|it| format!("**{it}** "));
    let mut section = format!(
        "## {icon} hubspec: {word}\n\n{}{counts}. {claim}\n",
        fleet.unwrap_or_default()
    );
    for mut note in report.problems().into_iter().chain(report.notes()) {
        cut(&mut note, MAX_LINE_BYTES);
        section += &format!("\n> <code>{}</code>\n", text(&note));
    }
    section
}

fn overview(report: &Report, targets: &[&Target]) -> String {
    let rows = targets.iter().map(|target| {
        let display_status = report.get_display_status(target);
        let profiles = target.profiles.iter().map(|profile| {
            format!(
                "{}: {}",
                text(&profile.name),
                profile.description(target.kind)
            )
        });
        let probe = target
            .probe
            .iter()
            .map(|it| format!("policy {}, observed {}", code(&it.policy), code(&it.status)));
        let standing = profiles
            .chain(probe)
            .chain(target.format_coverage())
            .collect::<Vec<_>>()
            .join("<br>");
        format!(
            "| {} {display_status} | {} {} | {} | {standing} |",
            icon(display_status),
            target.kind,
            code(&target.title()),
            target.counts()
        )
    });
    list(
        "| Verdict | Target | Cases | Standing |\n|---|---|---|---|",
        rows,
    )
}

fn format_tool_table(view: &VerificationView, is_fleet: bool) -> String {
    let rows = view.rows.iter().map(|row| {
        let provider = is_fleet.then(|| format!(" of {}", code(&row.target.name)));
        let checks = row
            .verification
            .list_checks()
            .map(|(_, status)| format!("{} {}", icon(status.display_status()), status.get_name()));
        let (tool, provider) = (code(&row.tool.name), provider.unwrap_or_default());
        format!("| {tool}{provider} | {} |", checks.join(" | "))
    });
    let checks = Check::ALL.map(Check::get_name).join(" | ");
    let table = list(
        &format!("\n| tool | {checks} |\n|---|---|---|---|---|"),
        rows,
    );
    let omitted = view.omitted_rows.as_ref().map(|it| format!("\n{it}\n"));
    format!("### Tools\n{table}{}", omitted.unwrap_or_default())
}

fn format_next_steps(view: &VerificationView) -> Option<String> {
    let heading = verification::get_steps_heading(view)?;
    let mut lines = verification::format_steps(view, |_| anstyle::Style::new());
    lines.iter_mut().for_each(|line| cut(line, MAX_LINE_BYTES));
    let body = lines.join("\n");
    Some(format!(
        "### {heading}\n\n<pre>\n{}\n</pre>\n",
        Escaped(&body, "`[")
    ))
}

fn lost_tools(report: &Report) -> String {
    let tools = report.targets.iter().flat_map(|target| &target.tools);
    let rows: Vec<_> = tools
        .filter_map(|tool| Some(format!("| {} | {} |", code(&tool.name), code(tool.loss()?))))
        .collect();
    list(
        "### Tools that BailingHub would lose\n\n| Tool | Reason |\n|---|---|",
        rows.into_iter(),
    )
}

fn stale(report: &Report) -> String {
    let rows = report
        .stale()
        .iter()
        .map(|entry| format!("- {} of {}", code(&entry.id), code(&entry.target)));
    list("### No longer failing: remove from the baseline\n", rows)
}

fn changes(report: &Report) -> String {
    if report.changes.is_none() {
        return String::new();
    }
    let changes = report.list_changes();
    let rows = changes.iter().map(|change| {
        let (id, target) = (code(&change.format_subject()), code(change.target));
        format!(
            "| {} {} | {id} | {} | {target} |",
            icon(change.shift.display_status()),
            change.shift,
            change.transition
        )
    });
    let table = list(
        "\n| Change | Case or check | Outcome | Target |\n|---|---|---|---|",
        rows,
    );
    let earlier = report
        .earlier
        .as_ref()
        .map(|it| format!("\nCompared with {}.\n", code(&it.description())));
    format!(
        "### Since the earlier report: {}\n{}{table}",
        view::format_shift_counts(&changes),
        earlier.unwrap_or_default()
    )
}

fn failure(finding: &Finding, target: Option<&Target>) -> String {
    let mut lines = target
        .map(|target| plain::labelled("target", &target.name))
        .unwrap_or_default();
    lines.extend(plain::finding(finding, LISTED_ALIKE));
    lines.truncate(LISTED_ROWS);
    lines
        .iter_mut()
        .for_each(|line| cut(&mut line.text, MAX_LINE_BYTES));
    let (lead, display_status) = (finding.lead, finding.lead.display_status());
    let body = Escaped(&plain::join(&lines), "`[").to_string();
    format!(
        "#### {} {} {} ({})\n\n<pre>\n{body}</pre>\n",
        icon(display_status),
        display_status.label(),
        code(&lead.id),
        lead.level
    )
}

fn known(targets: &[&Target]) -> String {
    let row = |target: &&Target| {
        let known: Vec<_> = target
            .results
            .iter()
            .filter(|it| it.display_status() == DisplayStatus::Known)
            .collect();
        (!known.is_empty()).then(|| {
            format!(
                "- {}: {}",
                code(&target.name),
                text(&Finding::tally(&known))
            )
        })
    };
    let rows: Vec<_> = targets.iter().filter_map(row).collect();
    list(
        "### Known failures that the baseline accepts\n",
        rows.into_iter(),
    )
}

fn assumptions(report: &Report) -> String {
    let rows = report
        .assumptions
        .iter()
        .map(|it| format!("- {}: {}", code(&it.name), text(&it.reading)));
    list("### Assumptions relied on\n", rows)
}

/// Nothing at all when there are no rows.
fn list(heading: &str, rows: impl ExactSizeIterator<Item = String>) -> String {
    let more = match rows.len() {
        0 => return String::new(),
        length if length > LISTED_ROWS => format!("\nAnd {} more.\n", length - LISTED_ROWS),
        _ => String::new(),
    };
    format!(
        "{heading}\n{}{more}",
        rows.take(LISTED_ROWS)
            .map(|row| row + "\n")
            .collect::<String>()
    )
}

fn code(content: &str) -> String {
    let mut content = content.to_owned();
    cut(&mut content, MAX_CELL_BYTES);
    format!("<code>{}</code>", text(&content))
}

fn text(content: &str) -> String {
    Escaped(&escape_control_characters(content), "\\`*_[]|~$@").to_string()
}

fn icon(display_status: DisplayStatus) -> &'static str {
    match display_status {
        DisplayStatus::Error => "🛑",
        DisplayStatus::Fail | DisplayStatus::Blocked => "❌",
        DisplayStatus::Warn
        | DisplayStatus::Known
        | DisplayStatus::Unproven
        | DisplayStatus::Partial => "⚠️",
        DisplayStatus::Pass => "✅",
        DisplayStatus::Skip => "➖",
    }
}
