//! `hub.secret-private`.

use hubspec_mock::{Act, MockResponse, Request};
use hubspec_reports::SecretFinder;
use serde_json::{Value, json};

use super::engine::{
    CONNECTOR_CALL, Cases, Connector, Context, Host, PLAIN_CALL, Policy, Provider, REFRESH_RESULT,
    SIGNED_FETCH, Script, Tool,
};
use super::rules;
use crate::ops::hub::{CatalogTools, ConnectorCreate, ConnectorRotate};
use crate::{CheckResult, Verdict};

pub fn add(cases: &mut Cases) {
    let mut group = cases
        .for_rule(&rules::SECRET_PRIVATE)
        .depends_on(&REFRESH_RESULT);
    for (name, script) in [
        ("protected", Script::good(Policy::Signed)),
        ("public", Script::good(Policy::Public)),
        ("refused", Script::primary(Policy::Signed, 401)),
        ("refused-in-public", Script::primary(Policy::Public, 401)),
        ("reset", Script::primary(Policy::Signed, Act::Reset)),
        ("invalid-body", Script::primary(Policy::Signed, Act::Html)),
        ("exposed", Script::negatives(200, 200)),
    ] {
        let sent = format!("a provider with a secret, and a refresh ({name})");
        group.add_sending(format!("refresh/{name}"), sent, |hub| refresh(hub, script));
    }
    let mut group = group.depends_on(&SIGNED_FETCH);
    group.add("refused-settings", rejected_settings);
    group.depends_on(&PLAIN_CALL).add("tool-calls", tool_calls);
    cases
        .for_rule(&rules::SECRET_PRIVATE)
        .add("connector", connector);
}

async fn refresh(hub: Context, script: Script) -> CheckResult {
    let provider = Provider::playing(&hub, Host::Http, script.clone()).await?;
    provider.refresh().await?;
    if hub.need::<CatalogTools>().is_ok() {
        _ = hub.perform(&provider.listing()).await?;
    }
    let verdict = no_secret(&hub).required()?;
    if provider.site.recorded().is_empty() {
        script.policy.control().require(&hub).await?;
    }
    Ok(verdict)
}

async fn rejected_settings(hub: Context) -> CheckResult {
    let mut provider = Provider::new(&hub, Host::Http, Policy::Signed).await?;
    provider.settings.policy = Some("open".to_owned());
    _ = hub.perform(&provider.settings).await?;
    Ok(no_secret(&hub))
}

async fn tool_calls(hub: Context) -> CheckResult {
    let provider = Provider::with_tools(&hub, &[Tool::write("POST")]).await?;
    let with_note = |note: Value| provider.calling(json!({ "note": note }));
    _ = hub.perform(&with_note("good".into())).await?;
    _ = hub.perform(&with_note(7.into())).await?;
    let rejection = || MockResponse::error(401, "refused").into();
    provider.site.intercept(move |_| Some(rejection()));
    _ = hub.perform(&with_note("refused".into())).await?;
    Ok(no_secret(&hub))
}

async fn connector(hub: Context) -> CheckResult {
    // The rule belongs to the other profile, which a hub without connectors still covers.
    if hub.need::<ConnectorCreate>().is_err() {
        return Ok(Verdict::skip("the hub has no connectors"));
    }
    CONNECTOR_CALL.require(&hub).await?;
    let connector = Connector::active(&hub).await?;
    connector.ask().await?;
    connector.set_reply(MockResponse::error(401, "refused"));
    connector.ask().await?;
    if hub.need::<ConnectorRotate>().is_ok() {
        connector.rotate(1).await?;
        connector.safe_probe().await?;
    }
    let mut invalid = Connector::new(&hub, Host::Https).await?;
    invalid.settings.definition["method"] = "GET".into();
    _ = invalid.create().await?;
    Ok(no_secret(&hub))
}

fn no_secret(hub: &Context) -> Verdict {
    let expected = "the secret in no request and no reply";
    let finder = SecretFinder::new(hub.fixture().given_secrets());
    for recorded in hub.all_requests() {
        if let Some(found) = finder.find(&bytes_of(&recorded.request)) {
            return Verdict::fail(expected, format!("{found} in a request"));
        }
    }
    for exchange in hub.transcript() {
        let reply = exchange.response.unwrap_or_default();
        if let Some(found) = finder.find(reply.body.as_bytes()) {
            let op = exchange.request.line;
            return Verdict::fail(expected, format!("{found} in the reply to {op}"));
        }
    }
    Verdict::pass(expected, "no leak")
}

fn bytes_of(request: &Request) -> Vec<u8> {
    let mut parts = vec![request.target.as_bytes(), &request.body];
    for (name, value) in &request.headers {
        parts.extend([name.as_ref(), value.as_bytes()]);
    }
    parts.join(&b'\n')
}
