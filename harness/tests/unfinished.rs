//! However a run ends, its reports hold the results so far, and never those of an earlier run.
#![cfg(unix)]

mod common;

use std::fs;
use std::net::TcpListener;
use std::process::{Child, Stdio};

use common::{hubspec, run};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

const REPORTS: [&str; 6] = ["json", "junit", "html", "markdown", "badge", "sarif"];
const EARLIER: &str = "an earlier run: certified";

/// A directory with a report of an earlier run in every format.
fn used_directory() -> TempDir {
    let directory = TempDir::new().unwrap();
    for name in REPORTS {
        fs::write(directory.path().join(name), EARLIER).unwrap();
    }
    fs::write(
        directory.path().join("tools.json"),
        r#"{"openapi": "3.1.0", "paths": {}}"#,
    )
    .unwrap();
    directory
}

fn command(directory: &TempDir, line: &str) -> std::process::Command {
    let mut command = hubspec(&line.split(' ').collect::<Vec<_>>());
    command
        .args(REPORTS.map(|name| format!("--{name}={name}")))
        .current_dir(directory);
    command
}

/// The JSON report, once every format is seen to be new.
fn unfinished_report(directory: &TempDir) -> Value {
    let read = |name: &str| fs::read_to_string(directory.path().join(name)).unwrap();
    assert!(REPORTS.iter().all(|name| read(name) != EARLIER));
    let report: Value = serde_json::from_str(&read("json")).unwrap();
    assert_eq!([&report["passed"], &report["certified"]], [false, false]);
    report
}

fn signal(mut child: Child, signal: Signal) -> Option<i32> {
    kill_process(Pid::from_child(&child), signal).unwrap();
    child.wait().unwrap().code()
}

#[test]
fn every_kind_of_exit_2_replaces_the_reports() {
    for (line, reason) in [
        ("lint missing.json", "cannot read missing.json"),
        ("lint tools.json --only nothing", "matches no rule"),
        (
            "lint tools.json --baseline missing.json",
            "cannot read missing.json",
        ),
        (
            "lint tools.json --write-baseline no/such",
            "cannot write no/such",
        ),
        (
            "lint tools.json --env-file missing.env",
            "cannot read missing.env",
        ),
        (
            "provider http://127.0.0.1:1/ --secret-env NO_SUCH_VARIABLE",
            "no secret",
        ),
        ("sdk --adapter-timeout 0", "--adapter-timeout"),
        ("run", "there is no hubspec.toml"),
        ("report missing.json", "cannot read missing.json"),
    ] {
        let directory = used_directory();
        let ran = run(&mut command(&directory, line));
        assert_eq!(
            (ran.code, ran.stderr.matches(reason).count()),
            (2, 1),
            "{ran:?}"
        );
        let report = unfinished_report(&directory);
        assert!(
            report["aborted"].as_str().unwrap().contains(reason),
            "{line}"
        );
    }
}

#[test]
fn an_error_keeps_earlier_results_and_what_the_user_stored() {
    let directory = used_directory();
    let line = "lint tools.json missing.json --write-baseline baseline.json";
    assert_eq!(run(&mut command(&directory, line)).code, 2);
    let report = unfinished_report(&directory);
    assert_eq!(report["targets"][0]["results"][0]["outcome"], "pass");
    assert!(!directory.path().join("baseline.json").exists());

    let saved = fs::read(directory.path().join("json")).unwrap();
    assert_eq!(
        run(&mut command(&directory, "report json missing.json")).code,
        2
    );
    assert_eq!(fs::read(directory.path().join("json")).unwrap(), saved);
}

#[test]
fn an_interrupted_run_reports_the_results_so_far() {
    for interruption in [Signal::INT, Signal::TERM] {
        let directory = used_directory();
        let fifo = directory.path().join("fifo");
        run(std::process::Command::new("mkfifo").arg(&fifo));
        let mut command = command(&directory, "lint tools.json fifo");
        let child = command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        // This returns when hubspec has come to its second file. Reading that then blocks its thread.
        let _writer = fs::File::create(&fifo).unwrap();
        assert_eq!(signal(child, interruption), Some(2));
        let report = unfinished_report(&directory);
        assert_eq!(report["aborted"], "interrupted");
        assert_eq!(report["targets"][0]["results"][0]["outcome"], "pass");
        assert_eq!(report["targets"][1]["name"], "fifo");
    }
}

#[test]
fn a_run_that_is_interrupted_while_it_reads_its_settings_replaces_the_reports() {
    for line in [
        "run fifo",
        "lint tools.json --env-file fifo",
        "lint tools.json --baseline fifo",
        "report missing.json --env-file fifo",
    ] {
        let directory = used_directory();
        let fifo = directory.path().join("fifo");
        run(std::process::Command::new("mkfifo").arg(&fifo));
        let mut command = command(&directory, line);
        let child = command.stderr(Stdio::null()).spawn().unwrap();
        let _writer = fs::File::create(&fifo).unwrap();
        assert_eq!(signal(child, Signal::INT), Some(2), "{line}");
        assert_eq!(unfinished_report(&directory)["aborted"], "interrupted");
    }
}

#[test]
fn a_command_without_reports_is_ended_by_a_signal() {
    let directory = TempDir::new().unwrap();
    let fifo = directory.path().join("fifo");
    run(std::process::Command::new("mkfifo").arg(&fifo));
    let child = hubspec(&["diagnose"]).arg(&fifo).spawn().unwrap();
    let _writer = fs::File::create(&fifo).unwrap();
    assert_eq!(signal(child, Signal::TERM), None);
}

#[test]
fn a_killed_run_leaves_no_earlier_verdict() {
    let directory = used_directory();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let line = format!("provider http://{}/", silent.local_addr().unwrap());
    let child = command(&directory, &line).spawn().unwrap();
    let _request = silent.accept().unwrap();
    assert_eq!(signal(child, Signal::KILL), None);
    assert_eq!(
        unfinished_report(&directory)["aborted"],
        "the run has not finished"
    );
}
