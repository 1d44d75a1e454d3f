//! The three requests of a hub's refresh, and what a hub concludes from them.

use http::Method;
use hubspec_contract::Secret;
use hubspec_contract::bailing::catalog::{Catalog, InvalidCatalog};
use hubspec_contract::bailing::probe::{self, MAX_CATALOG_BYTES, Negative, Policy, Primary};
use hubspec_contract::timestamp::WINDOW;
use hubspec_reports::Probe;
use hubspec_wire::{Failure, Limits, Request};

use super::rules;
use crate::lint::{CATALOG_SIZE, CATALOG_VALID};
use crate::live::client::{LIMITS, Retry, SendOptions};
use crate::live::control::{CORRECTLY_SIGNED, SHORT_LIMITS};
use crate::live::endpoint::Rules;
use crate::live::observed::Observed;
use crate::live::request::{self, CaseRequest};
use crate::provider::options::Provider;
use crate::signing::invalid_credentials::Kind;
use crate::signing::{RequestMutation, RequestTemplate, Scheme};
use crate::{Rule, Verdict};

pub(super) static RULES: Rules = Rules {
    accepts: &rules::READABLE,
    unsigned: &rules::REJECTS_UNSIGNED,
    bad_signature: &rules::REJECTS_BAD_SIGNATURE,
    stale: &rules::REJECTS_STALE,
    binding: &rules::REJECTS_BAD_SIGNATURE,
    clean_rejection: &rules::CLEAN_REJECTION,
    no_leak: &rules::NO_LEAK,
    data_case: Some("catalog"),
    no_redirect: Some(&rules::NO_REDIRECT),
    deadline: Some(&rules::DEADLINE),
};

/// What a hub allows for the catalog.
pub(super) const WHOLE_CATALOG: Limits = Limits::new(probe::DEADLINE, MAX_CATALOG_BYTES);

pub(in crate::provider) struct Refresh {
    pub policy: Policy,
    pub template: RequestTemplate,
    /// How the primary request is made: signed or not, as the policy has it.
    pub mutation: RequestMutation,
    pub primary: Observed,
    /// The first bytes of the primary request's response, as they arrived.
    pub raw_start: Vec<u8>,
    /// `None` unless the primary request got a 2xx and a whole body.
    pub parsed: Option<Result<Catalog, InvalidCatalog>>,
    /// The unsigned and the wrongly signed request, under `signed_required`.
    pub negatives: Vec<(CaseRequest, Observed)>,
}

impl Refresh {
    /// Sends what a hub sends, in its order and with no retry. Nothing goes before, since a cache could keep it.
    pub async fn send(provider: &Provider) -> Self {
        let (client, policy) = (&provider.client, provider.policy);
        let secret = provider.secret.clone().unwrap_or_else(|| Secret::new(""));
        let fetch = Request::new(Method::GET, provider.spec_url.clone());
        let template = RequestTemplate::new(Scheme::Call, fetch, secret);
        let mutation = match policy {
            Policy::SignedRequired => RequestMutation::CORRECT,
            Policy::PublicAllowed => RequestMutation::forged(Kind::Unsigned),
        };
        let (primary, raw_start) = client
            .send_and_record(once(&template, &mutation, WHOLE_CATALOG))
            .await;
        let success = primary.response().filter(|response| response.is_success());
        let parsed = success
            .and_then(|it| it.whole_body().ok())
            .map(|body| Catalog::parse(body));
        let limits = if primary.is_timeout() {
            SHORT_LIMITS
        } else {
            LIMITS
        };
        let send = async |request: CaseRequest| {
            let observed = client
                .send_once(once(&template, &request.mutation, limits))
                .await;
            (request, observed)
        };
        let negatives = match policy {
            Policy::SignedRequired => {
                let both = tokio::join!(
                    send(request::unsigned(&RULES)),
                    send(request::zeros(&RULES))
                );
                <[_; 2]>::from(both).into()
            }
            Policy::PublicAllowed => Vec::new(),
        };
        Self {
            policy,
            template,
            mutation,
            primary,
            raw_start,
            parsed,
            negatives,
        }
    }

    /// What a conforming hub concludes.
    pub fn probe(&self) -> Probe {
        let primary = match &self.parsed {
            Some(Ok(_)) => Primary::Catalog,
            Some(Err(invalid)) if !invalid.is_too_large() => Primary::InvalidBody,
            _ => Primary::Failed,
        };
        let statuses = self
            .negatives
            .iter()
            .map(|(_, it)| Negative::from_status(it.status()));
        let negatives = statuses.collect::<Vec<_>>().try_into().ok();
        let conclusion = probe::conclude(self.policy, primary, negatives);
        Probe {
            policy: self.policy.to_string(),
            status: conclusion.status.to_string(),
            applied: conclusion.applied,
        }
    }

    /// The catalog, or the rule whose failure leaves none.
    pub fn catalog(&self) -> Result<&Catalog, &'static Rule> {
        self.accepted()?;
        let cut_short = self
            .primary
            .response()
            .and_then(|it| it.incomplete.as_ref());
        match (&self.parsed, cut_short) {
            (Some(Ok(catalog)), _) => Ok(catalog),
            (Some(Err(invalid)), _) if invalid.is_too_large() => Err(&CATALOG_SIZE),
            (_, Some(Failure::TooLarge)) => Err(&CATALOG_SIZE),
            (_, Some(Failure::Timeout)) => Err(&rules::DEADLINE),
            _ => Err(&CATALOG_VALID),
        }
    }

    /// How far the provider's clock is ahead of ours.
    pub fn clock_offset(&self) -> i64 {
        self.primary.edge_offset(WINDOW)
    }

    /// `Ok` if the primary request got a 2xx, and else the rule that this breaks.
    pub fn accepted(&self) -> Result<(), &'static Rule> {
        match self.primary.is_success() {
            true => Ok(()),
            false => Err(RULES.find_broken_rule(&self.primary)),
        }
    }

    /// The verdict on a case that needs a better response to the primary request.
    pub fn depends_on(&self, root: &'static Rule) -> Verdict {
        let reason = format!("the correct request got {}", self.primary.summary());
        let error = self.primary.reached().err();
        error.unwrap_or_else(|| Verdict::blocked(root, reason))
    }

    /// How a report describes the primary request.
    pub fn description(&self) -> &'static str {
        match self.policy {
            Policy::SignedRequired => CORRECTLY_SIGNED,
            Policy::PublicAllowed => "unsigned",
        }
    }
}

fn once<'a>(
    template: &'a RequestTemplate,
    mutation: &'a RequestMutation,
    limits: Limits,
) -> SendOptions<'a> {
    SendOptions {
        limits,
        retry: Retry::Never,
        ..SendOptions::new(template, mutation)
    }
}
