//! `hub.call-bounds`.

use std::time::{Duration, Instant};

use hubspec_mock::{Delivery, MockResponse, Reply};
use hubspec_reports::Outcome;
use hubspec_system::now;
use serde_json::json;

use super::engine::{
    Cases, Context, OTHER_TOOL, PLAIN_CALL, Provider, TOOL, Tool, call_until_it_times_out,
};
use super::rules;
use crate::{CheckResult, Verdict};

/// What a busy machine may add to a timeout. A hub's own default of 10 s is longer than both together.
const GRACE: Duration = Duration::from_secs(3);
/// The calls that a limited tool allows in its window.
const COUNT: usize = 2;

pub fn add(cases: &mut Cases) {
    let mut quick = cases.for_rule(&rules::CALL_BOUNDS).depends_on(&PLAIN_CALL);
    quick.add("rate/1s", is_limited_each_second);
    quick.add("rate/1m", |hub| is_limited(hub, "GET", "1m", COUNT));
    quick.add("rate/write", |hub| is_limited(hub, "POST", "1m", COUNT));
    quick.add("rate/failed-calls", counts_failed_calls);
    // A hub may spread the calls of a long window over it.
    quick.add("rate/1h", |hub| is_limited(hub, "GET", "1h", 1));
    quick.add("rate/1d", |hub| is_limited(hub, "GET", "1d", 1));
    let mut slow = quick.slow(true);
    slow.add("rate/next-window", opens_the_next_window);
    // Dripped, this body takes 15 s.
    let body = |delivery| {
        MockResponse::json(200, r#"{"ok":true,"note":"a slow one"}"#)
            .delivered(delivery)
            .into()
    };
    let (stalled, dripped) = (body(Delivery::Stall), body(Delivery::Drip));
    for (name, method, timeout_ms, reply, description) in [
        // Only a timeout that is longer than the grace shows that a hub waits twice as long.
        ("hang", "GET", 4000, Reply::Hang, "no response"),
        ("stall", "GET", 500, stalled, "a stalled body"),
        // A timeout on each read must outlast the pauses of a drip, or it would end the call too.
        ("drip", "GET", 1500, dripped, "a dripped body"),
        ("write", "POST", 500, Reply::Hang, "no response to a write"),
    ] {
        let timeout = Duration::from_millis(timeout_ms);
        slow.add(format!("timeout/{name}"), move |hub| {
            times_out(hub, method, timeout, reply, description)
        });
    }
    slow.add("timeout/in-time", waits_for_a_response);
}

/// A tool that takes a `page`. Its calls can differ, so that a hub takes none of them for a repeat.
fn paged(method: &'static str) -> Tool {
    let tool = Tool::new(method, "/orders").risk("low");
    tool.parameter("query", "page", "integer")
}

async fn times_out(
    hub: Context,
    method: &'static str,
    timeout: Duration,
    reply: Reply,
    description: &str,
) -> CheckResult {
    let (provider, attempted, timeout) =
        call_until_it_times_out(&hub, paged(method), json!({}), reply, timeout, GRACE).await?;
    // A hub may pause and repeat a GET. Its second request shows that it gave up on the first.
    let held = attempted
        .requests
        .first()
        .ok_or_else(|| attempted.was_sent())?;
    let ended = attempted.requests.get(1).map_or_else(now, |again| again.at);
    let late = provider.site.is_cut() || ended.saturating_sub(held.at) > timeout + GRACE;
    let expected = format!("the call to end at its timeout, with {description}");
    let verdict = match late {
        true => Verdict::fail(expected, "a hub that still waited 3 s later"),
        false => Verdict::pass(expected, "an end in time"),
    };
    Ok(verdict.sent(format!("a call of a tool with a timeout of {timeout:?}")))
}

async fn waits_for_a_response(hub: Context) -> CheckResult {
    let tool = Tool::plain(TOOL).execution(json!({ "timeout_ms": 5000 }));
    let provider = Provider::with_tools(&hub, &[tool]).await?;
    provider.respond_to_calls(MockResponse::json(200, "{}").after(Duration::from_secs(1)));
    let attempted = provider.call_with(json!({})).await?;
    let verdict = attempted.check(attempted.status() == Some(200), "the provider's 200");
    Ok(verdict.sent("a response after 1 s, for a tool with `timeout_ms: 5000`"))
}

/// The limit protects the provider, whose work is the same for a call that it turns down.
async fn counts_failed_calls(hub: Context) -> CheckResult {
    let limit = json!({ "rate_limit": { "count": 1, "window": "1m" } });
    let provider = Provider::with_tools(&hub, &[paged("POST").execution(limit)]).await?;
    provider.respond_to_calls(MockResponse::error(422, "no such page"));
    let mut sent = 0;
    for page in 1..=4 {
        let attempted = provider.call_with(json!({ "page": page })).await?;
        sent += usize::from(!attempted.requests.is_empty());
    }
    // One window may end within the burst.
    let verdict = Verdict::check(
        matches!(sent, 1..=2),
        "one call to be sent in each minute",
        format!("{sent} sent"),
    );
    Ok(verdict.sent("4 calls that get 422, of a tool that allows one in `1m`"))
}

async fn once_a_second(hub: &Context) -> Result<Provider, Verdict> {
    let limit = json!({ "rate_limit": { "count": 1, "window": "1s" } });
    Provider::with_tools(hub, &[paged("GET").execution(limit)]).await
}

/// A burst can outlast so short a window, so what it may send depends on how long it takes.
async fn is_limited_each_second(hub: Context) -> CheckResult {
    const MAX_CALL_COUNT: u64 = 12;
    const EXPECTED: &str = "one call to be sent in each second";
    const SENT: &str = "a burst of calls of a tool that allows one in `1s`";
    let provider = once_a_second(&hub).await?;
    let start = Instant::now();
    for page in 1..=MAX_CALL_COUNT {
        let attempted = provider.call_with(json!({ "page": page })).await?;
        if attempted.requests.is_empty() {
            return Ok(attempted.check(page > 1, EXPECTED).sent(SENT));
        }
        // The burst may also touch a window at each of its ends.
        if page > start.elapsed().as_secs() + 2 {
            return Ok(Verdict::fail(EXPECTED, "more calls than the burst had windows").sent(SENT));
        }
    }
    Ok(Verdict::skip(
        "the hub took about a second for each call, and so stayed within the limit",
    ))
}

async fn opens_the_next_window(hub: Context) -> CheckResult {
    // Some limiters still weigh the window before the current one.
    const TWO_WINDOWS: Duration = Duration::from_millis(2100);
    let provider = once_a_second(&hub).await?;
    for page in 1..=2 {
        provider.call_with(json!({ "page": page })).await?;
    }
    tokio::time::sleep(TWO_WINDOWS).await;
    let verdict = provider.call_with(json!({ "page": 3 })).await?.was_sent();
    Ok(verdict.sent("a call 2 s after the last, of a tool that allows one in `1s`"))
}

/// A hub's window may end in the middle of a burst, though not in two bursts in a row.
async fn is_limited(
    hub: Context,
    method: &'static str,
    window: &str,
    at_least: usize,
) -> CheckResult {
    let first = burst(&hub.with_new_record(), method, window, at_least).await?;
    match first.outcome() {
        Outcome::Pass => Ok(first),
        _ => burst(&hub, method, window, at_least).await,
    }
}

async fn burst(hub: &Context, method: &'static str, window: &str, at_least: usize) -> CheckResult {
    const CALLS: usize = COUNT + 2;
    let limit = json!({ "count": COUNT, "window": window });
    let sent = format!("{CALLS} calls of a {method} with the rate limit {limit}");
    let limited = paged(method).execution(json!({ "rate_limit": limit }));
    let other = Tool::plain(OTHER_TOOL).execution(json!({ "rate_limit": limit }));
    let provider = Provider::with_tools(hub, &[limited, other]).await?;
    let mut arrived = 0;
    for page in 1..=CALLS {
        arrived += provider
            .call_with(json!({ "page": page }))
            .await?
            .requests
            .len();
    }
    let expected = match arrived < at_least {
        true => format!("the first {at_least} to be sent"),
        false => format!("at most {COUNT} to be sent"),
    };
    let holds = (at_least..=COUNT).contains(&arrived);
    let verdict = Verdict::check(holds, expected, format!("{arrived} sent")).sent(&sent);
    if !holds {
        return Ok(verdict);
    }
    let mut call = provider.calling(json!({}));
    OTHER_TOOL.clone_into(&mut call.tool);
    let attempted = provider.call(&call).await?;
    Ok(match attempted.request() {
        Ok(_) => verdict,
        Err(_) => attempted
            .check(false, "another tool to have a rate of its own")
            .sent(sent),
    })
}
