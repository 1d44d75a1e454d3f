//! Joins the shards of one run, or the reports of several runs.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};

use crate::{Check, CheckStatus, Kind, Report, Target, Tool};

/// The most missing shards that a message lists.
const LISTED_SHARDS: usize = 10;

/// Why reports cannot be merged.
#[derive(Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each variant has its message")]
pub enum MergeError {
    #[error("there is no report to merge")]
    Nothing,
    #[error("shard {} of {count} is missing", .indices.join(", "))]
    MissingShards { indices: Vec<String>, count: u32 },
    #[error("shard {index}/{count} is repeated")]
    RepeatedShard { index: u32, count: u32 },
    #[error("shard {index}/{count} is from another run: its {differs} differs")]
    ForeignShard {
        index: u32,
        count: u32,
        differs: &'static str,
    },
    #[error("{kind} {name} is repeated; to compare two runs of it, use --compare")]
    RepeatedTarget { kind: Kind, name: String },
}

impl Report {
    /// One report, evaluated afresh. The shards among `reports` must be all those of one run.
    pub fn merge(reports: Vec<Self>) -> Result<Self, MergeError> {
        let (shards, whole): (Vec<_>, Vec<_>) =
            reports.into_iter().partition(|it| it.run.shard.is_some());
        let mut merged = join_shards(shards)?
            .into_iter()
            .chain(whole)
            .reduce(absorb)
            .ok_or(MergeError::Nothing)?;
        merged.targets = join_targets(merged.targets)?;
        merged.assumptions.sort();
        merged
            .assumptions
            .dedup_by(|one, other| one.name == other.name);
        merged.rules.sort();
        merged.rules.dedup_by(|one, other| one.id == other.id);
        merged
            .baseline
            .iter_mut()
            .for_each(|baseline| baseline.stale.sort());
        (merged.changes, merged.earlier) = (None, None);
        merged.check_changes.clear();
        merged.evaluate();
        Ok(merged)
    }

    /// Puts the targets in the order of a `hubspec run`, which does not depend on how it was sharded.
    pub fn sort_targets(targets: &mut [Target]) {
        targets.sort_by(|one, other| (one.kind, &one.name).cmp(&(other.kind, &other.name)));
    }
}

fn join_shards(reports: Vec<Report>) -> Result<Option<Report>, MergeError> {
    check_shards(&reports)?;
    // A pattern need only fit a case in one of the shards.
    let mut unmatched = reports
        .first()
        .map(|first| first.unmatched.clone())
        .unwrap_or_default();
    unmatched.retain(|pattern| {
        reports
            .iter()
            .all(|report| report.unmatched.contains(pattern))
    });
    Ok(reports.into_iter().reduce(absorb).map(|mut joined| {
        (joined.run.shard, joined.unmatched) = (None, unmatched);
        Report::sort_targets(&mut joined.targets);
        joined
    }))
}

fn check_shards(reports: &[Report]) -> Result<(), MergeError> {
    let shards = || {
        reports
            .iter()
            .filter_map(|report| Some((report, report.run.shard.as_ref()?)))
    };
    let Some((first, first_shard)) = shards().next() else {
        return Ok(());
    };
    let mut seen = BTreeSet::new();
    for (report, shard) in shards() {
        let (index, count) = (shard.index, shard.count);
        let agreements = [
            (
                "number of shards",
                count == first_shard.count && (1..=count).contains(&index),
            ),
            ("configuration", shard.plan == first_shard.plan),
            ("version of hubspec", report.hubspec == first.hubspec),
            ("--only or --skip", report.run.filters == first.run.filters),
            ("--seed", report.run.seed == first.run.seed),
            ("--strict", report.run.strict == first.run.strict),
            (
                "--baseline",
                report.baseline.is_some() == first.baseline.is_some(),
            ),
        ];
        if let Some((differs, _)) = agreements.into_iter().find(|(_, agrees)| !agrees) {
            return Err(MergeError::ForeignShard {
                index,
                count,
                differs,
            });
        }
        if !seen.insert(index) {
            return Err(MergeError::RepeatedShard { index, count });
        }
    }
    let missing = (1..=first_shard.count)
        .filter(|index| !seen.contains(index))
        .take(LISTED_SHARDS);
    let indices: Vec<_> = missing.map(|index| index.to_string()).collect();
    if indices.is_empty() {
        Ok(())
    } else {
        Err(MergeError::MissingShards {
            indices,
            count: first_shard.count,
        })
    }
}

