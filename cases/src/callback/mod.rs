//! The suite of the endpoint that receives a hub's callbacks.

mod effects;
mod events;
mod requests;
mod rules;

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::Method;
use hubspec_contract::Secret;
use hubspec_contract::timestamp::WINDOW;
use hubspec_wire::Request;
use url::Url;

pub use self::events::Event;
use self::requests::{REPEAT_CASE, REPEATED};
pub use self::rules::RULES;
use crate::live::access::Knowledge;
use crate::live::client::TargetClient;
use crate::live::context::EndpointContext;
use crate::live::diagnose::symptoms;
use crate::live::endpoint::{Acceptance, Endpoint};
use crate::live::evaluate;
use crate::live::observed::Observed;
use crate::live::results::{Recorder, Results};
use crate::signing::{RequestMutation, RequestTemplate, Scheme};
use crate::{CaseInfo, CheckResult, StateCommand, SuccessMarker, Verdict};

/// With the stale ones, at most 30 approval requests are correctly signed.
const MAX_VALID_APPROVALS: usize = 20;
const DENIED_CASE: &str = "rejected-requests";
const PLAIN_CASE: &str = "plain";
const REDIRECTS_CASE: &str = "answers";

/// A callback receiver, as its operator describes it.
pub struct Receiver {
    /// The client for its URL.
    pub client: TargetClient,
    /// The `callback_url` of a job.
    pub url: Url,
    /// The client's token, which signs the callbacks.
    pub token: Secret,
    /// The body of the correct callback. Without one, each callback names a new job that does not exist.
    pub body: Option<Bytes>,
    /// What it is sent.
    pub event: Event,
    /// What marks a result, where errors come in a 2xx.
    pub success: Vec<SuccessMarker>,
    /// Prints the data that a callback changes.
    pub state_command: Option<StateCommand>,
    /// The seed of the generated cases.
    pub seed: u64,
}

/// The cases of the suite.
pub fn list_cases(seed: u64) -> Vec<CaseInfo> {
    let mut all = requests::build_requests(Event::Job, "/bailing/callback", seed, false);
    all.push(requests::build_repeat(Bytes::new()));
    let own = [
        CaseInfo::new(&rules::ACCEPTS_VALID, PLAIN_CASE),
        CaseInfo::new(&rules::NO_REDIRECT, REDIRECTS_CASE),
        CaseInfo::new(&rules::DENIED_NO_EFFECT, DENIED_CASE),
    ];
    [own.into(), evaluate::list_cases(&requests::RULES, &all)].concat()
}

/// Checks the receiver.
pub fn check<'a>(receiver: &'a Receiver, recorder: &'a dyn Recorder) -> BoxFuture<'a, ()> {
    Box::pin(async move {
        let mut results = Results::new(recorder, None);
        if !results.selects_any(&list_cases(receiver.seed)) {
            return;
        }
        let mut endpoint = build_endpoint(receiver);
        let mut all = requests::build_requests(
            receiver.event,
            receiver.url.path(),
            receiver.seed,
            receiver.body.is_some(),
        );
        let state = match receiver
            .state_command
            .as_ref()
            .filter(|_| results.selects(&rules::DENIED_NO_EFFECT, DENIED_CASE))
        {
            Some(command) => effects::send_invalid_requests(&endpoint, command, &all).await,
            None => Err(Verdict::skip("no `--state-command` was given")),
        };
        let (first, crashed_repeat) = send_own_body(receiver, &mut endpoint).await;
        let mut context = EndpointContext::open(endpoint).await;
        let control = context.control.response.clone();
        let correct = first
            .as_ref()
            .map_or_else(|| context.get_control(), Ok)
            .cloned();
        let effect = async { effects::evaluate_effect(state?, &correct.clone()?).await }.await;
        let has_changed_state = effect.is_ok();
        results.add(&rules::DENIED_NO_EFFECT, DENIED_CASE, effect);

        context.endpoint.template.clock_offset =
            control.as_ref().map_or(0, |it| it.edge_offset(WINDOW));
        match crashed_repeat {
            Some(repeat) => results.add(&rules::REPEAT, REPEAT_CASE, evaluate_repeat(&repeat)),
            None => all.push(requests::build_repeat(
                control
                    .map(|it| it.request.body.clone())
                    .unwrap_or_default(),
            )),
        }
        let checks_redirects = results.selects(&rules::NO_REDIRECT, REDIRECTS_CASE);
        context
            .send_batch(evaluate::select_requests(
                &requests::RULES,
                all,
                &mut results,
                checks_redirects,
            ))
            .await;
        let accepted = context.evaluate_control().map(|verdict| match &correct {
            Ok(correct) if !is_result(receiver, &context, correct, has_changed_state) => {
                verdict.withholding_certificate(explain_no_result(receiver, correct))
            }
            _ => verdict,
        });
        results.add(&rules::ACCEPTS_VALID, PLAIN_CASE, accepted);
        context
            .evaluate(None, std::slice::from_ref(&receiver.token), &mut results)
            .await;
        for repeat in context.list_scenario_responses(&rules::REPEAT) {
            results.add(
                &rules::REPEAT,
                REPEAT_CASE,
                repeat.confirmed().and_then(evaluate_repeat),
            );
        }
        results.add(
            &rules::NO_REDIRECT,
            REDIRECTS_CASE,
            context.evaluate_redirects(),
        );
        results.record();
    })
}

