//! The rules that evaluate a file: a catalog or a connector's definition.
//!
//! A rule gives one result for each finding, with the id `RULE/OPERATION[/WHAT]`, or else one `pass`.

mod approval;
mod declaration;
mod definition;
mod downgrade;
mod findings;
mod has_tools;
mod hub_skips;
mod input_schema;
mod placement;
mod risk;
pub mod rules;
mod schema_faults;
mod summary;
mod unique_name;
mod validity;

use hubspec_contract::bailing::catalog::{Catalog, ConditionChecker};
use hubspec_contract::bailing::upstream_hub::UpstreamHub;
use hubspec_reports::CaseResult;

pub use self::definition::{LintedDefinition, definition};
use self::findings::Findings;
use self::input_schema::InputSchemas;
use self::placement::Placement;
pub use self::rules::{
    CATALOG_RULES, CATALOG_SIZE, CATALOG_VALID, DEFINITION_RULES, DEFINITION_VALID,
};
pub use self::summary::tool_summaries;
pub use self::validity::{blocked, invalid_catalog};
use crate::CaseInfo;

/// What the rules say of one catalog.
pub struct LintedCatalog {
    /// One result for each finding, and a `pass` for each rule with none.
    pub results: Vec<CaseResult>,
    /// The operations with an enabled declaration that fits ACC's schema. Those that are no tools come last.
    pub tools: Vec<hubspec_reports::Tool>,
}

/// Every rule of a catalog, on the bytes of `file`. `previous` is the last released catalog, if there is one.
pub fn catalog(file: &str, bytes: &[u8], previous: Option<&Catalog>) -> LintedCatalog {
    let catalog = match Catalog::parse(bytes) {
        Ok(catalog) => catalog,
        Err(invalid) => {
            return LintedCatalog {
                results: validity::rejected(file, bytes, &invalid),
                tools: Vec::new(),
            };
        }
    };
    let (content, reasons) = evaluate(file, &catalog, previous);
    let tools = catalog.tools().iter().chain(catalog.malformed_tools());
    LintedCatalog {
        results: validity::accepted().into_iter().chain(content).collect(),
        tools: tools
            .zip(reasons)
            .map(|(tool, reason)| summary::summary(tool, reason))
            .collect(),
    }
}

/// The `acc.*` rules. `file` is where the catalog came from.
pub fn content(file: &str, catalog: &Catalog) -> Vec<CaseResult> {
    evaluate(file, catalog, None).0
}

/// The cases of a file with no finding.
pub fn list_cases() -> Vec<CaseInfo> {
    CATALOG_RULES
        .iter()
        .chain(DEFINITION_RULES)
        .map(|rule| CaseInfo::whole_rule(rule))
        .collect()
}

/// The results of the `acc.*` rules, and why BailingHub loses each tool.
fn evaluate(
    file: &str,
    catalog: &Catalog,
    previous: Option<&Catalog>,
) -> (Vec<CaseResult>, Vec<Option<String>>) {
    let mut findings = Findings::new(catalog);
    let hub = UpstreamHub::read(catalog);
    let (mut placement, mut schemas) = (Placement::new(catalog), InputSchemas::new(catalog));
    let mut checker = ConditionChecker::new(catalog.document());
    let mut reasons = Vec::with_capacity(catalog.tools().len());
    // All rules take their turn at one operation, because a large document does not fit in the processor's cache.
    let mut tools = catalog.tools().iter().peekable();
    for operation in catalog.operations() {
        let tool = tools.next_if(|tool| tool.operation().node_id() == operation.node_id());
        placement.check_within(operation, &mut findings);
        declaration::check(catalog, operation, tool.is_some(), &mut findings);
        if let Some(tool) = tool {
            schemas.check(operation, &mut findings);
            risk::check(tool, &mut findings);
            reasons.push(hub_skips::check(catalog, &hub, tool, &mut findings));
        } else {
            approval::check_conditions(operation, &mut checker, &mut findings);
        }
    }
    placement.check_the_rest(&mut findings);
    schemas.finish(&mut findings);
    unique_name::check(catalog, &mut findings);
    has_tools::check(catalog, &mut findings);
    downgrade::check_downgrades(catalog, previous, &mut findings);
    reasons.extend(hub_skips::check_the_rest(catalog, &hub, &mut findings));
    (findings.into_results(file, rules::content_rules()), reasons)
}
