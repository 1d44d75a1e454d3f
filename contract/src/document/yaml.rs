//! Fills a tree from YAML 1.2 text, with the core schema and merge keys.

use std::collections::{HashMap, HashSet};

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, StrInput, StructureStyle};

use super::aliases::{AliasCounter, Start};
use super::indentation::is_under_indented;
use super::scalar::typed;
use super::tree::{Id, Tree};
use super::{MAX_DEPTH, MAX_EXPANSION_BYTES, Node, NodeId, Position, Unreadable, brief, position};

/// Which `<<` keys merge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Merges {
    All,
    /// Only those with a `!!merge` tag, or under a `%YAML 1.1` directive.
    Declared,
}

/// The tree, and where each of its nodes starts.
pub(super) fn read(text: &str, merges: Merges) -> Result<(Tree, Option<Vec<usize>>), Unreadable> {
    let parser =
        Parser::new_from_str_with_options(text, granit_parser::options! { emit_comments: false });
    let (tree, (offsets, anchors)) = (Tree::for_text(text.len()), Default::default());
    let mut reader = Reader {
        text,
        parser,
        tree,
        offsets,
        anchors,
        offset: 0,
        end: 0,
        flow_depth: 0,
        expansion: 0,
        merges,
        is_yaml_1_1: false,
        aliases: AliasCounter::default(),
    };
    let first = reader.next()?.ok_or(Unreadable::Empty)?;
    reader.value(first, 0)?;
    reader.tree.overused_anchor = reader.aliases.overused;
    match reader.next()? {
        Some(_) => Err(reader.malformed("a second document")),
        None => Ok((reader.tree, Some(reader.offsets))),
    }
}

struct Reader<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    tree: Tree,
    offsets: Vec<usize>,
    /// The anchors whose nodes are complete.
    anchors: HashMap<usize, Id>,
    /// Where the latest event starts.
    offset: usize,
    /// Where the latest event ends.
    end: usize,
    /// How many flow collections are open.
    flow_depth: usize,
    expansion: usize,
    merges: Merges,
    is_yaml_1_1: bool,
    aliases: AliasCounter,
}

