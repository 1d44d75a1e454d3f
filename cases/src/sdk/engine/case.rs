//! The list of SDK cases.

use std::sync::Arc;

use hubspec_reports::Outcome;

use crate::ops::{Driver, Implementation};
use crate::{Case, CheckResult, Rule, Verdict};

/// The SDK that one case drives.
pub type Context = Arc<dyn Implementation>;

/// Performs one case's ops.
pub type Sdk = Arc<Driver>;

/// The cases of the suite, as the case files add them.
#[derive(Default)]
pub struct Cases(pub Vec<Case<Context>>);

impl Cases {
    /// Adds a case whose verdict says what was `sent`, and has the ops as its evidence.
    pub fn add<F: Future<Output = CheckResult> + Send + 'static>(
        &mut self,
        rule: &'static Rule,
        name: impl AsRef<str>,
        sent: impl Into<String>,
        check: impl FnOnce(Sdk) -> F + Send + 'static,
    ) {
        let sent = sent.into();
        self.0
            .push(Case::new(rule, name, async move |implementation| {
                let sdk = Arc::new(Driver::new(implementation));
                let (Ok(verdict) | Err(verdict)) = check(sdk.clone()).await;
                Ok(verdict.sent(sent).evidence(sdk.transcript()))
            }));
    }

    /// Adds a case that a certificate does not need. If `check` skips, the case is skipped with `skip_reason`.
    pub fn add_optional<F: Future<Output = CheckResult> + Send + 'static>(
        &mut self,
        rule: &'static Rule,
        name: impl AsRef<str>,
        sent: impl Into<String>,
        skip_reason: impl Into<String>,
        check: impl FnOnce(Sdk) -> F + Send + 'static,
    ) {
        let skipped = Verdict::skip(skip_reason);
        self.add(rule, name, sent, async move |sdk| {
            let (Ok(verdict) | Err(verdict)) = check(sdk).await;
            Ok(match verdict.outcome() {
                Outcome::Skip => skipped,
                _ => verdict,
            })
        });
    }
}

/// Ends a case whose rejection proves nothing, because the SDK does not accept its control either.
pub fn require_control(accepted: bool, rule: &'static Rule, control: &str) -> Result<(), Verdict> {
    if accepted {
        return Ok(());
    }
    let reason =
        format!("the SDK does not accept {control} either, so its rejection proves nothing");
    Err(Verdict::blocked(rule, reason))
}
