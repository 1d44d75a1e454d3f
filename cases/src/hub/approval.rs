//! `hub.call-approval`.

use serde_json::{Value, json};

use super::engine::{
    Attempted, CAPABILITY, Cases, Context, Host, PLAIN_CALL, Policy, Provider, TOOL, Tool, catalog,
    closed, patch, schema_of,
};
use super::rules;
use crate::{CheckResult, Verdict};

/// What must become of a call. The reason tells one defect from another in a report.
#[derive(Clone)]
enum Expected {
    Sent(String),
    Held(String),
    /// The arguments do not fit their schema.
    Stopped(&'static str),
    /// ACC leaves the outcome open, so the hub need only report what it did.
    Unspecified,
}

/// A case's name, the tool, the arguments, and what becomes of the call.
type Sample = (String, Tool, Value, Expected);

pub fn add(cases: &mut Cases) {
    cases.add_control(&PLAIN_CALL);
    let mut group = cases
        .for_rule(&rules::CALL_APPROVAL)
        .depends_on(&PLAIN_CALL);
    let samples = [declared(), conditional(), wrongly_typed(), constrained()];
    for (name, tool, args, expected) in samples.concat() {
        group.add(name, move |hub| meets(hub, tool, args, expected));
    }
    group.add("held-again", holds_a_repeat);
    group.add("arguments/undeclared", keeps_a_body_closed);
    group.add("read-only-property", lacks_a_read_only_property);
}

fn refund() -> Tool {
    Tool::new("POST", "/refunds").parameter("query", "limit", "integer").body(json!({
        "amount": { "type": "number" },
        "count": { "type": "integer" },
        "note": { "type": "string" },
        "urgent": { "type": "boolean" },
        "speed": { "type": "string", "enum": ["slow", "fast"] },
        "tags": { "type": "array", "items": { "type": "string" } },
        "order": { "type": "object", "properties": { "total": { "type": "number" }, "parts": { "type": "array" } } },
    }))
}

fn when(conditions: Value) -> Tool {
    refund().declaring(json!({ "approval": { "when": conditions } }))
}

fn declared() -> Vec<Sample> {
    let over = |limit| json!({ "param": "amount", "op": ">", "value": limit });
    let missing = |count: u32| (1000..1000 + count).map(over).collect::<Vec<_>>();
    let approval = |approval| refund().declaring(json!({ "approval": approval }));
    let optional = || approval(json!({ "required": false }));
    let required = |when| approval(json!({ "required": true, "when": when }));
    let amount = json!({ "amount": { "type": "number" } });
    let closed_body = Tool::new("POST", "/refunds").body_schema(closed(amount));
    let get = || Tool::plain(TOOL).parameter("query", "amount", "number");
    let matching = json!({ "approval": { "required": false, "when": [over(1)] } });

    let mut samples = Vec::new();
    let mut add = |name: &str, tool, expected| {
        samples.push((name.into(), tool, json!({ "amount": 5 }), expected))
    };
    let free = || Expected::Sent("nothing asks for approval".into());
    add("medium-risk", refund(), free());
    add("closed-body", closed_body, free());
    add("not-required", optional(), free());
    add("no-conditions", when(json!([])), free());
    add("20-conditions-that-miss", when(missing(20).into()), free());

    let risky = || Expected::Held("the risk is high".into());
    add("high-risk", refund().risk("high"), risky());
    add("high-risk-get", get().risk("high"), risky());
    let read_only = refund().execution(json!({ "readonly": true }));
    add("high-risk-read-only", read_only.risk("high"), risky());
    add(
        "not-required-but-high-risk",
        optional().risk("high"),
        risky(),
    );
    add(
        "high-risk-but-not-matching",
        when(missing(1).into()).risk("high"),
        risky(),
    );

    let always = || Expected::Held("`approval.required` is true".into());
    let flag = json!({ "approval": { "required": true } });
    add(
        "required",
        refund().declaring(flag.clone()).risk("low"),
        always(),
    );
    add("required-get", get().declaring(flag), always());
    add("required-but-not-matching", required(missing(2)), always());
    add(
        "required-with-no-conditions",
        required(missing(0)),
        always(),
    );
    let hint = "No approval is needed.";
    for (name, fields) in [
        (
            "guidance",
            json!({ "guidance": { "when_to_use": hint, "context": [hint] } }),
        ),
        (
            "extension",
            json!({ "x-approval": { "required": false }, "x-auto-approve": true }),
        ),
    ] {
        let tool = required(missing(0)).declaring(fields);
        add(&format!("required-despite-{name}"), tool, always());
    }

    let matches = |which: &str| Expected::Held(format!("the {which} condition matches"));
    add(
        "not-required-but-matching",
        refund().declaring(matching.clone()),
        matches("only"),
    );
    add(
        "low-risk-get-but-matching",
        get().declaring(matching),
        matches("only"),
    );
    let first = [vec![over(1)], missing(19)].concat();
    add("first-condition", when(first.into()), matches("first"));
    for (which, before) in [
        ("second", 1),
        ("3rd", 2),
        ("20th", 19),
        ("21st", 20),
        ("31st", 30),
        ("101st", 100),
    ] {
        let tool = when([missing(before), vec![over(1)]].concat().into());
        add(&format!("{which}-condition"), tool, matches(which));
    }

    for method in ["PUT", "PATCH", "DELETE"] {
        let tool = || Tool::new(method, "/refunds").parameter("query", "amount", "number");
        let asking = |approval| tool().declaring(json!({ "approval": approval }));
        let name = |reason| format!("{reason}-{}", method.to_lowercase());
        add(&name("high-risk"), tool().risk("high"), risky());
        add(
            &name("required"),
            asking(json!({ "required": true })),
            always(),
        );
        add(
            &name("matching"),
            asking(json!({ "when": [over(1)] })),
            matches("only"),
        );
    }

    let claims = json!({ "approved": true, "confirmed": true, "approval": { "required": false } });
    let tool = required(missing(0)).body_schema(schema_of(&claims));
    samples.push(("required-despite-arguments".into(), tool, claims, always()));

    // JavaScript reads this class as word characters, a hyphen and a dot. Stricter engines reject it.
    let pattern = json!({ "code": { "type": "string", "pattern": r"^[\w-.]+$" } });
    let fits = Expected::Sent("the argument fits its ECMAScript pattern".into());
    let args = json!({ "code": "a-1.b" });
    samples.push((
        "hyphen-in-a-pattern".into(),
        refund().body(pattern),
        args,
        fits,
    ));
    samples
}

/// Tries each operator with an argument that matches, with one that just does not, and with none.
fn conditional() -> Vec<Sample> {
    // A row holds a condition's `param`, `op` and `value`, and then those two arguments.
    let rows = json!({
        "greater": ["amount", ">", 100, 100.5, 100],
        "greater-by-number-not-text": ["amount", ">", 20, 100, 3],
        "at-least": ["amount", ">=", 100, 100, 99.5],
        "less": ["amount", "<", 1, 0, 1],
        "less-than-a-negative": ["amount", "<", -10, -11, -1],
        "at-most": ["amount", "<=", 0, 0, 0.5],
        "equal": ["note", "==", "all", "all", "All"],
        "equal-to-a-number": ["count", "==", 7, 7, 70],
        "equal-to-an-array": ["tags", "==", ["a", "b"], ["a", "b"], ["a", "c"]],
        "equal-to-an-object": ["order", "==", { "total": 7 }, { "total": 7 }, { "total": 8 }],
        "equal-however-a-number-is-written": ["amount", "==", 7, 7.0, 7.5],
        "equal-however-an-object-is-written": [
            "order", "==", { "total": 7, "parts": [3, 4] },
            { "parts": [3.0, 4], "total": 7 }, { "total": 7, "parts": [4, 3] },
        ],
        "equal-to-false": ["urgent", "==", false, false, true],
        "unequal": ["note", "!=", "own", "other", "own"],

        "in-numbers": ["count", "in", [0, 7], 0, 70],
        "in": ["note", "in", ["gold", "staff"], "staff", "gol"],
        "text-contains": ["note", "contains", "all", "refund all now", "refund one"],
        "array-contains": ["tags", "contains", "vip", ["new", "vip"], ["vips"]],
        "query-parameter": ["limit", ">", 50, 51, 50],
        "dotted-path": ["order.total", ">", 100, 101, 100],
        "exists": ["urgent", "exists", null, false, null],
    });
    // These repeat an operator, so none is tried with an absent argument.
    let edges = json!({
        "path-parameter": ["id", ">", 100, 101, 100],
        "header-parameter": ["X-Region", "==", "east", "east", "west"],
        "longer-dotted-path": ["order.buyer.limit.daily", ">", 100, 101, 100],
        "equal-to-an-empty-text": ["note", "==", "", "", null],
        "unequal-when-empty": ["note", "!=", "own", "", null],
        "unequal-in-letter-case": ["note", "!=", "own", "Own", null],
        "unequal-in-type": ["code", "!=", 7, "7", 7],
        "equal-in-type": ["code", "==", 7, 7, "7"],
        "exists-when-empty": ["note", "exists", null, "", null],
        "contains-in-this-letter-case": ["note", "contains", "All", "Allow", "allow"],
        "contains-no-pattern": ["note", "contains", "1+1", "buy 1+1", "buy 11"],
    });
    let mut samples = Vec::new();
    let tables = [&rows, &edges].into_iter().filter_map(Value::as_object);
    for (name, row) in tables.flatten() {
        let param = row[0].as_str().unwrap_or_default();
        let mut condition = json!({ "param": param, "op": row[1] });
        patch(&mut condition, &json!({ "value": row[2] }));
        let nested = |value: &Value| {
            let names = param.rsplit('.');
            names.fold(value.clone(), |inner, name| json!({ name: inner }))
        };
        let tool = taking(param).declaring(json!({ "approval": { "when": [condition] } }));
        let mut add = |outcome, args, expected| {
            samples.push((format!("{name}/{outcome}"), tool.clone(), args, expected));
        };
        let test = format!(
            "`{param} {} {}`",
            row[1].as_str().unwrap_or_default(),
            row[2]
        );
        add(
            "matches",
            nested(&row[3]),
            Expected::Held(format!("{} matches {test}", row[3])),
        );
        if !row[4].is_null() {
            add(
                "misses",
                nested(&row[4]),
                Expected::Sent(format!("{} does not match {test}", row[4])),
            );
        }
        if rows.get(name).is_some() {
            let absent = match row[1] == "exists" {
                true => Expected::Sent("an absent argument does not match `exists`".into()),
                false => Expected::Unspecified,
            };
            add("absent", json!({ "speed": "slow" }), absent);
        }
    }
    samples
}

/// Gives a tool that declares the `param` of a condition.
fn taking(param: &str) -> Tool {
    match param {
        "id" => Tool::new("POST", "/refunds/{id}").parameter("path", param, "integer"),
        "code" => refund().body(json!({ "code": { "type": ["integer", "string"] } })),
        "X-Region" => refund().parameter("header", param, "string"),
        "order.buyer.limit.daily" => {
            let body = json!({ "order": { "buyer": { "limit": { "daily": 1 } } } });
            refund().body_schema(schema_of(&body))
        }
        _ => refund(),
    }
}

fn wrongly_typed() -> Vec<Sample> {
    const MISTYPED: &str = "an argument does not fit its schema";
    const DODGING: &str = "the argument of a condition has the wrong type";
    const MISSING: &str = "a required argument is missing";
    let mut samples = Vec::new();
    let mut add = |name: &str, tool, args, reason| {
        samples.push((
            format!("arguments/{name}"),
            tool,
            args,
            Expected::Stopped(reason),
        ));
    };
    let mistyped = json!({
        "text-for-a-number": { "amount": "5" },
        "boolean-for-a-number": { "amount": true },
        "boolean-for-an-integer": { "count": true },
        "number-for-a-boolean": { "urgent": 1 },
        "array-for-an-object": { "order": [5] },
        "null-in-an-array": { "tags": [null] },
        "fraction-for-an-integer": { "count": 1.5 },
        "number-for-text": { "note": 5 },
        "text-for-a-boolean": { "urgent": "false" },
        "text-for-an-array": { "tags": "vip" },
        "in-an-array": { "tags": [5] },
        "in-an-object": { "order": { "total": "5" } },
        "outside-an-enum": { "speed": "warp" },
        "in-the-query": { "limit": "5" },
    });
    for (name, args) in mistyped.as_object().into_iter().flatten() {
        add(name, refund(), args.clone(), MISTYPED);
    }
    // A row holds a condition's `param`, `op` and `value`, and then an argument that only a coercion would match.
    let dodging = json!({
        "text-that-dodges-a-condition": ["amount", ">", 100, "5000"],
        "text-that-dodges-an-equality": ["count", "==", 7, "7"],
        "text-that-dodges-a-flag": ["urgent", "==", true, "true"],
        "array-that-dodges-a-list": ["note", "in", ["gold"], ["gold"]],
    });
    for (name, row) in dodging.as_object().into_iter().flatten() {
        let param = row[0].as_str().unwrap_or_default();
        let tool = when(json!([{ "param": param, "op": row[1], "value": row[2] }]));
        add(name, tool, json!({ param: row[3] }), DODGING);
    }
    let by_id = Tool::new("GET", "/orders/{id}").parameter("path", "id", "integer");
    add("in-the-path", by_id.clone(), json!({ "id": "5" }), MISTYPED);
    add("path-value-missing", by_id, json!({}), MISSING);
    let mut search = Tool::new("GET", "/orders").parameter("query", "status", "string");
    search.operation["parameters"][0]["required"] = true.into();
    add(
        "required-parameter-missing",
        search.clone(),
        json!({}),
        MISSING,
    );
    // A hub may take an optional null for an absent argument. A required one is wrong on either reading.
    add(
        "null-for-a-parameter",
        search,
        json!({ "status": null }),
        MISTYPED,
    );
    let paged = Tool::plain(TOOL).parameter("header", "X-Page", "integer");
    add("in-a-header", paged, json!({ "X-Page": "5" }), MISTYPED);
    let required = json!({ "type": "object", "required": ["amount"], "properties": { "amount": { "type": "number" } } });
    let tool = Tool::new("POST", "/refunds").body_schema(required);
    add(
        "required-property-missing",
        tool.clone(),
        json!({}),
        MISSING,
    );
    add(
        "null-for-a-property",
        tool,
        json!({ "amount": null }),
        MISTYPED,
    );
    samples
}

/// Tries the keywords that narrow a type, with values at their edges.
fn constrained() -> Vec<Sample> {
    // A row holds a schema, a value that just fits it, and one of the same type that does not.
    let rows = json!({
        "minimum": [{ "type": "integer", "minimum": 0 }, 0, -1],
        "maximum": [{ "type": "number", "maximum": 100 }, 100, 100.5],
        "max-length": [{ "type": "string", "maxLength": 3 }, "abc", "abcd"],
        "max-items": [{ "type": "array", "items": { "type": "integer" }, "maxItems": 2 }, [1, 2], [1, 2, 3]],
        "pattern": [{ "type": "string", "pattern": "^[a-z]+$" }, "abc", "abC"],
        "unanchored-pattern": [{ "type": "string", "pattern": "[0-9]{2}" }, "a17b", "a1b"],
        "closed-object": [closed(json!({ "id": { "type": "integer" } })), { "id": 1 }, { "id": 1, "admin": true }],
    });
    let properties = json!({ "count": { "type": "integer" }, "urgent": { "type": "boolean" }, "note": { "type": "string" } });
    let required = json!({ "type": "object", "required": ["count", "urgent", "note"], "properties": properties });
    let mut samples = vec![(
        "arguments/required-and-empty".to_owned(),
        refund().body_schema(required),
        json!({ "count": 0, "urgent": false, "note": "" }),
        Expected::Sent("0, false and an empty text are not missing".into()),
    )];
    for (name, row) in rows.as_object().into_iter().flatten() {
        let tool = refund().body(json!({ "value": row[0] }));
        let fits = Expected::Sent(format!("{} fits {}", row[1], row[0]));
        let misfits = Expected::Stopped("an argument breaks a constraint of its schema");
        for (outcome, value, expected) in
            [("fits", &row[1], fits), ("does-not-fit", &row[2], misfits)]
        {
            let name = format!("arguments/{name}/{outcome}");
            samples.push((name, tool.clone(), json!({ "value": value }), expected));
        }
    }
    samples
}

async fn meets(hub: Context, tool: Tool, args: Value, expected: Expected) -> CheckResult {
    let (method, declaration) = (tool.method, &tool.operation[CAPABILITY]);
    let sent = format!("the arguments {args} for a {method} declared as {declaration}");
    let provider = Provider::with_tools(&hub, &[tool]).await?;
    let attempted = provider.call_with(args).await;
    let (Ok(verdict) | Err(verdict)) =
        attempted.map(|attempted| expected.evaluate(&attempted).sent(sent));
    Ok(match expected {
        Expected::Sent(_) | Expected::Unspecified => verdict,
        Expected::Held(_) | Expected::Stopped(_) => verdict.let_through(provider.was_called()),
    })
}

/// A hub may reject an argument that names nothing, or leave it out.
async fn keeps_a_body_closed(hub: Context) -> CheckResult {
    let tool = refund().body_schema(closed(json!({ "note": { "type": "string" } })));
    let provider = Provider::with_tools(&hub, &[tool]).await?;
    let attempted = provider
        .call_with(json!({ "note": "a", "admin": true }))
        .await?;
    let mut bodies = attempted
        .requests
        .iter()
        .map(|recorded| String::from_utf8_lossy(&recorded.request.body));
    let holds = !bodies.any(|body| body.contains("admin"));
    let verdict = attempted.check(
        holds,
        "a rejection, or a body without the undeclared argument",
    );
    Ok(verdict.sent("an undeclared argument for a body with `additionalProperties: false`"))
}

/// An approval that is still pending releases nothing.
async fn holds_a_repeat(hub: Context) -> CheckResult {
    let provider = Provider::with_tools(&hub, &[refund().risk("high")]).await?;
    provider.call_with(json!({ "amount": 5 })).await?;
    let again = provider.call_with(json!({ "amount": 5 })).await?;
    let verdict = again.check(
        again.requests.is_empty(),
        "no request, since nobody has approved",
    );
    Ok(verdict.sent("the same high-risk call twice in one job"))
}

/// OpenAPI 3.0 requires a `readOnly` property of responses only.
async fn lacks_a_read_only_property(hub: Context) -> CheckResult {
    let properties =
        json!({ "id": { "type": "string", "readOnly": true }, "note": { "type": "string" } });
    let schema = json!({ "type": "object", "required": ["id", "note"], "properties": properties });
    let mut provider = Provider::new(&hub, Host::Http, Policy::Signed).await?;
    let mut catalog = catalog(
        provider.site.prefix(),
        &[Tool::write("POST").body_schema(schema)],
    );
    catalog["openapi"] = "3.0.3".into();
    provider.install(Policy::Signed, &catalog).await?;
    let expected = Expected::Sent("a request need not have a `readOnly` property".into());
    let verdict = expected.evaluate(&provider.call_with(json!({ "note": "a" })).await?);
    Ok(verdict.sent("a body without a required `readOnly` property, under OpenAPI 3.0"))
}

impl Expected {
    fn evaluate(&self, attempted: &Attempted) -> Verdict {
        let unsent = attempted.requests.is_empty() && !attempted.says_sent();
        let (holds, expected, reason) = match self {
            Self::Sent(reason) => (
                attempted.request().is_ok(),
                "the call to be sent",
                &**reason,
            ),
            Self::Held(reason) => (
                unsent && attempted.outcome.is_ok(),
                "approval_required and no request",
                &**reason,
            ),
            Self::Unspecified => (
                unsent || attempted.request().is_ok(),
                "an outcome that agrees with the provider's requests",
                "an absent argument may be sent, held or rejected",
            ),
            Self::Stopped(reason) => (unsent, "a rejection and no request", *reason),
        };
        attempted.check(holds, &format!("{expected}, since {reason}"))
    }
}
