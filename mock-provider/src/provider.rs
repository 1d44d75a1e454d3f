//! The conforming provider: a small shop, whose tools change nothing.

use hubspec_contract::bailing::{authz, call};
use serde_json::json;

use crate::{Class, MockResponse, RecordedRequest};

/// Where a site serves its catalog.
pub const CATALOG_PATH: &str = "/.well-known/bailing/tools.json";
/// The shop's catalog: safe GET tools, one with a path parameter, a write, and a risky GET.
pub const CATALOG: &str = include_str!("catalog.json");

/// Where the shop's catalog says that the authorization probe goes.
pub const AUTHZ_PROBE_PATH: &str = "/.well-known/bailing/authz-probe";

/// Responds to a call of the tool at `path`, which is without the site's prefix.
pub(crate) fn tool(path: &str, recorded: &RecordedRequest) -> MockResponse {
    let subject = recorded
        .request
        .header(call::SUBJECT_HEADER)
        .unwrap_or_default();
    let known = !subject.is_empty() && subject != authz::SUBJECT;
    let order = path
        .strip_prefix("/orders/")
        .filter(|id| !id.is_empty() && !id.contains('/'));
    let (method, allowed, body) = match (path, order) {
        (AUTHZ_PROBE_PATH, _) => ("POST", true, json!({ "authorized": known })),
        ("/products", _) => (
            "GET",
            subject != authz::SUBJECT,
            json!({ "products": [{ "name": "Teapot" }] }),
        ),
        ("/orders", _) => (
            "GET",
            known,
            json!({ "orders": [{ "id": "1001", "status": "paid" }] }),
        ),
        (_, Some(id)) => ("GET", known, json!({ "id": id, "status": "paid" })),
        ("/refunds", _) => ("POST", known, json!({ "status": "requested" })),
        ("/customers/export", _) => ("GET", known, json!({ "customers": [] })),
        _ => return MockResponse::error(404, "no such path"),
    };
    if recorded.class != Class::Signed {
        reject(recorded)
    } else if recorded.request.method != method {
        wrong_method(method)
    } else if !allowed {
        MockResponse::error(403, "the subject may not do this")
    } else {
        MockResponse::json(200, body.to_string())
    }
}

/// The response to a request that does not verify.
pub(crate) fn reject(recorded: &RecordedRequest) -> MockResponse {
    let reason = recorded.reason.as_deref();
    MockResponse::error(401, reason.unwrap_or("the request is not signed"))
}

pub(crate) fn wrong_method(allowed: &str) -> MockResponse {
    MockResponse::error(405, format!("only {allowed} is allowed")).with_header("allow", allowed)
}
