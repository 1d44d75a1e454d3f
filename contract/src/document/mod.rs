//! Reads bytes as JSON or YAML 1.2, within limits, into a tree that remembers where each value stands.
//!
//! The tree is a few flat arrays. It is several times faster to build than a `serde_json::Value`, and an alias
//! in it shares its anchor's nodes, so that an alias bomb costs no memory.

mod aliases;
mod indentation;
mod json;
mod node;
mod position;
mod scalar;
mod tree;
mod yaml;

use std::borrow::Cow;
use std::fmt;
use std::io::Read;

use flate2::read::MultiGzDecoder;

pub use self::aliases::JAVASCRIPT_ALIAS_LIMIT;
pub use self::node::{BrokenReference, Node, brief};
pub use self::position::Position;
pub use self::tree::NodeId;
use self::tree::Tree;
use self::yaml::Merges;

/// The most objects and arrays that may stand inside each other.
pub const MAX_DEPTH: usize = 120;
/// The most that YAML aliases, or references to path items, may add to a document, in bytes of JSON.
pub const MAX_EXPANSION_BYTES: usize = 16 * 1024 * 1024;
/// The most `$ref`s in a row, each of which leads only to the next.
pub const MAX_REFERENCE_HOPS: usize = 32;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// A JSON or YAML document, with the text that it was read from.
pub struct Document {
    text: String,
    is_utf16: bool,
    tree: Tree,
    /// Where each node starts in YAML text. For JSON that is found only when someone asks.
    offsets: Option<Vec<usize>>,
}

/// Why some bytes are no document.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    /// The bytes, or what they inflate to, are over this limit.
    #[error("more than {0} bytes")]
    TooLarge(usize),
    /// The bytes start as gzip, but do not inflate.
    #[error("broken gzip data ({0})")]
    Gzip(String),
    /// The bytes are neither UTF-8 nor UTF-16 with a byte order mark.
    #[error("text that is not UTF-8 at {0}")]
    Encoding(Position),
    /// There is nothing but white space and comments.
    #[error("no content")]
    Empty,
    /// JSON ends inside a value.
    #[error("JSON that is cut short at {0}")]
    CutShort(Position),
    /// The JSON has a syntax error, which the text names.
    #[error("malformed JSON at {1}: {0}")]
    Json(String, Position),
    /// The YAML has a syntax error, which the text names.
    #[error("malformed YAML at {1}: {0}")]
    Yaml(String, Position),
    /// Values are nested deeper than [`MAX_DEPTH`].
    #[error("nesting deeper than {MAX_DEPTH} levels at {0}")]
    TooDeep(Position),
    /// Aliases or references add more than [`MAX_EXPANSION_BYTES`].
    #[error("aliases or references that expand to more than {MAX_EXPANSION_BYTES} bytes at {0}")]
    Expansion(Position),
}

impl Document {
    /// `bytes` may be gzipped, and may be `limit` long after that is undone.
    pub fn parse(bytes: &[u8], limit: usize) -> Result<Self, Unreadable> {
        let (text, is_utf16) = decode(&inflate(bytes, limit)?)?;
        let (tree, offsets) = match text.trim_start().as_bytes() {
            [b'{' | b'[', rest @ ..] => match json::read(&text) {
                Ok(tree) => (tree, None),
                // YAML's flow style starts the same way. Text that is cut short or too deep gets no second try.
                Err(as_json @ Unreadable::Json(..)) => {
                    let meant_as_json = rest.trim_ascii_start().starts_with(b"\"");
                    yaml::read(&text, Merges::All)
                        .map_err(|as_yaml| if meant_as_json { as_json } else { as_yaml })?
                }
                Err(error) => return Err(error),
            },
            _ => yaml::read(&text, Merges::All)?,
        };
        Ok(Self {
            text,
            is_utf16,
            tree,
            offsets,
        })
    }

