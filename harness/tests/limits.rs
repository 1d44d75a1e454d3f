//! Both sides of the limits that belong to no one command.

mod common;

use common::{Ran, Server, hubspec, run};
use hubspec_mock::{CATALOG_PATH, CONNECTOR_PATH, definition};

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

fn with_file(content: impl AsRef<[u8]>, args: &[&str]) -> Ran {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    run(hubspec(args).arg(file.path()))
}

#[test]
fn a_body_file_may_have_8_mib() {
    let sign = |size| {
        with_file(
            vec![b'a'; size],
            &["sign", "http://127.0.0.1/notes", "--body-file"],
        )
    };
    assert_eq!(sign(8 << 20).code, 0);
    assert!(
        sign((8 << 20) + 1)
            .stderr
            .contains("over the limit of 8388608 bytes")
    );
}

#[test]
fn an_adapter_may_be_given_up_to_a_day() {
    let code = |seconds| {
        run(&mut hubspec(&[
            "sdk",
            "--only",
            "sdk.ticket",
            "--adapter-timeout",
            seconds,
        ]))
        .code
    };
    assert_eq!(["0", "0.001", "86400", "86401"].map(code), [2, 0, 0, 2]);
}

#[test]
fn an_adapters_reply_may_nest_127_deep() {
    let greet = |depth: usize| {
        let hello = format!(
            r#"{{"id":1,"result":{{"name":"deep","version":"1","ops":[]}},"extra":{}}}"#,
            nested(depth - 1)
        );
        run(&mut hubspec(&[
            "sdk",
            "--json",
            "-",
            "--",
            "sh",
            "-c",
            "read line; echo \"$0\"; read line",
            &hello,
        ]))
    };
    assert_eq!(greet(127).report()["targets"][0]["name"], "deep");
    assert!(greet(128).stderr.contains("recursion limit"));
}

#[test]
fn json_in_an_argument_may_nest_127_deep() {
    let mock = Server::mock();
    let mut tool = definition("https://connector.example.com/tool");
    tool["input_schema"] = serde_json::json!({ "type": "array" });
    let url = format!("{}{CONNECTOR_PATH}", mock.url);
    let check = |depth| {
        with_file(
            tool.to_string(),
            &[
                "connector",
                "--url",
                &url,
                "--only",
                "definition.valid",
                "--input",
                &nested(depth),
            ],
        )
    };
    assert!(!check(127).stderr.contains("recursion limit"));
    assert!(check(128).stderr.contains("recursion limit"));
}

#[test]
fn stored_files_nest_no_deeper_than_their_format() {
    let report = run(&mut hubspec(&[
        "sdk",
        "--only",
        "sdk.ticket",
        "--json",
        "-",
    ]))
    .stdout;
    let extended =
        |depth: usize| report.replacen('{', &format!(r#"{{"later":{},"#, nested(depth - 1)), 1);
    assert_eq!(with_file(extended(127), &["report"]).code, 0);
    let deep = nested(1_000_000);
    for (content, args) in [
        (extended(128), &["report"][..]),
        (extended(1_000_000), &["report"]),
        (
            format!(r#"{{"format":1,"entries":{deep}}}"#),
            &["sdk", "--baseline"],
        ),
        (format!("lint = {deep}"), &["run"]),
    ] {
        let ran = with_file(content, args);
        assert_eq!((ran.code, ran.stderr.lines().count()), (2, 1), "{args:?}");
        assert!(ran.stderr.len() < 1000, "{args:?}");
    }
}

#[test]
fn a_settings_file_may_have_4_mib() {
    let sign = |size| {
        with_file(
            vec![b'k'; size],
            &["sign", "http://127.0.0.1/notes", "--secret-file"],
        )
    };
    assert_eq!(sign(4 << 20).code, 0);
    assert!(
        sign((4 << 20) + 1)
            .stderr
            .contains("over the limit of 4194304 bytes")
    );
}

#[test]
fn a_header_file_may_have_1000_lines() {
    let mock = Server::mock();
    let url = format!("{}{CATALOG_PATH}", mock.url);
    let check = |lines: usize| {
        with_file(
            "#\n".repeat(lines - 1) + "X-Gate: gate-token-1",
            &["provider", &url, "--quick", "--header-file"],
        )
    };
    assert_eq!(check(1000).code, 0);
    assert!(check(1001).stderr.contains("over 1000 lines"));
}
