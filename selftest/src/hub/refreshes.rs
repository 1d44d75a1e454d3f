//! Hubs that send the wrong probes, or draw the wrong conclusion from the responses.

use hubspec_contract::bailing::call::{SIGNATURE_HEADER, TIMESTAMP_HEADER};
use hubspec_contract::bailing::probe::ZERO_SIGNATURE;
use hubspec_reference_hub::Purpose::{self, *};
use serde_json::json;

use super::engine::{
    Alteration, Hubs, NEGATIVES, OpState, REDIRECTS, REFRESH, at_ops, breaks, changing_requests,
    changing_responses, fake_response, following, on_wire, reporting,
};
use crate::Expectation;

const SENT: Expectation = breaks("hub.probes-sent");

pub fn add(hubs: &mut Hubs) {
    table(hubs);
    sent(hubs);
    policies(hubs);
    redirects(hubs);
}

fn table(hubs: &mut Hubs) {
    let mut group = hubs.expecting(breaks("hub.probe-table"));
    group.add(
        "ignores-the-unsigned-answer",
        taking(&[UnsignedProbe], |_| true, 401),
    );
    group.add(
        "ignores-the-wrongly-signed-answer",
        taking(&[WronglySignedProbe], |_| true, 401),
    );
    group.add(
        "takes-400-for-a-refusal",
        taking(NEGATIVES, |status| status == 400, 401),
    );
    group.add(
        "takes-410-for-a-refusal",
        taking(NEGATIVES, |status| status == 410, 401),
    );
    group.add(
        "takes-429-for-a-refusal",
        taking(NEGATIVES, |status| status == 429, 401),
    );
    group.add(
        "takes-5xx-for-a-refusal",
        taking(NEGATIVES, |status| status >= 500, 401),
    );
    group.add(
        "takes-3xx-for-a-refusal",
        taking(NEGATIVES, |status| status / 100 == 3, 401),
    );
    group.add(
        "takes-a-reset-for-a-refusal",
        on_wire(NEGATIVES, |sending| async move {
            sending.send().await.or(Ok(fake_response(401, "")))
        }),
    );
    group.add(
        "takes-404-for-no-refusal",
        taking(NEGATIVES, |status| status == 404, 500),
    );
    group.add(
        "takes-only-200-for-public",
        taking(NEGATIVES, |status| (201..300).contains(&status), 500),
    );
    group.add(
        "takes-only-200-for-a-catalog",
        taking(&[Catalog], |status| status != 200, 500),
    );
    group.add(
        "demands-no-store",
        on_wire(&[Catalog], |sending| async move {
            let response = sending.send().await?;
            let stored = !response
                .header("cache-control")
                .is_some_and(|value| value.contains("no-store"));
            Ok(if stored && !sending.is_public() {
                fake_response(500, "")
            } else {
                response
            })
        }),
    );
    group.add(
        "reads-the-body-of-a-negative",
        on_wire(NEGATIVES, |mut sending| async move {
            sending.limits = hubspec_wire::Limits::new(sending.limits.deadline, 1 << 20);
            let response = sending.send().await?;
            response.whole_body()?;
            Ok(response)
        }),
    );
    group.add(
        "lets-an-unclear-negative-outrank-a-2xx",
        reporting(|state, status| {
            let clear = |purpose: &Purpose| {
                matches!(state.status(*purpose), Some(200..300 | 401 | 403 | 404))
            };
            let probed = state.get_response(UnsignedProbe).is_some();
            (status == "public" && probed && !NEGATIVES.iter().all(clear)).then_some("inconclusive")
        }),
    );
    group.add(
        "takes-a-signed-404-for-protection",
        reporting(|state, _| (state.status(Catalog) == Some(404)).then_some("protected")),
    );
    group.add(
        "reports-the-policy-as-the-evidence",
        reporting(|state, status| {
            (status == "inconclusive" && state.notes().setup["policy"] == "public_allowed")
                .then_some("public")
        }),
    );
    let accepted = |state: &OpState, purpose| matches!(state.status(purpose), Some(200..300));
    group.add(
        "applies-a-catalog-that-it-found-public",
        reporting(move |state, _| {
            NEGATIVES
                .iter()
                .any(|purpose| accepted(state, *purpose))
                .then_some("public")
        })
        .and(taking(NEGATIVES, |status| status < 300, 401)),
    );
}

