//! Puts a generated marker in every input that may be private, and in every kind of response body. No output format
//! may hold one.
#![cfg(unix)]

mod common;

use std::fs;
use std::process::Command;

use common::{hubspec, run};
use hubspec_mock::{
    AUTHZ_PROBE_PATH, CATALOG, CATALOG_PATH, CONNECTOR_PATH, Config, MockResponse, RECEIVER_PATH,
    Reply, Request, Secret, Setup, Site,
};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::json;
use tempfile::TempDir;
use tokio::runtime::Runtime;

const SEED: u64 = 1;
const OUTPUT_OPTIONS: [&str; 7] = [
    "json",
    "junit",
    "html",
    "markdown",
    "badge",
    "sarif",
    "write-baseline",
];
/// A catalog rule, the probe and a tool: each kind of endpoint that a provider has.
const PROVIDER_OPTIONS: &str = "--subject u_42 --only catalog.readable --only catalog.valid \
    --only catalog.rejects-unsigned --only call.accepts-valid --only call.rejects-unsigned \
    --only call.authorizes-subject";

/// Generates markers from [`SEED`], and remembers them.
struct Markers {
    runner: TestRunner,
    /// The input that each marker is for, and the part of the marker that no escaping changes.
    cores: Vec<(String, String)>,
}

impl Markers {
    fn new() -> Self {
        Self {
            runner: TestRunner::new(ProptestConfig {
                rng_seed: RngSeed::Fixed(SEED),
                ..ProptestConfig::default()
            }),
            cores: Vec::new(),
        }
    }

    fn generate_text(&mut self, pattern: &str) -> String {
        let strategy = proptest::string::string_regex(pattern).unwrap();
        strategy.new_tree(&mut self.runner).unwrap().current()
    }

    /// A marker that matches the regular expression `pattern`.
    fn generate_matching(&mut self, input: &str, pattern: &str) -> String {
        let core = self.generate_text(pattern);
        self.cores.push((input.to_owned(), core.clone()));
        core
    }

    /// A marker of letters and digits.
    fn generate_token(&mut self, input: &str) -> String {
        self.generate_matching(input, "[g-z][G-Z][0-9][a-zA-Z0-9]{7,12}")
    }

    /// A marker with characters that shells, JSON, HTML or URLs escape. It has no single quote.
    fn generate_phrase(&mut self, input: &str) -> String {
        let separator = self.generate_text(r#"[ "&<>\\/%#;=ü密]{1,4}"#);
        [self.generate_token(input), self.generate_token(input)].join(&separator)
    }

    fn assert_absent(&self, outputs: &Outputs) {
        for (format, text) in &outputs.texts {
            let text = text.to_lowercase();
            for (input, core) in &self.cores {
                for form in [core.to_lowercase(), hex::encode(core)] {
                    let line = text.lines().find(|line| line.contains(&form));
                    assert_eq!(line, None, "{format} holds {input}: {}", outputs.command);
                }
            }
        }
    }
}

/// Everything that one command printed and wrote.
struct Outputs {
    command: String,
    exit_code: i32,
    /// The name of each format, and its text.
    texts: Vec<(&'static str, String)>,
}

impl Outputs {
    fn assert_result(&self, exit_code: i32, expected_text: &str) {
        let has_text = self.texts.iter().any(|it| it.1.contains(expected_text));
        assert!(
            self.exit_code == exit_code && has_text,
            "expected exit code {exit_code} and {expected_text:?}, got {} from {}\n{}{}",
            self.exit_code,
            self.command,
            self.texts[0].1,
            self.texts[1].1,
        );
    }
}

struct Project {
    directory: TempDir,
    runtime: Runtime,
}

impl Project {
    fn new() -> Self {
        let project = Self {
            directory: TempDir::new().unwrap(),
            runtime: Runtime::new().unwrap(),
        };
        let definition = hubspec_mock::definition("https://api.example.com/a");
        project.write_file("tool.json", &definition.to_string());
        project
    }

