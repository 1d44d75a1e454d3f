//! Faulty and edge-case targets for `hubspec provider`. Each changes the mock's conforming router in one way.

mod built;
mod calls;
mod catalog;
mod causes;
mod data;
mod edge_cases;
mod gateways;
mod hub_loads;
mod routes;
mod state;
mod verifier;
mod writes;

use crate::TestTarget;

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    [
        catalog::build_test_targets(),
        calls::build_test_targets(),
        causes::build_test_targets(),
        gateways::build_test_targets(),
        hub_loads::build_test_targets(),
        data::build_test_targets(),
        state::build_test_targets(),
        writes::build_test_targets(),
        edge_cases::build_test_targets(),
        routes::build_test_targets(),
    ]
    .into_iter()
    .flatten()
    .collect()
}
