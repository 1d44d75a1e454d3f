//! Makes up the arguments that a tool needs, so that it can be called without anyone typing them.

use serde_json::{Map, Value};

use super::route::Route;
use super::{Catalog, Parameter, ParameterLocation, Tool, template};
use crate::document::Node;

impl Catalog {
    /// `given`, and a value for each required argument of `tool` that it lacks. Each comes from the catalog's
    /// examples, defaults and enums, or else is a small value that fits its schema.
    ///
    /// This is a best effort, also where a schema does not compile, so [`Tool::decide`] may still reject the
    /// result. A generated path argument is never empty, and never spells a literal segment of another
    /// operation's path. Where there is no such value, the argument is left out.
    pub fn make_up_arguments(&self, tool: &Tool, given: &Map<String, Value>) -> Map<String, Value> {
        let mut args = given.clone();
        let mut path = tool.path.clone();
        for parameter in tool.parameters() {
            let name = &parameter.name;
            if !parameter.required || args.contains_key(name) {
                continue;
            }
            let mut samples = parameter.samples().into_iter();
            let value = match parameter.location {
                ParameterLocation::Path => {
                    samples.find(|value| self.fill(&mut path, parameter, value))
                }
                ParameterLocation::Query | ParameterLocation::Header => samples.next(),
                ParameterLocation::Cookie | ParameterLocation::Body => None,
            };
            args.extend(value.map(|value| (name.clone(), value)));
        }
        for (name, value) in body_sample(tool) {
            args.entry(name).or_insert(value);
        }
        args
    }

    /// Puts `value` into `path`, unless that would lead anywhere but to its own operation.
    fn fill(&self, path: &mut String, parameter: &Parameter, value: &Value) -> bool {
        let text = parameter.serialization.in_path(&parameter.name, value);
        // Many servers decode a slash before they route.
        if template::unfit_for_path(&text).is_some() || text.contains("%2F") {
            return false;
        }
        let filled = path.replace(&format!("{{{}}}", parameter.name), &text);
        let (sent, own) = (Route::new(&filled), Route::new(path));
        let is_clear = !self.routes().has_literal_collision(&sent, &own);
        if is_clear {
            *path = filled;
        }
        is_clear
    }
}

impl Parameter {
    /// Values to send for this parameter, best first: the catalog's examples, default and enum, then small
    /// values. Those that do not fit the schema are left out, unless none fits. None is null.
    pub fn samples(&self) -> Vec<Value> {
        let stated = self.node().map(examples).unwrap_or_default();
        self.get_request_schema().list_samples(stated)
    }
}

fn body_sample(tool: &Tool) -> Map<String, Value> {
    let inputs = tool.operation().inputs();
    let Some(body) = inputs.body.filter(|_| tool.sends_body()) else {
        return Map::new();
    };
    let stated = inputs.media.map(examples);
    let samples = tool
        .schemas
        .get_schema(Some(body))
        .list_samples(stated.unwrap_or_default());
    let object = samples.iter().find_map(Value::as_object);
    object.cloned().unwrap_or_default()
}

/// The `example` and `examples` of a parameter or a media type.
fn examples(owner: Node<'_>) -> Vec<Value> {
    let named = owner.get("examples").into_iter().flat_map(Node::children);
    let named = named.filter_map(|example| match example.resolve().ok()? {
        example if example.is_object() => example.get("value"),
        bare => Some(bare),
    });
    let all = owner.get("example").into_iter().chain(named);
    all.map(Node::to_value).collect()
}
