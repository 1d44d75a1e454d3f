//! The tools of a catalog, as a report lists them.

use hubspec_contract::bailing::catalog::{Catalog, Tool};
use hubspec_contract::bailing::upstream_hub::UpstreamHub;
use hubspec_contract::document::brief;

/// One entry for each of [`Catalog::tools`], in order, with whether BailingHub would expose it.
pub fn tool_summaries(catalog: &Catalog) -> Vec<hubspec_reports::Tool> {
    let hub = UpstreamHub::read(catalog);
    let entry = |tool| summary(tool, hub.lost_because(&hub.differences(tool)));
    catalog.tools().iter().map(entry).collect()
}

pub(super) fn summary(tool: &Tool, lost_because: Option<String>) -> hubspec_reports::Tool {
    let conditions: Vec<_> = tool.approval_when.iter().map(ToString::to_string).collect();
    let approval = match (tool.always_needs_approval(), conditions.is_empty()) {
        (true, _) => "always".to_owned(),
        (false, true) => "never".to_owned(),
        (false, false) => format!("when {}", brief(&conditions.join(" or "))),
    };
    hubspec_reports::Tool {
        name: tool.name.clone(),
        method: tool.method.to_owned(),
        path: tool.path.clone(),
        scope: tool.scope.clone(),
        risk: tool.risk.name().to_owned(),
        subject_required: tool.subject_required,
        approval,
        real_hub_gets: Some(lost_because.is_none()),
        lost_because,
        ..Default::default()
    }
}
