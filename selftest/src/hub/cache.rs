//! Hubs that apply what is no catalog, reject what is one, or lose the one that they had.

use hubspec_reference_hub::Purpose::*;
use hubspec_wire::{Request, Response};
use serde_json::{Value, json};

use super::engine::{
    Alteration, Hubs, NEGATIVES, Sending, Step, anywhere, at_ops, breaks, changing_responses,
    fake_response, on_wire, reading, reading_text,
};
use crate::Expectation;

const VALID: Expectation = breaks("hub.valid-spec");
const NO_TOOLS: &str = r#"{"openapi":"3.1.0","paths":{}}"#;

pub fn add(hubs: &mut Hubs) {
    validity(hubs);
    keeping(hubs);
    inline(hubs);
}

fn validity(hubs: &mut Hubs) {
    let empties = || VALID.also(&["hub.keeps-cache"]);
    let as_no_tools =
        |fits: fn(&[u8]) -> bool| reading_text(move |text| fits(text).then(|| NO_TOOLS.to_owned()));
    let rejecting =
        |fits: fn(&[u8]) -> bool| reading_text(move |text| fits(text).then(String::new));
    let choking_on = |fits: fn(&Value) -> bool| {
        reading(move |catalog| {
            if anywhere(&catalog["paths"], fits) {
                *catalog = Value::Null;
            }
        })
    };
    let mut group = hubs.expecting(empties());
    group.add(
        "takes-any-mapping-for-a-catalog",
        reading(|catalog| {
            if catalog.is_object() && catalog.get("paths").is_none() {
                *catalog = json!({"openapi": "3.1.0", "paths": {}});
            }
        }),
    );
    group.add(
        "takes-an-empty-body-for-no-tools",
        as_no_tools(<[u8]>::is_empty),
    );
    group.add(
        "takes-a-page-for-no-tools",
        as_no_tools(|text| text.starts_with(b"<")),
    );
    group.add(
        "takes-broken-json-for-no-tools",
        as_no_tools(|text| {
            text.starts_with(b"{")
                && serde_json::from_slice::<Value>(text).is_err_and(|error| error.is_eof())
        }),
    );
    group.add(
        "ignores-the-openapi-version",
        reading(|catalog| {
            if catalog.get("paths").is_some() {
                catalog["openapi"] = json!("3.1.0");
            }
        }),
    );
    let mut group = hubs.expecting(VALID);
    group.add(
        "chokes-on-a-recursive-schema",
        choking_on(|json| json["$ref"] == "#/components/schemas/Category"),
    );
    group.add(
        "chokes-on-a-reference-to-nothing",
        choking_on(|json| json["$ref"] == "#/components/schemas/Absent"),
    );
    group.add(
        "chokes-on-properties-as-php-writes-them",
        choking_on(|json| json["properties"] == json!([])),
    );
    group.add(
        "asks-for-br-and-cannot-read-it",
        on_wire(&[Catalog], |mut sending| async move {
            sending.set("accept-encoding", "gzip, br");
            Ok(without_brotli(sending.send().await?))
        }),
    );
    group.add(
        "chokes-on-a-bom",
        rejecting(|text| text.starts_with(b"\xEF\xBB\xBF")),
    );
    group.add(
        "chokes-on-a-null-path-item",
        reading(|catalog| {
            if catalog["paths"]
                .as_object()
                .is_some_and(|paths| paths.values().any(Value::is_null))
            {
                *catalog = Value::Null;
            }
        }),
    );
    group.add(
        "chokes-on-parameters-as-an-object",
        choking_on(|json| json["parameters"].is_object()),
    );
    group.add(
        "chokes-on-required-true-in-a-body",
        choking_on(|json| json["schema"]["required"] == true),
    );
    group.add(
        "rejects-a-catalog-with-no-paths",
        reading(|catalog| {
            if catalog["paths"] == json!({}) {
                *catalog = Value::Null;
            }
        }),
    );
    group.add(
        "demands-a-json-content-type",
        changing_responses(&[Catalog], |response| {
            if !response
                .header("content-type")
                .is_some_and(|media| media.contains("json"))
            {
                response.body.clear();
            }
        }),
    );
    group.add(
        "applies-swagger-2",
        reading(|catalog| {
            if catalog.get("swagger").is_some() {
                catalog["openapi"] = json!("3.0.0");
            }
        }),
    );
    group.add(
        "ignores-text-after-the-json",
        reading_text(|text| {
            let mut values = serde_json::Deserializer::from_slice(text).into_iter::<Value>();
            Some(values.next()?.ok()?.to_string())
        }),
    );
    group.add(
        "demands-an-info-object",
        reading(|catalog| {
            if catalog.get("info").is_none() {
                *catalog = Value::Null;
            }
        }),
    );
    let mut warned = hubs.expecting(VALID.only_warning());
    warned.add(
        "reads-yaml-1.1",
        reading_text(|text| {
            let text = str::from_utf8(text).ok()?;
            text.contains(": on\n")
                .then(|| text.replace(": on\n", ": true\n"))
        }),
    );
    warned.add(
        "chokes-on-a-date-in-yaml",
        rejecting(|text| String::from_utf8_lossy(text).contains(": 2024-01-01")),
    );
    warned.add(
        "neither-asks-for-br-nor-reads-it",
        on_wire(&[Catalog], |mut sending| async move {
            sending.set("accept-encoding", "gzip");
            Ok(without_brotli(sending.send().await?))
        }),
    );
    let mut conforming = hubs.expecting(Expectation::conforms());
    conforming.add(
        "reads-no-yaml",
        rejecting(|text| text.starts_with(b"openapi:")),
    );
}

