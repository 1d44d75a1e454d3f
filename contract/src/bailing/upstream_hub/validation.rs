//! The valid calls that BailingHub's argument validator rejects.
//!
//! The validator reads only the keywords that are written in a schema itself: it follows no `$ref` and no
//! composition. It treats every nested object as closed unless `additionalProperties` opens it, and the body always.

use super::arguments::{Argument, Arguments, name_of};
use super::difference::{Difference, Effect, attribute_effect};
use crate::bailing::catalog::value_types::{TypeInference, Types, ValuePath};
use crate::bailing::catalog::{Dialect, Inputs, Operation, ParameterLocation, subschemas};
use crate::document::{Node, brief};
use crate::schema::COMPOSITIONS;

const MAX_ARRAY_LENGTH: f64 = 1000.0;
const MAX_NESTING_DEPTH: usize = 16;
/// The search stops once a tool has this many differences, which is more than a report shows.
const MAX_DIFFERENCES: usize = 64;
const RESERVED_HEADERS: [&str; 14] = [
    "authorization",
    "connection",
    "content-length",
    "cookie",
    "host",
    "transfer-encoding",
    "x-bailing-client",
    "x-bailing-conversation",
    "x-bailing-idempotency-key",
    "x-bailing-job-id",
    "x-bailing-on-behalf-of",
    "x-bailing-signature",
    "x-bailing-timestamp",
    "x-bailing-tool-scope",
];

/// Why an object may have keys that the hub does not find in its `properties`.
enum UnlistedKeys {
    /// The schema allows keys that it does not name.
    FreeForm,
    /// A `$ref` or a composition declares them.
    Composed,
    /// `required` names them.
    Required,
}

struct Search<'s, 'a> {
    inference: &'s mut TypeInference,
    found: &'s mut Vec<Difference>,
    /// The argument's name, followed by the steps to the schema being checked.
    path: Vec<&'a str>,
    is_in_body: bool,
}

/// Adds to `found` each cause of rejected calls. `visible` holds the inputs that the hub sees.
pub(super) fn check_calls<'a>(
    operation: Operation<'a>,
    inputs: &Inputs<'a>,
    visible: &Arguments<'a>,
    inference: &mut TypeInference,
    found: &mut Vec<Difference>,
) {
    let mut search = Search {
        inference,
        found,
        path: Vec::new(),
        is_in_body: false,
    };
    let mut written = operation
        .node
        .get("parameters")
        .into_iter()
        .flat_map(Node::items);
    if operation.node.document_has_references() && written.any(|it| it.reference().is_some()) {
        search.attribute_to(&["ref"]);
    }
    for parameter in visible.parameters() {
        search.check_parameter(parameter);
    }
    search.is_in_body = true;
    let get_other_body = || inputs.content?.members().next()?.get("schema");
    if let Some(body) = inputs.body.or_else(get_other_body) {
        search.check_body(body, visible);
    }
}

