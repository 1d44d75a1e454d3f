//! The connection to one adapter process: requests out, and each reply to whoever waits for it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use hubspec_cases::ops::OpError;
use serde_json::{Value, json};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{Mutex, SetOnce, oneshot};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::fault::Fault;
use super::lines::{self, Line, Lines};
use super::reply::Reply;
use crate::process::{Process, excerpt};

/// How long a broken adapter has to show what is wrong with it, by a last line or its exit.
const GRACE: Duration = Duration::from_secs(1);
/// How long an adapter has to exit once its input has ended, before it is asked to by a signal.
const EXIT_WAIT: Duration = Duration::from_secs(3);

type Outcome = Result<Value, OpError>;

pub(super) struct Connection {
    pub process: Arc<Process>,
    op_timeout: Duration,
    stdin: Mutex<Option<ChildStdin>>,
    next_id: AtomicU64,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Outcome>>>,
    /// Why no more replies will come.
    ended: SetOnce<Fault>,
}

impl Connection {
    pub(super) fn new(
        process: Arc<Process>,
        (stdin, stdout): (ChildStdin, ChildStdout),
        op_timeout: Duration,
    ) -> Arc<Self> {
        let connection = Arc::new(Self {
            process,
            op_timeout,
            stdin: Mutex::new(Some(stdin)),
            next_id: AtomicU64::new(1),
            waiting: Mutex::default(),
            ended: SetOnce::new(),
        });
        let listener = connection.clone();
        tokio::spawn(async move {
            listener
                .ended
                .set(listener.listen(Lines::new(stdout)).await)
        });
        connection
    }

    /// Sends one request and waits for its reply. Its time runs from when its turn to be written comes.
    pub(super) async fn exchange(&self, op: &str, args: Value) -> Result<Outcome, Fault> {
        let (sender, mut reply) = oneshot::channel();
        let responded = async {
            let deadline = self.send(op, args, sender).await?;
            match timeout_at(deadline, &mut reply).await {
                Ok(Ok(outcome)) => Ok(outcome),
                _ => Err(Fault::Silent(self.op_timeout)),
            }
        };
        let outcome = tokio::select! {
            biased;
            outcome = responded => outcome,
            fault = self.ended.wait() => Err(fault.clone()),
        };
        match outcome {
            Err(Fault::Silent(_)) => Err(self.explain_timeout(reply).await),
            // An adapter that has died has stopped reading too, and its exit says more.
            Err(Fault::NotReading) => Err(timeout(GRACE, self.ended.wait())
                .await
                .map_or(Fault::NotReading, Fault::clone)),
            // The reply may have come between the two looks above, just before the adapter exited.
            Err(fault) => reply.try_recv().map_err(|_| fault),
            Ok(outcome) => Ok(outcome),
        }
    }

    /// Ends the adapter's input, and gives it a moment to clean up.
    pub(super) async fn close(&self) {
        let closed = async {
            self.stdin.lock().await.take();
            self.process.exited().await
        };
        if timeout(EXIT_WAIT, closed).await.is_err() {
            self.process.ask_to_stop().await;
        }
    }

    async fn send(
        &self,
        op: &str,
        args: Value,
        reply: oneshot::Sender<Outcome>,
    ) -> Result<Instant, Fault> {
        let mut stdin = self.stdin.lock().await;
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        self.waiting.lock().await.insert(id, reply);
        // Another request has timed out and closed the input. That one will say why.
        let Some(stdin) = stdin.as_mut() else {
            drop(stdin);
            return Ok(Instant::now() + self.op_timeout + GRACE * 2);
        };
        let deadline = Instant::now() + self.op_timeout;
        let mut request = json!({"id": id, "op": op});
        request["args"] = args;
        match timeout_at(deadline, lines::write(stdin, &request)).await {
            Ok(Ok(())) => Ok(deadline),
            _ => Err(Fault::NotReading),
        }
    }

    /// An adapter that exits writes out its buffer, so closing its input tells a missing flush from a hang.
    async fn explain_timeout(&self, reply: oneshot::Receiver<Outcome>) -> Fault {
        let evidence = async {
            self.stdin.lock().await.take();
            tokio::select! {
                biased;
                Ok(_) = reply => Some(Fault::Unflushed(self.op_timeout)),
                fault = self.ended.wait() => {
                    Some(fault.clone()).filter(|fault| !matches!(fault, Fault::Exited(_) | Fault::OutputClosed))
                }
            }
        };
        timeout(GRACE, evidence)
            .await
            .ok()
            .flatten()
            .unwrap_or(Fault::Silent(self.op_timeout))
    }

    async fn listen(&self, lines: Lines<ChildStdout>) -> Fault {
        // A process that the adapter started may hold its output open after the adapter has died.
        let orphaned = async {
            self.process.exited().await;
            sleep(GRACE).await;
        };
        tokio::select! {
            biased;
            routed = self.route(lines) => if let Err(fault) = routed { return fault },
            () = orphaned => {}
        }
        match timeout(GRACE, self.process.exited()).await {
            Ok(Some(status)) => Fault::Exited(status.to_string()),
            _ => Fault::OutputClosed,
        }
    }

    async fn route(&self, mut lines: Lines<ChildStdout>) -> Result<(), Fault> {
        while let Some(line) = lines.next().await {
            let line = match line {
                Line::Whole(line) => line,
                Line::Unended(line) => return Err(Fault::Unended(excerpt(&line))),
                Line::TooLong => return Err(Fault::LineTooLong),
            };
            let Reply { id, outcome } = Reply::parse(&line)?;
            let asker = self
                .waiting
                .lock()
                .await
                .remove(&id)
                .ok_or_else(|| Fault::WrongId(excerpt(&line)))?;
            _ = asker.send(outcome);
        }
        Ok(())
    }
}
