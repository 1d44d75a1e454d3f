//! Collects what the rules find in a document, and gives each finding its id and its place.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashMap;

use hubspec_contract::bailing::catalog::{Catalog, Operation, OperationId};
use hubspec_contract::document::{Document, Node, NodeId, Position, brief};
use hubspec_reports::{CaseResult, Location};

use crate::{CaseInfo, Rule, Verdict};

pub(super) struct Finding {
    pub rule: &'static Rule,
    /// The id after the rule's. It has no line number, so that it outlives edits elsewhere.
    pub case: String,
    pub operation: Option<String>,
    /// `None` for a result that has no location in the document.
    pub at: Option<NodeId>,
    pub verdict: Verdict,
}

/// The findings in a catalog.
pub(super) struct Findings<'a> {
    catalog: &'a Catalog,
    found: Vec<Finding>,
    /// How many operations have each name.
    names: OnceCell<HashMap<Cow<'a, str>, usize>>,
    counts: HashMap<(&'static str, OperationId), usize>,
}

pub(super) fn location(
    file: &str,
    Position { line, column }: Position,
    operation: Option<String>,
) -> Location {
    Location {
        file: file.to_owned(),
        line,
        column,
        operation,
    }
}

/// The findings of each rule in the order of the text, or its one `pass`.
pub(super) fn results(
    file: &str,
    document: &Document,
    rules: impl Iterator<Item = &'static Rule>,
    findings: Vec<Finding>,
) -> Vec<CaseResult> {
    let node_ids: Vec<_> = findings.iter().filter_map(|finding| finding.at).collect();
    let mut positions = document.positions(&node_ids).into_iter();
    let add_position = |finding: Finding| (finding.at.and_then(|_| positions.next()), finding);
    let mut located: Vec<_> = findings.into_iter().map(add_position).collect();
    located.sort_by_key(|(position, _)| *position);
    let mut results = Vec::with_capacity(located.len());
    for rule in rules {
        let mut uses = HashMap::new();
        for (position, finding) in located.extract_if(.., |(_, finding)| finding.rule.id == rule.id)
        {
            let mut case = finding.case;
            while let count @ 2.. = *uses
                .entry(case.clone())
                .and_modify(|count| *count += 1)
                .or_insert(1_usize)
            {
                case = format!("{case}~{count}");
            }
            let verdict = match position {
                Some(position) => finding
                    .verdict
                    .at(location(file, position, finding.operation)),
                None => finding.verdict,
            };
            results.push(CaseInfo::new(rule, &case).result(verdict));
        }
        if uses.is_empty() {
            results
                .push(CaseInfo::whole_rule(rule).result(Verdict::pass("no finding", "no finding")));
        }
    }
    results
}

impl<'a> Findings<'a> {
    /// The maximum number of findings of one rule on one operation.
    pub const MAX_PER_OPERATION: usize = 50;

    pub fn new(catalog: &'a Catalog) -> Self {
        Self {
            catalog,
            found: Vec::new(),
            names: OnceCell::new(),
            counts: HashMap::new(),
        }
    }

    /// `what` tells the finding from the rule's others on the operation, and may be empty.
    pub fn on(
        &mut self,
        rule: &'static Rule,
        operation: Operation<'_>,
        what: &str,
        at: Node<'_>,
        verdict: Verdict,
    ) {
        let count = self
            .counts
            .entry((rule.id, operation.node_id()))
            .or_default();
        *count += 1;
        if *count > Self::MAX_PER_OPERATION {
            return;
        }
        let name = operation.name();
        let mut case = brief(&name).into_owned();
        let named = Some(case.clone());
        if self.is_shared(&name) {
            case = format!("{case}@{}{}", operation.method, brief(operation.path()));
        }
        if !what.is_empty() {
            case = format!("{case}/{}", brief(what));
        }
        self.found.push(Finding {
            rule,
            case,
            operation: named,
            at: Some(at.node_id()),
            verdict,
        });
    }

    /// A result that has no location in the document.
    pub fn add_unlocated(&mut self, rule: &'static Rule, case: String, verdict: Verdict) {
        self.found.push(Finding {
            rule,
            case,
            operation: None,
            at: None,
            verdict,
        });
    }

    /// A finding that belongs to no operation.
    pub fn elsewhere(&mut self, rule: &'static Rule, case: String, at: Node<'_>, verdict: Verdict) {
        self.found.push(Finding {
            rule,
            case,
            operation: None,
            at: Some(at.node_id()),
            verdict,
        });
    }

    pub fn into_results(
        self,
        file: &str,
        rules: impl Iterator<Item = &'static Rule>,
    ) -> Vec<CaseResult> {
        results(file, self.catalog.document(), rules, self.found)
    }

    fn is_shared(&self, name: &str) -> bool {
        let names = self.names.get_or_init(|| {
            let mut names = HashMap::new();
            self.catalog
                .operations()
                .for_each(|operation| *names.entry(operation.name()).or_default() += 1);
            names
        });
        names.get(name) > Some(&1)
    }
}
