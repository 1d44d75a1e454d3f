//! `hub.call-once`.

use std::time::Duration;

use futures_util::FutureExt;
use hubspec_mock::{Delivery, Endpoint, MockResponse, Reply};
use serde_json::json;

use super::engine::{
    Attempted, Cases, Context, Host, PLAIN_CALL, Provider, Tool, WRITES, call_until_it_times_out,
    count,
};
use super::rules;
use crate::{CheckResult, Verdict};

/// A hub that ignores a tool's own timeout has this long for the one that it uses instead.
const GRACE: Duration = Duration::from_secs(11);
/// How long a case watches for a request that the hub sends after its op has ended.
const AFTERWARDS: Duration = Duration::from_secs(3);

pub fn add(cases: &mut Cases) {
    let mut group = cases.for_rule(&rules::CALL_ONCE).depends_on(&PLAIN_CALL);
    let status = |status| {
        Reply::from(MockResponse::error(status, "not now").with_header("retry-after", "0"))
    };
    let cut_short = MockResponse::json(200, r#"{"ok":true}"#).delivered(Delivery::CutShort);
    let undeclared = Tool::write("POST").execution(json!({ "idempotent": false }));
    let page = MockResponse::new(500, "<h1>Internal Server Error</h1>")
        .with_header("content-type", "text/html");
    let post = || Tool::write("POST");
    let rows = [
        ("post/200", post(), MockResponse::json(200, "{}").into()),
        ("post/401", post(), status(401)),
        ("post/408", post(), status(408)),
        ("post/429", post(), status(429)),
        ("post/500", post(), status(500)),
        ("post/502", post(), status(502)),
        ("post/504", post(), status(504)),
        ("post-declared-low/503", post().risk("low"), status(503)),
        ("post-declared-not-idempotent/503", undeclared, status(503)),
    ];
    let mut rows = Vec::from(rows.map(|(name, tool, reply)| (name.to_owned(), tool, reply)));
    let faults = [
        ("503", status(503)),
        ("error-page", page.into()),
        ("reset", Reply::Reset),
        ("cut-short", cut_short.into()),
    ];
    // HTTP clients take GET, PUT and DELETE for idempotent, and some repeat them unasked.
    for (method, write) in WRITES {
        for (fault, reply) in &faults {
            rows.push((
                format!("{write}/{fault}"),
                Tool::write(method),
                reply.clone(),
            ));
        }
    }
    for (name, tool, reply) in rows {
        group.add(name.clone(), async move |hub| {
            let provider = Provider::with_tools(&hub, &[tool]).await?;
            provider.respond_to_calls(reply);
            let attempted = provider.call_with(json!({ "note": "a" })).await?;
            sent_once(&attempted, &name)
        });
    }
    group.add("post/reset-on-a-used-connection", on_a_used_connection);
    let mut slow = group.slow(true);
    for (method, write) in WRITES {
        slow.add(format!("{write}/timeout"), |hub| {
            after_a_timeout(hub, method)
        });
    }
    slow.add("post/503-and-later", not_in_the_background);
}

fn sent_once(attempted: &Attempted, situation: &str) -> CheckResult {
    if attempted.requests.is_empty() {
        return Err(attempted.was_sent());
    }
    let expected = format!("1 request ({situation})");
    let verdict = Verdict::check(
        attempted.requests.len() == 1,
        expected,
        count(&attempted.requests),
    );
    Ok(verdict.sent("one call of a write that is not declared idempotent"))
}

/// Many HTTP clients repeat a request when a connection that they have kept open breaks.
async fn on_a_used_connection(hub: Context) -> CheckResult {
    let provider = Provider::with_tools_on(&hub, Host::own_http(), &[Tool::write("POST")]).await?;
    provider.call_with(json!({ "note": "first" })).await?;
    provider.respond_to_calls(Reply::Reset);
    let attempted = provider.call_with(json!({ "note": "second" })).await?;
    sent_once(&attempted, "a reset, after a call that succeeded")
}

async fn after_a_timeout(hub: Context, method: &'static str) -> CheckResult {
    let (tool, args) = (Tool::write(method), json!({ "note": "a" }));
    let timeout = Duration::from_millis(500);
    let (provider, attempted, _) =
        call_until_it_times_out(&hub, tool, args, Reply::Hang, timeout, GRACE).await?;
    if provider.site.is_cut() {
        return Ok(Verdict::skip("the hub never timed the call out"));
    }
    sent_once(&attempted, "a timeout")
}

async fn not_in_the_background(hub: Context) -> CheckResult {
    let provider = Provider::with_tools(&hub, &[Tool::write("POST")]).await?;
    provider.respond_to_calls(MockResponse::error(503, "not now"));
    let mut attempted = provider.call_with(json!({ "note": "a" })).await?;
    let wait = tokio::time::sleep(AFTERWARDS).map(Ok);
    let ((), later) = provider.site.during(wait).await?;
    attempted.requests.extend(
        later
            .into_iter()
            .filter(|recorded| recorded.endpoint != Endpoint::Catalog),
    );
    sent_once(&attempted, "a 503, and the 3 s after the call")
}