impl<'a> Search<'_, 'a> {
    fn check_parameter(
        &mut self,
        &Argument {
            location,
            schema,
            node,
        }: &Argument<'a>,
    ) {
        self.path
            .push(node.get("name").and_then(Node::as_str).unwrap_or_default());
        let is_reserved = |header: &&str| name_of(node).eq_ignore_ascii_case(header);
        if location == ParameterLocation::Header && RESERVED_HEADERS.iter().any(is_reserved) {
            self.report(
                node,
                "no parameter for a header that the hub reserves",
                "a reserved header",
                "Remove the parameter. The signature authenticates the call, and X-Bailing-On-Behalf-Of names the user.",
            );
        } else {
            self.check_value(schema);
        }
        self.path.pop();
    }

    fn check_body(&mut self, body: Node<'a>, visible: &Arguments<'a>) {
        // An unlisted name in the body's `required` loses the tool, and is reported as that.
        let has_unlisted_keys = matches!(
            find_unlisted_keys(body),
            Some(UnlistedKeys::FreeForm | UnlistedKeys::Composed)
        ) || (visible.body.is_none()
            && body
                .get("properties")
                .is_some_and(|it| it.children().len() > 0));
        let causes: &[_] = match visible.body {
            Some(body) if body.reference().is_none() => &["body"],
            _ => &["body", "ref"],
        };
        if has_unlisted_keys
            && self.infer_types(body).contains(Types::OBJECT)
            && !self.attribute_to(causes)
        {
            self.report(
                body,
                "a body that lists every key in its own `properties`",
                "an object that allows other keys",
                r#"List each key in `properties`, and move free-form data into a property with "additionalProperties": true. For an empty body, write "properties": {}."#,
            );
        }
        if visible.properties.is_some() {
            self.check_properties(body);
        }
    }

    fn check_value(&mut self, schema: Node<'a>) {
        if self.found.len() >= MAX_DIFFERENCES {
            return;
        }
        if self.path.len() > MAX_NESTING_DEPTH + 1 {
            return self.report(
                schema,
                "at most 16 levels of nesting",
                "a deeper value",
                "Flatten the argument.",
            );
        }
        let mut types = None;
        for member in schema.members() {
            match member.key() {
                "type" => types = Some(self.check_type(member)),
                // JavaScript converts null to the number 0.
                "minimum" | "maximum" | "maxLength" if member.is_null() => {
                    self.report(
                        member,
                        "a number as each bound",
                        "a schema with a bound of null (0 to the hub)",
                        "Remove the bound.",
                    );
                }
                "minItems" | "maxItems" if get_number(member) > Some(MAX_ARRAY_LENGTH) => {
                    self.report(
                        member,
                        "arrays of at most 1,000 items",
                        "an array that may be longer",
                        "Set `maxItems` to 1000 or less.",
                    );
                }
                _ => {}
            }
        }
        let types = match types {
            Some(types) if !types.contains(Types::OBJECT) => types,
            _ => self.infer_types(schema),
        };
        if types.contains(Types::ARRAY) {
            self.check_items(schema);
        }
        // Nobody means an untyped path, query or header parameter to be an object.
        let is_untyped_parameter = types == Types::ANY && !self.is_in_body && self.path.len() == 1;
        if types.contains(Types::OBJECT) && !is_untyped_parameter {
            self.check_object(schema, types);
        }
    }

    fn check_type(&mut self, keyword: Node<'a>) -> Types {
        let mut names = keyword.items().chain([keyword]).filter_map(Node::as_str);
        if let Some(name) = names.find(|name| Types::from_name(name).is_none()) {
            let actual = format!("a value of the unknown type `{}`", brief(name));
            self.report(
                keyword,
                "a type of JSON Schema",
                &actual,
                "Use string, number, integer, boolean, array or object.",
            );
        }
        Types::from_keyword(keyword)
    }

    fn check_items(&mut self, schema: Node<'a>) {
        let Some(items) = schema.get("items").filter(|items| items.is_object()) else {
            return;
        };
        let item_types = || items.get("type").map_or(Types::ANY, Types::from_keyword);
        let mut prefix = schema.get("prefixItems").into_iter().flat_map(Node::items);
        if let Some(other) = prefix.find(|item| !item_types().contains(self.infer_types(*item))) {
            self.report(
                other,
                "one schema for all items",
                "a tuple whose `prefixItems` do not fit its `items`",
                "Use an object in place of the tuple.",
            );
        }
        self.check_nested("items", items);
    }

    fn check_object(&mut self, schema: Node<'a>, types: Types) {
        self.check_properties(schema);
        match schema.get("additionalProperties") {
            Some(additional) if additional.is_object() => {
                return self.check_nested("additionalProperties", additional);
            }
            Some(additional) if additional.as_bool() == Some(true) => return,
            _ => {}
        }
        let Some(cause) = find_unlisted_keys(schema) else {
            return;
        };
        if schema.reference().is_some() && self.attribute_to(&["ref"]) {
            return;
        }
        let (actual, fix) = match cause {
            UnlistedKeys::FreeForm if types == Types::ANY => (
                "a schema with no `type`, which allows any object,",
                r#"Give it a `type`. If it may be any object, add "additionalProperties": true."#,
            ),
            UnlistedKeys::FreeForm => (
                "a free-form object",
                r#"Add "additionalProperties": true, or list its `properties`."#,
            ),
            UnlistedKeys::Composed => (
                "an object whose properties come from `$ref`, `allOf`, `anyOf` or `oneOf`",
                r#"Write its `properties` in the schema itself, or add "additionalProperties": true beside the composition."#,
            ),
            UnlistedKeys::Required => (
                "an object with a required name that is not in its `properties`",
                "Add the name to `properties`.",
            ),
        };
        let expected =
            "each key of an object in its own `properties`, or `additionalProperties` beside them";
        self.report(schema, expected, actual, fix);
    }

    fn check_properties(&mut self, schema: Node<'a>) {
        let Some(properties) = schema.get("properties") else {
            return;
        };
        if let Some(required) = schema.get("required")
            && Dialect::from_root(schema.root()) == Dialect::OpenApi30
        {
            let required = required
                .items()
                .filter_map(|name| properties.get(name.as_str()?));
            for property in required.filter(|property| is_read_only(*property)) {
                self.path.push(property.key());
                self.report(
                    property,
                    "no `readOnly` property in `required`",
                    "a required `readOnly` property",
                    "Remove it from the request's schema.",
                );
                self.path.pop();
            }
        }
        for property in properties.members() {
            // The hub replaces a boolean schema by `{}` at the top level, and skips it further down.
            if property.is_object() || self.path.is_empty() {
                self.check_nested(property.key(), property);
            }
        }
    }

    fn check_nested(&mut self, step: &'a str, schema: Node<'a>) {
        self.path.push(step);
        self.check_value(schema);
        self.path.pop();
    }

    /// No type behind a `$ref` that does not resolve, which has a finding of its own.
    fn infer_types(&mut self, schema: Node<'_>) -> Types {
        let inferred = self.inference.infer(schema, ValuePath::default());
        inferred.map_or(Types::NONE, |inferred| inferred.types)
    }

    /// Marks the difference with one of these `topics` as the cause of rejected calls, if there is one.
    fn attribute_to(&mut self, topics: &[&str]) -> bool {
        attribute_effect(
            self.found,
            |topic| topics.contains(&topic),
            Effect::RejectsCalls,
        )
    }

    fn report(&mut self, at: Node<'_>, expected: &str, actual: &str, fix: &str) {
        let path = self.path.join(".");
        let (topic, owner) = match brief(&path) {
            _ if self.path.is_empty() => {
                ("arguments".to_owned(), "the root of the body".to_owned())
            }
            path => (format!("arguments.{path}"), format!("`{path}`")),
        };
        let difference = Difference::new(topic, at, Effect::RejectsCalls);
        self.found.push(
            difference
                .expected(expected)
                .found(format!("{actual} at {owner}"))
                .fix(fix),
        );
    }
}

