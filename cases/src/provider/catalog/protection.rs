//! Checks that only a holder of the secret can read the catalog.

use hubspec_contract::bailing::catalog::Catalog;
use hubspec_contract::bailing::probe::Negative;
use hubspec_reports::SecretFinder;

use super::refresh::{RULES, Refresh};
use crate::Verdict;
use crate::live::context::EndpointContext;
use crate::live::diagnose::symptoms;
use crate::live::observed::Observed;
use crate::live::path_variants;
use crate::live::request::{self, CaseRequest, Expectation, Flaw, Sending};
use crate::signing::invalid_credentials::Kind;
use crate::signing::{RequestMutation, Scheme};

/// A catalog this large is not searched for as a whole. Its declarations still are.
const MAX_WHOLE_BYTES: usize = 256 * 1024;
const DECLARATION: &str = "x-agent-capability";

/// The requests for a catalog at `path`. `is_safe` says whether another variant of it may be sent.
pub(super) fn requests(path: &str, seed: u64, is_safe: impl Fn(&str) -> bool) -> Vec<CaseRequest> {
    let mut all = request::bad_credentials(&RULES, Scheme::Call, seed, true);
    for request in &mut all {
        request.needs_hub_rejection = matches!(
            request.expectation,
            Expectation::Reject(Flaw::Unsigned) | Expectation::Reject(Flaw::ZeroSignature)
        );
    }
    let unsigned = RequestMutation::forged(Kind::Unsigned);
    let description = "unsigned, right after a signed request";
    all.push(CaseRequest {
        needs_hub_rejection: true,
        is_malformed: false,
        sending: Sending::AfterControl,
        ..CaseRequest::new(
            RULES.unsigned,
            "after-signed",
            description,
            Expectation::Reject(Flaw::Other),
            unsigned,
        )
    });
    let with_query = RequestMutation::CORRECT.edited(|template| {
        if template.request.url.query().is_none() {
            template.add_query();
        }
    });
    all.extend(request::other_targets(&RULES, with_query));
    all.push(request::two_signatures(&RULES, Scheme::Call));
    let path = path_variants::Path {
        sent: path,
        declared: path,
    };
    all.extend(path_variants::build_requests(
        &RULES,
        &path,
        path_variants::Depth::ALL,
        is_safe,
    ));
    all.push(path_variants::build_head_request(&RULES));
    all.extend(request::correct_requests(&RULES, true));
    all
}

/// Evaluates the hub's two negatives by what they got in the refresh, where that is worse than what they got later.
pub(super) fn prefer_refresh(context: &mut EndpointContext<'_>, refresh: &Refresh) {
    for (request, first) in &refresh.negatives {
        let mut responses = context.responses.iter_mut();
        let Some(response) = responses.find(|it| it.request.expectation == request.expectation)
        else {
            continue;
        };
        let was_rejected = Negative::from_status(first.status()) == Negative::Refused;
        let is_rejected_now = response.observed.as_ref().is_ok_and(Observed::is_rejection);
        if is_rejected_now && (first.is_crash() || first.is_unreachable()) {
            let reason = format!(
                "no verdict: the request first got {}, and was rejected when it was sent again. A hub does not \
                 send it again, so its refresh would have failed",
                first.summary()
            );
            let error = symptoms::unavailable(Verdict::error(reason), first);
            response.observed = Err(first.attach(error, &request.description));
        } else if !was_rejected || response.observed.is_err() {
            response.observed = Ok(first.clone());
        }
    }
}

/// Recognises the catalog in a response: as it is, encoded, or written again inside an error, a page or a header.
pub(in crate::provider) fn build_catalog_finder(
    refresh: &Refresh,
) -> impl Fn(&Observed) -> bool + Sync {
    let whole = Some(refresh.primary.body().trim_ascii())
        .filter(|body| refresh.catalog().is_ok() && body.len() <= MAX_WHOLE_BYTES);
    let finder = SecretFinder::new(whole.map(|body| ("", body)));
    let declaration = SecretFinder::new([("", DECLARATION)]);
    move |observed| {
        let bytes = observed.join_response();
        let text = String::from_utf8_lossy(&bytes);
        let is_marked =
            text.contains(DECLARATION) || (text.contains("openapi") && text.contains("paths"));
        let quotes = |catalog: &Catalog| {
            let names = catalog
                .tools()
                .iter()
                .flat_map(|tool| [&*tool.name, &tool.scope]);
            let paths = catalog.operations().map(|operation| operation.path());
            names
                .chain(paths)
                .any(|word| word.len() > 1 && text.contains(word))
        };
        let is_written_out = is_marked
            && (Catalog::parse(observed.body()).is_ok() || refresh.catalog().is_ok_and(quotes));
        let is_encoded = !is_marked && declaration.find(&bytes).is_some();
        is_written_out || is_encoded || finder.find(&bytes).is_some()
    }
}
