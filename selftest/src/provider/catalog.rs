//! Providers whose catalog endpoint is faulty.

use base64::Engine;
use hubspec_contract::bailing::call::SIGNATURE_HEADER;
use hubspec_contract::bailing::probe::Policy;
use hubspec_mock::{Act, Acts, CATALOG, Delivery, MockResponse, Reply};
use hubspec_system::locked;

use super::built::{Built, on_catalog, test_target};
use super::verifier::verifier;
use crate::bailing_faults::{self, RuleIds};
use crate::live::{SECRET, always, conforming, handler, html, rejections, responses, when};
use crate::verifier::{CRASHES, Check, Scheme};
use crate::{Expectation, TestTarget};

const UNSIGNED: &str = "catalog.rejects-unsigned";
const BAD_SIGNATURE: &str = "catalog.rejects-bad-signature";
const STALE: &str = "catalog.rejects-stale";
const DEADLINE: &str = "catalog.deadline";

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    [delivery(), verification(), conduct(), non_retryable()]
        .into_iter()
        .flatten()
        .collect()
}

/// The act that each class of request gets.
fn acting(name: &str, expectation: Expectation, acts: [&str; 3]) -> TestTarget {
    let [signed, unsigned, invalid] = acts.map(|act| act.parse().unwrap_or(Act::Status(599)));
    Built::new(conforming())
        .with(|built| built.setup.acts = Acts::new(signed, unsigned, invalid))
        .test_target(name, expectation)
}

fn delivery() -> Vec<TestTarget> {
    let breaks = Expectation::breaks;
    let primary =
        |act: &str, rule| acting(&format!("catalog-{act}"), breaks(rule), [act, "401", "401"]);
    let late = |test_target: TestTarget| test_target.selecting(&[], &[]);
    let signed_only =
        Built::new(conforming()).with(|built| built.settings.policy = Policy::PublicAllowed);
    vec![
        primary("503", "catalog.readable"),
        primary("reset", "catalog.readable"),
        signed_only.test_target(
            "catalog-is-not-public-after-all",
            breaks("catalog.readable"),
        ),
        test_target(
            "catalog-is-not-http",
            breaks("catalog.readable"),
            always(Reply::Raw("SSH-2.0-OpenSSH_9.2\r\n".into())),
        ),
        acting(
            "catalog-moved",
            breaks("catalog.no-redirect").because("redirect"),
            ["301", "301", "301"],
        ),
        acting(
            "catalog-redirects-to-a-login",
            breaks("catalog.no-redirect")
                .also(&[UNSIGNED, BAD_SIGNATURE])
                .because("redirect"),
            ["200", "302", "302"],
        ),
        late(primary("stall", DEADLINE)),
        late(primary("drip", DEADLINE)),
        late(acting(
            "catalog-tarpits-bad-signatures",
            breaks(DEADLINE).also(&[BAD_SIGNATURE]),
            ["200", "401", "hang"],
        )),
        primary("oversize", "catalog.size"),
        primary("oversize-chunked", "catalog.size"),
        primary("oversize-gzip", "catalog.size"),
        test_target(
            "catalog-never-ends",
            breaks("catalog.size"),
            on_catalog(responses(conforming(), |_, it| {
                if it.status == 200 {
                    it.delivered(Delivery::Endless)
                } else {
                    it
                }
            })),
        ),
        primary("truncated", "catalog.valid"),
        primary("empty", "catalog.valid"),
        primary("not-a-spec", "catalog.valid"),
    ]
}

fn verification() -> Vec<TestTarget> {
    let rules = RuleIds {
        unsigned: UNSIGNED,
        bad_signature: BAD_SIGNATURE,
        stale: STALE,
        clean_rejection: "catalog.clean-rejection",
        binding: &[],
    };
    let shared = bailing_faults::all(&rules, verifier).into_iter();
    let shared = shared.map(|(name, expectation, handler)| {
        test_target(&format!("catalog-{name}"), expectation, on_catalog(handler))
    });
    let lax = |name, accepts| {
        test_target(
            name,
            Expectation::breaks(BAD_SIGNATURE),
            on_catalog(verifier(accepts)),
        )
    };
    let own = [
        lax("catalog-ignores-the-query", |it| {
            it.passes_after(Check::drop_query)
        }),
        acting(
            "catalog-refuses-unsigned-with-400",
            Expectation::breaks(UNSIGNED),
            ["200", "400", "401"],
        ),
        acting(
            "catalog-refuses-zeros-with-422",
            Expectation::breaks(BAD_SIGNATURE),
            ["200", "401", "422"],
        ),
        acting(
            "catalog-refuses-with-500",
            Expectation::breaks(BAD_SIGNATURE).also(&["catalog.clean-rejection"]),
            ["200", "401", "500"],
        ),
    ];
    shared.chain(own).collect()
}

