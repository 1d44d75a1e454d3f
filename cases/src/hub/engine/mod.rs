//! What the hub cases stand on: the mocks, one case's view of the hub, and the controls.

mod catalog;
mod cleanup;
mod connector;
mod context;
mod control;
pub mod generated;
mod lifecycle;
mod provider;
mod refresh;
mod sample;
mod script;
pub mod signature;
mod site;
mod storage;
mod tool_call;

pub use catalog::*;
pub use connector::*;
pub use context::*;
pub use control::*;
pub use lifecycle::*;
pub use provider::*;
pub use refresh::*;
pub use sample::*;
pub use script::*;
pub use site::*;
pub use storage::*;
pub use tool_call::*;
