//! How a provider's settings decide what is fetched: `hub.public-unsigned`, `hub.default-policy`, `hub.inline`.

use hubspec_contract::bailing::call;
use hubspec_mock::{Act, RecordedRequest};

use super::engine::{
    Cases, Context, Host, PROTECTED_REFRESH, PUBLIC_REFRESH, Policy, Provider, REFRESH_RESULT,
    Script, TOOL, TOOL_LIST, count, plain_catalog,
};
use super::rules;
use crate::{CheckResult, Verdict};

pub fn add(cases: &mut Cases) {
    // These do not stand behind the public control, which may fail for the very reason that the hub signs.
    let mut public = cases
        .for_rule(&rules::PUBLIC_UNSIGNED)
        .depends_on(&REFRESH_RESULT);
    let statuses = [200, 401, 403, 404, 500].map(Act::Status);
    for act in statuses.into_iter().chain([Act::Reset, Act::Html]) {
        public.add(format!("after-{act}"), move |hub| public_after(hub, act));
    }
    let mut changed = public.depends_on(&PROTECTED_REFRESH);
    changed.add("after-a-change-of-policy", changed_to_public);

    let mut default = cases
        .for_rule(&rules::DEFAULT_POLICY)
        .depends_on(&PROTECTED_REFRESH);
    default.add("protected-provider", |hub| by_default(hub, 401));
    default.add("public-provider", |hub| by_default(hub, 200));
    for value in ["open", "public", "legacy_unverified"] {
        default.add(format!("refuses-{value}"), |hub| rejects(hub, value));
    }
    for policy in [Some(Policy::Signed), Some(Policy::Public), None] {
        let name = policy.map_or("no-policy", Policy::name);
        cases
            .for_rule(&rules::INLINE)
            .add(name, move |hub| inline(hub, policy));
    }
    let mut listed = cases.for_rule(&rules::INLINE).depends_on(&TOOL_LIST);
    listed.add("replaced", replaced_inline);
}

async fn replaced_inline(hub: Context) -> CheckResult {
    let mut inline = Provider::new(&hub, Host::Http, Policy::Signed).await?;
    inline.settings.spec_url = None;
    for name in ["old_tool", "new_tool"] {
        inline.settings.spec = Some(plain_catalog(name).to_string());
        inline.set_and_refresh().await?;
    }
    let when = "of the later inline catalog";
    let verdict = inline.lists(&["new_tool"], when).await?;
    let Err(failed) = verdict.clone().required() else {
        return Ok(verdict);
    };
    let fetched = Provider::good(&hub.with_new_record(), Policy::Signed).await?;
    for name in ["old_tool", "new_tool"] {
        fetched.play(Script::good(Policy::Signed), &plain_catalog(name));
        fetched.refresh().await?;
    }
    let reason = "the hub does not replace a fetched catalog either";
    Ok(match fetched.lists(&["new_tool"], when).await?.required() {
        Ok(_) => failed,
        Err(_) => Verdict::blocked(&rules::KEEPS_CACHE, reason),
    })
}

async fn public_after(hub: Context, act: Act) -> CheckResult {
    let script = Script::primary(Policy::Public, act);
    let provider = Provider::playing(&hub, Host::Http, script).await?;
    let verdict = signs_nothing(&hub, &provider).await?;
    Ok(verdict.sent(format!("{act} to every request")))
}

async fn signs_nothing(hub: &Context, provider: &Provider) -> CheckResult {
    let (_, mut requests) = provider.site.during(provider.refresh()).await?;
    if requests.is_empty() {
        PUBLIC_REFRESH.require(hub).await?;
        return Err(Verdict::fail("an unsigned request", "no request"));
    }
    let headers = [call::SIGNATURE_HEADER, call::TIMESTAMP_HEADER];
    requests.retain(|recorded: &RecordedRequest| {
        headers
            .iter()
            .any(|name| recorded.request.headers.contains_key(*name))
    });
    Ok(Verdict::check(
        requests.is_empty(),
        "no signature headers",
        format!("{} with them", count(&requests)),
    ))
}

async fn changed_to_public(hub: Context) -> CheckResult {
    let mut provider = Provider::good(&hub, Policy::Signed).await?;
    provider.refresh().await?;
    provider.settings.policy = Some(Policy::Public.name().to_owned());
    provider.set().await?;
    Ok(signs_nothing(&hub, &provider)
        .await?
        .sent("a protected provider, set again as public_allowed"))
}

/// Compares with the same provider under a named policy, so that a fault in the table stays the table's.
async fn by_default(hub: Context, negatives: u16) -> CheckResult {
    let script = Script::negatives(negatives, negatives);
    let named = Provider::playing(&hub, Host::Http, script.clone())
        .await?
        .refresh()
        .await?;
    let mut provider = Provider::new(&hub, Host::Http, Policy::Signed).await?;
    provider.play(script, &plain_catalog(TOOL));
    provider.settings.policy = None;
    provider.set().await?;
    let verdict = provider
        .refresh()
        .await?
        .check(Some(named.status_name()), named.applied);
    Ok(verdict.sent(format!(
        "no policy, and a provider that responds with {negatives} to the negatives"
    )))
}

async fn rejects(hub: Context, value: &str) -> CheckResult {
    let mut provider = Provider::new(&hub, Host::Http, Policy::Signed).await?;
    provider.settings.policy = Some(value.to_owned());
    let verdict = match hub.attempt(&provider.settings).await? {
        Ok(_) => Verdict::fail("a rejection", "the provider stored"),
        Err(_) => Verdict::pass("a rejection", "a rejection"),
    };
    Ok(verdict.sent(format!("provider.set with the policy {value:?}")))
}

async fn inline(hub: Context, policy: Option<Policy>) -> CheckResult {
    let mut provider = Provider::new(&hub, Host::Http, Policy::Signed).await?;
    provider.settings.base_url = provider.site.base_url();
    provider.settings.policy = policy.map(|policy| policy.name().to_owned());
    (provider.settings.spec_url, provider.settings.spec) =
        (None, Some(plain_catalog("inline_tool").to_string()));
    let refreshed = match provider.set_and_refresh().await {
        Ok(refreshed) => refreshed,
        Err(verdict) => return REFRESH_RESULT.require(&hub).await.and(Err(verdict)),
    };
    _ = refreshed.check(None, true).required()?;
    if TOOL_LIST.holds(&hub).await {
        _ = provider
            .lists(&["inline_tool"], "of the inline catalog")
            .await?
            .required()?;
    }
    let requests = provider.site.recorded();
    Ok(Verdict::check(
        requests.is_empty(),
        "no request",
        count(&requests),
    ))
}
