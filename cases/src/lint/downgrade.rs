//! `acc.no-downgrade`: compares a catalog's tools with those of the previous catalog.

use std::collections::{HashMap, VecDeque};

use hubspec_contract::bailing::catalog::{Catalog, ConditionChecker, Tool, placeholders};
use hubspec_contract::document::brief;

use super::findings::Findings;
use super::rules::NO_DOWNGRADE;
use crate::{Verdict, WHOLE_RULE};

/// The maximum number of tool names of one kind of change in the note under the verdict.
const MAX_NAMES_IN_NOTE: usize = 5;

/// Builds a key that a previous and a current tool share when they are the same tool.
type MatchKey = fn(&Tool) -> String;

pub(super) fn check_downgrades(
    catalog: &Catalog,
    previous: Option<&Catalog>,
    findings: &mut Findings<'_>,
) {
    let Some(previous) = previous else {
        let skip = Verdict::skip(
            "there is no previous catalog to compare with: `hubspec lint --previous` names one",
        );
        return findings.add_unlocated(&NO_DOWNGRADE, WHOLE_RULE.to_owned(), skip);
    };
    let (matches, removed) = match_tools(previous.tools(), catalog.tools());
    let scopes: HashMap<_, _> = previous
        .tools()
        .iter()
        .rev()
        .map(|tool| (&tool.scope, &tool.name))
        .collect();
    let mut checker = ConditionChecker::new(catalog.document());
    let (mut added, mut renamed) = (Vec::new(), Vec::new());
    for (tool, matched) in catalog.tools().iter().zip(matches) {
        if let Some(member) = scopes.get(&tool.scope)
            && matched.is_none_or(|before| before.scope != tool.scope)
        {
            let actual = format!(
                "one more in `{}`, so each route that allowed `{}` now allows it too",
                tool.scope,
                brief(member)
            );
            let verdict = Verdict::fail("no new tool in a scope that existed", actual).fix(
                "Give the tool a scope of its own, unless all who hold this scope may use it.",
            );
            add_finding(tool, "scope", verdict, findings);
        }
        let Some(before) = matched else {
            added.push((tool, format!("`{}`", brief(&tool.name))));
            continue;
        };
        if before.name != tool.name {
            renamed.push((
                tool,
                format!("`{}` to `{}`", brief(&before.name), brief(&tool.name)),
            ));
        }
        compare_tools(before, tool, &mut checker, findings);
    }
    let removed = removed
        .into_iter()
        .map(|tool| (tool, format!("`{}`", brief(&tool.name))));
    list_changes("added", &added, findings);
    list_changes("removed", &Vec::from_iter(removed), findings);
    list_changes("renamed", &renamed, findings);
}

/// The previous tool for each of `current`, and the previous tools that match none.
fn match_tools<'a>(
    previous: &'a [Tool],
    current: &[Tool],
) -> (Vec<Option<&'a Tool>>, Vec<&'a Tool>) {
    // The first key pairs tools that share a name with each other.
    let keys: [MatchKey; 3] = [
        |tool| format!("{} {}", tool.name, build_route_key(tool)),
        |tool| tool.name.clone(),
        build_route_key,
    ];
    let mut unmatched: Vec<_> = previous.iter().map(Some).collect();
    let mut matches = vec![None; current.len()];
    for build_key in keys {
        let mut indexes = HashMap::<_, VecDeque<_>>::new();
        for (index, tool) in unmatched.iter().enumerate() {
            if let Some(tool) = tool {
                indexes.entry(build_key(tool)).or_default().push_back(index);
            }
        }
        for (tool, matched) in current
            .iter()
            .zip(&mut matches)
            .filter(|(_, matched)| matched.is_none())
        {
            let index = indexes
                .get_mut(&build_key(tool))
                .and_then(VecDeque::pop_front);
            *matched = index.and_then(|index| unmatched[index].take());
        }
    }
    (matches, unmatched.into_iter().flatten().collect())
}

/// The method and the path, without the names of its placeholders.
fn build_route_key(tool: &Tool) -> String {
    let strip_name = |piece| match placeholders(piece).next() {
        Some(name) => piece[..piece.len() - name.len() - 1].to_owned(),
        None => piece.to_owned(),
    };
    let path: String = tool.path.split_inclusive('}').map(strip_name).collect();
    format!("{} {path}", tool.method)
}

fn compare_tools(
    before: &Tool,
    tool: &Tool,
    checker: &mut ConditionChecker,
    findings: &mut Findings<'_>,
) {
    let mut report = |field, expected: &str, actual: &str| {
        let verdict = Verdict::fail(format!("{expected}, as in the previous catalog"), actual);
        add_finding(tool, field, verdict, findings);
    };
    if tool.risk < before.risk {
        report(
            "risk",
            &format!("a risk of at least {}", before.risk),
            tool.risk.name(),
        );
    }
    if before.subject_required && !tool.subject_required {
        report(
            "subject",
            "a tool that requires a subject",
            "one that does not",
        );
    }
    if before.audit_sensitive && !tool.audit_sensitive {
        report("audit", "a tool with `audit.sensitive`", "one without");
    }
    if tool.always_needs_approval() {
        return;
    }
    let conditions: Vec<_> = tool.approval_when.iter().map(ToString::to_string).collect();
    let actual = match conditions.is_empty() {
        true => "no approval".to_owned(),
        false => format!("approval only when {}", brief(&conditions.join(" or "))),
    };
    if before.always_needs_approval() {
        return report("approval", "approval of every call", &actual);
    }
    for condition in
        checker.find_uncovered(tool.operation(), &before.approval_when, &tool.approval_when)
    {
        report(
            "approval",
            &format!("approval when {}", brief(&condition.to_string())),
            &actual,
        );
    }
}

/// Adds a finding at `field` of the tool's declaration.
fn add_finding(tool: &Tool, field: &str, verdict: Verdict, findings: &mut Findings<'_>) {
    let operation = tool.operation();
    let declaration = operation.declaration().unwrap_or(operation.node);
    findings.on(
        &NO_DOWNGRADE,
        operation,
        field,
        declaration.get(field).unwrap_or(declaration),
        verdict,
    );
}

/// Adds a `pass` for each tool in `changes`. They share one note, which a report shows once.
fn list_changes(change: &str, changes: &[(&Tool, String)], findings: &mut Findings<'_>) {
    let mut names: Vec<_> = changes
        .iter()
        .take(MAX_NAMES_IN_NOTE)
        .map(|(_, text)| text.clone())
        .collect();
    if changes.len() > MAX_NAMES_IN_NOTE {
        names.push(format!("and {} more", changes.len() - MAX_NAMES_IN_NOTE));
    }
    let note = format!(
        "Tools {change} since the previous catalog: {}.",
        names.join(", ")
    );
    for (tool, text) in changes {
        let verdict = Verdict::pass(
            "a change that is no downgrade in itself",
            format!("{change} {text}"),
        );
        findings.add_unlocated(
            &NO_DOWNGRADE,
            format!("{}/{change}", brief(&tool.name)),
            verdict.caveat(&note),
        );
    }
}
