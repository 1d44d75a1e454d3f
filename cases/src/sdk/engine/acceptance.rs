//! Offers an SDK a correct request, and finds out why it rejects one.

use hubspec_contract::signing_defects::SigningDefect;

use super::case::Sdk;
use super::verifier::{Verifier, VerifierResult};
use crate::ops::sdk::ADAPTER_TIME_ZONE;
use crate::signing::invalid_credentials::Kind;
use crate::signing::search::{Tried, find_signing_defect};
use crate::signing::{RequestMutation, RequestTemplate};
use crate::{CheckResult, Verdict};

/// The step in which a wrong clock is looked for. It is under twice the window, so no offset is missed.
const SKEW_STEP: i64 = 500;
/// The furthest time zones are 14 hours from UTC.
const MAX_SKEW: i64 = 15 * 3600;

/// Checks that the SDK accepts a correct request, and looks for a signing defect where it does not.
pub async fn is_accepted(
    sdk: &Sdk,
    verifier: Verifier,
    template: &RequestTemplate,
    mutation: &RequestMutation,
    description: &str,
) -> CheckResult {
    let response = verifier.offer(sdk, template, mutation).await?;
    let verdict = response.check(&VerifierResult::Valid, description);
    if response != VerifierResult::Invalid {
        return Ok(verdict);
    }
    let searcher = Sdk::new(sdk.with_new_record());
    let offer = |mutation: RequestMutation, _| {
        let searcher = &searcher;
        async move {
            match verifier.offer(searcher, template, &mutation).await {
                Ok(VerifierResult::Valid) => Tried::Accepted(()),
                Ok(_) => Tried::Rejected,
                Err(_) => Tried::GiveUp,
            }
        }
    };
    Ok(match find_signing_defect(template, mutation, offer).await {
        Some(found) => verdict.defect("The SDK", found.defect, &found.detail),
        None => verdict.fix(format!(
            "No known signing defect explains this. {}",
            verifier.rule.fix
        )),
    })
}

/// Checks the plain correct request, and looks for a wrong clock where it is rejected.
pub async fn accepts_the_control(sdk: Sdk, verifier: Verifier) -> CheckResult {
    let (template, description) = (verifier.template(), format!("a correct {}", verifier.noun));
    let Err(failed) = is_accepted(
        &sdk,
        verifier,
        &template,
        &RequestMutation::CORRECT,
        &description,
    )
    .await?
    .required() else {
        return Ok(Verdict::pass("valid: true", "valid: true"));
    };
    let searcher = Sdk::new(sdk.with_new_record());
    let accepts = async |offset| {
        verifier
            .accepts(&searcher, &RequestMutation::forged(Kind::Age(offset)))
            .await
    };
    let offsets = (1..=MAX_SKEW / SKEW_STEP).flat_map(|step| [step * SKEW_STEP, -step * SKEW_STEP]);
    for offset in offsets {
        if accepts(offset).await? {
            // A window that is merely inside out accepts the opposite offset too.
            if accepts(-offset).await? {
                break;
            }
            let fix = format!(
                "The SDK has a clock that is about {} minutes off. Compare with Unix time, which \
                 no time zone changes: hubspec starts an adapter with TZ={ADAPTER_TIME_ZONE}.",
                offset.abs() / 60
            );
            return Ok(failed.cause(SigningDefect::ClockSkew.cause(), fix));
        }
    }
    Ok(failed)
}
