//! Where a hub keeps its state. The hub encrypts each value before a [`Store`] sees it.

mod file;
mod memory;
mod vault;

use std::ops::Range;

use futures_util::future::BoxFuture;
pub use memory::MemoryStore;
pub(crate) use vault::under;
pub use vault::{FORMAT, StoreKey, Vault};

/// An ordered map with atomic, durable commits. One hub at a time may use it.
pub trait Store: Send + Sync {
    /// The entries whose keys are in `keys`, ordered by their bytes.
    fn scan(&self, keys: Range<String>) -> BoxFuture<'_, Result<Vec<Entry>, StoreError>>;

    /// Makes all of `changes`, in order, or none. Once it has returned `Ok`, a crash loses nothing.
    fn commit(&self, changes: Vec<Change>) -> BoxFuture<'_, Result<(), StoreError>>;
}

/// A key and its value.
pub type Entry = (String, Vec<u8>);

/// One step of a commit.
#[derive(Clone, Debug)]
pub enum Change {
    /// Sets the value of a key.
    Put(String, Vec<u8>),
    /// Removes every key in the range.
    Remove(Range<String>),
}

/// Why a store cannot be read or written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    /// The store was written with another key.
    #[error("the store was written with another key")]
    WrongKey,
    /// The store has this format, which is from a later release.
    #[error("the store has format {0}, and this release reads format {FORMAT}")]
    UnknownFormat(String),
    /// The record of this name does not open.
    #[error("the store's record {0:?} is missing, damaged or was moved")]
    Damaged(String),
    /// The file or the database failed, for this reason.
    #[error("the store cannot be used: {0}")]
    Unavailable(String),
}

impl StoreError {
    /// The error for a failure of a store of your own.
    pub fn unavailable(cause: impl ToString) -> Self {
        Self::Unavailable(cause.to_string())
    }
}

/// The range that holds `key` and no other.
pub(crate) fn only(key: &str) -> Range<String> {
    key.to_owned()..format!("{key}\0")
}
