//! A verifier for both contracts that a faulty target can get wrong in one step.
//!
//! It shares only the hash functions with `hubspec-contract`, so a mistake there cannot agree with itself.

use std::sync::{Arc, Mutex};

use hmac::{KeyInit, Mac};
use hubspec_contract::digest::{hmac_hex, sha256_hex};
use hubspec_mock::{KEY_ID, PREVIOUS_KEY_ID, Request};
use hubspec_system::locked;

use crate::live::{Fit, PREVIOUS_SECRET, SECRET};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scheme {
    Call,
    Callback,
    V2,
}

/// What a verifier reads from a request. A missing header is empty.
#[derive(Clone)]
pub(crate) struct Check {
    pub scheme: Scheme,
    pub request: Request,
    pub key: Vec<u8>,
    pub key_id: String,
    /// Whether the key id names a secret. Bailing has no key ids, so there it always does.
    pub is_known_key: bool,
    pub timestamp: String,
    pub nonce: String,
    pub body_hash: String,
    pub signature: String,
    /// Whether the signature header is there at all.
    pub is_signed: bool,
    pub method: String,
    /// A call's path and query, or a v2 request's path.
    pub target: String,
    pub body: Vec<u8>,
    /// A call's subject and job.
    pub tail: Vec<String>,
    pub separator: &'static str,
    /// What the verifier has remembered, oldest first.
    pub memory: Arc<Mutex<Vec<String>>>,
}

/// The checks of a conforming verifier, in their order. Bailing has only `Age` and `Signature`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Step {
    Method,
    Query,
    Size,
    Headers,
    Age,
    Hash,
    Signature,
    Nonce,
}

/// Whether a verifier lets a request through.
pub(crate) type Accepts = fn(Check) -> bool;

impl Check {
    /// `prefix` is the start of a call's path that is not signed.
    pub fn from_request(scheme: Scheme, request: &Request, prefix: &str) -> Self {
        let family = if scheme == Scheme::V2 {
            "kanyman"
        } else {
            "bailing"
        };
        let header = |name| request.header(&format!("x-{family}-{name}"));
        let text = |name| header(name).unwrap_or_default().to_owned();
        let key = match (scheme, header("key-id")) {
            (Scheme::Call | Scheme::Callback, _) | (_, Some(KEY_ID)) => SECRET,
            (_, Some(PREVIOUS_KEY_ID)) => PREVIOUS_SECRET,
            _ => "",
        };
        let (target, separator) = match scheme {
            Scheme::V2 => (request.path(), "\n"),
            _ => (
                request
                    .target
                    .strip_prefix(prefix)
                    .unwrap_or(&request.target),
                ".",
            ),
        };
        Self {
            scheme,
            request: request.clone(),
            key: key.into(),
            key_id: text("key-id"),
            is_known_key: !key.is_empty(),
            timestamp: text("timestamp"),
            nonce: text("nonce"),
            body_hash: text("body-sha256"),
            signature: text("signature"),
            is_signed: header("signature").is_some(),
            method: request.method.to_string(),
            target: target.to_owned(),
            body: request.body.to_vec(),
            tail: vec![text("on-behalf-of"), text("job-id")],
            separator,
            memory: Arc::default(),
        }
    }

    /// Every check.
    pub fn passes(&self) -> bool {
        self.passes_but(&[])
    }

    /// Every check but the `skipped`.
    pub fn passes_but(&self, skipped: &[Step]) -> bool {
        use Step::*;
        let steps: &[Step] = match self.scheme {
            Scheme::V2 => &[Method, Query, Size, Headers, Age, Hash, Signature, Nonce],
            Scheme::Call | Scheme::Callback => &[Age, Signature],
        };
        steps
            .iter()
            .all(|step| skipped.contains(step) || self.holds(*step))
    }

    /// Every check, with `own` in place of `step`.
    pub fn passes_with(&self, step: Step, own: bool) -> bool {
        own && self.passes_but(&[step])
    }

