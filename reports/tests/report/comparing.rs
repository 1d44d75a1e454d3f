use hubspec_reports::Outcome::{Blocked, Error, Fail, Pass, Skip, Warn};
use hubspec_reports::Shift::{Broke, Changed, Fixed};
use hubspec_reports::{Kind, Outcome, Report, Shift};

use crate::{report, terminal};

fn shift_of(id: &str, old: &Report, mut new: Report) -> Option<Shift> {
    new.compare_to(old, "old.json");
    let mut changes = new.changes.unwrap().into_iter();
    changes.find(|it| it.id == id).map(|it| it.shift)
}

fn with(outcome: Option<Outcome>) -> Report {
    report(outcome.map(|outcome| ("a/x", outcome)).as_slice())
}

#[test]
fn only_a_case_that_had_a_verdict_can_break_or_be_fixed() {
    for (before, after, expected) in [
        (Some(Pass), Some(Fail), Some(Broke)),
        (Some(Pass), Some(Blocked), Some(Broke)),
        (Some(Warn), Some(Fail), Some(Broke)),
        (None, Some(Fail), Some(Broke)),
        (Some(Fail), Some(Pass), Some(Fixed)),
        (Some(Fail), None, Some(Fixed)),
        (Some(Blocked), Some(Fail), Some(Changed)),
        (Some(Blocked), Some(Pass), Some(Changed)),
        (Some(Blocked), None, Some(Changed)),
        (Some(Error), Some(Pass), Some(Changed)),
        (Some(Fail), Some(Error), Some(Changed)),
        (Some(Fail), Some(Skip), Some(Changed)),
        (Some(Fail), Some(Fail), None),
        (None, Some(Pass), None),
    ] {
        let shift = shift_of("a/x", &with(before), with(after));
        assert_eq!(shift, expected, "{before:?} to {after:?}");
    }
}

#[test]
fn a_case_that_was_hidden_behind_a_failure_had_no_verdict() {
    let hidden = report(&[("a/all", Blocked)]);
    assert_eq!(shift_of("a/x", &hidden, with(Some(Fail))), Some(Changed));
    assert_eq!(shift_of("a/x", &with(Some(Fail)), hidden), Some(Changed));
}

#[test]
fn a_failure_that_becomes_a_crash_broke() {
    let mut new = with(Some(Fail));
    new.targets[0].results[0].crashed = true;
    new.compare_to(&with(Some(Fail)), "old.json");
    let text = terminal(&new);
    assert!(
        text.contains("old.json, provider shop\n  broke   a/x  fail → crash"),
        "{text}"
    );
}

#[test]
fn a_call_that_now_reaches_the_provider_is_not_shown_as_a_crash() {
    let [old, mut new] = [false, true].map(|let_through| {
        let mut report = with(Some(Fail));
        report.targets[0].results[0].let_through = Some(let_through);
        report
    });
    new.compare_to(&old, "old.json");
    let text = terminal(&new);
    assert!(
        text.contains("broke   a/x  fail → fail, and the call now reaches the provider"),
        "{text}"
    );
}

#[test]
fn a_case_that_a_hub_was_not_asked_before_did_not_break() {
    let [mut old, mut new] = [with(None), with(Some(Fail))];
    (old.targets[0].kind, new.targets[0].kind) = (Kind::Hub, Kind::Hub);
    assert_eq!(shift_of("a/x", &old, new), Some(Changed));
}
