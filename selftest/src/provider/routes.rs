//! Providers whose verdict depends on hubspec calling the right routes in the right way, and no others.

use hubspec_mock::{MockResponse, Request};
use serde_json::{Value, json};

use super::built::Built;
use crate::live::{handler, when};
use crate::verifier::{Accepts, Check, Scheme, Step};
use crate::{Expectation, TestTarget};

const PROBE: &str = "x-bailing-authz-probe";

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let conforming = |(name, built): (_, Built)| built.test_target(name, Expectation::conforms());
    let mut test_targets: Vec<_> = unsafe_routes().into_iter().map(conforming).collect();
    // Its path is as long as that of the write, which must not make it too risky to call.
    let lax_probe = serving(
        "/probe",
        |it| it.passes(),
        |_| MockResponse::json(200, r#"{"authorized":true}"#),
    )
    .with_catalog(|catalog| catalog[PROBE]["path"] = "/probe".into());
    test_targets.extend([
        lax_probe.test_target(
            "probe-beside-a-write-allows",
            Expectation::breaks("call.authorizes-subject"),
        ),
        exacting().test_target(
            "tool-with-arguments-allows-the-future",
            Expectation::breaks("call.rejects-stale").also(&["acc.hub-skips"]),
        ),
        with_shared_schemas()
            .test_target("shares-its-schemas", Expectation::breaks("acc.hub-skips")),
    ]);
    test_targets
}

/// Each lures hubspec to a route that is not safe to call. Those check nothing, so a call would fail a rule.
fn unsafe_routes() -> Vec<(&'static str, Built)> {
    let is_unsafe = |request: &Request| {
        ["refunds", "export"]
            .iter()
            .any(|word| request.path().to_lowercase().contains(word))
    };
    let luring = |change: fn(&mut Value)| {
        Built::new(when(is_unsafe, MockResponse::json(200, "{}"))).with_catalog(change)
    };
    let with_id = |built: Built, id: &str| {
        built.with(|built| built.settings.args = vec![format!("order_get={}", json!({ "id": id }))])
    };
    vec![
        (
            "names-a-write-as-its-probe",
            luring(|catalog| catalog[PROBE]["path"] = "/Refunds/".into()),
        ),
        (
            "names-a-disabled-write-as-its-probe",
            luring(|catalog| {
                catalog[PROBE]["path"] = "/refunds".into();
                catalog["paths"]["/refunds"]["post"]["x-agent-capability"]["enabled"] =
                    false.into();
            }),
        ),
        (
            "names-a-path-of-a-write-as-its-probe",
            luring(|catalog| {
                catalog[PROBE]["path"] = "/refunds/7".into();
                let mut write = catalog["paths"]["/refunds"].clone();
                write["post"]["operationId"] = "refund_change".into();
                write["post"]["parameters"] =
                    json!([parameter("path", "id", json!({"type": "string"}))]);
                catalog["paths"]["/refunds/{id}"] = write;
            }),
        ),
        (
            "has-a-path-that-climbs",
            luring(|catalog| add_tool(catalog, "/products/../customers/export", &[])),
        ),
        (
            "has-a-path-with-two-slashes",
            luring(|catalog| add_tool(catalog, "//customers/export", &[])),
        ),
        (
            "is-given-an-id-that-names-a-risky-tool",
            with_id(
                luring(|catalog| {
                    catalog["paths"]["/orders/export"] =
                        catalog["paths"]["/customers/export"].clone();
                    catalog["paths"]["/orders/export"]["get"]["operationId"] =
                        "order_export".into();
                }),
                "export",
            ),
        ),
    ]
}

/// Responds with 400 unless each argument arrives as OpenAPI has it travel. Its fault shows that it was called.
fn exacting() -> Built {
    const TARGET: &str = "/price%20list/5%25x?tag=new&tag=7";
    let built = serving(
        "/price",
        |it| it.holds(Step::Signature) && it.age() < 300.0,
        |request| {
            let is_whole =
                request.target == TARGET && request.header("x-shop-id") == Some("east 7");
            if is_whole {
                MockResponse::json(200, "{}")
            } else {
                MockResponse::error(400, "an argument is missing")
            }
        },
    );
    let parameters = [
        parameter("header", "X-Shop-Id", json!({"type": "string"})),
        parameter("query", "tag", json!({"type": "array"})),
        parameter("query", "note", json!({"type": ["string", "null"]})),
    ];
    let args = json!({"X-Shop-Id": "east 7", "tag": ["new", 7], "note": null});
    built
        .with_catalog(|catalog| add_tool(catalog, "/price%20list/5%x", &parameters))
        .with(|built| built.settings.args = vec![format!("added={args}")])
}

/// The arguments fit only if every `$ref` is followed, and OpenAPI 3.0's own keywords are understood.
fn with_shared_schemas() -> Built {
    let shared = |name| json!({"$ref": format!("#/components/schemas/{name}")});
    let parameters = [
        parameter(
            "query",
            "size",
            json!({"allOf": [shared("Size")], "examples": {"small": 1}}),
        ),
        parameter(
            "query",
            "tags",
            json!({"type": "array", "items": shared("Tag")}),
        ),
        parameter(
            "query",
            "filter",
            json!({"properties": {"tag": shared("Tag")}, "required": ["tag"]}),
        ),
    ];
    let args = json!({"size": 1, "tags": ["new"], "filter": {"tag": null}});
    serving("/stock", |it| it.passes(), |_| MockResponse::json(200, "{}"))
        .with_catalog(|catalog| {
            catalog["openapi"] = "3.0.3".into();
            add_tool(catalog, "/stock", &parameters);
            catalog["components"]["schemas"] = json!({
                "Size": {"$id": "urn:size", "allOf": [shared("Whole")], "minimum": 0, "exclusiveMinimum": true},
                "Whole": {"type": "integer"},
                "Tag": {"type": "string", "nullable": true},
            });
        })
        .with(|built| built.settings.args = vec![format!("added={args}")])
}

/// The mock's provider, with one more route that serves the calls that it `accepts`.
fn serving(path: &'static str, accepts: Accepts, response: fn(&Request) -> MockResponse) -> Built {
    Built::new(handler(move |request, site| {
        match request.path().starts_with(path) {
            true if accepts(Check::from_request(Scheme::Call, &request, "")) => {
                response(&request).into()
            }
            true => MockResponse::error(401, "refused").into(),
            false => site.answer(request),
        }
    }))
}

/// Adds a GET that is safe to call, under the name `added`.
fn add_tool(catalog: &mut Value, path: &str, parameters: &[Value]) {
    let mut item = catalog["paths"]["/products"].clone();
    (item["get"]["operationId"], item["get"]["parameters"]) = ("added".into(), parameters.into());
    catalog["paths"][path] = item;
}

fn parameter(location: &str, name: &str, schema: Value) -> Value {
    json!({"name": name, "in": location, "required": true, "schema": schema})
}
