//! SDKs that conform in unusual ways, and SDKs that do nothing right.

use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hubspec_cases::ops::{ErrorKind, OpError};
use hubspec_contract::bailing::acc::KEY;
use hubspec_system::now;
use serde_json::{Value, json};

use super::builder::each_operation;
use super::client::posting;
use super::engine::{Sdks, after, around, crash, text, unless};
use super::ticket::{expiry, ticket};
use crate::Expectation;

const VERIFIERS: &[&str] = &["sdk.callback-verify", "sdk.v2-verify"];
/// An SDK that rejects everything breaks all but the first, as it throws nothing.
const ALL_OTHERS: &[&str] = &[
    "sdk.no-throw",
    "sdk.call-sign",
    "sdk.callback-verify",
    "sdk.ticket",
    "sdk.authz-probe",
    "sdk.spec-build",
    "sdk.client",
    "sdk.v2-sign",
    "sdk.v2-verify",
];

pub fn add(sdks: &mut Sdks) {
    let mut add = |name, change| sdks.add(name, Expectation::conforms(), change);
    add(
        "other-ticket-bytes",
        after("ticket.sign", |args, result| {
            let claims = json!({"exp": expiry(args) as f64, "uid": args["uid"], "iss": "shop"});
            *result = ticket(args, &format!("{claims:#}"), URL_SAFE_NO_PAD);
        }),
    );
    add(
        "typed-timestamps",
        unless("", |args| {
            let untyped =
                args.get("signature").is_some() && text(&args["timestamp"]).parse::<i64>().is_err();
            untyped.then(|| {
                Err(OpError::new(
                    ErrorKind::Unsupported,
                    "the timestamp is a long",
                ))
            })
        }),
    );
    add(
        "builds-only-flat-parameters",
        unless("spec.build", |args| {
            let kind = text(&args["tools"][0]["params"][0]["type"]);
            matches!(kind, "array" | "object").then(|| Err(OpError::rejected("no such type")))
        }),
    );
    add(
        "refuses-a-past-expiry",
        unless("ticket.sign", |args| {
            (expiry(args) < now().as_secs()).then(|| Err(OpError::rejected("already expired")))
        }),
    );
    add(
        "refuses-with-a-typed-error",
        around("call.verify", async |correct, args| {
            let result = correct.perform(args).await?;
            if result["valid"] == true {
                Ok(result)
            } else {
                Err(OpError::rejected("SignatureError"))
            }
        }),
    );
    add(
        "denies-with-403",
        after("authz.respond", |_, result| {
            if result["status"] == 200 && result["authorized"] == false {
                (result["status"], result["authorized"]) = (json!(403), Value::Null);
            }
        }),
    );
    add(
        "omits-defaults",
        each_operation(|operation| {
            operation
                .as_object_mut()
                .map(|fields| fields.remove("responses"));
            if let Some(declaration) = operation[KEY].as_object_mut() {
                declaration.retain(|_, group| *group != json!({"required": false}));
            }
        }),
    );
    add(
        "writes-empty-groups-as-lists",
        each_operation(|operation| operation[KEY]["guidance"] = json!([])),
    );
    add(
        "upper-case-header-names",
        after("v2.sign", |args, result| {
            result["headers"]["x-kanyman-timestamp"] = args["timestamp"].clone();
            let headers = result["headers"].as_object().into_iter().flatten();
            result["headers"] = headers
                .map(|(name, value)| (name.to_uppercase(), value.clone()))
                .collect();
        }),
    );
    add(
        "other-request-bytes",
        posting(|body| {
            body.as_object_mut()
                .map(|fields| fields.entry("metadata").or_insert(json!({})));
            body.sort_all_objects();
        }),
    );
    add(
        "throws-on-a-blank-secret",
        unless("call.verify", |args| {
            (args["secret"] == "").then(|| crash("no secret is set"))
        }),
    );
    add(
        "checks-the-published-schemas",
        around("client.", async |correct, args| {
            let is_uuid = |id: &Value| text(id).split('-').map(str::len).eq([8, 4, 4, 4, 12]);
            if args.get("job_id").is_some_and(|id| !is_uuid(id)) {
                return Err(OpError::rejected("the job id is no UUID"));
            }
            let result = correct.perform(args).await?;
            let response = &result["response"];
            match is_uuid(&response["job_id"]) && response["request_id"].is_string() {
                true => Ok(result),
                false => Err(OpError::rejected("the response does not fit its schema")),
            }
        }),
    );

    let broken = |also| Expectation::breaks("sdk.call-verify").also(also);
    let accepts = after("", |_, result| result["valid"] = json!(true));
    let rejects = unless("", |_| Some(Err(OpError::rejected("no"))));
    let crashes = unless("", |_| Some(crash("NullPointerException")));
    sdks.add("accepts-everything", broken(VERIFIERS), accepts);
    sdks.add("refuses-everything", broken(&ALL_OTHERS[1..]), rejects);
    sdks.add("crashes-on-everything", broken(ALL_OTHERS), crashes);
}
