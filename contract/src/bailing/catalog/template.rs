//! A path with `{placeholders}`, and how it becomes the target of a request.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::InvalidArguments;
use crate::document::brief;

/// All but the unreserved characters.
const IN_VALUES: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
/// What literal text keeps as well: a router tells `/orders:search` from `/orders%3Asearch`.
const DELIMITERS: &str = "/?:@!$&()*+,;=";

/// The names between braces in `path`.
pub fn placeholders(path: &str) -> impl Iterator<Item = &str> {
    pieces(path).filter_map(|(_, name)| name)
}

/// The advice for a path whose `{name}` has no parameter.
pub fn declare_placeholder(name: &str) -> String {
    let name = serde_json::Value::from(name);
    format!(
        r#"Add {{"name": {name}, "in": "path", "required": true, "schema": {{"type": "string"}}}} to `parameters`."#
    )
}

pub(super) fn encode(value: &str) -> String {
    utf8_percent_encode(value, IN_VALUES).collect()
}

/// Why this encoded text cannot take the place of a placeholder, if it cannot.
pub(super) fn unfit_for_path(encoded: &str) -> Option<&'static str> {
    if encoded.is_empty() {
        return Some("is missing or empty, and the path needs it");
    }
    has_dot_segment(&percent_decode_str(encoded).decode_utf8_lossy())
        .then_some("would leave the tool's path")
}

/// The encoded path, which stays on the provider's host and on the route that `path` names.
/// `value_of` gives the encoded text for a placeholder.
pub(super) fn fill(
    path: &str,
    value_of: impl Fn(&str) -> Option<String>,
) -> Result<String, InvalidArguments> {
    let mut target = String::new();
    for (literal, name) in pieces(path) {
        push_literal(&mut target, literal);
        let Some(name) = name else { continue };
        let value = value_of(name).unwrap_or_default();
        if let Some(why) = unfit_for_path(&value) {
            return Err(InvalidArguments::Unsendable(brief(name).into_owned(), why));
        }
        target.push_str(&value);
    }
    let route =
        percent_decode_str(target.split('?').next().unwrap_or_default()).decode_utf8_lossy();
    if !path.starts_with('/') || target.starts_with("//") || has_dot_segment(&route) {
        let why = "its path must start with one `/`, and have no `.` or `..` segment";
        return Err(InvalidArguments::BrokenTool(why.to_owned()));
    }
    Ok(target)
}

/// Each run of literal text, with the placeholder that follows it.
fn pieces(path: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    path.split_inclusive('}').map(|piece| {
        match piece
            .strip_suffix('}')
            .and_then(|open| open.rsplit_once('{'))
        {
            Some((literal, name)) if !name.is_empty() => (literal, Some(name)),
            _ => (piece, None),
        }
    })
}

/// Text that is already percent-encoded stays as it is.
fn push_literal(target: &mut String, literal: &str) {
    for (at, character) in literal.char_indices() {
        let is_hex = |digits: &str| digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        let starts_escape = character == '%' && literal.get(at + 1..at + 3).is_some_and(is_hex);
        match starts_escape || DELIMITERS.contains(character) {
            true => target.push(character),
            false => target.extend(utf8_percent_encode(
                character.encode_utf8(&mut [0; 4]),
                IN_VALUES,
            )),
        }
    }
}

/// Some proxies decode a slash, or read a backslash as one, before they resolve dot segments.
fn has_dot_segment(text: &str) -> bool {
    text.split(['/', '\\'])
        .any(|segment| matches!(segment, "." | ".."))
}
