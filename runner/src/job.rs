//! One target of any suite, from its settings to its part of the report.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use clap::{Arg, ArgMatches, ValueHint};
use hubspec_contract::Secret;
use hubspec_reports::{Kind, Target};

use crate::assignments::RedactedCommand;
use crate::readiness::Awaited;
use crate::session::milliseconds_since;
use crate::suite::AnySettings;
use crate::{Descriptor, Session, SuiteSettings};

/// The settings of one target, whichever suite they belong to.
pub struct Job {
    /// The suite that checks the target.
    pub suite: &'static Descriptor,
    settings: Box<dyn AnySettings>,
}

impl Job {
    /// The job of checking the target that `settings` name.
    pub fn new<S: SuiteSettings>(settings: S) -> Self {
        Self {
            suite: S::SUITE,
            settings: Box::new(settings),
        }
    }

    /// One job for each target of `suite` that `matches` name.
    pub fn parse(
        suite: &'static Descriptor,
        matches: &ArgMatches,
    ) -> Result<Vec<Self>, clap::Error> {
        let targets = (suite.parse)(matches)?.into_iter();
        Ok(targets.map(|settings| Self { suite, settings }).collect())
    }

    /// The target's name, as far as its settings tell. Paths in it are shown from `directory` on.
    pub fn name(&self, directory: &Path) -> Result<String> {
        self.settings.name(directory)
    }

    /// Checks the target. `session` must be this target's own: see [`Session::for_target`].
    pub async fn check(&self, session: &Session) -> Result<Target> {
        self.wait_for_target(session).await;
        let began = Instant::now();
        let mut target = self.settings.check(session).await?;
        // The report of a file stays the same from run to run.
        if target.kind != Kind::Lint {
            target.milliseconds = milliseconds_since(began);
        }
        Ok(self.complete(target, session))
    }

    /// What a check that did not end has recorded in `session`.
    pub fn so_far(&self, session: &Session) -> Target {
        self.redact_options(session);
        let mut target = session.take_target(self.suite.kind);
        if target.name.is_empty() {
            let name = self.name(Path::new(""));
            target.name = name.unwrap_or_else(|_| self.suite.kind.to_string());
        }
        self.complete(target, session)
    }

    /// Does what `--wait` asks for. [`Self::check`] begins with this.
    pub async fn wait_for_target(&self, session: &Session) {
        if let Some(target) = self.get_awaited(session) {
            target.wait_unless_started().await;
        }
    }

    /// Each option or operand that differs from its default, with its values as the user would type them.
    pub fn given_options(&self) -> Vec<(Arg, Vec<String>)> {
        self.settings.given_options()
    }

    /// Keeps the private values of the options out of the reports, also if the run ends before the check begins.
    /// Returns whether there may be one, so that an `again` line could not repeat the options.
    pub fn redact_options(&self, session: &Session) -> bool {
        let mut has_private_value = false;
        for (arg, values) in self.given_options() {
            let commands: Vec<_> = if arg.is_last_set() {
                Vec::from_iter(RedactedCommand::from_arguments(&values))
            } else if arg.get_value_hint() == ValueHint::CommandString {
                values.iter().map(|it| RedactedCommand::new(it)).collect()
            } else {
                if arg.get_long() == Some("private-value") {
                    values.iter().for_each(|it| session.redact(Secret::new(it)));
                    has_private_value = true;
                }
                continue;
            };
            for command in commands {
                has_private_value |= !command.variables.is_empty();
                session.redact_assignments(command);
            }
        }
        has_private_value
    }

    pub(crate) fn get_awaited(&self, session: &Session) -> Option<Awaited> {
        Awaited::new(self.settings.live()?, &self.settings.address()?, session)
    }

    fn complete(&self, mut target: Target, session: &Session) -> Target {
        let rule_ids = self.suite.ordered_rules().into_iter().map(|rule| rule.id);
        let indices: HashMap<_, usize> = rule_ids.zip(0..).collect();
        target
            .results
            .sort_by_cached_key(|result| indices.get(&*result.rule));
        self.settings.add_again(&mut target.results, session);
        let rules = self.suite.rules.iter().copied().flatten();
        let versions = rules.map(|rule| (rule.profile.name(), rule.profile.version()));
        target.set_profile_versions(versions.collect::<BTreeSet<_>>());
        target
    }
}
