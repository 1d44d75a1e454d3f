//! The four checks of a provider's tool.

use serde::{Deserialize, Serialize};

/// The status of each check of one tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verification {
    /// The control was accepted, and every invalid request was rejected.
    pub signature: CheckStatus,
    /// A correct call returned the tool's result, in time and within 5 MiB.
    pub result: CheckStatus,
    /// The unknown subject, a call with no subject and each other subject were denied.
    pub authorization: CheckStatus,
    /// The correct write changed the state. Its repeat and the rejected requests did not.
    pub effects: CheckStatus,
}

/// Names one field of [`Verification`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    /// [`Verification::signature`].
    Signature,
    /// [`Verification::result`].
    Result,
    /// [`Verification::authorization`].
    Authorization,
    /// [`Verification::effects`].
    Effects,
}

/// What a run proved of one check, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckStatus {
    /// The check does not apply to the tool.
    NotApplicable,
    /// The check holds.
    Verified,
    /// There is no proof either way.
    Unverified,
    /// The check does not hold.
    Failed,
}

/// Why a check is `failed` or `unverified`, and the next step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckDetail {
    /// The check.
    pub check: Check,
    /// One or two sentences. They do not name the tool, so that a report can group equal ones.
    pub reason: String,
    /// The id of the result that decided the status, if the tool was called.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<String>,
    /// The line for the provider's table in `hubspec.toml` that settles an unverified check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setting: Option<String>,
}

impl Verification {
    /// Each check with its status, in the order of a report's columns.
    pub fn list_checks(self) -> [(Check, CheckStatus); 4] {
        [
            (Check::Signature, self.signature),
            (Check::Result, self.result),
            (Check::Authorization, self.authorization),
            (Check::Effects, self.effects),
        ]
    }

    /// The status of `check`.
    pub fn get_status(mut self, check: Check) -> CheckStatus {
        *self.get_status_mut(check)
    }

    /// The field that holds the status of `check`.
    pub fn get_status_mut(&mut self, check: Check) -> &mut CheckStatus {
        match check {
            Check::Signature => &mut self.signature,
            Check::Result => &mut self.result,
            Check::Authorization => &mut self.authorization,
            Check::Effects => &mut self.effects,
        }
    }

    /// Whether no check is `failed` or `unverified`.
    pub fn is_complete(self) -> bool {
        let mut checks = self.list_checks().into_iter();
        checks.all(|(_, status)| status <= CheckStatus::Verified)
    }
}
