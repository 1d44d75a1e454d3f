use std::time::Duration;

use hubspec_contract::Secret;
use hubspec_contract::bailing::call::{self, Call};
use hubspec_contract::kanyman::v2::{Headers, Key, Message, Rejection};
use proptest::prelude::*;
use serde_json::Value;

use crate::seeded;

const NOW: Duration = Duration::from_secs(1_782_912_000);
const POST: Message<'_> = Message {
    method: "POST",
    target: "/a",
    body: b"{}",
};

fn vectors(kind: &str) -> Vec<Value> {
    let file: Value =
        serde_json::from_str(include_str!("../../../cases/data/signatures.json")).unwrap();
    file[kind].as_array().unwrap().clone()
}

fn key(id: &str, secret: &str) -> Key {
    Key {
        id: id.into(),
        secret: Secret::new(secret),
    }
}

#[test]
fn call_vectors() {
    for vector in vectors("call") {
        let text = |field: &str| vector[field].as_str().unwrap();
        let (timestamp, secret) = (vector["timestamp"].to_string(), Secret::new(text("secret")));
        let call = Call {
            timestamp: &timestamp,
            method: text("method"),
            target: text("path"),
            body: text("body").as_bytes(),
            subject: text("subject"),
            job: text("job_id"),
        };
        assert_eq!(call.sign(&secret), text("signature"));
        let after =
            |seconds: u64| Duration::from_secs(vector["timestamp"].as_u64().unwrap() + seconds);
        assert_eq!(call.verify(&secret, text("signature"), after(299)), Ok(()));
        assert_eq!(
            call.verify(&secret, text("signature"), after(300)),
            Err(call::Rejection::Timestamp)
        );
        assert_eq!(
            call.verify(&secret, &text("signature")[..70], after(0)),
            Err(call::Rejection::Signature)
        );
    }
}

#[test]
fn v2_vectors() {
    for vector in vectors("v2") {
        let text = |field: &str| vector[field].as_str().unwrap();
        let message = Message {
            method: text("method"),
            target: text("path"),
            body: text("body").as_bytes(),
        };
        let keys = [key("old", "other"), key("k", text("secret"))];
        let headers = message.sign(&keys[1], &vector["timestamp"].to_string(), text("nonce"));
        assert_eq!(
            (&*headers.body_hash, &*headers.signature),
            (text("body_sha256"), text("signature"))
        );
        assert_eq!(message.verify(&headers, &keys, NOW), Ok(()));
    }
}

#[test]
fn each_v2_rejection() {
    let keys = [key("k", "secret")];
    let signed = |message: Message<'_>| message.sign(&keys[0], "1782912000", "n");
    let verify = |message: Message<'_>| message.verify(&signed(message), &keys, NOW);
    assert_eq!(
        verify(Message {
            method: "GET",
            ..POST
        }),
        Err(Rejection::Method)
    );
    assert_eq!(
        verify(Message {
            target: "/a?",
            ..POST
        }),
        Err(Rejection::Query)
    );
    assert_eq!(
        verify(Message {
            body: &[b' '; 32_768],
            ..POST
        }),
        Ok(())
    );
    assert_eq!(
        verify(Message {
            body: &[b' '; 32_769],
            ..POST
        }),
        Err(Rejection::BodyTooLarge)
    );
    assert_eq!(
        POST.verify(&signed(POST), &keys, NOW + Duration::from_secs(300)),
        Err(Rejection::Timestamp)
    );
    assert_eq!(
        POST.verify(&signed(POST), &[key("j", "secret")], NOW),
        Err(Rejection::UnknownKey)
    );
    assert_eq!(
        POST.verify(&signed(POST), &[key("k", "other")], NOW),
        Err(Rejection::Signature)
    );
    assert_eq!(
        POST.verify(
            &signed(Message {
                body: b"[]",
                ..POST
            }),
            &keys,
            NOW
        ),
        Err(Rejection::BodyHash)
    );
}

#[test]
fn all_five_headers_are_needed() {
    let headers = POST.sign(&key("k", "secret"), "1", "n");
    let names = ["key-id", "timestamp", "nonce", "body-sha256", "signature"]
        .map(|name| format!("x-kanyman-{name}"));
    assert_eq!(headers.pairs().map(|(name, _)| name), names);
    let read = |emptied: &str| {
        Headers::read(|name| {
            headers
                .pairs()
                .into_iter()
                .find(|pair| pair.0 == name)
                .map(|pair| if name == emptied { "" } else { pair.1 })
        })
    };
    assert_eq!(read(""), Ok(headers.clone()));
    for (name, _) in headers.pairs() {
        assert_eq!(read(name), Err(Rejection::MissingHeader(name)));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_call_signature_binds_every_field(fields in prop::array::uniform6("[ -~é]{0,12}"), changed in 0..6_usize) {
        // A blank secret verifies nothing.
        prop_assume!(!fields[0].trim().is_empty());
        let verify = |[secret, method, target, body, subject, job]: &[String; 6], signature: Option<&str>| {
            let call = Call { timestamp: "1782912000", method, target, body: body.as_bytes(), subject, job };
            let (secret, own) = (Secret::new(secret), call.sign(&Secret::new(secret)));
            call.verify(&secret, signature.unwrap_or(&own), NOW).map(|()| own)
        };
        let signature = verify(&fields, None).unwrap();
        let mut others = fields.clone();
        others[changed].push('x');
        prop_assert_eq!(verify(&others, Some(&signature)), Err(call::Rejection::Signature));
    }
}
