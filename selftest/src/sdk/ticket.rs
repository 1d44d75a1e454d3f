//! SDKs whose visitor tickets a hub would reject or misread.

use base64::Engine;
use base64::engine::GeneralPurpose;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE, URL_SAFE_NO_PAD};
use hubspec_contract::digest::hmac_hex;
use hubspec_system::now;
use serde_json::{Value, json};

use super::engine::{Change, Sdks, after, before, edit, text, unless};

const OP: &str = "ticket.sign";

pub fn add(sdks: &mut Sdks) {
    let mut add = sdks.breaking("sdk.ticket");
    add(
        "ticket-keeps-padding",
        after(OP, |args, result| {
            *result = ticket(args, &claims(args), URL_SAFE)
        }),
    );
    add(
        "ticket-uses-plain-base64",
        after(OP, |args, result| {
            *result = ticket(args, &claims(args), STANDARD_NO_PAD)
        }),
    );
    add(
        "ticket-signs-the-json",
        after(OP, |args, result| {
            let (json, token) = (claims(args), text(&args["token"]));
            let mac = hmac_hex(token.as_bytes(), json.as_bytes());
            result["ticket"] = format!("v1.{}.{mac}", URL_SAFE_NO_PAD.encode(json)).into();
        }),
    );
    add(
        "ticket-is-concatenated",
        after(OP, |args, result| {
            let json = format!(
                r#"{{"uid":"{}","exp":{}}}"#,
                text(&args["uid"]),
                expiry(args)
            );
            *result = ticket(args, &json, URL_SAFE_NO_PAD);
        }),
    );
    add(
        "ticket-expires-in-milliseconds",
        before(OP, |args| args["expires_at"] = json!(expiry(args) * 1000)),
    );
    add(
        "ticket-ignores-the-expiry",
        before(OP, |args| args["expires_at"] = Value::Null),
    );
    add(
        "ticket-renews-a-past-expiry",
        before(OP, |args| {
            if expiry(args) < now().as_secs() {
                args["expires_at"] = Value::Null;
            }
        }),
    );
    add(
        "ticket-lasts-an-hour",
        before(OP, |args| {
            args["expires_at"] = json!(
                args["expires_at"]
                    .as_u64()
                    .unwrap_or(now().as_secs() + 3600)
            );
        }),
    );
    add(
        "ticket-counts-characters",
        issuing(|uid| (1..=64).contains(&uid.chars().count())),
    );
    add(
        "ticket-trims-the-uid",
        before(OP, |args| edit(&mut args["uid"], |uid| uid.trim().into())),
    );
    add("ticket-allows-an-empty-uid", issuing(str::is_empty));
    add("ticket-allows-65-bytes", issuing(|uid| uid.len() == 65));
}

pub(super) fn expiry(args: &Value) -> u64 {
    args["expires_at"]
        .as_u64()
        .unwrap_or(now().as_secs() + 7200)
}

pub(super) fn ticket(args: &Value, json: &str, encoding: GeneralPurpose) -> Value {
    let payload = encoding.encode(json);
    json!({"ticket": format!("v1.{payload}.{}", hmac_hex(text(&args["token"]).as_bytes(), payload.as_bytes()))})
}

fn claims(args: &Value) -> String {
    json!({"uid": args["uid"], "exp": expiry(args)}).to_string()
}

fn issuing(allows: fn(&str) -> bool) -> Change {
    unless(OP, move |args| {
        allows(text(&args["uid"])).then(|| Ok(ticket(args, &claims(args), URL_SAFE_NO_PAD)))
    })
}
