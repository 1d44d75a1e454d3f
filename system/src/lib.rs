//! The clock and the randomness that signing needs, which `hubspec-contract` leaves to its callers, and a lock
//! that outlasts a panic.

#![warn(missing_docs)]

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, UNIX_EPOCH};

/// The time since the Unix epoch.
pub fn now() -> Duration {
    UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// 128 unpredictable bits as 32 hex digits: a nonce, a request id or a secret.
pub fn random_hex() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the operating system has a source of randomness");
    hex::encode(bytes)
}

/// Locks `mutex` even if its last holder panicked, so that a panic in one task does not end the others. Hold no
/// such lock across a step that could leave its value half changed.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
