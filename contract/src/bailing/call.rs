//! Bailing's request signature, which covers tool calls and catalog fetches.

use std::time::Duration;

use crate::Secret;
use crate::digest::{hmac_hex, same, sha256_hex};
use crate::timestamp::{Unit, WINDOW, is_fresh};

/// Carries the result of [`Call::sign`].
pub const SIGNATURE_HEADER: &str = "x-bailing-signature";
/// Carries the time of signing, in Unix seconds.
pub const TIMESTAMP_HEADER: &str = "x-bailing-timestamp";
/// Carries the user for whom the tool is called. It is signed.
pub const SUBJECT_HEADER: &str = "x-bailing-on-behalf-of";
/// Carries the id of the job that makes the call. It is signed.
pub const JOB_HEADER: &str = "x-bailing-job-id";
/// Carries the name of the client that started the job. It is not signed.
pub const CLIENT_HEADER: &str = "x-bailing-client";
/// Carries the tool's scope. It is not signed.
pub const SCOPE_HEADER: &str = "x-bailing-tool-scope";
/// Carries the tool's name. The published document shows it, but BailingHub does not send it.
pub const TOOL_HEADER: &str = "x-bailing-tool";
/// Carries a key that is the same for each repeat of one write. It is not signed.
pub const IDEMPOTENCY_HEADER: &str = "x-bailing-idempotency-key";

/// What stands before the hex digits of a signature.
pub const LABEL: &str = "sha256=";

/// The signed parts of a request, exactly as they travel. An absent part is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Call<'a> {
    /// The text of [`TIMESTAMP_HEADER`].
    pub timestamp: &'a str,
    /// The HTTP method, in upper case.
    pub method: &'a str,
    /// Path and query. For a tool call, without any path prefix of the provider's `base_url`.
    pub target: &'a str,
    /// The raw body.
    pub body: &'a [u8],
    /// The text of [`SUBJECT_HEADER`].
    pub subject: &'a str,
    /// The text of [`JOB_HEADER`].
    pub job: &'a str,
}

/// Why a signed request is not accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    /// The timestamp is missing, not a number, or outside the window.
    #[error("the timestamp is missing, not a number, or outside the window")]
    Timestamp,
    /// The signature is not the one that the secret gives for this request.
    #[error("the signature does not match")]
    Signature,
}

impl Call<'_> {
    /// `TS.METHOD.TARGET.BODYHASH.SUBJECT.JOB`, the text that the HMAC covers.
    pub fn string_to_sign(&self) -> String {
        [
            self.timestamp,
            self.method,
            self.target,
            &sha256_hex(self.body),
            self.subject,
            self.job,
        ]
        .join(".")
    }

    /// The value of `X-Bailing-Signature`.
    pub fn sign(&self, secret: &Secret) -> String {
        [
            LABEL,
            &hmac_hex(secret.key(), self.string_to_sign().as_bytes()),
        ]
        .concat()
    }

    /// Checks the timestamp against `now` (the time since the epoch), then the signature.
    pub fn verify(&self, secret: &Secret, signature: &str, now: Duration) -> Result<(), Rejection> {
        if !is_fresh(self.timestamp, Unit::Seconds, now, WINDOW) {
            return Err(Rejection::Timestamp);
        }
        // Anyone can sign with a blank secret, which is what a missing setting gives.
        if secret.key().trim_ascii().is_empty() || !same(&self.sign(secret), signature) {
            return Err(Rejection::Signature);
        }
        Ok(())
    }
}
