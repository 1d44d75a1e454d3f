//! A connector as its definition and its operator describe it, and its correct request.

use std::sync::Arc;
use std::time::Duration;

use http::Method;
use hubspec_contract::kanyman::envelope::Envelope;
use hubspec_contract::kanyman::v2::{self, Key};
use hubspec_contract::schema::Schema;
use hubspec_contract::timestamp::Unit;
use hubspec_system::random_hex;
use hubspec_wire::Request;
use serde_json::Value;
use url::Url;

use crate::live::client::TargetClient;
use crate::signing::{RequestTemplate, Scheme};

/// How far inside and outside the window the cases at its edges are, in seconds.
pub(super) const MARGIN: i64 = 10;

/// A connector, as its definition and its operator describe it.
pub struct Connector {
    /// The client for its URL.
    pub client: TargetClient,
    /// Where the requests go. Its path is the one that is signed.
    pub url: Url,
    /// The current key.
    pub key: Key,
    /// The key before a rotation.
    pub previous_key: Option<Key>,
    /// The `integration_id` of every probe.
    pub integration_id: String,
    /// The `input` of every probe.
    pub input: Value,
    /// What the definition allows as `input`.
    pub input_schema: Schema,
    /// What the definition promises as output.
    pub output_schema: Schema,
    /// What its timestamps count.
    pub unit: Unit,
    /// How far a timestamp may be from its clock.
    pub window: Duration,
    /// The wait before the late replay, if the user asked for one.
    pub replay_after: Option<Duration>,
    /// The real call, if the user described one.
    pub call: Option<RealCall>,
    /// The seed of the generated cases.
    pub seed: u64,
}

/// A call for a real user.
pub struct RealCall {
    /// The user.
    pub subject: String,
    /// The objects that the call is about.
    pub entities: Vec<Value>,
    /// Other users, who must not see those objects.
    pub other_subjects: Vec<String>,
    /// Values in the data of `subject` that no one else may receive.
    pub private_values: Vec<String>,
}

impl Connector {
    /// Whether the probe, with room for what the cases add to it, is within the limit on bodies.
    pub fn input_fits(&self) -> bool {
        let envelope = safe_probe(&self.integration_id, &self.input);
        serde_json::to_vec_pretty(&envelope).is_ok_and(|body| body.len() + 64 <= v2::MAX_BODY_BYTES)
    }

    /// The safe probe, with a new request id and a new nonce each time it is signed.
    pub(super) fn template(&self) -> RequestTemplate {
        let (integration_id, input) = (self.integration_id.clone(), self.input.clone());
        let request = Request::new(Method::POST, self.url.clone()).with_json("");
        RequestTemplate {
            unit: self.unit,
            key_id: self.key.id.clone(),
            new_body: Some(Arc::new(move || {
                safe_probe(&integration_id, &input).to_json().into()
            })),
            ..RequestTemplate::new(Scheme::V2, request, self.key.secret.clone())
        }
    }

    /// The probe's input with one more property, if the schema forbids that.
    pub(super) fn widened_input(&self) -> Option<Value> {
        let mut input = self.input.clone();
        input
            .as_object_mut()?
            .insert("hubspec_unknown".to_owned(), true.into());
        self.input_schema.validate(&input).is_err().then_some(input)
    }
}

/// The longest wait, in seconds, after which a request from the window's end is still inside its start.
pub fn longest_replay_wait(window: Duration) -> u64 {
    2 * inner_edge(window).unsigned_abs()
}

/// How many seconds from now a timestamp is that lies just inside the window.
pub(super) fn inner_edge(window: Duration) -> i64 {
    (window.as_secs().cast_signed() - MARGIN).max(0)
}

fn safe_probe(integration_id: &str, input: &Value) -> Envelope {
    Envelope::safe_probe(
        format!("ktc_{}", random_hex()),
        integration_id.to_owned(),
        input.clone(),
    )
}