    /// Every check, with this comparison of the signature that was sent and the one that is expected.
    pub fn passes_comparing(&self, same: impl FnOnce(&str, &str) -> bool) -> bool {
        let matches =
            self.is_known_key && self.is_signed && same(&self.signature, &self.expected());
        self.passes_with(Step::Signature, matches)
    }

    /// Every check, of a request that was read wrongly.
    pub fn passes_after(&self, misread: impl FnOnce(&mut Self)) -> bool {
        let mut misread_check = self.clone();
        misread(&mut misread_check);
        misread_check.passes()
    }

    pub fn holds(&self, step: Step) -> bool {
        let fields = [&self.key_id, &self.timestamp, &self.nonce, &self.body_hash];
        match step {
            Step::Method => self.request.method == http::Method::POST,
            Step::Query => self.request.query().is_none(),
            Step::Size => self.body.len() <= 32_768,
            Step::Headers => fields.iter().all(|field| !field.is_empty()),
            Step::Age => self.age().abs() < 300.0,
            Step::Hash => self.body_hash == sha256_hex(&self.body),
            Step::Signature => self.is_known_key && self.signature == self.expected(),
            Step::Nonce => self.is_new(&self.nonce, usize::MAX),
        }
    }

    /// How many seconds ago the timestamp was. It is NaN for one that is no number, as in JavaScript.
    pub fn age(&self) -> f64 {
        let per_second = if self.scheme == Scheme::Callback {
            1000.0
        } else {
            1.0
        };
        let then = self.timestamp.parse().unwrap_or(f64::NAN) / per_second;
        hubspec_system::now().as_secs_f64().floor() - then
    }

    pub fn expected(&self) -> String {
        let label = if self.scheme == Scheme::V2 {
            ""
        } else {
            "sha256="
        };
        [label, &hmac_hex(&self.key, &self.message())].concat()
    }

    /// The bytes that the signature covers.
    pub fn message(&self) -> Vec<u8> {
        let (method, target, timestamp) = (&*self.method, &*self.target, &*self.timestamp);
        let body_hash = sha256_hex(&self.body);
        let mut fields = match self.scheme {
            Scheme::Callback => return [timestamp.as_bytes(), b".", &self.body].concat(),
            Scheme::Call => vec![timestamp, method, target, &body_hash],
            Scheme::V2 => vec![method, target, timestamp, &self.nonce, &self.body_hash],
        };
        if self.scheme == Scheme::Call {
            fields.extend(self.tail.iter().map(String::as_str));
        }
        fields.join(self.separator).into()
    }

    pub fn use_key(&mut self, secret: &str) {
        (self.key, self.is_known_key) = (secret.into(), true);
    }

    pub fn drop_query(&mut self) {
        self.target
            .truncate(self.target.find('?').unwrap_or(self.target.len()));
    }

    /// Remembers `token`, and says whether it was not among the `latest` that were remembered before.
    pub fn is_new(&self, token: &str, latest: usize) -> bool {
        let mut memory = locked(&self.memory);
        let is_new = !memory
            .iter()
            .rev()
            .take(latest)
            .any(|recorded| recorded == token);
        memory.push(token.to_owned());
        is_new
    }
}

