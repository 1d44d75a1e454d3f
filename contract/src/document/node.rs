//! One value of a document.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use serde_json::{Number, Value};

use super::MAX_REFERENCE_HOPS;
use super::tree::{NodeId, Slot, Tree};

/// The most characters of a user's text that a message quotes.
const BRIEF_CHARS: usize = 200;

/// A value in a [`Document`](super::Document), together with its key. It is cheap to copy.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree,
    node_id: NodeId,
}

/// Why a `$ref` leads to no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BrokenReference {
    /// The `$ref` names another document, and none is ever fetched.
    #[error("points outside the document")]
    External,
    /// The document has nothing at that place.
    #[error("points at nothing")]
    Dangling,
    /// The `$ref`s go round in a circle, or are more than [`MAX_REFERENCE_HOPS`] in a row.
    #[error("leads only to more references: a cycle, or over {MAX_REFERENCE_HOPS} in a row")]
    Cycle,
}

/// `text`, cut to a length that fits in a message.
pub fn brief(text: &str) -> Cow<'_, str> {
    match text.char_indices().nth(BRIEF_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

impl<'a> Node<'a> {
    pub(super) fn new(tree: &'a Tree, node_id: NodeId) -> Self {
        Self { tree, node_id }
    }

    /// A handle from which [`Document::node`](super::Document::node) gives this node back.
    pub fn node_id(self) -> NodeId {
        self.node_id
    }

    /// A number for the value, which only a YAML anchor and its aliases share.
    pub fn identity(self) -> u32 {
        self.node_id.value
    }

    /// The key of a member of an object.
    #[inline]
    pub fn key(self) -> &'a str {
        self.tree.text(self.node_id.key).unwrap_or_default()
    }

    /// The member of an object with this key.
    #[inline(always)]
    pub fn get(self, key: &str) -> Option<Self> {
        self.tree
            .member(self.node_id.value, key)
            .map(|node_id| Self { node_id, ..self })
    }

    /// The members of an object; none for anything else.
    pub fn members(self) -> impl Iterator<Item = Self> {
        self.children().filter(move |_| self.is_object())
    }

    /// The items of an array; none for anything else.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.children().filter(move |_| self.is_array())
    }

    /// The members or the items.
    #[inline]
    pub fn children(self) -> impl ExactSizeIterator<Item = Self> {
        self.child_ids()
            .iter()
            .map(move |&node_id| Self { node_id, ..self })
    }

    /// The text, if this is a string.
    #[inline]
    pub fn as_str(self) -> Option<&'a str> {
        self.tree.text(self.node_id.value)
    }

    /// The value, if this is `true` or `false`.
    #[inline]
    pub fn as_bool(self) -> Option<bool> {
        if let Slot::Bool(value) = self.slot() {
            Some(*value)
        } else {
            None
        }
    }

    /// The value, if this is a number.
    #[inline]
    pub fn as_number(self) -> Option<&'a Number> {
        if let Slot::Number(number) = self.slot() {
            Some(number)
        } else {
            None
        }
    }

    /// Whether the member `key` is `true`.
    #[inline]
    pub fn says(self, key: &str) -> bool {
        self.get(key).and_then(Self::as_bool) == Some(true)
    }

    /// Whether this is `null`.
    #[inline]
    pub fn is_null(self) -> bool {
        matches!(self.slot(), Slot::Null)
    }

    /// Whether this is an object. See also [`Self::is_mapping`].
    #[inline]
    pub fn is_object(self) -> bool {
        matches!(self.slot(), Slot::Object(..))
    }

    /// Whether this is an array.
    #[inline]
    pub fn is_array(self) -> bool {
        matches!(self.slot(), Slot::Array(_))
    }

    /// An object, or `[]`, which is how PHP writes an empty one.
    #[inline]
    pub fn is_mapping(self) -> bool {
        self.is_object() || (self.is_array() && self.child_ids().is_empty())
    }

    /// Whether this is a YAML anchor that some alias uses. The alias itself comes later, and is not.
    pub fn is_used_anchor(self) -> bool {
        self.node_id.key <= self.node_id.value && self.tree.aliased.contains(&self.node_id.value)
    }

    /// Whether this object has a merge key that a reader of plain YAML 1.2 takes for an ordinary key.
    pub fn is_merged(self) -> bool {
        self.tree.merged.contains(&self.node_id.value)
    }

    /// The node at a JSON pointer below this one.
    pub fn pointer(self, pointer: &str) -> Option<Self> {
        let mut steps = pointer.split('/');
        steps.next().filter(|before| before.is_empty())?;
        steps.try_fold(self, |node, step| match node.is_array() {
            true => Some(Self {
                node_id: *node.child_ids().get(step.parse::<usize>().ok()?)?,
                ..self
            }),
            false if step.contains('~') => node.get(&step.replace("~1", "/").replace("~0", "~")),
            false => node.get(step),
        })
    }

    /// The text of this object's `$ref`.
    #[inline]
    pub fn reference(self) -> Option<&'a str> {
        self.get("$ref")?.as_str()
    }

    /// What this object's `$ref` points at: by JSON pointer, `$anchor` or `$id`.
    pub fn target(self) -> Option<Result<Self, BrokenReference>> {
        let reference = self.reference()?;
        let (base, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let named = |name: &str| {
            let node_id = NodeId::keyless(*self.tree.named.get(name)?);
            Some(Self { node_id, ..self })
        };
        let Some(resource) = base.is_empty().then(|| self.root()).or_else(|| named(base)) else {
            return Some(Err(BrokenReference::External));
        };
        let found = resource
            .pointer(&percent_decode_str(fragment).decode_utf8_lossy())
            .or_else(|| named(&reference[base.len()..]));
        Some(found.ok_or(BrokenReference::Dangling))
    }

    /// Whether there is a `$ref` anywhere in the document. Many catalogs have none, and need no search for one.
    pub fn document_has_references(self) -> bool {
        self.tree.has_references
    }

    /// The root of this node's document.
    pub fn root(self) -> Self {
        Self::new(self.tree, NodeId::ROOT)
    }

    /// This node, or the first that its `$ref`s lead to that has none.
    pub fn resolve(self) -> Result<Self, BrokenReference> {
        let mut node = self;
        for _ in 0..=MAX_REFERENCE_HOPS {
            let Some(target) = node.target() else {
                return Ok(node);
            };
            node = target?;
        }
        Err(BrokenReference::Cycle)
    }

    /// Roughly the length of this value as JSON.
    pub fn weight(self) -> usize {
        let keys: usize = self.members().map(|member| member.key().len()).sum();
        let children: usize = self.children().map(Self::weight).sum();
        "\"\",".len() + self.as_str().map_or(0, str::len) + keys + children
    }

    /// A copy of the value, with each YAML alias written out.
    pub fn to_value(self) -> Value {
        match self.slot() {
            Slot::Null => Value::Null,
            Slot::Bool(value) => Value::Bool(*value),
            Slot::Number(number) => Value::Number(number.clone()),
            Slot::String(_) => self.as_str().into(),
            Slot::Array(_) => self.children().map(Self::to_value).collect(),
            Slot::Object(..) => self
                .children()
                .map(|member| (member.key(), member.to_value()))
                .collect(),
        }
    }

    /// The value in a few words, for a message.
    pub fn describe(self) -> String {
        match self.slot() {
            Slot::Object(..) => "an object".to_owned(),
            Slot::Array(items) if !items.range().is_empty() => "an array".to_owned(),
            Slot::String(_) => {
                format!(
                    "the string {}",
                    Value::from(brief(self.as_str().unwrap_or_default()))
                )
            }
            _ => self.to_value().to_string(),
        }
    }

    #[inline]
    fn slot(self) -> &'a Slot {
        &self.tree.slots[self.node_id.value as usize]
    }

    #[inline]
    fn child_ids(self) -> &'a [NodeId] {
        match self.slot() {
            Slot::Array(span) | Slot::Object(span, _) => &self.tree.members[span.range()],
            _ => &[],
        }
    }
}
