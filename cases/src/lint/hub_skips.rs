//! `acc.hub-skips`: what BailingHub does not expose or call as it is written.

use std::collections::HashMap;

use hubspec_contract::bailing::catalog::{Catalog, Malformed, Tool};
use hubspec_contract::bailing::upstream_hub::{Difference, UpstreamHub};
use hubspec_contract::document::NodeId;

use super::findings::Findings;
use super::rules::HUB_SKIPS;
use crate::Verdict;

/// Adds the findings on one tool, and gives why the hub loses it.
pub(super) fn check(
    catalog: &Catalog,
    hub: &UpstreamHub<'_>,
    tool: &Tool,
    findings: &mut Findings<'_>,
) -> Option<String> {
    let (operation, differences) = (tool.operation(), hub.differences(tool));
    for difference in &differences {
        let (what, at) = (&difference.topic, catalog.document().node(difference.at));
        findings.on(&HUB_SKIPS, operation, what, at, verdict(difference));
    }
    hub.lost_because(&differences)
}

/// Adds the findings that belong to no tool, and gives why the hub loses each of [`Catalog::malformed_tools`].
pub(super) fn check_the_rest(
    catalog: &Catalog,
    hub: &UpstreamHub<'_>,
    findings: &mut Findings<'_>,
) -> Vec<Option<String>> {
    let mut reasons = Vec::new();
    let mut fatal: HashMap<_, _> = hub.fatal().iter().map(|fatal| (fatal.at, fatal)).collect();
    for tool in catalog.malformed_tools() {
        let differences = hub.differences(tool);
        reasons.push(hub.lost_because(&differences));
        malformed(tool, &differences, &mut fatal, findings);
    }
    let elsewhere = hub
        .fatal()
        .iter()
        .filter(|found| fatal.contains_key(&found.at));
    for difference in elsewhere.chain(&hub.unseen()) {
        let (case, at) = (
            difference.topic.clone(),
            catalog.document().node(difference.at),
        );
        findings.elsewhere(&HUB_SKIPS, case, at, verdict(difference));
    }
    reasons
}

/// Takes from `fatal` the difference that the malformed part causes, if it causes one.
fn malformed(
    tool: &Tool,
    differences: &[Difference],
    fatal: &mut HashMap<NodeId, &Difference>,
    findings: &mut Findings<'_>,
) {
    let operation = tool.operation();
    let Some(Malformed {
        node,
        part,
        expected,
    }) = operation.inputs().malformed
    else {
        return;
    };
    let consequence = match fatal.remove(&node.node_id()) {
        Some(_) => "BailingHub loses the whole catalog",
        None if differences.iter().any(Difference::loses_tool) => "BailingHub loses the tool",
        None => "BailingHub ignores it, and a strict hub loses the tool",
    };
    let actual = format!("{}, so {consequence}", node.describe());
    let verdict = Verdict::fail(format!("{part} to be {expected}"), actual);
    let verdict = verdict.fix(format!("Make {part} {expected}."));
    findings.on(&HUB_SKIPS, operation, "malformed", node, verdict);
}

fn verdict(difference: &Difference) -> Verdict {
    let actual = format!("{}, so BailingHub {}", difference.found, difference.effect);
    Verdict::fail(&difference.expected, actual).fix(&difference.fix)
}