    fn write_file(&self, name: &str, text: &str) {
        fs::write(self.directory.path().join(name), text).unwrap();
    }

    fn start_server(
        &self,
        respond: impl Fn(Request) -> Reply + Send + Sync + 'static,
    ) -> hubspec_mock::Server {
        let handler = move |request| std::future::ready(respond(request));
        let server = hubspec_mock::serve(Config::default(), handler);
        self.runtime.block_on(server).unwrap()
    }

    /// `hubspec` with the words of `line` and every output option.
    fn build_command(&self, line: &str) -> Command {
        let mut command = hubspec(&line.split_whitespace().collect::<Vec<_>>());
        command
            .args(OUTPUT_OPTIONS.map(|name| format!("--{name}={name}")))
            .arg("--verbose")
            .current_dir(&self.directory);
        command
    }

    fn collect_outputs(&self, command: &mut Command) -> Outputs {
        let ran = run(command);
        let mut texts = vec![("stdout", ran.stdout), ("stderr", ran.stderr)];
        for name in OUTPUT_OPTIONS {
            let path = self.directory.path().join(name);
            // A run that ends early writes no baseline.
            if path.exists() || name != "write-baseline" {
                texts.push((name, fs::read_to_string(&path).unwrap()));
                fs::remove_file(path).unwrap();
            }
        }
        Outputs {
            command: format!("{command:?}"),
            exit_code: ran.code,
            texts,
        }
    }
}

/// `value` as it is, and as JSON, HTML, a URL and a hex dump write it.
fn encode_in_every_form(value: &str) -> String {
    let escape = |format: fn(char) -> String| -> String {
        let escape_character = |it: char| match it.is_ascii_alphanumeric() {
            true => it.to_string(),
            false => format(it),
        };
        value.chars().map(escape_character).collect()
    };
    let forms = [
        value.to_owned(),
        json!(value).to_string(),
        json!(json!(value).to_string()).to_string(),
        escape(|it| format!("\\u{:04x}", u32::from(it))),
        escape(|it| format!("&#{};", u32::from(it))),
        url::form_urlencoded::byte_serialize(value.as_bytes()).collect(),
        hex::encode(value),
    ];
    forms.join("\n")
}

/// A command line that assigns a new marker in each syntax, and then runs `script`. Also returns the markers.
fn build_assigning_command(markers: &mut Markers, script: &str) -> (String, Vec<String>) {
    let mut command = String::new();
    let mut values = Vec::new();
    for syntax in [
        "export LEAK_EXPORTED='@';",
        "LEAK_SINGLE_QUOTED='@'",
        "LEAK_BARE=@",
        "LEAK_DOUBLE_QUOTED=\"@\"",
        "LEAK_DEFAULT=${LEAK_UNSET:-@}",
        "LEAK_URL=postgres://app:@@db/shop",
        "env 'LEAK_ARGUMENT=@'",
        "sh -c \"LEAK_NESTED=@",
    ] {
        let value = match syntax.contains('\'') {
            true => markers.generate_phrase(syntax),
            false => markers.generate_token(syntax),
        };
        command += &format!("{} ", syntax.replacen('@', &value, 1));
        values.push(value);
    }
    (format!("{command}{script}\""), values)
}

/// Writes `.env`, with a new marker in each syntax. Returns the markers.
fn write_env_file(project: &Project, markers: &mut Markers) -> Vec<String> {
    let values = [
        markers.generate_token("a bare value of --env-file"),
        markers.generate_phrase("a quoted value of --env-file"),
        markers.generate_token("the first line of a value of --env-file"),
        markers.generate_token("the second line of a value of --env-file"),
        markers.generate_matching("a short password in --env-file", "[qxz]{2}[j-z]{4}"),
    ];
    let [bare, quoted, first_line, second_line, short] = &values;
    let text = format!(
        "LEAK_A={bare}\nexport LEAK_B='{quoted}'\nLEAK_C=\"{first_line}\\n{second_line}\"\nLEAK_PASS={short}\n"
    );
    project.write_file(".env", &text);
    values.into()
}

/// The subcommand and the operands that check each kind of live target at `origin`.
fn list_live_commands(origin: &str) -> [String; 3] {
    [
        format!("provider {origin}{CATALOG_PATH} {PROVIDER_OPTIONS}"),
        format!("callback {origin}{RECEIVER_PATH}"),
        format!("connector tool.json --url {origin}{CONNECTOR_PATH} --only v2.safe-probe"),
    ]
}

#[test]
fn no_input_is_shown_when_a_live_target_echoes_it() {
    let mut markers = Markers::new();
    for index in 0..3 {
        let project = Project::new();
        let (start, mut values) =
            build_assigning_command(&mut markers, "sh -c 'touch started; exec sleep 600'");
        values.extend(write_env_file(&project, &mut markers));
        let inputs = [
            "the secret",
            "the previous secret",
            "--header",
            "--header-file",
        ];
        let phrases = inputs.map(|input| markers.generate_phrase(input));
        let [secret, previous_secret, header, file_header] = &phrases;
        let query = markers.generate_token("a query");
        project.write_file("secret", secret);
        project.write_file("headers", &format!("X-Region: {file_header}"));
        values.extend([secret, header, file_header].map(String::clone));
        let mut origin_suffix = String::new();
        let mut options = "--env-file .env --header-file headers --secret-file secret".to_owned();
        match index {
            2 => {
                values.push(previous_secret.clone());
                options += " --previous-key-id old";
            }
            _ => {
                origin_suffix = format!("?token={query}");
                values.push(query);
            }
        }

        // Evidence keeps only the start of a body, so each value has a header of its own too.
        let started = project.directory.path().join("started");
        let server = project.start_server(move |_| {
            let forms = values.iter().map(|value| encode_in_every_form(value));
            let status = if started.exists() { 500 } else { 503 };
            let response = MockResponse::new(status, forms.clone().collect::<Vec<_>>().join("\n"));
            let add_header = |response: MockResponse, (index, text): (usize, String)| {
                let name = http::HeaderName::try_from(format!("x-echo-{index}")).unwrap();
                let ascii_lines: Vec<_> = text.lines().filter(|it| it.is_ascii()).collect();
                response.with_header(name, &ascii_lines.join(" "))
            };
            forms.enumerate().fold(response, add_header).into()
        });
        let line = list_live_commands(&server.url())[index]
            .replace(CATALOG_PATH, &format!("{CATALOG_PATH}{origin_suffix}"))
            .replace(RECEIVER_PATH, &format!("{RECEIVER_PATH}{origin_suffix}"));
        // Even this option shows no input.
        let mut command = project.build_command(&format!("{line} {options} --keep-bodies"));
        command.args(["--start", &start, "--header", &format!("X-Gate: {header}")]);
        let outputs =
            project.collect_outputs(command.env("HUBSPEC_PREVIOUS_SECRET", previous_secret));
        markers.assert_absent(&outputs);
        outputs.assert_result(1, "x-echo-0");
    }
}

#[test]
fn no_variable_is_shown_when_a_server_prints_it() {
    let mut markers = Markers::new();
    let project = Project::new();
    let server = project.start_server(|_| MockResponse::new(503, "").into());
    let url = server.url();
    for script in [
        "env | grep ^LEAK_",
        "env | grep ^LEAK_ | cut -d= -f2-",
        "cat .env",
    ] {
        let (start, _) = build_assigning_command(&mut markers, script);
        write_env_file(&project, &mut markers);
        let config = format!("[[provider]]\nspec-url = '{url}'\nstart = {}", json!(start));
        project.write_file("hubspec.toml", &config);
        for (line, has_start_option) in [
            (&*format!("provider {url}"), true),
            ("run", true),
            ("run", false),
        ] {
            let mut command = project.build_command(&format!("{line} --env-file .env"));
            command.args(has_start_option.then(|| format!("--start={start}")));
            let outputs = project.collect_outputs(&mut command);
            markers.assert_absent(&outputs);
            outputs.assert_result(2, "[redacted]");
        }
    }
}

#[test]
fn no_variable_is_shown_when_an_adapter_prints_it() {
    const REPLY: &str =
        r#"read -r _; echo '{"id":1,"result":{"name":"s","version":"1","ops":["call.verify"]}}'"#;
    const CRASH: &str = r#"id=1; while read -r _; do id=$((id + 1))
        printf '{"id":%s,"error":{"kind":"crashed","message":"no %s"}}\n' $id "$LEAK_A $LEAK_BARE"
    done"#;
    const LOG: &str = "env | grep ^LEAK_ | cut -d= -f2- >&2";

    let mut markers = Markers::new();
    let project = Project::new();
    for (script, exit_code) in [
        (LOG.to_owned(), 2),
        (format!("{REPLY}; read -r _; {LOG}"), 2),
        (format!("{REPLY}; {CRASH}"), 1),
    ] {
        project.write_file("adapter.sh", &script);
        write_env_file(&project, &mut markers);
        let (command_line, _) = build_assigning_command(&mut markers, "sh adapter.sh");
        let assignment = format!("LEAK_ENV={}", markers.generate_phrase("an argument of env"));
        let adapter = ["env", &assignment, "sh", "-c", &command_line];
        project.write_file(
            "hubspec.toml",
            &format!("[[sdk]]\nadapter = {}", json!(adapter)),
        );
        let options = "--env-file .env --only sdk.call-verify/accepts-correct";
        let mut direct = project.build_command(&format!("sdk {options}"));
        direct.arg("--").args(adapter);
        for mut command in [direct, project.build_command(&format!("run {options}"))] {
            let outputs = project.collect_outputs(&mut command);
            markers.assert_absent(&outputs);
            outputs.assert_result(exit_code, "[redacted]");
        }
        let outputs = project.collect_outputs(&mut project.build_command("run --target other"));
        markers.assert_absent(&outputs);
        outputs.assert_result(2, "the nearest is");
    }
}

/// Responses with business data, each with a new marker.
fn build_data_responses(markers: &mut Markers) -> Vec<MockResponse> {
    let templates = [
        (200, "application/json", r#"{"customer":{"name":"@"}}"#),
        (
            200,
            "application/json",
            r#"{"success":false,"message":"@"}"#,
        ),
        (200, "application/json", r#"{"@@example.com":{"error":1}}"#),
        (200, "application/json", r#"["@"]"#),
        (200, "application/json", r#""@""#),
        (200, "application/json", r#"{"name":"@","#),
        (200, "application/json", r#"Warning: @ in a.php: {"a":1}"#),
        (200, "application/yaml", "name: @\n"),
        (200, "text/csv", "id,name\n1,@\n"),
        (
            200,
            "text/html",
            "<html><title>@</title><body>@</body></html>",
        ),
        (302, "text/plain", "Redirecting to /login?user=@"),
        (401, "application/json", r#"{"error":"@ is not signed in"}"#),
        (404, "text/plain", "Cannot GET /@"),
        (
            500,
            "application/xml",
            "<error><password>@</password></error>",
        ),
        (500, "text/html", "<!doctype html><h1>DB_PASSWORD=@</h1>"),
    ];
    let build_response = |(status, media_type, template): (u16, &str, &str)| {
        let marker = markers.generate_token(template);
        let body = template.replace("@@", "@\0").replace('@', &marker);
        MockResponse::new(status, body.replace('\0', "@"))
            .with_header("content-type", media_type)
            .with_header("location", &format!("/login?user={marker}"))
            .with_header("x-customer", &marker)
    };
    templates.map(build_response).into()
}

#[test]
fn no_response_body_is_shown_by_default() {
    let mut markers = Markers::new();
    let project = Project::new();
    let catalog_site = Site::new("", Setup::new(Secret::new(common::SECRET)));
    for response in build_data_responses(&mut markers) {
        let tool_response = response.clone();
        let site = catalog_site.clone();
        let everywhere = project.start_server(move |_| response.clone().into());
        let behind_catalog = project.start_server(move |request| match request.path() {
            CATALOG_PATH => site.answer(request),
            _ => tool_response.clone().into(),
        });
        let [tools_line, ..] = list_live_commands(&behind_catalog.url());
        for line in list_live_commands(&everywhere.url())
            .iter()
            .chain([&tools_line])
        {
            let outputs = project.collect_outputs(&mut project.build_command(line));
            markers.assert_absent(&outputs);
            assert!(outputs.texts[0].1.contains("again"), "{}", outputs.command);
        }
    }
}

#[test]
fn keep_bodies_shows_the_marker_that_the_other_tests_search_for() {
    let mut markers = Markers::new();
    let project = Project::new();
    let response = build_data_responses(&mut markers).swap_remove(0);
    let server = project.start_server(move |_| response.clone().into());
    for line in list_live_commands(&server.url()) {
        let mut command = project.build_command(&format!("{line} --keep-bodies"));
        let outputs = project.collect_outputs(&mut command);
        outputs.assert_result(1, &markers.cores[0].1);
    }
}

/// Starts a provider whose tools give `body` to every request.
fn start_open_provider(project: &Project, body: String) -> hubspec_mock::Server {
    project.start_server(move |request| {
        let body = match request.path() {
            CATALOG_PATH => CATALOG.to_owned(),
            AUTHZ_PROBE_PATH => json!({"authorized": false}).to_string(),
            _ => body.clone(),
        };
        MockResponse::json(200, body).into()
    })
}

#[test]
fn no_private_value_is_shown() {
    let mut markers = Markers::new();
    let project = Project::new();
    for value in [
        markers.generate_phrase("a private phrase"),
        markers.generate_matching("a private number", "[2-9][0-9]{5}"),
        markers.generate_matching("a private name", "[QXZ][j-z]{5}"),
    ] {
        let server = start_open_provider(&project, encode_in_every_form(&value));
        let [line, ..] = list_live_commands(&server.url());
        let mut command = project.build_command(&format!("{line} --keep-bodies"));
        let arguments = format!("order_get={}", json!({"id": value}));
        command.args(["--private-value", &value, "--args", &arguments]);
        let outputs = project.collect_outputs(&mut command);
        markers.assert_absent(&outputs);
        outputs.assert_result(1, "/orders/[redacted]");
        outputs.assert_result(1, r#"--private-value "${HUBSPEC_PRIVATE_VALUE_1:?}""#);
    }
}

#[test]
fn no_output_of_the_state_command_is_shown() {
    let mut markers = Markers::new();
    let project = Project::new();
    let state = project.directory.path().join("state");
    let rows = ["the state", "the changed state"].map(|input| markers.generate_token(input));
    let site = Site::new("", Setup::new(Secret::new(common::SECRET)));
    // Each request for a refund changes the state, whether or not it verifies.
    let server = project.start_server({
        let (state, row) = (state.clone(), rows[1].clone());
        move |request| {
            if request.path() == "/refunds" {
                fs::write(&state, fs::read_to_string(&state).unwrap() + &row + "\n").unwrap();
            }
            site.answer(request)
        }
    });
    let line = format!(
        "provider {}{CATALOG_PATH} --subject u_42 --allow-call refund_request --only call.*",
        server.url()
    );
    for (script, exit_code) in [("cat state", 1), ("cat state; cat state >&2; exit 3", 2)] {
        fs::write(&state, format!("{}\n", rows[0])).unwrap();
        let (state_command, _) = build_assigning_command(&mut markers, script);
        let mut command = project.build_command(&line);
        let arguments = r#"refund_request={"order_id":"1001","amount":1}"#;
        command.args(["--state-command", &state_command, "--args", arguments]);
        let outputs = project.collect_outputs(&mut command);
        markers.assert_absent(&outputs);
        outputs.assert_result(exit_code, "--state-command");
    }
}