fn conduct() -> Vec<TestTarget> {
    let unclean = || Expectation::breaks("catalog.clean-rejection");
    let caching = |name, value: &'static str| {
        let handler = responses(conforming(), move |_, response| {
            response.with_header("cache-control", value)
        });
        test_target(
            name,
            Expectation::breaks("catalog.no-store"),
            on_catalog(handler),
        )
    };
    let leaking = |name, leak: fn(Check, MockResponse) -> MockResponse| {
        let handler = rejections(move |request, response| {
            leak(Check::from_request(Scheme::Call, request, ""), response)
        });
        test_target(
            name,
            Expectation::breaks("catalog.no-leak"),
            on_catalog(handler),
        )
    };
    vec![
        test_target(
            "catalog-drops-the-connection",
            unclean(),
            on_catalog(when(CRASHES[1].1, Reply::Reset)),
        ),
        acting(
            "catalog-is-cacheable",
            Expectation::breaks("catalog.no-store"),
            ["cacheable", "401", "401"],
        ),
        caching("catalog-is-only-private", "private, max-age=60"),
        caching("catalog-is-only-no-store", "no-store"),
        caching(
            "catalog-is-private-in-one-field",
            "private=\"set-cookie\", no-store",
        ),
        leaking("catalog-follows-its-401", |_, _| {
            MockResponse::json(401, format!("{{\"error\":\"no\"}}{CATALOG}"))
        }),
        leaking("catalog-quoted-in-an-error", |_, _| {
            MockResponse::error(403, CATALOG.replace('\n', " "))
        }),
        leaking("catalog-tells-the-secret", |_, _| {
            MockResponse::error(401, format!("check failed with key {SECRET}"))
        }),
        leaking("catalog-tells-the-secret-in-base64", |_, response| {
            response.with_header(
                "x-debug",
                &base64::engine::general_purpose::STANDARD.encode(SECRET),
            )
        }),
        leaking("catalog-tells-the-signature", |check, _| {
            MockResponse::error(401, format!("expected {}", check.expected()))
        }),
        leaking(
            "catalog-tells-the-signature-in-a-header",
            |check, response| response.with_header("x-expected", &check.expected().to_uppercase()),
        ),
    ]
}

fn non_retryable() -> Vec<TestTarget> {
    const EVERY_REJECTION: &[&str] = &[
        BAD_SIGNATURE,
        STALE,
        "call.rejects-bad-signature",
        "call.rejects-stale",
        "call.binds-request",
    ];
    // A cache in front keeps the first 200 for each URL, whatever it says.
    let stored = std::sync::Mutex::new(std::collections::HashMap::new());
    let cache = handler(move |request, site| {
        let mut stored = locked(&stored);
        if let Some(reply) = stored.get(&request.target) {
            return Reply::map(Clone::clone(reply), |response| {
                response.with_header("age", "3")
            });
        }
        let (target, signed) = (
            request.target.clone(),
            request.headers.contains_key(SIGNATURE_HEADER),
        );
        let reply = site.answer(request);
        stored.extend((signed && reply.status() == Some(200)).then(|| (target, reply.clone())));
        reply
    });
    vec![
        test_target(
            "accepts-everything",
            Expectation::breaks(UNSIGNED)
                .also(&["call.rejects-unsigned"])
                .explaining(EVERY_REJECTION),
            verifier(|_| true),
        ),
        test_target(
            "catalog-behind-a-cache",
            Expectation::breaks(UNSIGNED)
                .explaining(&[BAD_SIGNATURE, STALE])
                .because("cached"),
            on_catalog(cache),
        ),
        test_target(
            "refuses-everything",
            Expectation::breaks("catalog.readable"),
            always(MockResponse::error(401, "no")),
        ),
        test_target(
            "answers-500-to-everything",
            Expectation::breaks("catalog.readable"),
            always(html(500, "Oops")),
        ),
        test_target(
            "stays-silent",
            Expectation::breaks(DEADLINE),
            always(Reply::Hang),
        )
        .selecting(&[], &[]),
    ]
}
