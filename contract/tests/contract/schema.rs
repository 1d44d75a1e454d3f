use hubspec_contract::schema::{Schema, open_subschemas};
use serde_json::{Value, json};

use crate::document;

/// YAML's flow style keeps the tables short. `SHUT` closes an object.
fn schema(text: &str) -> Value {
    document(&text.replace("SHUT", "additionalProperties: false"))
        .root()
        .to_value()
}

#[test]
fn a_mismatch_does_not_quote_the_value() {
    let compiled = Schema::compile(&schema(
        "{properties: {n: {type: integer}, e: {format: email}}}",
    ))
    .unwrap();
    assert_eq!(compiled.validate(&json!({"n": 1, "e": "x"})), Ok(()));
    let mismatch = compiled.validate(&json!({"n": "secret"})).unwrap_err();
    assert_eq!(
        mismatch.to_string(),
        r#"value is not of type "integer" at /n"#
    );
}

#[test]
fn other_documents_are_never_fetched() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}/schema.json", listener.local_addr().unwrap());
    for keyword in ["$ref", "$schema"] {
        assert!(Schema::compile(&json!({keyword: url})).is_err());
    }
    assert!(listener.accept().is_err());
}

#[test]
fn closed_schemas() {
    for text in [
        "false",
        "{type: object, SHUT}",
        "{unevaluatedProperties: false, allOf: [{properties: {a: {type: string}}}]}",
        "{SHUT, properties: {a: {type: [string, 'null']}, b: {enum: [1]}, c: {const: 1}, d: false, e: {type: array}}}",
        "{$ref: '#/$defs/a', $defs: {a: {SHUT, properties: {next: {$ref: '#/$defs/a'}, root: {$ref: '#'}}}}}",
        "{$ref: '#a', $defs: {a: {$anchor: a, SHUT}}}",
        "{$ref: 'urn:a', $defs: {a: {$id: 'urn:a', SHUT}}}",
        "{allOf: [{required: [a]}, {SHUT}]}",
        "{oneOf: [{type: 'null'}, {SHUT}]}",
        "{if: {required: [a]}, then: {SHUT}, else: {SHUT}}",
        "{SHUT, properties: {a: {type: string}}, if: {properties: {b: {}}}, then: {properties: {a: {minLength: 1}}}}",
        "{allOf: [{SHUT, properties: {a: {type: string}}}, {properties: {a: {minLength: 1}}}]}",
        "{SHUT, examples: [{properties: {a: {}}}], not: {}}",
    ] {
        assert_eq!(open_subschemas(&schema(text)), [""; 0], "{text}");
    }
}

#[test]
fn open_schemas() {
    for (text, pointer) in [
        ("{}", ""),
        ("true", ""),
        ("{type: [object, 'null']}", ""),
        ("{type: object, additionalProperties: {type: string}}", ""),
        ("{anyOf: [{SHUT}, {type: object}]}", ""),
        ("{then: {SHUT}, else: {SHUT}}", ""),
        ("{if: {}, then: {SHUT}}", ""),
        ("{$ref: '#'}", ""),
        (
            "{SHUT, properties: {a/b: {description: x}}}",
            "/properties/a~1b",
        ),
        (
            "{SHUT, patternProperties: {a: true}}",
            "/patternProperties/a",
        ),
        ("{type: array, items: {type: object}}", "/items"),
        ("{type: array, prefixItems: [false, {}]}", "/prefixItems/1"),
        ("{SHUT, $defs: {a: {}}}", "/$defs/a"),
        (
            "{oneOf: [{SHUT, properties: {a: {}}}, {SHUT, properties: {a: false}}]}",
            "/oneOf/0/properties/a",
        ),
        (
            "{$ref: '#/x', x: {SHUT, properties: {a: {}}}}",
            "/x/properties/a",
        ),
    ] {
        assert_eq!(open_subschemas(&schema(text)), [pointer], "{text}");
    }
}

