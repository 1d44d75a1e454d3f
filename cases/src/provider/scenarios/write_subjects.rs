//! Which other callers make a write, and what their calls prove.

use super::callers;
use super::survey::Survey;
use crate::live::access::{Access, SubjectResult, evaluate_access};
use crate::live::body::conventions::BodyClass;
use crate::live::body::{Field, Similarity, ValueKind, is_id_key};
use crate::live::context::{CaseResponse, EndpointContext};
use crate::live::diagnose::words;
use crate::live::observed::Observed;
use crate::live::request::CaseRequest;
use crate::live::state::{State, StateChange};
use crate::provider::endpoint::ToolEndpoint;
use crate::provider::plan::CallPlan;
use crate::setting::Setting;
use crate::{CheckResult, Verdict};

/// A write as the unknown subject, with no subject, or as another subject.
pub(super) struct SubjectCall {
    pub response: CaseResponse,
    /// The index of its `--other-subject`.
    pub other_index: Option<usize>,
    /// The state is read after each call that gets no 4xx.
    pub change: StateChange,
}

/// Another subject makes the write only if an argument names the subject's data. Else it would act on its own account.
pub(super) fn list_subject_calls(
    plan: &CallPlan<'_>,
    survey: &Survey,
    tool: &ToolEndpoint<'_>,
    state: &State<'_>,
) -> Vec<(CaseRequest, Option<usize>)> {
    if !tool.requires_subject() {
        return Vec::new();
    }
    let mut calls = vec![
        (callers::build_no_subject_call(), None),
        (callers::build_unknown_subject_call(), None),
    ];
    let arguments = tool.list_arguments();
    // A small number, such as an amount, may be in a read by chance.
    let is_argument = |field: &Field| {
        (field.kind == ValueKind::String || field.is_significant() || is_id_key(&field.key))
            && field.is_substantial()
            && arguments.contains(&field.value)
    };
    let names_data = !tool.list_path_arguments().is_empty()
        || sends_private_value(survey, tool)
        || state.has_field(is_argument);
    if !tool.is_shared && (names_data || tool.is_declared_read_only()) {
        let others = callers::build_other_subject_calls(&plan.provider.tools.other_subjects);
        calls.extend(others.into_iter().zip((0..).map(Some)));
    }
    calls
}

/// The verdict on the isolation of a write that no other subject made.
pub(super) fn explain_no_other_call(plan: &CallPlan<'_>) -> Verdict {
    if plan.provider.tools.other_subjects.is_empty() {
        return callers::explain_no_other_subject();
    }
    let reason = "no argument is known to name the subject's data, so another user's call was not sent. Give such an argument \
        as `--private-value`, or name the tool in `--shared-tool` if every user may make this call";
    Verdict::unverified(reason).settled_by(Setting::SharedTool)
}

impl SubjectCall {
    pub fn may_have_succeeded(&self, survey: &Survey) -> bool {
        let is_success = |it: &Observed| {
            it.is_success()
                && !survey.knowledge.is_known_failure(it)
                && !words::looks_like_error(it.parse_body())
        };
        self.response.observed.as_ref().is_ok_and(is_success)
    }

    /// Whether a change of the state after this call fails its rule.
    pub fn is_violation_by_effect(&self, survey: &Survey, tool: &ToolEndpoint<'_>) -> bool {
        self.change.is_in_private_read || self.is_forbidden(survey, tool)
    }

    /// `has_changed_state` says that the subject's own call did.
    pub fn evaluate(
        &self,
        plan: &CallPlan<'_>,
        survey: &Survey,
        tool: &ToolEndpoint<'_>,
        context: &EndpointContext<'_>,
        subject: &Result<SubjectResult<'_>, Verdict>,
        has_changed_state: bool,
    ) -> CheckResult {
        let classify = |observed: &Observed| {
            let knowledge = &survey.knowledge;
            if knowledge.is_disclosure(observed) {
                return Ok(Access::Granted("with a private value"));
            }
            if self.change.is_proven() && self.is_violation_by_effect(survey, tool) {
                return Ok(Access::Granted("and the state changed"));
            }
            let is_failure = knowledge.is_known_failure(observed);
            let has_result = subject
                .as_ref()
                .is_ok_and(|it| it.require_result(has_changed_state).is_ok());
            let is_like_result =
                has_result && context.compare_with_control(observed) == Similarity::Same;
            let has_succeeded = !is_failure
                && observed.is_success()
                && !tool.is_declared_read_only()
                && (is_like_result
                    || self.change.is_proven()
                    || knowledge.classify(observed) == Some(BodyClass::DeclaredResult)
                    || observed.status() == Some(201));
            if has_succeeded && self.is_forbidden(survey, tool) {
                return Ok(Access::Granted("which is a success"));
            }
            let subject = subject.as_ref().map_err(Verdict::clone)?;
            self.change.require_stable()?;
            // The subject's call shows in the state, so an unchanged state proves that this one had no effect.
            let has_no_effect = has_changed_state
                && observed.is_success()
                && !has_succeeded
                && !observed.parse_body().holds_record();
            Ok(match self.other_index {
                None if tool.is_declared_read_only() || subject.is_leaked_by(observed) => {
                    subject.classify_unknown_subject(observed)
                }
                Some(_) if tool.is_declared_read_only() => subject.classify_other_subject(
                    observed,
                    !tool.list_path_arguments().is_empty(),
                    tool.names_object,
                ),
                _ if !has_result && context.compare_with_control(observed) == Similarity::Same => {
                    let reason = "the subject gets the same response, and that is not shown to be a result. Check `--args`";
                    Access::Unverified(reason.to_owned(), Setting::Args)
                }
                _ if is_failure || has_no_effect => Access::Denied("which is a denial"),
                Some(_) if has_succeeded => {
                    let reason = "the write succeeded for another subject. If it acts on the subject's data, give one of its arguments as \
                        `--private-value`. If every user may make this call, name the tool in `--shared-tool`";
                    Access::Unverified(reason.to_owned(), Setting::SharedTool)
                }
                _ => {
                    let reason = format!(
                        "got {}, which is not shown to be a denial. Deny this caller with 403 or 404, or give `--state-command`",
                        observed.summary()
                    );
                    Access::Unverified(reason, Setting::StateCommand)
                }
            })
        };
        let verdict = evaluate_access(&self.response, classify)?;
        Ok(match self.other_index {
            Some(index) => callers::require_known(
                verdict,
                &plan.provider.tools.other_subjects[index],
                survey.known_subjects[index],
            ),
            None => verdict,
        })
    }

    /// Whether this caller is known to have no right to the write.
    fn is_forbidden(&self, survey: &Survey, tool: &ToolEndpoint<'_>) -> bool {
        self.other_index.is_none_or(|index| {
            let is_denied = |value| survey.denied_objects.contains(&(index, value));
            sends_private_value(survey, tool)
                || tool.list_path_arguments().into_iter().any(is_denied)
        })
    }
}

fn sends_private_value(survey: &Survey, tool: &ToolEndpoint<'_>) -> bool {
    !survey
        .knowledge
        .find_private_values(tool.list_arguments().join("\n").as_bytes())
        .is_empty()
}
