//! The hub that `--start` runs, so that `hub.restart` can kill it.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use tokio::sync::Mutex;

use super::api::Api;
use crate::private::Private;
use crate::process::Running;
use crate::servers::run_in_shell;

const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct HubProcess {
    command: String,
    running: Mutex<Option<Running>>,
}

impl HubProcess {
    /// Runs `command` in a shell, and waits until the hub is ready.
    pub(super) async fn start(command: String, api: &Api) -> Result<Self> {
        let running = Mutex::new(Some(launch_hub(&command, api).await?));
        Ok(Self { command, running })
    }

    /// Kills the hub's process group, and starts the hub again.
    pub(super) async fn restart(&self, api: &Api) -> Result<()> {
        let mut running = self.running.lock().await;
        // Dropping the process kills it.
        if let Some(killed) = running.take().map(|it| (*it).clone()) {
            killed.exited().await;
        }
        // The shell can exit before the hub that it started has released its port.
        for _ in 0..40 {
            if api.get_readiness().await.is_none() {
                break;
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        *running = Some(launch_hub(&self.command, api).await?);
        Ok(())
    }

    pub(super) async fn stop(&self) {
        if let Some(running) = self.running.lock().await.take() {
            running.ask_to_stop().await;
        }
    }
}

/// It has no timeout of its own: `--adapter-timeout` limits both `hello` and `hub.restart`.
async fn launch_hub(command: &str, api: &Api) -> Result<Running> {
    ensure!(
        api.get_readiness().await.is_none(),
        "a server already responds at {}, and the adapter cannot kill it. Stop it, and let the command of \
         --start run the hub in the foreground",
        api.url
    );
    let running = run_in_shell(command).context("cannot run the command of --start")?;
    let ready = async {
        while api.get_readiness().await != Some(200) {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    };
    tokio::select! {
        () = ready => {}
        _ = running.exited() => {
            let output = Private::default().redact_log(running.last_lines().await.join("\n"));
            return Err(anyhow!("the command of --start exited before the hub was ready:\n{output}"));
        }
    }
    Ok(running)
}
