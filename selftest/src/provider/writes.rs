//! Providers whose write is called, since `--allow-call` names it.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use hubspec_contract::bailing::call::IDEMPOTENCY_HEADER;
use hubspec_mock::{MockResponse, Request};
use hubspec_system::locked;
use serde_json::json;

use super::built::Built;
use super::verifier::verifier;
use crate::gateway::banning;
use crate::live::{Handler, handler, html, responses, when_else};
use crate::verifier::{Accepts, CRASHES, Step};
use crate::{Expectation, TestTarget};

/// What a provider responds to a call whose key made the refund with this number.
type Repeat = fn(usize) -> MockResponse;

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let (breaks, correct): (_, Accepts) = (Expectation::breaks, |it| it.passes());
    let guards: [(_, _, Accepts); 5] = [
        ("is-unguarded", "call.rejects-unsigned", |it| {
            is_write(&it.request) || it.passes()
        }),
        ("takes-the-future", "call.rejects-stale", |it| {
            it.passes() || (is_write(&it.request) && it.passes_with(Step::Age, it.age() < 0.0))
        }),
        ("also-tries-no-body", "call.binds-request", |it| {
            it.passes() || (is_write(&it.request) && it.passes_after(|it| it.body.clear()))
        }),
        (
            "verifies-its-json-without-spaces",
            "call.accepts-valid",
            |it| it.passes() && !(is_write(&it.request) && it.request.body.contains(&b' ')),
        ),
        ("has-another-secret", "call.accepts-valid", |it| {
            !is_write(&it.request) && it.passes()
        }),
    ];
    let repeats: [(_, _, Repeat); 4] = [
        ("ignores-the-key", breaks("call.idempotent"), |number| {
            refund(number + 1)
        }),
        ("crashes-on-a-used-key", breaks("call.idempotent"), |_| {
            html(500, "duplicate key")
        }),
        ("repeats-its-answer", Expectation::conforms(), refund),
        (
            "answers-a-used-key-with-409",
            Expectation::conforms(),
            |_| MockResponse::error(409, "done already"),
        ),
    ];
    let response_forms: [(_, _, Repeat); 2] = [
        ("numbers-its-refunds", breaks("call.idempotent"), |number| {
            MockResponse::json(
                201,
                json!({"refund_id": 5000 + number, "amount": 2}).to_string(),
            )
        }),
        ("names-its-worker", Expectation::conforms(), |number| {
            MockResponse::json(
                201,
                json!({"id": "r_1", "worker": format!("web-{number}")}).to_string(),
            )
        }),
    ];
    let mut throwing = refunding(correct, refund);
    throwing.handler = when_else(
        |it| is_write(it) && CRASHES[1].1(it),
        html(500, "Oops"),
        throwing.handler,
    );
    let mut all =
        vec![throwing.test_target("write-throws-on-non-ascii", breaks("call.clean-rejection"))];
    let around = |change: fn(Handler) -> Handler| {
        refunding(correct, refund).with(|built| built.handler = change(built.handler.clone()))
    };
    all.extend([
        around(|inner| {
            when_else(
                |it| it.path() == "/refunds/",
                MockResponse::json(201, r#"{"made":"abc"}"#),
                inner,
            )
        })
        .test_target(
            "write-is-unguarded-with-a-last-slash",
            breaks("call.rejects-unsigned"),
        ),
        around(|inner| {
            let is_unknown =
                |it: &Request| it.path() == "/refunds/" || it.path().contains("no-such-route");
            when_else(is_unknown, MockResponse::json(202, "{}"), inner)
        })
        .test_target("write-stands-beside-a-catch-all", Expectation::conforms()),
        around(|inner| {
            let banned = banning(inner.clone(), 5, usize::MAX);
            handler(move |request, site| match is_write(&request) {
                true => banned(request, site),
                false => inner(request, site),
            })
        })
        .test_target("write-alone-is-banned", Expectation::undecided("banned")),
    ]);
    all.extend(guards.map(|(name, rule, accepts)| {
        refunding(accepts, refund).test_target(&format!("write-{name}"), breaks(rule))
    }));
    all.extend(repeats.map(|(name, expectation, repeat)| {
        refunding(correct, repeat).test_target(&format!("write-{name}"), expectation)
    }));
    all.extend(response_forms.map(|(name, expectation, form)| {
        let calls = AtomicUsize::new(1);
        let mut built = refunding(correct, refund);
        built.handler = responses(built.handler, move |_, response| {
            match response.status.as_u16() {
                201 => form(calls.fetch_add(1, Ordering::Relaxed)),
                _ => response,
            }
        });
        built.test_target(&format!("write-{name}"), expectation)
    }));
    all
}

fn refunding(accepts: Accepts, repeat: Repeat) -> Built {
    let keys = Mutex::new(Vec::new());
    let handler = responses(verifier(accepts), move |request, response| {
        if !is_write(request) || response.status != 200 {
            return response;
        }
        let (mut keys, key) = (
            locked(&keys),
            request.header(IDEMPOTENCY_HEADER).map(str::to_owned),
        );
        let earlier = keys.iter().position(|known| *known == key);
        keys.push(key);
        earlier.map_or_else(|| refund(keys.len()), |location| repeat(location + 1))
    });
    Built::new(handler).with(|built| {
        built.settings.allow_call = vec!["refund_*".to_owned()];
        built.settings.args = vec![r#"refund_request={"order_id":"1001","amount":5}"#.to_owned()];
    })
}

fn refund(number: usize) -> MockResponse {
    let (id, at) = (
        format!("r_{number}"),
        hubspec_system::now().as_micros().to_string(),
    );
    let body = json!({"id": id, "requestId": hubspec_system::random_hex(), "answered": at});
    MockResponse::json(201, body.to_string())
}

fn is_write(request: &Request) -> bool {
    request.path() == "/refunds"
}
