//! Each mistaken string is written out here, and must be among the attempts under its own cause.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hubspec_contract::Secret;
use hubspec_contract::bailing::call::Call;
use hubspec_contract::digest::{hmac, hmac_hex, sha256_hex};
use hubspec_contract::kanyman::v2::Message;
use hubspec_contract::signing_defects::{
    Attempt, SigningDefect, build_call_attempts, build_callback_attempts, build_v2_attempts,
};

const KEY: &str = "61626364";
const GET: Call<'_> = Call {
    timestamp: "1782912000",
    method: "GET",
    target: "/a/b?z=x%20y&c=%2a",
    body: b"",
    subject: "",
    job: "j",
};

fn cause(attempts: &[Attempt], signature: &str) -> Option<&'static str> {
    attempts
        .iter()
        .find(|attempt| attempt.signature == signature)
        .map(|attempt| attempt.defect.cause())
}

fn labelled(key: &[u8], text: &str) -> String {
    format!("sha256={}", hmac_hex(key, text.as_bytes()))
}

#[test]
fn defects_in_the_string_of_a_call() {
    let attempts = build_call_attempts(&GET, &Secret::new(KEY), "/shop");
    let correct = "1782912000.GET./a/b?z=x%20y&c=%2a.HASH..j";
    for (from, to, expected) in [
        ("GET", "GET", None),
        ("2000.", "2000000.", Some("timestamp-unit")),
        ("?z=x%20y&c=%2a", "", Some("query-omitted")),
        ("z=x%20y&c=%2a", "c=%2a&z=x%20y", Some("query-rewritten")),
        ("x%20y&c=%2a", "x y&c=*", Some("query-rewritten")),
        ("x%20y&c=%2a", "x+y&c=*", Some("query-rewritten")),
        ("x%20y", "x+y", Some("query-rewritten")),
        ("/a/b", "/shop/a/b", Some("path-prefix")),
        ("/a/b", "/api/a/b", Some("path-prefix")),
        ("/a/b", "/", Some("path-prefix")),
        ("/a/b", "/b", Some("path-prefix")),
        ("HASH", &sha256_hex(b"{}"), Some("empty-body")),
        ("/a/b", "/a/b/", Some("trailing-slash")),
        ("HASH", "", Some("empty-body")),
        ("..j", "", Some("fields-missing")),
        ("..j", ".j", Some("fields-missing")),
    ] {
        let text = correct.replace(from, to).replace("HASH", &sha256_hex(b""));
        assert_eq!(
            cause(&attempts, &labelled(KEY.as_bytes(), &text)),
            expected,
            "{text}"
        );
    }
}

#[test]
fn defects_in_the_key_and_the_encoding() {
    let text = GET.string_to_sign();
    let mac = hmac(KEY.as_bytes(), text.as_bytes());
    for (secret, signature, expected) in [
        (KEY, labelled(b"61626364\n", &text), "secret-newline"),
        (KEY, labelled(b"abcd", &text), "secret-decoded"),
        ("YWJjZA==", labelled(b"abcd", &text), "secret-decoded"),
        ("-_8=", labelled(b"\xfb\xff", &text), "secret-decoded"),
        (KEY, hex::encode(mac), "signature-encoding"),
        (
            KEY,
            format!("sha256={}", hex::encode_upper(mac)),
            "signature-encoding",
        ),
        (KEY, STANDARD.encode(mac), "signature-encoding"),
    ] {
        assert_eq!(
            cause(
                &build_call_attempts(&GET, &Secret::new(secret), ""),
                &signature
            ),
            Some(expected),
            "{signature}"
        );
    }
    assert!(SigningDefect::SecretNewline.fix().contains("line ending"));
}

#[test]
fn signing_defects_in_a_callback() {
    let attempts = build_callback_attempts(
        "1782912000123",
        r#"{"b":[1,2] ,"a":"é/"}"#.as_bytes(),
        &Secret::new(KEY),
    );
    for (text, expected) in [
        (r#"1782912000.{"b":[1,2] ,"a":"é/"}"#, "timestamp-unit"),
        (r#"1782912000123.{"b":[1,2],"a":"é/"}"#, "body-reserialized"),
        (
            r#"1782912000123.{"b": [1, 2], "a": "\u00e9/"}"#,
            "body-reserialized",
        ),
        (
            r#"1782912000123.{"a":"\u00e9\/","b":[1,2]}"#,
            "body-reserialized",
        ),
    ] {
        assert_eq!(
            cause(&attempts, &labelled(KEY.as_bytes(), text)),
            Some(expected),
            "{text}"
        );
    }
}

#[test]
fn signing_defects_in_v2() {
    let attempts = build_v2_attempts(
        &Message {
            method: "POST",
            target: "/a",
            body: b"{}",
        },
        &Secret::new(KEY),
        "1782912000",
        "n",
    );
    let hash = sha256_hex(b"{}");
    let signed = |separator, end| {
        hmac_hex(
            KEY.as_bytes(),
            (["POST", "/a", "1782912000", "n", &hash].join(separator) + end).as_bytes(),
        )
    };
    for (separator, end, expected) in [
        ("\n", "", None),
        ("\r\n", "", Some("separator")),
        ("\\n", "", Some("separator")),
        ("\n", "\n", Some("separator")),
    ] {
        assert_eq!(cause(&attempts, &signed(separator, end)), expected);
    }
    assert_eq!(
        cause(&attempts, &format!("sha256={}", signed("\n", ""))),
        Some("signature-encoding")
    );
    assert!(
        attempts
            .iter()
            .all(|attempt| attempt.defect != SigningDefect::QueryRewritten)
    );
}

#[test]
fn a_decoded_path_and_a_dropped_zero_have_their_causes() {
    let cause_of = |call: &Call<'_>, signature: &str| {
        cause(&build_call_attempts(call, &Secret::new(KEY), ""), signature)
    };
    let escaped = Call {
        target: "/a%20b/",
        ..GET
    };
    for (target, expected) in [("/a b/", "path-decoded"), ("/a%20b", "trailing-slash")] {
        let signature = Call { target, ..GET }.sign(&Secret::new(KEY));
        assert_eq!(cause_of(&escaped, &signature), Some(expected));
    }
    let jobs: Vec<_> = (0..200).map(|number| number.to_string()).collect();
    let (call, signature) = jobs
        .iter()
        .map(|job| Call { job, ..GET })
        .map(|call| (call, call.sign(&Secret::new(KEY))))
        .find(|(_, signature)| {
            signature.starts_with("sha256=0") && !signature.starts_with("sha256=00")
        })
        .unwrap();
    assert_eq!(
        cause_of(&call, &signature.replacen('0', "", 1)),
        Some("leading-zero")
    );
}
