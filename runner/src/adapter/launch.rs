//! Starts one process of an adapter.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

use crate::process::Running;

/// How long an adapter has to clean up after SIGTERM. One that drives a real hub deletes all that it made there.
const GRACE: Duration = Duration::from_secs(12);

/// The process's standard input and output are pipes, and its standard error is its log.
pub(super) fn launch(command_line: &[String], environment: &[(&str, &str)]) -> io::Result<Running> {
    let (program, arguments) = command_line
        .split_first()
        .ok_or(io::ErrorKind::InvalidInput)?;
    let (log, log_writer) = io::pipe()?;
    let mut command = Command::new(program);
    command
        .args(arguments)
        .env_remove("HUBSPEC_SECRET")
        .env_remove("HUBSPEC_PREVIOUS_SECRET")
        .envs(["no_proxy", "NO_PROXY"].map(|name| (name, unproxied_hosts())))
        .envs(environment.iter().copied())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(log_writer);
    Running::start(command, log, GRACE)
}

/// The user's exceptions to any proxy, and loopback, where the mocks are.
fn unproxied_hosts() -> String {
    let own = std::env::var("no_proxy").or_else(|_| std::env::var("NO_PROXY"));
    match own.unwrap_or_default().as_str() {
        "*" => "*".to_owned(),
        "" => "127.0.0.1,localhost".to_owned(),
        own => format!("{own},127.0.0.1,localhost"),
    }
}
