use hubspec_reports::Outcome::{Blocked, Error, Fail, Pass, Skip, Warn};
use hubspec_reports::{Baseline, Conclusion, Outcome, ReadError, Report};

use crate::{report, terminal, tool};

const FORMAT_1: &str = include_str!("../fixtures/baseline-1.json");

fn conclusion(cases: &[(&str, Outcome)], selected: bool) -> Conclusion {
    let mut report = report(&[cases, &[("other/case", Pass)]].concat());
    Baseline::from_json(FORMAT_1)
        .unwrap()
        .apply(&mut report, &|_| selected);
    assert!(!report.certified);
    report.conclusion()
}

#[test]
fn format_1_opens_whole() {
    let mut written = Vec::new();
    Baseline::from_json(FORMAT_1)
        .unwrap()
        .write(&mut written)
        .unwrap();
    assert_eq!(String::from_utf8(written).unwrap(), FORMAT_1);
}

#[test]
fn an_entry_covers_one_case_and_no_worse_outcome() {
    assert_eq!(
        conclusion(&[("a/x", Fail), ("b/x", Blocked)], true),
        Conclusion::Passed
    );
    assert_eq!(
        conclusion(&[("a/x", Fail), ("b/x", Blocked), ("a/y", Fail)], true),
        Conclusion::Failed
    );
    assert_eq!(
        conclusion(&[("a/x", Fail), ("b/x", Fail)], true),
        Conclusion::Failed
    );
    assert_eq!(
        conclusion(&[("a/x", Error), ("b/x", Blocked)], true),
        Conclusion::Undecided
    );
}

#[test]
fn an_entry_that_passes_or_is_gone_fails_the_run() {
    assert_eq!(
        conclusion(&[("a/x", Pass), ("b/x", Blocked)], true),
        Conclusion::Failed
    );
    assert_eq!(conclusion(&[("b/x", Blocked)], true), Conclusion::Failed);
}

#[test]
fn an_entry_that_was_not_tested_is_not_stale() {
    assert_eq!(conclusion(&[("b/x", Blocked)], false), Conclusion::Passed);
    assert_eq!(
        conclusion(&[("a/x", Skip), ("b/x", Blocked)], true),
        Conclusion::Passed
    );
}

#[test]
fn an_update_keeps_reasons_and_other_targets_and_takes_no_error() {
    let report = report(&[
        ("z/new", Fail),
        ("a/x", Fail),
        ("b/x", Pass),
        ("c/x", Error),
        ("d/x", Warn),
    ]);
    let updated = Baseline::from_json(FORMAT_1)
        .unwrap()
        .updated(&report, &|_| true);
    let entries: Vec<_> = updated
        .entries()
        .iter()
        .map(|it| [&*it.target, &it.id, &it.reason])
        .collect();
    assert_eq!(
        entries,
        [
            ["shop", "a/x", "Fixed in the next release"],
            ["shop", "z/new", ""],
            ["tools.json", "c/x", ""]
        ]
    );
}

#[test]
fn an_error_or_an_unknown_format_is_rejected() {
    let read = |from, to| Baseline::from_json(&FORMAT_1.replace(from, to)).unwrap_err();
    std::assert_matches!(read("blocked", "error"), ReadError::BaselinedError(id) if id == "b/x");
    std::assert_matches!(
        read(r#""format": 1"#, r#""format": 2"#),
        ReadError::UnknownFormat { .. }
    );
}

#[test]
fn a_new_failure_is_not_folded_under_a_known_root() {
    let shown = |baseline: &str| {
        let mut report = report(&[("a/x", Fail), ("b/x", Blocked), ("c/x", Fail)]);
        report.targets[0].results[1].blocked_by = Some("c".into());
        report.targets[0].results[2].follows_from = Some("a".into());
        Baseline::from_json(baseline)
            .into_iter()
            .for_each(|known| known.apply(&mut report, &|_| true));
        let text = terminal(&report);
        ["a/x", "b/x", "c/x"].map(|id| text.contains(id))
    };
    assert_eq!(shown(""), [true, false, false]);
    assert_eq!(shown(FORMAT_1), [false, false, true]);
}

#[test]
fn a_known_failure_that_becomes_a_crash_is_new() {
    let run = |crashed| {
        let mut report = report(&[("a/x", Fail), ("b/x", Blocked), ("c/x", Pass)]);
        report.targets[0].results[0].crashed = crashed;
        report
    };
    let passes = |baseline: &Baseline, crashed| {
        let mut report = run(crashed);
        baseline.apply(&mut report, &|_| true);
        assert_eq!(
            terminal(&report).contains("but not a crash"),
            !report.passed
        );
        report.passed
    };
    let written = |crashed| Baseline::default().updated(&run(crashed), &|_| true);
    assert!(passes(&written(false), false) && !passes(&written(false), true));
    assert!(passes(&written(true), true) && passes(&written(true), false));
    // The first release did not record crashes, and its baselines list some.
    assert!(passes(&Baseline::from_json(FORMAT_1).unwrap(), true));
}

#[test]
fn a_known_rejection_that_becomes_a_sent_call_is_new() {
    let run = |let_through| {
        let mut report = report(&[("a/x", Fail), ("b/x", Blocked), ("c/x", Pass)]);
        report.targets[0].results[0].let_through = let_through;
        report
    };
    let passes = |baseline: &Baseline, sent| {
        let mut report = run(Some(sent));
        baseline.apply(&mut report, &|_| true);
        assert_eq!(
            terminal(&report).contains("reaches the provider"),
            !report.passed
        );
        report.passed
    };
    let written = |sent| Baseline::default().updated(&run(sent), &|_| true);
    assert!(passes(&written(Some(false)), false) && !passes(&written(Some(false)), true));
    assert!(passes(&written(Some(true)), true) && passes(&written(Some(true)), false));
    // A report or a baseline of an earlier release does not say.
    assert!(passes(&written(None), true));
    assert!(passes(&Baseline::from_json(FORMAT_1).unwrap(), true));
}

#[test]
fn the_cases_that_a_run_did_not_reach_are_not_stale() {
    let baseline = Baseline::default().updated(&report(&[("a/x/refund", Fail)]), &|_| true);
    let stale = |change: fn(&mut Report)| {
        let mut report = report(&[("a/x/order_get", Pass)]);
        change(&mut report);
        baseline.apply(&mut report, &|_| true);
        report.baseline.unwrap().stale.len()
    };
    assert_eq!(stale(|_| ()), 1);
    assert_eq!(stale(|it| it.aborted = Some("interrupted".into())), 0);
    assert_eq!(
        stale(|it| it.targets[0].tools.push(tool("refund", false))),
        0
    );
}

#[test]
fn a_passing_gate_takes_a_few_lines() {
    let ids: Vec<_> = (0..70).map(|at| format!("rule{}/{at}", at % 7)).collect();
    let mut cases: Vec<_> = ids.iter().map(|id| (id.as_str(), Fail)).collect();
    cases.extend([("a/x", Pass), ("b/x", Warn)]);
    let mut report = report(&cases);
    Baseline::default()
        .updated(&report, &|_| true)
        .apply(&mut report, &|_| true);
    let text = terminal(&report);
    assert!(
        text.lines().count() <= 8 && text.contains("70 cases of rule0"),
        "{text}"
    );
}
