//! The verdicts on the requests that an endpoint must accept.

use crate::live::context::{CaseResponse, EndpointContext};
use crate::live::control::{APPLICATION_ERROR, CORRECTLY_SIGNED, Control};
use crate::live::diagnose::advice::{Rejected, TRIES, client_name_rejected};
use crate::live::diagnose::symptoms;
use crate::live::request::{CaseRequest, Expectation, Variant};
use crate::signing::RequestMutation;
use crate::signing::invalid_credentials::Kind;
use crate::{CheckResult, Verdict};

impl EndpointContext<'_> {
    /// The verdict on the plain correct request.
    pub fn evaluate_control(&self) -> CheckResult {
        self.evaluate_control_as(CORRECTLY_SIGNED)
    }

    /// The verdict on the plain correct request, which `description` describes.
    pub fn evaluate_control_as(&self, description: &str) -> CheckResult {
        let control = *self.control.status.as_ref().map_err(|it| it.own.clone())?;
        let (response, expected) = (self.get_control()?, self.endpoint.acceptance.expected());
        let actual = match control {
            Control::Accepted => response.summary(),
            Control::ApplicationError => {
                format!(
                    "{}, which a wrong signature does not get",
                    response.summary()
                )
            }
        };
        let verdict = response.attach(Verdict::pass(expected, actual), description);
        Ok(match (control, response.status()) {
            (Control::ApplicationError, Some(404)) => verdict.caveat(format!(
                "A request that hubspec generated got a 404, as a missing route would. {}",
                self.endpoint.control_hint
            )),
            _ => verdict,
        })
    }
}

/// Checks that a correct request was accepted, and looks for the cause if it was not.
pub(super) async fn check_accepted(
    context: &EndpointContext<'_>,
    response: &CaseResponse,
) -> CheckResult {
    let (endpoint, request) = (&context.endpoint, &response.request);
    let check =
        |observed, holds| symptoms::check(observed, holds, "an acceptance", &request.description);
    let observed = response.reached()?;
    if endpoint.acceptance.accepts(observed) {
        return Ok(check(observed, true));
    }
    symptoms::available(response.confirmed()?, &request.description)?;
    if context.accepts(request, observed) {
        return Ok(check(observed, true));
    }
    let failed = check(observed, false);
    if request.expectation == Expectation::Accept(Variant::AsTheHub)
        && is_rejected_by_name(context, request).await?
    {
        return Ok(client_name_rejected(failed)
            .only_warn_because("another hub may have another name")
            .withholding_certificate("BailingHub would be rejected by its `User-Agent`."));
    }
    let zero_signature_status = context.control.zero_signature_status();
    let is_verifier_rejection = observed.is_denied()
        || (observed.is_rejection() && observed.status() == zero_signature_status);
    if endpoint.variant_may_err && !is_verifier_rejection {
        let hint =
            "The plain correct request is accepted, so this error may be the application's own.";
        return Ok(if observed.is_redirect() {
            failed
        } else {
            failed.fix(hint)
        }
        .only_warn_because(APPLICATION_ERROR));
    }
    let rejected = Rejected {
        endpoint,
        mutation: &request.mutation,
        observed,
        zero_signature_status,
    };
    let is_dated = !matches!(request.mutation.credentials, Kind::Age(0));
    if observed.is_rejection()
        && !is_dated
        && let Some(explained) = rejected.diagnose(failed.clone()).await
    {
        return Ok(explained);
    }
    if request.expectation == Expectation::Accept(Variant::Generated)
        && observed.status() != Some(401)
    {
        let reason = format!(
            "got {}, which may be the application's response to an argument that hubspec generated",
            observed.summary()
        );
        return Err(Verdict::skip(reason));
    }
    Ok(match request.fix {
        Some(fix) => failed.fix(fix),
        None => failed,
    })
}

/// Whether the request is rejected each time, while the same under hubspec's name is accepted in between.
async fn is_rejected_by_name(
    context: &EndpointContext<'_>,
    request: &CaseRequest,
) -> Result<bool, Verdict> {
    for _ in 0..TRIES {
        for (mutation, should_pass) in [
            (&request.mutation, false),
            (&RequestMutation::CORRECT, true),
        ] {
            let observed = context.endpoint.send_control(mutation).await?;
            if context.accepts(request, &observed) != should_pass {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
