//! The parameters and bodies that BailingHub does not read as they are written.
//!
//! An input that the hub cannot see often costs only that input. Where it costs the tool, the finding about that
//! input says so, because its fix is the one that keeps the tool.

use std::collections::HashSet;

use super::arguments::{Argument, Arguments, json_content, name_of};
use super::difference::{Difference, Effect, attribute_effect};
use super::javascript::{defined, truthy};
use super::{styles, validation};
use crate::bailing::catalog::value_types::TypeInference;
use crate::bailing::catalog::{
    Input, Inputs, Operation, ParameterLocation, declare_placeholder, placeholders, subschemas,
};
use crate::document::{Node, brief};

pub(super) fn check<'a>(
    operation: Operation<'a>,
    recorded: &Arguments<'a>,
    inference: &mut TypeInference,
    found: &mut Vec<Difference>,
) {
    let inputs = operation.inputs();
    found.extend(recorded.misplaced.iter().copied().map(misplaced));
    found.extend(inputs.parameters.iter().filter_map(unseen_parameter));
    found.extend(recorded.parameters().iter().filter_map(styles::check));
    found.extend(reference(operation).or_else(|| unseen_body(operation, &inputs, recorded)));
    validation::check_calls(operation, &inputs, recorded, inference, found);
    path_parameters(operation, &inputs, recorded, found);
    let sees_nothing = recorded.parameters().is_empty()
        && !recorded.has_properties()
        && !recorded.has_object_body();
    if operation.method != "GET" && sees_nothing && recorded.misplaced.is_empty() {
        let is_cause =
            |topic: &str| matches!(topic, "ref" | "body") || topic.starts_with("parameter.");
        attribute_loss(found, is_cause, no_inputs(operation));
    }
    required(recorded, found);
}

/// Attributes the loss of the tool to the first difference that causes it, or else adds `loss`.
pub(super) fn attribute_loss(
    found: &mut Vec<Difference>,
    is_cause: impl Fn(&str) -> bool,
    loss: Difference,
) {
    if !attribute_effect(found, is_cause, Effect::LosesTool) {
        found.push(loss);
    }
}

pub(super) fn parameter_topic(name: &str) -> String {
    format!("parameter.{}", brief(name))
}

fn misplaced(parameter: Node<'_>) -> Difference {
    let name = name_of(parameter);
    let difference = Difference::new(parameter_topic(&name), parameter, Effect::LosesTool)
        .expected("a path, query or header parameter");
    let name = brief(&name);
    match parameter.get("in") {
        Some(location) if location.as_str() == Some("cookie") => difference
            .found(format!("the cookie parameter `{name}`"))
            .fix(
                "Take the value another way. The user's identity comes in X-Bailing-On-Behalf-Of.",
            ),
        location => {
            let location = location.map_or_else(|| "nothing".to_owned(), Node::describe);
            difference
                .found(format!("{location} as the `in` of the parameter `{name}`"))
                .fix("Set `in` to path, query or header. A body belongs in `requestBody`.")
        }
    }
}

