//! What a case concludes, and how that becomes a result of the report.

use hubspec_contract::signing_defects::SigningDefect;
use hubspec_reports::{CaseResult, Exchange, GridCell, Level, Location, Outcome, Text};

use crate::setting::Setting;
use crate::{Basis, Rule};

/// A case's conclusion. `Err` is one that was reached early, so that a case can use `?`.
pub type CheckResult = Result<Verdict, Verdict>;

#[derive(Clone, Debug)]
#[must_use]
pub struct Verdict {
    result: Box<CaseResult>,
    /// Whether a `fail` stays one, however lenient its rule is.
    fails_any_rule: bool,
    setting: Option<Box<Setting>>,
}

impl Verdict {
    /// `pass` when the expectation `holds`, else `fail`. A `should` rule turns that into `warn`.
    pub fn check(holds: bool, expected: impl Into<String>, actual: impl Into<String>) -> Self {
        let (expected, actual) = (expected.into(), actual.into());
        let mut verdict = match holds {
            true => Self::new(Outcome::Pass, format!("got {actual}")),
            false => Self::new(Outcome::Fail, format!("expected {expected}; got {actual}")),
        };
        (verdict.result.expected, verdict.result.actual) =
            (Some(expected.into()), Some(actual.into()));
        verdict
    }

    pub fn pass(expected: impl Into<String>, actual: impl Into<String>) -> Self {
        Self::check(true, expected, actual)
    }

    pub fn fail(expected: impl Into<String>, actual: impl Into<String>) -> Self {
        Self::check(false, expected, actual)
    }

    /// The case does not apply to this target. Add [`Self::unproven`] where it does, but could not be run.
    pub fn skip(reason: impl Into<String>) -> Self {
        Self::new(Outcome::Skip, reason.into())
    }

    /// There is no proof either way, so the target is not certified. `reason` names the option that would give one.
    pub(crate) fn unverified(reason: impl Into<String>) -> Self {
        Self::skip(reason).without_certificate()
    }

    /// The target may pass with this verdict, but is not certified. The message says why.
    pub(crate) fn without_certificate(mut self) -> Self {
        self.result.withholds_certificate = true;
        self
    }

    pub(crate) fn settled_by(mut self, setting: Setting) -> Self {
        self.setting = Some(setting.into());
        self
    }

    pub(crate) fn take_setting(&mut self) -> Option<Setting> {
        self.setting.take().map(|setting| *setting)
    }

    /// Nothing can be concluded while `root` fails.
    pub fn blocked(root: &'static Rule, reason: impl Into<String>) -> Self {
        let mut verdict = Self::new(Outcome::Blocked, reason.into());
        verdict.result.blocked_by = Some(root.id.into());
        verdict
    }

    /// hubspec could not do the check.
    pub fn error(reason: impl Into<String>) -> Self {
        Self::new(Outcome::Error, reason.into())
    }

    pub fn outcome(&self) -> Outcome {
        self.result.outcome
    }

    /// Ends the case early, through `?`, unless this is a pass.
    pub fn required(self) -> CheckResult {
        if self.outcome() == Outcome::Pass {
            Ok(self)
        } else {
            Err(self)
        }
    }

    /// Makes a `fail` a `warn`, where the rule says so.
    pub fn only_warn(mut self) -> Self {
        if self.outcome() == Outcome::Fail {
            self.result.outcome = Outcome::Warn;
        }
        self
    }

    /// Makes a `fail` of a `must` a `warn`. Reports print `reason` after "this case only warns:".
    pub fn only_warn_because(mut self, reason: &str) -> Self {
        if self.outcome() == Outcome::Fail {
            self.result.warns_because = Some(reason.into());
        }
        self.only_warn()
    }

    /// The case rests on nothing but this assumption, so it can at worst warn.
    pub fn resting_on(mut self, assumption: &'static str) -> Self {
        self.result.basis = Basis::Assumed.name().into();
        self.assuming(assumption).only_warn()
    }

    /// The case relies on an assumption that its rule as a whole does not.
    pub fn assuming(mut self, assumption: &'static str) -> Self {
        self.result.assumptions.push(assumption.to_owned());
        self
    }

    /// The rule applies and was not shown to hold. If it is a `must`, its profile is not certified.
    pub fn unproven(mut self) -> Self {
        self.result.unproven = true;
        self
    }

    /// The target may pass with this verdict, but is not certified. `caveat` tells the reader why.
    pub fn withholding_certificate(mut self, caveat: impl Into<String>) -> Self {
        self.result.withholds_certificate = true;
        self.caveat(caveat)
    }

