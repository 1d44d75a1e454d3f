//! A built-in target, and the judgement of what the rules made of it.

use std::collections::BTreeSet;

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hubspec_reports::{CaseResult, Filters, Level, Outcome, Target};

use hubspec_runner::Session;

pub struct TestTarget {
    /// The kind of target and what is wrong or odd about it, such as `provider/compares-only-a-prefix`.
    pub id: String,
    pub expectation: Expectation,
    filters: Filters,
    /// The fewer cases that a run takes to save time, unless it is thorough.
    shortcut: Option<Filters>,
    check: Box<dyn FnOnce(Session) -> BoxFuture<'static, Result<Target>> + Send>,
}

#[derive(Clone, Debug, Default)]
pub struct Expectation {
    /// The rule that must object, with `fail` or `warn`. `None` is a conforming target.
    pub rule: Option<&'static str>,
    /// The other rules that the same defect truly breaks. Any objection beyond these is a false alarm.
    pub also: &'static [&'static str],
    /// The other rules that the defect breaks, and whose objections a report must fold under their root.
    pub explains: &'static [&'static str],
    /// The `cause` that the objection must name, or with no rule the `error` results. With `None` none may.
    pub cause: Option<&'static str>,
    /// The objection must be a `warn` although the rule is a `must`.
    pub only_warns: bool,
}

/// What the rules made of a test target.
#[derive(Clone, Debug)]
pub struct Finding {
    pub id: String,
    pub expectation: Expectation,
    /// The rules with a `fail` or a `warn`.
    pub violations: BTreeSet<String>,
    /// Each way in which that differs from the expectation.
    pub problems: Vec<String>,
}

impl TestTarget {
    /// `check` sets the target up and runs its suite through the session, which leaves out the slow cases.
    pub fn new<F>(
        id: impl Into<String>,
        expectation: Expectation,
        check: impl FnOnce(Session) -> F + Send + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Target>> + Send + 'static,
    {
        Self {
            id: id.into(),
            expectation,
            filters: filters(&[], &["slow"]),
            shortcut: None,
            check: Box::new(|session| check(session).boxed()),
        }
    }

    /// Runs these cases in place of all but the slow ones.
    pub fn selecting(mut self, only: &[&str], skip: &[&str]) -> Self {
        self.filters = filters(only, skip);
        self
    }

    /// To save time, runs just the cases that the defect is likely to touch.
    pub fn sparing(self, only: &[&str], skip: &[&str]) -> Self {
        Self {
            shortcut: Some(filters(only, skip)),
            ..self
        }
    }

    /// Undoes [`Self::sparing`].
    pub fn thorough(self) -> Self {
        Self {
            shortcut: None,
            ..self
        }
    }

    /// Whether the test target's time goes into waiting for real deadlines.
    pub fn is_slow(&self) -> bool {
        !self.filters.skip.iter().any(|pattern| pattern == "slow")
    }

    pub async fn examine(self) -> Finding {
        let Self {
            id,
            expectation,
            filters,
            shortcut,
            check,
        } = self;
        let (violations, problems) = match check(Session::new(&shortcut.unwrap_or(filters))).await {
            Ok(target) => expectation.evaluate(&target),
            Err(error) => (
                BTreeSet::new(),
                vec![format!("could not be checked: {error:#}")],
            ),
        };
        Finding {
            id,
            expectation,
            violations,
            problems,
        }
    }
}

impl Expectation {
    /// No rule may object.
    pub fn conforms() -> Self {
        Self::default()
    }

    /// No rule may object, and the run must end with `error` results of this cause.
    pub fn undecided(cause: &'static str) -> Self {
        Self::default().because(cause)
    }

    pub(crate) fn is_conforming(&self) -> bool {
        self.rule.is_none() && !self.is_undecided()
    }

    pub(crate) fn is_undecided(&self) -> bool {
        self.rule.is_none() && self.cause.is_some()
    }

    /// This rule must object.
    pub fn breaks(rule: &'static str) -> Self {
        Self {
            rule: Some(rule),
            ..Self::default()
        }
    }

    pub fn also(self, also: &'static [&'static str]) -> Self {
        Self { also, ..self }
    }

