//! `hubspec explain`.

use std::fmt::Write;
use std::process::ExitCode;

use anyhow::{Context, Result};
use hubspec_cases::{Basis, DEFAULT_SEED, Rule, assumptions};
use hubspec_runner::registry;

/// The most cases or faults that are named. `hubspec list` and `hubspec selftest` have them all.
const NAMED: usize = 12;
const WIDTH: usize = 100;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A rule's id, or the id of one of its cases
    rule: String,
}

pub(super) fn run(args: Args) -> Result<ExitCode> {
    let id = args.rule.split('/').next().unwrap_or_default();
    let rule =
        registry::rule(id).with_context(|| format!("there is no rule {id}{}", advice(id)))?;
    let mut text = format!(
        "{}  {}, {}\n\n",
        rule.id,
        rule.level_name(),
        rule.profile.name()
    );
    for (label, fact) in facts(rule) {
        let options = textwrap::Options::new(WIDTH)
            .subsequent_indent("            ")
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        writeln!(
            text,
            "{}",
            textwrap::fill(&fact, options.initial_indent(&format!("  {label:<10}")))
        )?;
    }
    super::print(&text).map(|()| ExitCode::SUCCESS)
}

/// The end of a message about an id that no rule has.
pub(super) fn advice(id: &str) -> String {
    let nearest = match registry::suggestions(id).as_slice() {
        [] => String::new(),
        [one] => format!(". The nearest is {one}"),
        several => format!(
            ". The nearest are {}",
            several[..several.len().min(NAMED)].join(", ")
        ),
    };
    format!("{nearest}. `hubspec list` shows every rule")
}

fn facts(rule: &'static Rule) -> Vec<(&'static str, String)> {
    let basis = match rule.basis {
        Basis::Stated => "stated: the contract's published document requires it.",
        Basis::Upstream => {
            "upstream: BailingHub's HTTP contract or code, or the Agent Capability Contract, requires it."
        }
        Basis::Assumed => {
            "assumed: it is our reading of a gap in the contract, so it can at worst warn."
        }
    };
    let mut facts = vec![
        ("meaning", rule.meaning.to_owned()),
        ("why", rule.why.to_owned()),
        ("source", rule.source.to_owned()),
        ("basis", basis.to_owned()),
    ];
    let assumed = assumptions::ALL
        .iter()
        .filter(|(name, _)| rule.assumptions.contains(name));
    facts.extend(assumed.map(|(name, reading)| ("assumes", format!("{name}: {reading}"))));
    let cases = registry::list_cases(DEFAULT_SEED)
        .into_iter()
        .filter(|case| case.rule.id == rule.id)
        .map(|case| case.id);
    facts.extend([("fix", rule.fix.to_owned()), ("cases", names(cases))]);
    #[cfg(feature = "selftest")]
    {
        let test_targets = hubspec_selftest::build_test_targets().into_iter();
        let faults =
            test_targets.filter(|test_target| test_target.expectation.rule == Some(rule.id));
        facts.push(("catches", names(faults.map(|fault| fault.id))));
    }
    facts
}

/// The first few ids, each without the part before its slash.
fn names(ids: impl Iterator<Item = String>) -> String {
    let ids: Vec<_> = ids.collect();
    let named: Vec<_> = ids
        .iter()
        .take(NAMED)
        .map(|id| id.split_once('/').map_or(&**id, |(_, name)| name))
        .collect();
    let rest = if ids.len() > NAMED {
        format!(", and {} more", ids.len() - NAMED)
    } else {
        String::new()
    };
    named.join(", ") + &rest
}
