//! What the engine knows of one endpoint before it sends anything.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use hubspec_contract::kanyman::envelope::NOT_FOUND_CODE;
use hubspec_wire::Limits;

use super::client::{LIMITS, SendOptions, TargetClient};
use super::observed::Observed;
use crate::signing::{RequestMutation, RequestTemplate};
use crate::{Rule, Verdict};

/// The rule that each kind of case belongs to, in one suite.
pub(crate) struct Rules {
    /// Correct requests are accepted.
    pub accepts: &'static Rule,
    pub unsigned: &'static Rule,
    pub bad_signature: &'static Rule,
    pub stale: &'static Rule,
    /// A signature that was made for another request is rejected.
    pub binding: &'static Rule,
    pub clean_rejection: &'static Rule,
    pub no_leak: &'static Rule,
    /// The name of the case of `no_leak` that looks for the control's data, where a response can hold any.
    pub data_case: Option<&'static str>,
    pub no_redirect: Option<&'static Rule>,
    pub deadline: Option<&'static Rule>,
}

#[derive(Clone)]
pub(crate) struct Endpoint<'a> {
    pub client: &'a TargetClient,
    pub rules: &'static Rules,
    /// The plain correct request.
    pub template: RequestTemplate,
    /// The time and the size that a correct request's response may take.
    pub limits: Limits,
    pub acceptance: Acceptance,
    /// How many more valid requests may be sent, where they take effect. The client sends none beyond it.
    pub budget: Option<Arc<AtomicUsize>>,
    /// Whether the control's error, other than 401 and 403, may be the application's own, and so only warns.
    pub control_may_err: bool,
    /// Whether such an error only warns for the other correct requests too.
    pub variant_may_err: bool,
    /// The statuses with which the application may deny the control although its signature verified.
    pub may_deny: &'static [u16],
    /// What the user can do to get an accepted control.
    pub control_hint: &'static str,
    /// Whether a response holds the endpoint's data, where that is not simply what the control got.
    pub holds_data: Option<&'a (dyn Fn(&Observed) -> bool + Sync)>,
}

/// Which responses show that a request got past the signature check.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Acceptance {
    Success,
    /// A 2xx, or the application's own 4xx. hubspec generated a part of the request, which may name nothing.
    SuccessOrOwnError,
    /// A 2xx, or the 404 by which a connector says that it looked for the object.
    SuccessOrNotFound,
}

impl<'a> Endpoint<'a> {
    /// An endpoint that must respond to its correct request with a 2xx.
    pub fn new(client: &'a TargetClient, rules: &'static Rules, template: RequestTemplate) -> Self {
        Self {
            client,
            rules,
            template,
            limits: LIMITS,
            acceptance: Acceptance::Success,
            budget: None,
            control_may_err: false,
            variant_may_err: false,
            may_deny: &[],
            control_hint: "",
            holds_data: None,
        }
    }

    /// A request of a batch, whose status decides.
    pub fn build_options<'b>(&'b self, mutation: &'b RequestMutation) -> SendOptions<'b> {
        SendOptions {
            budget: self.budget.as_deref(),
            ..SendOptions::new(&self.template, mutation)
        }
    }

    /// A correct request that others wait for.
    pub fn build_control_options<'b>(&'b self, mutation: &'b RequestMutation) -> SendOptions<'b> {
        SendOptions {
            limits: self.limits,
            is_control: true,
            ..self.build_options(mutation)
        }
    }

    pub async fn send_control(&self, mutation: &RequestMutation) -> Result<Observed, Verdict> {
        self.client.send(self.build_control_options(mutation)).await
    }
}

impl Acceptance {
    /// Whether the response is an acceptance by itself, with no other to compare it with.
    pub fn accepts(self, observed: &Observed) -> bool {
        let is_not_found = || {
            let names_code =
                memchr::memmem::find(observed.body(), NOT_FOUND_CODE.as_bytes()).is_some();
            observed.status() == Some(404) && names_code
        };
        observed.is_success() || (self == Self::SuccessOrNotFound && is_not_found())
    }

    /// What a correct request must get, in a report's words.
    pub fn expected(self) -> &'static str {
        match self {
            Self::Success => "a 2xx",
            Self::SuccessOrOwnError => "a 2xx, or the application's own 4xx",
            Self::SuccessOrNotFound => "a 2xx, or a 404 OBJECT_NOT_FOUND",
        }
    }
}

impl Rules {
    /// The rule that is broken when the plain correct request gets this response.
    pub fn find_broken_rule(&self, control: &Observed) -> &'static Rule {
        let no_redirect = self.no_redirect.filter(|_| control.is_redirect());
        let deadline = self.deadline.filter(|_| control.is_timeout());
        no_redirect.or(deadline).unwrap_or(self.accepts)
    }
}