    pub fn explaining(self, explains: &'static [&'static str]) -> Self {
        Self { explains, ..self }
    }

    /// Whether the defect may draw an objection from `rule`.
    pub fn allows(&self, rule: &str) -> bool {
        self.rule == Some(rule) || self.also.contains(&rule) || self.explains.contains(&rule)
    }

    pub fn because(self, cause: &'static str) -> Self {
        Self {
            cause: Some(cause),
            ..self
        }
    }

    pub fn only_warning(self) -> Self {
        Self {
            only_warns: true,
            ..self
        }
    }

    fn evaluate(&self, target: &Target) -> (BTreeSet<String>, Vec<String>) {
        let results = || target.results.iter();
        let objecting =
            || results().filter(|result| matches!(result.outcome, Outcome::Fail | Outcome::Warn));
        let lacks_a_verdict = |rule: &Option<hubspec_reports::Text>| {
            results().any(|it| it.outcome == Outcome::Error && rule.as_deref() == Some(&it.rule))
        };
        // A conforming target may lack a whole profile.
        let must_be_proven = |result: &CaseResult| {
            let has_profile =
                results().any(|it| it.profile == result.profile && it.outcome == Outcome::Pass);
            self.is_conforming() && has_profile
        };
        let mut problems = Vec::new();
        for result in results() {
            let problem = match result.outcome {
                Outcome::Error if !self.is_undecided() => "no verdict",
                Outcome::Fail | Outcome::Warn if !self.allows(&result.rule) => "false alarm",
                Outcome::Fail | Outcome::Warn
                    if result.follows_from.is_some() != self.explains.contains(&&*result.rule) =>
                {
                    "shown under the wrong root"
                }
                Outcome::Fail | Outcome::Warn if !is_explained(result) => "not explained",
                _ if result.unproven && must_be_proven(result) => "unproven",
                Outcome::Fail if self.only_warns => "fails where it should warn",
                Outcome::Blocked if self.is_undecided() && lacks_a_verdict(&result.blocked_by) => {
                    continue;
                }
                Outcome::Blocked
                    if !result
                        .blocked_by
                        .as_deref()
                        .is_some_and(|root| self.allows(root)) =>
                {
                    "blocked without cause"
                }
                _ => continue,
            };
            problems.push(format!("{problem}: {}: {}", result.id, result.message));
        }
        let own: Vec<_> = objecting()
            .filter(|result| self.rule == Some(&result.rule))
            .collect();
        let strong_enough = |result: &&CaseResult| {
            result.outcome == Outcome::Fail || result.level == Level::Should || self.only_warns
        };
        let errors = results().filter(|result| result.outcome == Outcome::Error);
        let causes: BTreeSet<_> = own
            .iter()
            .copied()
            .chain(errors)
            .filter_map(|result| result.cause.as_deref())
            .collect();
        match self.rule {
            Some(rule) if !own.iter().any(strong_enough) => {
                problems.push(format!("missed by {rule}"))
            }
            None if !self.is_undecided()
                && !results().any(|result| result.outcome == Outcome::Pass) =>
            {
                problems.push("nothing passed".into())
            }
            _ if !causes.iter().copied().eq(self.cause) => {
                problems.push(format!(
                    "expected the cause {:?}; got {causes:?}",
                    self.cause
                ));
            }
            _ => {}
        }
        let violations: BTreeSet<_> = objecting().map(|result| result.rule.clone()).collect();
        let silent = self
            .also
            .iter()
            .chain(self.explains)
            .filter(|rule| !violations.contains(**rule));
        problems.extend(silent.map(|rule| format!("also breaks {rule}, which missed it")));
        (violations, problems)
    }
}

/// Whether an objection says what was sent or where in a file it stands, what is right, and what to do.
fn is_explained(result: &CaseResult) -> bool {
    let has_location = result.sent.is_some() || result.location.is_some();
    has_location
        && [&result.expected, &result.actual, &result.fix]
            .iter()
            .all(|it| it.is_some())
}

fn filters(only: &[&str], skip: &[&str]) -> Filters {
    let owned = |patterns: &[&str]| patterns.iter().map(ToString::to_string).collect();
    Filters {
        only: owned(only),
        skip: owned(skip),
    }
}
