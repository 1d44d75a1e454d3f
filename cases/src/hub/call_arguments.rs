//! `hub.call-arguments`.

use serde_json::{Value, json};

use super::engine::{
    CallSample, Cases, Context, PLAIN_CALL, Provider, TEXTS_ARRIVE, Tool, format_argument, patch,
    query_of,
};
use super::rules;
use crate::{CheckResult, Verdict};

/// The first integer that a double cannot hold.
const ABOVE_2_53: u64 = (1 << 53) + 1;

const ROUNDING: &str = "JSON lets a parser round an integer above 2^53";
const NULLS: &str = "BailingHub takes a null argument for an absent one";
const STYLES: &str = "the contract does not say that a hub reads `style` and `explode`";

pub fn add(cases: &mut Cases) {
    cases.add_control(&TEXTS_ARRIVE);
    let mut group = cases
        .for_rule(&rules::CALL_ARGUMENTS)
        .depends_on(&PLAIN_CALL);
    for (name, sample) in samples() {
        group.add(name, async move |hub| {
            sample.arrives(&hub, sample.tool()).await
        });
    }
    group.add("absent-arguments", leaves_out_absent_ones);
    group.add("body/null", keeps_a_null);
    group.add("body/content-type", labels_the_body);
    group.add("body/media-type-with-charset", sends_a_body_with_a_charset);
    for location in ["path", "query", "body"] {
        group.add(format!("{location}/above-2-53"), move |hub| {
            keeps_every_digit(hub, location)
        });
    }
    for (name, spelling, expected) in [
        ("default", json!({}), &["a", "b"][..]),
        ("not-exploded", json!({ "explode": false }), &["a,b"]),
        (
            "pipes",
            json!({ "style": "pipeDelimited", "explode": false }),
            &["a|b"],
        ),
        (
            "spaces",
            json!({ "style": "spaceDelimited", "explode": false }),
            &["a b"],
        ),
    ] {
        group.add(format!("query/array/{name}"), move |hub| {
            spells_an_array(hub, spelling, expected)
        });
    }
    for (name, items) in [
        ("reserved-characters", json!(["a&b=c", "d+e", "f#%41"])),
        ("order-and-repeats", json!(["b", "a", "b", "c"])),
        ("numbers", json!([2.5, 0, 123_456.789])),
        ("booleans", json!([true, false])),
    ] {
        group.add(format!("query/array/{name}"), |hub| {
            keeps_each_item(hub, items)
        });
    }
}

/// Gives a call with these arguments in `location`. Those of the path are named `id` and `id_2`.
fn only_in(location: &str, arguments: Value) -> CallSample {
    let (method, path) = match location {
        "path" if arguments.get("id_2").is_some() => ("GET", "/orders/{id}/items/{id_2}"),
        "path" => ("GET", "/orders/{id}"),
        "body" => ("POST", "/orders"),
        _ => ("GET", "/orders"),
    };
    CallSample::new(method, path, json!({ location: arguments }))
}

