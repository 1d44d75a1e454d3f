//! Builds the catalogs that a hub is given. Names are plain and parameters inline, which every hub reads.

use serde_json::{Value, json};

/// The name of the tool that a case is about.
pub const TOOL: &str = "order_tool";
/// The name of a second tool beside it.
pub const OTHER_TOOL: &str = "other_tool";
pub const SCOPE: &str = "order.manage";
pub const CAPABILITY: &str = "x-agent-capability";
/// Each method of a [`Tool::write`], with its name in the id of a case.
pub const WRITES: [(&str, &str); 5] = [
    ("POST", "post"),
    ("PUT", "put"),
    ("PATCH", "patch"),
    ("DELETE", "delete"),
    ("GET", "get-that-writes"),
];

#[derive(Clone, Debug)]
pub struct Tool {
    pub method: &'static str,
    pub path: String,
    pub operation: Value,
}

impl Tool {
    /// The tool [`TOOL`], with nothing but what a declaration needs.
    pub fn new(method: &'static str, path: &str) -> Self {
        let operation = json!({
            "operationId": TOOL,
            "summary": "A tool of the mock",
            "responses": { "200": { "description": "OK" } },
            CAPABILITY: { "version": 1, "enabled": true, "scope": SCOPE },
        });
        Self {
            method,
            path: path.to_owned(),
            operation,
        }
    }

    /// A harmless GET, with a path of its own.
    pub fn plain(name: &str) -> Self {
        let tool = Self::new("GET", &format!("/{name}")).with("operationId", name.into());
        tool.risk("low")
    }

    /// A write with one string, `note`. That is in the query of a GET or a DELETE, and else in the body.
    pub fn write(method: &'static str) -> Self {
        let tool = Self::new(method, "/orders");
        match method {
            "GET" => tool
                .parameter("query", "note", "string")
                // A GET is idempotent unless it declares otherwise.
                .execution(json!({ "readonly": false, "idempotent": false })),
            "DELETE" => tool.parameter("query", "note", "string"),
            _ => tool.body(json!({ "note": { "type": "string" } })),
        }
    }

    /// Sets a field of the operation.
    pub fn with(mut self, field: &str, value: Value) -> Self {
        self.operation[field] = value;
        self
    }

    /// Sets these fields of the declaration, and removes those that are null.
    pub fn declaring(mut self, fields: Value) -> Self {
        patch(&mut self.operation[CAPABILITY], &fields);
        self
    }

    /// Declares a risk level.
    pub fn risk(self, level: &str) -> Self {
        self.declaring(json!({ "risk": { "level": level } }))
    }

    /// Adds a parameter of this JSON type in `location`: `path`, `query` or `header`.
    pub fn parameter(self, location: &str, name: &str, kind: &str) -> Self {
        self.parameter_schema(location, name, json!({ "type": kind }))
    }

    /// Adds a parameter with this schema in `location`.
    pub fn parameter_schema(self, location: &str, name: &str, schema: Value) -> Self {
        let declared = self.operation["parameters"].as_array();
        let mut parameters = declared.cloned().unwrap_or_default();
        parameters.push(
            json!({ "name": name, "in": location, "required": location == "path", "schema": schema }),
        );
        self.with("parameters", parameters.into())
    }

    /// Declares these fields under `execution`.
    pub fn execution(self, fields: Value) -> Self {
        self.declaring(json!({ "execution": fields }))
    }

    /// Gives the operation a JSON body with these optional properties.
    pub fn body(self, properties: Value) -> Self {
        self.body_schema(json!({ "type": "object", "properties": properties }))
    }

    pub fn body_schema(self, schema: Value) -> Self {
        let required = schema["required"].is_array();
        self.with(
            "requestBody",
            json!({ "required": required, "content": { "application/json": { "schema": schema } } }),
        )
    }
}

/// A catalog of `tools`, with `prefix` before each path.
pub fn catalog(prefix: &str, tools: &[Tool]) -> Value {
    let mut catalog =
        json!({ "openapi": "3.1.0", "info": { "title": "Mock", "version": "1.0.0" }, "paths": {} });
    for tool in tools {
        let path = format!("{prefix}{}", tool.path);
        catalog["paths"][path][tool.method.to_lowercase()] = tool.operation.clone();
    }
    catalog
}

/// The catalog whose one tool is [`Tool::plain`] of this name.
pub fn plain_catalog(name: &str) -> Value {
    catalog("", &[Tool::plain(name)])
}

/// Sets the top-level `fields` of an object, and removes those that are null.
pub fn patch(object: &mut Value, fields: &Value) {
    let (Some(object), Some(fields)) = (object.as_object_mut(), fields.as_object()) else {
        return;
    };
    for (name, value) in fields {
        match value {
            Value::Null => object.shift_remove(name),
            _ => object.insert(name.clone(), value.clone()),
        };
    }
}

/// The schema of an object that has no other properties than these.
pub fn closed(properties: Value) -> Value {
    json!({ "type": "object", "additionalProperties": false, "properties": properties })
}
