//! What travels to and from a connector: `hub.v2-context`, `hub.v2-schemas` and `hub.v2-body-limit`.

use hubspec_mock::{MockResponse, RecordedRequest};
use serde_json::{Value, json};

use super::engine::{CONNECTOR_CALL, Cases, Connector, Context, Host, OUTPUT, body_of, closed};
use super::rules;
use crate::ops::hub::{CallContext, ConnectorCall};
use crate::{CheckResult, Verdict};

const LIMIT: usize = 32_768;

pub fn add(cases: &mut Cases) {
    let mut context = cases
        .for_rule(&rules::V2_CONTEXT)
        .depends_on(&CONNECTOR_CALL);
    context.add("each-call-its-own", own_context);
    context.add("names-in-the-input", |hub| forged_context(hub, false));
    context.add("names-in-the-input-and-its-schema", |hub| {
        forged_context(hub, true)
    });

    let mut limit = cases
        .for_rule(&rules::V2_BODY_LIMIT)
        .depends_on(&CONNECTOR_CALL);
    limit.add("near-the-limit", near_the_limit);
    limit.add("one-byte-over", one_byte_over);
    limit.add("long-input", |hub| within_limit(hub, "a".repeat(40_000), 0));
    limit.add("bytes-not-characters", |hub| {
        within_limit(hub, "诊".repeat(12_000), 0)
    });
    limit.add("long-context", |hub| {
        within_limit(hub, "a".repeat(20_000), 500)
    });

    cases.add_control(&CONNECTOR_CALL);
    let mut schemas = cases
        .for_rule(&rules::V2_SCHEMAS)
        .depends_on(&CONNECTOR_CALL);
    schemas.add("valid-nested-values", nested_values);
    for (name, value) in invalid_values() {
        let response = MockResponse::json(200, value.to_string());
        schemas.add(format!("input/{name}"), |hub| rejects_input(hub, value));
        schemas.add(format!("output/{name}"), |hub| withholds(hub, response));
    }
    for (name, response) in [
        ("empty", MockResponse::json(200, "")),
        ("not-json", MockResponse::json(200, "<html></html>")),
        ("valid-in-a-500", MockResponse::json(500, OUTPUT)),
    ] {
        schemas.add(format!("output/{name}"), |hub| withholds(hub, response));
    }
}

