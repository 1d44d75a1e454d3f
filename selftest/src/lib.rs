//! Built-in targets that prove each rule can fail, and that no rule fails a conforming target.

mod bailing_faults;
mod callback;
mod connector;
mod gateway;
mod hub;
mod lint;
mod live;
mod provider;
mod sdk;
mod test_target;
mod verifier;

use std::sync::Arc;

use anyhow::Result;
use futures_util::future::try_join_all;
pub use test_target::{Expectation, Finding, TestTarget};
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;

/// The test targets that compute at once.
const AT_ONCE: usize = 6;

/// Every built-in target.
pub fn build_test_targets() -> Vec<TestTarget> {
    let families = [
        provider::build_test_targets(),
        lint::build_test_targets(),
        connector::build_test_targets(),
        callback::build_test_targets(),
        hub::build_test_targets(),
        sdk::build_test_targets(),
    ];
    families.into_iter().flatten().collect()
}

/// Checks the test targets, and gives the findings in the same order.
pub async fn examine(test_targets: Vec<TestTarget>) -> Result<Vec<Finding>> {
    // Those that measure real deadlines get threads of their own, where no other's work can make them late.
    let waiting_capacity = Runtime::new()?;
    let slots = Arc::new(Semaphore::new(AT_ONCE));
    let tasks = test_targets.into_iter().map(|test_target| {
        if test_target.is_slow() {
            return waiting_capacity.spawn(test_target.examine());
        }
        let slots = slots.clone();
        tokio::spawn(async move {
            let _slot = slots.acquire().await;
            test_target.examine().await
        })
    });
    let findings = try_join_all(tasks).await;
    waiting_capacity.shutdown_background();
    Ok(findings?)
}
