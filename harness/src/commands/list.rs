//! `hubspec list`.

use std::fmt::Write;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use hubspec_cases::{CaseInfo, DEFAULT_SEED, Filter, Rule};
use hubspec_reports::Filters;
use hubspec_runner::registry;
use serde_json::json;

#[derive(clap::Args)]
pub(super) struct Args {
    /// List only these rules or cases: a glob on ids, or the tag `slow`
    #[arg(long, value_name = "PATTERN")]
    only: Vec<String>,
    /// Leave out these rules or cases
    #[arg(long, value_name = "PATTERN")]
    skip: Vec<String>,
    /// List the rules without their cases
    #[arg(long, group = "form")]
    rules: bool,
    /// Print JSON
    #[arg(long, group = "form")]
    json: bool,
    /// Print the rules as a Markdown page
    #[arg(long, group = "form")]
    markdown: bool,
}

/// A rule and its selected cases.
type Entry = (&'static Rule, Vec<CaseInfo>);

pub(super) fn run(args: Args) -> Result<ExitCode> {
    let filter = Filter::new(&Filters {
        only: args.only.clone(),
        skip: args.skip.clone(),
    });
    let cases = registry::list_cases(DEFAULT_SEED);
    for pattern in args.only.iter().chain(&args.skip) {
        let matches = |case| filter.matching(case).any(|matched| matched == pattern);
        ensure!(
            cases.iter().any(matches),
            "the pattern {pattern} matches no rule or case"
        );
    }
    let of_rule = |rule: &Rule| {
        cases
            .iter()
            .filter(|case| case.rule.id == rule.id && filter.takes(case))
            .cloned()
            .collect()
    };
    let mut entries: Vec<Entry> = registry::rules()
        .map(|rule| (rule, of_rule(rule)))
        .collect();
    entries.retain(|(_, cases)| !cases.is_empty());
    let text = match (args.json, args.markdown) {
        (true, _) => format!(
            "{:#}\n",
            json!({ "rules": entries.iter().map(as_json).collect::<Vec<_>>() })
        ),
        (_, true) => as_markdown(&entries)?,
        _ => as_text(&entries, !args.rules)?,
    };
    super::print(&text).map(|()| ExitCode::SUCCESS)
}

fn as_text(entries: &[Entry], with_cases: bool) -> Result<String> {
    let mut text = String::new();
    for (rule, cases) in entries {
        writeln!(
            text,
            "{:<31} {:<7} {:<15} {}",
            rule.id,
            rule.level_name(),
            rule.profile.name(),
            rule.basis.name()
        )?;
        for case in cases.iter().filter(|_| with_cases) {
            writeln!(
                text,
                "  {}{}",
                case.id,
                if case.slow { "  slow" } else { "" }
            )?;
        }
    }
    Ok(text)
}

fn as_json((rule, cases): &Entry) -> serde_json::Value {
    json!({
        "id": rule.id,
        "level": rule.level,
        "profile": rule.profile.name(),
        "basis": rule.basis.name(),
        "meaning": rule.meaning,
        "why": rule.why,
        "source": rule.source,
        "fix": rule.fix,
        "assumptions": rule.assumptions,
        "cases": cases.iter().map(|case| json!({ "id": case.id, "slow": case.slow })).collect::<Vec<_>>(),
    })
}

fn as_markdown(entries: &[Entry]) -> Result<String> {
    let mut text = String::from(
        "# Rules\n\nThis page is the output of `hubspec list --markdown`. `hubspec explain RULE` adds a rule's cases, \
         and the faulty\ntargets that prove it can fail. A `must` fails and a `should` warns. \
         [Concepts](concepts.md#the-contracts) explains the bases.\n",
    );
    for family in entries.chunk_by(|(one, _), (next, _)| one.family() == next.family()) {
        writeln!(text, "\n## `{}.*`", family[0].0.family())?;
        for (rule, _) in family {
            let Rule {
                id,
                meaning,
                why,
                fix,
                source,
                ..
            } = rule;
            let (level, basis) = (rule.level_name(), rule.basis.name());
            writeln!(text, "\n### `{id}`\n\n{meaning}\n")?;
            writeln!(
                text,
                "- Level: {level}\n- Why: {why}\n- Fix: {fix}\n- Source ({basis}): {source}"
            )?;
        }
    }
    writeln!(
        text,
        "\n## Assumptions\n\nKanyman's document leaves these open. A result names those that it relies on.\n"
    )?;
    writeln!(text, "| Name | Reading |\n|---|---|")?;
    for (name, reading) in hubspec_cases::assumptions::ALL {
        writeln!(text, "| `{name}` | {reading} |")?;
    }
    Ok(text)
}
