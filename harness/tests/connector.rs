//! `hubspec connector`, as a user runs it.

mod common;

use common::{Ran, Server, hubspec, run};
use hubspec_mock::{CONNECTOR_PATH, definition};
use serde_json::{Value, json};

const PUBLIC_URL: &str = "https://connector.example.com/kanyman";

fn check(definition: &Value, args: &[&str]) -> Ran {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, definition.to_string()).unwrap();
    run(hubspec(&["connector", "--json", "-"])
        .arg(file.path())
        .args(args))
}

#[test]
fn each_response_to_the_safe_probe_gets_its_verdict() {
    let mock = Server::mock();
    for (act, failed) in [
        ("200", None),
        ("signed-404", None),
        ("max-size", None),
        ("unsigned-404", Some("v2.safe-probe")),
        ("wrong-request-id", Some("v2.safe-probe")),
        ("bad-output", Some("v2.safe-probe")),
        ("oversize-gzip", Some("v2.safe-probe")),
        ("reset", Some("v2.safe-probe")),
        ("302", Some("v2.no-redirect")),
    ] {
        let ran = check(
            &definition(PUBLIC_URL),
            &["--url", &format!("{}/act/{act}{CONNECTOR_PATH}", mock.url)],
        );
        assert_eq!(ran.rules_with("fail"), Vec::from_iter(failed), "{act}");
        assert_eq!(
            (ran.code, &ran.report()["certified"]),
            (i32::from(failed.is_some()), &json!(false)),
            "{act}"
        );
    }
}

#[test]
fn a_definition_on_loopback_fails_its_url_and_is_still_checked() {
    let mock = Server::mock();
    let ran = check(&definition(&format!("{}{CONNECTOR_PATH}", mock.url)), &[]);
    assert_eq!(
        (ran.rules_with("fail"), ran.rules_with("blocked")),
        (vec!["definition.url".into()], vec![])
    );
    assert!(ran.rules_with("pass").contains(&"v2.nonce".into()));
}

#[test]
fn an_unusable_definition_blocks_every_request() {
    let mock = Server::mock();
    let mut legacy = definition(PUBLIC_URL);
    legacy["method"] = json!("GET");
    let with_query = definition(&format!("{}{CONNECTOR_PATH}?a=1", mock.url));
    for (ran, root) in [
        (check(&legacy, &["--url", &mock.url]), "definition.valid"),
        (check(&with_query, &[]), "definition.url"),
    ] {
        assert_eq!(
            (ran.code, ran.rules_with("fail")),
            (1, vec![root.to_owned()])
        );
        assert_eq!(
            ran.rules_with("blocked")
                .iter()
                .filter(|rule| rule.starts_with("v2."))
                .count(),
            20
        );
    }
}

#[test]
fn offline_needs_no_secret_and_certifies_nothing() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, definition(PUBLIC_URL).to_string()).unwrap();
    let ran = run(hubspec(&["connector", "--offline", "--json", "-"])
        .arg(file.path())
        .env_remove("HUBSPEC_SECRET"));
    assert_eq!((ran.code, &ran.report()["certified"]), (0, &json!(false)));
    assert_eq!(
        ran.rules_with("pass"),
        [
            "definition.closed-schemas",
            "definition.url",
            "definition.valid"
        ]
    );
}

#[test]
fn bad_usage_gets_one_clear_message() {
    let mock = Server::mock();
    for (args, message) in [
        (&["--input", "{"][..], "--input is not JSON"),
        (&["--input", r#"{"a":1}"#], "does not fit the input schema"),
        (&["--previous-key-id", "old"], "set HUBSPEC_PREVIOUS_SECRET"),
        (&["--subject=u_42", "--entities={}"], "not a JSON array"),
        (&["--window", "0"], "--window"),
        (&["--integration-id", &"x".repeat(32_768)], "32 KiB"),
    ] {
        let ran = check(
            &definition(PUBLIC_URL),
            &[&["--url", &mock.url], args].concat(),
        );
        assert_eq!((ran.code, ran.stderr.lines().count()), (2, 1), "{ran:?}");
        assert!(ran.stderr.contains(message), "{ran:?}");
    }
    assert_eq!(run(&mut hubspec(&["connector", "missing.json"])).code, 2);
}

#[test]
fn a_replay_may_wait_as_long_as_its_request_stays_fresh() {
    let mock = common::Server::mock();
    let definition = common::repository().join("examples/connector.json");
    let check = |wait: &str| {
        let args = [
            "--url",
            &mock.url,
            "--only",
            "definition.valid",
            "--replay-after",
            wait,
        ];
        run(hubspec(&["connector", definition.to_str().unwrap()]).args(args))
    };
    assert_eq!(check("580").code, 0);
    let rejected = check("581");
    assert!(
        rejected.code == 2 && rejected.stderr.contains("at most 580 s"),
        "{rejected:?}"
    );
}

#[test]
fn a_certificate_needs_the_late_replay_and_a_validated_output() {
    let mock = Server::mock();
    let verdict = |act: &str, args: &[&str]| {
        let url = format!("{}/act/{act}{CONNECTOR_PATH}", mock.url);
        // The mock's window is 300 s, so the narrow one that keeps this test short only warns.
        let ran = check(
            &definition(PUBLIC_URL),
            &[&["--url", &url, "--window", "22"], args].concat(),
        );
        json!([
            ran.code,
            ran.report()["certified"],
            ran.stdout.contains("No output was validated")
        ])
    };
    assert_eq!(verdict("200", &[]), json!([0, false, false]));
    assert_eq!(
        verdict("200", &["--replay-after", "1"]),
        json!([0, false, false])
    );
    assert_eq!(
        verdict("signed-404", &["--replay-after", "2"]),
        json!([0, false, true])
    );
    assert_eq!(
        verdict("200", &["--replay-after", "2"]),
        json!([0, true, false])
    );
}
