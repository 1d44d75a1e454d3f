//! Everything that depends on which release stored a report or a baseline. No other module compares [`Criteria`].

use std::collections::HashMap;
use std::hash::Hash;

use crate::identity::{self, REDACTED};
use crate::redact::urls_with_queries;
use crate::{Criteria, Entry, Outcome, PlannedCall, Redactor, Report, Target, Tool};

/// Brings a stored report to today's model, and keeps its verdict.
pub(crate) fn migrate_report(report: &mut Report) {
    // The first release did not mask the queries of URLs.
    let redactor = Redactor::new([], &|_| true);
    for target in &mut report.targets {
        if target.criteria.is_first() && !urls_with_queries(target).is_empty() {
            redactor.clean(target);
        }
        mark_planned_calls(target);
    }
    for change in report.changes.iter_mut().flatten() {
        change.target = identity::mask_query(&change.target);
    }
    if let Some(baseline) = &mut report.baseline {
        mask_and_sort(&mut baseline.stale);
    }
}

/// A dry run without the field `planned_call` described each call in its message alone.
fn mark_planned_calls(target: &mut Target) {
    for result in &mut target.results {
        if result.outcome == Outcome::Skip && result.message.starts_with("would call ") {
            result
                .planned_call
                .get_or_insert(match result.message.contains(" for real") {
                    true => PlannedCall::Write,
                    false => PlannedCall::Read,
                });
        }
    }
}

impl Criteria {
    /// Whether the report omits the field `criteria`.
    pub(crate) fn is_first(&self) -> bool {
        *self == Self::First
    }

    /// Whether a live target needs every `must` proven, and a provider's coverage is counted.
    pub(crate) fn requires_proof(self) -> bool {
        !self.is_first()
    }

    /// Whether a provider's certificate needs every tool verified, and loaded by BailingHub.
    pub(crate) fn requires_verification(self) -> bool {
        self >= Self::Verified
    }

    /// Whether results have the field `crashed`.
    pub(crate) fn records_crashes(self) -> bool {
        !self.is_first()
    }

    /// The verb for what [`Target::covers_tool`] counts.
    pub(crate) fn get_coverage_verb(self) -> &'static str {
        match self {
            Self::First => "called",
            Self::Proven => "checked",
            Self::Verified => "verified",
        }
    }
}

impl Target {
    /// Whether the verdict line counts `tool`. The first release recorded only which tools it did not call.
    pub(crate) fn covers_tool(&self, tool: &Tool) -> bool {
        match self.criteria {
            Criteria::First => tool.not_called.is_none(),
            Criteria::Proven => tool.is_checked(),
            Criteria::Verified => tool.is_verified(),
        }
    }
}

/// The entries, with the names and ids that `report` uses.
///
/// The first release masked a secret in a name with no digest. Such an entry is taken for a target or a case only
/// where it can mean no other.
pub(crate) fn rename_entries(entries: &[Entry], report: &Report) -> Vec<Entry> {
    let mut entries = entries.to_vec();
    let is_masked = |it: &Entry| it.target.contains(REDACTED) || it.id.contains(REDACTED);
    if !entries.iter().any(is_masked) {
        return entries;
    }
    // The other shards of a run may have a target with the same former name.
    let targets = report.targets.iter().filter(|_| report.run.shard.is_none());
    let names = unique(targets.filter_map(|it| {
        let former = it.former_name.clone()?;
        Some(((it.kind, former), &it.name))
    }));
    let ids = unique(report.targets.iter().flat_map(|target| {
        target.results.iter().map(|result| {
            let former = identity::replace_placeholders(&result.id, REDACTED);
            ((target.kind, target.name.clone(), former), &result.id)
        })
    }));
    for entry in &mut entries {
        if let Some(Some(name)) = names.get(&(entry.kind, entry.target.clone())) {
            entry.target.clone_from(name);
        }
        if let Some(Some(id)) = ids.get(&(entry.kind, entry.target.clone(), entry.id.clone())) {
            entry.id.clone_from(id);
        }
    }
    entries.sort();
    entries
}

/// Gives stored entries the names that targets have in a report, and the order that a search needs.
pub(crate) fn mask_and_sort(entries: &mut [Entry]) {
    for entry in &mut *entries {
        entry.target = identity::mask_query(&entry.target);
    }
    entries.sort();
}

/// Each key with its value, or with `None` where it has several.
fn unique<K: Eq + Hash, V>(pairs: impl Iterator<Item = (K, V)>) -> HashMap<K, Option<V>> {
    let mut values = HashMap::new();
    for (key, value) in pairs {
        values
            .entry(key)
            .and_modify(|earlier| *earlier = None)
            .or_insert(Some(value));
    }
    values
}
