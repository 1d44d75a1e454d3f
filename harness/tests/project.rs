//! Fitting into a project: `init`, `--start`, `--wait`, `--env-file`, and the variables of `hubspec.toml`.
#![cfg(unix)]

mod common;

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use common::{BINARY, Ran, SECRET, Server, hubspec, run};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;
use wiremock::{Mock, MockServer, ResponseTemplate, matchers};

/// A directory, and a port on which nothing listens yet.
struct Project {
    directory: TempDir,
    port: u16,
}

impl Project {
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        Self {
            directory: TempDir::new().unwrap(),
            port: listener.local_addr().unwrap().port(),
        }
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.directory.path().join(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.directory.path().join(name)).unwrap()
    }

    fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    fn spec_url(&self) -> String {
        self.url(hubspec_mock::CATALOG_PATH)
    }

    fn serve(&self) -> String {
        format!("'{BINARY}' mock --listen {}", self.port)
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = hubspec(args);
        command.current_dir(&self.directory);
        command
    }

    fn run(&self, args: &[&str]) -> Ran {
        run(&mut self.command(args))
    }

    fn wait_until_listening(&self, listening: bool) {
        let began = Instant::now();
        while TcpStream::connect(("127.0.0.1", self.port)).is_ok() != listening {
            assert!(began.elapsed() < Duration::from_secs(30));
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

fn first_result(report: &Value) -> &Value {
    &report["targets"][0]["results"][0]
}

#[test]
fn init_then_run_checks_a_provider_that_hubspec_starts() {
    let project = Project::new();
    let init = [
        "init",
        &project.spec_url(),
        "--subject",
        "u_42",
        "--start",
        &project.serve(),
    ];
    let ran = project.run(&init);
    assert_eq!(ran.code, 0, "{ran:?}");
    let written = project.read("hubspec.toml");
    assert!(
        written.contains("\n# args.order_get = { id = "),
        "{written}"
    );

    let ran = project.run(&["run", "--json", "-"]);
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    assert!(
        ran.rules_with("pass")
            .contains(&"call.binds-request".to_owned())
    );
    project.wait_until_listening(false);

    let ran = project.run(&init);
    assert!(
        ran.code == 2 && ran.stderr.contains("overwrites nothing"),
        "{ran:?}"
    );
    assert_eq!(project.read("hubspec.toml"), written);
}

#[tokio::test]
async fn init_writes_no_secret_and_a_catalog_cannot_add_keys_or_name_variables() {
    let tool = |name: &str, example: Value| {
        json!({
            "operationId": name,
            "parameters": [{"name": "q", "in": "query", "required": true, "schema": {}, "example": example}],
            "x-agent-capability": {"version": 1, "enabled": true, "scope": "a.read"},
        })
    };
    let catalog = json!({"openapi": "3.1.0", "paths": {
        "/a": {"get": tool("a", json!("${HUBSPEC_SECRET}"))},
        "/b\nallow-call = ['*']": {"post": tool("b\nstart = 'x'", json!("\nstart = 'x'\u{7f}"))},
        "/c": {"get": tool("查询", json!([null]))},
    }});
    let server = MockServer::start().await;
    let response = ResponseTemplate::new(200).set_body_json(catalog);
    Mock::given(matchers::any())
        .respond_with(response)
        .mount(&server)
        .await;
    let project = Project::new();
    let url = format!("{}/tools.json?token=hunter2222", server.uri());
    let ran = project.run(&["init", &url, "--header", "X-Key: hunter3333"]);
    assert_eq!(ran.code, 0, "{ran:?}");
    let written = project.read("hubspec.toml");
    assert!(!written.contains("hunter"), "{written}");
    project.write(
        "hubspec.toml",
        written.replace("\n# args.a = ", "\nargs.a = "),
    );
    let file: toml::Table = written.parse().unwrap();
    let keys: Vec<_> = file["provider"][0].as_table().unwrap().keys().collect();
    assert_eq!(keys, ["header", "name", "spec-url"]);

    let mut command = project.command(&["run", "--only", "call.accepts-valid"]);
    run(command
        .env("HUBSPEC_SPEC_URL", url)
        .env("HUBSPEC_X_KEY", "hunter3333"));
    let requests = server.received_requests().await.unwrap();
    let call = requests.iter().find(|it| it.url.path() == "/a").unwrap();
    assert!(
        call.url
            .query_pairs()
            .any(|(_, value)| value == "${HUBSPEC_SECRET}")
    );
}

#[test]
fn a_server_that_fails_gives_exit_2_with_its_last_output() {
    let project = Project::new();
    for (start, expected_texts) in [
        (
            "echo \"bad key $HUBSPEC_SECRET\" >&2; exit 3",
            ["exit status: 3", "    bad key"],
        ),
        (
            "true",
            ["keep running in the foreground", "printed nothing"],
        ),
        (
            "echo on port 1; sleep 600",
            ["nothing responded", "    on port 1"],
        ),
    ] {
        let ran = project.run(&[
            "provider",
            &project.spec_url(),
            "--wait",
            "2",
            "--start",
            start,
        ]);
        assert_eq!((ran.code, ran.stderr.contains(SECRET)), (2, false));
        assert!(
            expected_texts.iter().all(|it| ran.stderr.contains(it)),
            "{ran:?}"
        );
    }
}

#[test]
fn start_rejects_a_server_that_was_there_before() {
    let mock = Server::mock();
    let ran = run(&mut hubspec(&[
        "provider",
        &mock.url,
        "--start",
        "sleep 600",
    ]));
    assert!(
        ran.code == 2 && ran.stderr.contains("already responds"),
        "{ran:?}"
    );
}

#[test]
fn a_started_server_is_stopped_however_hubspec_ends() {
    for (signal, code) in [
        (Signal::INT, Some(2)),
        (Signal::TERM, Some(2)),
        (Signal::KILL, None),
    ] {
        let project = Project::new();
        let start = format!(
            "trap 'echo bye >&2; touch cleaned; exit' TERM; {} & wait",
            project.serve()
        );
        let url = project.url("/act/hang/401/401/tools.json");
        let mut command = project.command(&["provider", &url, "--start", &start]);
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        project.wait_until_listening(true);
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(child.wait().unwrap().code(), code);
        assert!(code.is_none() || project.directory.path().join("cleaned").exists());
        project.wait_until_listening(false);
    }
}

#[test]
fn a_server_that_redirects_its_output_gets_its_grace_period() {
    for signal in [None, Some(Signal::TERM), Some(Signal::KILL)] {
        let project = Project::new();
        let server = format!(
            "trap 'sleep 1.5; touch cleaned; exit' TERM; {} & wait",
            project.serve()
        );
        project.write("server.sh", server);
        let act = if signal.is_some() { "hang" } else { "200" };
        let url = project.url(&format!("/act/{act}/401/401/tools.json"));
        let start = "sh server.sh >server.log 2>&1; true";
        let mut command = project.command(&["provider", &url, "--quick", "--start", start]);
        let command = command.stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        if let Some(signal) = signal {
            project.wait_until_listening(true);
            kill_process(Pid::from_child(&child), signal).unwrap();
        }
        child.wait().unwrap();
        let began = Instant::now();
        while !project.directory.path().join("cleaned").exists() {
            assert!(signal == Some(Signal::KILL) && began.elapsed() < Duration::from_secs(30));
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

#[test]
fn the_server_gets_each_value_of_an_env_file_unchanged() {
    let project = Project::new();
    let value = "a\\\\b\\n \"c\" ${HOME} #密\n  d\\";
    project.write(".env", format!("A='{value}'\nB=\"it's\\n\"\n"));
    let start = r#"printf '%s|%s' "$A" "$B" >values"#;
    project.run(&[
        "provider",
        &project.spec_url(),
        "--env-file",
        ".env",
        "--start",
        start,
    ]);
    assert_eq!(project.read("values"), format!("{value}|it's\n"));
}

#[test]
fn an_again_line_keeps_ordinary_settings_and_names_the_variable_that_it_needs() {
    let project = Project::new();
    let url = project.url("/act/200/200/401/tools.json");
    let port = project.port;
    let env_file =
        format!("HOST=127.0.0.1\nSPEC_URL={url}\nLEVEL=catalog\nPAGE_SIZE=200\nSITE=/act/200");
    project.write(".env", env_file);
    let start = format!(
        "export PORT={port} DEBUG=1 STRIPE_KEY='hunter 22'; echo \"$STRIPE_KEY\" >key; {}",
        project.serve()
    );
    let only = "catalog.rejects-unsigned/no-headers";
    let options = ["--env-file", ".env", "--only", only, "--start", &start];
    let ran = run(project
        .command(&["provider", &url, "--json", "-"])
        .args(options));
    assert!(ran.code == 1 && !ran.stdout.contains("hunter"), "{ran:?}");
    let report = ran.report();
    assert_eq!(report["targets"][0]["name"], url);
    let result = first_result(&report);
    for field in ["sent", "expected", "actual", "message", "fix", "again"] {
        assert!(
            !result[field].as_str().unwrap().contains("redacted"),
            "{result}"
        );
    }

    let again = result["again"].as_str().unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-c", &again.replacen("hubspec", BINARY, 1)]);
    shell
        .current_dir(&project.directory)
        .env("HUBSPEC_SECRET", SECRET);
    let ran = run(&mut shell);
    assert!(
        ran.code == 2 && ran.stderr.contains("HUBSPEC_VAR_STRIPE_KEY: "),
        "{ran:?}"
    );
    let ran = run(shell.env("HUBSPEC_VAR_STRIPE_KEY", "supplied  again"));
    assert_eq!((ran.code, &*project.read("key")), (1, "supplied  again\n"));
}

#[test]
fn sarif_paths_start_at_the_root_of_the_repository() {
    let project = Project::new();
    let root = project.directory.path();
    for directory in ["api/v1", ".git"] {
        fs::create_dir_all(root.join(directory)).unwrap();
    }
    project.write("api/tools.json", "{}");
    project.write("api/hubspec.toml", "[[lint]]\nfile = 'missing.json'");
    let absolute_path = root.join("api/tools.json");
    for (directory, args, expected) in [
        ("", ["lint", "./api/tools.json"], "api/tools.json"),
        ("api", ["lint", "tools.json"], "api/tools.json"),
        ("api/v1", ["lint", "../tools.json"], "api/tools.json"),
        (
            "api",
            ["lint", absolute_path.to_str().unwrap()],
            "api/tools.json",
        ),
        ("api", ["run", "hubspec.toml"], "api/hubspec.toml"),
    ] {
        let mut command = hubspec(&args);
        let sarif = run(command.arg("--sarif=-").current_dir(root.join(directory))).report();
        let location = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
        assert_eq!(location["artifactLocation"]["uri"], expected, "{args:?}");
    }
}

#[test]
fn wait_holds_the_check_until_the_target_is_up() {
    let project = Project::new();
    let url = project.spec_url();
    assert_eq!(
        project
            .run(&["provider", &url, "--quick", "--wait", "0.2"])
            .code,
        1
    );
    let mut command = project.command(&["provider", &url, "--quick", "--wait", "60"]);
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    std::thread::sleep(Duration::from_millis(500));
    let _mock = Server::start(&mut hubspec(&[
        "mock",
        "--listen",
        &project.port.to_string(),
    ]));
    assert_eq!(child.wait().unwrap().code(), Some(0));
}

#[test]
fn an_env_file_sets_what_is_not_set_and_is_never_misread() {
    let project = Project::new();
    let mock = Server::mock();
    let url = format!("{}{}", mock.url, hubspec_mock::CATALOG_PATH);
    let check = |option: &str, content: &str| {
        project.write("env", content);
        run(project
            .command(&["provider", &url, "--quick", option, "env"])
            .env_remove("HUBSPEC_SECRET"))
    };
    let saved_on_windows =
        format!("\u{feff}# $5\r\nA='$b' # c\r\nexport HUBSPEC_SECRET=\"{SECRET}\"\r\n");
    assert_eq!(check("--env-file", &saved_on_windows).code, 0);
    for (option, content, expected_text) in [
        (
            "--env-file",
            "\nHUBSPEC_SECRET=hunter$22",
            "line 2: programs disagree",
        ),
        ("--env-file", r#"A=hunter"2"2"#, "line 1: programs disagree"),
        (
            "--env-file",
            "A=1\nB=hunter 22",
            "line 2: expected NAME=value",
        ),
        ("--env-file", "A=hunter\nA=22", "gives A two values"),
        (
            "--secret-file",
            "HUBSPEC_SECRET=hunter22\n",
            "give it as --env-file",
        ),
        (
            "--secret-file",
            "PORT=1\nexport shop_secret = hunter22",
            "--secret-env",
        ),
    ] {
        let ran = check(option, content);
        assert!(
            ran.code == 2 && ran.stderr.contains(expected_text),
            "{ran:?}"
        );
        assert!(!ran.stderr.contains("hunter"), "{ran:?}");
    }
    // Base64 ends in `=`, and is a secret like any other: here a wrong one.
    assert_eq!(check("--secret-file", "KEYaGVsbG8_d29ybGQ=").code, 1);
    project.write("env", "HUBSPEC_SECRET=wrong");
    assert_eq!(
        project
            .run(&["provider", &url, "--quick", "--env-file", "env"])
            .code,
        0
    );
}

#[test]
fn a_variable_is_used_but_never_shown_and_the_again_line_still_works() {
    let project = Project::new();
    project.write(
        "hubspec.toml",
        format!(
            "[[provider]]\nspec-url = 'http://127.0.0.1:${{PORT}}/act/200/200/401/tools.json'\n\
             header = ['X-Key: ${{GATE}}']\nsubject = '${{USER_ID:-u_42}}'\nstart = \"{}\"\n\
             [[provider]]\nname = 'other'\nspec-url = '${{NO_SUCH_VARIABLE}}'\n",
            project.serve()
        ),
    );
    let variables = [("PORT", &*project.port.to_string()), ("GATE", "hunter2222")];
    let ran = run(project.command(&["run"]).envs(variables));
    assert!(
        ran.stderr
            .contains("line 8: `spec-url` uses the variable NO_SUCH_VARIABLE"),
        "{ran:?}"
    );

    let name = "http://127.0.0.1:${PORT}/act/200/200/401/tools.json";
    let only = "catalog.rejects-unsigned/no-headers";
    let ran = run(project
        .command(&["run", "--target", name, "--only", only, "--json", "-"])
        .envs(variables));
    assert_eq!(
        (ran.code, ran.stdout.contains("hunter")),
        (1, false),
        "{ran:?}"
    );
    let report = ran.report();
    assert_eq!(report["targets"][0]["name"], name);
    let again = first_result(&report)["again"].as_str().unwrap();
    assert!(
        again.starts_with("hubspec run hubspec.toml --target "),
        "{again}"
    );
    let line = again.replacen("hubspec", BINARY, 1) + " --json -";
    let mut shell = Command::new("sh");
    shell.current_dir(&project.directory);
    let repeated = run(shell
        .args(["-c", &line])
        .envs(variables)
        .env("HUBSPEC_SECRET", SECRET));
    assert_eq!(
        (repeated.code, &first_result(&repeated.report())["id"]),
        (1, &json!(only))
    );

    let ran = run(project
        .command(&["run", "--target", "nobody"])
        .envs(variables));
    assert!(
        ran.code == 2 && ran.stderr.contains("no target of that name"),
        "{ran:?}"
    );
}

#[test]
fn a_report_never_replaces_a_file_that_the_run_reads() {
    let project = Project::new();
    let url = project.spec_url();
    let files = [
        ("tools.json", r#"{"openapi":"3.1.0","paths":{}}"#),
        ("hubspec.toml", "[[lint]]\nfile = 'tools.json'\n"),
        ("secret", SECRET),
        (".env", "A=1"),
    ];
    files
        .iter()
        .for_each(|(name, text)| project.write(name, text));
    for args in [
        &["lint", "tools.json", "--json", "./tools.json"][..],
        &["run", "--junit", "hubspec.toml"],
        &["run", "--html", "tools.json"],
        &["run", "--env-file", ".env", "--json", ".env"],
        &[
            "provider",
            &url,
            "--secret-file",
            "secret",
            "--json",
            "secret",
        ],
    ] {
        let ran = project.run(args);
        assert!(
            ran.code == 2 && ran.stderr.contains("which this run reads"),
            "{ran:?}"
        );
    }
    assert_eq!(
        files.map(|(name, _)| project.read(name)),
        files.map(|(_, text)| text)
    );
}

#[test]
fn a_secret_in_the_wrong_option_is_neither_shown_nor_saved() {
    let project = Project::new();
    let (url, start) = (
        project.spec_url(),
        format!("KEY={SECRET} {}", project.serve()),
    );
    for args in [
        &["provider", &url, "--secret-env", SECRET, "--json", "-"][..],
        &["init", &url, "--start", &start, "--output", "-"],
    ] {
        let ran = project.run(args);
        assert!(
            ran.code == 2 && !format!("{ran:?}").contains(SECRET),
            "{ran:?}"
        );
    }
}

#[test]
fn a_variable_inside_a_default_is_rejected() {
    let project = Project::new();
    project.write("hubspec.toml", "[[lint]]\nfile = '${NONE:-${OTHER:-a}}'\n");
    let ran = project.run(&["run"]);
    assert!(
        ran.code == 2 && format!("{ran:?}").contains("is neither"),
        "{ran:?}"
    );
}

#[tokio::test]
async fn waiting_keeps_to_the_rate() {
    let server = MockServer::start().await;
    let down = Mock::given(matchers::any()).respond_with(ResponseTemplate::new(503));
    down.mount(&server).await;
    run(&mut hubspec(&[
        "provider",
        &server.uri(),
        "--quick",
        "--rate",
        "2",
        "--wait",
        "1",
    ]));
    let requests = server.received_requests().await.unwrap();
    assert!((2..=5).contains(&requests.len()), "{}", requests.len());
}
