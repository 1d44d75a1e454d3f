//! Starts adapters and servers, keeps the end of their logs, and sees that none outlives hubspec.
//!
//! Each process has a process group (Unix) or a job object (Windows) of its own, so whatever it starts ends with it.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io::{self, PipeReader, Read};
use std::ops::Deref;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use hubspec_system::locked;
use process_wrap::tokio::{ChildWrapper, CommandWrap};
#[cfg(unix)]
use rustix::process::{Pid, Signal, WaitOptions};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::sync::watch;
use tokio::time::timeout;

const LOG_BYTES: usize = 16 * 1024;
const LOG_LINES: usize = 20;
/// How long the last lines of a log may take to arrive.
const LOG_WAIT: Duration = Duration::from_millis(250);
/// Polling interval for a process that was asked to stop.
#[cfg(unix)]
const STOP_POLL: Duration = Duration::from_millis(5);
/// The most characters of a line that a message quotes.
const EXCERPT_CHARS: usize = 200;

/// Every process that a [`Running`] is still responsible for.
static RUNNING: Mutex<Vec<Arc<Process>>> = Mutex::new(Vec::new());

/// One process, with whatever it has started.
pub(crate) struct Process {
    child: Mutex<Box<dyn ChildWrapper>>,
    pipes: Mutex<Option<(ChildStdin, ChildStdout)>>,
    /// How long the process has to clean up, once it is asked to stop.
    #[cfg_attr(windows, expect(dead_code))]
    grace: Duration,
    status: watch::Sender<Option<ExitStatus>>,
    log: watch::Receiver<VecDeque<u8>>,
    #[cfg(unix)]
    group: Pid,
    #[cfg(unix)]
    watchdog: Mutex<std::process::Child>,
}

/// Kills its process when it is dropped, unless [`Leftovers`] has taken the process over.
pub(crate) struct Running(Arc<Process>);

/// The processes that were running when a run was cut short. They are killed when this is dropped.
pub struct Leftovers(Vec<Arc<Process>>);

impl Running {
    /// Starts `command`, which must write its log to the other end of `log`.
    pub(crate) fn start(command: Command, log: PipeReader, grace: Duration) -> io::Result<Self> {
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        // Windows closes the job, and so ends its processes, however hubspec ends.
        #[cfg(windows)]
        command
            .wrap(process_wrap::tokio::KillOnDrop)
            .wrap(process_wrap::tokio::JobObject);
        let log = follow_log(log)?;
        let mut child = command.spawn()?;
        #[cfg(unix)]
        let group = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        #[cfg(unix)]
        let group = group.ok_or(io::ErrorKind::NotFound)?;
        let process = Arc::new(Process {
            // Waiting for a child closes its input, unless that was taken.
            pipes: child.stdin().take().zip(child.stdout().take()).into(),
            #[cfg(unix)]
            group,
            #[cfg(unix)]
            watchdog: start_watchdog(group, grace)
                .inspect_err(|_| _ = child.start_kill())?
                .into(),
            child: child.into(),
            grace,
            status: watch::Sender::new(None),
            log,
        });
        locked(&RUNNING).push(process.clone());
        tokio::spawn(process.clone().record_exit());
        Ok(Self(process))
    }
}

impl Deref for Running {
    type Target = Arc<Process>;

    fn deref(&self) -> &Arc<Process> {
        &self.0
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let is_own = |process: &mut Arc<Process>| Arc::ptr_eq(process, &self.0);
        let own = locked(&RUNNING).extract_if(.., is_own).next();
        own.inspect(|process| process.kill());
    }
}

impl Leftovers {
    /// Takes over every running process, so that dropping the checks does not kill it before it has cleaned up.
    pub fn take() -> Self {
        Self(std::mem::take(&mut locked(&RUNNING)))
    }

    /// Asks each process to stop, and waits a few seconds at most. It needs no part of the runtime that started them.
    pub async fn stop(self) {
        join_all(self.0.iter().map(|process| process.ask_to_stop())).await;
    }
}

impl Drop for Leftovers {
    fn drop(&mut self) {
        self.0.iter().for_each(|process| process.kill());
    }
}

impl Process {
    /// Its standard input and output, if both are pipes that nobody has taken yet.
    pub(crate) fn take_pipes(&self) -> Option<(ChildStdin, ChildStdout)> {
        locked(&self.pipes).take()
    }

    /// Waits until the process itself has exited. Those that it started may still run.
    pub(crate) async fn exited(&self) -> Option<ExitStatus> {
        *self
            .status
            .subscribe()
            .wait_for(Option::is_some)
            .await
            .ok()?
    }

    /// How the process has ended, if it has.
    pub(crate) fn exit_status(&self) -> Option<ExitStatus> {
        locked(&self.child).inner_mut().try_wait().ok()?
    }

