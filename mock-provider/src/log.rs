//! The bounded record of what a site saw.

use std::collections::VecDeque;
use std::time::Duration;

use hubspec_contract::bailing::call;
use hubspec_contract::kanyman::v2;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{Request, Secret};

/// A site forgets its oldest request when it has this many.
pub const MAX_LOGGED_REQUESTS: usize = 100;
/// It also does when their bodies add up to more than this.
pub const MAX_LOGGED_BODY_BYTES: usize = 2 * 1024 * 1024;

/// The most of any one text that the log shows over HTTP.
const MAX_DISPLAYED_CHARS: usize = 2048;
const HIDDEN: &str = "[hidden]";
const CREDENTIAL_HEADERS: [&str; 5] = [
    call::SIGNATURE_HEADER,
    v2::SIGNATURE_HEADER,
    "authorization",
    "proxy-authorization",
    "cookie",
];

/// A request, and what the site made of it.
#[derive(Clone, Debug)]
pub struct RecordedRequest {
    /// The request, as it arrived.
    pub request: Request,
    /// When it arrived, as the time since the epoch.
    pub at: Duration,
    /// What its path belongs to.
    pub endpoint: Endpoint,
    /// Whether it verifies.
    pub class: Class,
    /// Why an [`Class::Invalid`] request does not verify.
    pub reason: Option<String>,
    /// The status that it was given. `None` is a hang, a reset or raw bytes.
    pub status: Option<u16>,
}

/// The part of a site that a request's path belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Endpoint {
    /// A catalog's URL.
    Catalog,
    /// A connector's URL.
    Connector,
    /// The receiver of callbacks and approval requests.
    Receiver,
    /// Any other path.
    Tool,
}

/// What came of verifying a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// It verifies.
    Signed,
    /// It has no signature header.
    Unsigned,
    /// It has one, and does not verify.
    Invalid,
}

#[derive(Debug, Default)]
pub(crate) struct Log {
    latest: VecDeque<RecordedRequest>,
    body_bytes: usize,
    total: usize,
}

impl Log {
    pub(crate) fn push(&mut self, recorded: RecordedRequest) {
        self.body_bytes += recorded.request.body.len();
        while (self.latest.len() >= MAX_LOGGED_REQUESTS || self.body_bytes > MAX_LOGGED_BODY_BYTES)
            && let Some(oldest) = self.latest.pop_front()
        {
            self.body_bytes -= oldest.request.body.len();
        }
        self.latest.push_back(recorded);
        self.total += 1;
    }

    pub(crate) fn latest(&self) -> Vec<RecordedRequest> {
        self.latest.iter().cloned().collect()
    }

    pub(crate) fn total(&self) -> usize {
        self.total
    }
}

impl RecordedRequest {
    /// The entry that anyone may read over HTTP: without `secrets`, and without what would replay the request.
    pub(crate) fn to_public_json(&self, secrets: &[&Secret]) -> Value {
        let Request {
            method,
            target,
            headers,
            body,
            ..
        } = &self.request;
        let signatures = [call::SIGNATURE_HEADER, v2::SIGNATURE_HEADER]
            .into_iter()
            .filter_map(|name| {
                self.request
                    .header(name)
                    .filter(|_| self.class == Class::Signed)
            })
            .map(|signature| signature.trim_start_matches(call::LABEL));
        let mut private: Vec<_> = secrets
            .iter()
            .map(|secret| secret.expose())
            .chain(signatures)
            .collect();
        // One secret may begin with another.
        private.sort_by_key(|text| std::cmp::Reverse(text.len()));
        private.retain(|text| !text.is_empty());
        let show = |bytes: &[u8]| -> String {
            let text = String::from_utf8_lossy(bytes).into_owned();
            let text = private
                .iter()
                .fold(text, |text, private| text.replace(private, HIDDEN));
            text.chars().take(MAX_DISPLAYED_CHARS).collect()
        };
        let headers = headers.keys().map(|name| {
            let values: Vec<_> = headers
                .get_all(name)
                .iter()
                .map(|value| value.as_bytes())
                .collect();
            let value = match CREDENTIAL_HEADERS.contains(&name.as_str()) {
                true => HIDDEN.to_owned(),
                false => show(&values.join(b", ".as_slice())),
            };
            (show(name.as_ref()), value.into())
        });
        json!({
            "at": self.at.as_secs_f64(),
            "method": show(method.as_str().as_bytes()),
            "target": show(target.as_bytes()),
            "endpoint": self.endpoint,
            "class": self.class,
            "reason": self.reason,
            "status": self.status,
            "headers": headers.collect::<Map<_, _>>(),
            "body": show(body),
        })
    }
}
