//! Groups what needs attention, so that one defect reads as one, and two defects as two.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::{DisplayStatus, count, group, list};
use crate::{CaseResult, Outcome, Target};

/// How many rules a tally names.
const NAMED_RULES: usize = 5;

/// A result to show in full, with those that add little to it.
pub(crate) struct Finding<'a> {
    pub lead: &'a CaseResult,
    /// The results with the same defect.
    pub alike: Vec<&'a CaseResult>,
    /// The failures that this one explains.
    pub explained: Vec<&'a CaseResult>,
    /// The results that could not be evaluated because of this one.
    pub blocked: Vec<&'a CaseResult>,
}

/// What two results must share to be shown as one defect.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Defect<'a> {
    /// The message of an error.
    Error(&'a str),
    Unmet {
        display_status: DisplayStatus,
        rule: &'a str,
        /// The fix, the cause and the reason in the baseline.
        advice: [Option<&'a str>; 3],
        crashed: bool,
        expected: Vec<&'a str>,
        actual: Vec<&'a str>,
    },
}

/// The target's findings: errors, then root failures, other failures, warnings, and known failures.
pub(crate) fn findings(target: &Target) -> Vec<Finding<'_>> {
    let results = target.results.iter();
    let unmet = results.filter(|it| !matches!(it.outcome, Outcome::Pass | Outcome::Skip));
    let (blocked, unmet): (Vec<_>, Vec<_>) = unmet.partition(|it| it.outcome == Outcome::Blocked);
    // A baseline may accept a root failure and not the results that depend on it, which must then be shown by itself.
    let failing: HashSet<_> = unmet
        .iter()
        .filter(|it| it.follows_from.is_none())
        .map(|it| it.beside(&it.rule))
        .collect();
    let (explained, mut own): (Vec<_>, Vec<_>) = unmet.into_iter().partition(|it| {
        let root = it.follows_from.as_ref();
        root.is_some_and(|root| failing.contains(&it.beside(root)))
    });
    own.sort_by_key(|result| (result.display_status(), Reverse(result.error_detail())));
    let mut findings = fold(own, Defect::from_result);

    let mut roots = Roots::default();
    for (position, finding) in findings.iter().enumerate() {
        roots.add(finding.lead, position);
        finding.alike.iter().for_each(|it| roots.add(it, position));
    }
    let mut rootless = Vec::new();
    for result in explained.into_iter().chain(blocked) {
        match (roots.find_root(result), result.outcome) {
            (Some(position), Outcome::Blocked) => findings[position].blocked.push(result),
            (Some(position), _) => {
                roots.add(result, position);
                findings[position].explained.push(result);
            }
            (None, _) => rootless.push(result),
        }
    }
    findings.extend(fold(rootless, |it| {
        (it.display_status(), &it.blocked_by, &it.message)
    }));
    // An open endpoint has more behind it for each tool, which makes it no more basic than an open catalog.
    let weight = |it: &Finding| match it.explained.is_empty() {
        true => it.blocked.len(),
        false => 1,
    };
    findings.sort_by_key(|finding| (finding.lead.display_status(), Reverse(weight(finding))));
    findings
}

/// The `must` cases that apply to the target and were not shown to hold, by reason.
pub(crate) fn unproven(target: &Target) -> Vec<Finding<'_>> {
    group_by_reason(target, target.results.iter(), DisplayStatus::Unproven)
}

/// The cases that do not apply, by reason. Those that a next step explains are omitted.
pub(crate) fn skipped(target: &Target) -> Vec<Finding<'_>> {
    let is_next_step = target.build_next_step_filter();
    let results = target.results.iter().filter(|it| !is_next_step(it));
    group_by_reason(target, results, DisplayStatus::Skip)
}

/// Groups the `results` that have `display_status` by message, except those of a profile that `target` lacks.
fn group_by_reason<'a>(
    target: &Target,
    results: impl Iterator<Item = &'a CaseResult>,
    display_status: DisplayStatus,
) -> Vec<Finding<'a>> {
    let marked =
        results.filter(|it| it.display_status() == display_status && !target.lacks(&it.profile));
    fold(marked, |result| &result.message)
}

