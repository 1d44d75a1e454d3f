//! The one HTTP transport of hubspec, and a client for the Bailing Hub API.
//!
//! A request is sent once, on a connection of its own unless it asks to share one. No redirect is followed, no cookie is kept, and the
//! response is bounded in time and size.

#![warn(missing_docs)]

mod body;
mod client;
mod coding;
mod connection;
mod dial;
mod handshake;
pub mod hub_api;
mod message;
mod outgoing;
mod pool;
mod tls;

pub use body::read_response;
pub use client::Client;
pub use connection::{MAX_HEAD_BYTES, MAX_HEADERS};
pub use message::{Failure, Limits, Request, Response, is_loopback, target_of};
pub use tls::{BadPem, Trust};
