//! The ways in which an adapter breaks, each with its likely cause.

use std::time::Duration;

use super::MAX_LINE_BYTES;

/// Each reads as the end of a sentence that starts with the adapter.
#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("could not be started: {0}. Check the command after `--`.")]
    NotStarted(String),
    #[error(
        "exited ({0}) with a request pending. It must respond to each one, with `crashed` if it throws."
    )]
    Exited(String),
    #[error("exited ({0}) before it responded.")]
    ExitedAtStart(String),
    #[error("closed its standard output with a request pending.")]
    OutputClosed,
    #[error("stopped reading its standard input. It must read requests until the input ends.")]
    NotReading,
    #[error(
        "did not respond within {0:?}, and timed out. It hangs, or does not flush standard output after each \
         line. If it is only slow, raise --adapter-timeout."
    )]
    Silent(Duration),
    #[error(
        "did not respond within {0:?}, and then did when its input was closed. It must read one line at a \
         time, and flush standard output after each reply."
    )]
    Unflushed(Duration),
    #[error("did not end this line with a newline: {0}. Write one after each reply, and flush.")]
    Unended(String),
    #[error("sent an endless line, or one too long for the limit of {MAX_LINE_BYTES} bytes.")]
    LineTooLong,
    #[error(
        "wrote this to standard output, which is not a JSON reply: {0}. Send logs to standard error, also \
         those of the code that it calls."
    )]
    StrayOutput(String),
    #[error(
        "wrote a line that is not JSON ({reason}): {line}. Write each reply on one line of standard output, \
         in UTF-8."
    )]
    BadJson { line: String, reason: String },
    #[error("sent a reply with neither `result` nor `error`: {0}")]
    NoOutcome(String),
    #[error("sent an `error` whose `kind` is not refused, crashed or unsupported: {0}")]
    BadError(String),
    #[error(
        "responded with a wrong id: {0}. Respond to each request once, with its own `id` as a number."
    )]
    WrongId(String),
    #[error("did not respond to `hello` with its `name`, `version` and `ops`: {0}")]
    BadHello(String),
}
