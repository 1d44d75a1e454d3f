//! The `hub.*` rules, evaluated on what a hub's ops report and on what the mock saw.
//!
//! `rules` has the rules, and `engine` what the cases stand on. Each other file has the cases of a rule, or of a
//! small family.

mod approval;
mod at_rest;
mod call_arguments;
mod call_bounds;
mod call_headers;
mod call_once;
mod call_redirect;
mod call_result;
mod call_signature;
mod call_subject;
mod deadline;
mod engine;
mod exposure;
mod fetches;
mod keeps_cache;
mod policy;
mod probe_table;
mod risk;
mod rules;
mod secret_private;
pub mod server;
mod size_limit;
mod v2_activation;
mod v2_bounds;
mod v2_definition;
mod v2_egress;
mod v2_payload;
mod v2_rotation;
mod v2_signature;
mod v2_transport;
mod valid_spec;

pub use self::engine::{Context, Fixture};
pub use self::rules::RULES;
use self::server::reliability;
use crate::{Case, Rule};

/// The rules of each group of profiles, in the order of a report.
pub const RULE_LISTS: &[&[&Rule]] = &[RULES, server::RULES, reliability::RULES];

/// Every case, in the order of the rules. The seed changes what the generated cases send, and no id.
pub fn list_cases(seed: u64) -> Vec<Case<Context>> {
    let mut cases = engine::Cases::default();
    probe_table::add(&mut cases);
    fetches::add(&mut cases, seed);
    policy::add(&mut cases);
    deadline::add(&mut cases);
    size_limit::add(&mut cases);
    valid_spec::add(&mut cases);
    keeps_cache::add(&mut cases);
    secret_private::add(&mut cases);
    call_signature::add(&mut cases, seed);
    call_headers::add(&mut cases);
    call_subject::add(&mut cases, seed);
    call_arguments::add(&mut cases);
    call_once::add(&mut cases);
    call_bounds::add(&mut cases);
    call_result::add(&mut cases);
    call_redirect::add(&mut cases);
    exposure::add(&mut cases);
    risk::add(&mut cases);
    approval::add(&mut cases);
    v2_definition::add(&mut cases);
    v2_activation::add(&mut cases);
    v2_signature::add(&mut cases, seed);
    v2_payload::add(&mut cases);
    v2_transport::add(&mut cases);
    v2_bounds::add(&mut cases);
    v2_egress::add(&mut cases);
    v2_rotation::add(&mut cases);
    at_rest::add(&mut cases);
    server::add(&mut cases, seed);
    let mut cases = cases.0;
    cases.sort_by_key(|case| {
        let mut rules = RULE_LISTS.iter().copied().flatten();
        rules.position(|rule| rule.id == case.info.rule.id)
    });
    cases
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn ids(seed: u64) -> Vec<String> {
        list_cases(seed)
            .into_iter()
            .map(|case| case.info.id)
            .collect()
    }

    #[test]
    fn ids_do_not_depend_on_the_seed() {
        assert_eq!(ids(1), ids(2));
    }

    /// `--only ID` also takes every case below `ID/`, and must repeat just one.
    #[test]
    fn each_id_selects_one_case() {
        let ids = ids(1);
        let unique: BTreeSet<_> = ids.iter().map(String::as_str).collect();
        assert_eq!(unique.len(), ids.len());
        for id in &ids {
            assert!(
                id.match_indices('/')
                    .all(|(at, _)| !unique.contains(&id[..at])),
                "{id}"
            );
        }
    }

    #[test]
    fn the_rules_are_those_that_have_cases() {
        let mut with_cases: Vec<_> = list_cases(1).iter().map(|case| case.info.rule.id).collect();
        with_cases.dedup();
        assert_eq!(
            with_cases,
            RULE_LISTS
                .concat()
                .iter()
                .map(|rule| rule.id)
                .collect::<Vec<_>>()
        );
    }

    /// An adapter that takes one request at a time needs a copy for each.
    #[test]
    fn slow_cases_stay_few() {
        let slow = list_cases(1).into_iter().filter(|case| case.info.slow);
        let slow = slow.map(|case| case.info.rule);
        assert!(
            slow.filter(|rule| RULES.iter().any(|own| own.id == rule.id))
                .count()
                <= 41
        );
    }
}
