//! Bounds how deep validation recurses on one value, which the depth of a schema's text does not.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::references::References;
use super::{COMPOSITIONS, children};

/// The most schemas in a row that hand the same value on, by `$ref`, `allOf`, `not` and their like.
pub const MAX_CHAIN: usize = 64;

pub(super) fn is_too_long(root: &Value) -> bool {
    let mut chains = Chains {
        references: References::from_root(root),
        lengths: HashMap::new(),
    };
    let (mut waiting, mut visited) = (vec![root], HashSet::<*const Value>::new());
    while let Some(schema) = waiting.pop() {
        if visited.insert(schema) {
            if chains.length(schema, 1) > MAX_CHAIN {
                return true;
            }
            waiting.extend(
                children(schema)
                    .map(|(.., child)| child)
                    .chain(chains.references.target(schema)),
            );
        }
    }
    false
}

struct Chains<'a> {
    references: References<'a>,
    lengths: HashMap<*const Value, usize>,
}

impl<'a> Chains<'a> {
    /// The longest chain from `schema`, which is at `location` in the chain being followed. A cycle counts once.
    fn length(&mut self, schema: &'a Value, location: usize) -> usize {
        if let Some(&known) = self.lengths.get(&std::ptr::from_ref(schema)) {
            return known;
        }
        if location > MAX_CHAIN {
            return location;
        }
        self.lengths.insert(schema, 0);
        let hands_on = |keyword| {
            COMPOSITIONS.contains(&keyword)
                || ["not", "if", "then", "else", "dependentSchemas"].contains(&keyword)
        };
        let next = children(schema)
            .filter(|(keyword, ..)| hands_on(*keyword))
            .map(|(.., child)| child);
        let next = next.chain(self.references.target(schema));
        let length = 1 + next
            .map(|next| self.length(next, location + 1))
            .max()
            .unwrap_or(0);
        self.lengths.insert(schema, length);
        length
    }
}
