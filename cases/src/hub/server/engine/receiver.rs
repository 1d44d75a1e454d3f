//! Where a case receives callbacks or approval requests, and the check of their signatures.

use std::sync::Mutex;
use std::time::Duration;

use hubspec_contract::Secret;
use hubspec_contract::bailing::call::{SIGNATURE_HEADER, TIMESTAMP_HEADER};
use hubspec_contract::bailing::callback::Callback;
use hubspec_contract::signing_defects::{self, SigningDefect};
use hubspec_contract::timestamp::{Unit, WINDOW, is_fresh};
use hubspec_mock::{MockResponse, RecordedRequest, Reply, Setup};
use hubspec_system::locked;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use crate::hub::engine::{Context, Host, MockSite};
use crate::{CheckResult, Verdict};

/// How long a hub may take to send an attempt. Under load, BailingHub sends ten every 5 s.
pub const ARRIVAL: Duration = Duration::from_secs(20);
const EVENT_ID_HEADER: &str = "x-bailing-event-id";
const POLL: Duration = Duration::from_millis(3);

/// It responds with 200 whatever the signature, which the cases evaluate themselves.
pub struct Receiver(MockSite);

impl Receiver {
    pub async fn open(hub: &Context) -> Result<Self, Verdict> {
        let setup = Setup::new(hub.fixture().provider_secrets[0].clone());
        let receiver = Self(MockSite::open(hub, Host::Http, setup).await?);
        receiver.respond_first(Vec::new());
        Ok(receiver)
    }

    pub fn origin(&self) -> String {
        format!("http://127.0.0.1:{}", self.0.port)
    }

    pub fn url(&self) -> String {
        self.0.receiver_url()
    }

    /// Gives the next requests these replies, in order, and any later one a 200.
    pub fn respond_first(&self, replies: Vec<Reply>) {
        let replies = Mutex::new(replies.into_iter());
        let accept = || MockResponse::json(200, r#"{"ok":true}"#).into();
        self.0
            .intercept(move |_| Some(locked(&replies).next().unwrap_or_else(accept)));
    }

    /// Gives every later request this `reply`.
    pub fn respond_with(&self, reply: impl Into<Reply>) {
        let reply = reply.into();
        self.0.intercept(move |_| Some(reply.clone()));
    }

    pub fn get_request_count(&self) -> usize {
        self.0.request_count()
    }

    /// Waits for a request that `expected` takes. It is given each request with its position, counted from 0.
    pub async fn wait_for(
        &self,
        max_wait: Duration,
        expected: impl Fn(usize, &RecordedRequest) -> bool,
    ) -> Option<RecordedRequest> {
        let find = || {
            let mut requests = self.0.requests().into_iter().enumerate();
            requests
                .find_map(|(position, recorded)| expected(position, &recorded).then_some(recorded))
        };
        let poll = async {
            while find().is_none() {
                sleep(POLL).await;
            }
        };
        _ = timeout(max_wait, poll).await;
        find()
    }

    /// The request at `position`. The case fails if it does not come; `what` names it in a sentence.
    pub async fn expect(
        &self,
        position: usize,
        max_wait: Duration,
        what: &str,
    ) -> Result<RecordedRequest, Verdict> {
        let found = self.wait_for(max_wait, |at, _| at == position).await;
        found.ok_or_else(|| Verdict::fail(what, format!("none within {} s", max_wait.as_secs())))
    }
}

/// A request's body, or null if it is not JSON.
pub fn json_of(recorded: &RecordedRequest) -> Value {
    serde_json::from_slice(&recorded.request.body).unwrap_or_default()
}

/// Checks that a callback or an approval request is a POST that verifies under `token`.
pub fn check_signature(recorded: &RecordedRequest, token: &Secret) -> Verdict {
    const EXPECTED: &str = "a POST that verifies under the client's token";
    let request = &recorded.request;
    if request.method != http::Method::POST {
        return Verdict::fail(EXPECTED, format!("a {}", request.method));
    }
    let Some(signature) = request.header(SIGNATURE_HEADER) else {
        return Verdict::fail(EXPECTED, "one with no signature");
    };
    let timestamp = request.header(TIMESTAMP_HEADER).unwrap_or_default();
    let body = &request.body;
    let Err(rejection) = (Callback { timestamp, body }).verify(token, signature, recorded.at)
    else {
        return Verdict::pass(EXPECTED, EXPECTED);
    };
    let failed = Verdict::fail(EXPECTED, format!("one where {rejection}"));
    if is_fresh(timestamp, Unit::Seconds, recorded.at, WINDOW) {
        return failed.defect(
            "The hub",
            SigningDefect::TimestampUnit,
            "sends its timestamp in seconds",
        );
    }
    let mut attempts = signing_defects::build_callback_attempts(timestamp, body, token).into_iter();
    match attempts.find(|attempt| attempt.signature == signature) {
        Some(attempt) => failed.defect("The hub", attempt.defect, &attempt.detail),
        None => failed,
    }
}

/// Checks that `attempt` repeats the event of `previous`, with a signature under `token`.
pub fn check_repeat(
    previous: &RecordedRequest,
    attempt: &RecordedRequest,
    token: &Secret,
) -> CheckResult {
    if attempt.request.body != previous.request.body {
        return Err(Verdict::fail(
            "the same body in each attempt",
            "another body",
        ));
    }
    if attempt.request.header(EVENT_ID_HEADER) != previous.request.header(EVENT_ID_HEADER) {
        let expected = "the same X-Bailing-Event-Id in each attempt";
        return Err(Verdict::fail(expected, "another event id"));
    }
    check_signature(attempt, token).required()
}

/// Whether `json`, or a value at any depth in it, fits `predicate`.
pub fn contains_value(json: &Value, predicate: &impl Fn(&Value) -> bool) -> bool {
    let is_in = |child| contains_value(child, predicate);
    predicate(json)
        || match json {
            Value::Array(items) => items.iter().any(is_in),
            Value::Object(fields) => fields.values().any(is_in),
            _ => false,
        }
}

/// Whether a string at any depth in `json` contains `text`.
pub fn contains_text(json: &Value, text: &str) -> bool {
    contains_value(json, &|value| {
        value.as_str().is_some_and(|it| it.contains(text))
    })
}
