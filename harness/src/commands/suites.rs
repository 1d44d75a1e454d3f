//! The checking commands: one for each suite.

use std::process::ExitCode;

use anyhow::Result;
use clap::error::ErrorKind;
use clap::{ArgMatches, Args, Command, FromArgMatches, Subcommand};
use hubspec_reports::Kind;
use hubspec_runner::targets::SUITES;
use hubspec_runner::{Descriptor, Job};

use super::checking::{Checking, Entry, Plan};
use super::env_file::EnvFiles;
use super::interruptible::Threads;

pub(super) struct Check {
    suite: &'static Descriptor,
    jobs: Vec<Job>,
    checking: Checking,
}

pub(super) fn run(check: Check, env_files: &EnvFiles) -> Result<ExitCode> {
    let threads = match check.suite.kind {
        Kind::Hub => Threads::AllCores,
        _ => Threads::One,
    };
    let plan = Plan {
        entries: check.jobs.into_iter().map(Entry::from).collect(),
        ..Plan::default()
    };
    check.checking.run(env_files, None, threads, |_| Ok(plan))
}

#[cfg(target_os = "linux")]
impl Check {
    pub(super) fn kind(&self) -> Kind {
        self.suite.kind
    }
}

impl Subcommand for Check {
    fn augment_subcommands(command: Command) -> Command {
        let subcommand =
            |suite: &&Descriptor| Checking::augment_args(suite.command()).about(suite.about);
        command.subcommands(SUITES.iter().map(subcommand))
    }

    fn augment_subcommands_for_update(command: Command) -> Command {
        Self::augment_subcommands(command)
    }

    fn has_subcommand(name: &str) -> bool {
        suite_named(name).is_some()
    }
}

impl FromArgMatches for Check {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let (suite, matches) = matches
            .subcommand()
            .and_then(|(name, matches)| Some((suite_named(name)?, matches)))
            .ok_or_else(|| clap::Error::new(ErrorKind::InvalidSubcommand))?;
        Ok(Self {
            suite,
            jobs: Job::parse(suite, matches)?,
            checking: Checking::from_arg_matches(matches)?,
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|check| *self = check)
    }
}

fn suite_named(name: &str) -> Option<&'static Descriptor> {
    SUITES
        .iter()
        .copied()
        .find(|suite| suite.kind.to_string() == name)
}
