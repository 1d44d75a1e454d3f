//! `hub.keeps-cache`.

use std::fmt::Display;

use hubspec_mock::{Act, CATALOG_PATH};

use super::engine::{
    Cases, Context, Host, Policy, Provider, Script, TOOL, TOOL_LIST, Tool, catalog, invalid_bodies,
    plain_catalog,
};
use super::rules;
use crate::{CheckResult, Rule, Verdict};

/// A refresh that fails.
struct Failure {
    /// What the provider does, as in "after a failed request".
    description: &'static str,
    script: Script,
    /// The rule to blame if the hub takes the refresh for a success. An invalid body has none: applying that
    /// empties the cache, which is the very loss that this rule is about.
    owner: Option<&'static Rule>,
}

pub fn add(cases: &mut Cases) {
    cases.add_control(&TOOL_LIST);
    let mut group = cases.for_rule(&rules::KEEPS_CACHE).depends_on(&TOOL_LIST);
    let mut add = |name: String, description, script, owner| {
        let failure = Failure {
            description,
            script,
            owner,
        };
        group.add_sending(&name, refreshes(&name), |hub| {
            survives(hub, Host::Http, failure)
        });
    };
    let (table, size) = (Some(&rules::PROBE_TABLE), Some(&rules::SIZE_LIMIT));
    for policy in Policy::BOTH {
        let name = |what: &dyn Display| format!("{}/{what}", policy.name());
        let statuses = [302, 401, 404, 429, 500].map(Act::Status);
        for act in statuses.into_iter().chain([Act::Reset]) {
            let script = Script::primary(policy, act);
            add(name(&act), "a failed request", script, table);
        }
        let oversize = Script::primary(policy, Act::OversizeChunked);
        add(name(&"oversize"), "an oversize catalog", oversize, size);
        for (body, kind, step) in invalid_bodies() {
            add(name(&body), kind, Script::primary(policy, step), None);
        }
    }
    let statuses = [200, 302, 429, 500].map(Act::Status);
    for act in statuses.into_iter().chain([Act::Reset]) {
        let (unsigned, invalid) = (Script::negatives(act, 401), Script::negatives(401, act));
        let kind = "a negative request that is not rejected";
        add(format!("unsigned/{act}"), kind, unsigned, table);
        add(format!("wrongly-signed/{act}"), kind, invalid, table);
    }
    group.add("provider-set-again", set_again);
    group.add("edited-settings", edited_settings);
    group.add("another-provider", another_provider);
    group.add("many-failures-in-a-row", many_failures);
    group.add("later-catalogs", later_catalogs);

    let mut slow = group.slow(true);
    let stalled = Script::primary(Policy::Signed, Act::Stall);
    for (name, script, owner) in [
        ("signed_required/stall", stalled, None),
        ("unsigned/hang", Script::negatives(Act::Hang, 401), table),
    ] {
        let failure = Failure {
            description: "a timeout",
            script,
            owner,
        };
        slow.add_sending(name, refreshes(name), |hub| {
            survives(hub, Host::own_http(), failure)
        });
    }
}

fn refreshes(failure: &str) -> String {
    format!(
        "a catalog with old_tool, a refresh that fails ({failure}), and a catalog with new_tool"
    )
}

async fn cached(
    hub: &Context,
    host: Host,
    policy: Policy,
    name: &str,
) -> Result<Provider, Verdict> {
    policy.control().require(hub).await?;
    let mut provider = Provider::new(hub, host, policy).await?;
    provider.install(policy, &plain_catalog(name)).await?;
    Ok(provider)
}

