//! Leases the processes of an adapter to cases, and stops them all at the first one that breaks.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use hubspec_cases::ops::{ErrorKind, Hello, Implementation, OpError, PROTOCOL};
use hubspec_reports::CaseResult;
use hubspec_system::locked;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SetOnce};

use super::connection::Connection;
use super::fault::Fault;
use super::launch::launch;
use crate::assignments::RedactedCommand;
use crate::process::{Process, Running, excerpt};

/// The maximum number of processes of an adapter that does not limit them itself: enough for all slow cases at once.
const MAX_PROCESSES: usize = 56;
/// The processes that start at once. More would starve the cases that are measuring time.
const STARTING_AT_ONCE: usize = 3;
/// The processes that quick cases use at once.
const INITIAL_PROCESSES: usize = 4;
/// How long a quick case waits for a busy process before it starts another.
const PROCESS_WAIT_TIMEOUT: Duration = Duration::from_millis(200);

/// What every case says but the one that met the fault.
const STOPPED: &str = "no verdict, because the adapter broke in another case";

pub(crate) struct Pool {
    processes: ProcessSet,
    hello: Hello,
    first: Arc<Connection>,
    idle: Mutex<Vec<Arc<Connection>>>,
    /// One permit for each idle process, so that cases get them in the order in which they asked.
    idle_count: Semaphore,
    capacity: Semaphore,
    starting: Semaphore,
    quick: Arc<Semaphore>,
    /// The message of the first fault.
    broken: SetOnce<String>,
}

/// Every process that has been started.
struct ProcessSet {
    /// The adapter's command, without the private values that it assigns.
    displayed_command: String,
    op_timeout: Duration,
    command: Vec<String>,
    environment: &'static [(&'static str, &'static str)],
    /// `None` once the processes have been killed. No other is started then.
    processes: Mutex<Option<Vec<Running>>>,
    started: Mutex<Vec<Arc<Connection>>>,
}

/// Lease of one case on an adapter process, released on drop.
#[derive(Clone)]
struct Lease(Arc<Hold>);

struct Hold {
    pool: Arc<Pool>,
    process: Arc<Connection>,
    /// Makes the ops of a case go one after the other. A concurrent adapter has none.
    turn: Option<tokio::sync::Mutex<()>>,
    _quick: Option<OwnedSemaphorePermit>,
}

impl Pool {
    /// Starts the first process.
    pub(crate) async fn start(
        command: &[String],
        environment: &'static [(&str, &str)],
        op_timeout: Duration,
    ) -> Result<Arc<Self>> {
        let redacted = RedactedCommand::from_arguments(command)
            .context("the adapter's command has a NUL byte")?;
        let processes = ProcessSet {
            displayed_command: excerpt(redacted.text.as_bytes()),
            op_timeout,
            command: command.to_vec(),
            environment,
            processes: Mutex::new(Some(Vec::new())),
            started: Mutex::default(),
        };
        let (first, hello) = processes
            .start()
            .await
            .map_err(|message| anyhow!(message))?;
        Ok(Arc::new(Self {
            processes,
            capacity: Semaphore::new(
                hello
                    .max_copies
                    .unwrap_or(MAX_PROCESSES)
                    .clamp(1, MAX_PROCESSES)
                    - 1,
            ),
            hello,
            idle: Mutex::new(vec![first.clone()]),
            first,
            idle_count: Semaphore::new(1),
            starting: Semaphore::new(STARTING_AT_ONCE),
            quick: Semaphore::new(INITIAL_PROCESSES).into(),
            broken: SetOnce::new(),
        }))
    }

    pub(crate) fn hello(&self) -> &Hello {
        &self.hello
    }

    /// A process that has responded to `hello`. Unless the adapter is concurrent, no other case has it meanwhile.
    pub(crate) async fn lease(
        self: Arc<Self>,
        slow: bool,
    ) -> Result<Arc<dyn Implementation>, String> {
        let lease = async {
            if self.hello.concurrent {
                return Ok(Hold {
                    pool: self.clone(),
                    process: self.first.clone(),
                    turn: None,
                    _quick: None,
                });
            }
            let _quick = if slow {
                None
            } else {
                self.quick.clone().acquire_owned().await.ok()
            };
            let process = self.free_process(slow).await?;
            Ok(Hold {
                pool: self.clone(),
                process,
                turn: Some(().into()),
                _quick,
            })
        };
        Ok(Arc::new(Lease(self.unless_broken(lease).await?.into())))
    }

    /// Ends each process's input, and then kills whatever is left of them.
    pub(crate) async fn stop(&self) {
        let started = locked(&self.processes.started).clone();
        join_all(started.iter().map(|process| process.close())).await;
        self.processes.kill();
    }

    /// Sees that the fault is reported, also where the case that met it had stopped listening.
    pub(crate) fn report_fault(&self, results: &mut [CaseResult]) {
        let Some(fault) = self
            .broken
            .get()
            .filter(|fault| results.iter().all(|r| r.message != **fault))
        else {
            return;
        };
        if let Some(stopped) = results.iter_mut().find(|result| result.message == STOPPED) {
            stopped.message.clone_from(fault);
        }
    }

