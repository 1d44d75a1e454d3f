//! Known failures, which do not fail a run for as long as they last.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use crate::{
    BaselineUse, CaseResult, Entry, Outcome, ReadError, Report, Target, json, legacy, stored,
};

/// The version of the baseline's layout that this release writes.
const FORMAT: u32 = 1;

/// The failures that a team has accepted for now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    format: u32,
    entries: Vec<Entry>,
}

/// Whether the run's filters take the case with this id.
type Selected<'a> = &'a dyn Fn(&str) -> bool;

/// What a run says of an entry.
enum EntryStatus {
    /// The result at this position is still not met.
    Unmet(usize),
    Fixed,
    Untested,
}

impl Default for Baseline {
    fn default() -> Self {
        Self {
            format: FORMAT,
            entries: Vec::new(),
        }
    }
}

impl Baseline {
    /// Opens a stored baseline.
    pub fn from_json(text: &str) -> Result<Self, ReadError> {
        let mut baseline: Self = stored::read(text, FORMAT)?;
        let mut entries = baseline.entries.iter();
        if let Some(entry) = entries.find(|entry| entry.outcome == Outcome::Error) {
            return Err(ReadError::BaselinedError(entry.id.clone()));
        }
        legacy::mask_and_sort(&mut baseline.entries);
        Ok(baseline)
    }

    /// The entries, sorted.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Writes the baseline as JSON.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        json::write(self, out)
    }

    /// Marks the failures that are known, notes the entries that are stale, and evaluates the report again.
    pub fn apply(&self, report: &mut Report, selected: Selected) {
        let entries = legacy::rename_entries(&self.entries, report);
        let ran_to_its_end = report.aborted.is_none();
        let mut stale = Vec::new();
        for target in &mut report.targets {
            for result in &mut target.results {
                (result.baselined, result.worse_than_baseline) = (None, false);
            }
            for (entry, entry_status) in
                get_entry_statuses(&entries, target, &|id| ran_to_its_end && selected(id))
            {
                match entry_status {
                    EntryStatus::Unmet(at) if entry.accepts(&target.results[at]) => {
                        target.results[at].baselined = Some(entry.reason.as_str().into());
                    }
                    EntryStatus::Unmet(at) => target.results[at].worse_than_baseline = true,
                    EntryStatus::Fixed => stale.push(entry.clone()),
                    EntryStatus::Untested => {}
                }
            }
        }
        stale.sort();
        report.baseline = Some(BaselineUse { stale });
        report.evaluate();
    }

    /// The baseline that accepts `report`. It keeps the reasons, and the entries that the run did not test.
    pub fn updated(&self, report: &Report, selected: Selected) -> Self {
        let old = legacy::rename_entries(&self.entries, report);
        let key = |entry: &Entry| (entry.kind, entry.target.clone(), entry.id.clone());
        let mut entries: BTreeMap<_, _> = old.iter().map(|it| (key(it), it.clone())).collect();
        for target in &report.targets {
            for (entry, entry_status) in
                get_entry_statuses(&old, target, &|id| report.aborted.is_none() && selected(id))
            {
                if matches!(entry_status, EntryStatus::Fixed) {
                    entries.remove(&key(entry));
                }
            }
            for result in &target.results {
                if result.has_violations(report.run.strict) {
                    let mut new = Entry::new(target, result);
                    if let Some(old) = entries.remove(&key(&new)) {
                        new.reason = old.reason;
                    }
                    entries.insert(key(&new), new);
                }
            }
        }
        Self {
            format: FORMAT,
            entries: entries.into_values().collect(),
        }
    }
}

impl Entry {
    fn new(target: &Target, result: &CaseResult) -> Self {
        let tells_crashes = target.criteria.records_crashes() && result.outcome != Outcome::Blocked;
        Self {
            kind: target.kind,
            target: target.name.clone(),
            id: result.id.clone(),
            outcome: result.outcome,
            crashed: tells_crashes.then_some(result.crashed),
            let_through: result.let_through,
            reason: String::new(),
        }
    }

    fn accepts(&self, result: &CaseResult) -> bool {
        let is_new_crash = result.crashed && self.crashed == Some(false);
        let is_newly_sent = (self.let_through, result.let_through) == (Some(false), Some(true));
        gravity(result.outcome) <= gravity(self.outcome) && !is_new_crash && !is_newly_sent
    }
}

impl Target {
    /// Whether the case with this id was in reach of the run. The cases of an unchecked tool were not.
    pub(crate) fn could_run(&self, id: &str) -> bool {
        let mut unchecked = self.tools.iter().filter(|tool| tool.checked == Some(false));
        !unchecked.any(|tool| id.split('/').skip(1).any(|part| part == tool.name))
    }
}

impl Report {
    pub(crate) fn stale(&self) -> &[Entry] {
        self.baseline
            .as_ref()
            .map_or(&[], |baseline| &baseline.stale)
    }

    pub(crate) fn stale_in(&self, target: &Target) -> impl Iterator<Item = &Entry> {
        entries_of(self.stale(), target)
    }
}

/// Orders outcomes from harmless to worst.
pub(crate) fn gravity(outcome: Outcome) -> u8 {
    match outcome {
        Outcome::Pass | Outcome::Skip => 0,
        Outcome::Warn => 1,
        Outcome::Blocked => 2,
        Outcome::Fail => 3,
        Outcome::Error => 4,
    }
}

fn get_entry_statuses<'a>(
    sorted: &'a [Entry],
    target: &Target,
    selected: Selected,
) -> Vec<(&'a Entry, EntryStatus)> {
    let results = target.results.iter();
    let positions: HashMap<_, _> = results.clone().map(|it| &*it.id).zip(0..).collect();
    let unsettled_rules: HashSet<_> = results
        .clone()
        .filter(|it| matches!(it.outcome, Outcome::Blocked | Outcome::Skip))
        .map(|it| &*it.rule)
        .collect();
    let complete =
        target.narrowed_by.is_empty() && results.clone().all(|it| it.outcome != Outcome::Error);
    // A finding that is fixed leaves no result of its own.
    let is_gone = |id: &str| {
        complete && selected(id) && !unsettled_rules.contains(rule_of(id)) && target.could_run(id)
    };
    let entry_status = |id: &str| match positions.get(id) {
        Some(&at) => match target.results[at].outcome {
            Outcome::Pass => EntryStatus::Fixed,
            Outcome::Skip | Outcome::Error => EntryStatus::Untested,
            Outcome::Fail | Outcome::Warn | Outcome::Blocked => EntryStatus::Unmet(at),
        },
        None if is_gone(id) => EntryStatus::Fixed,
        None => EntryStatus::Untested,
    };
    entries_of(sorted, target)
        .map(|entry| (entry, entry_status(&entry.id)))
        .collect()
}

pub(crate) fn rule_of(id: &str) -> &str {
    id.split_once('/').map_or(id, |(rule, _)| rule)
}

fn entries_of<'a>(sorted: &'a [Entry], target: &Target) -> std::slice::Iter<'a, Entry> {
    let order = |entry: &Entry| (entry.kind, &entry.target).cmp(&(target.kind, &target.name));
    let rest = &sorted[sorted.partition_point(|entry| order(entry).is_lt())..];
    rest[..rest.partition_point(|entry| order(entry).is_eq())].iter()
}
