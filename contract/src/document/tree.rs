//! The flat storage of a document, and how the two readers fill it.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde_json::Number;

/// Nodes, keys included, are numbered in the order of the text.
pub(super) type Id = u32;

/// An object with more members than this gets an index, so that look-ups in it stay cheap.
const SCANNED_MEMBERS: usize = 16;
/// A text of at most this length is likely to be a keyword, which a catalog repeats thousands of times.
const KEYWORD_BYTES: usize = 24;

#[derive(Default)]
pub(super) struct Tree {
    pub slots: Vec<Slot>,
    pub members: Vec<NodeId>,
    /// The [`tag`] of the key of each of `members`, which spares comparing most keys.
    tags: Vec<u8>,
    pub replaced: Vec<NodeId>,
    /// The nodes that a YAML alias names.
    pub aliased: HashSet<Id>,
    /// The first YAML value that goes on over a line with too little indentation.
    pub under_indented: Option<NodeId>,
    /// The first anchor that JavaScript's `yaml` package finds to be used too often.
    pub overused_anchor: Option<Id>,
    /// The objects with a merge key that has neither a `!!merge` tag nor a `%YAML 1.1` directive.
    pub merged: HashSet<Id>,
    /// Whether any key is `$ref`.
    pub has_references: bool,
    /// The objects with an `$id`, under it, and those with an `$anchor`, under `#` and it.
    pub named: HashMap<String, Id>,
    strings: String,
    /// The latest short text with each [`tag`]. Its repeats share it, so look-ups find it in the processor's cache.
    keywords: Vec<Span>,
    indexes: HashMap<Id, HashMap<Box<str>, usize>>,
    /// The members of the objects and arrays that are still open.
    pending: Vec<NodeId>,
}

pub(super) enum Slot {
    Null,
    Bool(bool),
    Number(Number),
    /// A range of `strings`.
    String(Span),
    /// A range of `members`.
    Array(Span),
    /// A range of `members`, and the [`bit`] of each key. Most look-ups find nothing, and read only those bits.
    Object(Span, u32),
}

/// A range in half the room, which keeps a slot at 16 bytes. The limits on a document keep it within 32 bits.
#[derive(Clone, Copy)]
pub(super) struct Span(u32, u32);

/// An object or array that is being read.
pub(super) struct Open {
    pub id: Id,
    first: usize,
}

/// Names a node without borrowing its document.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId {
    /// The node's key, or the node itself where it has none.
    pub(super) key: Id,
    pub(super) value: Id,
}

impl NodeId {
    pub(super) const ROOT: Self = Self::keyless(0);

    pub(super) const fn keyless(value: Id) -> Self {
        Self { key: value, value }
    }
}

impl Span {
    fn from_range(range: Range<usize>) -> Self {
        Self(range.start as u32, range.end as u32)
    }

    pub fn range(self) -> Range<usize> {
        self.0 as usize..self.1 as usize
    }
}

impl Tree {
    /// With room for a usual document of this length. Growing would copy all of it, and unused room costs nothing.
    pub fn for_text(length: usize) -> Self {
        Self {
            slots: Vec::with_capacity(length / 8),
            members: Vec::with_capacity(length / 16),
            tags: Vec::with_capacity(length / 16),
            strings: String::with_capacity(length),
            keywords: vec![Span(0, 0); 1 << u8::BITS],
            ..Self::default()
        }
    }

    pub fn add(&mut self, slot: Slot) -> Id {
        self.slots.push(slot);
        (self.slots.len() - 1) as Id
    }

    pub fn add_string(&mut self, text: &str) -> Id {
        let latest = &mut self.keywords[usize::from(tag(text))];
        let mut span = *latest;
        if self.strings.as_bytes()[span.range()] != *text.as_bytes() {
            let start = self.strings.len();
            self.strings.push_str(text);
            span = Span::from_range(start..self.strings.len());
            if text.len() <= KEYWORD_BYTES {
                *latest = span;
            }
        }
        self.add(Slot::String(span))
    }

