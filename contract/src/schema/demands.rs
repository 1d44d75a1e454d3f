//! What several schemas together demand of one generated value.

use serde_json::Value;

/// What one attempt may spend, in subschemas visited and bytes made. No request body is larger.
pub(super) const BUDGET: usize = 32 * 1024;

/// Schemas that must all hold of one value.
pub(super) struct Demands<'a>(pub Vec<&'a Value>);

impl<'a> Demands<'a> {
    pub fn all(&self, keyword: &'static str) -> impl Iterator<Item = &'a Value> {
        self.0.iter().filter_map(move |schema| schema.get(keyword))
    }

    /// The largest that any schema asks for, or 0.
    pub fn count(&self, keyword: &'static str) -> usize {
        self.all(keyword)
            .filter_map(Value::as_f64)
            .fold(0.0, f64::max) as usize
    }

    /// The examples and the default that the author gave.
    pub fn stated(&self) -> impl Iterator<Item = &'a Value> {
        let listed = self.all("examples").filter_map(Value::as_array).flatten();
        let all = self.all("example").chain(listed).chain(self.all("default"));
        all.filter(|value| !value.is_null())
    }

    pub fn kind(&self, choice: usize, is_usual: bool) -> &'a str {
        let single = self.all("type").find_map(Value::as_str);
        let chosen = || pick(self.all("type").find_map(Value::as_array)?, choice)?.as_str();
        let has = |keyword| self.all(keyword).next().is_some();
        match single.or_else(chosen) {
            Some(kind) => kind,
            None if !is_usual || has("properties") || has("required") => "object",
            None if has("items") => "array",
            None if has("minimum") || has("maximum") => "number",
            None => "string",
        }
    }
}

pub(super) fn pick(options: &[Value], choice: usize) -> Option<&Value> {
    options.get(choice.checked_rem(options.len())?)
}
