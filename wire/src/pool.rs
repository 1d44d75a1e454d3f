//! Keeps TLS connections open between requests, since a handshake costs two more round trips.

use std::fmt;
use std::pin::pin;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::timeout;
use url::{Origin, Url};

use crate::connection::Connection;

/// A handshake that takes this long may be waiting for a worker that a kept connection occupies.
const POOL_WAIT_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Pool(Mutex<State>);

#[derive(Default)]
struct State {
    idle: Vec<(Origin, Connection)>,
    has_wait_timed_out: bool,
}

impl Pool {
    pub fn take(&self, url: &Url) -> Option<Connection> {
        let (idle, requested) = (&mut self.state().idle, url.origin());
        let latest = idle.iter().rposition(|(origin, _)| *origin == requested)?;
        Some(idle.remove(latest).1)
    }

    pub fn keep(&self, url: &Url, connection: Connection) {
        let mut state = self.state();
        if !state.has_wait_timed_out {
            state.idle.push((url.origin(), connection));
        }
    }

    /// Waits for a new connection. If that takes long, all kept ones are closed, and none is kept again.
    pub async fn reserve_capacity<T>(&self, opening: impl Future<Output = T>) -> T {
        let mut opening = pin!(opening);
        if let Ok(opened) = timeout(POOL_WAIT_TIMEOUT, &mut opening).await {
            return opened;
        }
        *self.state() = State {
            idle: Vec::new(),
            has_wait_timed_out: true,
        };
        opening.await
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool").finish_non_exhaustive()
    }
}
