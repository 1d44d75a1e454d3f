//! The requests of an endpoint's cases, and the ones that every kind of endpoint gets.

use http::HeaderValue;

use super::diagnose::advice::{HUB_CLIENT, INTERMITTENT_ADVICE, as_client};
use super::endpoint::Rules;
use crate::signing::invalid_credentials::{self, InvalidCredentials, Kind};
use crate::signing::{Digits, RequestMutation, Scheme};
use crate::{CaseInfo, Rule};

/// With this many tries, a fault in one of four workers goes unseen in under 1 run of 100.
pub(crate) const TRIES_FOR_FOUR_WORKERS: usize = 17;
/// The name of the case of [`as_the_hub`].
pub(crate) const AS_THE_HUB: &str = "as-the-hub";

/// What one case sends.
#[derive(Clone)]
pub(crate) struct CaseRequest {
    pub rule: &'static Rule,
    pub name: String,
    /// Follows the request's line in a report.
    pub description: String,
    pub mutation: RequestMutation,
    pub expectation: Expectation,
    pub sending: Sending,
    /// Careless parsing may throw on it, so it is also a case of the clean-rejection rule.
    pub is_malformed: bool,
    /// Only 401, 403 and 404 reject it, as in a hub's probe table.
    pub needs_hub_rejection: bool,
    /// A more exact fix than the rule's own.
    pub fix: Option<&'static str>,
    /// For a path variant, the same request to a route that does not exist, if that is safe to send.
    pub unknown_route: Option<RequestMutation>,
}

/// What a conforming endpoint does with a request. The engine evaluates the response by this alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Expectation {
    Accept(Variant),
    Reject(Flaw),
    /// An unsigned request that a verifier may overlook gets none of the endpoint's data.
    NoData,
    /// An unsigned HEAD gets no 2xx.
    NoSuccess,
    /// The request may be accepted or rejected, and gets no 5xx.
    NoCrash,
    /// The request is correctly signed, and its scenario evaluates the response.
    Scenario,
}

/// How a request that must be accepted differs from the control.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variant {
    Correct,
    /// It has BailingHub's `User-Agent`.
    AsTheHub,
    /// hubspec chose its arguments, so the application may reject it once its signature has verified.
    Generated,
}

/// Why a request must be rejected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    /// It has none of the signature's headers.
    Unsigned,
    ZeroSignature,
    OtherSecret,
    /// It lacks just the signature.
    NoSignature,
    /// Its signature was made for another request.
    Binding,
    /// Its body is too large, so a web server may drop the connection.
    Oversize,
    /// Its body is too large once it is inflated.
    Compressed,
    /// It has a method that a web server may not know.
    OtherMethod,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sending {
    Once,
    /// Right after a correct request, which a cache may keep.
    AfterControl,
    /// This many times, each on a new connection, so that every worker gets it.
    Repeated(usize),
    /// This many times at the same moment. One of them may be accepted.
    Raced(usize),
}

impl CaseRequest {
    pub fn new(
        rule: &'static Rule,
        name: &str,
        description: &str,
        expectation: Expectation,
        mutation: RequestMutation,
    ) -> Self {
        Self {
            rule,
            name: name.to_owned(),
            description: description.to_owned(),
            is_malformed: expectation.must_be_rejected()
                && mutation.credentials.is_malformed()
                && expectation != Expectation::Reject(Flaw::Unsigned),
            mutation,
            expectation,
            sending: Sending::Once,
            needs_hub_rejection: false,
            fix: None,
            unknown_route: None,
        }
    }

    /// The request with these bad credentials.
    pub fn forged(rule: &'static Rule, credentials: &InvalidCredentials) -> Self {
        let expectation = match credentials.kind {
            Kind::Unsigned => Expectation::Reject(Flaw::Unsigned),
            Kind::Zeros => Expectation::Reject(Flaw::ZeroSignature),
            Kind::Secret(secret) if !secret.is_empty() => Expectation::Reject(Flaw::OtherSecret),
            Kind::NoSignature => Expectation::Reject(Flaw::NoSignature),
            _ => Expectation::Reject(Flaw::Other),
        };
        let mutation = RequestMutation::forged(credentials.kind);
        let request = Self::new(
            rule,
            &credentials.name,
            &credentials.description,
            expectation,
            mutation,
        );
        // One worker may have started without its secret.
        match credentials.stands_for_a_check || matches!(credentials.kind, Kind::Secret("")) {
            true => request.for_each_worker(),
            false => request,
        }
    }

