//! The client of one live target. It limits concurrency, retries after throttling, and detects a ban or an outage.

mod limiter;
mod recovery;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::{HeaderMap, header};
use hubspec_contract::bailing::probe::DEADLINE;
use hubspec_system::locked;
use hubspec_wire::{Client, Failure, Limits};
use tokio::sync::{Barrier, Semaphore, SetOnce};
use tokio::time::{Instant, sleep_until};

use self::limiter::{ConcurrencyLimiter, MAX_CONCURRENCY};
use super::observed::{Observed, Redaction};
use crate::Verdict;
use crate::signing::{RequestMutation, RequestTemplate, Scheme, Signed};

/// For a response that its status decides. The start of its body is still read, as evidence and for leaks.
pub(crate) const LIMITS: Limits = Limits {
    deadline: DEADLINE,
    body_bytes: 1024 * 1024,
    body_wait: Some(Duration::from_secs(1)),
};

/// The sockets of all live targets in this process. It leaves room under the usual limit of 1,024 descriptors.
static SOCKETS: Semaphore = Semaphore::const_new(800);

/// Lowers the number of sockets that all live targets have open at once. Call it before any request.
pub fn limit_sockets(max: usize) {
    SOCKETS.forget_permits(SOCKETS.available_permits().saturating_sub(max.max(1)));
}

/// What the user says about reaching a live target.
#[derive(Default)]
pub struct ClientOptions {
    /// Sends the requests.
    pub transport: Client,
    /// They go on every request.
    pub headers: HeaderMap,
    /// The least time between two requests.
    pub spacing: Option<Duration>,
    /// A fixed number of requests at once.
    pub jobs: Option<usize>,
    /// Whether evidence holds the data of tools and connectors in full.
    pub keep_bodies: bool,
}

/// The client of one live target, shared by all its endpoints.
pub struct TargetClient {
    options: ClientOptions,
    limiter: ConcurrencyLimiter,
    /// Every request passes through this. One that waits out an error holds it, so that all others wait too.
    rate_state: tokio::sync::Mutex<RateLimitState>,
    reference: Mutex<Option<Arc<Reference>>>,
    last_response: Mutex<Instant>,
    secret_was_accepted: AtomicBool,
    /// The verdict of every case that is left, once the target has banned hubspec or is down.
    halt: SetOnce<Verdict>,
}

/// One request, and how to send it.
#[derive(Clone, Copy)]
pub(crate) struct SendOptions<'a> {
    pub template: &'a RequestTemplate,
    pub mutation: &'a RequestMutation,
    pub limits: Limits,
    pub retry: Retry,
    /// A control goes ahead of the requests that are waiting.
    pub is_control: bool,
    /// A kept connection would reach the same worker each time.
    pub needs_own_connection: bool,
    /// How many more valid requests the endpoint may get, where that is limited.
    pub budget: Option<&'a AtomicUsize>,
    /// Holds back the last byte until all requests of a race are ready.
    pub barrier: Option<&'a Arc<Barrier>>,
}

/// After which responses a request is signed and sent again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Retry {
    Never,
    /// After a 429 alone, which shows that the request did not take effect.
    Throttled,
    ThrottledOrDown,
}

/// A harmless request that the target has accepted. While it still does, there is no ban and no outage.
pub(crate) struct Reference {
    pub template: RequestTemplate,
    pub mutation: RequestMutation,
    pub budget: Option<Arc<AtomicUsize>>,
    pub is_accepted: Box<dyn Fn(&Observed) -> bool + Send + Sync>,
}

struct RateLimitState {
    next_request: Instant,
    reference_accepted_at: Instant,
    /// Some request kept failing while the target was up. Later ones may be like it, and are not waited for.
    has_exhausted_retries: bool,
    /// The longest pause after which a throttled request got through.
    recovery: Duration,
}

impl TargetClient {
    /// A client that has sent nothing.
    pub fn new(options: ClientOptions) -> Self {
        let now = Instant::now();
        Self {
            limiter: ConcurrencyLimiter::new(options.jobs),
            options,
            rate_state: tokio::sync::Mutex::new(RateLimitState {
                next_request: now,
                reference_accepted_at: now,
                has_exhausted_retries: false,
                recovery: Duration::ZERO,
            }),
            reference: Mutex::default(),
            last_response: Mutex::new(now),
            secret_was_accepted: AtomicBool::new(false),
            halt: SetOnce::new(),
        }
    }

    /// Sends a request. `Err` is the verdict on a case of a target that has banned hubspec or is down.
    pub(crate) async fn send(&self, options: SendOptions<'_>) -> Result<Observed, Verdict> {
        self.unless_halted(async {
            let observed = self.send_once(options).await;
            // Boxed, so that a request that still waits for its turn takes little memory.
            Box::pin(self.retry_transient(options, observed)).await
        })
        .await
    }

    /// Sends a request, and gives whatever comes back.
    pub(crate) async fn send_once(&self, options: SendOptions<'_>) -> Observed {
        let slot = self.limiter.slot(options.is_control).await;
        self.wait_for_rate_limit(&mut *self.rate_state.lock().await)
            .await;
        // Boxed, so that a request that still waits for its slot takes little memory.
        let observed = Box::pin(self.transmit(options)).await;
        if observed.is_throttled() || observed.is_gateway_error() {
            slot.throttled();
        } else if observed.response().is_some() {
            slot.responded_after(observed.elapsed);
        }
        self.note_response(observed)
    }

