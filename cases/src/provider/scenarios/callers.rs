//! The correctly signed calls in another name than the subject's.

use hubspec_contract::bailing::authz;

use crate::Verdict;
use crate::live::request::{CaseRequest, Expectation};
use crate::provider::endpoint::as_probe_subject;
use crate::provider::rules::{AUTHORIZES_SUBJECT, ISOLATES_SUBJECTS};
use crate::setting::Setting;
use crate::signing::RequestMutation;

pub(in crate::provider) const UNKNOWN_SUBJECT_CASE: &str = "probe-subject";
pub(in crate::provider) const NO_SUBJECT_CASE: &str = "no-subject";
pub(in crate::provider) const OTHER_ARGUMENTS_CASE: &str = "other-arguments";
pub(in crate::provider) const OTHER_SUBJECT_CASE: &str = "other-subject";

pub(in crate::provider) fn build_unknown_subject_call() -> CaseRequest {
    let description = format!("correctly signed, for the subject {}", authz::SUBJECT);
    let mutation = RequestMutation::CORRECT.edited(as_probe_subject);
    CaseRequest::new(
        &AUTHORIZES_SUBJECT,
        UNKNOWN_SUBJECT_CASE,
        &description,
        Expectation::Scenario,
        mutation,
    )
}

pub(in crate::provider) fn build_no_subject_call() -> CaseRequest {
    let mutation = RequestMutation::CORRECT.edited(|template| template.subject.clear());
    let description = "correctly signed, with no subject, after calls as the subject";
    CaseRequest::new(
        &AUTHORIZES_SUBJECT,
        NO_SUBJECT_CASE,
        description,
        Expectation::Scenario,
        mutation,
    )
}

/// One call for each `--other-subject`, in their order.
pub(in crate::provider) fn build_other_subject_calls(subjects: &[String]) -> Vec<CaseRequest> {
    let build_call = |(index, subject): (usize, &String)| {
        let (description, subject) = (
            format!("correctly signed, for the subject {subject}"),
            subject.clone(),
        );
        let mutation =
            RequestMutation::CORRECT.edited(move |template| template.subject.clone_from(&subject));
        let name = crate::live::request::number_case(OTHER_SUBJECT_CASE, index);
        CaseRequest::new(
            &ISOLATES_SUBJECTS,
            &name,
            &description,
            Expectation::Scenario,
            mutation,
        )
    };
    subjects.iter().enumerate().map(build_call).collect()
}

/// The verdict on the isolation of a tool when the user named no other subject.
pub(super) fn explain_no_other_subject() -> Verdict {
    let reason = "no other user was tried. Give `--other-subject`, or name the tool in `--shared-tool` if every user may make this call";
    Verdict::unverified(reason).settled_by(Setting::OtherSubject)
}

/// A denial proves nothing of a subject that the provider does not know, such as a mistyped id.
pub(super) fn require_known(verdict: Verdict, subject: &str, is_known: bool) -> Verdict {
    if is_known || verdict.outcome() != hubspec_reports::Outcome::Pass {
        return verdict;
    }
    let reason = format!(
        "nothing shows that the provider knows {subject}: no authorization probe allows it, and no read gives it a result. \
         Give an `--other-subject` that has data of its own"
    );
    Verdict::unverified(reason).settled_by(Setting::OtherSubject)
}
