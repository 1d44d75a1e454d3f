//! `sdk.spec-build`: the catalog that the SDK builds means what was asked.

mod meaning;

use hubspec_contract::bailing::builder::Tool;
use hubspec_contract::bailing::catalog::Risk::{self, High, Low, Medium};
use serde_json::{Value, json};

use self::meaning::{ExpectedTool, WINDOWS, check_catalog};
use super::engine::{Cases, Sdk};
use super::rules::SPEC_BUILD;
use crate::ops::sdk::{SPEC_FIELDS, Spec, SpecBuild};
use crate::{CheckResult, Verdict};

/// The effective risk where none is declared, by the method and `readonly`.
const DEFAULT_RISKS: [(&str, Option<bool>, Risk); 6] = [
    ("GET", None, Low),
    ("GET", Some(true), Low),
    ("GET", Some(false), Medium),
    ("POST", None, Medium),
    ("POST", Some(true), Low),
    ("POST", Some(false), Medium),
];

pub fn add(cases: &mut Cases) {
    add_nested_types(cases);
    add_optional_fields(cases);
    let mut add = |name: &str, tools: Vec<ExpectedTool>| {
        let sent = describe_tools(&tools);
        cases.add(&SPEC_BUILD, name, sent, |sdk| check_build(sdk, tools));
    };
    for (method, readonly, default) in DEFAULT_RISKS {
        for risk in [None, Some(Low), Some(Medium), Some(High)] {
            let fields = json!({ "readonly": readonly, "risk": risk.map(Risk::name) });
            let tools = vec![(build_tool(method, fields), risk.unwrap_or(default))];
            add(&name_risk_case(method, readonly, risk), tools);
        }
    }

    let (id, amount) = (
        build_parameter("id", "path", "string", true),
        build_parameter("amount", "body", "number", true),
    );
    let city = build_parameter("city", "query", "string", true);
    let when = json!([
        {"param": "amount", "op": ">", "value": 100.5},
        {"param": "amount", "op": "==", "value": 0},
        {"param": "urgent", "op": "!=", "value": false},
        {"param": "note", "op": "in", "value": ["vip", "退款"]},
        {"param": "note", "op": "exists"},
    ]);
    let reads = json!({
        "no-parameters": { "params": [] },
        "subject-required": { "subject_required": true },
        "path-parameter": { "path": "/orders/{id}", "params": [id] },
    });
    let writes = json!({
        "explicit-false": { "subject_required": false, "approval_required": false, "readonly": false },
        "approval-required": { "approval_required": true },
        "approval-when": { "approval_when": when },
        "approval-required-and-when": { "approval_required": true, "approval_when": when },
        "path-parameter-of-post": { "path": "/orders/{id}", "params": [id, amount] },
        "query-parameter-of-post": { "params": [city, amount] },
    });
    for (method, risk, rows) in [("GET", Low, reads), ("POST", Medium, writes)] {
        for (name, fields) in rows.as_object().into_iter().flatten() {
            add(name, vec![(build_tool(method, fields.clone()), risk)]);
        }
    }
    let delete = build_tool("DELETE", json!({ "risk": "high", "params": [city] }));
    add("high-risk-delete", vec![(delete, High)]);
    let delete = build_tool("DELETE", json!({ "params": [city] }));
    add("default-risk-of-delete", vec![(delete, Medium)]);
    let delete = build_tool(
        "DELETE",
        json!({ "risk": "high", "params": [city, amount] }),
    );
    add("body-parameter-of-delete", vec![(delete, High)]);
    let get = build_tool("GET", json!({ "subject_required": true }));
    let put = build_tool("PUT", json!({ "approval_required": true }));
    let patch = build_tool("PATCH", json!({}));
    add(
        "one-path-many-methods",
        vec![(get, Low), (put, Medium), (patch, Medium)],
    );
    let refund = build_tool("POST", json!({ "path": "/refunds", "risk": "high" }));
    add(
        "many-paths",
        vec![(refund, High), (build_tool("GET", json!({})), Low)],
    );
}

/// A builder need not offer these types, but must not write another type instead.
fn add_nested_types(cases: &mut Cases) {
    for kind in ["array", "object"] {
        let fields = json!({ "params": [build_parameter("lines", "body", kind, true)] });
        let tools = vec![(build_tool("POST", fields), Medium)];
        cases.add_optional(
            &SPEC_BUILD,
            format!("{kind}-parameter"),
            format!("a POST with a parameter of the type {kind}"),
            format!("the SDK builds no parameter of the type {kind}"),
            |sdk| check_build(sdk, tools),
        );
    }
}

