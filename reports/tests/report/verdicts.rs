use hubspec_reports::Conclusion::{Failed, Passed, Undecided};
use hubspec_reports::Outcome::{Blocked, Error, Fail, Pass, Skip, Warn};
use hubspec_reports::{CaseResult, Format, Kind, Outcome, Report, Run, Standing, Target};

use crate::{FORMATS, case, content, rendered, report, tool};

#[test]
fn the_conclusion_follows_the_outcomes() {
    let table: [(&[Outcome], _, _); 9] = [
        (&[Pass, Skip], Passed, Passed),
        (&[Pass, Warn], Passed, Failed),
        (&[Pass, Fail], Failed, Failed),
        (&[Pass, Blocked], Failed, Failed),
        (&[Warn], Failed, Failed),
        (&[Pass, Error], Undecided, Undecided),
        (&[Fail, Error], Undecided, Undecided),
        (&[Skip], Undecided, Undecided),
        (&[], Undecided, Undecided),
    ];
    for (outcomes, lenient, strict) in table {
        let mut report = report(
            &outcomes
                .iter()
                .map(|outcome| ("a/b", *outcome))
                .collect::<Vec<_>>(),
        );
        assert_eq!(report.conclusion(), lenient, "{outcomes:?}");
        assert_eq!(
            (report.passed, report.certified),
            (lenient == Passed, lenient == Passed),
            "{outcomes:?}"
        );
        report.run.strict = true;
        assert_eq!(report.conclusion(), strict, "{outcomes:?}");
    }
}

#[test]
fn whatever_narrows_a_run_rules_out_certification() {
    let narrowings: [fn(&mut Report); 7] = [
        |report| report.run.filters.only.push("a".into()),
        |report| report.run.filters.skip.push("slow".into()),
        |report| report.baseline = Some(Default::default()),
        |report| report.targets[0].narrowed_by.push("--quick".into()),
        |report| report.targets[0].results[1].withholds_certificate = true,
        |report| report.targets[0].tools.push(tool("refund", false)),
        |report| report.targets[0].tools.clear(),
    ];
    for narrow in narrowings {
        let mut report = report(&[("a/b", Pass), ("a/c", Skip)]);
        narrow(&mut report);
        report.evaluate();
        assert!(report.passed && !report.certified && !report.targets[0].certified);
        assert_ne!(report.profiles[0].standing, Standing::Certified);
        report.require_certified = true;
        report.evaluate();
        assert_eq!((report.conclusion(), report.passed), (Failed, false));
        assert!(report.headline().contains("--require-certified"));
    }
}

fn hub(second_profile: &[Outcome]) -> Report {
    let v2 = second_profile.iter().map(|&it| CaseResult {
        unproven: it == Skip,
        ..case("hub.v2-a/b", it)
    });
    Report::new(
        Run::default(),
        vec![Target::new(
            Kind::Hub,
            "hub",
            v2.chain([case("hub.a/b", Pass)]).collect(),
        )],
    )
}

fn standings(report: &Report) -> Vec<Standing> {
    report.targets[0]
        .profiles
        .iter()
        .map(|profile| profile.standing)
        .collect()
}

#[test]
fn a_hub_with_one_profile_is_certified_for_that_one() {
    let report = hub(&[Skip, Skip]);
    assert_eq!(standings(&report), [Standing::Certified, Standing::Absent]);
    assert_eq!(
        report.headline(),
        "PASSED: 1 pass, 2 skip. Certified for bailing."
    );
}

