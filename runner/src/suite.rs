//! What a suite is: a descriptor, and settings that can check a target.

use std::path::Path;

use anyhow::Result;
use clap::{Arg, ArgMatches, Command};
use futures_util::future::BoxFuture;
use hubspec_cases::{CaseInfo, Rule};
use hubspec_reports::{CaseResult, Kind, Outcome, Target};
use serde::Serialize;

use crate::Session;
use crate::again::ArgumentFormatter;
use crate::live::LiveSettings;

type SettingsParser = fn(&ArgMatches) -> Result<Vec<Box<dyn AnySettings>>, clap::Error>;

/// All that hubspec knows of a suite before it has a target.
pub struct Descriptor {
    /// The kind of target. Its name is the subcommand, and the table in `hubspec.toml`.
    pub kind: Kind,
    /// The subcommand's line in `hubspec --help`.
    pub about: &'static str,
    /// What the ids of its rules start with, in the order in which reports show them.
    pub families: &'static [&'static str],
    /// Its rules, in the lists that the `cases` crate has. Two suites may share a list.
    pub rules: &'static [&'static [&'static Rule]],
    /// The cases that are known before a target is, for a seed.
    pub cases: fn(u64) -> Vec<CaseInfo>,
    /// How many targets of this kind `hubspec run` checks at once.
    pub at_once: usize,
    /// Adds the options of its [`SuiteSettings`] to a command: `Settings::augment_args`.
    pub options: fn(Command) -> Command,
    /// Reads those options: `parse_settings::<Settings>`.
    pub(crate) parse: SettingsParser,
}

/// The options of one suite. The command line, `hubspec.toml` and `hubspec::trials` all fill them.
///
/// An option is declared once, as a field. clap gives its spelling and its default, and serde gives its value to
/// the `again` line. So a field must serialize to what the user would type.
pub trait SuiteSettings: clap::Args + Serialize + Clone + Send + Sync + 'static {
    /// The suite that these settings belong to.
    const SUITE: &'static Descriptor;

    /// Checks the target. [`crate::Job::check`] then orders the results and adds their `again` lines.
    ///
    /// The future is boxed, so that it is compiled in this crate alone.
    fn check<'a>(&'a self, session: &'a Session) -> BoxFuture<'a, Result<Target>>;

    /// The target's name, where its operands as they were typed would not do.
    fn name(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// Gives, for a result, the settings that its case needs. They make its `again` line.
    fn needed_by(&self) -> impl Fn(&CaseResult) -> Self {
        |_| self.clone()
    }

    /// How the target is reached, if these settings send requests to one.
    fn live(&self) -> Option<&LiveSettings> {
        None
    }

    /// The URL that `--start` and `--wait` ask until it responds. An unsigned GET of it must be harmless.
    fn address(&self) -> Option<String> {
        None
    }

    /// The settings of each target, where one command names several.
    fn split(self) -> Vec<Self> {
        vec![self]
    }
}

impl Descriptor {
    /// Its rules, family by family.
    pub fn ordered_rules(&self) -> Vec<&'static Rule> {
        let mut rules = self.rules.concat();
        rules.sort_by_key(|rule| self.families.iter().position(|it| *it == rule.family()));
        rules
    }

    /// The cases of its own rules that are known before a target is.
    pub fn known_cases(&self, seed: u64) -> Vec<CaseInfo> {
        let rules = self.rules.concat();
        let mut cases = (self.cases)(seed);
        cases.retain(|case| rules.iter().any(|rule| rule.id == case.rule.id));
        cases
    }

    /// A command of the suite's name, with its options.
    pub fn command(&self) -> Command {
        (self.options)(Command::new(self.kind.to_string()))
            .about(self.about)
            .long_about(None)
    }
}

/// [`SuiteSettings`] in a form that can be a trait object.
pub(crate) trait AnySettings: Send + Sync {
    fn check<'a>(&'a self, session: &'a Session) -> BoxFuture<'a, Result<Target>>;
    fn name(&self, directory: &Path) -> Result<String>;
    fn given_options(&self) -> Vec<(Arg, Vec<String>)>;
    fn live(&self) -> Option<&LiveSettings>;
    fn address(&self) -> Option<String>;
    fn add_again(&self, results: &mut [CaseResult], session: &Session);
}

impl<S: SuiteSettings> AnySettings for S {
    fn check<'a>(&'a self, session: &'a Session) -> BoxFuture<'a, Result<Target>> {
        SuiteSettings::check(self, session)
    }

    fn name(&self, directory: &Path) -> Result<String> {
        if let Some(name) = SuiteSettings::name(self)? {
            return Ok(name);
        }
        let prefix = directory.join("").to_string_lossy().into_owned();
        let given = self.given_options();
        let operands: Vec<_> = given
            .iter()
            .filter(|(arg, _)| arg.is_positional())
            .flat_map(|(_, values)| values)
            .map(|operand| operand.strip_prefix(&prefix).unwrap_or(operand))
            .collect();
        Ok(match operands.is_empty() {
            true => "reference".to_owned(),
            false => operands.join(" "),
        })
    }

    fn given_options(&self) -> Vec<(Arg, Vec<String>)> {
        ArgumentFormatter::from_command(S::SUITE.command()).given(self)
    }

    fn live(&self) -> Option<&LiveSettings> {
        SuiteSettings::live(self)
    }

    fn address(&self) -> Option<String> {
        SuiteSettings::address(self)
    }

    fn add_again(&self, results: &mut [CaseResult], session: &Session) {
        let mut needing_attention = results
            .iter_mut()
            .filter(|result| !matches!(result.outcome, Outcome::Pass | Outcome::Skip))
            .peekable();
        if needing_attention.peek().is_none() {
            return;
        }
        let formatter = ArgumentFormatter::from_command(S::SUITE.command());
        let needed_by = self.needed_by();
        for result in needing_attention {
            let again = formatter.again(
                &needed_by(result),
                SuiteSettings::live(self).is_some(),
                &result.id,
                session,
            );
            result.again = again.map(Into::into);
        }
    }
}

/// The settings of each target that `matches` name.
pub(crate) fn parse_settings<S: SuiteSettings>(
    matches: &ArgMatches,
) -> Result<Vec<Box<dyn AnySettings>>, clap::Error> {
    let targets = S::from_arg_matches(matches)?.split().into_iter();
    Ok(targets.map(|settings| Box::new(settings) as _).collect())
}
