//! A store that lasts as long as the process.

use std::collections::BTreeMap;
use std::future::ready;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use hubspec_system::locked;

use super::{Change, Entry, Store, StoreError};

/// Keeps its entries in memory, for tests. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore(Arc<Mutex<BTreeMap<String, Vec<u8>>>>);

impl Store for MemoryStore {
    fn scan(&self, keys: Range<String>) -> BoxFuture<'_, Result<Vec<Entry>, StoreError>> {
        let entries = locked(&self.0)
            .range(keys)
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect();
        Box::pin(ready(Ok(entries)))
    }

    fn commit(&self, changes: Vec<Change>) -> BoxFuture<'_, Result<(), StoreError>> {
        let mut entries = locked(&self.0);
        for change in changes {
            match change {
                Change::Put(key, value) => _ = entries.insert(key, value),
                Change::Remove(keys) => entries.retain(|key, _| !keys.contains(key)),
            }
        }
        Box::pin(ready(Ok(())))
    }
}