fn samples() -> Vec<(String, CallSample)> {
    // Some formatters write an exponent only where it is shorter, so one of the two numbers ends in zeros.
    let long_integers = json!({ "id": 9_876_543_210_u64, "id_2": 2_100_000_000 });
    // A double holds 15 digits, and no language writes a number of this size with an exponent.
    let fractions = json!({ "id": 123_456.789_012_345, "id_2": 0.001_234_567_891 });
    let lookalikes = json!({ "zip": "007", "flag": "true", "list": "[1]", "padded": " a " });
    let by_location = json!({
        "path": {
            "zero": { "id": 0 },
            "10-digits": long_integers,
            "booleans": { "id": true, "id_2": false },
            "long-fractions": fractions,
            "two-values": { "id": "{id_2}", "id_2": "007" },
        },
        "query": {
            "zero": { "offset": 0 },
            "false": { "archived": false },
            "true": { "archived": true },
            "empty-string": { "cursor": "" },
            "fraction": { "balance": -12.5 },
            "10-digits": long_integers,
            "texts-like-other-types": lookalikes,
            "long-fractions": fractions,
            "reserved-characters-in-names": { "filter[tag]": "a", "price+tax": "b", "r&d": "c" },
            "names-as-declared": { "pageSize": 5, "page_token": "a" },
        },
        "header": {
            "text": { "X-Region": "East 1" },
            "empty-string": { "X-Cursor": "" },
            "long-fraction": { "X-Amount": fractions["id"] },
            "zero-and-false": { "X-Offset": 0, "X-Archived": false },
        },
        "body": {
            "empty-values": { "count": 0, "urgent": false, "note": "", "tags": [], "extra": {} },
            "10-digits": long_integers,
            "texts-like-other-types": lookalikes,
            "nested": { "order": { "coupon": null, "lines": [{ "id": 2, "price": 0.1 }, { "id": 1, "price": 9.5 }] } },
            "long-fractions": fractions,
            "long-text": { "note": "0123456789".repeat(1000) },
        },
    });
    let mut samples = Vec::new();
    for (location, rows) in by_location.as_object().into_iter().flatten() {
        for (name, arguments) in rows.as_object().into_iter().flatten() {
            samples.push((
                format!("{location}/{name}"),
                only_in(location, arguments.clone()),
            ));
        }
    }
    let everywhere = json!({
        "path": { "id": "A7" },
        "query": { "notify": "mail" },
        "header": { "X-Region": "east" },
        "body": { "note": "late" },
    });
    for method in ["POST", "PUT", "PATCH"] {
        let sample = CallSample::new(method, "/orders/{id}", everywhere.clone());
        samples.push((format!("each-place/{}", method.to_lowercase()), sample));
    }
    let delete = CallSample::new(
        "DELETE",
        "/orders",
        json!({ "query": { "before": "2024" } }),
    );
    samples.push(("each-place/delete".to_owned(), delete));
    let delete = CallSample::new("DELETE", "/orders/{id}", everywhere);
    samples.push(("each-place/delete-with-a-body".to_owned(), delete));
    let literal = CallSample::new("GET", "/订单/{id}", json!({ "path": { "id": "é 1" } }));
    samples.push(("path/beside-a-non-ascii-literal".to_owned(), literal));
    samples
}

/// An optional argument that is not given does not arrive as `null`, `undefined` or an empty text.
async fn leaves_out_absent_ones(hub: Context) -> CheckResult {
    let sample = only_in("body", json!({ "note": "a" }));
    let properties = json!({ "note": { "type": "string" }, "count": { "type": "integer" } });
    let tool = sample
        .tool()
        .body(properties)
        .parameter("query", "notify", "boolean");
    sample.arrives(&hub, tool).await
}

/// In a PATCH, a null clears a field, and an absent argument leaves it as it is.
async fn keeps_a_null(hub: Context) -> CheckResult {
    let sample = CallSample::new("PATCH", "/orders", json!({ "body": { "coupon": null } }));
    let verdict = sample.arrives(&hub, sample.tool()).await?;
    let fix = "Send a null that the body's schema allows. A provider may read it as \"clear this field\".";
    Ok(verdict.fix(fix).only_warn_because(NULLS))
}

/// Most frameworks read no arguments from a body that is not labelled as JSON.
async fn labels_the_body(hub: Context) -> CheckResult {
    let provider = Provider::with_tools(&hub, &[Tool::write("POST")]).await?;
    let attempted = provider.call_with(json!({ "note": "a" })).await?;
    let label = attempted.request()?.request.header("content-type");
    let is_json = label.is_some_and(|label| label.to_lowercase().starts_with("application/json"));
    Ok(Verdict::check(
        is_json,
        "Content-Type: application/json",
        label.unwrap_or("no Content-Type"),
    ))
}