#[test]
fn a_partly_covered_profile_is_neither_certified_nor_green() {
    let report = hub(&[Skip, Pass]);
    assert_eq!(standings(&report), [Standing::Certified, Standing::Partial]);
    assert!(report.passed && !report.certified);
    assert!(rendered(&report, Format::Badge).contains("covered in part"));
    assert!(rendered(&report, Format::Html).contains(r#"class="verdict partial""#));
    assert!(rendered(&report, Format::Terminal { verbose: false }).starts_with("\x1b[1m\x1b[33m"));
}

#[test]
fn a_failing_target_is_certified_for_nothing() {
    assert_eq!(
        standings(&hub(&[Fail])),
        [Standing::Passed, Standing::Failed]
    );
}

#[test]
fn an_unproven_must_leaves_a_live_target_without_a_verdict() {
    for (kind, beside, unproven, expected) in [
        (Kind::Provider, Pass, Skip, Undecided),
        (Kind::Connector, Pass, Pass, Undecided),
        (Kind::Callback, Warn, Skip, Undecided),
        (Kind::Provider, Fail, Skip, Failed),
        (Kind::Connector, Pass, Warn, Passed),
        (Kind::Hub, Pass, Skip, Passed),
        (Kind::Sdk, Pass, Skip, Passed),
    ] {
        let mut report = report(&[("a/b", Pass), ("a/c", beside), ("a/d", unproven)]);
        (
            report.targets[0].kind,
            report.targets[0].results[2].unproven,
        ) = (kind, true);
        report.evaluate();
        assert_eq!(
            (report.conclusion(), report.certified),
            (expected, false),
            "{kind}"
        );
        let has_error = rendered(&report, Format::Junit).contains("<error");
        assert_eq!(has_error, expected == Undecided, "{kind}");
    }
}

#[test]
fn an_aborted_run_claims_nothing() {
    for mut report in [
        report(&[("a/b", Pass)]),
        Report::new(Run::default(), Vec::new()),
    ] {
        report.aborted = Some("the secret is missing".into());
        report.evaluate();
        assert_eq!(
            (report.conclusion(), report.passed, report.certified),
            (Undecided, false, false)
        );
        assert!(report.targets.iter().all(|it| !it.passed && !it.certified));
        for format in [
            Format::Json,
            Format::Junit,
            Format::Html,
            Format::Markdown,
            Format::Sarif,
        ] {
            assert!(rendered(&report, format).contains("the secret is missing"));
        }
        assert!(rendered(&report, Format::Badge).contains("no verdict"));
    }
}

#[test]
fn every_format_says_which_tools_a_stored_report_left_unchecked() {
    let mut report = report(&[("a/b", Pass)]);
    report.targets[0].criteria = hubspec_reports::Criteria::Proven;
    report.targets[0].results[0].caveat = Some("No output was validated.".into());
    report.targets[0]
        .tools
        .extend((0..40).map(|number| hubspec_reports::Tool {
            verification: None,
            not_called: Some("it is a write".into()),
            how_to_check: Some("Give --allow-call NAME.".into()),
            ..tool(&format!("write{number}"), false)
        }));
    report.evaluate();
    let json = serde_json::to_value(&report).unwrap();
    assert_eq!(
        json["targets"][0]["coverage"],
        serde_json::json!({"tools": 41, "checked": 1})
    );
    let advice =
        "Not checked: write0, write1, write2 and 37 more (it is a write). Give --allow-call NAME.";
    for (name, format) in FORMATS.into_iter().filter(|(name, _)| *name != "json") {
        let text = content(&report, format);
        assert!(text.contains("1 of 41 tools checked"), "{name}");
        assert!(text.contains("No output was validated."), "{name}");
        assert_eq!(text.matches(advice).count(), 1, "{name}");
    }
}

#[test]
fn a_linted_catalog_is_valid_and_never_called_certified() {
    for outcome in [Pass, Fail] {
        let mut report = report(&[("a/b", Pass), ("a/c", outcome)]);
        report.targets = vec![Target::new(
            Kind::Lint,
            "tools.json",
            report.targets[0].results.clone(),
        )];
        report.evaluate();
        assert_eq!(
            report.headline().contains("The catalog is valid."),
            outcome == Pass
        );
        for (name, format) in FORMATS.into_iter().filter(|(name, _)| *name != "json") {
            assert!(!content(&report, format).contains("ertified"), "{name}");
        }
    }
}

#[test]
fn a_callback_receiver_gets_no_certificate_that_reads_as_a_hubs() {
    let mut report = report(&[("a/b", Pass)]);
    let mut receiver = Target::new(Kind::Callback, "receiver", vec![case("c/d", Pass)]);
    receiver.results[0].profile = "bailing-server".into();
    report.targets.push(receiver);
    report.evaluate();
    assert!(
        report
            .headline()
            .contains("Certified for bailing, and as a callback receiver.")
    );
    report.targets.remove(0);
    report.evaluate();
    assert_eq!(
        report.headline(),
        "PASSED: 1 pass. Certified as a callback receiver."
    );
    assert!(rendered(&report, Format::Badge).contains("certified: callback receiver"));
}