    /// The outermost value.
    pub fn root(&self) -> Node<'_> {
        self.node(NodeId::ROOT)
    }

    /// The node that gave `node_id`, which must be one of this document.
    pub fn node(&self, node_id: NodeId) -> Node<'_> {
        Node::new(&self.tree, node_id)
    }

    /// Whether the bytes were UTF-16, and not UTF-8.
    pub fn is_utf16(&self) -> bool {
        self.is_utf16
    }

    /// Whether the text starts with an indented key of YAML's block style.
    pub fn starts_with_indented_key(&self) -> bool {
        let content = self.text.trim_start();
        let before = &self.text[..self.text.len() - content.len()];
        before.ends_with(' ') && !content.starts_with(['{', '#'])
    }

    /// The first quoted text or flow collection with a line that YAML 1.2 wants indented further.
    pub fn under_indented(&self) -> Option<Node<'_>> {
        self.tree.under_indented.map(|node_id| self.node(node_id))
    }

    /// The first YAML anchor whose uses, counted through nesting, exceed [`JAVASCRIPT_ALIAS_LIMIT`].
    pub fn overused_anchor(&self) -> Option<Node<'_>> {
        let anchor = self.tree.overused_anchor?;
        Some(self.node(NodeId::keyless(anchor)))
    }

    /// The document as a reader of plain YAML 1.2 sees it, if that differs: see [`Node::is_merged`].
    /// Each of its marks also names a node of this document, at the same place in the text.
    pub fn without_merges(&self) -> Result<Option<Self>, Unreadable> {
        if self.tree.merged.is_empty() {
            return Ok(None);
        }
        let (tree, offsets) = yaml::read(&self.text, Merges::Declared)?;
        let text = self.text.clone();
        Ok(Some(Self {
            text,
            tree,
            offsets,
            ..*self
        }))
    }

    /// The members of JSON objects that a later member with the same key has replaced, each with that key.
    pub fn replaced(&self) -> impl Iterator<Item = Node<'_>> {
        self.tree.replaced.iter().map(|&node_id| self.node(node_id))
    }

    /// Where each node stands, found in one pass over the text. A member of an object stands at its key.
    pub fn positions(&self, node_ids: &[NodeId]) -> Vec<Position> {
        let Some(last) = node_ids.iter().map(|node_id| node_id.key).max() else {
            return Vec::new();
        };
        let starts: Cow<'_, [usize]> = match &self.offsets {
            Some(offsets) => offsets.into(),
            None => json::offsets(&self.text, last).into(),
        };
        let offsets: Vec<_> = node_ids
            .iter()
            .map(|node_id| starts[node_id.key as usize])
            .collect();
        position::from_offsets(&self.text, &offsets)
    }
}

impl Unreadable {
    /// Where in the text the fault is, or its start for a fault of the whole.
    pub fn position(&self) -> Position {
        match *self {
            Self::TooLarge(_) | Self::Gzip(_) | Self::Empty => Position::START,
            Self::Encoding(at) | Self::CutShort(at) | Self::TooDeep(at) | Self::Expansion(at) => at,
            Self::Json(_, at) | Self::Yaml(_, at) => at,
        }
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Document({} bytes)", self.text.len())
    }
}

/// Whether the bytes start as gzip data does.
pub fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(&GZIP_MAGIC)
}

fn inflate(bytes: &[u8], limit: usize) -> Result<Cow<'_, [u8]>, Unreadable> {
    let mut plain = Cow::Borrowed(bytes);
    if bytes.len() <= limit && is_gzip(bytes) {
        let mut inflated = Vec::new();
        let mut decoder = MultiGzDecoder::new(bytes).take(limit as u64 + 1);
        decoder
            .read_to_end(&mut inflated)
            .map_err(|error| Unreadable::Gzip(error.to_string()))?;
        plain = inflated.into();
    }
    if plain.len() > limit {
        Err(Unreadable::TooLarge(limit))
    } else {
        Ok(plain)
    }
}

/// The text, and whether a byte order mark made it UTF-16.
fn decode(bytes: &[u8]) -> Result<(String, bool), Unreadable> {
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    // UTF-16 with no byte order mark is well-formed UTF-8 that is full of NULs.
    let flaw = if malformed {
        text.find(char::REPLACEMENT_CHARACTER)
    } else {
        text.find('\0')
    };
    match flaw {
        Some(offset) => Err(Unreadable::Encoding(position::from_offset(&text, offset))),
        None => Ok((text.into_owned(), encoding != encoding_rs::UTF_8)),
    }
}
