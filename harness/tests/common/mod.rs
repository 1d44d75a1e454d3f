//! Runs the built `hubspec` as a user would.

// Each test file is a crate of its own, and uses only some of this.
#![allow(dead_code)]

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_hubspec");
pub const SECRET: &str = "k7-test-secret-4f9b2c61";

/// The command, with `SECRET` as its secret and nothing else of ours in its environment.
pub fn hubspec(args: &[&str]) -> Command {
    let mut command = Command::new(BINARY);
    command
        .args(args)
        .env("HUBSPEC_SECRET", SECRET)
        .env_remove("HUBSPEC_PREVIOUS_SECRET");
    command.env_remove("CLICOLOR_FORCE").stdin(Stdio::null());
    command
}

pub fn repository() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// What a finished command left.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran {
        code: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

impl Ran {
    /// The report of a command that was given `--json -`.
    pub fn report(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// The rules of that report that have a result with this outcome, sorted.
    pub fn rules_with(&self, outcome: &str) -> Vec<String> {
        let report = self.report();
        let results = report["targets"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|t| t["results"].as_array().unwrap());
        let rules = results
            .filter(|result| result["outcome"] == outcome)
            .map(|result| &result["rule"]);
        let rules: std::collections::BTreeSet<_> = rules
            .map(|rule| rule.as_str().unwrap().to_owned())
            .collect();
        rules.into_iter().collect()
    }
}

/// A server that prints `{"url": …}` when it is ready, and is killed when this is dropped.
pub struct Server {
    pub url: String,
    pub ready: Value,
    child: Child,
}

impl Server {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        let ready: Value = serde_json::from_str(&line).unwrap();
        Self {
            url: ready["url"].as_str().unwrap().to_owned(),
            ready,
            child,
        }
    }

    pub fn mock() -> Self {
        Self::start(&mut hubspec(&["mock", "--listen", "127.0.0.1:0"]))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
