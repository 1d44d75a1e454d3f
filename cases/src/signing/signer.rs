//! Applies a mutation to a request template, and signs the result.

use std::time::Duration;

use http::HeaderValue;
use hubspec_contract::bailing::{authz, call};
use hubspec_contract::kanyman::v2;
use hubspec_system::{locked, now, random_hex};
use hubspec_wire::Request;

use super::invalid_credentials::Kind;
use super::mutation::{Digits, RequestMutation};
use super::template::{RequestTemplate, Scheme, text};

/// How many timestamps or nonces are tried for a signature's digits. It keeps a timestamp inside the window.
const TRIES: u128 = 280;

/// The field of a callback that stays the same in each attempt.
pub(crate) const EVENT_ID_FIELD: &str = "notification_event_id";

/// A request that is ready to send.
pub(crate) struct Signed {
    pub request: Request,
    /// The MACs that the target may compute for the request, and must not give away.
    pub expected_macs: Vec<[u8; 32]>,
}

impl RequestTemplate {
    /// Follows `mutation`, at this moment.
    pub fn sign(&self, mutation: &RequestMutation) -> Signed {
        let mut sent = self.stamped(mutation);
        let signature = sent.signature(mutation);
        if matches!(mutation.credentials, Kind::NoTimestamp | Kind::Unsigned) {
            sent.timestamp = None;
        }
        sent.write_headers(signature, matches!(mutation.credentials, Kind::Unsigned));
        if sent.scheme == Scheme::Callback {
            sent.write_event_id();
        }
        if let Some(change) = &mutation.after_signing {
            change(&mut sent.request);
        }
        sent.into_signed()
    }

    /// A template whose correct request is always the same one, with the body, timestamp and nonce of this moment.
    pub fn frozen(&self) -> Self {
        Self {
            new_body: None,
            ..self.stamped(&RequestMutation::CORRECT)
        }
    }

    /// The edited template, with a timestamp and a nonce that give its signature the digits of `mutation`.
    pub(super) fn stamped(&self, mutation: &RequestMutation) -> Self {
        let mut template = self.clone();
        template.renew_body();
        if template.has_new_jobs {
            template.job = uuid::Uuid::new_v4().to_string();
        }
        if let Some(edit) = &mutation.edit {
            edit(&mut template);
        }
        if let Kind::Timestamp(text) = mutation.credentials {
            template.timestamp = Some(text.to_owned());
        }
        let age = match mutation.credentials {
            Kind::Age(seconds) => seconds + template.clock_offset,
            _ => template.clock_offset,
        };
        let moment = template.unit.count(shifted(now(), age));
        let varies_nonce = template.scheme == Scheme::V2 && template.nonce.is_none();
        let varies_time = template.timestamp.is_none() && !varies_nonce;
        template.timestamp.get_or_insert_with(|| moment.to_string());
        // An old timestamp that must be accepted, or one ahead that must be rejected, moves away from the window's edge.
        let moves_ahead = matches!(mutation.credentials, Kind::Age(-299..0 | 300..));
        let is_correct = matches!(mutation.credentials, Kind::Age(_))
            && mutation.signed_for.is_none()
            && mutation.defect.is_none();
        let must_be_new =
            is_correct && varies_time && (!template.has_new_jobs || template.job == authz::JOB);
        for step in 0..TRIES {
            if varies_nonce {
                template.nonce = Some(random_hex());
            } else if varies_time {
                let moved = if moves_ahead {
                    moment + step
                } else {
                    moment.saturating_sub(step)
                };
                template.timestamp = Some(moved.to_string());
            } else {
                break;
            }
            let mac = template.mac();
            if Digits::from_mac(&mac) == mutation.digits && (!must_be_new || template.is_new(mac)) {
                break;
            }
        }
        template
    }

    fn is_new(&self, mac: [u8; 32]) -> bool {
        let mut used = locked(&self.used_macs);
        used.insert(mac)
    }

    /// A mistake may also change the timestamp and the hash that are sent.
    fn signature(&mut self, mutation: &RequestMutation) -> Option<String> {
        if let Some(choice) = &mutation.defect {
            let mut alike = self
                .attempts()
                .into_iter()
                .filter(|it| it.detail == choice.detail);
            let mut attempt = alike.nth(choice.nth)?;
            if choice.garbled {
                let middle = attempt.signature.len() / 2;
                let other = if attempt.signature[middle..].starts_with('1') {
                    "2"
                } else {
                    "1"
                };
                attempt.signature.replace_range(middle..=middle, other);
            }
            (self.timestamp, self.body_hash) = (Some(attempt.timestamp), Some(attempt.body_hash));
            return Some(attempt.signature);
        }
        let mut covered = self.clone();
        if let Some(change) = &mutation.signed_for {
            change(&mut covered);
        }
        let mut message = covered.message();
        if matches!(mutation.credentials, Kind::FourFields) {
            message.truncate(message.len() - covered.subject.len() - covered.job.len() - 2);
        }
        mutation
            .credentials
            .signature(self.scheme.label(), &self.secret, &message)
    }

    fn write_headers(&mut self, signature: Option<String>, unsigned: bool) {
        let body_hash = self.body_hash();
        let fields: &[(_, &str)] = match self.scheme {
            Scheme::V2 if unsigned => &[],
            Scheme::V2 => &[
                (v2::KEY_ID_HEADER, &self.key_id),
                (v2::TIMESTAMP_HEADER, text(&self.timestamp)),
                (v2::NONCE_HEADER, text(&self.nonce)),
                (v2::BODY_HASH_HEADER, &body_hash),
            ],
            Scheme::Call | Scheme::Callback => &[
                (call::TIMESTAMP_HEADER, text(&self.timestamp)),
                (call::SUBJECT_HEADER, &self.subject),
                (call::JOB_HEADER, &self.job),
            ],
        };
        let signature = signature
            .as_deref()
            .map(|it| (self.scheme.signature_header(), it));
        let present = fields
            .iter()
            .copied()
            .filter(|(_, value)| !value.is_empty());
        for (name, value) in present.chain(signature) {
            if let Ok(value) = HeaderValue::from_bytes(value.as_bytes()) {
                self.request.headers.insert(name, value);
            }
        }
    }

    /// A hub repeats the body's event id in an unsigned header.
    fn write_event_id(&mut self) {
        let body: serde_json::Value =
            serde_json::from_slice(&self.request.body).unwrap_or_default();
        if let Some(event_id) = body[EVENT_ID_FIELD].as_str() {
            _ = self.request.set_header("x-bailing-event-id", event_id);
        }
    }

    /// Computes the MACs from the request as it has become, which is what the target reads.
    fn into_signed(mut self) -> Signed {
        let mut expected_macs = Vec::new();
        if self.scheme == Scheme::V2 {
            let header = |name| {
                let value = self.request.headers.get(name).map(HeaderValue::as_bytes);
                Some(String::from_utf8_lossy(value.unwrap_or_default()).into_owned())
            };
            (self.timestamp, self.nonce) = (header(v2::TIMESTAMP_HEADER), header(v2::NONCE_HEADER));
            self.body_hash = header(v2::BODY_HASH_HEADER);
            expected_macs.push(self.mac());
            self.body_hash = None;
        }
        expected_macs.push(self.mac());
        expected_macs.dedup();
        Signed {
            request: self.request,
            expected_macs,
        }
    }
}

fn shifted(moment: Duration, seconds: i64) -> Duration {
    let distance = Duration::from_secs(seconds.unsigned_abs());
    match seconds < 0 {
        true => moment.saturating_sub(distance),
        false => moment + distance,
    }
}
