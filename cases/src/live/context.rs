//! One endpoint with its control, and the responses that its cases have got so far.

use tokio::sync::SetOnce;

use super::body::Similarity;
use super::classify::ResponseClass;
use super::control::{Control, ControlResult, is_application_error};
use super::diagnose::words;
use super::endpoint::Endpoint;
use super::observed::Observed;
use super::request::{CaseRequest, Expectation, Flaw, Variant};
use crate::signing::invalid_credentials::Kind;
use crate::{Rule, Verdict};

pub(crate) struct EndpointContext<'a> {
    pub endpoint: Endpoint<'a>,
    pub control: ControlResult,
    /// The latest accepted control after a batch.
    pub latest_control: Option<Observed>,
    pub responses: Vec<CaseResponse>,
    /// Whether a correct request takes effect, so that an evaluation must send none.
    pub is_write: bool,
    /// The verdict on the requests that are left, once an invalid request has kept the endpoint waiting.
    pub(super) timed_out: SetOnce<Verdict>,
}

pub(crate) struct CaseResponse {
    pub request: CaseRequest,
    /// The worst response among the request's copies. `Err` is the verdict on a request that was not sent.
    pub observed: Result<Observed, Verdict>,
    /// The different responses to its other copies, which may have come from other workers.
    pub other_copies: Vec<Observed>,
    /// Whether the state changed after it, where the state was read.
    pub has_changed_state: bool,
    /// `Ok` if a control was accepted on both sides of it. Otherwise, the verdict on any response but an acceptance.
    pub confirmation: Result<(), Verdict>,
}

impl<'a> EndpointContext<'a> {
    /// Sends the endpoint's control.
    pub async fn open(endpoint: Endpoint<'a>) -> Self {
        let control = ControlResult::establish(&endpoint).await;
        Self::new(endpoint, control)
    }

    pub fn new(endpoint: Endpoint<'a>, control: ControlResult) -> Self {
        Self {
            endpoint,
            control,
            latest_control: None,
            responses: Vec::new(),
            is_write: false,
            timed_out: SetOnce::new(),
        }
    }

    /// The response to the first request with this flaw.
    pub fn find_response(&self, flaw: Flaw) -> Option<&CaseResponse> {
        self.responses
            .iter()
            .find(|it| it.request.expectation == Expectation::Reject(flaw))
    }

    /// The responses that the scenario of `rule` evaluates.
    pub fn list_scenario_responses(&self, rule: &Rule) -> impl Iterator<Item = &CaseResponse> {
        let id = rule.id;
        self.responses.iter().filter(move |it| {
            it.request.expectation == Expectation::Scenario && it.request.rule.id == id
        })
    }

    /// `Ok` if every response has an accepted control on both sides.
    pub fn require_all_confirmed(&self) -> Result<(), Verdict> {
        self.get_control()?;
        self.responses
            .iter()
            .try_for_each(|it| it.confirmation.clone())
    }

    /// Compares `observed` with the response to the control.
    pub fn compare_with_control(&self, observed: &Observed) -> Similarity {
        let compare = |control: &Observed| control.compare(self.latest_control.as_ref(), observed);
        self.control
            .response
            .as_ref()
            .map_or(Similarity::Different, compare)
    }

    /// `Ok` if the plain correct request was accepted. Otherwise, the verdict on a case that needs that.
    pub fn get_control(&self) -> Result<&Observed, Verdict> {
        match (&self.control.status, &self.control.response) {
            (Err(missing), _) => Err(missing.others.clone()),
            (_, response) => response
                .as_ref()
                .ok_or_else(|| Verdict::error("no control was sent")),
        }
    }

    /// What a response to a bad request amounts to.
    pub fn classify_response(&self, observed: &Observed) -> ResponseClass {
        match self.compare_with_application_error(observed) {
            _ if self.endpoint.acceptance.accepts(observed) => ResponseClass::Accepted,
            // A verifier may have a 400 or a 403 of its own that happens to read like the application's.
            Similarity::Same
                if matches!(observed.status(), Some(400 | 403))
                    && !words::has_own_text(observed.parse_body()) =>
            {
                ResponseClass::Indistinct
            }
            Similarity::Same => ResponseClass::SameAsControl,
            Similarity::Unsure => ResponseClass::Indistinct,
            Similarity::Different => match observed.status() {
                Some(429) => ResponseClass::Throttled,
                Some(status @ 400..=499) => ResponseClass::Rejected(status),
                Some(status @ 500..) => ResponseClass::Crashed(status),
                None if observed.is_dropped() => ResponseClass::Dropped,
                None if observed.is_timeout() => ResponseClass::TimedOut,
                _ => ResponseClass::Other,
            },
        }
    }

    /// Whether a correct request got past the signature check.
    pub fn accepts(&self, request: &CaseRequest, observed: &Observed) -> bool {
        // The application's own error may echo the request. A verifier may give that status to a date that it dislikes.
        let has_own_status = matches!(self.control.status, Ok(Control::ApplicationError))
            && self.control.response.as_ref().and_then(Observed::status) == observed.status()
            && matches!(request.mutation.credentials, Kind::Age(0));
        let is_own_error = (has_own_status
            || request.expectation == Expectation::Accept(Variant::Generated))
            && is_application_error(observed, self.control.zero_signature_status())
            && !words::mentions_signature(observed.parse_body());
        is_own_error
            || self.endpoint.acceptance.accepts(observed)
            || self.compare_with_application_error(observed) != Similarity::Different
    }

    fn compare_with_application_error(&self, observed: &Observed) -> Similarity {
        match self.control.status {
            Ok(Control::ApplicationError) => self.compare_with_control(observed),
            _ => Similarity::Different,
        }
    }
}

impl CaseResponse {
    pub fn new(
        request: CaseRequest,
        observed: Result<Observed, Verdict>,
        confirmation: Result<(), Verdict>,
    ) -> Self {
        Self {
            request,
            observed,
            other_copies: Vec::new(),
            has_changed_state: false,
            confirmation,
        }
    }

    /// The response to each copy that was sent.
    pub fn copies(&self) -> impl Iterator<Item = &Observed> {
        self.observed.iter().chain(&self.other_copies)
    }

    /// The response, if the request was sent and left this machine.
    pub fn reached(&self) -> Result<&Observed, Verdict> {
        match &self.observed {
            Ok(observed) => observed.reached(),
            Err(unsent) => self.confirmation.clone().and(Err(unsent.clone())),
        }
    }

    /// The response, if a control was accepted on both sides of it.
    pub fn confirmed(&self) -> Result<&Observed, Verdict> {
        let observed = self.reached()?;
        self.confirmation.clone().map(|()| observed)
    }
}
