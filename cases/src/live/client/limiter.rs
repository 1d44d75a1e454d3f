//! How many requests a target gets at once: more while its responses stay quick, and fewer when they do not.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use hubspec_system::locked;
use tokio::sync::{Semaphore, SemaphorePermit};

const INITIAL_CONCURRENCY: usize = 4;
pub(super) const MAX_CONCURRENCY: usize = 64;
/// Latencies that differ by less than this are equally quick.
const NOISE: Duration = Duration::from_millis(2);
/// The rounds whose latency a new round is compared with.
const REMEMBERED_ROUNDS: usize = 8;
/// The rounds to wait, after a step back, before the next step up. Each further step back makes them
/// four times as many.
const INITIAL_HOLD_ROUNDS: u32 = 4;
const MAX_HOLD_ROUNDS: u32 = 64;

pub(super) struct ConcurrencyLimiter {
    slots: Semaphore,
    /// At most one request of a batch waits for a slot, so that a control never queues behind a whole batch.
    batch_queue: tokio::sync::Mutex<()>,
    state: Mutex<State>,
    is_fixed: bool,
}

/// The right to have one request under way.
pub(super) struct Permit<'a> {
    limiter: &'a ConcurrencyLimiter,
    permit: Option<SemaphorePermit<'a>>,
    round: u64,
}

struct State {
    limit: AdaptiveLimit,
    /// The permits that exist, in use or not.
    permits: usize,
}

/// Climbs while more requests at once do not make the responses slower. A round is `current` responses.
struct AdaptiveLimit {
    current: usize,
    round: u64,
    latencies: Vec<Duration>,
    earlier_rounds: VecDeque<Duration>,
    hold_rounds: u32,
    next_hold_rounds: u32,
}

impl ConcurrencyLimiter {
    /// `fixed` is the user's own number of requests at once.
    pub fn new(fixed: Option<usize>) -> Self {
        let permits = fixed
            .unwrap_or(INITIAL_CONCURRENCY)
            .min(Semaphore::MAX_PERMITS);
        let limit = AdaptiveLimit::new(permits);
        Self {
            slots: Semaphore::new(permits),
            batch_queue: tokio::sync::Mutex::new(()),
            state: Mutex::new(State { limit, permits }),
            is_fixed: fixed.is_some(),
        }
    }

    pub async fn slot(&self, is_urgent: bool) -> Permit<'_> {
        let _queue_guard = match is_urgent {
            true => None,
            false => Some(self.batch_queue.lock().await),
        };
        let permit = self.slots.acquire().await.ok();
        Permit {
            limiter: self,
            permit,
            round: self.state().limit.round,
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }
}

impl Permit<'_> {
    pub fn responded_after(self, latency: Duration) {
        self.report(|limit| limit.note_response(latency));
    }

    pub fn throttled(self) {
        self.report(AdaptiveLimit::note_throttling);
    }

    /// A request that started in an earlier round says nothing about the current limit.
    fn report(self, note: impl FnOnce(&mut AdaptiveLimit)) {
        let mut state = self.limiter.state();
        if !self.limiter.is_fixed && state.limit.round == self.round {
            note(&mut state.limit);
        }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        let (slots, mut state) = (&self.limiter.slots, self.limiter.state());
        let current = state.limit.current;
        state.permits -= slots.forget_permits(state.permits.saturating_sub(current));
        if let Some(permit) = self.permit.take_if(|_| state.permits > current) {
            permit.forget();
            state.permits -= 1;
        }
        slots.add_permits(current.saturating_sub(state.permits));
        state.permits = state.permits.max(current);
    }
}

impl AdaptiveLimit {
    fn new(current: usize) -> Self {
        Self {
            current,
            round: 0,
            latencies: Vec::new(),
            earlier_rounds: VecDeque::new(),
            hold_rounds: 0,
            next_hold_rounds: INITIAL_HOLD_ROUNDS,
        }
    }

    fn note_response(&mut self, latency: Duration) {
        self.latencies.push(latency);
        if self.latencies.len() < self.current {
            return;
        }
        self.latencies.sort_unstable();
        // Just above the median: a few slow tools do not move it, and a queue before the workers does.
        let typical = self.latencies[self.latencies.len() * 3 / 5];
        let best = self.earlier_rounds.iter().min();
        let best = best.map_or(typical, |best| *best + NOISE);
        if typical > best * 3 {
            // The requests have moved on to slower routes, so what was learnt no longer holds.
            self.earlier_rounds.clear();
            self.next_hold_rounds = INITIAL_HOLD_ROUNDS;
            return self.start_round(self.current.min(INITIAL_CONCURRENCY));
        }
        self.earlier_rounds.push_front(typical);
        self.earlier_rounds.truncate(REMEMBERED_ROUNDS);
        if typical > best.mul_f64(1.3) {
            self.hold();
            self.start_round((self.current * 2 / 3).max(self.current.min(INITIAL_CONCURRENCY)));
        } else if self.hold_rounds > 0 {
            self.hold_rounds -= 1;
            self.start_round(self.current);
        } else {
            // A short queue can go unnoticed for a round, so two steps up from 4 only double the limit.
            let step = (self.current / 4 * 2).max(1);
            self.start_round((self.current + step).min(MAX_CONCURRENCY));
        }
    }

    fn note_throttling(&mut self) {
        self.hold_rounds = INITIAL_HOLD_ROUNDS;
        self.start_round(self.current.div_ceil(2));
    }

    fn hold(&mut self) {
        self.hold_rounds = self.next_hold_rounds;
        self.next_hold_rounds = (self.next_hold_rounds * 4).min(MAX_HOLD_ROUNDS);
    }

    fn start_round(&mut self, limit: usize) {
        self.current = limit;
        self.round += 1;
        self.latencies.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The limits of 40 rounds against a server with this many workers, which takes 100 ms for a response.
    fn limits(workers: usize) -> Vec<usize> {
        let mut limit = AdaptiveLimit::new(INITIAL_CONCURRENCY);
        let round = |_| {
            let at_once = limit.current;
            for index in 0..at_once {
                let turns = (at_once + index * workers / at_once) / workers;
                limit.note_response(Duration::from_millis(100) * turns.max(1) as u32);
            }
            at_once
        };
        (0..40).map(round).collect()
    }

    #[test]
    fn a_large_server_gets_64_at_once_within_nine_rounds() {
        assert_eq!(limits(100)[..10], [4, 6, 8, 12, 18, 26, 38, 56, 64, 64]);
    }

    #[test]
    fn four_workers_are_seldom_given_a_queue() {
        let wider = limits(4).into_iter().filter(|limit| *limit > 4);
        assert_eq!(wider.collect::<Vec<_>>(), [6; 3]);
    }

    #[test]
    fn throttling_halves_the_limit_down_to_one() {
        let mut limit = AdaptiveLimit::new(5);
        let halved = [(); 4].map(|()| {
            limit.note_throttling();
            limit.current
        });
        assert_eq!(halved, [3, 2, 1, 1]);
    }
}
