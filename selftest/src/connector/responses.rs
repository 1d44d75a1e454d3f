//! Connectors whose checks are right and whose responses are not, and those that check nothing.

use hubspec_contract::kanyman::v2::{NONCE_HEADER, SIGNATURE_HEADER};
use hubspec_mock::{Act, MockResponse, Reply, Request};

use super::built::{Built, test_target};
use super::verifier::verifier;
use crate::live::PREVIOUS_SECRET;
use crate::live::{always, conforming, html, rejections, responses, when};
use crate::verifier::{CRASHES, Check, Scheme};
use crate::{Expectation, TestTarget};

const SAFE_PROBE: &str = "v2.safe-probe";

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    [to_the_probe(), to_bad_requests(), non_retryable()]
        .into_iter()
        .flatten()
        .collect()
}

fn to_the_probe() -> Vec<TestTarget> {
    let acting = |name, act| Built::acting(act).test_target(name, Expectation::breaks(SAFE_PROBE));
    let output = |name, expectation, body: &'static str| {
        Built::new(conforming())
            .with(|built| built.setup.output = body.into())
            .test_target(name, expectation)
    };
    let own_scheme = responses(conforming(), |_, response| match response.status == 404 {
        true => response.with_header(SIGNATURE_HEADER, &"5".repeat(64)),
        false => response,
    });
    vec![
        acting("output-breaks-its-schema", Act::BadOutput),
        acting("404-is-unsigned", Act::Unsigned404),
        acting("404-has-another-request-id", Act::WrongRequestId),
        acting("404-is-the-router's", Act::Status(404)),
        acting("output-is-cut-short", Act::Truncated),
        acting("output-is-empty", Act::Empty),
        output(
            "prints-a-php-warning",
            Expectation::breaks(SAFE_PROBE).because("output-before-json"),
            "Warning: x in a.php on line 3\n{}",
        ),
        Built::acting(Act::Html).test_target(
            "answers-with-a-page",
            Expectation::breaks(SAFE_PROBE).because("html-fallback"),
        ),
        Built::acting(Act::Signed404)
            .with(|built| built.handler = own_scheme)
            .test_target(
                "404-is-signed-another-way",
                Expectation::breaks(SAFE_PROBE).only_warning(),
            ),
        Built::acting(Act::Status(308)).test_target(
            "has-moved",
            Expectation::breaks("v2.no-redirect").because("redirect"),
        ),
    ]
}

fn to_bad_requests() -> Vec<TestTarget> {
    let crashing = |name, fit: fn(&Request) -> bool, reply: Reply| {
        test_target(
            name,
            Expectation::breaks("v2.clean-rejection"),
            when(fit, reply),
        )
    };
    let oops = || Reply::from(html(500, "Oops"));
    let leaking = |name, leak: fn(Check) -> String| {
        test_target(
            name,
            Expectation::breaks("v2.no-leak"),
            rejections(move |request, _| {
                MockResponse::error(401, leak(Check::from_request(Scheme::V2, request, "")))
            }),
        )
    };
    let login = MockResponse::new(302, "").with_header("location", "/login");
    const OUTPUT: &str = r#"{"owner":"Ann Lee-Smith","project":"Harbour Bridge"}"#;
    let telling = Built::new(rejections(|_, _| MockResponse::json(401, OUTPUT))).with(|built| {
        built.setup.output = OUTPUT.into();
        built.definition["output_schema"]["properties"] =
            serde_json::json!({"owner": {"type": "string"}, "project": {"type": "string"}});
    });
    let crashes = CRASHES.map(|(name, throws)| crashing(name, throws, oops()));
    let others = [
        telling.test_target("goes-on-after-its-401", Expectation::breaks("v2.no-leak")),
        crashing(
            "throws-on-a-missing-nonce",
            |it| it.header(SIGNATURE_HEADER).is_some() && it.header(NONCE_HEADER).is_none(),
            oops(),
        ),
        crashing(
            "drops-on-non-ascii",
            |it| it.header(SIGNATURE_HEADER).is_some_and(|it| !it.is_ascii()),
            Reply::Reset,
        ),
        leaking("tells-the-signature", |check| {
            format!("expected {}", check.expected())
        }),
        leaking("tells-the-previous-secret", |_| {
            format!("keys: {PREVIOUS_SECRET}")
        }),
        test_target(
            "redirects-a-get-to-a-login",
            Expectation::breaks("v2.no-redirect")
                .also(&["v2.post-only"])
                .because("redirect"),
            when(|request| request.method == http::Method::GET, login),
        ),
        test_target(
            "refuses-a-put-with-501",
            Expectation::breaks("v2.post-only").only_warning(),
            when(
                |request| request.method == http::Method::PUT,
                html(501, "Unsupported method"),
            ),
        ),
        test_target(
            "looks-the-object-up-before-the-key",
            Expectation::breaks("v2.key-id"),
            when(
                |request| {
                    Check::from_request(Scheme::V2, request, "").key.is_empty()
                        && request.v2_headers().is_ok()
                },
                MockResponse::error(404, "OBJECT_NOT_FOUND"),
            ),
        ),
    ];
    crashes.into_iter().chain(others).collect()
}

fn non_retryable() -> Vec<TestTarget> {
    const EVERY_REJECTION: &[&str] = &[
        "v2.rejects-bad-signature",
        "v2.key-id",
        "v2.body-hash",
        "v2.binds-request",
        "v2.timestamp",
        "v2.window",
        "v2.nonce",
        "v2.no-query",
        "v2.body-limit",
        "v2.post-only",
        "v2.previous-key",
    ];
    vec![
        test_target(
            "accepts-everything",
            Expectation::breaks("v2.rejects-unsigned").explaining(EVERY_REJECTION),
            verifier(|_| true),
        ),
        test_target(
            "refuses-everything",
            Expectation::breaks(SAFE_PROBE),
            always(MockResponse::error(403, "no")),
        ),
        test_target(
            "answers-500-to-everything",
            Expectation::breaks(SAFE_PROBE),
            always(html(500, "Oops")),
        ),
        test_target(
            "stays-silent",
            Expectation::breaks(SAFE_PROBE),
            always(Reply::Hang),
        )
        .selecting(&[], &[]),
    ]
}
