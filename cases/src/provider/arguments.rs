//! Variants of a tool's arguments: text that needs escapes, boundary values, and an id that does not exist.

use hubspec_contract::bailing::catalog::{Parameter, ParameterLocation, Tool, ToolRequest};
use serde_json::{Map, Value};

use crate::live::body::is_id_key;

/// Text that changes when a query is decoded and encoded again, trimmed, or escaped as HTML.
pub(super) const ESCAPED_TEXT: &str = " a b+c&<d/é~*";
/// The query parameters that one call sets or changes.
const MAX_PARAMETERS: usize = 4;
/// Endings for a path argument that travel escaped. A pattern may allow only one of them.
const ESCAPED_ENDINGS: [&str; 4] = [" é", "é", "@x", ":1"];

/// How many calls with boundary values a tool gets, beside the one that finds its response to an unknown id.
const MAX_BOUNDARY_CALLS: usize = 11;
/// A larger page size or length could load the provider.
const MAX_GENERATED_NUMBER: u64 = 1000;

/// The call for an object that does not exist, and that object's id. It has the format of the real one.
pub(super) fn with_unknown_id(
    tool: &Tool,
    args: &Map<String, Value>,
) -> Option<(ToolRequest, String)> {
    let given = tool
        .parameters()
        .iter()
        .filter(|parameter| args.contains_key(&parameter.name));
    let ids = given.filter(|it| {
        it.location == ParameterLocation::Path
            || it.location != ParameterLocation::Header && is_id_key(&it.name)
    });
    let parameter = ids.max_by_key(|it| it.location == ParameterLocation::Path)?;
    let candidates = match &args[&parameter.name] {
        Value::Number(_) => vec![987_398_731.into()],
        Value::String(id)
            if parameter.schema()["format"]
                .as_str()
                .is_none_or(|format| format == "uuid") =>
        {
            let replace_letter = |(letter, digit): (char, char)| match letter {
                '0'..='9' => digit,
                'a'..='z' => 'f',
                'A'..='Z' => 'F',
                other => other,
            };
            let kept: String = id
                .chars()
                .take(id.chars().count().saturating_sub(6))
                .collect();
            let replaced = kept.chars().chain(
                id[kept.len()..]
                    .chars()
                    .zip("987398".chars())
                    .map(replace_letter),
            );
            // A short id of the same length may well exist.
            let longer = (id.len() < 6).then(|| format!("{id}9873"));
            longer
                .into_iter()
                .chain([replaced.collect()])
                .filter(|other| other != id)
                .map(Value::from)
                .collect()
        }
        _ => Vec::new(),
    };
    let describe = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    candidates.into_iter().find_map(|value| {
        Some((
            with_argument(tool, args, parameter, value.clone())?,
            describe(&value),
        ))
    })
}

/// Calls with one unusual argument each, which the tool's schema allows, and a description of that argument.
pub(super) fn list_boundary_calls(
    tool: &Tool,
    args: &Map<String, Value>,
) -> Vec<(String, ToolRequest)> {
    type Generate = fn(&Value) -> Option<Value>;
    fn get_bound(schema: &Value, keyword: &str) -> Option<Value> {
        let is_small = |bound: &&Value| {
            bound
                .as_f64()
                .is_some_and(|it| it.abs() <= MAX_GENERATED_NUMBER as f64)
        };
        schema.get(keyword).filter(is_small).cloned()
    }
    fn build_text(schema: &Value, text: &str) -> Option<Value> {
        schema.get("format").is_none().then(|| text.into())
    }
    fn build_text_of_length(schema: &Value, keyword: &str) -> Option<Value> {
        build_text(
            schema,
            &"a".repeat(get_bound(schema, keyword)?.as_u64()? as usize),
        )
    }
    let generators: [(_, Generate); 8] = [
        ("a quote", |schema| build_text(schema, "O'Neil \"x")),
        ("0", |_| Some(0.into())),
        ("the minimum", |schema| get_bound(schema, "minimum")),
        ("the maximum", |schema| get_bound(schema, "maximum")),
        ("an empty string", |schema| build_text(schema, "")),
        ("non-ASCII text", |schema| build_text(schema, "北京 é🙂")),
        ("the maximum length", |schema| {
            build_text_of_length(schema, "maxLength")
        }),
        ("the minimum length", |schema| {
            build_text_of_length(schema, "minLength")
        }),
    ];
    let parameters = tool
        .parameters()
        .iter()
        .filter(|it| it.location != ParameterLocation::Header)
        .take(MAX_BOUNDARY_CALLS);
    let schemas: Vec<_> = parameters
        .map(|parameter| (parameter, parameter.schema()))
        .collect();
    let variants = generators
        .iter()
        .flat_map(|generator| schemas.iter().map(move |schema| (generator, schema)));
    let calls = variants.filter_map(|((what, generate), (parameter, schema))| {
        Some((
            format!("{what} for {}", parameter.name),
            with_argument(tool, args, parameter, generate(schema)?)?,
        ))
    });
    let unknown_id = with_unknown_id(tool, args)
        .map(|(request, _)| ("an id that does not exist".to_owned(), request));
    unknown_id
        .into_iter()
        .chain(calls)
        .take(MAX_BOUNDARY_CALLS)
        .collect()
}

