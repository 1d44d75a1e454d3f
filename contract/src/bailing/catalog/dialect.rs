//! How OpenAPI 3.0 and its later versions differ on schemas.

use crate::document::Node;

/// The kind of schema that a catalog holds, which follows from its `openapi` version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// OpenAPI 3.0's own Schema Object.
    OpenApi30,
    /// JSON Schema 2020-12, from OpenAPI 3.1 on.
    JsonSchema,
}

impl Dialect {
    /// The dialect of the document with this root.
    pub fn from_root(root: Node<'_>) -> Self {
        let version = root.get("openapi").and_then(Node::as_str);
        match version.and_then(|version| version.split('.').nth(1)) {
            Some("0") => Self::OpenApi30,
            _ => Self::JsonSchema,
        }
    }

    /// The members of `schema` that count. OpenAPI 3.0 ignores the siblings of a `$ref`.
    pub fn keywords(self, schema: Node<'_>) -> impl Iterator<Item = Node<'_>> {
        let only_reference = self == Self::OpenApi30 && schema.reference().is_some();
        schema
            .members()
            .filter(move |member| !only_reference || member.key() == "$ref")
    }

    /// One of [`Self::keywords`], other than `$ref`.
    pub fn keyword<'a>(self, schema: Node<'a>, name: &str) -> Option<Node<'a>> {
        let counts = self == Self::JsonSchema || schema.reference().is_none();
        schema.get(name).filter(|_| counts)
    }
}
