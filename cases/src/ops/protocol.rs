//! What every op shares: the implementation that performs it, its errors, and `hello`.

use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The version of the adapter protocol.
pub const PROTOCOL: u32 = 1;

/// A hub or an SDK under test. One case keeps to one of these.
pub trait Implementation: Send + Sync {
    /// What the implementation said of itself.
    fn hello(&self) -> &Hello;

    /// Performs one op.
    fn call<'a>(&'a self, op: &'a str, args: Value) -> BoxFuture<'a, Result<Value, OpError>>;
}

/// The arguments of an op, with its name and the type of its result.
pub trait Op: Serialize + DeserializeOwned {
    /// The op's name in the protocol.
    const NAME: &'static str;
    /// The op's result.
    type Output: Serialize + DeserializeOwned;
}

/// The result of `hello`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hello {
    /// The name of the hub or SDK.
    pub name: String,
    /// Its version.
    pub version: String,
    /// The ops that it offers.
    pub ops: Vec<String>,
    /// The optional fields of a tool that an SDK's `spec.build` takes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spec_fields: Vec<String>,
    /// Whether it takes many ops at once.
    #[serde(default)]
    pub concurrent: bool,
    /// Whether a call of `job.play` may have `raw_args`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub raw_args: bool,
    /// The most copies of the adapter that may run at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_copies: Option<usize>,
    /// The bounds of a hub that has connectors.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limits: Option<DeclaredLimits>,
}

/// The bounds that a hub says it puts on each connector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeclaredLimits {
    /// The deadline of one call.
    pub timeout_ms: u64,
    /// The largest response.
    pub response_bytes: usize,
    /// The rate limit.
    pub calls_per_minute: u32,
}

/// Why an op gave no result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpError {
    /// The kind of error.
    pub kind: ErrorKind,
    /// The implementation's own explanation.
    #[serde(default)]
    pub message: String,
}

/// The kinds of [`OpError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    /// The implementation said no, on purpose.
    Refused,
    /// It threw unexpectedly. This fails the case.
    Crashed,
    /// Its API cannot express this input.
    Unsupported,
    /// The adapter died, hung or broke the protocol. hubspec says this; an adapter cannot.
    #[serde(skip_deserializing)]
    Broken,
}

impl OpError {
    /// Makes an error of this kind.
    pub fn new(kind: ErrorKind, message: impl ToString) -> Self {
        Self {
            kind,
            message: message.to_string(),
        }
    }

    /// Makes a rejection.
    pub fn rejected(message: impl ToString) -> Self {
        Self::new(ErrorKind::Refused, message)
    }
}

/// Declares each op's name and result type, and `NAMES`, the list of them all.
macro_rules! ops {
    ($($name:literal: $args:ty => $output:ty,)*) => {
        /// The names of these ops.
        pub const NAMES: &[&str] = &[$($name),*];
        $(impl super::protocol::Op for $args {
            const NAME: &'static str = $name;
            type Output = $output;
        })*
    };
}
pub(super) use ops;
