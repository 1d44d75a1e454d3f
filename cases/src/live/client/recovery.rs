//! Tells a passing error from a lasting one: by waiting, and by repeating a request that was accepted before.

use std::time::Duration;

use hubspec_system::locked;
use tokio::time::{Instant, sleep_until};

use super::{RateLimitState, Retry, SendOptions, TargetClient};
use crate::Verdict;
use crate::live::diagnose::symptoms;
use crate::live::observed::Observed;

/// How often one request is sent again after a 429, 502, 503 or 504.
const RETRIES: u32 = 5;
/// The first pause where the target names none. Each retry doubles it.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// The longest that one request waits, over all its retries.
const MAX_RETRY_DURATION: Duration = Duration::from_secs(60);
/// How often the reference request may be rejected before that is a ban. One bad backend must not look like one.
const REFERENCE_TRIES: u32 = 8;
/// A target that has responded to none of the cases' requests for this long is down.
const IDLE_TIMEOUT: Duration = Duration::from_secs(19);

impl TargetClient {
    /// `Ok` if the target still accepts what it accepted earlier. Otherwise nothing more is sent to it.
    pub(crate) async fn check_alive(&self) -> Result<(), Verdict> {
        let asked_at = Instant::now();
        self.unless_halted(async {
            let mut rate_state = self.rate_state.lock().await;
            if rate_state.reference_accepted_at > asked_at {
                return Ok(());
            }
            self.repeat_reference(&mut rate_state, Retry::ThrottledOrDown)
                .await
        })
        .await
    }

    /// Gives the response that stands once throttling and outages are ruled out.
    pub(super) async fn retry_transient(
        &self,
        options: SendOptions<'_>,
        observed: Observed,
    ) -> Result<Observed, Verdict> {
        if observed.is_timeout() {
            if options.is_control && locked(&self.last_response).elapsed() >= IDLE_TIMEOUT {
                return Err(self.halt_after(&observed));
            }
            self.check_alive().await?;
        }
        if !self.is_transient(options.retry, &observed) {
            return Ok(observed);
        }
        let rate_state = &mut *self.rate_state.lock().await;
        if rate_state.has_exhausted_retries && self.accepts_reference(rate_state).await {
            self.wait_for_rate_limit(rate_state).await;
            let again = self.note_response(self.transmit(options).await);
            if !self.is_transient(options.retry, &again) || self.accepts_reference(rate_state).await
            {
                return Ok(again);
            }
        }
        let observed = self.retry(rate_state, options, observed).await;
        if self.is_transient(options.retry, &observed) {
            self.repeat_reference(rate_state, Retry::Never).await?;
            rate_state.has_exhausted_retries = true;
        }
        Ok(self.note_response(observed))
    }

    /// Sends the request alone, after longer and longer pauses, until its error has passed.
    async fn retry(
        &self,
        rate_state: &mut RateLimitState,
        options: SendOptions<'_>,
        mut observed: Observed,
    ) -> Observed {
        let mut waited = Duration::ZERO;
        for retry in 0..RETRIES {
            let pause = observed.retry_after().max(FIRST_PAUSE * (1 << retry));
            waited = waited.saturating_add(pause);
            if !self.is_transient(options.retry, &observed) || waited > MAX_RETRY_DURATION {
                break;
            }
            sleep_until(observed.ended_at + pause).await;
            self.wait_for_rate_limit(rate_state).await;
            observed = self.transmit(options).await;
            if !self.is_transient(options.retry, &observed) {
                rate_state.recovery = rate_state.recovery.max(pause);
            }
        }
        observed
    }

    /// Whether the response is an error that may pass with time.
    fn is_transient(&self, retry: Retry, observed: &Observed) -> bool {
        let went_away = || observed.is_unreachable() && locked(&self.reference).is_some();
        match retry {
            Retry::Never => false,
            Retry::Throttled => observed.is_throttled(),
            Retry::ThrottledOrDown => {
                observed.is_throttled() || observed.is_gateway_error() || went_away()
            }
        }
    }

    async fn accepts_reference(&self, rate_state: &mut RateLimitState) -> bool {
        self.try_reference(rate_state, Retry::Never).await.is_ok()
    }

    async fn repeat_reference(
        &self,
        rate_state: &mut RateLimitState,
        retry: Retry,
    ) -> Result<(), Verdict> {
        let mut tries = 1;
        while let Err(failed) = self.try_reference(rate_state, retry).await {
            let is_down = failed.is_timeout() || self.is_transient(Retry::ThrottledOrDown, &failed);
            if is_down || tries == REFERENCE_TRIES {
                return Err(self.halt_after(&failed));
            }
            tries += 1;
        }
        Ok(())
    }

    async fn try_reference(
        &self,
        rate_state: &mut RateLimitState,
        retry: Retry,
    ) -> Result<(), Box<Observed>> {
        let Some(reference) = locked(&self.reference).clone() else {
            return Ok(());
        };
        let options = SendOptions {
            retry,
            budget: reference.budget.as_deref(),
            needs_own_connection: true,
            ..SendOptions::new(&reference.template, &reference.mutation)
        };
        self.wait_for_rate_limit(rate_state).await;
        let observed = self.transmit(options).await;
        let observed = self.retry(rate_state, options, observed).await;
        if !(reference.is_accepted)(&observed) {
            return Err(observed.into());
        }
        rate_state.reference_accepted_at = Instant::now();
        Ok(())
    }

    fn halt_after(&self, failed: &Observed) -> Verdict {
        let verdict = symptoms::interruption(failed);
        _ = self.halt.set(verdict.clone());
        verdict
    }
}
