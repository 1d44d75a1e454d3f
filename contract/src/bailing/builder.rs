//! Builds a catalog from a description of its tools.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::bailing::acc::{self, Risk};
use crate::bailing::catalog::{Catalog, placeholders};

/// A description of a whole catalog, from which [`Blueprint::build`] writes the document.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Blueprint {
    /// The document's `info.title`.
    pub title: String,
    /// The document's `info.version`.
    pub version: String,
    /// The tools, in the order in which they are written.
    pub tools: Vec<Tool>,
}

/// What is `None` is left out of the declaration, and so takes its default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tool {
    /// The `operationId`.
    pub name: String,
    /// The HTTP method, in any case.
    pub method: String,
    /// The path. Each `{name}` in it needs a path parameter.
    pub path: String,
    /// What the tool does, for the model to read.
    pub summary: String,
    /// The permission name that a route must allow.
    pub scope: String,
    /// `risk.level`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<Risk>,
    /// `subject.required`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject_required: Option<bool>,
    /// `approval.required`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_required: Option<bool>,
    /// The items of `approval.when`: `{param, op, value}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_when: Option<Vec<Value>>,
    /// `execution.readonly`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub readonly: Option<bool>,
    /// `execution.idempotent`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idempotent: Option<bool>,
    /// `execution.timeout_ms`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// `execution.rate_limit`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate_limit: Option<RateLimit>,
    /// `audit.sensitive`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit_sensitive: Option<bool>,
    /// The parameters and the properties of the JSON body.
    #[serde(default)]
    pub params: Vec<Param>,
}

/// How often a tool may be called.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RateLimit {
    /// The maximum number of calls in one window.
    pub count: u64,
    /// The length of the window, such as `1m`.
    pub window: String,
}

/// One argument of a tool.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Param {
    /// The name of the parameter or of the body's property.
    pub name: String,
    /// The part of the request that holds the argument.
    #[serde(rename = "in")]
    pub location: ParameterLocation,
    /// A JSON Schema type.
    #[serde(rename = "type")]
    pub kind: String,
    /// Whether every call must give it. A path parameter is always required.
    pub required: bool,
}

/// The part of a request that holds an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ParameterLocation {
    /// In a `{placeholder}` of the path.
    Path,
    /// In the query.
    Query,
    /// As a property of the JSON body.
    Body,
}

/// A tool that a hub would not see as it was described.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the tool {tool:?} {problem}")]
pub struct Unbuildable {
    /// The tool's name.
    pub tool: String,
    /// What is wrong, as the rest of a sentence about the tool.
    pub problem: &'static str,
}

impl Blueprint {
    /// The OpenAPI document. It is read back as a hub would read it, so that no tool is lost in silence.
    pub fn build(&self) -> Result<Value, Unbuildable> {
        let mut spec = json!({"openapi": "3.1.0", "info": {"title": self.title, "version": self.version}, "paths": {}});
        for tool in &self.tools {
            spec["paths"][&tool.path][tool.method.to_lowercase()] = tool.operation()?;
        }
        let catalog = Catalog::parse(spec.to_string().as_bytes());
        let mut exposed: HashSet<_> = catalog
            .iter()
            .flat_map(Catalog::tools)
            .map(|tool| &tool.name)
            .collect();
        match self.tools.iter().find(|tool| !exposed.remove(&tool.name)) {
            Some(lost) => Err(lost
                .unbuildable("repeats a name or a route, or has an invalid method or declaration")),
            None => Ok(spec),
        }
    }
}

impl Tool {
    fn operation(&self) -> Result<Value, Unbuildable> {
        let in_path = self
            .params
            .iter()
            .filter(|param| param.location == ParameterLocation::Path)
            .map(|param| &*param.name);
        if in_path.collect::<HashSet<_>>() != placeholders(&self.path).collect() {
            return Err(self.unbuildable("needs one path parameter for each {name} in its path"));
        }
        let mut operation = json!({
            "operationId": self.name,
            "summary": self.summary,
            "responses": {"200": {"description": "Success"}},
            acc::KEY: self.declaration(),
        });
        let (body, others): (Vec<_>, Vec<_>) = self
            .params
            .iter()
            .partition(|param| param.location == ParameterLocation::Body);
        if !others.is_empty() {
            operation["parameters"] = others.into_iter().map(Param::parameter).collect();
        }
        if !body.is_empty() {
            let properties: Map<_, _> = body
                .iter()
                .map(|param| (param.name.clone(), param.schema()))
                .collect();
            let required: Vec<_> = body
                .iter()
                .filter(|param| param.required)
                .map(|param| &param.name)
                .collect();
            let schema = json!({"type": "object", "properties": properties, "required": required});
            operation["requestBody"] = json!({"content": {"application/json": {"schema": schema}}});
        }
        Ok(operation)
    }

