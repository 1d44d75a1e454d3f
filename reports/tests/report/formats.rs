use hubspec_reports::{
    CaseResult, Check, CheckChange, CheckStatus, Criteria, Earlier, Format, GridCell, Kind,
    Outcome, ReadError, Report, RuleText, Run, Shift, Target, Tool,
};
use serde_json::Value;

use crate::verification::build_tool;
use crate::{FORMATS, case, content, rendered};

const FORMAT_1: &str = include_str!("../fixtures/report-1.json");

/// The stored report, with every field that it lacks filled in.
fn full_report() -> Report {
    let mut report = Report::from_json(FORMAT_1).unwrap();
    report.started = Some(1_800_000_000);
    report.rules = vec![RuleText {
        id: "catalog.rejects-unsigned".into(),
        meaning: "An unsigned request gets `401`. So does {a second}.".into(),
        why: "Anyone could read the catalog.".into(),
        source: "The contract, section 2".into(),
    }];
    report.earlier = Some(Earlier {
        file: "old.json".into(),
        subject: "3 targets".into(),
        started: Some(1_700_000_000),
    });
    let provider = &mut report.targets[0];
    (provider.criteria, provider.milliseconds) = (Criteria::Proven, 1250);
    provider.tools[0] = Tool {
        checked: Some(false),
        how_to_check: Some("Give `--allow-call NAME`.".into()),
        real_hub_gets: Some(false),
        lost_because: Some("its summary is empty".into()),
        ..provider.tools[0].clone()
    };
    let mut verified = crate::target(
        "https://crm.example/tools.json",
        &[("call.accepts-valid/order_get", Outcome::Pass)],
    );
    verified
        .tools
        .push(build_tool("order_list", CheckStatus::Unverified));
    verified
        .tools
        .push(build_tool("invoice_get", CheckStatus::Failed));
    provider.results.push(CaseResult {
        message: "got 200 to a HEAD".into(),
        warns_because: Some("a HEAD gets no data".into()),
        caveat: Some("No output was validated.".into()),
        milliseconds: 7,
        ..case("catalog.rejects-unsigned/head", Outcome::Warn)
    });
    report.check_changes.push(CheckChange {
        shift: Shift::Broke,
        target: verified.name.clone(),
        tool: "invoice_get".into(),
        check: Check::Authorization,
        before: CheckStatus::Verified,
        after: CheckStatus::Failed,
    });
    report.targets.push(verified);
    report.evaluate();
    report
}

#[test]
fn format_1_opens_whole() {
    let report = Report::from_json(FORMAT_1).unwrap();
    assert_eq!(
        serde_json::to_value(report).unwrap(),
        serde_json::from_str::<Value>(FORMAT_1).unwrap()
    );
}

#[test]
fn a_stored_report_keeps_the_verdict_that_it_had() {
    let evaluated = |results: Value| {
        let mut stored: Value = serde_json::from_str(FORMAT_1).unwrap();
        let mut provider = stored["targets"][0].take();
        (provider["results"], provider["narrowed_by"]) = (results, serde_json::json!([]));
        let stored = serde_json::json!({"format": 1, "hubspec": "0.1.0", "passed": true, "certified": true, "targets": [provider]});
        Report::merge(vec![Report::from_json(&stored.to_string()).unwrap()]).unwrap()
    };
    let pass = case("a/b", Outcome::Pass);
    let certified = evaluated(serde_json::json!([pass]));
    assert_eq!(
        certified.headline(),
        "PASSED: 1 pass. Certified for bailing. 0 of 1 tool called."
    );
    let unproven = CaseResult {
        unproven: true,
        ..case("a/c", Outcome::Skip)
    };
    let passed = evaluated(serde_json::json!([pass, unproven]));
    assert_eq!((passed.passed, passed.certified), (true, false));
}

