//! Lifts schemas out of a catalog as JSON Schema 2020-12, together with all that they refer to.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use super::{Dialect, subschemas};
use crate::document::Node;
use crate::schema::{COMPOSITIONS, ENUM_SAMPLES, Holds, SHARED_ENUM};

/// The longest `enum` that is copied into each bundle that shares enums.
const MAX_COPIED_ENUM_LENGTH: usize = 32;

/// Which way the value that a schema describes travels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Request,
    Response,
}

pub(super) struct Bundle<'a> {
    dialect: Dialect,
    direction: Direction,
    /// What the `$ref`s so far point at. Each will be in `$defs` under its index.
    targets: Vec<Node<'a>>,
    indexes: HashMap<u32, usize>,
    /// The `enum` arrays that were replaced by [`SHARED_ENUM`]. `None` if all are copied.
    shared_enums: Option<Vec<Node<'a>>>,
}

/// One schema that needs no other document.
pub(super) fn standalone(schema: Node<'_>, direction: Direction) -> Value {
    let mut bundle = Bundle::new(Dialect::from_root(schema.root()), direction);
    let is_bare_reference = bundle.dialect == Dialect::OpenApi30 || schema.children().len() == 1;
    let resolved = schema.resolve().ok().filter(|_| is_bare_reference);
    let root = bundle.add(resolved.unwrap_or(schema));
    bundle.finish(root)
}

impl<'a> Bundle<'a> {
    pub fn new(dialect: Dialect, direction: Direction) -> Self {
        Self {
            dialect,
            direction,
            targets: Vec::new(),
            indexes: HashMap::new(),
            shared_enums: None,
        }
    }

    /// Makes the bundle refer to each large `enum`, so that its size does not depend on their lengths.
    pub fn sharing_enums(mut self) -> Self {
        self.shared_enums = Some(Vec::new());
        self
    }

    pub fn list_shared_enums(&self) -> impl Iterator<Item = Node<'a>> {
        self.shared_enums.iter().flatten().copied()
    }

    /// The identity of each `$ref` target so far, in the order of `$defs`.
    pub fn list_target_identities(&self) -> Vec<u32> {
        self.targets
            .iter()
            .map(|target| target.identity())
            .collect()
    }

    pub fn add(&mut self, schema: Node<'a>) -> Value {
        self.lift(schema, None)
    }

    pub fn finish(&mut self, mut root: Value) -> Value {
        let mut definitions = Map::new();
        while let Some(&target) = self.targets.get(definitions.len()) {
            definitions.insert(definitions.len().to_string(), self.add(target));
        }
        if let Some(root) = root.as_object_mut().filter(|_| !definitions.is_empty()) {
            root.insert("$defs".to_owned(), definitions.into());
        }
        root
    }

    /// `exempt` is given for a branch of a composition: the properties that the whole does not require.
    fn lift(&mut self, schema: Node<'a>, exempt: Option<&HashSet<&'a str>>) -> Value {
        if !schema.is_mapping() {
            return schema.to_value();
        }
        let own = exempt.is_none().then(|| self.exempt_properties(schema));
        let exempt = exempt.or(own.as_ref());
        let is_required = |name: &Node<'_>| {
            let name = name.as_str().unwrap_or_default();
            exempt.is_none_or(|exempt| !exempt.contains(name))
        };
        let mut lifted = Map::new();
        for member in self.dialect.keywords(schema) {
            let keyword = member.key();
            let value = match (keyword, Holds::from_keyword(keyword)) {
                // These would change what the rewritten references mean.
                ("$id" | "$schema" | "$anchor" | "$defs" | "definitions", _) => continue,
                // Annotations, which catalogs often write in forms that JSON Schema rejects.
                ("description" | "title", _) => continue,
                ("examples", _) if !member.is_array() => continue,
                ("$ref", _) => self.reference(schema),
                ("enum", _)
                    if member.is_array()
                        && member.children().len() > MAX_COPIED_ENUM_LENGTH
                        && let Some(shared_enums) = &mut self.shared_enums =>
                {
                    shared_enums.push(member);
                    let samples = member
                        .items()
                        .take(MAX_COPIED_ENUM_LENGTH)
                        .map(Node::to_value);
                    lifted.insert(ENUM_SAMPLES.to_owned(), samples.collect());
                    lifted.insert(SHARED_ENUM.to_owned(), member.identity().into());
                    continue;
                }
                ("required", _) if member.is_array() => member
                    .items()
                    .filter(is_required)
                    .map(Node::to_value)
                    .collect(),
                (_, Holds::Schemas) if member.is_array() && !member.is_mapping() => {
                    let exempt = exempt.filter(|_| COMPOSITIONS.contains(&keyword));
                    member.items().map(|item| self.lift(item, exempt)).collect()
                }
                (_, Holds::Schemas) => self.add(member),
                (_, Holds::NamedSchemas) if member.is_mapping() => member
                    .members()
                    .map(|named| (named.key(), self.add(named)))
                    .collect(),
                _ => member.to_value(),
            };
            lifted.insert(keyword.to_owned(), value);
        }
        upgrade(&mut lifted);
        // Generators write `nullable` beside `allOf`, `enum` or `$ref`, and mean that the response may be null.
        if self.direction == Direction::Response && schema.says("nullable") {
            return json!({ "if": { "type": "null" }, "else": lifted });
        }
        lifted.into()
    }

    /// The properties that do not travel in this direction, and so cannot be required.
    fn exempt_properties(&self, schema: Node<'a>) -> HashSet<&'a str> {
        match (self.direction, self.dialect) {
            (Direction::Response, _) => subschemas::properties_marked(schema, "writeOnly"),
            (Direction::Request, dialect) => dialect.exempt_from_requests(schema),
        }
    }

    /// A broken reference becomes one that does not compile either.
    fn reference(&mut self, schema: Node<'a>) -> Value {
        let (Some(Ok(target)), Ok(_)) = (schema.target(), schema.resolve()) else {
            let written = schema.reference().unwrap_or_default();
            return format!("#/unresolved/{}", written.replace('#', "")).into();
        };
        let index = *self.indexes.entry(target.identity()).or_insert_with(|| {
            self.targets.push(target);
            self.targets.len() - 1
        });
        format!("#/$defs/{index}").into()
    }
}

/// Rewrites the keywords that mean something else in OpenAPI 3.0.
fn upgrade(schema: &mut Map<String, Value>) {
    if schema.get("nullable") == Some(&Value::Bool(true))
        && let Some(name @ Value::String(_)) = schema.get_mut("type")
        && name != "null"
    {
        *name = json!([name, "null"]);
    }
    for (exclusive, bound) in [
        ("exclusiveMinimum", "minimum"),
        ("exclusiveMaximum", "maximum"),
    ] {
        if let Some(&Value::Bool(excludes)) = schema.get(exclusive) {
            schema.remove(exclusive);
            let bound = schema.get(bound).filter(|_| excludes).cloned();
            schema.extend(bound.map(|bound| (exclusive.to_owned(), bound)));
        }
    }
}
