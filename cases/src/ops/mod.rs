//! The operations by which cases drive a hub or an SDK, in this process or through an adapter.

mod driver;
pub mod hub;
mod protocol;
pub mod reliability;
pub mod sdk;
pub mod server;

pub use driver::Driver;
pub use protocol::{DeclaredLimits, ErrorKind, Hello, Implementation, Op, OpError, PROTOCOL};