    /// Marks the skip as a dry run's announcement of a call.
    pub(crate) fn with_planned_call(mut self, call: hubspec_reports::PlannedCall) -> Self {
        self.result.planned_call = Some(call);
        self
    }

    /// Adds a sentence that limits what a passing run claims.
    pub fn caveat(mut self, caveat: impl Into<String>) -> Self {
        self.result.caveat = Some(Text::from(caveat.into()));
        self
    }

    /// Marks the failure as a crash of the target, which a baseline tells from a wrong response.
    pub fn crashed(mut self) -> Self {
        self.result.crashed = true;
        self
    }

    /// Keeps a `fail` from becoming a `warn` under a `should`, where the fault is not one of that rule.
    pub(crate) fn failing_any_rule(mut self) -> Self {
        self.fails_any_rule = true;
        self
    }

    /// Says whether a call that had to be held or rejected reached the provider. A baseline tells that from a
    /// wrong response.
    pub(crate) fn let_through(mut self, reached: bool) -> Self {
        if matches!(self.outcome(), Outcome::Fail | Outcome::Warn) {
            self.result.let_through = Some(reached);
        }
        self
    }

    /// The failure of `root`, if there is one, explains this one.
    pub fn following(mut self, root: Option<&'static Rule>) -> Self {
        self.result.follows_from = root.map(|rule| rule.id.into());
        self
    }

    /// What the target was given, in words.
    pub fn sent(mut self, words: impl Into<String>) -> Self {
        self.result.sent = Some(Text::from(words.into()));
        self
    }

    /// What the target was given, unless the verdict already says.
    pub(crate) fn or_sent(mut self, words: Option<String>) -> Self {
        self.result.sent = self.result.sent.take().or(words.map(Text::from));
        self
    }

    /// A more exact fix than the rule's own.
    pub fn fix(mut self, words: impl Into<String>) -> Self {
        self.result.fix = Some(Text::from(words.into()));
        self
    }

    /// Names a recognised cause. Call it only on evidence.
    pub fn cause(mut self, cause: &'static str, fix: impl Into<String>) -> Self {
        self.result.cause = Some(cause.into());
        self.fix(fix)
    }

    /// Names a signing defect. `who` made it, and `detail` comes from the attempt that showed it.
    pub fn defect(self, who: &str, defect: SigningDefect, detail: &str) -> Self {
        self.cause(defect.cause(), format!("{who} {detail}. {}", defect.fix()))
    }

    pub fn evidence(mut self, exchanges: impl IntoIterator<Item = Exchange>) -> Self {
        self.result.evidence.extend(exchanges);
        self
    }

    /// Adds an exchange that came before the one that was evaluated, or that explains it.
    pub fn after_evidence(mut self, exchange: Exchange) -> Self {
        self.result.evidence.insert(0, exchange);
        self
    }

    /// Whether the verdict keeps its target from being certified.
    pub fn withholds_certificate(&self) -> bool {
        self.result.withholds_certificate
    }

    /// Gives the verdict its place in the probe table.
    pub fn grid(mut self, cell: GridCell) -> Self {
        self.result.grid = Some(cell.into());
        self
    }

    pub fn at(mut self, location: Location) -> Self {
        self.result.location = Some(location.into());
        self
    }

    pub(crate) fn into_result(self, rule: &Rule, id: String) -> CaseResult {
        let lenient = rule.level == Level::Should || rule.basis == Basis::Assumed;
        let lenient = lenient && !self.fails_any_rule;
        let mut result = *if lenient { self.only_warn() } else { self }.result;
        result.id = id;
        result.rule = rule.id.to_owned();
        result.level = rule.level;
        result.profile = rule.profile.name().into();
        result.unproven &= rule.level == Level::Must;
        if result.basis.is_empty() {
            result.basis = rule.basis.name().into();
        }
        result
            .assumptions
            .extend(rule.assumptions.iter().map(ToString::to_string));
        result.assumptions.sort();
        result.assumptions.dedup();
        match result.outcome {
            Outcome::Fail | Outcome::Warn => _ = result.fix.get_or_insert_with(|| rule.fix.into()),
            // A fleet's passing exchanges would be most of its report and of its memory.
            Outcome::Pass => (result.fix, result.cause, result.evidence) = (None, None, Vec::new()),
            Outcome::Skip | Outcome::Blocked | Outcome::Error => {}
        }
        result
    }

    fn new(outcome: Outcome, message: String) -> Self {
        Self {
            result: Box::new(CaseResult {
                outcome,
                message,
                ..CaseResult::default()
            }),
            fails_any_rule: false,
            setting: None,
        }
    }
}
