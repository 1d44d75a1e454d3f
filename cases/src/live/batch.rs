//! Sends a batch of requests between two controls, and keeps each response with whether it counts.

use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::Semaphore;

use super::classify::ResponseClass;
use super::client::{LIMITS, SendOptions};
use super::context::{CaseResponse, EndpointContext};
use super::control::Confirmation;
use super::observed::Observed;
use super::request::{CaseRequest, Expectation, Flaw, Sending, TRIES_FOR_FOUR_WORKERS};
use crate::Verdict;
use crate::signing::RequestMutation;

/// A bad request that takes this long and is not rejected ends the requests to its endpoint.
const INVALID_REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
/// How often a batch is sent while the control after it is intermittent.
const ROUNDS: usize = 4;
/// How often a request is sent when its first response was a crash or a wrong rejection.
const RETRY_COPIES: usize = 4;

impl<'a> EndpointContext<'a> {
    /// Sends a batch, and then the control. A request whose response could be a transient fault is retried.
    pub async fn send_batch(&mut self, requests: Vec<CaseRequest>) {
        let mut pending = self.add_unsent(requests);
        let mut is_retry = false;
        for round in 1..=ROUNDS {
            if pending.is_empty() {
                return;
            }
            for (index, copies) in pending.iter().zip(self.send_round(&pending, round).await) {
                self.keep_worst(*index, copies);
            }
            if self.control.status.is_err() {
                return;
            }
            pending.retain(|index| !self.is_accepted(&self.responses[*index]));
            match self.control.confirm(&self.endpoint).await {
                Ok(Confirmation::Accepted(_)) if is_retry => return,
                Ok(Confirmation::Accepted(accepted)) => {
                    (self.latest_control, is_retry) = (Some(*accepted), true);
                    pending.retain(|index| self.needs_retry(&self.responses[*index]));
                }
                Ok(Confirmation::Intermittent) if round < ROUNDS => {}
                Ok(Confirmation::Intermittent) => return self.distrust_intermittent(&pending),
                Err(verdict) => return self.distrust(&pending, &verdict),
            }
        }
    }

    /// Adds requests that are not sent yet, and gives the indices of those that can be.
    pub fn add_unsent(&mut self, requests: Vec<CaseRequest>) -> Vec<usize> {
        let confirmation = self.get_control().map(drop);
        // An acceptance fails even with no control, so bad requests go to any endpoint that responds.
        let is_responding = self.control.zero_signature_status().is_some();
        let mut indices = Vec::new();
        for request in requests {
            if confirmation.is_ok() || (is_responding && !request.expectation.must_be_accepted()) {
                indices.push(self.responses.len());
            }
            let unsent = confirmation.clone().err();
            let unsent = Err(unsent.unwrap_or_else(|| Verdict::skip("not sent")));
            self.responses
                .push(CaseResponse::new(request, unsent, confirmation.clone()));
        }
        indices
    }

    /// Only as many requests wait for the client as keep it busy, since those of a whole fleet would fill the memory.
    async fn send_round(
        &self,
        pending: &[usize],
        round: usize,
    ) -> Vec<Vec<Result<Observed, Verdict>>> {
        let max = u16::try_from(self.endpoint.client.get_max_concurrency()).unwrap_or(u16::MAX);
        let capacity = Semaphore::new(usize::from(max) + TRIES_FOR_FOUR_WORKERS);
        let send = async |index: usize| {
            let request = &self.responses[index].request;
            let copies = match request.sending {
                Sending::Repeated(_) | Sending::Raced(_) => TRIES_FOR_FOUR_WORKERS,
                Sending::Once | Sending::AfterControl => 1,
            };
            let _permits = capacity.acquire_many(copies as u32).await;
            Box::pin(self.send_copies(request, round)).await
        };
        join_all(pending.iter().copied().map(send)).await
    }

    async fn send_copies(
        &self,
        request: &CaseRequest,
        round: usize,
    ) -> Vec<Result<Observed, Verdict>> {
        let first_zeros = self
            .control
            .zero_signature_response
            .as_ref()
            .filter(|it| !it.is_gateway_error());
        if let Some(zeros) = first_zeros.filter(|_| {
            request.expectation == Expectation::Reject(Flaw::ZeroSignature) && round == 1
        }) {
            self.record_timeout(request, zeros);
            return vec![Ok(zeros.clone())];
        }
        let options = SendOptions {
            limits: match request.expectation {
                Expectation::Accept(_) | Expectation::Scenario => self.endpoint.limits,
                _ => LIMITS,
            },
            needs_own_connection: matches!(request.sending, Sending::Repeated(_)),
            ..self.endpoint.build_options(&request.mutation)
        };
        let copies = match request.sending {
            Sending::Raced(count) => {
                // A lost race shows only now and then, so there are several.
                let mut losers = Vec::new();
                for _ in 0..RETRY_COPIES {
                    losers.push(self.race(options, count).await);
                }
                return losers;
            }
            Sending::AfterControl => {
                _ = self.endpoint.send_control(&RequestMutation::CORRECT).await;
                let next_in_line = SendOptions {
                    is_control: true,
                    ..options
                };
                return vec![self.send_one(request, next_in_line).await];
            }
            Sending::Repeated(count) if self.latest_control.is_some() && round > 1 => count * 2,
            Sending::Repeated(count) => count,
            Sending::Once if round > 1 && self.latest_control.is_some() && request.is_malformed => {
                RETRY_COPIES
            }
            Sending::Once => 1,
        };
        join_all((0..copies).map(|_| self.send_one(request, options))).await
    }

