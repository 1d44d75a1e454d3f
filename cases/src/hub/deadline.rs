//! `hub.deadline`. These cases wait the real 10 s.

use std::time::Duration;

use hubspec_mock::{Act, CATALOG, Class, Delivery, MockResponse};
use hubspec_system::now;

use super::engine::{Cases, Context, EARLIEST_TIMEOUT, Host, Policy, Provider, Script};
use super::rules;
use crate::{CheckResult, Verdict};

const LATEST_TIMEOUT: Duration = Duration::from_secs(13);
/// How long the mock holds a request before it cuts the connection.
const CUTOFF: Duration = Duration::from_millis(13_500);

pub fn add(cases: &mut Cases) {
    let catalog = |delay| MockResponse::json(200, CATALOG).after(Duration::from_millis(delay));
    let rejection = |delay| MockResponse::error(401, "refused").after(Duration::from_millis(delay));
    let signed = |act: Act| Script::primary(Policy::Signed, act);
    let public = |act: Act| Script::primary(Policy::Public, act);
    // The headers take 5 s, which shows a hub that starts a new timer for the body.
    let stalled = Script::primary(Policy::Signed, catalog(5000).delivered(Delivery::Stall));
    let unsigned_hangs = Script::negatives(Act::Hang, 401);
    let invalid_hangs = Script::negatives(401, Act::Hang);
    for (name, faulty, script) in [
        ("signed/hang", Class::Signed, signed(Act::Hang)),
        ("signed/drip", Class::Signed, signed(Act::Drip)),
        ("signed/stall", Class::Signed, stalled),
        ("unsigned/hang", Class::Unsigned, unsigned_hangs),
        ("wrongly-signed/hang", Class::Invalid, invalid_hangs),
        ("public/hang", Class::Unsigned, public(Act::Hang)),
        ("public/drip", Class::Unsigned, public(Act::Drip)),
    ] {
        let group = cases
            .for_rule(&rules::DEADLINE)
            .depends_on(script.policy.control());
        let sent = format!("a refresh in which one response never ends ({name})");
        group
            .slow(true)
            .add_sending(name, sent, move |hub| gives_up(hub, faulty, script));
    }
    let mut two_slow_responses = Script::negatives(rejection(10_400), 401);
    two_slow_responses.primary = catalog(5200).into();
    for (name, script) in [
        ("signed/8s", signed(Act::Slow)),
        ("unsigned/8s", Script::negatives(rejection(8000), 401)),
        ("wrongly-signed/8s", Script::negatives(401, rejection(8000))),
        ("public/8s", public(Act::Slow)),
        ("each-request-anew", two_slow_responses),
    ] {
        let group = cases
            .for_rule(&rules::DEADLINE)
            .depends_on(script.policy.control());
        group.slow(true).add(name, |hub| waits(hub, script));
    }
}

/// The hub's timer starts between the op's start and the request's arrival. Each bound is measured from the
/// end that favours the hub, so a busy machine cannot fail it.
async fn gives_up(hub: Context, faulty: Class, script: Script) -> CheckResult {
    let public = script.policy == Policy::Public;
    let provider = Provider::playing(&hub, Host::own_http(), script).await?;
    let started = now();
    let refreshed = provider
        .site
        .with_cutoff(CUTOFF, provider.refresh())
        .await?;
    let ended = now();
    let requests = provider.site.recorded();
    let Some(held) = requests
        .iter()
        .find(|recorded| public || recorded.class == faulty)
    else {
        let reason = "the hub never sent the request that is held";
        return Err(Verdict::blocked(&rules::PROBES_SENT, reason));
    };
    let (longest, shortest) = (ended.saturating_sub(started), ended.saturating_sub(held.at));
    let expected = "the refresh to end between 9 and 13 s";
    Ok(if longest < EARLIEST_TIMEOUT {
        Verdict::fail(expected, format!("an end after {longest:.1?}"))
    } else if shortest > LATEST_TIMEOUT {
        let actual = format!("a hub that still waited after {shortest:.1?}");
        Verdict::fail(expected, actual)
    } else if refreshed.applied && (public || faulty == Class::Signed) {
        Verdict::fail("a catalog that never arrived not to be applied", "applied")
    } else {
        Verdict::pass(expected, "an end in that time")
    })
}

async fn waits(hub: Context, script: Script) -> CheckResult {
    let provider = Provider::playing(&hub, Host::Http, script).await?;
    let verdict = provider.refresh().await?.check(None, true);
    Ok(verdict.sent("good responses, each in less than 10 s"))
}
