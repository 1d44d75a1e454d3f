//! `acc.placement`.

use std::cell::OnceCell;
use std::collections::HashSet;

use hubspec_contract::bailing::acc::{self, KEY};
use hubspec_contract::bailing::catalog::{Catalog, Operation};
use hubspec_contract::document::{Node, NodeId, brief};

use super::findings::Findings;
use super::rules::PLACEMENT;
use crate::Verdict;

/// What stands under these keys is a user's data.
const DATA: [&str; 5] = ["example", "examples", "default", "const", "enum"];
/// The keys under these are names that a user chose.
const NAMES: [&str; 10] = [
    "properties",
    "patternProperties",
    "$defs",
    "definitions",
    "schemas",
    "headers",
    "responses",
    "parameters",
    "requestBodies",
    "securitySchemes",
];

/// Searches each operation, and then the rest of the document.
pub(super) struct Placement<'a> {
    catalog: &'a Catalog,
    /// The identity of each operation's node.
    operations: HashSet<u32>,
    /// The declarations that stand in an operation. An alias or a merge key can show one elsewhere too.
    in_place: OnceCell<HashSet<NodeId>>,
    /// The operation that is being searched.
    operation: Option<Operation<'a>>,
    /// The way from there, or else from the root, to the node being searched. Each step has its index among its siblings.
    trail: Vec<(usize, Node<'a>)>,
}

impl<'a> Placement<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        let operations = catalog.operations();
        Self {
            catalog,
            operations: operations.map(|it| it.node.identity()).collect(),
            in_place: OnceCell::new(),
            operation: None,
            trail: Vec::new(),
        }
    }

    pub fn check_within(&mut self, operation: Operation<'a>, findings: &mut Findings<'_>) {
        self.operation = Some(operation);
        self.walk(operation.node, false, findings);
    }

    pub fn check_the_rest(mut self, findings: &mut Findings<'_>) {
        self.operation = None;
        self.walk(self.catalog.document().root(), false, findings);
    }

    fn walk(&mut self, node: Node<'a>, keys_are_names: bool, findings: &mut Findings<'_>) {
        for (index, child) in node.children().enumerate() {
            // Most values are plain, and only the exact key can make a plain value a finding.
            if !child.is_object() && !child.is_array() && child.key() != KEY {
                continue;
            }
            let key = if node.is_object() && !keys_are_names {
                child.key()
            } else {
                ""
            };
            let is_searched =
                self.operation.is_none() && self.operations.contains(&child.identity());
            if is_searched || DATA.contains(&key) || key.starts_with("x-example") {
                continue;
            }
            // Where keys are names, only a value that is plainly a declaration shows that the key is not one.
            let is_status = self.is_in_operation() && node.key() == "responses";
            let is_declared = !keys_are_names || is_status || has_declared_values(child);
            self.trail.push((index, child));
            if is_declared && (child.key() == KEY || is_near_miss(child.key(), child)) {
                self.evaluate(child, findings);
            } else {
                self.walk(child, NAMES.contains(&key), findings);
            }
            self.trail.pop();
        }
    }

    /// Whether the end of the trail stands directly in an operation.
    fn is_in_operation(&self) -> bool {
        self.operation.is_some() && self.trail.len() == 1
    }

    fn evaluate(&self, declaration: Node<'a>, findings: &mut Findings<'_>) {
        let is_harmless = match self.is_in_operation() {
            true => declaration.key() == KEY,
            // YAML may keep a template anywhere, as long as something uses it.
            false => {
                declaration.is_used_anchor() || self.in_place().contains(&declaration.node_id())
            }
        };
        if is_harmless {
            return;
        }
        let way = self.way();
        let verdict = Verdict::fail(
            format!("`{KEY}`, directly in an operation"),
            format!("a declaration at `{way}`, which a hub does not see"),
        );
        let verdict = match self.is_in_operation() {
            true => verdict.fix(format!("Rename the key to `{KEY}`.")),
            false if self.is_redundant() => verdict
                .fix("Remove it, or merge it into the operation's own declaration.")
                .only_warn_because(
                    "the operation has a declaration of its own, so it stays a tool",
                ),
            false => verdict,
        };
        match self.operation {
            Some(operation) => findings.on(&PLACEMENT, operation, &way, declaration, verdict),
            None => findings.elsewhere(&PLACEMENT, way, declaration, verdict),
        }
    }

    /// Whether the end of the trail is in a parameter, body or response of an operation that has its own declaration.
    fn is_redundant(&self) -> bool {
        let part = self.trail.first().map(|(_, node)| node.key());
        self.operation.and_then(Operation::declaration).is_some()
            && matches!(part, Some("parameters" | "requestBody" | "responses"))
    }

    fn in_place(&self) -> &HashSet<NodeId> {
        let declarations = self.catalog.operations().filter_map(Operation::declaration);
        self.in_place
            .get_or_init(|| declarations.map(Node::node_id).collect())
    }

    fn way(&self) -> String {
        let step = |&(index, node): &(usize, Node<'a>)| match node.key() {
            "" => index.to_string().into(),
            key => brief(key),
        };
        brief(&Vec::from_iter(self.trail.iter().map(step)).join(".")).into_owned()
    }
}

/// Whether `node` has a declaration's fields with their own kinds of value, as no schema, header or response has.
fn has_declared_values(node: Node<'_>) -> bool {
    node.get("enabled").and_then(Node::as_bool).is_some()
        || node.get("scope").and_then(Node::as_str).is_some()
}

/// Whether a declaration stands under a key that was meant to be [`KEY`].
fn is_near_miss(key: &str, value: Node<'_>) -> bool {
    let extension = key.starts_with(['x', 'X']);
    let is_whole = || {
        ["version", "enabled", "scope"]
            .iter()
            .all(|field| value.get(field).is_some())
    };
    let has_fields = || acc::has_known_field(value) || value.items().any(acc::has_known_field);
    if (extension || key.len() >= "agentcapabili".len())
        && key.len() <= 2 * KEY.len()
        && has_fields()
    {
        let letters: String = key
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .collect::<String>()
            .to_lowercase();
        let word = letters.trim_start_matches('x');
        let resembles = |name: &&str| strsim::damerau_levenshtein(word, name) <= 2;
        return ["agentcapability", "agentcapabilities"]
            .iter()
            .any(resembles)
            || (is_whole()
                && (word == "acc" || word.starts_with("agent") || word.contains("capabilit")));
    }
    false
}
