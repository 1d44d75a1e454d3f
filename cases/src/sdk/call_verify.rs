//! `sdk.call-verify`: the SDK tells a good tool call from every bad one.

use fastrand::Rng;
use http::Method;
use hubspec_contract::Secret;
use hubspec_contract::bailing::authz;

use super::engine::samples::{self, GENERATED, PADDED_SECRET, SPACED_BODY};
use super::engine::{CALLS, Cases, VerifierCases, make_authz_probe, url_of};
use crate::signing::invalid_credentials::Kind;
use crate::signing::{RequestMutation, RequestTemplate};

pub fn add(cases: &mut Cases, seed: u64) {
    let mut calls = VerifierCases::new(cases, CALLS);
    add_correct_calls(&mut calls, seed);
    calls.add_bailing_rejections(seed);

    calls.binds("another-method", |call| call.request.method = Method::PUT);
    calls.binds("another-path", |call| {
        call.request.url.set_path("/orders/8/refunds")
    });
    calls.binds("another-query", |call| {
        call.request.url.set_query(Some("notify=0"))
    });
    calls.binds("no-query", |call| call.request.url.set_query(None));
    calls.binds("another-body", |call| {
        call.request.body = r#"{"amount":11}"#.into()
    });
    calls.binds("no-body", |call| call.request.body.clear());
    calls.binds("another-subject", |call| call.subject = "u_43".into());
    calls.binds("no-subject", |call| call.subject.clear());
    calls.binds("another-job", |call| call.job = "job_2".into());
    calls.binds("no-job", |call| call.job.clear());
    calls.binds("no-subject-or-job", |call| {
        (call.subject, call.job) = Default::default()
    });
    let respaced =
        RequestMutation::CORRECT.after_signing(|call| call.body = r#"{"amount": 10}"#.into());
    calls.rejects(
        "respaced-body",
        "with spaces put into its JSON after signing",
        respaced,
    );
    let short = RequestMutation::forged(Kind::FourFields);
    calls.rejects(
        "unsigned-subject",
        "with a signature that ends at the body's hash",
        short,
    );
}

fn add_correct_calls(calls: &mut VerifierCases, seed: u64) {
    calls.accepts("catalog-fetch", "with no body, subject or job", |call| {
        make_get(call, "/.well-known/bailing/tools.json");
        (call.subject, call.job) = Default::default();
    });
    calls.accepts("authz-probe", "that is the authorization probe", |call| {
        make_authz_probe(call, authz::BODY);
    });
    calls.accepts("odd-query", "with an unsorted, encoded query", |call| {
        make_get(call, "/orders?z=1&q=a+b%2Bc%20d&city=%E5%8C%97&z=");
    });
    calls.accepts("encoded-path", "with an encoded path", |call| {
        make_get(call, "/orders/A%2F7%20%E5%8C%97");
    });
    calls.accepts("final-slash", "whose path ends in a slash", |call| {
        make_get(call, "/orders/");
    });
    calls.accepts("spaced-body", "with a spaced, non-ASCII body", |call| {
        call.request.body = SPACED_BODY.into();
    });
    calls.accepts("empty-object", "whose body is {}", |call| {
        call.request.body = "{}".into();
    });
    calls.accepts("large-body", "with a body of 70 KB", |call| {
        call.request.body = format!("\"{}\"", "é".repeat(35_000)).into();
    });
    calls.accepts("anonymous", "with a job and no subject", |call| {
        call.subject.clear()
    });
    calls.accepts("no-job", "with a subject and no job", |call| {
        call.job.clear()
    });
    calls.accepts(
        "zeros-as-text",
        "whose body, subject and job are 0",
        |call| {
            (call.request.body, call.subject, call.job) = ("0".into(), "0".into(), "0".into());
        },
    );
    calls.accepts("non-ascii-secret", "under a non-ASCII secret", |call| {
        call.secret = Secret::new("密钥-é");
    });
    calls.accepts(
        "padded-secret",
        "under a secret with spaces around it",
        |call| {
            call.secret = Secret::new(PADDED_SECRET);
        },
    );
    calls.accepts(
        "mixed-case",
        "with capitals in its path, query, subject and job",
        |call| {
            call.request.url = url_of("/Orders/aB7?Sort=Asc");
            (call.subject, call.job) = ("Tenant:Ann".into(), "Job_A".into());
        },
    );
    let mut random = Rng::with_seed(seed);
    for number in 1..=GENERATED {
        let (name, parts) = (format!("generated-{number}"), samples::call(&mut random));
        calls.accepts(&name, "with an odd path, query and body", |call| {
            call.request.method = parts.method.parse().unwrap_or_default();
            (call.request.url, call.request.body) = (url_of(&parts.path), parts.body.into());
            (call.subject, call.job) = (parts.subject, parts.job_id);
        });
    }
}

fn make_get(call: &mut RequestTemplate, target: &str) {
    (call.request.method, call.request.url) = (Method::GET, url_of(target));
    call.request.body.clear();
}
