//! The ops of the profile `bailing-reliability`. `docs/adapters.md` says what each does.

use serde::{Deserialize, Serialize};

use super::hub::{AuditRecords, Done};

super::protocol::ops! {
    "hub.restart": HubRestart => Done,
    "client.update": ClientUpdate => UpdatedClient,
    "job.audit": JobAudit => AuditRecords,
}

/// Kills the hub, and starts it again at the same address from the same storage.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HubRestart {}

/// Disables or enables a client, or replaces its token.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ClientUpdate {
    /// The name that `client.create` was given.
    pub client: String,
    /// Whether the client may use the API. `None` leaves that unchanged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    /// Whether the client gets a new token.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rotate_token: bool,
}

/// The result of `client.update`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UpdatedClient {
    /// The client's bearer token after the update.
    pub token: String,
}

/// Reads the audit records of a job.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobAudit {
    /// The id that the hub gave the job.
    pub job_id: String,
}
