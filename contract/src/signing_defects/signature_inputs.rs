//! Signs a message again with each of its ingredients changed in turn.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};

use super::{Attempt, SigningDefect, rewrite};
use crate::Secret;
use crate::bailing::call::LABEL;
use crate::digest::{hmac, sha256_hex};

/// Everything that goes into a signature, so that a mistake can change one part of it.
#[derive(Clone)]
pub(super) struct SignatureInputs<'a> {
    scheme: Scheme<'a>,
    key: Vec<u8>,
    timestamp: String,
    method: &'a str,
    target: String,
    body: Vec<u8>,
    body_hash: String,
    label: &'static str,
    encode: fn([u8; 32]) -> String,
}

#[derive(Clone)]
pub(super) enum Scheme<'a> {
    Call {
        tail: Vec<&'a str>,
    },
    V2 {
        nonce: &'a str,
        separator: &'static str,
        end: &'static str,
    },
    Callback,
}

/// A recipe with one mistake, and its description.
type Variant<'a> = (SigningDefect, String, SignatureInputs<'a>);

impl<'a> SignatureInputs<'a> {
    pub fn new(
        scheme: Scheme<'a>,
        secret: &Secret,
        timestamp: &str,
        method: &'a str,
        target: &str,
        body: &[u8],
    ) -> Self {
        Self {
            label: if matches!(scheme, Scheme::V2 { .. }) {
                ""
            } else {
                LABEL
            },
            scheme,
            key: secret.key().to_vec(),
            timestamp: timestamp.to_owned(),
            method,
            target: target.to_owned(),
            body: body.to_vec(),
            body_hash: sha256_hex(body),
            encode: hex::encode,
        }
    }

    fn signature(&self) -> String {
        let Self {
            timestamp,
            method,
            target,
            body_hash,
            ..
        } = self;
        let message = match &self.scheme {
            Scheme::Call { tail } => [&[timestamp, *method, target, body_hash], &tail[..]]
                .concat()
                .join(".")
                .into(),
            Scheme::V2 {
                nonce,
                separator,
                end,
            } => ([*method, target, timestamp, nonce, body_hash].join(separator) + end).into(),
            Scheme::Callback => [timestamp.as_bytes(), b".", &self.body].concat(),
        };
        [self.label, &(self.encode)(hmac(&self.key, &message))].concat()
    }

    pub fn attempts(&self, body: &[u8], prefix: &str) -> Vec<Attempt> {
        let variants = [
            self.keys(),
            self.timestamps(),
            self.targets(prefix),
            self.bodies(body),
            self.encodings(),
            self.layouts(),
            self.without_zeros(),
        ];
        // A variant that changes nothing, or repeats another, is evidence of nothing.
        let mut seen = std::collections::HashSet::from([self.signature()]);
        let attempts = variants
            .into_iter()
            .flatten()
            .map(|(defect, detail, signature_inputs)| Attempt {
                defect,
                detail,
                signature: signature_inputs.signature(),
                timestamp: signature_inputs.timestamp,
                body_hash: signature_inputs.body_hash,
            });
        attempts
            .filter(|attempt| seen.insert(attempt.signature.clone()))
            .collect()
    }

