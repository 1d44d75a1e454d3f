//! The ways to alter the reference hub, and to make a test target of the result.

mod altered;
mod connector;
mod reading;
mod sending;
mod signing;
mod state;
mod test_targets;

pub use altered::*;
pub use connector::*;
pub use reading::*;
pub use sending::*;
pub use signing::*;
pub use state::*;
pub use test_targets::*;
