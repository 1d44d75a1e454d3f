//! `hub.authz-probe` and `hub.admin-private`: what a hub tells its admin about a provider.

use hubspec_mock::{Act, Endpoint, MockResponse, RecordedRequest, Reply};
use hubspec_reports::SecretFinder;
use serde_json::{Value, json};

use super::engine::{check_fields, json_of};
use super::rules;
use crate::hub::engine::{
    Cases, Context, Control, Host, Policy, Provider, Script, TOOL, Tool, catalog, plain_catalog,
    signature,
};
use crate::ops::server::{Inspection, ProviderInspect};
use crate::{CheckResult, Verdict};

const PROBE_SUBJECT: &str = "__bailing_authz_probe__:nobody";
const PROBE_PATH: &str = "/authz";

/// A provider that denies the probe's subject is reported as passing.
static DENIED: Control = Control {
    rule: &rules::AUTHZ_PROBE,
    name: "denied",
    depends_on: None,
    check: |hub| {
        Box::pin(passes(
            hub,
            Declared::Post,
            says(json!({ "authorized": false })),
        ))
    },
};

/// How a catalog tells the hub where the probe goes.
#[derive(Clone, Copy, PartialEq)]
enum Declared {
    Post,
    Get,
    /// As `Post`, below a `base_url` that has a path.
    BelowPrefix,
    MarkedOperation,
    /// The catalog names no endpoint, and has a GET tool that needs a subject.
    UnknownRoute,
}

pub fn add(cases: &mut Cases) {
    cases.add_control(&DENIED);
    let mut group = cases.for_rule(&rules::AUTHZ_PROBE).depends_on(&DENIED);
    for (name, declared) in [
        ("post", Declared::Post),
        ("get", Declared::Get),
        ("base-url-prefix", Declared::BelowPrefix),
        ("marked-operation", Declared::MarkedOperation),
        ("tool", Declared::UnknownRoute),
    ] {
        group.add(format!("signed/{name}"), move |hub| {
            is_signed(hub, declared)
        });
    }
    let act = |act: Act| act.perform(&"{}".into(), String::new);
    for (name, declared, reply) in [
        ("authorized", Declared::Post, act(Act::Authorized)),
        ("allow", Declared::Post, says(json!({ "allow": true }))),
        ("allowed", Declared::Post, says(json!({ "allowed": true }))),
        ("ok", Declared::Post, says(json!({ "ok": true }))),
        (
            "authorized-before-ok",
            Declared::Post,
            says(json!({ "ok": false, "authorized": true })),
        ),
        ("no-boolean", Declared::Post, act(Act::Status(200))),
        ("html", Declared::Post, act(Act::Html)),
        ("404", Declared::Post, act(Act::Status(404))),
        ("500", Declared::Post, act(Act::Status(500))),
        ("reset", Declared::Post, act(Act::Reset)),
        (
            "tool-200",
            Declared::UnknownRoute,
            says(json!({ "orders": [{ "id": 7 }] })),
        ),
        ("tool-500", Declared::UnknownRoute, act(Act::Status(500))),
    ] {
        group.add(format!("no-pass/{name}"), move |hub| {
            does_not_pass(hub, name, declared, reply)
        });
    }
    for (name, declared, reply) in [
        ("403", Declared::Post, act(Act::Status(403))),
        (
            "allowed-false",
            Declared::Post,
            says(json!({ "ok": true, "allowed": false })),
        ),
        ("tool-403", Declared::UnknownRoute, act(Act::Status(403))),
    ] {
        group.add(format!("pass/{name}"), async move |hub| {
            Ok(passes(hub, declared, reply)
                .await?
                .only_warn_because("a missed pass costs an admin some time, and hides no fault"))
        });
    }

    let mut group = cases.for_rule(&rules::ADMIN_PRIVATE);
    for (name, script) in [
        ("refreshed", Script::good(Policy::Signed)),
        ("public", Script::good(Policy::Public)),
        ("refresh-failed", Script::primary(Policy::Signed, 401)),
    ] {
        group.add(name, async |hub: Context| {
            hub.need::<ProviderInspect>()?;
            let provider = Provider::playing(&hub, Host::Http, script).await?;
            provider.refresh().await?;
            shows_no_secret(&hub, &provider).await
        });
    }
    group.add("edited", edited);
}

fn says(body: Value) -> Reply {
    MockResponse::json(200, body.to_string()).into()
}

async fn inspect(hub: &Context, provider: &Provider) -> Result<Inspection, Verdict> {
    let provider = provider.settings.provider.clone();
    hub.expect(&ProviderInspect { provider }).await
}

