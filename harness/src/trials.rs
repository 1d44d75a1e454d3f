//! Makes each conformance case a test of `cargo test`.
//!
//! Give a test target `harness = false` in `Cargo.toml`, and this `main`:
//!
//! ```no_run
//! use hubspec::targets::hub;
//! use hubspec::trials::{self, Suite};
//!
//! fn main() -> std::process::ExitCode {
//!     let mut settings = hub::Settings::default();
//!     settings.adapter.adapter = vec!["target/debug/my-hub-adapter".to_owned()];
//!     trials::run([Suite::Hub(settings)])
//! }
//! ```

use std::collections::HashSet;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow};
use hubspec_cases::{CaseInfo, DEFAULT_SEED, WHOLE_RULE};
use hubspec_reports::{CaseResult, Filters, Outcome, Report, Run, escape_control_characters};
pub use hubspec_runner::targets::Suite;
use hubspec_runner::{Job, Servers, Session};
use libtest_mimic::{Arguments, Completion, Failed, Trial};

/// Runs the tests that the command line selects. A `warn` passes, and a `skip` is an ignored test.
///
/// Each suite also has the test `KIND/verdict`, which fails whenever its command would not exit with 0.
///
/// The test runner would start one test for each core, and wait out each deadline in turn. So a suite's
/// selected cases run once, together, and each test then reads its own result.
pub fn run(suites: impl IntoIterator<Item = Suite>) -> ExitCode {
    let arguments = Arguments::from_args();
    let trials = suites
        .into_iter()
        .flat_map(|suite| trials(suite.into(), &arguments))
        .collect();
    libtest_mimic::run(&arguments, trials).exit_code()
}

/// One target, which is checked when the first of its tests asks for a result.
struct SharedCheck {
    job: Job,
    cases: Vec<CaseInfo>,
    filters: Filters,
    report: OnceLock<Result<Report>>,
}

fn trials(job: Job, arguments: &Arguments) -> Vec<Trial> {
    let cases = job.suite.known_cases(DEFAULT_SEED);
    let verdict_name = format!("{}/verdict", job.suite.kind);
    let check = Arc::new(SharedCheck {
        job,
        filters: selection(&cases, arguments),
        cases,
        report: OnceLock::new(),
    });
    let of_case = |case: &CaseInfo| {
        let (check, case) = (check.clone(), case.clone());
        Trial::ignorable_test(case.id.clone(), move || check.completion(&case))
    };
    let mut trials: Vec<_> = check.cases.iter().map(of_case).collect();
    trials.push(Trial::test(verdict_name, move || check.verdict()));
    trials
}

/// The cases to run for the selected tests. A rule whose tests are all selected runs whole, also with the cases that
/// only its settings or its target give rise to. With no case selected, all run, for the verdict.
fn selection(cases: &[CaseInfo], arguments: &Arguments) -> Filters {
    let is_selected =
        |case: &&CaseInfo| !arguments.is_filtered_out(&Trial::test(&case.id, || Ok(())));
    let (selected, left_out): (Vec<_>, Vec<_>) = cases.iter().partition(is_selected);
    if left_out.is_empty() {
        return Filters::default();
    }
    let partly_selected: HashSet<_> = left_out.iter().map(|case| case.rule.id).collect();
    let pattern = |case: &CaseInfo| match partly_selected.contains(case.rule.id) {
        true => case.id.clone(),
        false => case.rule.id.to_owned(),
    };
    let mut only: Vec<_> = selected.into_iter().map(pattern).collect();
    only.dedup();
    Filters {
        only,
        skip: Vec::new(),
    }
}

impl SharedCheck {
    fn report(&self) -> Result<&Report, Failed> {
        Ok(self.report.get_or_init(|| self.check()).as_ref()?)
    }

    fn check(&self) -> Result<Report> {
        let session = Session::new(&self.filters);
        let checked = tokio::runtime::Runtime::new()?.block_on(async {
            let servers = Servers::start([&self.job], &session).await?;
            servers.during(self.job.check(&session)).await
        });
        let own_id_parts = self.cases.iter().flat_map(|case| case.id.split('/'));
        let own_id_parts: HashSet<_> = own_id_parts.collect();
        let is_own_word = |word: &str| own_id_parts.contains(word);
        let redactor = session.redactor(&is_own_word);
        let mut target = checked.map_err(|error| anyhow!(redactor.text(format!("{error:#}"))))?;
        redactor.target(&mut target);
        let run = Run {
            filters: self.filters.clone(),
            ..Run::default()
        };
        Ok(Report::new(run, vec![target]))
    }

