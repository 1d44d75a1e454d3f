//! Calls a read as each other subject with other arguments, since a filter or a page may replace the owner's condition.

use super::callers::OTHER_ARGUMENTS_CASE;
use crate::live::access::{Access, SubjectResult};
use crate::live::context::EndpointContext;
use crate::live::request::{CaseRequest, Expectation};
use crate::provider::arguments;
use crate::provider::endpoint::ToolEndpoint;
use crate::provider::plan::CallPlan;
use crate::provider::rules::ISOLATES_SUBJECTS;
use crate::{CheckResult, Verdict};

const MAX_VARIANTS: usize = 16;
const EXPECTED: &str = "a denial, or none of the subject's data";

pub(super) fn build_calls(plan: &CallPlan<'_>, endpoint: &ToolEndpoint<'_>) -> Vec<CaseRequest> {
    let subjects = &plan.provider.tools.other_subjects;
    let Some(tool) = endpoint
        .get_tool()
        .filter(|it| it.subject_required && !endpoint.is_shared && !subjects.is_empty())
    else {
        return Vec::new();
    };
    let optional = arguments::list_optional_calls(tool, &endpoint.args);
    let variants = optional
        .into_iter()
        .chain(arguments::list_boundary_calls(tool, &endpoint.args));
    let variants = variants
        .filter_map(|(what, request)| Some((what, plan.build_variant(endpoint, &request)?)));
    let mut calls = Vec::new();
    for (what, mutation) in variants.take(MAX_VARIANTS) {
        for subject in subjects {
            let description = format!("correctly signed, for the subject {subject}, with {what}");
            let subject = subject.clone();
            let mutation = mutation
                .clone()
                .edited(move |template| template.subject.clone_from(&subject));
            calls.push(CaseRequest::new(
                &ISOLATES_SUBJECTS,
                OTHER_ARGUMENTS_CASE,
                &description,
                Expectation::Scenario,
                mutation,
            ));
        }
    }
    calls
}

/// `None` if no such call was made. Only a response that holds the subject's data counts: the plain call shows the denial.
pub(super) fn evaluate_calls(
    tool: &ToolEndpoint<'_>,
    context: &EndpointContext<'_>,
    subject: &SubjectResult<'_>,
) -> Option<CheckResult> {
    let mut responses: Vec<_> = context
        .list_scenario_responses(&ISOLATES_SUBJECTS)
        .collect();
    responses.retain(|it| it.request.name == OTHER_ARGUMENTS_CASE);
    let (has_path_argument, mut gap) = (!tool.list_path_arguments().is_empty(), None);
    for response in &responses {
        let description = &response.request.description;
        for observed in response.copies().filter(|it| subject.is_leaked_by(it)) {
            match subject.classify_other_subject(observed, has_path_argument, tool.names_object) {
                Access::Granted(what) => {
                    return Some(Ok(observed.attach(
                        Verdict::fail(EXPECTED, format!("{}, {what}", observed.summary())),
                        description,
                    )));
                }
                Access::Unverified(reason, setting) => {
                    gap = Some(
                        observed
                            .attach(Verdict::unverified(reason).settled_by(setting), description),
                    )
                }
                Access::Denied(_) => {}
            }
        }
        gap = gap.or(response.confirmed().err());
    }
    let passed = Verdict::pass(EXPECTED, format!("none of it in {} calls", responses.len()));
    (!responses.is_empty()).then(|| gap.map_or(Ok(passed), Err))
}
