//! Checks a write in five steps: invalid requests, other callers, the correct call, its repeat, and its key unsigned.
//! The state is read after each step.

use http::HeaderValue;
use hubspec_contract::bailing::call::IDEMPOTENCY_HEADER;
use hubspec_contract::digest::sha256_hex;
use hubspec_wire::Limits;

use super::survey::Survey;
use super::write_effects::{self, Effects};
use super::write_subjects::{self, SubjectCall};
use super::{callers, output};
use crate::Verdict;
use crate::live::access::SubjectResult;
use crate::live::client::{Retry, SendOptions};
use crate::live::context::{CaseResponse, EndpointContext};
use crate::live::control::{CORRECTLY_SIGNED, Control, ControlResult, MissingControl};
use crate::live::diagnose::symptoms;
use crate::live::evaluate;
use crate::live::observed::Observed;
use crate::live::request::{CaseRequest, Expectation, Flaw};
use crate::live::results::Results;
use crate::live::state::{State, StateChange};
use crate::provider::endpoint::{PLAIN_CASE, RULES, ToolEndpoint};
use crate::provider::plan::CallPlan;
use crate::provider::requests;
use crate::provider::rules::{ACCEPTS_VALID, DENIED_NO_EFFECT, IDEMPOTENT, ISOLATES_SUBJECTS};
use crate::signing::RequestMutation;
use crate::signing::invalid_credentials::Kind;

pub(in crate::provider) use super::write_effects::{DENIED_CASE, REPEAT_CASE};

pub(in crate::provider) const STORED_KEY_CASE: &str = "stored-key";
const QUEUED_EFFECT_WAIT: std::time::Duration = std::time::Duration::from_secs(1);
/// This many different invalid requests get one unusual denial only under a ban.
const MIN_BANNED_REQUESTS: usize = 5;

struct WriteScenario<'s, 'a> {
    plan: &'a CallPlan<'a>,
    survey: &'s Survey,
    tool: &'a ToolEndpoint<'a>,
    context: EndpointContext<'a>,
    state: &'s mut State<'a>,
    arguments: Vec<String>,
    effects: Effects,
    /// The verdict on the requests that are left, once one may have taken effect.
    stop: Option<Verdict>,
}

pub(in crate::provider) async fn check_write<'a>(
    plan: &'a CallPlan<'a>,
    survey: &Survey,
    tool: &'a ToolEndpoint<'a>,
    state: &mut State<'a>,
    results: &mut Results<'_>,
) {
    let control = ControlResult::unsent(Verdict::skip("not sent"));
    let mut context = EndpointContext::new(tool.build_endpoint(plan.provider), control);
    context.is_write = true;
    let stop = plan.provider.client.check_alive().await.err();
    let mut scenario = WriteScenario {
        plan,
        survey,
        tool,
        context,
        state,
        arguments: tool.list_arguments(),
        effects: Effects::default(),
        stop,
    };
    let invalid_requests =
        evaluate::select_requests(&RULES, requests::build_requests(plan, tool), results, true);
    Box::pin(scenario.send_invalid_requests(invalid_requests)).await;
    let subject_calls = Box::pin(scenario.send_subject_calls(results)).await;
    Box::pin(scenario.require_no_queued_effect(&subject_calls)).await;
    Box::pin(scenario.send_correct_calls(results)).await;
    Box::pin(scenario.evaluate(&subject_calls, results)).await;
}

