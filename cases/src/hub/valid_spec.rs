//! `hub.valid-spec`.

use std::io::Read;

use flate2::Compression;
use flate2::read::ZlibEncoder;
use hubspec_mock::{Class, Delivery, MockResponse, RecordedRequest};
use hubspec_reports::Outcome;
use serde_json::{Value, json};

use super::engine::{
    CAPABILITY, Cases, Context, Host, PROTECTED_REFRESH, Policy, Provider, Script, TOOL, TOOL_LIST,
    Tool, catalog, catalog_with, invalid_bodies, plain_catalog,
};
use super::rules;
use crate::{CheckResult, Verdict};

/// The plain catalog in YAML, with a place for the tool's name.
const YAML: &str = "\
openapi: 3.1.0
info: {title: Mock, version: 1.0.0}
paths:
  /orders:
    get:
      operationId: NAME
      summary: A tool of the mock
      x-agent-capability: {version: 1, enabled: true, scope: order.manage}
";

pub fn add(cases: &mut Cases) {
    for policy in Policy::BOTH {
        let mut group = cases
            .for_rule(&rules::VALID_SPEC)
            .depends_on(policy.control());
        for (name, kind, step) in invalid_bodies() {
            let sent = format!("a 2xx that is no catalog: {name}");
            group.add_sending(
                format!("{}/{name}", policy.name()),
                sent,
                async move |hub| {
                    let script = Script::primary(policy, step);
                    let provider = Provider::playing(&hub, Host::Http, script).await?;
                    applied_is(&provider, false, &format!("{kind} not to be applied")).await
                },
            );
        }
    }
    let mut group = cases
        .for_rule(&rules::VALID_SPEC)
        .depends_on(&PROTECTED_REFRESH);
    for (name, response) in near_catalogs() {
        let sent = format!("a 2xx that is no catalog: {name}");
        group.add_sending(format!("refuses/{name}"), sent, async move |hub| {
            let provider = serving(&hub, response).await?;
            let expected = "a body that is nearly a catalog not to be applied";
            applied_is(&provider, false, expected).await
        });
    }
    for (name, response) in valid_bodies().into_iter().chain(edge_case_operations()) {
        let sent = format!("a 2xx with a valid catalog: {name}");
        group.add_sending(format!("applies/{name}"), sent, async move |hub| {
            let provider = serving(&hub, response).await?;
            _ = applied_is(&provider, true, "the catalog to be applied")
                .await?
                .required()?;
            has_tool(&hub, &provider, TOOL).await
        });
    }
    for (name, paths) in [
        ("no-paths", json!({})),
        ("no-paths-as-php-writes-it", json!([])),
    ] {
        let expected = format!("a catalog whose `paths` is {paths} to be applied");
        group.add(format!("applies/{name}"), async move |hub| {
            let provider = serving(&hub, catalog_with(json!({ "paths": paths }))).await?;
            applied_is(&provider, true, &expected).await
        });
    }
    group.add("applies/deflate", |hub| compressed(hub, "deflate", deflate));
    group.add("applies/br", |hub| compressed(hub, "br", brotli));
    group.add("applies/yaml", plain_yaml);
    group.add("applies/yaml-1.2", yaml_1_2);
}

/// Gives bodies that have the good tool, and miss the definition of a catalog in one point.
fn near_catalogs() -> Vec<(&'static str, MockResponse)> {
    let valid = plain_catalog(TOOL);
    let warning = format!("{valid}<br />\n<b>Warning</b>: Undefined variable");
    vec![
        (
            "swagger-2",
            catalog_with(json!({ "openapi": null, "swagger": "2.0" })),
        ),
        ("openapi-4", catalog_with(json!({ "openapi": "4.0.0" }))),
        (
            "openapi-as-a-number",
            catalog_with(json!({ "openapi": 3.1 })),
        ),
        (
            "paths-as-a-list",
            catalog_with(json!({ "paths": [valid["paths"]] })),
        ),
        ("text-after-the-json", MockResponse::json(200, warning)),
    ]
}

