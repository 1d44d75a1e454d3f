//! The requests for one connector, which depend on its window, its keys and its input schema.

use std::time::Duration;

use hubspec_contract::kanyman::v2::Key;
use serde_json::Value;

use super::bad_requests::{self, LIMIT, RULES, edited, pad, respace};
use super::rules;
use super::settings::{Connector, MARGIN, inner_edge};
use crate::live::path_variants;
use crate::live::request::{self, CaseRequest, Expectation, Flaw, Variant};
use crate::signing::invalid_credentials::{InvalidCredentials, Kind};
use crate::signing::{RequestMutation, RequestTemplate, Scheme};
use crate::{CaseInfo, Verdict};

/// What the requests depend on.
#[derive(Default)]
pub(super) struct Terms {
    pub seed: u64,
    pub path: String,
    pub window: Duration,
    pub previous_key: Option<Key>,
    pub has_two_secrets: bool,
    pub widened_input: Option<Value>,
    /// A body with a character of several bytes that the connector accepts, if there is one.
    pub non_ascii: Option<RequestMutation>,
    pub rejects_spaces: bool,
}

#[derive(Default)]
pub(super) struct Plan {
    pub requests: Vec<CaseRequest>,
    /// The cases that are not sent, each with its verdict.
    pub left_out: Vec<(CaseInfo, Verdict)>,
}

impl Terms {
    pub fn from_connector(connector: &Connector) -> Self {
        let previous_key = connector.previous_key.clone();
        Self {
            seed: connector.seed,
            path: connector.url.path().to_owned(),
            window: connector.window,
            has_two_secrets: previous_key
                .as_ref()
                .is_some_and(|it| it.secret.expose() != connector.key.secret.expose()),
            previous_key,
            widened_input: connector.widened_input(),
            ..Self::default()
        }
    }
}

/// The probe with other white space in its JSON.
pub(super) fn spaced() -> RequestMutation {
    RequestMutation::CORRECT.edited(|template| respace(&mut template.request))
}

