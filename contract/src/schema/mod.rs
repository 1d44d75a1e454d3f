//! JSON Schemas: compiled with no fetch, validated with no coercion.

mod chain;
mod closed;
mod demands;
mod keywords;
mod pattern;
mod references;
mod sample;
mod smallest;

use std::fmt;
use std::sync::Arc;

use jsonschema::{ValidationError, Validator};
use serde_json::Value;

pub use self::chain::MAX_CHAIN;
pub use self::closed::open_subschemas;
pub(crate) use self::keywords::{ENUM_SAMPLES, SHARED_ENUM};
pub use self::pattern::pattern_error;
use self::smallest::Aim;
use crate::document::brief;

/// The keywords that make one value's schema out of several.
pub(crate) const COMPOSITIONS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

/// Draft 2020-12, unless its `$schema` names another. `format` is an annotation. Cheap to clone.
#[derive(Clone)]
pub struct Schema(Arc<(Value, Validator)>);

/// Where a value, or a schema that does not compile, is wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}{}{pointer}", if pointer.is_empty() { "" } else { " at " })]
pub struct Mismatch {
    /// The JSON pointer of the wrong part. It is empty for the whole.
    pub pointer: String,
    /// The keyword that does not hold.
    pub keyword: String,
    /// For a value, this does not quote it, so that it is safe in a log.
    pub message: String,
}

/// What stands under a keyword.
#[derive(Clone, Copy)]
pub(crate) enum Holds {
    /// A schema, or an array of them.
    Schemas,
    NamedSchemas,
    Data,
}

impl Schema {
    /// A `$ref` to another document is an error: nothing is ever fetched.
    pub fn compile(schema: &Value) -> Result<Self, Mismatch> {
        Self::build(schema, schema.clone(), Vec::new())
    }

    /// Compiles a schema whose every `$ref` points at a member of its `$defs`, and bounds the time of its
    /// validation. `shared_enums` has the schema for each key of a [`SHARED_ENUM`].
    pub(crate) fn compile_bundle(
        schema: &Value,
        shared_enums: Vec<(u32, Self)>,
    ) -> Result<Self, Mismatch> {
        let mut rewritten = schema.clone();
        keywords::count_steps(&mut rewritten);
        Self::build(schema, rewritten, shared_enums)
    }

    fn build(
        schema: &Value,
        mut rewritten: Value,
        shared_enums: Vec<(u32, Self)>,
    ) -> Result<Self, Mismatch> {
        if chain::is_too_long(schema) {
            let message =
                format!("more than {MAX_CHAIN} schemas in a row that refer to or wrap the next");
            return Err(Mismatch {
                pointer: String::new(),
                keyword: "$ref".to_owned(),
                message,
            });
        }
        pattern::rewrite_patterns(&mut rewritten);
        let membership_tests = shared_enums
            .into_iter()
            .map(|(key, values)| (key, move |value: &Value| values.0.1.is_valid(value)));
        let built = keywords::build_options(membership_tests.collect())
            .offline()
            .should_validate_formats(false)
            .build(&rewritten);
        let validator = built.map_err(|error| Mismatch::new(&error, &error))?;
        Ok(Self(Arc::new((schema.clone(), validator))))
    }

    /// Checks `value`, and gives its first mismatch. A value whose check exceeds the work limit is invalid.
    pub fn validate(&self, value: &Value) -> Result<(), Mismatch> {
        match keywords::limit_steps(self.get_max_steps(value), || self.0.1.validate(value)) {
            Some(result) => result.map_err(|error| Mismatch::new(&error, &error.masked())),
            None => Err(Mismatch {
                pointer: String::new(),
                keyword: "$ref or pattern".to_owned(),
                message: "validation exceeds hubspec's work limit".to_owned(),
            }),
        }
    }

    pub(crate) fn is_valid(&self, value: &Value) -> bool {
        keywords::limit_steps(self.get_max_steps(value), || self.0.1.is_valid(value)) == Some(true)
    }

    /// How many `$ref`s the validation of `value` may follow: each definition a few times for each nested value.
    fn get_max_steps(&self, value: &Value) -> usize {
        fn count_values(value: &Value) -> usize {
            1 + match value {
                Value::Array(items) => items.iter().map(count_values).sum(),
                Value::Object(members) => members.values().map(count_values).sum(),
                _ => 0,
            }
        }
        let definition_count = self.as_value()["$defs"]
            .as_object()
            .map_or(0, |all| all.len());
        count_values(value).saturating_mul(4096 + 16 * definition_count)
    }

    /// The schema as it was given.
    pub fn as_value(&self) -> &Value {
        &self.0.0
    }

    /// `{}` where the schema accepts it, or else a value with no more in it than the schema demands. `None`
    /// when none is found, which does not prove that there is none.
    pub fn smallest(&self) -> Option<Value> {
        smallest::candidates(self.as_value(), Aim::Smallest)
            .into_iter()
            .find(|candidate| self.is_valid(candidate))
    }
}

/// Unvalidated values for `schema`, best first: its own examples and defaults, then small values.
pub(crate) fn generate_samples(schema: &Value) -> impl Iterator<Item = Value> {
    [Aim::Stated, Aim::Usual]
        .into_iter()
        .flat_map(|aim| smallest::candidates(schema, aim))
}

impl fmt::Debug for Schema {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Schema({})", self.as_value())
    }
}

impl Mismatch {
    fn new(error: &ValidationError<'_>, message: &dyn fmt::Display) -> Self {
        Self {
            pointer: error.instance_path().to_string(),
            keyword: error
                .kind()
                .keyword()
                .trim_start_matches(keywords::PREFIX)
                .to_owned(),
            message: brief(&message.to_string()).into_owned(),
        }
    }
}

impl Holds {
    pub(crate) fn from_keyword(keyword: &str) -> Self {
        match keyword {
            "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" | "items"
            | "prefixItems" | "contains" => Self::Schemas,
            "additionalItems" | "unevaluatedItems" | "propertyNames" => Self::Schemas,
            "additionalProperties" | "unevaluatedProperties" => Self::Schemas,
            "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => {
                Self::NamedSchemas
            }
            _ => Self::Data,
        }
    }
}

/// The items of the array under `keyword`, if there is one.
fn listed<'a>(schema: &'a Value, keyword: &str) -> &'a [Value] {
    schema[keyword].as_array().map_or(&[], Vec::as_slice)
}

/// The schemas under `keyword`, each with the rest of its JSON pointer.
fn subschemas<'a>(keyword: &str, value: &'a Value) -> Vec<(String, &'a Value)> {
    match (Holds::from_keyword(keyword), value) {
        (Holds::Schemas, Value::Array(items)) => items
            .iter()
            .enumerate()
            .map(|(index, item)| (format!("/{keyword}/{index}"), item))
            .collect(),
        (Holds::Schemas, _) => vec![(format!("/{keyword}"), value)],
        (Holds::NamedSchemas, Value::Object(named)) => {
            let step =
                |name: &str| format!("/{keyword}/{}", name.replace('~', "~0").replace('/', "~1"));
            named
                .iter()
                .map(|(name, schema)| (step(name), schema))
                .collect()
        }
        _ => Vec::new(),
    }
}

/// The schemas that stand directly in `schema`, each with its keyword and the rest of its JSON pointer.
pub(crate) fn children(schema: &Value) -> impl Iterator<Item = (&str, String, &Value)> {
    schema
        .as_object()
        .into_iter()
        .flatten()
        .flat_map(|(keyword, value)| {
            subschemas(keyword, value)
                .into_iter()
                .map(move |(step, child)| (keyword.as_str(), step, child))
        })
}
