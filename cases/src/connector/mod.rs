//! The suite of a live Kanyman connector. Without a real call, every request is a safe probe.

pub(crate) mod bad_requests;
mod nonce;
mod plan;
mod real_call;
mod response;
mod rules;
mod settings;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use hubspec_contract::bailing::probe::{DEADLINE, MAX_CATALOG_BYTES};
use hubspec_contract::kanyman::envelope::PROBE_SUBJECT;
use hubspec_wire::Limits;

pub(crate) use self::nonce::MANY_NONCES;
use self::plan::{Plan, Terms};
pub use self::rules::RULES;
pub use self::settings::{Connector, RealCall, longest_replay_wait};
use crate::live::access::{Knowledge, SubjectResult};
use crate::live::context::EndpointContext;
use crate::live::endpoint::{Acceptance, Endpoint};
use crate::live::evaluate;
use crate::live::results::{Recorder, Results};
use crate::signing::RequestMutation;
use crate::{CaseInfo, Verdict};

const PLAIN_CASE: &str = "plain";
const REDIRECTS_CASE: &str = "answers";

/// The cases of the suite.
pub fn list_cases(seed: u64) -> Vec<CaseInfo> {
    let plan = Plan::new(&Terms {
        seed,
        path: "/kanyman/tool".to_owned(),
        ..Terms::default()
    });
    let own = [
        CaseInfo::new(&rules::SAFE_PROBE, PLAIN_CASE),
        CaseInfo::new(&rules::NO_REDIRECT, REDIRECTS_CASE),
    ];
    let left_out = plan.left_out.into_iter().map(|(case, _)| case).collect();
    let sent = evaluate::list_cases(&bad_requests::RULES, &plan.requests);
    [
        own.into(),
        sent,
        left_out,
        nonce::list_cases(),
        real_call::list_cases(),
    ]
    .concat()
}

/// Records one verdict for each rule as a whole, where nothing is sent.
pub fn leave_out(verdict: &Verdict, recorder: &dyn Recorder) {
    let mut results = Results::new(recorder, None);
    results.add_whole_rules(RULES, verdict);
    results.record();
}

/// Checks the connector's live endpoint.
pub fn check<'a>(connector: &'a Connector, recorder: &'a dyn Recorder) -> BoxFuture<'a, ()> {
    Box::pin(async move {
        let mut results = Results::new(recorder, None);
        let late_case = nonce::late_case(connector);
        if !results.selects_any(&list_cases(connector.seed)) && !recorder.selects(&late_case) {
            return;
        }
        let endpoint = Endpoint {
            acceptance: Acceptance::SuccessOrNotFound,
            limits: Limits::new(DEADLINE, MAX_CATALOG_BYTES),
            ..Endpoint::new(
                &connector.client,
                &bad_requests::RULES,
                connector.template(),
            )
        };
        let mut context = EndpointContext::open(endpoint).await;
        context.endpoint.template.clock_offset = context
            .control
            .response
            .as_ref()
            .map_or(0, |it| it.edge_offset(connector.window));
        results.add(
            &rules::SAFE_PROBE,
            PLAIN_CASE,
            response::evaluate(connector, &context),
        );

        let plan = Plan::new(&discover_terms(connector, &context).await);
        for (case, verdict) in plan.left_out {
            results.add_case(case, Err(verdict));
        }
        let checks_redirects = results.selects(&rules::NO_REDIRECT, REDIRECTS_CASE);
        // The replays go first, while their timestamps are still fresh.
        let mut requests = nonce::build_replays(connector, &context, &mut results).await;
        requests.extend(plan.requests);
        context
            .send_batch(evaluate::select_requests(
                &bad_requests::RULES,
                requests,
                &mut results,
                checks_redirects,
            ))
            .await;
        let knowledge = Knowledge::new(
            connector.call.as_ref().map_or(&[], |it| &it.private_values),
            &[],
            Bytes::new(),
        );
        let subject = SubjectResult::new(&knowledge, &context, PROBE_SUBJECT, &[], None);
        let keys = [&connector.key].into_iter().chain(&connector.previous_key);
        let secrets: Vec<_> = keys.map(|key| key.secret.clone()).collect();
        context
            .evaluate(subject.as_ref().ok(), &secrets, &mut results)
            .await;
        results.add(
            &rules::NO_REDIRECT,
            REDIRECTS_CASE,
            context.evaluate_redirects(),
        );
        Box::pin(real_call::check_real_call(
            connector,
            &context,
            &mut results,
        ))
        .await;
        results.record();

        if recorder.selects(&late_case) {
            let (Ok(verdict) | Err(verdict)) =
                nonce::evaluate_late_replay(connector, &context).await;
            recorder.record(late_case.result(verdict));
        }
    })
}

/// Finds out which unusual bodies the connector takes, so that a later case differs from those in one way only.
async fn discover_terms(connector: &Connector, context: &EndpointContext<'_>) -> Terms {
    let (mut terms, endpoint) = (Terms::from_connector(connector), &context.endpoint);
    if context.get_control().is_err() {
        return terms;
    }
    let is_accepted = async |mutation: RequestMutation| {
        let response = endpoint.send_control(&mutation).await;
        response.is_ok_and(|it| endpoint.acceptance.accepts(&it))
    };
    for mutation in plan::non_ascii_bodies() {
        if is_accepted(mutation.clone()).await {
            terms.non_ascii = Some(mutation);
            break;
        }
    }
    terms.rejects_spaces = !is_accepted(plan::spaced()).await
        && endpoint.client.check_alive().await.is_ok()
        && !is_accepted(plan::spaced()).await
        && endpoint.client.check_alive().await.is_ok();
    terms
}
