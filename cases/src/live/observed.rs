//! One request to a live target, and what came of it.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, UNIX_EPOCH};

use hubspec_reports::{Exchange, Outcome};
use hubspec_wire::{Failure, Request, Response, target_of};
use percent_encoding::percent_decode_str;
use tokio::time::Instant;

use super::body::{Body, Similarity, compare_bodies};
use super::diagnose::page;
use crate::signing::Signed;
use crate::{Verdict, evidence};

#[derive(Clone)]
pub(crate) struct Observed {
    pub request: Request,
    /// The MACs that the target may have computed for the request.
    pub expected_macs: Vec<[u8; 32]>,
    pub response: Result<Response, Failure>,
    pub elapsed: Duration,
    pub ended_at: Instant,
    /// How many seconds the target's `Date` is ahead of our clock.
    pub clock_skew: Option<i64>,
    redaction: Redaction,
    parsed_body: OnceLock<Arc<Body>>,
}

/// The bodies of which evidence shows only the size and the keys.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Redaction {
    None,
    Response,
    RequestAndResponse,
}

impl Observed {
    pub fn new(
        signed: Signed,
        response: Result<Response, Failure>,
        started: Instant,
        redaction: Redaction,
    ) -> Self {
        let elapsed = started.elapsed();
        Self {
            request: signed.request,
            expected_macs: signed.expected_macs,
            clock_skew: response
                .as_ref()
                .ok()
                .and_then(|it| clock_skew(it, elapsed)),
            response,
            elapsed,
            ended_at: started + elapsed,
            redaction,
            parsed_body: OnceLock::new(),
        }
    }

    pub fn response(&self) -> Option<&Response> {
        self.response.as_ref().ok()
    }

    pub fn status(&self) -> Option<u16> {
        self.response().map(|response| response.status)
    }

    /// As much of the response's body as was read.
    pub fn body(&self) -> &[u8] {
        self.response().map_or(&[], |response| &response.body)
    }

    /// The model of the response's body. It is built on first use.
    pub fn parse_body(&self) -> &Arc<Body> {
        let content_type = self.response().and_then(|it| it.header("content-type"));
        self.parsed_body
            .get_or_init(|| Body::parse(self.body(), content_type.unwrap_or_default()).into())
    }

    /// Compares `other` with this response, ids and times aside. What differs in `repeat` does not count either.
    pub fn compare(&self, repeat: Option<&Self>, other: &Self) -> Similarity {
        if self.status().is_none() || self.status() != other.status() {
            return Similarity::Different;
        }
        let repeat = repeat.filter(|repeat| repeat.status() == self.status());
        compare_bodies(
            [self, repeat.unwrap_or(self), other]
                .map(|it| (&**it.parse_body(), it.request.url.query())),
        )
    }

    /// The target, the headers and the body of the request, which a response may echo.
    pub fn get_sent_text(&self) -> String {
        let (url, body) = (self.request.url.as_str(), &self.request.body[..]);
        let decoded = Vec::from_iter(percent_decode_str(url));
        let headers = self.request.headers.values().map(|value| value.as_bytes());
        let parts: Vec<_> = headers.chain([url.as_bytes(), &decoded, body]).collect();
        String::from_utf8_lossy(&parts.join(&b'\n')).into_owned()
    }

    /// The response's header values, without those that `other` has too.
    pub fn join_headers(&self, other: Option<&Self>) -> Vec<u8> {
        let excluded = other.and_then(Self::response).map(|it| &it.headers);
        let headers = self.response().into_iter().flat_map(|it| &it.headers);
        let own =
            headers.filter(|(name, value)| excluded.and_then(|it| it.get(*name)) != Some(value));
        own.map(|(_, value)| value.as_bytes())
            .collect::<Vec<_>>()
            .join(&b'\n')
    }

    /// The response's header values and body.
    pub fn join_response(&self) -> Vec<u8> {
        [&self.join_headers(None)[..], self.body()].join(&b'\n')
    }

    pub fn is_html(&self) -> bool {
        self.response().is_some_and(page::is_html)
    }

    /// Whether both requests got the very same status, headers and body.
    pub fn has_same_response(&self, other: &Self) -> bool {
        let [own, others] =
            [self, other].map(|it| it.response().map(|it| (it.status, &it.headers, &it.body)));
        own == others
    }

    pub fn is_success(&self) -> bool {
        self.response().is_some_and(Response::is_success)
    }

