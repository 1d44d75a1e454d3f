//! Faulty and edge-case targets for `hubspec connector`. Each changes the mock's conforming router in one way.

mod built;
mod checks;
mod edge_cases;
mod responses;
mod subjects;
mod verifier;

use crate::TestTarget;

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    [
        checks::build_test_targets(),
        subjects::build_test_targets(),
        responses::build_test_targets(),
        edge_cases::build_test_targets(),
    ]
    .into_iter()
    .flatten()
    .collect()
}