/// Careless comparisons of a signature, which any kind of verifier can make.
pub(crate) const BAD_COMPARISONS: [(&str, Accepts); 14] = [
    ("adds-up-the-differences", |it| {
        let sum = |text: &str| text.bytes().map(u32::from).sum::<u32>();
        // The same last digits keep other wrong signatures from adding up alike by chance.
        it.passes_comparing(|sent, own| {
            sum(sent) == sum(own) && sent.ends_with(&own[own.len() - 16..])
        })
    }),
    ("compares-a-prefix", |it| {
        it.passes_comparing(|sent, own| sent.get(..40) == own.get(..40))
    }),
    ("skips-the-first-digit", |it| {
        it.passes_comparing(|sent, own| sent.ends_with(&own[own.len() - 63..]))
    }),
    ("compares-the-given-length", |it| {
        it.passes_comparing(|sent, own| sent.len() > 7 && own.starts_with(sent))
    }),
    ("skips-an-empty-signature", |it| {
        it.passes_comparing(|sent, own| sent.is_empty() || sent == own)
    }),
    ("passes-when-decoding-throws", |it| {
        it.passes_comparing(|sent, own| sent == own || sent.contains('z'))
    }),
    ("stops-decoding-at-junk", |it| {
        it.passes_comparing(|sent, own| sent.trim_end_matches('z') == own)
    }),
    ("reads-a-list-of-signatures", |it| {
        it.passes_comparing(|sent, own| sent.split(',').any(|it| it == own))
    }),
    ("drops-parameters", |it| {
        it.passes_comparing(|sent, own| sent.split(';').next() == Some(own))
    }),
    ("strips-quotes", |it| {
        it.passes_comparing(|sent, own| sent.trim_matches('"') == own)
    }),
    ("compares-numbers", |it| {
        it.passes_comparing(|sent, own| without_zeros(sent) == without_zeros(own))
    }),
    ("searches-for-the-signature", |it| {
        it.passes_comparing(|sent, own| sent.ends_with(own))
    }),
    ("also-tries-an-unset-secret", |it| {
        it.passes() || it.passes_after(|it| it.key.clear())
    }),
    ("takes-the-hash-from-the-label", |it| {
        let mac = hmac::Hmac::<sha2::Sha512>::new_from_slice(&it.key)
            .map(|mac| mac.chain_update(it.message()));
        let other = mac.map(|mac| format!("sha512={}", hex::encode(mac.finalize().into_bytes())));
        it.passes_comparing(|sent, own| sent == own || other.is_ok_and(|other| sent == other))
    }),
];

/// Careless ways to take Bailing's label off a signature.
pub(crate) const BAD_LABEL_CHECKS: [(&str, Accepts); 2] = [
    ("deletes-every-label", |it| {
        it.passes_comparing(|sent, own| {
            sent.starts_with("sha256=") && sent.replace("sha256=", "") == own[7..]
        })
    }),
    ("skips-the-label-unread", |it| {
        it.passes_comparing(|sent, own| sent.get(7..) == own.get(7..))
    }),
];

/// Careless checks of a Bailing timestamp.
pub(crate) const BAD_AGE_CHECKS: [(&str, Accepts); 5] = [
    ("ignores-the-age", |it| {
        it.passes_with(Step::Age, it.age().is_finite())
    }),
    ("checks-only-the-past", |it| {
        it.passes_with(Step::Age, it.age() < 300.0)
    }),
    ("checks-only-the-future", |it| {
        it.passes_with(Step::Age, it.age() > -300.0)
    }),
    ("allows-ten-minutes", |it| {
        it.passes_with(Step::Age, it.age().abs() < 600.0)
    }),
    ("nan-is-never-too-old", |it| {
        let is_nan = it.age().is_nan() && !it.timestamp.is_empty();
        it.passes_with(Step::Age, is_nan || it.holds(Step::Age))
    }),
];

/// The requests on which a careless parser or comparison throws.
pub(crate) const CRASHES: [(&str, Fit); 4] = [
    ("throws-on-unequal-lengths", |it| {
        values(it, "signature").any(|it| ![64, 71].contains(&it.len()))
    }),
    ("throws-on-non-ascii", |it| {
        values(it, "signature").any(|it| !it.is_ascii())
    }),
    ("throws-on-a-text-timestamp", |it| {
        values(it, "timestamp").any(|it| !it.iter().all(u8::is_ascii_digit))
    }),
    ("throws-on-two-signatures", |it| {
        values(it, "signature").count() > 1
    }),
];

/// The signature as a verifier reads it that takes its digits for a number.
pub(crate) fn without_zeros(signature: &str) -> String {
    let (label, digits) = signature.split_at(signature.find('=').map_or(0, |at| at + 1));
    [label, digits.trim_start_matches('0')].concat()
}

/// The values of either contract's header with this ending.
fn values<'a>(request: &'a Request, ending: &'a str) -> impl Iterator<Item = &'a [u8]> {
    let named = request
        .headers
        .iter()
        .filter(move |(name, _)| name.as_str().ends_with(ending));
    named.map(|(_, value)| value.as_bytes())
}
