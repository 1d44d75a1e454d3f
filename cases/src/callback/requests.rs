//! The callbacks that a receiver is sent.

use bytes::Bytes;

use super::events::Event;
use super::rules;
use crate::live::endpoint::Rules;
use crate::live::path_variants;
use crate::live::request::{self, CaseRequest, Expectation, Sending, Variant};
use crate::signing::{RequestMutation, Scheme};

const APPROVAL_REPEATS: usize = 3;
pub(super) const REPEAT_CASE: &str = "same-job";
pub(super) const REPEATED: &str = "an accepted callback, signed and sent again";

pub(super) static RULES: Rules = Rules {
    accepts: &rules::ACCEPTS_VALID,
    unsigned: &rules::REJECTS_UNSIGNED,
    bad_signature: &rules::REJECTS_BAD_SIGNATURE,
    stale: &rules::REJECTS_STALE,
    binding: &rules::REJECTS_BAD_SIGNATURE,
    clean_rejection: &rules::CLEAN_REJECTION,
    no_leak: &rules::NO_LEAK,
    data_case: None,
    no_redirect: Some(&rules::NO_REDIRECT),
    deadline: None,
};

/// `has_own_body` says that the control is the user's callback, which names a job that may exist.
pub(super) fn build_requests(
    event: Event,
    path: &str,
    seed: u64,
    has_own_body: bool,
) -> Vec<CaseRequest> {
    let spaced = RequestMutation::CORRECT.edited(move |template| {
        let compact = event.generate_body("验证/é");
        template.request.body = String::from_utf8_lossy(&compact)
            .replace("\":", "\" : ")
            .into();
    });
    let expectation = if has_own_body {
        Expectation::Accept(Variant::Generated)
    } else {
        Expectation::Accept(Variant::Correct)
    };
    let description = "correctly signed, with spaces and non-ASCII text in its JSON";
    let other_body = RequestMutation::CORRECT
        .signed_for(move |template| template.request.body = event.generate_body("another"));
    let no_body = RequestMutation::CORRECT.signed_for(|template| template.request.body.clear());
    let path = path_variants::Path {
        sent: path,
        declared: "",
    };
    let mut all = request::bad_credentials(&RULES, Scheme::Callback, seed, true);
    all.extend([
        request::signed_for(&RULES, "other-body", "another body", other_body),
        request::signed_for(&RULES, "no-body", "no body", no_body),
        request::two_signatures(&RULES, Scheme::Callback),
        request::as_the_hub(&RULES),
        CaseRequest::new(
            RULES.accepts,
            "spaced-body",
            description,
            expectation,
            spaced.clone(),
        ),
        request::split_body(&RULES, spaced).expecting(expectation),
    ]);
    all.extend(request::inside_the_window(&RULES));
    all.extend(request::correct_requests(&RULES, true));
    all.extend(path_variants::build_requests(
        &RULES,
        &path,
        path_variants::Depth::ALL,
        |_| true,
    ));
    // An approval request with a correct signature may reach a real approver, even if it is stale.
    for request in all.iter_mut().filter(|_| event == Event::Approval) {
        if request.rule.id == RULES.stale.id {
            request.sending = Sending::Once;
        } else if request.expectation.must_be_accepted() && request.sending != Sending::Once {
            request.sending = Sending::Repeated(APPROVAL_REPEATS);
        }
    }
    all
}

/// The callback with this body, signed again.
pub(super) fn build_repeat(body: Bytes) -> CaseRequest {
    let mutation =
        RequestMutation::CORRECT.edited(move |template| template.request.body = body.clone());
    CaseRequest::new(
        &rules::REPEAT,
        REPEAT_CASE,
        REPEATED,
        Expectation::Scenario,
        mutation,
    )
}