    /// The last lines of its log.
    pub(crate) async fn last_lines(&self) -> Vec<String> {
        let mut log = self.log.clone();
        _ = timeout(LOG_WAIT, log.wait_for(|_| false)).await;
        let bytes = Vec::from(log.borrow().clone());
        let mut lines: Vec<_> = bytes.split(|byte| *byte == b'\n').map(excerpt).collect();
        // A truncated log may begin in the middle of a secret, which redaction would not find.
        if bytes.len() == LOG_BYTES {
            lines[0] = "…".to_owned();
        }
        lines.retain(|line| !line.is_empty());
        lines[lines.len().saturating_sub(LOG_LINES)..].to_vec()
    }

    /// Sends SIGTERM to the process group, and waits until it is empty or the grace period ends.
    #[cfg(unix)]
    pub(crate) async fn ask_to_stop(&self) {
        // Orphans then become children of hubspec. In a container with no init process, nothing else would reap them.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
        if rustix::process::kill_process_group(self.group, Signal::TERM).is_err() {
            return;
        }
        let ended = async {
            // A process in another group, to which a launcher forwards the signal, may still hold the log open.
            while self.is_group_running() || self.log.has_changed().is_ok() {
                tokio::time::sleep(STOP_POLL).await;
            }
        };
        _ = timeout(self.grace, ended).await;
    }

    /// Windows has no signal that asks a process to stop.
    #[cfg(windows)]
    pub(crate) fn ask_to_stop(&self) -> impl Future<Output = ()> {
        std::future::ready(())
    }

    /// A shell exits on SIGTERM at once, while the program that it started still cleans up.
    #[cfg(unix)]
    fn is_group_running(&self) -> bool {
        if self.exit_status().is_none() {
            return true;
        }
        // A zombie still counts as a member of its group.
        while let Ok(Some(_)) = rustix::process::waitpgid(self.group, WaitOptions::NOHANG) {}
        rustix::process::test_kill_process_group(self.group).is_ok()
    }

    fn kill(&self) {
        _ = locked(&self.child).start_kill();
        #[cfg(unix)]
        {
            let mut watchdog = locked(&self.watchdog);
            _ = watchdog.kill();
            _ = watchdog.wait();
        }
    }

    /// Locks the child only while it polls, so that the child can be killed meanwhile. Waiting is cancel safe.
    async fn record_exit(self: Arc<Self>) {
        let exit = poll_fn(|context| {
            locked(&self.child)
                .inner_mut()
                .wait()
                .as_mut()
                .poll(context)
        });
        self.status.send_replace(exit.await.ok());
    }
}

/// The command that runs `line` in the shell of this system.
pub(crate) fn build_shell_command(line: &str) -> Command {
    let mut command = Command::new(cfg_select! { unix => "/bin/sh", windows => "cmd" });
    cfg_select! {
        unix => { command.args(["-c", line]); }
        windows => { command.args(["/d", "/s", "/c"]).raw_arg(format!("\"{line}\"")); }
    }
    command
}

/// The start of a line that a process wrote, made harmless to a terminal.
pub(crate) fn excerpt(line: &[u8]) -> String {
    let text = String::from_utf8_lossy(line.trim_ascii_end());
    let harmless = |c: char| match c.is_control() && c != '\t' {
        true => char::REPLACEMENT_CHARACTER,
        false => c,
    };
    let mut characters = text.chars().map(harmless);
    let mut start: String = characters.by_ref().take(EXCERPT_CHARS).collect();
    start.extend(characters.next().map(|_| '…'));
    start
}

/// Starts a shell that ends `group` if hubspec is killed. It waits on a pipe that only hubspec holds open.
#[cfg(unix)]
fn start_watchdog(group: Pid, grace: Duration) -> io::Result<std::process::Child> {
    use std::os::unix::process::CommandExt;
    use std::process::Stdio;

    const SCRIPT: &str = r#"read -r _; seconds=$1 signal=TERM
        while kill -s $signal -- "-$0" || exit; [ $seconds -gt 0 ]; do
            sleep 1; seconds=$((seconds - 1)) signal=0
        done
        kill -s KILL -- "-$0""#;
    std::process::Command::new("/bin/sh")
        .args(["-c", SCRIPT])
        .args([group.as_raw_pid().to_string(), grace.as_secs().to_string()])
        .env_clear()
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
}

/// Reads all of a log as it comes, since a process whose pipe is full would hang. The reader is a thread, so that
/// a process can still write while it cleans up after an interrupted run.
fn follow_log(mut pipe: PipeReader) -> io::Result<watch::Receiver<VecDeque<u8>>> {
    let (sender, receiver) = watch::channel(VecDeque::new());
    std::thread::Builder::new().spawn(move || {
        let mut chunk = vec![0; 4 * LOG_BYTES];
        while let Ok(count @ 1..) = pipe.read(&mut chunk) {
            sender.send_modify(|log| {
                log.extend(&chunk[..count]);
                log.drain(..log.len().saturating_sub(LOG_BYTES));
            });
        }
    })?;
    Ok(receiver)
}
