//! `hub.approval-request`.

use hubspec_contract::digest::sha256_hex;
use serde_json::{Value, json};

use super::engine::{
    ARRIVAL, Held, JOB_CALL, REQUEST, check_fields, check_signature, json_of, refund, refund_tool,
};
use super::rules;
use crate::hub::engine::{Cases, Context, SUBJECT, TOOL};
use crate::{CheckResult, Verdict};

pub fn add(cases: &mut Cases) {
    cases.add_control(&JOB_CALL);
    cases.add_control(&REQUEST);
    let mut group = cases
        .for_rule(&rules::APPROVAL_REQUEST)
        .depends_on(&REQUEST);
    group.add("signature", async |hub| {
        let held = Held::refund(&hub).await?;
        Ok(check_signature(&held.request, &held.app.token).sent(SENT))
    });
    group.add("fields", fields);
    group.add("second-call", second_call);
    let when = json!([{ "param": "amount", "op": ">", "value": 20 }]);
    for (name, approval) in [
        ("required", json!({ "required": true })),
        ("when", json!({ "when": when })),
    ] {
        group.add(format!("held-by/{name}"), async move |hub| {
            let tool = refund_tool()
                .risk("medium")
                .declaring(json!({ "approval": approval }));
            let held = Held::with_tools(&hub, &[tool], refund()).await?;
            Ok(check_fields(
                WHAT,
                &json_of(&held.request),
                &json!({ "tool": TOOL }),
            ))
        });
    }
    // The arguments as the model writes them, and the text whose hash the contract asks for.
    let long = "x".repeat(5000);
    for (name, args, hashed) in [
        (
            "sorted",
            json!({ "amount": 25, "order": "A7" }),
            r#"{"amount":25,"order":"A7"}"#.to_owned(),
        ),
        (
            "unsorted",
            json!({ "order": "A7", "amount": 25 }),
            r#"{"amount":25,"order":"A7"}"#.to_owned(),
        ),
        (
            "nested",
            json!({ "lines": [{ "b": 2, "a": null }, { "a": 1 }], "reason": { "z": { "y": true, "x": "" }, "Z": 0 } }),
            r#"{"lines":[{"a":null,"b":2},{"a":1}],"reason":{"Z":0,"z":{"x":"","y":true}}}"#
                .to_owned(),
        ),
        (
            "non-ascii",
            json!({ "order": "退款/é \"<7>\"" }),
            r#"{"order":"退款/é \"<7>\""}"#.to_owned(),
        ),
        (
            "long",
            json!({ "order": long }),
            format!(r#"{{"order":"{long}"}}"#),
        ),
    ] {
        group.add(format!("args-hash/{name}"), async move |hub| {
            let held = Held::with_tools(&hub, &[refund_tool()], args).await?;
            let hash = json!({ "args_hash": sha256_hex(hashed.as_bytes()) });
            let verdict = check_fields(WHAT, &json_of(&held.request), &hash);
            Ok(verdict.sent(format!("{SENT}, whose arguments are {name}")))
        });
    }
}

const WHAT: &str = "an approval request";
const SENT: &str = "a job's call of a high-risk tool";

async fn fields(hub: Context) -> CheckResult {
    let held = Held::refund(&hub).await?;
    let request = json_of(&held.request);
    // An adapter may give the provider another name in the hub.
    let provider = request["provider"].as_str().filter(|name| !name.is_empty());
    let fields = json!({
        "kind": "tool_approval_request",
        "job_id": held.job.id,
        "request_id": held.job.request_id,
        "provider": provider.unwrap_or("the provider's name"),
        "tool": TOOL,
        "subject": SUBJECT,
        "args": held.args,
        "decision_path": format!("/approvals/{}/decision", request["approval_id"]),
    });
    Ok(check_fields(WHAT, &request, &fields).sent(SENT))
}

async fn second_call(hub: Context) -> CheckResult {
    let held = Held::refund(&hub).await?;
    let other = json!({ "order": "B8", "amount": 30 });
    held.app.call(&held.job.id, &[(TOOL, &other)]).await?;
    let second = held
        .app
        .approvals
        .expect(1, ARRIVAL, "a second approval request")
        .await?;
    let id = |request: Value| request["approval_id"].clone();
    let same = id(json_of(&second)) == id(json_of(&held.request));
    let verdict = Verdict::check(
        !same,
        "a new approval_id",
        if same { "the same" } else { "a new one" },
    );
    Ok(verdict.sent("a second held call of the job, with other arguments"))
}
