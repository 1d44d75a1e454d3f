//! The catalog endpoint, and the `catalog.*` rules.

mod delivery;
mod hub_loads;
mod protection;
mod raw_response;
mod refresh;
pub(super) mod rules;

use hubspec_contract::bailing::probe::Policy;
use hubspec_reports::GridCell;

pub(super) use self::protection::build_catalog_finder;
use self::refresh::RULES;
pub(super) use self::refresh::Refresh;
use super::options::{Depth, Provider};
use super::routes::Forbidden;
use crate::lint::{CATALOG_SIZE, CATALOG_VALID};
use crate::live::client::Reference;
use crate::live::context::EndpointContext;
use crate::live::control::{Control, ControlResult, MissingControl};
use crate::live::diagnose::symptoms;
use crate::live::endpoint::Endpoint;
use crate::live::evaluate;
use crate::live::observed::Observed;
use crate::live::request::{Expectation, Flaw};
use crate::live::results::{Recorder, Results};
use crate::{CaseInfo, Rule, Verdict};

/// The rules that apply only under `signed_required`.
static PROTECTION: [&Rule; 6] = [
    &rules::REJECTS_UNSIGNED,
    &rules::REJECTS_BAD_SIGNATURE,
    &rules::REJECTS_STALE,
    &rules::CLEAN_REJECTION,
    &rules::NO_STORE,
    &rules::NO_LEAK,
];

pub(super) fn list_cases(seed: u64) -> Vec<CaseInfo> {
    let own = [
        (&rules::READABLE, "primary"),
        (&rules::NO_REDIRECT, "probes"),
        (&rules::DEADLINE, "probes"),
        (&CATALOG_SIZE, "response"),
        (&CATALOG_VALID, "response"),
        (&rules::NO_STORE, "signed"),
        (&rules::HUB_LOADS, "response"),
    ];
    let requests = protection::requests("/bailing/tools.json", seed, |_| true);
    let own = own.map(|(rule, name)| CaseInfo::new(rule, name));
    [own.into(), evaluate::list_cases(&RULES, &requests)].concat()
}

/// The check of the catalog endpoint, after its control.
pub(super) struct CatalogCheck<'a> {
    provider: &'a Provider,
    refresh: &'a Refresh,
    context: EndpointContext<'a>,
    results: Results<'a>,
}

impl<'a> CatalogCheck<'a> {
    /// Evaluates the refresh, and whether BailingHub could load the catalog.
    pub async fn start(
        provider: &'a Provider,
        refresh: &'a Refresh,
        holds_catalog: &'a (dyn Fn(&Observed) -> bool + Sync),
        recorder: &'a dyn Recorder,
    ) -> Self {
        let mut endpoint = Endpoint::new(&provider.client, &RULES, refresh.template.clone());
        endpoint.template.clock_offset = refresh.clock_offset();
        endpoint.holds_data = Some(holds_catalog);
        let control = establish_control(provider, refresh, &endpoint).await;
        let (context, mut results) = (
            EndpointContext::new(endpoint, control),
            Results::new(recorder, None),
        );
        results.add(
            &rules::READABLE,
            "primary",
            context.evaluate_control_as(refresh.description()),
        );
        results.add(&CATALOG_SIZE, "response", delivery::size(refresh));
        results.add(&CATALOG_VALID, "response", delivery::valid(refresh));
        if results.selects(&rules::HUB_LOADS, "response") {
            results.add(
                &rules::HUB_LOADS,
                "response",
                hub_loads::evaluate(provider, refresh).await,
            );
        }
        Self {
            provider,
            refresh,
            context,
            results,
        }
    }

    /// What keeps BailingHub from loading the catalog.
    pub fn get_load_error(&self) -> Option<String> {
        let (result, _) = self
            .results
            .iter()
            .find(|(result, _)| result.withholds_certificate)?;
        result.actual.as_deref().map(str::to_owned)
    }

