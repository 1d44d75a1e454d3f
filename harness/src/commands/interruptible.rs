//! Runs work on threads of its own, so that Ctrl-C is handled even while the work reads a file or a terminal.

use std::io;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use hubspec_runner::Leftovers;
#[cfg(unix)]
use nix::sys::signal::Signal;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;
use tokio::time::timeout;

/// As much as a main thread has. Catalogs and schemas are read recursively, up to their limits of depth.
const STACK_BYTES: usize = 8 * 1024 * 1024;
/// One Ctrl-C can arrive several times within this time, because launchers such as npm pass it on.
const ECHO_TIME: Duration = Duration::from_millis(500);
/// How long the inputs may still take to be read after a signal.
const INPUT_TIMEOUT: Duration = Duration::from_millis(500);

const INTERRUPTED: &str = "interrupted";
const INTERNAL_ERROR: &str = "hubspec itself failed";

/// How many threads the work gets.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Threads {
    /// Waking another thread costs more than a request to one target does.
    One,
    AllCores,
}

/// Receives Ctrl-C and SIGTERM, which no longer end the process.
pub(super) struct SignalListener {
    runtime: Runtime,
    signals: Signals,
}

/// Holds back Ctrl-C and SIGTERM until it is known whether the command has earlier reports to replace.
pub(super) fn defer_signals() {
    #[cfg(unix)]
    let _ = (Signal::SIGINT | Signal::SIGTERM).thread_block();
}

/// Undoes [`defer_signals`], and delivers any signal that has arrived since.
pub(super) fn resume_signals() {
    #[cfg(unix)]
    let _ = (Signal::SIGINT | Signal::SIGTERM).thread_unblock();
}

/// [`SignalListener::run`], with a new listener.
pub(super) fn run<T: Send + 'static, U>(
    threads: Threads,
    work: impl Future<Output = Result<T>> + Send + 'static,
    conclude: impl FnOnce(Result<T>) -> Result<U>,
) -> Result<U> {
    SignalListener::start()?.run(threads, work, conclude)
}

impl SignalListener {
    pub(super) fn start() -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let signals = runtime.block_on(async { Signals::listen() })?;
        resume_signals();
        Ok(Self { runtime, signals })
    }

    /// Calls `read_inputs`, which may block on a pipe. Returns its result, and an error if a signal arrived.
    /// After a signal it still gets [`INPUT_TIMEOUT`], because its result names the files that no report may replace.
    pub(super) fn prepare<T: Send + 'static>(
        &mut self,
        read_inputs: impl FnOnce() -> T + Send + 'static,
    ) -> Result<(T, Result<()>)> {
        let (sender, mut receiver) = oneshot::channel();
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        thread.spawn(|| _ = sender.send(read_inputs()))?;
        self.runtime.block_on(async {
            tokio::select! {
                inputs = &mut receiver => Ok((inputs.context(INTERNAL_ERROR)?, Ok(()))),
                () = self.signals.next() => {
                    let inputs = timeout(INPUT_TIMEOUT, receiver).await.ok().context(INTERRUPTED)?;
                    Ok((inputs.context(INTERNAL_ERROR)?, Err(anyhow!(INTERRUPTED))))
                }
            }
        })
    }

    /// Does `work` until it ends or a signal interrupts it, and gives that outcome to `conclude`. After that, any
    /// server or adapter that still runs gets a few seconds to clean up. A second signal cuts that short.
    pub(super) fn run<T: Send + 'static, U>(
        self,
        threads: Threads,
        work: impl Future<Output = Result<T>> + Send + 'static,
        conclude: impl FnOnce(Result<T>) -> Result<U>,
    ) -> Result<U> {
        let Self {
            runtime,
            mut signals,
        } = self;
        let mut builder = Builder::new_multi_thread();
        if threads == Threads::One {
            builder.worker_threads(1);
        }
        let workers = builder
            .thread_stack_size(STACK_BYTES)
            .enable_all()
            .build()?;
        let outcome = runtime.block_on(async {
            tokio::select! {
                biased;
                () = signals.next() => Err(anyhow!(INTERRUPTED)),
                ended = workers.spawn(work) => ended.context(INTERNAL_ERROR).flatten(),
            }
        });
        let leftovers = Leftovers::take();
        // This ends every request. A name look-up that is still waiting would otherwise hold up the exit.
        workers.shutdown_background();
        let concluded = conclude(outcome);
        runtime.block_on(async {
            let second_signal = async {
                let echoes = async {
                    loop {
                        signals.next().await;
                    }
                };
                _ = timeout(ECHO_TIME, echoes).await;
                signals.next().await;
            };
            tokio::select! {
                () = second_signal => {}
                () = leftovers.stop() => {}
            }
        });
        concluded
    }
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    /// SIGHUP is left alone, because a handler would undo `nohup`.
    fn listen() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        ]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(
    tokio::signal::windows::CtrlC,
    tokio::signal::windows::CtrlBreak,
);

#[cfg(windows)]
impl Signals {
    fn listen() -> io::Result<Self> {
        use tokio::signal::windows::{ctrl_break, ctrl_c};
        Ok(Self(ctrl_c()?, ctrl_break()?))
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
    }
}
