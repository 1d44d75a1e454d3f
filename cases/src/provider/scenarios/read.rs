//! Checks the authorization probe or a read: its signature verification, its result, and who else gets that.

use super::survey::{Survey, SurveyedEndpoint};
use super::{callers, other_arguments, output, probe};
use crate::live::access::{Access, SubjectResult, evaluate_access};
use crate::live::context::{CaseResponse, EndpointContext};
use crate::live::diagnose::symptoms;
use crate::live::evaluate;
use crate::live::observed::Observed;
use crate::live::request::{CaseRequest, Expectation};
use crate::live::results::Results;
use crate::provider::endpoint::{PLAIN_CASE, RULES, ToolEndpoint};
use crate::provider::plan::CallPlan;
use crate::provider::rules::{
    ACCEPTS_VALID, AUTHORIZES_SUBJECT, HANDLES_ARGUMENTS, ISOLATES_SUBJECTS,
};
use crate::provider::{arguments, requests};
use crate::{CheckResult, Verdict};

pub(in crate::provider) const ARGUMENTS_CASE: &str = "boundary-values";

pub(in crate::provider) async fn check_read(
    plan: &CallPlan<'_>,
    survey: &Survey,
    endpoint: SurveyedEndpoint<'_>,
    results: &mut Results<'_>,
) {
    let SurveyedEndpoint {
        tool,
        mut context,
        missing_object,
    } = endpoint;
    let mut batch =
        evaluate::select_requests(&RULES, requests::build_requests(plan, tool), results, false);
    if results.selects(&HANDLES_ARGUMENTS, ARGUMENTS_CASE) && context.control.status.is_ok() {
        batch.extend(build_argument_calls(plan, tool));
    }
    if results.selects(&ISOLATES_SUBJECTS, callers::OTHER_ARGUMENTS_CASE)
        && context.control.status.is_ok()
    {
        batch.extend(other_arguments::build_calls(plan, tool));
    }
    context.send_batch(batch).await;

    let subject = SubjectResult::new(
        &survey.knowledge,
        &context,
        &tool.template.subject,
        &tool.list_arguments(),
        missing_object.as_ref(),
    );
    results.add(&ACCEPTS_VALID, PLAIN_CASE, context.evaluate_control());
    context
        .evaluate(
            subject.as_ref().ok(),
            plan.provider.secret.as_slice(),
            results,
        )
        .await;
    let Some(declared) = tool.get_tool() else {
        for response in context.list_scenario_responses(&AUTHORIZES_SUBJECT) {
            results.add(
                &AUTHORIZES_SUBJECT,
                &response.request.name,
                probe::evaluate_denial(&context, response),
            );
        }
        return;
    };
    output::add_results(declared, &context, &subject, false, results);
    results.add(
        &HANDLES_ARGUMENTS,
        ARGUMENTS_CASE,
        evaluate_argument_calls(&context),
    );

    // A disclosure needs no result to compare with.
    let classify =
        |observed: &Observed, compares: bool, compare: &dyn Fn(&SubjectResult<'_>) -> Access| {
            match &subject {
                _ if survey.knowledge.is_disclosure(observed) => {
                    Ok(Access::Granted("with a private value"))
                }
                _ if !compares => Ok(Access::Denied("with no private value")),
                subject => subject.as_ref().map(compare).map_err(Verdict::clone),
            }
        };
    for response in context.list_scenario_responses(&AUTHORIZES_SUBJECT) {
        let result = evaluate_access(response, |it| {
            classify(it, declared.subject_required, &|subject| {
                subject.classify_unknown_subject(it)
            })
        });
        results.add(
            &AUTHORIZES_SUBJECT,
            &response.request.name,
            result.map(|verdict| note_fallback_probe(plan, tool, response, verdict)),
        );
    }
    let (options, has_path_argument) =
        (&plan.provider.tools, !tool.list_path_arguments().is_empty());
    for (index, response) in context
        .list_scenario_responses(&ISOLATES_SUBJECTS)
        .filter(|it| it.request.name != callers::OTHER_ARGUMENTS_CASE)
        .enumerate()
    {
        let result = evaluate_access(response, |it| {
            classify(it, !tool.is_shared, &|subject| {
                subject.classify_other_subject(it, has_path_argument, tool.names_object)
            })
        });
        let is_known = tool.is_shared || survey.known_subjects[index];
        let result = result.map(|verdict| {
            callers::require_known(verdict, &options.other_subjects[index], is_known)
        });
        results.add(&ISOLATES_SUBJECTS, &response.request.name, result);
    }
    if let Some(result) = subject
        .as_ref()
        .ok()
        .and_then(|subject| other_arguments::evaluate_calls(tool, &context, subject))
    {
        results.add(&ISOLATES_SUBJECTS, callers::OTHER_ARGUMENTS_CASE, result);
    }
    // Where the generated subject is denied, the next step is `--subject`.
    let lacks_subject = options.subject.is_none()
        && context
            .control
            .response
            .as_ref()
            .is_some_and(Observed::is_denied);
    if declared.subject_required
        && !tool.is_shared
        && options.other_subjects.is_empty()
        && !lacks_subject
    {
        results.add(
            &ISOLATES_SUBJECTS,
            callers::OTHER_SUBJECT_CASE,
            Err(callers::explain_no_other_subject()),
        );
    }
}

