//! `sdk.client`: the SDK's requests fit the Hub API, only a complete 2xx is a success, and the token stays at the hub.

mod endpoint;
mod requests;
mod requirement;
mod responses;

use self::endpoint::{JOB_ID, build_delivery, build_job, build_run};
use self::requirement::Requirement;
use super::engine::Cases;

/// `is_client_only` is true for an adapter that has no Bailing op other than `client.*`.
pub fn add(cases: &mut Cases, is_client_only: bool) {
    // `/send`, `metadata` and `callback_url` extend what every client needs.
    let extension = match is_client_only {
        true => Requirement::Optional,
        false => Requirement::Sdk,
    };
    requests::add(cases, extension);
    responses::add(cases, Requirement::Client, "run", build_run());
    responses::add(cases, Requirement::Client, "job", build_job(JOB_ID));
    responses::add(cases, extension, "send", build_delivery("Shipped"));
}