    pub fn is_redirect(&self) -> bool {
        self.response().is_some_and(Response::is_redirect)
    }

    pub fn is_denied(&self) -> bool {
        matches!(self.status(), Some(401 | 403))
    }

    pub fn is_throttled(&self) -> bool {
        self.status() == Some(429)
    }

    /// A 4xx other than 429.
    pub fn is_rejection(&self) -> bool {
        matches!(self.status(), Some(400..=499)) && !self.is_throttled()
    }

    /// A 502, 503 or 504.
    pub fn is_gateway_error(&self) -> bool {
        matches!(self.status(), Some(502..=504))
    }

    pub fn is_timeout(&self) -> bool {
        matches!(self.response, Err(Failure::Timeout))
    }

    pub fn is_dropped(&self) -> bool {
        matches!(self.response, Err(Failure::Broken(_)))
    }

    /// Whether the request never left, since no connection could be made.
    pub fn is_unreachable(&self) -> bool {
        matches!(
            self.response,
            Err(Failure::Unreachable(_) | Failure::Tls(_))
        )
    }

    /// A 5xx, or no response although the target was reached.
    pub fn is_crash(&self) -> bool {
        matches!(self.status(), Some(500..)) || self.is_dropped() || self.is_timeout()
    }

    /// The pause that the response asks for. `Retry-After` is a number of seconds or a date.
    pub fn retry_after(&self) -> Duration {
        let header = |name| self.response()?.header(name);
        let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
        let until = |text| {
            let now = header("date")
                .and_then(date)
                .unwrap_or_else(hubspec_system::now);
            Some(date(text)?.saturating_sub(now))
        };
        let pause = header("retry-after").and_then(|text| seconds(text).or_else(|| until(text)));
        pause.unwrap_or_default()
    }

    /// What to add to our clock to get the target's, for cases near the edge of `window`. A `Date` has whole
    /// seconds and takes time to arrive, so a difference of one or two is none.
    pub fn edge_offset(&self, window: Duration) -> i64 {
        self.clock_skew
            .filter(|skew| (3..window.as_secs()).contains(&skew.unsigned_abs()))
            .unwrap_or(0)
    }

    /// Ends the case with `error` if the request failed on our side.
    pub fn reached(&self) -> Result<&Self, Verdict> {
        match &self.response {
            Err(failure @ Failure::Local(_)) => Err(Verdict::error(failure.to_string())),
            _ => Ok(self),
        }
    }

    /// The response in a few words.
    pub fn summary(&self) -> String {
        match &self.response {
            Ok(response) => page::describe(response),
            Err(Failure::Timeout) => format!("no response in {:.0} s", self.elapsed.as_secs_f64()),
            Err(failure) => failure.to_string(),
        }
    }

    /// Adds the request to a verdict. `description` says how the request was made.
    pub fn attach(&self, verdict: Verdict, description: &str) -> Verdict {
        let (method, target) = (&self.request.method, target_of(&self.request.url));
        let needs_evidence = !matches!(verdict.outcome(), Outcome::Pass | Outcome::Skip);
        verdict
            .sent(format!("{method} {target}, {description}"))
            .evidence(needs_evidence.then(|| self.exchange()))
    }

    pub fn exchange(&self) -> Exchange {
        let mut exchange = match self.redaction {
            Redaction::None => evidence::http(&self.request, &self.response),
            _ => evidence::redact_http(&self.request, &self.response),
        };
        if self.redaction == Redaction::RequestAndResponse {
            exchange.request.body = evidence::outline(&self.request.body);
        }
        exchange
    }
}

fn clock_skew(response: &Response, elapsed: Duration) -> Option<i64> {
    let written = date(response.header("date")?)?.as_secs();
    // The date was written at some time during the exchange, so only what lies outside that span is skew.
    let ended = hubspec_system::now();
    let nearest = written.clamp(ended.saturating_sub(elapsed).as_secs(), ended.as_secs());
    // A stored copy carries the date on which it was made.
    let skew = written.checked_signed_diff(nearest);
    skew.filter(|skew| *skew == 0 || !page::is_stored_copy(response))
}

/// An HTTP date as the time since the epoch.
fn date(text: &str) -> Option<Duration> {
    let moment = httpdate::parse_http_date(text).ok()?;
    moment.duration_since(UNIX_EPOCH).ok()
}