    async fn send_one(
        &self,
        request: &CaseRequest,
        options: SendOptions<'_>,
    ) -> Result<Observed, Verdict> {
        let observed = tokio::select! {
            biased;
            blocked = self.timed_out.wait() => Err(blocked.clone()),
            response = self.endpoint.client.send(options) => response,
        };
        observed.inspect(|observed| self.record_timeout(request, observed))
    }

    fn record_timeout(&self, request: &CaseRequest, observed: &Observed) {
        if request.expectation.must_be_rejected()
            && observed.elapsed > INVALID_REQUEST_TIMEOUT
            && !observed.is_rejection()
        {
            let reason = "not sent: an earlier bad request kept the endpoint waiting";
            _ = self.timed_out.set(Verdict::blocked(request.rule, reason));
        }
    }

    /// Races one new request against itself, and gives the worst response but the winner's. A small server or its
    /// gateway may turn some of so many connections away, so a rejection stands for those.
    async fn race(&self, options: SendOptions<'_>, count: usize) -> Result<Observed, Verdict> {
        let template = &options.template.frozen();
        let options = SendOptions {
            template,
            ..options
        };
        let mut responses = self.endpoint.client.race(options, count).await;
        let rank = |response: &Result<Observed, Verdict>| match response
            .as_ref()
            .map(|it| self.classify_response(it))
        {
            Ok(ResponseClass::Accepted) => 0,
            Ok(ResponseClass::Crashed(status)) if !matches!(status, 502..=504) => 1,
            Ok(ResponseClass::Throttled) | Err(_) => 2,
            Ok(ResponseClass::Rejected(_)) => 3,
            Ok(_) => 4,
        };
        responses.sort_by_key(rank);
        let has_winner = rank(&responses[0]) == 0;
        responses.swap_remove(has_winner.into())
    }

    /// Makes the worst of `copies` the response of the request at `index`.
    fn keep_worst(&mut self, index: usize, mut copies: Vec<Result<Observed, Verdict>>) {
        let request = &self.responses[index].request;
        copies.sort_by_cached_key(|copy| match copy {
            Err(_) => 1,
            Ok(observed) if request.expectation.must_be_accepted() => {
                2 * u8::from(!self.accepts(request, observed))
            }
            Ok(observed) => match self.classify_response(observed) {
                ResponseClass::Accepted | ResponseClass::SameAsControl => 3,
                ResponseClass::Rejected(_) => 0,
                _ => 2,
            },
        });
        if let Some(worst) = copies.pop() {
            self.responses[index].observed = worst;
            let mut others: Vec<_> = copies.into_iter().flatten().collect();
            others.dedup_by(|one, other| one.has_same_response(other));
            others.shrink_to_fit();
            self.responses[index].other_copies = others;
        }
    }

    fn is_accepted(&self, response: &CaseResponse) -> bool {
        let observed = response.observed.as_ref();
        observed.is_ok_and(|it| self.endpoint.acceptance.accepts(it))
    }

    /// Whether a short ban or outage between the two controls could explain the response.
    fn needs_retry(&self, response: &CaseResponse) -> bool {
        let (expectation, Ok(observed)) = (response.request.expectation, &response.observed) else {
            return false;
        };
        if observed.is_timeout() || observed.is_gateway_error() || observed.is_throttled() {
            return false;
        }
        let is_unusual_denial =
            observed.is_denied() && observed.status() != self.control.zero_signature_status();
        match expectation {
            expectation if expectation.must_be_accepted() => {
                !self.accepts(&response.request, observed)
            }
            Expectation::NoData | Expectation::NoSuccess => false,
            Expectation::Scenario => {
                observed.is_crash() || (is_unusual_denial && observed.is_html())
            }
            _ => is_unusual_denial || !observed.is_rejection(),
        }
    }

    /// An endpoint that rejects some correct requests fails for that, and its other rejections prove nothing.
    fn distrust_intermittent(&mut self, indices: &[usize]) {
        let reason = "the endpoint rejects some correct requests, so a rejection proves nothing";
        let blocked = Verdict::blocked(self.endpoint.rules.accepts, reason);
        let is_bad = |index: &usize| {
            !self.responses[*index]
                .request
                .expectation
                .must_be_accepted()
        };
        let bad: Vec<_> = indices.iter().copied().filter(is_bad).collect();
        self.distrust(&bad, &blocked);
    }

    fn distrust(&mut self, indices: &[usize], verdict: &Verdict) {
        for index in indices {
            self.responses[*index].confirmation = Err(verdict.clone());
        }
    }
}
