//! `acc.unique-name`.

use std::collections::HashMap;

use hubspec_contract::bailing::catalog::Catalog;
use hubspec_contract::document::brief;

use super::findings::Findings;
use super::rules::UNIQUE_NAME;
use crate::Verdict;

pub(super) fn check(catalog: &Catalog, findings: &mut Findings<'_>) {
    let mut owners = HashMap::with_capacity(catalog.tools().len());
    for tool in catalog.tools() {
        let owner = *owners.entry(&tool.name).or_insert(tool);
        if !std::ptr::eq(owner, tool) {
            let actual = format!(
                "`{}`, which also names {} {}",
                brief(&tool.name),
                owner.method,
                brief(&owner.path)
            );
            let operation = tool.operation();
            let at = operation.node.get("operationId").unwrap_or(operation.node);
            findings.on(
                &UNIQUE_NAME,
                operation,
                "",
                at,
                Verdict::fail("a name that no other tool has", actual),
            );
        }
    }
}
