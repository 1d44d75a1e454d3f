//! The error of a tool call that cannot be built.

/// Why a call cannot be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidArguments {
    /// The arguments are not a JSON object.
    #[error("the arguments are not an object")]
    NotAnObject,
    /// The argument with this name is no parameter, and the tool has no body.
    #[error("the tool has no parameter {0:?}")]
    Unknown(String),
    /// An argument does not fit its schema. The text says where, and quotes no value.
    #[error("the arguments do not fit the tool's schema: {0}")]
    Mismatch(String),
    /// HTTP cannot carry the argument with this name safely, for the given reason.
    #[error("the argument {0:?} {1}")]
    Unsendable(String, &'static str),
    /// The catalog describes the tool in a way that allows no call, for the given reason.
    #[error("the tool cannot be called, as {0}")]
    BrokenTool(String),
}
