//! `acc.approval`.

use hubspec_contract::bailing::acc::{Condition, Declaration};
use hubspec_contract::bailing::catalog::{ConditionChecker, ConditionError, Operation, subschemas};
use hubspec_contract::document::{Node, brief};

use super::findings::Findings;
use super::rules::APPROVAL;
use crate::Verdict;

/// The maximum number of names that an undeclared name is compared with.
const MAX_COMPARED_NAMES: usize = 128;

/// Checks an operation that is no tool. The conditions of a tool are valid.
pub(super) fn check_conditions(
    operation: Operation<'_>,
    checker: &mut ConditionChecker,
    findings: &mut Findings<'_>,
) {
    let Some(node) = operation.declaration() else {
        return;
    };
    let (Some(written), Some(declaration)) =
        (node.pointer("/approval/when"), Declaration::read(node))
    else {
        return;
    };
    let items: Vec<_> = written.items().collect();
    let errors = checker.find_errors(operation, &declaration.approval_when);
    for (index, error) in errors.into_iter().take(Findings::MAX_PER_OPERATION) {
        let (condition, item) = (&declaration.approval_when[index], items[index]);
        let field = match error {
            ConditionError::Operator { .. } => "op",
            ConditionError::Value { .. } => "value",
            _ => "param",
        };
        let verdict = build_verdict(operation, condition, error);
        findings.on(
            &APPROVAL,
            operation,
            &condition.param,
            item.get(field).unwrap_or(item),
            verdict,
        );
    }
}

fn build_verdict(
    operation: Operation<'_>,
    Condition { param, op, value }: &Condition,
    error: ConditionError,
) -> Verdict {
    let (param, op) = (brief(param), op.name());
    let fail = |expected: &str, problem: &str| {
        Verdict::fail(
            format!("a condition on {expected}"),
            format!("one on `{param}`, {problem}"),
        )
    };
    match error {
        ConditionError::EmptySegment => fail(
            "a name, or names joined with dots",
            "which has an empty segment",
        )
        .fix("Remove the extra dot."),
        ConditionError::Undeclared => fail("a declared parameter", "which is not declared").fix(
            match find_nearest_name(operation, &param) {
                Some(name) if name == param => {
                    format!("Rename `{param}`: a dot in a condition is a step into an object.")
                }
                Some(name) => {
                    format!("Write `{name}`, if that is what is meant; or declare `{param}`.")
                }
                None => {
                    format!("Declare `{param}` as a parameter, or as a property of the JSON body.")
                }
            },
        ),
        ConditionError::Ambiguous(first, second) => {
            let problem = format!(
                "which is declared in the {} and in the {}",
                first.name(),
                second.name()
            );
            fail("a parameter in one location", &problem).fix("Rename one of the two.")
        }
        ConditionError::Unresolved => fail(
            "a declared parameter",
            "which depends on a `$ref` that does not resolve",
        )
        .fix("Correct the `$ref`, or write the schema out in the operation."),
        ConditionError::Untyped => fail("a parameter with a JSON type", "whose schema states none")
            .fix(format!(
                "Give `{param}` a `type` of JSON Schema, such as \"number\" or \"string\"."
            )),
        ConditionError::Operator { expected, actual } => Verdict::fail(
            format!("{expected} parameter for `{op}`"),
            format!("`{param}`, of type {actual}"),
        )
        .fix(format!(
            "Declare `{param}` as {expected} only, or use `==` or `in`."
        )),
        ConditionError::Value { expected } => {
            let actual = value
                .as_ref()
                .map_or_else(|| "none".to_owned(), ToString::to_string);
            Verdict::fail(
                format!("{expected} as the value of `{param} {op}`"),
                brief(&actual),
            )
            .fix(format!(
                "Give the condition {expected} as its `value`. A hub converts no types."
            ))
        }
    }
}

/// The name of an input that is at most two edits away from `name`.
fn find_nearest_name<'a>(operation: Operation<'a>, name: &str) -> Option<&'a str> {
    let inputs = operation.inputs();
    let parts = inputs.body.and_then(subschemas::parts).unwrap_or_default();
    let properties = parts
        .iter()
        .filter_map(|part| part.get("properties"))
        .flat_map(Node::members);
    let names = inputs
        .parameters
        .iter()
        .map(|input| input.name)
        .chain(properties.map(Node::key));
    names
        .take(MAX_COMPARED_NAMES)
        .filter(|other| other.len().abs_diff(name.len()) <= 2)
        .map(|other| (strsim::osa_distance(name, other), other))
        .min()
        .filter(|(distance, _)| *distance <= 2)
        .map(|(_, other)| other)
}
