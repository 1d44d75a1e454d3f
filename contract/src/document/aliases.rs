//! Counts the uses of YAML anchors as JavaScript's `yaml` package does, which rejects a document past a limit.

use std::collections::HashMap;
use std::ops::Range;

use super::tree::Id;

/// The `maxAliasCount` of that package, unless its caller sets another.
pub const JAVASCRIPT_ALIAS_LIMIT: usize = 100;

#[derive(Default)]
pub(super) struct AliasCounter {
    /// The first anchor whose uses went past the limit.
    pub overused: Option<Id>,
    anchors: HashMap<Id, Anchor>,
    /// The anchor of each alias so far.
    aliases: Vec<Id>,
    scalars: usize,
}

/// The counts where a node starts, from which those inside it follow.
#[derive(Clone, Copy)]
pub(super) struct Start {
    aliases: usize,
    scalars: usize,
}

struct Anchor {
    /// The anchor itself is the first use.
    uses: usize,
    /// What each use counts for. It is fixed at the first alias, and is 0 for an empty collection.
    weight: usize,
    has_scalar: bool,
    inner_aliases: Range<usize>,
}

impl AliasCounter {
    pub fn start(&self) -> Start {
        Start {
            aliases: self.aliases.len(),
            scalars: self.scalars,
        }
    }

    pub fn add_scalar(&mut self) {
        self.scalars += 1;
    }

    /// Notes an anchor whose node has just ended.
    pub fn add_anchor(&mut self, id: Id, start: Start) {
        let anchor = Anchor {
            uses: 1,
            weight: 0,
            has_scalar: self.scalars > start.scalars,
            inner_aliases: start.aliases..self.aliases.len(),
        };
        self.anchors.insert(id, anchor);
    }

    pub fn add_alias(&mut self, id: Id) {
        self.aliases.push(id);
        let weight = self.weight(id);
        let Some(anchor) = self.anchors.get_mut(&id) else {
            return;
        };
        anchor.uses += 1;
        anchor.weight = weight;
        if anchor.total() > JAVASCRIPT_ALIAS_LIMIT {
            self.overused.get_or_insert(id);
        }
    }

    fn weight(&self, id: Id) -> usize {
        let Some(anchor) = self.anchors.get(&id) else {
            return 0;
        };
        if anchor.weight > 0 {
            return anchor.weight;
        }
        self.aliases[anchor.inner_aliases.clone()]
            .iter()
            .filter_map(|inner| self.anchors.get(inner))
            .map(Anchor::total)
            .fold(anchor.has_scalar.into(), usize::max)
    }
}

impl Anchor {
    fn total(&self) -> usize {
        self.uses.saturating_mul(self.weight)
    }
}
