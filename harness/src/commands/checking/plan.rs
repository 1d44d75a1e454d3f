//! The targets of a run: checks them, and knows at any moment what they have shown.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use clap::ValueHint;
use futures_util::future::join_all;
use hubspec_reports::{CaseResult, Location, Outcome, Shard, Target};
use hubspec_runner::{Job, Servers, Session, Startup};
use hubspec_system::locked;
use tokio::sync::Semaphore;

/// The rule of the one result of a target that could not be set up. No filter leaves it out.
const SETUP_RULE: &str = "run.setup";

/// What a command wants checked.
#[derive(Default)]
pub(in crate::commands) struct Plan {
    pub entries: Vec<Entry>,
    /// Whether the targets are checked at once, and one that cannot be set up stops no other.
    pub is_fleet: bool,
    pub shard: Option<Shard>,
    pub startup: Startup,
}

/// One target of a plan.
pub(in crate::commands) struct Entry {
    pub job: Job,
    /// What `hubspec.toml` calls the target.
    pub name: Option<String>,
    /// Where `hubspec.toml` lists the target.
    pub location: Option<Location>,
    /// Whether its options there may hold a secret, so that an `again` line must not spell them out.
    pub has_private_options: bool,
}

/// The checks of a plan, which may be under way.
pub(super) struct Checks {
    session: Session,
    checks: Vec<Arc<Check>>,
    is_fleet: bool,
}

struct Check {
    entry: Entry,
    session: Session,
    finished: Mutex<Option<Target>>,
}

impl Plan {
    /// The paths and operands of the targets, any of which may name a file that a check reads.
    pub(super) fn files(&self) -> impl Iterator<Item = PathBuf> {
        let options = self.entries.iter().flat_map(|it| it.job.given_options());
        options
            .filter(|(arg, _)| arg.is_positional() || arg.get_value_hint() == ValueHint::AnyPath)
            .flat_map(|(_, values)| values)
            .map(PathBuf::from)
    }
}

impl From<Job> for Entry {
    fn from(job: Job) -> Self {
        Self {
            job,
            name: None,
            location: None,
            has_private_options: false,
        }
    }
}

impl Checks {
    pub(super) fn new(plan: Plan, session: &Session) -> Self {
        let mut session = session.clone();
        session.startup = plan.startup;
        let check = |entry: Entry| {
            let mut session = session.for_target();
            if entry.has_private_options {
                let file = entry.location.clone().map(|location| location.file);
                session.listed_as = file.zip(entry.name.clone());
            }
            Check {
                entry,
                session,
                finished: Mutex::default(),
            }
        };
        Self {
            checks: plan.entries.into_iter().map(check).map(Arc::new).collect(),
            is_fleet: plan.is_fleet,
            session,
        }
    }

    /// Checks every target, while the servers of `--start` run.
    pub(super) async fn run(self: Arc<Self>) -> Result<()> {
        let jobs: Vec<_> = self.checks.iter().map(|check| &check.entry.job).collect();
        let servers = Servers::start(jobs, &self.session).await?;
        match self.is_fleet {
            true => servers.during(self.at_once()).await,
            false => servers.during(self.in_turn()).await,
        }
    }

    /// One target for each entry, in the same order: whole, or as far as its check has come.
    pub(super) fn take_targets(&self) -> Vec<Target> {
        let target = |check: &Arc<Check>| {
            let Entry {
                job,
                name,
                location,
                ..
            } = &check.entry;
            let finished = locked(&check.finished).take();
            let target = finished.unwrap_or_else(|| job.so_far(&check.session));
            Target {
                name: name.clone().unwrap_or(target.name),
                location: location.clone().or(target.location),
                ..target
            }
        };
        self.checks.iter().map(target).collect()
    }

    async fn in_turn(&self) -> Result<()> {
        for check in &self.checks {
            check.finish(check.entry.job.check(&check.session).await?);
        }
        Ok(())
    }

    /// Each kind of target has a lane of its own, so that none holds up the others.
    async fn at_once(&self) -> Result<()> {
        let mut lanes = HashMap::new();
        let running = self.checks.iter().map(|check| {
            let suite = check.entry.job.suite;
            let lane = lanes
                .entry(suite.kind)
                .or_insert_with(|| Arc::new(Semaphore::new(suite.at_once)));
            let task = tokio::spawn(check.clone().run_in(lane.clone()));
            async move {
                if let Err(error) = task.await.map_err(Into::into).flatten() {
                    check.give_up(&error);
                }
            }
        });
        join_all(running).await;
        Ok(())
    }
}

impl Check {
    async fn run_in(self: Arc<Self>, lane: Arc<Semaphore>) -> Result<()> {
        let _slot = lane.acquire().await?;
        // Boxed, so that a check that still waits takes little memory.
        let mut target = Box::pin(self.entry.job.check(&self.session)).await?;
        // The evidence of a thousand failing targets would not fit until the end. A secret that this cuts in
        // two is still found, by the mark of the cut.
        target.bound();
        target.results.iter_mut().for_each(shorten_pass);
        self.finish(target);
        Ok(())
    }

    fn finish(&self, target: Target) {
        *locked(&self.finished) = Some(target);
        // The session may hold a second copy of the results.
        self.session.take_target(self.entry.job.suite.kind);
    }

    fn give_up(&self, error: &anyhow::Error) {
        let mut target = self.entry.job.so_far(&self.session);
        target.results.push(CaseResult {
            id: format!("{SETUP_RULE}/target"),
            rule: SETUP_RULE.to_owned(),
            outcome: Outcome::Error,
            message: format!("{error:#}"),
            ..CaseResult::default()
        });
        self.finish(target);
    }
}

/// Passes are most of a fleet's memory, and every format shows only their message.
fn shorten_pass(result: &mut CaseResult) {
    if result.outcome == Outcome::Pass && !result.unproven {
        (result.sent, result.expected, result.actual) = (None, None, None);
    }
}
