//! The compiled request schemas of one catalog. A schema that many tools share is bundled and compiled once.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde_json::{Value, json};

use super::Dialect;
use super::bundle::{Bundle, Direction};
use crate::document::{Document, Node};
use crate::schema::{self, Mismatch, Schema};

type Cache<K, V> = Mutex<HashMap<K, V>>;

#[derive(Debug)]
pub(super) struct SchemaCache {
    pub document: Document,
    /// Keyed by the identity of the schema's node.
    by_node: Cache<u32, Arc<RequestSchema>>,
    /// Keyed by the schema's own JSON text and the identities of its `$ref` targets.
    by_content: Cache<(String, Vec<u32>), Arc<RequestSchema>>,
    /// Keyed by the identity of a large `enum` array.
    enums: Cache<u32, Result<Schema, Mismatch>>,
}

/// The schema of one parameter or request body.
#[derive(Debug)]
pub(super) struct RequestSchema {
    bundled: Value,
    pub compiled: Result<Schema, Mismatch>,
    /// Generated values, each with whether it is valid.
    generated: OnceLock<Vec<(Value, bool)>>,
}

impl SchemaCache {
    pub fn new(document: Document) -> Self {
        let (by_node, by_content, enums) = Default::default();
        Self {
            document,
            by_node,
            by_content,
            enums,
        }
    }

    /// The compiled form of `schema`. `None` stands for a schema that allows every value.
    pub fn get_schema(&self, schema: Option<Node<'_>>) -> Arc<RequestSchema> {
        match schema {
            Some(node) => get_or_insert(&self.by_node, node.identity(), || {
                self.bundle_schema(schema)
            }),
            None => self.bundle_schema(None),
        }
    }

    fn bundle_schema(&self, schema: Option<Node<'_>>) -> Arc<RequestSchema> {
        let dialect = Dialect::from_root(self.document.root());
        let mut bundle = Bundle::new(dialect, Direction::Request).sharing_enums();
        let root = schema.map_or_else(|| json!({}), |schema| bundle.add(schema));
        let key = (root.to_string(), bundle.list_target_identities());
        get_or_insert(&self.by_content, key, || {
            let bundled = bundle.finish(root);
            let enums: Result<_, _> = bundle
                .list_shared_enums()
                .map(|values| {
                    let compile = || Schema::compile(&json!({ "enum": values.to_value() }));
                    Ok((
                        values.identity(),
                        get_or_insert(&self.enums, values.identity(), compile)?,
                    ))
                })
                .collect();
            let compiled = enums.and_then(|enums| Schema::compile_bundle(&bundled, enums));
            Arc::new(RequestSchema {
                bundled,
                compiled,
                generated: OnceLock::new(),
            })
        })
    }
}

impl RequestSchema {
    /// Values that an application is likely to accept, best first: `stated`, the schema's own examples, then small
    /// values. Invalid ones are left out, unless none is valid. None is null.
    pub fn list_samples(&self, stated: Vec<Value>) -> Vec<Value> {
        let add_validity = |value: Value| {
            let is_valid = self
                .compiled
                .as_ref()
                .is_ok_and(|schema| schema.is_valid(&value));
            (value, is_valid)
        };
        let generated = self.generated.get_or_init(|| {
            schema::generate_samples(&self.bundled)
                .map(add_validity)
                .collect()
        });
        let mut samples = Vec::new();
        for sample in stated
            .into_iter()
            .map(add_validity)
            .chain(generated.iter().cloned())
        {
            if !sample.0.is_null() && !samples.contains(&sample) {
                samples.push(sample);
            }
        }
        let has_valid = samples.iter().any(|(_, is_valid)| *is_valid);
        samples.retain(|(_, is_valid)| *is_valid || !has_valid);
        samples.into_iter().map(|(value, _)| value).collect()
    }
}

/// Runs `create` without the lock, so that a slow compilation does not block the calls of other tools.
fn get_or_insert<K: Eq + Hash, V: Clone>(
    cache: &Cache<K, V>,
    key: K,
    create: impl FnOnce() -> V,
) -> V {
    let lock_cache = || cache.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(cached) = lock_cache().get(&key) {
        return cached.clone();
    }
    let created = create();
    lock_cache().entry(key).or_insert(created).clone()
}
