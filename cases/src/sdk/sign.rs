//! `sdk.call-sign` and `sdk.v2-sign`: what the SDK signs equals the vectors.

use fastrand::Rng;
use hubspec_contract::Secret;
use hubspec_contract::kanyman::v2;
use hubspec_contract::signing_defects;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::engine::samples::{self, GENERATED, PADDED_SECRET, SECRET, VECTORS};
use super::engine::{Cases, Sdk};
use super::rules;
use crate::ops::sdk::{CallParts, CallSign, V2Sign};
use crate::signing::blame;
use crate::{CheckResult, Verdict};

const KEY_ID: &str = "connector-current";
const UNTIDY: &str = "capitals and a padded secret";
const TIMESTAMP: u64 = 1_782_912_000;

#[derive(Deserialize)]
struct Vector<O> {
    name: String,
    signature: String,
    #[serde(default)]
    body_sha256: String,
    #[serde(flatten)]
    op: O,
}

pub fn add(cases: &mut Cases, seed: u64) {
    let (mut calls, mut requests) = (vectors::<CallSign>("call"), vectors::<V2Sign>("v2"));
    calls.push(untidy_call());
    requests.push(untidy_v2());
    let mut random = Rng::with_seed(seed);
    for number in 1..=GENERATED {
        calls.push(generated_call(number, &mut random));
        requests.push(generated_v2(number, &mut random));
    }
    for vector in calls {
        let parts = &vector.op.parts;
        let sent = format!("{} {}, to be signed", parts.method, parts.path);
        cases.add(&rules::CALL_SIGN, slug(&vector.name), sent, |sdk| {
            call_matches(sdk, vector)
        });
    }
    for vector in requests {
        let sent = format!("{} {}, to be signed", vector.op.method, vector.op.path);
        cases.add(&rules::V2_SIGN, slug(&vector.name), sent, |sdk| {
            headers_match(sdk, vector)
        });
    }
}

/// A call that an SDK must neither trim nor fold. Its signature was computed with Python's `hmac`.
fn untidy_call() -> Vector<CallSign> {
    Vector {
        name: UNTIDY.into(),
        signature: "sha256=8c754184e5967045ef456ce4bbc0a08a39b61289d0392c27712b6fe85871dfbb".into(),
        body_sha256: String::new(),
        op: CallSign {
            secret: PADDED_SECRET.into(),
            timestamp: TIMESTAMP,
            parts: CallParts {
                method: "POST".into(),
                path: "/Orders/aB7?Sort=Asc".into(),
                body: "{}".into(),
                subject: "Tenant:Ann".into(),
                job_id: "Job_A".into(),
            },
        },
    }
}

/// Like [`untidy_call`], for v2.
fn untidy_v2() -> Vector<V2Sign> {
    Vector {
        name: UNTIDY.into(),
        signature: "87da1e2ff9e8e8d6660e35ee11f7ef7be586d71b7354450d9273bcdd0456c51b".into(),
        body_sha256: "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a".into(),
        op: V2Sign {
            secret: PADDED_SECRET.into(),
            key_id: "Key-A".into(),
            method: "POST".into(),
            path: "/Tools/aB7".into(),
            timestamp: TIMESTAMP,
            nonce: "Nonce-A".into(),
            body: "{}".into(),
        },
    }
}

/// The last generated call has a signature that starts with 0, which an SDK loses if it writes it as a number.
fn generated_call(number: usize, random: &mut Rng) -> Vector<CallSign> {
    let parts = samples::call(random);
    let sign = |timestamp: u64| parts.at(&timestamp.to_string()).sign(&Secret::new(SECRET));
    let fits = |timestamp: &u64| sign(*timestamp).starts_with("sha256=0") == (number == GENERATED);
    let timestamp = (TIMESTAMP..).find(fits).unwrap_or(TIMESTAMP);
    let (name, secret) = (format!("generated {number}"), SECRET.into());
    Vector {
        name,
        signature: sign(timestamp),
        body_sha256: String::new(),
        op: CallSign {
            secret,
            timestamp,
            parts,
        },
    }
}

/// The last generated request has a signature that starts with 0.
fn generated_v2(number: usize, random: &mut Rng) -> Vector<V2Sign> {
    let (id, secret) = (format!("key-{number}"), Secret::new(SECRET));
    let key = v2::Key { id, secret };
    loop {
        let op = V2Sign {
            secret: SECRET.into(),
            key_id: key.id.clone(),
            method: "POST".into(),
            path: format!("/kanyman/{}", samples::encoded(random)),
            timestamp: TIMESTAMP,
            nonce: format!("{:032x}", random.u128(..)),
            body: samples::json(random),
        };
        let headers = message(&op).sign(&key, &TIMESTAMP.to_string(), &op.nonce);
        if headers.signature.starts_with('0') == (number == GENERATED) {
            return Vector {
                name: format!("generated {number}"),
                signature: headers.signature,
                body_sha256: headers.body_hash,
                op,
            };
        }
    }
}

async fn call_matches(sdk: Sdk, vector: Vector<CallSign>) -> CheckResult {
    let (op, expected) = (vector.op, vector.signature);
    let actual = sdk.expect(&op).await?.signature;
    let (timestamp, secret) = (op.timestamp.to_string(), Secret::new(op.secret));
    let attempts = || signing_defects::build_call_attempts(&op.parts.at(&timestamp), &secret, "");
    let evaluated = Verdict::check(actual == expected, expected, &actual).required();
    evaluated.map_err(|failed| blame("The SDK", failed, &attempts(), &actual))
}

async fn headers_match(sdk: Sdk, vector: Vector<V2Sign>) -> CheckResult {
    let op = vector.op;
    let headers = sdk.expect(&op).await?.headers;
    let header = |expected_text: &str| {
        let mut headers = headers.iter();
        match headers.find(|(name, _)| name.eq_ignore_ascii_case(expected_text)) {
            Some((_, Value::String(text))) => text.clone(),
            Some((_, other)) => other.to_string(),
            None => "no such header".to_owned(),
        }
    };
    let (timestamp, secret) = (op.timestamp.to_string(), Secret::new(&op.secret));
    let attempts =
        signing_defects::build_v2_attempts(&message(&op), &secret, &timestamp, &op.nonce);
    let expected = v2::Headers {
        key_id: op.key_id,
        timestamp,
        nonce: op.nonce,
        body_hash: vector.body_sha256,
        signature: vector.signature,
    };
    for (name, value) in expected.pairs() {
        if header(name) != value {
            let failed = Verdict::fail(format!("{name}: {value}"), header(name));
            return Ok(blame(
                "The SDK",
                failed,
                &attempts,
                &header(v2::SIGNATURE_HEADER),
            ));
        }
    }
    Ok(Verdict::pass("the vector's five headers", "the same five"))
}

fn message(op: &V2Sign) -> v2::Message<'_> {
    v2::Message {
        method: &op.method,
        target: &op.path,
        body: op.body.as_bytes(),
    }
}

fn vectors<O: DeserializeOwned>(family: &str) -> Vec<Vector<O>> {
    let mut all: Value = serde_json::from_str(VECTORS).expect("the embedded vectors are JSON");
    // A key's id is not signed, so the vectors give none.
    for vector in all[family].as_array_mut().into_iter().flatten() {
        vector["key_id"] = json!(KEY_ID);
    }
    Vec::deserialize(&all[family]).expect("the embedded vectors have the fields of their op")
}

fn slug(name: &str) -> String {
    let parts = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join("-").to_lowercase()
}
