//! The cases that a list of requests gives rise to, and the verdict on each.

mod acceptance;
mod exposure;
mod leaks;
mod rejection;

use hubspec_contract::Secret;

use super::access::SubjectResult;
use super::context::{CaseResponse, EndpointContext};
use super::diagnose::symptoms;
use super::endpoint::Rules;
use super::request::{CaseRequest, Expectation};
use super::results::Results;
use crate::{CaseInfo, CheckResult, Verdict};

const SECRET_CASE: &str = "secret";
const SIGNATURE_CASE: &str = "signature";

/// The case of each request, a clean-rejection case for each that is malformed, and the searches for leaks.
pub(crate) fn list_cases(rules: &Rules, requests: &[CaseRequest]) -> Vec<CaseInfo> {
    let own = requests.iter().map(CaseRequest::info);
    let malformed = requests.iter().filter(|request| request.is_malformed);
    let clean = malformed.map(|request| CaseInfo::new(rules.clean_rejection, &request.name));
    own.chain(clean).chain(list_leak_cases(rules)).collect()
}

/// The requests that the selected cases need. `all_bad` asks for every bad one, as a search for leaks does.
pub(crate) fn select_requests(
    rules: &Rules,
    mut requests: Vec<CaseRequest>,
    results: &mut Results<'_>,
    all_bad: bool,
) -> Vec<CaseRequest> {
    let all_bad = all_bad || results.selects_any(&list_leak_cases(rules));
    let is_selected = |request: &CaseRequest| {
        results.selects(request.rule, &request.name)
            || (request.is_malformed && results.selects(rules.clean_rejection, &request.name))
    };
    let any_bad = requests
        .iter()
        .any(|it| !it.expectation.must_be_accepted() && is_selected(it));
    let count = requests.len();
    requests.retain(|it| {
        is_selected(it)
            || (all_bad && it.expectation.must_be_rejected())
            || (any_bad && it.expectation.is_root_cause())
    });
    results.is_filtered |= requests.len() < count;
    requests
}

fn list_leak_cases(rules: &Rules) -> Vec<CaseInfo> {
    let names = rules
        .data_case
        .into_iter()
        .chain([SECRET_CASE, SIGNATURE_CASE]);
    names
        .map(|name| CaseInfo::new(rules.no_leak, name))
        .collect()
}

impl EndpointContext<'_> {
    /// Evaluates every response but those of a scenario. No rejection may hold `secrets` or the `subject`'s data.
    pub async fn evaluate(
        &self,
        subject: Option<&SubjectResult<'_>>,
        secrets: &[Secret],
        results: &mut Results<'_>,
    ) {
        let rules = self.endpoint.rules;
        for response in &self.responses {
            let request = &response.request;
            let result = match request.expectation {
                Expectation::Scenario => continue,
                Expectation::Accept(_) => {
                    Box::pin(acceptance::check_accepted(self, response)).await
                }
                Expectation::Reject(_) => rejection::check_rejected(self, response),
                Expectation::NoData => {
                    Box::pin(exposure::check_no_data(self, response, subject)).await
                }
                Expectation::NoSuccess => exposure::check_no_success(self, response),
                Expectation::NoCrash => rejection::check_no_crash(self, response),
            };
            results.add(request.rule, &request.name, result);
            if request.is_malformed {
                results.add(
                    rules.clean_rejection,
                    &request.name,
                    rejection::check_no_crash(self, response),
                );
            }
        }
        if let Some(name) = rules.data_case {
            results.add(rules.no_leak, name, leaks::search_data(self, subject).await);
        }
        results.add(
            rules.no_leak,
            SECRET_CASE,
            leaks::search_secrets(self, secrets).await,
        );
        results.add(
            rules.no_leak,
            SIGNATURE_CASE,
            leaks::search_signature(self).await,
        );
    }

    /// Checks that one bad request was rejected.
    pub fn evaluate_rejection(&self, response: &CaseResponse) -> CheckResult {
        rejection::check_rejected(self, response)
    }

    /// Checks that no response is a redirect, other variants of the path aside.
    pub fn evaluate_redirects(&self) -> CheckResult {
        const EXPECTED: &str = "no 3xx";
        let control = self
            .control
            .response
            .iter()
            .map(|it| (super::control::CORRECTLY_SIGNED, it));
        let others = self
            .responses
            .iter()
            .filter(|it| it.request.expectation != Expectation::NoData);
        let others =
            others.filter_map(|it| Some((&*it.request.description, it.observed.as_ref().ok()?)));
        let all: Vec<_> = control.chain(others).collect();
        let redirect = all.iter().position(|(_, observed)| observed.is_redirect());
        // A ban may redirect to a page of its own, so only the first request's redirect needs no control.
        if redirect != Some(0) {
            self.require_all_confirmed()?;
        }
        Ok(match redirect.map(|at| all[at]) {
            Some((description, observed)) => {
                symptoms::check(observed, false, EXPECTED, description)
            }
            None => Verdict::pass(EXPECTED, format!("none among {} responses", all.len())),
        })
    }
}