fn unseen_parameter(input: &Input<'_>) -> Option<Difference> {
    let unseen = || {
        Difference::new(
            parameter_topic(input.name),
            input.node,
            Effect::RejectsCalls,
        )
    };
    let has_schema = truthy(input.node, "schema").is_some();
    // To show a cookie to the hub, as the other fixes would, loses the tool.
    if input.location == ParameterLocation::Cookie && (input.inherited || !has_schema) {
        return Some(Difference {
            effect: Effect::RejectsCalls,
            ..misplaced(input.node)
        });
    }
    if input.inherited {
        let name = brief(input.name);
        return Some(
            unseen()
                .expected("each parameter in the operation itself")
                .found(format!("the parameter `{name}` on the path item"))
                .fix("Move the parameter into the operation's own `parameters`."),
        );
    }
    (!has_schema).then(|| {
        unseen()
            .expected("a `schema` on each parameter")
            .found(format!(
                "no `schema` on the parameter `{}`",
                brief(input.name)
            ))
            .fix(r#"Add a `schema`, such as {"type": "string"}."#)
    })
}

/// The first `$ref` in the operation's own parameters and body.
fn reference(operation: Operation<'_>) -> Option<Difference> {
    fn within(schema: Node<'_>) -> Option<Node<'_>> {
        let hides_something = schema.reference().is_some() && !repeats_its_target(schema);
        let own = hides_something.then_some(schema);
        own.or_else(|| subschemas::children(schema).find_map(within))
    }
    let node = Some(operation.node).filter(|node| node.document_has_references())?;
    let parameters = node.get("parameters").into_iter().flat_map(Node::items);
    let mut holders = parameters
        .chain(node.get("requestBody"))
        .chain(json_content(node));
    let first =
        holders.find_map(|holder| within(holder).or_else(|| within(holder.get("schema")?)))?;
    let target = brief(first.reference().unwrap_or_default());
    let difference = Difference::new(
        "ref",
        first,
        Effect::Other("does not see what it points at"),
    )
    .expected("inputs that are written out")
    .found(format!("a `$ref` to `{target}` in the inputs"));
    Some(difference.fix("Replace each `$ref` in the tool's inputs with its target."))
}

/// Whether all that a `$ref` points at is also written beside it, as FastAPI's `openapi_extra` leaves it.
fn repeats_its_target(schema: Node<'_>) -> bool {
    let is_repeated = |keyword: Node<'_>| match (keyword.key(), schema.get(keyword.key())) {
        ("title" | "description", _) => true,
        (_, Some(own)) => keyword
            .members()
            .all(|named| own.get(named.key()).is_some()),
        (_, None) => false,
    };
    schema
        .resolve()
        .is_ok_and(|target| schema.children().len() > 1 && target.members().all(is_repeated))
}

fn unseen_body(
    operation: Operation<'_>,
    inputs: &Inputs<'_>,
    recorded: &Arguments<'_>,
) -> Option<Difference> {
    let content = inputs
        .content
        .filter(|content| content.children().len() > 0)?;
    let unseen = |effect| Difference::new("body", content, effect);
    if recorded.has_properties() {
        return (operation.method == "GET").then(|| {
            unseen(Effect::Other("sends none of its arguments"))
                .expected("no body on a GET")
                .found("a body on a GET")
                .fix("Declare the properties as query parameters, or use POST.")
        });
    }
    let is_composed = |body| subschemas::parts(body).is_none_or(|parts| parts.len() > 1);
    let found = match recorded.body {
        Some(body) if is_composed(body) => {
            "a body whose properties come from `allOf`, `anyOf` or `oneOf`".to_owned()
        }
        Some(_) if recorded.has_object_body() => return None,
        Some(_) => "a body that is not declared as an object".to_owned(),
        None if json_content(operation.node).is_some() => "a body with no schema".to_owned(),
        None => format!(
            "a body of type `{}`",
            brief(content.children().next()?.key())
        ),
    };
    // JSON with no schema may have any key. For a body with a schema, `validation` decides whether it has keys.
    let effect = match (inputs.media, inputs.body) {
        (Some(_), None) => Effect::RejectsCalls,
        _ => Effect::Other("sees none of the body's arguments"),
    };
    Some(
        unseen(effect)
            .expected(
                "a schema under exactly `application/json` that lists its `properties` itself",
            )
            .found(found)
            .fix("Describe the body under `application/json`, as one object with `properties`."),
    )
}

fn path_parameters(
    operation: Operation<'_>,
    inputs: &Inputs<'_>,
    recorded: &Arguments<'_>,
    found: &mut Vec<Difference>,
) {
    let (mut declared, mut checked) = (None, HashSet::new());
    for name in placeholders(operation.path()) {
        let argument = recorded.named(name);
        if argument.is_some_and(|argument| argument.location == ParameterLocation::Path)
            || !checked.insert(name)
        {
            continue;
        }
        let declared: &HashSet<_> = declared.get_or_insert_with(|| {
            let in_path = inputs
                .parameters
                .iter()
                .filter(|input| input.location == ParameterLocation::Path);
            in_path.map(|input| input.name).collect()
        });
        let (is_declared, name) = (declared.contains(name), brief(name));
        let loss = |at| {
            Difference::new(format!("{{{name}}}"), at, Effect::LosesTool)
                .expected(format!("a path parameter for `{{{name}}}`"))
        };
        if let Some(Argument { location, node, .. }) = argument.filter(|_| is_declared) {
            let location = location.name();
            found.push(
                loss(node)
                    .found(format!(
                        "the name `{name}` both in the path and in the {location}"
                    ))
                    .fix(format!(
                        "Remove `{name}` from the {location}, or rename one of the two."
                    )),
            );
            continue;
        }
        let own_topic = parameter_topic(&name);
        let may_be_referred = is_declared || !inputs.unresolved.is_empty();
        let is_cause = |topic: &str| {
            (is_declared && topic == own_topic) || (may_be_referred && topic == "ref")
        };
        let loss = loss(operation.item).found(format!("no path parameter for `{{{name}}}`"));
        attribute_loss(found, is_cause, loss.fix(declare_placeholder(&name)));
    }
}

fn no_inputs(operation: Operation<'_>) -> Difference {
    let method = operation.method;
    Difference::new("no-inputs", operation.node, Effect::LosesTool)
        .expected(format!("parameters or a JSON body schema for {method}"))
        .found(format!("no parameters and no body for {method}"))
        .fix(r#"Declare what it takes. If that is nothing, give it the application/json schema {"type": "object", "properties": {}}."#)
}

fn required(recorded: &Arguments<'_>, found: &mut Vec<Difference>) {
    let loss = |at, name: String| {
        Difference::new("required", at, Effect::LosesTool)
            .expected("each required name to be a string that is in `properties`")
            .found(format!(
                "{name} as a required name, with no such property beside it"
            ))
            .fix("Add it to the `properties` beside `required`, or take it out of `required`.")
    };
    for &Argument { location, node, .. } in recorded.parameters() {
        let name = node.get("name").filter(|name| name.as_str().is_none());
        let name = name
            .filter(|_| location == ParameterLocation::Path || truthy(node, "required").is_some());
        found.extend(name.map(|name| {
            loss(name, name.describe()).fix("Write the parameter's `name` in quotes.")
        }));
    }
    let Some(listed) = recorded
        .properties
        .and(recorded.body)
        .and_then(|body| defined(body, "required"))
    else {
        return;
    };
    let is_known = |name: &str| recorded.named(name).is_some();
    let unknown = listed
        .items()
        .filter(|name| !name.as_str().is_some_and(is_known));
    found.extend(unknown.map(|name| loss(name, name.describe())));
    // The hub takes each character of a string for a name.
    let mut characters = listed.as_str().into_iter().flat_map(str::chars);
    if characters.any(|character| !is_known(&character.to_string())) {
        found.push(
            loss(listed, listed.describe()).fix("Make `required` an array of property names."),
        );
    }
}
