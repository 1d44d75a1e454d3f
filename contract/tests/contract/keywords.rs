use hubspec_contract::bailing::catalog::{Dialect, InvalidArguments, subschemas};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::Config;
use serde_json::{Value, json};

use crate::{body, document, tool};

const KEYWORDS: &str = "type properties patternProperties dependentSchemas required dependentRequired enum const \
    items prefixItems allOf anyOf oneOf not if contains propertyNames additionalProperties unevaluatedItems \
    minimum maximum exclusiveMinimum multipleOf minLength maxItems minContains uniqueItems readOnly deprecated \
    format pattern $comment contentEncoding title description examples default nullable x-own";

/// Each is a schema, or holds only schemas, wherever a schema belongs.
const VALUES: &str = r#"[true, {}, [], {"a": {}}, [{}], {"(": {}}]"#;
const DATA: &str = r#"[null, 0, 1, 1.0, 1.5, -1, "", "int", "string", "(", "^[\\w-.]$", ["string", "null"],
    ["string", "string"], ["a"], [1], {"a": ["b"]}]"#;

fn is_misused(dialect: Dialect, keyword: &str, value: &Value) -> bool {
    let schema = document(&json!({keyword: value}).to_string());
    dialect
        .misused_keyword(schema.root().get(keyword).unwrap())
        .is_some()
}

#[test]
fn the_two_dialects_differ_on_types_and_bounds() {
    for (keyword, old, new) in [
        ("type", json!("string"), json!("null")),
        ("type", json!("array"), json!(["string", "null"])),
        ("exclusiveMinimum", json!(true), json!(0)),
    ] {
        assert!(!is_misused(Dialect::OpenApi30, keyword, &old));
        assert!(is_misused(Dialect::OpenApi30, keyword, &new));
        assert!(!is_misused(Dialect::JsonSchema, keyword, &new));
    }
    assert!(is_misused(
        Dialect::JsonSchema,
        "exclusiveMinimum",
        &json!(true)
    ));
}

proptest! {
    #![proptest_config(Config { cases: 1500, ..crate::seeded() })]

    #[test]
    fn a_keyword_is_misused_exactly_when_its_schema_does_not_compile(
        keyword in select(Vec::from_iter(KEYWORDS.split_whitespace())),
        value in select([VALUES, DATA].map(|list| serde_json::from_str::<Vec<Value>>(list).unwrap()).concat()),
    ) {
        let schema = json!({keyword: value});
        let written = document(&schema.to_string());
        let holds_only_schemas = subschemas::children(written.root())
            .all(|child| child.is_mapping() || child.as_bool().is_some());
        let is_sound = holds_only_schemas
            && [Dialect::OpenApi30, Dialect::JsonSchema].iter().any(|&dialect| !is_misused(dialect, keyword, &value));
        let checked = tool("post", "/", json!({"requestBody": body(json!({"properties": {"v": schema}}))})).decide(&json!({}));
        prop_assert_eq!(is_sound, !matches!(checked, Err(InvalidArguments::BrokenTool(_))), "{}", schema);
    }
}