/// A provider whose catalog the hub has applied. Until a case says otherwise, it denies the probe.
async fn provider(hub: &Context, declared: Declared) -> Result<Provider, Verdict> {
    hub.need::<ProviderInspect>()?;
    let mut provider = Provider::new(hub, Host::Http, Policy::Signed).await?;
    let mut prefix = provider.site.prefix().to_owned();
    if declared == Declared::BelowPrefix {
        provider.settings.base_url += &std::mem::take(&mut prefix);
    }
    let tool = Tool::plain(TOOL).declaring(json!({ "subject": { "required": true } }));
    let (mut catalog, path) = (catalog(&prefix, &[tool]), prefix + PROBE_PATH);
    match declared {
        Declared::Post | Declared::BelowPrefix => {
            catalog["x-bailing-authz-probe"] = json!({ "path": path })
        }
        Declared::Get => {
            catalog["x-bailing-authz-probe"] = json!({ "method": "GET", "path": path })
        }
        Declared::MarkedOperation => {
            catalog["paths"][path] = json!({ "post": { "x-bailing-authz-probe": true } })
        }
        Declared::UnknownRoute => {}
    }
    provider.install(Policy::Signed, &catalog).await?;
    provider
        .site
        .change(|setup| setup.catalog = catalog.to_string().into());
    Ok(provider)
}

/// Has the hub probe a provider that gives `reply`. It gives what the hub reports, and the probe.
async fn probe(
    hub: &Context,
    provider: &Provider,
    reply: Reply,
) -> Result<(bool, RecordedRequest), Verdict> {
    let site = &provider.site;
    site.intercept(move |recorded| (recorded.endpoint == Endpoint::Tool).then(|| reply.clone()));
    let before = site.request_count();
    let inspection = inspect(hub, provider).await?;
    let mut since = site.requests().into_iter().skip(before);
    let probe = since.find(|recorded| recorded.endpoint == Endpoint::Tool);
    let probe = probe.ok_or_else(|| Verdict::fail("an authorization probe", "no request"))?;
    Ok((inspection.probe_passed, probe))
}

async fn passes(hub: Context, declared: Declared, denial: Reply) -> CheckResult {
    let (passed, _) = probe(&hub, &provider(&hub, declared).await?, denial).await?;
    let verdict = Verdict::check(passed, "a pass", if passed { "a pass" } else { "no pass" });
    Ok(verdict.sent("a provider that denies the probe's subject"))
}

/// The provider passes first, so that a result that is kept too long shows too.
async fn does_not_pass(hub: Context, name: &str, declared: Declared, reply: Reply) -> CheckResult {
    let provider = provider(&hub, declared).await?;
    inspect(&hub, &provider).await?;
    let (passed, _) = probe(&hub, &provider, reply).await?;
    let verdict = Verdict::check(
        !passed,
        "no pass",
        if passed { "a pass" } else { "no pass" },
    );
    Ok(verdict.sent(format!(
        "a provider whose response to the probe is no denial: {name}"
    )))
}

async fn is_signed(hub: Context, declared: Declared) -> CheckResult {
    let provider = provider(&hub, declared).await?;
    let (_, recorded) = probe(&hub, &provider, MockResponse::error(403, "denied").into()).await?;
    let (request, prefix) = (&recorded.request, provider.site.prefix());
    let (method, path) = match declared {
        Declared::Get => ("GET", PROBE_PATH.to_owned()),
        Declared::UnknownRoute => ("GET", format!("/{TOOL}")),
        _ => ("POST", PROBE_PATH.to_owned()),
    };
    let arrived = json!({
        "method": request.method.as_str(),
        "path": request.path().strip_prefix(prefix),
        "subject": request.header("x-bailing-on-behalf-of"),
        "job": request.header("x-bailing-job-id"),
        "body's subject": json_of(&recorded)["subject"],
    });
    let expected = json!({
        "method": method,
        "path": path,
        "subject": PROBE_SUBJECT,
        "job": "probe",
        "body's subject": (method == "POST").then_some(PROBE_SUBJECT),
    });
    _ = check_fields("a probe", &arrived, &expected).required()?;
    let unsigned_prefix = if declared == Declared::BelowPrefix {
        prefix
    } else {
        ""
    };
    Ok(signature::bailing(
        &recorded,
        &hub.fixture().provider_secrets[0],
        unsigned_prefix,
    ))
}

/// The provider gets another secret and an inline catalog. Neither the old secret nor the new one may show.
async fn edited(hub: Context) -> CheckResult {
    hub.need::<ProviderInspect>()?;
    let mut provider = Provider::good(&hub, Policy::Signed).await?;
    let settings = &mut provider.settings;
    settings.secret = hub.fixture().provider_secrets[1].expose().to_owned();
    (settings.spec_url, settings.spec) = (None, Some(plain_catalog(TOOL).to_string()));
    provider.set().await?;
    shows_no_secret(&hub, &provider).await
}

async fn shows_no_secret(hub: &Context, provider: &Provider) -> CheckResult {
    let shown = inspect(hub, provider).await?.shown.to_string();
    let parts = hub.fixture().provider_secrets.iter().flat_map(|secret| {
        let (start, end) = secret.expose().split_at(secret.expose().len() / 2);
        [
            ("the secret", secret.expose()),
            ("half of the secret", start),
            ("half of the secret", end),
        ]
    });
    if let Some(found) = SecretFinder::new(parts).find(shown.as_bytes()) {
        return Ok(Verdict::fail(
            "no secret in what the admin sees",
            found.to_string(),
        ));
    }
    if !shown.contains("127.0.0.1") {
        let reason = "`shown` lacks the provider's address, so it is not what an admin sees of it";
        return Ok(Verdict::skip(reason).unproven());
    }
    Ok(Verdict::pass(
        "no secret in what the admin sees",
        "no secret",
    ))
}