    pub fn open(&mut self) -> Open {
        Open {
            id: self.add(Slot::Null),
            first: self.pending.len(),
        }
    }

    /// Adds to the object or array that was opened last.
    pub fn add_member(&mut self, member: NodeId) {
        self.pending.push(member);
    }

    pub fn close_array(&mut self, Open { id, first }: Open) -> Id {
        let start = self.members.len();
        self.members.extend(self.pending.drain(first..));
        self.tags.resize(self.members.len(), 0);
        self.slots[id as usize] = Slot::Array(Span::from_range(start..self.members.len()));
        id
    }

    /// Of members with one key, the last takes the place of the first, as in JavaScript.
    pub fn close_object(&mut self, Open { id, first }: Open) -> Id {
        let start = self.members.len();
        let mut index = (self.pending.len() - first > SCANNED_MEMBERS).then(HashMap::new);
        let mut bits = 0;
        for position in first..self.pending.len() {
            let (member, end) = (self.pending[position], self.members.len());
            let key = self.text(member.key).unwrap_or_default();
            let (tag, refers) = (tag(key), key == "$ref");
            let name = match key {
                "$anchor" => self.text(member.value).map(|name| format!("#{name}")),
                "$id" => self.text(member.value).map(str::to_owned),
                _ => None,
            };
            let item_index = match &mut index {
                Some(index) => *index.entry(key.into()).or_insert(end),
                None if bits & bit(tag) == 0 => end,
                None => self.scan(start..end, key, tag).unwrap_or(end),
            };
            bits |= bit(tag);
            self.has_references |= refers;
            if let Some(name) = name {
                self.named.entry(name).or_insert(id);
            }
            match self.members.get_mut(item_index) {
                Some(earlier) => self.replaced.push(std::mem::replace(earlier, member)),
                None => {
                    self.members.push(member);
                    self.tags.push(tag);
                }
            }
        }
        self.pending.truncate(first);
        self.indexes.extend(index.map(|index| (id, index)));
        self.slots[id as usize] = Slot::Object(Span::from_range(start..self.members.len()), bits);
        id
    }

    #[inline]
    pub fn text(&self, id: Id) -> Option<&str> {
        match &self.slots[id as usize] {
            Slot::String(span) => Some(&self.strings[span.range()]),
            _ => None,
        }
    }

    /// This is inlined so that the compiler works out a constant key's tag, and compares the key without a call.
    #[inline(always)]
    pub fn member(&self, object: Id, key: &str) -> Option<NodeId> {
        let tag = tag(key);
        let indices = match self.slots[object as usize] {
            Slot::Object(span, bits) if bits & bit(tag) != 0 => span.range(),
            _ => return None,
        };
        let index = match indices.len() > SCANNED_MEMBERS {
            true => self.look_up(object, key)?,
            false => self.scan(indices, key, tag)?,
        };
        Some(self.members[index])
    }

    #[inline(never)]
    fn look_up(&self, object: Id, key: &str) -> Option<usize> {
        self.indexes.get(&object)?.get(key).copied()
    }

    #[inline(always)]
    fn scan(&self, indices: Range<usize>, key: &str, expected: u8) -> Option<usize> {
        // A plain loop over bytes: an iterator's `find` is not inlined here, and slicing a string checks more.
        for (index, &tag) in (indices.start..).zip(&self.tags[indices]) {
            if tag == expected
                && let Slot::String(span) = self.slots[self.members[index].key as usize]
                && self.strings.as_bytes()[span.range()] == *key.as_bytes()
            {
                return Some(index);
            }
        }
        None
    }
}

/// One of 32 bits, by which an object notes the tags of its keys.
#[inline]
fn bit(tag: u8) -> u32 {
    1 << (tag % 32)
}

/// One byte that tells most keys apart.
#[inline]
fn tag(key: &str) -> u8 {
    key.bytes()
        .next()
        .unwrap_or_default()
        .wrapping_mul(7)
        .wrapping_add(key.len() as u8)
}
