//! What each keyword of a schema must hold for the schema to compile.
//!
//! Compiling each schema of a large catalog would take many times as long as all other checks together. This
//! table asks the same of the text, and gives the place of each fault. A property test holds the two together.

use std::collections::HashSet;

use super::Dialect;
use crate::document::Node;
use crate::schema::pattern_error;

/// The types of JSON Schema. OpenAPI 3.0 has all but the last.
pub const TYPE_NAMES: [&str; 7] = [
    "string", "number", "integer", "boolean", "array", "object", "null",
];

impl Dialect {
    /// What the member of a schema would have to be, unless it is that already. Its subschemas are not evaluated.
    pub fn misused_keyword(self, member: Node<'_>) -> Option<String> {
        let is_old = self == Self::OpenApi30;
        let number = || member.as_number()?.as_f64();
        let (fits, expected) = match member.key() {
            "type" if is_old => (
                is_one_of(member, &TYPE_NAMES[..6]),
                "one of string, number, integer, boolean, array and object (OpenAPI 3.0 has `nullable` for null)",
            ),
            "type" => (
                is_one_of(member, &TYPE_NAMES) || is_list_of_types(member),
                "one of string, number, integer, boolean, array, object and null, or a list of different ones",
            ),
            "properties" | "dependentSchemas" => {
                (member.is_mapping(), "an object with a schema for each name")
            }
            "required" => (
                is_set_of_names(member),
                "an array of different property names, in the object's own schema",
            ),
            "dependentRequired" => (
                member.is_object() && member.members().all(is_set_of_names),
                "an object with an array of property names for each name",
            ),
            "enum" => (member.is_array(), "an array"),
            "items" => (
                !member.is_array() || member.is_mapping(),
                "one schema, not a list",
            ),
            "allOf" | "anyOf" | "oneOf" | "prefixItems" => (
                member.items().next().is_some(),
                "an array of one or more schemas",
            ),
            "minimum" | "maximum" => (number().is_some(), "a number"),
            "exclusiveMinimum" | "exclusiveMaximum" if is_old => (
                member.as_bool().is_some(),
                "true or false in OpenAPI 3.0, beside `minimum` or `maximum`",
            ),
            "exclusiveMinimum" | "exclusiveMaximum" => {
                (number().is_some(), "the bound itself, from OpenAPI 3.1 on")
            }
            "multipleOf" => (number().is_some_and(|step| step > 0.0), "a number above 0"),
            "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
            | "maxProperties" | "minContains" | "maxContains" => (
                number().is_some_and(|count| count >= 0.0 && count.fract() == 0.0),
                "a whole number from 0 up",
            ),
            "uniqueItems" | "readOnly" | "writeOnly" | "deprecated" => {
                (member.as_bool().is_some(), "true or false")
            }
            "format" | "$ref" | "$comment" | "contentEncoding" | "contentMediaType" => {
                (member.as_str().is_some(), "a string")
            }
            "pattern" => match member.as_str() {
                Some(pattern) => return invalid_pattern(pattern),
                None => (false, "a string"),
            },
            "patternProperties" if member.is_mapping() => {
                return member
                    .members()
                    .find_map(|named| invalid_pattern(named.key()));
            }
            "patternProperties" => (false, "an object with a schema for each pattern"),
            "not"
            | "if"
            | "then"
            | "else"
            | "contains"
            | "propertyNames"
            | "additionalProperties"
            | "unevaluatedProperties"
            | "unevaluatedItems" => (
                !member.is_array() || member.is_mapping(),
                "one schema, not a list",
            ),
            _ => return None,
        };
        (!fits).then(|| expected.to_owned())
    }
}

fn invalid_pattern(pattern: &str) -> Option<String> {
    let error = pattern_error(pattern)?;
    Some(format!(
        "a regular expression that JavaScript accepts (this one has the error \"{error}\")"
    ))
}

fn is_one_of(node: Node<'_>, names: &[&str]) -> bool {
    node.as_str().is_some_and(|name| names.contains(&name))
}

fn is_list_of_types(node: Node<'_>) -> bool {
    is_set_of_names(node)
        && !node.is_mapping()
        && node.items().all(|item| is_one_of(item, &TYPE_NAMES))
}

fn is_set_of_names(node: Node<'_>) -> bool {
    let mut seen = HashSet::new();
    let is_alone = node.children().len() == 1;
    let is_new = |item: Node<'_>| {
        item.as_str()
            .is_some_and(|name| is_alone || seen.insert(name.to_owned()))
    };
    node.is_array() && node.items().all(is_new)
}
