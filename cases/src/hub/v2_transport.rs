//! How a connector is reached: `hub.v2-no-redirect` and `hub.v2-tls`.

use hubspec_mock::{Config, Identity};

use super::engine::{
    ACTIVATION, CONNECTOR_CALL, Cases, Connector, Context, Host, REDIRECTS, cannot_start, count,
};
use super::rules;
use crate::{CheckResult, Verdict};

pub fn add(cases: &mut Cases) {
    for status in REDIRECTS {
        let mut group = cases
            .for_rule(&rules::V2_NO_REDIRECT)
            .depends_on(&ACTIVATION);
        group.add(format!("probe/{status}"), async move |hub| {
            let connector = Connector::draft(&hub).await?;
            connector.set_reply(connector.site.redirect(status));
            connector.safe_probe().await?;
            Ok(stayed(&connector, status))
        });
        let mut group = group.depends_on(&CONNECTOR_CALL);
        group.add(format!("call/{status}"), async move |hub| {
            let connector = Connector::active(&hub).await?;
            connector.set_reply(connector.site.redirect(status));
            connector.ask().await?;
            Ok(stayed(&connector, status))
        });
    }
    let mut tls = cases.for_rule(&rules::V2_TLS).depends_on(&ACTIVATION);
    tls.add("plain-http", async |hub| {
        let connector = Connector::new(&hub, Host::Http).await?;
        unreached(connector, "an http URL, exempt from the address rule").await
    });
    // Other connectors trust this very root, which must not carry over.
    tls.add("root-not-given", |hub| trusting(hub, None));
    tls.add("another-root", async |hub| {
        let other = Identity::generate(&Identity::LOOPBACK).map_err(cannot_start)?;
        trusting(hub, Some(other.ca_pem().to_owned())).await
    });
    tls.add("another-name", another_name);
}

fn stayed(connector: &Connector, status: u16) -> Verdict {
    let verdict = connector.site.was_not_redirected();
    verdict.sent(format!("{status} with a Location on the same host"))
}

async fn trusting(hub: Context, ca_pem: Option<String>) -> CheckResult {
    let mut connector = Connector::new(&hub, Host::Https).await?;
    connector.settings.trust.get_or_insert_default().ca_pem = ca_pem;
    let sent = "a certificate from a root that this connector does not trust";
    unreached(connector, sent).await
}

async fn another_name(hub: Context) -> CheckResult {
    let config = Config {
        tls: Some(Identity::generate(&["another.invalid"]).map_err(cannot_start)?),
        ..Config::default()
    };
    let connector = Connector::new(&hub, Host::Own(config)).await?;
    unreached(connector, "a trusted certificate for another name").await
}

async fn unreached(connector: Connector, sent: &str) -> CheckResult {
    let active = connector.activates().await?;
    let requests = connector.site.recorded();
    let state = if active {
        "an active connector"
    } else {
        "no activation"
    };
    let actual = format!("{}, and {state}", count(&requests));
    let holds = !active && requests.is_empty();
    Ok(Verdict::check(holds, "no request, and no activation", actual).sent(sent))
}
