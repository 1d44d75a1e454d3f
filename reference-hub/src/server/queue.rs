//! The jobs that wait for a worker, and those that a worker has.

use std::collections::{HashSet, VecDeque};
use std::sync::Mutex;

use hubspec_system::locked;
use tokio::sync::Notify;

/// Holds job ids. A waiting id may be out of date, so whoever takes one checks its record.
#[derive(Default)]
pub(super) struct Queue {
    waiting: Mutex<VecDeque<String>>,
    running: Mutex<HashSet<String>>,
    pushed: Notify,
}

impl Queue {
    pub(super) fn push(&self, id: String) {
        locked(&self.waiting).push_back(id);
        self.pushed.notify_waiters();
    }

    pub(super) async fn pop(&self) -> String {
        loop {
            let pushed = self.pushed.notified();
            if let Some(id) = locked(&self.waiting).pop_front() {
                return id;
            }
            pushed.await;
        }
    }

    pub(super) fn retain(&self, keep: impl Fn(&str) -> bool) {
        locked(&self.waiting).retain(|id| keep(id));
    }

    /// Marks a job as running. It is false if the job is running already.
    pub(super) fn start(&self, id: &str) -> bool {
        locked(&self.running).insert(id.to_owned())
    }

    pub(super) fn stop(&self, id: &str) {
        locked(&self.running).remove(id);
    }

    pub(super) fn is_running(&self, id: &str) -> bool {
        locked(&self.running).contains(id)
    }
}
