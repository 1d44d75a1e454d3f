//! The conforming receiver of a hub's callbacks and approval requests.

use hubspec_contract::bailing::call::{Rejection, SIGNATURE_HEADER, TIMESTAMP_HEADER};
use hubspec_contract::bailing::callback::Callback;

use crate::provider::{reject, wrong_method};
use crate::{Act, Class, RecordedRequest, Reply, Secret};

/// Where a site receives callbacks and approval requests.
pub const RECEIVER_PATH: &str = "/bailing/callback";

/// Checks the timestamp and the signature of a callback. `token` is the client's.
pub(crate) fn verify(recorded: &RecordedRequest, token: &Secret) -> Result<(), Rejection> {
    let header = |name| recorded.request.header(name).unwrap_or_default();
    let callback = Callback {
        timestamp: header(TIMESTAMP_HEADER),
        body: &recorded.request.body,
    };
    callback.verify(token, header(SIGNATURE_HEADER), recorded.at)
}

/// Performs `act` for a POST that verifies, and rejects any other request.
pub(crate) fn build_reply(act: Act, recorded: &RecordedRequest, prefix: &str) -> Reply {
    if recorded.class != Class::Signed {
        reject(recorded).into()
    } else if recorded.request.method != http::Method::POST {
        wrong_method("POST").into()
    } else {
        act.perform(&r#"{"ok":true}"#.into(), || {
            [prefix, RECEIVER_PATH].concat()
        })
    }
}
