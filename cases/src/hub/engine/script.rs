//! What a provider responds to the requests of a refresh.

use hubspec_mock::{Act, MockResponse, Reply};
use serde_json::{Value, json};

use super::catalog::{TOOL, patch, plain_catalog};

/// The policies are spelled here, so that a case does not share a mistake with the code that it checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    Signed,
    Public,
}

/// One response to a catalog request.
#[derive(Clone, Debug)]
pub enum Step {
    Act(Act),
    Reply(Reply),
}

/// What a provider responds to each request of a refresh.
#[derive(Clone, Debug)]
pub struct Script {
    pub policy: Policy,
    /// The signed request's response. Under the public policy every request gets it.
    pub primary: Step,
    pub unsigned: Step,
    pub invalid: Step,
}

impl Policy {
    pub const BOTH: [Self; 2] = [Self::Signed, Self::Public];

    pub fn name(self) -> &'static str {
        match self {
            Self::Signed => "signed_required",
            Self::Public => "public_allowed",
        }
    }
}

impl From<Act> for Step {
    fn from(act: Act) -> Self {
        Self::Act(act)
    }
}

impl From<u16> for Step {
    fn from(status: u16) -> Self {
        Self::Act(Act::Status(status))
    }
}

impl From<MockResponse> for Step {
    fn from(response: MockResponse) -> Self {
        Self::Reply(response.into())
    }
}

impl Script {
    /// A provider that is good for `policy`, but for its primary response.
    pub fn primary(policy: Policy, primary: impl Into<Step>) -> Self {
        Self {
            policy,
            primary: primary.into(),
            unsigned: 401.into(),
            invalid: 401.into(),
        }
    }

    /// A provider that serves its catalog to a signed request, and gives the negatives these responses.
    pub fn negatives(unsigned: impl Into<Step>, invalid: impl Into<Step>) -> Self {
        Self {
            unsigned: unsigned.into(),
            invalid: invalid.into(),
            ..Self::good(Policy::Signed)
        }
    }

    pub fn good(policy: Policy) -> Self {
        Self::primary(policy, 200)
    }
}

/// The 2xx responses that are no catalog. Each has its name, and a description of its kind.
pub fn invalid_bodies() -> Vec<(&'static str, &'static str, Step)> {
    const EMPTY: &str = "an empty body";
    const CUT: &str = "a body that is cut short";
    const NO_MAPPING: &str = "a body that is no mapping";
    const NO_OPENAPI: &str = "a mapping that is no OpenAPI 3 document";
    let body = |text: &str| Step::from(MockResponse::json(200, text.to_owned()));
    let with = |fields| Step::from(catalog_with(fields));
    let valid = plain_catalog(TOOL).to_string();
    let length = valid.len() + 10;
    let early_end = format!("HTTP/1.1 200 OK\r\ncontent-length: {length}\r\n\r\n{valid}");
    let yaml_page = body("Error: the database is down\n");
    vec![
        ("empty", EMPTY, Act::Empty.into()),
        ("204", EMPTY, 204.into()),
        ("connection-cut", CUT, Act::Truncated.into()),
        (
            "shorter-than-declared",
            CUT,
            Step::Reply(Reply::Raw(early_end.into())),
        ),
        ("half-of-the-json", CUT, body(&valid[..valid.len() / 2])),
        ("html", NO_MAPPING, Act::Html.into()),
        ("array", NO_MAPPING, body("[]")),
        ("null", NO_MAPPING, body("null")),
        ("plain-text", NO_MAPPING, body("Service Unavailable\n")),
        ("empty-object", NO_OPENAPI, body("{}")),
        ("error-object", NO_OPENAPI, Act::NotASpec.into()),
        ("error-page-that-is-yaml", NO_OPENAPI, yaml_page),
        (
            "openapi-missing",
            NO_OPENAPI,
            with(json!({ "openapi": null })),
        ),
        ("openapi-2", NO_OPENAPI, with(json!({ "openapi": "2.0" }))),
        ("paths-missing", NO_OPENAPI, with(json!({ "paths": null }))),
        (
            "paths-as-text",
            NO_OPENAPI,
            with(json!({ "paths": "none" })),
        ),
    ]
}

/// A response with the plain catalog, whose top-level `fields` are set or, where null, removed.
pub fn catalog_with(fields: Value) -> MockResponse {
    let mut catalog = plain_catalog(TOOL);
    patch(&mut catalog, &fields);
    MockResponse::json(200, catalog.to_string())
}
