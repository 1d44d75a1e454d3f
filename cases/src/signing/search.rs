//! Finds out why a verifier rejected a correct request, by signing that again with each known signing defect.

use hubspec_contract::signing_defects::SigningDefect;

use super::mutation::{DefectChoice, RequestMutation};
use super::template::RequestTemplate;

/// What a verifier made of one attempt.
pub(crate) enum Tried<T> {
    /// It took the request. `T` is the proof.
    Accepted(T),
    Rejected,
    /// It is slow or throttled, so the search ends.
    GiveUp,
}

/// A mistake that a verifier was shown to make.
pub(crate) struct Found<T> {
    pub defect: SigningDefect,
    /// The exact variant, to follow the verifier's name in a sentence.
    pub detail: String,
    pub proof: T,
}

/// `rejected` is the mutation of the correct request. `offer` signs `template` with a mutation, and gives it to the verifier.
pub(crate) async fn find_signing_defect<T, F: Future<Output = Tried<T>>>(
    template: &RequestTemplate,
    rejected: &RequestMutation,
    offer: impl Fn(RequestMutation, SigningDefect) -> F,
) -> Option<Found<T>> {
    // Only a signature that starts with 0 has an attempt for every mistake.
    let with_zero = rejected.clone().with_leading_zero();
    let attempts = template.stamped(&with_zero).attempts();
    for (position, attempt) in attempts.iter().enumerate() {
        let (defect, detail) = (attempt.defect, &attempt.detail);
        let correct = match defect {
            SigningDefect::LeadingZero => &with_zero,
            _ => rejected,
        };
        let earlier = attempts[..position].iter();
        let nth = earlier.filter(|it| it.detail == *detail).count();
        let defective = |garbled| RequestMutation {
            defect: Some(DefectChoice {
                detail: detail.clone(),
                nth,
                garbled,
            }),
            ..correct.clone()
        };
        let proof = match offer(defective(false), defect).await {
            Tried::Accepted(proof) => proof,
            Tried::Rejected => continue,
            Tried::GiveUp => return None,
        };
        // A verifier that takes any signature of this shape, or is merely erratic, proves no mistake.
        if matches!(offer(defective(true), defect).await, Tried::Rejected)
            && matches!(offer(correct.clone(), defect).await, Tried::Rejected)
        {
            return Some(Found {
                defect,
                detail: detail.clone(),
                proof,
            });
        }
    }
    None
}
