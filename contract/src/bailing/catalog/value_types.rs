//! Infers the JSON types that a schema allows for a value, or for a property nested in that value.

use std::collections::HashMap;
use std::fmt;

use serde_json::Value;

use super::Dialect;
use crate::document::Node;

/// The maximum recursion depth through `$ref`, compositions and properties.
const MAX_DEPTH: usize = 128;

/// A set of JSON types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Types(u8);

/// The location of a value, relative to the value that a schema describes.
#[derive(Clone, Copy, Default)]
pub(crate) struct ValuePath<'a> {
    /// Property names joined with dots. Empty for the value itself.
    pub properties: &'a str,
    /// Selects the items of the array at `properties`.
    pub is_item: bool,
}

/// What a schema states about the value at a [`ValuePath`].
#[derive(Clone, Copy)]
pub(crate) struct Inferred {
    pub types: Types,
    pub is_declared: bool,
}

/// Infers types in one document. It caches each `$ref` target, so a shared schema is read once for each path.
pub(crate) struct TypeInference {
    dialect: Dialect,
    targets: HashMap<(u32, String, bool), Option<Inferred>>,
}

impl Types {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const STRING: Self = Self(1);
    pub(crate) const INTEGER: Self = Self(2);
    const FRACTION: Self = Self(4);
    pub(crate) const NUMBER: Self = Self::INTEGER.union(Self::FRACTION);
    pub(crate) const BOOLEAN: Self = Self(8);
    pub(crate) const ARRAY: Self = Self(16);
    pub(crate) const OBJECT: Self = Self(32);
    pub(crate) const NULL: Self = Self(64);
    pub(crate) const ANY: Self = Self(127);

    const NAMES: [(&str, Self); 7] = [
        ("string", Self::STRING),
        ("number", Self::NUMBER),
        ("integer", Self::INTEGER),
        ("boolean", Self::BOOLEAN),
        ("array", Self::ARRAY),
        ("object", Self::OBJECT),
        ("null", Self::NULL),
    ];

    /// The set that a `type` keyword names. An unknown name adds nothing.
    pub(crate) fn from_keyword(keyword: Node<'_>) -> Self {
        let names = keyword.items().chain([keyword]).filter_map(Node::as_str);
        names
            .filter_map(Self::from_name)
            .fold(Self::NONE, Self::union)
    }

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        let (_, types) = Self::NAMES.iter().find(|(known, _)| *known == name)?;
        Some(*types)
    }

    pub(crate) const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether the set has a type other than null, and each such type is in `allowed`.
    pub(crate) fn is_only(self, allowed: Self) -> bool {
        !Self::NULL.contains(self) && allowed.union(Self::NULL).contains(self)
    }

    pub(crate) fn admits(self, value: &Value) -> bool {
        self.contains(Self::from_value(value))
    }

    fn from_value(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(_) if value.as_f64().is_some_and(|it| it.fract() == 0.0) => Self::INTEGER,
            Value::Number(_) => Self::FRACTION,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }
}

impl fmt::Display for Types {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::ANY {
            return formatter.write_str("any");
        }
        let is_shown = |types| match types {
            Self::NUMBER => self.contains(Self::FRACTION),
            Self::INTEGER => self.contains(types) && !self.contains(Self::FRACTION),
            _ => self.contains(types),
        };
        let shown = Self::NAMES
            .into_iter()
            .filter(|(_, types)| is_shown(*types));
        formatter.write_str(&Vec::from_iter(shown.map(|(name, _)| name)).join(" or "))
    }
}

impl ValuePath<'_> {
    /// The type that the outermost value must have for the path to lead into it.
    fn get_container_type(self) -> Option<Types> {
        match self.properties {
            "" => self.is_item.then_some(Types::ARRAY),
            _ => Some(Types::OBJECT),
        }
    }
}

impl Inferred {
    pub const UNDECLARED: Self = Self {
        types: Types::ANY,
        is_declared: false,
    };
    const IMPOSSIBLE: Self = Self {
        types: Types::NONE,
        is_declared: false,
    };

    fn intersect(&mut self, other: Self) {
        self.types.0 &= other.types.0;
        self.is_declared |= other.is_declared;
    }
}

