//! Tests of the report through its public interface.

mod baselines;
mod comparing;
mod finder;
mod findings;
mod formats;
mod html;
mod identities;
mod merging;
mod properties;
mod redaction;
mod sizes;
mod verdicts;
mod verification;

use hubspec_reports::{
    CaseResult, CheckStatus, Format, Kind, Outcome, Report, Run, Target, Tool, Verification,
};

const FORMATS: [(&str, Format); 8] = [
    ("terminal", Format::Terminal { verbose: false }),
    ("verbose", Format::Terminal { verbose: true }),
    ("json", Format::Json),
    ("junit", Format::Junit),
    ("html", Format::Html),
    ("markdown", Format::Markdown),
    ("badge", Format::Badge),
    ("sarif", Format::Sarif),
];

fn case(id: &str, outcome: Outcome) -> CaseResult {
    CaseResult {
        id: id.into(),
        rule: id.split('/').next().unwrap().into(),
        profile: if id.contains("v2") {
            "kanyman-v2"
        } else {
            "bailing"
        }
        .into(),
        basis: "stated".into(),
        outcome,
        ..CaseResult::default()
    }
}

/// A read, which is verified if it is `checked`.
fn tool(name: &str, checked: bool) -> Tool {
    let status = match checked {
        true => CheckStatus::Verified,
        false => CheckStatus::Unverified,
    };
    Tool {
        name: name.into(),
        method: "GET".into(),
        path: "/orders".into(),
        verification: Some(Verification {
            signature: status,
            result: status,
            authorization: status,
            effects: CheckStatus::NotApplicable,
        }),
        checked: Some(checked),
        ..Tool::default()
    }
}

/// A provider whose one tool is verified.
fn target(name: &str, cases: &[(&str, Outcome)]) -> Target {
    let results = cases.iter().map(|(id, outcome)| case(id, *outcome));
    Target {
        tools: vec![tool("order_get", true)],
        ..Target::new(Kind::Provider, name, results.collect())
    }
}

fn report(cases: &[(&str, Outcome)]) -> Report {
    Report::new(Run::default(), vec![target("shop", cases)])
}

fn rendered(report: &Report, format: Format) -> String {
    let mut out = Vec::new();
    report.render(format, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

/// The rendered report without its colours, and without the page's style and script.
fn content(report: &Report, format: Format) -> String {
    let text = rendered(report, format);
    match format {
        Format::Terminal { .. } => [0, 1, 2, 31, 32, 33, 35].iter().fold(text, |text, code| {
            text.replace(&format!("\x1b[{code}m"), "")
        }),
        Format::Html => {
            text[text.find("<body>").unwrap()..text.rfind("<script>").unwrap()].to_owned()
        }
        _ => text,
    }
}

fn terminal(report: &Report) -> String {
    content(report, Format::Terminal { verbose: false })
}
