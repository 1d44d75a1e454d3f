//! The fields of a declaration, and each way in which one can be wrong.

use std::fmt;

use super::{Operator, Risk, whole, window};
use crate::document::{Node, NodeId};

/// The most flaws that are told of the items of one array.
const FLAWS_IN_A_LIST: usize = 20;

/// One way in which a declaration does not fit ACC v1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flaw {
    /// Whether the field is missing, or how it is wrong.
    pub kind: FlawKind,
    /// Such as `approval.when[0].op`. Empty for the declaration itself.
    pub field: String,
    /// The wrong value, or the object that lacks the field.
    pub at: NodeId,
    /// What the field must be, such as "true or false".
    pub expected: String,
}

/// The kinds of [`Flaw`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlawKind {
    /// A required field is absent.
    Missing,
    /// A field has the wrong type, or is out of range.
    Wrong,
    /// The version is a whole number other than 1. Nothing else is then evaluated.
    Version,
    /// `[]` in place of `{}`, as PHP writes it. The declaration is still valid.
    EmptyArray,
}

/// Everything that is wrong with a declaration. Unknown fields are ignored.
pub fn flaws(declaration: Node<'_>) -> Vec<Flaw> {
    let mut flaws = Vec::new();
    let number = |node: Node<'_>| node.as_number()?.as_f64();
    match declaration
        .get("version")
        .filter(|&node| number(node).is_some_and(|n| n.fract() == 0.0 && n != 1.0))
    {
        Some(version) => flaws.push(Shape::One.flaw(FlawKind::Version, &"version", version)),
        None => Shape::Object(FIELDS).check(declaration, &"", &mut flaws),
    }
    flaws
}

/// Whether `node` has any of a declaration's fields.
pub fn has_known_field(node: Node<'_>) -> bool {
    FIELDS.iter().any(|field| node.get(field.name).is_some())
}

/// An unknown field that is one edit, one transposition or a letter case away from an ACC field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MisspelledField {
    /// The path as written, such as `approval.requried`.
    pub field: String,
    /// The unknown field.
    pub at: NodeId,
    /// The ACC field that it resembles, such as `required`.
    pub suggestion: &'static str,
}

/// The misspelled fields of `declaration`. `x-*` fields, examples and condition values are not searched.
pub fn find_misspelled_fields(declaration: Node<'_>) -> Vec<MisspelledField> {
    let mut found = Vec::new();
    Shape::Object(FIELDS).collect_misspelled(declaration, &"", &mut found);
    found
}

