//! Controls, and the list of cases that stand behind them.

use futures_util::future::BoxFuture;
use hubspec_reports::Outcome;

use super::context::Context;
use crate::{Case, CheckResult, Rule, Verdict};

/// A plain good exchange, without which a rejection would prove nothing.
///
/// A control runs once for a suite, whatever the filters select. It is a case of one rule. When it fails, that
/// rule fails, and every case behind it is `blocked`.
pub struct Control {
    pub rule: &'static Rule,
    pub name: &'static str,
    pub depends_on: Option<&'static Control>,
    pub check: fn(Context) -> BoxFuture<'static, CheckResult>,
}

/// The cases of the suite, as the case files add them.
#[derive(Default)]
pub struct Cases(pub Vec<Case<Context>>);

/// Adds cases that share a rule and a control.
pub struct Group<'a> {
    cases: &'a mut Cases,
    rule: &'static Rule,
    control: Option<&'static Control>,
    required_ops: &'static [&'static str],
    slow: bool,
}

impl Control {
    /// Ends the case unless the control held.
    pub fn require<'a>(&'a self, hub: &'a Context) -> BoxFuture<'a, Result<(), Verdict>> {
        Box::pin(async move {
            let verdict = self.verdict(hub).await;
            match verdict.outcome() {
                Outcome::Pass | Outcome::Warn => Ok(()),
                Outcome::Fail => {
                    let reason = format!("its control {} fails", self.id());
                    Err(Verdict::blocked(self.rule, reason))
                }
                Outcome::Skip | Outcome::Blocked | Outcome::Error => Err(verdict),
            }
        })
    }

    pub async fn holds(&self, hub: &Context) -> bool {
        self.require(hub).await.is_ok()
    }

    fn id(&self) -> String {
        format!("{}/{}", self.rule.id, self.name)
    }

    async fn verdict(&self, hub: &Context) -> Verdict {
        let run = async || {
            let (Ok(verdict) | Err(verdict)) =
                run(hub.with_new_record(), self.depends_on, self.check).await;
            verdict
        };
        let shared = hub.fixture().shared_verdict(self.id());
        shared.get_or_init(run).await.clone()
    }
}

impl Cases {
    /// Starts a group of cases of `rule`.
    pub fn for_rule(&mut self, rule: &'static Rule) -> Group<'_> {
        Group {
            cases: self,
            rule,
            control: None,
            required_ops: &[],
            slow: false,
        }
    }

    /// Adds the case that reports a control's own verdict.
    pub fn add_control(&mut self, control: &'static Control) {
        let check = move |hub| async move { Ok(control.verdict(&hub).await) };
        self.0.push(case(control.rule, control.name, check));
    }
}

impl Group<'_> {
    /// The group's cases run only once `control` has held.
    pub fn depends_on(mut self, control: &'static Control) -> Self {
        self.control = Some(control);
        self
    }

    /// The group's cases are skipped, before any control runs, unless the adapter has all `required_ops`.
    pub fn requiring(self, required_ops: &'static [&'static str]) -> Self {
        Self {
            required_ops,
            ..self
        }
    }

    /// Says whether the group's cases wait for a real deadline.
    pub fn slow(self, slow: bool) -> Self {
        Self { slow, ..self }
    }

    /// Adds a case. Its ops and the mock's requests become its evidence.
    pub fn add<F>(
        &mut self,
        name: impl AsRef<str>,
        check: impl FnOnce(Context) -> F + Send + 'static,
    ) where
        F: Future<Output = CheckResult> + Send + 'static,
    {
        let (control, required_ops) = (self.control, self.required_ops);
        let case = case(self.rule, name.as_ref(), async move |hub| {
            hub.require_ops(required_ops)?;
            run(hub, control, check).await
        });
        self.cases
            .0
            .push(if self.slow { case.slow() } else { case });
    }

    /// Adds a case whose verdict says what was `sent`. Any other failure names the case's latest op.
    pub fn add_sending<F>(
        &mut self,
        name: impl AsRef<str>,
        sent: impl Into<String>,
        check: impl FnOnce(Context) -> F + Send + 'static,
    ) where
        F: Future<Output = CheckResult> + Send + 'static,
    {
        let sent = sent.into();
        self.add(name, async |hub| {
            let (Ok(verdict) | Err(verdict)) = check(hub).await;
            Ok(verdict.sent(sent))
        });
    }
}

fn case<F>(
    rule: &'static Rule,
    name: &str,
    check: impl FnOnce(Context) -> F + Send + 'static,
) -> Case<Context>
where
    F: Future<Output = CheckResult> + Send + 'static,
{
    Case::new(rule, name, async |hub: Context| {
        let evaluated = check(hub.clone()).await;
        hub.clean_up().await;
        evaluated
    })
}

async fn run<F>(
    hub: Context,
    control: Option<&Control>,
    check: impl FnOnce(Context) -> F,
) -> CheckResult
where
    F: Future<Output = CheckResult>,
{
    if let Some(control) = control {
        control.require(&hub).await?;
    }
    Ok(hub.with_evidence(check(hub.clone()).await))
}
