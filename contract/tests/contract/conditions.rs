//! Approval conditions against the inputs of their operation.

use hubspec_contract::bailing::acc::{Condition, Declaration};
use hubspec_contract::bailing::catalog::{Catalog, ConditionChecker};
use serde_json::{Value, json};

use crate::{body, catalog, declared, document};

/// A catalog whose one operation has the body property `a` with `schema` (YAML), and the condition `when` (YAML).
fn build_catalog(schema: &str, when: &str) -> Catalog {
    let parse = |text: &str| document(&format!("value: {text}")).root().to_value()["value"].take();
    let operation = json!({
        "parameters": [{"name": "twice", "in": "query", "schema": {"type": "string"}}],
        "requestBody": body(json!({"properties": {"a": parse(schema), "twice": {"$ref": "#/missing"}}})),
        "x-agent-capability": declared(json!({"approval": {"when": [parse(when)]}})),
    });
    let shared =
        json!({"number": {"type": "number"}, "loop": {"allOf": [{"$ref": "#/shared/loop"}]}});
    catalog(json!({"shared": shared, "paths": {"/a": {"post": operation}}}))
}

fn read_conditions(catalog: &Catalog) -> Vec<Condition> {
    let declaration = catalog.operations().next().unwrap().declaration().unwrap();
    Declaration::read(declaration).unwrap().approval_when
}

#[test]
fn a_condition_that_cannot_be_evaluated_invalidates_its_declaration() {
    const ORDERING: &str = "{param: a, op: '>', value: 1}";
    const NESTED: &str = "{param: a.b, op: '>', value: 1}";
    for (schema, when, expected) in [
        ("{type: [integer, 'null']}", ORDERING, ""),
        ("{enum: [1, 2.5]}", ORDERING, ""),
        (
            "{anyOf: [{$ref: '#/shared/number'}, {type: 'null'}]}",
            ORDERING,
            "",
        ),
        (
            "{allOf: [{type: [number, string]}, {type: integer}]}",
            ORDERING,
            "",
        ),
        ("{type: [number, string]}", ORDERING, "Operator"),
        ("{type: 'null'}", ORDERING, "Operator"),
        ("{}", ORDERING, "Untyped"),
        ("{type: int}", ORDERING, "Untyped"),
        ("{anyOf: [{type: number}, {}]}", ORDERING, "Untyped"),
        ("{$ref: '#/shared/loop'}", ORDERING, "Untyped"),
        (
            "{$ref: '#/missing'}",
            "{param: a, op: exists}",
            "Unresolved",
        ),
        ("{}", "{param: a, op: exists, value: true}", ""),
        ("{}", "{param: twice, op: exists}", "Ambiguous"),
        ("{}", "{param: b, op: exists}", "Undeclared"),
        ("{}", "{param: a., op: exists}", "EmptySegment"),
        ("{type: object}", NESTED, "Undeclared"),
        (
            "{oneOf: [{properties: {b: {}}}, {type: object}]}",
            "{param: a.b, op: exists}",
            "",
        ),
        (
            "{anyOf: [{properties: {b: {type: number}}}, {type: 'null'}]}",
            NESTED,
            "",
        ),
        (
            "{oneOf: [{properties: {b: {type: number}}}, {type: object}]}",
            NESTED,
            "Untyped",
        ),
        ("{type: number}", "{param: a, op: '>', value: '1'}", "Value"),
        (
            "{type: number}",
            "{param: a, op: '>', value: .inf}",
            "Value",
        ),
        ("{type: number}", "{param: a, op: '=='}", "Value"),
        (
            "{type: integer}",
            "{param: a, op: in, value: [1, 1.5]}",
            "Value",
        ),
        (
            "{type: string}",
            "{param: a, op: '!=', value: null}",
            "Value",
        ),
        (
            "{type: string, nullable: true}",
            "{param: a, op: '!=', value: null}",
            "",
        ),
        (
            "{type: [string, number]}",
            "{param: a, op: contains, value: x}",
            "Operator",
        ),
        ("{type: array}", "{param: a, op: contains, value: 1}", ""),
        (
            "{items: {$ref: '#/shared/number'}}",
            "{param: a, op: contains, value: x}",
            "Value",
        ),
    ] {
        let catalog = build_catalog(schema, when);
        let operation = catalog.operations().next().unwrap();
        let errors = ConditionChecker::new(catalog.document())
            .find_errors(operation, &read_conditions(&catalog));
        let actual = errors
            .first()
            .map_or_else(String::new, |(_, error)| format!("{error:?}"));
        assert_eq!(
            actual.split(['(', ' ']).next(),
            Some(expected),
            "{schema} {when}"
        );
        assert_eq!(
            catalog.tools().len(),
            usize::from(expected.is_empty()),
            "{schema} {when}"
        );
    }
}

#[test]
fn a_condition_is_covered_by_one_that_matches_all_of_its_calls() {
    for (types, previous, current, is_covered) in [
        ("number", "'>', value: 5", "'>=', value: 5", true),
        ("number", "'>=', value: 5", "'>', value: 5", false),
        ("number", "'<', value: 5", "'<', value: 6", true),
        ("number", "'<', value: 5", "'<', value: 4", false),
        ("number", "'<', value: 5", "'>', value: -9", false),
        ("number", "'>', value: 5", "'>=', value: 6", false),
        ("integer", "'>', value: 5", "'>=', value: 6", true),
        ("number", "'>', value: 5", "'!=', value: 0", true),
        ("number", "'>', value: 5", "'!=', value: 9", false),
        ("number", "in, value: [6, 7]", "'>', value: 5", true),
        ("string", "in, value: [a, b]", "in, value: [b, c, a]", true),
        ("string", "in, value: [a, b]", "'==', value: a", false),
        ("string", "contains, value: ab", "contains, value: a", true),
        ("array", "contains, value: ab", "contains, value: a", false),
        ("string", "'!=', value: a", "exists", true),
        ("[string, 'null']", "'!=', value: a", "exists", false),
        ("string", "exists", "'==', value: a", false),
        ("boolean", "'!=', value: false", "'==', value: true", true),
    ] {
        let [previous_catalog, catalog] = [previous, current].map(|test| {
            build_catalog(
                &format!("{{type: {types}}}"),
                &format!("{{param: a, op: {test}}}"),
            )
        });
        let (conditions, tool) = (read_conditions(&previous_catalog), &catalog.tools()[0]);
        let uncovered = ConditionChecker::new(catalog.document()).find_uncovered(
            tool.operation(),
            &conditions,
            &tool.approval_when,
        );
        assert_eq!(
            uncovered.is_empty(),
            is_covered,
            "{types}: {previous}, {current}"
        );
    }
}

#[test]
fn a_union_of_many_constants_has_a_type() {
    let branches: Value = (0..1000).map(|number| json!({"const": number})).collect();
    let catalog = build_catalog(
        &json!({"oneOf": branches}).to_string(),
        "{param: a, op: '>', value: 1}",
    );
    assert_eq!(catalog.tools().len(), 1);
}
