//! Checks the items of `approval.when` against the inputs of their operation.

use serde_json::Value;

use super::value_types::{Inferred, TypeInference, Types, ValuePath};
use super::{Dialect, Inputs, Operation, ParameterLocation, subschemas};
use crate::bailing::acc::{Condition, Operator};
use crate::document::{Document, Node};

/// Why a hub cannot evaluate a condition. One such condition makes its declaration invalid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ConditionError {
    /// `param` starts or ends with a dot, or has two in a row.
    EmptySegment,
    /// `param` names no parameter and no property of the JSON body.
    Undeclared,
    /// The first segment of `param` names an input in both of these locations.
    Ambiguous(ParameterLocation, ParameterLocation),
    /// The parameter is behind a `$ref` that does not resolve.
    Unresolved,
    /// The parameter's schema allows every type, or none.
    Untyped,
    /// The operator does not apply to the parameter's types.
    Operator {
        /// The types that the operator applies to, such as "a number or integer".
        expected: &'static str,
        /// The parameter's types.
        actual: Types,
    },
    /// `value` is absent, or has the wrong type.
    Value {
        /// What `value` must be, such as "a number".
        expected: String,
    },
}

/// Checks the conditions of the operations of one document.
pub struct ConditionChecker(TypeInference);

impl ConditionChecker {
    /// A checker for the operations of `document`.
    pub fn new(document: &Document) -> Self {
        Self(TypeInference::new(Dialect::from_root(document.root())))
    }

    /// The index and the error of each invalid item of `conditions`.
    pub fn find_errors(
        &mut self,
        operation: Operation<'_>,
        conditions: &[Condition],
    ) -> Vec<(usize, ConditionError)> {
        if conditions.is_empty() {
            return Vec::new();
        }
        let inputs = sort_inputs(operation);
        let results = conditions
            .iter()
            .map(|condition| self.check_condition(&inputs, condition));
        let errors = results
            .enumerate()
            .filter_map(|(index, result)| Some((index, result.err()?)));
        // Malformed inputs are reported on their own, and may hide the parameter.
        errors
            .filter(|(_, error)| inputs.malformed.is_none() || *error != ConditionError::Undeclared)
            .collect()
    }

    /// The items of `previous` that match some call of `operation` that no item of `current` matches.
    pub fn find_uncovered<'c>(
        &mut self,
        operation: Operation<'_>,
        previous: &'c [Condition],
        current: &[Condition],
    ) -> Vec<&'c Condition> {
        if previous == current {
            return Vec::new();
        }
        let inputs = sort_inputs(operation);
        let is_uncovered = |condition: &&Condition| {
            let types = self.infer_types(&inputs, &condition.param, false);
            !is_covered(condition, current, types.unwrap_or(Types::ANY))
        };
        previous.iter().filter(is_uncovered).collect()
    }

    fn check_condition(
        &mut self,
        inputs: &Inputs<'_>,
        Condition { param, op, value }: &Condition,
    ) -> Result<(), ConditionError> {
        let types = self.infer_types(inputs, param, false)?;
        let require_types = |allowed, expected| match types.is_only(allowed) {
            true => Ok(()),
            false => Err(ConditionError::Operator {
                expected,
                actual: types,
            }),
        };
        let require_value =
            |is_valid: &dyn Fn(&Value) -> bool, describe: &dyn Fn() -> String| match value
                .as_ref()
                .is_some_and(is_valid)
            {
                true => Ok(()),
                false => Err(ConditionError::Value {
                    expected: describe(),
                }),
            };
        let require_type = |types: Types| {
            require_value(&|value| types.admits(value), &|| {
                format!("a value of type {types}")
            })
        };
        match op {
            Operator::Exists => Ok(()),
            _ if types == Types::ANY || types == Types::NONE => Err(ConditionError::Untyped),
            Operator::Equal | Operator::NotEqual => require_type(types),
            Operator::In => require_value(
                &|value| {
                    value
                        .as_array()
                        .is_some_and(|items| items.iter().all(|item| types.admits(item)))
                },
                &|| format!("an array with items of type {types}"),
            ),
            Operator::Contains => {
                require_types(Types::STRING.union(Types::ARRAY), "a string or array")?;
                if types.contains(Types::STRING) {
                    require_value(&Value::is_string, &|| "a string".to_owned())?;
                }
                match types.contains(Types::ARRAY) {
                    true => require_type(self.infer_types(inputs, param, true)?),
                    false => Ok(()),
                }
            }
            Operator::Greater | Operator::AtLeast | Operator::Less | Operator::AtMost => {
                require_types(Types::NUMBER, "a number or integer")?;
                require_value(&Value::is_number, &|| "a number".to_owned())
            }
        }
    }

    /// The types of the input at the dotted path `param`, or with `is_item` those of its items.
    fn infer_types(
        &mut self,
        inputs: &Inputs<'_>,
        param: &str,
        is_item: bool,
    ) -> Result<Types, ConditionError> {
        if param.split('.').any(str::is_empty) {
            return Err(ConditionError::EmptySegment);
        }
        let (name, nested) = param.split_once('.').unwrap_or((param, ""));
        let start = inputs.parameters.partition_point(|input| input.name < name);
        let mut named = inputs.parameters[start..]
            .iter()
            .take_while(|input| input.name == name);
        let mut infer = |schema: Option<Node<'_>>, properties, is_item| match schema {
            Some(schema) => self.0.infer(
                schema,
                ValuePath {
                    properties,
                    is_item,
                },
            ),
            None => Some(Inferred {
                is_declared: str::is_empty(properties),
                ..Inferred::UNDECLARED
            }),
        };
        let inferred = match named.next() {
            Some(parameter) => {
                let is_in_body = infer(inputs.body, name, false).map_or_else(
                    || has_property(inputs.body, name),
                    |inferred| inferred.is_declared,
                );
                let other = named
                    .find(|other| other.location != parameter.location)
                    .map(|other| other.location);
                if let Some(other) = other.or(is_in_body.then_some(ParameterLocation::Body)) {
                    return Err(ConditionError::Ambiguous(parameter.location, other));
                }
                infer(parameter.schema, nested, is_item)
            }
            None => infer(inputs.body, param, is_item)
                .filter(|it| it.is_declared || is_item || inputs.unresolved.is_empty()),
        };
        match inferred.ok_or(ConditionError::Unresolved)? {
            Inferred { types, is_declared } if is_declared || is_item => Ok(types),
            _ => Err(ConditionError::Undeclared),
        }
    }
}

