use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use hubspec_reports::{SecretFinder, redact_url};

const SECRET: &str = "p&ss/wörd \"9>?~x";

fn found(value: impl AsRef<[u8]>, text: impl AsRef<[u8]>) -> Option<String> {
    SecretFinder::new([
        ("other", b"another value".as_slice()),
        ("it", value.as_ref()),
    ])
    .find(text.as_ref())
    .map(|found| found.to_string())
}

#[test]
fn each_form_is_named() {
    for (text, form) in [
        (SECRET, "plain text"),
        (r#"p\u0026ss\/w\u00F6rd \"9\u003e?~x"#, "escaped text"),
        ("p%26ss/w%c3%b6rd+%229%3e%3f%7ex", "escaped text"),
        ("p&amp;ss&#x2F;w&#246;rd &quot;9&gt;?~x", "escaped text"),
        (&hex::encode(SECRET), "hex"),
        (&hex::encode_upper(SECRET), "hex"),
    ] {
        let expected = format!("it as {form}");
        assert_eq!(found(SECRET, format!("a{text}z")), Some(expected), "{text}");
    }
}

#[test]
fn raw_bytes_are_found_in_base64_at_every_alignment() {
    let mac: Vec<u8> = (224..=255).collect();
    for before in ["", "a", "ab", "abc"] {
        let stored = [before.as_bytes(), &mac, b"!"].concat();
        let standard = STANDARD.encode(&stored);
        assert!(standard.contains('/'));
        for text in [
            standard.replace('/', "\\/"),
            standard,
            URL_SAFE.encode(&stored),
        ] {
            assert_eq!(
                found(&mac, &text).as_deref(),
                Some("it as base64"),
                "{text}"
            );
        }
    }
}

#[test]
fn what_only_resembles_a_value_is_not_found() {
    assert_eq!(found(SECRET, &SECRET[1..]), None);
    assert_eq!(found(SECRET, &SECRET[..SECRET.len() - 1]), None);
    assert_eq!(found("unauthorized", "Unauthorized"), None);
    assert_eq!(found("", "anything"), None);
}

#[test]
fn a_short_value_counts_only_as_a_word() {
    assert_eq!(
        found("test", "key: test.").as_deref(),
        Some("it as plain text")
    );
    assert_eq!(found("test", "the latest tests"), None);
    assert_eq!(found("test", hex::encode("test")), None);
}

#[test]
fn a_shown_url_has_no_credential_and_stays_distinct() {
    // The digests are the first digits of SHA-256 for `a` and for `abc`.
    for (url, shown) in [
        ("http://me:p@w@h:1/a@b", "http://h:1/a@b"),
        (
            "http://h/?k=a&empty=&k=abc",
            "http://h/?k=[redacted-ca978112]&empty=&k=[redacted-ba7816bf]",
        ),
        (
            "http://h?abc#k=a",
            "http://h?[redacted-ba7816bf]#k=[redacted-ca978112]",
        ),
    ] {
        assert_eq!(redact_url(url), shown);
        assert_eq!(redact_url(shown), shown);
    }
}
