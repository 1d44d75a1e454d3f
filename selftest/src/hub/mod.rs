//! Faulty and edge-case targets for `hubspec hub`. Each wraps the reference hub, at its ops or at its transport.

mod approval;
mod arguments;
mod bounds;
mod broken;
mod cache;
mod calls;
mod certificates;
mod connectors;
mod edge_cases;
mod egress;
mod engine;
mod envelopes;
mod exposure;
mod refreshes;
mod results;
mod retries;
mod secrets;
mod server;
mod signatures;

use crate::TestTarget;

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let mut hubs = engine::Hubs::default();
    refreshes::add(&mut hubs);
    bounds::add(&mut hubs);
    cache::add(&mut hubs);
    signatures::add(&mut hubs);
    calls::add(&mut hubs);
    arguments::add(&mut hubs);
    results::add(&mut hubs);
    retries::add(&mut hubs);
    exposure::add(&mut hubs);
    approval::add(&mut hubs);
    connectors::add(&mut hubs);
    envelopes::add(&mut hubs);
    egress::add(&mut hubs);
    certificates::add(&mut hubs);
    secrets::add(&mut hubs);
    edge_cases::add(&mut hubs);
    broken::add(&mut hubs);
    hubs.0.extend(server::build_test_targets());
    hubs.0
}
