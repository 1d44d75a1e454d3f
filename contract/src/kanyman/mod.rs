//! The Kanyman HMAC v2 contract: read-only connectors, their definitions and their signed requests.

pub mod address;
pub mod definition;
pub mod envelope;
pub mod nonces;
pub mod v2;
