//! The two requests beside tool calls that a business system gets from a hub: the callback that says how a job
//! ended, and the authorization probe.

use std::time::Duration;

use serde_json::{Value, json};

use crate::Secret;
use crate::bailing::call::{Call, LABEL, Rejection};
use crate::digest::{hmac_hex, same};
use crate::timestamp::{Unit, WINDOW, is_fresh};

/// The signed parts of a callback, exactly as they travel.
#[derive(Clone, Copy, Debug)]
pub struct Callback<'a> {
    /// Milliseconds since the epoch.
    pub timestamp: &'a str,
    /// The raw body.
    pub body: &'a [u8],
}

/// The response to an authorization probe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProbeResponse {
    /// The HTTP status to respond with.
    pub status: u16,
    /// Whether the application would let the subject act.
    pub authorized: bool,
}

/// Verifies a probe at `now`, and asks `authorize` about the body's top-level `subject`, or else the signed
/// one. An error from `authorize` is a denial.
pub async fn respond_to_probe<E, F: Future<Output = Result<bool, E>>>(
    call: Call<'_>,
    secret: &Secret,
    signature: &str,
    now: Duration,
    authorize: impl FnOnce(String) -> F,
) -> ProbeResponse {
    if call.verify(secret, signature, now).is_err() {
        return ProbeResponse {
            status: 401,
            authorized: false,
        };
    }
    let body: Value = serde_json::from_slice(call.body).unwrap_or_default();
    let subject = body["subject"].as_str().unwrap_or(call.subject).to_owned();
    ProbeResponse {
        status: 200,
        authorized: authorize(subject).await.unwrap_or(false),
    }
}

impl ProbeResponse {
    /// The JSON body of the response.
    pub fn body(self) -> String {
        json!({"authorized": self.authorized}).to_string()
    }
}

impl Callback<'_> {
    /// The value of `X-Bailing-Signature`.
    pub fn sign(&self, secret: &Secret) -> String {
        [
            LABEL,
            &hmac_hex(
                secret.key(),
                &[self.timestamp.as_bytes(), b".", self.body].concat(),
            ),
        ]
        .concat()
    }

    /// Checks the timestamp against `now` (the time since the epoch), then the signature.
    pub fn verify(&self, secret: &Secret, signature: &str, now: Duration) -> Result<(), Rejection> {
        if !is_fresh(self.timestamp, Unit::Milliseconds, now, WINDOW) {
            return Err(Rejection::Timestamp);
        }
        // Anyone can sign with a blank secret, which is what a missing setting gives.
        if secret.key().trim_ascii().is_empty() || !same(&self.sign(secret), signature) {
            return Err(Rejection::Signature);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::task::{Context, Poll, Waker};

    use super::*;

    const PUBLISHED: Callback<'_> = Callback {
        timestamp: "1718000000000",
        body: br#"{"kind":"delivery","job_id":"job-test-001","status":"done"}"#,
    };
    const SIGNATURE: &str =
        "sha256=ca81d247422d926be3066f065a8c92a1beaffc6f37f01ef7d3e2c47b46f63210";

    #[test]
    fn the_published_callback_verifies_inside_its_window() {
        let secret = Secret::new("bailing-test-secret");
        let verify =
            |signature, millis| PUBLISHED.verify(&secret, signature, Duration::from_millis(millis));
        assert_eq!(PUBLISHED.sign(&secret), SIGNATURE);
        assert_eq!(verify(SIGNATURE, 1_718_000_299_999), Ok(()));
        assert_eq!(
            verify(SIGNATURE, 1_718_000_300_000),
            Err(Rejection::Timestamp)
        );
        assert_eq!(
            verify(&SIGNATURE[7..], 1_718_000_000_000),
            Err(Rejection::Signature)
        );
    }

    #[test]
    fn a_probe_is_authorized_only_when_it_verifies_and_the_application_agrees() {
        let secret = Secret::new("s");
        for (body, signer, status, reply) in [
            (
                r#"{"a":{"subject":"bob"},"subject":"ann"}"#,
                "s",
                200,
                r#"{"authorized":true}"#,
            ),
            (
                r#"{"a":{"subject":"bob"}}"#,
                "s",
                200,
                r#"{"authorized":true}"#,
            ),
            (r#"{"subject":"bob"}"#, "s", 200, r#"{"authorized":false}"#),
            (
                r#"{"subject":"unknown"}"#,
                "s",
                200,
                r#"{"authorized":false}"#,
            ),
            (
                r#"{"subject":"ann"}"#,
                "other",
                401,
                r#"{"authorized":false}"#,
            ),
        ] {
            let call = Call {
                timestamp: "0",
                body: body.as_bytes(),
                subject: "ann",
                ..Call::default()
            };
            let signature = call.sign(&Secret::new(signer));
            let authorize = async |who: String| {
                if who == "unknown" {
                    Err(())
                } else {
                    Ok(who == "ann")
                }
            };
            let response = std::pin::pin!(respond_to_probe(
                call,
                &secret,
                &signature,
                Duration::ZERO,
                authorize
            ));
            let response = response.poll(&mut Context::from_waker(Waker::noop()));
            assert_eq!(
                response.map(|a| (a.status, a.body())),
                Poll::Ready((status, reply.to_owned())),
                "{body}"
            );
        }
    }
}
