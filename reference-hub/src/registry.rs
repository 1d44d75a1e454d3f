//! Named values that are read from memory, and changed in the store first.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use hubspec_system::locked;

use crate::Error;
use crate::store::{Change, Vault};

pub(crate) struct Registry<T>(Mutex<BTreeMap<String, Arc<Slot<T>>>>);

struct Slot<T> {
    value: Mutex<Option<Arc<T>>>,
    /// Held from reading the value until its successor is stored, so memory and store agree on the order.
    lock: Arc<tokio::sync::Mutex<()>>,
}

/// The right to change one value.
pub(crate) struct WriteLock<T> {
    slot: Arc<Slot<T>>,
    guard: tokio::sync::OwnedMutexGuard<()>,
}

impl<T: Send + Sync + 'static> Registry<T> {
    pub(crate) fn new(values: impl IntoIterator<Item = (String, T)>) -> Self {
        Self(Mutex::new(
            values
                .into_iter()
                .map(|(name, value)| (name, Slot::new(Some(value))))
                .collect(),
        ))
    }

    pub(crate) fn get(&self, name: &str) -> Option<Arc<T>> {
        locked(&locked(&self.0).get(name)?.value).clone()
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.all().into_iter().map(|(name, _)| name).collect()
    }

    pub(crate) fn all(&self) -> Vec<(String, Arc<T>)> {
        locked(&self.0)
            .iter()
            .filter_map(|(name, slot)| Some((name.clone(), locked(&slot.value).clone()?)))
            .collect()
    }

    /// Replaces a value. `change` gives the next one, or `None` to remove it, and what to store for that.
    pub(crate) async fn update(
        &self,
        name: &str,
        vault: &Vault,
        change: impl FnOnce(Option<&T>) -> Result<(Option<T>, Vec<Change>), Error>,
    ) -> Result<(), Error> {
        let lock = self.lock(name).await;
        let (next, changes) = change(lock.current().as_deref())?;
        lock.commit(vault, next.map(Arc::new), changes, || ()).await
    }

    /// Waits until nobody else is changing the value of this name.
    pub(crate) async fn lock(&self, name: &str) -> WriteLock<T> {
        let slot = locked(&self.0)
            .entry(name.to_owned())
            .or_insert_with(|| Slot::new(None))
            .clone();
        let guard = slot.lock.clone().lock_owned().await;
        WriteLock { slot, guard }
    }

    /// Frees the memory of removed values, but for those that somebody is about to set again.
    pub(crate) fn prune(&self) {
        locked(&self.0)
            .retain(|_, slot| Arc::strong_count(slot) > 1 || locked(&slot.value).is_some());
    }
}

impl<T: Send + Sync + 'static> WriteLock<T> {
    pub(crate) fn current(&self) -> Option<Arc<T>> {
        locked(&self.slot.value).clone()
    }

    /// Commits `changes`, makes `next` the value, and runs `then` before the next turn begins.
    pub(crate) async fn commit(
        self,
        vault: &Vault,
        next: Option<Arc<T>>,
        changes: Vec<Change>,
        then: impl FnOnce() + Send + 'static,
    ) -> Result<(), Error> {
        let publish = move || {
            *locked(&self.slot.value) = next;
            then();
            drop(self.guard);
        };
        Ok(vault.commit(changes, publish).await?)
    }
}

impl<T> Slot<T> {
    fn new(value: Option<T>) -> Arc<Self> {
        Arc::new(Self {
            value: Mutex::new(value.map(Arc::new)),
            lock: Arc::default(),
        })
    }
}
