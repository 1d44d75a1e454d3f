//! The conversions that JavaScript applies to a value of the wrong type.

use std::borrow::Cow;

use crate::document::Node;

/// `owner?.[key]`, where `null` counts as absent, as it does before `??`.
pub(super) fn defined<'a>(owner: Node<'a>, key: &str) -> Option<Node<'a>> {
    owner.get(key).filter(|node| !node.is_null())
}

/// `owner?.[key]`, unless it is one of the values that `if` takes for false.
pub(super) fn truthy<'a>(owner: Node<'a>, key: &str) -> Option<Node<'a>> {
    defined(owner, key).filter(|node| {
        node.as_bool() != Some(false)
            && node.as_str() != Some("")
            && node
                .as_number()
                .is_none_or(|number| number.as_f64() != Some(0.0))
    })
}

/// Whether `for (… of node)` runs, and does not throw.
pub(super) fn is_iterable(node: Node<'_>) -> bool {
    node.is_array() || node.as_str().is_some()
}

/// `String(node ?? '')`.
pub(super) fn text(node: Node<'_>) -> Cow<'_, str> {
    match node.as_str() {
        Some(text) => text.into(),
        None if node.is_null() => "".into(),
        None if node.is_object() => "[object Object]".into(),
        None if node.is_array() => Vec::from_iter(node.items().map(text)).join(",").into(),
        None => node.to_value().to_string().into(),
    }
}

/// `text.trim()`.
pub(super) fn trim(text: &str) -> &str {
    text.trim_matches(is_white_space)
}

/// Whether `trim` removes `character`.
pub(super) fn is_white_space(character: char) -> bool {
    (character.is_whitespace() && character != '\u{85}') || character == '\u{feff}'
}

/// Whether `String(node ?? '').trim()` is empty.
pub(super) fn is_blank(node: Node<'_>) -> bool {
    trim(&text(node)).is_empty()
}
