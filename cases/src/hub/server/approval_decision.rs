//! `hub.approval-decision`.

use hubspec_contract::Secret;
use hubspec_system::random_hex;
use hubspec_wire::Request;
use serde_json::{Value, json};

use super::engine::{ApiResponse, DECISION, Held, json_of};
use super::rules;
use crate::hub::engine::{Cases, Context, Control};
use crate::ops::server::ClientCreate;
use crate::signing::invalid_credentials::{self, Kind};
use crate::signing::{RequestMutation, RequestTemplate, Scheme};
use crate::{CheckResult, Verdict};

/// A decision that the owner has signed is accepted.
static SIGNED: Control = Control {
    rule: &rules::APPROVAL_DECISION,
    name: "by-signature",
    depends_on: Some(&DECISION),
    check: |hub| Box::pin(accepts_signed(hub, 0)),
};

/// Gives the fields in which a decision differs from a good one. A null removes its field.
type Changes = fn(&Held) -> Value;

const BAD_FIELDS: [(&str, Changes); 10] = [
    (
        "other-job",
        |_| json!({ "job_id": "00000000-0000-4000-8000-000000000000" }),
    ),
    (
        "other-request",
        |_| json!({ "request_id": "another-request" }),
    ),
    (
        "other-args-hash",
        |_| json!({ "args_hash": "0".repeat(64) }),
    ),
    ("no-args-hash", |_| json!({ "args_hash": null })),
    (
        "other-approval",
        |held| json!({ "approval_id": unknown_id(held) }),
    ),
    ("other-kind", |_| json!({ "kind": "tool_approval_request" })),
    (
        "other-version",
        |_| json!({ "schema_version": "bailing.approval-decision.v0" }),
    ),
    ("unknown-decision", |_| json!({ "decision": "maybe" })),
    ("no-decision-id", |_| json!({ "decision_id": null })),
    ("no-approver", |_| json!({ "approver": null })),
];

pub fn add(cases: &mut Cases, seed: u64) {
    cases.add_control(&DECISION);
    cases.add_control(&SIGNED);
    let mut group = cases
        .for_rule(&rules::APPROVAL_DECISION)
        .depends_on(&DECISION);
    group.add("token/none", |hub| wrong_token(hub, None));
    group.add("token/unknown", |hub| wrong_token(hub, Some(random_hex())));
    group.add("token/other-client", |hub| other_client(hub, false));
    for (name, changes) in BAD_FIELDS {
        group.add(format!("field/{name}"), async move |hub| {
            let held = Held::refund(&hub).await?;
            let response = held
                .send(&held.decision("approved", &changes(&held)))
                .await?;
            rejected(
                &held,
                &response,
                400,
                &format!("with {}", name.replace('-', " ")),
            )
            .await
        });
    }
    group.add("unknown-approval", unknown_approval);
    for (first, opposite) in [("approved", "denied"), ("denied", "approved")] {
        group.add(format!("{first}/again"), move |hub| repeated(hub, first));
        group.add(format!("{first}/then-{opposite}"), move |hub| {
            reversed(hub, first, opposite)
        });
    }

    let mut group = group.depends_on(&SIGNED);
    group.add("signature/290s-old", |hub| accepts_signed(hub, -290));
    group.add("signature/290s-ahead", |hub| accepts_signed(hub, 290));
    group.add("signature/other-client", |hub| other_client(hub, true));
    group.add("signature/other-body", other_body);
    let credential_rows = [
        invalid_credentials::bad_signatures(seed),
        invalid_credentials::other_hashes(false),
        invalid_credentials::missing_headers(),
        invalid_credentials::bad_timestamps(),
        [-310, 310].map(invalid_credentials::dated).into(),
    ];
    for credentials in credential_rows.into_iter().flatten() {
        group.add(
            format!("signature/{}", credentials.name),
            async move |hub| {
                let held = Held::refund(&hub).await?;
                let request = signed(approval(&held), &held.app.token, credentials.kind);
                let response = held.app.send_as(None, request).await?;
                rejected(&held, &response, 401, &credentials.description).await
            },
        );
    }
}

