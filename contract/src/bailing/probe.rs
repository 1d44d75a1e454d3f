//! The probe table: what a hub concludes from the responses to a catalog refresh.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The time that each request has in total, body included.
pub const DEADLINE: Duration = Duration::from_secs(10);
/// The largest catalog, after decompression.
pub const MAX_CATALOG_BYTES: usize = 5 * 1024 * 1024;
/// The signature that the wrongly signed probe carries.
pub const ZERO_SIGNATURE: &str =
    "sha256=0000000000000000000000000000000000000000000000000000000000000000";

/// Who the operator expects to be able to read a catalog.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Policy {
    /// Only a signed request may read the catalog, and the hub checks that with two negative probes.
    #[default]
    SignedRequired,
    /// Anyone may read the catalog, and the hub never signs its request.
    PublicAllowed,
}

/// Who was observed to be able to read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// The signed request was served, and both negative probes were rejected.
    Protected,
    /// A request with no valid signature was served.
    Public,
    /// The responses allow neither conclusion.
    Inconclusive,
}

/// The response to the primary request: signed under `signed_required`, unsigned under `public_allowed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Primary {
    /// A 2xx with a valid catalog.
    Catalog,
    /// A 2xx with a whole body that is no valid catalog.
    InvalidBody,
    /// No 2xx, or a body that was oversize, cut short or late.
    Failed,
}

/// The response to the unsigned or the wrongly signed request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Negative {
    /// The response was 401, 403 or 404.
    Refused,
    /// The response was a 2xx.
    Accepted,
    /// The response had another status, or none came.
    Unclear,
}

/// The result of a refresh, as the probe table gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conclusion {
    /// What the probes showed of the endpoint.
    pub status: Status,
    /// Whether the fetched catalog replaces the cached one.
    pub applied: bool,
}

/// A policy name other than `signed_required` and `public_allowed`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the policy {0:?} is neither signed_required nor public_allowed")]
pub struct UnknownPolicy(String);

/// Whether a hub goes on to send the two negative requests.
pub fn needs_negatives(policy: Policy, primary: Primary) -> bool {
    policy == Policy::SignedRequired && primary != Primary::Failed
}

/// The table. `negatives` is `None` when none were sent.
pub fn conclude(policy: Policy, primary: Primary, negatives: Option<[Negative; 2]>) -> Conclusion {
    let (status, applied) = match (policy, primary, negatives) {
        (Policy::PublicAllowed, Primary::Catalog, _) => (Status::Public, true),
        (Policy::PublicAllowed, ..) | (_, Primary::Failed, _) => (Status::Inconclusive, false),
        (.., Some([Negative::Accepted, _] | [_, Negative::Accepted])) => (Status::Public, false),
        (_, Primary::Catalog, Some([Negative::Refused, Negative::Refused])) => {
            (Status::Protected, true)
        }
        _ => (Status::Inconclusive, false),
    };
    Conclusion { status, applied }
}

impl Negative {
    /// A negative is evaluated by its status alone; `None` is a timeout or a network failure.
    pub fn from_status(status: Option<u16>) -> Self {
        match status {
            Some(401 | 403 | 404) => Self::Refused,
            Some(200..=299) => Self::Accepted,
            _ => Self::Unclear,
        }
    }
}

impl FromStr for Policy {
    type Err = UnknownPolicy;

    fn from_str(text: &str) -> Result<Self, UnknownPolicy> {
        let known = [Self::SignedRequired, Self::PublicAllowed]
            .into_iter()
            .find(|p| p.to_string() == text);
        known.ok_or_else(|| UnknownPolicy(text.to_owned()))
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
