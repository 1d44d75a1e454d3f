//! Hubs that conform, and differ from the reference hub in ways that the contracts allow.

use std::time::Duration;

use hubspec_contract::bailing::call::{
    IDEMPOTENCY_HEADER, SIGNATURE_HEADER, TIMESTAMP_HEADER, TOOL_HEADER,
};
use hubspec_contract::bailing::probe::ZERO_SIGNATURE;
use hubspec_contract::digest::sha256_hex;
use hubspec_contract::kanyman::v2::{MAX_BODY_BYTES, NONCE_HEADER};
use hubspec_reference_hub::Bounds;
use hubspec_reference_hub::Purpose::{self, *};
use hubspec_system::random_hex;
use hubspec_wire::Limits;
use serde_json::json;

use super::engine::{
    Alteration, CONNECTOR, Hubs, NEGATIVES, Sending, at_ops, bounded, changing_requests, hub,
    on_wire, pythonic, reporting,
};
use crate::Expectation;

pub fn add(hubs: &mut Hubs) {
    let conforms = Expectation::conforms;
    let small = Bounds {
        timeout: Duration::from_secs(3),
        response_bytes: 64 << 10,
        calls_per_minute: 10,
    };
    let large = Bounds {
        timeout: Duration::from_secs(9),
        response_bytes: 2 << 20,
        calls_per_minute: 120,
    };
    let in_turn = || negatives([WronglySignedProbe, UnsignedProbe], false);
    hubs.push(hub("unaltered", conforms(), Alteration::default()));
    let mut group = hubs.expecting(conforms());
    group.add(
        "probes-unsigned-and-then-wrongly-signed",
        negatives([UnsignedProbe, WronglySignedProbe], false),
    );
    group.add("probes-wrongly-signed-and-then-unsigned", in_turn());
    hubs.push(
        hub("probes-in-turn-against-deadlines", conforms(), in_turn())
            .selecting(&["hub.deadline"], &[]),
    );
    let mut group = hubs.expecting(conforms());
    group.add(
        "probes-before-it-fetches",
        negatives([UnsignedProbe, WronglySignedProbe], true),
    );
    hubs.push(
        hub(
            "reports-open-rows-as-bailinghub-does",
            conforms(),
            reporting(|state, status| {
                let fetched = state
                    .get_response(Catalog)?
                    .ok()
                    .filter(|primary| primary.is_success())?;
                let rejected =
                    |purpose: &Purpose| matches!(state.status(*purpose), Some(401 | 403 | 404));
                match (status.as_str()?, state.notes().setup["policy"].as_str()) {
                    ("inconclusive", Some("public_allowed")) => Some("public"),
                    ("inconclusive", _)
                        if fetched.incomplete.is_none() && NEGATIVES.iter().all(rejected) =>
                    {
                        Some("protected")
                    }
                    _ => None,
                }
            }),
        )
        .sparing(&[], &["slow", "hub.v2-*"]),
    );
    let mut group = hubs.expecting(conforms());
    group.add(
        "probes-authorization-after-every-op",
        at_ops(
            &[
                "provider.set",
                "catalog.refresh",
                "catalog.tools",
                "tool.call",
            ],
            |step| async move {
                let result = step.run().await;
                let name = step.args["provider"].as_str().unwrap_or_default();
                _ = step
                    .with_hub(|hub| async move { hub.probe_authorization(name).await })
                    .await;
                result
            },
        ),
    );
    group.add(
        "applies-an-inline-catalog-at-once",
        at_ops(&["provider.set"], |step| async move {
            let result = step.run().await?;
            if step.args["spec"].is_string() {
                step.perform("catalog.refresh", step.args.clone()).await?;
            }
            Ok(result)
        }),
    );
    group.add(
        "lists-backwards-with-more-fields",
        at_ops(&["catalog.tools"], |step| async move {
            let mut result = step.run().await?;
            if let Some(tools) = result["tools"].as_array_mut() {
                tools.reverse();
                tools
                    .iter_mut()
                    .for_each(|tool| tool["summary"] = json!("a tool"));
            }
            Ok(result)
        }),
    );
    group.add(
        "calls-as-python-would",
        changing_requests(&[ToolCall], |sending| {
            let url = &mut sending.request.url;
            let pairs = url.query().map(|query| {
                let mut pairs: Vec<_> = query.split('&').collect();
                pairs.sort_by_key(|pair| pair.split('=').next());
                pairs.join("&")
            });
            url.set_query(pairs.map(|pairs| pairs.replace("%20", "+")).as_deref());
            sending.remove(TOOL_HEADER);
            respace(sending);
        }),
    );
    group.add(
        "keys-every-call",
        changing_requests(&[ToolCall], |sending| {
            if sending.header(IDEMPOTENCY_HEADER).is_empty() {
                sending.set(IDEMPOTENCY_HEADER, &random_hex());
            }
        }),
    );
    group.add(
        "refuses-a-call-that-is-redirected",
        on_wire(&[ToolCall], |sending| async move {
            let response = Some(sending.send().await?).filter(|response| !response.is_redirect());
            response.ok_or(hubspec_wire::Failure::Local("redirected".to_owned()))
        }),
    );
    group.add(
        "v2-calls-as-python-would",
        on_wire(CONNECTOR, |mut sending| async move {
            sending.set(
                NONCE_HEADER,
                &format!("{}_-{}", random_hex().to_uppercase(), random_hex()),
            );
            respace(&mut sending);
            if sending.request.body.len() > MAX_BODY_BYTES {
                return Err(hubspec_wire::Failure::TooLarge);
            }
            sending.send().await
        }),
    );
    group.add(
        "v2-refuses-an-address-only-at-the-probe",
        at_ops(
            &["connector.create", "connector.probe"],
            |step| async move {
                let forbidden = step.state.notes().memo == "forbidden";
                match step.run().await {
                    _ if forbidden => Ok(json!({"state": "draft"})),
                    Err(rejection) if rejection.message.contains("no public address") => {
                        step.state.notes().memo = json!("forbidden");
                        Ok(json!({"state": "draft"}))
                    }
                    result => result,
                }
            },
        ),
    );
    group.add("v2-has-small-bounds", bounded(small, small));
    group.add("v2-has-large-bounds", bounded(large, large));
    hubs.push(
        hub("v2-has-a-short-timeout", conforms(), bounded(small, small))
            .selecting(&["hub.v2-bounds"], &[]),
    );
    let holding = at_ops(&["tool.call"], |step| async move {
        // Only the cases with an absent argument have these arguments, and none of `exists` is selected.
        match step.args["args"] == json!({ "speed": "slow" }) {
            true => Ok(json!({ "outcome": "approval_required" })),
            false => step.run().await,
        }
    });
    let test_target = hub("holds-a-call-with-an-absent-argument", conforms(), holding);
    hubs.push(test_target.selecting(
        &["hub.call-approval/*/absent"],
        &["hub.call-approval/exists", "slow"],
    ));
    let own_jobs = at_ops(&["tool.call"], |mut step| async move {
        let job = sha256_hex(step.args["job_id"].to_string().as_bytes());
        step.args["job_id"] = json!(job);
        let mut result = step.run().await?;
        result["job_id"] = json!(job);
        Ok(result)
    });
    hubs.expecting(conforms())
        .add("names-its-own-jobs", own_jobs);
}

/// Sends the negatives one after the other, `before` the primary request or after it, whatever its response.
fn negatives(order: [Purpose; 2], before: bool) -> Alteration {
    let probe = move |primary: Sending| async move {
        for purpose in order.into_iter().filter(|_| !primary.is_public()) {
            let mut negative = Sending {
                purpose,
                limits: Limits::status_only(primary.limits.deadline),
                ..primary.clone()
            };
            negative.set(SIGNATURE_HEADER, ZERO_SIGNATURE);
            if purpose == UnsignedProbe {
                negative.remove(SIGNATURE_HEADER);
                negative.remove(TIMESTAMP_HEADER);
            }
            _ = negative.send().await;
        }
    };
    let all_three = on_wire(&[Catalog], move |primary| async move {
        if before {
            probe(primary.clone()).await;
        }
        let response = primary.send().await;
        if !before {
            probe(primary).await;
        }
        response
    });
    all_three.and(on_wire(NEGATIVES, |sending| async move {
        match sending.state.get_response(sending.purpose) {
            Some(already) => already,
            None => sending.send().await,
        }
    }))
}

fn respace(sending: &mut Sending) {
    if !sending.request.body.is_empty() {
        sending.request.body = pythonic(&sending.json()).into();
    }
    sending.sign();
}
