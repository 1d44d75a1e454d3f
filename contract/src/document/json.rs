//! Fills a tree from JSON text.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Number;
use serde_json::error::Category;

use super::tree::{Id, Slot, Tree};
use super::{MAX_DEPTH, NodeId, Unreadable, position};

pub(super) fn read(text: &str) -> Result<Tree, Unreadable> {
    parse(text).or_else(|error| parse(&without_lone_surrogates(text).ok_or(error)?))
}

/// JSON allows half of a surrogate pair, as when a text was cut inside an emoji, and a Rust string cannot hold
/// one. Each becomes `\ufffd`, which has the same length. `None` when there is none.
fn without_lone_surrogates(text: &str) -> Option<String> {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut next) = (None, 0);
    for (at, _) in text.match_indices('\\') {
        if at < next {
            continue;
        }
        next = at + 2;
        match (unit(at), unit(at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => next = at + 12,
            (Some(0xd800..=0xdfff), _) => {
                let mended = mended.get_or_insert_with(|| text.to_owned());
                mended.replace_range(at + 2..at + 6, "fffd");
            }
            _ => {}
        }
    }
    mended
}

fn parse(text: &str) -> Result<Tree, Unreadable> {
    let mut tree = Tree::for_text(text.len());
    let mut parser = serde_json::Deserializer::from_str(text);
    let parsed = Reader {
        tree: &mut tree,
        depth: 0,
    }
    .deserialize(&mut parser)
    .and_then(|_| parser.end());
    parsed
        .map(|()| tree)
        .map_err(|error| unreadable(text, &error))
}

/// Where the values and keys of well-formed JSON start, in the order of the tree's nodes, as far as `last`.
pub(super) fn offsets(text: &str, last: Id) -> Vec<usize> {
    let count = last as usize + 1;
    let (mut offsets, mut expecting) = (Vec::with_capacity(count), true);
    let mut bytes = text.bytes().enumerate();
    while offsets.len() < count
        && let Some((offset, byte)) = bytes.next()
    {
        if expecting && !matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b',' | b']' | b'}') {
            offsets.push(offset);
            expecting = false;
        }
        match byte {
            b'{' | b'[' | b',' | b':' => expecting = true,
            b'"' => {
                while let Some((_, b'\\')) = bytes.find(|(_, byte)| matches!(byte, b'"' | b'\\')) {
                    bytes.next();
                }
            }
            _ => {}
        }
    }
    offsets
}

fn unreadable(text: &str, error: &serde_json::Error) -> Unreadable {
    // serde_json counts columns in bytes.
    let line_start: usize = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1))
        .map(str::len)
        .sum();
    let at = position::from_offset(text, line_start + error.column().saturating_sub(1));
    match error.classify() {
        Category::Eof => Unreadable::CutShort(at),
        Category::Data => Unreadable::TooDeep(at),
        Category::Syntax | Category::Io => {
            let message = error.to_string();
            Unreadable::Json(
                message
                    .split(" at line ")
                    .next()
                    .unwrap_or_default()
                    .to_owned(),
                at,
            )
        }
    }
}

struct Reader<'a> {
    tree: &'a mut Tree,
    depth: usize,
}

impl Reader<'_> {
    fn child(&mut self) -> Reader<'_> {
        Reader {
            tree: self.tree,
            depth: self.depth + 1,
        }
    }

    fn check_depth<E: Error>(&self) -> Result<(), E> {
        if self.depth < MAX_DEPTH {
            Ok(())
        } else {
            Err(E::custom("too deep"))
        }
    }
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = Id;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Id, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Reader<'_> {
    type Value = Id;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any JSON value")
    }

    fn visit_unit<E>(self) -> Result<Id, E> {
        Ok(self.tree.add(Slot::Null))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Id, E> {
        Ok(self.tree.add(Slot::Bool(value)))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Id, E> {
        Ok(self.tree.add(Slot::Number(value.into())))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Id, E> {
        Ok(self.tree.add(Slot::Number(value.into())))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Id, E> {
        Ok(self
            .tree
            .add(Number::from_f64(value).map_or(Slot::Null, Slot::Number)))
    }

    fn visit_str<E>(self, value: &str) -> Result<Id, E> {
        Ok(self.tree.add_string(value))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Id, A::Error> {
        self.check_depth()?;
        let array = self.tree.open();
        while let Some(item) = items.next_element_seed(self.child())? {
            self.tree.add_member(NodeId::keyless(item));
        }
        Ok(self.tree.close_array(array))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Id, A::Error> {
        self.check_depth()?;
        let object = self.tree.open();
        while let Some(key) = members.next_key_seed(self.child())? {
            let value = members.next_value_seed(self.child())?;
            self.tree.add_member(NodeId { key, value });
        }
        Ok(self.tree.close_object(object))
    }
}
