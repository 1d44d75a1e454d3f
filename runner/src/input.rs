//! Reads the files and secrets that a user names, within a limit.

use std::collections::btree_map::{BTreeMap, Entry};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, bail, ensure};
use hubspec_contract::Secret;
use hubspec_system::locked;

/// The largest file of settings: a secret, headers, certificates or a configuration.
pub const MAX_SETTINGS_BYTES: usize = 4 * 1024 * 1024;

/// At most `limit + 1` bytes of a file, so that the caller can tell one that is too large. `-` is standard input.
pub fn read_past(path: &Path, limit: usize) -> Result<Vec<u8>> {
    /// A pipe can be read only once, but `--start` and each target may all ask for the same settings.
    static PIPED_SETTINGS: Mutex<BTreeMap<PathBuf, Vec<u8>>> = Mutex::new(BTreeMap::new());

    if limit > MAX_SETTINGS_BYTES || path.is_file() {
        return read_anew(path, limit);
    }
    Ok(match locked(&PIPED_SETTINGS).entry(path.to_owned()) {
        Entry::Occupied(known) => known.get().clone(),
        Entry::Vacant(unread) => unread.insert(read_anew(path, limit)?).clone(),
    })
}

fn read_anew(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let read = || -> io::Result<Vec<u8>> {
        let source: Box<dyn Read> = if path == "-" {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(path)?)
        };
        let length = std::fs::metadata(path).map_or(0, |file| file.len().min(limit as u64));
        let mut bytes = Vec::with_capacity(length as usize + 1);
        source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// A whole file. One of more than `limit` bytes is rejected.
pub fn read(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let bytes = read_past(path, limit)?;
    ensure!(
        bytes.len() <= limit,
        "{} is over the limit of {limit} bytes",
        path.display()
    );
    Ok(bytes)
}

/// A file as text: UTF-8, or whatever its byte order mark says.
pub fn read_text(path: &Path, limit: usize) -> Result<String> {
    let bytes = read(path, limit)?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(
        !malformed,
        "{} is not UTF-8 text; save it as UTF-8",
        path.display()
    );
    Ok(text.into_owned())
}

/// The secret in `file`, or else in the environment variable. `None` when there is neither.
pub fn secret(file: Option<&Path>, variable: &str) -> Result<Option<Secret>> {
    let Some(file) = file else {
        return match std::env::var(variable) {
            Ok(text) => Ok(Some(text).filter(|text| !text.is_empty()).map(Secret::new)),
            Err(std::env::VarError::NotPresent) => Ok(None),
            Err(std::env::VarError::NotUnicode(_)) => bail!("{variable} is not UTF-8 text"),
        };
    };
    let text = read_text(file, MAX_SETTINGS_BYTES)?;
    let secret = text.trim();
    ensure!(
        !secret.is_empty(),
        "the secret file {} is empty",
        file.display()
    );
    if let Some(name) = secret.lines().find_map(assigned_variable) {
        let naming = match name == variable {
            true => String::new(),
            false => format!(
                ", with the secret in {variable} or in the variable that --secret-env names"
            ),
        };
        bail!(
            "the secret file {} has a line of the form NAME=value. Keep just the secret in it, or give it as \
             --env-file{naming}",
            file.display()
        );
    }
    ensure!(
        !secret.contains(['\r', '\n']),
        "the secret file {} has several lines; keep just the secret",
        file.display()
    );
    Ok(Some(Secret::new(secret)))
}

/// The name in a line of an env file, such as `export SHOP_SECRET=…`. Base64 has its `=` only at the end.
fn assigned_variable(line: &str) -> Option<&str> {
    let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
    let (name, capitals) = (name.trim(), name.to_ascii_uppercase());
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let names_a_secret = ["SECRET", "TOKEN", "KEY"]
        .iter()
        .any(|it| capitals.contains(it));
    let is_conventional = name.contains('_') && capitals.trim() == name;
    let has_value = !value.trim_matches('=').is_empty();
    (is_name && has_value && (names_a_secret || is_conventional)).then_some(name)
}

/// Like [`secret`], where there must be one.
pub fn required_secret(file: Option<&Path>, variable: &str) -> Result<Secret> {
    secret(file, variable)?
        .with_context(|| format!("no secret: set {variable}, or give --secret-file"))
}
