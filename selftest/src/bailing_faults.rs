//! The faults of a signature check that Bailing's catalogs, tools and callback receivers have alike.

use crate::Expectation;
use crate::live::{Handler, html, when_else};
use crate::verifier::{Accepts, BAD_AGE_CHECKS, BAD_COMPARISONS, BAD_LABEL_CHECKS, CRASHES, Step};

/// The ids of one suite's rules.
pub(crate) struct RuleIds {
    pub unsigned: &'static str,
    pub bad_signature: &'static str,
    pub stale: &'static str,
    pub clean_rejection: &'static str,
    /// The rule of a signature that was made for another request, where that is one of its own.
    pub binding: &'static [&'static str],
}

/// Each fault's name, what it breaks, and its handler. `verifier` makes a handler of a check.
pub(crate) fn all(
    rules: &RuleIds,
    verifier: fn(Accepts) -> Handler,
) -> Vec<(&'static str, Expectation, Handler)> {
    let unsigned: [(_, Accepts); 2] = [
        ("signature-is-optional", |it| {
            it.passes_with(Step::Signature, !it.is_signed || it.holds(Step::Signature))
        }),
        ("checks-only-when-signed", |it| !it.is_signed || it.passes()),
    ];
    // A verifier that takes nearly any signature takes those made for other requests too.
    let any_signature: [(_, Accepts); 2] = [
        ("checks-only-the-timestamp", |it| it.holds(Step::Age)),
        ("refuses-only-zeros", |it| {
            it.passes_comparing(|sent, _| sent.len() > 7 && sent[7..].contains(['1', 'a']))
        }),
    ];
    let no_timestamp: [(_, Accepts); 1] = [("timestamp-is-optional", |it| {
        it.passes_with(Step::Age, it.timestamp.is_empty() || it.holds(Step::Age))
    })];
    let breaks = Expectation::breaks;
    let groups: [(&[_], _); 6] = [
        (&unsigned, breaks(rules.unsigned)),
        (
            &any_signature,
            breaks(rules.bad_signature).explaining(rules.binding),
        ),
        (&no_timestamp, breaks(rules.bad_signature)),
        (&BAD_COMPARISONS, breaks(rules.bad_signature)),
        (&BAD_LABEL_CHECKS, breaks(rules.bad_signature)),
        (&BAD_AGE_CHECKS, breaks(rules.stale)),
    ];
    let mut all = Vec::new();
    for (faults, expectation) in groups {
        all.extend(
            faults
                .iter()
                .map(|(name, accepts)| (*name, expectation.clone(), verifier(*accepts))),
        );
    }
    for (name, throws) in CRASHES {
        all.push((
            name,
            breaks(rules.clean_rejection),
            when_else(throws, html(500, "Oops"), verifier(|it| it.passes())),
        ));
    }
    all
}
