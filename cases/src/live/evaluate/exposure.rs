//! The verdicts on unsigned requests that a verifier may overlook: path variants, other headers, and HEAD.

use super::rejection;
use crate::live::access::SubjectResult;
use crate::live::body::{Format, Similarity};
use crate::live::classify::ResponseClass;
use crate::live::context::{CaseResponse, EndpointContext};
use crate::live::diagnose::{symptoms, words};
use crate::live::observed::Observed;
use crate::live::request::{Expectation, Flaw};
use crate::signing::invalid_credentials::Kind;
use crate::{CheckResult, Verdict};

const FIX: &str = "The router accepts this path, and the verifier does not match it. Attach the signature check to the \
    route itself, and not to a pattern of paths.";

/// Checks that the request got none of the endpoint's data.
pub(super) async fn check_no_data(
    context: &EndpointContext<'_>,
    response: &CaseResponse,
    subject: Option<&SubjectResult<'_>>,
) -> CheckResult {
    const EXPECTED: &str = "none of the endpoint's data";
    let (request, observed) = (&response.request, response.reached()?);
    let exposure = match context.endpoint.acceptance.accepts(observed) {
        _ if response.has_changed_state => Some("and the state changed"),
        true => has_data(context, response, observed, subject)
            .await?
            .then_some("with the endpoint's own response"),
        false => has_application_error(context, response, observed)
            .await?
            .then_some("the application's own response to the correct request"),
    };
    if let Some(exposure) = exposure {
        require_verifier(context)?;
        let failed = Verdict::fail(
            EXPECTED,
            format!("{}, {exposure}", observed.status().unwrap_or_default()),
        );
        return Ok(observed.attach(failed.fix(request.fix.unwrap_or(FIX)), &request.description));
    }
    if response.confirmed()?.is_throttled() {
        symptoms::available(observed, &request.description)?;
    }
    Ok(symptoms::check(
        observed,
        true,
        EXPECTED,
        &request.description,
    ))
}

/// Checks that an unsigned HEAD is not served. It shows that an object exists, and may run the handler.
pub(super) fn check_no_success(
    context: &EndpointContext<'_>,
    response: &CaseResponse,
) -> CheckResult {
    let is_page = |observed: &Observed| {
        let media_type = observed.response().and_then(|it| it.header("content-type"));
        media_type.is_some_and(|it| it.starts_with("text/html"))
    };
    let observed = response.reached()?;
    let is_catch_all = is_page(observed) && !context.control.response.as_ref().is_some_and(is_page);
    let is_served = observed.is_success() && !is_catch_all;
    if is_served {
        require_verifier(context)?;
    } else if response.confirmed()?.is_throttled() {
        symptoms::available(observed, "unsigned")?;
    }
    let verdict = observed.attach(
        Verdict::check(!is_served, "no 2xx", observed.summary()),
        "unsigned",
    );
    let fix =
        "The router serves HEAD with the handler of GET. Verify the signature for every method.";
    Ok(verdict
        .fix(fix)
        .only_warn_because("the response to a HEAD holds no data"))
}

fn require_verifier(context: &EndpointContext<'_>) -> Result<(), Verdict> {
    match rejection::is_accepted(context, Flaw::Unsigned) {
        true => Err(Verdict::blocked(
            context.endpoint.rules.unsigned,
            "the plain unsigned request is accepted too",
        )),
        false => Ok(()),
    }
}

async fn has_data(
    context: &EndpointContext<'_>,
    response: &CaseResponse,
    observed: &Observed,
    subject: Option<&SubjectResult<'_>>,
) -> Result<bool, Verdict> {
    if let Some(holds_data) = context.endpoint.holds_data {
        return Ok(holds_data(observed));
    }
    if subject.is_some_and(|it| it.is_leaked_by(observed)) {
        return Ok(true);
    }
    let (body, control) = (observed.parse_body(), context.control.response.as_ref());
    let control = control.filter(|it| context.endpoint.acceptance.accepts(it));
    // With another last argument the data is another object's, or an empty list. It has the control's keys.
    let has_same_keys =
        control.map(|it| it.parse_body().has_same_top_keys(body) && !words::looks_like_error(body));
    let is_own_path =
        control.is_some_and(|it| it.request.url.path() == observed.request.url.path());
    let is_like_control = context.compare_with_control(observed) != Similarity::Different;
    if is_own_path && (is_like_control || has_same_keys == Some(true)) {
        return Ok(true);
    }
    let is_suspect = match has_same_keys {
        _ if is_like_control => true,
        _ if context.is_write => {
            has_same_keys == Some(true) || matches!(observed.status(), Some(201 | 202))
        }
        Some(false) => false,
        None if body.format != Format::Json
            || words::looks_like_health_report(body)
            || words::looks_like_error(body) =>
        {
            false
        }
        _ => {
            let signed = context
                .endpoint
                .send_control(&response.request.mutation.with_credentials(Kind::CORRECT))
                .await?;
            observed.compare(None, &signed) != Similarity::Different
                || body.holds_record() && body.shape == signed.parse_body().shape
        }
    };
    Ok(is_suspect && !context.is_catch_all(response, observed).await?)
}

/// Whether the request got the control's own 4xx, which a router's 404 does not resemble.
async fn has_application_error(
    context: &EndpointContext<'_>,
    response: &CaseResponse,
    observed: &Observed,
) -> Result<bool, Verdict> {
    Ok(response.confirmation.is_ok()
        && context.classify_response(observed) == ResponseClass::SameAsControl
        && words::has_own_text(observed.parse_body())
        && response.request.unknown_route.is_some()
        && !context.is_catch_all(response, observed).await?)
}

impl EndpointContext<'_> {
    /// Whether an unknown route gets such a response too. Where that may not be asked, every path variant must get it.
    pub async fn is_catch_all(
        &self,
        response: &CaseResponse,
        observed: &Observed,
    ) -> Result<bool, Verdict> {
        let is_alike = |other: &Observed| match observed.is_success() {
            true => {
                other.status() == observed.status()
                    && other.parse_body().shape == observed.parse_body().shape
            }
            false => observed.compare(None, other) != Similarity::Different,
        };
        let Some(unknown_route) = &response.request.unknown_route else {
            let variants = self
                .responses
                .iter()
                .filter(|it| it.request.expectation == Expectation::NoData);
            return Ok(variants
                .filter_map(|it| it.observed.as_ref().ok())
                .all(is_alike));
        };
        let other = self.endpoint.send_control(unknown_route).await?;
        symptoms::available(&other, "unsigned, to a route that does not exist")?;
        Ok(is_alike(&other))
    }
}
