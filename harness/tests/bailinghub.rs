//! `hubspec adapter bailinghub`, against a stand-in for the hub's admin and executor API.

mod common;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use common::{BINARY, hubspec, run};
use hubspec_mock::{Config, MockResponse, Request, Server, serve};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

const TOKEN: &str = "the-admin-token-of-the-hub";
/// Each list, and the field that is its key.
const KEYS: [(&str, &str); 7] = [
    ("chat-entries", "entry_key"),
    ("clients", "app_id"),
    ("credentials", "name"),
    ("executors", "executor_id"),
    ("routes", "route_key"),
    ("targets", "name"),
    ("tool-providers", "name"),
];

#[derive(Clone, Debug, Default, PartialEq)]
struct Tables {
    objects: BTreeMap<(String, String), Value>,
    /// The jobs that have not ended.
    jobs: Vec<Value>,
    pending: Vec<Value>,
}

struct FakeHub {
    tables: Arc<Mutex<Tables>>,
    server: Server,
    _runtime: Runtime,
    /// Where the adapters of one test keep their locks.
    directory: tempfile::TempDir,
}

struct Adapter(Child);

impl FakeHub {
    /// The hub already has objects of its own, with names that come close to the adapter's.
    fn start() -> Self {
        let mut tables = Tables::default();
        for (kind, key) in KEYS {
            for name in ["shop", "hubspec-demo", "hubspec-0123456789-x"] {
                let row = json!({ key: name, "name": name });
                tables.objects.insert((kind.into(), name.into()), row);
            }
        }
        tables
            .jobs
            .push(json!({"job_id": "theirs", "target": "shop", "claim_token": "t"}));
        tables
            .pending
            .push(json!({"id": 0, "job_id": "theirs", "provider": "shop"}));
        let (tables, runtime) = (Arc::new(Mutex::new(tables)), Runtime::new().unwrap());
        let served = tables.clone();
        let handle =
            move |request| std::future::ready(served.lock().unwrap().response(&request).into());
        Self {
            server: runtime.block_on(serve(Config::default(), handle)).unwrap(),
            tables,
            _runtime: runtime,
            directory: tempfile::tempdir().unwrap(),
        }
    }

    fn tables(&self) -> Tables {
        self.tables.lock().unwrap().clone()
    }

    fn command(&self, url: &str) -> Command {
        let mut command = hubspec(&["adapter", "bailinghub", url]);
        command
            .env("BAILING_TOKEN", TOKEN)
            .env("TMPDIR", self.directory.path());
        command
    }

    fn adapter(&self) -> Adapter {
        let mut command = self.command(&self.server.url());
        let piped = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut adapter = Adapter(piped.spawn().unwrap());
        assert_eq!(
            adapter.ask("hello", json!({"protocol": 1}))["result"]["version"],
            "0.3.4"
        );
        adapter
    }

    /// An adapter that has made one of each kind of object, and left a job running and an approval pending.
    fn busy_adapter(&self) -> Adapter {
        let (before, mut adapter) = (self.tables(), self.adapter());
        adapter.set_provider("p");
        let route = adapter.ask("route.create", json!({"route": "r"}))["result"]["route"].take();
        adapter.ask(
            "client.create",
            json!({"client": "c", "route": route, "callback_origin": "", "chat": true}),
        );
        let job = adapter.call("sent")["result"]["job_id"].take();
        adapter.ask(
            "job.play",
            json!({"job_id": job, "calls": [{"tool": "held", "args": {}}]}),
        );
        let after = self.tables();
        assert_eq!(after.objects.len(), before.objects.len() + 8);
        assert_eq!(
            (after.jobs.len(), after.pending.len()),
            (before.jobs.len() + 1, before.pending.len() + 1)
        );
        adapter
    }
}

