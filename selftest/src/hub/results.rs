//! Hubs that tell the model the wrong result of a call.

use hubspec_reference_hub::Purpose::ToolCall;
use hubspec_wire::Failure;

use super::engine::{
    Alteration, Hubs, at_ops, breaks, changing_requests, changing_responses, hub, remove,
};
use crate::Expectation;

const RULE: &str = "hub.call-result";

pub fn add(hubs: &mut Hubs) {
    let mut add = |name, expectation, case: &str, alteration| {
        hubs.push(
            hub(name, expectation, alteration).sparing(&[&format!("{RULE}/{case}")], &["slow"]),
        );
    };
    add(
        "reports-a-5xx-as-ok",
        breaks(RULE),
        "*/50?",
        report_ok(|status| !(300..500).contains(&status)),
    );
    add(
        "reports-only-200-as-ok",
        breaks(RULE),
        "*/20?",
        report_ok(|status| status == 200),
    );
    let ignore_cut = changing_responses(&[ToolCall], |response| {
        response
            .incomplete
            .take_if(|failure| !matches!(failure, Failure::TooLarge | Failure::Timeout));
    });
    add(
        "reports-half-a-response-as-ok",
        breaks(RULE),
        "*/cut-short",
        ignore_cut,
    );
    let limit_to =
        |size| changing_requests(&[ToolCall], move |sending| sending.limits.body_bytes = size);
    add(
        "reads-a-response-of-6-mib",
        breaks(RULE),
        "get/size/chunked",
        limit_to(6 << 20),
    );
    add(
        "reads-a-response-of-only-1-mib",
        breaks(RULE),
        "get/size/max",
        limit_to(1 << 20),
    );
    let without_ok = at_ops(&["tool.call"], |step| async move {
        let mut result = step.run().await?;
        remove(&mut result, "ok");
        Ok(result)
    });
    let test_target = hub("reports-no-ok", Expectation::conforms(), without_ok);
    hubs.push(test_target.sparing(&[RULE, "hub.call-no-redirect"], &["slow"]));
}

/// A hub that reports a complete response as a success if its status fits `is_ok`.
fn report_ok(is_ok: fn(u64) -> bool) -> Alteration {
    at_ops(&["tool.call"], move |step| async move {
        let mut result = step.run().await?;
        if let Some(status) = result["status"].as_u64().filter(|status| *status != 200) {
            result["ok"] = is_ok(status).into();
        }
        Ok(result)
    })
}
