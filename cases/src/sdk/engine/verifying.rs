//! The cases that the three verifying rules share.
//!
//! A malformed request is a case of two rules. Its verifier's rule evaluates an acceptance, and `sdk.no-throw` a crash.

use hubspec_contract::Secret;

use super::acceptance::{accepts_the_control, is_accepted};
use super::case::{Cases, Sdk};
use super::known_defects::{BLANK_SECRET, NAN_TIMESTAMP, THROWS};
use super::verifier::{Verifier, VerifierResult};
use crate::signing::invalid_credentials::{self, InvalidCredentials, Kind};
use crate::signing::{RequestMutation, RequestTemplate, Scheme};
use crate::{CheckResult, Verdict};

const DAY: i64 = 86_400;

/// Adds the cases of one verifier.
pub struct VerifierCases<'a> {
    cases: &'a mut Cases,
    verifier: Verifier,
}

impl<'a> VerifierCases<'a> {
    /// Starts with the cases that every verifier gets: the control and the window.
    pub fn new(cases: &'a mut Cases, verifier: Verifier) -> Self {
        let (rule, noun) = (verifier.rule, verifier.noun);
        let sent = format!("a correctly signed {noun}");
        cases.add(rule, "accepts-correct", sent, move |sdk| {
            accepts_the_control(sdk, verifier)
        });
        let mut this = Self { cases, verifier };
        let with_zero = RequestMutation::CORRECT.with_leading_zero();
        this.accepts_signed(
            "leading-zero",
            "whose signature starts with 0",
            verifier.template(),
            with_zero,
        );
        for dated in [-290, 290].map(invalid_credentials::dated) {
            let sent = format!("a {noun}, {}", dated.description);
            this.cases.add(rule, format!("accepts-{}", dated.name), sent, async move |sdk| {
                let response = verifier.offer(&sdk, &verifier.template(), &RequestMutation::forged(dated.kind)).await?;
                let fix = "Accept a correct signature whose timestamp is less than 300 s from now, either way.";
                Ok(response.check(&VerifierResult::Valid, "a timestamp inside the window").fix(fix))
            });
        }
        this.rejects_all([-310, 310].map(invalid_credentials::dated));
        this.rejects_all([
            InvalidCredentials::new(
                "a-day-old",
                "correctly signed, a day in the past",
                Kind::Age(-DAY),
            ),
            InvalidCredentials::new(
                "a-day-ahead",
                "correctly signed, a day in the future",
                Kind::Age(DAY),
            ),
            InvalidCredentials::new(
                "timestamp-zero",
                "correctly signed, with the timestamp 0",
                Kind::Timestamp("0"),
            ),
        ]);
        this
    }

    /// Adds what both Bailing verifiers must reject, and the blank secret.
    pub fn add_bailing_rejections(&mut self, seed: u64) {
        let bare = Kind::Signature("{digits}");
        self.rejects_all([
            InvalidCredentials::new("unsigned", "with no timestamp or signature", Kind::Unsigned),
            InvalidCredentials::new("unprefixed", "with the right digits and no `sha256=`", bare),
        ]);
        self.rejects_all(invalid_credentials::bad_signatures(seed));
        self.rejects_all(invalid_credentials::rarer_signatures());
        self.rejects_all(invalid_credentials::wrong_labels());
        self.rejects_all(invalid_credentials::other_hashes(false));
        self.rejects_all(invalid_credentials::missing_headers());
        self.rejects_all(invalid_credentials::bad_timestamps());
        self.rejects_all(invalid_credentials::malformed_signatures());
        let earlier = RequestMutation::CORRECT.signed_for(|template| {
            let count = template
                .timestamp
                .as_ref()
                .and_then(|it| it.parse::<u64>().ok());
            template.timestamp = count.map(|count| (count - 5).to_string());
        });
        self.rejects(
            "changed-timestamp",
            "with its timestamp changed after signing",
            earlier,
        );
        let verifier = self.verifier;
        let sent = format!(
            "a {} signed with the empty secret, to a verifier whose secret is empty",
            verifier.noun
        );
        self.cases
            .add(verifier.rule, "blank-secret", sent, move |sdk| {
                rejects_under_a_blank_secret(sdk, verifier, &[Kind::CORRECT])
            });
        let sent = format!(
            "a {} with no signature, to a verifier whose secret is empty",
            verifier.noun
        );
        self.cases
            .add(verifier.rule, "blank-secret-unsigned", sent, move |sdk| {
                rejects_under_a_blank_secret(sdk, verifier, &[Kind::Unsigned, Kind::NoSignature])
            });
    }

    /// Adds the correct request that `change` makes of the plain one. The verifier holds that request's secret.
    pub fn accepts(
        &mut self,
        name: &str,
        description: &str,
        change: impl FnOnce(&mut RequestTemplate),
    ) {
        let mut template = self.verifier.template();
        change(&mut template);
        self.accepts_signed(name, description, template, RequestMutation::CORRECT);
    }

    /// Adds the plain request, with a signature that was made for what `change` makes of it.
    pub fn binds(&mut self, name: &str, change: fn(&mut RequestTemplate)) {
        let description = format!("with a signature made for {}", name.replace('-', " "));
        let mutation = RequestMutation::CORRECT.signed_for(change);
        self.rejects(&format!("signed-for-{name}"), &description, mutation);
    }

    /// Adds the bad request that `mutation` makes of the plain one.
    pub fn rejects(&mut self, name: &str, description: &str, mutation: RequestMutation) {
        let is_malformed = mutation.credentials.is_malformed();
        self.rejects_as(name, description, mutation, is_malformed);
    }

