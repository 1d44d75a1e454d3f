//! Faulty and odd files for `hubspec lint`, and for the rules of a connector's definition.

mod catalogs;
mod definitions;
mod files;
mod samples;

use crate::TestTarget;

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let all = [
        files::build_test_targets(),
        catalogs::build_test_targets(),
        definitions::build_test_targets(),
    ];
    all.into_iter().flatten().collect()
}
