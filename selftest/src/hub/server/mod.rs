//! Faulty and odd hubs for the profiles `bailing-server` and `bailing-reliability`.

mod admin;
mod api;
mod approvals;
mod durability;
mod edge_cases;
mod engine;
mod jobs;
mod reliability;
mod senders;
mod tickets;

use crate::TestTarget;

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let families = [
        api::build_test_targets(),
        senders::build_test_targets(),
        approvals::build_test_targets(),
        tickets::build_test_targets(),
        admin::build_test_targets(),
        jobs::build_test_targets(),
        durability::build_test_targets(),
        reliability::build_test_targets(),
        edge_cases::build_test_targets(),
    ];
    families.into_iter().flatten().collect()
}