/// Whether `body` declares the property `name`, also when the property's own schema does not resolve.
fn has_property(body: Option<Node<'_>>, name: &str) -> bool {
    let mut parts = body.and_then(subschemas::parts).into_iter().flatten();
    parts.any(|part| {
        part.get("properties")
            .is_some_and(|declared| declared.get(name).is_some())
    })
}

/// The inputs of `operation`, with the parameters sorted by name for a binary search.
fn sort_inputs(operation: Operation<'_>) -> Inputs<'_> {
    let mut inputs = operation.inputs();
    inputs.parameters.sort_by_key(|input| input.name);
    inputs
}

/// Whether one of `current` matches each argument of these `types` that `previous` matches. `false` when unsure.
fn is_covered(previous: &Condition, current: &[Condition], types: Types) -> bool {
    let is_parent = |other: &Condition| {
        previous
            .param
            .strip_prefix(&other.param)
            .is_some_and(|rest| rest.starts_with('.'))
    };
    if current
        .iter()
        .any(|other| other == previous || (other.op == Operator::Exists && is_parent(other)))
    {
        return true;
    }
    let candidates = || current.iter().filter(|other| other.param == previous.param);
    let was_held = |value: &Value| types.admits(value) && previous.matches_value(value);
    let booleans = [Value::Null, false.into(), true.into()];
    let finite_values = match (previous.op, &previous.value) {
        (Operator::Equal, Some(value)) => Some(std::slice::from_ref(value)),
        (Operator::In, Some(Value::Array(values))) => Some(&values[..]),
        _ => types.is_only(Types::BOOLEAN).then_some(&booleans[..]),
    };
    if let Some(values) = finite_values {
        return values
            .iter()
            .all(|value| candidates().any(|other| other.matches_value(value)) || !was_held(value));
    }
    candidates().any(|other| match (other.op, &other.value, &previous.value) {
        (Operator::Exists, ..) => !was_held(&Value::Null),
        (Operator::NotEqual, Some(excluded), _) => !was_held(excluded),
        (Operator::Contains, Some(Value::String(part)), Some(Value::String(whole))) => {
            previous.op == Operator::Contains
                && types.is_only(Types::STRING)
                && whole.contains(part)
        }
        _ => get_threshold(other, types)
            .zip(get_threshold(previous, types))
            .is_some_and(
                |((direction, threshold), (previous_direction, previous_threshold))| {
                    direction == previous_direction && threshold <= previous_threshold
                },
            ),
    })
}

/// The direction (1 or -1) of an ordering condition, and a key that is greater the fewer numbers it matches.
fn get_threshold(condition: &Condition, types: Types) -> Option<(f64, (f64, bool))> {
    let (direction, is_exclusive) = match condition.op {
        Operator::Greater => (1.0, true),
        Operator::AtLeast => (1.0, false),
        Operator::Less => (-1.0, true),
        Operator::AtMost => (-1.0, false),
        _ => return None,
    };
    let bound = direction * condition.value.as_ref()?.as_f64()?;
    let threshold = match (types.is_only(Types::INTEGER), is_exclusive) {
        (true, true) => (bound.floor() + 1.0, false),
        (true, false) => (bound.ceil(), false),
        (false, _) => (bound, is_exclusive),
    };
    Some((direction, threshold))
}
