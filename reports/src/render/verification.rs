//! The table of tools and the next steps as lines of text, for the terminal and JUnit.

use anstyle::Style;

use super::table::{self, Cell};
use crate::view::{DisplayStatus, VerificationView};
use crate::{Check, CheckStatus, escape_control_characters};

/// The header and a line for each tool. With `is_fleet`, the name of each provider precedes its tools.
pub(super) fn format_table(
    view: &VerificationView,
    is_fleet: bool,
    get_style: fn(DisplayStatus) -> Style,
) -> Vec<String> {
    let header = ["tool", "request"].into_iter();
    let header = header.chain(Check::ALL.map(Check::get_name));
    let header = header.map(|name| Cell::new(name, get_style(DisplayStatus::Skip)));
    let mut rows: Vec<Vec<_>> = Vec::new();
    rows.extend((!view.rows.is_empty()).then(|| header.collect()));
    for tools in view
        .rows
        .chunk_by(|one, next| std::ptr::eq(one.target, next.target))
    {
        let name = format!("{}:", tools[0].target.name);
        rows.extend(is_fleet.then(|| vec![Cell::new(&name, Style::new().bold())]));
        for row in tools {
            let request = row.tool.format_request();
            let names = [&row.tool.name, &request].map(|it| Cell::new(it, Style::new()));
            let checks = row.verification.list_checks().map(|(_, status)| {
                Cell::new(status.get_name(), get_style(status.display_status()))
            });
            let loss = row.tool.loss().map(|reason| {
                Cell::new(&format!("lost: {reason}"), get_style(DisplayStatus::Fail))
            });
            rows.push(names.into_iter().chain(checks).chain(loss).collect());
        }
    }
    let mut lines = table::format_rows(&rows);
    lines.extend(view.omitted_rows.iter().map(|it| format!("  {it}")));
    lines
}

/// The heading of the next steps, if there are any.
pub(super) fn get_steps_heading(view: &VerificationView) -> Option<&'static str> {
    let has_settings = view.steps.iter().any(|step| !step.settings.is_empty());
    (!view.steps.is_empty()).then_some(match has_settings {
        true => "Next steps (settings go in the provider's table of hubspec.toml)",
        false => "Next steps",
    })
}

/// The numbered steps, each with its reason and its settings.
pub(super) fn format_steps(
    view: &VerificationView,
    get_style: fn(DisplayStatus) -> Style,
) -> Vec<String> {
    let mut lines = Vec::new();
    for (step, number) in view.steps.iter().zip(1..) {
        let style = get_style(step.status.display_status());
        let (status, scope) = (
            step.status.get_name(),
            escape_control_characters(&step.scope),
        );
        lines.push(format!("{number:3}. {style}{status}{style:#}: {scope}"));
        let case = step.case.filter(|_| step.status == CheckStatus::Failed);
        let texts = [step.format_reason()]
            .into_iter()
            .chain(case.map(|id| format!("See {id}")))
            .chain(step.settings.iter().map(|setting| format!("  {setting}")))
            .chain(step.omitted_settings.clone());
        lines.extend(texts.map(|text| format!("     {}", escape_control_characters(&text))));
    }
    lines.extend(view.omitted_steps.iter().map(|it| format!("  {it}")));
    lines
}
