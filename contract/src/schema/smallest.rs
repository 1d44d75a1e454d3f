//! Builds small values for a schema. They are guesses, which the caller validates.

use serde_json::{Map, Value, json};

use super::demands::{BUDGET, Demands, pick};
use super::keywords::ENUM_SAMPLES;
use super::references::References;
use super::{listed, sample};

/// How many sets of choices (among branches, types and listed values) are tried.
const ATTEMPTS: usize = 8;
const MAX_DEPTH: usize = 32;

/// What kind of value is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Aim {
    /// As little as the schema allows.
    Smallest,
    /// A small value that a request can carry and an application expects: `1` and not `0`, and nothing empty.
    Usual,
    /// The schema's own examples and defaults, and usual values where it has none.
    Stated,
}

/// The likeliest to meet the aim come first.
pub(super) fn candidates(schema: &Value, aim: Aim) -> Vec<Value> {
    let references = References::from_root(schema);
    let attempt = |choice| {
        let mut builder = Builder {
            references: &references,
            aim,
            budget: BUDGET,
        };
        builder.value(vec![schema], choice, 0)
    };
    let empty = (aim == Aim::Smallest).then(|| json!({}));
    let built = (0..ATTEMPTS).filter_map(attempt);
    empty.into_iter().chain(built).collect()
}

struct Builder<'r, 'a> {
    references: &'r References<'a>,
    aim: Aim,
    budget: usize,
}

impl<'a> Builder<'_, 'a> {
    fn value(&mut self, schemas: Vec<&'a Value>, choice: usize, depth: usize) -> Option<Value> {
        self.spend(1)?;
        let demands = self.gather(schemas, choice).filter(|_| depth < MAX_DEPTH)?;
        let listed = || {
            let values = demands
                .all("enum")
                .chain(demands.all(ENUM_SAMPLES))
                .next()?;
            pick(values.as_array()?, choice)
        };
        let fixed = demands.all("const").next().or_else(listed);
        let stated = match self.aim {
            Aim::Stated => demands.stated().nth(choice).or(fixed),
            Aim::Usual => fixed,
            // What the author offers is the last resort, for demands that nothing here can meet.
            Aim::Smallest => fixed.or(demands.stated().next().filter(|_| choice == ATTEMPTS - 1)),
        };
        let is_usual = self.aim != Aim::Smallest;
        let scalar = match (stated, demands.kind(choice, is_usual)) {
            (Some(stated), _) => stated.clone(),
            (_, "object") => return self.object(&demands, choice, depth + 1),
            (_, "array") => return self.array(&demands, choice, depth + 1),
            (_, "string") => sample::string(&demands, choice, is_usual, self.budget)
                .map(Value::from)
                .or_else(|| demands.stated().next().cloned())?,
            (_, "boolean" | "bool") => Value::Bool(choice % 2 == 1),
            (_, "null") => Value::Null,
            (_, kind) => sample::number(&demands, kind == "integer", choice, is_usual),
        };
        self.spend(scalar.to_string().len())?;
        Some(scalar)
    }

    fn gather(&mut self, mut waiting: Vec<&'a Value>, choice: usize) -> Option<Demands<'a>> {
        let mut demands = Vec::new();
        while let Some(schema) = waiting.pop() {
            self.spend(1 + listed(schema, "allOf").len())?;
            demands.push(schema);
            waiting.extend(
                listed(schema, "allOf")
                    .iter()
                    .chain(self.references.target(schema)),
            );
            waiting.extend(
                ["anyOf", "oneOf"]
                    .iter()
                    .filter_map(|keyword| pick(listed(schema, keyword), choice)),
            );
        }
        Some(Demands(demands))
    }

    fn object(&mut self, demands: &Demands<'a>, choice: usize, depth: usize) -> Option<Value> {
        let required = demands
            .all("required")
            .filter_map(Value::as_array)
            .flatten()
            .filter_map(Value::as_str);
        let declared = demands
            .all("properties")
            .filter_map(Value::as_object)
            .flat_map(Map::keys);
        let (mut waiting, mut optional) =
            (required.collect::<Vec<_>>(), declared.map(String::as_str));
        waiting.reverse();
        let (mut object, min) = (Map::new(), demands.count("minProperties"));
        while let Some(name) = waiting
            .pop()
            .or_else(|| optional.next().filter(|_| object.len() < min))
        {
            self.spend(demands.0.len())?;
            if !object.contains_key(name) {
                let of = |schema: &&'a Value| {
                    schema["properties"]
                        .get(name)
                        .or(schema.get("additionalProperties"))
                };
                let value = self.value(demands.0.iter().filter_map(of).collect(), choice, depth)?;
                object.insert(name.to_owned(), value);
                let dependent = demands
                    .all("dependentRequired")
                    .flat_map(|names| listed(names, name));
                waiting.extend(dependent.filter_map(Value::as_str));
            }
        }
        Some(object.into())
    }

    fn array(&mut self, demands: &Demands<'a>, choice: usize, depth: usize) -> Option<Value> {
        let unique = demands.all("uniqueItems").any(|unique| unique == true);
        // An empty array is not sent in a query. Deeper down it may be what ends a recursive schema.
        let wants_item = self.aim != Aim::Smallest && depth == 1 && choice < ATTEMPTS - 1;
        let needs_item = wants_item || demands.all("contains").next().is_some();
        let length = demands.count("minItems").max(needs_item.into());
        let item = |index: usize| {
            let of = |schema: &&'a Value| {
                let located = schema["prefixItems"]
                    .get(index)
                    .or(schema["items"].get(index));
                located.or(schema.get("items"))
            };
            let schemas = demands
                .0
                .iter()
                .filter_map(of)
                .chain(demands.all("contains"))
                .collect();
            self.value(schemas, if unique { choice + index } else { choice }, depth)
        };
        (0..length).map(item).collect()
    }

    fn spend(&mut self, cost: usize) -> Option<()> {
        self.budget = self.budget.checked_sub(cost)?;
        Some(())
    }
}
