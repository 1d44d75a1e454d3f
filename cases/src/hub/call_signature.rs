//! `hub.call-signature`.

use hubspec_reports::Outcome;
use serde_json::json;

use super::engine::{
    CallSample, Cases, Context, Control, Host, PLAIN_CALL, Policy, Provider, TEXTS_ARRIVE, TOOL,
    catalog, generated, plain_catalog, signature,
};
use super::rules;
use crate::{CheckResult, Verdict};

/// A plain GET verifies.
static SIGNED_CALL: Control = Control {
    rule: &rules::CALL_SIGNATURE,
    name: "plain-call",
    depends_on: Some(&PLAIN_CALL),
    check: |hub| Box::pin(verifies(hub, get("/orders"), Setting::Usual)),
};

/// How a provider or its caller differs from the usual one.
#[derive(Clone, Copy, PartialEq)]
enum Setting {
    Usual,
    NoSubject,
    PublicCatalog,
    /// `base_url` has a path, and ends in this text.
    Prefix(&'static str),
}

pub fn add(cases: &mut Cases, seed: u64) {
    cases.add_control(&SIGNED_CALL);
    let mut group = cases
        .for_rule(&rules::CALL_SIGNATURE)
        .depends_on(&SIGNED_CALL);
    for (name, setting) in [
        ("no-subject", Setting::NoSubject),
        ("public_allowed", Setting::PublicCatalog),
        ("base-url-with-a-prefix", Setting::Prefix("")),
        ("base-url-with-a-final-slash", Setting::Prefix("/")),
    ] {
        group.add(name, move |hub| verifies(hub, get("/orders"), setting));
    }
    group.add("changed-settings", follows_new_settings);

    let mut add = |name, sample| group.add(name, |hub| verifies(hub, sample, Setting::Usual));
    let query = |query| CallSample::new("GET", "/orders", json!({ "query": query }));
    let one = |method, id| CallSample::new(method, "/orders/{id}", json!({ "path": { "id": id } }));
    let write = |method, body| CallSample::new(method, "/orders", json!({ "body": body }));
    add("query", query(json!({ "zone": "east", "after": "7" })));
    let encoded = json!({ "q": "a b+c&d=é/订单?#%", "by": "it's ~*" });
    add("encoded-query", query(encoded));
    add("path-value", one("GET", "1001"));
    add("encoded-path-value", one("GET", "a b+é订单"));
    add(
        "literal-path-with-punctuation",
        get("/Order-list/v1.2/a_b~c"),
    );
    add("literal-path-with-a-final-slash", get("/orders/"));
    add("literal-path-with-a-space", get("/order list"));
    add("non-ascii-literal-path", get("/订单/é"));
    let order = json!({ "zone": "east", "amount": 12.5, "tags": ["a", "b"] });
    add("body", write("POST", order));
    let note = json!({ "note": "退款 é 🙂 \"a/b\"\n" });
    add("non-ascii-body", write("POST", note));
    add("put", write("PUT", json!({ "note": "a" })));
    add("patch", write("PATCH", json!({ "note": "a" })));
    add("post-with-no-body-arguments", one("POST", "1001"));
    add("delete-with-no-body-arguments", one("DELETE", "1001"));

    for (name, mut rng) in generated::list_cases(seed) {
        let locations = json!({
            "query": { "z": generated::text(&mut rng), "a": generated::text(&mut rng) },
            "body": { "note": generated::text(&mut rng), "amount": rng.i16(1..) },
            "path": { "id": generated::segment(&mut rng) },
        });
        let method = ["POST", "PUT", "PATCH"][rng.usize(..3)];
        let sample = CallSample::new(method, "/orders/{id}", locations);
        let setting = [Setting::Usual, Setting::Prefix("")][rng.usize(..2)];
        group.add(name, move |hub| verifies(hub, sample, setting));
    }
}

fn get(path: &'static str) -> CallSample {
    CallSample::new("GET", path, json!({}))
}

async fn verifies(hub: Context, sample: CallSample, setting: Setting) -> CheckResult {
    let policy = match setting {
        Setting::PublicCatalog => Policy::Public,
        _ => Policy::Signed,
    };
    let mut provider = Provider::new(&hub, Host::Http, policy).await?;
    let site = provider.site.prefix().to_owned();
    let (mut in_base_url, mut in_paths) = ("", &*site);
    if let Setting::Prefix(end) = setting {
        (in_base_url, in_paths) = (&site, "");
        provider.settings.base_url += &format!("{site}{end}");
    }
    provider
        .install(policy, &catalog(in_paths, &[sample.tool()]))
        .await?;
    let mut call = provider.calling(sample.args());
    call.subject.take_if(|_| setting == Setting::NoSubject);
    let attempted = provider.call(&call).await?;

    let sent = sample.describe();
    let recorded = attempted.request().map_err(|verdict| verdict.sent(&sent))?;
    let secret = &hub.fixture().provider_secrets[0];
    let verified = signature::bailing(recorded, secret, in_base_url)
        .sent(&sent)
        .required()?;
    // A signature proves nothing about odd characters that the hub has lost on the way.
    let Err(changed) = sample.read_from(&recorded.request, &site) else {
        return Ok(verified);
    };
    match TEXTS_ARRIVE.require(&hub).await {
        Err(root) if root.outcome() == Outcome::Blocked => Err(root),
        _ => Ok(changed.sent(sent)),
    }
}

/// After an edit, a call goes to the new `base_url` and is signed with the new secret.
async fn follows_new_settings(hub: Context) -> CheckResult {
    let mut provider = Provider::new(&hub, Host::Http, Policy::Signed).await?;
    provider.settings.base_url = provider.site.base_url();
    provider
        .install(Policy::Signed, &plain_catalog(TOOL))
        .await?;
    provider.call_with(json!({})).await?;
    let prefix = format!("{}/v2", provider.site.prefix());
    let secret = &hub.fixture().provider_secrets[1];
    provider.settings.base_url += "/v2";
    provider.settings.secret = secret.expose().to_owned();
    provider.site.change(|setup| setup.secret = secret.clone());
    provider.set_and_refresh().await?;
    let mut call = provider.calling(json!({}));
    call.job_id.push('2');
    let attempted = provider.call(&call).await?;
    let recorded = attempted.request()?;
    let sent = "a call, after the provider was set again with another secret and base_url";
    if !recorded.request.path().starts_with(&prefix) {
        return Ok(Verdict::fail("a call to the new base_url", "one to the old").sent(sent));
    }
    Ok(signature::bailing(recorded, secret, &prefix).sent(sent))
}
