//! A store in one redb file. A thread of its own writes, and puts all that is waiting into one commit.

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use futures_util::future::BoxFuture;
use redb::backends::FileBackend;
use redb::{Builder, Database, ReadableDatabase, ReadableTable, TableDefinition, TableError};
use tokio::sync::oneshot;

use super::{Change, Entry, Store, StoreError};
use crate::blocking;

const RECORDS: TableDefinition<&str, &[u8]> = TableDefinition::new("records");
/// The hub reads its state once, so redb's default of 1 GiB would only hold what was written.
const CACHE_BYTES: usize = 16 << 20;

pub(super) struct FileStore {
    database: Arc<Database>,
    // Fields drop in order: closing the queue ends the thread that `_writer` then waits for.
    queue: mpsc::Sender<Job>,
    _writer: Writer,
}

type Job = (Vec<Change>, oneshot::Sender<Result<(), StoreError>>);

/// Waits for the thread when dropped, so that the file is then free to be opened again.
struct Writer(Option<JoinHandle<()>>);

impl FileStore {
    /// Reads without changing a byte. `None` if the file is absent, in use or in need of repair.
    pub(super) fn peek(path: &Path, keys: Range<String>) -> Option<Vec<Entry>> {
        scan(&builder().open_read_only(path).ok()?, &keys).ok()
    }

    /// Opens the file, repairing it after a crash, or creates it.
    pub(super) fn open(path: &Path) -> Result<Self, StoreError> {
        let opened = if path.exists() {
            builder().create(path).map_err(Into::into)
        } else {
            create(path)
        };
        let failed = |error| StoreError::unavailable(format!("{}: {error}", path.display()));
        let database = Arc::new(opened.map_err(failed)?);
        let (queue, jobs) = mpsc::channel();
        let written = database.clone();
        let thread = thread::Builder::new()
            .name("hub-store".into())
            .spawn(move || write(&written, &jobs));
        Ok(Self {
            database,
            queue,
            _writer: Writer(Some(thread.map_err(StoreError::unavailable)?)),
        })
    }
}

impl Store for FileStore {
    fn scan(&self, keys: Range<String>) -> BoxFuture<'_, Result<Vec<Entry>, StoreError>> {
        let database = self.database.clone();
        Box::pin(blocking(move || {
            scan(&*database, &keys).map_err(StoreError::unavailable)
        }))
    }

    fn commit(&self, changes: Vec<Change>) -> BoxFuture<'_, Result<(), StoreError>> {
        Box::pin(async {
            let (done, outcome) = oneshot::channel();
            self.queue
                .send((changes, done))
                .map_err(StoreError::unavailable)?;
            outcome.await.map_err(StoreError::unavailable)?
        })
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        // A writer that panicked has already failed the commits that waited for it.
        _ = self.0.take().map(JoinHandle::join);
    }
}

fn builder() -> Builder {
    let mut builder = Builder::new();
    builder
        .set_cache_size(CACHE_BYTES)
        .set_check_integrity_on_open(true);
    builder
}

/// The file gets its name only once it is a database, and is readable by its owner alone.
fn create(path: &Path) -> Result<Database, redb::Error> {
    let path = std::path::absolute(path)?;
    let directory = path.parent().unwrap_or(&path);
    let (file, unnamed) = tempfile::NamedTempFile::new_in(directory)?.into_parts();
    let database = builder().create_with_backend(FileBackend::new(file))?;
    unnamed
        .persist_noclobber(&path)
        .map_err(std::io::Error::from)?;
    #[cfg(unix)]
    std::fs::File::open(directory)?.sync_all()?;
    Ok(database)
}

fn scan(database: &impl ReadableDatabase, keys: &Range<String>) -> Result<Vec<Entry>, redb::Error> {
    let table = match database.begin_read()?.open_table(RECORDS) {
        Err(TableError::TableDoesNotExist(_)) => return Ok(Vec::new()),
        table => table?,
    };
    let entries = table
        .range(keys.start.as_str()..keys.end.as_str())?
        .map(|entry| {
            let (key, value) = entry?;
            Ok((key.value().to_owned(), value.value().to_vec()))
        });
    entries.collect()
}

fn write(database: &Database, jobs: &mpsc::Receiver<Job>) {
    while let Ok(first) = jobs.recv() {
        let (changes, waiting): (Vec<_>, Vec<_>) =
            [first].into_iter().chain(jobs.try_iter()).unzip();
        let outcome =
            commit(database, changes.into_iter().flatten()).map_err(StoreError::unavailable);
        for done in waiting {
            _ = done.send(outcome.clone());
        }
    }
}

fn commit(database: &Database, changes: impl Iterator<Item = Change>) -> Result<(), redb::Error> {
    let transaction = database.begin_write()?;
    let mut table = transaction.open_table(RECORDS)?;
    for change in changes {
        match change {
            Change::Put(key, value) => _ = table.insert(key.as_str(), value.as_slice())?,
            Change::Remove(keys) => {
                table.retain_in(keys.start.as_str()..keys.end.as_str(), |_, _| false)?
            }
        }
    }
    drop(table);
    Ok(transaction.commit()?)
}
