//! Kanyman HMAC v2: signing a message, and every check on one that needs no memory.

use std::time::Duration;

use crate::Secret;
use crate::digest::{hmac_hex, same, sha256_hex};
use crate::timestamp::{Unit, WINDOW, is_fresh};

/// Carries the id of the key that signed.
pub const KEY_ID_HEADER: &str = "x-kanyman-key-id";
/// Carries the time of signing.
pub const TIMESTAMP_HEADER: &str = "x-kanyman-timestamp";
/// Carries a value that no other request has.
pub const NONCE_HEADER: &str = "x-kanyman-nonce";
/// Carries the SHA-256 of the body, in lower-case hex.
pub const BODY_HASH_HEADER: &str = "x-kanyman-body-sha256";
/// Carries the HMAC, in lower-case hex with no label.
pub const SIGNATURE_HEADER: &str = "x-kanyman-signature";

/// The largest body of a request.
pub const MAX_BODY_BYTES: usize = 32 * 1024;

/// A secret and the id that names it on the wire.
#[derive(Clone, Debug)]
pub struct Key {
    /// The id that [`KEY_ID_HEADER`] carries.
    pub id: String,
    /// The secret that both sides hold.
    pub secret: Secret,
}

/// A request, or the signed response to one. A response has the request's method and target.
#[derive(Clone, Copy, Debug)]
pub struct Message<'a> {
    /// The HTTP method, in upper case.
    pub method: &'a str,
    /// The path, with the query if one was sent.
    pub target: &'a str,
    /// The raw body.
    pub body: &'a [u8],
}

/// The five headers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Headers {
    /// The text of [`KEY_ID_HEADER`].
    pub key_id: String,
    /// The text of [`TIMESTAMP_HEADER`].
    pub timestamp: String,
    /// The text of [`NONCE_HEADER`].
    pub nonce: String,
    /// The text of [`BODY_HASH_HEADER`].
    pub body_hash: String,
    /// The text of [`SIGNATURE_HEADER`].
    pub signature: String,
}

/// Why a message is not accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    /// The header with this name is missing.
    #[error("the header {0} is missing")]
    MissingHeader(&'static str),
    /// The method is not POST.
    #[error("only POST is allowed")]
    Method,
    /// The request has a query string.
    #[error("a query string is forbidden")]
    Query,
    /// The body is over [`MAX_BODY_BYTES`].
    #[error("the body is over {MAX_BODY_BYTES} bytes")]
    BodyTooLarge,
    /// No key has the id that the request names.
    #[error("the key id is unknown")]
    UnknownKey,
    /// The timestamp is not a number, or is outside the window.
    #[error("the timestamp is not a number, or outside the window")]
    Timestamp,
    /// The body does not have the hash that its header gives.
    #[error("the body does not match its hash")]
    BodyHash,
    /// The signature is not the one that the key gives for this request.
    #[error("the signature does not match")]
    Signature,
    /// An earlier request had the same nonce.
    #[error("the nonce was used before")]
    NonceUsed,
    /// The nonce store is full, so a replay could not be told from a new request.
    #[error("too many nonces are inside the window to remember another")]
    Busy,
}

impl Message<'_> {
    /// The five headers for this message.
    pub fn sign(&self, key: &Key, timestamp: &str, nonce: &str) -> Headers {
        let mut headers = Headers {
            key_id: key.id.clone(),
            timestamp: timestamp.to_owned(),
            nonce: nonce.to_owned(),
            body_hash: sha256_hex(self.body),
            signature: String::new(),
        };
        headers.signature = self.signature(&key.secret, &headers);
        headers
    }

    /// `METHOD\nPATH\nTIMESTAMP\nNONCE\nBODY_SHA256`, the text that the HMAC covers.
    pub fn string_to_sign(&self, headers: &Headers) -> String {
        [
            self.method,
            self.target,
            &headers.timestamp,
            &headers.nonce,
            &headers.body_hash,
        ]
        .join("\n")
    }

    /// The signature that belongs with the other four of `headers`.
    pub fn signature(&self, secret: &Secret, headers: &Headers) -> String {
        hmac_hex(secret.key(), self.string_to_sign(headers).as_bytes())
    }

    /// Checks that one of `keys` signed this very message, whenever that was.
    pub fn authenticate(&self, headers: &Headers, keys: &[Key]) -> Result<(), Rejection> {
        let key = keys
            .iter()
            .find(|key| key.id == headers.key_id)
            .ok_or(Rejection::UnknownKey)?;
        if !same(&sha256_hex(self.body), &headers.body_hash) {
            return Err(Rejection::BodyHash);
        }
        same(&self.signature(&key.secret, headers), &headers.signature)
            .then_some(())
            .ok_or(Rejection::Signature)
    }

    /// Checks a request at `now` (the time since the epoch). Follow it with
    /// [`Nonces::spend`](crate::kanyman::nonces::Nonces::spend), so that a forged request cannot use up a nonce.
    pub fn verify(&self, headers: &Headers, keys: &[Key], now: Duration) -> Result<(), Rejection> {
        if self.method != "POST" {
            return Err(Rejection::Method);
        }
        if self.target.contains('?') {
            return Err(Rejection::Query);
        }
        if self.body.len() > MAX_BODY_BYTES {
            return Err(Rejection::BodyTooLarge);
        }
        if !is_fresh(&headers.timestamp, Unit::Seconds, now, WINDOW) {
            return Err(Rejection::Timestamp);
        }
        self.authenticate(headers, keys)
    }
}

impl Headers {
    /// Collects the five from a look-up by lower-case name. An empty value counts as missing.
    pub fn read<'a>(header: impl Fn(&str) -> Option<&'a str>) -> Result<Self, Rejection> {
        let required = |name| {
            let value = header(name).filter(|value| !value.is_empty());
            value
                .map(str::to_owned)
                .ok_or(Rejection::MissingHeader(name))
        };
        Ok(Self {
            key_id: required(KEY_ID_HEADER)?,
            timestamp: required(TIMESTAMP_HEADER)?,
            nonce: required(NONCE_HEADER)?,
            body_hash: required(BODY_HASH_HEADER)?,
            signature: required(SIGNATURE_HEADER)?,
        })
    }

    /// Each header's lower-case name and its value.
    pub fn pairs(&self) -> [(&'static str, &str); 5] {
        [
            (KEY_ID_HEADER, &self.key_id),
            (TIMESTAMP_HEADER, &self.timestamp),
            (NONCE_HEADER, &self.nonce),
            (BODY_HASH_HEADER, &self.body_hash),
            (SIGNATURE_HEADER, &self.signature),
        ]
    }
}
