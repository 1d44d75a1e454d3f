//! A sliding window of recent calls.

use std::collections::VecDeque;
use std::time::Duration;

use crate::Error;

#[derive(Debug, Default)]
pub(crate) struct Window(VecDeque<Duration>);

impl Window {
    /// Counts a call at `now`, unless `count` calls were made in the `span` before it.
    pub(crate) fn admit(&mut self, count: u64, span: Duration, now: Duration) -> Result<(), Error> {
        // The distance is absolute so that a clock set back by a day does not stop all calls for a day.
        while self
            .0
            .front()
            .is_some_and(|then| now.abs_diff(*then) >= span)
        {
            self.0.pop_front();
        }
        if self.0.len() as u64 >= count {
            let oldest = self.0.front().copied().unwrap_or(now);
            return Err(Error::RateLimited {
                retry_after: oldest.saturating_add(span).saturating_sub(now),
            });
        }
        self.0.push_back(now);
        Ok(())
    }
}
