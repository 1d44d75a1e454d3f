//! Signs a hub's requests again, rightly or wrongly.

use hubspec_contract::bailing::call;
use hubspec_contract::digest::{hmac, sha256_hex};
use hubspec_contract::kanyman::v2;
use hubspec_reference_hub::Purpose::ToolCall;
use hubspec_wire::target_of;
use serde_json::Value;
use url::Url;

use super::altered::Alteration;
use super::altered::changing_requests;
use super::sending::Sending;

/// What goes into either signature. It shares nothing with the table that names the causes.
pub struct Signing {
    pub key: Vec<u8>,
    pub timestamp: String,
    pub method: String,
    pub prefix: String,
    pub target: String,
    pub body: Value,
    pub body_hash: String,
    /// Bailing's subject and job.
    pub tail: Vec<String>,
    /// Between the fields of v2.
    pub separator: &'static str,
    pub encode: fn([u8; 32]) -> String,
}

impl Sending {
    /// Signs the request correctly, as it now is.
    pub fn sign(&mut self) {
        Signing::from_request(self).apply(self);
    }
}

impl Signing {
    pub fn from_request(sending: &Sending) -> Self {
        let base_url = sending.state.notes().setup["base_url"]
            .as_str()
            .and_then(|url| Url::parse(url).ok());
        let prefix = base_url.filter(|_| sending.purpose == ToolCall);
        let prefix = prefix
            .as_ref()
            .map_or("", |url| url.path().trim_end_matches('/'));
        let target = target_of(&sending.request.url);
        Self {
            key: sending.key().secret.key().to_vec(),
            timestamp: hubspec_system::now().as_secs().to_string(),
            method: sending.request.method.to_string(),
            prefix: prefix.to_owned(),
            target: target.strip_prefix(prefix).unwrap_or(target).to_owned(),
            body: sending.json(),
            body_hash: sha256_hex(&sending.request.body),
            tail: vec![
                sending.header(call::SUBJECT_HEADER),
                sending.header(call::JOB_HEADER),
            ],
            separator: "\n",
            encode: match sending.route {
                Some(_) => hex::encode,
                None => |mac| format!("sha256={}", hex::encode(mac)),
            },
        }
    }

    pub fn apply(self, sending: &mut Sending) {
        let Self {
            key,
            timestamp,
            method,
            target,
            body_hash,
            tail,
            separator,
            encode,
            ..
        } = self;
        let signature = |text: String| encode(hmac(&key, text.as_bytes()));
        if sending.route.is_some() {
            sending.set(v2::TIMESTAMP_HEADER, &timestamp);
            sending.set(v2::BODY_HASH_HEADER, &body_hash);
            let fields = [
                method,
                target,
                timestamp,
                sending.header(v2::NONCE_HEADER),
                body_hash,
            ];
            sending.set(v2::SIGNATURE_HEADER, &signature(fields.join(separator)));
        } else {
            sending.set(call::TIMESTAMP_HEADER, &timestamp);
            let fields = [vec![timestamp, method, target, body_hash], tail].concat();
            sending.set(call::SIGNATURE_HEADER, &signature(fields.join(".")));
        }
    }
}

/// JSON as Python's `json.dumps` writes it: a space after each `:` and `,`, and nothing but ASCII.
pub fn pythonic(json: &Value) -> String {
    let joined = |items: Vec<String>| items.join(", ");
    match json {
        Value::Array(items) => format!("[{}]", joined(items.iter().map(pythonic).collect())),
        Value::Object(fields) => {
            let field = |(name, value): (&String, _)| {
                format!("{}: {}", pythonic(&name.as_str().into()), pythonic(value))
            };
            format!("{{{}}}", joined(fields.iter().map(field).collect()))
        }
        _ => {
            let escaped = |unit: u16| match u8::try_from(unit) {
                Ok(byte @ ..0x80) => char::from(byte).to_string(),
                _ => format!("\\u{unit:04x}"),
            };
            json.to_string().encode_utf16().map(escaped).collect()
        }
    }
}

/// Changes each tool call, and then signs it correctly.
pub fn resigned(change: impl Fn(&mut Sending) + Copy + Send + Sync + 'static) -> Alteration {
    changing_requests(&[ToolCall], move |sending| {
        change(sending);
        sending.sign();
    })
}
