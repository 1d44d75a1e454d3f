//! `hub.call-headers`.

use std::time::Duration;

use hubspec_contract::bailing::call::{CLIENT_HEADER, IDEMPOTENCY_HEADER, SCOPE_HEADER};
use hubspec_mock::RecordedRequest;
use serde_json::{Map, Value, json};

use super::engine::{
    Attempted, CallSample, Cases, Context, OTHER_TOOL, PLAIN_CALL, Provider, SCOPE, TOOL, Tool,
    WRITES, schema_of,
};
use super::rules;
use crate::ops::hub::ToolCall;
use crate::{CheckResult, Verdict};

/// Makes a second call from the first.
type Change = fn(&mut ToolCall);

/// Long enough for a clock that counts seconds to move on.
const PAUSE: Duration = Duration::from_millis(1100);

pub fn add(cases: &mut Cases) {
    let mut group = cases.for_rule(&rules::CALL_HEADERS).depends_on(&PLAIN_CALL);
    group.add("client-and-scope", client_and_scope);
    for (method, name) in WRITES {
        let notes = ["a", "b"].map(|note| json!({ "note": note }));
        group.add(format!("key/{name}"), |hub| {
            tells_apart(hub, Tool::write(method), notes)
        });
    }
    for (name, pair) in near_bodies().as_object().into_iter().flatten() {
        let bodies = [pair[0].clone(), pair[1].clone()];
        group.add(format!("key/{name}"), |hub| {
            tells_apart(hub, taking_both(&bodies), bodies)
        });
    }

    let mut same = |name, change: Change| {
        group.add(format!("key/{name}"), move |hub| {
            keys(hub, name, change, true)
        });
    };
    same("same-call", |_| {});
    same("reordered-arguments", |call| {
        call.args = call.args.clone().into_iter().rev().collect()
    });
    same("reordered-nested-keys", |call| {
        call.args["address"].sort_all_objects()
    });
    same("reordered-keys-in-an-array", |call| {
        call.args["lines"].sort_all_objects()
    });

    let mut other = |name, change: Change| {
        group.add(format!("key/{name}"), move |hub| {
            keys(hub, name, change, false)
        });
    };
    other("other-job", |call| call.job_id.push('2'));
    other("other-subject", |call| call.subject = Some("u_43".into()));
    other("other-tool", |call| call.tool = OTHER_TOOL.into());
    other("other-arguments", |call| {
        call.args["note"] = "second".into()
    });
    other("other-path-argument", |call| call.args["id"] = "A8".into());
    other("other-query-argument", |call| {
        call.args["notify"] = "sms".into()
    });
    other("other-header-argument", |call| {
        call.args["X-Region"] = "west".into()
    });
    other("other-nested-argument", |call| {
        call.args["address"]["city"] = "Lyon".into()
    });
    other("other-letter-case", |call| {
        call.args["note"] = "First".into()
    });
    other("other-end-of-a-long-text", |call| {
        call.args["text"] = long_text('b').into()
    });
    other("other-order-of-an-array", |call| {
        call.args["stops"] = json!(["b", "a"])
    });
    group.slow(true).add("key/same-call-later", keeps_its_key);
}

/// Pairs of bodies that differ, and that a careless spelling of the arguments makes alike.
fn near_bodies() -> Value {
    json!({
        "other-integer": [{ "id": 9_876_543_210_u64 }, { "id": 9_876_543_211_u64 }],
        "other-fraction": [{ "rate": 1.2501 }, { "rate": 1.2502 }],
        "other-boolean": [{ "urgent": true }, { "urgent": false }],
        "other-non-ascii-text": [{ "note": "订单" }, { "note": "退款" }],
        "other-type": [{ "id": 1 }, { "id": "1" }],
        "other-name": [{ "from": "a" }, { "to": "a" }],
        "zero-or-absent": [{ "id": 1, "count": 0 }, { "id": 1 }],
        "false-or-absent": [{ "id": 1, "urgent": false }, { "id": 1 }],
        "empty-or-absent": [{ "id": 1, "note": "" }, { "id": 1 }],
        "other-end-of-a-value": [{ "from": "ab", "to": "c" }, { "from": "a", "to": "bc" }],
        "separator-in-a-value": [{ "from": "a&to=b" }, { "from": "a", "to": "b" }],
        "separator-in-an-item": [{ "stops": ["a,b"] }, { "stops": ["a", "b"] }],
    })
}

