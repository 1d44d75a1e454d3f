//! `acc.declaration`, `acc.version` and `acc.unknown-field`.

use hubspec_contract::bailing::acc::{self, Flaw, FlawKind, MisspelledField};
use hubspec_contract::bailing::catalog::{Catalog, Operation};
use hubspec_contract::document::Node;

use super::findings::Findings;
use super::rules::{DECLARATION, UNKNOWN_FIELD, VERSION};
use crate::Verdict;

pub(super) fn check(
    catalog: &Catalog,
    operation: Operation<'_>,
    is_tool: bool,
    findings: &mut Findings<'_>,
) {
    let Some(declaration) = operation.declaration() else {
        return;
    };
    // The declaration of a tool is valid, so its only possible flaw is an empty array.
    let flaws = match !is_tool || has_empty_array(declaration) {
        true => acc::flaws(declaration),
        false => Vec::new(),
    };
    for flaw in flaws {
        let node = catalog.document().node(flaw.at);
        if flaw.kind == FlawKind::Version {
            let verdict = Verdict::fail("version 1", format!("version {}", node.describe()));
            return findings.on(&VERSION, operation, "", node, verdict);
        }
        findings.on(
            &DECLARATION,
            operation,
            &flaw.field,
            node,
            verdict(&flaw, node),
        );
        if flaw.field == "version" {
            let verdict = Verdict::blocked(
                &DECLARATION,
                "the declaration gives no whole number as its version",
            );
            findings.on(&VERSION, operation, "", node, verdict);
        }
    }
    for MisspelledField {
        field,
        at,
        suggestion,
    } in acc::find_misspelled_fields(declaration)
    {
        let node = catalog.document().node(at);
        let verdict = Verdict::fail(format!("the ACC field `{suggestion}`"), format!("`{field}`, which a hub ignores"))
.fix(format!("Rename `{}` to `{suggestion}`. If it is a field of your own, start its name with `x-`.", node.key()));
        findings.on(&UNKNOWN_FIELD, operation, &field, node, verdict);
    }
}

fn has_empty_array(node: Node<'_>) -> bool {
    match node.children().len() {
        0 => node.is_array(),
        _ => node.children().any(has_empty_array),
    }
}

fn verdict(
    Flaw {
        kind,
        field,
        expected,
        ..
    }: &Flaw,
    node: Node<'_>,
) -> Verdict {
    let field = if field.is_empty() { acc::KEY } else { field };
    let fail = |actual: &str| Verdict::fail(format!("`{field}` to be {expected}"), actual);
    match kind {
        FlawKind::EmptyArray => fail("[], which is how PHP writes an empty array")
            .fix("Write {}, or leave it out. In PHP, use `new stdClass()` or `(object) []`.")
            .only_warn_because("PHP writes an empty object as `[]`, and hubs accept that"),
        FlawKind::Missing if node.reference().is_some() => fail("a `$ref` in its place")
            .fix("Write the declaration out in the operation: a hub follows no `$ref` here."),
        FlawKind::Missing => fail("nothing").fix(format!("Add `{field}`: {expected}.")),
        FlawKind::Wrong | FlawKind::Version => fail(&found(node)).fix(match node.as_str() {
            Some(text) if is_wrongly_quoted(text, expected) => {
                format!("Write {text} without quotes.")
            }
            _ => format!("Make `{field}` {expected}."),
        }),
    }
}

/// A long string is cut in a message, so its length is told.
fn found(node: Node<'_>) -> String {
    match node.as_str().map(|text| text.chars().count()) {
        Some(length @ 100..) => format!("a string of {length} characters"),
        _ => node.describe(),
    }
}

fn is_wrongly_quoted(text: &str, expected: &str) -> bool {
    match text {
        "true" | "false" => expected.starts_with("true"),
        "1" if expected == "the number 1" => true,
        _ => text.parse::<u32>().is_ok() && expected.starts_with("a whole number"),
    }
}
