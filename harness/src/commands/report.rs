//! `hubspec report`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use hubspec_reports::{Report, Run, escape_control_characters};
use hubspec_runner::input;

use super::checking::{Reporting, aborted};
use super::env_file::EnvFiles;
use super::interruptible::{self, Threads};

/// Room for a few thousand providers in one report.
const MAX_REPORT_BYTES: usize = 512 * 1024 * 1024;

#[derive(clap::Args)]
pub(super) struct Args {
    /// JSON reports: all the shards of a run, or separate runs; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Show what broke and what was fixed since this earlier report
    #[arg(long, value_name = "OLD.json")]
    compare: Option<PathBuf>,
    #[command(flatten)]
    reporting: Reporting,
}

pub(super) fn run(args: Args, env_files: &EnvFiles) -> Result<ExitCode> {
    let inputs: Vec<_> = args
        .files
        .iter()
        .chain(&args.compare)
        .map(PathBuf::as_path)
        .collect();
    let (mut outputs, opened) = args.reporting.open(&inputs);
    let env_files = env_files.clone();
    let assembled = async move {
        opened.and_then(|()| env_files.load())?;
        let baselines = args.reporting.read_baselines()?;
        Ok((baselines, assemble(&args.files, args.compare.as_deref())?))
    };
    interruptible::run(Threads::One, assembled, |assembled| {
        let report = match assembled {
            Ok((baselines, report)) => {
                outputs.baselines = baselines;
                report
            }
            // An error about a file may quote it.
            Err(error) => aborted(
                Run::default(),
                escape_control_characters(&format!("{error:#}")).into_owned(),
            ),
        };
        outputs.deliver(report)
    })
}

fn assemble(files: &[PathBuf], old: Option<&Path>) -> Result<Report> {
    let mut report = Report::merge(files.iter().map(|file| read(file)).collect::<Result<_>>()?)?;
    if let Some(old) = old {
        report.compare_to(&read(old)?, &old.to_string_lossy());
    }
    Ok(report)
}

fn read(path: &Path) -> Result<Report> {
    let text = input::read_text(path, MAX_REPORT_BYTES)?;
    Report::from_json(&text)
        .with_context(|| format!("{} is not a report that hubspec can use", path.display()))
}