/// Gives a POST whose schema both `bodies` fit.
fn taking_both(bodies: &[Value; 2]) -> Tool {
    let mut properties = Map::new();
    for (name, value) in bodies.iter().filter_map(Value::as_object).flatten() {
        let schema = schema_of(value);
        let declared = properties.entry(name).or_insert_with(|| schema.clone());
        if *declared != schema {
            declared["type"] = json!([declared["type"], schema["type"]]);
        }
    }
    Tool::write("POST").body(properties.into())
}

fn long_text(last: char) -> String {
    format!("{}{last}", "a".repeat(5000))
}

async fn client_and_scope(hub: Context) -> CheckResult {
    // The call is allowed two scopes, and must name the one of its tool.
    let other = Tool::plain(OTHER_TOOL).declaring(json!({ "scope": "stock.read" }));
    let provider = Provider::with_tools(&hub, &[other, Tool::plain(TOOL)]).await?;
    let mut call = provider.calling(json!({}));
    call.scopes = Some(vec!["stock.read".to_owned(), SCOPE.to_owned()]);
    let attempted = provider.call(&call).await?;
    let recorded = attempted.request()?;
    present(recorded, CLIENT_HEADER)?;
    let scope = present(recorded, SCOPE_HEADER)?;
    let describe = |scope| format!("the scope {scope}");
    Ok(Verdict::check(
        scope == SCOPE,
        describe(SCOPE),
        describe(scope),
    ))
}

/// Makes a write twice, the second time after `change`, which leaves it the `same` call or does not.
async fn keys(hub: Context, name: &str, change: Change, same: bool) -> CheckResult {
    let locations = json!({
        "path": { "id": "A7" },
        "query": { "notify": "mail" },
        "header": { "X-Region": "east" },
        "body": {
            "note": "first",
            "text": long_text('a'),
            "stops": ["a", "b"],
            "address": { "zip": "75001", "city": "Paris" },
            "lines": [{ "sku": "x", "count": 1 }],
        },
    });
    let sample = CallSample::new("POST", "/orders/{id}", locations);
    let mut other = sample.tool().with("operationId", OTHER_TOOL.into());
    other.path = "/returns/{id}".to_owned();
    let provider = Provider::with_tools(&hub, &[sample.tool(), other]).await?;
    let original = provider.calling(sample.args());
    let first = key_of(&provider, &original).await?;
    let mut call = original.clone();
    change(&mut call);
    let second = provider.call(&call).await?;
    if second.requests.is_empty() && call.subject != original.subject {
        let reason = "the hub takes a job to have one subject, and did not send the call again";
        return Ok(Verdict::skip(reason));
    }
    compare(&first, &second, same, name)
}

async fn tells_apart(hub: Context, tool: Tool, [one, other]: [Value; 2]) -> CheckResult {
    let situation = format!("a {} with {one}, and then with {other}", tool.method);
    let provider = Provider::with_tools(&hub, &[tool]).await?;
    let first = key_of(&provider, &provider.calling(one)).await?;
    compare(&first, &provider.call_with(other).await?, false, &situation)
}

async fn keeps_its_key(hub: Context) -> CheckResult {
    let provider = Provider::with_tools(&hub, &[Tool::write("POST")]).await?;
    let call = provider.calling(json!({ "note": "a" }));
    let first = key_of(&provider, &call).await?;
    tokio::time::sleep(PAUSE).await;
    compare(
        &first,
        &provider.call(&call).await?,
        true,
        "the same call, a second later",
    )
}

async fn key_of(provider: &Provider, call: &ToolCall) -> Result<String, Verdict> {
    let attempted = provider.call(call).await?;
    present(attempted.request()?, IDEMPOTENCY_HEADER).map(str::to_owned)
}

/// Checks that the `second` call has the `same` key as the first, or another. A hub need not send a repeat.
fn compare(first: &str, second: &Attempted, same: bool, situation: &str) -> CheckResult {
    let describe = |same| if same { "the same key" } else { "another key" };
    let expected = format!("{} ({situation})", describe(same));
    if second.requests.is_empty() {
        return Ok(Verdict::check(
            same,
            expected,
            "no second request: the hub takes it for the first call",
        ));
    }
    let repeated = first == present(second.request()?, IDEMPOTENCY_HEADER)?;
    Ok(Verdict::check(
        repeated == same,
        expected,
        describe(repeated),
    ))
}

fn present<'a>(recorded: &'a RecordedRequest, name: &str) -> Result<&'a str, Verdict> {
    let value = recorded
        .request
        .header(name)
        .filter(|value| !value.is_empty());
    value.ok_or_else(|| Verdict::fail(format!("the header {name}"), "a call without it"))
}