impl<'a> WriteScenario<'_, 'a> {
    /// Step 1. The state is read after the first request and after the last, and after a path variant that gets a 2xx.
    async fn send_invalid_requests(&mut self, requests: Vec<CaseRequest>) {
        let (request_count, mut skips_variants) = (requests.len(), false);
        for (index, request) in requests.into_iter().enumerate() {
            let is_variant = request.expectation == Expectation::NoData;
            let observed = match &self.stop {
                Some(verdict) => Err(verdict.clone()),
                None if skips_variants => Err(Verdict::skip(
                    "not sent: an earlier request may have taken effect",
                )),
                None => {
                    self.send(
                        &self.add_new_key(request.mutation.clone()),
                        Retry::Throttled,
                    )
                    .await
                }
            };
            let mut response = CaseResponse::new(request, observed, Ok(()));
            if self.stop.is_none() && !skips_variants {
                match &response.observed {
                    Err(halted) => self.stop = Some(halted.clone()),
                    // A redirect of these kinds asks for the same request elsewhere, so this one took no effect.
                    Ok(observed)
                        if observed.is_rejection()
                            || matches!(observed.status(), Some(301 | 307 | 308)) =>
                    {
                        if index == 0 || index + 1 == request_count {
                            self.require_no_effect(
                                observed,
                                &response.request.description,
                                index > 0,
                            )
                            .await;
                        }
                    }
                    Ok(observed) if is_variant && !observed.is_crash() => {
                        let has_changed_state = self.detect_change().await.is_proven();
                        skips_variants = !self
                            .context
                            .is_catch_all(&response, observed)
                            .await
                            .unwrap_or(false);
                        if has_changed_state {
                            self.stop = Some(explain_stop(&response.request, observed));
                        }
                        response.has_changed_state = has_changed_state;
                    }
                    Ok(observed) => {
                        self.stop = Some(explain_stop(&response.request, observed));
                        self.detect_change().await;
                    }
                }
            }
            // A 502, 503 or 504 is not sent again here, so it says nothing about the endpoint.
            let description = &response.request.description;
            response.observed = response
                .observed
                .and_then(|it| symptoms::available(&it, description).map(|()| it));
            self.context.responses.push(response);
        }
    }

    /// Step 2. The first success ends it.
    async fn send_subject_calls(&mut self, results: &Results<'_>) -> Vec<SubjectCall> {
        let mut requests =
            write_subjects::list_subject_calls(self.plan, self.survey, self.tool, self.state);
        requests.retain(|(request, _)| {
            results.selects(request.rule, &request.name)
                || results.selects(&DENIED_NO_EFFECT, DENIED_CASE)
        });
        let (request_count, mut calls) = (requests.len(), Vec::<SubjectCall>::new());
        for (index, (request, other_index)) in requests.into_iter().enumerate() {
            let observed = match &self.stop {
                Some(verdict) => Err(verdict.clone()),
                None if calls
                    .iter()
                    .any(|call| call.may_have_succeeded(self.survey)) =>
                {
                    Err(Verdict::unverified(
                        "not sent: the call of an earlier caller may have succeeded",
                    ))
                }
                None => {
                    self.send(
                        &self.add_new_key(request.mutation.clone()),
                        Retry::Throttled,
                    )
                    .await
                }
            };
            let mut change = StateChange::default();
            match &observed {
                Ok(denial)
                    if self.survey.knowledge.is_known_failure(denial) && !denial.is_success() =>
                {
                    if index + 1 == request_count {
                        self.require_no_effect(denial, &request.description, index > 0)
                            .await;
                    }
                }
                Ok(other) => {
                    change = self.detect_change().await;
                    if change.is_proven()
                        && (self.survey.knowledge.is_known_failure(other) || !other.is_success())
                    {
                        self.record_denied_effect(other, &request.description, false);
                    }
                }
                Err(_) => {}
            }
            let call = SubjectCall {
                response: CaseResponse::new(request, observed, Ok(())),
                other_index,
                change,
            };
            if change.is_proven()
                && self.stop.is_none()
                && call.is_violation_by_effect(self.survey, self.tool)
            {
                let reason = "another caller's write changed the state, so hubspec stopped calling this tool";
                self.stop = Some(Verdict::blocked(call.response.request.rule, reason));
            }
            calls.push(call);
        }
        calls
    }

    /// A denied request may have queued its effect, which would otherwise be credited to the correct call.
    async fn require_no_queued_effect(&mut self, calls: &[SubjectCall]) {
        let has_success = calls
            .iter()
            .any(|call| call.may_have_succeeded(self.survey) || call.change.is_proven());
        let responses = self
            .context
            .responses
            .iter()
            .chain(calls.iter().map(|call| &call.response));
        let last = responses
            .filter_map(|it| Some((it.observed.as_ref().ok()?, &it.request.description)))
            .next_back();
        let Some((denial, description)) =
            last.filter(|_| self.stop.is_none() && !has_success && !self.state.is_empty())
        else {
            return;
        };
        let (denial, description) = (denial.clone(), description.clone());
        tokio::time::sleep(QUEUED_EFFECT_WAIT).await;
        self.require_no_effect(&denial, &description, true).await;
    }

    /// Steps 3 to 5.
    async fn send_correct_calls(&mut self, results: &Results<'_>) {
        if let Some(verdict) = self.stop.clone() {
            return self.set_control(ControlResult::unsent(verdict));
        }
        let (correct, checks_repeat) = (
            self.add_new_key(RequestMutation::CORRECT),
            results.selects(&IDEMPOTENT, REPEAT_CASE),
        );
        let client = &self.plan.provider.client;
        client.wait_for_recovery().await;
        let call_count = 1 + usize::from(self.tool.has_idempotency_key() && checks_repeat);
        let responses = client
            .race(self.build_options(&correct, Retry::Never), call_count)
            .await;
        let mut responses: Vec<_> = match responses.into_iter().collect() {
            Ok(responses) => responses,
            Err(halted) => return self.set_control(ControlResult::unsent(halted)),
        };
        responses.sort_by_key(|it: &Observed| {
            (
                !it.is_success(),
                self.survey.knowledge.require_result(it, false).is_err(),
                it.status() == Some(409),
            )
        });
        let first = responses.remove(0);
        let is_deferred = first.status() == Some(202);
        let control = self.classify_control(first).await;
        self.set_control(control.unwrap_or_else(ControlResult::unsent));
        self.survey.reject_catch_all(&mut self.context);
        // A call that failed may still have changed the state, which the next tool must not be blamed for.
        let effect = self.state.read_effect(&self.arguments, is_deferred).await;
        self.effects.correct_call = effect.unwrap_or_else(|error| self.record_error(error));
        self.effects.racing_call = responses.pop();
        let Ok(first) = self.context.get_control().cloned() else {
            return;
        };

        if checks_repeat
            && !self.tool.is_declared_read_only()
            && self.effects.shows_one_effect(&first, self.state)
        {
            let repeat = self.send(&correct, Retry::Never).await;
            if is_deferred {
                tokio::time::sleep(write_effects::DEFERRED_EFFECT_WAIT).await;
            }
            self.effects.repeat = Some((repeat, self.detect_change().await));
        }
        if self.tool.has_idempotency_key() && results.selects(RULES.unsigned, STORED_KEY_CASE) {
            Box::pin(self.send_stored_key(&correct)).await;
        }
    }

    /// Step 5. A read is the control after it.
    async fn send_stored_key(&mut self, correct: &RequestMutation) {
        let description = "unsigned, with the idempotency key of an accepted call";
        let unsigned = correct.with_credentials(Kind::Unsigned);
        let mut request = CaseRequest::new(
            RULES.unsigned,
            STORED_KEY_CASE,
            description,
            Expectation::Reject(Flaw::Other),
            unsigned,
        )
        .with_fix("Verify the signature before you look the idempotency key up.");
        request.is_malformed = false;
        let observed = self.send(&request.mutation, Retry::Throttled).await;
        let observed = observed.and_then(|it| symptoms::available(&it, description).map(|()| it));
        if let Ok(rejection) = observed
            .as_ref()
            .map_err(drop)
            .and_then(|it| it.is_rejection().then_some(it).ok_or(()))
        {
            self.require_no_effect(rejection, description, false).await;
        }
        let confirmation = self.plan.provider.client.check_alive().await;
        self.context
            .responses
            .push(CaseResponse::new(request, observed, confirmation));
    }

    async fn evaluate(&self, subject_calls: &[SubjectCall], results: &mut Results<'_>) {
        let (context, tool, has_changed_state) = (
            &self.context,
            self.tool,
            self.effects.correct_call.is_proven(),
        );
        let subject = SubjectResult::new(
            &self.survey.knowledge,
            context,
            &tool.template.subject,
            &self.arguments,
            None,
        );
        results.add(&ACCEPTS_VALID, PLAIN_CASE, context.evaluate_control());
        context
            .evaluate(
                subject.as_ref().ok(),
                self.plan.provider.secret.as_slice(),
                results,
            )
            .await;
        if let Some(declared) = tool.get_tool() {
            output::add_results(declared, context, &subject, has_changed_state, results);
        }
        for call in subject_calls {
            let request = &call.response.request;
            results.add(
                request.rule,
                &request.name,
                call.evaluate(
                    self.plan,
                    self.survey,
                    tool,
                    context,
                    &subject,
                    has_changed_state,
                ),
            );
        }
        if tool.requires_subject()
            && !tool.is_shared
            && subject_calls.iter().all(|call| call.other_index.is_none())
        {
            results.add(
                &ISOLATES_SUBJECTS,
                callers::OTHER_SUBJECT_CASE,
                Err(write_subjects::explain_no_other_call(self.plan)),
            );
        }
        results.add(
            &DENIED_NO_EFFECT,
            DENIED_CASE,
            self.effects.evaluate_denials(tool, context),
        );
        results.add(
            &IDEMPOTENT,
            REPEAT_CASE,
            self.effects.evaluate_repeats(tool, context, self.state),
        );
    }

    fn set_control(&mut self, control: ControlResult) {
        self.context.control = control;
        let confirmation = self.context.get_control().map(drop);
        let mut has_rejected = false;
        for response in &mut self.context.responses {
            // A crash ends the requests before any control. An earlier rejection shows that the route works.
            let is_own_crash = has_rejected
                && response.request.is_malformed
                && response.copies().any(Observed::is_crash);
            has_rejected |= response.copies().any(Observed::is_rejection);
            if !is_own_crash {
                response.confirmation = confirmation.clone();
            }
        }
    }

    /// The correct call is never sent again, so no signing defect is looked for.
    async fn classify_control(&self, response: Observed) -> Result<ControlResult, Verdict> {
        let zeros = self
            .context
            .find_response(Flaw::ZeroSignature)
            .and_then(|it| it.observed.clone().ok());
        let zero_signature_status = zeros.as_ref().and_then(Observed::status);
        let mut status = Ok(Control::Accepted);
        if !response.is_success() {
            self.plan.provider.client.check_alive().await?;
            if zeros.is_some()
                && zero_signature_status != response.status()
                && self.is_banned(&response)
            {
                return Err(symptoms::interruption(&response));
            }
            let advice = symptoms::advise_on_application_error(&response, zero_signature_status);
            let verdict = match symptoms::available(&response, CORRECTLY_SIGNED) {
                Err(error) => error,
                Ok(()) if response.is_redirect() => {
                    symptoms::check(&response, false, "a 2xx", CORRECTLY_SIGNED)
                }
                Ok(()) => symptoms::check(&response, false, "a 2xx", CORRECTLY_SIGNED)
                    .fix(advice.unwrap_or(self.context.endpoint.control_hint)),
            };
            status = Err(MissingControl::from_verdict(
                &self.context.endpoint,
                &response,
                verdict,
            ));
        }
        Ok(ControlResult {
            response: Some(response),
            zero_signature_response: zeros,
            status,
        })
    }

    /// Whether, from some point on, every invalid request got the very denial that the correct call got.
    fn is_banned(&self, response: &Observed) -> bool {
        let invalid = self
            .context
            .responses
            .iter()
            .filter(|it| it.request.expectation.must_be_rejected());
        let is_same =
            |it: &Observed| it.status() == response.status() && it.body() == response.body();
        let since: Vec<_> = invalid
            .filter_map(|it| it.observed.as_ref().ok())
            .skip_while(|it| !is_same(it))
            .collect();
        response.is_denied() && since.len() >= MIN_BANNED_REQUESTS && since.into_iter().all(is_same)
    }

    /// Reads the state after `rejection`. With `is_last_of_several`, an earlier request may be the one that changed it.
    async fn require_no_effect(
        &mut self,
        rejection: &Observed,
        description: &str,
        is_last_of_several: bool,
    ) {
        if self.detect_change().await.is_proven() {
            self.record_denied_effect(rejection, description, is_last_of_several);
        }
    }

    fn record_denied_effect(
        &mut self,
        rejection: &Observed,
        description: &str,
        is_last_of_several: bool,
    ) {
        self.effects
            .record_denied_effect(rejection, description, is_last_of_several);
        let reason = "a rejected request changed the state, so hubspec stopped calling this tool";
        self.stop = Some(Verdict::blocked(&DENIED_NO_EFFECT, reason));
    }

    async fn detect_change(&mut self) -> StateChange {
        let change = self.state.detect_change(&self.arguments).await;
        let change = change.unwrap_or_else(|error| self.record_error(error));
        self.effects.gap = self.effects.gap.take().or(change.require_stable().err());
        change
    }

    /// Without the state, no further call is safe to send.
    fn record_error(&mut self, error: Verdict) -> StateChange {
        self.stop.get_or_insert_with(|| error.clone());
        self.effects.gap = Some(error);
        StateChange::default()
    }

    /// Sends a request that may take effect. A rate limit gets time to recover first, since there may be no retry.
    async fn send(&self, mutation: &RequestMutation, retry: Retry) -> Result<Observed, Verdict> {
        let client = &self.plan.provider.client;
        client.wait_for_recovery().await;
        client.send(self.build_options(mutation, retry)).await
    }

    fn build_options<'o>(&'o self, mutation: &'o RequestMutation, retry: Retry) -> SendOptions<'o> {
        let endpoint = &self.context.endpoint;
        let options = endpoint.build_options(mutation);
        // Only the calls as the subject are never retried, and only they count against its budget.
        let budget = options.budget.filter(|_| retry == Retry::Never);
        SendOptions {
            retry,
            budget,
            limits: Limits {
                body_wait: None,
                ..endpoint.limits
            },
            ..options
        }
    }

    /// The same request under a key of its own, so that no stored response to another request comes back.
    fn add_new_key(&self, mutation: RequestMutation) -> RequestMutation {
        let key = HeaderValue::from_str(&sha256_hex(hubspec_system::random_hex().as_bytes()));
        match key.ok().filter(|_| self.tool.has_idempotency_key()) {
            Some(key) => mutation.edited(move |template| {
                _ = template
                    .request
                    .headers
                    .insert(IDEMPOTENCY_HEADER, key.clone())
            }),
            None => mutation,
        }
    }
}

/// The verdict on a tool's remaining cases, after an invalid request that was not rejected.
fn explain_stop(request: &CaseRequest, observed: &Observed) -> Verdict {
    let root = if request.is_malformed && observed.is_crash() {
        RULES.clean_rejection
    } else {
        request.rule
    };
    let reason = format!(
        "an invalid request got {} and may have taken effect, so hubspec stopped calling this tool",
        observed.summary()
    );
    match symptoms::available(observed, &request.description) {
        Err(unavailable) => unavailable,
        // A path variant that crashes fails no rule, so nothing could block the others.
        Ok(()) if request.expectation == Expectation::NoData && observed.is_crash() => {
            Verdict::skip(reason).unproven()
        }
        Ok(()) => Verdict::blocked(root, reason),
    }
}
