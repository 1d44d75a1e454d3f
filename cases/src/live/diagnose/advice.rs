//! Explains why a correct request was rejected: by a proven cause, or else by advice that fits the evidence.

use std::time::Duration;

use futures_util::future::join_all;
use http::{HeaderValue, header};
use hubspec_contract::signing_defects::SigningDefect;

use super::symptoms;
use crate::Verdict;
use crate::live::endpoint::Endpoint;
use crate::live::observed::Observed;
use crate::signing::invalid_credentials::Kind;
use crate::signing::search::{Found, Tried, find_signing_defect};
use crate::signing::{RequestMutation, Scheme};

/// The name under which BailingHub, which uses Node's `fetch`, makes its requests.
pub(crate) const HUB_CLIENT: &str = "node";
const BROWSER: &str = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0 Safari/537.36";
/// The advice for a correct request that is rejected only at times.
pub(crate) const INTERMITTENT_ADVICE: &str = "The same request is accepted at some times and rejected at others. Check that every worker and \
    backend has the same secret, the same code and the right time.";
/// How often a request is sent to tell a rule from chance.
pub(crate) const TRIES: usize = 3;
/// A search ends at a response that takes this long.
const MAX_SEARCH_LATENCY: Duration = Duration::from_secs(5);

/// A correct request that was rejected, and what a signature of zeros got.
pub(crate) struct Rejected<'a> {
    pub endpoint: &'a Endpoint<'a>,
    pub mutation: &'a RequestMutation,
    pub observed: &'a Observed,
    pub zero_signature_status: Option<u16>,
}

impl Rejected<'_> {
    /// Gives `failed` its cause, if the endpoint accepts the same request with a known signing defect in it.
    pub async fn diagnose(&self, failed: Verdict) -> Option<Verdict> {
        let send_with_defect = async |mutation: RequestMutation, defect| {
            self.send_with_defect(&mutation, defect).await
        };
        let found = match self.find_clock_skew().await {
            Some(found) => found,
            None => {
                find_signing_defect(&self.endpoint.template, self.mutation, send_with_defect)
                    .await?
            }
        };
        let explained = failed.defect("The target", found.defect, &found.detail);
        Some(explained.after_evidence(found.proof.exchange()))
    }

    /// The verdict on the request, if the endpoint accepts it at another time, or from a client with another name.
    pub async fn blame_circumstances(&self, failed: Verdict) -> Option<Verdict> {
        if self.count_acceptances(self.mutation.clone()).await > 0 {
            return Some(failed.fix(INTERMITTENT_ADVICE));
        }
        let title_case = self
            .mutation
            .clone()
            .edited(|template| template.request.has_title_case_headers = true);
        if self.count_acceptances(title_case).await == TRIES {
            let fix = "The same request is accepted with capitalised header names, and a hub sends them in lower \
                case. Look headers up without regard to case.";
            return Some(failed.cause("header-case", fix));
        }
        if self
            .count_acceptances(as_client(self.mutation.clone(), HUB_CLIENT))
            .await
            == TRIES
        {
            let error = Verdict::error("no verdict: a filter rejects hubspec by its User-Agent");
            let fix = "The same request is accepted under the hub's name. Add `--header 'User-Agent: node'`.";
            return Some(
                error
                    .cause("user-agent", fix)
                    .evidence([self.observed.exchange()]),
            );
        }
        let as_browser = self
            .count_acceptances(as_client(self.mutation.clone(), BROWSER))
            .await;
        (as_browser == TRIES).then(|| client_name_rejected(failed))
    }

    /// How many of [`TRIES`] such requests are accepted.
    async fn count_acceptances(&self, mutation: RequestMutation) -> usize {
        let responses = join_all((0..TRIES).map(|_| self.endpoint.send_control(&mutation))).await;
        let responses = responses.iter().flatten();
        responses
            .filter(|it| self.endpoint.acceptance.accepts(it))
            .count()
    }

    /// Gives `failed` the likeliest thing to check, where no cause could be shown.
    pub fn advise(&self, failed: Verdict) -> Verdict {
        if let Some(advice) =
            symptoms::advise_on_application_error(self.observed, self.zero_signature_status)
        {
            return failed.fix(advice);
        }
        let advice = match self.observed.status() {
            Some(404 | 405) => "Check the URL: this path and method may lead nowhere.",
            _ if self.endpoint.template.scheme == Scheme::Callback => {
                "Check that both sides hold the same key. For a callback that is the client's token, and not the \
                 provider's secret."
            }
            _ if self.endpoint.client.secret_was_accepted() => {
                "The secret is right, since other requests of this run were accepted. Check that this route \
                 verifies in the same way as those, and that it knows the subject (`--subject`)."
            }
            _ => {
                "Check that both sides hold the same secret. Then check what else the endpoint requires, such as \
                 a key id or the sender's address."
            }
        };
        let failed = failed.fix(format!(
            "No known signing defect explains the rejection. {advice}"
        ));
        symptoms::explain_interception(failed, self.observed)
    }

    async fn find_clock_skew(&self) -> Option<Found<Observed>> {
        // A `Date` has whole seconds, and takes time to arrive.
        let skew = self
            .observed
            .clock_skew
            .filter(|skew| skew.unsigned_abs() > 2)?;
        let dated = self
            .mutation
            .with_credentials(Kind::Age(skew - self.endpoint.template.clock_offset));
        let Tried::Accepted(proof) = self
            .send_with_defect(&dated, SigningDefect::ClockSkew)
            .await
        else {
            return None;
        };
        let side = if skew > 0 { "ahead of" } else { "behind" };
        Some(Found {
            defect: SigningDefect::ClockSkew,
            detail: format!(
                "has a clock {} s {side} this machine's",
                skew.unsigned_abs()
            ),
            proof,
        })
    }

    async fn send_with_defect(
        &self,
        mutation: &RequestMutation,
        defect: SigningDefect,
    ) -> Tried<Observed> {
        let Ok(response) = self.endpoint.send_control(mutation).await else {
            return Tried::GiveUp;
        };
        // A verifier may reject an old timestamp with a 403 of its own, after the signature has verified.
        let is_about_time = matches!(
            defect,
            SigningDefect::TimestampUnit | SigningDefect::ClockSkew
        );
        let is_own_error = self.endpoint.control_may_err
            && ![self.zero_signature_status, self.observed.status()].contains(&response.status())
            && matches!(
                (response.status(), is_about_time),
                (Some(404 | 422), _) | (Some(403), false)
            );
        if is_own_error || self.endpoint.acceptance.accepts(&response) {
            Tried::Accepted(response)
        } else if response.is_throttled() || response.elapsed > MAX_SEARCH_LATENCY {
            Tried::GiveUp
        } else {
            Tried::Rejected
        }
    }
}

/// The same request, from a client with this name.
pub(crate) fn as_client(mutation: RequestMutation, name: &'static str) -> RequestMutation {
    mutation.edited(move |template| {
        let name = HeaderValue::from_static(name);
        template.request.headers.insert(header::USER_AGENT, name);
    })
}

/// Blames a filter that rejects the hub by its name.
pub(crate) fn client_name_rejected(failed: Verdict) -> Verdict {
    failed.cause(
        "user-agent",
        "A filter rejects the client by its name, and BailingHub sends `User-Agent: node`. Exempt this path from \
         the filter: the signature already guards it.",
    )
}
