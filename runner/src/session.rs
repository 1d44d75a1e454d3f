//! The scheduler: selects cases, runs them at once within `--jobs`, and keeps their order.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use futures_util::future::join_all;
use hubspec_cases::{Case, CaseInfo, DEFAULT_SEED, Filter, Verdict, lint};
use hubspec_contract::Secret;
use hubspec_reports::{CaseResult, DetailBudget, Filters, Kind, Redactor, Target};
use hubspec_system::locked;
use indicatif::ProgressBar;
use tokio::sync::Semaphore;

use crate::Startup;
use crate::assignments::RedactedCommand;
use crate::private::Private;

/// The choices of one run, and what one of its targets has shown so far. A clone shares both.
#[derive(Clone)]
pub struct Session {
    /// The seed of the generated cases.
    pub seed: u64,
    /// The cases at once for each target, where the user chose. Each kind of target has its own default.
    pub jobs: Option<usize>,
    /// Whether evidence holds the data of tools and connectors in full.
    pub keep_bodies: bool,
    /// Counts the cases of all targets. Whoever plans cases adds to its length; [`Self::record`] advances it.
    pub progress: ProgressBar,
    /// The `--start` and `--wait` of `hubspec run`. They replace those of each live target.
    pub startup: Startup,
    /// The files of `--env-file`, which an `again` line needs too.
    pub env_files: Vec<PathBuf>,
    /// The file that lists this target, and its name there. Where it is set, an `again` line runs that entry and
    /// does not spell out its options.
    pub listed_as: Option<(String, String)>,
    filter: Arc<Filter>,
    unmatched: Arc<Mutex<BTreeSet<String>>>,
    pub(crate) private: Arc<Mutex<Private>>,
    so_far: Arc<Mutex<Target>>,
    details: Arc<Mutex<DetailBudget>>,
}

impl Session {
    /// A run of the cases that `filters` take, with the default choices.
    pub fn new(filters: &Filters) -> Self {
        let patterns = filters.only.iter().chain(&filters.skip).cloned().collect();
        Self {
            seed: DEFAULT_SEED,
            jobs: None,
            keep_bodies: false,
            progress: ProgressBar::hidden(),
            startup: Startup::default(),
            env_files: Vec::new(),
            listed_as: None,
            filter: Filter::new(filters).into(),
            unmatched: Mutex::new(patterns).into(),
            private: Arc::default(),
            so_far: Mutex::new(blank_target()).into(),
            details: Arc::default(),
        }
    }

    /// The session of another target in the same run, with nothing recorded.
    pub fn for_target(&self) -> Self {
        Self {
            so_far: Mutex::new(blank_target()).into(),
            details: Arc::default(),
            ..self.clone()
        }
    }

    /// Keeps a finished result, so that it is reported even if the check does not end.
    pub fn record(&self, mut result: CaseResult) {
        // A target with thousands of tools would not fit in memory with every detail.
        locked(&self.details).admit(&mut result);
        locked(&self.so_far).results.push(result);
        self.progress.inc(1);
    }

    /// Sets what is known of the target so far, such as its name, probe or tools. It can also change results.
    pub fn describe(&self, change: impl FnOnce(&mut Target)) {
        change(&mut locked(&self.so_far));
    }

    /// All that was recorded and described, as a target of this kind. The session is then empty again.
    pub fn take_target(&self, kind: Kind) -> Target {
        let target = std::mem::replace(&mut *locked(&self.so_far), blank_target());
        Target { kind, ..target }
    }

    /// Whether the filters take this case.
    pub fn selects(&self, case: &CaseInfo) -> bool {
        for pattern in self.filter.matching(case) {
            locked(&self.unmatched).remove(pattern);
        }
        self.filter.takes(case)
    }

    /// The results of a file's rules that the filters take. Those rules have no cases before the file is read.
    pub fn filter_file_results(&self, mut results: Vec<CaseResult>) -> Vec<CaseResult> {
        results.retain(|result| {
            let mut rules = lint::CATALOG_RULES.iter().chain(lint::DEFINITION_RULES);
            rules
                .find(|rule| rule.id == result.rule)
                .is_none_or(|rule| {
                    self.selects(&CaseInfo {
                        rule,
                        id: result.id.clone(),
                        slow: false,
                    })
                })
        });
        results
    }

    /// The patterns that have fitted no case so far.
    pub fn unmatched_patterns(&self) -> Vec<String> {
        locked(&self.unmatched).iter().cloned().collect()
    }

    /// Keeps `secret` out of everything that this run prints or writes.
    pub fn redact(&self, secret: Secret) {
        locked(&self.private).secrets.push(secret);
    }

    /// Keeps the values that `command` assigns out of everything that this run prints or writes.
    pub(crate) fn redact_assignments(&self, command: RedactedCommand) {
        locked(&self.private).variables.extend(command.variables);
    }

    /// Removes all that this run has marked as private so far. See [`Redactor::new`] for `is_own_word`.
    pub fn redactor<'a>(&self, is_own_word: &'a dyn Fn(&str) -> bool) -> Redactor<'a> {
        locked(&self.private).build_redactor(is_own_word)
    }

    /// Every secret that a target of this run has passed to [`Self::redact`].
    pub fn secrets(&self) -> Vec<Secret> {
        locked(&self.private).secrets.clone()
    }

    /// Runs and records the selected cases, and gives their results in the same order. `context` is awaited just before a
    /// case starts, so it can wait for an idle adapter process; its `Err` is that case's verdict.
    pub async fn run<C, F>(
        &self,
        cases: Vec<Case<C>>,
        default_jobs: usize,
        context: impl Fn(&CaseInfo) -> F,
    ) -> Vec<CaseResult>
    where
        C: Send + 'static,
        F: Future<Output = Result<C, Verdict>> + Send + 'static,
    {
        let mut selected: Vec<_> = cases
            .into_iter()
            .filter(|case| self.selects(&case.info))
            .enumerate()
            .collect();
        self.progress.inc_length(selected.len() as u64);
        // The slow cases set the length of the run, so they start first.
        selected.sort_by_key(|(_, case)| !case.info.slow);
        let slots = Arc::new(Semaphore::new(self.jobs.unwrap_or(default_jobs)));
        let mut running = Vec::with_capacity(selected.len());
        for (position, case) in selected {
            let slot = if case.info.slow {
                None
            } else {
                slots.clone().acquire_owned().await.ok()
            };
            let (info, context, session) = (case.info.clone(), context(&case.info), self.clone());
            let task = tokio::spawn(async move {
                let result = match context.await {
                    Ok(context) => {
                        let began = Instant::now();
                        let result = case.run(context).await;
                        CaseResult {
                            milliseconds: milliseconds_since(began),
                            ..result
                        }
                    }
                    Err(verdict) => case.info.result(verdict),
                };
                drop(slot);
                session.record(result.clone());
                result
            });
            let failed =
                |error| info.result(Verdict::error(format!("hubspec itself failed: {error}")));
            running.push(async move { (position, task.await.unwrap_or_else(failed)) });
        }
        let mut results = join_all(running).await;
        results.sort_by_key(|(position, _)| *position);
        results.into_iter().map(|(_, result)| result).collect()
    }
}

/// The time since `began`, as a report holds it.
pub(crate) fn milliseconds_since(began: Instant) -> u32 {
    began.elapsed().as_millis().try_into().unwrap_or(u32::MAX)
}

/// Its kind has no meaning: [`Session::take_target`] sets the true one.
fn blank_target() -> Target {
    Target::new(Kind::Lint, "", Vec::new())
}