/// The cases of [`SPEC_FIELDS`], which a certificate does not need.
fn add_optional_fields(cases: &mut Cases) {
    let mut add = |name: &str, tools: Vec<ExpectedTool>| {
        let skip_reason =
            "the adapter's `spec_fields` lacks this field, or the SDK rejects its value";
        let sent = describe_tools(&tools) + ", without any field that `spec_fields` lacks";
        cases.add_optional(&SPEC_BUILD, name, sent, skip_reason, |sdk| {
            check_optional_fields(sdk, tools)
        });
    };
    for (method, risk) in [("GET", Low), ("POST", Medium)] {
        for (field, value) in [
            ("idempotent", json!(true)),
            ("idempotent", json!(false)),
            ("audit_sensitive", json!(true)),
            ("audit_sensitive", json!(false)),
            ("timeout_ms", json!(2500)),
            ("timeout_ms", json!(600_000)),
        ] {
            let name = format!("{field}-{value}-on-{method}").replace('_', "-");
            let tools = vec![(build_tool(method, json!({ field: value })), risk)];
            add(&name.to_lowercase(), tools);
        }
    }
    for (window, _) in WINDOWS {
        let fields = json!({ "rate_limit": { "count": 7, "window": window } });
        add(
            &format!("rate-limit-{window}"),
            vec![(build_tool("POST", fields), Medium)],
        );
    }
    // The second tool shows a builder that carries a field over from the previous tool.
    let fields = json!({
        "readonly": false, "idempotent": true, "timeout_ms": 2500, "audit_sensitive": true,
        "rate_limit": { "count": 30, "window": "1m" },
    });
    let tools = vec![
        (build_tool("GET", fields), Medium),
        (build_tool("POST", json!({})), Medium),
    ];
    add("all-optional-fields", tools);
}

fn describe_tools(tools: &[ExpectedTool]) -> String {
    let requested: Vec<_> = tools.iter().map(|(tool, _)| tool).collect();
    format!("the tools {}", json!(requested))
}

/// Names one cell of the table of risks.
fn name_risk_case(method: &str, readonly: Option<bool>, risk: Option<Risk>) -> String {
    let kind = match readonly {
        None => method.to_lowercase(),
        Some(true) => format!("readonly-{}", method.to_lowercase()),
        Some(false) => format!("writing-{}", method.to_lowercase()),
    };
    match (&*kind, risk) {
        ("get", None) => "plain-get".to_owned(),
        ("readonly-post", None) => kind,
        ("readonly-post", Some(High)) => "readonly-but-high".to_owned(),
        (_, None) => format!("default-risk-of-{kind}"),
        (_, Some(risk)) => format!("explicit-{}-on-{kind}", risk.name()),
    }
}

fn build_parameter(name: &str, location: &str, kind: &str, required: bool) -> Value {
    json!({ "name": name, "in": location, "type": kind, "required": required })
}

/// The usual tool of this method, with `fields` set.
fn build_tool(method: &str, fields: Value) -> Tool {
    let params = match method {
        "GET" => json!([
            build_parameter("limit", "query", "integer", false),
            build_parameter("city", "query", "string", true)
        ]),
        _ => json!([
            build_parameter("amount", "body", "number", true),
            build_parameter("note", "body", "string", false),
            build_parameter("urgent", "body", "boolean", false)
        ]),
    };
    let verb = method.to_lowercase();
    let mut tool = json!({
        "name": format!("{verb}_orders"), "method": method, "path": "/orders", "params": params,
        "summary": "Work with \"orders\" 订单", "scope": format!("order.{verb}"),
    });
    for (field, value) in fields.as_object().into_iter().flatten() {
        tool[field] = value.clone();
    }
    serde_json::from_value(tool).expect("the blueprints above are tools")
}

async fn build_catalog(sdk: &Sdk, tools: Vec<Tool>) -> Result<Result<Spec, String>, Verdict> {
    let (title, version) = ("Shop".into(), "1.0.0".into());
    sdk.attempt(&SpecBuild {
        title,
        version,
        tools,
    })
    .await
}

async fn check_build(sdk: Sdk, tools: Vec<ExpectedTool>) -> CheckResult {
    let requested = tools.iter().map(|(tool, _)| tool.clone()).collect();
    let reason = match build_catalog(&sdk, requested).await? {
        Ok(built) => return check_catalog(&built.spec, &tools),
        Err(reason) => reason,
    };
    // Any builder can express a plain GET. Its rejection of any other tool is allowed, and proves nothing.
    Ok(
        match build_catalog(&sdk, vec![build_tool("GET", json!({}))]).await? {
            Ok(_) => Verdict::skip(format!("the SDK rejects this tool: {reason}")).unproven(),
            Err(reason) => Verdict::fail(
                "a catalog for a plain GET",
                format!("a rejection: {reason}"),
            ),
        },
    )
}

/// As [`check_build`], without the fields that the adapter's `spec_fields` lacks. Skips if no optional field remains.
async fn check_optional_fields(sdk: Sdk, mut tools: Vec<ExpectedTool>) -> CheckResult {
    let mut has_optional_field = false;
    for (tool, _) in &mut tools {
        let mut fields = json!(tool);
        for field in SPEC_FIELDS {
            match sdk.hello().spec_fields.iter().any(|listed| listed == field) {
                true => has_optional_field |= !fields[field].is_null(),
                false => fields[field] = Value::Null,
            }
        }
        *tool = serde_json::from_value(fields).expect("an optional field may be null");
    }
    if !has_optional_field {
        return Ok(Verdict::skip("`spec_fields` lacks the field"));
    }
    check_build(sdk, tools).await
}
