//! The profile `bailing-server`: a hub's public API, callbacks, approvals and tickets.
//!
//! The cases play a business app. They speak HTTP to the hub and receive its callbacks, while the adapter only
//! sets the hub up and plays its model.

mod admin;
mod api_access;
mod api_run;
mod approval_decision;
mod approval_once;
mod approval_request;
mod callbacks;
mod engine;
mod job_calls;
pub mod reliability;
mod rules;
mod ticket;

pub use self::rules::RULES;
use super::engine::Cases;

pub(super) fn add(cases: &mut Cases, seed: u64) {
    api_access::add(cases);
    api_run::add(cases);
    callbacks::add(cases);
    approval_request::add(cases);
    approval_decision::add(cases, seed);
    approval_once::add(cases);
    ticket::add(cases);
    admin::add(cases);
    job_calls::add(cases);
    reliability::add(cases);
}