    /// Sends `count` requests and releases their last bytes together, whatever the rate.
    pub(crate) async fn race(
        &self,
        options: SendOptions<'_>,
        count: usize,
    ) -> Vec<Result<Observed, Verdict>> {
        self.wait_for_rate_limit(&mut *self.rate_state.lock().await)
            .await;
        let barrier = &Arc::new(Barrier::new(count));
        let held = SendOptions {
            barrier: Some(barrier),
            ..options
        };
        let racer = |_| {
            self.unless_halted(async {
                self.retry_transient(options, self.transmit(held).await)
                    .await
            })
        };
        futures_util::future::join_all((0..count).map(racer)).await
    }

    /// Waits as long as the target's rate limit has needed to let a request through, if it has one.
    pub(crate) async fn wait_for_recovery(&self) {
        let recovery = self.rate_state.lock().await.recovery;
        if !recovery.is_zero() {
            tokio::time::sleep(recovery).await;
        }
    }

    /// The most requests that are ever under way at once.
    pub(crate) fn get_max_concurrency(&self) -> usize {
        self.options.jobs.unwrap_or(MAX_CONCURRENCY)
    }

    /// Makes `reference` the request that shows the target to be up. A weak one does not replace another.
    pub(crate) fn set_reference(&self, reference: Reference, is_weak: bool) {
        let mut current = locked(&self.reference);
        if current.is_none() || !is_weak {
            *current = Some(reference.into());
        }
    }

    /// Records that the target told a request with this secret from a wrongly signed one.
    pub(crate) fn note_secret_accepted(&self) {
        self.secret_was_accepted.store(true, Ordering::Relaxed);
    }

    pub(crate) fn secret_was_accepted(&self) -> bool {
        self.secret_was_accepted.load(Ordering::Relaxed)
    }

    async fn unless_halted<T>(
        &self,
        work: impl Future<Output = Result<T, Verdict>>,
    ) -> Result<T, Verdict> {
        tokio::select! {
            biased;
            halt = self.halt.wait() => Err(halt.clone()),
            // A batch holds many of these futures, and most never get beyond their first step.
            outcome = Box::pin(work) => outcome,
        }
    }

    fn note_response(&self, observed: Observed) -> Observed {
        if observed.response().is_some() {
            *locked(&self.last_response) = observed.ended_at;
        }
        observed
    }

    async fn wait_for_rate_limit(&self, rate_state: &mut RateLimitState) {
        if let Some(spacing) = self.options.spacing {
            sleep_until(rate_state.next_request).await;
            rate_state.next_request = Instant::now() + spacing;
        }
    }

    /// Like [`Self::send_once`], and also gives the response's first bytes as they arrived.
    pub(crate) async fn send_and_record(&self, options: SendOptions<'_>) -> (Observed, Vec<u8>) {
        self.wait_for_rate_limit(&mut *self.rate_state.lock().await)
            .await;
        let _socket = SOCKETS.acquire().await;
        let (signed, started) = (self.sign(options), Instant::now());
        let sending = self
            .options
            .transport
            .send_and_record(&signed.request, options.limits);
        let (response, arrived) = sending.await;
        let observed = Observed::new(signed, response, started, self.get_redaction(options));
        (self.note_response(observed), arrived)
    }

    async fn transmit(&self, options: SendOptions<'_>) -> Observed {
        let _socket = SOCKETS.acquire().await;
        let (signed, started) = (self.sign(options), Instant::now());
        let spend = |budget: &AtomicUsize| {
            budget.try_update(Ordering::Relaxed, Ordering::Relaxed, |left| {
                left.checked_sub(1)
            })
        };
        let response = match options
            .budget
            .filter(|_| options.mutation.is_valid())
            .map(spend)
        {
            Some(Err(_)) => Err(Failure::Local(
                "the endpoint's limit of correct requests is reached".to_owned(),
            )),
            _ => Box::pin(self.options.transport.send(&signed.request, options.limits)).await,
        };
        Observed::new(signed, response, started, self.get_redaction(options))
    }

    fn get_redaction(&self, options: SendOptions<'_>) -> Redaction {
        match options.template.scheme {
            _ if self.options.keep_bodies => Redaction::None,
            // A callback from `--body-file` holds a real job's result.
            Scheme::Callback => Redaction::RequestAndResponse,
            Scheme::Call | Scheme::V2 => Redaction::Response,
        }
    }

    fn sign(&self, options: SendOptions<'_>) -> Signed {
        let mut signed = options.template.sign(options.mutation);
        let request = &mut signed.request;
        // A request that poses as another client keeps that client's name.
        let client_name = request.headers.remove(header::USER_AGENT);
        request.headers.extend(self.options.headers.clone());
        if let Some(name) = client_name {
            request.headers.insert(header::USER_AGENT, name);
        }
        // The transport sends a request again if its kept connection has closed. That must not repeat a write or a nonce.
        let is_repeatable =
            options.retry == Retry::ThrottledOrDown && options.template.scheme == Scheme::Call;
        request.may_share_connection =
            is_repeatable && !options.needs_own_connection && options.barrier.is_none();
        request.barrier = options.barrier.cloned();
        signed
    }
}

impl<'a> SendOptions<'a> {
    /// A harmless request of a batch.
    pub fn new(template: &'a RequestTemplate, mutation: &'a RequestMutation) -> Self {
        Self {
            template,
            mutation,
            limits: LIMITS,
            retry: Retry::ThrottledOrDown,
            is_control: false,
            needs_own_connection: false,
            budget: None,
            barrier: None,
        }
    }
}
