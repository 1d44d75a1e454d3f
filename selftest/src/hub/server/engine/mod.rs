//! The ways to change the reference hub's server, and to make a test target of the result.

mod changed;
mod hooks;

pub use changed::{Change, Incoming, Step, build_narrow_target, server};
pub use hooks::*;