impl TypeInference {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            targets: HashMap::new(),
        }
    }

    /// `None` if the result depends on a `$ref` that does not resolve, or lies deeper than [`MAX_DEPTH`].
    pub fn infer(&mut self, schema: Node<'_>, path: ValuePath<'_>) -> Option<Inferred> {
        self.infer_composed(schema, path, 0)
    }

    fn infer_composed(
        &mut self,
        schema: Node<'_>,
        path: ValuePath<'_>,
        depth: usize,
    ) -> Option<Inferred> {
        let depth = Some(depth + 1).filter(|depth| *depth <= MAX_DEPTH)?;
        let mut inferred = self.infer_inline(schema, path, depth)?;
        for member in self.dialect.keywords(schema) {
            match member.key() {
                "$ref" if member.as_str().is_some() => {
                    inferred.intersect(self.infer_target(schema, path, depth)?);
                }
                "allOf" => {
                    for branch in member.items() {
                        inferred.intersect(self.infer_composed(branch, path, depth)?);
                    }
                }
                "anyOf" | "oneOf" if member.items().next().is_some() => {
                    inferred.intersect(self.infer_union(member, path, depth)?);
                }
                _ => {}
            }
        }
        if path.get_container_type().is_none() && schema.says("nullable") {
            inferred.types = inferred.types.union(Types::NULL);
        }
        Some(inferred)
    }

    /// Reads the keywords of `schema` other than `$ref` and the compositions.
    fn infer_inline(
        &mut self,
        schema: Node<'_>,
        path: ValuePath<'_>,
        depth: usize,
    ) -> Option<Inferred> {
        let dialect = self.dialect;
        let get_keyword = |name| dialect.keyword(schema, name);
        if !path.properties.is_empty() {
            let (name, properties) = path
                .properties
                .split_once('.')
                .unwrap_or((path.properties, ""));
            let is_closed =
                || get_keyword("additionalProperties").and_then(Node::as_bool) == Some(false);
            return match get_keyword("properties").and_then(|declared| declared.get(name)) {
                Some(property) => {
                    self.infer_composed(property, ValuePath { properties, ..path }, depth)
                }
                None if is_closed() => Some(Inferred::IMPOSSIBLE),
                None => Some(Inferred::UNDECLARED),
            };
        }
        if path.is_item {
            return match get_keyword("items").filter(|_| get_keyword("prefixItems").is_none()) {
                Some(items) => self.infer_composed(items, ValuePath::default(), depth),
                None => Some(Inferred::UNDECLARED),
            };
        }
        let get_type = |value: Node<'_>| Types::from_value(&value.to_value());
        let types = if let Some(keyword) = get_keyword("type") {
            Types::from_keyword(keyword)
        } else if let Some(value) = get_keyword("const") {
            get_type(value)
        } else if let Some(values) = get_keyword("enum") {
            values.items().map(get_type).fold(Types::NONE, Types::union)
        } else if get_keyword("properties").is_some() {
            Types::OBJECT
        } else if get_keyword("items").is_some() {
            Types::ARRAY
        } else if schema.as_bool() == Some(false) {
            Types::NONE
        } else {
            Types::ANY
        };
        Some(Inferred {
            types,
            is_declared: true,
        })
    }

    /// A branch that `path` cannot lead into, such as the null of an optional object, adds no type.
    fn infer_union(
        &mut self,
        branches: Node<'_>,
        path: ValuePath<'_>,
        depth: usize,
    ) -> Option<Inferred> {
        let mut union = Inferred::IMPOSSIBLE;
        for branch in branches.items() {
            if let Some(container) = path.get_container_type()
                && !self
                    .infer_composed(branch, ValuePath::default(), depth)?
                    .types
                    .contains(container)
            {
                continue;
            }
            let inferred = self.infer_composed(branch, path, depth)?;
            union.types = union.types.union(inferred.types);
            union.is_declared |= inferred.is_declared;
        }
        Some(union)
    }

    fn infer_target(
        &mut self,
        schema: Node<'_>,
        path: ValuePath<'_>,
        depth: usize,
    ) -> Option<Inferred> {
        let target = schema.target()?.ok()?;
        let key = (target.identity(), path.properties.to_owned(), path.is_item);
        if let Some(&cached) = self.targets.get(&key) {
            return cached;
        }
        target.resolve().ok()?;
        // A composition that includes itself adds no constraint.
        self.targets.insert(key.clone(), Some(Inferred::UNDECLARED));
        let inferred = self.infer_composed(target, path, depth);
        self.targets.insert(key, inferred);
        inferred
    }
}
