//! How OpenAPI's `style` and `explode` write an argument into a path, a query or a header.

use serde_json::Value;

use super::template::encode;
use super::{Input, ParameterLocation};
use crate::document::Node;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Serialization {
    style: Style,
    explode: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Style {
    #[default]
    Simple,
    Label,
    Matrix,
    Form,
    SpaceDelimited,
    PipeDelimited,
    DeepObject,
    /// The parameter has a JSON `content` in place of a style.
    Json,
}

impl Serialization {
    /// A style that does not belong in the parameter's place is read as that place's default.
    pub fn from_input(input: &Input<'_>) -> Self {
        let named = input.node.get("style").and_then(Node::as_str);
        let style = match (input.location, named) {
            _ if input.is_json => Style::Json,
            (ParameterLocation::Path, Some("label")) => Style::Label,
            (ParameterLocation::Path, Some("matrix")) => Style::Matrix,
            (ParameterLocation::Query, Some("spaceDelimited")) => Style::SpaceDelimited,
            (ParameterLocation::Query, Some("pipeDelimited")) => Style::PipeDelimited,
            (ParameterLocation::Query, Some("deepObject")) => Style::DeepObject,
            (ParameterLocation::Query, _) => Style::Form,
            _ => Style::Simple,
        };
        let explode = input.node.get("explode").and_then(Node::as_bool);
        Self {
            style,
            explode: explode.unwrap_or(style == Style::Form),
        }
    }

    /// The encoded text that takes the place of `{name}`. It is empty when the value is.
    pub fn in_path(self, name: &str, value: &Value) -> String {
        let items = self.items(value, encode);
        if items.iter().all(String::is_empty) {
            return String::new();
        }
        let name = encode(name);
        match (self.style, self.explode) {
            (Style::Label, true) => format!(".{}", items.join(".")),
            (Style::Label, false) => format!(".{}", items.join(",")),
            (Style::Matrix, true) if value.is_object() => format!(";{}", items.join(";")),
            (Style::Matrix, true) => format!(";{name}={}", items.join(&format!(";{name}="))),
            (Style::Matrix, false) => format!(";{name}={}", items.join(",")),
            _ => items.join(","),
        }
    }

    /// The header's value.
    pub fn in_header(self, value: &Value) -> String {
        self.items(value, str::to_owned).join(",")
    }

    /// The query's pairs, each with its name as it is and its value encoded.
    pub fn in_query(self, name: &str, value: &Value) -> Vec<(String, String)> {
        let mut pairs = Vec::new();
        let items = self.items(value, encode);
        match (self.style, self.explode, value) {
            _ if items.is_empty() => {}
            (Style::DeepObject, _, Value::Object(_)) => push_nested(&mut pairs, name, value),
            (Style::Json, ..) => pairs.push((name.to_owned(), items.concat())),
            (_, true, Value::Object(members)) => {
                let exploded = members
                    .iter()
                    .flat_map(|(key, member)| texts(member).map(move |text| (key, text)));
                pairs.extend(exploded.map(|(key, text)| (key.clone(), encode(&text))));
            }
            (_, true, _) => pairs.extend(items.into_iter().map(|item| (name.to_owned(), item))),
            (Style::SpaceDelimited, ..) => pairs.push((name.to_owned(), items.join("%20"))),
            (Style::PipeDelimited, ..) => pairs.push((name.to_owned(), items.join("%7C"))),
            _ => pairs.push((name.to_owned(), items.join(","))),
        }
        pairs
    }

    /// The pieces that a style joins. An object gives `key=value` when exploded, and else both in turn.
    fn items(self, value: &Value, escape: fn(&str) -> String) -> Vec<String> {
        match value {
            Value::Null => Vec::new(),
            _ if self.style == Style::Json => vec![escape(&value.to_string())],
            Value::Object(members) => {
                let pairs = members
                    .iter()
                    .filter(|(_, member)| !member.is_null())
                    .map(|(key, member)| [escape(key), escape(&text(member))]);
                match self.explode {
                    true => pairs.map(|pair| pair.join("=")).collect(),
                    false => pairs.flatten().collect(),
                }
            }
            _ => texts(value).map(|text| escape(&text)).collect(),
        }
    }
}

/// OpenAPI defines one level, `name[key]=value`. Deeper values go on as PHP and `qs` read them.
fn push_nested(pairs: &mut Vec<(String, String)>, name: &str, value: &Value) {
    match value {
        Value::Null => {}
        Value::Object(members) => {
            for (key, member) in members {
                push_nested(pairs, &format!("{name}[{key}]"), member);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                push_nested(pairs, &format!("{name}[{index}]"), item);
            }
        }
        _ => pairs.push((name.to_owned(), encode(&text(value)))),
    }
}

/// The text of each item of an array, or of a value that is not null.
fn texts(value: &Value) -> impl Iterator<Item = String> {
    let items = match value {
        Value::Null => &[],
        Value::Array(items) => &items[..],
        _ => std::slice::from_ref(value),
    };
    items.iter().map(text)
}

/// A string is itself, and every other value is its JSON.
fn text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}
