//! `acc.input-schema` and `acc.reserved-header`.

use std::collections::HashSet;

use hubspec_contract::bailing::catalog::{
    Catalog, Inputs, Operation, ParameterLocation, Tool, declare_placeholder, is_bailing_header,
    placeholders, subschemas,
};
use hubspec_contract::document::{BrokenReference, Node, brief};

use super::findings::Findings;
use super::rules::{INPUT_SCHEMA, RESERVED_HEADER};
use super::schema_faults::{Fault, FaultKind, SchemaFaults};
use crate::Verdict;

/// The names that other languages have for the types of JSON Schema.
const TYPE_ALIASES: [(&str, &[&str]); 6] = [
    ("integer", &["int", "long", "int32", "int64", "bigint"]),
    ("number", &["float", "double", "decimal", "numeric"]),
    ("boolean", &["bool"]),
    (
        "string",
        &[
            "str",
            "text",
            "date",
            "datetime",
            "date-time",
            "uuid",
            "file",
        ],
    ),
    ("array", &["list"]),
    ("object", &["dict", "map", "json"]),
];

/// Checks the tools one by one. The faults of their schemas are told at the end, as tools may share a schema.
pub(super) struct InputSchemas<'a> {
    catalog: &'a Catalog,
    faults: SchemaFaults<'a>,
}

impl<'a> InputSchemas<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        let faults = SchemaFaults::new(catalog.document().root());
        Self { catalog, faults }
    }

    pub fn check(&mut self, operation: Operation<'a>, findings: &mut Findings<'_>) {
        let inputs = operation.inputs();
        undeclared_placeholders(operation, &inputs, findings);
        reserved_headers(operation, &inputs, findings);
        schemas(&inputs).for_each(|(_, schema)| self.faults.add(schema));
        if operation.is_write() && takes_nothing(&inputs) {
            let expected = format!("parameters or a JSON body schema on a {}", operation.method);
            let verdict = Verdict::fail(expected, "neither").fix(
                r#"Declare what it takes. If that is nothing, give it the application/json schema {"type": "object", "properties": {}}."#,
            );
            findings.on(
                &INPUT_SCHEMA,
                operation,
                "no-inputs",
                operation.node,
                verdict,
            );
        }
    }

    pub fn finish(mut self, findings: &mut Findings<'_>) {
        if !self.faults.is_empty() {
            self.faults.tell_referrers();
            faulty_schemas(self.catalog, &self.faults, findings);
        }
        broken_paths(self.catalog, findings);
    }
}

fn faulty_schemas<'a>(
    catalog: &'a Catalog,
    faults: &SchemaFaults<'a>,
    findings: &mut Findings<'_>,
) {
    let mut told_anywhere = HashSet::new();
    for operation in catalog.tools().iter().map(Tool::operation) {
        let mut told = HashSet::new();
        for (name, schema) in schemas(&operation.inputs()) {
            for (index, fault) in faults.within(schema).enumerate() {
                // Of a schema that many tools share, the later tools get only its first fault.
                let is_new = told_anywhere.insert(fault.at.node_id());
                if !(is_new || index == 0) || !told.insert(fault.at.node_id()) {
                    continue;
                }
                let (what, verdict) = describe(fault, name);
                findings.on(&INPUT_SCHEMA, operation, &what, fault.at, verdict);
            }
        }
    }
}

fn broken_paths(catalog: &Catalog, findings: &mut Findings<'_>) {
    for item in catalog.path_items() {
        if let Err(why @ (BrokenReference::Dangling | BrokenReference::Cycle)) = item.resolve() {
            let verdict = Verdict::fail(
                "a path whose `$ref` resolves",
                format!("a `$ref` that {why}"),
            )
            .fix("Correct the `$ref`, or write the operations out under the path.");
            findings.elsewhere(
                &INPUT_SCHEMA,
                format!("paths.{}", brief(item.key())),
                item,
                verdict,
            );
        }
    }
}

/// Nothing is reported while a parameter is unresolved, as that parameter may be the missing one.
fn undeclared_placeholders(
    operation: Operation<'_>,
    inputs: &Inputs<'_>,
    findings: &mut Findings<'_>,
) {
    let in_path = inputs
        .parameters
        .iter()
        .filter(|input| input.location == ParameterLocation::Path);
    let mut known: HashSet<_> = in_path.map(|input| input.name).collect();
    let names = placeholders(operation.path());
    for name in names.filter(|name| inputs.unresolved.is_empty() && known.insert(name)) {
        let name = brief(name);
        let what = format!("{{{name}}}");
        let verdict = Verdict::fail(format!("a path parameter for `{what}`"), "none");
        let verdict = verdict.fix(declare_placeholder(&name));
        findings.on(&INPUT_SCHEMA, operation, &what, operation.item, verdict);
    }
}

