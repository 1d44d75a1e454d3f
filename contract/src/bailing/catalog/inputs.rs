//! What an operation takes: its parameters and its JSON body.

use std::collections::HashSet;

use super::Operation;
use crate::document::Node;

/// OpenAPI ignores the definition of a header parameter with one of these names.
const IGNORED_HEADERS: [&str; 3] = ["accept", "content-type", "authorization"];

/// The parameters and the JSON body of an operation, with their `$ref`s followed.
#[derive(Default)]
pub struct Inputs<'a> {
    /// The operation's own, then those of its path that it does not override.
    pub parameters: Vec<Input<'a>>,
    /// The `content` of the request body.
    pub content: Option<Node<'a>>,
    /// The member of `content` for JSON.
    pub media: Option<Node<'a>>,
    /// The schema of the JSON body as written, which may be a `$ref`.
    pub body: Option<Node<'a>>,
    /// The parameters, or the request body, that are a `$ref` to nothing.
    pub unresolved: Vec<Node<'a>>,
    /// What keeps the operation from being a tool.
    pub malformed: Option<Malformed<'a>>,
}

/// A declared parameter.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    /// The parameter's `name`.
    pub name: &'a str,
    /// The parameter's `in`.
    pub location: ParameterLocation,
    /// Whether every call must give it.
    pub required: bool,
    /// The schema as written, which may be a `$ref`.
    pub schema: Option<Node<'a>>,
    /// Whether it has a JSON `content`, and so travels as JSON text.
    pub is_json: bool,
    /// The Parameter Object.
    pub node: Node<'a>,
    /// Whether the path declares it, and not the operation.
    pub inherited: bool,
}

/// Where an argument travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ParameterLocation {
    /// In a `{placeholder}` of the path.
    Path,
    /// In the query.
    Query,
    /// In a header of its own.
    Header,
    /// In a cookie, which no hub sends.
    Cookie,
    /// As a property of the JSON body.
    Body,
}

/// A part of an operation that OpenAPI does not allow, and whose meaning would be a guess.
#[derive(Clone, Copy)]
pub struct Malformed<'a> {
    /// The value that is wrong.
    pub node: Node<'a>,
    /// What that value is, such as "a parameter".
    pub part: &'static str,
    /// What it must be, such as "an array".
    pub expected: &'static str,
}

impl<'a> Operation<'a> {
    /// The operation's parameters and body. They are collected on each call.
    pub fn inputs(self) -> Inputs<'a> {
        Inputs::from_operation(self)
    }
}

impl<'a> Inputs<'a> {
    fn from_operation(operation: Operation<'a>) -> Self {
        let mut inputs = Self::default();
        inputs.add_parameters(operation.node, false);
        let item = operation.item;
        inputs.add_parameters(
            if item.get("parameters").is_some() {
                item
            } else {
                item.resolve().unwrap_or(item)
            },
            true,
        );
        if inputs.parameters.last().is_some_and(|last| last.inherited) {
            let mut seen = HashSet::new();
            inputs
                .parameters
                .retain(|input| seen.insert((input.name, input.location)));
        }
        if let Some(body) = present(operation.node, "requestBody") {
            inputs.add_body(body);
        }
        inputs
    }

    fn add_parameters(&mut self, owner: Node<'a>, inherited: bool) {
        let Some(list) = present(owner, "parameters") else {
            return;
        };
        if !list.is_array() {
            return self.reject(list, "parameters", "an array");
        }
        for written in list.items() {
            let Some(node) = self.resolved(written) else {
                continue;
            };
            let text = |key| node.get(key)?.as_str();
            let Some(name) = text("name").filter(|_| node.get("in").is_some()) else {
                return self.reject(
                    written,
                    "a parameter",
                    "an object with `name` as a string, and with `in`",
                );
            };
            let Some(location) = text("in").and_then(ParameterLocation::from_name) else {
                let location = node.get("in").unwrap_or(node);
                return self.reject(
                    location,
                    "a parameter's `in`",
                    "path, query, header or cookie",
                );
            };
            let media = node.get("content").and_then(json_media);
            let schema = present(node, "schema").or_else(|| present(media?, "schema"));
            let is_ignored = location == ParameterLocation::Header
                && IGNORED_HEADERS
                    .iter()
                    .any(|header| name.eq_ignore_ascii_case(header));
            let required =
                location == ParameterLocation::Path || (node.says("required") && !is_ignored);
            self.parameters.push(Input {
                name,
                location,
                required,
                schema: schema.filter(|_| !is_ignored),
                is_json: media.is_some(),
                node,
                inherited,
            });
        }
    }

    fn add_body(&mut self, written: Node<'a>) {
        self.content = self.resolved(written).and_then(|body| body.get("content"));
        self.media = self.content.and_then(json_media);
        self.body = self.media.and_then(|media| present(media, "schema"));
        let required = self
            .body
            .and_then(|schema| present(schema.resolve().ok()?, "required"));
        if let Some(required) = required.filter(|required| !required.is_array()) {
            self.reject(
                required,
                "`required` in the body's schema",
                "an array of property names",
            );
        }
    }

    fn resolved(&mut self, written: Node<'a>) -> Option<Node<'a>> {
        written
            .resolve()
            .inspect_err(|_| self.unresolved.push(written))
            .ok()
    }

    fn reject(&mut self, node: Node<'a>, part: &'static str, expected: &'static str) {
        self.malformed.get_or_insert(Malformed {
            node,
            part,
            expected,
        });
    }
}

impl ParameterLocation {
    /// The place as `in` writes it, or `body`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header => "header",
            Self::Cookie => "cookie",
            Self::Body => "body",
        }
    }

    fn from_name(name: &str) -> Option<Self> {
        [Self::Path, Self::Query, Self::Header, Self::Cookie]
            .into_iter()
            .find(|location| location.name() == name)
    }
}

/// Serializers write an unset field as `null`.
fn present<'a>(owner: Node<'a>, key: &str) -> Option<Node<'a>> {
    owner.get(key).filter(|node| !node.is_null())
}

fn json_media(content: Node<'_>) -> Option<Node<'_>> {
    /// A body that many operations share is searched once for each, so the search is short.
    const MEDIA_TYPES_SEARCHED: usize = 32;
    let mut others = content.members().take(MEDIA_TYPES_SEARCHED);
    content
        .get("application/json")
        .or_else(|| others.find(|media| is_json(media.key())))
}

/// A `Content-Type` without its parameters.
pub(super) fn media_type(content_type: &str) -> &str {
    content_type.split(';').next().unwrap_or_default().trim()
}

/// Whether a key of `content` takes in JSON.
pub(super) fn is_json(content_type: &str) -> bool {
    let name = media_type(content_type);
    name.eq_ignore_ascii_case("application/json")
        || name.ends_with("+json")
        || matches!(name, "*/*" | "application/*")
}
