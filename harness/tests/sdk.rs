//! `hubspec sdk` through an adapter process: its environment, and the profiles that its ops are certified for.

mod common;

use common::{BINARY, hubspec, run};
use serde_json::{Value, json};

/// Runs `script` as the adapter. In it, `$0` is the `hubspec` binary and `$1` is `hello`, as a reply.
fn run_adapter(options: &[&str], script: &str, hello: Value) -> Value {
    let reply = json!({"id": 1, "result": hello}).to_string();
    let mut command = hubspec(&["sdk", "--json", "-"]);
    command.env("TZ", "UTC").args(options);
    run(command.args(["--", "sh", "-c", script, BINARY, &reply])).report()
}

/// Returns `certified`, and the standings of `bailing` and `bailing-client`, for the reference SDK with only `ops`.
fn get_standings(ops: &[&str]) -> Value {
    let hello = json!({"name": "client", "version": "1", "ops": ops, "concurrent": true});
    let report = run_adapter(&[], r#"read -r _; echo "$1"; exec "$0" adapter sdk"#, hello);
    let profiles = report["profiles"].as_array().unwrap();
    let get_standing = |name| &profiles.iter().find(|it| it["name"] == name).unwrap()["standing"];
    json!([
        report["certified"],
        get_standing("bailing"),
        get_standing("bailing-client")
    ])
}

#[test]
fn a_client_needs_run_and_job_and_may_have_send() {
    let certified = json!([true, "absent", "certified"]);
    assert_eq!(get_standings(&["client.run", "client.job"]), certified);
    assert_eq!(
        get_standings(&["client.run", "client.job", "client.send"]),
        certified
    );
    assert_eq!(
        get_standings(&["client.run"]),
        json!([false, "absent", "partial"])
    );
    assert_eq!(
        get_standings(&["client.run", "client.job", "call.sign"]),
        json!([false, "partial", "certified"])
    );
}

#[test]
fn the_adapter_runs_in_a_time_zone_other_than_utc() {
    let script = r#"read -r _; echo "$1" | sed "s/OFFSET/$(date +%z)/"; exec "$0" adapter sdk"#;
    let hello = json!({"name": "clock", "version": "OFFSET", "ops": ["call.sign"]});
    let report = run_adapter(&["--only", "sdk.call-sign/generated-1"], script, hello);
    let utc_offset = report["targets"][0]["version"].as_str().unwrap();
    assert!(matches!(utc_offset, "-0800" | "-0700"), "{utc_offset}");
}
