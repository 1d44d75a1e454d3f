//! `sign`, `diagnose` and `vectors`, as a user runs them.

mod common;

use std::process::Command;

use common::{Ran, SECRET, Server, hubspec, run};
use hubspec_contract::digest::{hmac_hex, sha256_hex};
use serde_json::Value;

const LIMIT: usize = 8 * 1024 * 1024;
const BODY: &str = "{\"text\": \"退款\",\n \"n\": 1}";

/// Runs what `sign` prints, with `-v` added. The standard error of that is a capture.
fn pasted(args: &[&str]) -> Ran {
    let signed = run(hubspec(&["sign"]).args(args));
    assert_eq!(
        (signed.code, signed.stdout.lines().count()),
        (0, 1),
        "{signed:?}"
    );
    assert!(
        !signed.stdout.contains(SECRET) && !signed.stdout.trim_end().contains(char::is_control)
    );
    run(Command::new("sh").args([
        "-c",
        &format!("{} -v --fail --noproxy '*'", signed.stdout.trim_end()),
    ]))
}

fn diagnose(capture: &str, more: &[&str]) -> Ran {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, capture).unwrap();
    let ran = run(hubspec(&["diagnose"]).arg(file.path()).args(more));
    assert!(
        !ran.stdout.contains(SECRET) && !ran.stdout.contains("sha256=0"),
        "{ran:?}"
    );
    ran
}

fn mac(secret: &str, string: &str) -> String {
    hmac_hex(secret.as_bytes(), string.as_bytes())
}

fn call(timestamp: &str, signature: &str, framing: &str) -> String {
    format!(
        "POST /api/notes?z=1&a=2 HTTP/1.1\r\nHost: shop.test\r\nX-Bailing-Timestamp: {timestamp}\r\n\
         X-Bailing-Signature: {signature}\r\nX-Bailing-On-Behalf-Of: u_42\r\nX-Bailing-Job-Id: j1\r\n{framing}"
    )
}

fn correct_string() -> String {
    format!(
        "1782912000.POST./api/notes?z=1&a=2.{}.u_42.j1",
        sha256_hex(BODY.as_bytes())
    )
}

fn with_length() -> String {
    format!("Content-Length: {}\r\n\r\n{BODY}", BODY.len())
}

