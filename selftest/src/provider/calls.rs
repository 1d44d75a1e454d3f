//! Providers whose tool endpoints are faulty.

use hubspec_contract::bailing::authz;
use hubspec_contract::bailing::call::SUBJECT_HEADER;
use hubspec_mock::{MockResponse, Reply, Request};

use super::built::{Built, on_tools, test_target};
use super::verifier::verifier;
use crate::bailing_faults::{self, RuleIds};
use crate::live::{Handler, conforming, handler, html, rejections, responses, when};
use crate::verifier::{Accepts, CRASHES, Check, Step};
use crate::{Expectation, TestTarget};

const ACCEPTS: &str = "call.accepts-valid";
const UNSIGNED: &str = "call.rejects-unsigned";
const BAD_SIGNATURE: &str = "call.rejects-bad-signature";
const STALE: &str = "call.rejects-stale";
const BINDS: &str = "call.binds-request";
const AUTHORIZES: &str = "call.authorizes-subject";

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    [verification(), binding(), authorization()]
        .into_iter()
        .flatten()
        .collect()
}

fn tools(name: &str, expectation: Expectation, handler: Handler) -> TestTarget {
    test_target(&format!("tools-{name}"), expectation, on_tools(handler))
}

fn verification() -> Vec<TestTarget> {
    let breaks = Expectation::breaks;
    let rules = RuleIds {
        unsigned: UNSIGNED,
        bad_signature: BAD_SIGNATURE,
        stale: STALE,
        clean_rejection: "call.clean-rejection",
        binding: &[BINDS],
    };
    let shared = bailing_faults::all(&rules, verifier).into_iter();
    let shared = shared.map(|(name, expectation, handler)| tools(name, expectation, handler));
    let open_route = handler(|request, site| match request.path() {
        "/orders" => verifier(|_| true)(request, site),
        _ => site.answer(request),
    });
    let unguarded = || breaks(UNSIGNED).explaining(&[BAD_SIGNATURE, STALE, BINDS]);
    let own = [
        tools(
            "strip-the-label's-characters",
            breaks(ACCEPTS).also(&[BAD_SIGNATURE]),
            verifier(|it| {
                it.passes_comparing(|sent, own| {
                    sent.starts_with("sha256=")
                        && sent.trim_start_matches(['s', 'h', 'a', '2', '5', '6', '=']) == &own[7..]
                })
            }),
        ),
        tools(
            "trim-a-trailing-zero",
            breaks(ACCEPTS),
            verifier(|it| it.passes_comparing(|sent, own| sent == own.trim_end_matches('0'))),
        ),
        tools(
            "drop-the-connection",
            breaks("call.clean-rejection"),
            when(CRASHES[2].1, Reply::Reset),
        ),
        tools(
            "allow-one-minute",
            breaks(ACCEPTS),
            verifier(|it| it.holds(Step::Signature) && it.age().abs() < 60.0),
        ),
        tools(
            "allow-no-future",
            breaks(ACCEPTS),
            verifier(|it| it.passes() && it.age() > -5.0),
        ),
        tools(
            "have-another-secret",
            breaks(ACCEPTS),
            verifier(|it| it.passes_after(|it| it.key = b"other".into())),
        ),
        tools(
            "one-fails-on-its-own",
            breaks(ACCEPTS).only_warning(),
            responses(conforming(), |request, response| {
                if request.path() == "/orders" && response.status == 200 {
                    html(500, "Oops")
                } else {
                    response
                }
            }),
        ),
        tools("one-route-is-unguarded", unguarded(), open_route.clone()),
        Built::new(on_tools(open_route))
            .with(|built| built.settings.subject = None)
            .test_target("tools-unguarded-with-no-control", unguarded()),
        tools(
            "refuse-with-200",
            unguarded().because("error-in-200"),
            rejections(|_, _| MockResponse::json(200, r#"{"authorized":false}"#)),
        ),
    ];
    shared.chain(own).collect()
}

/// Each also accepts a second string, as code does that once had to talk to an older or a broken signer.
fn binding() -> Vec<TestTarget> {
    let lenient: [(&str, Accepts); 8] = [
        ("also-try-without-the-query", |it| {
            it.passes() || it.passes_after(Check::drop_query)
        }),
        ("also-try-without-the-body", |it| {
            it.passes() || it.passes_after(|it| it.body.clear())
        }),
        ("also-try-an-empty-object", |it| {
            it.passes() || it.passes_after(|it| it.body = b"{}".into())
        }),
        ("also-try-without-the-subject", |it| {
            it.passes() || it.passes_after(|it| it.tail[0].clear())
        }),
        ("also-try-without-the-job", |it| {
            it.passes() || it.passes_after(|it| it.tail[1].clear())
        }),
        ("also-try-empty-subject-and-job", |it| {
            it.passes() || it.passes_after(|it| it.tail.fill(String::new()))
        }),
        ("also-try-four-fields", |it| {
            it.passes() || it.passes_after(|it| it.tail.clear())
        }),
        ("try-each-method", |it| {
            ["GET", "POST"]
                .iter()
                .any(|method| it.passes_after(|it| it.method = method.to_string()))
        }),
    ];
    lenient
        .map(|(name, accepts)| tools(name, Expectation::breaks(BINDS), verifier(accepts)))
        .into()
}

fn authorization() -> Vec<TestTarget> {
    let probe_responses = |name, status, body: &'static str| {
        let handler = responses(conforming(), move |request, response| {
            if is_probe(request) && response.status == 200 {
                MockResponse::json(status, body)
            } else {
                response
            }
        });
        tools(name, Expectation::breaks(AUTHORIZES), handler)
    };
    let anyone = responses(conforming(), |request, response| {
        let is_unknown_subject = request.header(SUBJECT_HEADER) == Some(authz::SUBJECT);
        if is_unknown_subject && response.status == 403 {
            MockResponse::json(200, r#"{"orders":[{"id":"1001","status":"paid"}]}"#)
        } else {
            response
        }
    });
    let probe_missing = when(is_probe, MockResponse::error(404, "no such path"));
    vec![
        probe_responses("authorize-anyone", 200, r#"{"authorized":true}"#),
        probe_responses(
            "allow-before-they-deny",
            200,
            r#"{"ok":false,"allow":true}"#,
        ),
        probe_responses("decide-nothing", 200, r#"{"authorized":"false"}"#),
        tools(
            "lack-the-declared-probe",
            Expectation::breaks(AUTHORIZES),
            probe_missing,
        ),
        Built::new(on_tools(anyone))
            .without_probe()
            .test_target("tools-serve-any-subject", Expectation::breaks(AUTHORIZES)),
    ]
}

pub(super) fn is_probe(request: &Request) -> bool {
    request.path().ends_with("/authz-probe")
}