/// A hub that cannot hold the number may reject the call.
async fn keeps_every_digit(hub: Context, location: &str) -> CheckResult {
    let sample = only_in(location, json!({ "id": ABOVE_2_53 }));
    let provider = Provider::with_tools(&hub, &[sample.tool()]).await?;
    let attempted = provider.call_with(sample.args()).await?;
    let Some(recorded) = attempted.requests.first() else {
        return Ok(attempted.check(true, "every digit, or no request"));
    };
    let (Ok(verdict) | Err(verdict)) = sample.read_from(&recorded.request, provider.site.prefix());
    let fix = "Keep an integer's digits from parsing to sending, or reject one above 2^53. Rounded, it names another object.";
    Ok(verdict
        .sent(sample.describe())
        .fix(fix)
        .only_warn_because(ROUNDING))
}

/// Whatever a hub puts between an array's items, each must arrive, and in its turn.
async fn keeps_each_item(hub: Context, items: Value) -> CheckResult {
    let sample = only_in("query", json!({ "tags": items }));
    let provider = Provider::with_tools(&hub, &[sample.tool()]).await?;
    let attempted = provider.call_with(sample.args()).await?;
    let recorded = attempted
        .request()
        .map_err(|unsent| unsent.sent(sample.describe()).only_warn_because(STYLES))?;
    let values: Vec<_> = query_of(&recorded.request)
        .map(|(_, value)| value)
        .collect();
    let joined = values.join("\n");
    let mut spellings = items.as_array().into_iter().flatten().map(format_argument);
    let rest = spellings.try_fold(&*joined, |rest, item| Some(rest.split_once(&item)?.1));
    let expected = format!("the items {items} in the query, in that order");
    let actual = format!(
        "the query {:?}",
        recorded.request.query().unwrap_or_default()
    );
    Ok(Verdict::check(rest.is_some(), expected, actual).sent(sample.describe()))
}

/// `spelling` has the parameter's `style` and `explode`, and `expected` the values that they give in the query.
async fn spells_an_array(hub: Context, spelling: Value, expected: &[&str]) -> CheckResult {
    let sample = only_in("query", json!({ "tags": ["a", "b"] }));
    let sent = format!("{}, for a parameter with {spelling}", sample.describe());
    let mut tool = sample.tool();
    patch(&mut tool.operation["parameters"][0], &spelling);
    let provider = Provider::with_tools(&hub, &[tool]).await?;
    let attempted = provider.call_with(sample.args()).await?;
    let recorded = attempted
        .request()
        .map_err(|unsent| unsent.sent(&sent).only_warn_because(STYLES))?;
    let pairs: Vec<_> = query_of(&recorded.request).collect();
    let values: Vec<_> = pairs.iter().map(|(_, value)| value.as_str()).collect();
    let actual = format!(
        "the query {:?}",
        recorded.request.query().unwrap_or_default()
    );
    if !['a', 'b']
        .iter()
        .all(|item| values.concat().contains(*item))
    {
        return Ok(Verdict::fail("both items of the array in the query", actual).sent(sent));
    }
    let holds = values == expected && pairs.iter().all(|(name, _)| name == "tags");
    let expected = format!("the query \"tags={}\"", expected.join("&tags="));
    let fix = "Write an array as its parameter's `style` and `explode` say. By default each item is a pair of its own.";
    Ok(Verdict::check(holds, expected, actual)
        .sent(sent)
        .fix(fix)
        .only_warn_because(STYLES))
}

/// A hub may skip a tool whose body is not under exactly `application/json`, but must not call it without its body.
async fn sends_a_body_with_a_charset(hub: Context) -> CheckResult {
    let mut tool = Tool::write("POST").parameter("query", "page", "integer");
    let content = &mut tool.operation["requestBody"]["content"];
    *content = json!({ "application/json; charset=utf-8": content["application/json"] });
    let provider = Provider::with_tools(&hub, &[tool]).await?;
    let attempted = provider.call_with(json!({ "note": "a" })).await?;
    let expected = r#"the body {"note":"a"}, or no request"#;
    let verdict = match attempted.requests.first() {
        None => attempted.check(true, expected),
        Some(recorded) => {
            let body: Value = serde_json::from_slice(&recorded.request.body).unwrap_or_default();
            let holds = body == json!({ "note": "a" });
            Verdict::check(holds, expected, format!("the body {body}"))
        }
    };
    Ok(verdict.sent("a call of a tool whose body is under `application/json; charset=utf-8`"))
}
