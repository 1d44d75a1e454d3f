//! The suite of a live Bailing provider: its catalog endpoint, and the tools that may be called.

mod arguments;
mod calls;
mod catalog;
mod endpoint;
mod options;
mod plan;
mod requests;
mod routes;
mod rules;
mod scenarios;
mod verification;

use futures_util::future::BoxFuture;
use hubspec_reports::redact_url;

use self::catalog::{CatalogCheck, Refresh};
pub use self::options::{BadToolOption, Depth, Provider, ToolOptions};
use self::plan::CallPlan;
use crate::live::results::{Recorder, Results};
use crate::{CaseInfo, Rule, Verdict, lint};

/// The rules of the catalog endpoint.
pub const CATALOG_RULES: &[&Rule] = &catalog::rules::ALL;
/// The rules of the tool endpoints.
pub const CALL_RULES: &[&Rule] = &rules::ALL;

/// The cases of a provider that has every kind of endpoint.
pub fn list_cases(seed: u64) -> Vec<CaseInfo> {
    [catalog::list_cases(seed), calls::list_cases(seed)].concat()
}

/// Refreshes the catalog as a hub would, and then checks its endpoint, its content and its tools.
pub fn check<'a>(
    provider: &'a Provider,
    recorder: &'a dyn Recorder,
) -> BoxFuture<'a, Result<(), BadToolOption>> {
    const NO_CATALOG: &str = "there is no catalog to read";
    Box::pin(async move {
        let refresh = Refresh::send(provider).await;
        recorder.describe(&mut |target| target.probe = Some(refresh.probe()));
        let mut plan = match refresh.catalog() {
            Ok(catalog) => {
                let bytes = refresh
                    .primary
                    .response()
                    .map(|it| it.body.clone())
                    .unwrap_or_default();
                let plan = CallPlan::new(provider, catalog, bytes, refresh.clock_offset())?;
                recorder.record_selected(lint::content(
                    &redact_url(provider.spec_url.as_str()),
                    catalog,
                ));
                Some(plan)
            }
            Err(root) => {
                recorder.record_selected(lint::blocked(root, NO_CATALOG));
                let mut results = Results::new(recorder, None);
                results.add_whole_rules(CALL_RULES, &Verdict::blocked(root, NO_CATALOG));
                results.record();
                None
            }
        };
        // The catalog's control goes first: it is the request that later shows the provider to be up.
        let holds_catalog = catalog::build_catalog_finder(&refresh);
        let catalog_check = Box::pin(CatalogCheck::start(
            provider,
            &refresh,
            &holds_catalog,
            recorder,
        ))
        .await;
        if let Some(plan) = &mut plan {
            plan.load_error = catalog_check.get_load_error();
        }
        let check_tools = async {
            if let Some(plan) = &plan {
                calls::check_tools(plan, recorder).await;
            }
        };
        tokio::join!(biased; Box::pin(catalog_check.finish(plan.as_ref().map(|it| &it.forbidden))), check_tools);
        Ok(())
    })
}