impl Tables {
    fn response(&mut self, request: &Request) -> MockResponse {
        let mut body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let path: Vec<_> = request
            .path()
            .trim_start_matches("/admin/api")
            .split('/')
            .skip(1)
            .collect();
        let is_admin = request.header("authorization") == Some(&format!("Bearer {TOKEN}"));
        let id = format!("{:.32}", hubspec_system::random_hex().repeat(2));
        let json = match (request.method.as_str(), &path[..]) {
            ("GET", ["health"]) => json!({"app": {"version": "0.3.4"}}),
            ("POST", ["run"]) => {
                let route =
                    &self.objects[&("routes".into(), body["route"].as_str().unwrap().into())];
                let provider = &route["tools"]["sources"][0]["provider"];
                self.jobs
                    .push(json!({"job_id": id, "target": route["target"], "provider": provider}));
                json!({"job_id": id})
            }
            ("POST", ["jobs", job_id, "tools", "invoke"]) => match body["tool"].as_str().unwrap() {
                "sent" => json!({"status": 201, "ok": true}),
                "held" => {
                    let job = self
                        .jobs
                        .iter()
                        .find(|job| job["job_id"] == *job_id)
                        .unwrap();
                    let id = self.pending.len();
                    self.pending
                        .push(json!({"id": id, "job_id": job_id, "provider": job["provider"]}));
                    json!({"status": 0})
                }
                "limited" => json!({"status": 429, "governance_state": "rejected_before_dispatch"}),
                "timed-out" => {
                    json!({"status": 0, "ok": false, "governance_state": "reconciliation_required"})
                }
                "hidden" => json!({"status": 0, "text": "no such tool"}),
                _ => return MockResponse::error(500, "internal_error"),
            },
            _ if !is_admin => return MockResponse::error(401, "unauthorized"),
            ("POST", ["executor", "claim"]) => {
                let executor = body["executor_id"].as_str().unwrap().to_owned();
                self.objects
                    .insert(("executors".into(), executor), body.clone());
                let is_next = |job: &&mut Value| {
                    job["target"] == body["targets"][0] && job["claim_token"].is_null()
                };
                let job = self.jobs.iter_mut().find(is_next).map(|job| {
                    (job["claim_token"], job["tools"]) = (json!(id), json!({"tool_token": "t"}));
                    job.clone()
                });
                json!({"job": job})
            }
            ("POST", ["executor", "result"]) => {
                self.jobs.retain(|job| job["job_id"] != body["job_id"]);
                json!({})
            }
            ("GET", ["dispatch-status"]) => {
                json!({"leases": Vec::from_iter(self.jobs.iter().filter(|job| !job["claim_token"].is_null()))})
            }
            ("GET", ["runs", job_id, "audit"]) => {
                let held = self
                    .pending
                    .iter()
                    .filter(|it| it["job_id"] == job_id.replace('-', ""));
                let record = |it: &Value| json!({"event": "tool_approval_pending", "detail": {"approval_id": it["id"]}});
                held.map(record).collect()
            }
            ("GET", ["tool-approvals"]) => json!(self.pending),
            ("POST", ["tool-approvals", id, "deny"]) => {
                self.pending
                    .retain(|it| it["id"].as_u64() != id.parse().ok());
                json!({})
            }
            ("GET", [kind]) => self
                .objects
                .iter()
                .filter(|(key, _)| key.0 == *kind)
                .map(|(_, row)| row.clone())
                .collect(),
            ("POST", [kind]) => {
                if *kind == "chat-entries" && !body["allowed_origins"].is_array() {
                    return MockResponse::error(400, "allowed_origins is required");
                }
                if *kind == "routes" && body["tools"]["sources"][0]["allow"][0] == "rejected" {
                    return MockResponse::error(400, "no such scope");
                }
                body["entry_key"] = json!(id);
                let key = body[BTreeMap::from(KEYS)[kind]]
                    .as_str()
                    .unwrap()
                    .to_owned();
                self.objects.insert((kind.to_string(), key), body);
                json!({"token": "a-client-token", "entry_key": id})
            }
            ("DELETE", [kind, key]) => {
                json!(self.objects.remove(&(kind.to_string(), key.to_string())))
            }
            _ => return MockResponse::error(404, "not found"),
        };
        MockResponse::json(200, json.to_string())
    }
}

