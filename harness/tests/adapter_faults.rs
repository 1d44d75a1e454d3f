//! Adapters that are really broken, slow or unusual, as shell scripts.

#![cfg(unix)]

mod common;

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};
use std::time::Duration;

use common::{Ran, hubspec, run};
use futures_util::future::join_all;
use hubspec::targets::source::{AdapterSettings, Source};
use hubspec_cases::CaseInfo;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

/// `next` reads a request and its id, `reply` responds to it, and `hello` does both for the first one.
const PRELUDE: &str = r#"
next() { read -r line || exit 0; id=${line#*:}; id=${id%%,*}; }
reply() { printf '{"id":%s,"result":%s}\n' "$id" "$1"; }
hello() { next; reply '{"name":"script","version":"1","ops":["call.verify"]'"$1"'}'; }
"#;

fn script(body: &str) -> Vec<String> {
    vec!["sh".into(), "-c".into(), format!("{PRELUDE}{body}")]
}

fn check(timeout: &str, body: &str) -> Ran {
    run(hubspec(&[
        "sdk",
        "--json",
        "-",
        "--jobs",
        "1",
        "--adapter-timeout",
        timeout,
        "--",
    ])
    .args(script(body)))
}

fn messages(ran: &Ran, outcome: &str) -> Vec<String> {
    let report = ran.report();
    let results = report["targets"][0]["results"].as_array().unwrap().iter();
    results
        .filter(|r| r["outcome"] == outcome)
        .map(|r| r["message"].as_str().unwrap().to_owned())
        .collect()
}

/// The adapter responds to one case, logs a line, and then does `fault`.
fn breaks_midway(timeout: &str, fault: &str, cause: &str) {
    let ran = check(
        timeout,
        &format!(r#"hello; next; reply '{{"valid":true}}'; next; echo last-words >&2; {fault}"#),
    );
    assert_eq!(ran.code, 2, "{fault}");
    assert_eq!(messages(&ran, "pass").len(), 1, "{fault}");
    let mut errors = messages(&ran, "error");
    errors.retain(|message| !message.contains("in another case"));
    assert!(
        matches!(&errors[..], [one] if one.contains(cause) && one.ends_with("last-words")),
        "{errors:?}"
    );
}

#[test]
fn a_breach_is_named_once_and_earlier_results_are_kept() {
    for (fault, cause) in [
        ("exit 3", "exited (exit status: 3)"),
        ("kill -9 $$", "exited (signal: 9"),
        ("sleep 600 & exit 4", "exited (exit status: 4)"),
        ("exec >&-; sleep 600", "closed its standard output"),
        ("echo Verifying; sleep 600", "Send logs to standard error"),
        ("id=99; reply {}; sleep 600", "wrong id"),
        ("exec cat /dev/zero", "endless line"),
    ] {
        breaks_midway("60", fault, cause);
    }
}

#[test]
fn silence_is_told_from_a_missing_flush_or_newline() {
    let faults = [
        ("sleep 600", "It hangs"),
        ("cat >/dev/null; reply {}", "did when its input was closed"),
        (
            r#"printf '{"id":3,"result":{}}'; cat >/dev/null; exit"#,
            "with a newline",
        ),
    ];
    std::thread::scope(|scope| {
        faults.map(|(fault, cause)| drop(scope.spawn(move || breaks_midway("4", fault, cause))))
    });
}

#[test]
fn an_adapter_that_does_not_start_gets_one_message() {
    let missing = run(&mut hubspec(&["sdk", "--", "./no-such-adapter"]));
    for (ran, words) in [
        (missing, ["could not be started", "no-such-adapter"]),
        (
            check("60", r"printf 'Import\033[2JError\n' >&2; exit 1"),
            ["exited", "Import\u{fffd}[2JError"],
        ),
        (
            check("60", "next; reply '{}'; sleep 600"),
            ["`hello`", "missing field `name`"],
        ),
        (
            check("60", "cat"),
            ["`hello`", "neither `result` nor `error`"],
        ),
        (check("0", ""), ["--adapter-timeout", "above 0"]),
    ] {
        assert_eq!(
            (ran.code, ran.stderr.matches("hubspec:").count()),
            (2, 1),
            "{ran:?}"
        );
        assert!(
            words.iter().all(|word| ran.stderr.contains(word)),
            "{ran:?}"
        );
    }
}

#[test]
fn an_adapter_that_stops_reading_is_named() {
    let ran = check(
        "60",
        r#"next; exec <&-; reply '{"name":"s","version":"1","ops":["call.verify"]}'; sleep 600"#,
    );
    assert_eq!(ran.code, 2);
    assert!(
        messages(&ran, "error")[0].contains("stopped reading"),
        "{:?}",
        messages(&ran, "error")[0]
    );
}

#[test]
fn noise_is_tolerated_and_the_secret_is_withheld() {
    let body = r#"
        head -c 5000000 /dev/zero >&2; printf '\357\273\277'; hello ',"limits":null,"extra":1'
        next; valid=true; [ -z "$HUBSPEC_SECRET" ] || valid=false
        printf '\r\n{"id":%s,"error":null,"result":{"valid":%s,"ms":2}}\r\n' "$id" $valid; next"#;
    let ran = run(
        hubspec(&["sdk", "--only", "sdk.call-verify/accepts-correct", "--"]).args(script(body)),
    );
    assert_eq!(ran.code, 0, "{ran:?}");
}

/// A grandchild holds a FIFO open, so the FIFO ends exactly when that process does.
#[test]
fn no_grandchild_outlives_hubspec() {
    let check_ending = |signal: Option<Signal>| {
        let directory = tempfile::tempdir().unwrap();
        let fifo = directory.path().join("alive");
        assert!(
            Command::new("mkfifo")
                .arg(&fifo)
                .status()
                .unwrap()
                .success()
        );
        let response = if signal.is_some() {
            "wait"
        } else {
            r#"read -r _ <"$0.go"; reply '{"valid":true}'; wait"#
        };
        assert!(
            Command::new("mkfifo")
                .arg(fifo.with_extension("go"))
                .status()
                .unwrap()
                .success()
        );
        let body = format!(
            r#"hello; next; (trap '' INT TERM HUP; echo up; exec sleep 600) >"$0" 2>&- & {response}"#
        );
        let mut command = hubspec(&["sdk", "--only", "sdk.call-verify/accepts-correct", "--"]);
        let mut child = command
            .args(script(&body))
            .arg(&fifo)
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        let mut alive = BufReader::new(std::fs::File::open(&fifo).unwrap());
        alive.read_line(&mut String::new()).unwrap();
        match signal {
            Some(signal) => kill_process(Pid::from_child(&child), signal).unwrap(),
            None => std::fs::write(fifo.with_extension("go"), "\n").unwrap(),
        }
        let code = signal.map_or(Some(0), |signal| (signal != Signal::KILL).then_some(2));
        assert_eq!(child.wait().unwrap().code(), code);
        let (ended, end) = std::sync::mpsc::channel();
        std::thread::spawn(move || ended.send(alive.read_to_end(&mut Vec::new()).is_ok()));
        assert_eq!(
            end.recv_timeout(Duration::from_secs(30)),
            Ok(true),
            "{signal:?}"
        );
    };
    // The grandchild ignores SIGTERM, so each signal takes the whole grace period.
    let signals = [
        None,
        Some(Signal::INT),
        Some(Signal::TERM),
        Some(Signal::KILL),
    ];
    std::thread::scope(|scope| {
        signals.map(|signal| drop(scope.spawn(move || check_ending(signal))))
    });
}

async fn open(body: &str, timeout: f64) -> Source {
    let settings = AdapterSettings {
        adapter: script(body),
        adapter_timeout: Some(timeout),
    };
    Source::open(&settings, || unreachable!()).await.unwrap()
}

fn slow_case() -> CaseInfo {
    CaseInfo {
        slow: true,
        ..CaseInfo::new(hubspec_cases::sdk::RULES[0], "slow")
    }
}

#[tokio::test]
async fn slow_cases_get_a_process_each_up_to_the_limit() {
    for (hello, limit) in [(r#"',"max_copies":3'"#, 3), ("", 56)] {
        let source = open(
            &format!("hello {hello}; while next; do reply $$; done"),
            60.0,
        )
        .await;
        let mut leases = join_all((0..limit).map(|_| source.lease(&slow_case()))).await;
        let pids = join_all(
            leases
                .iter()
                .flatten()
                .map(|lease| lease.call("pid", json!({}))),
        )
        .await;
        let pids: Vec<Value> = pids.into_iter().flatten().collect();
        assert_eq!(
            pids.iter().collect::<std::collections::HashSet<_>>().len(),
            limit
        );
        let mut one_more = source.lease(&slow_case());
        assert!(
            tokio::time::timeout(Duration::from_millis(300), &mut one_more)
                .await
                .is_err()
        );
        drop(leases.pop());
        assert_eq!(
            one_more
                .await
                .unwrap()
                .call("pid", json!({}))
                .await
                .as_ref(),
            Ok(&pids[limit - 1])
        );
    }
}

#[tokio::test]
async fn time_in_the_queue_is_not_the_ops_time() {
    let source = open("hello; while next; do sleep 0.5; reply '[]'; done", 4.0).await;
    let lease = source.lease(&slow_case()).await.unwrap();
    let outcomes = join_all((0..10).map(|_| lease.call("wait", json!({})))).await;
    assert_eq!(outcomes, vec![Ok(json!({})); 10]);
}

#[tokio::test]
async fn a_concurrent_adapter_may_respond_in_any_order() {
    let body = r#"hello ',"concurrent":true'; next; first=$id; one=$line; next; reply "$line"; id=$first; reply "$one"; next"#;
    let lease = open(body, 60.0).await.lease(&slow_case()).await.unwrap();
    let (a, b) = tokio::join!(lease.call("a", json!({})), lease.call("b", json!({})));
    assert_eq!([&a.unwrap()["op"], &b.unwrap()["op"]], ["a", "b"]);
}
