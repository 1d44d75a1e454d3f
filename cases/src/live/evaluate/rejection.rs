//! The verdicts on the requests that an endpoint must reject.

use hubspec_contract::bailing::upstream_hub::RELEASE;

use crate::live::body::Similarity;
use crate::live::classify::{Classification, Facts, ResponseClass, classify};
use crate::live::context::{CaseResponse, EndpointContext};
use crate::live::diagnose::symptoms;
use crate::live::endpoint::Acceptance;
use crate::live::observed::Observed;
use crate::live::request::{CaseRequest, Expectation, Flaw};
use crate::signing::Scheme;
use crate::signing::invalid_credentials::Kind;
use crate::{CheckResult, Rule, Verdict, assumptions};

/// Checks that the request was rejected.
pub(super) fn check_rejected(
    context: &EndpointContext<'_>,
    response: &CaseResponse,
) -> CheckResult {
    let (request, observed) = (&response.request, response.reached()?);
    let rules = context.endpoint.rules;
    let expected = describe_expectation(context, request);
    let check = |holds| symptoms::check(observed, holds, expected, &request.description);
    let got = |why: &str| format!("got {}, {why}", observed.summary());
    let attached = |verdict| observed.attach(verdict, &request.description);
    Ok(match classify(collect_facts(context, response, observed)) {
        Classification::Pass => check(true),
        Classification::Accepted => explain_acceptance(context, request, observed),
        Classification::WrongResponse => check(false),
        Classification::Unforeseen => check(false).resting_on(assumptions::REJECTION),
        Classification::SameAsZeros => attached(Verdict::blocked(
            rules.bad_signature,
            got("as a plainly wrong signature does"),
        )),
        Classification::CrashOnMalformed => attached(Verdict::blocked(
            rules.clean_rejection,
            got("so the request was neither accepted nor rejected"),
        )),
        Classification::Unproven => {
            let why = format!(
                "which cannot be told from the response to the correct request. {}",
                context.endpoint.control_hint
            );
            attached(Verdict::skip(got(&why)).unproven())
        }
        Classification::MissingControl => return response.confirmed().map(|_| check(false)),
        Classification::Throttled => {
            return symptoms::available(observed, &request.description).map(|()| check(false));
        }
    })
}

/// Checks that the request caused no crash.
pub(super) fn check_no_crash(
    context: &EndpointContext<'_>,
    response: &CaseResponse,
) -> CheckResult {
    let (request, observed) = (&response.request, response.confirmed()?);
    if observed.is_throttled() {
        return match request.expectation.must_be_rejected() {
            true => check_rejected(context, response),
            false => symptoms::available(observed, &request.description)
                .map(|()| Verdict::skip("throttled")),
        };
    }
    let expected = "no 5xx and no dropped connection";
    let verdict = symptoms::check(
        observed,
        !observed.is_crash(),
        expected,
        &request.description,
    );
    let is_bailing = context.endpoint.template.scheme != Scheme::V2;
    Ok(match (request.fix, request.mutation.credentials) {
        (Some(fix), _) if request.expectation == Expectation::NoCrash => verdict.fix(fix),
        (_, Kind::Timestamp(_) | Kind::NoTimestamp) if is_bailing => verdict.fix(format!(
            "{} BailingHub's Python SDK, up to {RELEASE}, throws on a timestamp that is no number.",
            context.endpoint.rules.clean_rejection.fix
        )),
        _ => verdict,
    })
}

fn describe_expectation(context: &EndpointContext<'_>, request: &CaseRequest) -> &'static str {
    match context.endpoint.acceptance {
        _ if request.needs_hub_rejection => "401, 403 or 404",
        Acceptance::SuccessOrNotFound => "a rejection (a 4xx other than 429 and OBJECT_NOT_FOUND)",
        _ => "a rejection (a 4xx other than 429)",
    }
}

fn collect_facts(
    context: &EndpointContext<'_>,
    response: &CaseResponse,
    observed: &Observed,
) -> Facts {
    let own = |response: &CaseResponse, observed| Facts {
        flaw: match response.request.expectation {
            Expectation::Reject(flaw) => flaw,
            _ => Flaw::Other,
        },
        is_malformed: response.request.is_malformed,
        needs_hub_rejection: response.request.needs_hub_rejection,
        class: context.classify_response(observed),
        is_confirmed: response.confirmation.is_ok(),
        failing_zeros: None,
    };
    let zeros = context.find_response(Flaw::ZeroSignature);
    let zeros = zeros.and_then(|zeros| Some(own(zeros, zeros.observed.as_ref().ok()?)));
    let fails = |zeros: &Facts| {
        matches!(
            classify(*zeros),
            Classification::Accepted | Classification::WrongResponse
        )
    };
    Facts {
        failing_zeros: zeros.filter(fails).map(|zeros| zeros.class),
        ..own(response, observed)
    }
}

/// The failure of a bad request that got past the signature check.
fn explain_acceptance(
    context: &EndpointContext<'_>,
    request: &CaseRequest,
    observed: &Observed,
) -> Verdict {
    let actual = match context.endpoint.acceptance {
        _ if observed.is_success() => observed.summary(),
        Acceptance::SuccessOrNotFound => {
            "404 OBJECT_NOT_FOUND, which is an acceptance: the connector looked for the object"
                .to_owned()
        }
        _ => format!(
            "{}, the same response as the correct request, so the request was accepted",
            observed.summary()
        ),
    };
    let root = find_root_cause(context, request);
    let mut verdict = Verdict::fail(describe_expectation(context, request), actual).following(root);
    let is_nan = matches!(request.mutation.credentials, Kind::Timestamp(text) if text.parse::<f64>().is_err() && !text.is_empty());
    if is_nan && root.is_none() && context.endpoint.template.scheme != Scheme::V2 {
        verdict = verdict.fix(format!(
            "{} With BailingHub's Node SDK, up to {RELEASE}, a timestamp that is no number never expires.",
            request.rule.fix
        ));
    } else if let Some(fix) = request.fix {
        verdict = verdict.fix(fix);
    }
    let verdict = symptoms::explain(observed.attach(verdict, &request.description), observed);
    let is_like_control = context.compare_with_control(observed) == Similarity::Same;
    symptoms::explain_acceptance(verdict, observed, is_like_control)
}

/// The plainer failure that explains why `request` was accepted: the endpoint checks nothing, or no signature.
pub(super) fn find_root_cause(
    context: &EndpointContext<'_>,
    request: &CaseRequest,
) -> Option<&'static Rule> {
    let rules = context.endpoint.rules;
    // Some endpoints reject zeros and nothing else.
    let takes_any_signature =
        is_accepted(context, Flaw::ZeroSignature) || is_accepted(context, Flaw::OtherSecret);
    let root = if is_accepted(context, Flaw::Unsigned) {
        rules.unsigned
    } else if request.expectation == Expectation::Reject(Flaw::Binding) {
        rules.bad_signature
    } else {
        return None;
    };
    (takes_any_signature && root.id != request.rule.id).then_some(root)
}

/// Whether the request with this flaw got past the signature check.
pub(super) fn is_accepted(context: &EndpointContext<'_>, flaw: Flaw) -> bool {
    let observed = context
        .find_response(flaw)
        .and_then(|it| it.observed.as_ref().ok());
    observed.is_some_and(|it| {
        matches!(
            context.classify_response(it),
            ResponseClass::Accepted | ResponseClass::SameAsControl
        )
    })
}