/// Ways to put a character of several bytes into the probe. A connector may reject any of them as invalid.
pub(super) fn non_ascii_bodies() -> [RequestMutation; 3] {
    let replacing = |from: &'static str, to: &'static str| {
        RequestMutation::CORRECT.edited(move |template: &mut RequestTemplate| {
            template.request.body = String::from_utf8_lossy(&template.request.body)
                .replacen(from, to, 1)
                .into();
        })
    };
    [
        replacing("ktc_", "ktc_é"),
        replacing("{", r#"{"note":"é","#),
        // Of two members with one name, parsers keep the last.
        replacing("{", r#"{"request_id":"é","#),
    ]
}

impl Plan {
    pub fn new(terms: &Terms) -> Self {
        let path = path_variants::Path {
            sent: &terms.path,
            declared: "",
        };
        let mut plan = Self::default();
        plan.add_correct(terms);
        plan.requests.extend(bad_requests::all(terms.seed));
        plan.requests.extend(bad_requests::oversize_in_transit());
        plan.add_oversize_in_bytes(terms);
        plan.requests
            .push(request::two_signatures(&RULES, Scheme::V2));
        plan.requests.extend(path_variants::build_requests(
            &RULES,
            &path,
            path_variants::Depth::ALL,
            |_| true,
        ));
        plan.add_window(terms.window);
        plan.add_previous_key(terms);
        let input = terms.widened_input.clone();
        let no_such_input = input
            .is_none()
            .then(|| Verdict::skip("the input schema forbids no property"));
        let widened = edited(
            &rules::CLOSED_INPUT,
            "unknown-property",
            "with an unknown property in its input",
            move |template| {
                let mut envelope: Value =
                    serde_json::from_slice(&template.request.body).unwrap_or_default();
                envelope["input"] = input.clone().unwrap_or_default();
                template.request.body = envelope.to_string().into();
            },
        );
        plan.add_unless(no_such_input, widened);
        plan
    }

    fn add_unless(&mut self, verdict: Option<Verdict>, request: CaseRequest) {
        match verdict {
            Some(verdict) => self.left_out.push((request.info(), verdict)),
            None => self.requests.push(request),
        }
    }

    fn add_correct(&mut self, terms: &Terms) {
        let description = "correctly signed, with spaces in its JSON";
        let spaced = CaseRequest::correct(RULES.accepts, "spaced-body", description, spaced());
        self.requests.push(
            spaced.with_fix("Hash the body's bytes as they arrived, before anything parses them."),
        );
        self.requests.push(request::split_body(
            &RULES,
            terms.non_ascii.clone().unwrap_or(RequestMutation::CORRECT),
        ));
        self.requests
            .extend(request::correct_requests(&RULES, true));
        let at_limit = edited(
            &rules::BODY_LIMIT,
            "at-limit",
            "with a body of 32,768 bytes",
            |it| pad(&mut it.request, LIMIT),
        );
        let fix = "Accept a body of up to 32,768 bytes, that one included. Check the limit of any proxy too.";
        let blocked = Verdict::blocked(
            RULES.accepts,
            "a small body with spaces in its JSON is rejected too",
        );
        self.add_unless(
            terms.rejects_spaces.then_some(blocked),
            at_limit
                .expecting(Expectation::Accept(Variant::Correct))
                .with_fix(fix),
        );
    }

    /// One character of two bytes makes a body of 32,769 bytes fit a limit that counts characters.
    fn add_oversize_in_bytes(&mut self, terms: &Terms) {
        let mutation = terms.non_ascii.clone().unwrap_or(RequestMutation::CORRECT);
        let request = CaseRequest::new(
            &rules::BODY_LIMIT,
            "over-non-ascii",
            "correctly signed, with 32,769 bytes in 32,768 characters",
            Expectation::Reject(Flaw::Oversize),
            mutation.edited(|it| pad(&mut it.request, LIMIT + 1)),
        );
        let only_ascii = terms
            .non_ascii
            .is_none()
            .then(|| Verdict::skip("the connector took no body that is not ASCII"));
        self.add_unless(
            only_ascii,
            request.with_fix("Count the body's bytes, before you decode it."),
        );
    }

    fn add_window(&mut self, window: Duration) {
        for request in bad_requests::a_day_off() {
            let is_inside = matches!(request.mutation.credentials, Kind::Age(age) if age.unsigned_abs() <= window.as_secs());
            let skip = Verdict::skip("--window is a day or more").withholding_certificate(
                "No stale timestamp was tried, since `--window` is a day or more.",
            );
            self.add_unless(is_inside.then_some(skip), request);
        }
        let (inside, outside) = (inner_edge(window), window.as_secs().cast_signed() + MARGIN);
        for (name, location, age, expectation) in [
            (
                "outside-old",
                "before the window",
                -outside,
                Expectation::Reject(Flaw::Other),
            ),
            (
                "outside-ahead",
                "after the window",
                outside,
                Expectation::Reject(Flaw::Other),
            ),
            (
                "inside-old",
                "inside the window's start",
                -inside,
                Expectation::Accept(Variant::Correct),
            ),
            (
                "inside-ahead",
                "inside the window's end",
                inside,
                Expectation::Accept(Variant::Correct),
            ),
        ] {
            let dated = InvalidCredentials::new(
                name,
                format!("correctly signed, 10 s {location}"),
                Kind::Age(age),
            );
            self.requests
                .push(CaseRequest::forged(&rules::WINDOW, &dated).expecting(expectation));
        }
    }

    fn add_previous_key(&mut self, terms: &Terms) {
        let missing = terms
            .previous_key
            .is_none()
            .then(|| Verdict::skip("no previous key was given: see `--previous-key-id`"));
        let alike =
            (!terms.has_two_secrets).then(|| Verdict::skip("both keys have the same secret"));
        let using = |name, how, takes_id: bool, takes_secret: bool| {
            let previous = terms.previous_key.clone();
            edited(&rules::PREVIOUS_KEY, name, how, move |template| {
                let Some(Key { id, secret }) = previous.clone() else {
                    return;
                };
                if takes_id {
                    template.key_id = id;
                }
                if takes_secret {
                    template.secret = secret;
                }
            })
        };
        let accepted = using("accepted", "with the previous key", true, true);
        self.add_unless(
            missing.clone(),
            accepted.expecting(Expectation::Accept(Variant::Correct)),
        );
        for mixed in [
            using(
                "under-current-id",
                "with the previous secret under the current id",
                false,
                true,
            ),
            using(
                "current-under-previous-id",
                "with the current secret under the previous id",
                true,
                false,
            ),
        ] {
            self.add_unless(missing.clone().or(alike.clone()), mixed);
        }
    }
}
