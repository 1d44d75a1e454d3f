//! The mistakes that break a correct signature, and the signature that each one leads to.
//!
//! One table serves two uses. To learn why a verifier rejects a correct request, send it each [`Attempt`].
//! To learn why a signer's signature is wrong, look for that signature among the attempts.

mod rewrite;
mod signature_inputs;

use self::signature_inputs::{Scheme, SignatureInputs};
use crate::Secret;
use crate::bailing::call::Call;
use crate::kanyman::v2::Message;

/// A known way to get a signature wrong, in a signer or in a verifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SigningDefect {
    /// The secret ends in a line break.
    SecretNewline,
    /// The secret is decoded as hex or base64.
    SecretDecoded,
    /// Milliseconds stand for seconds, or the reverse.
    TimestampUnit,
    /// A clock is outside the window. That shows in no signature, so no [`Attempt`] carries it.
    ClockSkew,
    /// The path is signed without its query.
    QueryOmitted,
    /// The query is sorted, decoded or encoded again.
    QueryRewritten,
    /// A proxy adds a prefix to the path, or strips one.
    PathPrefix,
    /// The path is percent-decoded.
    PathDecoded,
    /// The path's last slash is added or dropped.
    TrailingSlash,
    /// The signature is written as a number, without its leading zeros.
    LeadingZero,
    /// A missing body is not hashed as the empty string.
    EmptyBody,
    /// The JSON is parsed and written again before it is hashed.
    BodyReserialized,
    /// The signature is in base64 or upper case, or has the wrong label.
    SignatureEncoding,
    /// The subject or the job is left out of the string.
    FieldsMissing,
    /// The v2 fields are not joined by single line feeds.
    Separator,
}

/// The headers of a request that was signed with one mistake.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt {
    /// The kind of mistake.
    pub defect: SigningDefect,
    /// The exact variant, to follow "the other side".
    pub detail: String,
    /// The timestamp header.
    pub timestamp: String,
    /// The hash that was signed, which v2 also sends.
    pub body_hash: String,
    /// The signature header.
    pub signature: String,
}

/// Every mistaken signature of a Bailing request. `prefix` is the path of the provider's `base_url`.
pub fn build_call_attempts(call: &Call<'_>, secret: &Secret, prefix: &str) -> Vec<Attempt> {
    let tail = vec![call.subject, call.job];
    let correct = SignatureInputs::new(
        Scheme::Call { tail },
        secret,
        call.timestamp,
        call.method,
        call.target,
        call.body,
    );
    correct.attempts(call.body, prefix)
}

/// Every mistaken signature of a v2 message.
pub fn build_v2_attempts(
    message: &Message<'_>,
    secret: &Secret,
    timestamp: &str,
    nonce: &str,
) -> Vec<Attempt> {
    let scheme = Scheme::V2 {
        nonce,
        separator: "\n",
        end: "",
    };
    let correct = SignatureInputs::new(
        scheme,
        secret,
        timestamp,
        message.method,
        message.target,
        message.body,
    );
    correct.attempts(message.body, "")
}

/// Every mistaken signature of a callback.
pub fn build_callback_attempts(timestamp: &str, body: &[u8], secret: &Secret) -> Vec<Attempt> {
    SignatureInputs::new(Scheme::Callback, secret, timestamp, "", "", body).attempts(body, "")
}

impl SigningDefect {
    /// The name in a report's `cause`.
    pub fn cause(self) -> &'static str {
        self.cause_and_fix().0
    }

    /// What the side that made the mistake should change.
    pub fn fix(self) -> &'static str {
        self.cause_and_fix().1
    }

    fn cause_and_fix(self) -> (&'static str, &'static str) {
        match self {
            Self::SecretNewline => (
                "secret-newline",
                "Strip the line ending when you read the secret.",
            ),
            Self::SecretDecoded => (
                "secret-decoded",
                "Use the secret's UTF-8 bytes as the key, undecoded.",
            ),
            Self::TimestampUnit => (
                "timestamp-unit",
                "Use Unix seconds for requests, and milliseconds only for callbacks.",
            ),
            Self::ClockSkew => (
                "clock-skew",
                "Synchronise the clock that is wrong, for example with NTP.",
            ),
            Self::QueryOmitted => ("query-omitted", "Sign the path together with its query."),
            Self::QueryRewritten => (
                "query-rewritten",
                "Sign the query byte for byte as it travels.",
            ),
            Self::PathPrefix => (
                "path-prefix",
                "Sign the URL's whole path for a catalog or connector, and the tool's own path for a call, \
                 whatever a proxy or a mounted router adds or strips. In Express that is `req.originalUrl`.",
            ),
            Self::PathDecoded => (
                "path-decoded",
                "Sign the path as it travels, before anything decodes its escapes.",
            ),
            Self::TrailingSlash => (
                "trailing-slash",
                "Sign the path as it travels, before a router adds or drops its last slash.",
            ),
            Self::LeadingZero => (
                "leading-zero",
                "Write each of the 32 bytes as two hex digits, and keep the zeros.",
            ),
            Self::EmptyBody => ("empty-body", "Hash the empty string when there is no body."),
            Self::BodyReserialized => (
                "body-reserialized",
                "Hash the raw body, before anything parses it.",
            ),
            Self::SignatureEncoding => (
                "signature-encoding",
                "Use lower-case hex, after `sha256=` for Bailing and bare for v2.",
            ),
            Self::FieldsMissing => (
                "fields-missing",
                "End the string with `.SUBJECT.JOB`, also when both are empty.",
            ),
            Self::Separator => (
                "separator",
                "Join the five fields with one line feed, with none at the end.",
            ),
        }
    }
}
