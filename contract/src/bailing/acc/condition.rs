//! The items of `approval.when`.

use std::cmp::Ordering;
use std::fmt;

use serde_json::{Number, Value};

use crate::document::Node;

/// One item of `approval.when`: a test of an argument that holds the call for approval.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    /// An argument's name, or a dotted path into one.
    pub param: String,
    /// How the argument is tested.
    pub op: Operator,
    /// What the argument is compared with. `exists` ignores it.
    pub value: Option<Value>,
}

/// The `op` of a condition. No operator converts a value to another type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// `>`, on numbers.
    Greater,
    /// `>=`, on numbers.
    AtLeast,
    /// `<`, on numbers.
    Less,
    /// `<=`, on numbers.
    AtMost,
    /// `==`, on JSON values of the same type.
    Equal,
    /// `!=`, the opposite of `==`.
    NotEqual,
    /// `in`: the argument equals an item of the value.
    In,
    /// `contains`: a string has the value in it, or an array has it as an item.
    Contains,
    /// `exists`: the argument is given and is not null.
    Exists,
}

impl Condition {
    /// Whether a call with these arguments is held. An absent argument never matches. A condition that makes
    /// no sense for the argument always does, so that a slip in a catalog cannot switch approval off.
    pub fn matches(&self, args: &Value) -> bool {
        let nested = self
            .param
            .split('.')
            .try_fold(args, |value, step| value.get(step));
        [args.get(&self.param), nested]
            .into_iter()
            .flatten()
            .any(|actual| self.matches_value(actual))
    }

    /// Whether a call is held when the argument at `param` is `actual`.
    pub(crate) fn matches_value(&self, actual: &Value) -> bool {
        self.test(actual).unwrap_or(true)
    }

    pub(super) fn read(node: Node<'_>) -> Option<Self> {
        Some(Self {
            param: node.get("param")?.as_str()?.to_owned(),
            op: Operator::named(node.get("op")?.as_str()?)?,
            value: node.get("value").map(Node::to_value),
        })
    }

    fn test(&self, actual: &Value) -> Option<bool> {
        let value = self.value.as_ref();
        let order = || compare(actual.as_number()?, value?.as_number()?);
        Some(match self.op {
            Operator::Exists => !actual.is_null(),
            Operator::Equal => same(actual, value?),
            Operator::NotEqual => !same(actual, value?),
            Operator::In => value?.as_array()?.iter().any(|option| same(actual, option)),
            _ if actual.is_null() => false,
            Operator::Contains => match (actual, value?) {
                (Value::Array(items), value) => items.iter().any(|item| same(item, value)),
                (_, value) => actual.as_str()?.contains(value.as_str()?),
            },
            Operator::Greater => order()?.is_gt(),
            Operator::AtLeast => order()?.is_ge(),
            Operator::Less => order()?.is_lt(),
            Operator::AtMost => order()?.is_le(),
        })
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.param, self.op.name())?;
        self.value
            .iter()
            .filter(|_| self.op != Operator::Exists)
            .try_for_each(|value| write!(formatter, " {value}"))
    }
}

impl Operator {
    pub(super) const ALL: [Self; 9] = [
        Self::Greater,
        Self::AtLeast,
        Self::Less,
        Self::AtMost,
        Self::Equal,
        Self::NotEqual,
        Self::In,
        Self::Contains,
        Self::Exists,
    ];

    /// The operator as a declaration writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Greater => ">",
            Self::AtLeast => ">=",
            Self::Less => "<",
            Self::AtMost => "<=",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::In => "in",
            Self::Contains => "contains",
            Self::Exists => "exists",
        }
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|operator| operator.name() == name)
    }
}

fn compare(left: &Number, right: &Number) -> Option<Ordering> {
    match (left.as_i128(), right.as_i128()) {
        (Some(left), Some(right)) => Some(left.cmp(&right)),
        _ => left.as_f64()?.partial_cmp(&right.as_f64()?),
    }
}

/// Equality as JSON means it: `1000` is `1000.0`, and neither is `"1000"`.
fn same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => {
            compare(left, right) == Some(Ordering::Equal)
        }
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len()
                && left
                    .iter()
                    .zip(right)
                    .all(|(left, right)| same(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left
                    .iter()
                    .all(|(key, left)| right.get(key).is_some_and(|right| same(left, right)))
        }
        _ => left == right,
    }
}
