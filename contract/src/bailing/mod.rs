//! The Bailing contract: a signed catalog, its probe table, signed tool calls, callbacks and tickets.

pub mod acc;
pub mod authz;
pub mod builder;
pub mod call;
pub mod callback;
pub mod catalog;
pub mod probe;
pub mod ticket;
pub mod upstream_hub;
