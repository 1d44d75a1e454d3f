//! Files that are no catalog, and catalogs that are saved in odd ways.

use std::io::Read;

use flate2::Compression;
use flate2::read::GzEncoder;
use hubspec_contract::bailing::probe::MAX_CATALOG_BYTES;

use super::samples::{file, sound_catalog};
use crate::{Expectation, TestTarget};

const YAML: &str = "\
openapi: 3.0.3
x-shared:
  x-agent-capability: &reading {version: 1, enabled: true, scope: order.read}
paths:
  /orders:
    get:
      operationId: order_list
      summary: 查询订单
      x-agent-capability: *reading
      responses:
        200: {description: yes}
";

/// Each kind of value that YAML 1.2 has, where reading it as another would be a finding.
const YAML_VALUES: &str = "\
openapi: 3.1.0
paths:
  /stock:
    parameters: ~
    get:
      operationId: stock_get
      parameters:
        - {name: sku, in: query, schema: {type: string}}
      x-agent-capability:
        version: 1
        enabled: True
        scope: no
        subject: {required: false}
        approval: {prompt: 0x-1}
        execution: {timeout_ms: 0x7530, rate_limit: {count: 0o17, window: 1m}}
      /*: a key that is no comment
      x-note for people: this neither
";

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let json = sound_catalog().to_string();
    let invalid = || Expectation::breaks("catalog.valid");
    let unread = || Expectation::breaks("acc.hub-skips");
    let texts = [
        ("empty", invalid(), String::new()),
        (
            "html-page",
            invalid(),
            "<!doctype html><title>Shop</title>".into(),
        ),
        (
            "error-object",
            invalid(),
            r#"{"error": "unauthorized"}"#.into(),
        ),
        (
            "error-page-that-is-yaml",
            invalid(),
            "Error: the database is down".into(),
        ),
        ("cut-short", invalid(), json[..json.len() - 1].into()),
        (
            "warning-before-json",
            invalid(),
            format!("Deprecated: strlen() in tools.php on line 3\n{json}"),
        ),
        (
            "json-with-a-comment",
            invalid(),
            json.replace(r#""info""#, "// the shop\ninfo"),
        ),
        (
            "json-inside-a-string",
            invalid(),
            serde_json::Value::from(&*json).to_string(),
        ),
        (
            "swagger-2",
            invalid(),
            r#"{"swagger": "2.0", "paths": {}}"#.into(),
        ),
        (
            "version-is-a-number",
            invalid(),
            YAML.replace("3.0.3", "3.0"),
        ),
        ("no-paths", invalid(), YAML.replace("paths", "routes")),
        (
            "yaml-with-a-tab",
            invalid(),
            YAML.replace("  /orders", "\t/orders"),
        ),
        ("alias-bomb", invalid(), alias_bomb()),
        (
            "deep-nesting",
            invalid(),
            json.replace(r#""Shop""#, &"[".repeat(10_000)),
        ),
        (
            "path-given-twice",
            unread(),
            json.replace("/orders/{id}", "/refunds"),
        ),
        (
            "alias-under-a-misspelt-key",
            Expectation::breaks("acc.placement"),
            format!("{YAML}    put:\n      x-agent-capabilty: *reading"),
        ),
        (
            "merge-key",
            unread(),
            YAML.replace("*reading", "{<<: *reading}"),
        ),
        ("100-aliases", unread(), aliased(100)),
        (
            "indented-yaml",
            unread(),
            format!("\n{YAML}").replace('\n', "\n  "),
        ),
        (
            "line-that-is-not-indented",
            unread(),
            YAML.replace("查询订单", "'List\n      orders'"),
        ),
        ("99-aliases", Expectation::conforms(), aliased(99)),
        (
            "bracket-under-its-key",
            Expectation::conforms(),
            format!("{YAML}x-list: [\n  1\n]\n"),
        ),
        (
            "half-an-emoji",
            Expectation::conforms(),
            json.replace("Shop", r"Shop \ud83d"),
        ),
        ("json", Expectation::conforms(), json.clone()),
        (
            "json-with-bom-and-crlf",
            Expectation::conforms(),
            format!("\u{feff}{:#}\n", sound_catalog()).replace('\n', "\r\n"),
        ),
        ("yaml-with-anchors", Expectation::conforms(), YAML.into()),
        (
            "yaml-with-each-kind-of-value",
            Expectation::conforms(),
            YAML_VALUES.into(),
        ),
        (
            "yaml-in-flow-style",
            Expectation::conforms(),
            json.replace(r#""openapi":"#, "openapi: "),
        ),
        (
            "no-tools-from-php",
            Expectation::breaks("acc.has-tools"),
            r#"{"openapi":"3.0.0","paths":[]}"#.into(),
        ),
    ];
    let built = [
        file(
            "one-byte-too-large",
            Expectation::breaks("catalog.size"),
            || padded(MAX_CATALOG_BYTES + 1),
        ),
        file(
            "too-large-once-inflated",
            Expectation::breaks("catalog.size"),
            || gzip(&padded(MAX_CATALOG_BYTES + 1)),
        ),
        file("utf-16", unread(), || {
            let text = format!("\u{feff}{YAML}");
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        }),
        file("exactly-5-mib", Expectation::conforms(), || {
            padded(MAX_CATALOG_BYTES)
        }),
        file("gzipped", Expectation::conforms(), || gzip(YAML.as_bytes())),
    ];
    texts
        .into_iter()
        .map(|(name, expectation, text)| file(name, expectation, || text.into()))
        .chain(built)
        .collect()
}

fn aliased(times: usize) -> String {
    format!("{YAML}x-one: &one 1\nx-many: [{}]", "*one, ".repeat(times))
}

fn alias_bomb() -> String {
    let level = |n: usize| format!("x{}: &a{0} [{}]\n", n + 1, format!("*a{n}, ").repeat(9));
    format!(
        "{YAML}x0: &a0 {}\n{}",
        "ha".repeat(500),
        (0..9).map(level).collect::<String>()
    )
}

fn padded(length: usize) -> Vec<u8> {
    let mut bytes = sound_catalog().to_string().into_bytes();
    bytes.resize(length, b' ');
    bytes
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    GzEncoder::new(bytes, Compression::fast())
        .read_to_end(&mut packed)
        .expect("memory can always be read");
    packed
}
