//! Why a hub says no.

use std::time::Duration;

use hubspec_contract::kanyman::v2::MAX_BODY_BYTES;
use hubspec_wire::Failure;

use crate::StoreError;

/// Why the hub did not do what it was asked. No message holds a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No provider has this name.
    #[error("there is no provider {0:?}")]
    UnknownProvider(String),
    /// A hidden tool gets the same response as one that does not exist.
    #[error("there is no tool {0:?} for this subject and these scopes")]
    UnknownTool(String),
    /// No connector has this name.
    #[error("there is no connector {0:?}")]
    UnknownConnector(String),
    /// No job has this id.
    #[error("there is no job {0:?}")]
    UnknownJob(String),
    /// No approval has this id.
    #[error("there is no approval {0}")]
    UnknownApproval(u64),
    /// The approval has another decision already.
    #[error("the approval {0} has been decided already")]
    AlreadyDecided(u64),
    /// The job has sent this write before, so nothing was sent.
    #[error("the job has sent this write already, {}", match status {
        Some(status) => format!("and got {status}"),
        None => "and its outcome is unknown".to_owned(),
    })]
    AlreadySent {
        /// The status of the first request's response, if a complete one has arrived.
        status: Option<u16>,
    },
    /// No client has this name.
    #[error("there is no client {0:?}")]
    UnknownClient(String),
    /// A connector has this name already.
    #[error("the connector {0:?} exists already")]
    ConnectorExists(String),
    /// A setting is not valid.
    #[error("{0}")]
    Configuration(String),
    /// The arguments or the context of a call are not valid.
    #[error("the input is rejected: {0}")]
    Input(String),
    /// A connector request would have this many bytes, which is over the limit.
    #[error("the request would have {0} bytes, and the limit is {MAX_BODY_BYTES}")]
    BodyTooLarge(usize),
    /// A rate limit is reached, and nothing was sent.
    #[error("the rate limit is reached; try again in {} ms", retry_after.as_millis())]
    RateLimited {
        /// How long until the next call is allowed.
        retry_after: Duration,
    },
    /// The address rule forbids the connector's address.
    #[error("the address is forbidden: {0}")]
    Forbidden(String),
    /// The connector cannot be called until a probe succeeds.
    #[error("the connector is a draft until a probe succeeds")]
    Draft,
    /// A rotation overtook a probe, or a held call would no longer be sent as it was approved.
    #[error("the configuration changed in the meantime")]
    Superseded,
    /// The request got no whole response.
    #[error(transparent)]
    Transport(#[from] Failure),
    /// The connector responded with this status, which is no success.
    #[error("the connector responded with {0}")]
    Status(u16),
    /// The connector's signed `OBJECT_NOT_FOUND`.
    #[error("the connector has no such object")]
    ObjectNotFound,
    /// The connector's response does not fit its schema.
    #[error("the response is rejected: {0}")]
    Output(String),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Error {
    pub(crate) fn configuration(cause: impl ToString) -> Self {
        Self::Configuration(cause.to_string())
    }

    pub(crate) fn input(cause: impl ToString) -> Self {
        Self::Input(cause.to_string())
    }
}
