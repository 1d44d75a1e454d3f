//! The arguments that BailingHub sees in an operation. It follows no `$ref`, and reads one media type.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashMap;

use super::javascript::{text, trim, truthy};
use crate::bailing::catalog::ParameterLocation;
use crate::document::Node;

pub(super) struct Arguments<'a> {
    parameters: Vec<Argument<'a>>,
    /// The index of the last parameter with each name. Most operations never need it.
    by_name: OnceCell<HashMap<Cow<'a, str>, usize>>,
    /// The parameters in a place that the hub does not support.
    pub misplaced: Vec<Node<'a>>,
    /// The schema of the body.
    pub body: Option<Node<'a>>,
    /// The `properties` of that schema.
    pub properties: Option<Node<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Argument<'a> {
    pub location: ParameterLocation,
    pub schema: Node<'a>,
    /// The parameter, or the property of the body.
    pub node: Node<'a>,
}

impl<'a> Arguments<'a> {
    pub fn from_operation(operation: Node<'a>) -> Self {
        let (mut parameters, mut misplaced) = (Vec::new(), Vec::new());
        for node in operation
            .get("parameters")
            .into_iter()
            .flat_map(Node::items)
        {
            let Some(schema) = truthy(node, "name").and(truthy(node, "schema")) else {
                continue;
            };
            let location = match node.get("in").and_then(Node::as_str).map(trim) {
                Some("query") => ParameterLocation::Query,
                Some("path") => ParameterLocation::Path,
                Some("header") => ParameterLocation::Header,
                _ => {
                    misplaced.push(node);
                    continue;
                }
            };
            parameters.push(Argument {
                location,
                schema,
                node,
            });
        }
        let body = body_schema(operation);
        Self {
            parameters,
            by_name: OnceCell::new(),
            misplaced,
            body,
            properties: body.and_then(|body| truthy(body, "properties")),
        }
    }

    pub fn parameters(&self) -> &[Argument<'a>] {
        &self.parameters
    }

    pub fn has_properties(&self) -> bool {
        self.properties
            .is_some_and(|listed| listed.children().len() > 0 || listed.as_str().is_some())
    }

    /// Whether the body's schema itself says that it is an object.
    pub fn has_object_body(&self) -> bool {
        self.body.and_then(|body| body.get("type")?.as_str()) == Some("object")
    }

    /// The hub keeps one argument for each name: the body's property, or else the last parameter.
    pub fn named(&self, name: &str) -> Option<Argument<'a>> {
        if let Some(node) = self.properties.and_then(|listed| listed.get(name)) {
            let (location, schema) = (ParameterLocation::Body, node);
            return Some(Argument {
                location,
                schema,
                node,
            });
        }
        let by_name = self.by_name.get_or_init(|| {
            let names = self
                .parameters
                .iter()
                .map(|argument| name_of(argument.node));
            names.zip(0..).collect()
        });
        by_name.get(name).map(|&index| self.parameters[index])
    }
}

pub(super) fn name_of(parameter: Node<'_>) -> Cow<'_, str> {
    parameter.get("name").map(text).unwrap_or_default()
}

/// The one media type that the hub reads.
pub(super) fn json_content(operation: Node<'_>) -> Option<Node<'_>> {
    let content = operation.get("requestBody")?.get("content")?;
    content.get("application/json")
}

pub(super) fn body_schema(operation: Node<'_>) -> Option<Node<'_>> {
    json_content(operation)?.get("schema")
}
