//! `hubspec run`.

mod config;
mod config_error;
mod table;
mod variables;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use hubspec_reports::{Shard, escape_control_characters};
use hubspec_runner::Startup;

use self::config::Config;
pub(super) use self::config_error::key_of;
use super::checking::{Checking, Plan};
use super::env_file::EnvFiles;
use super::interruptible::Threads;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The file that lists the targets
    #[arg(value_name = "FILE", default_value = "hubspec.toml")]
    config: PathBuf,
    /// Check only the target of this name
    #[arg(long, value_name = "NAME")]
    target: Vec<String>,
    /// Check only share I of N, with I from 1; `hubspec report` merges the shares
    #[arg(long, value_name = "I/N", value_parser = share)]
    shard: Option<(u32, u32)>,
    #[command(flatten)]
    startup: Startup,
    #[command(flatten)]
    checking: Checking,
}

pub(super) fn run(args: Args, env_files: &EnvFiles) -> Result<ExitCode> {
    let file = Some(args.config.clone());
    args.checking
        .run(env_files, file, Threads::AllCores, move |session| {
            // A complaint about the file may quote a key.
            let Config { entries, digest } = Config::read(&args.config, &args.target, session)
                .map_err(|error| anyhow!("{}", escape_control_characters(&format!("{error:#}"))))?;
            let (index, count) = args.shard.unwrap_or((1, 1));
            // The entries are sorted by kind and name, so dealing them out gives each shard its part of each kind.
            let share = entries
                .into_iter()
                .skip(index as usize - 1)
                .step_by(count as usize);
            Ok(Plan {
                entries: share.collect(),
                is_fleet: true,
                shard: args.shard.map(|_| Shard {
                    index,
                    count,
                    plan: digest,
                }),
                startup: args.startup,
            })
        })
}

fn share(text: &str) -> Result<(u32, u32), &'static str> {
    let numbers = text
        .split_once('/')
        .and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
    numbers
        .filter(|&(index, count)| 1 <= index && index <= count)
        .ok_or("write I/N with I from 1 to N, as in 2/4")
}
