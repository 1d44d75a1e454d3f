//! `acc.risk`.

use hubspec_contract::bailing::catalog::{Risk, Tool};

use super::findings::Findings;
use super::rules::RISK;
use crate::Verdict;

pub(super) fn check(tool: &Tool, findings: &mut Findings<'_>) {
    if let Some(verdict) = understated(tool) {
        let operation = tool.operation();
        let declaration = operation.declaration().unwrap_or(operation.node);
        findings.on(
            &RISK,
            operation,
            "",
            declaration.pointer("/risk/level").unwrap_or(declaration),
            verdict,
        );
    }
}

fn understated(tool: &Tool) -> Option<Verdict> {
    if tool.method == "DELETE" && !tool.always_needs_approval() && tool.approval_when.is_empty() {
        let actual = format!("one that is {}, with no approval", tool.risk);
        let verdict = Verdict::fail("a DELETE that is high or needs approval", actual);
        return Some(verdict.fix(r#"Set `risk.level` to "high", or `approval.required` to true."#));
    }
    (tool.operation().is_write() && tool.risk == Risk::Low && !tool.is_readonly()).then(|| {
        Verdict::fail(
            format!("a {} that is medium or high", tool.method),
            "one that is low, and not read-only",
        )
        .fix(r#"Set `risk.level` to "medium", or `execution.readonly` to true if the call changes nothing."#)
    })
}
