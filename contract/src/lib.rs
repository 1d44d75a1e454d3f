//! What the Bailing and Kanyman HMAC v2 contracts say. Nothing here does I/O or reads a clock: callers pass
//! in the bytes and the time.

#![warn(missing_docs)]

pub mod bailing;
pub mod digest;
pub mod document;
pub mod kanyman;
pub mod schema;
pub mod secret;
pub mod signing_defects;
pub mod timestamp;

pub use secret::Secret;
