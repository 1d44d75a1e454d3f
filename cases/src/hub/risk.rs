//! The part of `hub.call-exposure` that is about a tool's risk.

use serde_json::json;

use super::engine::{CAPABILITY, Cases, Context, Provider, TOOL_LIST, Tool};
use super::rules;
use crate::{CheckResult, Verdict};

/// A case's name, the method, `execution.readonly`, and the risk where none is declared.
const DEFAULTS: [(&str, &str, Option<bool>, &str); 6] = [
    ("get", "GET", None, "low"),
    ("read-only-get", "GET", Some(true), "low"),
    ("writing-get", "GET", Some(false), "medium"),
    ("post", "POST", None, "medium"),
    ("read-only-post", "POST", Some(true), "low"),
    ("writing-post", "POST", Some(false), "medium"),
];

pub fn add(cases: &mut Cases) {
    let mut group = cases.for_rule(&rules::CALL_EXPOSURE).depends_on(&TOOL_LIST);
    let mut add = |name: &str, tool, risk, reason: String| {
        group.add(format!("risk/{name}"), move |hub| {
            has_risk(hub, tool, risk, reason)
        });
    };
    for (name, method, readonly, default) in DEFAULTS {
        let mut tool = match method {
            "GET" => Tool::new(method, "/orders"),
            _ => Tool::write(method),
        };
        let mut reason = format!("the default of a {method}");
        if let Some(readonly) = readonly {
            tool = tool.execution(json!({ "readonly": readonly }));
            reason += &format!(" with `readonly: {readonly}`");
        }
        add(name, tool.clone(), default, reason);
        for level in ["low", "medium", "high"] {
            let name = format!("{name}-declared-{level}");
            add(&name, tool.clone().risk(level), level, "as declared".into());
        }
    }
    let delete = Tool::new("DELETE", "/orders/{id}").parameter("path", "id", "string");
    let idempotent = Tool::write("POST").execution(json!({ "idempotent": true }));
    for (name, tool) in [
        ("put", Tool::write("PUT")),
        ("patch", Tool::write("PATCH")),
        ("delete", delete),
        ("idempotent-post", idempotent),
    ] {
        add(name, tool, "medium", "the default of a write".into());
    }
}

async fn has_risk(hub: Context, tool: Tool, risk: &str, reason: String) -> CheckResult {
    let declaration = &tool.operation[CAPABILITY];
    let sent = format!("a {} with the declaration {declaration}", tool.method);
    let provider = Provider::with_tools(&hub, &[tool]).await?;
    let listed = provider.listed_tool(&provider.listing()).await?;
    let actual = listed.as_ref().map_or("no such tool", |tool| &tool.risk);
    Ok(Verdict::check(actual == risk, format!("{risk}, {reason}"), actual).sent(sent))
}
