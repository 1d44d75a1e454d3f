//! Faulty and edge-case targets for `hubspec callback`.

mod state;

use hubspec_contract::Secret;
use hubspec_mock::{Config, MockResponse, Reply, Setup};
use hubspec_runner::SuiteSettings;
use hubspec_runner::targets::callback::Settings;
use hubspec_system::locked;
use serde_json::Value;

use crate::bailing_faults::{self, RuleIds};
use crate::gateway::{LENIENCIES, banning, verifying_one_path_variant};
use crate::live::{
    Handler, SECRET, ServedSite, always, handler, html, reserialized, responses, when_else,
};
use crate::verifier::{Accepts, Check, Scheme, Step, without_zeros};
use crate::{Expectation, TestTarget};

const PATH: &str = "/bailing/callback";
const ACCEPTS: &str = "callback.accepts-valid";
const RULES: RuleIds = RuleIds {
    unsigned: "callback.rejects-unsigned",
    bad_signature: "callback.rejects-bad-signature",
    stale: "callback.rejects-stale",
    clean_rejection: "callback.clean-rejection",
    binding: &[],
};

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let all = [
        bailing_faults::all(&RULES, receiver),
        faulty(),
        edge_cases(),
    ];
    let all = all.into_iter().flatten();
    let mut all: Vec<_> = all
        .map(|(name, expectation, handler)| test_target(name, expectation, handler, None))
        .collect();
    all.extend(state::build_test_targets());
    let known_job = Some(r#"{"job_id":"7d0c2f0e-5b1e-4c0d-8a3f-48e2b6c41d09","status":"done"}"#);
    let once = |accepts| on_repeat(accepts, MockResponse::error(409, "this job was handled"));
    let lax: Accepts = |it| it.passes_with(Step::Age, it.age() < 300.0);
    all.push(test_target(
        "takes-a-known-job-once",
        Expectation::conforms(),
        once(|it| it.passes()),
        known_job,
    ));
    all.push(test_target(
        "takes-a-known-job-from-the-future",
        Expectation::breaks(RULES.stale),
        once(lax),
        known_job,
    ));
    all
}

