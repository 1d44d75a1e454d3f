//! Providers behind a gateway, a load balancer or a router that makes their responses hard to read.

use std::io::Read;

use hubspec_contract::bailing::call::{JOB_HEADER, SUBJECT_HEADER};
use hubspec_mock::{CATALOG, MockResponse, Request};

use super::built::{Built, on_catalog, on_tools, test_target};
use super::calls::is_probe;
use super::verifier::verifier;
use crate::gateway::{
    LENIENCIES, banning, interrupting, long_outage, round_robin, verifying_one_path_variant,
};
use crate::live::{Handler, conforming, handler, html, responses, when, when_else};
use crate::verifier::{Accepts, Step};
use crate::{Expectation, TestTarget};

const UNSIGNED: &str = "call.rejects-unsigned";

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let families = [
        interruptions(),
        backends(),
        spellings(),
        obstacles_for_the_hub(),
    ];
    families.into_iter().flatten().collect()
}

fn interruptions() -> Vec<TestTarget> {
    let (undecided, conforms) = (Expectation::undecided, Expectation::conforms);
    let unbound = || {
        on_tools(verifier(|it| {
            it.passes() || it.passes_after(|it| it.tail.fill(String::new()))
        }))
    };
    let now_and_then = |status| {
        let response = MockResponse::error(status, "slow down").with_header("retry-after", "0");
        interrupting(conforming(), |number| number % 150 == 5, response)
    };
    let from_the_50th = |response| interrupting(conforming(), |number| number >= 50, response);
    vec![
        test_target(
            "is-banned",
            undecided("banned"),
            banning(conforming(), 50, usize::MAX),
        ),
        test_target(
            "ban-hides-a-fault",
            undecided("banned"),
            banning(unbound(), 5, usize::MAX),
        ),
        test_target(
            "tools-are-banned",
            undecided("banned"),
            on_tools(banning(conforming(), 20, usize::MAX)),
        ),
        test_target(
            "goes-down",
            undecided("unavailable"),
            from_the_50th(long_outage()),
        ),
        test_target(
            "starts-to-crash",
            undecided("unavailable"),
            from_the_50th(html(500, "Oops")),
        ),
        test_target(
            "tools-are-down",
            undecided("unavailable"),
            on_tools(crate::live::always(long_outage())),
        ),
        test_target(
            "is-banned-for-a-moment",
            conforms(),
            banning(conforming(), 50, 3),
        ),
        test_target("throttles-now-and-then", conforms(), now_and_then(429)),
        test_target("throttles-with-503", conforms(), now_and_then(503)),
        test_target("gateway-fails-now-and-then", conforms(), now_and_then(502)),
    ]
}

