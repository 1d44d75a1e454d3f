//! A correct request before it is signed, and the string that either contract signs for it.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use hubspec_contract::Secret;
use hubspec_contract::bailing::call::{self, Call};
use hubspec_contract::digest::{hmac, sha256_hex};
use hubspec_contract::kanyman::v2;
use hubspec_contract::signing_defects::{self, Attempt};
use hubspec_contract::timestamp::Unit;
use hubspec_wire::{Request, target_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scheme {
    /// A Bailing tool call or catalog fetch.
    Call,
    /// A Bailing callback.
    Callback,
    /// Kanyman HMAC v2.
    V2,
}

/// A request that a conforming target accepts once it is signed. An empty field's header is left out.
#[derive(Clone)]
pub(crate) struct RequestTemplate {
    pub scheme: Scheme,
    /// With its body, and the headers that the signature does not cover.
    pub request: Request,
    pub secret: Secret,
    pub unit: Unit,
    /// How far the target's clock is ahead of ours, which dates the request.
    pub clock_offset: i64,
    /// Makes a body with a new id for each request.
    pub new_body: Option<Arc<dyn Fn() -> Bytes + Send + Sync>>,
    /// The start of a call's path that is not signed: the path of `base_url`.
    pub prefix: String,
    pub subject: String,
    pub job: String,
    /// Whether each request names a new job.
    pub has_new_jobs: bool,
    pub key_id: String,
    /// `None` is the time of sending.
    pub timestamp: Option<String>,
    /// `None` is a new one for each request.
    pub nonce: Option<String>,
    /// `None` is the hash of the body.
    pub body_hash: Option<String>,
    /// The correct signatures that were sent. A provider may reject one that it has seen, so none goes twice.
    pub used_macs: Arc<Mutex<HashSet<[u8; 32]>>>,
}

impl Scheme {
    /// What stands before the hex digits of a signature.
    pub fn label(self) -> &'static str {
        if self == Self::V2 { "" } else { call::LABEL }
    }

    pub fn signature_header(self) -> &'static str {
        match self {
            Self::V2 => v2::SIGNATURE_HEADER,
            Self::Call | Self::Callback => call::SIGNATURE_HEADER,
        }
    }
}

impl RequestTemplate {
    pub fn new(scheme: Scheme, request: Request, secret: Secret) -> Self {
        Self {
            scheme,
            request,
            secret,
            unit: match scheme {
                Scheme::Callback => Unit::Milliseconds,
                Scheme::Call | Scheme::V2 => Unit::Seconds,
            },
            clock_offset: 0,
            new_body: None,
            prefix: String::new(),
            subject: String::new(),
            job: String::new(),
            key_id: String::new(),
            timestamp: None,
            nonce: None,
            body_hash: None,
            has_new_jobs: false,
            used_macs: Arc::default(),
        }
    }

    /// Gives the request a body with a new id.
    pub fn renew_body(&mut self) {
        if let Some(new_body) = &self.new_body {
            self.request.body = new_body();
        }
    }

    /// Adds a query parameter that means nothing to the target.
    pub fn add_query(&mut self) {
        let url = &mut self.request.url;
        url.query_pairs_mut().append_pair("hubspec", "1");
    }

    /// Splits the body inside its first character of several bytes, or else in its middle.
    pub fn split_body(&mut self) {
        let body = &self.request.body;
        let lead_byte = body.iter().position(|byte| !byte.is_ascii());
        self.request.split_at = Some(lead_byte.map_or(body.len() / 2, |at| at + 1));
    }

    /// The signature that each known mistake leads to.
    pub fn attempts(&self) -> Vec<Attempt> {
        let timestamp = text(&self.timestamp);
        match self.scheme {
            Scheme::Call => {
                signing_defects::build_call_attempts(&self.call(), &self.secret, &self.prefix)
            }
            Scheme::Callback => signing_defects::build_callback_attempts(
                timestamp,
                &self.request.body,
                &self.secret,
            ),
            Scheme::V2 => signing_defects::build_v2_attempts(
                &self.v2(),
                &self.secret,
                timestamp,
                text(&self.nonce),
            ),
        }
    }

    pub(super) fn mac(&self) -> [u8; 32] {
        hmac(self.secret.key(), &self.message())
    }

    /// The bytes that a correct signature covers.
    pub(super) fn message(&self) -> Vec<u8> {
        let timestamp = text(&self.timestamp);
        match self.scheme {
            Scheme::Call => self.call().string_to_sign().into(),
            Scheme::Callback => [timestamp.as_bytes(), b".", &self.request.body].concat(),
            Scheme::V2 => {
                let headers = v2::Headers {
                    key_id: String::new(),
                    timestamp: timestamp.to_owned(),
                    nonce: text(&self.nonce).to_owned(),
                    body_hash: self.body_hash(),
                    signature: String::new(),
                };
                self.v2().string_to_sign(&headers).into()
            }
        }
    }

    pub(super) fn body_hash(&self) -> String {
        let of_body = || sha256_hex(&self.request.body);
        self.body_hash.clone().unwrap_or_else(of_body)
    }

    fn call(&self) -> Call<'_> {
        let target = target_of(&self.request.url);
        Call {
            timestamp: text(&self.timestamp),
            method: self.request.method.as_str(),
            target: target.strip_prefix(&self.prefix).unwrap_or(target),
            body: &self.request.body,
            subject: &self.subject,
            job: &self.job,
        }
    }

    fn v2(&self) -> v2::Message<'_> {
        v2::Message {
            method: self.request.method.as_str(),
            target: target_of(&self.request.url),
            body: &self.request.body,
        }
    }
}

pub(super) fn text(field: &Option<String>) -> &str {
    field.as_deref().unwrap_or_default()
}
