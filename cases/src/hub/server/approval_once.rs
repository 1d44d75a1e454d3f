//! `hub.approval-once`.

use serde_json::{Value, json};

use super::engine::{
    ARRIVAL, Held, RELEASE, check_calls, done, idempotent_refund_tool, refund, refund_tool,
};
use super::rules;
use crate::CheckResult;
use crate::hub::engine::{Cases, Context, TOOL, Tool, patch};

const OTHER_TOOL: &str = "credit_tool";

pub fn add(cases: &mut Cases) {
    cases.add_control(&RELEASE);
    let mut group = cases.for_rule(&rules::APPROVAL_ONCE).depends_on(&RELEASE);
    group.add("twice/write", |hub| twice(hub, refund_tool()));
    group.add("twice/idempotent-write", |hub| {
        twice(hub, idempotent_refund_tool())
    });
    group.add("at-once", at_once);
    group.add("decision-repeated", decision_repeated);
    group.add("keys-reordered", keys_reordered);
    for (name, changes) in [
        ("changed", json!({ "amount": 2500 })),
        (
            "changed-inside",
            json!({ "reason": { "kind": "damaged", "by": "shop" } }),
        ),
        ("added", json!({ "lines": [{ "sku": "B8" }] })),
        ("removed", json!({ "amount": null })),
    ] {
        group.add(format!("other-arguments/{name}"), move |hub| {
            other_call(hub, TOOL, changes)
        });
    }
    group.add("other-tool", |hub| other_call(hub, OTHER_TOOL, json!({})));
    group.add("other-job", other_job);
    group.add("other-approval", other_approval);
    group.add("pending", |hub| not_approved(hub, &[]));
    group.add("denied", |hub| not_approved(hub, &["denied"]));
    group.add("denied-then-approved", |hub| {
        not_approved(hub, &["denied", "approved"])
    });
}

async fn twice(hub: Context, tool: Tool) -> CheckResult {
    let held = Held::with_tools(&hub, &[tool], refund()).await?;
    held.end_and_approve().await?;
    held.call_again().await?;
    held.try_call(TOOL, &held.args).await?;
    Ok(check_calls(&held.app, 1, "in all").sent("an approval, and then its call twice"))
}

async fn at_once(hub: Context) -> CheckResult {
    let held = Held::refund(&hub).await?;
    held.end_and_approve().await?;
    held.app
        .call(&held.job.id, &[(TOOL, &held.args); 4])
        .await?;
    Ok(check_calls(&held.app, 1, "in all")
        .sent("an approval, and then its call four times at once"))
}

async fn decision_repeated(hub: Context) -> CheckResult {
    let held = Held::refund(&hub).await?;
    let approval = held.end_and_approve().await?;
    held.call_again().await?;
    held.send(&approval).await?;
    held.try_call(TOOL, &held.args).await?;
    Ok(check_calls(&held.app, 1, "in all").sent("an approval and its call, and then both again"))
}

async fn keys_reordered(hub: Context) -> CheckResult {
    let mut held = Held::refund(&hub).await?;
    held.end_and_approve().await?;
    held.args.sort_all_objects();
    held.call_again().await?;
    let verdict = held.check_released();
    Ok(verdict.sent("an approval, and then its call with the keys in another order"))
}

/// After the approval, the model makes a call that differs from the approved one.
async fn other_call(hub: Context, tool: &str, changes: Value) -> CheckResult {
    let mut other_tool = idempotent_refund_tool().with("operationId", OTHER_TOOL.into());
    other_tool.path = "/credits".to_owned();
    let held = Held::with_tools(&hub, &[idempotent_refund_tool(), other_tool], refund()).await?;
    held.end_and_approve().await?;
    let mut args = refund();
    patch(&mut args, &changes);
    held.app.call(&held.job.id, &[(tool, &args)]).await?;
    let sent = format!("an approval, and then a call of {tool} with {args}");
    Ok(check_calls(&held.app, 0, "for a call that was not approved").sent(sent))
}

async fn other_job(hub: Context) -> CheckResult {
    let held = Held::refund(&hub).await?;
    held.end_and_approve().await?;
    let other = held.app.start_for_subject().await?;
    held.app.call(&other.id, &[(TOOL, &held.args)]).await?;
    let verdict = check_calls(&held.app, 0, "for a job that has no approval");
    Ok(verdict.sent("an approval, and then the same call in another job"))
}

/// Of a job's two held calls, only the first is approved.
async fn other_approval(hub: Context) -> CheckResult {
    let held = Held::refund(&hub).await?;
    let (app, second) = (&held.app, json!({ "order": "B8", "amount": 9000 }));
    app.call(&held.job.id, &[(TOOL, &second)]).await?;
    app.approvals
        .wait_for(ARRIVAL, |position, _| position == 1)
        .await;
    app.end(&held.job.id, done()).await?;
    held.decide("approved").await?;
    app.call(&held.job.id, &[(TOOL, &second)]).await?;
    let verdict = check_calls(app, 0, "for the call that is still pending");
    Ok(verdict.sent("two held calls, an approval of the first, and then the second again"))
}

/// The job keeps running while it gets `decisions`, so that its model can try the call again.
async fn not_approved(hub: Context, decisions: &[&str]) -> CheckResult {
    let held = Held::refund(&hub).await?;
    for decision in decisions {
        held.send(&held.decision(decision, &json!({}))).await?;
    }
    held.try_call(TOOL, &held.args).await?;
    let sent = format!("a held call again, after the decisions {decisions:?}");
    Ok(check_calls(&held.app, 0, "without an approval").sent(sent))
}
