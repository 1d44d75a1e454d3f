//! `hubspec run`.
#![cfg(unix)]

mod common;

use std::fs;
use std::net::TcpListener;
use std::path::Path;

use common::{Ran, SECRET, Server, hubspec, repository, run};
use serde_json::Value;
use tempfile::TempDir;

fn directory(config: &str) -> TempDir {
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join("hubspec.toml"), config).unwrap();
    fs::write(
        directory.path().join("tools.json"),
        r#"{"openapi": "3.1.0", "paths": {}}"#,
    )
    .unwrap();
    directory
}

fn run_in(directory: impl AsRef<Path>, line: &str) -> Ran {
    let mut command = hubspec(&line.split(' ').collect::<Vec<_>>());
    run(command
        .current_dir(directory.as_ref())
        .env_remove("HUBSPEC_SECRET")
        .env("SHOP_SECRET", SECRET))
}

fn provider(name: &str, url: &str) -> String {
    format!(
        "[[provider]]\nname = '{name}'\nspec-url = '{url}'\nsecret-env = 'SHOP_SECRET'\nquick = true\n"
    )
}

fn verdicts(report: &Value) -> Vec<(&str, bool)> {
    let targets = report["targets"].as_array().unwrap().iter();
    targets
        .map(|target| (target["name"].as_str().unwrap(), target["passed"] == true))
        .collect()
}

#[test]
fn targets_of_every_kind_run_from_any_directory_and_one_that_cannot_start_stops_no_other() {
    let mock = Server::mock();
    let config = format!(
        "{}[[connector]]\ndefinition = 'tool.json'\nurl = '{}/kanyman/project-diagnostics'\nsecret-file = 'key'\n\
         [[lint]]\nfile = 'tools.json'\n[[lint]]\nfile = 'missing.json'\n[[hub]]\n\
         [[sdk]]\nadapter = ['./own', 'adapter', 'sdk']\n",
        provider("shop", &format!("{}/act/200/401/401/tools.json", mock.url)),
        mock.url,
    );
    let directory = directory(&config);
    fs::write(directory.path().join("key"), SECRET).unwrap();
    fs::write(
        directory.path().join("tool.json"),
        hubspec_mock::definition("https://api.example.com/a").to_string(),
    )
    .unwrap();
    std::os::unix::fs::symlink(common::BINARY, directory.path().join("own")).unwrap();
    let only = "--only hub.inline --only catalog.* --only v2.safe-probe --only sdk.ticket";
    let ran = run_in(
        "/",
        &format!(
            "run {}/hubspec.toml {only} --json -",
            directory.path().display()
        ),
    );
    assert_eq!(
        (ran.code, ran.rules_with("error")),
        (2, vec!["run.setup".to_owned()])
    );
    let names = [
        "reference",
        "shop",
        "tool.json",
        "./own adapter sdk",
        "missing.json",
        "tools.json",
    ];
    assert_eq!(
        verdicts(&ran.report()),
        names.map(|name| (name, name != "missing.json"))
    );
}

