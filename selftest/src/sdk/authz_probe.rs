//! SDKs that respond to the authorization probe wrongly.

use serde_json::{Value, json};

use super::engine::{Sdks, after, before, crash, text, unless};

const OP: &str = "authz.respond";

pub fn add(sdks: &mut Sdks) {
    let mut add = sdks.breaking("sdk.authz-probe");
    add(
        "probe-takes-a-promise-for-true",
        before(OP, |args| allow_on(args, "deny-async")),
    );
    add(
        "probe-fails-open",
        before(OP, |args| allow_on(args, "throw")),
    );
    add(
        "probe-ignores-a-denial",
        before(OP, |args| allow_on(args, "deny")),
    );
    add(
        "probe-always-denies",
        before(OP, |args| args["authorize"] = json!("deny")),
    );
    add(
        "probe-lets-a-panic-escape",
        unless(OP, |args| {
            (args["authorize"] == "throw").then(|| crash("panic"))
        }),
    );
    add(
        "probe-answers-500-on-a-throw",
        after(OP, |args, result| {
            if args["authorize"] == "throw" {
                result["status"] = json!(500);
            }
        }),
    );
    add(
        "probe-answers-200-when-unsigned",
        after(OP, |_, result| result["status"] = json!(200)),
    );
    add(
        "probe-skips-the-signature",
        after(OP, |args, result| {
            (result["status"], result["authorized"]) =
                (json!(200), json!(args["authorize"] == "allow"));
        }),
    );
    add(
        "probe-takes-a-text-timestamp",
        after(OP, |args, result| {
            if text(&args["timestamp"]).starts_with(char::is_alphabetic) {
                (result["status"], result["authorized"]) = (json!(200), json!(true));
            }
        }),
    );
    add(
        "probe-reads-the-header",
        after(OP, |args, result| {
            result["seen_subject"] = args["subject"].clone()
        }),
    );
    add(
        "probe-finds-a-nested-subject",
        after(OP, |args, result| {
            let after_key = text(&args["body"])
                .split_once("\"subject\"")
                .map(|(_, rest)| rest);
            result["seen_subject"] = json!(after_key.and_then(|rest| rest.split('"').nth(1)));
        }),
    );
}

fn allow_on(args: &mut Value, behaviour: &str) {
    if args["authorize"] == behaviour {
        args["authorize"] = json!("allow");
    }
}