fn backends() -> Vec<TestTarget> {
    let one_of_four = |accepts: Accepts| {
        round_robin([conforming(), conforming(), conforming(), verifier(accepts)])
    };
    let faults: [(_, _, Accepts); 4] = [
        ("checks-only-when-signed", UNSIGNED, |it| {
            !it.is_signed || it.passes()
        }),
        ("checks-only-the-past", "call.rejects-stale", |it| {
            it.passes_with(Step::Age, it.age() < 300.0)
        }),
        ("takes-old-signatures", "call.binds-request", |it| {
            it.passes() || it.passes_after(|it| it.tail.fill(String::new()))
        }),
        ("has-another-secret", "call.accepts-valid", |it| {
            it.passes_after(|it| it.use_key("other"))
        }),
    ];
    let of_tools = faults.map(|(name, rule, accepts)| {
        test_target(
            &format!("one-backend-of-four-{name}"),
            Expectation::breaks(rule),
            on_tools(one_of_four(accepts)),
        )
    });
    let of_catalog = test_target(
        "one-catalog-backend-of-four-ignores-the-age",
        Expectation::breaks("catalog.rejects-stale"),
        on_catalog(one_of_four(|it| {
            it.passes_with(Step::Age, it.age().is_finite())
        })),
    );
    let changing = |change: fn(&Request, MockResponse) -> MockResponse| {
        round_robin([
            conforming(),
            conforming(),
            conforming(),
            responses(conforming(), change),
        ])
    };
    let cacheable = changing(|_, response| response.with_header("cache-control", "max-age=60"));
    let allowing =
        changing(
            |request, response| match is_probe(request) && response.status == 200 {
                true => MockResponse::json(200, r#"{"authorized":true}"#),
                false => response,
            },
        );
    let others = [
        of_catalog,
        test_target(
            "one-backend-of-four-is-cacheable",
            Expectation::breaks("catalog.no-store"),
            on_catalog(cacheable),
        ),
        test_target(
            "one-backend-of-four-allows-anyone",
            Expectation::breaks("call.authorizes-subject"),
            on_tools(allowing),
        ),
    ];
    of_tools.into_iter().chain(others).collect()
}

fn spellings() -> Vec<TestTarget> {
    let everywhere = || Expectation::breaks(UNSIGNED).also(&["catalog.rejects-unsigned"]);
    let mut all = Vec::from(LENIENCIES.map(|(name, read)| {
        let handler = verifying_one_path_variant(conforming(), verifier(|_| true), read);
        test_target(&format!("guard-forgets-{name}"), everywhere(), handler)
    }));
    let exempting = |is_exempt: fn(&Request) -> bool| {
        let (unguarded, guarded) = (verifier(|_| true), conforming());
        handler(move |request, site| match is_exempt(&request) {
            true => unguarded(request, site),
            false => guarded(request, site),
        })
    };
    let elsewhere = |response: MockResponse| {
        responses(conforming(), move |_, own| {
            if own.status == 404 {
                response.clone()
            } else {
                own
            }
        })
    };
    fn lacks(request: &Request, header: &str) -> bool {
        request.header(header).is_none()
    }
    let is_head = |request: &Request| request.method == http::Method::HEAD;
    let is_health = |request: &Request| request.path().ends_with("/health");
    let health = MockResponse::json(
        200,
        r#"{"status":"up","uptime":1234,"database":"connected"}"#,
    );
    all.extend([
        test_target(
            "guard-exempts-by-the-whole-url",
            everywhere(),
            exempting(|it| it.query().is_some_and(|it| it.contains("/health"))),
        ),
        test_target(
            "guard-exempts-static-files",
            Expectation::breaks(UNSIGNED),
            exempting(|it| it.path().ends_with(".css")),
        ),
        test_target(
            "guard-exempts-fonts",
            Expectation::breaks(UNSIGNED),
            exempting(|it| it.path().ends_with(".woff2")),
        ),
        test_target(
            "guard-exempts-status-pages",
            Expectation::breaks(UNSIGNED),
            exempting(|it| it.path().ends_with("/status")),
        ),
        test_target(
            "guard-exempts-health-checks",
            Expectation::breaks(UNSIGNED),
            exempting(is_health),
        ),
        test_target(
            "guard-runs-only-for-a-subject-or-a-job",
            Expectation::breaks(UNSIGNED),
            on_tools(exempting(|it| {
                lacks(it, SUBJECT_HEADER) && lacks(it, JOB_HEADER)
            })),
        ),
        test_target(
            "guard-runs-only-for-a-job-or-without-a-subject",
            Expectation::breaks(UNSIGNED),
            on_tools(exempting(|it| {
                !lacks(it, SUBJECT_HEADER) && lacks(it, JOB_HEADER)
            })),
        ),
        test_target(
            "gives-an-unsigned-call-an-empty-list",
            Expectation::breaks(UNSIGNED),
            on_tools(responses(conforming(), |request, own| {
                match request.path() {
                    "/products" if own.status == 200 => {
                        MockResponse::json(200, r#"{"products":["Green tea"]}"#)
                    }
                    "/products" if lacks(request, JOB_HEADER) => {
                        MockResponse::json(200, r#"{"products":[]}"#)
                    }
                    _ => own,
                }
            })),
        ),
        test_target(
            "shows-strangers-a-login-page",
            Expectation::conforms(),
            on_tools(when_else(
                |it| lacks(it, JOB_HEADER),
                html(200, "<h1>Sign in</h1>"),
                conforming(),
            )),
        ),
        test_target(
            "guard-forgets-head",
            everywhere().only_warning(),
            when(is_head, MockResponse::json(200, "")),
        ),
        test_target(
            "has-a-health-check-beside-its-orders",
            Expectation::conforms(),
            when(is_health, health),
        ),
        test_target(
            "has-a-page-for-other-paths",
            Expectation::conforms(),
            elsewhere(html(200, "<div id=app></div>")),
        ),
        test_target(
            "has-json-for-other-paths",
            Expectation::conforms(),
            elsewhere(MockResponse::json(200, r#"{"hello":"Tea House API"}"#)),
        ),
        test_target(
            "redirects-other-paths",
            Expectation::conforms(),
            elsewhere(MockResponse::new(308, "").with_header("location", "/")),
        ),
    ]);
    all
}

fn obstacles_for_the_hub() -> Vec<TestTarget> {
    let hinders = || Expectation::breaks("catalog.hub-loads");
    let changing = |change: fn(MockResponse) -> MockResponse| -> Handler {
        on_catalog(responses(conforming(), move |_, response| {
            if response.status == 200 {
                change(response)
            } else {
                response
            }
        }))
    };
    let filtering = |is_unwanted: fn(&Request) -> bool| {
        when_else(
            is_unwanted,
            MockResponse::error(403, "no robots"),
            conforming(),
        )
    };
    fn client(request: &Request) -> &str {
        request.header("user-agent").unwrap_or_default()
    }
    let deflated = |response: MockResponse| {
        let mut body = Vec::new();
        _ = flate2::read::ZlibEncoder::new(CATALOG.as_bytes(), Default::default())
            .read_to_end(&mut body);
        MockResponse {
            body: body.into(),
            ..response
        }
        .with_header("content-encoding", "deflate")
    };
    let with_password =
        Built::new(conforming()).with(|built| built.credentials = "ann:a-long-password@");
    vec![
        test_target(
            "refuses-the-hub-by-name",
            hinders().because("user-agent"),
            filtering(|it| client(it) == "node"),
        ),
        test_target(
            "tools-refuse-the-hub-by-name",
            Expectation::breaks("call.accepts-valid")
                .because("user-agent")
                .only_warning(),
            on_tools(filtering(|it| client(it) == "node")),
        ),
        test_target(
            "challenges-the-hub-with-a-503",
            hinders().because("user-agent"),
            when_else(|it| client(it) == "node", long_outage(), conforming()),
        ),
        test_target(
            "serves-only-browsers",
            Expectation::breaks("catalog.readable").because("user-agent"),
            filtering(|it| !client(it).starts_with("Mozilla")),
        ),
        test_target(
            "refuses-hubspec-by-name",
            Expectation::undecided("user-agent"),
            filtering(|it| client(it).starts_with("hubspec")),
        ),
        test_target(
            "gzips-without-saying-so",
            hinders(),
            changing(|response| MockResponse {
                body: response.clone().gzipped().body,
                ..response
            }),
        ),
        test_target(
            "has-17-kib-of-headers",
            hinders(),
            changing(|response| response.with_header("x-policy", &"a".repeat(17 * 1024))),
        ),
        with_password.test_target("has-a-password-in-its-url", hinders()),
        test_target(
            "has-15-kib-of-headers",
            Expectation::conforms(),
            changing(|response| response.with_header("x-policy", &"a".repeat(15 * 1024))),
        ),
        test_target(
            "deflates-unasked",
            Expectation::conforms(),
            changing(deflated),
        ),
    ]
}
