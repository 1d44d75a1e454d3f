//! Encrypts what goes into a store, and checks the store's format and key when it opens.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use chacha20poly1305::aead::{Aead, Generate, KeyInit, Payload};
use chacha20poly1305::{Key, XChaCha20Poly1305, XNonce};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use super::file::FileStore;
use super::{Change, Entry, Store, StoreError};
use crate::blocking;

/// The format that this release writes.
pub const FORMAT: &str = "1";

const HEADER: &str = "header";
/// The one value in the clear.
const FORMAT_RECORD: &str = "header/format";
/// An encrypted empty value, by which a wrong key is told from a damaged record.
const KEY_RECORD: &str = "header/key";
const NONCE_BYTES: usize = 24;

/// The key that a store is encrypted with. Keep it apart from the store.
#[derive(Clone)]
pub struct StoreKey(XChaCha20Poly1305);

/// A store together with its key.
///
/// Each value is encrypted with XChaCha20-Poly1305 and bound to the name of its record, so one that is changed
/// or copied to another record does not open.
#[derive(Clone)]
pub struct Vault {
    store: Arc<dyn Store>,
    key: StoreKey,
    runtime: Handle,
}

impl Vault {
    /// Opens or creates a redb file. With a wrong key or an unknown format the file is left as it was.
    pub async fn file(path: impl AsRef<Path>, key: StoreKey) -> Result<Self, StoreError> {
        let (path, candidate) = (path.as_ref().to_owned(), key.clone());
        let store = blocking(move || {
            // Opening a redb file for writing changes it, even if nothing is then written.
            if let Some(header) =
                FileStore::peek(&path, under(HEADER)).filter(|header| !header.is_empty())
            {
                candidate.check(&header)?;
            }
            FileStore::open(&path)
        });
        Self::new(store.await?, key).await
    }

    /// Opens a store of your own.
    pub async fn new(store: impl Store + 'static, key: StoreKey) -> Result<Self, StoreError> {
        let header = store.scan(under(HEADER)).await?;
        if header.is_empty() {
            let format = Change::Put(FORMAT_RECORD.to_owned(), FORMAT.into());
            store
                .commit(vec![format, key.seal(KEY_RECORD.to_owned(), b"")])
                .await?;
        } else {
            key.check(&header)?;
        }
        Ok(Self {
            store: Arc::new(store),
            key,
            runtime: Handle::current(),
        })
    }

    pub(crate) fn put_bytes(&self, record: String, value: &[u8]) -> Change {
        self.key.seal(record, value)
    }

    pub(crate) fn put(&self, record: String, value: &impl Serialize) -> Change {
        self.put_bytes(
            record,
            &serde_json::to_vec(value).expect("a record has only strings as keys"),
        )
    }

    /// Commits, and then runs `then`. Both happen even if the caller stops waiting.
    pub(crate) fn commit<F: FnOnce() + Send + 'static>(
        &self,
        changes: Vec<Change>,
        then: F,
    ) -> impl Future<Output = Result<(), StoreError>> + use<F> {
        let store = self.store.clone();
        finished(
            self.runtime
                .spawn(async move { store.commit(changes).await.map(|()| then()) }),
        )
    }

    pub(crate) async fn read_bytes(
        &self,
        records: Range<String>,
    ) -> Result<Vec<Entry>, StoreError> {
        let opened = self
            .store
            .scan(records)
            .await?
            .into_iter()
            .map(|(record, sealed)| {
                let value = self
                    .key
                    .open(&record, &sealed)
                    .ok_or_else(|| StoreError::Damaged(record.clone()))?;
                Ok((record, value))
            });
        opened.collect()
    }

    pub(crate) async fn read<T: DeserializeOwned>(
        &self,
        records: Range<String>,
    ) -> Result<Vec<T>, StoreError> {
        let entries = self.read_bytes(records).await?.into_iter();
        entries
            .map(|(record, json)| {
                serde_json::from_slice(&json).map_err(|_| StoreError::Damaged(record))
            })
            .collect()
    }
}

impl StoreKey {
    /// A key from 32 random bytes.
    pub fn new(bytes: [u8; 32]) -> Self {
        Self(XChaCha20Poly1305::new(&bytes.into()))
    }

    /// A key that nobody knows, for a store that need not outlive the process.
    pub fn ephemeral() -> Self {
        Self::new(Key::generate().into())
    }

    fn seal(&self, record: String, value: &[u8]) -> Change {
        let nonce = XNonce::generate();
        let sealed = self.0.encrypt(
            &nonce,
            Payload {
                msg: value,
                aad: record.as_bytes(),
            },
        );
        Change::Put(
            record,
            [
                &nonce[..],
                &sealed.expect("a record is under the cipher's 256 GiB"),
            ]
            .concat(),
        )
    }

    fn open(&self, record: &str, sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, msg) = sealed.split_first_chunk::<NONCE_BYTES>()?;
        self.0
            .decrypt(
                nonce.into(),
                Payload {
                    msg,
                    aad: record.as_bytes(),
                },
            )
            .ok()
    }

    fn check(&self, header: &[Entry]) -> Result<(), StoreError> {
        let value = |selected: &str| {
            let found = header.iter().find(|(record, _)| record == selected);
            found
                .map(|(_, value)| value)
                .ok_or_else(|| StoreError::Damaged(selected.to_owned()))
        };
        let format = String::from_utf8_lossy(value(FORMAT_RECORD)?);
        if format != FORMAT {
            return Err(StoreError::UnknownFormat(format.into_owned()));
        }
        self.open(KEY_RECORD, value(KEY_RECORD)?)
            .map(drop)
            .ok_or(StoreError::WrongKey)
    }
}

/// The range of the records whose names start with `folder/`.
pub(crate) fn under(directory: &str) -> Range<String> {
    // `0` is the character after `/`.
    format!("{directory}/")..format!("{directory}0")
}

async fn finished(task: JoinHandle<Result<(), StoreError>>) -> Result<(), StoreError> {
    task.await.map_err(StoreError::unavailable)?
}
