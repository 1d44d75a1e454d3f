//! What a test target records about one adapter op.

use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use hubspec_cases::ops::OpError;
use hubspec_contract::Secret;
use hubspec_contract::kanyman::v2::Key;
use hubspec_reference_hub::Purpose;
use hubspec_system::locked;
use hubspec_wire::{Failure, Response};
use serde_json::Value;

pub type Reply = Result<Value, OpError>;

pub type TransportResult = Result<Response, Failure>;

/// What the hooks of one op share.
pub struct OpState {
    pub op: String,
    /// As the case gave them.
    pub args: Value,
    pub(super) notes: Arc<Mutex<Notes>>,
    /// What really came back, whatever a hook then made of it.
    pub(super) responses: Mutex<Vec<(Purpose, TransportResult)>>,
}

impl OpState {
    pub fn notes(&self) -> MutexGuard<'_, Notes> {
        locked(&self.notes)
    }

    /// The key that the hub should be signing with.
    pub fn key(&self) -> Key {
        self.notes().keys.last().cloned().unwrap_or(Key {
            id: String::new(),
            secret: Secret::new(""),
        })
    }

    /// The latest real response to a request of this kind.
    pub fn get_response(&self, purpose: Purpose) -> Option<TransportResult> {
        locked(&self.responses)
            .iter()
            .rfind(|(sent, _)| *sent == purpose)
            .map(|(_, response)| response.clone())
    }

    pub fn status(&self, purpose: Purpose) -> Option<u16> {
        Some(self.get_response(purpose)?.ok()?.status)
    }

    pub fn heard(&self, purpose: Purpose, response: &TransportResult) {
        locked(&self.responses).push((purpose, response.clone()));
    }
}

/// What is remembered of one provider or connector.
#[derive(Default)]
pub struct Notes {
    /// The arguments of its `provider.set` or `connector.create`.
    pub setup: Value,
    /// Each key that it was given, oldest first. A provider's has no id.
    pub keys: Vec<Key>,
    /// For the test target's own use.
    pub memo: Value,
}

impl Notes {
    pub(super) fn take_in(&mut self, op: &str, args: &Value) {
        if matches!(op, "provider.set" | "connector.create") {
            self.setup = args.clone();
        }
        if let Some(secret) = args["secret"].as_str() {
            let id = args["key_id"]
                .as_str()
                .or(args["definition"]["hmac_key_id"].as_str());
            self.keys.push(Key {
                id: id.unwrap_or_default().to_owned(),
                secret: Secret::new(secret),
            });
        }
    }
}
