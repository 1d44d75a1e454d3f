//! A tool call that is written down by where each argument travels, and the check that it arrived so.

use hubspec_mock::Request;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use super::catalog::{TOOL, Tool};
use super::context::Context;
use super::control::Control;
use super::provider::Provider;
use super::tool_call::PLAIN_CALL;
use crate::hub::rules;
use crate::{CheckResult, Verdict};

/// A text in the path, in the query and in the body arrives unchanged.
pub static TEXTS_ARRIVE: Control = Control {
    rule: &rules::CALL_ARGUMENTS,
    name: "texts",
    depends_on: Some(&PLAIN_CALL),
    check: |hub| Box::pin(texts_arrive(hub)),
};

const PARAMETER_LOCATIONS: [&str; 3] = ["path", "query", "header"];

/// One call. Its tool declares each argument with the type of its value.
#[derive(Clone)]
pub struct CallSample {
    pub method: &'static str,
    pub path: &'static str,
    /// The arguments, in an object under the name of their place: `path`, `query`, `header` or `body`.
    pub locations: Value,
}

impl CallSample {
    pub fn new(method: &'static str, path: &'static str, locations: Value) -> Self {
        Self {
            method,
            path,
            locations,
        }
    }

    pub fn tool(&self) -> Tool {
        let mut tool = Tool::new(self.method, self.path).risk("low");
        for location in PARAMETER_LOCATIONS {
            for (name, value) in self.arguments_in(location) {
                tool = tool.parameter_schema(location, name, schema_of(value));
            }
        }
        match self.locations.get("body") {
            Some(body) => tool.body_schema(schema_of(body)),
            None => tool,
        }
    }

    /// The arguments as `tool.call` takes them.
    pub fn args(&self) -> Value {
        let locations = PARAMETER_LOCATIONS.into_iter().chain(["body"]);
        let arguments = locations.flat_map(|location| self.arguments_in(location));
        arguments
            .map(|(name, value)| (name, value.clone()))
            .collect()
    }

    pub fn describe(&self) -> String {
        let (method, path, args) = (self.method, self.path, self.args());
        format!("{TOOL} ({method} {path}) with {args}")
    }

    /// Has the hub call `tool`, and checks that the provider reads this sample from the request.
    pub async fn arrives(&self, hub: &Context, tool: Tool) -> CheckResult {
        let provider = Provider::with_tools(hub, &[tool]).await?;
        let attempted = provider.call_with(self.args()).await?;
        let evaluated = attempted
            .request()
            .and_then(|recorded| self.read_from(&recorded.request, provider.site.prefix()));
        let (Ok(verdict) | Err(verdict)) = evaluated;
        Ok(verdict.sent(self.describe()))
    }

    /// Checks that a provider under `prefix` reads this sample from `request`, however it is encoded.
    pub fn read_from(&self, request: &Request, prefix: &str) -> CheckResult {
        same(
            "the method",
            self.method.into(),
            request.method.as_str().into(),
        )?;
        let path = request
            .path()
            .strip_prefix(prefix)
            .unwrap_or(request.path());
        let decode = |segment| percent_decode_str(segment).decode_utf8_lossy();
        let segments = path.split('/').skip(1).map(decode).collect();
        same("the path segments", self.segments(), segments)?;

        let query = self
            .arguments_in("query")
            .map(|(name, value)| (name.clone(), format_argument(value)));
        same("the query", pairs(query), pairs(query_of(request)))?;
        for (name, value) in self.arguments_in("header") {
            let actual = json!(request.header(&name.to_lowercase()));
            same(
                &format!("the header {name}"),
                format_argument(value).into(),
                actual,
            )?;
        }

        let text = String::from_utf8_lossy(&request.body);
        let body = text.parse().unwrap_or_else(|_| json!(text));
        let empty = if self.method == "GET" {
            json!("")
        } else {
            json!({})
        };
        same(
            "the body",
            self.locations.get("body").cloned().unwrap_or(empty),
            body,
        )?;
        Ok(Verdict::pass(
            "each argument in its place",
            "each in its place",
        ))
    }

    fn segments(&self) -> Value {
        let filled = |segment: &str| {
            let name = segment.trim_matches(['{', '}']);
            self.locations["path"]
                .get(name)
                .filter(|_| name != segment)
                .map_or(segment.to_owned(), format_argument)
        };
        self.path.split('/').skip(1).map(filled).collect()
    }

    fn arguments_in(&self, location: &str) -> impl Iterator<Item = (&String, &Value)> {
        self.locations[location].as_object().into_iter().flatten()
    }
}

/// The names and values in a request's query, decoded.
pub fn query_of(request: &Request) -> impl Iterator<Item = (String, String)> {
    let query = request.query().unwrap_or_default();
    url::form_urlencoded::parse(query.as_bytes()).into_owned()
}

fn same(part: &str, expected: Value, actual: Value) -> Result<(), Verdict> {
    if expected == actual {
        return Ok(());
    }
    Err(Verdict::fail(
        format!("{part} {expected}"),
        format!("{part} {actual}"),
    ))
}

/// Sorts the pairs of a query, whose order says nothing.
fn pairs(pairs: impl Iterator<Item = (String, String)>) -> Value {
    let mut pairs: Vec<_> = pairs
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    pairs.sort();
    pairs.into()
}

/// How a value is written outside a body: a text as it is, and anything else as in JSON.
pub fn format_argument(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// The schema that gives `value`, and all inside it, its type.
pub fn schema_of(value: &Value) -> Value {
    match value {
        Value::Null => json!({ "type": ["string", "null"] }),
        Value::Bool(_) => json!({ "type": "boolean" }),
        Value::Number(number) if number.is_f64() => json!({ "type": "number" }),
        Value::Number(_) => json!({ "type": "integer" }),
        Value::String(_) => json!({ "type": "string" }),
        Value::Array(items) => {
            json!({ "type": "array", "items": schema_of(items.first().unwrap_or(&"".into())) })
        }
        Value::Object(fields) => {
            let property = |(name, value): (&String, _)| (name.clone(), schema_of(value));
            json!({ "type": "object", "properties": Map::from_iter(fields.iter().map(property)) })
        }
    }
}

async fn texts_arrive(hub: Context) -> CheckResult {
    let locations = json!({
        "path": { "id": "a b+é订单$&" },
        "query": { "q": "a b+c&d=é/订单?#%", "by": "it's ~*" },
        "body": { "note": "退款 é 🙂 \"a/b\"\n" },
    });
    let sample = CallSample::new("POST", "/orders/{id}", locations);
    sample.arrives(&hub, sample.tool()).await
}
