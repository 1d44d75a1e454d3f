//! The profile `bailing-reliability`: a hub's server under crashes, concurrency and revocation.

mod audit;
mod continuation;
mod durability;
mod engine;
mod isolation;
mod journal;
mod races;
mod revocation;
mod rules;

pub use self::rules::RULES;
use crate::CaseInfo;
use crate::hub::engine::Cases;

pub(super) fn add(cases: &mut Cases) {
    durability::add(cases);
    journal::add(cases);
    races::add(cases);
    continuation::add(cases);
    revocation::add(cases);
    isolation::add(cases);
    audit::add(cases);
}

/// Whether `case` restarts or stalls the hub, and so must run with no other case in flight.
pub fn is_exclusive(case: &CaseInfo) -> bool {
    [rules::DURABILITY.id, rules::CALLBACK_ISOLATION.id].contains(&case.rule.id)
}
