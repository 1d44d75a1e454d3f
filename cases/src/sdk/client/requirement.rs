//! Which certificate needs a case of `sdk.client`.

use crate::CheckResult;
use crate::sdk::engine::{Cases, Sdk};
use crate::sdk::rules::{CLIENT, CLIENT_EXTENSION};

#[derive(Clone, Copy)]
pub enum Requirement {
    /// The profile `bailing-client` needs the case.
    Client,
    /// The profile `bailing` needs the case.
    Sdk,
    /// The case counts for `bailing-client` if the adapter supports its op and input.
    Optional,
}

impl Requirement {
    pub fn add_case<F: Future<Output = CheckResult> + Send + 'static>(
        self,
        cases: &mut Cases,
        name: &str,
        sent: String,
        check: impl FnOnce(Sdk) -> F + Send + 'static,
    ) {
        match self {
            Self::Client => cases.add(&CLIENT, name, sent, check),
            Self::Sdk => cases.add(&CLIENT_EXTENSION, name, sent, check),
            Self::Optional => {
                let skip_reason = "a client need not support POST /send, metadata or callback_url";
                cases.add_optional(&CLIENT, name, sent, skip_reason, check);
            }
        }
    }
}
