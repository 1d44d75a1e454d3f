//! The names of the adapter's objects, by which it tells them from all others: `hubspec-RUN-NAME`.
//!
//! A run holds a lock on a file while it lives. The hub is on this machine, and so is every adapter that drives
//! it, so a run whose lock is free has crashed.

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result};
use hubspec_cases::ops::OpError;

const START: &str = "hubspec-";
const RUN_DIGITS: usize = 12;
/// The hub's limit for any name.
const MAX_BYTES: usize = 64;

pub(super) struct Namespace {
    run: String,
    _lock: File,
}

impl Namespace {
    pub(super) fn new() -> Result<Self> {
        let run = hubspec_system::random_hex()[..RUN_DIGITS].to_owned();
        let path = lock_path(&run);
        let locked = File::create_new(&path).and_then(|file| file.lock().map(|()| file));
        let _lock =
            locked.with_context(|| format!("cannot make the lock file {}", path.display()))?;
        Ok(Self { run, _lock })
    }

    /// The name in the hub of the object that a case calls `name`.
    pub(super) fn qualify_name(&self, name: &str) -> Result<String, OpError> {
        let full = format!("{START}{}-{name}", self.run);
        match self.owns(&full) {
            true => Ok(full),
            false => Err(super::unsupported(format!(
                "the hub allows no name like {full:?}"
            ))),
        }
    }

    pub(super) fn owns(&self, name: &str) -> bool {
        run_of(name) == Some(&self.run)
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        _ = std::fs::remove_file(lock_path(&self.run));
    }
}

/// Whether an adapter made the object of this name, and has ended without removing it.
pub(super) fn is_abandoned(name: &str) -> bool {
    let Some(path) = run_of(name).map(lock_path) else {
        return false;
    };
    match File::open(&path) {
        Ok(file) if file.try_lock_shared().is_ok() => {
            _ = std::fs::remove_file(path);
            true
        }
        Ok(_) => false,
        Err(error) => error.kind() == std::io::ErrorKind::NotFound,
    }
}

fn run_of(name: &str) -> Option<&str> {
    let (run, own_name) = name.strip_prefix(START)?.split_once('-')?;
    let is_run = run.len() == RUN_DIGITS
        && run
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    let is_allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-');
    (is_run && name.len() <= MAX_BYTES && own_name.bytes().all(is_allowed)).then_some(run)
}

fn lock_path(run: &str) -> PathBuf {
    std::env::temp_dir().join(format!("{START}{run}.lock"))
}
