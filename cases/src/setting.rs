//! The options that settle an unverified check.

/// An option of `hubspec provider`, which a report shows as a line for `hubspec.toml`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Setting {
    Subject,
    OtherSubject,
    Args,
    AllowCall,
    SharedTool,
    PrivateValue,
    /// With the likeliest `POINTER=JSON`.
    Success(String),
    StateCommand,
}
