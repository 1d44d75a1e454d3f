//! An SVG badge of the verdict.

use std::io::{self, Write};

use super::markup::xml;
use crate::view::{DisplayStatus, count};
use crate::{Kind, Report, Standing};

const LABEL: &str = "hubspec";
/// The average width of a character, and the padding around a text, in pixels.
const CHARACTER_WIDTH: usize = 6;
const PADDING: usize = 7;

pub(super) fn render(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (verdict, colour) = verdict(report);
    let [label_text, verdict_text] =
        [LABEL, &verdict].map(|text| text.chars().count() * CHARACTER_WIDTH);
    let split = label_text + 2 * PADDING;
    let (width, verdict_start) = (split + verdict_text + 2 * PADDING, split + PADDING);
    let verdict = xml(&verdict);
    let notes = report.notes().into_iter();
    let notes: String = notes.map(|note| format!("\n{}", xml(&note))).collect();
    writeln!(
        out,
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="20" role="img" aria-label="{LABEL}: {verdict}">
  <title>{LABEL}: {verdict}{notes}</title>
  <rect width="{width}" height="20" rx="3" fill="{colour}"/>
  <path d="M3 0H{split}V20H3a3 3 0 0 1-3-3V3a3 3 0 0 1 3-3z" fill="#24292f"/>
  <g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">
    <text x="{PADDING}" y="14" textLength="{label_text}" lengthAdjust="spacingAndGlyphs">{LABEL}</text>
    <text x="{verdict_start}" y="14" textLength="{verdict_text}" lengthAdjust="spacingAndGlyphs">{verdict}</text>
  </g>
</svg>"##
    )
}

/// The words and their colour. Green is only for a certificate.
fn verdict(report: &Report) -> (String, &'static str) {
    let mut covered = report.profiles_with(Standing::Certified);
    if report.targets.iter().any(|it| it.kind == Kind::Callback) {
        covered.push(Kind::Callback.noun());
    }
    let certified = format!("certified: {}", covered.join(", "));
    let (standing, colour) = match report.display_status() {
        _ if report.certified && report.is_lint() => ("catalog valid", "#0969da"),
        _ if report.certified => (&*certified, "#1a7f37"),
        DisplayStatus::Pass if report.is_lint() => ("catalog passed in part", "#57606a"),
        DisplayStatus::Pass => ("passed, not certified", "#57606a"),
        DisplayStatus::Partial => ("covered in part", "#9a6700"),
        DisplayStatus::Error => ("no verdict", "#8250df"),
        _ => ("failed", "#cf222e"),
    };
    let mut parts = vec![standing.to_owned()];
    parts.extend(report.format_coverage());
    let tools = report.targets.iter().flat_map(|target| &target.tools);
    if let lost @ 1.. = tools.filter(|tool| tool.is_lost()).count() {
        parts.push(format!("BailingHub loses {}", count(lost, "tool")));
    }
    if report.certified && report.results().any(|result| result.caveat.is_some()) {
        parts.push("with a caveat".to_owned());
    }
    (parts.join(", "), colour)
}
