//! Ways through the schemas of a catalog.

use std::collections::HashSet;

use super::Dialect;
use crate::document::Node;
use crate::schema::{COMPOSITIONS, Holds};

/// The most schemas that one value may be composed of, through `$ref`, `allOf`, `anyOf` and `oneOf`.
pub const MAX_PARTS: usize = 256;

/// The schemas that stand directly in `schema`. Examples and defaults are data, and are not among them.
pub fn children(schema: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    schema.members().flat_map(under)
}

/// The schemas that one member of a schema holds.
pub fn under(member: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let (one, many) = match Holds::from_keyword(member.key()) {
        Holds::Schemas if !member.is_array() => (Some(member), None),
        Holds::Schemas | Holds::NamedSchemas => (None, Some(member.children())),
        Holds::Data => (None, None),
    };
    one.into_iter().chain(many.into_iter().flatten())
}

/// Whether the value of `keyword` is one schema, or an object of schemas, and so never an array.
pub fn expects_object(keyword: &str) -> bool {
    !matches!(Holds::from_keyword(keyword), Holds::Data)
        && !COMPOSITIONS.contains(&keyword)
        && keyword != "prefixItems"
}

/// `schema` and all that it is composed of. `None` when a `$ref` among them is broken, or past [`MAX_PARTS`].
pub fn parts(schema: Node<'_>) -> Option<Vec<Node<'_>>> {
    let (mut parts, mut followed) = (vec![schema], HashSet::new());
    let dialect = Dialect::from_root(schema.root());
    for next in 0.. {
        let Some(&part) = parts.get(next) else { break };
        part.resolve().ok()?;
        parts.extend(
            part.target()
                .and_then(Result::ok)
                .filter(|target| followed.insert(target.identity())),
        );
        let branches = COMPOSITIONS
            .into_iter()
            .filter_map(|keyword| dialect.keyword(part, keyword))
            .flat_map(Node::items);
        parts.extend(branches.take(MAX_PARTS));
        if parts.len() > MAX_PARTS {
            return None;
        }
    }
    Some(parts)
}

/// The names of the properties of `schema` and its parts that set `flag`, such as `readOnly`.
pub(super) fn properties_marked<'a>(schema: Node<'a>, flag: &str) -> HashSet<&'a str> {
    let may_require = |keyword| schema.get(keyword).is_some();
    if !may_require("required") && !COMPOSITIONS.into_iter().any(may_require) {
        return HashSet::new();
    }
    let is_marked = |property: &Node<'_>| {
        let mut same_value = parts(*property).into_iter().flatten();
        same_value.any(|part| part.says(flag))
    };
    let properties = parts(schema)
        .into_iter()
        .flatten()
        .filter_map(|part| part.get("properties"))
        .flat_map(Node::members);
    properties.filter(is_marked).map(Node::key).collect()
}

impl Dialect {
    /// The properties that a request may lack even where `required` names them.
    pub(super) fn exempt_from_requests(self, schema: Node<'_>) -> HashSet<&str> {
        match self {
            Self::OpenApi30 => properties_marked(schema, "readOnly"),
            Self::JsonSchema => HashSet::new(),
        }
    }
}
