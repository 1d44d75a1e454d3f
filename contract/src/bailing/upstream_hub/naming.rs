//! The names that BailingHub accepts for a tool.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashSet;

use super::difference::{Difference, Effect};
use super::javascript::{defined, text};
use crate::bailing::catalog::{Catalog, MAX_NAME_CHARS, Operation};
use crate::document::{Node, brief};

pub(super) struct Names<'a> {
    catalog: &'a Catalog,
    /// The names of all operations, which a suggested name must not repeat.
    taken: OnceCell<HashSet<Cow<'a, str>>>,
}

impl<'a> Names<'a> {
    pub fn from_catalog(catalog: &'a Catalog) -> Self {
        let taken = OnceCell::new();
        Self { catalog, taken }
    }

    pub fn check(&self, operation: Operation<'_>) -> Option<Difference> {
        let Some(id) = defined(operation.node, "operationId") else {
            let name = operation.name();
            let effect = Effect::Other("derives a name that changes with the path");
            let difference = Difference::new("name", operation.node, effect)
                .expected("an `operationId`")
                .found("no `operationId`");
            return Some(difference.fix(format!(r#"Add "operationId": "{name}"."#)));
        };
        let name = text(id);
        // The hub cuts the name before it looks at the characters.
        let edge_cases = name
            .chars()
            .take(MAX_NAME_CHARS)
            .find(|&next| !is_plain(next));
        let found = match (edge_cases, name.chars().next()) {
            (Some(edge_cases), _) => format!("a `{edge_cases}` in the name `{}`", brief(&name)),
            (_, Some('0'..='9')) => format!("a digit at the start of the name `{}`", brief(&name)),
            (_, None) => "an empty `operationId`".to_owned(),
            _ if name.len() > MAX_NAME_CHARS => return Some(too_long(id, &name)),
            _ => return None,
        };
        let suggestion = self.suggestion(operation, &name);
        let difference = Difference::new("name", id, Effect::LosesTool)
            .expected("a name of ASCII letters, digits and `_`, with no digit first")
            .found(found);
        Some(difference.fix(format!(
            "Rename the operation, for example to `{suggestion}`."
        )))
    }

    /// A name from the old one. Where that is not ASCII, and so would lose its meaning, from the path or the scope.
    fn suggestion(&self, operation: Operation<'_>, name: &str) -> String {
        let taken = self
            .taken
            .get_or_init(|| self.catalog.operations().map(Operation::name).collect());
        let method = operation.method.to_lowercase();
        let scope = operation
            .declaration()
            .and_then(|declared| declared.get("scope")?.as_str());
        let sources = [
            name.to_owned(),
            format!("{method} {name}"),
            format!("{method} {}", operation.path()),
            format!("{method} {}", scope.unwrap_or_default()),
        ];
        let mut names = sources
            .iter()
            .filter(|source| source.is_ascii())
            .map(|source| joined(source));
        let is_usable = |name: &String| {
            name.starts_with(|first: char| first.is_ascii_alphabetic())
                && *name != method
                && !taken.contains(&**name)
        };
        names
            .find(is_usable)
            .unwrap_or_else(|| format!("{method}_tool"))
    }
}

fn too_long(id: Node<'_>, name: &str) -> Difference {
    Difference::new("name", id, Effect::Other("cuts the name"))
        .expected(format!("a name of at most {MAX_NAME_CHARS} characters"))
        .found(format!("a name of {} characters", name.chars().count()))
        .fix("Shorten the `operationId`.")
}

fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The words of ASCII `text`, joined by `_` and cut to the longest name.
fn joined(text: &str) -> String {
    let words = text.split(|next: char| !next.is_ascii_alphanumeric());
    let mut name = Vec::from_iter(words.filter(|word| !word.is_empty())).join("_");
    name.truncate(MAX_NAME_CHARS);
    name
}