fn without_brotli(mut response: Response) -> Response {
    if response.header("content-encoding") == Some("br") {
        response.body.clear();
    }
    response
}

fn keeping(hubs: &mut Hubs) {
    let mut group = hubs.expecting(breaks("hub.keeps-cache"));
    group.add("empties-the-cache-on-any-failure", emptying(|_, _| true));
    group.add(
        "empties-the-cache-when-found-public",
        emptying(|_, status| status == "public"),
    );
    group.add(
        "empties-the-cache-when-unreachable",
        emptying(|step, _| step.state.status(Catalog).is_none()),
    );
    group.add(
        "empties-the-cache-on-a-404",
        emptying(|step, _| step.state.status(Catalog) == Some(404)),
    );
    group.add(
        "empties-the-cache-when-configured",
        at_ops(&["provider.set"], |step| async move {
            let name = step.args["provider"].as_str().unwrap_or_default();
            _ = step
                .with_hub(|hub| async move { hub.remove_provider(name).await })
                .await;
            step.run().await
        }),
    );
    let reports_the_truth = at_ops(&["catalog.refresh"], |step| async move {
        let result = step.run().await?;
        let statuses = NEGATIVES
            .iter()
            .filter_map(|purpose| step.state.get_response(*purpose));
        let statuses: Vec<_> = statuses
            .map(|response| response.map_or(0, |response| response.status))
            .collect();
        Ok(
            if statuses.iter().any(|status| (200..300).contains(status)) {
                json!({"status": "public", "applied": false})
            } else if statuses
                .iter()
                .all(|status| matches!(status, 401 | 403 | 404))
            {
                result
            } else {
                json!({"status": "inconclusive", "applied": false})
            },
        )
    });
    group.add(
        "caches-before-it-probes",
        reports_the_truth.and(on_wire(NEGATIVES, |sending| async move {
            _ = sending.send().await;
            Ok(fake_response(401, ""))
        })),
    );
    group.add(
        "never-replaces-its-first-catalog",
        listing(|first, _| first),
    );
    group.add(
        "merges-a-new-catalog-into-the-old",
        listing(|mut old, new| {
            old.retain(|tool| !new.contains(tool));
            [old, new].concat()
        }),
    );
    group.add(
        "stays-failed-after-a-failure",
        at_ops(&["catalog.refresh"], |step| async move {
            if step.state.notes().memo == "failed" {
                return Ok(json!({"status": "inconclusive", "applied": false}));
            }
            let result = step.run().await?;
            if result["applied"] == false {
                step.state.notes().memo = json!("failed");
            }
            Ok(result)
        }),
    );
}

fn inline(hubs: &mut Hubs) {
    let mut group = hubs.expecting(breaks("hub.inline"));
    group.add(
        "looks-for-a-catalog-beside-an-inline-one",
        at_ops(&["catalog.refresh"], |step| async move {
            let setup = step.state.notes().setup.clone();
            let url = format!(
                "{}/.well-known/bailing/tools.json",
                setup["base_url"].as_str().unwrap_or_default()
            );
            if let (true, Ok(url)) = (setup["spec"].is_string(), url.parse()) {
                let request = Request::new(http::Method::GET, url);
                _ = Sending::beside(&step.state, Catalog, request).send().await;
            }
            step.run().await
        }),
    );
    group.add(
        "never-applies-an-inline-catalog",
        at_ops(&["catalog.refresh"], |step| async move {
            let inline = step.state.notes().setup["spec"].is_string();
            if inline {
                Ok(json!({"status": "inconclusive", "applied": false}))
            } else {
                step.run().await
            }
        }),
    );
}

/// Lists no tools after a failed refresh that `fits`, until one succeeds.
fn emptying(fits: fn(&Step, &Value) -> bool) -> Alteration {
    let refresh = at_ops(&["catalog.refresh"], move |step| async move {
        let result = step.run().await?;
        if result["applied"] == true || fits(&step, &result["status"]) {
            step.state.notes().memo = result["applied"].clone();
        }
        Ok(result)
    });
    refresh.and(at_ops(&["catalog.tools"], |step| async move {
        let emptied = step.state.notes().memo == false;
        if emptied {
            Ok(json!({"tools": []}))
        } else {
            step.run().await
        }
    }))
}

/// After a second catalog, lists what `combine` makes of the first one's tools and the latest one's.
fn listing(combine: fn(Vec<Value>, Vec<Value>) -> Vec<Value>) -> Alteration {
    let refresh = at_ops(&["catalog.refresh"], |step| async move {
        let result = step.run().await?;
        let listed = step.perform("catalog.tools", step.args.clone()).await?;
        let memo = &mut step.state.notes().memo;
        if result["applied"] == true {
            let which = if memo["first"].is_null() {
                "first"
            } else {
                "later"
            };
            memo[which] = listed["tools"].clone();
        }
        Ok(result)
    });
    refresh.and(at_ops(&["catalog.tools"], move |step| async move {
        let listed = step.run().await?;
        let memo = step.state.notes().memo.clone();
        Ok(
            match (memo["first"].as_array(), listed["tools"].as_array()) {
                (Some(first), Some(now)) if memo["later"].is_array() => {
                    json!({"tools": combine(first.clone(), now.clone())})
                }
                _ => listed,
            },
        )
    }))
}
