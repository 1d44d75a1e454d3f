//! Names the mistake that explains a wrong signature from a hub or an SDK.

use hubspec_contract::signing_defects::Attempt;

use crate::Verdict;

/// Gives `failed` the cause of the attempt that leads to `signature`, if there is one. `who` signed it.
pub(crate) fn blame(who: &str, failed: Verdict, attempts: &[Attempt], signature: &str) -> Verdict {
    match attempts.iter().find(|it| it.signature == signature) {
        Some(attempt) => failed.defect(who, attempt.defect, &attempt.detail),
        None => failed,
    }
}
