//! The `hubspec` command, and [`trials`], which makes each conformance case a test of `cargo test`.

#![warn(missing_docs)]

pub mod commands;
pub mod trials;

pub use hubspec_runner::{Session, adapter, targets};
