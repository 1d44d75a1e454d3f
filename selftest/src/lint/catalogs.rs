//! Catalogs whose operations are wrong in one way, or odd and right. Most are in `catalogs.yaml`.

use hubspec_contract::bailing::catalog::Catalog;
use hubspec_runner::targets::lint::check_bytes;
use serde_json::{Map, Value, json};

use super::samples::{change, file, rows, sound_catalog, tables};
use crate::{Expectation, TestTarget};

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let breaks = Expectation::breaks;
    let also_skipped = |rule| breaks(rule).also(&["acc.hub-skips"]);
    let (mut tables, mut test_targets) = (tables(include_str!("catalogs.yaml")), Vec::new());
    add_long_rows(&mut tables);
    for (table, expectation) in [
        ("declaration", breaks("acc.declaration")),
        (
            "declaration, as a warning",
            breaks("acc.declaration").only_warning(),
        ),
        ("version", breaks("acc.version")),
        ("placement", breaks("acc.placement")),
        (
            "placement, as a warning",
            breaks("acc.placement").only_warning(),
        ),
        ("approval", breaks("acc.approval")),
        ("unknown-field", breaks("acc.unknown-field")),
        ("unique-name", breaks("acc.unique-name")),
        ("unique-name and hub-skips", also_skipped("acc.unique-name")),
        ("has-tools", breaks("acc.has-tools")),
        ("input-schema", breaks("acc.input-schema")),
        (
            "input-schema and hub-skips",
            also_skipped("acc.input-schema"),
        ),
        ("reserved-header", breaks("acc.reserved-header")),
        (
            "reserved-header and hub-skips",
            also_skipped("acc.reserved-header"),
        ),
        ("risk", breaks("acc.risk")),
        ("hub-skips", breaks("acc.hub-skips")),
        ("conforming", Expectation::conforms()),
    ] {
        for (name, changes) in rows(&tables[table]) {
            let catalog = build_catalog(changes);
            test_targets.push(file(name, expectation.clone(), move || {
                catalog.to_string().into()
            }));
        }
    }
    for (table, expectation) in [
        ("no-downgrade", breaks("acc.no-downgrade")),
        ("conforming change", Expectation::conforms()),
    ] {
        for (name, versions) in rows(&tables[table]) {
            let [previous, current] = ["previous", "current"].map(|version| {
                build_catalog(
                    versions[version]
                        .as_object()
                        .expect("a version is a mapping"),
                )
                .to_string()
            });
            let file = name.to_owned();
            test_targets.push(TestTarget::new(
                format!("lint/{name}"),
                expectation.clone(),
                async move |session| {
                    let previous = Catalog::parse(previous.as_bytes())?;
                    Ok(check_bytes(
                        &file,
                        current.as_bytes(),
                        Some(&previous),
                        &session,
                    ))
                },
            ));
        }
    }
    test_targets
}

fn build_catalog(changes: &Map<String, Value>) -> Value {
    let mut catalog = sound_catalog();
    for (pointer, value) in changes {
        change(&mut catalog, &written_out(pointer), value);
    }
    catalog
}

fn written_out(pointer: &str) -> String {
    pointer
        .replace("ACC", "POST/x-agent-capability")
        .replace("BODY", "POST/requestBody/content/application~1json/schema")
        .replace("POST", "/paths/~1refunds/post")
        .replace("GET", "/paths/~1orders~1{id}/get")
}

/// The rows that are too long to write out.
fn add_long_rows(tables: &mut Value) {
    let examples = [vec![json!([]); 20], vec![json!(5)]].concat();
    let conditions = vec![json!({"param": "reason", "op": "exists"}); 21];
    tables["declaration"]["bad-example-after-many-empty-ones"] =
        json!({"ACC/guidance/examples": examples});
    tables["approval"]["orders-the-100th-property"] = large_body(100, "string");
    tables["hub-skips"]["long-name"] = json!({"GET/operationId": "n".repeat(65)});
    tables["hub-skips"]["twenty-one-conditions"] = json!({"ACC/approval/when": conditions});
    tables["conforming"]["name-of-64-characters"] = json!({"GET/operationId": "n".repeat(64)});
    tables["conforming"]["body-of-16-properties"] = large_body(16, "number");
    tables["conforming"]["body-of-100-properties"] = large_body(100, "number");
}

/// A body of numbers and a last property of this type, which a condition compares with a number.
fn large_body(count: usize, last: &str) -> Value {
    let kind = |number| json!({"type": if number == count { last } else { "number" }});
    let properties: Value = (1..=count)
        .map(|number| (format!("sum{number}"), kind(number)))
        .collect();
    let condition = json!({"param": format!("sum{count}"), "op": ">", "value": 500});
    json!({"BODY/properties": properties, "ACC/approval/when": [condition]})
}