    /// An idle process or a new one, whichever can be had first.
    async fn free_process(&self, slow: bool) -> Result<Arc<Connection>, String> {
        let may_start = async {
            tokio::time::sleep(if slow {
                Duration::ZERO
            } else {
                PROCESS_WAIT_TIMEOUT
            })
            .await;
            Some((
                self.capacity.acquire().await.ok()?,
                self.starting.acquire().await.ok()?,
            ))
        };
        tokio::select! {
            biased;
            Ok(idle) = self.idle_count.acquire() => {
                idle.forget();
                locked(&self.idle).pop().ok_or_else(|| STOPPED.to_owned())
            }
            Some((capacity, _starting)) = may_start => {
                capacity.forget();
                let advice = "This was a further copy. If only one can run, give `max_copies: 1` in `hello`.";
                self.processes.start().await.map(|(process, _)| process).map_err(|message| format!("{message}\n{advice}"))
            }
        }
    }

    /// Does `work` while no process has broken. Only the first failure keeps its message, and ends all the rest.
    async fn unless_broken<T>(
        &self,
        work: impl Future<Output = Result<T, String>>,
    ) -> Result<T, String> {
        let message = tokio::select! {
            biased;
            _ = self.broken.wait() => return Err(STOPPED.to_owned()),
            outcome = work => match outcome {
                Ok(done) => return Ok(done),
                Err(message) => message,
            },
        };
        self.broken.set(message.clone()).map_err(|_| STOPPED)?;
        self.processes.kill();
        Err(message)
    }
}

impl ProcessSet {
    async fn start(&self) -> Result<(Arc<Connection>, Hello), String> {
        let process = self.launch()?;
        locked(&self.started).push(process.clone());
        let greeting = process
            .exchange("hello", json!({"protocol": PROTOCOL}))
            .await;
        let fault = match greeting.and_then(read_hello) {
            Ok(hello) => return Ok((process, hello)),
            Err(Fault::Exited(status)) => Fault::ExitedAtStart(status),
            Err(fault) => fault,
        };
        Err(self.describe(&fault, "hello", &process.process).await)
    }

    fn launch(&self) -> Result<Arc<Connection>, String> {
        let mut processes = locked(&self.processes);
        let processes = processes.as_mut().ok_or(STOPPED)?;
        let running = launch(&self.command, self.environment).map_err(|error| {
            let fault = Fault::NotStarted(error.to_string());
            format!("the adapter `{}` {fault}", self.displayed_command)
        })?;
        let pipes = running.take_pipes().ok_or(STOPPED)?;
        let process = Connection::new(running.clone(), pipes, self.op_timeout);
        processes.push(running);
        Ok(process)
    }

    async fn describe(&self, fault: &Fault, op: &str, process: &Process) -> String {
        let log = match process.last_lines().await.join("\n    ") {
            lines if lines.is_empty() => "Its standard error is empty.".to_owned(),
            lines => format!("The end of its standard error:\n    {lines}"),
        };
        format!(
            "at `{op}`, the adapter `{}` {fault}\n{log}",
            self.displayed_command
        )
    }

    fn kill(&self) {
        locked(&self.processes).take();
    }
}

impl Implementation for Lease {
    fn hello(&self) -> &Hello {
        self.0.pool.hello()
    }

    fn call<'a>(&'a self, op: &'a str, args: Value) -> BoxFuture<'a, Result<Value, OpError>> {
        let (Self(hold), op) = (self.clone(), op.to_owned());
        // A task of its own, so that a case which gives up on an op leaves neither half a line in the pipe
        // nor a busy process among the idle ones.
        let task =
            tokio::spawn(async move { hold.pool.unless_broken(hold.perform(&op, args)).await });
        let broken = |message| Err(OpError::new(ErrorKind::Broken, message));
        task.map(move |done| {
            done.unwrap_or_else(|error| Err(error.to_string()))
                .unwrap_or_else(broken)
        })
        .boxed()
    }
}

impl Hold {
    async fn perform(&self, op: &str, args: Value) -> Result<Result<Value, OpError>, String> {
        let _turn = match &self.turn {
            Some(turn) => Some(turn.lock().await),
            None => None,
        };
        match self.process.exchange(op, args).await {
            Ok(outcome) => Ok(outcome),
            Err(fault) => Err(self
                .pool
                .processes
                .describe(&fault, op, &self.process.process)
                .await),
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if self.turn.is_some() {
            locked(&self.pool.idle).push(self.process.clone());
            self.pool.idle_count.add_permits(1);
        }
    }
}

fn read_hello(outcome: Result<Value, OpError>) -> Result<Hello, Fault> {
    let bad = |reason: String| Fault::BadHello(excerpt(reason.as_bytes()));
    let mut result = outcome.map_err(|error| bad(error.message))?;
    if let Some(fields) = result.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    Hello::deserialize(&result).map_err(|error| bad(error.to_string()))
}