    fn completion(&self, case: &CaseInfo) -> Result<Completion, Failed> {
        let of_rule = |other: &&CaseInfo| other.rule.id == case.rule.id;
        let siblings: Vec<_> = self.cases.iter().filter(of_rule).collect();
        // The first test of a rule also covers the results that no test is named after.
        let is_first = siblings.first().is_some_and(|first| first.id == case.id);
        let has_no_test = |result| !siblings.iter().any(|case| is_result_of(case, result));
        let own: Vec<_> = self
            .report()?
            .results()
            .filter(|result| result.rule == case.rule.id)
            .filter(|result| is_result_of(case, result) || is_first && has_no_test(result))
            .collect();
        if let Some(bad) = own.iter().find(|result| is_bad(result)) {
            return Err(explanation(bad).into());
        }
        if own.iter().any(|result| result.outcome != Outcome::Skip) {
            return Ok(Completion::Completed);
        }
        let reason = own
            .first()
            .map_or("no endpoint has this case", |skip| &skip.message);
        Ok(Completion::ignored_with(reason))
    }

    fn verdict(&self) -> Result<(), Failed> {
        let report = self.report()?;
        if report.passed {
            return Ok(());
        }
        let mut lines = vec![escape_control_characters(&report.headline()).into_owned()];
        lines.extend(
            report
                .problems()
                .iter()
                .map(|it| escape_control_characters(it).into_owned()),
        );
        let first_bad = report.results().find(|result| is_bad(result));
        let cause = first_bad.or_else(|| report.results().find(|result| result.unproven));
        lines.extend(cause.map(explanation));
        Err(lines.join("\n").into())
    }
}

/// A case may have one result for each endpoint, and a file's rule one for each finding.
fn is_result_of(case: &CaseInfo, result: &CaseResult) -> bool {
    let result_name = result.id.split_once('/').map(|(_, name)| name);
    let rest = result.id.strip_prefix(&case.id);
    case.is_whole_rule()
        || result_name == Some(WHOLE_RULE)
        || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn is_bad(result: &CaseResult) -> bool {
    matches!(
        result.outcome,
        Outcome::Fail | Outcome::Blocked | Outcome::Error
    )
}

fn explanation(result: &CaseResult) -> String {
    let lines = [
        Some(result.id.as_str()),
        result.sent.as_deref(),
        Some(&result.message),
        result.fix.as_deref(),
        result.again.as_deref(),
    ];
    let lines: Vec<_> = lines
        .into_iter()
        .flatten()
        .map(escape_control_characters)
        .collect();
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use hubspec_reports::{Kind, Target};
    use hubspec_runner::targets::connector;

    use super::*;

    /// The tests of a connector that fail, when its check gives a pass and this failure.
    fn failing_tests(rule: &str, name: &str) -> Vec<String> {
        let result = |rule: &str, name: &str, outcome| CaseResult {
            id: format!("{rule}/{name}"),
            rule: rule.to_owned(),
            outcome,
            ..CaseResult::default()
        };
        let results = vec![
            result("v2.nonce", "raced", Outcome::Pass),
            result(rule, name, Outcome::Fail),
        ];
        let target = Target::new(Kind::Connector, "tool.json", results);
        let check = SharedCheck {
            job: Job::new(connector::Settings::default()),
            cases: connector::SUITE.known_cases(DEFAULT_SEED),
            filters: Filters::default(),
            report: Ok(Report::new(Run::default(), vec![target])).into(),
        };
        let failing = check
            .cases
            .iter()
            .filter(|case| check.completion(case).is_err());
        let verdict = check.verdict().err().map(|_| "verdict");
        failing
            .map(|case| case.rule.id)
            .chain(verdict)
            .map(str::to_owned)
            .collect()
    }

    #[test]
    fn a_failure_that_no_test_is_named_after_still_fails_a_test() {
        assert_eq!(
            failing_tests("v2.nonce", "replayed-after-a-wait"),
            ["v2.nonce", "verdict"]
        );
        assert_eq!(
            failing_tests("v2.nonce", "unlisted"),
            ["v2.nonce", "verdict"]
        );
        assert_eq!(failing_tests("another.rule", "unlisted"), ["verdict"]);
    }

    #[test]
    fn selecting_a_rule_runs_its_unlisted_cases_too() {
        let cases = connector::SUITE.known_cases(DEFAULT_SEED);
        let only = |filter| selection(&cases, &Arguments::from_iter(["test", filter])).only;
        assert_eq!(only("v2.nonce/"), ["v2.nonce"]);
        assert_eq!(only("v2.nonce/raced"), ["v2.nonce/raced"]);
    }
}
