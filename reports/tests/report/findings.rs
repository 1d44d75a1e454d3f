use hubspec_reports::Outcome::{Fail, Warn};
use hubspec_reports::{CaseResult, Kind, Level, Report, Run, Target};

use crate::{case, terminal};

fn text(results: Vec<CaseResult>) -> String {
    terminal(&Report::new(
        Run::default(),
        vec![Target::new(Kind::Hub, "hub", results)],
    ))
}

#[test]
fn only_the_same_defect_is_folded() {
    let failure = |name: &str, (expected, actual): (&str, &str)| CaseResult {
        expected: Some(expected.into()),
        actual: Some(actual.into()),
        ..case(&format!("a/{name}"), Fail)
    };
    for (one, other, is_same) in [
        (("not applied", "applied"), ("not applied", "applied"), true),
        (
            ("401", "200 with 53 bytes"),
            ("401", "200 with a list"),
            true,
        ),
        (
            ("\"a\" signed", "a request to /x"),
            ("\"b\" signed", "a request to /y"),
            true,
        ),
        (("401", "200"), ("401", "500"), false),
        (
            ("not applied", "applied"),
            ("not applied", "a crash: TypeError"),
            false,
        ),
        (
            ("no request", "sent"),
            ("the call to be sent", "no request"),
            false,
        ),
    ] {
        let text = text(vec![failure("one", one), failure("other", other)]);
        assert_eq!(!text.contains("FAIL a/other"), is_same, "{text}");
    }
}

#[test]
fn a_follower_is_folded_under_the_failure_of_its_own_tool() {
    let root = |tool: &str, actual: &str| CaseResult {
        actual: Some(actual.into()),
        ..case(&format!("a/x/{tool}"), Fail)
    };
    let follower = CaseResult {
        follows_from: Some("a".into()),
        ..case("b/x/refund", Fail)
    };
    let text = text(vec![root("order", "200"), root("refund", "500"), follower]);
    assert!(
        text.contains("got       500\n  explains  1 case of b"),
        "{text}"
    );
}

#[test]
fn a_warning_on_a_must_says_why() {
    let warning = |level, basis: &str, reason: Option<&str>| {
        text(vec![CaseResult {
            level,
            basis: basis.into(),
            warns_because: reason.map(Into::into),
            ..case("a/x", Warn)
        }])
    };
    assert!(
        warning(Level::Must, "assumed", None).contains("only warns: it rests on an assumption")
    );
    assert!(
        warning(Level::Must, "stated", Some("PHP writes this"))
            .contains("only warns: PHP writes this.")
    );
    assert!(warning(Level::Must, "stated", None).contains("only warns: the contract"));
    assert!(!warning(Level::Should, "assumed", None).contains("only warns"));
}

#[test]
fn a_dry_run_lists_each_call_once_and_sets_the_writes_apart() {
    let skip = |message: &str, kind| CaseResult {
        planned_call: Some(kind),
        message: message.into(),
        ..case("a/x", hubspec_reports::Outcome::Skip)
    };
    let text = text(vec![
        skip(
            "would call POST /refunds for real: once",
            hubspec_reports::PlannedCall::Write,
        ),
        skip("would call GET /orders", hubspec_reports::PlannedCall::Read),
    ]);
    let lists = "would call\n  would call GET /orders\n\nThese calls would take effect\n  would call POST /refunds";
    assert!(text.contains(lists) && !text.contains("Skipped"), "{text}");
}
