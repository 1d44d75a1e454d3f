//! `hub.v2-rotation`.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join, try_join_all};
use hubspec_contract::kanyman::v2::{KEY_ID_HEADER, Key};
use hubspec_mock::{MockResponse, RecordedRequest};
use tokio::sync::Notify;

use super::engine::{
    CONNECTOR_CALL, Cases, Connector, Context, OUTPUT, SIGNED_SAFE_PROBE, state_is,
};
use super::rules;
use crate::ops::hub::State;
use crate::{CheckResult, Verdict};

/// How long a probe's response is held back for a rotation to overtake it. One that does not is no fault.
const PROBE_DELAY: Duration = Duration::from_millis(150);
/// How long a rotation waits for a probe that may never come.
const PROBE_WAIT: Duration = Duration::from_secs(5);

pub fn add(cases: &mut Cases) {
    let mut group = cases
        .for_rule(&rules::V2_ROTATION)
        .depends_on(&CONNECTOR_CALL);
    group.add("draft-again", draft_again);
    group.add("new-key", |hub| uses_latest_key(hub, 1));
    group.add("twice", |hub| uses_latest_key(hub, 2));
    group.add("new-key-not-installed", not_installed);
    group.add("during-calls", during_calls);
    group.add("during-a-probe", during_a_probe);
}

/// Ends the case if the hub lets any draft be called, which is another rule's fault.
async fn drafts_are_closed(hub: &Context) -> Result<(), Verdict> {
    let draft = Connector::draft(&hub.with_new_record()).await?;
    match draft.ask().await?.output {
        Ok(_) => Err(Verdict::blocked(&rules::V2_DRAFT, "a draft can be called")),
        Err(_) => Ok(()),
    }
}

async fn draft_again(hub: Context) -> CheckResult {
    let connector = Connector::active(&hub).await?;
    _ = state_is(connector.rotate(1).await?.1, State::Draft).required()?;
    drafts_are_closed(&hub).await?;
    Ok(connector
        .ask()
        .await?
        .unsent()
        .sent("a call after a rotation, with no new probe"))
}

async fn uses_latest_key(hub: Context, rotations: usize) -> CheckResult {
    SIGNED_SAFE_PROBE.require(&hub).await?;
    let connector = Connector::active(&hub).await?;
    for generation in 1..rotations {
        connector.rotate(generation).await?;
    }
    let (key, _) = connector.rotate(rotations).await?;
    let (state, probes) = connector.site.during(connector.safe_probe()).await?;
    _ = state_is(state, State::Active).required()?;
    if probes.is_empty() {
        return Err(Verdict::fail("a probe with the new key", "no request"));
    }
    let call = connector.ask().await?.request()?.clone();
    signed_with(&[probes, vec![call]].concat(), &[key])
}

/// The connector still knows only the old key, so a hub that falls back to that one is activated.
async fn not_installed(hub: Context) -> CheckResult {
    let other = Connector::draft(&hub.with_new_record()).await?;
    other.reject_safe_probe().await?;
    drafts_are_closed(&hub).await?;
    let connector = Connector::active(&hub).await?;
    let old = connector.key.id.clone();
    connector.site.intercept(move |recorded| {
        let known = recorded.request.header(KEY_ID_HEADER) == Some(&old);
        Some(match known {
            true => MockResponse::json(200, OUTPUT).into(),
            false => MockResponse::error(401, "unknown key").into(),
        })
    });
    connector.rotate(1).await?;
    let sent = "401 to the new key, and a valid output to the old one";
    _ = state_is(connector.safe_probe().await?, State::Draft)
        .sent(sent)
        .required()?;
    Ok(connector.ask().await?.unsent().sent(sent))
}

async fn during_calls(hub: Context) -> CheckResult {
    SIGNED_SAFE_PROBE.require(&hub).await?;
    let connector = Connector::active(&hub).await?;
    let calls = || try_join_all((0..connector.spare_calls().div_ceil(2)).map(|_| connector.ask()));
    let (before, (rotated, after)) = join(calls(), join(connector.rotate(1), calls())).await;
    before.and(after)?;
    signed_with(
        &connector.site.recorded(),
        &[connector.key.clone(), rotated?.0],
    )
}

/// The old key's probe is served only after the rotation, and must not activate the new key.
async fn during_a_probe(hub: Context) -> CheckResult {
    drafts_are_closed(&hub).await?;
    let connector = Connector::draft(&hub).await?;
    let arrived = Arc::new(Notify::new());
    let notify = arrived.clone();
    connector.site.intercept(move |_| {
        notify.notify_one();
        Some(MockResponse::json(200, OUTPUT).after(PROBE_DELAY).into())
    });
    let rotation = async {
        _ = tokio::time::timeout(PROBE_WAIT, arrived.notified()).await;
        connector.rotate(1).await
    };
    let (probed, rotated) = join(connector.safe_probe(), rotation).await;
    let (key, _) = probed.and(rotated)?;
    let has_new_key =
        |recorded: &RecordedRequest| recorded.request.header(KEY_ID_HEADER) == Some(&key.id);
    if connector.site.recorded().iter().any(has_new_key) {
        return Ok(Verdict::pass(
            "a draft until the new key is probed",
            "a probe with the new key",
        ));
    }
    connector.set_reply(MockResponse::json(200, OUTPUT));
    Ok(connector
        .ask()
        .await?
        .unsent()
        .sent("a rotation while the old key's probe was under way, then a call"))
}

fn signed_with(requests: &[RecordedRequest], keys: &[Key]) -> CheckResult {
    let ids: Vec<_> = keys.iter().map(|key| key.id.as_str()).collect();
    let expected = format!(
        "each request signed by {}, with that key's own secret",
        ids.join(" or ")
    );
    for RecordedRequest { request, .. } in requests {
        if let Err(rejection) = request
            .v2_headers()
            .and_then(|headers| request.v2_message().authenticate(&headers, keys))
        {
            let id = request.header(KEY_ID_HEADER).unwrap_or_default();
            return Err(Verdict::fail(
                expected,
                format!("a request with the key id {id:?}, where {rejection}"),
            ));
        }
    }
    Ok(Verdict::pass(expected, "only such requests"))
}
