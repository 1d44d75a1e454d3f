//! The definition of a Kanyman connector: one read-only tool behind HMAC v2.

use serde_json::Value;
use url::Url;

use crate::document::{Document, Unreadable, brief};
use crate::kanyman::address::{self, Forbidden};
use crate::schema::{Schema, open_subschemas};

/// The largest definition that is read. The contract sets no limit.
pub const MAX_DEFINITION_BYTES: usize = 1024 * 1024;

/// A definition that has the right fields. It may still have [`Self::problems`], and a hub rejects it then.
#[derive(Clone, Debug)]
pub struct Definition {
    /// The tool's name.
    pub name: String,
    /// `None` when the text is no URL, which is among the problems.
    pub url: Option<Url>,
    /// `hmac_key_id`: the id of the key that signs requests.
    pub key_id: String,
    /// What a request's `input` must fit.
    pub input_schema: Schema,
    /// What the body of a 2xx response must fit.
    pub output_schema: Schema,
    /// What is wrong with its URL, its address or the closedness of its schemas.
    pub problems: Vec<Problem>,
}

/// One way in which a definition breaks the contract.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: expected {expected}; got {actual}", if pointer.is_empty() { "the definition" } else { &pointer[1..] })]
pub struct Problem {
    /// Which requirement is broken.
    pub kind: ProblemKind,
    /// The JSON pointer of the value that is wrong or missing.
    pub pointer: String,
    /// What the field must be.
    pub expected: &'static str,
    /// What the field is.
    pub actual: String,
}

/// The kinds of [`Problem`], one for each `definition.*` rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    /// Breaks `definition.valid`.
    Field,
    /// Breaks `definition.url`. Only [`Forbidden::Address`] can be excused, by a hub's list of trusted addresses.
    Url(Forbidden),
    /// Breaks `definition.closed-schemas`.
    OpenSchema,
}

/// Why some bytes or a value give no usable definition.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidDefinition {
    /// The bytes are no JSON or YAML document.
    #[error("the definition cannot be read: {0}")]
    Unreadable(#[from] Unreadable),
    /// All of its problems, of which the first is with a field.
    #[error("{}", .0[0])]
    Fields(Vec<Problem>),
}

impl Definition {
    /// Reads JSON or YAML of at most [`MAX_DEFINITION_BYTES`].
    pub fn parse(bytes: &[u8]) -> Result<Self, InvalidDefinition> {
        Self::from_value(
            &Document::parse(bytes, MAX_DEFINITION_BYTES)?
                .root()
                .to_value(),
        )
    }

    /// Reads a definition that is already parsed.
    pub fn from_value(value: &Value) -> Result<Self, InvalidDefinition> {
        let mut problems = field_problems(value);
        let mut schema = |field| {
            compile(value, field)
                .map_err(|problem| problems.extend(problem))
                .ok()
        };
        let (input_schema, output_schema) = (schema("input_schema"), schema("output_schema"));
        let has_fields = problems.is_empty();
        let url = value["url"].as_str().map(Url::parse);
        problems.extend(url.iter().flat_map(url_problems));
        for (field, schema) in [
            ("input_schema", &input_schema),
            ("output_schema", &output_schema),
        ] {
            let open = schema
                .iter()
                .flat_map(|schema| open_subschemas(schema.as_value()));
            problems.extend(open.map(|pointer| Problem {
                kind: ProblemKind::OpenSchema,
                pointer: format!("/{field}{pointer}"),
                expected: "a closed schema",
                actual: "one that admits an object with any properties".to_owned(),
            }));
        }
        let Some((input_schema, output_schema)) =
            input_schema.zip(output_schema).filter(|_| has_fields)
        else {
            return Err(InvalidDefinition::Fields(problems));
        };
        let text = |field: &str| value[field].as_str().unwrap_or_default().to_owned();
        let url = url.and_then(Result::ok);
        Ok(Self {
            name: text("name"),
            url,
            key_id: text("hmac_key_id"),
            input_schema,
            output_schema,
            problems,
        })
    }
}

impl Problem {
    /// Whether the URL's host is no public address.
    pub fn is_address(&self) -> bool {
        matches!(self.kind, ProblemKind::Url(Forbidden::Address(_)))
    }

    fn from_field(pointer: String, expected: &'static str, found: Option<&Value>) -> Self {
        let actual = found.map_or_else(
            || "nothing".to_owned(),
            |value| brief(&value.to_string()).into_owned(),
        );
        Self {
            kind: ProblemKind::Field,
            pointer,
            expected,
            actual,
        }
    }
}

/// A field's name, what it must be, and the test of that.
type Field = (&'static str, &'static str, fn(&Value) -> bool);

const FIELDS: [Field; 9] = [
    ("name", "a name", |value| {
        value.as_str().is_some_and(|name| !name.trim().is_empty())
    }),
    ("method", r#""POST""#, |value| value == "POST"),
    ("url", "a URL", Value::is_string),
    ("side_effect", r#""none""#, |value| value == "none"),
    ("auth_type", r#""hmac""#, |value| value == "hmac"),
    ("auth_version", r#""v2""#, |value| value == "v2"),
    (
        "hmac_key_id",
        "a key id that fits in a header: ASCII, with no space at either end",
        is_key_id,
    ),
    ("input_schema", "a JSON Schema", is_schema),
    ("output_schema", "a JSON Schema", is_schema),
];

fn field_problems(definition: &Value) -> Vec<Problem> {
    if !definition.is_object() {
        return vec![Problem::from_field(
            String::new(),
            "an object",
            Some(definition),
        )];
    }
    let wrong = FIELDS
        .iter()
        .filter(|(field, _, fits)| !fits(&definition[field]));
    wrong
        .map(|(field, expected, _)| {
            Problem::from_field(format!("/{field}"), expected, definition.get(field))
        })
        .collect()
}

fn is_key_id(value: &Value) -> bool {
    let printable = |id: &str| {
        id.bytes()
            .all(|byte| byte.is_ascii_graphic() || byte == b' ')
    };
    value
        .as_str()
        .is_some_and(|id| !id.is_empty() && id.trim() == id && printable(id))
}

fn is_schema(value: &Value) -> bool {
    value.is_object() || value.is_boolean()
}

/// `Err(None)` where the field is no schema at all, which [`field_problems`] tells.
fn compile(definition: &Value, field: &str) -> Result<Schema, Option<Problem>> {
    let schema = definition
        .get(field)
        .filter(|schema| is_schema(schema))
        .ok_or(None)?;
    Schema::compile(schema).map_err(|invalid| {
        let (pointer, expected) = (
            format!("/{field}{}", invalid.pointer),
            "a JSON Schema that compiles",
        );
        Some(Problem {
            kind: ProblemKind::Field,
            pointer,
            expected,
            actual: invalid.message,
        })
    })
}

fn url_problems(url: &Result<Url, url::ParseError>) -> Vec<Problem> {
    let faults = url
        .as_ref()
        .map_or_else(|error| vec![Forbidden::Malformed(*error)], address::faults);
    let problem = |fault: Forbidden| Problem {
        pointer: "/url".to_owned(),
        expected: "a public HTTPS URL with no query and no credentials",
        actual: fault.to_string(),
        kind: ProblemKind::Url(fault),
    };
    faults.into_iter().map(problem).collect()
}
