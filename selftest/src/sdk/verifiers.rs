//! SDKs that check a Bailing timestamp or compare a signature carelessly, or throw while they do.

use serde_json::{Value, json};

use super::engine::{
    Change, Sdks, before, check_of, crash, deciding, edit, reserialized, text, unless,
};
use crate::Expectation;
use crate::verifier::{
    Accepts, BAD_AGE_CHECKS, BAD_COMPARISONS, BAD_LABEL_CHECKS, Check, Step, without_zeros,
};

const CALL: &str = "call.verify";
const CALLBACK: &str = "callback.verify";

/// The careless verifiers that only an SDK's cases tell apart.
const CARELESS: [(&str, Accepts); 3] = [
    ("has-a-short-window", |it| {
        it.passes_with(Step::Age, it.age().abs() < 60.0)
    }),
    ("makes-the-label-optional", |it| {
        it.passes_comparing(|sent, own| sent == own || sent == &own[7..])
    }),
    ("checks-only-if-signed", |it| !it.is_signed || it.passes()),
];

pub fn add(sdks: &mut Sdks) {
    for (op, noun, rule) in [
        (CALL, "call", "sdk.call-verify"),
        (CALLBACK, "callback", "sdk.callback-verify"),
    ] {
        let breaks = || Expectation::breaks(rule);
        for (name, accepts) in [
            &BAD_COMPARISONS[..],
            &BAD_LABEL_CHECKS,
            &BAD_AGE_CHECKS,
            &CARELESS,
        ]
        .concat()
        {
            sdks.add(&format!("{noun}-{name}"), breaks(), deciding(op, accepts));
        }
        let trusting = unless(op, move |args| {
            Some(Ok(json!({ "valid": check_of(op, args).passes() })))
        });
        sdks.add(
            &format!("{noun}-takes-a-blank-secret"),
            breaks().only_warning(),
            trusting,
        );
        let switched_off = unless(op, |args| {
            (args["secret"] == "" && args["signature"].is_null())
                .then(|| Ok(json!({ "valid": true })))
        });
        sdks.add(
            &format!("{noun}-needs-no-signature-without-a-secret"),
            breaks().only_warning(),
            switched_off,
        );
        let trimming = before(op, |args| edit(&mut args["secret"], |it| it.trim().into()));
        sdks.add(&format!("{noun}-trims-the-secret"), breaks(), trimming);
    }

    let mut because = |name, cause, change: Change| {
        let rule = if change.ops == CALL {
            "sdk.call-verify"
        } else {
            "sdk.callback-verify"
        };
        sdks.add(name, Expectation::breaks(rule).because(cause), change);
    };
    let in_local_time =
        |it: Check| it.passes_with(Step::Age, (it.age() + 8.0 * 3600.0).abs() < 300.0);
    because(
        "verifies-in-local-time",
        "clock-skew",
        deciding(CALL, in_local_time),
    );
    let bare = |it: Check| it.passes_comparing(|sent, own| sent == &own[7..]);
    because(
        "verifies-without-label",
        "signature-encoding",
        deciding(CALL, bare),
    );
    let as_a_number = |it: Check| it.passes_comparing(|sent, own| sent == without_zeros(own));
    because(
        "verifies-against-a-number",
        "leading-zero",
        deciding(CALL, as_a_number),
    );
    let trimmed = before(CALL, |args| {
        edit(&mut args["path"], |path| path.trim_end_matches('/').into())
    });
    because(
        "verifies-without-the-final-slash",
        "trailing-slash",
        trimmed,
    );
    let in_seconds = |it: Check| {
        let then = it.timestamp.parse().unwrap_or(0);
        it.passes_with(
            Step::Age,
            hubspec_system::now().as_secs().abs_diff(then) < 300,
        )
    };
    because(
        "callback-counts-seconds",
        "timestamp-unit",
        deciding(CALLBACK, in_seconds),
    );
    let parsed = before(CALLBACK, |args| edit(&mut args["body"], reserialized));
    because("callback-parses-first", "body-reserialized", parsed);

    fallbacks(sdks);
    crashes(sdks);
}

fn fallbacks(sdks: &mut Sdks) {
    // These SDKs try an older form of the signature too, for compatibility.
    let or_else =
        |older: fn(&mut Check)| deciding(CALL, move |it| it.passes() || it.passes_after(older));
    let mut add = sdks.breaking("sdk.call-verify");
    add("falls-back-to-no-subject", or_else(|it| it.tail[0].clear()));
    add("falls-back-to-no-job", or_else(|it| it.tail[1].clear()));
    add("falls-back-to-no-body", or_else(|it| it.body.clear()));
    add("falls-back-to-no-query", or_else(Check::drop_query));
    add("verifies-inside-out", deciding(CALL, |it| !it.passes()));
    let folding = before(CALL, |args| edit(&mut args["subject"], str::to_lowercase));
    add("verifies-a-lower-case-subject", folding);
    let staging = before(CALL, |args| args["secret"] = json!("from-staging"));
    add("verifies-with-another-secret", staging);
}

fn crashes(sdks: &mut Sdks) {
    let mut add = sdks.breaking("sdk.no-throw");
    let mut throws = |name, op, fits: fn(&Value) -> bool| {
        add(
            name,
            unless(op, move |args| fits(args).then(|| crash("ValueError"))),
        );
    };
    throws("throws-on-a-text-timestamp", CALL, |args| {
        text(&args["timestamp"]).parse::<u128>().is_err()
    });
    throws("throws-on-another-length", CALL, |args| {
        text(&args["signature"]).len() != 71
    });
    throws("throws-on-non-ascii", CALLBACK, |args| {
        !text(&args["signature"]).is_ascii()
    });
    throws("v2-throws-on-a-missing-signature", "v2.verify", |args| {
        args["headers"]["x-kanyman-signature"].is_null()
    });
}
