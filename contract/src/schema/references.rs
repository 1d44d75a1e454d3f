//! Finds what a `$ref` points at, within one schema.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::children;

pub(super) struct References<'a> {
    root: &'a Value,
    /// The subschemas with an `$id`, under it, and those with an `$anchor`, under `#` and it.
    named: HashMap<String, &'a Value>,
}

impl<'a> References<'a> {
    pub fn from_root(root: &'a Value) -> Self {
        let (mut named, mut waiting) = (HashMap::new(), vec![root]);
        while let Some(schema) = waiting.pop() {
            for (keyword, prefix) in [("$id", ""), ("$anchor", "#"), ("$dynamicAnchor", "#")] {
                named.extend(
                    schema[keyword]
                        .as_str()
                        .map(|name| (format!("{prefix}{name}"), schema)),
                );
            }
            waiting.extend(children(schema).map(|(.., child)| child));
        }
        Self { root, named }
    }

    pub fn target(&self, schema: &Value) -> Option<&'a Value> {
        let reference = ["$ref", "$dynamicRef", "$recursiveRef"]
            .iter()
            .find_map(|key| schema[key].as_str())?;
        let (base, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let resource = if base.is_empty() {
            Some(self.root)
        } else {
            self.named.get(base).copied()
        };
        let by_pointer = resource?.pointer(&percent_decode_str(fragment).decode_utf8_lossy());
        by_pointer.or_else(|| self.named.get(&format!("#{fragment}")).copied())
    }
}