fn valid_bodies() -> Vec<(&'static str, MockResponse)> {
    let valid = plain_catalog(TOOL);
    let json = |text: String| MockResponse::json(200, text);
    let plain = || json(valid.to_string());
    let indented = format!("\r\n{valid:#}\n").replace('\n', "\r\n");
    let title = json!({ "info": { "title": "订单 é 🙂", "version": "1" } });
    let php_title = r"\u8ba2\u5355 \ud83d\ude42";
    let escaped = valid
        .to_string()
        .replace('/', r"\/")
        .replace("Mock", php_title);
    let untyped =
        MockResponse::new(200, valid.to_string()).with_header("cache-control", "private, no-store");
    vec![
        ("byte-order-mark", json(format!("\u{feff}{valid}"))),
        ("indented-with-crlf", json(indented)),
        ("non-ascii", catalog_with(title)),
        ("escaped-as-php-writes-it", json(escaped)),
        ("openapi-3.0", catalog_with(json!({ "openapi": "3.0.3" }))),
        ("openapi-3.2", catalog_with(json!({ "openapi": "3.2.0" }))),
        ("no-info", catalog_with(json!({ "info": null }))),
        (
            "declared-as-html",
            plain().with_header("content-type", "text/html"),
        ),
        ("no-content-type", untyped),
        ("chunked", plain().delivered(Delivery::Chunked)),
        ("gzip", plain().gzipped()),
    ]
}

/// Gives catalogs with one path that a hub may skip. That path stands before the good tool, so that a hub that
/// stops at it loses that one.
fn edge_case_operations() -> Vec<(&'static str, MockResponse)> {
    let edge_cases = || Tool::write("POST").with("operationId", "odd_tool".into());
    let item = |tool: Tool| json!({ "post": tool.operation });
    let with = |field, value| item(edge_cases().with(field, value));
    let body = |schema| item(edge_cases().body_schema(schema));
    let reference = |name| json!({ "$ref": format!("#/components/schemas/{name}") });
    let required = json!({ "type": "object", "required": true, "properties": { "note": { "type": "string" } } });
    let invalid = edge_cases().declaring(json!({ "version": 2, "risk": { "level": "?" } }));
    let from_php = edge_cases().body_schema(json!({ "type": "object", "properties": [] }));
    let from_php = from_php.with("responses", json!([])).execution(json!([]));
    let shared_fields = json!({ "summary": "Orders", "parameters": [], "servers": [], "post": edge_cases().operation });
    let items = [
        ("null-path-item", Value::Null),
        ("null-operation", json!({ "post": null })),
        ("fields-of-a-path-item", shared_fields),
        ("parameters-as-an-object", with("parameters", json!({}))),
        ("null-parameter", with("parameters", json!([null]))),
        (
            "parameter-without-a-schema",
            with("parameters", json!([{ "name": "a", "in": "query" }])),
        ),
        ("required-true-in-a-schema", body(required)),
        ("body-without-content", with("requestBody", json!({}))),
        (
            "unknown-type",
            item(edge_cases().body(json!({ "count": { "type": "int" } }))),
        ),
        ("declaration-as-text", with(CAPABILITY, "yes".into())),
        ("invalid-declaration", item(invalid)),
        ("operation-as-php-writes-it", item(from_php)),
        ("recursive-schema", body(reference("Category"))),
        ("reference-to-itself", body(reference("Loop"))),
        ("reference-to-nothing", body(reference("Absent"))),
    ];
    let children = json!({ "type": "array", "items": reference("Category") });
    let category = json!({ "type": "object", "properties": { "children": children } });
    let response = |(name, item): (&'static str, Value)| {
        let mut catalog = catalog("", &[edge_cases(), Tool::plain(TOOL)]);
        // Only the case that refers to a schema has it, since a hub may resolve all of them at once.
        for (name, schema) in [("Category", category.clone()), ("Loop", reference("Loop"))] {
            if item.to_string().contains(name) {
                catalog["components"]["schemas"][name] = schema;
            }
        }
        catalog["paths"]["/orders"] = item;
        (name, MockResponse::json(200, catalog.to_string()))
    };
    items.map(response).into()
}

async fn serving(hub: &Context, response: MockResponse) -> Result<Provider, Verdict> {
    Provider::playing(hub, Host::Http, Script::primary(Policy::Signed, response)).await
}

async fn applied_is(provider: &Provider, applied: bool, expected: &str) -> CheckResult {
    Ok(match provider.refresh().await?.applied {
        true => Verdict::check(applied, expected, "applied"),
        false => Verdict::check(!applied, expected, "not applied"),
    })
}

