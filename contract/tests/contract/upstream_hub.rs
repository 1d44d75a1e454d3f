//! Each expected value here was confirmed with BailingHub's own compiler.

use std::io::Read;

use hubspec_contract::bailing::catalog::Catalog;
use hubspec_contract::bailing::upstream_hub::{UpstreamHub, cannot_load};

const DECLARED: &str = "x-agent-capability: {version: 1, enabled: true, scope: order.read}";
const ID: &str = "{name: id, in: path, schema: {type: string}}";

/// A catalog whose `paths` has these lines. `ACC` stands for a declaration, and `ID` for a path parameter.
fn text(paths: &str) -> String {
    let paths = paths.replace("ACC", DECLARED).replace("ID", ID);
    format!("openapi: 3.1.0\nx-id: {ID}\npaths:\n  {paths}\n")
}

/// The topic of the difference that loses the first declared operation.
fn loss(paths: &str) -> Option<String> {
    let catalog = Catalog::parse(text(paths).as_bytes()).unwrap();
    let mut tools = catalog.tools().iter().chain(catalog.malformed_tools());
    let differences = UpstreamHub::read(&catalog).differences(tools.next().unwrap());
    let loss = differences.into_iter().find(|found| found.loses_tool());
    loss.map(|loss| loss.topic)
}