impl<'a> Finding<'a> {
    /// The lead, then all that is folded under it.
    pub(crate) fn results(&self) -> impl Iterator<Item = &'a CaseResult> {
        let folded = self
            .alike
            .iter()
            .chain(&self.explained)
            .chain(&self.blocked);
        [self.lead].into_iter().chain(folded.copied())
    }

    /// How many cases of which rules, such as `12 cases of a.b, a.c`.
    pub(crate) fn tally(results: &[&CaseResult]) -> String {
        let mut rules: Vec<_> = results.iter().map(|result| &*result.rule).collect();
        rules.sort_unstable();
        rules.dedup();
        let rules = match rules.len() {
            ..=NAMED_RULES => rules.join(", "),
            _ => list(&rules, NAMED_RULES),
        };
        format!("{} of {rules}", count(results.len(), "case"))
    }
}

impl CaseResult {
    /// The rule whose failure explains or blocks this result.
    pub(crate) fn root(&self) -> Option<&str> {
        self.blocked_by.as_deref().or(self.follows_from.as_deref())
    }

    /// Of several errors, the one that says the most is likeliest to be the cause of the others.
    pub(crate) fn error_detail(&self) -> Option<usize> {
        (self.outcome == Outcome::Error).then_some(self.message.len())
    }

    /// The results of `rule` that are on this one's side of the baseline.
    fn beside<'a>(&self, rule: &'a str) -> (&'a str, bool) {
        (rule, self.baselined.is_some())
    }

    /// The last part of the id, which names the endpoint where a rule has several.
    fn endpoint(&self) -> Option<&str> {
        self.id.rsplit('/').next()
    }
}

/// The finding that shows each rule's failure: at one endpoint, and first at any.
#[derive(Default)]
struct Roots<'a>(HashMap<((&'a str, bool), Option<&'a str>), usize>);

impl<'a> Roots<'a> {
    fn add(&mut self, result: &'a CaseResult, position: usize) {
        for endpoint in [result.endpoint(), None] {
            let key = (result.beside(&result.rule), endpoint);
            self.0.entry(key).or_insert(position);
        }
    }

    fn find_root(&self, result: &'a CaseResult) -> Option<usize> {
        let rule = result.beside(result.root()?);
        let at = |endpoint| self.0.get(&(rule, endpoint)).copied();
        at(result.endpoint()).or_else(|| at(None))
    }
}

impl<'a> Defect<'a> {
    fn from_result(result: &'a CaseResult) -> Self {
        if result.outcome == Outcome::Error {
            return Self::Error(&result.message);
        }
        let actual = match result.actual.as_deref() {
            // Each finding in a file is listed with what stands there.
            _ if result.location.is_some() => Vec::new(),
            Some(actual) => match actual.split([' ', ',', ':']).next() {
                Some(status) if is_status(status) => vec![status],
                _ => gist(actual),
            },
            None => gist(&result.message),
        };
        Self::Unmet {
            display_status: result.display_status(),
            rule: &result.rule,
            advice: [&result.fix, &result.cause, &result.baselined].map(Option::as_deref),
            crashed: result.crashed,
            expected: gist(result.expected.as_deref().unwrap_or_default()),
            actual,
        }
    }
}

/// The words of a sentence, without the quotations, paths, numbers and header names that differ from case to case.
fn gist(sentence: &str) -> Vec<&str> {
    let is_value = |word: &str| {
        word.starts_with("x-") || word.contains(|it: char| it.is_ascii_digit() || it == '/')
    };
    let unquoted = sentence.split(['"', '`']).step_by(2);
    let words = unquoted.flat_map(str::split_whitespace);
    words
        .filter(|word| is_status(word.trim_end_matches(',')) || !is_value(word))
        .collect()
}

fn is_status(word: &str) -> bool {
    word.len() == 3 && matches!(word.parse(), Ok(100..600_u16))
}

fn fold<'a, Key: Clone + Eq + Hash>(
    results: impl IntoIterator<Item = &'a CaseResult>,
    key: impl Fn(&'a CaseResult) -> Key,
) -> Vec<Finding<'a>> {
    let finding = |(_, mut alike): (_, Vec<_>)| Finding {
        lead: alike.remove(0),
        alike,
        explained: Vec::new(),
        blocked: Vec::new(),
    };
    let groups = group(results, |result| key(result));
    groups.into_iter().map(finding).collect()
}
