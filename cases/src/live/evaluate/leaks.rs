//! Searches rejections for the secret, the expected signature and the subject's data.

use hubspec_contract::Secret;
use hubspec_reports::SecretFinder;

use crate::live::access::SubjectResult;
use crate::live::classify::ResponseClass;
use crate::live::context::EndpointContext;
use crate::live::control::CORRECTLY_SIGNED;
use crate::live::observed::Observed;
use crate::live::request::{Expectation, Variant};
use crate::{CheckResult, Verdict};

/// A body this large takes a noticeable time to search.
const LONG_SEARCH_BYTES: usize = 64 * 1024;

pub(super) async fn search_secrets(
    context: &EndpointContext<'_>,
    secrets: &[Secret],
) -> CheckResult {
    let finder = SecretFinder::new(secrets.iter().map(|secret| ("", secret.key())));
    let leaks = |_, observed: &Observed| {
        finder.find(&observed.join_response()).is_some()
            && finder.find(observed.get_sent_text().as_bytes()).is_none()
    };
    search_rejections(context, "the secret", &leaks).await
}

pub(super) async fn search_signature(context: &EndpointContext<'_>) -> CheckResult {
    let leaks = |_, observed: &Observed| {
        let sent = observed.get_sent_text();
        let forms = observed.expected_macs.iter().flat_map(|mac| {
            let digits = hex::encode(mac);
            // An echo of a signature that is wrong in one outer digit could pass for the right one in base64.
            let forms = (!sent.contains(&digits[2..62]))
                .then(|| [("", mac.to_vec()), ("", digits.into_bytes())]);
            forms.into_iter().flatten()
        });
        SecretFinder::new(forms)
            .find(&observed.join_response())
            .is_some()
    };
    search_rejections(context, "the expected signature", &leaks).await
}

pub(super) async fn search_data(
    context: &EndpointContext<'_>,
    subject: Option<&SubjectResult<'_>>,
) -> CheckResult {
    if let Some(holds_data) = context.endpoint.holds_data {
        let leaks = |expectation: Expectation, observed: &Observed| {
            expectation.must_be_rejected() && holds_data(observed)
        };
        return search_rejections(context, "the catalog", &leaks).await;
    }
    let leaks = |expectation, observed: &Observed| {
        matches!(expectation, Expectation::Reject(_) | Expectation::NoData)
            && subject.is_some_and(|it| it.is_leaked_by(observed))
    };
    search_rejections(context, "the subject's data", &leaks).await
}

/// A leak fails whatever became of the controls.
async fn search_rejections(
    context: &EndpointContext<'_>,
    what: &str,
    leaks: &(dyn Fn(Expectation, &Observed) -> bool + Sync),
) -> CheckResult {
    let expected = format!("no rejection that holds {what}");
    let rejections = list_rejections(context);
    for (expectation, description, observed) in &rejections {
        // The requests of other endpoints are under way in this task, and their deadlines are running.
        if observed.body().len() > LONG_SEARCH_BYTES {
            tokio::task::yield_now().await;
        }
        if leaks(*expectation, observed) {
            let actual = format!("{} with {what}", observed.summary());
            return Ok(observed.attach(Verdict::fail(expected, actual), description));
        }
    }
    context.require_all_confirmed()?;
    match rejections
        .iter()
        .filter(|(expectation, ..)| expectation.must_be_rejected())
        .count()
    {
        0 => Err(Verdict::blocked(
            context.endpoint.rules.unsigned,
            "no request was rejected",
        )),
        count => Ok(Verdict::pass(
            expected,
            format!("{count} rejections without it"),
        )),
    }
}

/// Each response that was no acceptance, with the expectation and the description of its request.
fn list_rejections<'a>(
    context: &'a EndpointContext<'_>,
) -> Vec<(Expectation, &'a str, &'a Observed)> {
    let control = context
        .control
        .response
        .iter()
        .map(|it| (Expectation::Accept(Variant::Correct), CORRECTLY_SIGNED, it));
    // A variant of the catalog's path may reach the tools' verifier, which has its own rule.
    let is_own =
        |expectation| expectation != Expectation::NoData || context.endpoint.holds_data.is_none();
    let responses = context
        .responses
        .iter()
        .filter(|it| is_own(it.request.expectation));
    let copies = responses.flat_map(|it| {
        it.copies()
            .map(|copy| (it.request.expectation, &*it.request.description, copy))
    });
    let is_rejection = |it: &Observed| {
        it.response().is_some() && context.classify_response(it) != ResponseClass::Accepted
    };
    copies
        .chain(control)
        .filter(|(.., observed)| is_rejection(observed))
        .collect()
}
