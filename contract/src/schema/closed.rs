//! Whether a schema is closed: nowhere does it let in a property that it does not name.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::references::References;
use super::{children, listed};
use crate::document::MAX_DEPTH;

/// The most schemas of one value that are asked whether they close a property for each other.
const MAX_PEERS: usize = 64;

/// The JSON pointers of the subschemas that admit an object and do not set `additionalProperties` or
/// `unevaluatedProperties` to false, themselves or through `$ref` or composition. None means closed.
pub fn open_subschemas(schema: &Value) -> Vec<String> {
    let (closed, visited, open) = Default::default();
    let mut search = Search {
        references: References::from_root(schema),
        closed,
        visited,
        open,
        referred: Vec::new(),
    };
    search.value(schema, "", &[]);
    // A `$ref` may also point where no keyword of JSON Schema leads.
    while let Some((pointer, target)) = search.referred.pop() {
        search.inside(target, &pointer, &[]);
    }
    search.open
}

struct Search<'a> {
    references: References<'a>,
    closed: HashMap<*const Value, bool>,
    visited: HashSet<*const Value>,
    referred: Vec<(String, &'a Value)>,
    open: Vec<String>,
}

impl<'a> Search<'a> {
    /// `schema` describes a value, and so do its `peers`: any one of them can close it.
    fn value(&mut self, schema: &'a Value, pointer: &str, peers: &[&'a Value]) {
        if !peers
            .iter()
            .chain([&schema])
            .any(|schema| self.is_closed(schema, 0))
        {
            self.open.push(pointer.to_owned());
        }
        self.inside(schema, pointer, peers);
    }

    fn inside(&mut self, schema: &'a Value, pointer: &str, peers: &[&'a Value]) {
        if !self.visited.insert(schema) {
            return;
        }
        if let Some(target) = self.references.target(schema) {
            let written = schema["$ref"]
                .as_str()
                .and_then(|reference| reference.strip_prefix('#'));
            self.referred
                .push((written.unwrap_or(pointer).to_owned(), target));
        }
        let peers = self.with_conjuncts(schema, peers);
        for (keyword, step, child) in children(schema) {
            let pointer = format!("{pointer}{step}");
            match keyword {
                "properties" | "patternProperties" | "items" | "prefixItems" => {
                    let same_location: Vec<_> = peers
                        .iter()
                        .filter_map(|peer| peer.pointer(&step))
                        .collect();
                    self.value(child, &pointer, &same_location);
                }
                "$defs" | "definitions" => self.value(child, &pointer, &[]),
                "allOf" | "anyOf" | "oneOf" | "then" | "else" | "dependentSchemas" => {
                    self.inside(child, &pointer, &peers)
                }
                _ => {}
            }
        }
    }

    /// `schema`, its `peers`, and all that must hold with them through `$ref` and `allOf`.
    fn with_conjuncts(&self, schema: &'a Value, peers: &[&'a Value]) -> Vec<&'a Value> {
        let (mut all, mut seen) = (Vec::new(), HashSet::<*const Value>::new());
        let mut waiting = [peers, &[schema]].concat();
        while let Some(next) = waiting.pop().filter(|_| all.len() < MAX_PEERS) {
            if seen.insert(next) {
                all.push(next);
                waiting.extend(
                    listed(next, "allOf")
                        .iter()
                        .take(MAX_PEERS)
                        .chain(self.references.target(next)),
                );
            }
        }
        all
    }

    /// A schema that admits no object counts as closed.
    fn is_closed(&mut self, schema: &'a Value, depth: usize) -> bool {
        if let Some(&known) = self.closed.get(&std::ptr::from_ref(schema)) {
            return known;
        }
        // A cycle of references closes nothing.
        self.closed.insert(schema, false);
        let closed = closes_itself(schema)
            || (depth < MAX_DEPTH && self.is_closed_by_others(schema, depth + 1));
        self.closed.insert(schema, closed);
        closed
    }

    fn is_closed_by_others(&mut self, schema: &'a Value, depth: usize) -> bool {
        let mut conjuncts = listed(schema, "allOf")
            .iter()
            .chain(self.references.target(schema));
        let branches = |keyword| listed(schema, keyword).iter().collect();
        let conditional = schema
            .get("if")
            .map_or_else(Vec::new, |_| vec![&schema["then"], &schema["else"]]);
        let choices: [Vec<&Value>; 3] = [branches("anyOf"), branches("oneOf"), conditional];
        conjuncts.any(|conjunct| self.is_closed(conjunct, depth))
            || choices.iter().any(|choice| {
                !choice.is_empty() && choice.iter().all(|branch| self.is_closed(branch, depth))
            })
    }
}

fn closes_itself(schema: &Value) -> bool {
    let other_type = match &schema["type"] {
        Value::String(name) => name != "object",
        Value::Array(names) => !names.iter().any(|name| name == "object"),
        _ => false,
    };
    let fixed = schema.get("const").is_some() || schema["enum"].is_array();
    let rejections = [
        schema,
        &schema["additionalProperties"],
        &schema["unevaluatedProperties"],
    ];
    other_type || fixed || rejections.contains(&&Value::Bool(false))
}
