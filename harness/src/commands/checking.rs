//! What every checking command shares: its options, and the way from targets to an exit code.

mod destination;
mod patterns;
mod plan;
mod reporting;
mod repository;

use std::cell::LazyCell;
use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use hubspec_cases::{DEFAULT_SEED, assumptions};
use hubspec_reports::{Assumption, Filters, Outcome, Report, Run, Target};
use hubspec_runner::{Session, registry};
use indicatif::{ProgressBar, ProgressStyle};

pub(super) use self::destination::show;
use self::plan::Checks;
pub(super) use self::plan::{Entry, Plan};
pub(super) use self::reporting::{Reporting, aborted};
use super::env_file::EnvFiles;
use super::interruptible::{SignalListener, Threads};

#[derive(clap::Args)]
#[command(next_help_heading = "Cases")]
pub(super) struct Checking {
    /// Run only these rules or cases: a glob on ids, or the tag `slow`
    #[arg(long, value_name = "PATTERN")]
    only: Vec<String>,
    /// Leave out these rules or cases
    #[arg(long, value_name = "PATTERN")]
    skip: Vec<String>,
    /// Cases at once, for each target [default: adapts to the target]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Seed of the generated cases
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SEED)]
    seed: u64,
    #[command(flatten)]
    reporting: Reporting,
    /// Show a tool's or a connector's data in full, not just its size and its keys
    #[arg(long)]
    keep_bodies: bool,
}

impl Checking {
    /// Checks what `plan` gives, which may read `config`. However that ends, every report that was asked for is written.
    pub(super) fn run(
        self,
        env_files: &EnvFiles,
        config: Option<PathBuf>,
        threads: Threads,
        plan: impl FnOnce(&Session) -> Result<Plan> + Send + 'static,
    ) -> Result<ExitCode> {
        let mut run = Run {
            filters: Filters {
                only: self.only,
                skip: self.skip,
            },
            seed: self.seed,
            ..Run::default()
        };
        let mut session = Session::new(&run.filters);
        session.seed = self.seed;
        session.jobs = self.jobs.map(NonZeroUsize::get);
        session.keep_bodies = self.keep_bodies;
        session.env_files.clone_from(&env_files.paths);
        let started = started();

        let mut listener = SignalListener::start()?;
        let (mut outputs, opened) = self.reporting.open(&[]);
        let mut inputs = env_files.paths.clone();
        inputs.extend(config);
        let (env_files, plan_session) = (env_files.clone(), session.clone());
        let read_inputs = move || {
            let loaded = env_files.load();
            (self.reporting.read_baselines(), loaded, plan(&plan_session))
        };
        let planned = listener
            .prepare(read_inputs)
            .and_then(|(read, uninterrupted)| {
                let (baselines, loaded, planned) = read;
                inputs.extend(planned.iter().flat_map(Plan::files));
                outputs.baselines = baselines?;
                uninterrupted
                    .and(loaded)
                    .and_then(|()| patterns::check(&run.filters))
                    .and(planned)
            });
        let planned = opened
            .and(outputs.spare(&inputs))
            .and(outputs.retract_earlier_reports(&run))
            .and(planned);
        let plan = match planned {
            Ok(plan) => plan,
            Err(error) => return outputs.deliver(report(run, Vec::new(), Err(error), &session)),
        };

        run.shard.clone_from(&plan.shard);
        session.progress = progress()?;
        let checks = Arc::new(Checks::new(plan, &session));
        listener.run(threads, checks.clone().run(), |outcome| {
            session.progress.finish_and_clear();
            let mut report = report(run, checks.take_targets(), outcome, &session);
            report.started = Some(started);
            outputs.deliver(report)
        })
    }
}

/// The report of a run that ended with `outcome`, with all secrets removed.
fn report(run: Run, mut targets: Vec<Target>, outcome: Result<()>, session: &Session) -> Report {
    let own_id_parts = LazyCell::new(|| own_id_parts(session.seed));
    let is_own_word = |word: &str| own_id_parts.contains(word);
    let redactor = session.redactor(&is_own_word);
    targets
        .iter_mut()
        .for_each(|target| redactor.target(target));
    let mut report = Report::new(run, targets);
    match outcome {
        Ok(()) => report.unmatched = session.unmatched_patterns(),
        Err(error) => report.aborted = Some(redactor.text(format!("{error:#}"))),
    }
    report.assumptions = relied_on(&report);
    report
}

/// The time in seconds since 1970. A build that must be reproducible sets `SOURCE_DATE_EPOCH`.
fn started() -> u64 {
    let fixed = std::env::var("SOURCE_DATE_EPOCH")
        .ok()
        .and_then(|it| it.parse().ok());
    fixed.unwrap_or_else(|| hubspec_system::now().as_secs())
}

fn progress() -> Result<ProgressBar> {
    if !io::stderr().is_terminal() {
        return Ok(ProgressBar::hidden());
    }
    let style = ProgressStyle::with_template("{spinner} {bar:30} {pos}/{len} cases, {elapsed}")?;
    let progress = ProgressBar::new(0).with_style(style);
    progress.enable_steady_tick(Duration::from_millis(100));
    Ok(progress)
}

/// The parts of the built-in cases' ids.
fn own_id_parts(seed: u64) -> HashSet<String> {
    registry::list_cases(seed)
        .iter()
        .flat_map(|case| case.id.split('/').map(str::to_owned))
        .collect()
}

fn relied_on(report: &Report) -> Vec<Assumption> {
    let named: HashSet<_> = report
        .results()
        .filter(|result| result.outcome != Outcome::Skip)
        .flat_map(|result| &result.assumptions)
        .map(String::as_str)
        .collect();
    let used = assumptions::ALL
        .into_iter()
        .filter(|(name, _)| named.contains(name));
    let mut used: Vec<_> = used
        .map(|(name, reading)| Assumption {
            name: name.into(),
            reading: reading.into(),
        })
        .collect();
    used.sort();
    used
}
