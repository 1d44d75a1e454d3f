//! Runs `--state-command`.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use hubspec_cases::StateCommand;
use tokio::io::AsyncReadExt;

use crate::process::{Running, build_shell_command};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_OUTPUT_BYTES: u64 = 16 * 1024 * 1024;

/// No error quotes the command's output, which is business data.
pub(crate) fn build_state_command(line: &str) -> StateCommand {
    let line: Arc<str> = line.into();
    Arc::new(move || {
        let line = line.clone();
        Box::pin(async move {
            let output = tokio::time::timeout(TIMEOUT, read_output(&line)).await;
            output.map_err(|_| format!("did not finish within {} s", TIMEOUT.as_secs()))?
        })
    })
}

async fn read_output(line: &str) -> Result<Vec<u8>, String> {
    let describe = |error: std::io::Error| format!("could not be run: {error}");
    let (log, log_writer) = std::io::pipe().map_err(describe)?;
    let mut command = build_shell_command(line);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(log_writer);
    let process = Running::start(command, log, Duration::ZERO).map_err(describe)?;
    let (stdin, stdout) = process.take_pipes().ok_or("was stopped")?;
    drop(stdin);
    let mut output = Vec::new();
    let byte_count = stdout
        .take(MAX_OUTPUT_BYTES + 1)
        .read_to_end(&mut output)
        .await
        .map_err(describe)?;
    if byte_count as u64 > MAX_OUTPUT_BYTES {
        return Err(format!("printed more than {} MiB", MAX_OUTPUT_BYTES >> 20));
    }
    match process.exited().await.ok_or("was stopped")? {
        status if status.success() => Ok(output),
        status => Err(format!(
            "failed ({status}). Run it in a shell to see its error"
        )),
    }
}