fn reserved_headers(operation: Operation<'_>, inputs: &Inputs<'_>, findings: &mut Findings<'_>) {
    for input in &inputs.parameters {
        if input.location == ParameterLocation::Header && is_bailing_header(input.name) {
            let actual = format!(
                "the header parameter `{}`, whose value the model would choose",
                brief(input.name)
            );
            let verdict = Verdict::fail("no parameter for a header that the hub sets", actual);
            findings.on(&RESERVED_HEADER, operation, input.name, input.node, verdict);
        }
    }
}

fn takes_nothing(inputs: &Inputs<'_>) -> bool {
    let first_media = inputs.content.and_then(|content| content.members().next());
    let has_schema =
        inputs.body.is_some() || first_media.is_some_and(|media| media.get("schema").is_some());
    inputs.parameters.is_empty() && inputs.unresolved.is_empty() && !has_schema
}

/// The schema of each input with the input's name, and each input that is a broken `$ref`.
fn schemas<'a>(inputs: &Inputs<'a>) -> impl Iterator<Item = (&'a str, Node<'a>)> {
    let of_parameters = inputs
        .parameters
        .iter()
        .filter_map(|input| Some((input.name, input.schema?)));
    let is_local = |input: &Node<'_>| !matches!(input.resolve(), Err(BrokenReference::External));
    let broken = inputs.unresolved.iter().copied().filter(is_local);
    of_parameters.chain(
        inputs
            .body
            .into_iter()
            .chain(broken)
            .map(|schema| ("body", schema)),
    )
}

/// The last part of the finding's id, and its verdict.
fn describe(Fault { at, owner, kind }: &Fault<'_>, input: &str) -> (String, Verdict) {
    let owner = brief(if owner.is_empty() { input } else { owner });
    match kind {
        FaultKind::Reference(why) => {
            let reference = brief(at.reference().unwrap_or_default());
            let verdict = Verdict::fail(
                "a `$ref` that resolves",
                format!("`{reference}`, which {why}"),
            );
            (
                reference.into_owned(),
                verdict.fix("Correct the `$ref`, or add what it points at."),
            )
        }
        FaultKind::NoSchema => {
            let verdict = Verdict::fail(format!("a schema for `{owner}`"), at.describe());
            (
                format!("{owner}.schema"),
                verdict.fix(r#"Write an object, such as {"type": "string"}."#),
            )
        }
        FaultKind::EmptyArray => {
            let keyword = Some(at.key())
                .filter(|key| subschemas::expects_object(key))
                .unwrap_or("schema");
            let verdict = Verdict::fail(
                format!("`{keyword}` of `{owner}` to be an object"),
                "[], which is how PHP writes an empty array, and is not JSON Schema",
            );
            (
                format!("{owner}.{keyword}"),
                verdict.fix("Write {}. In PHP, use `new stdClass()` or `(object) []`."),
            )
        }
        FaultKind::Keyword(expected) => {
            let keyword = at.key();
            let actual = format!("{}, so the schema does not compile", at.describe());
            let verdict =
                Verdict::fail(format!("`{keyword}` of `{owner}` to be {expected}"), actual);
            let fix = match meant_type(*at) {
                Some(meant) => format!(r#"Write "type": "{meant}"."#),
                None if keyword == "required" && at.as_bool().is_some() => {
                    format!(
                        "Remove it. To require `{owner}`, name it in the `required` array of the object that has it."
                    )
                }
                None => format!("Correct `{keyword}`, or remove it."),
            };
            (format!("{owner}.{keyword}"), verdict.fix(fix))
        }
    }
}

fn meant_type(member: Node<'_>) -> Option<&'static str> {
    let written = member
        .as_str()
        .filter(|_| member.key() == "type")?
        .to_lowercase();
    let mut types = TYPE_ALIASES.into_iter();
    let (meant, _) =
        types.find(|(name, aliases)| *name == written || aliases.contains(&&*written))?;
    Some(meant)
}
