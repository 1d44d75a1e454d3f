//! What a case is.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hubspec_reports::CaseResult;

use crate::{CheckResult, Rule, Verdict};

/// The seed of the generated cases when the user gives none.
pub const DEFAULT_SEED: u64 = 1;

/// The case name of a result that stands for its whole rule.
pub const WHOLE_RULE: &str = "all";

/// One check of one rule, on a target that is reached through the context `C`.
pub struct Case<C> {
    /// Its rule, id and tag.
    pub info: CaseInfo,
    check: Box<dyn FnOnce(C) -> BoxFuture<'static, CheckResult> + Send>,
}

/// What is known of a case without running it.
#[derive(Clone, Debug)]
pub struct CaseInfo {
    /// The rule that the case checks.
    pub rule: &'static Rule,
    /// `RULE/NAME`.
    pub id: String,
    /// Whether the case waits for a real deadline.
    pub slow: bool,
}

impl<C: 'static> Case<C> {
    /// The case `RULE/name`. An `Err` of `check` is a verdict too, which ends the case early.
    pub fn new<F>(
        rule: &'static Rule,
        name: impl AsRef<str>,
        check: impl FnOnce(C) -> F + Send + 'static,
    ) -> Self
    where
        F: Future<Output = CheckResult> + Send + 'static,
    {
        Self {
            info: CaseInfo::new(rule, name.as_ref()),
            check: Box::new(|context| check(context).boxed()),
        }
    }

    /// Gives the case the tag `slow`. It then runs beside all others, whatever `--jobs` says.
    pub fn slow(mut self) -> Self {
        self.info.slow = true;
        self
    }

    /// Ties the case to one context, so that cases with different ones can run together.
    pub fn on(self, context: C) -> Case<()>
    where
        C: Send,
    {
        Case {
            info: self.info,
            check: Box::new(|()| (self.check)(context)),
        }
    }

    /// What is known of each case without running it.
    pub fn infos(cases: Vec<Self>) -> Vec<CaseInfo> {
        cases.into_iter().map(|case| case.info).collect()
    }

    /// Checks the target that `context` reaches.
    pub async fn run(self, context: C) -> CaseResult {
        let (Ok(verdict) | Err(verdict)) = (self.check)(context).await;
        self.info.result(verdict)
    }
}

impl Case<()> {
    /// A case whose verdict is known without asking the target.
    pub fn settled(info: CaseInfo, verdict: Verdict) -> Self {
        Self {
            info,
            check: Box::new(|()| std::future::ready(Ok(verdict)).boxed()),
        }
    }
}

impl CaseInfo {
    /// The case `RULE/name`, with no tag.
    pub fn new(rule: &'static Rule, name: &str) -> Self {
        Self {
            rule,
            id: format!("{}/{name}", rule.id),
            slow: false,
        }
    }

    /// What stands for a rule whose cases depend on the target, where the target gives rise to none.
    pub fn whole_rule(rule: &'static Rule) -> Self {
        Self::new(rule, WHOLE_RULE)
    }

    /// Whether this is what [`Self::whole_rule`] gives.
    pub fn is_whole_rule(&self) -> bool {
        self.id
            .split_once('/')
            .is_some_and(|(_, name)| name == WHOLE_RULE)
    }

    /// The result of this case, as a report holds it.
    pub fn result(self, verdict: Verdict) -> CaseResult {
        verdict.into_result(self.rule, self.id)
    }
}