enum Shape {
    Any,
    One,
    Flag,
    Scope,
    Risk,
    Operator,
    Window,
    Text { may_be_empty: bool, max: usize },
    Count { max: u64 },
    List(&'static Shape),
    Object(&'static [Field]),
}

struct Field {
    name: &'static str,
    required: bool,
    shape: Shape,
}

const fn required(name: &'static str, shape: Shape) -> Field {
    Field {
        name,
        required: true,
        shape,
    }
}

const fn optional(name: &'static str, shape: Shape) -> Field {
    Field {
        name,
        required: false,
        shape,
    }
}

const fn text(max: usize) -> Shape {
    Shape::Text {
        may_be_empty: true,
        max,
    }
}

const SCOPE_CHARS: usize = 160;

const FIELDS: &[Field] = &[
    required("version", Shape::One),
    required("enabled", Shape::Flag),
    required("scope", Shape::Scope),
    optional("risk", Shape::Object(&[optional("level", Shape::Risk)])),
    optional(
        "subject",
        Shape::Object(&[optional("required", Shape::Flag)]),
    ),
    optional("approval", Shape::Object(APPROVAL)),
    optional(
        "audit",
        Shape::Object(&[optional("sensitive", Shape::Flag)]),
    ),
    optional("execution", Shape::Object(EXECUTION)),
    optional("guidance", Shape::Object(GUIDANCE)),
];

const APPROVAL: &[Field] = &[
    optional("required", Shape::Flag),
    optional("prompt", text(500)),
    optional("when", Shape::List(&Shape::Object(CONDITION))),
];

const CONDITION: &[Field] = &[
    required(
        "param",
        Shape::Text {
            may_be_empty: false,
            max: usize::MAX,
        },
    ),
    required("op", Shape::Operator),
    optional("value", Shape::Any),
    optional("label", text(300)),
];

const EXECUTION: &[Field] = &[
    optional("readonly", Shape::Flag),
    optional("idempotent", Shape::Flag),
    optional("timeout_ms", Shape::Count { max: 600_000 }),
    optional("rate_limit", Shape::Object(RATE_LIMIT)),
];

const RATE_LIMIT: &[Field] = &[
    required("count", Shape::Count { max: u64::MAX }),
    required("window", Shape::Window),
];

const GUIDANCE: &[Field] = &[
    optional("when_to_use", text(2000)),
    optional("returns", text(2000)),
    optional("examples", Shape::List(&Shape::Object(&[]))),
    optional(
        "context",
        Shape::List(&Shape::Text {
            may_be_empty: false,
            max: 120,
        }),
    ),
];

impl Shape {
    /// `path` is written out only for a flaw.
    fn check(&self, node: Node<'_>, path: &dyn fmt::Display, flaws: &mut Vec<Flaw>) {
        if !self.fits(node) {
            return flaws.push(self.flaw(FlawKind::Wrong, path, node));
        }
        match self {
            Self::List(shape) => {
                let before = flaws.len();
                for (index, item) in node.items().enumerate() {
                    shape.check(item, &format_args!("{path}[{index}]"), flaws);
                    if flaws.len() > before + FLAWS_IN_A_LIST {
                        // Those that make the declaration invalid are the last to go.
                        flaws[before..].sort_by_key(|flaw| flaw.kind == FlawKind::EmptyArray);
                        flaws.truncate(before + FLAWS_IN_A_LIST);
                    }
                }
            }
            Self::Object(fields) => {
                if node.is_array() && !fields.iter().any(|field| field.required) {
                    flaws.push(self.flaw(FlawKind::EmptyArray, path, node));
                }
                for Field {
                    name,
                    required,
                    shape,
                } in *fields
                {
                    let path = format_args!("{path}.{name}");
                    match node.get(name) {
                        Some(value) => shape.check(value, &path, flaws),
                        None if *required => flaws.push(shape.flaw(FlawKind::Missing, &path, node)),
                        None => {}
                    }
                }
            }
            _ => {}
        }
    }

    fn collect_misspelled(
        &self,
        node: Node<'_>,
        path: &dyn fmt::Display,
        found: &mut Vec<MisspelledField>,
    ) {
        match self {
            Self::List(shape) => {
                for (index, item) in node.items().enumerate() {
                    shape.collect_misspelled(item, &format_args!("{path}[{index}]"), found);
                }
            }
            Self::Object(fields @ [_, ..]) => {
                for member in node.members() {
                    let key = member.key();
                    let path = format_args!("{path}.{key}");
                    if let Some(field) = fields.iter().find(|field| field.name == key) {
                        field.shape.collect_misspelled(member, &path, found);
                    } else if let Some(field) =
                        fields.iter().find(|field| is_misspelling(key, field.name))
                    {
                        found.push(MisspelledField {
                            field: path.to_string().split_off(1),
                            at: member.node_id(),
                            suggestion: field.name,
                        });
                    }
                }
            }
            _ => {}
        }
    }

    fn fits(&self, node: Node<'_>) -> bool {
        let text = node.as_str();
        match *self {
            Self::Any => true,
            Self::One => whole(node) == Some(1),
            Self::Flag => node.as_bool().is_some(),
            Self::Scope => text.is_some_and(is_scope),
            Self::Risk => text.and_then(Risk::named).is_some(),
            Self::Operator => text.and_then(Operator::named).is_some(),
            Self::Window => text.and_then(window).is_some(),
            Self::Text { may_be_empty, max } => text.is_some_and(|text| {
                (usize::from(!may_be_empty)..=max).contains(&text.chars().count())
            }),
            Self::Count { max } => whole(node).is_some_and(|count| (1..=max).contains(&count)),
            Self::List(_) => node.is_array(),
            Self::Object(_) => node.is_mapping(),
        }
    }

    fn flaw(&self, kind: FlawKind, path: &dyn fmt::Display, node: Node<'_>) -> Flaw {
        let field = path.to_string().trim_start_matches('.').to_owned();
        Flaw {
            kind,
            field,
            at: node.node_id(),
            expected: self.expected(),
        }
    }

    fn expected(&self) -> String {
        match *self {
            Self::Any => "any value".into(),
            Self::One => "the number 1".into(),
            Self::Flag => "true or false".into(),
            Self::Scope => format!(
                "a name such as \"order.read\": up to {SCOPE_CHARS} of A-Z a-z 0-9 . _ : -, with a letter or digit first"
            ),
            Self::Risk => r#""low", "medium" or "high""#.into(),
            Self::Operator => format!("one of {}", Operator::ALL.map(Operator::name).join(" ")),
            Self::Window => r#"a span such as "1m": a whole number, then s, m, h or d"#.into(),
            Self::Text {
                max: usize::MAX, ..
            } => "a string that is not empty".into(),
            Self::Text {
                may_be_empty: true,
                max,
            } => format!("a string of at most {max} characters"),
            Self::Text {
                may_be_empty: false,
                max,
            } => format!("a string of 1 to {max} characters"),
            Self::Count { max: u64::MAX } => "a whole number from 1 up".into(),
            Self::Count { max } => format!("a whole number from 1 to {max}"),
            Self::List(_) => "an array".into(),
            Self::Object([]) => "an object".into(),
            Self::Object(fields) => {
                format!(
                    "an object ({})",
                    fields
                        .iter()
                        .map(|field| field.name)
                        .collect::<Vec<_>>()
                        .join(", ")
                )
            }
        }
    }
}

fn is_misspelling(key: &str, name: &str) -> bool {
    key.chars().count().abs_diff(name.len()) <= 1
        && !key.starts_with("x-")
        && strsim::osa_distance(&key.to_lowercase(), name) <= 1
}

fn is_scope(text: &str) -> bool {
    text.len() <= SCOPE_CHARS
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"._:-".contains(&byte))
}
