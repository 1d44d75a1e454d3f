//! The controls: the correct request before a batch of bad ones, and the same request after it.

use std::time::Duration;

use hubspec_wire::Limits;

use super::client::{LIMITS, Reference, SendOptions};
use super::diagnose::advice::Rejected;
use super::diagnose::{page, symptoms};
use super::endpoint::{Acceptance, Endpoint};
use super::observed::Observed;
use crate::Verdict;
use crate::signing::RequestMutation;
use crate::signing::invalid_credentials::Kind;

/// How a report describes the plain correct request.
pub(crate) const CORRECTLY_SIGNED: &str = "correctly signed";
/// Why an error other than 401 and 403 only warns.
pub(crate) const APPLICATION_ERROR: &str =
    "the response may come from the application, and not from its signature check";
/// The time that a bad request gets after the correct one has timed out.
pub(crate) const SHORT_LIMITS: Limits = Limits {
    deadline: Duration::from_secs(2),
    ..LIMITS
};
/// How often a rejected control is sent again while the target is up.
const MAX_REPEATS: usize = 3;
/// A request that takes longer than this is a poor sign of life.
const SLOW: Duration = Duration::from_secs(2);

/// The first requests to an endpoint, and what they show.
pub(crate) struct ControlResult {
    /// The response to the plain correct request, if it was sent.
    pub response: Option<Observed>,
    /// The response to a signature of zeros, if it was sent.
    pub zero_signature_response: Option<Observed>,
    pub status: Result<Control, MissingControl>,
}

/// How the plain correct request was accepted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Control {
    /// With a 2xx, or with a connector's `OBJECT_NOT_FOUND`.
    Accepted,
    /// With the application's own 4xx, which a signature of zeros does not get.
    ApplicationError,
}

#[derive(Clone)]
pub(crate) struct MissingControl {
    /// The verdict on the plain correct request.
    pub own: Verdict,
    /// The verdict on each case that needs a control.
    pub others: Verdict,
}

/// What the control after a batch says about the responses in it.
pub(crate) enum Confirmation {
    /// It was accepted, so they count.
    Accepted(Box<Observed>),
    /// It was rejected, and then accepted after all. Something may have rejected the batch too.
    Intermittent,
}

impl ControlResult {
    /// Sends the plain correct request and a signature of zeros.
    pub async fn establish(endpoint: &Endpoint<'_>) -> Self {
        let established = async {
            let first = endpoint.send_control(&RequestMutation::CORRECT).await?;
            let zeros = send_zero_signature(endpoint, &first).await;
            let is_accepted = |response: &Observed| {
                classify_control(endpoint, response, zeros.as_ref()).is_some()
            };
            let response = repeat_until(
                endpoint,
                &RequestMutation::CORRECT,
                first,
                MAX_REPEATS,
                is_accepted,
            )
            .await?;
            Ok(Self::from_responses(endpoint, response, zeros).await)
        };
        Box::pin(established).await.unwrap_or_else(Self::unsent)
    }

    /// For an endpoint that gets no correct request. `verdict` is that of each of its cases.
    pub fn unsent(verdict: Verdict) -> Self {
        Self {
            response: None,
            zero_signature_response: None,
            status: Err(MissingControl::alike(verdict)),
        }
    }

    /// Evaluates the first two responses, and looks for the cause if the correct request was rejected.
    pub async fn from_responses(
        endpoint: &Endpoint<'_>,
        response: Observed,
        zeros: Option<Observed>,
    ) -> Self {
        let status = match classify_control(endpoint, &response, zeros.as_ref()) {
            Some(control) => Ok(control),
            None => Err(Box::pin(MissingControl::diagnose(
                endpoint,
                &response,
                zeros.as_ref(),
            ))
            .await),
        };
        if let Ok(control) = status {
            set_reference(endpoint, control, &response, zeros.as_ref());
        }
        Self {
            response: Some(response),
            zero_signature_response: zeros,
            status,
        }
    }

    pub fn zero_signature_status(&self) -> Option<u16> {
        self.zero_signature_response.as_ref()?.status()
    }

