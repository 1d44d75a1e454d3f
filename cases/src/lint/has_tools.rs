//! `acc.has-tools`.

use hubspec_contract::bailing::catalog::Catalog;

use super::findings::Findings;
use super::rules::HAS_TOOLS;
use crate::{Verdict, WHOLE_RULE};

pub(super) fn check(catalog: &Catalog, findings: &mut Findings<'_>) {
    if !catalog.tools().is_empty() {
        return;
    }
    let is_declared = catalog
        .operations()
        .any(|operation| operation.declaration().is_some());
    let fail = |actual| Verdict::fail("at least one tool", actual);
    let verdict = match catalog.operations().next() {
        None => fail("no operation under `paths`"),
        Some(_) if !is_declared => fail("no operation with an `x-agent-capability`"),
        Some(_) => fail("only declared operations that are disabled, deprecated or invalid")
            .fix("Correct the other findings, or set `enabled` to true on an operation that is not deprecated."),
    };
    let root = catalog.document().root();
    findings.elsewhere(
        &HAS_TOOLS,
        WHOLE_RULE.to_owned(),
        root.get("paths").unwrap_or(root),
        verdict,
    );
}
