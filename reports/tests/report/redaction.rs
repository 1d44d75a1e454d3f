use hubspec_reports::{CaseResult, Exchange, Kind, Message, Outcome, Redactor, Target, Tool};

use crate::case;

const SECRET: &str = "p&ss/wörd \"9>?~x";
const MAC: &str = "5d41402abc4b2a76b9719d911017c5925d41402abc4b2a76b9719d911017c592";

fn clean(secrets: &[&str], name: &str, result: CaseResult) -> Target {
    let mut target = Target::new(Kind::Provider, name, vec![result]);
    Redactor::new(secrets.iter().copied(), &|word| word == "unsigned").target(&mut target);
    target
}

fn message(headers: &[(&str, &str)], body: &str) -> Message {
    let headers = headers
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_string()))
        .collect();
    Message {
        line: "200".into(),
        headers,
        body: body.into(),
    }
}

fn exchange(secrets: &[&str], request: Message, response: Message) -> Exchange {
    let evidence = vec![Exchange {
        request,
        response: Some(response),
    }];
    clean(
        secrets,
        "",
        CaseResult {
            evidence,
            ..case("a/b", Outcome::Fail)
        },
    )
    .results[0]
        .evidence[0]
        .clone()
}

fn body(secrets: &[&str], text: &str) -> String {
    exchange(secrets, Message::default(), message(&[], text))
        .response
        .unwrap()
        .body
}

#[test]
fn a_secret_goes_in_every_escaping() {
    for form in [
        SECRET,
        r#"p&ss/wörd \"9>?~x"#,
        r#"p\u0026ss\/w\u00F6rd \"9\u003e?~x"#,
        r#"p&ss\\/w\\u00f6rd \\\"9>?~x"#,
        "p%26ss%2Fw%C3%B6rd%20%229%3E%3F~x",
        "p%26ss/w%c3%b6rd+%229%3e%3f%7ex",
        "p&amp;ss&#x2F;w&#246;rd &quot;9&gt;?~x",
        "p&amp;ss/w&ouml;rd &quot;9&gt;?~x",
        r"p&amp;ss/wörd \&quot;9&gt;?~x",
        &hex::encode_upper(SECRET),
    ] {
        assert_eq!(
            body(&[SECRET], &format!("key {form} end")),
            "key [redacted] end",
            "{form}"
        );
    }
}

#[test]
fn a_secret_goes_from_base64_at_every_alignment() {
    use base64::Engine;
    use base64::engine::general_purpose::{STANDARD, URL_SAFE};
    for engine in [STANDARD, URL_SAFE] {
        for prefix in ["", "a", "ab"] {
            let left = body(&[SECRET], &engine.encode(format!("{prefix}{SECRET}!")))
                .replace("[redacted]", "");
            assert!(left.len() <= 8, "{left}");
        }
    }
}

#[test]
fn a_piece_that_was_cut_off_goes() {
    for piece in ["p&ss", "p&ss/w\u{fffd}", "p%26ss%2Fw%C", r"p&ss\/w\u00"] {
        assert!(
            body(&[SECRET], &format!("key {piece}")).starts_with("key [redacted]"),
            "{piece}"
        );
    }
    assert_eq!(body(&[SECRET], "p&ss is a word"), "p&ss is a word");
}

#[test]
fn each_of_many_similar_secrets_goes() {
    let secrets: Vec<_> = (0..1000)
        .map(|number| format!("shop-secret-{number}"))
        .collect();
    let secrets: Vec<_> = secrets.iter().map(String::as_str).collect();
    assert_eq!(
        body(&secrets, "shop-secret-1, shop-secret-999, shop-x"),
        "[redacted], [redacted], shop-x"
    );
}

#[test]
fn short_and_common_values_leave_names_and_ids_alone() {
    let again = "hubspec provider http://127.0.0.1:1/prod --only catalog.rejects-unsigned/unsigned";
    let result = CaseResult {
        again: Some(again.into()),
        message: "got 401 from prod, a product".into(),
        ..case("catalog.rejects-unsigned/unsigned", Outcome::Fail)
    };
    let target = clean(
        &["1", "prod", "unsigned", "fail", "provider"],
        "http://127.0.0.1:1/prod",
        result.clone(),
    );
    assert_eq!(target.name, "http://127.0.0.1:1/prod");
    assert_eq!(
        target.results,
        [CaseResult {
            message: "got 401 from [redacted], a product".into(),
            ..result
        }]
    );
}

