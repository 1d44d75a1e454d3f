use hubspec_contract::kanyman::address::Forbidden;
use hubspec_contract::kanyman::definition::{Definition, InvalidDefinition, ProblemKind};
use serde_json::{Value, json};

fn with(field: &str, value: Value) -> Value {
    let closed = json!({"type": "object", "additionalProperties": false});
    let mut definition = json!({
        "name": "stock.level", "method": "POST", "url": "https://tools.example.com/stock", "side_effect": "none",
        "auth_type": "hmac", "auth_version": "v2", "hmac_key_id": "key 1", "input_schema": closed, "output_schema": false
    });
    definition[field] = value;
    definition
}

#[test]
fn a_definition_may_have_1_mib() {
    let mut bytes = with("description", json!("Stock")).to_string().into_bytes();
    bytes.resize(1_048_576, b' ');
    let definition = Definition::parse(&bytes).unwrap();
    assert_eq!(
        (&*definition.name, &*definition.key_id, definition.problems),
        ("stock.level", "key 1", vec![])
    );
    assert_eq!(definition.url.unwrap().path(), "/stock");
    assert!(
        definition.input_schema.validate(&json!({})).is_ok()
            && definition.output_schema.validate(&json!({})).is_err()
    );
    bytes.push(b' ');
    std::assert_matches!(
        Definition::parse(&bytes),
        Err(InvalidDefinition::Unreadable(_))
    );
}

#[test]
fn each_wrong_field_is_one_problem() {
    for (field, values) in [
        ("name", json!([" ", null])),
        ("method", json!(["GET", "post"])),
        ("url", json!([1])),
        ("side_effect", json!(["write"])),
        ("auth_type", json!(["bearer"])),
        ("auth_version", json!(["v1", 2])),
        ("hmac_key_id", json!(["", " k", "k\nk", "é", 1])),
        ("input_schema", json!([null, [], {"type": "int"}])),
        (
            "output_schema",
            json!(["{}", {"$ref": "#/no"}, {"pattern": "("}]),
        ),
    ] {
        for value in values.as_array().unwrap() {
            let rejection = Definition::from_value(&with(field, value.clone())).unwrap_err();
            assert!(rejection.to_string().starts_with(field), "{rejection}");
            assert!(
                matches!(rejection, InvalidDefinition::Fields(problems) if problems.len() == 1)
            );
        }
    }
    let rejection = Definition::from_value(&with("input_schema", json!("object"))).unwrap_err();
    assert_eq!(
        rejection.to_string(),
        r#"input_schema: expected a JSON Schema; got "object""#
    );
    let rejection = Definition::from_value(&json!([])).unwrap_err();
    assert_eq!(
        rejection.to_string(),
        "the definition: expected an object; got []"
    );
}

#[test]
fn other_problems_leave_the_definition_usable() {
    let problems = |field, value| -> Vec<_> {
        let found = Definition::from_value(&with(field, value))
            .unwrap()
            .problems
            .into_iter();
        found
            .map(|problem| (problem.is_address(), problem.pointer, problem.kind))
            .collect()
    };
    let url = |is_address, fault| (is_address, "/url".to_owned(), ProblemKind::Url(fault));
    let both = [
        url(false, Forbidden::NotHttps),
        url(true, Forbidden::Address("127.0.0.1".into())),
    ];
    assert_eq!(problems("url", json!("http://127.1/a")), both);
    assert_eq!(
        problems("url", json!("https://")),
        [url(false, Forbidden::Malformed(url::ParseError::EmptyHost))]
    );
    for field in ["input_schema", "output_schema"] {
        assert_eq!(
            problems(field, json!({})),
            [(false, format!("/{field}"), ProblemKind::OpenSchema)]
        );
    }
}
