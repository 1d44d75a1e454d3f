//! The mock, as a client sees it.

mod acts;
mod connector;
mod provider;
mod server;
mod socket;