#[test]
fn another_format_is_rejected_whatever_else_it_holds() {
    std::assert_matches!(
        Report::from_json(r#"{"targets": 3, "format": 2}"#),
        Err(ReadError::UnknownFormat { .. })
    );
    std::assert_matches!(Report::from_json("{}"), Err(ReadError::NoFormat));
    assert!(Report::from_json(&format!(r#"{{"format": {}"#, "[".repeat(100_000))).is_err());
}

#[test]
fn each_format_looks_as_agreed() {
    let report = full_report();
    for (name, format) in FORMATS
        .into_iter()
        .filter(|(_, format)| *format != Format::Json)
    {
        insta::assert_snapshot!(name, content(&report, format));
    }
    // The terminal abbreviates a run of more than three targets.
    let mut providers = report;
    providers.targets.retain(|it| it.kind == Kind::Provider);
    insta::assert_snapshot!("providers", crate::terminal(&providers));
}

#[test]
fn hostile_text_in_any_field_stays_inert() {
    fn poison(value: &mut Value) {
        let closed = [
            "kind",
            "level",
            "outcome",
            "standing",
            "shift",
            "before",
            "after",
            "criteria",
            "check",
            "verification",
        ];
        match value {
            Value::String(text) => {
                *text +=
                    "\"'></pre><img src=x>]]>[a](b)\u{0}\u{1b}[2J\u{9b}\u{202e}\u{ffff}\r\nPWNED"
            }
            Value::Array(items) => items.iter_mut().for_each(poison),
            Value::Object(fields) => {
                fields
                    .iter_mut()
                    .filter(|(name, _)| !closed.contains(&name.as_str()))
                    .for_each(|(_, it)| poison(it));
            }
            _ => {}
        }
    }
    let mut report = full_report();
    report.aborted = Some("interrupted".into());
    let mut value = serde_json::to_value(report).unwrap();
    poison(&mut value);
    let report: Report = serde_json::from_value(value).unwrap();
    for (name, format) in FORMATS {
        let text = content(&report, format);
        assert!(
            !text.contains(['\0', '\x1b', '\u{9b}', '\u{202e}', '\u{ffff}', '\r']),
            "{name}"
        );
        match format {
            Format::Terminal { .. } => assert!(!text.contains("\nPWNED"), "{name}"),
            Format::Json => assert_eq!(serde_json::from_str::<Report>(&text).unwrap(), report),
            Format::Sarif => assert!(serde_json::from_str::<Value>(&text).is_ok()),
            Format::Markdown => assert!(
                !["<img", "[a](b)", "\nPWNED"]
                    .iter()
                    .any(|it| text.contains(it))
            ),
            _ => assert!(
                !["<img", "]]>", "\"'>"].iter().any(|it| text.contains(it)),
                "{name}"
            ),
        }
    }
}

#[test]
fn a_wide_grid_fits_the_terminal() {
    let cell = |at: usize| GridCell {
        table: "pairs".into(),
        row: format!("answer-{}", at / 40),
        column: format!("answer-{}", at % 40),
        value: "inconclusive".into(),
    };
    let results = (0..1600).map(|at| CaseResult {
        grid: Some(cell(at).into()),
        ..case("a/b", Outcome::Pass)
    });
    let report = Report::new(
        Run::default(),
        vec![Target::new(Kind::Hub, "hub", results.collect())],
    );
    let text = content(&report, Format::Terminal { verbose: false });
    assert!(
        text.lines().all(|line| line.chars().count() <= 100),
        "{text}"
    );
    assert_eq!(
        text.split_whitespace()
            .filter(|word| *word == "inc")
            .count(),
        1600 + 1
    );
}

#[test]
fn markdown_fits_a_comment() {
    let failure = |at| CaseResult {
        message: "x".repeat(900),
        ..case(&format!("rule{at}/a"), Outcome::Fail)
    };
    let markdown = |number| {
        let target = Target::new(Kind::Hub, "hub", (0..number).map(failure).collect());
        rendered(&Report::new(Run::default(), vec![target]), Format::Markdown)
    };
    assert!(!markdown(50).contains("Left out"));
    assert!(markdown(500).len() < 65_536 && markdown(500).contains("Left out"));
}

#[test]
fn a_grid_is_drawn_up_to_its_limit() {
    let draws_last_row = |rows: usize| {
        let cell = |at| GridCell {
            table: "t".into(),
            row: format!("row{at}"),
            column: "c".into(),
            value: "v".into(),
        };
        let results = (1..=rows).map(|at| CaseResult {
            grid: Some(cell(at).into()),
            ..case("a/b", Outcome::Pass)
        });
        let report = Report::new(
            Run::default(),
            vec![Target::new(Kind::Hub, "hub", results.collect())],
        );
        content(&report, Format::Terminal { verbose: false }).contains(&format!("row{rows}"))
    };
    assert_eq!([128, 129].map(draws_last_row), [true, false]);
}