impl<'a> Reader<'a> {
    /// The next event that is part of a value.
    fn next(&mut self) -> Result<Option<Event<'a>>, Unreadable> {
        while let Some(parsed) = self.parser.next() {
            let (event, span) = parsed.map_err(|error| {
                self.offset = error.marker().byte_offset().unwrap_or(self.offset);
                match error.kind() {
                    ErrorKind::RecursionLimitExceeded => Unreadable::TooDeep(self.position()),
                    _ => self.malformed(&error.info()),
                }
            })?;
            self.offset = span.start.byte_offset().unwrap_or(self.offset);
            self.end = span.end.byte_offset().unwrap_or(self.offset);
            if let Event::DocumentStart {
                version: Some(version),
                ..
            } = &event
            {
                self.is_yaml_1_1 = version.minor == 1;
            }
            if event.is_node()
                || matches!(event, Event::SequenceEnd { .. } | Event::MappingEnd { .. })
            {
                return Ok(Some(event));
            }
        }
        Ok(None)
    }

    /// The start of the next child of the open collection.
    fn next_child(&mut self) -> Result<Option<Event<'a>>, Unreadable> {
        Ok(self.next()?.filter(Event::is_node))
    }

    fn value(&mut self, event: Event<'a>, depth: usize) -> Result<Id, Unreadable> {
        if let Some(anchor) = event.alias_id() {
            let id = self.alias(anchor, depth)?;
            self.aliases.add_alias(id);
            return Ok(id);
        }
        self.offsets.push(self.offset);
        let start = self.aliases.start();
        if event.scalar().is_some() {
            self.aliases.add_scalar();
        }
        let id = match &event {
            Event::Scalar {
                value, style, tag, ..
            } => match typed(value, *style, tag.as_deref()) {
                Some(slot) => self.tree.add(slot),
                None => self.tree.add_string(value),
            },
            _ if depth == MAX_DEPTH => return Err(Unreadable::TooDeep(self.position())),
            _ => self.collection(&event, depth + 1)?,
        };
        self.note_anchor(&event, id, start);
        Ok(id)
    }

    fn note_anchor(&mut self, event: &Event<'a>, id: Id, start: Start) {
        if let Some(anchor) = event.anchor_id() {
            self.anchors.insert(anchor, id);
            self.aliases.add_anchor(id, start);
        }
    }

    fn alias(&mut self, anchor: usize, depth: usize) -> Result<Id, Unreadable> {
        let id = *self
            .anchors
            .get(&anchor)
            .ok_or_else(|| self.malformed("an alias inside its own anchor"))?;
        // The limit on the sum also bounds the time that these two walks take.
        self.expansion += self.node(id).weight();
        if self.expansion > MAX_EXPANSION_BYTES {
            return Err(Unreadable::Expansion(self.position()));
        }
        if depth + height(self.node(id)) > MAX_DEPTH {
            return Err(Unreadable::TooDeep(self.position()));
        }
        self.tree.aliased.insert(id);
        Ok(id)
    }

    fn collection(&mut self, event: &Event<'a>, depth: usize) -> Result<Id, Unreadable> {
        let is_flow = collection_style(event) == Some(StructureStyle::Flow);
        self.flow_depth += usize::from(is_flow);
        let id = match event {
            Event::SequenceStart { .. } => self.sequence(depth)?,
            _ => self.mapping(depth)?,
        };
        self.flow_depth -= usize::from(is_flow);
        Ok(id)
    }

    /// Where the value of the latest event starts, unless it is a block collection, which has no start of its own.
    fn inline_start(&self, event: &Event<'a>) -> Option<usize> {
        (collection_style(event) != Some(StructureStyle::Block)).then_some(self.offset)
    }

    /// Notes the member that has just ended, whose value began at `start`, if it is under-indented.
    fn check_indentation(&mut self, member: NodeId, start: Option<usize>) {
        let Some(start) = start.filter(|_| self.flow_depth == 0) else {
            return;
        };
        let key = (member.key != member.value).then(|| self.offsets[member.key as usize]);
        if is_under_indented(self.text, key, start..self.end) {
            self.tree.under_indented.get_or_insert(member);
        }
    }

    fn sequence(&mut self, depth: usize) -> Result<Id, Unreadable> {
        let array = self.tree.open();
        while let Some(event) = self.next_child()? {
            let start = self.inline_start(&event);
            let item = NodeId::keyless(self.value(event, depth)?);
            self.check_indentation(item, start);
            self.tree.add_member(item);
        }
        Ok(self.tree.close_array(array))
    }

    fn mapping(&mut self, depth: usize) -> Result<Id, Unreadable> {
        let object = self.tree.open();
        let (mut own, mut inherited) = (Vec::new(), Vec::new());
        while let Some(event) = self.next_child()? {
            let is_merge_key = matches!(event.scalar(), Some(("<<", ScalarStyle::Plain { .. })));
            let is_declared = is_merge_key
                && (self.is_yaml_1_1 || matches!(event, Event::Scalar { tag: Some(_), .. }));
            let merges = is_declared || (is_merge_key && self.merges == Merges::All);
            if merges && !is_declared {
                self.tree.merged.insert(object.id);
            }
            let key = self.key(&event, depth)?;
            let event = self
                .next_child()?
                .ok_or_else(|| self.malformed("a key with no value"))?;
            let start = self.inline_start(&event);
            let value = match event.alias_id().filter(|_| is_declared) {
                // JavaScript's count leaves out an alias that it merges.
                Some(anchor) => self.alias(anchor, depth)?,
                None => self.value(event, depth)?,
            };
            self.check_indentation(NodeId { key, value }, start);
            match merges {
                true => inherited.extend(self.merge_sources(value)?),
                false => own.push(NodeId { key, value }),
            }
        }
        if !inherited.is_empty() {
            // A mapping's own keys win, then those of the earlier source.
            let mut keys: HashSet<_> = own
                .iter()
                .map(|member| self.tree.text(member.key))
                .collect();
            inherited.retain(|member| keys.insert(self.tree.text(member.key)));
        }
        own.into_iter()
            .chain(inherited)
            .for_each(|member| self.tree.add_member(member));
        let id = self.tree.close_object(object);
        match self.tree.replaced.pop() {
            Some(repeated) => Err(self.repeated(id, repeated)),
            None => Ok(id),
        }
    }

    /// A key is its text, so that `200:` is the `"200"` of JSON.
    fn key(&mut self, event: &Event<'a>, depth: usize) -> Result<Id, Unreadable> {
        let aliased = event
            .alias_id()
            .map(|anchor| self.alias(anchor, depth))
            .transpose()?;
        if let Some(id) = aliased.filter(|&id| self.tree.text(id).is_some()) {
            return Ok(id);
        }
        let (text, style) = event
            .scalar()
            .ok_or_else(|| self.malformed("a key that is not text"))?;
        // YAML would make a comment in JSON part of the next key, and that member would silently be lost.
        let is_comment = (text.starts_with("//") || text.starts_with("/*")) && text.contains(' ');
        if is_comment && matches!(style, ScalarStyle::Plain { .. }) {
            return Err(self.malformed("a comment in the style of JavaScript"));
        }
        self.offsets.push(self.offset);
        let (id, start) = (self.tree.add_string(text), self.aliases.start());
        self.aliases.add_scalar();
        self.note_anchor(event, id, start);
        Ok(id)
    }

    fn merge_sources(&self, value: Id) -> Result<Vec<NodeId>, Unreadable> {
        let value = self.node(value);
        let sources: Vec<_> = if value.is_array() {
            value.items().collect()
        } else {
            vec![value]
        };
        if !sources.iter().all(|source| source.is_object()) {
            return Err(self.malformed("a merge key whose value is not a mapping"));
        }
        Ok(sources
            .into_iter()
            .flat_map(Node::members)
            .map(Node::node_id)
            .collect())
    }

    fn repeated(&mut self, object: Id, earlier: NodeId) -> Unreadable {
        let key = self.tree.text(earlier.key).unwrap_or_default();
        let later = self.tree.member(object, key).unwrap_or(earlier);
        self.offset = self.offsets[later.key as usize];
        self.malformed(&format!("the key {:?} is repeated", brief(key)))
    }

    fn node(&self, id: Id) -> Node<'_> {
        Node::new(&self.tree, NodeId::keyless(id))
    }

    fn position(&self) -> Position {
        position::from_offset(self.text, self.offset)
    }

    fn malformed(&self, message: &str) -> Unreadable {
        Unreadable::Yaml(message.to_owned(), self.position())
    }
}

fn collection_style(event: &Event<'_>) -> Option<StructureStyle> {
    match event {
        Event::SequenceStart { style, .. } | Event::MappingStart { style, .. } => Some(*style),
        _ => None,
    }
}

fn height(node: Node<'_>) -> usize {
    usize::from(node.is_object() || node.is_array())
        + node.children().map(height).max().unwrap_or(0)
}