#[test]
fn four_merged_shards_equal_the_unsharded_run() {
    let mock = Server::mock();
    let url = format!("{}/act/200/401/401/tools.json", mock.url);
    let providers: String = (0..6)
        .rev()
        .map(|at| provider(&format!("shop{at}"), &url))
        .collect();
    let directory = directory(&format!(
        "[[lint]]\nfile = 'tools.json'\n{providers}[[lint]]\nfile = 'hubspec.toml'\n"
    ));
    let only = "--only catalog.valid --only catalog.rejects-unsigned";
    let whole = run_in(&directory, &format!("run {only} --json -"));
    for index in 1..=4 {
        run_in(
            &directory,
            &format!("run {only} --shard {index}/4 --json {index}.json"),
        );
        let shard: Value = serde_json::from_slice(
            &fs::read(directory.path().join(format!("{index}.json"))).unwrap(),
        )
        .unwrap();
        assert_eq!(verdicts(&shard).len(), 2);
    }
    let merged = run_in(&directory, "report 3.json 1.json 4.json 2.json --json -");
    let timeless = |ran: &Ran| {
        let is_time =
            |line: &&str| line.contains(r#""milliseconds""#) || line.contains(r#""started""#);
        let lines = ran.stdout.lines().filter(|line| !is_time(line));
        lines
            .map(|line| line.trim_end_matches(','))
            .collect::<String>()
    };
    assert_eq!((merged.code, timeless(&merged)), (1, timeless(&whole)));

    fs::write(directory.path().join("other.toml"), &providers).unwrap();
    run_in(
        &directory,
        &format!("run other.toml {only} --shard 4/4 --json other.json"),
    );
    for (last, expected_text) in [
        ("", "4 of 4 is missing"),
        (" 1.json", "is repeated"),
        (" other.json", "another run"),
    ] {
        let ran = run_in(&directory, &format!("report 1.json 2.json 3.json{last}"));
        assert!(
            ran.code == 2 && ran.stderr.contains(expected_text),
            "{ran:?}"
        );
    }
}

#[test]
fn a_target_that_hangs_holds_up_no_other() {
    let [hanging, later] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let url = |listener: &TcpListener| format!("http://{}/", listener.local_addr().unwrap());
    let timed_out: String = (0..50)
        .map(|at| provider(&format!("a{at}"), &url(&hanging)))
        .collect();
    let directory = directory(&(timed_out + &provider("z", &url(&later))));
    let mut command = hubspec(&["run"]);
    let mut child = command
        .current_dir(&directory)
        .env("SHOP_SECRET", SECRET)
        .spawn()
        .unwrap();
    let (mut first, _) = hanging.accept().unwrap();
    later.accept().unwrap();
    // The first target's request is still open, so the last did not wait for its deadline.
    first.set_nonblocking(true).unwrap();
    let still_open = std::io::copy(&mut first, &mut std::io::sink()).is_err();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(still_open);
}

#[test]
fn a_defect_in_the_file_gets_its_line_and_never_its_value() {
    let table = "# targets\n[[provider]]\nspec-url = 'http://127.0.0.1:1/'\n";
    for (rest, expected_text) in [
        (
            "polcy = 'hunter22'",
            "line 4: unknown key `polcy`; the nearest is `policy`",
        ),
        (
            "secret = 'hunter22'",
            "line 4: unknown key `secret`; the nearest is `secret-env`",
        ),
        (
            "[[providers]]",
            "line 4: unknown key `providers`; the nearest is `provider`",
        ),
        ("quick = 'hunter22'", "line 4: `quick` takes true or false"),
        ("rate = 'hunter22'", "line 4: `rate` is not valid"),
        ("subject = hunter22", "line 4: "),
        ("[[lint]]", "line 4: `file` is missing"),
        ("[lint]", "line 4: start each lint with [[lint]]"),
        (
            "[[hub]]\nadapter = 'node hunter22'",
            "line 5: `adapter` takes a list of strings",
        ),
        (table, "line 5: an earlier provider has the same name"),
    ] {
        let ran = run_in(directory(&format!("{table}{rest}")), "run");
        assert!(
            ran.code == 2 && ran.stderr.contains(expected_text) && !ran.stderr.contains("hunter22"),
            "{ran:?}"
        );
    }
    assert!(
        run_in(directory(""), "run")
            .stderr
            .contains("lists no target")
    );
    assert!(
        run_in(directory(table), "run --shard 0/2")
            .stderr
            .contains("I from 1 to N")
    );
}

#[test]
fn a_list_option_takes_one_string_or_a_list_with_variables() {
    let mock = Server::mock();
    let table = provider(
        "shop",
        &format!("{}{}", mock.url, hubspec_mock::CATALOG_PATH),
    );
    for value in [
        "'${UNSET:-order_get}'",
        "['order_list', '${UNSET:-order_get}']",
    ] {
        let config = table.replace("quick = true", &format!("skip-tool = {value}"));
        let ran = run_in(directory(&config), "run --only call.accepts-valid --json -");
        let report = ran.report();
        let mut tools = report["targets"][0]["tools"].as_array().unwrap().iter();
        let tool = tools.find(|tool| tool["name"] == "order_get").unwrap();
        assert!(tool["not_called"].as_str().unwrap().contains("--skip-tool"));
    }
    let ran = run_in(directory("[[sdk]]\nadapter = 'true'"), "run");
    assert!(ran.stdout.contains("the adapter `true`"), "{ran:?}");
}

#[test]
fn the_example_file_is_valid() {
    // This shard is past the last target, so nothing is contacted.
    let ran = run_in(repository(), "run examples/ci/hubspec.toml --shard 9/9");
    assert_eq!(ran.code, 0, "{ran:?}");
}

#[test]
fn a_fleet_fits_in_256_descriptors() {
    let mock = Server::mock();
    let url = format!("{}/act/200/401/401/tools.json", mock.url);
    let providers: String = (0..128)
        .map(|at| provider(&format!("shop{at}"), &url).replace("quick = true", ""))
        .collect();
    let directory = directory(&providers);
    // This sets the hard limit too, so hubspec cannot raise it.
    let line = r#"ulimit -n 256 && exec "$0" run --only 'catalog.rejects-*' --jobs 32 --json -"#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", line, common::BINARY]);
    let ran = run(shell.current_dir(&directory).env("SHOP_SECRET", SECRET));
    assert_eq!(
        (ran.code, ran.rules_with("error")),
        (0, vec![]),
        "{}",
        ran.stderr
    );
}
