//! `definition.valid`, `definition.url` and `definition.closed-schemas`.

use hubspec_contract::document::{Document, Node, Unreadable, brief};
use hubspec_contract::kanyman::address::Forbidden;
use hubspec_contract::kanyman::definition::{
    Definition, InvalidDefinition, MAX_DEFINITION_BYTES, Problem, ProblemKind,
};
use hubspec_reports::CaseResult;

use super::findings::{self, Finding, location};
use super::rules::{CLOSED_SCHEMAS, DEFINITION_RULES, DEFINITION_URL, DEFINITION_VALID};
use super::validity;
use crate::{CaseInfo, Verdict, assumptions};

/// What the rules say of one definition.
pub struct LintedDefinition {
    /// One result for each finding, and a `pass` for each rule with none.
    pub results: Vec<CaseResult>,
    /// `None` when `definition.valid` fails.
    pub definition: Option<Definition>,
}

/// Every rule of a definition, on the bytes of `file`.
pub fn definition(file: &str, bytes: &[u8]) -> LintedDefinition {
    let document = match Document::parse(bytes, MAX_DEFINITION_BYTES) {
        Ok(document) => document,
        Err(unreadable) => return unread(file, bytes, &unreadable),
    };
    let root = document.root();
    let (problems, definition) = match Definition::from_value(&root.to_value()) {
        Ok(definition) => (definition.problems.clone(), Some(definition)),
        Err(InvalidDefinition::Fields(problems)) => (problems, None),
        Err(InvalidDefinition::Unreadable(unreadable)) => return unread(file, bytes, &unreadable),
    };
    let mut found: Vec<_> = problems
        .iter()
        .map(|problem| finding(problem, root))
        .collect();
    for (rule, field) in [
        (&DEFINITION_URL, "url"),
        (&CLOSED_SCHEMAS, "input_schema"),
        (&CLOSED_SCHEMAS, "output_schema"),
    ] {
        let spoils = |problem: &Problem| {
            problem
                .pointer
                .split('/')
                .nth(1)
                .is_none_or(|first| first == field)
        };
        if problems
            .iter()
            .any(|problem| problem.kind == ProblemKind::Field && spoils(problem))
        {
            let verdict = Verdict::blocked(
                &DEFINITION_VALID,
                format!("there is no valid `{field}` to judge"),
            );
            found.push(Finding {
                rule,
                case: field.to_owned(),
                operation: None,
                at: Some(root.node_id()),
                verdict,
            });
        }
    }
    let results = findings::results(file, &document, DEFINITION_RULES.iter().copied(), found);
    LintedDefinition {
        results,
        definition,
    }
}

fn unread(file: &str, bytes: &[u8], unreadable: &Unreadable) -> LintedDefinition {
    let verdict = Verdict::fail("a definition in JSON or YAML", unreadable.to_string());
    let verdict = verdict.fix(validity::fix(unreadable, bytes)).at(location(
        file,
        unreadable.position(),
        None,
    ));
    let blocked = |rule| {
        CaseInfo::whole_rule(rule).result(Verdict::blocked(
            &DEFINITION_VALID,
            "the definition cannot be read",
        ))
    };
    let results = vec![
        CaseInfo::whole_rule(&DEFINITION_VALID).result(verdict),
        blocked(&DEFINITION_URL),
        blocked(&CLOSED_SCHEMAS),
    ];
    LintedDefinition {
        results,
        definition: None,
    }
}

fn finding(
    Problem {
        kind,
        pointer,
        expected,
        actual,
    }: &Problem,
    root: Node<'_>,
) -> Finding {
    let field = brief(pointer.strip_prefix('/').unwrap_or("document")).into_owned();
    let verdict = Verdict::fail(format!("`{field}` to be {expected}"), actual);
    let (rule, case, verdict) = match kind {
        ProblemKind::Field if field == "auth_version" && actual == r#""v1""# => {
            let verdict =
                verdict.fix(r#"Verify HMAC v2 in the connector, and set `auth_version` to "v2"."#);
            (
                &DEFINITION_VALID,
                field,
                verdict.assuming(assumptions::LEGACY),
            )
        }
        ProblemKind::Field => {
            let verdict = verdict.fix(format!("Make `{field}` {expected}."));
            (&DEFINITION_VALID, field, verdict)
        }
        ProblemKind::OpenSchema => (&CLOSED_SCHEMAS, field, verdict),
        ProblemKind::Url(fault) => {
            let (case, fix) = match fault {
                Forbidden::Malformed(_) => ("syntax", "Write the whole URL, from https:// on."),
                Forbidden::NotHttps => ("https", DEFINITION_URL.fix),
                Forbidden::Credentials => (
                    "credentials",
                    "Remove the user and password. The signature authenticates.",
                ),
                Forbidden::Query => (
                    "query",
                    "Remove the query. Move what it says into the path, or into `input`.",
                ),
                Forbidden::Address(_) => ("address", DEFINITION_URL.fix),
            };
            (&DEFINITION_URL, case.to_owned(), verdict.fix(fix))
        }
    };
    Finding {
        rule,
        case,
        operation: None,
        at: Some(root.pointer(pointer).unwrap_or(root).node_id()),
        verdict,
    }
}
