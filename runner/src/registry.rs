//! Every rule and every case, as the list of suites gives them.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use hubspec_cases::{CaseInfo, Rule};

use crate::targets::SUITES;

static RULES: LazyLock<Vec<&Rule>> = LazyLock::new(|| {
    let mut seen = HashSet::new();
    let rules = SUITES.iter().flat_map(|suite| suite.ordered_rules());
    rules.filter(|rule| seen.insert(rule.id)).collect()
});

static INDICES: LazyLock<HashMap<&str, usize>> =
    LazyLock::new(|| rules().map(|rule| rule.id).zip(0..).collect());

/// Every rule once, in the order in which reports show them.
pub fn rules() -> impl Iterator<Item = &'static Rule> {
    RULES.iter().copied()
}

/// The rule with this id.
pub fn rule(id: &str) -> Option<&'static Rule> {
    INDICES.get(id).map(|index| RULES[*index])
}

/// The ids that an unknown one may mean: those that contain it, or else the nearest, if one is near.
pub fn suggestions(id: &str) -> Vec<&'static str> {
    let ids = || rules().map(|rule| rule.id);
    let containing: Vec<_> = ids()
        .filter(|known| !id.is_empty() && known.contains(id))
        .collect();
    if !containing.is_empty() {
        return containing;
    }
    let nearest = ids()
        .map(|known| (strsim::osa_distance(known, id), known))
        .min();
    let near = nearest.filter(|(distance, _)| *distance <= id.len() / 2);
    Vec::from_iter(near.map(|(_, known)| known))
}

/// The cases that are known before a target is. A run adds the endpoint to the id of each `call.*` case, and
/// gives a finding in a file the id of its operation.
pub fn list_cases(seed: u64) -> Vec<CaseInfo> {
    let mut seen = HashSet::new();
    let mut cases = Vec::new();
    for suite in SUITES {
        let own = suite.known_cases(seed).into_iter();
        cases.extend(own.filter(|case| !seen.contains(case.rule.id)));
        seen.extend(suite.rules.concat().iter().map(|rule| rule.id));
    }
    cases
}