/// Whatever narrowed or tightened either run holds for both.
fn absorb(mut merged: Report, other: Report) -> Report {
    let unite = |ours: &mut Vec<String>, mut theirs: Vec<String>| {
        theirs.retain(|pattern| !ours.contains(pattern));
        ours.extend(theirs);
    };
    unite(&mut merged.run.filters.only, other.run.filters.only);
    unite(&mut merged.run.filters.skip, other.run.filters.skip);
    unite(&mut merged.unmatched, other.unmatched);
    merged.run.strict |= other.run.strict;
    merged.require_certified |= other.require_certified;
    merged.aborted = merged.aborted.or(other.aborted);
    merged.started = merged.started.into_iter().chain(other.started).min();
    merged.rules.extend(other.rules);
    merged.assumptions.extend(other.assumptions);
    if let Some(baseline) = other.baseline {
        merged
            .baseline
            .get_or_insert_default()
            .stale
            .extend(baseline.stale);
    }
    merged.targets.extend(other.targets);
    merged
}

/// Makes one target of the runs that checked different cases of it.
fn join_targets(targets: Vec<Target>) -> Result<Vec<Target>, MergeError> {
    let mut joined = Vec::<Target>::with_capacity(targets.len());
    let mut positions = HashMap::new();
    for target in targets {
        match positions.entry((target.kind, target.name.clone())) {
            Entry::Vacant(position) => {
                position.insert(joined.len());
                joined.push(target);
            }
            Entry::Occupied(position) => {
                let earlier = &mut joined[*position.get()];
                let ids: HashSet<_> = earlier.results.iter().map(|result| &result.id).collect();
                if target.results.iter().any(|result| ids.contains(&result.id)) {
                    return Err(MergeError::RepeatedTarget {
                        kind: target.kind,
                        name: target.name,
                    });
                }
                earlier.absorb(target);
            }
        }
    }
    Ok(joined)
}

impl Target {
    fn absorb(&mut self, mut other: Self) {
        self.criteria = self.criteria.max(other.criteria);
        // The run that checked more of the tools says more about them.
        let checked = |it: &Self| it.coverage.map(|coverage| coverage.checked);
        if self.tools.is_empty() || checked(&other) > checked(self) {
            std::mem::swap(&mut self.tools, &mut other.tools);
        }
        let other_tools: HashMap<_, _> = other.tools.iter().map(|it| (&it.name, it)).collect();
        for tool in &mut self.tools {
            if let Some(other) = other_tools.get(&tool.name) {
                tool.merge_checks(other);
            }
        }
        self.milliseconds = self.milliseconds.saturating_add(other.milliseconds);
        self.profiles.extend(other.profiles);
        self.narrowed_by.extend(other.narrowed_by);
        self.results.extend(other.results);
    }
}

impl Tool {
    /// Takes each check from `other` where that has the higher precedence.
    fn merge_checks(&mut self, other: &Self) {
        let Some(other_verification) = other.verification else {
            return;
        };
        let mut merged = self.verification.unwrap_or(other_verification);
        for (check, status) in other_verification.list_checks() {
            if other.get_precedence(check) > self.get_precedence(check) {
                *merged.get_status_mut(check) = status;
                self.verification_details.retain(|it| it.check != check);
                self.verification_details
                    .extend(other.find_detail(check).cloned());
            }
        }
        self.verification = Some(merged);
    }

    /// A status that rests on a result outranks a check that was not run, and the worse of two such statuses wins.
    fn get_precedence(&self, check: Check) -> Option<(bool, CheckStatus)> {
        let status = self.verification?.get_status(check);
        let has_case = self.find_detail(check).is_some_and(|it| it.case.is_some());
        Some((status != CheckStatus::Unverified || has_case, status))
    }
}