    /// Sends the control again, after a batch.
    pub async fn confirm(&self, endpoint: &Endpoint<'_>) -> Result<Confirmation, Verdict> {
        let own_error = self
            .response
            .as_ref()
            .filter(|_| matches!(self.status, Ok(Control::ApplicationError)));
        let is_accepted = |response: &Observed| {
            endpoint.acceptance.accepts(response)
                || own_error.is_some_and(|it| it.status() == response.status())
        };
        let first = endpoint.send_control(&RequestMutation::CORRECT).await?;
        let is_stable = is_accepted(&first);
        let response = repeat_until(
            endpoint,
            &RequestMutation::CORRECT,
            first,
            2 * MAX_REPEATS + 1,
            is_accepted,
        )
        .await?;
        if !is_accepted(&response) {
            endpoint.client.check_alive().await?;
            return Err(symptoms::interruption(&response));
        }
        if !endpoint.acceptance.accepts(&response) {
            // A ban could give that same 4xx, but would give it to a wrong signature too.
            let zeros = endpoint
                .send_control(&RequestMutation::forged(Kind::Zeros))
                .await?;
            endpoint.client.check_alive().await?;
            if zeros.status() == response.status() && zeros.status() != self.zero_signature_status()
            {
                return Ok(Confirmation::Intermittent);
            }
        }
        Ok(match is_stable {
            true => Confirmation::Accepted(response.into()),
            false => Confirmation::Intermittent,
        })
    }
}

/// Sends `mutation` again until its response `is_accepted`, at most `max_repeats` times. `response` is its first.
///
/// A rejection is the endpoint's own only if the target is up before and after it.
pub(crate) async fn repeat_until(
    endpoint: &Endpoint<'_>,
    mutation: &RequestMutation,
    mut response: Observed,
    max_repeats: usize,
    is_accepted: impl Fn(&Observed) -> bool,
) -> Result<Observed, Verdict> {
    for repeat_count in 0..=max_repeats {
        if is_accepted(&response) || is_non_retryable(&response) {
            break;
        }
        endpoint.client.check_alive().await?;
        if repeat_count < max_repeats {
            response = endpoint.send_control(mutation).await?;
        }
    }
    Ok(response)
}

impl MissingControl {
    fn alike(verdict: Verdict) -> Self {
        Self {
            own: verdict.clone(),
            others: verdict,
        }
    }

    /// The plain request has this verdict, and the other cases are blocked by it.
    pub fn from_verdict(endpoint: &Endpoint<'_>, response: &Observed, verdict: Verdict) -> Self {
        if verdict.outcome() == hubspec_reports::Outcome::Error {
            return Self::alike(verdict);
        }
        let root = endpoint.rules.find_broken_rule(response);
        let others = Verdict::blocked(
            root,
            format!("the correct request got {}", response.summary()),
        );
        match root.id == endpoint.rules.accepts.id {
            true => Self {
                own: verdict,
                others,
            },
            false => Self::alike(others),
        }
    }

    async fn diagnose(
        endpoint: &Endpoint<'_>,
        response: &Observed,
        zeros: Option<&Observed>,
    ) -> Self {
        let missing = |verdict| Self::from_verdict(endpoint, response, verdict);
        if let Err(error) = symptoms::available(response, CORRECTLY_SIGNED) {
            return missing(error);
        }
        let failed = symptoms::check(
            response,
            false,
            endpoint.acceptance.expected(),
            CORRECTLY_SIGNED,
        );
        let rejected = Rejected {
            endpoint,
            mutation: &RequestMutation::CORRECT,
            observed: response,
            zero_signature_status: zeros.and_then(Observed::status),
        };
        let is_like_zeros =
            response.is_rejection() && response.status() == rejected.zero_signature_status;
        if is_like_zeros && let Some(verdict) = rejected.blame_circumstances(failed.clone()).await {
            return missing(verdict);
        }
        let is_fault = !endpoint.control_may_err || response.is_denied();
        if (is_like_zeros || (is_fault && response.is_rejection()))
            && let Some(explained) = rejected.diagnose(failed.clone()).await
        {
            return missing(explained);
        }
        let may_be_denial = response
            .status()
            .is_some_and(|it| endpoint.may_deny.contains(&it));
        if is_fault && !may_be_denial && response.is_rejection() {
            return missing(rejected.advise(failed));
        }
        if !endpoint.control_may_err
            || response.is_unreachable()
            || (response.is_redirect() && endpoint.rules.no_redirect.is_some())
        {
            return missing(failed);
        }
        Self::from_application_error(endpoint, response, failed, is_like_zeros)
    }

