//! An operation of a catalog, as it is written.

use std::borrow::Cow;

use crate::bailing::acc;
use crate::document::{Document, Node, NodeId};

/// BailingHub cuts a tool's name to this length.
pub const MAX_NAME_CHARS: usize = 64;

const METHODS: [&str; 8] = [
    "GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "TRACE",
];

/// A method of a path in `paths`, whether or not it is a tool.
#[derive(Clone, Copy)]
pub struct Operation<'a> {
    /// In upper case.
    pub method: &'static str,
    /// The member of `paths`, which may be a `$ref`.
    pub item: Node<'a>,
    /// The Operation Object.
    pub node: Node<'a>,
}

/// Names an operation without borrowing its document.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OperationId {
    method: &'static str,
    item: NodeId,
    node: NodeId,
}

impl<'a> Operation<'a> {
    /// A handle that tells this operation from all others of its catalog.
    pub fn node_id(self) -> OperationId {
        OperationId {
            method: self.method,
            item: self.item.node_id(),
            node: self.node.node_id(),
        }
    }

    /// The path as written, with its `{placeholders}`.
    pub fn path(self) -> &'a str {
        self.item.key()
    }

    /// The `operationId`, if it is a string that is not empty.
    pub fn id(self) -> Option<&'a str> {
        self.node
            .get("operationId")?
            .as_str()
            .filter(|id| !id.is_empty())
    }

    /// The `operationId`, or else the name that BailingHub derives from the method and the path.
    pub fn name(self) -> Cow<'a, str> {
        self.id().map(Cow::from).unwrap_or_else(|| {
            let words = self
                .path()
                .split(|character: char| !character.is_ascii_alphanumeric());
            let words: Vec<_> = [self.node.key()]
                .into_iter()
                .chain(words.filter(|word| !word.is_empty()))
                .collect();
            words.join("_").chars().take(MAX_NAME_CHARS).collect()
        })
    }

    /// The operation's `x-agent-capability`, valid or not.
    pub fn declaration(self) -> Option<Node<'a>> {
        self.node.get(acc::KEY)
    }

    /// Whether the operation sets `deprecated` to true, and so is no tool.
    pub fn is_deprecated(self) -> bool {
        self.node.says("deprecated")
    }

    /// Whether HTTP lets the method change something.
    pub fn is_write(self) -> bool {
        matches!(self.method, "POST" | "PUT" | "PATCH" | "DELETE")
    }

    /// Whether a call of the operation has a request body.
    pub(super) fn sends_body(self) -> bool {
        !matches!(self.method, "GET" | "HEAD")
    }
}

impl OperationId {
    pub(super) fn within(self, document: &Document) -> Operation<'_> {
        Operation {
            method: self.method,
            item: document.node(self.item),
            node: document.node(self.node),
        }
    }
}

/// The method that `name` spells, in any case.
fn method(name: &str) -> Option<&'static str> {
    METHODS
        .into_iter()
        .find(|method| method.eq_ignore_ascii_case(name))
}

pub(super) fn path_items(document: &Document) -> impl Iterator<Item = Node<'_>> {
    let paths = document.root().get("paths").into_iter();
    paths
        .flat_map(Node::members)
        .filter(|item| !item.key().starts_with("x-"))
}

pub(super) fn all(document: &Document) -> impl Iterator<Item = Operation<'_>> {
    path_items(document).flat_map(|item| {
        let referred = item
            .reference()
            .and_then(|_| item.resolve().ok())
            .into_iter()
            .flat_map(Node::members);
        let members = item
            .members()
            .chain(referred.filter(move |node| item.get(node.key()).is_none()));
        let objects = members.filter(|node| node.is_object());
        objects.filter_map(move |node| {
            Some(Operation {
                method: method(node.key())?,
                item,
                node,
            })
        })
    })
}
