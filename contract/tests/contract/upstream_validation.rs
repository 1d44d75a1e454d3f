//! The valid calls that BailingHub rejects. Each kind was confirmed with its own validator.

use hubspec_contract::bailing::upstream_hub::{Effect, UpstreamHub};
use serde_json::{Value, json};

use crate::{body, catalog, declared, document};

/// The topics of the differences that make the hub reject valid calls of a POST with these `fields`.
fn list_rejections(mut fields: Value) -> String {
    fields["x-agent-capability"] = declared(json!({}));
    let shared =
        json!({"model": {"properties": {"b": {"type": "string"}}}, "code": {"enum": ["a"]}});
    let catalog =
        catalog(json!({"openapi": "3.0.3", "shared": shared, "paths": {"/a": {"post": fields}}}));
    let mut differences = UpstreamHub::read(&catalog).differences(&catalog.tools()[0]);
    differences.retain(|difference| difference.effect == Effect::RejectsCalls);
    Vec::from_iter(differences.into_iter().map(|difference| difference.topic)).join(" ")
}

#[test]
fn nested_objects_need_their_own_properties() {
    for (schema, expected) in [
        ("{type: object}", "arguments.a"),
        ("{description: Any value}", "arguments.a"),
        ("{type: object, additionalProperties: true}", ""),
        ("{type: object, additionalProperties: false}", ""),
        ("{type: object, additionalProperties: {type: string}}", ""),
        (
            "{type: object, additionalProperties: {type: object}}",
            "arguments.a.additionalProperties",
        ),
        ("{type: object, additionalProperties: []}", "arguments.a"),
        ("{type: object, properties: {}}", ""),
        (
            "{type: object, properties: {}, required: [b]}",
            "arguments.a",
        ),
        (
            "{properties: {}, patternProperties: {'^x': {}}, additionalProperties: false}",
            "arguments.a",
        ),
        (
            "{anyOf: [{$ref: '#/shared/model'}, {type: 'null'}]}",
            "arguments.a",
        ),
        ("{anyOf: [{$ref: '#/shared/code'}, {type: 'null'}]}", ""),
        (
            "{anyOf: [{type: array, items: {$ref: '#/shared/model'}}]}",
            "",
        ),
        (
            "{allOf: [{$ref: '#/shared/model'}], additionalProperties: true}",
            "",
        ),
        (
            "{allOf: [{$ref: '#/shared/model'}], properties: {b: {type: string}}}",
            "",
        ),
        ("{$ref: '#/shared/model'}", "ref"),
        ("{$ref: '#/shared/code'}", ""),
        ("{type: array}", ""),
        ("{type: array, items: {}}", "arguments.a.items"),
        ("{type: array, maxItems: 1001}", "arguments.a"),
        ("{type: file}", "arguments.a"),
        ("{type: number, maximum: null}", "arguments.a"),
        (
            "{required: [id], properties: {id: {type: string, readOnly: true}}}",
            "arguments.a.id",
        ),
        ("{properties: {id: {type: string, readOnly: true}}}", ""),
    ] {
        let schema =
            json!({"type": "object", "properties": {"a": document(schema).root().to_value()}});
        assert_eq!(
            list_rejections(json!({"requestBody": body(schema.clone())})),
            expected,
            "{schema}"
        );
    }
}

#[test]
fn a_body_takes_only_the_keys_that_it_lists() {
    for (schema, expected) in [
        (json!({"type": "object"}), "arguments"),
        (json!({"type": "object", "properties": {}}), ""),
        (json!({"type": "object", "additionalProperties": false}), ""),
        (
            json!({"properties": {"a": {"type": "string"}}, "additionalProperties": true}),
            "arguments",
        ),
        (
            json!({"type": "object", "allOf": [{"properties": {"a": {}}}]}),
            "body",
        ),
        (json!({"type": "object", "$ref": "#/shared/model"}), "ref"),
    ] {
        assert_eq!(
            list_rejections(json!({"requestBody": body(schema.clone())})),
            expected,
            "{schema}"
        );
    }
}

#[test]
fn an_unseen_body_costs_calls_only_if_it_has_keys() {
    for (media_type, schema, expected) in [
        ("*/*", json!({"properties": {"a": {}}}), "body"),
        ("*/*", json!({"properties": {}}), ""),
        (
            "multipart/form-data",
            json!({"properties": {"a": {}}}),
            "body",
        ),
        (
            "application/x-www-form-urlencoded",
            json!({"properties": {}, "additionalProperties": false}),
            "",
        ),
        (
            "application/json",
            json!({"allOf": [{"properties": {}}]}),
            "",
        ),
        ("application/json", json!({"type": "array"}), ""),
    ] {
        let parameter = json!({"name": "q", "in": "query", "schema": {}});
        let fields = json!({"parameters": [parameter], "requestBody": {"content": {media_type: {"schema": schema}}}});
        assert_eq!(list_rejections(fields), expected, "{media_type} {schema}");
    }
}

#[test]
fn untyped_items_of_a_parameter_take_no_object() {
    let parameter = json!({"name": "q", "in": "query", "schema": {"type": "array", "items": {}}});
    assert_eq!(
        list_rejections(json!({"parameters": [parameter]})),
        "arguments.q.items"
    );
}

#[test]
fn reserved_headers_take_no_value() {
    for (name, location, expected) in [
        ("Host", "header", "arguments.Host"),
        ("x-bailing-job-id", "header", "arguments.x-bailing-job-id"),
        ("X-Bailing-Other", "header", ""),
        ("authorization", "query", ""),
    ] {
        let parameter = json!({"name": name, "in": location, "schema": {}});
        assert_eq!(
            list_rejections(json!({"parameters": [parameter]})),
            expected
        );
    }
}