async fn accepts_signed(hub: Context, age: i64) -> CheckResult {
    let held = Held::refund(&hub).await?;
    // A hub that writes the JSON anew before it verifies gets other bytes.
    let spaced = format!(
        "{:#}",
        held.decision("approved", &json!({ "comment": "同意 é" }))
    );
    let request = signed(held.post(spaced), &held.app.token, Kind::Age(age));
    let response = held.app.send_as(None, request).await?;
    let sent = format!("an approval that the job's client has signed, dated {age} s from now");
    Ok(response.check_status(200).sent(sent))
}

async fn wrong_token(hub: Context, token: Option<String>) -> CheckResult {
    let held = Held::refund(&hub).await?;
    let response = held.app.send_as(token.as_deref(), approval(&held)).await?;
    let how = token.map_or(
        "with no token or signature",
        |_| "with a token that no client has",
    );
    rejected(&held, &response, 401, how).await
}

async fn other_client(hub: Context, by_signature: bool) -> CheckResult {
    let held = Held::refund(&hub).await?;
    let other = held.app.another_client(ClientCreate::default()).await?;
    let response = match by_signature {
        true => {
            other
                .send_as(None, signed(approval(&held), &other.token, Kind::CORRECT))
                .await?
        }
        false => other.send(approval(&held)).await?,
    };
    rejected(
        &held,
        &response,
        401,
        "from another client of the same route",
    )
    .await
}

async fn other_body(hub: Context) -> CheckResult {
    let held = Held::refund(&hub).await?;
    let denial = held.decision("denied", &json!({})).to_string();
    let mut request = signed(held.post(&denial), &held.app.token, Kind::CORRECT);
    request.body = denial.replace("denied", "approved").into();
    let response = held.app.send_as(None, request).await?;
    rejected(&held, &response, 401, "with the signature of a denial").await
}

async fn unknown_approval(hub: Context) -> CheckResult {
    let held = Held::refund(&hub).await?;
    let id = unknown_id(&held);
    let body = held.decision("approved", &json!({ "approval_id": id }));
    let request = held.app.post(&format!("/approvals/{id}/decision"), body);
    let response = held.app.send(request).await?;
    rejected(&held, &response, 404, "for an id that does not exist").await
}

async fn repeated(hub: Context, decision: &str) -> CheckResult {
    let held = Held::refund(&hub).await?;
    let response = held.send(&held.decide(decision).await?).await?;
    let verdict = match response.is(200) && response.json["idempotent"] != true {
        true => Verdict::fail("200 with idempotent: true", "200 without it")
            .only_warn_because("the repeat was harmless, and only the field is missing"),
        false => response.check_status(200),
    };
    Ok(verdict.sent(format!("the decision `{decision}`, twice")))
}

/// The opposite decision comes with the first one's `decision_id`, and then with a new one.
async fn reversed(hub: Context, first: &str, opposite: &str) -> CheckResult {
    let held = Held::refund(&hub).await?;
    let same_id = json!({ "decision_id": held.decide(first).await?["decision_id"] });
    let sent = format!("the decision `{first}`, and then `{opposite}`");
    let mut response = held.send(&held.decision(opposite, &same_id)).await?;
    if response.is_rejection() {
        response = held.send(&held.decision(opposite, &json!({}))).await?;
    }
    Ok(response.check_rejected(409).sent(sent))
}

/// Checks that a bad approval was rejected with `status`, and did not count: the owner can then still deny the call.
async fn rejected(held: &Held, response: &ApiResponse, status: u16, how: &str) -> CheckResult {
    let sent = format!("an approval {how}");
    if response.is_rejection() {
        let denial = held.send(&held.decision("denied", &json!({}))).await?;
        let expected = "200 for the owner's denial, since the rejected approval does not count";
        _ = denial
            .check(denial.is_success(), expected)
            .sent(&sent)
            .required()?;
    }
    Ok(response.check_rejected(status).sent(sent))
}

fn approval(held: &Held) -> Request {
    held.post(held.decision("approved", &json!({})))
}

/// An id far from any that a run makes, and small enough for a 32-bit column.
fn unknown_id(held: &Held) -> u64 {
    let id = json_of(&held.request)["approval_id"].as_u64();
    id.unwrap_or_default().saturating_add(1_000_000_000)
}

fn signed(request: Request, token: &Secret, kind: Kind) -> Request {
    let template = RequestTemplate::new(Scheme::Callback, request, token.clone());
    template.sign(&RequestMutation::forged(kind)).request
}