fn build_endpoint(receiver: &Receiver) -> Endpoint<'_> {
    let body = receiver
        .body
        .clone()
        .map(events::add_event_id)
        .unwrap_or_default();
    let request = Request::new(Method::POST, receiver.url.clone()).with_json(body);
    let template = RequestTemplate::new(Scheme::Callback, request, receiver.token.clone());
    let mut endpoint = Endpoint {
        control_may_err: true,
        control_hint: "Give `--body-file` with a body that names a job that the receiver knows.",
        budget: (receiver.event == Event::Approval).then(|| Arc::new(MAX_VALID_APPROVALS.into())),
        ..Endpoint::new(&receiver.client, &requests::RULES, template)
    };
    if receiver.body.is_none() {
        use_generated_bodies(&mut endpoint, receiver.event);
    }
    endpoint
}

fn use_generated_bodies(endpoint: &mut Endpoint<'_>, event: Event) {
    endpoint.template.new_body = Some(Arc::new(move || event.generate_body("A test by hubspec.")));
    endpoint.acceptance = Acceptance::SuccessOrOwnError;
}

/// Sends `--body-file` twice. Gives the first response if it is a 2xx, and the second if that is a 5xx.
async fn send_own_body(
    receiver: &Receiver,
    endpoint: &mut Endpoint<'_>,
) -> (Option<Observed>, Option<Observed>) {
    if receiver.body.is_none() {
        return (None, None);
    }
    let Some(first) = endpoint
        .send_control(&RequestMutation::CORRECT)
        .await
        .ok()
        .filter(Observed::is_success)
    else {
        return (None, None);
    };
    // The receiver may now respond to that body as a duplicate, with a 4xx of its own.
    endpoint.acceptance = Acceptance::SuccessOrOwnError;
    let repeat = endpoint.send_control(&RequestMutation::CORRECT).await.ok();
    let crashed_repeat = repeat.filter(|it| it.is_crash() && !it.is_gateway_error());
    if crashed_repeat.is_some() {
        use_generated_bodies(endpoint, receiver.event);
    }
    (Some(first), crashed_repeat)
}

fn is_result(
    receiver: &Receiver,
    context: &EndpointContext<'_>,
    correct: &Observed,
    has_changed_state: bool,
) -> bool {
    let mut knowledge = Knowledge::new(&[], &receiver.success, Bytes::new());
    if let Some(rejection) = &context.control.zero_signature_response {
        knowledge
            .conventions
            .add_failure(rejection.parse_body().clone());
    }
    knowledge.require_result(correct, has_changed_state).is_ok()
}

fn explain_no_result(receiver: &Receiver, correct: &Observed) -> String {
    let advice = match (&receiver.body, correct.is_success()) {
        (None, false) => "Give `--body-file` with a body that names a job that the receiver knows",
        (None, true) => {
            "Give `--body-file` with a body that names a job that the receiver knows, or declare what marks a success with `--success`"
        }
        (Some(_), _) => "Declare what marks a success with `--success`, or give `--state-command`",
    };
    format!(
        "Nothing shows that a correct callback was processed: it got {}. {advice}.",
        correct.summary()
    )
}

fn evaluate_repeat(observed: &Observed) -> CheckResult {
    if observed.is_throttled() {
        symptoms::available(observed, REPEATED)?;
    }
    Ok(symptoms::check(
        observed,
        !observed.is_crash(),
        "no 5xx",
        REPEATED,
    ))
}
