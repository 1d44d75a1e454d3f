//! Finds what keeps a schema from compiling: a misused keyword, or a local `$ref` that leads nowhere.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use hubspec_contract::bailing::catalog::{Dialect, subschemas};
use hubspec_contract::document::{BrokenReference, Node};

/// The most faults that are told of one schema and the schemas written inside it.
const FAULTS_IN_A_SCHEMA: usize = 20;

pub(super) struct Fault<'a> {
    pub at: Node<'a>,
    /// The name of the nearest property or shared schema. It is empty at the top of an input's schema.
    pub owner: &'a str,
    pub kind: FaultKind,
}

pub(super) enum FaultKind {
    Reference(BrokenReference),
    /// What the keyword must be.
    Keyword(String),
    NoSchema,
    /// `[]` in place of `{}`, as PHP writes it.
    EmptyArray,
}

/// The faults of the schemas that were added, and of all that they refer to. A shared schema is read once,
/// however many tools use it.
pub(super) struct SchemaFaults<'a> {
    dialect: Dialect,
    /// By the identity of an added schema, or of the target of a `$ref`.
    faults: HashMap<u32, Vec<Fault<'a>>>,
    /// For each schema that refers to a faulty one, through any number of `$ref`s, one such.
    reaches: HashMap<u32, u32>,
    /// Each target of a `$ref`, with the schema that holds the `$ref`.
    references: Vec<(u32, u32)>,
    waiting: Vec<(Node<'a>, &'a str)>,
    visited: HashSet<u32>,
}

impl<'a> SchemaFaults<'a> {
    pub fn new(root: Node<'a>) -> Self {
        Self {
            dialect: Dialect::from_root(root),
            faults: HashMap::new(),
            reaches: HashMap::new(),
            references: Vec::new(),
            waiting: Vec::new(),
            visited: HashSet::new(),
        }
    }

    pub fn add(&mut self, schema: Node<'a>) {
        self.waiting.push((schema, ""));
        while let Some((schema, owner)) = self.waiting.pop() {
            // Only a `$ref` makes one schema be met without bound: aliases have a limit of their own.
            if !schema.document_has_references() || self.visited.insert(schema.identity()) {
                self.read(schema.identity(), schema, owner);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.faults.is_empty()
    }

    /// The faults in one of the added schemas, then those of one shared schema that it leads to.
    pub fn within(&self, schema: Node<'a>) -> impl Iterator<Item = &Fault<'a>> {
        let own = schema.identity();
        let reached = self.reaches.get(&own).filter(|&&reached| reached != own);
        let both = [
            self.faults.get(&own),
            reached.and_then(|reached| self.faults.get(reached)),
        ];
        both.into_iter().flatten().flatten()
    }

    fn read(&mut self, top: u32, schema: Node<'a>, owner: &'a str) {
        if !schema.is_mapping() && schema.as_bool().is_none() {
            return self.note(top, schema, owner, FaultKind::NoSchema);
        }
        if schema.is_array() {
            return self.note(top, schema, owner, FaultKind::EmptyArray);
        }
        for member in self.dialect.keywords(schema) {
            if let Some(expected) = self.dialect.misused_keyword(member) {
                self.note(top, member, owner, FaultKind::Keyword(expected));
                continue;
            }
            match member.key() {
                "$ref" => self.follow(top, schema, owner),
                // A definition counts only where a `$ref` names it.
                "$defs" | "definitions" => {}
                _ if member.is_array() && subschemas::expects_object(member.key()) => {
                    self.note(top, member, owner, FaultKind::EmptyArray);
                }
                keyword => {
                    for child in subschemas::under(member) {
                        let owner = if keyword == "properties" {
                            child.key()
                        } else {
                            owner
                        };
                        self.read(top, child, owner);
                    }
                }
            }
        }
    }

    fn follow(&mut self, top: u32, schema: Node<'a>, owner: &'a str) {
        match (schema.resolve(), schema.target()) {
            (Err(why @ (BrokenReference::Dangling | BrokenReference::Cycle)), _) => {
                self.note(top, schema, owner, FaultKind::Reference(why));
            }
            (_, Some(Ok(target))) => {
                self.references.push((target.identity(), top));
                self.waiting.push((target, target.key()));
            }
            _ => {}
        }
    }

    fn note(&mut self, top: u32, at: Node<'a>, owner: &'a str, kind: FaultKind) {
        let faults = self.faults.entry(top).or_default();
        if faults.len() < FAULTS_IN_A_SCHEMA {
            faults.push(Fault { at, owner, kind });
        }
    }

    /// Goes back along the `$ref`s from each faulty schema. [`Self::within`] needs that, after the last one is added.
    pub fn tell_referrers(&mut self) {
        self.references.sort_unstable();
        let mut waiting: Vec<_> = self.faults.keys().map(|&faulty| (faulty, faulty)).collect();
        waiting.sort_unstable();
        while let Some((schema, faulty)) = waiting.pop() {
            let first = self
                .references
                .partition_point(|&(target, _)| target < schema);
            let referrers = self.references[first..]
                .iter()
                .take_while(|&&(target, _)| target == schema);
            for &(_, referrer) in referrers {
                if let Entry::Vacant(unknown) = self.reaches.entry(referrer) {
                    unknown.insert(faulty);
                    waiting.push((referrer, faulty));
                }
            }
        }
    }
}