/// With no authorization probe, BailingHub asks a GET that has no required parameter, and expects 401 or 403.
fn note_fallback_probe(
    plan: &CallPlan<'_>,
    endpoint: &ToolEndpoint<'_>,
    response: &CaseResponse,
    verdict: Verdict,
) -> Verdict {
    let is_fallback = plan.endpoints[0].get_tool().is_some()
        && endpoint.get_tool().is_some_and(|it| {
            it.subject_required
                && it.method == "GET"
                && it.parameters().iter().all(|it| !it.required)
        });
    let is_served = response.request.name == callers::UNKNOWN_SUBJECT_CASE
        && response.copies().any(Observed::is_success);
    match is_fallback && is_served && verdict.outcome() == hubspec_reports::Outcome::Pass {
        true => verdict.caveat("BailingHub's own authorization check expects 401 or 403 for an unknown subject. Respond so, or declare an `x-bailing-authz-probe`."),
        false => verdict,
    }
}

fn build_argument_calls(plan: &CallPlan<'_>, endpoint: &ToolEndpoint<'_>) -> Vec<CaseRequest> {
    let calls = endpoint
        .get_tool()
        .into_iter()
        .flat_map(|tool| arguments::list_boundary_calls(tool, &endpoint.args));
    let build_call = |(what, request)| {
        let (description, mutation) = (
            format!("correctly signed, with {what}"),
            plan.build_variant(endpoint, &request)?,
        );
        Some(CaseRequest::new(
            &HANDLES_ARGUMENTS,
            ARGUMENTS_CASE,
            &description,
            Expectation::Scenario,
            mutation,
        ))
    };
    calls.filter_map(build_call).collect()
}

fn evaluate_argument_calls(context: &EndpointContext<'_>) -> CheckResult {
    const EXPECTED: &str = "no 5xx for arguments that the schema allows";
    context.get_control()?;
    let mut call_count = 0;
    for response in context.list_scenario_responses(&HANDLES_ARGUMENTS) {
        let observed = response.confirmed()?;
        if observed.is_crash() {
            return Ok(symptoms::check(
                observed,
                false,
                EXPECTED,
                &response.request.description,
            ));
        }
        call_count += usize::from(!observed.is_throttled());
    }
    match call_count {
        0 => Err(Verdict::skip("the tool has no argument to vary")),
        _ => Ok(Verdict::pass(
            EXPECTED,
            format!("none in {call_count} calls"),
        )),
    }
}
