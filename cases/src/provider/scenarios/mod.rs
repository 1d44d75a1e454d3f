//! The checks of a provider's tools that take several steps. Each is an async function on an endpoint's context.

pub(super) mod callers;
mod other_arguments;
pub(super) mod output;
pub(super) mod probe;
pub(super) mod read;
pub(super) mod survey;
pub(super) mod write;
mod write_effects;
mod write_subjects;