/// An object that has `properties` and no `additionalProperties` is taken to have only the keys that it names.
fn find_unlisted_keys(schema: Node<'_>) -> Option<UnlistedKeys> {
    let is_closed = |part: Node<'_>| {
        part.get("additionalProperties").and_then(Node::as_bool) == Some(false)
            || part.get("maxProperties").and_then(get_number) == Some(0.0)
    };
    let is_open = |part: Node<'_>| {
        part.get("patternProperties")
            .is_some_and(|patterns| patterns.children().len() > 0)
            || part
                .get("additionalProperties")
                .is_some_and(|it| it.is_mapping() || it.as_bool() == Some(true))
    };
    if is_open(schema) {
        return Some(UnlistedKeys::FreeForm);
    }
    if is_closed(schema) {
        return None;
    }
    let listed = schema.get("properties");
    let is_unlisted = |name: &str| listed.is_none_or(|listed| listed.get(name).is_none());
    let mut is_described = listed.is_some();
    if is_composed(schema) {
        let Some(parts) = subschemas::parts(schema) else {
            return Some(UnlistedKeys::Composed);
        };
        for &part in &parts[1..] {
            let mut declared = part.get("properties").into_iter().flat_map(Node::members);
            if is_open(part) || declared.any(|property| is_unlisted(property.key())) {
                return Some(UnlistedKeys::Composed);
            }
            is_described |= is_closed(part) || part.get("properties").is_some();
        }
    }
    if !is_described {
        return Some(UnlistedKeys::FreeForm);
    }
    let mut required = schema.get("required")?.items().filter_map(Node::as_str);
    required.any(is_unlisted).then_some(UnlistedKeys::Required)
}

fn is_composed(schema: Node<'_>) -> bool {
    schema
        .members()
        .any(|member| member.key() == "$ref" || COMPOSITIONS.contains(&member.key()))
}

fn is_read_only(property: Node<'_>) -> bool {
    match is_composed(property) {
        true => subschemas::parts(property)
            .into_iter()
            .flatten()
            .any(|part| part.says("readOnly")),
        false => property.says("readOnly"),
    }
}

fn get_number(node: Node<'_>) -> Option<f64> {
    node.as_number()?.as_f64()
}
