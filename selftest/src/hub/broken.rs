//! Hubs that do nothing right. Each profile must fail at its root, with what stands behind that `blocked`.

use hubspec_cases::ops::hub::NAMES;
use hubspec_cases::ops::{ErrorKind, OpError};
use serde_json::json;

use super::engine::{Hubs, Reply, at_ops, breaks, hub};

pub fn add(hubs: &mut Hubs) {
    let rejection = Err(OpError::rejected("no"));
    let crash = Err(OpError::new(
        ErrorKind::Crashed,
        "undefined is not a function",
    ));
    let (no_result, no_connector) = (breaks("hub.probe-table"), breaks("hub.v2-definition"));
    // Claiming what did not happen, and accepting what is bad, fail with or without a control.
    let no_request = breaks("hub.probes-sent").also(&["hub.probe-table", "hub.call-approval"]);
    let no_probe =
        breaks("hub.v2-activation").also(&["hub.v2-definition", "hub.v2-draft", "hub.v2-egress"]);
    let replies = [
        ("says-yes-to-everything", yes(), no_request, no_probe),
        (
            "refuses-everything",
            rejection,
            no_result.clone(),
            no_connector.clone(),
        ),
        ("crashes-on-everything", crash, no_result, no_connector),
    ];
    for (name, reply, bailing, v2) in replies {
        // A hub that cannot even store a provider gets `error` results, and no verdict.
        let always = |reply: Reply| {
            let stores = at_ops(&["provider.set"], |_| std::future::ready(Ok(json!({}))));
            stores.and(at_ops(NAMES, move |_| std::future::ready(reply.clone())))
        };
        let connectors = ["hub.v2-*", "hub.secret-private/connector"];
        let skipped = [&connectors[..], &["slow"]].concat();
        hubs.push(hub(name, bailing, always(reply.clone())).selecting(&[], &skipped));
        hubs.push(hub(&format!("v2-{name}"), v2, always(reply)).selecting(&connectors, &["slow"]));
    }
}

/// A result that fits every op.
fn yes() -> Reply {
    Ok(json!({
        "status": 200, "applied": true, "tools": [], "outcome": "sent",
        "state": "active", "output": {}, "records": [], "paths": [], "allowed": true,
    }))
}
