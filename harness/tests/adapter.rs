//! Whole suites through the adapter protocol, and the schema of what is said.

mod common;

use std::collections::{BTreeMap, BTreeSet};

use common::{BINARY, hubspec, repository, run};
use hubspec_cases::ops;
use serde_json::{Value, json};

fn outcomes(report: &Value) -> Vec<(Value, Value)> {
    let results = report["targets"][0]["results"].as_array().unwrap();
    results
        .iter()
        .map(|result| (result["id"].clone(), result["outcome"].clone()))
        .collect()
}

/// Runs a suite with and without the adapter, and checks every line of the traffic against the schema.
fn agrees_through_the_adapter(kind: &str, filters: &[&str], all_ops: &[&str]) {
    let directory = tempfile::tempdir().unwrap();
    let command = [&[kind, "--json", "-"], filters].concat();
    let script = r#"tee "$2/requests" | "$0" adapter "$1" | tee "$2/replies""#;
    let adapted = run(hubspec(&command)
        .args(["--", "sh", "-c", script, BINARY, kind])
        .arg(directory.path()));
    assert_eq!(adapted.code, 0, "{}", adapted.stderr);
    assert_eq!(
        outcomes(&adapted.report()),
        outcomes(&run(&mut hubspec(&command)).report())
    );

    let lines = |name| -> Vec<Value> {
        let text = std::fs::read_to_string(directory.path().join(name)).unwrap();
        text.lines().map(|line| line.parse().unwrap()).collect()
    };
    let (requests, replies) = (lines("requests"), lines("replies"));
    let message = jsonschema::validator_for(&schema()).unwrap();
    for line in requests.iter().chain(&replies) {
        assert_eq!(
            message.validate(line).map_err(|error| error.to_string()),
            Ok(())
        );
    }
    let op_of: BTreeMap<_, _> = requests
        .iter()
        .map(|line| (line["id"].as_u64(), line["op"].as_str().unwrap()))
        .collect();
    let used: BTreeSet<_> = op_of.values().copied().collect();
    assert_eq!(used, all_ops.iter().copied().chain(["hello"]).collect());
    for op in used {
        let result = json!({"$defs": schema()["$defs"], "$ref": format!("#/$defs/{op}.result")});
        let result = jsonschema::validator_for(&result).unwrap();
        for reply in replies
            .iter()
            .filter(|reply| op_of[&reply["id"].as_u64()] == op && reply["error"].is_null())
        {
            assert!(result.is_valid(&reply["result"]), "{op}: {reply}");
        }
    }
}

fn schema() -> Value {
    std::fs::read_to_string(repository().join("schemas/adapter.schema.json"))
        .unwrap()
        .parse()
        .unwrap()
}

#[test]
fn the_sdk_gives_the_same_results_through_its_adapter() {
    agrees_through_the_adapter("sdk", &[], ops::sdk::NAMES);
}

#[test]
fn the_hub_gives_the_same_results_through_its_adapter() {
    // These cases use every op. The large tables say nothing more about the protocol.
    let cases = [
        "hub.keeps-cache/first-refresh",
        "hub.inline",
        "hub.call-subject",
        "hub.call-approval/not-json",
        "hub.v2-rotation",
        "hub.v2-at-rest",
        "hub.v2-audit",
        "hub.v2-egress",
        "hub.approval-once",
        "hub.ticket",
        "hub.authz-probe",
        "hub.durability/accepted-job",
        "hub.api-revocation",
        "hub.call-audit",
    ];
    agrees_through_the_adapter(
        "hub",
        &cases.map(|case| ["--only", case]).concat(),
        &[ops::hub::NAMES, ops::server::NAMES, ops::reliability::NAMES].concat(),
    );
}