fn sent(hubs: &mut Hubs) {
    // Without the right request, the hub cannot see the rows that turn on its response.
    let blind = || SENT.also(&["hub.probe-table"]);
    let never = |purposes| on_wire(purposes, |_| async { Ok(fake_response(401, "")) });
    let mut group = hubs.expecting(blind());
    group.add("sends-no-negatives", never(NEGATIVES));
    group.add("sends-no-unsigned-probe", never(&[UnsignedProbe]));
    group.add(
        "sends-no-wrongly-signed-probe",
        never(&[WronglySignedProbe]),
    );
    group.add(
        "sends-the-unsigned-probe-twice",
        changing_requests(&[WronglySignedProbe], |sending| {
            sending.remove(SIGNATURE_HEADER);
            sending.remove(TIMESTAMP_HEADER);
        }),
    );
    let mut group = hubs.expecting(SENT);
    group.add(
        "dates-the-wrong-signature-to-1970",
        changing_requests(&[WronglySignedProbe], |sending| {
            sending.set(TIMESTAMP_HEADER, "0");
        }),
    );
    group.add(
        "sends-a-malformed-wrong-signature",
        changing_requests(&[WronglySignedProbe], |sending| {
            sending.set(SIGNATURE_HEADER, "invalid");
        }),
    );
    group.add(
        "probes-the-url-without-its-query",
        changing_requests(NEGATIVES, |sending| {
            sending.request.url.set_query(None);
        }),
    );
    group.add(
        "probes-with-head",
        changing_requests(NEGATIVES, |sending| {
            sending.request.method = http::Method::HEAD
        }),
    );
    group.add(
        "keeps-a-cookie-jar",
        changing_requests(NEGATIVES, |sending| {
            let primary = sending.state.get_response(Catalog).and_then(Result::ok);
            if let Some(cookie) = primary
                .as_ref()
                .and_then(|primary| primary.header("set-cookie")?.split(';').next())
            {
                sending.set("cookie", cookie);
            }
        }),
    );
}

fn policies(hubs: &mut Hubs) {
    let signs_after = |rejection: u16| {
        on_wire(&[Catalog], move |mut sending| async move {
            let response = sending.send().await?;
            if response.status != rejection || !sending.is_public() {
                return Ok(response);
            }
            sending.sign();
            sending.send().await
        })
    };
    let mut group = hubs.expecting(breaks("hub.public-unsigned"));
    group.add(
        "signs-under-public-allowed",
        changing_requests(&[Catalog], |sending| sending.sign()),
    );
    group.add("signs-after-a-401", signs_after(401));
    group.add("signs-after-a-403", signs_after(403));
    group.add(
        "probes-under-public-allowed",
        on_wire(&[Catalog], |sending| async move {
            if sending.is_public() {
                let mut probe = sending.clone();
                probe.sign();
                probe.set(SIGNATURE_HEADER, ZERO_SIGNATURE);
                _ = probe.send().await;
            }
            sending.send().await
        }),
    );
    let mut group = hubs.expecting(breaks("hub.default-policy"));
    group.add(
        "defaults-to-public-allowed",
        reading_policy(|policy| policy.or(Some("public_allowed"))),
    );
    group.add(
        "takes-an-unknown-policy-for-the-default",
        reading_policy(|policy| policy.filter(|policy| *policy == "public_allowed")),
    );
    group.add(
        "takes-an-unknown-policy-for-public",
        reading_policy(|policy| {
            policy.map(|policy| {
                if policy == "signed_required" {
                    policy
                } else {
                    "public_allowed"
                }
            })
        }),
    );
}

fn redirects(hubs: &mut Hubs) {
    let mut group = hubs.expecting(breaks("hub.no-redirect"));
    group.add("follows-every-redirect", following(REFRESH, REDIRECTS));
    group.add("follows-a-303", following(&[Catalog], &[303]));
    group.add("follows-a-308", following(&[Catalog], &[308]));
    group.add(
        "follows-the-unsigned-probe",
        following(&[UnsignedProbe], REDIRECTS),
    );
    group.add(
        "follows-the-wrongly-signed-probe",
        following(&[WronglySignedProbe], REDIRECTS),
    );
    group.add(
        "follows-under-public-allowed",
        on_wire(&[Catalog], |sending| {
            let statuses = if sending.is_public() { REDIRECTS } else { &[] };
            sending.follow(statuses)
        }),
    );
    group.add(
        "follows-and-then-discards",
        on_wire(&[Catalog], |mut sending| async move {
            let response = sending.send().await?;
            if let Some(url) = response
                .header("location")
                .and_then(|to| sending.request.url.join(to).ok())
            {
                sending.request.url = url;
                _ = sending.send().await;
            }
            Ok(response)
        }),
    );
}

/// Reads the statuses that `fit` as `meant`.
fn taking(purposes: &'static [Purpose], fit: fn(u16) -> bool, meant: u16) -> Alteration {
    changing_responses(purposes, move |response| {
        if fit(response.status) {
            response.status = meant;
        }
    })
}

fn reading_policy(read: fn(Option<&str>) -> Option<&str>) -> Alteration {
    at_ops(&["provider.set"], move |mut step| async move {
        step.args["policy"] = json!(read(step.args["policy"].as_str()));
        step.run().await
    })
}
