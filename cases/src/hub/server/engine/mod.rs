//! What the cases of `bailing-server` stand on: a business app, the hub's responses to it, and its held calls.

mod app;
mod held;
mod receiver;
mod response;

pub use app::*;
pub use held::*;
pub use receiver::*;
pub use response::*;
