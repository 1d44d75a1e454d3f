//! Checks a call's arguments against the operation's schemas, and sorts them into their places.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::bundle::{Direction, standalone};
use super::schema_cache::{RequestSchema, SchemaCache};
use super::style::Serialization;
use super::{Dialect, InvalidArguments, Operation, ParameterLocation, placeholders, subschemas};
use crate::document::{Node, NodeId, brief};
use crate::schema::Mismatch;

/// One argument that a tool takes: a declared parameter, or a property of its JSON body.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// The argument's key in a call's flat object of arguments.
    pub name: String,
    /// Where the argument travels.
    pub location: ParameterLocation,
    /// Whether every call must give it.
    pub required: bool,
    pub(super) serialization: Serialization,
    schemas: Arc<SchemaCache>,
    /// The Parameter Object, where there is one.
    node: Option<NodeId>,
    schema: Option<NodeId>,
}

#[derive(Debug)]
pub(super) struct Arguments {
    pub parameters: Vec<Parameter>,
    has_body: bool,
    /// Whether the request body has media types, none of which is JSON.
    has_non_json_body: bool,
}

/// The arguments of one call, by where they travel.
pub(super) struct LocatedArguments<'a> {
    /// In the order of their declarations.
    pub parameters: Vec<(&'a Parameter, &'a Value)>,
    pub body: Map<String, Value>,
}

impl Parameter {
    /// A schema that needs no other document. `{}` where the catalog gives none. Each call copies all
    /// that the schema refers to.
    pub fn schema(&self) -> Value {
        let lift = |node_id| standalone(self.schemas.document.node(node_id), Direction::Request);
        self.schema.map_or_else(|| json!({}), lift)
    }

    pub(super) fn node(&self) -> Option<Node<'_>> {
        self.node.map(|node_id| self.schemas.document.node(node_id))
    }

    pub(super) fn get_request_schema(&self) -> Arc<RequestSchema> {
        let node = self
            .schema
            .map(|node_id| self.schemas.document.node(node_id));
        self.schemas.get_schema(node)
    }
}

impl Arguments {
    pub fn from_operation(operation: Operation<'_>, schemas: &Arc<SchemaCache>) -> Self {
        let inputs = operation.inputs();
        let plain = |name: &str, location, required, schema: Option<Node<'_>>| Parameter {
            name: name.to_owned(),
            location,
            required,
            serialization: Serialization::default(),
            schemas: schemas.clone(),
            node: None,
            schema: schema.map(Node::node_id),
        };
        let declared = inputs.parameters.iter().map(|input| Parameter {
            serialization: Serialization::from_input(input),
            node: Some(input.node.node_id()),
            ..plain(input.name, input.location, input.required, input.schema)
        });
        let in_path = placeholders(operation.path())
            .map(|name| plain(name, ParameterLocation::Path, true, None));
        let properties = inputs.body.into_iter().flat_map(body_properties);
        let in_body = properties.map(|(schema, required)| {
            plain(
                schema.key(),
                ParameterLocation::Body,
                required,
                Some(schema),
            )
        });
        let mut seen = HashSet::new();
        let parameters = declared
            .chain(in_path)
            .chain(in_body)
            .filter(|parameter| seen.insert((parameter.name.clone(), parameter.location)))
            .collect();
        Self {
            parameters,
            has_body: inputs.body.is_some(),
            has_non_json_body: operation.sends_body()
                && inputs.media.is_none()
                && inputs
                    .content
                    .is_some_and(|content| content.members().next().is_some()),
        }
    }

    pub fn check(
        &self,
        operation: Operation<'_>,
        schemas: &SchemaCache,
        args: &Value,
    ) -> Result<(), InvalidArguments> {
        let inputs = operation.inputs();
        if let Some(reference) = inputs.unresolved.first().and_then(|node| node.reference()) {
            return Err(InvalidArguments::BrokenTool(format!(
                "{:?} does not resolve",
                brief(reference)
            )));
        }
        let get_compiled = |schema: Arc<RequestSchema>| {
            let to_error =
                |invalid| InvalidArguments::BrokenTool(format!("its schema is invalid: {invalid}"));
            schema.compiled.clone().map_err(to_error)
        };
        let body_schema = get_compiled(schemas.get_schema(inputs.body))?;
        let outside_body = self
            .parameters
            .iter()
            .filter(|parameter| parameter.location != ParameterLocation::Body);
        let parameters = outside_body
            .map(|parameter| Ok((parameter, get_compiled(parameter.get_request_schema())?)))
            .collect::<Result<Vec<_>, _>>()?;
        let body = Value::Object(self.locate(args)?.body);
        let to_error = |prefix: &str, mut mismatch: Mismatch| {
            mismatch.pointer.insert_str(0, prefix);
            InvalidArguments::Mismatch(mismatch.to_string())
        };
        for (Parameter { name, required, .. }, schema) in parameters {
            match args.get(name) {
                Some(value) => schema.validate(value).map_err(|mismatch| {
                    to_error(&format!("/parameters/{}", brief(name)), mismatch)
                })?,
                None if *required => {
                    return Err(InvalidArguments::Mismatch(format!(
                        "{:?} is a required parameter",
                        brief(name)
                    )));
                }
                None => {}
            }
        }
        body_schema
            .validate(&body)
            .map_err(|mismatch| to_error("/body", mismatch))
    }

    /// An argument that names no parameter belongs to the body, whose schema may or may not allow it.
    pub fn locate<'a>(&'a self, args: &'a Value) -> Result<LocatedArguments<'a>, InvalidArguments> {
        if self.has_non_json_body {
            let reason = "its request body has no JSON media type, and a hub sends only JSON";
            return Err(InvalidArguments::BrokenTool(reason.to_owned()));
        }
        let args = args.as_object().ok_or(InvalidArguments::NotAnObject)?;
        let given = self
            .parameters
            .iter()
            .filter_map(|parameter| Some((parameter, args.get(&parameter.name)?)));
        let (in_body, parameters): (Vec<_>, Vec<_>) =
            given.partition(|(parameter, _)| parameter.location == ParameterLocation::Body);
        let names = |located: &[(&'a Parameter, _)]| -> HashSet<&str> {
            located
                .iter()
                .map(|(parameter, _)| &*parameter.name)
                .collect()
        };
        let (in_body, elsewhere) = (names(&in_body), names(&parameters));
        let mut body = args.clone();
        body.retain(|name, _| in_body.contains(&**name) || !elsewhere.contains(&**name));
        match body.keys().next().filter(|_| !self.has_body) {
            Some(name) => Err(InvalidArguments::Unknown(brief(name).into_owned())),
            None => Ok(LocatedArguments { parameters, body }),
        }
    }
}

/// Each property of a body's schema, and whether a request must have it.
fn body_properties(body: Node<'_>) -> Vec<(Node<'_>, bool)> {
    let dialect = Dialect::from_root(body.root());
    let parts = subschemas::parts(body).unwrap_or_default();
    let listed = |keyword| {
        let lists = parts
            .iter()
            .filter_map(move |&part| dialect.keyword(part, keyword));
        lists.flat_map(Node::children)
    };
    let required: HashSet<_> = listed("required").filter_map(Node::as_str).collect();
    let exempt = dialect.exempt_from_requests(body.resolve().unwrap_or(body));
    let is_required = |name| required.contains(name) && !exempt.contains(name);
    listed("properties")
        .map(|property| (property, is_required(property.key())))
        .collect()
}
