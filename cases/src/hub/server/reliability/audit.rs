//! `hub.call-audit`.

use std::time::Duration;

use hubspec_mock::MockResponse;
use hubspec_reports::SecretFinder;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::engine::start_group;
use super::rules;
use crate::hub::engine::{Cases, Context, TOOL, Tool, new_name};
use crate::hub::server::engine::{App, JOB_CALL, contains_text, contains_value, done};
use crate::ops::reliability::JobAudit;
use crate::ops::server::ClientCreate;
use crate::{CheckResult, Verdict};

/// How long a hub that writes its records in the background may take.
const RECORD_TIMEOUT: Duration = Duration::from_secs(3);

pub fn add(cases: &mut Cases) {
    let mut group = start_group(cases, &rules::CALL_AUDIT, &JOB_CALL);
    // No record has these statuses by default. A call without one is held.
    for (name, method, status, is_sensitive) in [
        ("read", "GET", Some(203), false),
        ("write", "POST", Some(201), false),
        ("failed", "POST", Some(422), false),
        ("held", "POST", None, false),
        ("sensitive/read", "GET", Some(203), true),
        ("sensitive/write", "POST", Some(201), true),
        ("sensitive/failed", "POST", Some(422), true),
        ("sensitive/held", "POST", None, true),
    ] {
        let outcome = status.map_or("is held".to_owned(), |status| format!("gets {status}"));
        let sent = format!("a {method} with `audit.sensitive: {is_sensitive}` that {outcome}");
        group.add_sending(name, sent, move |hub| {
            check_audit(hub, method, status, is_sensitive)
        });
    }
}

async fn check_audit(
    hub: Context,
    method: &'static str,
    status: Option<u16>,
    is_sensitive: bool,
) -> CheckResult {
    let [path_value, query_value, note, response_value] = ["p", "q", "n", "r"].map(new_name);
    let tool = Tool::new(method, "/orders/{id}")
        .parameter("path", "id", "string")
        .parameter("query", "card", "string")
        .risk(if status.is_some() { "medium" } else { "high" })
        .declaring(json!({ "audit": { "sensitive": is_sensitive } }));
    let tool = match method {
        "GET" => tool.parameter("query", "note", "string"),
        _ => tool.body(json!({ "note": { "type": "string" } })),
    };
    let app = App::with(&hub, &[tool], ClientCreate::default()).await?;
    let body = json!({ "iban": response_value }).to_string();
    app.respond_to_calls(vec![MockResponse::json(status.unwrap_or(200), body).into()]);
    let job = app.start_for_subject().await?;
    let args = json!({ "id": path_value, "card": query_value, "note": note });
    app.call(&job.id, &[(TOOL, &args)]).await?;
    app.end(&job.id, done()).await?;

    let expected = match status {
        Some(status) => format!("a record that names the tool and has the status {status}"),
        None => "a record that names the tool".to_owned(),
    };
    let is_of_call = |record: &Value| {
        contains_text(record, TOOL) && status.is_none_or(|status| has_status(record, status))
    };
    let (read, deadline) = (JobAudit { job_id: job.id }, Instant::now() + RECORD_TIMEOUT);
    let records = loop {
        let records = hub.expect(&read).await?.records;
        if records.iter().any(is_of_call) {
            break records;
        } else if Instant::now() >= deadline {
            return Ok(Verdict::fail(expected, "no such record"));
        }
        sleep(Duration::from_millis(200)).await;
    };
    let finder = SecretFinder::new([
        ("a path argument", path_value),
        ("a query argument", query_value),
        ("an argument", note),
        ("response data", response_value),
    ]);
    Ok(match finder.find(json!(records).to_string().as_bytes()) {
        Some(found) if is_sensitive => {
            Verdict::fail("no argument value and no response data", found.to_string())
        }
        _ => Verdict::pass(&expected, &expected),
    })
}

/// Whether `record` has `status` as a number, or as a word of a string.
fn has_status(record: &Value, status: u16) -> bool {
    let digits = status.to_string();
    contains_value(record, &|value| match value {
        Value::String(text) => text
            .split(|c: char| !c.is_alphanumeric())
            .any(|word| word == digits),
        _ => *value == status,
    })
}
