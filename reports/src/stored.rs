//! Opens what users store: reports and baselines.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{FORMAT, Report, legacy};

/// Why a stored report or baseline cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// The JSON is neither a report nor a baseline.
    #[error("it has no \"format\" field")]
    NoFormat,
    /// A later release wrote the file.
    #[error(
        "it has format {found}, and this release reads format {known}; use the hubspec that wrote it"
    )]
    UnknownFormat {
        /// The file's format.
        found: Value,
        /// The format that this release reads.
        known: u32,
    },
    /// The text is no JSON, or does not fit its format.
    #[error(transparent)]
    Malformed(#[from] serde_json::Error),
    /// The baseline lists an `error` for the case with this id.
    #[error("it lists an error for {0}, and an error cannot be baselined")]
    BaselinedError(String),
}

impl Report {
    /// Opens a stored report of any release.
    pub fn from_json(text: &str) -> Result<Self, ReadError> {
        let mut report: Self = read(text, FORMAT)?;
        legacy::migrate_report(&mut report);
        Ok(report)
    }
}

/// Looks at the version first, since a later format may differ in any other way.
pub(crate) fn read<T: DeserializeOwned>(text: &str, known: u32) -> Result<T, ReadError> {
    #[derive(Deserialize)]
    #[serde(expecting = "a JSON object")]
    struct Versioned {
        format: Option<Value>,
    }
    match serde_json::from_str::<Versioned>(text)?.format {
        None => Err(ReadError::NoFormat),
        Some(found) if found != known => Err(ReadError::UnknownFormat { found, known }),
        Some(_) => Ok(serde_json::from_str(text)?),
    }
}
