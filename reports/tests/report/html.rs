//! What the page holds. `.ci/reports` tests its behaviour in a browser.

use hubspec_reports::Outcome::{Fail, Pass, Skip};
use hubspec_reports::{Format, Kind, Outcome, Report, Run, Target};

use crate::{case, content, report, target};

fn build_report(counts: &[(Outcome, usize)]) -> Report {
    let results = counts.iter().flat_map(|&(outcome, count)| {
        (0..count).map(move |index| case(&format!("a/{outcome}-{index}"), outcome))
    });
    let provider = Target::new(Kind::Provider, "shop", results.collect());
    Report::new(Run::default(), vec![provider])
}

/// The `id` of the element of the first case whose id is `case_id`.
fn find_anchor<'a>(page: &'a str, case_id: &str) -> Option<&'a str> {
    let ids = page.split(" id=\"").filter_map(|it| it.split('"').next());
    ids.into_iter()
        .find(|id| id.split_once('/').is_some_and(|(_, id)| id == case_id))
}

#[test]
fn every_failure_has_a_row_at_any_size() {
    for (pass_count, fail_count, lists_passes) in
        [(9_990, 10, true), (9_991, 10, false), (0, 3_001, false)]
    {
        let report = build_report(&[(Pass, pass_count), (Fail, fail_count)]);
        let page = content(&report, Format::Html);
        assert_eq!(
            page.matches(r#"" data-status="fail" data-rule"#).count(),
            fail_count
        );
        assert_eq!(find_anchor(&page, "a/pass-0").is_some(), lists_passes);
    }
}

#[test]
fn a_large_page_lists_the_pass_that_a_change_links_to() {
    let mut new = build_report(&[(Pass, 10_001)]);
    new.compare_to(&report(&[("a/pass-7", Fail)]), "old.json");
    let page = content(&new, Format::Html);
    let anchor = find_anchor(&page, "a/pass-7").unwrap();
    assert!(page.contains(&format!("href=\"#{anchor}\"")));
}

#[test]
fn an_anchor_does_not_depend_on_the_other_targets() {
    let pages = [&["shop"][..], &["crm", "shop"]].map(|names| {
        let targets = names
            .iter()
            .map(|name| target(name, &[(&format!("a/{name}"), Fail)]));
        content(
            &Report::new(Run::default(), targets.collect()),
            Format::Html,
        )
    });
    let anchor = find_anchor(&pages[0], "a/shop").unwrap();
    assert_eq!(find_anchor(&pages[1], "a/shop"), Some(anchor));
}

#[test]
fn an_unproven_rule_is_not_listed_as_failing() {
    let mut report = report(&[("failing/x", Fail), ("open/x", Skip)]);
    report.targets[0].results[1].unproven = true;
    let page = content(&report, Format::Html);
    let (_, sections) = page.split_once("What fails, by rule").unwrap();
    let (failing, unproven) = sections.split_once("What is unproven, by rule").unwrap();
    assert!(failing.contains("<code>failing</code>") && !failing.contains("<code>open</code>"));
    assert!(unproven.contains("<code>open</code>"));
}