    fn declaration(&self) -> Value {
        let mut declaration = json!({"version": 1, "enabled": true, "scope": self.scope});
        let fields = [
            ("risk", "level", json!(self.risk)),
            ("subject", "required", json!(self.subject_required)),
            ("approval", "required", json!(self.approval_required)),
            ("approval", "when", json!(self.approval_when)),
            ("execution", "readonly", json!(self.readonly)),
            ("execution", "idempotent", json!(self.idempotent)),
            ("execution", "timeout_ms", json!(self.timeout_ms)),
            ("execution", "rate_limit", json!(self.rate_limit)),
            ("audit", "sensitive", json!(self.audit_sensitive)),
        ];
        for (group, field, value) in fields.into_iter().filter(|(.., value)| !value.is_null()) {
            declaration[group][field] = value;
        }
        declaration
    }

    fn unbuildable(&self, problem: &'static str) -> Unbuildable {
        Unbuildable {
            tool: self.name.clone(),
            problem,
        }
    }
}

impl Param {
    fn parameter(&self) -> Value {
        let required = self.required || self.location == ParameterLocation::Path;
        json!({"name": self.name, "in": self.location, "required": required, "schema": self.schema()})
    }

    fn schema(&self) -> Value {
        if self.kind == "array" {
            json!({"type": "array", "items": {}})
        } else {
            json!({"type": self.kind})
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refund() -> Tool {
        serde_json::from_value(json!({
            "name": "refund", "method": "POST", "path": "/orders/{id}", "summary": "Refund", "scope": "refund",
            "risk": "low", "subject_required": true, "approval_when": [{"param": "sum", "op": ">", "value": 9}],
            "idempotent": false, "timeout_ms": 2500, "rate_limit": {"count": 7, "window": "1m"}, "audit_sensitive": true,
            "params": [
                {"name": "id", "in": "path", "type": "string", "required": false},
                {"name": "tags", "in": "query", "type": "array", "required": false},
                {"name": "sum", "in": "body", "type": "number", "required": true},
                {"name": "note", "in": "body", "type": "string", "required": false},
            ],
        }))
        .unwrap()
    }

    fn build(tools: Vec<Tool>) -> Result<Value, Unbuildable> {
        Blueprint {
            title: "Shop".into(),
            version: "2".into(),
            tools,
        }
        .build()
    }

    #[test]
    fn each_field_is_written_to_its_location() {
        let operation = json!({
            "operationId": "refund", "summary": "Refund", "responses": {"200": {"description": "Success"}},
            "x-agent-capability": {
                "version": 1, "enabled": true, "scope": "refund", "risk": {"level": "low"},
                "subject": {"required": true}, "approval": {"when": [{"param": "sum", "op": ">", "value": 9}]},
                "execution": {"idempotent": false, "timeout_ms": 2500, "rate_limit": {"count": 7, "window": "1m"}},
                "audit": {"sensitive": true},
            },
            "parameters": [
                {"name": "id", "in": "path", "required": true, "schema": {"type": "string"}},
                {"name": "tags", "in": "query", "required": false, "schema": {"type": "array", "items": {}}},
            ],
            "requestBody": {"content": {"application/json": {"schema": {
                "type": "object", "required": ["sum"],
                "properties": {"sum": {"type": "number"}, "note": {"type": "string"}},
            }}}},
        });
        let paths = json!({"/orders/{id}": {"post": operation}});
        let spec =
            json!({"openapi": "3.1.0", "info": {"title": "Shop", "version": "2"}, "paths": paths});
        assert_eq!(build(vec![refund()]), Ok(spec));
    }

    #[test]
    fn a_tool_that_would_be_lost_is_rejected() {
        for tools in [
            vec![
                refund(),
                Tool {
                    method: "PUT".into(),
                    ..refund()
                },
            ],
            vec![
                refund(),
                Tool {
                    name: "other".into(),
                    ..refund()
                },
            ],
            vec![Tool {
                method: "FETCH".into(),
                ..refund()
            }],
            vec![Tool {
                scope: "two words".into(),
                ..refund()
            }],
            vec![Tool {
                path: "/orders".into(),
                ..refund()
            }],
        ] {
            assert_eq!(build(tools).unwrap_err().tool, "refund");
        }
    }
}
