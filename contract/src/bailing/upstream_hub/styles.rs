//! The parameters whose values BailingHub does not write as OpenAPI says.

use super::arguments::{Argument, name_of};
use super::difference::{Difference, Effect};
use crate::bailing::catalog::{ParameterLocation, subschemas};
use crate::document::{Node, brief};

/// The hub ignores `style` and `explode`, and writes each value as JavaScript's `String` does.
pub(super) fn check(
    &Argument {
        location,
        schema,
        node,
    }: &Argument<'_>,
) -> Option<Difference> {
    let style = node.get("style").and_then(Node::as_str);
    let joins_with_commas = match (location, style) {
        (ParameterLocation::Query, None | Some("form")) => {
            node.get("explode").and_then(Node::as_bool) == Some(false)
        }
        _ => matches!(style, None | Some("simple")),
    };
    let (what, effect, fix) = match collection_type(schema) {
        Some("object") => (
            "an object",
            "sends the text `[object Object]`",
            "Declare each of its properties as a parameter, or move it into a JSON body.",
        ),
        Some(_) if !joins_with_commas => (
            "an array that is not joined with commas",
            "still joins it with commas",
            "Remove any `style`, set `explode` to false, and split the value at commas in your server.",
        ),
        _ if matches!(style, Some("label" | "matrix")) => (
            "a style with a prefix",
            "leaves the prefix out",
            "Remove `style`, and write the prefix into the path.",
        ),
        _ => return None,
    };
    let name = brief(&name_of(node)).into_owned();
    let difference = Difference::new(format!("style.{name}"), node, Effect::Other(effect))
        .expected("a plain value, or an array that is joined with commas")
        .found(format!("{what} in the parameter `{name}`"));
    Some(difference.fix(fix))
}

/// `array` or `object`, if the schema or one of its parts has that type.
fn collection_type(schema: Node<'_>) -> Option<&str> {
    let is_collection = |name: &&str| matches!(*name, "array" | "object");
    if let Some(name) = schema.get("type").and_then(Node::as_str) {
        return Some(name).filter(is_collection);
    }
    let types = subschemas::parts(schema)?
        .into_iter()
        .filter_map(|part| part.get("type"));
    let names = types.flat_map(|names| names.items().take(8).chain([names]));
    names.filter_map(Node::as_str).find(is_collection)
}