    /// Sends the invalid requests, and records every result. `forbidden` is known only where the catalog could be read.
    pub async fn finish(self, forbidden: Option<&Forbidden<'_>>) {
        let Self {
            provider,
            refresh,
            mut context,
            mut results,
        } = self;
        if provider.policy == Policy::SignedRequired {
            check_protection(provider, refresh, forbidden, &mut context, &mut results).await;
            let correct = context
                .responses
                .iter()
                .filter(|it| it.request.expectation.must_be_accepted());
            results.add(
                &rules::NO_STORE,
                "signed",
                delivery::no_store(refresh, correct.flat_map(|response| response.copies())),
            );
        } else {
            results.add_whole_rules(&PROTECTION, &Verdict::skip("the policy is public_allowed"));
        }
        let confirmation = refresh
            .accepted()
            .map_or(Ok(()), |()| context.require_all_confirmed());
        results.add(
            &rules::NO_REDIRECT,
            "probes",
            delivery::no_redirect(refresh, &confirmation),
        );
        results.add(
            &rules::DEADLINE,
            "probes",
            delivery::deadline(refresh, &confirmation),
        );
        fill_probe_table(refresh, &mut results);
        results.record();
    }
}

/// The refresh has the control: its primary request.
async fn establish_control(
    provider: &Provider,
    refresh: &Refresh,
    endpoint: &Endpoint<'_>,
) -> ControlResult {
    let primary = refresh.primary.clone();
    let is_response = |it: &&Observed| {
        symptoms::available(it, "").is_ok() && !it.is_dropped() && !it.is_unreachable()
    };
    let zeros = refresh
        .negatives
        .iter()
        .find(|(request, _)| request.expectation == Expectation::Reject(Flaw::ZeroSignature));
    let zeros = zeros
        .map(|(_, observed)| observed)
        .filter(is_response)
        .cloned();
    let is_signed = provider.policy == Policy::SignedRequired;
    if is_signed
        && (primary.is_success() || (primary.is_rejection() && provider.depth == Depth::Full))
    {
        return ControlResult::from_responses(endpoint, primary, zeros).await;
    }
    let control = match delivery::readable(refresh) {
        _ if primary.is_success() => {
            let reference = Reference {
                template: refresh.template.clone(),
                mutation: refresh.mutation.clone(),
                budget: None,
                is_accepted: Box::new(Observed::is_success),
            };
            provider.client.set_reference(reference, true);
            Ok(Control::Accepted)
        }
        Ok(verdict) | Err(verdict) => {
            Err(MissingControl::from_verdict(endpoint, &primary, verdict))
        }
    };
    ControlResult {
        zero_signature_response: zeros.filter(|_| is_response(&&primary) && !primary.is_timeout()),
        response: Some(primary),
        status: control,
    }
}

async fn check_protection(
    provider: &Provider,
    refresh: &Refresh,
    forbidden: Option<&Forbidden<'_>>,
    context: &mut EndpointContext<'_>,
    results: &mut Results<'_>,
) {
    let base_path = provider.tools.base_url.path().trim_end_matches('/');
    let path = provider.spec_url.path();
    let own = path.strip_prefix(base_path).unwrap_or(path);
    let is_safe = |variant: &str| {
        let below_base = variant.get(base_path.len()..).filter(|_| own != path);
        let is_out_of_reach =
            |path| forbidden.is_some_and(|it| it.is_out_of_reach("GET", path, own));
        is_out_of_reach(variant) && below_base.is_none_or(is_out_of_reach)
    };
    let requests = evaluate::select_requests(
        &RULES,
        protection::requests(path, provider.seed, is_safe),
        results,
        false,
    );
    if provider.depth == Depth::Full {
        context.send_batch(requests).await;
    } else {
        for index in context.add_unsent(requests) {
            let skip = Verdict::skip("only the requests of a hub's refresh were sent");
            context.responses[index].observed = Err(skip);
        }
    }
    protection::prefer_refresh(context, refresh);
    let secrets = provider.secret.as_slice();
    context.evaluate(None, secrets, results).await;
}

/// Gives the results of a hub's three requests their cell in the provider's one row of the probe table.
fn fill_probe_table(refresh: &Refresh, results: &mut Results<'_>) {
    let primary_column = match refresh.policy {
        Policy::SignedRequired => "signed",
        Policy::PublicAllowed => "unsigned",
    };
    let primary = (CaseInfo::new(&rules::READABLE, "primary"), &refresh.primary);
    let negatives = refresh
        .negatives
        .iter()
        .map(|(request, observed)| (request.info(), observed));
    let columns = [primary_column, "unsigned", "wrongly signed"];
    for ((case, observed), column) in [primary].into_iter().chain(negatives).zip(columns) {
        let cell = GridCell {
            table: "The requests of a hub's refresh".to_owned(),
            row: "response".to_owned(),
            column: column.to_owned(),
            value: delivery::in_a_word(observed),
        };
        results.set_grid_cell(&case.id, cell);
    }
}