    /// The response may be the application's own. It is no defect of the signature check, and no control.
    fn from_application_error(
        endpoint: &Endpoint<'_>,
        response: &Observed,
        failed: Verdict,
        is_like_zeros: bool,
    ) -> Self {
        let lacks_route = response.response().is_some_and(page::is_missing_route);
        let hint = if lacks_route {
            MISSING_ROUTE
        } else {
            endpoint.control_hint
        };
        let alike = if is_like_zeros {
            ", as a wrong signature does"
        } else {
            ""
        };
        let reason = format!(
            "no control: the correct request got {}{alike}. {hint}",
            response
                .response()
                .map_or_else(|| "no response".to_owned(), page::describe)
        );
        let others = Verdict::skip(reason).unproven();
        let was_generated = endpoint.acceptance == Acceptance::SuccessOrOwnError;
        let own = match response {
            _ if response.is_redirect() => failed.only_warn_because(APPLICATION_ERROR),
            _ if !lacks_route && (response.is_denied() || (was_generated && is_like_zeros)) => {
                others.clone()
            }
            _ => failed.fix(hint).only_warn_because(APPLICATION_ERROR),
        };
        Self { own, others }
    }
}

const MISSING_ROUTE: &str =
    "The router knows no such route. Serve it at this path and method, or correct the address.";

/// Whether a 4xx shows that the signature check let the request through.
pub(crate) fn is_application_error(
    observed: &Observed,
    zero_signature_status: Option<u16>,
) -> bool {
    observed.is_rejection()
        && observed.status() != Some(401)
        && observed.status() != zero_signature_status
}

fn classify_control(
    endpoint: &Endpoint<'_>,
    response: &Observed,
    zeros: Option<&Observed>,
) -> Option<Control> {
    if endpoint.acceptance.accepts(response) {
        return Some(Control::Accepted);
    }
    let zeros = zeros.filter(|zeros| symptoms::available(zeros, "").is_ok())?;
    let is_own_error = endpoint.acceptance == Acceptance::SuccessOrOwnError
        && is_application_error(response, zeros.status())
        && !response.response().is_some_and(page::is_missing_route);
    is_own_error.then_some(Control::ApplicationError)
}

async fn send_zero_signature(endpoint: &Endpoint<'_>, response: &Observed) -> Option<Observed> {
    if response.is_unreachable() || symptoms::available(response, "").is_err() {
        return None;
    }
    let mutation = RequestMutation::forged(Kind::Zeros);
    let options = SendOptions {
        limits: if response.is_timeout() {
            SHORT_LIMITS
        } else {
            LIMITS
        },
        is_control: true,
        ..endpoint.build_options(&mutation)
    };
    endpoint.client.send(options).await.ok()
}

/// Whether the client has already waited for this request as long as it will.
fn is_non_retryable(observed: &Observed) -> bool {
    observed.is_timeout() || observed.is_unreachable() || symptoms::available(observed, "").is_err()
}

/// Keeps an accepted control as the request that shows the target to be up.
fn set_reference(
    endpoint: &Endpoint<'_>,
    control: Control,
    response: &Observed,
    zeros: Option<&Observed>,
) {
    let acceptance = endpoint.acceptance;
    if zeros.is_some_and(|zeros| zeros.is_rejection() && !acceptance.accepts(zeros)) {
        endpoint.client.note_secret_accepted();
    }
    let own_error = response
        .status()
        .filter(|_| control == Control::ApplicationError);
    let reference = Reference {
        template: endpoint.template.clone(),
        mutation: RequestMutation::CORRECT,
        budget: endpoint.budget.clone(),
        is_accepted: Box::new(move |it| {
            acceptance.accepts(it) || (own_error.is_some() && it.status() == own_error)
        }),
    };
    let is_weak = own_error.is_some() || response.elapsed > SLOW;
    endpoint.client.set_reference(reference, is_weak);
}
