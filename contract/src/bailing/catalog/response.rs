//! The schema that an operation declares for its response.

use std::collections::HashSet;

use serde_json::Value;

use super::Tool;
use super::bundle::{Direction, standalone};
use super::inputs::{is_json, media_type};
use crate::document::{Node, brief};
use crate::schema::Schema;

/// What the JSON of one kind of response must be.
#[derive(Clone, Debug)]
pub struct ResponseSchema(Schema);

/// Where a response breaks its schema. It holds none of the response's data.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} breaks `{keyword}`: {problem}", if location.is_empty() { "the response".to_owned() } else { format!("`{location}`") })]
pub struct OutputMismatch {
    /// A JSON pointer into the response. A key that the schema does not name may be data, and shows as `*`.
    pub location: String,
    /// The keyword that does not hold, such as `type` or `required`.
    pub keyword: String,
    /// What the keyword demands.
    pub problem: String,
}

impl Tool {
    /// The schema for a JSON response with this status and `Content-Type`: that of the exact status, else of
    /// its range (`2XX`), else of `default`. `None` when there is none, or it does not compile.
    pub fn response_schema(&self, status: u16, content_type: &str) -> Option<ResponseSchema> {
        let responses = self.operation().node.get("responses")?;
        let class = status / 100;
        let keys = [
            status.to_string(),
            format!("{class}XX"),
            format!("{class}xx"),
            "default".to_owned(),
        ];
        let response = keys.iter().find_map(|key| responses.get(key))?;
        let content = response.resolve().ok()?.get("content")?;
        let schema = best_media(content, content_type)?.get("schema")?;
        let compiled = Schema::compile_bundle(&standalone(schema, Direction::Response), Vec::new());
        compiled.ok().map(ResponseSchema)
    }
}

impl ResponseSchema {
    /// Checks the JSON of a response, and gives its first mismatch.
    pub fn check(&self, response: &Value) -> Result<(), OutputMismatch> {
        self.0.validate(response).map_err(|mismatch| {
            // The validator's own messages for these keywords quote the response's keys.
            let problem = match &*mismatch.keyword {
                "additionalProperties" | "unevaluatedProperties" | "propertyNames" => {
                    "it has a property that the schema does not allow".to_owned()
                }
                "unevaluatedItems" => "it has an item that the schema does not allow".to_owned(),
                _ => mismatch.message,
            };
            OutputMismatch {
                location: brief(&self.masked(&mismatch.pointer, response)).into_owned(),
                keyword: mismatch.keyword,
                problem,
            }
        })
    }

    fn masked(&self, pointer: &str, mut value: &Value) -> String {
        let mut declared = HashSet::new();
        collect_property_names(self.0.as_value(), &mut declared);
        let mut location = String::new();
        for step in pointer.split('/').skip(1) {
            let key = step.replace("~1", "/").replace("~0", "~");
            let is_shown = value.is_array() || declared.contains(&*key);
            location.extend(["/", if is_shown { step } else { "*" }]);
            value = value.pointer(&format!("/{step}")).unwrap_or(&Value::Null);
        }
        location
    }
}

/// The most specific media type wins. Any JSON type is the last resort, as few servers tell them apart.
fn best_media<'a>(content: Node<'a>, content_type: &str) -> Option<Node<'a>> {
    let sent = media_type(content_type);
    let named = |selected: &str| {
        let mut declared = content.members();
        declared.find(|media| media_type(media.key()).eq_ignore_ascii_case(selected))
    };
    [sent, "application/*", "*/*", "application/json"]
        .into_iter()
        .find_map(named)
        .or_else(|| content.members().find(|media| is_json(media.key())))
}

fn collect_property_names<'a>(schema: &'a Value, names: &mut HashSet<&'a str>) {
    let properties = schema["properties"].as_object().into_iter().flatten();
    names.extend(properties.map(|(name, _)| &**name));
    for (.., child) in crate::schema::children(schema) {
        collect_property_names(child, names);
    }
}
