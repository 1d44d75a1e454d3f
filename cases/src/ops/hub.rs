//! The ops of a hub. `docs/adapters.md` says what each does.

use hubspec_contract::bailing::probe::Status;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

super::protocol::ops! {
    "provider.set": ProviderSet => Done,
    "catalog.refresh": CatalogRefresh => Refreshed,
    "catalog.tools": CatalogTools => Tools,
    "tool.call": ToolCall => Called,
    "connector.create": ConnectorCreate => ConnectorState,
    "connector.probe": ConnectorProbe => ConnectorState,
    "connector.call": ConnectorCall => ConnectorOutput,
    "connector.rotate": ConnectorRotate => ConnectorState,
    "connector.audit": ConnectorAudit => AuditRecords,
    "storage.paths": StoragePaths => Paths,
    "egress.check": EgressCheck => Egress,
}

/// Stores a provider, and fetches nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProviderSet {
    /// The provider's name.
    pub provider: String,
    /// The key of the HMAC.
    pub secret: String,
    /// The URL that paths are added to.
    pub base_url: String,
    /// The catalog's access policy. The hub must reject an unknown one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
    /// Where the catalog is fetched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spec_url: Option<String>,
    /// The text of an inline catalog.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spec: Option<String>,
}

/// The result of an op that has nothing to say.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Done {}

/// Says that no later op names a provider. An adapter need not offer it, so it is not among [`NAMES`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProviderRemove {
    /// The provider's name.
    pub provider: String,
}

impl super::Op for ProviderRemove {
    const NAME: &'static str = "provider.remove";
    type Output = Done;
}

/// Refreshes a provider's catalog.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CatalogRefresh {
    /// The provider's name.
    pub provider: String,
}

/// What a refresh concluded.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refreshed {
    /// Any JSON: a hub may say what it likes where the table leaves the status open.
    #[serde(default)]
    pub status: Value,
    /// Whether the new catalog replaced the cached one.
    pub applied: bool,
}

impl Refreshed {
    /// The status, if it is one of the table's three.
    pub fn status(&self) -> Option<Status> {
        Status::deserialize(&self.status).ok()
    }
}

/// Lists the tools that one caller may see.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CatalogTools {
    /// The provider's name.
    pub provider: String,
    /// The user for whom the hub acts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// The scopes that are allowed. With no list, all are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scopes: Option<Vec<String>>,
}

/// The tools that a caller may see.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tools {
    /// The tools, in any order.
    pub tools: Vec<ListedTool>,
}

/// One tool of a list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListedTool {
    /// The `operationId`.
    pub name: String,
    /// The effective risk: `low`, `medium` or `high`.
    pub risk: String,
}

/// Calls a tool, as a model would.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ToolCall {
    /// The provider's name.
    pub provider: String,
    /// The tool's name.
    pub tool: String,
    /// The arguments, by the name of their parameter or body property.
    pub args: Map<String, Value>,
    /// The id of the job.
    pub job_id: String,
    /// The user for whom the hub acts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// The scopes that are allowed. With no list, all are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scopes: Option<Vec<String>>,
}

/// What became of a call that the hub did not reject.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Called {
    /// The hub sent the call.
    Sent {
        /// The provider's status. After a network failure there is none.
        status: Option<u16>,
        /// The job, from a hub that names its own.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        job_id: Option<String>,
        /// Whether the model is told that the call succeeded, from an adapter that reports it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        ok: Option<bool>,
    },
    /// The hub holds the call for approval.
    ApprovalRequired,
}

/// Stores a connector as a draft.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConnectorCreate {
    /// The connector's name.
    pub connector: String,
    /// The connector's definition.
    pub definition: Value,
    /// The key of the HMAC.
    pub secret: String,
    /// The exceptions by which this connector reaches the mock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trust: Option<Trust>,
}

/// How one connector may reach the mock.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trust {
    /// One more trusted root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca_pem: Option<String>,
    /// The `ADDRESS:PORT` entries that are exempt from the address rule.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
}

/// A connector's state after an op.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConnectorState {
    /// The state.
    pub state: State,
}

/// Whether a connector can be called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// No safe probe has succeeded with its key yet.
    Draft,
    /// It can be called.
    Active,
}

/// Sends a connector its safe probe.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConnectorProbe {
    /// The connector's name.
    pub connector: String,
    /// The integration that the request belongs to.
    pub integration_id: String,
}

/// Calls a connector.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConnectorCall {
    /// The connector's name.
    pub connector: String,
    /// What the hub adds to the input.
    pub context: CallContext,
    /// The object that the model chose.
    pub input: Value,
}

/// What the hub knows of a call, and the model cannot choose.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallContext {
    /// The integration that the request belongs to.
    pub integration_id: String,
    /// The user for whom the hub acts.
    pub subject: String,
    /// The objects that the call is about.
    pub entities: Vec<Value>,
}

/// The result of a call of a connector.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConnectorOutput {
    /// The connector's response.
    pub output: Value,
}

/// Gives a connector a new key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConnectorRotate {
    /// The connector's name.
    pub connector: String,
    /// The id of the key.
    pub key_id: String,
    /// The key of the HMAC.
    pub secret: String,
}

/// Reads a connector's audit records.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConnectorAudit {
    /// The connector's name.
    pub connector: String,
}

/// The audit records of a connector or a job.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AuditRecords {
    /// The records, in any form.
    pub records: Vec<Value>,
}

/// Asks where the hub keeps its data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoragePaths {}

/// Where the hub keeps its data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Paths {
    /// Files and directories, with all writes flushed.
    pub paths: Vec<std::path::PathBuf>,
}

/// Asks whether a connector may have this URL. Nothing is looked up or dialled.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EgressCheck {
    /// The connector's URL.
    pub url: String,
    /// What DNS returns for the URL's host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub addresses: Option<Vec<String>>,
}

/// The decision on a URL.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Egress {
    /// Whether the hub would dial it.
    pub allowed: bool,
}
