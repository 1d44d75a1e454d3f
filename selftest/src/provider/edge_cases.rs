//! Providers that conform, each odd in one way that the contract allows.

use std::collections::HashSet;
use std::sync::Mutex;

use hubspec_contract::bailing::probe::Policy;
use hubspec_mock::{Act, Acts, Delivery, MockResponse};
use hubspec_system::locked;

use super::built::{Built, is_catalog, on_catalog};
use super::calls::is_probe;
use super::verifier::verifier;
use crate::live::{
    Handler, conforming, dated, echo, handler, html, http_1_0, rejections, responses,
};
use crate::verifier::Step;
use crate::{Expectation, TestTarget};

const YAML_CATALOG: &str = "\u{feff}openapi: '3.0.3'\r\ninfo: {title: Laden für Tee, version: '1'}\r\npaths:\r\n  /products:\r\n    get:\r\n      \
    operationId: product_search\r\n      x-agent-capability: {version: 1, enabled: true, scope: product.read}\r\n";

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let handled = handlers()
        .into_iter()
        .map(|(name, handler)| (name, Built::new(handler)));
    let all = handled
        .chain(setups())
        .map(|(name, built)| built.test_target(name, Expectation::conforms()));
    let slow = Built::new(conforming()).with(|built| built.setup.acts.signed = Act::Slow);
    let empty = Built::new(conforming())
        .with(|built| built.setup.catalog = r#"{"openapi":"3.0.0","paths":[]}"#.into());
    all.chain([
        empty.test_target(
            "has-php's-empty-paths",
            Expectation::breaks("acc.has-tools"),
        ),
        slow.test_target("answers-after-8-s", Expectation::conforms())
            .selecting(
                &["catalog.readable/primary", "catalog.deadline", "call.*"],
                &[],
            ),
    ])
    .collect()
}

fn handlers() -> Vec<(&'static str, Handler)> {
    let rejecting_with = |status| rejections(move |_, _| MockResponse::new(status, ""));
    let only_400_when_malformed = rejections(|request, response| {
        let signature = request.header(hubspec_contract::bailing::call::SIGNATURE_HEADER);
        if signature.is_some_and(|it| it.len() != 71) {
            MockResponse::error(400, "malformed")
        } else {
            response
        }
    });
    let split_header = responses(conforming(), |_, response| {
        let mut response = response.with_header("cache-control", "No-Store, max-age=0");
        response
            .headers
            .append("cache-control", http::HeaderValue::from_static("PRIVATE"));
        response
    });
    let probe_denies_with_403 = responses(conforming(), |request, response| {
        if is_probe(request) && response.status == 200 {
            MockResponse::error(403, "unknown subject")
        } else {
            response
        }
    });
    let probe_denies_with_401 = responses(conforming(), |request, response| {
        let is_denial = is_probe(request) && response.body == r#"{"authorized":false}"#;
        if is_denial {
            MockResponse::error(401, "unknown subject")
        } else {
            response
        }
    });
    vec![
        ("denies-the-probe-with-401", probe_denies_with_401),
        ("takes-each-signature-once", remembering_signatures()),
        ("is-plain", conforming()),
        ("refuses-with-403", rejecting_with(403)),
        ("refuses-with-404", rejecting_with(404)),
        (
            "refuses-malformed-requests-with-400",
            only_400_when_malformed,
        ),
        (
            "refuses-with-a-page",
            rejections(|_, _| html(401, "See /orders and our OpenAPI paths.")),
        ),
        ("refuses-with-an-echo", rejections(echo)),
        (
            "refuses-and-never-ends-the-body",
            on_catalog(rejections(|_, response| {
                response.delivered(Delivery::Endless)
            })),
        ),
        ("speaks-http-1.0", http_1_0()),
        (
            "gzips-everything",
            responses(conforming(), |_, response| response.gzipped()),
        ),
        (
            "sends-chunks",
            responses(conforming(), |_, response| {
                response.delivered(Delivery::Chunked)
            }),
        ),
        (
            "calls-json-html",
            responses(conforming(), |_, response| {
                response.with_header("content-type", "text/html")
            }),
        ),
        ("splits-cache-control", split_header),
        ("denies-the-probe-with-403", probe_denies_with_403),
        (
            "clock-is-200-s-fast",
            dated(
                verifier(|it| it.holds(Step::Signature) && (it.age() + 200.0).abs() < 300.0),
                200,
            ),
        ),
        (
            "ignores-the-signature's-case",
            verifier(|it| it.holds(Step::Age) && it.signature.eq_ignore_ascii_case(&it.expected())),
        ),
        ("sets-cookies", cookie_checking()),
    ]
}

fn setups() -> Vec<(&'static str, Built)> {
    let with = |change: fn(&mut Built)| Built::new(conforming()).with(change);
    let public = with(|built| {
        built.settings.policy = Policy::PublicAllowed;
        built.setup.acts = Acts::new(Act::Cacheable, Act::Cacheable, Act::Cacheable);
    });
    vec![
        ("is-public-on-purpose", public),
        (
            "has-exactly-5-mib",
            with(|built| built.setup.acts.signed = Act::MaxSize),
        ),
        (
            "writes-yaml-with-a-bom",
            with(|built| built.setup.catalog = YAML_CATALOG.into()),
        ),
        (
            "has-a-query-in-its-url",
            with(|built| built.query = "?z=1&a=%E5%8C%97+x"),
        ),
        ("has-a-base-path", with(|built| built.prefix = "/shop/v2")),
        (
            "is-given-no-subject",
            with(|built| built.settings.subject = None),
        ),
        (
            "is-given-a-path-argument",
            with(|built| built.settings.args = vec![r#"order_get={"id":"A/7 é"}"#.to_owned()]),
        ),
        (
            "has-no-probe-endpoint",
            Built::new(conforming()).without_probe(),
        ),
    ]
}

/// Lets a session cookie stand in for a signature, which is harmless while no client keeps one.
fn cookie_checking() -> Handler {
    let sessions = Mutex::new(HashSet::new());
    handler(move |request, site| {
        let mut sessions = locked(&sessions);
        if is_catalog(&request)
            && request
                .header("cookie")
                .is_some_and(|cookie| sessions.contains(cookie))
        {
            return verifier(|_| true)(request, site);
        }
        let session = format!("session={}", hubspec_system::random_hex());
        let reply = site
            .answer(request)
            .map(|response| response.with_header("set-cookie", &session));
        sessions.extend((reply.status() == Some(200)).then_some(session));
        reply
    })
}

/// Rejects a replay inside the window, which the contract neither asks for nor forbids.
fn remembering_signatures() -> Handler {
    let recorded = Mutex::new(HashSet::new());
    responses(conforming(), move |request, response| {
        let signature = request.header("x-bailing-signature").map(str::to_owned);
        match response.status == 401 || locked(&recorded).insert(signature) {
            true => response,
            false => MockResponse::error(401, "replayed"),
        }
    })
}
