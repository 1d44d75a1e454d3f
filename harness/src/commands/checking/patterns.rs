//! What can be said of `--only` and `--skip` without a target.

use std::cell::LazyCell;
use std::collections::HashSet;

use anyhow::{Result, bail};
use hubspec_cases::{CaseInfo, Filter};
use hubspec_reports::{Filters, Run, escape_control_characters};
use hubspec_runner::registry;
use wildmatch::WildMatch;

use crate::commands::explain;

/// Rejects a pattern that no case of any rule could fit, before any request is sent.
pub(super) fn check(filters: &Filters) -> Result<()> {
    for (option, patterns) in [("--only", &filters.only), ("--skip", &filters.skip)] {
        for pattern in patterns.iter().filter(|pattern| *pattern != "slow") {
            // What follows the first slash or star may fit the name of a case, which a target can decide.
            let head = pattern
                .split('/')
                .next()
                .and_then(|rule| rule.split_inclusive('*').next())
                .unwrap_or("");
            let glob = WildMatch::new(head);
            if registry::rules().any(|rule| glob.matches(rule.id)) {
                continue;
            }
            bail!(
                "{option} {} matches no rule{}",
                escape_control_characters(pattern),
                explain::advice(head)
            );
        }
    }
    Ok(())
}

/// Tells whether `run` would have taken the case with some id, had the target given rise to it.
pub(super) fn selection(run: &Run) -> impl Fn(&str) -> bool + use<> {
    let (filter, seed) = (Filter::new(&run.filters), run.seed);
    let slow: LazyCell<HashSet<_>, _> = LazyCell::new(move || {
        registry::list_cases(seed)
            .into_iter()
            .filter(|it| it.slow)
            .map(|it| it.id)
            .collect()
    });
    move |id| {
        let rule = id.split('/').next().and_then(registry::rule);
        rule.is_none_or(|rule| {
            filter.takes(&CaseInfo {
                rule,
                id: id.to_owned(),
                slow: slow.contains(id),
            })
        })
    }
}
