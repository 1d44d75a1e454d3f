//! The ops of the profile `bailing-server`. `docs/adapters.md` says what each does.
//!
//! hubspec itself speaks HTTP to the hub's public API, so these only set the hub up and play its model.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::hub::Done;

super::protocol::ops! {
    "route.create": RouteCreate => CreatedRoute,
    "client.create": ClientCreate => CreatedClient,
    "job.play": JobPlay => Done,
    "provider.inspect": ProviderInspect => Inspection,
}

/// Makes a route whose jobs wait for `job.play`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RouteCreate {
    /// The route's name in `POST /run`.
    pub route: String,
    /// What the route's jobs may call. Without it they have no tools.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<RouteTools>,
}

/// The tools of a route.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RouteTools {
    /// The provider whose tools are allowed, in all scopes.
    pub provider: String,
    /// The field of a run's `metadata` that holds the subject.
    pub subject_field: String,
    /// Where approval requests go.
    pub approval_url: String,
}

/// The result of `route.create`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CreatedRoute {
    /// The base URL of the hub's public API, on loopback.
    pub url: String,
    /// The route's name in the hub, where that is not the one that was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub route: Option<String>,
}

/// Makes a client that may use one route.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ClientCreate {
    /// The client's name.
    pub client: String,
    /// The only route that it may use.
    pub route: String,
    /// The origin of every `callback_url` that it will give.
    pub callback_origin: String,
    /// Its rate limit. Without one, no request of a case may be rejected for the rate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runs_per_minute: Option<u32>,
    /// Whether to make a chat entry on the route too, whose tickets this client signs.
    #[serde(default)]
    pub chat: bool,
}

/// The result of `client.create`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CreatedClient {
    /// The client's bearer token.
    pub token: String,
    /// The name in `POST /chat/{entry}`, if an entry was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chat_entry: Option<String>,
}

/// Plays the model of a job. It is `refused` if the job is neither queued nor being played.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JobPlay {
    /// The id that the hub gave the job.
    pub job_id: String,
    /// The tool calls to make, all at once. One that the hub holds or rejects is no error.
    pub calls: Vec<ModelCall>,
    /// How the job then ends. Without it the job keeps running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<Ending>,
}

/// A tool call, as a model makes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelCall {
    /// The tool's name.
    pub tool: String,
    /// The arguments.
    #[serde(flatten)]
    pub arguments: ModelArguments,
}

/// The arguments of a [`ModelCall`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ModelArguments {
    /// By the name of a parameter or of a property of the body.
    #[serde(rename = "args")]
    Parsed(Map<String, Value>),
    /// The model's text, which may be no JSON. Only an adapter whose `hello` has `raw_args` gets this.
    #[serde(rename = "raw_args")]
    Raw(String),
}

/// How a job ends.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Ending {
    /// The model has responded.
    Done {
        /// The response.
        text: String,
    },
    /// The model has failed, and is not tried again.
    Error {
        /// Why it failed.
        text: String,
    },
}

/// Sends the authorization probe, and gives what an admin then sees of the provider.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProviderInspect {
    /// The provider's name.
    pub provider: String,
}

/// The result of `provider.inspect`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inspection {
    /// Whether the hub tells its admin that the provider passed the probe.
    pub probe_passed: bool,
    /// All that the hub's lists and pages show of the provider, as any JSON.
    pub shown: Value,
}
