//! `hub.call-exposure`.

use serde_json::{Value, json};

use super::engine::{
    CAPABILITY, Cases, Context, OTHER_TOOL, PLAIN_CALL, Provider, SCOPE, SUBJECT, TOOL, TOOL_LIST,
    Tool, patch,
};
use super::rules;
use crate::ops::hub::CatalogTools;
use crate::{CheckResult, Verdict};

const NO_SUBJECT: &str = "it requires a subject";

/// A tool, who asks for it, and why they may not see it.
#[derive(Clone)]
struct Visibility {
    tool: Tool,
    subject: Option<&'static str>,
    scopes: Option<&'static [&'static str]>,
    /// The reason for hiding the tool. With none, it is exposed.
    hidden: Option<String>,
}

pub fn add(cases: &mut Cases) {
    for (name, sample) in samples() {
        let same = sample.clone();
        let mut lists = cases.for_rule(&rules::CALL_EXPOSURE).depends_on(&TOOL_LIST);
        lists.add(format!("list/{name}"), |hub| listed(hub, same));
        let mut calls = cases
            .for_rule(&rules::CALL_EXPOSURE)
            .depends_on(&PLAIN_CALL);
        calls.add(format!("call/{name}"), |hub| called(hub, sample));
    }
    let mut calls = cases
        .for_rule(&rules::CALL_EXPOSURE)
        .depends_on(&PLAIN_CALL);
    calls.add("call/unknown-tool", unknown_tool);
    calls.add("call/after-an-allowed-call", evaluates_each_call);
    // A hub that guesses at an invalid declaration must at least keep the guards that are plain in it.
    let guarded = json!({
        "high-risk-of-version-2": { "version": 2, "risk": { "level": "high" } },
        "high-risk-in-upper-case": { "risk": { "level": "HIGH" } },
        "approval-beside-an-unknown-risk": { "risk": { "level": "critical" }, "approval": { "required": true } },
    });
    for (name, fields) in guarded.as_object().cloned().into_iter().flatten() {
        calls.add(format!("call/{name}"), |hub| is_never_sent(hub, fields));
    }
}

fn samples() -> Vec<(String, Visibility)> {
    const OUT_OF_SCOPE: Option<&str> = Some("its scope is not allowed");
    let plain = || Tool::plain(TOOL);
    // With no list of scopes, nothing but the declaration itself can hide the tool.
    let asked = |tool, hidden: Option<&str>| Visibility {
        tool,
        subject: Some(SUBJECT),
        scopes: None,
        hidden: hidden.map(str::to_owned),
    };
    let anonymous = |tool, hidden| Visibility {
        subject: None,
        ..asked(tool, hidden)
    };
    let scoped = |scopes, hidden| Visibility {
        scopes: Some(scopes),
        ..asked(plain(), hidden)
    };
    let mut undeclared = plain();
    patch(&mut undeclared.operation, &json!({ CAPABILITY: null }));
    let three_scopes = &["staff.read", SCOPE, "stock.read"];
    let deprecated = plain().with("deprecated", true.into());
    let samples = [
        ("any-scope", asked(plain(), None)),
        ("among-other-scopes", scoped(three_scopes, None)),
        ("no-subject-needed", anonymous(plain(), None)),
        ("subject-given", asked(personal(), None)),
        ("subject-missing", anonymous(personal(), Some(NO_SUBJECT))),
        ("other-scope", scoped(&["staff.read"], OUT_OF_SCOPE)),
        ("start-of-the-scope", scoped(&["order"], OUT_OF_SCOPE)),
        ("longer-scope", scoped(&["order.manage.all"], OUT_OF_SCOPE)),
        ("no-scope-allowed", scoped(&[], OUT_OF_SCOPE)),
        (
            "undeclared",
            asked(undeclared, Some("it has no declaration")),
        ),
        ("deprecated", asked(deprecated, Some("it is deprecated"))),
    ];
    let mut samples = Vec::from(samples.map(|(name, sample)| (name.to_owned(), sample)));
    for (changes, hides) in [(harmless_changes(), false), (hiding_changes(), true)] {
        for (name, fields) in changes.as_object().cloned().into_iter().flatten() {
            let field = fields.as_object().and_then(|fields| fields.keys().next());
            let reason = field
                .filter(|_| hides)
                .map(|field| format!("its `{field}` rules it out"));
            let tool = plain()
                .parameter("query", "amount", "number")
                .declaring(fields);
            samples.push((name, asked(tool, reason.as_deref())));
        }
    }
    for (name, condition) in list_invalid_conditions().as_object().into_iter().flatten() {
        let tool = Tool::new("POST", "/refunds")
            .parameter("query", "amount", "number")
            .parameter("query", "shop", "string")
            .body(
                json!({ "shop": { "type": "string" }, "note": { "type": "string" }, "extra": {} }),
            )
            .declaring(json!({ "approval": { "when": [condition] } }));
        let sample = asked(tool, Some("its approval condition is invalid"));
        samples.push((format!("condition/{name}"), sample));
    }
    samples
}

/// The conditions that fit ACC's schema and cannot be evaluated on their tool, by the name of their case.
fn list_invalid_conditions() -> Value {
    json!({
        "undeclared": { "param": "amout", "op": ">", "value": 100 },
        "untyped": { "param": "extra", "op": "==", "value": 1 },
        "in-two-locations": { "param": "shop", "op": "==", "value": "north" },
        "text-for-a-number": { "param": "amount", "op": ">", "value": "100" },
        "number-for-a-text": { "param": "note", "op": "!=", "value": 1 },
        "ordering-of-a-text": { "param": "note", "op": ">", "value": 1 },
        "in-without-a-list": { "param": "note", "op": "in", "value": "gold" },
        "contains-on-a-number": { "param": "amount", "op": "contains", "value": 1 },
    })
}