    fn variant(
        &self,
        defect: SigningDefect,
        detail: impl Into<String>,
        change: impl FnOnce(&mut Self),
    ) -> Variant<'a> {
        let mut signature_inputs = self.clone();
        change(&mut signature_inputs);
        (defect, detail.into(), signature_inputs)
    }

    fn keys(&self) -> Vec<Variant<'a>> {
        let key = self.key.as_slice();
        let unpadded: Vec<u8> = key.iter().copied().filter(|byte| *byte != b'=').collect();
        let base64 = STANDARD
            .decode(key)
            .or_else(|_| URL_SAFE_NO_PAD.decode(unpadded))
            .ok();
        let keys = [
            (
                SigningDefect::SecretNewline,
                "has a newline at the end of its secret",
                Some([key, b"\n"].concat()),
            ),
            (
                SigningDefect::SecretNewline,
                "has CRLF at the end of its secret",
                Some([key, b"\r\n"].concat()),
            ),
            (
                SigningDefect::SecretNewline,
                "lacks the white space that ends the secret given to hubspec",
                Some(key.trim_ascii_end().to_vec()),
            ),
            (
                SigningDefect::SecretDecoded,
                "decodes the secret as hex",
                hex::decode(key).ok(),
            ),
            (
                SigningDefect::SecretDecoded,
                "decodes the secret as base64",
                base64,
            ),
        ];
        let usable = keys
            .into_iter()
            .filter_map(|(defect, detail, key)| Some((defect, detail, key?)));
        usable
            .map(|(defect, detail, key)| {
                self.variant(defect, detail, |signature_inputs| {
                    signature_inputs.key = key
                })
            })
            .collect()
    }

    fn timestamps(&self) -> Vec<Variant<'a>> {
        // Seconds have ten digits until the year 2286, and milliseconds thirteen.
        let (detail, timestamp) = match self
            .timestamp
            .get(..10)
            .filter(|_| self.timestamp.len() == 13)
        {
            Some(seconds) => ("counts seconds, not milliseconds", seconds.to_owned()),
            None => (
                "counts milliseconds, not seconds",
                format!("{}000", self.timestamp),
            ),
        };
        vec![
            self.variant(SigningDefect::TimestampUnit, detail, |signature_inputs| {
                signature_inputs.timestamp = timestamp
            }),
        ]
    }

    fn targets(&self, prefix: &str) -> Vec<Variant<'a>> {
        let rewritten = rewrite::targets(&self.target, prefix).into_iter();
        rewritten
            .map(|(defect, detail, target)| self.variant(defect, detail, |r| r.target = target))
            .collect()
    }

    fn bodies(&self, body: &[u8]) -> Vec<Variant<'a>> {
        let hashing = |defect, detail, text: &str| {
            self.variant(defect, detail, |signature_inputs| {
                signature_inputs.body_hash = sha256_hex(text.as_bytes());
                signature_inputs.body = text.into();
            })
        };
        if body.is_empty() {
            return vec![
                hashing(
                    SigningDefect::EmptyBody,
                    "hashes a missing body as {}",
                    "{}",
                ),
                hashing(
                    SigningDefect::EmptyBody,
                    "hashes a missing body as []",
                    "[]",
                ),
                hashing(
                    SigningDefect::EmptyBody,
                    "hashes a missing body as null",
                    "null",
                ),
                self.variant(
                    SigningDefect::EmptyBody,
                    "leaves the hash empty when there is no body",
                    |signature_inputs| {
                        signature_inputs.body_hash.clear();
                    },
                ),
            ];
        }
        let detail = "parses the JSON and writes it again before hashing";
        rewrite::json(body)
            .iter()
            .map(|text| hashing(SigningDefect::BodyReserialized, detail, text))
            .collect()
    }

    fn encodings(&self) -> Vec<Variant<'a>> {
        let (other_label, relabelled) = match self.label {
            "" => (LABEL, "adds the sha256= label"),
            _ => ("", "drops the sha256= label"),
        };
        let encoded = |detail: &str, label, encode| {
            self.variant(
                SigningDefect::SignatureEncoding,
                detail,
                |signature_inputs| {
                    (signature_inputs.label, signature_inputs.encode) = (label, encode)
                },
            )
        };
        vec![
            encoded(relabelled, other_label, hex::encode),
            encoded(
                "writes the signature in upper case",
                self.label,
                hex::encode_upper,
            ),
            encoded("writes the signature in base64", self.label, |mac| {
                STANDARD.encode(mac)
            }),
            encoded(
                &format!("writes base64 and {relabelled}"),
                other_label,
                |mac| STANDARD.encode(mac),
            ),
        ]
    }

    fn without_zeros(&self) -> Vec<Variant<'a>> {
        let encoded = |detail: &str, encode| {
            self.variant(SigningDefect::LeadingZero, detail, |signature_inputs| {
                signature_inputs.encode = encode
            })
        };
        vec![
            encoded("drops the signature's leading zeros", |mac| {
                hex::encode(mac).trim_start_matches('0').to_owned()
            }),
            encoded("drops the leading zero of each byte", |mac| {
                mac.map(|byte| format!("{byte:x}")).concat()
            }),
        ]
    }

    fn layouts(&self) -> Vec<Variant<'a>> {
        let laid_out = |defect, detail, scheme| {
            self.variant(defect, detail, |signature_inputs| {
                signature_inputs.scheme = scheme
            })
        };
        match self.scheme {
            Scheme::Call { ref tail } => {
                let present = tail
                    .iter()
                    .copied()
                    .filter(|field| !field.is_empty())
                    .collect();
                [
                    ("leaves subject and job out of the string", Vec::new()),
                    ("signs an empty subject and job", vec!["", ""]),
                    ("leaves the job out of the string", tail[..1].to_vec()),
                    ("leaves an empty subject or job out of the string", present),
                ]
                .map(|(detail, tail)| {
                    laid_out(SigningDefect::FieldsMissing, detail, Scheme::Call { tail })
                })
                .into()
            }
            Scheme::V2 { nonce, .. } => [
                ("joins the fields with CRLF", "\r\n", ""),
                ("joins the fields with a backslash and an n", "\\n", ""),
                ("ends the string with a newline", "\n", "\n"),
            ]
            .map(|(detail, separator, end)| {
                laid_out(
                    SigningDefect::Separator,
                    detail,
                    Scheme::V2 {
                        nonce,
                        separator,
                        end,
                    },
                )
            })
            .into(),
            Scheme::Callback => Vec::new(),
        }
    }
}