async fn survives(hub: Context, host: Host, failure: Failure) -> CheckResult {
    let policy = failure.script.policy;
    let provider = cached(&hub, host, policy, "old_tool").await?;
    provider.play(failure.script, &plain_catalog("rejected_tool"));
    let refreshed = provider.refresh_patiently().await?;
    provider.require_no_redirect()?;
    if let Some(owner) = failure.owner.filter(|_| refreshed.applied) {
        let reason = "the hub took the failed refresh for a good one";
        return Err(Verdict::blocked(owner, reason));
    }
    let when = format!("after {}", failure.description);
    _ = provider.lists(&["old_tool"], &when).await?.required()?;
    provider.require_no_cutoff()?;
    provider.play(Script::good(policy), &plain_catalog("new_tool"));
    provider.refresh().await?;
    provider
        .lists(&["new_tool"], "after a later good refresh")
        .await
}

/// An edit that fetches nothing leaves the cached catalog as it is.
async fn edited_settings(hub: Context) -> CheckResult {
    let mut provider = cached(&hub, Host::Http, Policy::Signed, "old_tool").await?;
    provider.play(Script::primary(Policy::Signed, 500), &plain_catalog(TOOL));
    let keeps = async |provider: &Provider, when| {
        provider.set().await?;
        provider.lists(&["old_tool"], when).await?.required()
    };
    _ = keeps(&provider, "after the same settings again").await?;
    provider.settings.secret = hub.fixture().provider_secrets[1].expose().to_owned();
    _ = keeps(&provider, "after a change of secret").await?;
    provider.settings.policy = Some(Policy::Public.name().to_owned());
    keeps(&provider, "after a change of policy").await
}

async fn many_failures(hub: Context) -> CheckResult {
    let provider = cached(&hub, Host::Http, Policy::Signed, "old_tool").await?;
    provider.play(Script::primary(Policy::Signed, 500), &plain_catalog(TOOL));
    for _ in 0..5 {
        provider.refresh().await?;
    }
    provider
        .lists(&["old_tool"], "after five failed refreshes")
        .await
}

/// A good refresh counts also when it changes no tool's name, and when it leaves no tool.
async fn later_catalogs(hub: Context) -> CheckResult {
    let provider = cached(&hub, Host::Http, Policy::Signed, TOOL).await?;
    let before = provider.listed_tool(&provider.listing()).await?;
    let risky = catalog("", &[Tool::plain(TOOL).risk("high")]);
    provider.play(Script::good(Policy::Signed), &risky);
    provider.refresh().await?;
    let after = provider.listed_tool(&provider.listing()).await?;
    if after == before {
        // A hub that misreads this risk in a first catalog too breaks another rule.
        let mut fresh = Provider::new(&hub.with_new_record(), Host::Http, Policy::Signed).await?;
        fresh.install(Policy::Signed, &risky).await?;
        if fresh.listed_tool(&fresh.listing()).await? != after {
            return Ok(Verdict::fail(
                "the risk of the later catalog",
                "that of the earlier one",
            ));
        }
    }
    provider.play(Script::good(Policy::Signed), &catalog("", &[]));
    if !provider.refresh().await?.applied {
        return Err(Verdict::blocked(
            &rules::VALID_SPEC,
            "a catalog with no tool was not applied",
        ));
    }
    provider.lists(&[], "after a catalog with no tool").await
}

async fn set_again(hub: Context) -> CheckResult {
    let mut provider = cached(&hub, Host::Http, Policy::Signed, "old_tool").await?;
    provider.play(Script::primary(Policy::Signed, 500), &plain_catalog(TOOL));
    provider.settings.spec_url = Some(format!("{}{CATALOG_PATH}?v=2", provider.site.base_url()));
    provider.set().await?;
    provider.refresh().await?;
    provider
        .lists(&["old_tool"], "after a new spec_url whose refresh failed")
        .await
}

async fn another_provider(hub: Context) -> CheckResult {
    let first = cached(&hub, Host::Http, Policy::Signed, "first_tool").await?;
    cached(&hub, Host::Http, Policy::Signed, "second_tool").await?;
    first
        .lists(&["first_tool"], "after another provider's refresh")
        .await
}
