//! The types of YAML's scalars, by the core schema of YAML 1.2.

use granit_parser::{ScalarStyle, Tag};
use serde_json::Number;

use super::tree::Slot;

/// What a scalar is under the core schema, unless it is a string.
pub(super) fn typed(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Option<Slot> {
    let resolves = match tag {
        Some(tag) => matches!(tag.core_suffix(), Some("null" | "bool" | "int" | "float")),
        None => matches!(style, ScalarStyle::Plain { .. }),
    };
    match resolves.then_some(text)? {
        "" | "~" | "null" | "Null" | "NULL" => Some(Slot::Null),
        "true" | "True" | "TRUE" => Some(Slot::Bool(true)),
        "false" | "False" | "FALSE" => Some(Slot::Bool(false)),
        _ => number(text).map(Slot::Number),
    }
}

/// JSON has no infinity and no NaN, so those stay text.
fn number(text: &str) -> Option<Number> {
    let whole = match text.split_at_checked(2) {
        Some(("0x" | "0o", digits)) if digits.starts_with(['+', '-']) => return None,
        Some(("0x", digits)) => i128::from_str_radix(digits, 16),
        Some(("0o", digits)) => i128::from_str_radix(digits, 8),
        _ => text.parse(),
    };
    whole
        .ok()
        .and_then(Number::from_i128)
        .or_else(|| Number::from_f64(text.parse().ok()?))
}