#[test]
fn a_value_of_six_bytes_is_removed_from_arguments_and_paths() {
    let format_command = |[number, name, chinese_name]: [&str; 3]| {
        let arguments = format!(r#"get={{"n":{number},"by":"Dr {name}","to":"{chinese_name}"}}"#);
        let words = [
            "hubspec",
            "provider",
            "--secret-file",
            "f",
            "--args",
            &arguments,
            "--private-value",
            number,
        ];
        shlex::try_join(words).unwrap()
    };
    let result = CaseResult {
        again: Some(format_command(["123456", "Miller", r"\u5f20\u4e09"]).into()),
        sent: Some("GET /orders/A123456/Miller?to=%E5%BC%A0%E4%B8%89".into()),
        ..case("a/b", Outcome::Fail)
    };
    let target = clean(&["123456", "Miller", "张三", "secret"], "", result);
    let CaseResult { again, sent, .. } = &target.results[0];
    assert_eq!(again.as_deref(), Some(&*format_command(["[redacted]"; 3])));
    let expected = "GET /orders/A[redacted]/[redacted]?to=[redacted]";
    assert_eq!(sent.as_deref(), Some(expected));
}

#[test]
fn a_variable_is_removed_without_damage_to_names_and_ordinary_words() {
    let redactor = Redactor::new([], &|_| false).with_variables([
        ("APP_ENV", "production"),
        ("TENANT", "acme-corp"),
        ("DB_PASS", "letmein"),
        ("DATABASE_URL", "mysql://app:s3cr3t-1@db"),
        ("API_KEY", "abcd-1234"),
    ]);
    for (text, expected) in [
        ("in production", "in production"),
        (r#"{"env": "production"}"#, r#"{"env": "[redacted]"}"#),
        ("for acme-corp", "for [redacted]"),
        (
            "tried letmein and s3cr3t-1",
            "tried [redacted] and [redacted]",
        ),
    ] {
        assert_eq!(redactor.text(text.into()), expected);
    }
    for (name, keeps_name) in [
        ("https://shop.example/acme-corp/production", true),
        ("https://shop.example/abcd-1234", false),
        ("env TENANT=acme-corp ./adapter", false),
    ] {
        let mut target = Target::new(Kind::Provider, name, Vec::new());
        redactor.target(&mut target);
        assert_eq!(target.name == name, keeps_name, "{}", target.name);
    }
}

#[test]
fn the_name_of_an_operation_is_not_taken_for_a_signature() {
    for name in ["createCoreV1NamespacedPersistentVolumeClaim", &MAC[..32]] {
        let mut target = Target::new(Kind::Lint, "tools.json", Vec::new());
        target.tools.push(Tool {
            name: name.into(),
            ..Tool::default()
        });
        Redactor::new([SECRET], &|_| false).target(&mut target);
        assert_eq!(target.tools[0].name, name);
    }
}

#[test]
fn signatures_cookies_and_authorization_go_undeclared() {
    let zeros = format!("sha256={}", "0".repeat(64));
    let request = message(
        &[
            ("X-Bailing-Signature", "sha256=5d41"),
            ("authorization", "Bearer hub-token-1"),
        ],
        "",
    );
    let echo =
        format!("wanted {MAC} or XUFAKrxLKna5cZ2REBfFkl1BQCq8Syp2uXGdkRAXxZI= for hub-token-1");
    let response = message(
        &[("set-cookie", "s=1"), ("x-bailing-signature", &zeros)],
        &echo,
    );
    let Exchange { request, response } = exchange(&[], request, response);
    assert_eq!(
        request,
        message(
            &[
                ("X-Bailing-Signature", "sha256=[redacted]"),
                ("authorization", "Bearer [redacted]")
            ],
            ""
        )
    );
    let echo = "wanted 5d4140[redacted] or XUFAKr[redacted]= for [redacted]";
    assert_eq!(
        response.unwrap(),
        message(
            &[
                ("set-cookie", "[redacted]"),
                ("x-bailing-signature", &zeros)
            ],
            echo
        )
    );
}

#[test]
fn the_secrets_of_an_op_go_from_its_reply_too() {
    let request = message(
        &[],
        r#"{"secret":"made-up-one","keys":{"k":"made-up-two"},"body":"cut"#,
    );
    let cleaned = exchange(&[], request, message(&[], "made-up-one made-up-two"));
    assert_eq!(
        cleaned.request.body,
        r#"{"secret":"[redacted]","keys":{"k":"[redacted]"},"body":"cut"#
    );
    assert_eq!(cleaned.response.unwrap().body, "[redacted] [redacted]");
}

#[test]
fn evidence_is_bounded_after_removal() {
    assert_eq!(body(&[], &"x".repeat(2048)), "x".repeat(2048));
    assert_eq!(body(&[], &"x".repeat(2049)), "x".repeat(2045) + "…");
    assert!(body(&[SECRET], &("x".repeat(2042) + SECRET)).ends_with("x[re…"));
    let kept = |number| {
        exchange(
            &[],
            message(&vec![("a", "b"); number], ""),
            Message::default(),
        )
        .request
        .headers
    };
    assert_eq!((kept(32).len(), &*kept(32)[31].1), (32, "b"));
    assert_eq!((kept(33).len(), &*kept(33)[31].1), (32, "2 more"));
    for number in [16, 17] {
        let evidence = vec![
            Exchange {
                request: Message::default(),
                response: None
            };
            number
        ];
        assert_eq!(
            clean(
                &[],
                "",
                CaseResult {
                    evidence,
                    ..CaseResult::default()
                }
            )
            .results[0]
                .evidence
                .len(),
            16
        );
    }
}

#[test]
fn sentences_and_header_values_are_bounded() {
    let sentence = |length| {
        clean(
            &[],
            "",
            CaseResult {
                message: "x".repeat(length),
                ..CaseResult::default()
            },
        )
    };
    assert_eq!(sentence(8192).results[0].message, "x".repeat(8192));
    assert_eq!(sentence(8193).results[0].message, "x".repeat(8189) + "…");
    let header = |length| {
        exchange(
            &[],
            message(&[("a", &"x".repeat(length))], ""),
            Message::default(),
        )
        .request
    };
    assert_eq!(header(512).headers[0].1, "x".repeat(512));
    assert_eq!(header(513).headers[0].1, "x".repeat(509) + "…");
}

#[test]
fn a_command_loses_even_the_shortest_header_value() {
    let again = Some("hubspec provider url --header A:1 '--header=B:  2'".into());
    let target = clean(
        &["1", "2"],
        "",
        CaseResult {
            again,
            ..case("a/b", Outcome::Fail)
        },
    );
    let again = "hubspec provider url --header 'A: [redacted]' '--header=B: [redacted]'";
    assert_eq!(target.results[0].again.as_deref(), Some(again));
}
