//! Starts and stops the servers of `--start`.

use std::collections::BTreeMap;
use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use futures_util::future::{join_all, select_all};
use hubspec_system::locked;

use crate::assignments::RedactedCommand;
use crate::process::Running;
use crate::readiness::Awaited;
use crate::{Job, Session};

/// How long a server has to clean up after SIGTERM.
const GRACE: Duration = Duration::from_secs(5);
/// Timeout of the poll before a start. Windows needs two seconds to report a refused connection.
const FIRST_POLL_TIMEOUT: Duration = Duration::from_secs(1);

/// The servers that `--start` has started. They are killed when this is dropped.
pub struct Servers(Vec<Server>);

struct Server {
    /// The command, without the private values that it assigns.
    displayed_command: String,
    process: Running,
    session: Session,
}

impl Servers {
    /// Starts each command that `jobs` name once, and waits until the targets behind it respond.
    pub async fn start<'a>(
        jobs: impl IntoIterator<Item = &'a Job>,
        session: &Session,
    ) -> Result<Self> {
        let mut by_command = BTreeMap::<String, Vec<Awaited>>::new();
        for job in jobs {
            job.redact_options(session);
            // A target whose settings are wrong says so in its own check.
            if let Some(target) = job.get_awaited(session)
                && let Some(command) = target.start.clone()
            {
                by_command.entry(command).or_default().push(target);
            }
        }
        let mut servers = Self(Vec::new());
        for (command, targets) in by_command {
            if let Err(error) = servers.add(&command, &targets, session).await {
                servers.stop().await;
                return Err(error);
            }
        }
        Ok(servers)
    }

    /// Does `work` and then stops the servers. It is an error if one of them exits before that.
    pub async fn during<T>(self, work: impl Future<Output = Result<T>>) -> Result<T> {
        if self.0.is_empty() {
            return work.await;
        }
        let exits = self
            .0
            .iter()
            .map(|server| Box::pin(server.process.exited()));
        let outcome = tokio::select! {
            outcome = work => outcome,
            _ = select_all(exits) => Err(anyhow!("a server that --start ran has exited")),
        };
        let exit = |server: &'_ Server| server.process.exit_status();
        let outcome = match self.0.iter().find(|server| exit(server).is_some()) {
            Some(server) => Err(server.exit_error(exit(server), "during the check").await),
            None => outcome,
        };
        self.stop().await;
        outcome
    }

    async fn add(&mut self, command: &str, targets: &[Awaited], session: &Session) -> Result<()> {
        // The verdict would otherwise be about an old server, which still holds the port.
        let poll_results = join_all(
            targets
                .iter()
                .map(|target| target.is_up(FIRST_POLL_TIMEOUT)),
        )
        .await;
        ensure!(
            poll_results.contains(&false),
            "a server already responds at {}. Stop it, or leave out --start to check it",
            targets[0].get_redacted_url()
        );
        let redacted = RedactedCommand::new(command);
        let displayed_command = redacted.text.clone();
        session.redact_assignments(redacted);
        let process =
            run_in_shell(command).with_context(|| format!("cannot start `{displayed_command}`"))?;
        let server = self.0.push_mut(Server {
            displayed_command,
            process,
            session: session.clone(),
        });
        let came_up = tokio::select! {
            biased;
            status = server.process.exited() => {
                return Err(server.exit_error(status, "before its server responded").await);
            }
            came_up = join_all(targets.iter().map(Awaited::comes_up)) => came_up,
        };
        if let Some((target, _)) = targets.iter().zip(came_up).find(|(_, is_up)| !is_up) {
            bail!(
                "`{}` is running, but nothing responded at {} within {:?}. Check the port, or raise --wait.\n{}",
                server.displayed_command,
                target.get_redacted_url(),
                target.wait,
                server.last_output().await
            );
        }
        Ok(())
    }

    async fn stop(self) {
        join_all(self.0.iter().map(|server| server.process.ask_to_stop())).await;
    }
}

impl Server {
    async fn exit_error(&self, status: Option<ExitStatus>, when: &str) -> Error {
        let advice = match status.is_some_and(|status| status.success()) {
            true => " The command must keep running in the foreground.",
            false => "",
        };
        let status = status.map(|it| format!(" ({it})")).unwrap_or_default();
        let output = self.last_output().await;
        anyhow!(
            "`{}` exited{status} {when}.{advice}\n{output}",
            self.displayed_command
        )
    }

    async fn last_output(&self) -> String {
        match self.process.last_lines().await.join("\n    ") {
            lines if lines.is_empty() => "It printed nothing.".to_owned(),
            lines => format!(
                "Its last output:\n    {}",
                locked(&self.session.private).redact_log(lines)
            ),
        }
    }
}

pub(crate) fn run_in_shell(line: &str) -> io::Result<Running> {
    let mut command = crate::process::build_shell_command(line);
    let (log, log_writer) = io::pipe()?;
    command
        .stdin(Stdio::null())
        .stdout(log_writer.try_clone()?)
        .stderr(log_writer);
    Running::start(command, log, GRACE)
}
