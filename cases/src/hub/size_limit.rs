//! `hub.size-limit`.

use std::time::Instant;

use hubspec_mock::{Act, MockResponse};

use super::engine::{
    Cases, Context, EARLIEST_TIMEOUT, Host, Policy, Provider, Script, Step, TOOL, plain_catalog,
};
use super::rules;
use crate::{CheckResult, Verdict};

const LIMIT: usize = 5_242_880;
const RETRIES: usize = 2;

/// A case's name, the response that it builds when it runs, and whether that is applied.
type Body = (&'static str, fn() -> Step, bool);

const BODIES: [Body; 7] = [
    (
        "exact-chunked",
        || small().padded_to(LIMIT, true).into(),
        true,
    ),
    (
        "exact-gzip",
        || small().padded_to(LIMIT, false).gzipped().into(),
        true,
    ),
    ("exact-declared", || Act::MaxSize.into(), true),
    ("over-declared", || Act::Oversize.into(), false),
    ("over-chunked", || Act::OversizeChunked.into(), false),
    (
        "over-gzip",
        || Step::Reply(Act::OversizeGzip.perform(&small().body, String::new)),
        false,
    ),
    ("over-in-bytes-not-characters", multibyte, false),
];

pub fn add(cases: &mut Cases) {
    for policy in Policy::BOTH {
        // A hub stores each catalog that it applies, which is the suite's largest cost. So the second policy
        // leaves out the first two bodies.
        let left_out = if policy == Policy::Public { 2 } else { 0 };
        let mut group = cases
            .for_rule(&rules::SIZE_LIMIT)
            .depends_on(policy.control());
        for (name, step, applied) in BODIES.into_iter().skip(left_out) {
            let name = format!("{}/{name}", policy.name());
            group.add(name, move |hub| sized(hub, policy, step, applied));
        }
    }
}

async fn sized(hub: Context, policy: Policy, step: fn() -> Step, applied: bool) -> CheckResult {
    // Compressing on a worker of the runtime would hold up the cases that keep time.
    let step = tokio::task::spawn_blocking(step)
        .await
        .map_err(|error| Verdict::error(error.to_string()))?;
    let provider = Provider::playing(&hub, Host::Http, Script::primary(policy, step)).await?;
    let mut started = Instant::now();
    let mut refreshed = provider.refresh().await?;
    // On a busy machine 5 MiB can miss the hub's deadline, which says nothing about its size limit.
    for _ in 0..RETRIES {
        if refreshed.applied || started.elapsed() < EARLIEST_TIMEOUT {
            break;
        }
        started = Instant::now();
        refreshed = provider.refresh().await?;
    }
    let size = if applied { LIMIT } else { LIMIT + 1 };
    Ok(refreshed
        .check(None, applied)
        .sent(format!("a valid catalog of {size} bytes")))
}

fn small() -> MockResponse {
    MockResponse::json(200, plain_catalog(TOOL).to_string())
}

/// Gives a catalog that is one byte over the limit, and a thousand characters under it.
fn multibyte() -> Step {
    let mut catalog = plain_catalog(TOOL);
    catalog["info"]["description"] = "é".repeat(1001).into();
    MockResponse::json(200, catalog.to_string())
        .padded_to(LIMIT + 1, true)
        .into()
}
