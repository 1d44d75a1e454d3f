//! The `sdk.*` rules.
//!
//! `rules` has the rules, and `engine` what the cases depend on. Each other file has the cases of a rule.

mod authz_probe;
mod call_verify;
mod callback_verify;
mod client;
mod engine;
mod rules;
mod sign;
mod spec_build;
mod ticket;
mod v2_verify;

pub use self::engine::Context;
pub use self::engine::samples::VECTORS;
pub use self::rules::RULES;
use crate::Case;
use crate::ops::sdk::NAMES;

/// Every case, in the order of the rules, for an SDK that has every op.
pub fn list_cases(seed: u64) -> Vec<Case<Context>> {
    list_cases_for_ops(seed, NAMES)
}

/// Every case, for an SDK that has `ops`. Neither argument changes an id: `seed` changes what the generated cases
/// send, and `ops` the profile that some cases of `sdk.client` count for.
pub fn list_cases_for_ops(seed: u64, ops: &[impl AsRef<str>]) -> Vec<Case<Context>> {
    let is_client_only = ops
        .iter()
        .map(AsRef::as_ref)
        .all(|op| op.starts_with("client.") || op.starts_with("v2.") || !NAMES.contains(&op));
    let mut cases = engine::Cases::default();
    sign::add(&mut cases, seed);
    call_verify::add(&mut cases, seed);
    callback_verify::add(&mut cases, seed);
    v2_verify::add(&mut cases, seed);
    ticket::add(&mut cases, seed);
    authz_probe::add(&mut cases);
    spec_build::add(&mut cases);
    client::add(&mut cases, is_client_only);
    let mut cases = cases.0;
    cases.sort_by_key(|case| RULES.iter().position(|rule| rule.id == case.info.rule.id));
    cases
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    #[test]
    fn no_two_cases_share_an_id() {
        let mut ids = BTreeSet::new();
        for case in super::list_cases(1) {
            assert!(ids.insert(case.info.id.clone()), "{}", case.info.id);
        }
    }
}
