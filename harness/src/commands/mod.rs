//! The command line. Each command reads its arguments, calls the library, and prints.

mod adapter;
mod checking;
mod completions;
mod diagnose;
mod env_file;
mod explain;
mod init;
mod interruptible;
mod list;
mod mock;
mod report;
mod run;
#[cfg(feature = "selftest")]
mod selftest;
mod sign;
mod suites;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Context;
use clap::{Parser, Subcommand};
use tokio::runtime::Builder;

use self::env_file::EnvFiles;

/// hubspec could not do the check.
const EXIT_TROUBLE: u8 = 2;
/// Enough for a thousand connections to the mock, and for every socket that a fleet opens.
const TARGET_DESCRIPTOR_LIMIT: u64 = 65_536;

/// Checks providers, connectors, SDKs and hubs against the Bailing and Kanyman HMAC v2 contracts
#[derive(Parser)]
#[command(
    name = "hubspec",
    version,
    after_help = "Start with: hubspec init SPEC_URL, then: hubspec run"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    env_files: EnvFiles,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Check(suites::Check),
    /// Serve the mock provider
    Mock(mock::Args),
    /// Check the targets in hubspec.toml
    Run(run::Args),
    /// Write a hubspec.toml for a provider, with its tools ready to edit
    Init(Box<init::Args>),
    /// Merge saved JSON reports, compare them, and render them in any format
    Report(report::Args),
    /// List the rules and their cases
    List(list::Args),
    /// Give one rule's meaning, its basis, and how to fix a failure
    Explain(explain::Args),
    /// Print a signed request as a curl command
    Sign(sign::Args),
    /// Say why a captured request's signature is wrong
    Diagnose(diagnose::Args),
    /// Print the signature vectors as JSON
    Vectors,
    /// Run every built-in faulty target, and fail if a rule misses its fault
    #[cfg(feature = "selftest")]
    Selftest(selftest::Args),
    /// Run a built-in adapter: the reference hub, the Rust SDK, or a running BailingHub
    Adapter(adapter::Args),
    /// Print completions for a shell
    Completions(completions::Args),
}

/// Runs the command that the process's arguments name, and gives its exit code.
pub fn main() -> ExitCode {
    interruptible::defer_signals();
    let Cli { command, env_files } = Cli::parse();
    // Huge pages save `lint` a fifth of its time, and would add up to 70% to the memory of a fleet or a mock.
    #[cfg(target_os = "linux")]
    if !matches!(&command, Command::Check(check) if check.kind() == hubspec_reports::Kind::Lint) {
        _ = rustix::thread::disable_transparent_huge_pages(true);
    }
    // macOS starts a process with 256. Where the limit cannot be raised, connections wait for each other.
    if let Ok(descriptors) = rlimit::increase_nofile_limit(TARGET_DESCRIPTOR_LIMIT) {
        // The rest is for files, name look-ups, adapters and servers.
        hubspec_cases::limit_sockets(descriptors.min(TARGET_DESCRIPTOR_LIMIT) as usize * 3 / 4);
    }
    dispatch(command, &env_files).unwrap_or_else(|error| {
        let message = format!("{error:#}");
        _ = writeln!(
            io::stderr(),
            "hubspec: {}",
            hubspec_reports::escape_multiline_text(&message)
        );
        ExitCode::from(EXIT_TROUBLE)
    })
}

/// Writes to standard output, in colour only on a terminal. A reader that has left, as `head` does, is no error.
fn print(text: &str) -> anyhow::Result<()> {
    checking::show(|out| out.write_all(text.as_bytes())).context("cannot write to standard output")
}

fn dispatch(command: Command, env_files: &EnvFiles) -> anyhow::Result<ExitCode> {
    // A command that writes reports handles signals and loads the files itself, so that it can report either.
    if !matches!(
        command,
        Command::Check(_) | Command::Run(_) | Command::Report(_)
    ) {
        interruptible::resume_signals();
        env_files.load()?;
    }
    let (one_thread, all_cores) = (Builder::new_current_thread, Builder::new_multi_thread);
    match command {
        Command::Check(check) => suites::run(check, env_files),
        Command::Run(args) => run::run(args, env_files),
        Command::Report(args) => report::run(args, env_files),
        Command::Init(args) => init::run(*args, env_files),
        // A response takes microseconds, so handing it between threads would cost more than it gains.
        Command::Mock(args) => block_on(one_thread(), mock::run(args)),
        Command::List(args) => list::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Sign(args) => block_on(one_thread(), sign::run(args)),
        Command::Diagnose(args) => block_on(one_thread(), diagnose::run(args)),
        Command::Vectors => print(hubspec_cases::sdk::VECTORS).map(|()| ExitCode::SUCCESS),
        #[cfg(feature = "selftest")]
        Command::Selftest(args) => block_on(all_cores(), selftest::run(args)),
        Command::Adapter(args) => block_on(all_cores(), adapter::run(args)),
        Command::Completions(args) => completions::run(args),
    }
}

fn block_on(
    mut builder: Builder,
    command: impl Future<Output = anyhow::Result<ExitCode>>,
) -> anyhow::Result<ExitCode> {
    let runtime = builder.enable_all().build()?;
    let outcome = runtime.block_on(command);
    // A name look-up or a read of standard input that is still waiting would otherwise hold up the exit.
    runtime.shutdown_background();
    outcome
}