    /// A request that must be accepted.
    pub fn correct(
        rule: &'static Rule,
        name: &str,
        description: &str,
        mutation: RequestMutation,
    ) -> Self {
        Self::new(
            rule,
            name,
            description,
            Expectation::Accept(Variant::Correct),
            mutation,
        )
    }

    pub fn expecting(self, expectation: Expectation) -> Self {
        Self {
            expectation,
            ..self
        }
    }

    pub fn sent(self, sending: Sending) -> Self {
        Self { sending, ..self }
    }

    pub fn for_each_worker(self) -> Self {
        self.sent(Sending::Repeated(TRIES_FOR_FOUR_WORKERS))
    }

    pub fn with_fix(self, fix: &'static str) -> Self {
        Self {
            fix: Some(fix),
            ..self
        }
    }

    pub fn info(&self) -> CaseInfo {
        CaseInfo::new(self.rule, &self.name)
    }
}

impl Expectation {
    pub fn must_be_rejected(self) -> bool {
        matches!(self, Self::Reject(_))
    }

    pub fn must_be_accepted(self) -> bool {
        matches!(self, Self::Accept(_))
    }

    /// Whether the acceptance of this request explains the acceptance of others.
    pub fn is_root_cause(self) -> bool {
        matches!(
            self,
            Self::Reject(Flaw::Unsigned | Flaw::ZeroSignature | Flaw::OtherSecret)
        )
    }
}

/// The request with no signature headers.
pub(crate) fn unsigned(rules: &Rules) -> CaseRequest {
    let credentials = InvalidCredentials::new(
        "no-headers",
        "with none of the signature's headers",
        Kind::Unsigned,
    );
    CaseRequest::forged(rules.unsigned, &credentials).for_each_worker()
}

pub(crate) fn zeros(rules: &Rules) -> CaseRequest {
    CaseRequest::forged(rules.bad_signature, &invalid_credentials::zeros())
}

/// The bad signatures and timestamps of `scheme`. `in_depth` adds those that a target gets on one endpoint only.
pub(crate) fn bad_credentials(
    rules: &Rules,
    scheme: Scheme,
    seed: u64,
    in_depth: bool,
) -> Vec<CaseRequest> {
    let mut signatures = invalid_credentials::bad_signatures(seed);
    signatures.extend(invalid_credentials::other_hashes(scheme == Scheme::V2));
    signatures.extend(invalid_credentials::malformed_signatures());
    let mut timestamps = invalid_credentials::bad_timestamps();
    if in_depth {
        signatures.extend(invalid_credentials::rarer_signatures());
    }
    // v2 has no label. It has five headers and a window of its own, so its suite lists those requests.
    if scheme != Scheme::V2 {
        signatures.extend(invalid_credentials::wrong_labels());
        signatures.extend(invalid_credentials::missing_headers());
        timestamps.splice(..0, [-310, 310].map(invalid_credentials::dated));
    }
    let of_signature = |credentials: &InvalidCredentials| match credentials.kind {
        Kind::NoSignature => CaseRequest::forged(rules.unsigned, credentials),
        _ => CaseRequest::forged(rules.bad_signature, credentials),
    };
    let mut all = vec![unsigned(rules)];
    all.extend(signatures.iter().map(of_signature));
    all.extend(
        timestamps
            .iter()
            .map(|it| CaseRequest::forged(rules.stale, it)),
    );
    all
}

/// The mutation of `first`'s request, with a signature of zeros in a second header.
pub(crate) fn with_second_signature(scheme: Scheme, first: Kind) -> RequestMutation {
    let zeros = format!("{}{:064}", scheme.label(), 0);
    RequestMutation::forged(first).after_signing(move |request| {
        if let Ok(zeros) = HeaderValue::from_str(&zeros) {
            request.headers.append(scheme.signature_header(), zeros);
        }
    })
}

pub(crate) fn two_signatures(rules: &Rules, scheme: Scheme) -> CaseRequest {
    let mutation = with_second_signature(scheme, Kind::CORRECT);
    let description = "with a correct signature, and a wrong one in a second header";
    CaseRequest::new(rules.clean_rejection, "two-signatures", description, Expectation::NoCrash, mutation)
        .with_fix("A header may come twice, and a framework then gives a list. Respond with 401 unless there is one value.")
}

