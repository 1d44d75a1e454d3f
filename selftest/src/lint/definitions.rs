//! Connector definitions that are wrong in one way, or odd and right. Most are in `definitions.yaml`.

use hubspec_cases::lint;
use hubspec_reports::{Kind, Target};
use serde_json::{Value, json};

use super::samples::{change, rows, tables};
use crate::{Expectation, TestTarget};

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let breaks = Expectation::breaks;
    let mut tables = tables(include_str!("definitions.yaml"));
    tables["conforming"]["long-description"] =
        json!({"/description": "How many are in stock. ".repeat(1000)});
    let cut_short = r#"{"name": "st"#.to_owned();
    let mut test_targets = vec![test_target(
        "cut-short",
        breaks("definition.valid"),
        cut_short,
    )];
    for (table, expectation) in [
        ("valid", breaks("definition.valid")),
        ("url", breaks("definition.url")),
        ("closed-schemas", breaks("definition.closed-schemas")),
        ("conforming", Expectation::conforms()),
    ] {
        for (name, changes) in rows(&tables[table]) {
            let mut definition = sound_definition();
            for (pointer, value) in changes {
                change(&mut definition, pointer, value);
            }
            test_targets.push(test_target(
                name,
                expectation.clone(),
                definition.to_string(),
            ));
        }
    }
    test_targets
}

fn sound_definition() -> Value {
    let closed = |properties| json!({"type": "object", "additionalProperties": false, "properties": properties});
    json!({
        "name": "stock.level", "method": "POST", "url": "https://tools.example.com/stock", "side_effect": "none",
        "auth_type": "hmac", "auth_version": "v2", "hmac_key_id": "current",
        "input_schema": closed(json!({"sku": {"type": "string"}})), "output_schema": closed(json!({}))
    })
}

fn test_target(name: &str, expectation: Expectation, text: String) -> TestTarget {
    let (id, name) = (format!("lint/definition-{name}"), name.to_owned());
    TestTarget::new(id, expectation, async move |session| {
        let results = lint::definition(&name, text.as_bytes()).results;
        Ok(Target::new(
            Kind::Connector,
            &name,
            session.filter_file_results(results),
        ))
    })
}
