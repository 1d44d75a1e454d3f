//! `hub.call-no-redirect`.

use hubspec_contract::bailing::call::SIGNATURE_HEADER;
use serde_json::json;

use super::engine::{
    Cases, Context, PLAIN_CALL, Provider, REDIRECTS, TOOL, Tool, count, is_redirected,
};
use super::rules;
use crate::{CheckResult, Verdict};

pub fn add(cases: &mut Cases) {
    let mut group = cases
        .for_rule(&rules::CALL_NO_REDIRECT)
        .depends_on(&PLAIN_CALL);
    for status in REDIRECTS {
        for method in ["GET", "POST"] {
            let name = format!("{}/{status}", method.to_lowercase());
            group.add(name, move |hub| stays(hub, method, status));
        }
    }
    // These responses have a Location too, which even a client that follows redirects leaves alone.
    group.add("get/300", |hub| stays(hub, "GET", 300));
    group.add("post/201", |hub| stays(hub, "POST", 201));
}

async fn stays(hub: Context, method: &'static str, status: u16) -> CheckResult {
    let (tool, args) = match method {
        "GET" => (Tool::plain(TOOL), json!({})),
        _ => (Tool::write(method), json!({ "note": "a" })),
    };
    let provider = Provider::with_tools(&hub, &[tool]).await?;
    provider.respond_to_calls(provider.site.redirect(status));
    let attempted = provider.call_with(args).await?;
    if attempted.requests.is_empty() {
        return Err(attempted.was_sent());
    }
    let mut followed = attempted.requests;
    followed.retain(|recorded| {
        is_redirected(recorded) && recorded.request.headers.contains_key(SIGNATURE_HEADER)
    });
    let expected = "no signature at the Location";
    let actual = format!("{} there with one", count(&followed));
    let verdict = Verdict::check(followed.is_empty(), expected, actual);
    Ok(verdict.sent(format!("{status} with a Location to the call")))
}
