//! The keywords that hubspec adds to the validator, and the work limit that they enforce.
//!
//! Validation takes exponential time on a pattern such as `^(a+)+$`, and on a `oneOf` whose branches share a
//! `$ref` at each level. Both abort at a limit, and the value then counts as invalid.

use std::cell::Cell;
use std::collections::HashMap;

use jsonschema::{Keyword, ValidationError, ValidationOptions};
use serde_json::{Value, json};

use super::pattern::{self, Pattern};

/// Starts the name of each added keyword. The rest is the standard keyword that errors name.
pub(super) const PREFIX: &str = "hubspec:";
/// Replaces a large `enum`. Its value is the key of a validator that several schemas share.
pub(crate) const SHARED_ENUM: &str = "hubspec:enum";
/// The first values of a [`SHARED_ENUM`], from which samples are generated.
pub(crate) const ENUM_SAMPLES: &str = "hubspec:enum-samples";
/// Consumes one step, and holds as long as there is one.
const STEP: &str = "hubspec:step";

thread_local! {
    /// The steps that the running validation may still take, or `None` once it has aborted. The validator passes
    /// no state of the caller to a keyword.
    static REMAINING_STEPS: Cell<Option<usize>> = const { Cell::new(None) };
}

/// A keyword that holds when `is_valid` returns true.
struct Predicate<F> {
    is_valid: F,
    message: String,
}

impl<'i, F: Fn(&Value) -> bool + Send + Sync> Keyword<'i> for Predicate<F> {
    fn validate(&self, instance: &'i Value) -> Result<(), ValidationError<'i>> {
        match (self.is_valid)(instance) {
            true => Ok(()),
            false => Err(ValidationError::custom(&self.message)),
        }
    }

    fn is_valid(&self, instance: &'i Value) -> bool {
        (self.is_valid)(instance)
    }
}

/// Validator options with the added keywords. `shared_enums` has a membership test for each [`SHARED_ENUM`].
pub(super) fn build_options<F>(shared_enums: HashMap<u32, F>) -> ValidationOptions<'static>
where
    F: Fn(&Value) -> bool + Clone + Send + Sync + 'static,
{
    jsonschema::options()
        .with_keyword(STEP, |_, _, _| {
            let is_valid = |_: &Value| {
                REMAINING_STEPS.update(|steps| steps?.checked_sub(1));
                REMAINING_STEPS.get().is_some()
            };
            Ok(Box::new(Predicate {
                is_valid,
                message: String::new(),
            }))
        })
        .with_keyword(SHARED_ENUM, move |_, key, _| {
            let is_valid = key
                .as_u64()
                .and_then(|key| shared_enums.get(&key.try_into().ok()?));
            let is_valid = is_valid
                .ok_or_else(|| ValidationError::schema("a reserved keyword"))?
                .clone();
            Ok(Box::new(Predicate {
                is_valid,
                message: "value is not in the `enum`".to_owned(),
            }))
        })
        .with_keyword(pattern::KEYWORD, |_, source, _| {
            let pattern =
                Pattern::compile(source.as_str().unwrap_or_default()).map_err(|error| {
                    ValidationError::schema(format!(
                        "{source} is not a regular expression: {error}"
                    ))
                })?;
            let is_valid = move |value: &Value| {
                value
                    .as_str()
                    .is_none_or(|text| match_pattern(&pattern, text))
            };
            Ok(Box::new(Predicate {
                is_valid,
                message: format!("value does not match {source}"),
            }))
        })
}

/// Makes each evaluation of a member of the root's `$defs` consume a step. Every `$ref` must point at such a member.
pub(super) fn count_steps(bundle: &mut Value) {
    let definitions = bundle.get_mut("$defs").and_then(Value::as_object_mut);
    for definition in definitions.into_iter().flat_map(|all| all.values_mut()) {
        let inner = std::mem::replace(definition, json!({ "if": { STEP: true } }));
        definition["then"] = inner;
    }
}

/// Runs `validate` with at most `max_steps` steps. `None` if it aborted.
pub(super) fn limit_steps<T>(max_steps: usize, validate: impl FnOnce() -> T) -> Option<T> {
    REMAINING_STEPS.set(Some(max_steps));
    let result = validate();
    REMAINING_STEPS.take().map(|_| result)
}

fn match_pattern(pattern: &Pattern, text: &str) -> bool {
    let is_match = REMAINING_STEPS.get().and_then(|_| pattern.is_match(text));
    if is_match.is_none() {
        REMAINING_STEPS.set(None);
    }
    is_match == Some(true)
}