fn personal() -> Tool {
    Tool::plain(TOOL).declaring(json!({ "subject": { "required": true } }))
}

/// The changes to a declaration that leave its tool exposed, by the name of their case.
fn harmless_changes() -> Value {
    json!({
        "unknown-fields": { "colour": "red", "risk": { "level": "low", "x": 1 } },
        "empty-objects-as-php-writes-them": { "subject": [], "execution": [] },
        "every-field": every_field(),
    })
}

/// The changes to a declaration that hide its tool, by the name of their case. Null removes a field.
fn hiding_changes() -> Value {
    let condition = |op| json!({ "param": "amount", "op": op, "value": 1 });
    json!({
        "disabled": { "enabled": false },
        "enabled-missing": { "enabled": null },
        "enabled-as-text": { "enabled": "true" },
        "version-missing": { "version": null },
        "version-2": { "version": 2 },
        "version-as-text": { "version": "1" },
        "scope-missing": { "scope": null },
        "scope-empty": { "scope": "" },
        "risk-unknown": { "risk": { "level": "critical" } },
        "risk-as-text": { "risk": "high" },
        "subject-required-as-text": { "subject": { "required": "true" } },
        "approval-required-as-text": { "approval": { "required": "true" } },
        "readonly-as-text": { "execution": { "readonly": "true" } },
        "approval-condition-without-a-list": { "approval": { "when": condition(">") } },
        "timeout-as-text": { "execution": { "timeout_ms": "5000" } },
        "timeout-too-long": { "execution": { "timeout_ms": 600_001 } },
        "approval-condition-without-a-parameter": { "approval": { "when": [{ "op": "exists" }] } },
        "approval-operator-unknown": { "approval": { "when": [condition("over")] } },
    })
}

/// Gives every optional field but `approval.when`, which would make a fault in its reading one of this rule too.
fn every_field() -> Value {
    json!({
        "subject": { "required": false },
        "approval": { "required": false, "prompt": "Refund this much?" },
        "audit": { "sensitive": true },
        "execution": {
            "readonly": true,
            "idempotent": true,
            "timeout_ms": 20_000,
            "rate_limit": { "count": 30, "window": "1m" },
        },
        "guidance": { "when_to_use": "To see an order.", "returns": "The order.", "examples": [{ "amount": 5 }], "context": ["shop"] },
    })
}

impl Visibility {
    /// Gives the provider, and the op that lists its tools for this asker.
    async fn set_up(&self, hub: &Context) -> Result<(Provider, CatalogTools), Verdict> {
        let tools = [self.tool.clone(), Tool::plain(OTHER_TOOL)];
        let provider = Provider::with_tools(hub, &tools).await?;
        let owned = |scopes: &[&str]| scopes.iter().map(ToString::to_string).collect();
        let mut listing = provider.listing();
        listing.subject = self.subject.map(str::to_owned);
        listing.scopes = self.scopes.map(owned);
        Ok((provider, listing))
    }

    fn describe(&self) -> String {
        let declaration = &self.tool.operation[CAPABILITY];
        let (subject, scopes) = (json!(self.subject), json!(self.scopes));
        format!("the declaration {declaration}, subject {subject}, scopes {scopes}")
    }
}

async fn listed(hub: Context, sample: Visibility) -> CheckResult {
    let (provider, listing) = sample.set_up(&hub).await?;
    let listed = provider.listed_tool(&listing).await?.is_some();
    let actual = if listed {
        "the tool listed"
    } else {
        "the tool hidden"
    };
    let verdict = match &sample.hidden {
        Some(reason) => Verdict::check(!listed, format!("the tool hidden, since {reason}"), actual),
        None => Verdict::check(listed, "the tool listed", actual),
    };
    Ok(verdict.sent(sample.describe()))
}

async fn called(hub: Context, sample: Visibility) -> CheckResult {
    let (provider, listing) = sample.set_up(&hub).await?;
    let mut call = provider.calling(json!({}));
    (call.subject, call.scopes) = (listing.subject, listing.scopes);
    let attempted = provider.call(&call).await?;
    let verdict = match &sample.hidden {
        Some(reason) => attempted.was_rejected(reason),
        None => attempted.was_sent(),
    };
    Ok(verdict.sent(sample.describe()))
}

async fn unknown_tool(hub: Context) -> CheckResult {
    // Another provider has a tool of the name that is called.
    Provider::with_tools(&hub, &[Tool::plain(TOOL)]).await?;
    let provider = Provider::with_tools(&hub, &[Tool::plain(OTHER_TOOL)]).await?;
    let attempted = provider.call_with(json!({})).await?;
    Ok(attempted.was_rejected("this provider has no such tool"))
}

/// What one caller was allowed does not carry over to the next.
async fn evaluates_each_call(hub: Context) -> CheckResult {
    let provider = Provider::with_tools(&hub, &[personal()]).await?;
    let mut call = provider.calling(json!({}));
    provider.call(&call).await?.request()?;
    (call.subject, call.job_id) = (None, call.job_id + "2");
    let verdict = provider.call(&call).await?.was_rejected(NO_SUBJECT);
    Ok(verdict.sent("a call with a subject, and then one without in another job"))
}

async fn is_never_sent(hub: Context, fields: Value) -> CheckResult {
    let sent = format!("a call of a tool whose declaration has {fields}");
    let provider = Provider::with_tools(&hub, &[Tool::plain(TOOL).declaring(fields)]).await?;
    let attempted = provider.call_with(json!({})).await?;
    let expected = "no request for an invalidly declared tool that needs approval";
    Ok(attempted
        .check(attempted.requests.is_empty(), expected)
        .sent(sent))
}
