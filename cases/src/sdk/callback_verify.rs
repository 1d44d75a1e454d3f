//! `sdk.callback-verify`: the SDK tells a good callback from every bad one.

use fastrand::Rng;
use hubspec_contract::Secret;
use hubspec_contract::timestamp::Unit;

use super::engine::samples::{self, GENERATED, PADDED_SECRET, SPACED_BODY};
use super::engine::{CALLBACK_BODY, CALLBACKS, Cases, VerifierCases};
use crate::signing::RequestMutation;

pub fn add(cases: &mut Cases, seed: u64) {
    let mut callbacks = VerifierCases::new(cases, CALLBACKS);
    callbacks.accepts("spaced-body", "with a spaced, non-ASCII body", |it| {
        it.request.body = SPACED_BODY.into();
    });
    callbacks.accepts("non-ascii-secret", "under a non-ASCII secret", |it| {
        it.secret = Secret::new("密钥-é");
    });
    callbacks.accepts(
        "padded-secret",
        "under a secret with spaces around it",
        |it| {
            it.secret = Secret::new(PADDED_SECRET);
        },
    );
    let mut random = Rng::with_seed(seed);
    for number in 1..=GENERATED {
        callbacks.accepts(&format!("generated-{number}"), "with an odd body", |it| {
            it.request.body = samples::json(&mut random).into();
        });
    }

    callbacks.add_bailing_rejections(seed);
    callbacks.binds("another-body", |it| {
        it.request.body = CALLBACK_BODY.replace("done", "fail").into();
    });
    callbacks.binds("no-body", |it| it.request.body.clear());
    let with_body = |body: String| {
        RequestMutation::CORRECT.after_signing(move |it| it.body = body.clone().into())
    };
    let respaced = with_body(CALLBACK_BODY.replace(':', ": "));
    callbacks.rejects(
        "respaced-body",
        "with spaces put into its JSON after signing",
        respaced,
    );
    let longer = with_body(format!("{CALLBACK_BODY}\n"));
    callbacks.rejects(
        "added-newline",
        "with a newline added after signing",
        longer,
    );
    let in_seconds = RequestMutation::CORRECT.edited(|it| it.unit = Unit::Seconds);
    callbacks.rejects(
        "seconds",
        "correctly signed, with its timestamp in seconds",
        in_seconds,
    );
}
