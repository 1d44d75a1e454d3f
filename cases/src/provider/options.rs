//! What the user says about a provider, and about calling its tools.

use std::collections::BTreeMap;

use hubspec_contract::Secret;
use hubspec_contract::bailing::catalog::InvalidArguments;
use hubspec_contract::bailing::probe::Policy;
use serde_json::{Map, Value};
use url::Url;

use crate::live::body::conventions::SuccessMarker;
use crate::live::client::TargetClient;
use crate::live::state::StateCommand;

/// A provider, as its operator describes it.
pub struct Provider {
    /// The client for its catalog and its tools.
    pub client: TargetClient,
    /// Where its catalog is.
    pub spec_url: Url,
    /// Who may read the catalog.
    pub policy: Policy,
    /// Under `public_allowed` the catalog can be checked without one.
    pub secret: Option<Secret>,
    /// How much is sent.
    pub depth: Depth,
    /// Which tools are called, and how.
    pub tools: ToolOptions,
    /// The seed of the generated cases.
    pub seed: u64,
}

/// How much is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// Every case.
    Full,
    /// Only the requests of a hub's refresh.
    Quick,
    /// Only the requests of a hub's refresh. The results say what a full check would call.
    DryRun,
}

/// What the user says about calling the tools.
#[derive(Clone)]
pub struct ToolOptions {
    /// What each tool's path is appended to.
    pub base_url: Url,
    /// Someone whom the provider lets use the tools.
    pub subject: Option<String>,
    /// Other users, who must not see or change the objects of `subject`.
    pub other_subjects: Vec<String>,
    /// Values in the data of `subject` that no one else may receive.
    pub private_values: Vec<String>,
    /// Globs on the names of the tools that every user may call with the same arguments.
    pub shared: Vec<String>,
    /// What marks a result, where errors come in a 2xx.
    pub success: Vec<SuccessMarker>,
    /// Prints the business data.
    pub state_command: Option<StateCommand>,
    /// By tool name.
    pub args: BTreeMap<String, Map<String, Value>>,
    /// The names of the tools that are never called.
    pub skipped: Vec<String>,
    /// Globs on the names of the unsafe tools that may be called for real.
    pub allowed: Vec<String>,
}

/// An option that does not fit the catalog.
#[derive(Debug, thiserror::Error)]
pub enum BadToolOption {
    /// The option, and the name in it.
    #[error("{0} names {1}, and the catalog has no such tool")]
    UnknownTool(&'static str, String),
    /// The tool, and what is wrong with its arguments.
    #[error("--args for {0} do not fit the tool: {1}")]
    Arguments(String, InvalidArguments),
}
