//! Walks the whole registry: each rule has cases, a fault that proves it, and its place in the docs.

mod common;

use std::collections::{BTreeSet, HashSet};

use common::{hubspec, repository, run};
use hubspec_cases::{DEFAULT_SEED, assumptions};
use hubspec_runner::registry;
use hubspec_selftest as selftest;

fn rule_ids() -> BTreeSet<&'static str> {
    registry::rules().map(|rule| rule.id).collect()
}

fn doc(name: &str) -> String {
    std::fs::read_to_string(repository().join("docs").join(name))
        .unwrap()
        .replace("\r\n", "\n")
}

#[test]
fn every_rule_has_a_faulty_target() {
    let test_targets = selftest::build_test_targets();
    assert_eq!(
        test_targets
            .iter()
            .filter_map(|test_target| test_target.expectation.rule)
            .collect::<BTreeSet<_>>(),
        rule_ids()
    );
    assert_eq!(
        test_targets
            .iter()
            .map(|test_target| &test_target.id)
            .collect::<HashSet<_>>()
            .len(),
        test_targets.len()
    );
}

#[test]
fn every_cause_has_a_faulty_target() {
    let proven: BTreeSet<_> = selftest::build_test_targets()
        .iter()
        .filter_map(|test_target| test_target.expectation.cause)
        .collect();
    let causes = "banned body-reserialized cached clock-skew empty-body error-in-200 fields-missing html-fallback \
        leading-zero output-before-json path-decoded path-prefix query-omitted query-rewritten rate-limited redirect \
        secret-decoded secret-newline separator signature-encoding timestamp-unit tls trailing-slash unavailable \
        user-agent well-known-intercepted";
    assert_eq!(proven, causes.split_whitespace().collect());
}

#[test]
fn every_rule_has_cases_with_ids_that_no_seed_changes() {
    let ids = |seed| {
        registry::list_cases(seed)
            .into_iter()
            .map(|case| case.id)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        registry::list_cases(DEFAULT_SEED)
            .iter()
            .map(|case| case.rule.id)
            .collect::<BTreeSet<_>>(),
        rule_ids()
    );
    assert_eq!(
        ids(DEFAULT_SEED).iter().collect::<HashSet<_>>().len(),
        ids(DEFAULT_SEED).len()
    );
    assert_eq!(ids(DEFAULT_SEED), ids(987_654_321));
    assert_eq!(registry::rules().count(), rule_ids().len());
}

#[test]
fn every_rule_shows_its_source_and_why_it_matters() {
    let page = run(&mut hubspec(&["list", "--markdown"])).stdout;
    for rule in registry::rules() {
        assert!(
            !rule.source.is_empty() && rule.why.ends_with('.'),
            "{}",
            rule.id
        );
        assert!(
            page.contains(rule.source) && page.contains(rule.why),
            "{}",
            rule.id
        );
    }
    let rule = registry::rule("catalog.no-store").unwrap();
    let explained = run(&mut hubspec(&["explain", rule.id])).stdout;
    let unwrapped = explained.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(unwrapped.contains(rule.source) && unwrapped.contains(rule.why));
}

#[test]
fn every_suite_has_a_command_a_table_and_faulty_targets() {
    let test_targets = selftest::build_test_targets();
    for suite in hubspec::targets::SUITES {
        let kind = suite.kind.to_string();
        assert!(
            run(&mut hubspec(&[&kind, "--help"]))
                .stdout
                .starts_with(suite.about)
        );
        assert!(
            doc("project.md").contains(&format!("`[[{kind}]]`")),
            "{kind}"
        );
        assert!(
            test_targets
                .iter()
                .any(|it| it.id.starts_with(&format!("{kind}/"))),
            "{kind}"
        );
        assert!(
            suite
                .rules
                .concat()
                .iter()
                .all(|rule| suite.families.contains(&rule.family()))
        );
    }
}

#[test]
fn every_rule_explains_itself() {
    for rule in registry::rules() {
        assert!(
            rule.meaning.ends_with('.') && rule.fix.ends_with('.'),
            "{}",
            rule.id
        );
        assert!(
            rule.assumptions
                .iter()
                .all(|name| assumptions::ALL.iter().any(|(known, _)| known == name))
        );
    }
    insta::assert_snapshot!(run(&mut hubspec(&["explain", "v2.nonce/raced"])).stdout);
    let unknown = run(&mut hubspec(&["explain", "catalog.no-stor"]));
    assert_eq!(
        (
            unknown.code,
            unknown.stderr.contains("nearest is catalog.no-store")
        ),
        (2, true)
    );
}

#[test]
fn the_coverage_page_names_every_rule_and_no_other() {
    let page = doc("coverage.md");
    let families: BTreeSet<_> = registry::rules()
        .map(|rule| format!("{}.", rule.family()))
        .collect();
    let quoted = page.split('`').skip(1).step_by(2);
    let named: BTreeSet<_> = quoted
        .filter(|word| families.iter().any(|family| word.starts_with(family)))
        .collect();
    assert_eq!(named, rule_ids());
}

#[test]
fn the_rules_page_is_current() {
    let page = run(&mut hubspec(&["list", "--markdown"])).stdout;
    assert!(
        page == doc("rules.md"),
        "run: hubspec list --markdown > docs/rules.md"
    );
}

#[test]
fn list_takes_the_filters() {
    let listed = run(&mut hubspec(&[
        "list",
        "--only",
        "*.no-store",
        "--only",
        "v2.key-id/unknown",
    ]));
    insta::assert_snapshot!(listed.stdout);
    assert_eq!(run(&mut hubspec(&["list", "--only", "nothing"])).code, 2);
}

#[test]
fn the_help_of_every_command() {
    let overview = run(&mut hubspec(&["--help"])).stdout;
    let commands = overview
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next());
    let pages: String = commands
        .filter(|name| *name != "help")
        .map(|name| run(&mut hubspec(&[name, "-h"])).stdout + "\n")
        .collect();
    insta::assert_snapshot!(format!("{overview}\n{pages}"));
}
