//! `hub.api-revocation`.

use hubspec_contract::Secret;
use serde_json::json;

use super::engine::start_group;
use super::rules;
use crate::hub::engine::{Cases, Context};
use crate::hub::server::engine::{App, Held, RELEASE, RUN};
use crate::ops::reliability::ClientUpdate;
use crate::{CheckResult, Verdict};

#[derive(Clone, Copy)]
enum Revocation {
    DisableClient,
    ReplaceToken,
}

pub fn add(cases: &mut Cases) {
    for (name, revocation, token) in [
        (
            "disabled",
            Revocation::DisableClient,
            "the token of a disabled client",
        ),
        (
            "replaced",
            Revocation::ReplaceToken,
            "a token that was replaced",
        ),
    ] {
        let mut group = start_group(cases, &rules::API_REVOCATION, &RUN);
        let sent = format!("POST /run and GET /jobs/{{id}} with {token}");
        group.add_sending(format!("{name}/jobs"), sent, move |hub| {
            check_jobs(hub, revocation)
        });
        let mut group = start_group(cases, &rules::API_REVOCATION, &RELEASE);
        let sent = format!("an approval with {token}");
        group.add_sending(format!("{name}/decision"), sent, async move |hub| {
            let held = Held::refund(&hub).await?;
            revoke_token(&held.app, revocation).await?;
            let response = held.send(&held.decision("approved", &json!({}))).await?;
            Ok(response.check_rejected(401))
        });
    }
}

/// Revokes the app's token, and gives the token that the client has afterwards.
async fn revoke_token(app: &App, revocation: Revocation) -> Result<Secret, Verdict> {
    let update = ClientUpdate {
        client: app.client.clone(),
        enabled: matches!(revocation, Revocation::DisableClient).then_some(false),
        rotate_token: matches!(revocation, Revocation::ReplaceToken),
    };
    let token = Secret::new(app.hub.set_up(&update).await?.token);
    app.hub.fixture().redact(token.clone());
    Ok(token)
}

async fn check_jobs(hub: Context, revocation: Revocation) -> CheckResult {
    let app = App::new(&hub).await?;
    // This run also puts the token into any cache that the hub has.
    let job = app.start(json!({})).await?;
    let mut updated = app.clone();
    updated.token = revoke_token(&app, revocation).await?;
    if matches!(revocation, Revocation::ReplaceToken) {
        let read = updated.read_job(&job.id).await?;
        _ = read
            .check(read.is(200), "200 with the new token")
            .required()?;
    }
    let run = app.run(&app.run_body(&json!({}))).await?;
    let read = app.read_job(&job.id).await?;
    // A response that is no rejection fails, and so outweighs one with another 4xx, which only warns.
    let worst = match (run.is_rejection(), read.is_rejection()) {
        (true, false) => read,
        _ if run.is(401) => read,
        _ => run,
    };
    Ok(worst.check_rejected(401))
}