impl Adapter {
    /// The reply, or null if the adapter ends without one.
    fn ask(&mut self, op: &str, args: Value) -> Value {
        let request = json!({"id": 1, "op": op, "args": args});
        writeln!(self.0.stdin.as_mut().unwrap(), "{request}").unwrap();
        let mut line = String::new();
        BufReader::new(self.0.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        serde_json::from_str(&line).unwrap_or_default()
    }

    fn set_provider(&mut self, name: &str) -> Value {
        self.ask(
            "provider.set",
            json!({"provider": name, "secret": "s", "base_url": "", "spec_url": ""}),
        )
    }

    fn call(&mut self, tool: &str) -> Value {
        self.ask(
            "tool.call",
            json!({"provider": "p", "tool": tool, "args": {}, "job_id": "j"}),
        )
    }

    /// Closes the input, and gives the exit code and the log.
    fn finish(self) -> (Option<i32>, String) {
        let output = self.0.wait_with_output().unwrap();
        (
            output.status.code(),
            String::from_utf8(output.stderr).unwrap(),
        )
    }
}

#[test]
fn the_end_of_the_input_removes_all_that_was_made_and_nothing_else() {
    let hub = FakeHub::start();
    let before = hub.tables();
    assert_eq!(hub.busy_adapter().finish(), (Some(0), String::new()));
    assert_eq!(hub.tables(), before);
    assert_eq!(hub.directory.path().read_dir().unwrap().count(), 0);
}

#[cfg(unix)]
#[test]
fn a_signal_does_so_too() {
    for signal in ["-INT", "-TERM"] {
        let hub = FakeHub::start();
        let (before, mut adapter) = (hub.tables(), hub.busy_adapter());
        let _open_input = adapter.0.stdin.take();
        let kill = format!("kill {signal} {}", adapter.0.id());
        assert_eq!(run(Command::new("sh").args(["-c", &kill])).code, 0);
        assert_eq!(adapter.finish().0, Some(0));
        assert_eq!(hub.tables(), before);
    }
}

#[test]
fn a_new_run_removes_what_a_crash_left_and_spares_a_run_that_lives() {
    let hub = FakeHub::start();
    let (empty, living) = (hub.tables(), hub.busy_adapter());
    let (with_living, mut crashing) = (hub.tables(), hub.busy_adapter());
    crashing.0.kill().unwrap();
    crashing.finish();
    hub.adapter().finish();
    assert_eq!(hub.tables(), with_living);
    living.finish();
    assert_eq!(hub.tables(), empty);
}

#[test]
fn a_removed_provider_takes_its_own_jobs_and_routes_along() {
    let hub = FakeHub::start();
    let mut adapter = hub.adapter();
    let mut use_provider = |provider| {
        adapter.set_provider(provider);
        let call = json!({"provider": provider, "tool": "sent", "args": {}, "job_id": "j"});
        adapter.ask("tool.call", call);
        hub.tables()
    };
    let (with_one, with_both) = (use_provider("p"), use_provider("q"));
    assert_eq!(with_both.jobs.len(), with_one.jobs.len() + 1);
    let removed = adapter.ask("provider.remove", json!({"provider": "q"}));
    assert_eq!(removed["result"], json!({}));
    assert_eq!(hub.tables(), with_one);
    adapter.finish();
}

#[test]
fn a_call_is_told_apart_as_sent_held_rejected_or_crashed() {
    let hub = FakeHub::start();
    let mut adapter = hub.adapter();
    let sent = adapter.call("sent")["result"].take();
    assert_eq!(
        (&sent["outcome"], &sent["status"]),
        (&json!("sent"), &json!(201))
    );
    assert_eq!(
        adapter.call("held")["result"]["outcome"],
        "approval_required"
    );
    assert_eq!(adapter.call("hidden")["error"]["kind"], "refused");
    assert_eq!(adapter.call("limited")["error"]["kind"], "refused");
    let unknown = adapter.call("timed-out")["result"].take();
    assert_eq!(
        (&sent["ok"], &unknown["ok"], &unknown["status"]),
        (&json!(true), &json!(false), &Value::Null)
    );
    assert_eq!(adapter.call("throws")["error"]["kind"], "crashed");
    assert_eq!(adapter.call("sent")["result"]["job_id"], sent["job_id"]);
    assert_eq!(
        adapter.set_provider("../shop")["error"]["kind"],
        "unsupported"
    );
    adapter.finish();
}

#[test]
fn a_missing_endpoint_ends_the_adapter_and_is_no_verdict() {
    let hub = FakeHub::start();
    let (before, mut adapter) = (hub.tables(), hub.adapter());
    adapter.set_provider("p");
    assert_eq!(
        adapter.ask("catalog.refresh", json!({"provider": "p"})),
        Value::Null
    );
    let (code, log) = adapter.finish();
    assert!(
        code == Some(2) && log.contains("it has no POST /admin/api/tool-providers/"),
        "{log}"
    );
    assert_eq!(hub.tables(), before);
}

#[test]
fn a_hub_that_cannot_be_driven_is_exit_2_with_one_message() {
    let hub = FakeHub::start();
    let (url, provider) = (hub.server.url(), common::Server::mock());
    let closed = FakeHub::start().server.url();
    for (url, token, message) in [
        (&*url, "another-token", "refuses BAILING_TOKEN"),
        (&url, "", "set BAILING_TOKEN"),
        (&url, "a-token\n", "a line break"),
        (&closed, TOKEN, "does not respond"),
        (&provider.url, TOKEN, "is no BailingHub"),
        ("http://hub.invalid", TOKEN, "is not on loopback"),
        ("ftp://127.0.0.1", TOKEN, "must be http: or https:"),
    ] {
        let ran = run(hub.command(url).env("BAILING_TOKEN", token));
        assert_eq!((ran.code, ran.stderr.lines().count()), (2, 1), "{ran:?}");
        assert!(ran.stderr.contains(message), "{ran:?}");
    }
    let mut whole = hubspec(&["hub", "--", BINARY, "adapter", "bailinghub", &url]);
    let ran = run(whole.env("BAILING_TOKEN", "another-token"));
    assert_eq!(
        (
            ran.code,
            ran.stderr.matches("BAILING_TOKEN").count(),
            &*ran.stdout
        ),
        (2, 1, "")
    );
}

#[test]
fn a_route_that_the_hub_rejects_is_no_rejection_of_the_call() {
    let hub = FakeHub::start();
    let mut adapter = hub.adapter();
    let call =
        json!({"provider": "p", "tool": "sent", "args": {}, "job_id": "j", "scopes": ["rejected"]});
    assert_eq!(adapter.ask("tool.call", call), Value::Null);
    let (code, log) = adapter.finish();
    assert!(code == Some(2) && log.contains("no such scope"), "{log}");
}

#[test]
fn an_update_keeps_the_other_fields_of_a_client() {
    let hub = FakeHub::start();
    let mut adapter = hub.busy_adapter();
    adapter.ask("client.update", json!({"client": "c", "enabled": false}));
    adapter.ask(
        "client.update",
        json!({"client": "c", "rotate_token": true}),
    );
    let mut rows = hub.tables().objects.into_values();
    let client = rows.find(|row| row["rotate_token"] == true).unwrap();
    assert_eq!(client["enabled"], false);
    assert!(
        client["allowed_routes"][0]
            .as_str()
            .unwrap()
            .ends_with("-r")
    );
    adapter.finish();
}

#[test]
fn only_a_hub_that_the_adapter_has_started_is_restarted() {
    let hub = FakeHub::start();
    let mut adapter = hub.adapter();
    assert_eq!(
        adapter.ask("hub.restart", json!({}))["error"]["kind"],
        "unsupported"
    );
    adapter.finish();
    let closed = FakeHub::start().server.url();
    for (url, command, message) in [
        (hub.server.url(), "sleep 60", "a server already responds"),
        (
            closed,
            "echo no database for $BAILING_TOKEN; exit 3",
            "no database",
        ),
    ] {
        let ran = run(hub.command(&url).args(["--start", command]));
        assert_eq!(ran.code, 2, "{ran:?}");
        assert!(
            ran.stderr.contains(message) && !ran.stderr.contains(TOKEN),
            "{ran:?}"
        );
    }
}
