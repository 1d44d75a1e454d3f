//! `hub.v2-bounds`. The contract names no figures, so a hub is held to those that it declares.

use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use hubspec_mock::{Act, MockResponse};
use hubspec_system::now;

use super::engine::{CONNECTOR_CALL, Cases, Connector, Context, Host, LONGEST_WAIT, OUTPUT};
use super::rules;
use crate::ops::DeclaredLimits;
use crate::{CheckResult, Verdict};

/// What a busy machine may add to the declared timeout.
const GRACE: Duration = Duration::from_secs(3);
/// Larger declared limits than these are left unproven, as a check would take too long.
const MAX_RESPONSE_BYTES: usize = 256 * 1024 * 1024;
const MAX_CALLS_PER_MINUTE: u32 = 10_000;
const CALLS_AT_ONCE: usize = 4;

/// A case's name, the valid response made as large as it needs from the limit, and whether that is returned.
type Size = (&'static str, fn(MockResponse, usize) -> MockResponse, bool);

const SIZES: [Size; 4] = [
    (
        "just-under",
        |response, limit| response.padded_to(limit.saturating_sub(1), false),
        true,
    ),
    (
        "over-declared",
        |response, limit| response.padded_to(limit + 1, false),
        false,
    ),
    (
        "over-chunked",
        |response, limit| response.padded_to(limit + 1, true),
        false,
    ),
    (
        "over-gzip",
        |response, limit| response.padded_to(limit + 1, false).gzipped(),
        false,
    ),
];

pub fn add(cases: &mut Cases) {
    let mut slow = cases
        .for_rule(&rules::V2_BOUNDS)
        .depends_on(&CONNECTOR_CALL)
        .slow(true);
    for act in [Act::Hang, Act::Drip] {
        let sent = format!("a call whose response never ends ({act})");
        slow.add_sending(format!("timeout/{act}"), sent, move |hub| {
            times_out(hub, act)
        });
    }
    let mut quick = slow.slow(false);
    for (name, grow, returned) in SIZES {
        let name = format!("size/{name}");
        quick.add(name, move |hub| sized(hub, grow, returned));
    }
    quick.add("rate", burst);
}

/// The hub's limits, if the one at stake is `checkable`.
fn declared(
    hub: &Context,
    checkable: impl FnOnce(&DeclaredLimits) -> bool,
) -> Result<DeclaredLimits, Verdict> {
    let unproven = |reason| Verdict::skip(reason).unproven();
    let limits = hub
        .hello()
        .limits
        .ok_or_else(|| unproven("the adapter's hello declares no limits"))?;
    Some(limits)
        .filter(checkable)
        .ok_or_else(|| unproven("the declared limit is too large to check"))
}

async fn times_out(hub: Context, act: Act) -> CheckResult {
    let allowed = |limits: &DeclaredLimits| Duration::from_millis(limits.timeout_ms) + GRACE;
    let limits = declared(&hub, |limits| allowed(limits) < LONGEST_WAIT)?;
    let allowed = allowed(&limits);
    let connector = Connector::new(&hub, Host::own_https(&hub)).await?;
    let connector = connector.activated().await?;
    connector.set_reply(act.perform(&OUTPUT.into(), String::new));
    let responded = connector.site.with_cutoff(allowed, connector.ask()).await?;
    let first = responded.requests.first();
    let waited = first.map_or(Duration::ZERO, |recorded| now().saturating_sub(recorded.at));
    if connector.site.is_cut() || waited > allowed {
        let expected = format!("a rejection after the declared {} ms", limits.timeout_ms);
        let actual = format!("a hub that still waited after {waited:.1?}");
        return Ok(Verdict::fail(expected, actual));
    }
    Ok(responded.withheld())
}

async fn sized(
    hub: Context,
    grow: fn(MockResponse, usize) -> MockResponse,
    returned: bool,
) -> CheckResult {
    let limit =
        declared(&hub, |limits| limits.response_bytes <= MAX_RESPONSE_BYTES)?.response_bytes;
    let connector = Connector::active(&hub).await?;
    connector.set_reply(grow(MockResponse::json(200, OUTPUT), limit));
    let responded = connector.ask().await?;
    let (verdict, side) = match returned {
        true => (
            responded.check(responded.output.is_ok(), "an output"),
            "under",
        ),
        false => (responded.withheld(), "over"),
    };
    Ok(verdict.sent(format!(
        "a valid output, padded to one byte {side} the declared {limit}"
    )))
}

async fn burst(hub: Context) -> CheckResult {
    let rate = declared(&hub, |limits| {
        limits.calls_per_minute <= MAX_CALLS_PER_MINUTE
    })?
    .calls_per_minute;
    let connector = Connector::active(&hub).await?;
    let calls = rate as usize * 2 + 1;
    let (before, started) = (connector.site.request_count(), Instant::now());
    let call = |_| async { connector.ask().await.map(|asked| asked.output.is_ok()) };
    let outcomes = stream::iter(0..calls)
        .map(call)
        .buffer_unordered(CALLS_AT_ONCE);
    let outcomes: Vec<bool> = outcomes.try_collect().await?;
    let responded = outcomes.iter().filter(|ok| **ok).count();
    let sent = connector.site.request_count() - before;
    let expected = format!("some of {calls} calls rejected and not sent, at {rate} a minute");
    if responded == calls || sent >= calls {
        if started.elapsed() >= Duration::from_secs(60) {
            return Ok(
                Verdict::skip("the burst took over a minute, and so proves nothing").unproven(),
            );
        }
        let actual = format!("{responded} responded, and {sent} sent");
        return Ok(Verdict::fail(expected, actual));
    }
    let other = Connector::active(&hub).await?.ask().await?;
    let own_rate = "another connector to have its own rate";
    _ = other.check(other.output.is_ok(), own_rate).required()?;
    Ok(Verdict::pass(expected, "a burst that was partly rejected"))
}