#[test]
fn each_provider_is_removed_after_its_last_op_and_no_response_to_that_counts() {
    let ops = [ops::hub::NAMES, &["provider.remove"]].concat();
    let hello = json!({"id": 1, "result": {"name": "tidy", "version": "1", "ops": ops, "concurrent": true}});
    let log = tempfile::NamedTempFile::new().unwrap();
    // The reference hub responds `unsupported` to the op.
    let script = r#"read -r _; echo "$1"; tee "$2" | "$0" adapter hub"#;
    let mut command = hubspec(&["hub", "--only", "hub.keeps-cache/another-provider", "--"]);
    command.args(["sh", "-c", script, BINARY, &hello.to_string()]);
    assert_eq!(run(command.arg(log.path())).code, 0);
    let mut ops_by_provider = BTreeMap::<_, Vec<_>>::new();
    for line in std::fs::read_to_string(log.path()).unwrap().lines() {
        let request: Value = line.parse().unwrap();
        assert!(jsonschema::is_valid(&schema(), &request), "{line}");
        let ops = ops_by_provider.entry(request["args"]["provider"].to_string());
        ops.or_default().push(request["op"].clone());
    }
    // The case has two providers, and each of its four controls has one.
    assert_eq!(ops_by_provider.len(), 6);
    for ops in ops_by_provider.values() {
        let removal = ops.iter().position(|op| op == "provider.remove");
        assert_eq!(removal, Some(ops.len() - 1), "{ops:?}");
    }
}

#[test]
fn the_schema_rejects_what_the_protocol_does() {
    let message = jsonschema::validator_for(&schema()).unwrap();
    for line in [
        json!({"id": 1}),
        json!({"id": "1", "result": {}}),
        json!({"id": 1, "error": {"kind": "oops"}}),
        json!({"id": 1, "op": "ticket.sign", "args": {"token": "t"}}),
        json!({"id": 1, "op": "no.such", "args": {}}),
    ] {
        assert!(!message.is_valid(&line), "{line}");
    }
}

/// The report of our own SDK behind a `hello` that offers only these ops.
fn offering(offers: impl Fn(&str) -> bool) -> hubspec_reports::Report {
    let ops: Vec<_> = ops::sdk::NAMES.iter().filter(|op| offers(op)).collect();
    let hello = json!({"id": 1, "result": {"name": "partial", "version": "1", "ops": ops, "concurrent": true}});
    let script = r#"read -r _; echo "$1"; exec "$0" adapter sdk"#;
    let ran = run(&mut hubspec(&[
        "sdk",
        "--json",
        "-",
        "--",
        "sh",
        "-c",
        script,
        BINARY,
        &hello.to_string(),
    ]));
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    serde_json::from_str(&ran.stdout).unwrap()
}

#[test]
fn a_profile_is_proven_only_by_all_of_its_ops() {
    let proven = |report: &hubspec_reports::Report| {
        let results = &report.targets[0].results;
        ["bailing", "kanyman-v2"]
            .map(|profile| !results.iter().any(|r| r.profile == profile && r.unproven))
    };
    assert_eq!(proven(&offering(|op| op.starts_with("v2."))), [false, true]);
    assert_eq!(
        proven(&offering(|op| !op.starts_with("v2."))),
        [true, false]
    );
    let neither = offering(|op| !matches!(op, "client.send" | "v2.sign"));
    assert_eq!(
        (proven(&neither), neither.certified),
        ([false, false], false)
    );
    assert_eq!(neither.targets[0].uncovered, ["client.send", "v2.sign"]);
}

#[test]
fn a_hub_without_the_ops_of_a_server_lacks_that_profile_and_fails_nothing() {
    let hello = json!({"id": 1, "result": {"name": "old", "version": "1", "ops": ops::hub::NAMES, "concurrent": true}});
    let script = r#"read -r _; echo "$1"; exec "$0" adapter hub"#;
    let mut command = hubspec(&["hub", "--json", "-", "--only", "hub.inline"]);
    for rule in hubspec_cases::hub::server::RULES {
        command.args(["--only", rule.id]);
    }
    let ran = run(command.args(["--", "sh", "-c", script, BINARY, &hello.to_string()]));
    assert_eq!(
        (ran.code, ran.rules_with("pass")),
        (0, vec!["hub.inline".to_owned()])
    );
    assert_eq!(ran.rules_with("skip").len(), 11);
}