#[test]
fn the_mock_accepts_each_pasted_command() {
    let mock = Server::mock();
    let at = |path: &str| format!("{}{path}", mock.url);
    let refund = |id: &str| format!(r#"{{"order_id":"{id}","amount":1}}"#);
    let (quoted, multiline) = (
        refund(r#"it's \"$HOME\" `id` !! * 退款 \\n"#),
        refund("%s é\\\\0").replace(',', ",\r\n\t") + "\n",
    );
    for args in [
        vec![&*at("/.well-known/bailing/tools.json")],
        vec![
            &at("/products?q=[a]{b,c}* it's 北京&limit=1#top"),
            "--job-id",
            "j $1",
        ],
        vec![&at("/refunds"), "--subject", "o'neil\"*", "--body", &quoted],
        vec![&at("/refunds"), "--subject", "u_1", "--body", &multiline],
        vec![
            &at("/kanyman/project-diagnostics"),
            "--key-id",
            hubspec_mock::KEY_ID,
        ],
    ] {
        let sent = pasted(&args);
        // A 403 comes after the signature has verified: the mock does not know the subject.
        assert!(
            sent.code == 0 || sent.stderr.contains("< HTTP/1.1 403"),
            "{args:?}: {sent:?}"
        );
    }
}

#[test]
fn sign_matches_the_printed_vectors() {
    let vectors = run(&mut hubspec(&["vectors"])).report();
    let text = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
    let families = [
        ("call", [("--subject", "subject"), ("--job-id", "job_id")]),
        ("v2", [("--nonce", "nonce"), ("--key-id", "nonce")]),
    ];
    for (family, own) in families {
        for vector in vectors[family].as_array().unwrap() {
            let mut command = hubspec(&[
                "sign",
                &format!("http://127.0.0.1{}", text(&vector["path"])),
            ]);
            for (option, field) in [
                ("-X", "method"),
                ("--body", "body"),
                ("--timestamp", "timestamp"),
            ]
            .iter()
            .chain(&own)
            {
                command.args([*option, &text(&vector[field])]);
            }
            let ran = run(command.env("HUBSPEC_SECRET", text(&vector["secret"])));
            assert!(
                ran.stdout.contains(&text(&vector["signature"])),
                "{vector}: {ran:?}"
            );
        }
    }
}

#[test]
fn sign_rejects_what_cannot_be_sent() {
    for (args, words) in [
        (&["nonsense"][..], "malformed"),
        (&["http://ann:hunter2@127.0.0.1/"], "has a password"),
        (&["http://127.0.0.1/?a", "--key-id", "k"], "forbids a query"),
        (
            &["http://127.0.0.1/", "--subject", "a\nb"],
            "control character",
        ),
        (
            &[
                "http://127.0.0.1/apix/a",
                "--base-url",
                "http://127.0.0.1/api",
            ],
            "does not start with /api/",
        ),
    ] {
        let ran = run(hubspec(&["sign"]).args(args));
        assert!(
            ran.code == 2 && ran.stderr.contains(words) && !ran.stderr.contains("hunter2"),
            "{ran:?}"
        );
    }
}

#[test]
fn a_correct_request_stays_correct_however_it_was_saved() {
    let digits = mac(SECRET, &correct_string());
    let framed = |framing: &str| call("1782912000", &format!("sha256={digits}"), framing);
    let (clean, (start, end)) = (framed(&with_length()), BODY.split_at(5));
    let chunked = framed(&format!(
        "Transfer-Encoding: chunked\r\n\r\n5\r\n{start}\r\n{:x};x\r\n{end}\r\n0\r\n\r\n",
        end.len()
    ));
    let unix = |text: &str| text.replace("\r\n", "\n");
    for capture in [
        format!("\u{feff}\n{clean}\n"),
        unix(&clean) + "\n",
        unix(&clean).replace('\n', "\r\n") + "\r\n",
        unix(&chunked),
        framed(&format!("\r\n{BODY}\n")),
        clean.replace("POST /", "POST https://shop.test/"),
        chunked,
        clean,
    ] {
        let ran = diagnose(&capture, &[]);
        assert_eq!(ran.code, 0, "{capture}: {ran:?}");
        assert!(
            ran.stdout.contains(&correct_string()) && !ran.stdout.contains(&digits),
            "{ran:?}"
        );
    }
}

#[test]
fn each_defect_is_named_and_another_secret_is_not() {
    let (string, hash) = (correct_string(), sha256_hex(BODY.as_bytes()));
    let signed = |secret: &str, string: &str| {
        call(
            "1782912000",
            &format!("sha256={}", mac(secret, string)),
            &with_length(),
        )
    };
    let changed = |from: &str, to: &str| signed(SECRET, &string.replace(from, to));
    let in_milliseconds = format!(
        "sha256={}",
        mac(SECRET, &string.replace("1782912000", "1782912000123"))
    );
    let fetch = format!(
        "GET /t HTTP/1.1\nx-bailing-timestamp: 1\nx-bailing-signature: sha256={}",
        mac(SECRET, "1.GET./t...")
    );
    let v2 = |separator: &str| {
        let signature = mac(SECRET, &["POST", "/t", "1", "n", &hash].join(separator));
        let headers = [
            "key-id: k",
            "timestamp: 1",
            "nonce: n",
            &format!("body-sha256: {hash}"),
            &format!("signature: {signature}"),
        ];
        format!(
            "POST /t HTTP/1.1\n{}{}",
            headers
                .map(|header| format!("X-Kanyman-{header}\n"))
                .concat(),
            with_length()
        )
    };
    let callback = |timestamp: &str| {
        let signature = mac(SECRET, &format!("{timestamp}.{BODY}"));
        format!(
            "POST /done HTTP/1.1\nx-bailing-timestamp: {timestamp}\nx-bailing-signature: sha256={signature}\n{}",
            with_length()
        )
    };
    for (capture, code, words) in [
        (signed(&format!("{SECRET}\n"), &string), 1, "secret-newline"),
        (changed("?z=1&a=2", ""), 1, "query-omitted"),
        (changed("z=1&a=2", "a=2&z=1"), 1, "query-rewritten"),
        (changed("/api", ""), 1, "path-prefix"),
        (changed(".u_42.j1", ""), 1, "fields-missing"),
        (
            changed(&hash, &sha256_hex(r#"{"text":"退款","n":1}"#.as_bytes())),
            1,
            "body-reserialized",
        ),
        (
            call("1782912000", &mac(SECRET, &string), &with_length()),
            1,
            "signature-encoding",
        ),
        (
            call("1782912000123", &in_milliseconds, &with_length()),
            1,
            "timestamp-unit",
        ),
        (
            signed(SECRET, &string) + "\nHTTP/1.1 401 No\nDate: Mon, 01 Jan 2024 00:00:00 GMT\n",
            1,
            "clock-skew",
        ),
        (fetch, 1, "empty-body"),
        (v2("\r\n"), 1, "separator"),
        (
            v2("\n").replace("\"n\": 1", "\"n\": 2"),
            1,
            "does not match its hash",
        ),
        (v2("\n"), 0, "v2 request"),
        (callback("1782912000123"), 0, "callback"),
        (callback("1782912000"), 1, "timestamp-unit"),
        (
            signed("another", &string).replace("u_42", SECRET),
            1,
            "different secret",
        ),
        ("GET / HTTP/1.1".into(), 1, "x-bailing-signature is missing"),
    ] {
        let ran = diagnose(&capture, &[]);
        assert!(
            ran.code == code && ran.stdout.contains(words),
            "{words}: {ran:?}"
        );
    }
    assert_eq!(
        diagnose(
            &changed("/api", ""),
            &["--base-url", "https://shop.test/api/"]
        )
        .code,
        0
    );
}

#[test]
fn the_output_of_curl_is_read() {
    let mock = Server::mock();
    let fetch = pasted(&[&format!("{}/.well-known/bailing/tools.json", mock.url)]).stderr;
    let through_a_proxy = format!(
        "> CONNECT shop.test:443 HTTP/1.1\n> Host: shop.test\n>\n  0   0\r{}",
        fetch.replace("HTTP/1.1", "HTTP/2")
    );
    assert_eq!(
        [
            diagnose(&fetch, &[]).code,
            diagnose(&through_a_proxy, &[]).code
        ],
        [0, 0],
        "{fetch}"
    );

    let post = pasted(&[&format!("{}/refunds", mock.url), "--body", BODY]).stderr;
    assert!(diagnose(&post, &[]).stderr.contains("--body-file"));
    let body = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&body, BODY).unwrap();
    assert_eq!(
        diagnose(&post, &["--body-file", body.path().to_str().unwrap()]).code,
        0
    );
}

#[test]
fn a_capture_may_be_as_large_as_the_limit() {
    let of_size =
        |size: usize| diagnose(&format!("GET / HTTP/1.1\n\n{}", "x".repeat(size - 16)), &[]);
    assert_eq!(of_size(LIMIT).code, 1);
    assert!(of_size(LIMIT + 1).stderr.contains("over the limit"));
}