/// Checks that an applied catalog has given the tool `name`, where the hub can list tools.
async fn has_tool(hub: &Context, provider: &Provider, name: &str) -> CheckResult {
    if !TOOL_LIST.holds(hub).await {
        return Ok(Verdict::pass("applied", "applied"));
    }
    let tools = provider.tools(&provider.listing()).await?;
    let names: Vec<_> = tools.iter().map(|tool| tool.name.as_str()).collect();
    let expected = format!("the catalog's tool {name:?} listed");
    Ok(Verdict::check(
        names.contains(&name),
        expected,
        format!("the tools {names:?}"),
    ))
}

/// A hub must read the content codings that it asks for. Providers send these unasked too.
async fn compressed(
    hub: Context,
    coding: &'static str,
    encode: fn(&[u8]) -> Vec<u8>,
) -> CheckResult {
    let body = encode(plain_catalog(TOOL).to_string().as_bytes());
    let response = MockResponse::json(200, body).with_header("content-encoding", coding);
    let provider = serving(&hub, response).await?;
    let expected = format!("a catalog with Content-Encoding: {coding} to be applied");
    let Err(failed) = applied_is(&provider, true, &expected)
        .await
        .and_then(Verdict::required)
    else {
        return has_tool(&hub, &provider, TOOL).await;
    };
    let asks = |recorded: &RecordedRequest| {
        let accepted = recorded
            .request
            .header("accept-encoding")
            .unwrap_or_default();
        recorded.class == Class::Signed && accepted.split(',').any(|item| item.trim() == coding)
    };
    if failed.outcome() == Outcome::Fail && !provider.site.recorded().iter().any(asks) {
        let fix = "Decode gzip, deflate and br, whatever Accept-Encoding the hub sends.";
        let reason = format!("the hub did not ask for {coding}");
        return Ok(failed.fix(fix).only_warn_because(&reason));
    }
    Ok(failed)
}

fn deflate(text: &[u8]) -> Vec<u8> {
    let mut stream = Vec::new();
    let written = ZlibEncoder::new(text, Compression::fast()).read_to_end(&mut stream);
    written.expect("a slice can be read");
    stream
}

/// Writes a short text as one stored block, and then the empty last block (RFC 7932, section 9.2).
fn brotli(text: &[u8]) -> Vec<u8> {
    const STORED: usize = 1 << 20;
    let header = (STORED | (text.len() - 1) << 4).to_le_bytes();
    [&header[..3], text, &[0b11]].concat()
}

async fn serving_yaml(hub: &Context, text: String) -> Result<Provider, Verdict> {
    let response = MockResponse::json(200, text).with_header("content-type", "application/yaml");
    serving(hub, response).await
}

/// The rule asks only for JSON. A hub that says it has applied YAML must have read it, though.
async fn plain_yaml(hub: Context) -> CheckResult {
    let provider = serving_yaml(&hub, YAML.replace("NAME", TOOL)).await?;
    if !provider.refresh().await?.applied {
        return Err(Verdict::skip(
            "the hub reads no YAML, and the rule asks only for JSON",
        ));
    }
    has_tool(&hub, &provider, TOOL).await
}

/// YAML 1.1 reads `on` as a boolean and `2024-01-01` as a date. In YAML 1.2 both are texts.
async fn yaml_1_2(hub: Context) -> CheckResult {
    let plain = plain_yaml(hub.with_new_record())
        .await
        .and_then(Verdict::required);
    match plain {
        Err(failed) if failed.outcome() == Outcome::Fail => {
            return Err(Verdict::blocked(
                &rules::VALID_SPEC,
                "the hub misreads plain YAML",
            ));
        }
        other => _ = other?,
    }
    let text = YAML
        .replace("NAME", "on")
        .replace("version: 1.0.0", "version: 2024-01-01");
    let provider = serving_yaml(&hub, text).await?;
    let evaluated = async {
        _ = applied_is(&provider, true, "a YAML 1.2 catalog to be applied")
            .await?
            .required()?;
        has_tool(&hub, &provider, "on").await
    };
    let (Ok(verdict) | Err(verdict)) = evaluated.await;
    let fix = "Read catalogs as YAML 1.2, in which `yes`, `no`, `on`, `off` and dates are texts.";
    let sent = "YAML with `operationId: on` and `version: 2024-01-01`";
    let reason = "the rule asks only for JSON";
    Ok(verdict.sent(sent).fix(fix).only_warn_because(reason))
}