#[test]
fn the_served_adapter_responds_to_what_came_before_a_bad_line() {
    let script = r#"printf '{"id":4,"op":"nope"}\nnonsense\n' | "$0" adapter sdk"#;
    let ran = run(std::process::Command::new("sh").args(["-c", script, BINARY]));
    assert_eq!(
        (ran.code, &ran.report()["error"]["kind"]),
        (2, &json!("unsupported"))
    );
    assert!(ran.stderr.contains("one line of JSON"), "{}", ran.stderr);
}

#[test]
fn a_failed_set_up_is_an_error_and_is_never_baselined() {
    // Requests for the op `$1` get an error of the kind `$2`. The reference hub serves all others.
    let script = r#"exec 3>&1
        while read -r line; do
            case $line in
                *"\"op\":\"$1\""*) id=${line#*:}; echo "{\"id\":${id%%,*},\"error\":{\"kind\":\"$2\"}}" >&3 ;;
                *) printf '%s\n' "$line" ;;
            esac
        done | "$0" adapter hub"#;
    for (op, kind, case) in [
        ("client.create", "refused", "hub.ticket"),
        ("route.create", "crashed", "hub.api-ownership"),
        ("provider.set", "refused", "hub.call-no-redirect"),
    ] {
        let directory = tempfile::tempdir().unwrap();
        let baseline = directory.path().join("baseline.json");
        let mut command = hubspec(&["hub", "--json", "-", "--only", case, "--write-baseline"]);
        command.arg(&baseline);
        let ran = run(command.args(["--", "sh", "-c", script, BINARY, op, kind]));
        assert_eq!(ran.code, 2, "{op}");
        let outcomes = outcomes(&ran.report());
        assert!(outcomes.iter().all(|(_, it)| it == "error"), "{outcomes:?}");
        let written = std::fs::read_to_string(baseline).unwrap_or_default();
        assert!(!written.contains(case), "{written}");
    }
}

#[test]
fn a_hub_without_the_reliability_ops_lacks_only_that_profile() {
    let ops = [ops::hub::NAMES, ops::server::NAMES].concat();
    let hello =
        json!({"id": 1, "result": {"name": "old", "version": "1", "ops": ops, "concurrent": true}});
    let script = r#"read -r _; echo "$1"; exec "$0" adapter hub"#;
    let mut command = hubspec(&["hub", "--json", "-", "--only", "hub.call-approval/not-json"]);
    command.args(["--only", "hub.call-approval/plain-call"]);
    for rule in hubspec_cases::hub::server::reliability::RULES {
        command.args(["--only", rule.id]);
    }
    let ran = run(command.args(["--", "sh", "-c", script, BINARY, &hello.to_string()]));
    let report: hubspec_reports::Report = serde_json::from_str(&ran.stdout).unwrap();
    let profiles = report.targets[0].profiles.iter();
    let standings = Vec::from_iter(profiles.map(|it| (&*it.name, it.standing)));
    assert_eq!(
        standings,
        [
            ("bailing", hubspec_reports::Standing::Passed),
            ("bailing-reliability", hubspec_reports::Standing::Absent)
        ]
    );
}

#[test]
fn cases_that_restart_the_hub_run_one_after_the_other() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut command = hubspec(&["hub", "--only", "hub.durability/*ed-approval"]);
    let script = r#"tee "$1" | "$0" adapter hub"#;
    let ran = run(command
        .args(["--", "sh", "-c", script, BINARY])
        .arg(log.path()));
    assert_eq!(ran.code, 0, "{}", ran.stdout);
    let requests = std::fs::read_to_string(log.path()).unwrap();
    let requests = requests.lines().map(|line| line.parse::<Value>().unwrap());
    // Each of the two cases makes one client, and then restarts the hub.
    let ops = Vec::from_iter(requests.map(|request| request["op"].clone()));
    let ops = Vec::from_iter(
        ops.iter()
            .filter(|op| *op == "client.create" || *op == "hub.restart"),
    );
    assert_eq!(
        json!(ops[ops.len() - 3..]),
        json!(["hub.restart", "client.create", "hub.restart"])
    );
}