/// Correct requests that only some verifiers reject. `in_depth` adds those that a target gets on one endpoint only.
pub(crate) fn correct_requests(rules: &Rules, in_depth: bool) -> Vec<CaseRequest> {
    let with_digits = |name, how, digits| {
        let description = format!("with a correct signature that {how}");
        CaseRequest::correct(
            rules.accepts,
            name,
            &description,
            RequestMutation::CORRECT.with_digits(digits),
        )
        .with_fix(
            "Compare all 64 digits as text. Take the label off as a prefix, and trim nothing.",
        )
    };
    let mut all = vec![with_digits(
        "leading-zero",
        "starts with 0",
        Digits::LeadingZero,
    )];
    if in_depth {
        let repeated = CaseRequest::correct(
            rules.accepts,
            "repeated",
            "correctly signed, many times",
            RequestMutation::CORRECT,
        );
        all.extend([
            with_digits(
                "leading-like-the-label",
                "starts with a, 2, 5 or 6",
                Digits::LeadingLikeTheLabel,
            ),
            with_digits("trailing-zero", "ends with 0", Digits::TrailingZero),
            repeated
                .sent(Sending::Repeated(TRIES_FOR_FOUR_WORKERS + 3))
                .with_fix(INTERMITTENT_ADVICE),
        ]);
    }
    all
}

/// The correct request, from the client that BailingHub uses.
pub(crate) fn as_the_hub(rules: &Rules) -> CaseRequest {
    let description = "correctly signed, with BailingHub's `User-Agent`";
    let mutation = as_client(RequestMutation::CORRECT, HUB_CLIENT);
    CaseRequest::new(
        rules.accepts,
        AS_THE_HUB,
        description,
        Expectation::Accept(Variant::AsTheHub),
        mutation,
    )
}

/// Correct requests from 10 s inside each edge of Bailing's window.
pub(crate) fn inside_the_window(rules: &Rules) -> [CaseRequest; 2] {
    [-290, 290].map(invalid_credentials::dated).map(|it| {
        CaseRequest::correct(
            rules.accepts,
            &it.name,
            &it.description,
            RequestMutation::forged(it.kind),
        )
        .with_fix("Accept a timestamp that is less than 300 s away, in the past or in the future.")
    })
}

/// A correct request whose body, as `mutation` makes it, arrives in two pieces.
pub(crate) fn split_body(rules: &Rules, mutation: RequestMutation) -> CaseRequest {
    let description = "correctly signed, with a body that arrives in two pieces";
    let mutation = mutation.edited(|template| template.split_body());
    CaseRequest::correct(rules.accepts, "split-body", description, mutation).with_fix(
        "Read the whole body as bytes, and hash those. A piece may end inside a character, so do not decode each \
         piece into text.",
    )
}

/// Signatures made for another path or query. `with_query` gives the request a query.
pub(crate) fn other_targets(rules: &Rules, with_query: RequestMutation) -> [CaseRequest; 3] {
    let other_path = RequestMutation::CORRECT.signed_for(|template| {
        let path = format!("{}/hubspec-other", template.prefix);
        template.request.url.set_path(&path);
    });
    let other_query = RequestMutation::CORRECT.signed_for(|template| template.add_query());
    let no_query = with_query.signed_for(|template| template.request.url.set_query(None));
    [
        signed_for(rules, "other-path", "another path", other_path),
        signed_for(
            rules,
            "other-query",
            "one more query parameter",
            other_query,
        ),
        signed_for(rules, "no-query", "the path without its query", no_query).for_each_worker(),
    ]
}

/// The correct request, with a signature that `mutation` makes for `what`.
pub(crate) fn signed_for(
    rules: &Rules,
    name: &str,
    what: &str,
    mutation: RequestMutation,
) -> CaseRequest {
    let description = format!("signed for {what}");
    CaseRequest::new(
        rules.binding,
        name,
        &description,
        Expectation::Reject(Flaw::Binding),
        mutation,
    )
}

/// `name` for the first of several cases of one kind, and `name-2` for the second.
pub(crate) fn number_case(name: &str, index: usize) -> String {
    match index {
        0 => name.to_owned(),
        _ => format!("{name}-{}", index + 1),
    }
}
