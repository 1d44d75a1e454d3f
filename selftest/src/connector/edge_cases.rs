//! Connectors that conform, each odd in one way that the contract allows.

use std::sync::Mutex;

use hubspec_contract::kanyman::v2::NONCE_HEADER;
use hubspec_contract::timestamp::Unit;
use hubspec_mock::{Act, MockResponse, Reply, Request};
use hubspec_system::locked;
use serde_json::{Value, json};

use super::built::Built;
use super::checks::wants_milliseconds;
use super::verifier::{inflating, verifier};
use crate::live::{conforming, dated, echo, http_1_0, rejections, responses, when};
use crate::verifier::Step;
use crate::{Expectation, TestTarget};

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let rejecting_with = |status| Built::new(rejections(move |_, _| MockResponse::new(status, "")));
    let short_window = Built::new(verifier(|it| {
        it.passes_with(Step::Age, it.age().abs() < 60.0)
    }));
    let fast_clock = dated(
        verifier(|it| it.passes_with(Step::Age, (it.age() + 120.0).abs() < 300.0)),
        120,
    );
    let request_ids_once = verifier(|it| it.passes() && it.is_new(&it.body_hash, usize::MAX));
    let all = [
        ("is-plain", Built::new(conforming())),
        ("answers-a-signed-404", Built::acting(Act::Signed404)),
        (
            "limits-the-body-after-inflating",
            Built::new(inflating(32_768, 32_768)),
        ),
        (
            "takes-only-ascii",
            Built::new(when(
                |it| !it.body.is_ascii(),
                MockResponse::error(400, "bad id"),
            )),
        ),
        ("answers-201", Built::acting(Act::Status(201))),
        ("refuses-with-400", rejecting_with(400)),
        ("refuses-with-404", rejecting_with(404)),
        ("refuses-with-an-echo", Built::new(rejections(echo))),
        (
            "refuses-chunks-with-411",
            Built::new(when(
                |request| request.chunked,
                MockResponse::error(411, "declare a length"),
            )),
        ),
        (
            "hangs-up-on-a-large-body",
            Built::new(when(|request| request.body.len() > 32_768, Reply::Reset)),
        ),
        ("speaks-http-1.0", Built::new(http_1_0())),
        (
            "gzips-everything",
            Built::new(responses(conforming(), |_, response| response.gzipped())),
        ),
        (
            "counts-milliseconds",
            Built::new(verifier(wants_milliseconds))
                .with(|built| built.settings.timestamp_unit = Unit::Milliseconds),
        ),
        (
            "has-a-window-of-60-s",
            short_window.with(|built| built.settings.window = Some(60)),
        ),
        ("clock-is-120-s-fast", Built::new(fast_clock)),
        ("takes-each-body-once", Built::new(request_ids_once)),
        ("is-busy-after-recording-a-nonce", busy_once()),
        ("requires-an-input", demanding()),
    ];
    let patient = Built::new(conforming())
        .with(|built| built.settings.replay_after = Some(2))
        .test_target("keeps-its-nonces", Expectation::conforms())
        .selecting(&["v2.nonce/replayed-after-a-wait"], &[]);
    all.map(|(name, built)| built.test_target(name, Expectation::conforms()))
        .into_iter()
        .chain([patient])
        .collect()
}

/// Records the nonce and then responds with 503, to the first correct request whose nonce it has rejected before.
fn busy_once() -> Built {
    let state = Mutex::new((Vec::new(), false));
    Built::new(responses(conforming(), move |request, response| {
        let (rejected, was_busy) = &mut *locked(&state);
        let nonce = request.header(NONCE_HEADER).map(str::to_owned);
        if response.status != 200 {
            rejected.push(nonce);
        } else if rejected.contains(&nonce) && !std::mem::replace(was_busy, true) {
            return MockResponse::error(503, "busy");
        }
        response
    }))
}

/// Its schema leaves few inputs, and it also holds a date to its `format`.
fn demanding() -> Built {
    let properties = json!({
        "name": {"type": "string", "minLength": 3},
        "code": {"type": "string", "pattern": "^PRJ-[0-9]{2,4}(ab)*$", "minLength": 10, "maxLength": 10},
        "day": {"type": "string", "format": "date"},
        "size": {"type": "integer", "minimum": 1001, "maximum": 1500, "multipleOf": 500},
        "share": {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        "level": {"enum": ["info", "error"]},
        "pages": {"type": "array", "minItems": 3, "uniqueItems": true, "items": {"type": "integer", "minimum": 1}},
    });
    let names: Vec<_> = properties
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, _)| name.clone())
        .collect();
    let has_no_date = |request: &Request| {
        let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        body["input"]["day"]
            .as_str()
            .is_none_or(|day| day.split('-').map(str::len).ne([4, 2, 2]))
    };
    Built::new(when(
        has_no_date,
        MockResponse::error(422, "day is no date"),
    ))
    .with(|built| {
        built.definition["input_schema"]["required"] = json!(names);
        built.definition["input_schema"]["properties"] = properties;
        built.setup.inputs = names;
    })
}