/// Calls that each add one optional argument with an ordinary value, and a description of that argument.
pub(super) fn list_optional_calls(
    tool: &Tool,
    args: &Map<String, Value>,
) -> Vec<(String, ToolRequest)> {
    let is_unused =
        |it: &&Parameter| it.location != ParameterLocation::Header && !args.contains_key(&it.name);
    let build_call = |parameter: &Parameter| {
        let schema = parameter.schema();
        let declared = [
            &schema["enum"][0],
            &schema["example"],
            &schema["examples"][0],
            &schema["default"],
        ];
        let declared = declared.into_iter().filter(|it| !it.is_null()).cloned();
        let mut values = declared.chain([1.into(), true.into(), "a".into()]);
        let request = values.find_map(|value| with_argument(tool, args, parameter, value))?;
        Some((format!("a value for {}", parameter.name), request))
    };
    tool.parameters()
        .iter()
        .filter(is_unused)
        .take(MAX_BOUNDARY_CALLS)
        .filter_map(build_call)
        .collect()
}

/// The call with `value` for `parameter`, if the tool's schema allows it.
fn with_argument(
    tool: &Tool,
    args: &Map<String, Value>,
    parameter: &Parameter,
    value: Value,
) -> Option<ToolRequest> {
    let mut all = Value::Object(args.clone());
    all[&parameter.name] = value;
    tool.decide(&all).and_then(|_| tool.request(&all)).ok()
}

/// A few characters that need care in a query.
pub(super) fn generated_text(seed: u64) -> String {
    const PIECES: [&str; 16] = [
        "x", "Q", "7", " ", "+", "&", "=", "%", "%41", "?", "#", ",", ":", "ß", "北", "🙂",
    ];
    let mut random = fastrand::Rng::with_seed(seed);
    let middle: String = (0..6)
        .map(|_| PIECES[random.usize(..PIECES.len())])
        .collect();
    format!("a{middle}z")
}

/// Whether any text may stand in one of the tool's query parameters.
pub(super) fn takes_any_text(tool: &Tool) -> bool {
    list_parameters(tool, ParameterLocation::Query)
        .any(|parameter| is_free_text(&parameter.schema()))
}

/// The call with `text` in its query wherever that fits, and its parameters against the order of their names.
pub(super) fn with_full_query(
    tool: &Tool,
    args: &Map<String, Value>,
    text: &str,
) -> Option<ToolRequest> {
    let value_for = |parameter: &Parameter| match args.get(&parameter.name) {
        _ if is_free_text(&parameter.schema()) => Some(Value::from(text)),
        Some(_) => None,
        None => parameter.samples().into_iter().next(),
    };
    let mut all = Value::Object(args.clone());
    let values = list_parameters(tool, ParameterLocation::Query)
        .filter_map(|it| Some((&it.name, value_for(it)?)));
    for (name, value) in values.take(MAX_PARAMETERS) {
        all[name] = value;
    }
    let mut request = tool.request(&all).ok()?;
    let (path, query) = request.target.split_once('?')?;
    let mut pairs: Vec<_> = query.split('&').collect();
    pairs.sort_by_key(|pair| std::cmp::Reverse(pair.split('=').next()));
    request.target = format!("{path}?{}", pairs.join("&"));
    Some(request)
}

/// The call with an escaped character in a path argument, if the schema allows one.
pub(super) fn with_escaped_path(tool: &Tool, args: &Map<String, Value>) -> Option<ToolRequest> {
    let changed = |parameter: &Parameter, ending: &str| {
        let schema = parameter.schema();
        let text = args
            .get(&parameter.name)?
            .as_str()
            .filter(|_| schema.get("format").is_none())?;
        with_argument(tool, args, parameter, [text, ending].concat().into())
    };
    list_parameters(tool, ParameterLocation::Path).find_map(|it| {
        ESCAPED_ENDINGS
            .iter()
            .find_map(|ending| changed(it, ending))
    })
}

pub(super) fn list_parameters(
    tool: &Tool,
    location: ParameterLocation,
) -> impl Iterator<Item = &Parameter> {
    tool.parameters()
        .iter()
        .filter(move |parameter| parameter.location == location)
}

fn is_free_text(schema: &Value) -> bool {
    const CONSTRAINTS: [&str; 9] = [
        "enum", "const", "pattern", "format", "$ref", "allOf", "anyOf", "oneOf", "not",
    ];
    // FastAPI writes an optional text as a choice between a string and null.
    if let Some([text, nothing]) = schema["anyOf"].as_array().map(Vec::as_slice) {
        return nothing["type"] == "null" && is_free_text(text);
    }
    let fits_length = schema["maxLength"].as_u64().is_none_or(|max| max >= 20)
        && schema["minLength"].as_u64().is_none_or(|min| min <= 8);
    let is_string =
        schema["type"] == "string" || schema["type"].is_null() || schema["type"][0] == "string";
    is_string
        && fits_length
        && CONSTRAINTS
            .iter()
            .all(|keyword| schema.get(keyword).is_none())
}
