//! The options that every checking command shares, and `hubspec report`.

mod common;

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use common::{Ran, SECRET, hubspec, repository, run};
use serde_json::{Value, json};
use tempfile::TempDir;
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

struct Directory(TempDir);

impl Directory {
    /// With `tools.json`, a catalog whose operations have these ACC versions.
    fn with(versions: &[u32]) -> Self {
        let directory = Self(TempDir::new().unwrap());
        directory.catalog(versions);
        directory
    }

    fn catalog(&self, versions: &[u32]) {
        let operation = |(at, version)| {
            let capability = json!({"version": version, "enabled": true, "scope": "a.read"});
            (
                format!("/{at}"),
                json!({"get": {"operationId": format!("op{at}"), "x-agent-capability": capability}}),
            )
        };
        let paths: serde_json::Map<_, _> = versions.iter().enumerate().map(operation).collect();
        fs::write(
            self.path("tools.json"),
            json!({"openapi": "3.1.0", "paths": paths}).to_string(),
        )
        .unwrap();
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn run(&self, line: &str) -> Ran {
        run(hubspec(&line.split(' ').collect::<Vec<_>>()).current_dir(&self.0))
    }

    fn rejection(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!((ran.code, &*ran.stdout), (2, ""), "{ran:?}");
        ran.stderr
    }
}

#[test]
fn real_reports_match_the_schema_and_it_names_every_field() {
    fn close(schema: &mut Value) {
        if let Value::Object(fields) = schema {
            fields.values_mut().for_each(close);
            if fields.contains_key("required") {
                fields.insert("additionalProperties".into(), false.into());
            }
        }
    }
    let read = |path: &str| {
        serde_json::from_slice::<Value>(&fs::read(repository().join(path)).unwrap()).unwrap()
    };
    let mut schema = read("schemas/report.schema.json");
    close(&mut schema);
    let validator = jsonschema::validator_for(&schema).unwrap();
    let directory = Directory::with(&[1, 2]);
    let lines = [
        "lint tools.json --only acc.* --skip slow",
        "sdk",
        "hub --only hub.no-redirect",
        "provider http://127.0.0.1:1/",
    ];
    let reports = lines.map(|line| directory.run(&format!("{line} --json -")).report());
    let stored = read("reports/tests/fixtures/report-1.json");
    for (file, authorization) in [("old.json", "verified"), ("new.json", "unverified")] {
        let mut report = stored.clone();
        report["targets"][0]["criteria"] = json!("verified");
        let tool = &mut report["targets"][0]["tools"][0];
        tool["verification"] = json!({
            "signature": "verified", "result": "failed", "authorization": authorization, "effects": "not-applicable"
        });
        tool["verification_details"] =
            json!([{"check": "result", "reason": "a", "case": "b/c", "setting": "d = 1"}]);
        fs::write(directory.path(file), report.to_string()).unwrap();
    }
    let comparison = directory
        .run("report new.json --compare old.json --json -")
        .report();
    assert_eq!(comparison["check_changes"][0]["after"], "unverified");
    for report in reports.iter().chain([&stored, &comparison]) {
        validator.validate(report).unwrap();
    }
    assert!(!validator.is_valid(&json!({"format": 1})));
}

#[test]
fn a_baseline_accepts_known_failures_until_they_are_fixed() {
    let directory = Directory::with(&[1, 2]);
    assert_eq!(
        directory
            .run("lint tools.json --write-baseline known.json")
            .code,
        1
    );
    let known = directory.run("lint tools.json --baseline known.json --json -");
    assert_eq!(
        (known.code, &known.report()["certified"]),
        (0, &json!(false))
    );
    directory.catalog(&[2, 2]);
    assert_eq!(
        directory.run("lint tools.json --baseline known.json").code,
        1
    );
    directory.catalog(&[1, 1]);
    let fixed = directory.run("lint tools.json --baseline known.json");
    assert!(
        fixed.code == 1 && fixed.stdout.contains("acc.version/op1"),
        "{fixed:?}"
    );
    assert_eq!(
        directory
            .run("lint tools.json --baseline known.json --skip acc.version")
            .code,
        0
    );
}

#[test]
fn a_pattern_that_matches_nothing_is_an_error_that_hides_no_result() {
    let directory = Directory::with(&[2]);
    assert!(
        directory
            .rejection("lint missing.json --only acc.verison")
            .contains("The nearest is acc.version.")
    );
    let late = directory.run("lint tools.json --only *version* --only hub.inline --json -");
    assert_eq!(
        (late.code, late.rules_with("fail")),
        (2, vec!["acc.version".to_owned()])
    );
    assert!(
        late.stderr.contains("hub.inline matches no case"),
        "{late:?}"
    );
}

#[test]
fn outputs_are_checked_before_the_run() {
    let directory = Directory::with(&[1]);
    assert!(
        directory
            .rejection("lint missing.json --html no/such.html")
            .contains("cannot write no/such.html")
    );
    assert!(
        directory
            .rejection("lint missing.json --html .")
            .contains("cannot write .")
    );
    assert!(
        directory
            .run("lint tools.json --html - --json /dev/stdout")
            .stderr
            .contains("two outputs")
    );
    assert!(
        directory
            .rejection("lint tools.json --html a --json ./a")
            .contains("two outputs")
    );
    assert!(
        directory
            .rejection("lint tools.json --write-baseline tools.json")
            .contains("is not a baseline")
    );
}

#[test]
fn a_replaced_file_keeps_its_link_and_permissions() {
    let directory = Directory::with(&[1]);
    File::create(directory.path("real"))
        .unwrap()
        .set_permissions(PermissionsExt::from_mode(0o640))
        .unwrap();
    symlink("real", directory.path("link")).unwrap();
    assert_eq!(
        directory
            .run("lint tools.json --badge link --json /dev/null")
            .code,
        0
    );
    assert!(
        directory.path("link").is_symlink() && directory.read("real").contains("catalog valid")
    );
    assert_eq!(
        directory
            .path("real")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o640
    );
}

#[test]
fn a_closed_pipe_keeps_the_verdict() {
    let directory = Directory::with(&[2]);
    for (args, code) in [
        (&["lint", "tools.json"][..], 1),
        (&["lint", "tools.json", "--html=-"], 1),
        (&["completions", "zsh"], 0),
    ] {
        let (_, writer) = std::io::pipe().unwrap();
        let ran = run(hubspec(args)
            .current_dir(&directory.0)
            .stdout(Stdio::from(writer)));
        assert_eq!((ran.code, &*ran.stderr), (code, ""));
    }
}

#[test]
fn colour_follows_the_environment() {
    let directory = Directory::with(&[2]);
    let coloured = |variables: &[&str]| {
        let mut command = hubspec(&["lint", "tools.json"]);
        command
            .current_dir(&directory.0)
            .env_remove("NO_COLOR")
            .envs(variables.iter().map(|name| (name, "1")));
        run(&mut command).stdout.contains('\x1b')
    };
    assert_eq!(
        [
            &[][..],
            &["CLICOLOR_FORCE"],
            &["CLICOLOR_FORCE", "NO_COLOR"]
        ]
        .map(coloured),
        [false, true, false]
    );
}

#[test]
fn a_saved_report_renders_alike_and_compares() {
    let directory = Directory::with(&[1, 2]);
    let first = directory.run("lint tools.json --json old.json");
    let again = directory.run("report old.json");
    assert_eq!((first.code, first.stdout), (again.code, again.stdout));
    directory.catalog(&[2, 1]);
    directory.run("lint tools.json --json new.json");
    assert!(
        directory
            .run("report new.json --compare old.json")
            .stdout
            .contains("1 broke, 1 fixed, 0 changed")
    );
    fs::write(directory.path("later.json"), r#"{"format": 2}"#).unwrap();
    assert!(
        directory
            .rejection("report later.json")
            .contains("it has format 2, and this release reads format 1")
    );
}

#[test]
fn stored_files_have_a_size_limit() {
    let directory = Directory::with(&[1]);
    for (command, limit) in [
        ("report big", 512 << 20),
        ("lint tools.json --baseline big", 64 << 20),
        ("run big", 4 << 20),
    ] {
        for size in [limit, limit + 1] {
            File::create(directory.path("big"))
                .unwrap()
                .set_len(size)
                .unwrap();
            assert_eq!(
                directory.rejection(command).contains("over the limit"),
                size > limit,
                "{command}"
            );
        }
    }
}

#[tokio::test]
async fn a_hostile_provider_leaves_every_format_escaped_and_free_of_secrets() {
    let server = MockServer::start().await;
    let echo = |request: &Request| {
        let body = format!(
            "<img src=x>]]>\0\x1b[2J\u{202e} {SECRET} {} url-pass-77 {:?}",
            hex::encode(SECRET),
            request.headers
        );
        ResponseTemplate::new(500)
            .insert_header("x-echo", SECRET)
            .set_body_string(body)
    };
    Mock::given(any()).respond_with(echo).mount(&server).await;
    let directory = Directory::with(&[]);
    let formats = ["json", "junit", "html", "markdown", "badge", "sarif"];
    let outputs = formats
        .map(|format| format!("--{format}={format}"))
        .join(" ");
    let url = server.uri().replace("//", "//me:url-pass-77@");
    let ran = directory.run(&format!(
        "provider {url}/tools.json --header X-Gate:gate-key-55 --verbose --keep-bodies {outputs}"
    ));
    assert!(
        ran.code == 1 && ran.stdout.contains(r"\u{1b}[2J"),
        "{ran:?}"
    );

    let requests = server.received_requests().await.unwrap();
    let signatures = requests
        .iter()
        .filter_map(|request| request.headers.get("x-bailing-signature")?.to_str().ok());
    let mut secrets: Vec<_> = signatures
        .filter(|it| it.len() > 64 && !it.ends_with("00000000"))
        .map(|it| &it[7..])
        .collect();
    assert!(!secrets.is_empty());
    let hex = hex::encode(SECRET);
    secrets.extend([SECRET, &hex, "url-pass-77", "gate-key-55"]);
    for (name, text) in formats
        .map(|name| (name, directory.read(name)))
        .into_iter()
        .chain([("terminal", ran.stdout + &ran.stderr)])
    {
        assert_eq!(
            secrets.iter().find(|secret| text.contains(**secret)),
            None,
            "{name}"
        );
        assert!(!text.contains(['\0', '\x1b', '\u{202e}']), "{name}");
        assert!(
            ["json", "sarif", "terminal"].contains(&name)
                || !text.contains("<img") && !text.contains("]]>"),
            "{name}"
        );
    }
}