    /// Adds a bad request, which is also a case of `sdk.no-throw` if it `is_malformed`.
    pub fn rejects_as(
        &mut self,
        name: &str,
        description: &str,
        mutation: RequestMutation,
        is_malformed: bool,
    ) {
        let verifier = self.verifier;
        let sent = format!("a {}, {description}", verifier.noun);
        let bad = BadRequest {
            verifier,
            mutation,
            description: sent.clone(),
            is_malformed,
        };
        if is_malformed {
            let ((rule, prefix), same) = (verifier.no_throw, bad.clone());
            self.cases
                .add(rule, format!("{prefix}-{name}"), &sent, |sdk| {
                    same.causes_no_crash(sdk)
                });
        }
        self.cases
            .add(verifier.rule, format!("rejects-{name}"), sent, |sdk| {
                bad.gets_a_rejection(sdk)
            });
    }

    fn rejects_all(&mut self, credential_rows: impl IntoIterator<Item = InvalidCredentials>) {
        for credentials in credential_rows {
            let mutation = RequestMutation::forged(credentials.kind);
            self.rejects(
                case_name(&credentials.name),
                &credentials.description,
                mutation,
            );
        }
    }

    fn accepts_signed(
        &mut self,
        name: &str,
        description: &str,
        template: RequestTemplate,
        mutation: RequestMutation,
    ) {
        let verifier = self.verifier;
        let sent = format!("a correctly signed {} {description}", verifier.noun);
        let name = format!("accepts-{name}");
        self.cases
            .add(verifier.rule, name, sent.clone(), async move |sdk| {
                is_accepted(&sdk, verifier, &template, &mutation, &sent).await
            });
    }
}

/// Gives the SDK case's name for a request of the shared tables, whose own names lean on their live rules.
pub fn case_name(shared: &str) -> &str {
    match shared {
        "no-headers" => "unsigned",
        "byte-after" => "extra-digits",
        "unknown" => "unknown-key",
        "extended" => "extended-key",
        "unknown-empty-secret" => "unknown-key-empty-secret",
        "no-body-sha256" => "no-hash",
        "other-body" => "changed-body",
        "other-hash" => "changed-hash",
        "changed-nonce" => "signed-for-another-nonce",
        "changed-body-and-hash" => "signed-for-another-body",
        "other-path" => "signed-for-another-path",
        "other-method" => "signed-for-another-method",
        "over-declared" => "32769-bytes",
        other => other,
    }
}

#[derive(Clone)]
struct BadRequest {
    verifier: Verifier,
    mutation: RequestMutation,
    description: String,
    is_malformed: bool,
}

impl BadRequest {
    async fn gets_a_rejection(self, sdk: Sdk) -> CheckResult {
        let verifier = self.verifier;
        let response = verifier
            .offer(&sdk, &verifier.template(), &self.mutation)
            .await?;
        if let (VerifierResult::Crash(message), true) = (&response, self.is_malformed) {
            let reason = format!("the SDK throws: {message}");
            return Ok(Verdict::blocked(verifier.no_throw.0, reason));
        }
        let (Ok(verdict) | Err(verdict)) = verifier
            .evaluate_rejection(&sdk, &response, &self.description)
            .await;
        let is_text = matches!(self.mutation.credentials, Kind::Timestamp(text) if text.starts_with(char::is_alphabetic));
        if response != VerifierResult::Valid || !is_text || verifier.scheme == Scheme::V2 {
            return Ok(verdict);
        }
        let checks_numbers = !verifier
            .accepts(&sdk, &RequestMutation::forged(Kind::Age(-DAY)))
            .await?;
        Ok(NAN_TIMESTAMP.explain(verdict, checks_numbers))
    }

    async fn causes_no_crash(self, sdk: Sdk) -> CheckResult {
        let verifier = self.verifier;
        let response = verifier
            .offer(&sdk, &verifier.template(), &self.mutation)
            .await?;
        if response == VerifierResult::Valid {
            let reason = "the SDK accepts this, so it has no rejection to evaluate";
            return Ok(Verdict::blocked(verifier.rule, reason));
        }
        let (Ok(verdict) | Err(verdict)) = verifier
            .evaluate_rejection(&sdk, &response, &self.description)
            .await;
        // These are the exceptions of Python's `int` and `hmac.compare_digest`.
        let from_python =
            |message: &str| message.contains("int()") || message.contains("non-ASCII characters");
        Ok(THROWS.explain(
            verdict,
            matches!(&response, VerifierResult::Crash(message) if from_python(message)),
        ))
    }
}

/// An SDK may throw here, since a blank secret is its user's mistake and not a sender's.
async fn rejects_under_a_blank_secret(
    sdk: Sdk,
    verifier: Verifier,
    credentials: &[Kind],
) -> CheckResult {
    let mut template = verifier.template();
    template.secret = Secret::new("");
    for &kind in credentials {
        let response = verifier
            .offer(&sdk, &template, &RequestMutation::forged(kind))
            .await?;
        if response == VerifierResult::Valid {
            let verdict = response
                .check(&VerifierResult::Invalid, "any request under a blank secret")
                .only_warn_because("a blank secret is also a mistake of the SDK's user")
                .fix("Reject every request while the secret is blank. A missing setting must not turn the check off.");
            return Ok(BLANK_SECRET.explain(verdict, !kind.is_malformed()));
        }
    }
    verifier.require_control(&sdk).await?;
    Ok(Verdict::pass("no acceptance under a blank secret", "none"))
}
