//! Compares a built catalog with the tools that were requested.

use std::collections::BTreeSet;
use std::time::Duration;

use hubspec_contract::bailing::builder::{self, RateLimit};
use hubspec_contract::bailing::catalog::{Catalog, ParameterLocation, Risk, Tool};
use hubspec_contract::bailing::upstream_hub::{RELEASE, UpstreamHub};
use hubspec_reports::Outcome;
use serde_json::{Value, json};

use crate::sdk::engine::known_defects::{
    DROPS_LOW, DROPS_NOT_IDEMPOTENT, DROPS_NOT_READONLY, PATH_IN_BODY,
};
use crate::{CheckResult, Verdict, lint};

/// The rate-limit windows that the cases request, with their lengths in seconds.
pub const WINDOWS: [(&str, u64); 4] = [("1s", 1), ("1m", 60), ("1h", 3600), ("1d", 86_400)];

/// A requested tool, with the effective risk that the contract gives it.
pub type ExpectedTool = (builder::Tool, Risk);

/// All that a hub reads from one tool, with defaults applied.
struct Meaning<'a> {
    name: &'a str,
    method: &'a str,
    path: &'a str,
    scope: &'a str,
    risk: Risk,
    readonly: bool,
    idempotent: bool,
    subject_required: bool,
    approval_required: bool,
    audit_sensitive: bool,
    timeout: Option<Duration>,
    /// The number of calls, and the window in seconds.
    rate_limit: Option<(u64, u64)>,
    conditions: Vec<String>,
    parameters: Vec<String>,
}

/// Checks that `spec` has exactly the meaning of `tools`, passes `lint`, and loads in the upstream hub.
pub fn check_catalog(spec: &Value, tools: &[ExpectedTool]) -> CheckResult {
    let catalog = Catalog::parse(spec.to_string().as_bytes())
        .map_err(|error| Verdict::fail("a valid catalog", error.to_string()))?;
    let find_request = |built: &Tool| {
        let mut requests = tools.iter().map(|(tool, _)| tool);
        requests.find(|tool| tool.name == built.name)
    };
    let expected: BTreeSet<_> = tools
        .iter()
        .flat_map(|(tool, risk)| Meaning::from_request(tool, *risk).into_facts())
        .collect();
    let actual: BTreeSet<_> = catalog
        .tools()
        .iter()
        .flat_map(|built| Meaning::from_built(built, find_request(built)).into_facts())
        .collect();
    if expected != actual {
        let failed = Verdict::fail(
            format_difference(&expected, &actual),
            format_difference(&actual, &expected),
        );
        let pairs = catalog
            .tools()
            .iter()
            .filter_map(|built| Some((find_request(built)?, built)));
        return Ok(pairs.fold(failed, |failed, (requested, built)| {
            explain_known_defects(failed, requested, built)
        }));
    }
    let findings = lint::content("the built catalog", &catalog);
    if let Some(failed) = findings.iter().find(|it| it.outcome == Outcome::Fail) {
        let actual = format!("{}: {}", failed.rule, failed.message);
        return Ok(Verdict::fail("a catalog that passes lint", actual));
    }
    let hub = UpstreamHub::read(&catalog);
    for built in catalog.tools() {
        require_loaded(&hub, built)?;
        find_request(built).map_or(Ok(()), |requested| require_unconstrained(requested, built))?;
    }
    Ok(Verdict::pass(
        "the tools that were asked for",
        "those tools",
    ))
}

fn require_loaded(hub: &UpstreamHub, built: &Tool) -> Result<(), Verdict> {
    let differences = hub.differences(built);
    let Some(reason) = hub.lost_because(&differences) else {
        return Ok(());
    };
    let expected = format!("a tool that BailingHub {RELEASE} loads");
    let failed = Verdict::fail(expected, format!("{} is lost: {reason}", built.name));
    let loss = differences.iter().find(|it| it.loses_tool());
    Err(match hub.fatal().first().or(loss) {
        Some(difference) => failed.fix(&difference.fix),
        None => failed,
    })
}

/// Ends the case if a constraint that was not requested, such as `minimum`, rejects a value of the requested type.
fn require_unconstrained(requested: &builder::Tool, built: &Tool) -> Result<(), Verdict> {
    let samples = json!({
        "string": ["7", "退款 a/b", "x".repeat(2000)],
        "integer": [0, -1, 2_000_000_000],
        "number": [0, -0.125, 1e12],
        "boolean": [false, true, true],
        "array": [[], [], []],
        "object": [{}, {}, {}],
    });
    for index in 0..3 {
        let parameters = requested.params.iter();
        let arguments: Value = parameters
            .map(|parameter| (&parameter.name, samples[&parameter.kind][index].clone()))
            .collect();
        built.decide(&arguments).map_err(|error| {
            let expected = "a tool that accepts every value of the requested types";
            Verdict::fail(
                expected,
                format!("{} rejects a valid call: {error}", built.name),
            )
            .fix(
                "Add no constraint, such as `minimum` or `maxLength`, that the user did not state.",
            )
        })?;
    }
    Ok(())
}

fn explain_known_defects(failed: Verdict, requested: &builder::Tool, built: &Tool) -> Verdict {
    let is_path_in_body = built.parameters().iter().any(|parameter| {
        parameter.location == ParameterLocation::Body
            && requested.path.contains(&format!("{{{}}}", parameter.name))
    });
    let drops_low = requested.risk == Some(Risk::Low) && built.risk == Risk::Medium;
    let drops_false = |requested, declared: Option<bool>| {
        requested == Some(false) && declared.is_none() && built.method == "GET"
    };
    [
        (PATH_IN_BODY, is_path_in_body),
        (DROPS_LOW, drops_low),
        (
            DROPS_NOT_READONLY,
            drops_false(requested.readonly, built.readonly),
        ),
        (
            DROPS_NOT_IDEMPOTENT,
            drops_false(requested.idempotent, get_declared_idempotent(built)),
        ),
    ]
    .iter()
    .fold(failed, |failed, (defect, matches)| {
        defect.explain(failed, *matches)
    })
}

