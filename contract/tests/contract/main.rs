//! The crate's tests through its public interface, in one binary, which keeps mutation testing quick.

mod acc;
mod address;
mod calls;
mod catalog;
mod conditions;
mod definition;
mod document;
mod generated;
mod keywords;
mod openapi;
mod outside;
mod patterns;
mod probe;
mod responses;
mod schema;
mod shared_schemas;
mod signatures;
mod signing_defects;
mod upstream_hub;
mod upstream_validation;

use hubspec_contract::bailing::catalog::{Catalog, Tool};
use hubspec_contract::document::Document;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

fn seeded() -> Config {
    Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

fn document(text: &str) -> Document {
    Document::parse(text.as_bytes(), 1 << 20).unwrap()
}

fn catalog(mut root: Value) -> Catalog {
    if root["openapi"].is_null() {
        root["openapi"] = json!("3.1.0");
    }
    Catalog::parse(root.to_string().as_bytes()).unwrap()
}

/// A valid declaration, with these fields added or replaced.
fn declared(fields: Value) -> Value {
    let mut declaration = json!({"version": 1, "enabled": true, "scope": "order.read"});
    declaration
        .as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    declaration
}

fn tool(method: &str, path: &str, mut operation: Value) -> Tool {
    operation
        .as_object_mut()
        .unwrap()
        .entry("x-agent-capability")
        .or_insert(declared(json!({})));
    catalog(json!({"paths": {path: {method: operation}}})).tools()[0].clone()
}

fn body(schema: Value) -> Value {
    json!({"content": {"application/json": {"schema": schema}}})
}