fn invalid_values() -> [(&'static str, Value); 9] {
    [
        ("unknown-property", json!({ "summary": "a", "debug": true })),
        ("number-for-text", json!({ "summary": 7 })),
        ("text-for-a-number", json!({ "count": "7" })),
        ("over-its-maximum", json!({ "count": 101 })),
        ("outside-an-enum", json!({ "level": "loud" })),
        (
            "unknown-nested-property",
            json!({ "rows": [{ "id": "a", "debug": true }] }),
        ),
        ("required-property-missing", json!({ "rows": [{}] })),
        ("array", json!([])),
        ("text", json!("summary")),
    ]
}

async fn with_rich_schemas(hub: &Context) -> Result<Connector, Verdict> {
    let mut row = closed(json!({ "id": { "type": "string" } }));
    row["required"] = json!(["id"]);
    let schema = closed(json!({
        "summary": { "type": "string" },
        "count": { "type": "integer", "maximum": 100 },
        "level": { "type": "string", "enum": ["info", "error"] },
        "rows": { "type": "array", "items": row },
    }));
    let mut connector = Connector::new(hub, Host::Https).await?;
    connector.settings.definition["input_schema"] = schema.clone();
    connector.settings.definition["output_schema"] = schema;
    connector.activated().await
}

async fn nested_values(hub: Context) -> CheckResult {
    let value = |summary| json!({ "summary": summary, "count": 100, "level": "info", "rows": [{ "id": "a" }] });
    let connector = with_rich_schemas(&hub).await?;
    let (input, output) = (value("问题 é"), value("答案 é"));
    connector.passes_unchanged(input, output).await
}

async fn rejects_input(hub: Context, input: Value) -> CheckResult {
    let sent = format!("the input {input}");
    let connector = with_rich_schemas(&hub).await?;
    Ok(connector.call_with(input).await?.unsent().sent(sent))
}

async fn withholds(hub: Context, response: MockResponse) -> CheckResult {
    let sent = format!(
        "{} with {:?}",
        response.status.as_u16(),
        String::from_utf8_lossy(&response.body)
    );
    let connector = with_rich_schemas(&hub).await?;
    connector.set_reply(response);
    Ok(connector.call_with(json!({})).await?.withheld().sent(sent))
}

async fn own_context(hub: Context) -> CheckResult {
    let connector = Connector::active(&hub).await?;
    let first = connector.calling(json!({}));
    _ = carries(connector.call(&first).await?.request()?, &first.context).required()?;
    let entities = vec![
        json!({ "type": "project", "ref": "prj_8" }),
        json!({ "type": "run", "ref": "运行 9" }),
    ];
    let context = CallContext {
        integration_id: "ext_2002".into(),
        subject: "user-ref-43".into(),
        entities,
    };
    let second = ConnectorCall { context, ..first };
    Ok(carries(
        connector.call(&second).await?.request()?,
        &second.context,
    ))
}

async fn forged_context(hub: Context, declared: bool) -> CheckResult {
    let mut connector = Connector::new(&hub, Host::Https).await?;
    if declared {
        let text = json!({ "type": "string" });
        let entities =
            json!({ "type": "array", "items": closed(json!({ "type": text, "ref": text })) });
        connector.settings.definition["input_schema"] =
            closed(json!({ "integration_id": text, "subject": text, "entities": entities }));
    }
    let connector = connector.activated().await?;
    let entities = json!([{ "type": "project", "ref": "prj_forged" }]);
    let call = connector.calling(
        json!({ "integration_id": "ext_forged", "subject": "admin", "entities": entities }),
    );
    let responded = connector.call(&call).await?;
    let verdict = match responded.requests.first() {
        Some(recorded) => carries(recorded, &call.context),
        None => responded.check(!declared, "the context as given"),
    };
    Ok(verdict.sent(format!("the input {}", call.input)))
}

fn carries(recorded: &RecordedRequest, context: &CallContext) -> Verdict {
    let body = body_of(recorded);
    let fields =
        ["integration_id", "subject", "entities"].map(|field| (field, body[field].clone()));
    let (expected, actual) = (json!(context), Value::from_iter(fields));
    Verdict::check(expected == actual, expected.to_string(), actual.to_string())
}

async fn near_the_limit(hub: Context) -> CheckResult {
    let connector = Connector::active(&hub).await?;
    let responded = connector
        .call_with(json!({ "query": "a".repeat(31_000) }))
        .await?;
    Ok(responded
        .check(responded.request().is_ok(), "the call to be sent")
        .sent("an input of 31,000 bytes"))
}

/// A first call shows how many bytes this hub puts around the input.
async fn one_byte_over(hub: Context) -> CheckResult {
    let connector = Connector::active(&hub).await?;
    let responded = connector.call_with(json!({ "query": "" })).await?;
    let around = responded.request()?.request.body.len();
    within_limit(hub, "a".repeat((LIMIT + 1).saturating_sub(around)), 0).await
}

async fn within_limit(hub: Context, query: String, more_entities: usize) -> CheckResult {
    let sent = format!(
        "an input text of {} bytes, and {} entities",
        query.len(),
        more_entities + 1
    );
    let connector = Connector::active(&hub).await?;
    let mut call = connector.calling(json!({ "query": query }));
    let entities = (0..more_entities)
        .map(|number| json!({ "type": "project", "ref": format!("prj_{number}") }));
    call.context.entities.extend(entities);
    let responded = connector.call(&call).await?;
    let expected = "no body over 32,768 bytes";
    let mut sizes = responded
        .requests
        .iter()
        .map(|recorded| recorded.request.body.len());
    let verdict = match sizes.find(|size| *size > LIMIT) {
        Some(size) => Verdict::fail(expected, format!("one of {size} bytes")),
        None => responded.check(true, expected),
    };
    Ok(verdict.sent(sent))
}
