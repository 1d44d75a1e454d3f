//! Hubs that get a deadline, a size limit or a rate limit wrong.

use std::time::Duration;

use hubspec_contract::bailing::probe::MAX_CATALOG_BYTES;
use hubspec_reference_hub::Bounds;
use hubspec_reference_hub::Purpose::{self, *};
use hubspec_wire::{Failure, Response};
use serde_json::Value;

use super::engine::{
    Alteration, CONNECTOR, Hubs, NEGATIVES, REFRESH, TransportResult, at_ops, bounded, breaks,
    changing_requests, hub, on_wire,
};
use crate::Expectation;

const BOUNDS: Expectation = breaks("hub.v2-bounds");
/// Takes a request of 10 s past the 13 s that the rule allows.
const OVERTIME: Duration = Duration::from_secs(4);

pub fn add(hubs: &mut Hubs) {
    deadlines(hubs);
    sizes(hubs);
    connectors(hubs);
}

fn deadlines(hubs: &mut Hubs) {
    let mut slow = |name, alteration| {
        hubs.push(hub(name, breaks("hub.deadline"), alteration).selecting(&["hub.deadline"], &[]));
    };
    let allowing = |purposes, seconds| {
        changing_requests(purposes, move |s| {
            s.limits.deadline = Duration::from_secs(seconds)
        })
    };
    slow("waits-14-seconds", allowing(REFRESH, 14));
    slow("waits-5-seconds", allowing(REFRESH, 5));
    slow("waits-14-seconds-for-a-negative", allowing(NEGATIVES, 14));
    slow("waits-3-seconds-for-a-negative", allowing(NEGATIVES, 3));
    slow(
        "times-only-the-headers",
        lingering(|body| body.incomplete == Some(Failure::Timeout)),
    );
    slow(
        "times-each-read",
        lingering(|body| body.incomplete == Some(Failure::Timeout) && !body.body.is_empty()),
    );
    slow(
        "waits-14-seconds-under-public-allowed",
        changing_requests(&[Catalog], |sending| {
            if sending.is_public() {
                sending.limits.deadline += OVERTIME;
            }
        }),
    );
    // This hub keeps the table and its cache, although it is still waiting when the deadline's cases end.
    let in_turn = on_wire(NEGATIVES, |mut sending| async move {
        while sending.purpose == WronglySignedProbe
            && sending.state.get_response(UnsignedProbe).is_none()
        {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        sending.limits.deadline = Duration::from_secs(20);
        sending.send().await
    });
    let cases = [
        "hub.deadline/unsigned/hang",
        "hub.probe-table/negatives/hang-200",
        "hub.keeps-cache/unsigned/hang",
    ];
    hubs.push(hub("waits-20-seconds", breaks("hub.deadline"), in_turn).selecting(&cases, &[]));
}

fn sizes(hubs: &mut Hubs) {
    let mut size = |name, alteration| {
        let cases = ["hub.size-limit", "hub.probes-sent"];
        hubs.push(hub(name, breaks("hub.size-limit"), alteration).sparing(&cases, &["slow"]));
    };
    size("has-no-size-limit", unlimited(&[Catalog], |_| true));
    size(
        "trusts-content-length",
        unlimited(&[Catalog], |response| {
            response.header("content-length").is_none()
        }),
    );
    size(
        "counts-compressed-bytes",
        unlimited(&[Catalog], |response| {
            response.header("content-encoding").is_some()
        }),
    );
    size(
        "refuses-exactly-5-mib",
        changing_requests(&[Catalog], |s| s.limits.body_bytes = MAX_CATALOG_BYTES - 1),
    );
    size(
        "cuts-the-catalog-at-the-limit",
        on_wire(&[Catalog], |sending| async move {
            let reply = sending.send().await?;
            Ok(Response {
                incomplete: reply.incomplete.filter(|it| *it != Failure::TooLarge),
                ..reply
            })
        }),
    );
}

fn connectors(hubs: &mut Hubs) {
    let usual = Bounds::default();
    let brief = Bounds {
        timeout: Duration::from_secs(1),
        ..usual
    };
    let mut slow = |name, alteration| {
        hubs.push(hub(name, BOUNDS, alteration).selecting(&["hub.v2-bounds"], &[]))
    };
    let unlimited_rate = Bounds {
        calls_per_minute: u32::MAX,
        ..usual
    };
    slow("v2-outstays-its-timeout", bounded(brief, usual));
    slow(
        "v2-times-only-the-headers",
        bounded(brief, brief).and(on_wire(CONNECTOR, |sending| async move {
            linger(
                sending.send().await,
                |body| body.incomplete == Some(Failure::Timeout),
                OVERTIME * 2,
            )
            .await
        })),
    );
    let mut group = hubs.expecting(BOUNDS);
    group.add("v2-has-no-size-limit", unlimited(CONNECTOR, |_| true));
    group.add(
        "v2-trusts-content-length",
        unlimited(CONNECTOR, |r| r.header("content-length").is_none()),
    );
    group.add("v2-has-no-rate-limit", bounded(usual, unlimited_rate));
    let late = at_ops(&["connector.call"], move |step| async move {
        let result = step.run().await;
        let memo = &mut step.state.notes().memo;
        *memo = Value::from(memo.as_u64().unwrap_or(0) + 1);
        let within = memo.as_u64() <= Some(usual.calls_per_minute.into());
        if within {
            result
        } else {
            Err(hubspec_cases::ops::OpError::rejected("rate limit"))
        }
    });
    group.add(
        "v2-sends-and-then-refuses",
        bounded(usual, unlimited_rate).and(late),
    );
}

/// Goes on waiting for a catalog's body that `fits`, after the deadline has cut it off.
fn lingering(fits: fn(&Response) -> bool) -> Alteration {
    on_wire(&[Catalog], move |sending| async move {
        linger(sending.send().await, fits, OVERTIME).await
    })
}

async fn linger(
    response: TransportResult,
    fits: fn(&Response) -> bool,
    time: Duration,
) -> TransportResult {
    if response.as_ref().is_ok_and(fits) {
        tokio::time::sleep(time).await;
    }
    response
}

/// Puts no limit on the responses that `fit`. It takes their padding out, as the hub would reject it again.
fn unlimited(purposes: &'static [Purpose], fit: fn(&Response) -> bool) -> Alteration {
    on_wire(purposes, move |mut sending| async move {
        let limit = sending.limits.body_bytes;
        sending.limits.body_bytes *= 8;
        let mut response = sending.send().await?;
        if response.body.len() > limit {
            match serde_json::from_slice::<Value>(&response.body) {
                Ok(json) if fit(&response) => response.body = json.to_string().into(),
                _ => response.incomplete = Some(Failure::TooLarge),
            }
        }
        Ok(response)
    })
}
