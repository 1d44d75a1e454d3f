//! Faulty and edge-case targets for `hubspec sdk`. Each is the correct SDK with some of its ops changed.

mod authz_probe;
mod builder;
mod client;
mod edge_cases;
mod engine;
mod signers;
mod ticket;
mod v2;
mod verifiers;

use crate::TestTarget;

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let mut sdks = engine::Sdks::default();
    signers::add(&mut sdks);
    verifiers::add(&mut sdks);
    ticket::add(&mut sdks);
    authz_probe::add(&mut sdks);
    builder::add(&mut sdks);
    client::add(&mut sdks);
    v2::add(&mut sdks);
    edge_cases::add(&mut sdks);
    sdks.0
}