fn faulty() -> Vec<(&'static str, Expectation, Handler)> {
    let breaks = Expectation::breaks;
    let because = |cause| breaks(ACCEPTS).because(cause);
    let checks_nothing = || breaks(RULES.unsigned).explaining(&[RULES.bad_signature, RULES.stale]);
    let rejecting = |change: fn(Check) -> MockResponse| {
        responses(correct(), move |request, response| {
            if response.status == 401 {
                change(Check::from_request(Scheme::Callback, request, ""))
            } else {
                response
            }
        })
    };
    let in_seconds: Accepts = |it| {
        let age = hubspec_system::now().as_secs_f64() - it.timestamp.parse().unwrap_or(f64::NAN);
        it.passes_with(Step::Age, age.abs() < 300.0)
    };
    let moved = MockResponse::new(308, "").with_header("location", "/bailing/callback/");
    vec![
        ("checks-nothing", checks_nothing(), receiver(|_| true)),
        (
            "refuses-in-a-200",
            checks_nothing().because("error-in-200"),
            rejecting(|_| MockResponse::json(200, r#"{"code":401}"#)),
        ),
        (
            "refuses-with-one-word-in-a-200",
            checks_nothing().because("error-in-200"),
            rejecting(|_| MockResponse::new(200, "fail")),
        ),
        (
            "guard-forgets-letter-case",
            breaks(RULES.unsigned),
            verifying_one_path_variant(correct(), receiver(|_| true), LENIENCIES[0].1),
        ),
        (
            "also-tries-no-body",
            breaks(RULES.bad_signature),
            receiver(|it| it.passes() || it.passes_after(|it| it.body.clear())),
        ),
        (
            "has-another-token",
            breaks(ACCEPTS),
            receiver(|it| it.passes_after(|it| it.use_key("other"))),
        ),
        (
            "allows-one-minute",
            breaks(ACCEPTS),
            receiver(|it| it.passes_with(Step::Age, it.age().abs() < 60.0)),
        ),
        (
            "counts-seconds",
            because("timestamp-unit"),
            receiver(in_seconds),
        ),
        (
            "hashes-parsed-json",
            because("body-reserialized"),
            receiver(|it| it.passes_after(|it| it.body = reserialized(&it.body))),
        ),
        (
            "drops-a-leading-zero",
            because("leading-zero"),
            receiver(|it| it.passes_comparing(|sent, own| sent == without_zeros(own))),
        ),
        (
            "crashes-on-a-repeat",
            breaks("callback.repeat"),
            on_repeat(|it| it.passes(), html(500, "duplicate key")),
        ),
        (
            "has-moved",
            breaks("callback.no-redirect").because("redirect"),
            always(moved),
        ),
        (
            "tells-the-signature",
            breaks("callback.no-leak"),
            rejecting(|check| MockResponse::error(401, check.expected())),
        ),
        (
            "tells-the-token",
            breaks("callback.no-leak"),
            rejecting(|_| MockResponse::error(401, SECRET)),
        ),
        (
            "tells-the-signature-in-its-reason-phrase",
            breaks("callback.no-leak"),
            handler(|request, _| {
                let check = Check::from_request(Scheme::Callback, &request, "");
                let head = match check.passes() {
                    true => "200 OK".to_owned(),
                    false => format!("401 Expected {}", check.expected()),
                };
                Reply::Raw(format!("HTTP/1.1 {head}\r\ncontent-length: 0\r\n\r\n").into())
            }),
        ),
        (
            "refuses-the-hub-by-name",
            because("user-agent").only_warning(),
            when_else(
                |it| it.header("user-agent") == Some("node"),
                MockResponse::error(403, "no robots"),
                correct(),
            ),
        ),
        (
            "is-banned",
            Expectation::undecided("banned"),
            banning(correct(), 20, usize::MAX),
        ),
    ]
}

fn edge_cases() -> Vec<(&'static str, Expectation, Handler)> {
    let accepting = |response: fn(&str) -> MockResponse| {
        responses(correct(), move |request, own| {
            if own.status == 200 {
                response(&job_of(&request.body))
            } else {
                own
            }
        })
    };
    let all = [
        ("is-plain", correct()),
        (
            "echoes-a-job-that-it-finds-invalid",
            responses(correct(), |request, own| {
                if own.status == 200 {
                    MockResponse::json(422, request.body.clone())
                } else {
                    own
                }
            }),
        ),
        ("answers-204", accepting(|_| MockResponse::new(204, ""))),
        (
            "knows-no-such-job",
            accepting(|job| MockResponse::error(404, format!("no job {job}"))),
        ),
        (
            "takes-each-job-once",
            on_repeat(|it| it.passes(), MockResponse::error(409, "handled")),
        ),
    ];
    all.map(|(name, handler)| (name, Expectation::conforms(), handler))
        .into()
}

/// Takes the callbacks that `accepts` lets through, and rejects the others with 401.
fn receiver(accepts: Accepts) -> Handler {
    handler(move |request, _| {
        let response = match request.path() {
            PATH if accepts(Check::from_request(Scheme::Callback, &request, "")) => {
                MockResponse::json(200, r#"{"received":true}"#)
            }
            PATH => MockResponse::error(401, "refused"),
            _ => MockResponse::error(404, "no such path"),
        };
        response.into()
    })
}

fn correct() -> Handler {
    receiver(|it| it.passes())
}

/// Gives `response` to a callback whose job it has taken before.
fn on_repeat(accepts: Accepts, response: MockResponse) -> Handler {
    let jobs = std::sync::Mutex::new(std::collections::HashSet::new());
    responses(receiver(accepts), move |request, own| {
        let is_repeat = own.status == 200 && !locked(&jobs).insert(job_of(&request.body));
        if is_repeat { response.clone() } else { own }
    })
}

fn job_of(body: &[u8]) -> String {
    let callback: Value = serde_json::from_slice(body).unwrap_or_default();
    callback["job_id"].as_str().unwrap_or_default().to_owned()
}

fn test_target(
    name: &str,
    expectation: Expectation,
    handler: Handler,
    body: Option<&'static str>,
) -> TestTarget {
    TestTarget::new(
        format!("callback/{name}"),
        expectation,
        async move |session| {
            let setup = Setup::new(Secret::new(SECRET));
            let site = ServedSite::start(Config::default(), "", setup, handler).await?;
            let mut settings = Settings {
                url: site.server.url() + PATH,
                body_file: body.map(|body| site.file("body.json", body)).transpose()?,
                ..Settings::default()
            };
            settings.live.secret_file = Some(site.file("secret", SECRET)?);
            settings.check(&session).await
        },
    )
}
