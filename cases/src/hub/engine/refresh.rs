//! The controls of a refresh.

use hubspec_contract::Secret;
use hubspec_contract::bailing::call::SIGNATURE_HEADER;
use hubspec_contract::bailing::probe::ZERO_SIGNATURE;
use hubspec_mock::{Class, RecordedRequest};

use super::catalog::TOOL;
use super::context::Context;
use super::control::Control;
use super::provider::Provider;
use super::script::Policy;
use super::signature;
use super::site::{Host, count};
use crate::hub::rules;
use crate::{CheckResult, Verdict};

/// The hub takes a provider, and a refresh gives a result of some kind.
pub static REFRESH_RESULT: Control = Control {
    rule: &rules::PROBE_TABLE,
    name: "reports-a-result",
    depends_on: None,
    check: |hub| Box::pin(reports_a_result(hub)),
};

/// A refresh sends a correctly signed request.
pub static SIGNED_FETCH: Control = Control {
    rule: &rules::PROBES_SENT,
    name: "signed",
    depends_on: Some(&REFRESH_RESULT),
    check: |hub| Box::pin(fetches_signed(hub)),
};

/// The catalog of a conforming provider is applied under `signed_required`.
pub static PROTECTED_REFRESH: Control = Control {
    rule: &rules::PROBE_TABLE,
    name: "conforming-provider",
    depends_on: Some(&SIGNED_FETCH),
    check: |hub| Box::pin(applies_protected(hub)),
};

/// The catalog of an open provider is applied under `public_allowed`.
pub static PUBLIC_REFRESH: Control = Control {
    rule: &rules::PROBE_TABLE,
    name: "public-provider",
    depends_on: Some(&REFRESH_RESULT),
    check: |hub| Box::pin(applies_public(hub)),
};

/// The tool of an applied catalog is listed.
pub static TOOL_LIST: Control = Control {
    rule: &rules::KEEPS_CACHE,
    name: "first-refresh",
    depends_on: Some(&PROTECTED_REFRESH),
    check: |hub| Box::pin(lists_the_tool(hub)),
};

impl Policy {
    /// The control that shows a good refresh to work under this policy.
    pub fn control(self) -> &'static Control {
        match self {
            Self::Signed => &PROTECTED_REFRESH,
            Self::Public => &PUBLIC_REFRESH,
        }
    }
}

impl Provider {
    /// Checks that a refresh sends a correctly signed request.
    pub async fn signs_a_refresh(&self) -> CheckResult {
        let (_, requests) = self.site.during(self.refresh()).await?;
        let has_own_signature = |recorded: &&RecordedRequest| {
            let signature = recorded.request.header(SIGNATURE_HEADER);
            signature.is_some_and(|signature| signature != ZERO_SIGNATURE)
        };
        let signed = requests
            .iter()
            .find(|recorded| recorded.class == Class::Signed);
        let Some(recorded) = signed.or_else(|| requests.iter().find(has_own_signature)) else {
            let actual = format!("{}, and none signed", count(&requests));
            return Err(Verdict::fail("a signed request", actual));
        };
        let url = self.settings.spec_url.as_deref().unwrap_or_default();
        let call = recorded.request.call("");
        if !url.ends_with(call.target) || call.method != "GET" {
            let actual = format!("{} {}", call.method, call.target);
            return Err(Verdict::fail(format!("GET {url}"), actual));
        }
        if !call.subject.is_empty() || !call.job.is_empty() {
            let expected = "a catalog fetch with no subject and no job";
            return Err(Verdict::fail(expected, "one that names either"));
        }
        let secret = Secret::new(&*self.settings.secret);
        Ok(signature::bailing(recorded, &secret, ""))
    }
}

async fn reports_a_result(hub: Context) -> CheckResult {
    // Once this has worked, a failure of `provider.set` is the hub's response to that case's own settings.
    let provider = Provider::new(&hub, Host::Http, Policy::Signed).await?;
    hub.set_up(&provider.settings).await?;
    provider.refresh().await?;
    let expected = "a result from provider.set and catalog.refresh";
    Ok(Verdict::pass(expected, "both results"))
}

async fn fetches_signed(hub: Context) -> CheckResult {
    let provider = Provider::good(&hub, Policy::Signed).await?;
    provider.signs_a_refresh().await
}

async fn applies_protected(hub: Context) -> CheckResult {
    let provider = Provider::good(&hub, Policy::Signed).await?;
    let verdict = provider.refresh().await?.check(Some("protected"), true);
    Ok(verdict.sent("200 with the catalog when signed, and 401 otherwise"))
}

async fn applies_public(hub: Context) -> CheckResult {
    let provider = Provider::good(&hub, Policy::Public).await?;
    let verdict = provider.refresh().await?.check(Some("public"), true);
    Ok(verdict.sent("200 with the catalog to anyone, under public_allowed"))
}

async fn lists_the_tool(hub: Context) -> CheckResult {
    let provider = Provider::good(&hub, Policy::Signed).await?;
    provider.refresh().await?;
    provider.lists(&[TOOL], "after a good refresh").await
}