#[test]
fn the_smallest_value() {
    for (text, smallest) in [
        ("{properties: {a: {type: string}}}", json!({})),
        (
            "{required: [a, b], properties: {a: {type: boolean}, b: {type: 'null'}, c: {}}}",
            json!({"a": false, "b": null}),
        ),
        (
            "{minProperties: 1, properties: {a: {const: 7}, b: {}}}",
            json!({"a": 7}),
        ),
        (
            "{required: [a], dependentRequired: {a: [b]}, additionalProperties: {type: integer}}",
            json!({"a": 0, "b": 0}),
        ),
        (
            "{$ref: '#/$defs/a', $defs: {a: {allOf: [{type: string}, {minLength: 2}]}}}",
            json!("aa"),
        ),
        ("{enum: [x, y], not: {const: x}}", json!("y")),
        (
            "{anyOf: [false, {type: [integer, string], minimum: 3}]}",
            json!("1"),
        ),
        ("{type: boolean, not: {const: false}}", json!(true)),
        ("{type: integer, minimum: 2.5}", json!(3)),
        ("{type: integer, exclusiveMinimum: 0}", json!(1)),
        ("{type: integer, exclusiveMaximum: -4}", json!(-5)),
        ("{type: integer, minimum: 11, multipleOf: 5}", json!(15)),
        (
            "{type: integer, minimum: 10001, multipleOf: 500}",
            json!(10500),
        ),
        (
            "{type: integer, exclusiveMinimum: 0, maximum: 100}",
            json!(1),
        ),
        (
            "{type: integer, minimum: 7, maximum: 100, not: {const: 7}}",
            json!(8),
        ),
        (
            "{type: integer, maximum: -30, not: {enum: [-30, -31]}}",
            json!(-32),
        ),
        ("{type: integer, default: 5}", json!(0)),
        ("{type: string, minLength: 2000}", json!("a".repeat(2000))),
        (
            "{type: string, pattern: '^(ab)*c*$', minLength: 4}",
            json!("abab"),
        ),
        (
            "{type: number, minimum: 0.1, multipleOf: 0.25}",
            json!(0.25),
        ),
        (
            "{type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}",
            json!(0.5),
        ),
        ("{type: string, format: date}", json!("2000-01-01")),
        (
            r"{type: string, pattern: '^prj_[A-Z]{2}-(\d+|none)[x-z]$'}",
            json!("prj_AA-0x"),
        ),
        (
            "{type: string, pattern: '^x{1,2}(ab)*z$', minLength: 6}",
            json!("xxababz"),
        ),
        (
            "{type: string, pattern: '^(?=b)b$', examples: [b]}",
            json!("b"),
        ),
        (
            "{type: string, not: {maxLength: 3}, default: long}",
            json!("long"),
        ),
        ("{type: array}", json!([])),
        ("{type: array, contains: {const: 1}}", json!([1])),
        (
            "{type: array, minItems: 2, prefixItems: [{const: a}], items: {type: integer}}",
            json!(["a", 0]),
        ),
        (
            "{type: array, minItems: 3, uniqueItems: true, items: {type: integer, minimum: 1}}",
            json!([1, 2, 3]),
        ),
    ] {
        assert_eq!(
            Schema::compile(&schema(text)).unwrap().smallest(),
            Some(smallest),
            "{text}"
        );
    }
}

#[test]
fn the_search_for_a_value_ends() {
    for text in [
        "false",
        "{type: object, required: [a], properties: {a: {$ref: '#'}}}",
        "{type: string, minLength: 1e15}",
        "{type: array, minItems: 1e15}",
        "{type: array, minItems: 1e15, items: {type: array}}",
    ] {
        assert_eq!(
            Schema::compile(&schema(text)).unwrap().smallest(),
            None,
            "{text}"
        );
    }
}

#[test]
fn a_chain_may_have_64_schemas() {
    let chain = |length: usize| {
        let link = |n: usize| json!({"$ref": format!("#/$defs/{n}")});
        let mut links: Value = (3..length).map(|n| (n.to_string(), link(n + 1))).collect();
        links[length.to_string()] = json!({});
        Schema::compile(&json!({"not": {"$ref": "#/$defs/3"}, "$defs": links}))
    };
    assert!(chain(64).unwrap().validate(&json!(1)).is_err());
    for length in [65, 30_000] {
        assert!(
            chain(length)
                .unwrap_err()
                .message
                .starts_with("more than 64 schemas in a row")
        );
    }
    assert!(Schema::compile(&json!({"allOf": [{"$ref": "#"}]})).is_ok());
}

#[test]
fn a_chain_is_as_long_when_its_end_is_met_first() {
    let compiles = |length| Schema::compile(&json!({"$defs": links(length, json!({}))})).is_ok();
    assert!(compiles(64) && !compiles(65));
}

#[test]
fn a_schema_is_closed_through_120_references() {
    let is_closed = |count| {
        let schema = json!({"$ref": "#/x/1", "x": links(count, json!(false))});
        open_subschemas(&serde_json::from_str(&schema.to_string().replace("$defs", "x")).unwrap())
            .is_empty()
    };
    assert!(is_closed(120) && !is_closed(121));
}

#[test]
fn a_property_is_closed_by_any_of_64_parts() {
    let is_closed = |parts: usize| {
        let mut all = vec![schema("{properties: {a: {type: string}}}")];
        all.resize(parts - 1, json!({}));
        let mut root = schema("{SHUT, properties: {a: {minLength: 1}}}");
        root["allOf"] = all.into();
        !open_subschemas(&root).contains(&"/properties/a".to_owned())
    };
    assert!(is_closed(64) && !is_closed(65));
}

#[test]
fn the_smallest_value_may_be_32_levels_deep() {
    for wrap in [
        |inner| json!({"type": "array", "minItems": 1, "items": inner}),
        |inner| json!({"required": ["a"], "properties": {"a": inner}}),
    ] {
        let nested = |levels| (1..levels).fold(json!({"type": "null"}), |inner, _| wrap(inner));
        let is_found = |levels| {
            Schema::compile(&nested(levels))
                .unwrap()
                .smallest()
                .is_some()
        };
        assert!(is_found(32) && !is_found(33));
    }
}

/// Definitions numbered from 1, each of which refers to the next.
fn links(count: usize, last: Value) -> Value {
    let link = |n: usize| (n.to_string(), json!({"$ref": format!("#/$defs/{}", n + 1)}));
    (1..count)
        .map(link)
        .chain([(count.to_string(), last)])
        .collect()
}
