//! One way to read a capture (which contract, and which body), and what is wrong with it if read so.

use std::time::{Duration, UNIX_EPOCH};

use hubspec_contract::Secret;
use hubspec_contract::bailing::call::{self, Call};
use hubspec_contract::bailing::callback::Callback;
use hubspec_contract::digest::{same, sha256_hex};
use hubspec_contract::kanyman::v2;
use hubspec_contract::signing_defects::{self, Attempt, SigningDefect};
use hubspec_contract::timestamp::{Unit, WINDOW};

use super::capture::Capture;

pub(super) struct Reading {
    pub kind: &'static str,
    /// The parts of the string to sign, by name.
    pub fields: Vec<(&'static str, String)>,
    pub separator: &'static str,
    /// The time that the request states.
    pub dated: Option<Duration>,
    pub finding: Finding,
}

pub(super) enum Finding {
    Correct,
    /// A recognised mistake, and the words that follow "the sender".
    SigningDefect(SigningDefect, String),
    /// Something that the contract forbids, whatever the signature is.
    Breach(String),
    Unexplained,
}

/// What a capture's signature is held against.
struct Expected<'a> {
    timestamp: &'a str,
    unit: Unit,
    signature: String,
    attempts: Vec<Attempt>,
}

impl Reading {
    /// `target` is what the signature should cover, and `prefix` the path of the provider's base URL.
    pub(super) fn call(
        capture: &Capture,
        body: &[u8],
        secret: &Secret,
        target: &str,
        prefix: &str,
    ) -> Self {
        let header = |name| capture.header(name).unwrap_or_default();
        let (timestamp, subject, job) = (
            header(call::TIMESTAMP_HEADER),
            header(call::SUBJECT_HEADER),
            header(call::JOB_HEADER),
        );
        let call = Call {
            timestamp,
            method: &capture.method,
            target,
            body,
            subject,
            job,
        };
        let (signature, attempts) = (
            call.sign(secret),
            signing_defects::build_call_attempts(&call, secret, prefix),
        );
        let expected = Expected {
            timestamp,
            unit: Unit::Seconds,
            signature,
            attempts,
        };
        let hash = sha256_hex(body);
        let fields = [
            ("timestamp", timestamp),
            ("method", call.method),
            ("target", target),
            ("body hash", &hash),
            ("subject", subject),
            ("job", job),
        ];
        let finding = expected.evaluate(capture, [call::TIMESTAMP_HEADER, call::SIGNATURE_HEADER]);
        Self::new("Bailing request", &fields, ".", &expected, finding)
    }

    pub(super) fn callback(capture: &Capture, body: &[u8], secret: &Secret) -> Self {
        let timestamp = capture.header(call::TIMESTAMP_HEADER).unwrap_or_default();
        let (signature, attempts) = (
            Callback { timestamp, body }.sign(secret),
            signing_defects::build_callback_attempts(timestamp, body, secret),
        );
        let expected = Expected {
            timestamp,
            unit: Unit::Milliseconds,
            signature,
            attempts,
        };
        let finding = expected.evaluate(capture, [call::TIMESTAMP_HEADER, call::SIGNATURE_HEADER]);
        let fields = [
            ("timestamp", timestamp),
            ("raw body", &String::from_utf8_lossy(body)),
        ];
        Self::new("Bailing callback", &fields, ".", &expected, finding)
    }

    pub(super) fn v2(capture: &Capture, body: &[u8], secret: &Secret) -> Self {
        let header = |name| capture.header(name).unwrap_or_default();
        let (timestamp, nonce) = (header(v2::TIMESTAMP_HEADER), header(v2::NONCE_HEADER));
        let message = v2::Message {
            method: &capture.method,
            target: &capture.target,
            body,
        };
        let key = v2::Key {
            id: header(v2::KEY_ID_HEADER).to_owned(),
            secret: secret.clone(),
        };
        let correct = message.sign(&key, timestamp, nonce);
        let attempts = signing_defects::build_v2_attempts(&message, secret, timestamp, nonce);
        let expected = Expected {
            timestamp,
            unit: Unit::Seconds,
            signature: correct.signature.clone(),
            attempts,
        };
        let then = Unit::Seconds.parse(timestamp).unwrap_or_default();
        let verified = v2::Headers::read(|name| capture.header(name))
            .and_then(|sent| message.verify(&sent, &[key], then));
        let finding = match (
            expected.evaluate(capture, [v2::TIMESTAMP_HEADER, v2::SIGNATURE_HEADER]),
            verified,
        ) {
            (Finding::Correct | Finding::Unexplained, Err(rejection))
                if rejection != v2::Rejection::Signature =>
            {
                Finding::Breach(rejection.to_string())
            }
            (finding, _) => finding,
        };
        let fields = [
            ("method", message.method),
            ("path", message.target),
            ("timestamp", timestamp),
            ("nonce", nonce),
            ("body hash", &correct.body_hash),
        ];
        Self::new("Kanyman HMAC v2 request", &fields, "\n", &expected, finding)
    }

    /// Lower is better evidence that this is how the sender meant the request.
    pub(super) fn doubt(&self) -> u8 {
        match self.finding {
            Finding::Correct => 0,
            Finding::SigningDefect(SigningDefect::TimestampUnit | SigningDefect::ClockSkew, _) => 1,
            Finding::SigningDefect(..) => 2,
            Finding::Breach(_) | Finding::Unexplained => 3,
        }
    }

    fn new(
        kind: &'static str,
        fields: &[(&'static str, &str)],
        separator: &'static str,
        expected: &Expected<'_>,
        finding: Finding,
    ) -> Self {
        let fields = fields
            .iter()
            .map(|(name, value)| (*name, (*value).to_owned()))
            .collect();
        Self {
            kind,
            fields,
            separator,
            dated: expected.unit.parse(expected.timestamp),
            finding,
        }
    }
}

impl Expected<'_> {
    fn evaluate(
        &self,
        capture: &Capture,
        [timestamp_header, signature_header]: [&str; 2],
    ) -> Finding {
        let Some(sent) = capture.header(signature_header) else {
            return Finding::Breach(format!("the header {signature_header} is missing"));
        };
        let Some(dated) = self.unit.parse(self.timestamp) else {
            return Finding::Breach(format!(
                "the header {timestamp_header} is missing or not a whole number"
            ));
        };
        if !same(sent, &self.signature) {
            let attempt = self
                .attempts
                .iter()
                .find(|attempt| same(&attempt.signature, sent));
            return attempt.map_or(Finding::Unexplained, |found| {
                Finding::SigningDefect(found.defect, found.detail.clone())
            });
        }
        let clock = capture.responded.as_deref().or(capture.header("date"));
        let clock = clock.and_then(|date| {
            httpdate::parse_http_date(date)
                .ok()?
                .duration_since(UNIX_EPOCH)
                .ok()
        });
        match (
            self.unit,
            self.timestamp.len(),
            clock.map(|clock| clock.abs_diff(dated)),
        ) {
            (Unit::Seconds, 13, _) => Finding::SigningDefect(
                SigningDefect::TimestampUnit,
                "counts milliseconds, not seconds".into(),
            ),
            (Unit::Milliseconds, 10, _) => Finding::SigningDefect(
                SigningDefect::TimestampUnit,
                "counts seconds, not milliseconds".into(),
            ),
            (.., Some(skew)) if skew >= WINDOW => Finding::SigningDefect(
                SigningDefect::ClockSkew,
                format!("dated it {} s from the Date header", skew.as_secs()),
            ),
            _ => Finding::Correct,
        }
    }
}
