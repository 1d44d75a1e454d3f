//! `hubspec selftest`.

use std::collections::BTreeSet;
use std::collections::HashMap;
use std::fmt::Write;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use anyhow::{Result, ensure};
use hubspec_reports::escape_control_characters;
use hubspec_runner::registry;
use serde_json::json;
use wildmatch::WildMatch;

use hubspec_selftest::{self as selftest, Finding, TestTarget};

const GOOD: Style = AnsiColor::Green.on_default();
const BAD: Style = AnsiColor::Red.on_default().bold();
/// The problems that are printed for one target.
const MAX_DISPLAYED_PROBLEMS: usize = 5;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Run only the targets whose KIND/NAME or rule matches this glob
    #[arg(long, value_name = "PATTERN")]
    only: Vec<String>,
    /// Run at most N faulty targets for each rule, and N conforming ones
    #[arg(long, value_name = "N")]
    per_rule: Option<NonZeroUsize>,
    /// Give each faulty hub the cases of unrelated rules too, which takes minutes
    #[arg(long)]
    thorough: bool,
    /// Print JSON in place of the matrix
    #[arg(long)]
    json: bool,
}

pub(super) async fn run(args: Args) -> Result<ExitCode> {
    let mut counts = HashMap::<_, usize>::new();
    let test_targets = select(&args.only)?
        .into_iter()
        .filter(|it| {
            let count = counts.entry(it.expectation.rule).or_default();
            *count += 1;
            args.per_rule.is_none_or(|max| *count <= max.get())
        })
        .map(|it| if args.thorough { it.thorough() } else { it });
    let findings = selftest::examine(test_targets.collect()).await?;
    let passed = findings.iter().all(|finding| finding.problems.is_empty());
    let text = match args.json {
        true => format!(
            "{:#}\n",
            json!({ "passed": passed, "targets": findings.iter().map(as_json).collect::<Vec<_>>() })
        ),
        false => as_text(&findings)?,
    };
    super::print(&text).map(|()| u8::from(!passed).into())
}

fn select(patterns: &[String]) -> Result<Vec<TestTarget>> {
    let mut test_targets = selftest::build_test_targets();
    let globs: Vec<_> = patterns
        .iter()
        .map(|pattern| WildMatch::new(pattern))
        .collect();
    let fits = |glob: &WildMatch, test_target: &TestTarget| {
        glob.matches(&test_target.id)
            || test_target
                .expectation
                .rule
                .is_some_and(|rule| glob.matches(rule))
    };
    for glob in &globs {
        ensure!(
            test_targets
                .iter()
                .any(|test_target| fits(glob, test_target)),
            "--only {glob} matches no built-in target"
        );
    }
    test_targets
        .retain(|test_target| globs.is_empty() || globs.iter().any(|glob| fits(glob, test_target)));
    Ok(test_targets)
}

fn as_json(finding: &Finding) -> serde_json::Value {
    let Finding {
        id,
        expectation,
        violations,
        problems,
    } = finding;
    json!({ "id": id, "rule": expectation.rule, "cause": expectation.cause, "objections": violations, "problems": problems })
}

fn as_text(findings: &[Finding]) -> Result<String> {
    let mut text = String::new();
    let kind = |finding: &Finding| finding.id.split('/').next().unwrap_or_default().to_owned();
    for of_kind in findings.chunk_by(|one, next| kind(one) == kind(next)) {
        matrix(&mut text, &kind(&of_kind[0]), of_kind)?;
    }
    writeln!(
        text,
        "X caught by its own rule   + also breaks this rule   ! false alarm   ? missed\n"
    )?;
    for finding in findings {
        for problem in finding.problems.iter().take(MAX_DISPLAYED_PROBLEMS) {
            writeln!(
                text,
                "{BAD}PROBLEM{BAD:#} {}: {}",
                finding.id,
                escape_control_characters(problem)
            )?;
        }
    }
    let (faulty, conforming): (Vec<_>, Vec<_>) = findings
        .iter()
        .partition(|finding| finding.expectation.rule.is_some());
    let right = |findings: &[&Finding]| {
        findings
            .iter()
            .filter(|finding| finding.problems.is_empty())
            .count()
    };
    let rules: BTreeSet<_> = faulty
        .iter()
        .map(|finding| finding.expectation.rule)
        .collect();
    write!(
        text,
        "{} of {} faults caught on the right rule, across {} rules. ",
        right(&faulty),
        faulty.len(),
        rules.len()
    )?;
    writeln!(
        text,
        "{} of {} conforming targets passed.",
        right(&conforming),
        conforming.len()
    )?;
    Ok(text)
}

/// One row for each target, and one numbered column for each rule that concerns any of them.
fn matrix(text: &mut String, kind: &str, findings: &[Finding]) -> Result<()> {
    let concerns = |finding: &Finding, rule| {
        finding.expectation.rule == Some(rule) || finding.violations.contains(rule)
    };
    let rules: Vec<_> = registry::rules()
        .map(|rule| rule.id)
        .filter(|rule| findings.iter().any(|it| concerns(it, rule)))
        .collect();
    let labels: Vec<_> = (1..)
        .zip(&rules)
        .map(|(number, rule)| format!("{number:>3} {rule:<30}"))
        .collect();
    writeln!(text, "{kind}")?;
    labels
        .chunks(3)
        .try_for_each(|line| writeln!(text, "{}", line.concat().trim_end()))?;
    writeln!(
        text,
        "\n{}",
        (1..=rules.len())
            .map(|number| format!("{number:>3}"))
            .collect::<String>()
    )?;
    let mut rows: Vec<_> = findings.iter().collect();
    rows.sort_by_key(|finding| {
        rules
            .iter()
            .position(|rule| finding.expectation.rule == Some(rule))
            .unwrap_or(usize::MAX)
    });
    for finding in rows {
        for rule in &rules {
            let (style, mark) = mark(finding, rule);
            write!(text, "  {style}{mark}{style:#}")?;
        }
        let note = match (finding.expectation.rule, finding.expectation.cause) {
            (None, _) => " (conforms)".to_owned(),
            (_, Some(cause)) => format!(" (cause: {cause})"),
            _ => String::new(),
        };
        writeln!(text, "  {}{note}", &finding.id[kind.len() + 1..])?;
    }
    Ok(writeln!(text)?)
}

fn mark(finding: &Finding, rule: &str) -> (Style, char) {
    match (
        finding.expectation.rule == Some(rule),
        finding.violations.contains(rule),
    ) {
        (true, true) => (GOOD, 'X'),
        (true, false) => (BAD, '?'),
        (false, true) if finding.expectation.allows(rule) => (Style::new(), '+'),
        (false, true) => (BAD, '!'),
        (false, false) => (Style::new().dimmed(), '.'),
    }
}
