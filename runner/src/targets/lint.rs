//! A catalog file as a target.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use futures_util::future::BoxFuture;
use hubspec_cases::lint;
use hubspec_contract::bailing::catalog::Catalog;
use hubspec_contract::bailing::probe::MAX_CATALOG_BYTES;
use hubspec_reports::{Kind, Target};

use crate::{Descriptor, Session, SuiteSettings, input};

/// The lint suite.
pub const SUITE: Descriptor = Descriptor {
    kind: Kind::Lint,
    about: "Check catalog files",
    families: &["catalog", "acc"],
    rules: &[lint::CATALOG_RULES],
    cases: |_| lint::list_cases(),
    at_once: 4,
    options: <Settings as clap::Args>::augment_args,
    parse: crate::suite::parse_settings::<Settings>,
};

/// The options of `hubspec lint`.
#[derive(Clone, Debug, Default, clap::Args, serde::Serialize)]
pub struct Settings {
    /// Catalogs in JSON or YAML, gzipped or not; `-` is standard input
    #[arg(value_name = "FILE", required = true)]
    pub file: Vec<PathBuf>,
    /// The last released catalog, to find a lowered risk or a dropped approval
    #[arg(long, value_name = "FILE")]
    pub previous: Option<PathBuf>,
}

impl SuiteSettings for Settings {
    const SUITE: &Descriptor = &SUITE;

    fn check<'a>(&'a self, session: &'a Session) -> BoxFuture<'a, Result<Target>> {
        Box::pin(async move {
            let file = self.file.first().context("no file was given")?;
            // A large catalog would otherwise keep a thread from the live targets, whose deadlines run on.
            tokio::task::block_in_place(|| check_file(file, self.previous.as_deref(), session))
        })
    }

    fn split(self) -> Vec<Self> {
        // Overlapping globs name a file twice, and a report has each target once.
        let mut seen = HashSet::new();
        let files = self.file.into_iter().filter(|it| seen.insert(it.clone()));
        files
            .map(|file| Self {
                file: vec![file],
                previous: self.previous.clone(),
            })
            .collect()
    }
}

/// Checks the catalog at `path`, and compares it with the one at `previous`. `-` is standard input.
fn check_file(path: &Path, previous: Option<&Path>, session: &Session) -> Result<Target> {
    ensure!(
        path != "-" || previous != Some(path),
        "FILE and --previous cannot both be standard input"
    );
    let previous = previous.map(read_previous).transpose()?;
    let bytes = input::read_past(path, MAX_CATALOG_BYTES)?;
    Ok(check_bytes(
        &path.to_string_lossy(),
        &bytes,
        previous.as_ref(),
        session,
    ))
}

fn read_previous(path: &Path) -> Result<Catalog> {
    Catalog::parse(&input::read_past(path, MAX_CATALOG_BYTES)?).map_err(|invalid| {
        anyhow!(
            "--previous {} is not a valid catalog: got {invalid}",
            path.display()
        )
    })
}

/// Checks `bytes` as the content of `file`.
pub fn check_bytes(
    file: &str,
    bytes: &[u8],
    previous: Option<&Catalog>,
    session: &Session,
) -> Target {
    let lint::LintedCatalog { results, tools } = lint::catalog(file, bytes, previous);
    let results = session.filter_file_results(results);
    Target {
        tools,
        ..Target::new(Kind::Lint, file, results)
    }
}
