//! Reads every file that a hub keeps, to see what changed and what it shows.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use flate2::Crc;
use hubspec_reports::SecretFinder;

use crate::Verdict;

/// Files are read in pieces of this size, so a store of any size takes little memory.
const PIECE_BYTES: u64 = 256 * 1024;

/// What a hub's files held at one moment.
#[derive(Default)]
pub struct StorageScan {
    visited: BTreeSet<PathBuf>,
    pub checksums: BTreeMap<PathBuf, u32>,
    /// The first value that was found, and where.
    pub leak: Option<String>,
}

impl StorageScan {
    pub fn from_paths(mut pending: Vec<PathBuf>, finder: &SecretFinder) -> Result<Self, Verdict> {
        let mut scan = Self::default();
        while let Some(path) = pending.pop() {
            match scan.visit(&path, finder) {
                Ok(children) => pending.extend(children),
                // A running hub renames and removes its temporary files.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => {
                    return Err(Verdict::error(format!(
                        "cannot read {}: {error}",
                        path.display()
                    )));
                }
            }
        }
        Ok(scan)
    }

    /// Searches a file, or gives a folder's entries. Each is visited once, however links lead to it.
    fn visit(&mut self, path: &Path, finder: &SecretFinder) -> io::Result<Vec<PathBuf>> {
        let path = path.canonicalize()?;
        if !self.visited.insert(path.clone()) {
            return Ok(Vec::new());
        }
        if path.is_dir() {
            return fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect();
        }
        if path.is_file() {
            let (mut file, mut crc, mut window) = (File::open(&path)?, Crc::new(), Vec::new());
            while let read @ 1.. = file.by_ref().take(PIECE_BYTES).read_to_end(&mut window)? {
                crc.update(&window[window.len() - read..]);
                if let Some(found) = finder.find(&window) {
                    self.leak
                        .get_or_insert_with(|| format!("{found} in {}", path.display()));
                }
                // The end of this piece stays, as a value may lie across two.
                window.drain(..window.len().saturating_sub(finder.longest()));
            }
            self.checksums.insert(path, crc.sum());
        }
        Ok(Vec::new())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VALUE: &str = "a-value-that-should-be-encrypted";

    #[test]
    fn a_value_is_found_across_two_pieces_in_a_subfolder() {
        let root = std::env::temp_dir().join(hubspec_system::random_hex());
        let file = root.join("logs/2024/.calls");
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        let scan = |content: &str| {
            fs::write(&file, ".".repeat(PIECE_BYTES as usize - 5) + content).unwrap();
            StorageScan::from_paths(
                vec![root.clone(), root.join("gone")],
                &SecretFinder::new([("the input", VALUE)]),
            )
            .unwrap()
        };
        let (clean, again, leaking) = (scan("sealed"), scan("sealed"), scan(VALUE));
        fs::remove_dir_all(&root).unwrap();
        assert_eq!((clean.leak, &clean.checksums), (None, &again.checksums));
        assert_ne!(clean.checksums, leaking.checksums);
        assert!(
            leaking
                .leak
                .unwrap()
                .starts_with("the input as plain text in ")
        );
    }
}