impl<'a> Meaning<'a> {
    fn from_request(tool: &'a builder::Tool, risk: Risk) -> Self {
        let get_text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let conditions = tool.approval_when.iter().flatten().map(|item| {
            describe_condition(
                &get_text(&item["param"]),
                &get_text(&item["op"]),
                item.get("value"),
            )
        });
        let parameters = tool.params.iter().map(|it| {
            let location = get_text(&json!(it.location));
            describe_parameter(&it.name, &location, &json!(it.kind), it.required)
        });
        let rate_limit = tool
            .rate_limit
            .as_ref()
            .and_then(|RateLimit { count, window }| {
                let (_, seconds) = WINDOWS.iter().find(|(name, _)| name == window)?;
                Some((*count, *seconds))
            });
        Self {
            name: &tool.name,
            method: &tool.method,
            path: &tool.path,
            scope: &tool.scope,
            risk,
            readonly: tool.readonly.unwrap_or(tool.method == "GET"),
            idempotent: tool.idempotent.unwrap_or(tool.method == "GET"),
            subject_required: tool.subject_required == Some(true),
            approval_required: tool.approval_required == Some(true),
            audit_sensitive: tool.audit_sensitive == Some(true),
            timeout: tool.timeout_ms.map(Duration::from_millis),
            rate_limit,
            conditions: conditions.collect(),
            parameters: parameters.collect(),
        }
    }

    fn from_built(tool: &'a Tool, requested: Option<&builder::Tool>) -> Self {
        // A tool also lists the placeholders of its path that nothing declares.
        let declared = tool.operation().inputs().parameters;
        let parameters = tool.parameters().iter().filter(|parameter| {
            parameter.location == ParameterLocation::Body
                || declared.iter().any(|input| input.name == parameter.name)
        });
        // A builder may derive an unstated `idempotent` from `readonly`, which never permits an unsafe retry.
        let is_unstated = requested.is_some_and(|requested| requested.idempotent.is_none());
        let idempotent = get_declared_idempotent(tool)
            .filter(|declared| !(is_unstated && *declared == tool.is_readonly()));
        Self {
            name: &tool.name,
            method: tool.method,
            path: &tool.path,
            scope: &tool.scope,
            risk: tool.risk,
            readonly: tool.is_readonly(),
            idempotent: idempotent.unwrap_or(tool.method == "GET"),
            subject_required: tool.subject_required,
            approval_required: tool.approval_required,
            audit_sensitive: tool.audit_sensitive,
            timeout: tool.timeout,
            rate_limit: tool
                .rate_limit
                .map(|limit| (limit.count, limit.window.as_secs())),
            conditions: (tool.approval_when.iter())
                .map(|it| describe_condition(&it.param, it.op.name(), it.value.as_ref()))
                .collect(),
            parameters: parameters
                .map(|it| {
                    let kind = &it.schema()["type"];
                    describe_parameter(&it.name, it.location.name(), kind, it.required)
                })
                .collect(),
        }
    }

    /// Returns sentences that can be compared one by one.
    fn into_facts(self) -> Vec<String> {
        let describe_flag = |is_set: bool, property: &str| match is_set {
            true => format!("is {property}"),
            false => format!("is not {property}"),
        };
        let mut facts = vec![
            format!("is {} {}", self.method, self.path),
            format!("has the scope {}", self.scope),
            format!("has {} risk", self.risk),
            describe_flag(self.readonly, "read-only"),
            describe_flag(self.idempotent, "idempotent"),
            describe_flag(self.audit_sensitive, "sensitive"),
            self.timeout
                .map_or("has no timeout of its own".into(), |timeout| {
                    format!("has a timeout of {} ms", timeout.as_millis())
                }),
            self.rate_limit
                .map_or("has no rate limit".into(), |(count, seconds)| {
                    format!("allows {count} calls in {seconds} s")
                }),
        ];
        facts.extend(self.subject_required.then(|| "needs a subject".to_owned()));
        match self.approval_required || self.risk == Risk::High {
            true => facts.push("always needs approval".to_owned()),
            false => facts.extend(self.conditions),
        }
        facts.extend(self.parameters);
        facts
            .iter()
            .map(|fact| format!("{} {fact}", self.name))
            .collect()
    }
}

fn get_declared_idempotent(tool: &Tool) -> Option<bool> {
    let execution = tool.operation().declaration()?.get("execution")?;
    execution.get("idempotent")?.as_bool()
}

/// Joins the facts of `left` that `right` lacks.
fn format_difference(left: &BTreeSet<String>, right: &BTreeSet<String>) -> String {
    let facts: Vec<_> = left.difference(right).map(String::as_str).collect();
    match facts.is_empty() {
        true => "nothing of the kind".to_owned(),
        false => facts.join("; "),
    }
}

fn describe_condition(param: &str, op: &str, value: Option<&Value>) -> String {
    // 0 and 0.0 are the same number.
    let value = value
        .filter(|value| !value.is_null())
        .map(|v| v.as_f64().map_or(format!(" {v}"), |n| format!(" {n}")));
    format!(
        "needs approval when {param} {op}{}",
        value.unwrap_or_default()
    )
}

fn describe_parameter(name: &str, location: &str, kind: &Value, required: bool) -> String {
    format!(
        "takes {name} in the {location} ({kind}, {})",
        if required { "required" } else { "optional" }
    )
}
