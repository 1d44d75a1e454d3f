//! What the SDK cases depend on: the list of cases, the three verifiers, and the known defects.

mod acceptance;
mod case;
pub mod known_defects;
pub mod samples;
mod verifier;
mod verifying;

pub use case::*;
pub use verifier::*;
pub use verifying::*;
