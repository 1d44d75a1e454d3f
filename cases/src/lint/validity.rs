//! `catalog.size` and `catalog.valid`.

use hubspec_contract::bailing::catalog::InvalidCatalog;
use hubspec_contract::document::Unreadable;
use hubspec_reports::CaseResult;

use super::findings::location;
use super::rules::{CATALOG_SIZE, CATALOG_VALID, content_rules};
use crate::{CaseInfo, Rule, Verdict};

const SMALL: &str = "at most 5,242,880 bytes";
const VALID: &str = "an OpenAPI 3 document in JSON or YAML";

/// The failure of `catalog.valid`, with the place and the fix.
pub fn invalid_catalog(file: &str, bytes: &[u8], invalid: &InvalidCatalog) -> Verdict {
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(64)]);
    let verdict = match invalid {
        _ if text.trim_start_matches('\u{feff}').trim_start().starts_with('<') => {
            Verdict::fail(VALID, "HTML or XML")
        }
        InvalidCatalog::Unreadable(unreadable) => {
            Verdict::fail(VALID, invalid.to_string()).fix(fix(unreadable, bytes))
        }
        InvalidCatalog::Root(_) => Verdict::fail(VALID, invalid.to_string()),
        InvalidCatalog::Version(..) => Verdict::fail(VALID, invalid.to_string())
            .fix(r#"Put "openapi": "3.1.0" at the root, as a string. Convert a Swagger 2 document first."#),
        InvalidCatalog::Paths(..) => Verdict::fail(VALID, invalid.to_string())
            .fix(r#"Put a `paths` mapping at the root. With no tools it is "paths": {}."#),
    };
    verdict.at(location(file, invalid.position(), None))
}

/// The results of the `acc.*` rules when `root` has left no catalog to evaluate.
pub fn blocked(root: &'static Rule, reason: &str) -> Vec<CaseResult> {
    content_rules()
        .map(|rule| CaseInfo::whole_rule(rule).result(Verdict::blocked(root, reason)))
        .collect()
}

pub(super) fn accepted() -> Vec<CaseResult> {
    vec![
        small_enough(),
        CaseInfo::whole_rule(&CATALOG_VALID).result(Verdict::pass(VALID, "a valid catalog")),
    ]
}

/// The results of all rules on bytes that are no catalog.
pub(super) fn rejected(file: &str, bytes: &[u8], invalid: &InvalidCatalog) -> Vec<CaseResult> {
    let (root, reason, size, validity) = if invalid.is_too_large() {
        let reason = "the catalog is too large to be read";
        let verdict = Verdict::fail(SMALL, "more").at(location(file, invalid.position(), None));
        (
            &CATALOG_SIZE,
            reason,
            CaseInfo::whole_rule(&CATALOG_SIZE).result(verdict),
            Verdict::blocked(&CATALOG_SIZE, reason),
        )
    } else {
        (
            &CATALOG_VALID,
            "there is no valid catalog",
            small_enough(),
            invalid_catalog(file, bytes, invalid),
        )
    };
    [size, CaseInfo::whole_rule(&CATALOG_VALID).result(validity)]
        .into_iter()
        .chain(blocked(root, reason))
        .collect()
}

pub(super) fn fix(unreadable: &Unreadable, bytes: &[u8]) -> &'static str {
    match unreadable {
        Unreadable::TooLarge(_) => "Make the document smaller.",
        Unreadable::Gzip(_) => "Compress the document again, whole.",
        Unreadable::Encoding(_) => "Save the document as UTF-8.",
        Unreadable::Empty => "Check that whatever writes the document has run, and has not failed.",
        Unreadable::CutShort(_) => {
            "Close every string and bracket, and check that nothing cut the document off."
        }
        Unreadable::Json(_, at) | Unreadable::Yaml(_, at) => syntax_fix(bytes, at.line as usize),
        Unreadable::TooDeep(_) => "Flatten the document: give deep schemas a name, and use `$ref`.",
        Unreadable::Expansion(_) => {
            "Share large schemas by `$ref`, which is not expanded, and not by alias."
        }
    }
}

/// A parser often stops some way after what upset it, so the lines before that place are searched too.
fn syntax_fix(bytes: &[u8], line: usize) -> &'static str {
    let text = String::from_utf8_lossy(bytes);
    let hint = |line: &str| match line.trim_start_matches([' ', '\t', '\u{feff}']) {
        start if start.starts_with("```") => Some("Remove the Markdown fence around the document."),
        start if start.starts_with("//") || start.starts_with("/* ") => {
            Some("Remove the comments: JSON has none, and YAML's start with #.")
        }
        start if start.starts_with('\u{a0}') || start.contains(":\u{a0}") => {
            Some("Replace the no-break spaces (U+00A0) with plain spaces.")
        }
        _ => None,
    };
    text.lines()
        .take(line)
        .skip(line.saturating_sub(3))
        .find_map(hint)
        .unwrap_or("Correct the syntax at that place.")
}

fn small_enough() -> CaseResult {
    CaseInfo::whole_rule(&CATALOG_SIZE).result(Verdict::pass(SMALL, "no more than that"))
}