fn check(rows: impl IntoIterator<Item = (String, &'static str)>) {
    for (paths, topic) in rows {
        assert_eq!(loss(&paths).unwrap_or_default(), topic, "{paths}");
    }
}

#[test]
fn names_and_descriptions() {
    let long = format!("operationId: {}.x", "a".repeat(64));
    let rows = [
        ("operationId: _a1", ""),
        ("operationId: null", ""),
        ("operationId: true", ""),
        (&long, ""),
        ("operationId: a-b", "name"),
        ("operationId: 9f8e", "name"),
        ("operationId: 12", "name"),
        ("operationId: ''", "name"),
        ("summary: ' ', description: Text", ""),
        ("description: ''", ""),
        (r#"summary: "\x01", description: Text"#, "summary"),
        ("summary: null, description: Text", ""),
    ];
    check(rows.map(|(fields, topic)| (format!("/a: {{get: {{{fields}, ACC}}}}"), topic)));
    let guided = |guidance| {
        format!(
            "/a: {{get: {{summary: '', x-agent-capability: {{version: 1, enabled: true, scope: a, guidance: {guidance}}}}}}}"
        )
    };
    check([
        (guided("{returns: Orders}"), ""),
        (guided("{examples: [{}]}"), ""),
        (guided("{returns: ' '}"), ""),
        (guided("{returns: Orders, context: [' ']}"), "context"),
    ]);
}

#[test]
fn a_lost_tool_is_blamed_on_the_input_that_the_hub_cannot_see() {
    let body =
        |schema| format!("requestBody: {{content: {{application/json: {{schema: {schema}}}}}}}");
    let post = |fields: &str| format!("/a: {{post: {{{fields}, ACC}}}}");
    let by_id = |fields: &str| format!("/{{id}}: {{put: {{{fields}, ACC}}}}");
    check([
        (by_id("parameters: [ID]"), ""),
        (
            by_id(&format!(
                "parameters: [ID], {}",
                body("{$ref: '#/x-id/schema'}")
            )),
            "",
        ),
        (
            by_id(&format!(
                "parameters: [ID], {}",
                body("{properties: {id: {}}}")
            )),
            "{id}",
        ),
        (
            by_id("parameters: [ID, {name: id, in: query, schema: {}}]"),
            "{id}",
        ),
        (
            by_id("parameters: [{name: id, in: query, schema: {}}, ID]"),
            "",
        ),
        (by_id("parameters: [{$ref: '#/x-id'}]"), "ref"),
        (by_id("parameters: [{name: id, in: path}]"), "parameter.id"),
        (
            by_id("parameters: [ID, {name: s, in: cookie, schema: {}}]"),
            "parameter.s",
        ),
        (by_id("parameters: [ID, {name: s, in: cookie}]"), ""),
        (by_id("parameters: [ID, {name: s, in: body}]"), ""),
        (
            by_id("parameters: [ID, {name: 1, in: query, required: true, schema: {}}]"),
            "required",
        ),
        (
            "/{id}: {parameters: [ID], get: {ACC}}".into(),
            "parameter.id",
        ),
        (
            "/a: {parameters: [{name: q, in: query, schema: {}}], get: {ACC}}".into(),
            "",
        ),
        ("/a: {delete: {ACC}}".into(), "no-inputs"),
        (post(&body("{type: object}")), ""),
        (post(&body("{type: object, required: [a]}")), ""),
        (
            post(&body("{type: object, properties: [], required: [a]}")),
            "required",
        ),
        (post(&body("{allOf: [{type: object}]}")), "body"),
        (
            post("requestBody: {content: {'*/*': {schema: {type: object}}}}"),
            "body",
        ),
    ]);
}

#[test]
fn no_fix_shows_a_cookie_to_the_hub() {
    let paths = "/a: {parameters: [{name: a, in: cookie, schema: {}}], get: {operationId: a, parameters: [{name: b, in: cookie}], ACC}}";
    let catalog = Catalog::parse(text(paths).as_bytes()).unwrap();
    let differences = UpstreamHub::read(&catalog).differences(&catalog.tools()[0]);
    assert_eq!(differences.len(), 2);
    for difference in differences {
        assert!(!difference.loses_tool() && difference.fix.contains("another way"));
    }
}

#[test]
fn conditions_need_a_type_of_their_own() {
    let when = |schema, condition: &str| {
        let parameter = format!("{{name: n, in: query, schema: {schema}}}");
        let declaration =
            format!("{{version: 1, enabled: true, scope: a, approval: {{when: [{condition}]}}}}");
        format!("/a: {{get: {{parameters: [{parameter}], x-agent-capability: {declaration}}}}}")
    };
    let twenty = "{param: n, op: exists}, ".repeat(20);
    check([
        (
            when(
                "{type: [number, 'null']}",
                "{param: ' n', op: '>', value: 1.5}",
            ),
            "",
        ),
        (
            when(
                "{type: [number, integer]}",
                "{param: n, op: '>', value: 1.5}",
            ),
            "condition.n",
        ),
        (
            when("{anyOf: [{type: number}]}", "{param: n, op: exists}"),
            "condition.n",
        ),
        (
            when(
                "{type: string, nullable: true}",
                "{param: n, op: in, value: [null, a]}",
            ),
            "",
        ),
        (
            when("{type: string}", "{param: n, op: '==', value: null}"),
            "condition.n",
        ),
        (
            when(
                "{type: array, items: {type: string}}",
                "{param: n, op: contains, value: 1}",
            ),
            "",
        ),
        (when("{type: string}", "{param: ., op: exists}"), ""),
        (
            when("{type: string}", "{param: ., op: '==', value: a}"),
            "condition..",
        ),
        (
            when(
                "{type: string}",
                &format!("{twenty}{{param: x, op: exists}}"),
            ),
            "",
        ),
        (
            when("{type: string}", &format!("{twenty}{{param: x, op: '>'}}")),
            "condition.x",
        ),
    ]);
}

#[test]
fn a_merge_key_loses_only_a_tool_that_needs_it() {
    let rows = [
        ("/a: {get: {<<: {ACC}}}", "merge-key"),
        ("/a: {get: {!!merge <<: {ACC}}}", ""),
        ("/a: {get: {<<: {operationId: a.b}, ACC}}", ""),
        ("/{id}: {get: {<<: {parameters: [ID]}, ACC}}", "merge-key"),
        ("<<: {/a: {get: {ACC}}}", "merge-key"),
    ];
    check(rows.map(|(paths, topic)| (paths.to_owned(), topic)));
}

#[test]
fn some_catalogs_are_lost_whole() {
    let aliases =
        |anchor, times| format!("/a: {{x-a: &a {anchor}, x-b: [{}]}}", "*a, ".repeat(times));
    let nested = |times| {
        format!(
            "/a: {{x-a: &a 1, x-b: &b [{}], x-c: [{}]}}",
            "*a, ".repeat(9),
            "*b, ".repeat(times)
        )
    };
    let required =
        "requestBody: {content: {application/json: {schema: {required: true, properties: {}}}}}";
    for (paths, is_lost) in [
        ("/a:".to_owned(), true),
        ("x-note:".into(), true),
        ("/a: {get: {parameters: {}, ACC}}".into(), true),
        (
            "/a: {get: {parameters: {}, x-agent-capability: {enabled: true, scope: a}}}".into(),
            true,
        ),
        (
            "/a: {get: {parameters: {}, deprecated: true, ACC}}".into(),
            false,
        ),
        ("/a: {get: {parameters: {}}}".into(), false),
        (format!("/a: {{post: {{{required}, ACC}}}}"), true),
        (
            format!(
                "/a: {{post: {{{}, ACC}}}}",
                required.replace("properties", "items")
            ),
            false,
        ),
        (aliases("1", 99), false),
        (aliases("1", 100), true),
        (aliases("{}", 200), false),
        (nested(9), false),
        (nested(10), true),
        ("/a: {<<: {a: 1}, <<: {b: 1}}".into(), true),
        ("/a: {\n   x-a: 1\n  }".into(), false),
        ("/a: {\n  x-a: 1 }".into(), true),
        ("x-a: 'one\n  two'".into(), true),
        ("x-a:\n  - {a: 1}\n  - 'one\n   two'\n  - [1]".into(), false),
        ("x-a:\n  - {a: 1}\n  - 'one\n  two'".into(), true),
    ] {
        assert_eq!(
            cannot_load(text(&paths).as_bytes()).is_some(),
            is_lost,
            "{paths}"
        );
    }
}

#[test]
fn the_hub_reads_only_uncompressed_utf_8() {
    let plain = text("/a: {}");
    let mut gzipped = Vec::new();
    let mut encoder = flate2::read::GzEncoder::new(plain.as_bytes(), Default::default());
    encoder.read_to_end(&mut gzipped).unwrap();
    let marked = format!("\u{feff}{plain}");
    let utf16: Vec<_> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
    assert!(
        cannot_load(&gzipped)
            .unwrap()
            .fix()
            .contains("Content-Encoding")
    );
    assert_eq!(cannot_load(&utf16).unwrap().to_string(), "text in UTF-16");
    assert_eq!(cannot_load(marked.replace('\n', "\r\n").as_bytes()), None);
}

#[test]
fn a_suggested_name_keeps_some_meaning_and_is_free() {
    for (path, name, suggestion) in [
        ("/orders/{id}", "order.get", "order_get"),
        ("/orders/{id}", "order.list", "get_order_list"),
        ("/orders/{id}", "2fa", "get_2fa"),
        ("/orders/{id}", "查询订单0", "get_orders_id"),
        ("/订单", "查询订单", "get_order_read"),
    ] {
        let paths = format!(
            "{path}: {{get: {{operationId: {name}, ACC}}, put: {{operationId: order_list}}}}"
        );
        let catalog = Catalog::parse(text(&paths).as_bytes()).unwrap();
        let differences = UpstreamHub::read(&catalog).differences(&catalog.tools()[0]);
        assert!(
            differences[0].fix.ends_with(&format!("`{suggestion}`.")),
            "{differences:?}"
        );
    }
}
