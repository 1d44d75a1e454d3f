//! Calls every read as each caller, before any verdict. One tool's responses explain another's: they show the
//! provider's envelope, its errors, and which subjects it knows.

use std::collections::{HashMap, HashSet};

use futures_util::future::{BoxFuture, join_all};
use futures_util::stream::{FuturesUnordered, StreamExt};
use hubspec_wire::Request;

use super::{callers, probe};
use crate::Verdict;
use crate::live::access::{self, Knowledge};
use crate::live::body::Similarity;
use crate::live::body::conventions::BodyClass;
use crate::live::context::{CaseResponse, EndpointContext};
use crate::live::control::{APPLICATION_ERROR, CORRECTLY_SIGNED, MissingControl};
use crate::live::diagnose::{symptoms, words};
use crate::live::observed::Observed;
use crate::live::path_variants::UNKNOWN_ROUTE;
use crate::live::request::{CaseRequest, TRIES_FOR_FOUR_WORKERS};
use crate::live::state::StateSource;
use crate::provider::arguments;
use crate::provider::endpoint::{EndpointKind, ToolEndpoint};
use crate::provider::plan::CallPlan;
use crate::provider::rules::{AUTHORIZES_SUBJECT, ISOLATES_SUBJECTS};
use crate::signing::RequestMutation;

/// The endpoints that are surveyed at once. Each has only a few requests in flight.
const MAX_CONCURRENT_ENDPOINTS: usize = 64;

/// The authorization probe or a read, with its responses so far.
pub(in crate::provider) struct SurveyedEndpoint<'a> {
    pub tool: &'a ToolEndpoint<'a>,
    pub context: EndpointContext<'a>,
    /// The failure that the subject gets for an object that does not exist.
    pub missing_object: Option<Observed>,
}

/// What the reads have shown of the provider as a whole.
pub(in crate::provider) struct Survey {
    pub knowledge: Knowledge,
    /// For each `--other-subject`, whether the provider has shown that it knows that subject.
    pub known_subjects: Vec<bool>,
    /// Each path argument that a read denies to another subject, with that subject's index.
    pub denied_objects: HashSet<(usize, String)>,
    unknown_route: Option<Observed>,
}

/// Sends the control of each endpoint. With `calls_subjects`, also calls each as the other callers.
pub(in crate::provider) async fn survey_endpoints<'a>(
    plan: &'a CallPlan<'a>,
    tools: Vec<&'a ToolEndpoint<'a>>,
    calls_subjects: bool,
) -> (Survey, Vec<SurveyedEndpoint<'a>>) {
    let options = &plan.provider.tools;
    let mut opening = Vec::<BoxFuture<_>>::new();
    for tool in tools {
        opening.push(Box::pin(open_endpoint(plan, tool)));
    }
    let (unknown_route, mut endpoints) =
        tokio::join!(biased; send_unknown_route(plan), run_bounded(opening));
    let mut survey = Survey {
        knowledge: Knowledge::new(
            &options.private_values,
            &options.success,
            plan.catalog_bytes.clone(),
        ),
        known_subjects: vec![false; options.other_subjects.len()],
        denied_objects: HashSet::new(),
        unknown_route,
    };
    for endpoint in &mut endpoints {
        survey.reject_catch_all(&mut endpoint.context);
    }
    survey.learn_conventions(&endpoints);
    if calls_subjects {
        // One tool gets each call often enough to reach every worker. The subject's result must have data to compare with.
        let has_record = |it: &SurveyedEndpoint<'_>| {
            it.get_result()
                .is_some_and(|it| it.parse_body().holds_record())
        };
        let candidates = endpoints
            .iter()
            .enumerate()
            .filter(|(_, it)| it.tool.requires_subject());
        let primary = candidates
            .min_by_key(|(_, it)| (it.get_result().is_none(), !has_record(it)))
            .map(|(index, _)| index);
        // A worker may keep its last subject, so no other subject is sent until every call with none is done.
        for is_first_round in [true, false] {
            let mut calls = Vec::<BoxFuture<_>>::new();
            for (index, endpoint) in endpoints.iter_mut().enumerate() {
                calls.push(Box::pin(endpoint.call_subjects(
                    plan,
                    is_first_round,
                    Some(index) == primary,
                )));
            }
            run_bounded(calls).await;
        }
        survey.learn_subjects(plan, &endpoints).await;
    }
    (survey, endpoints)
}

impl<'a> SurveyedEndpoint<'a> {
    /// The 2xx to the subject's call of a read.
    pub fn get_result(&self) -> Option<&Observed> {
        self.context
            .get_control()
            .ok()
            .filter(|it| it.is_success() && self.tool.get_tool().is_some())
    }

    /// The read as a part of the state, if its result arrives whole.
    pub fn to_state_source(&self) -> Option<StateSource<'a>> {
        self.get_result()?.response()?.whole_body().ok()?;
        Some(StateSource::Read(
            self.context.endpoint.clone().into(),
            self.tool.is_shared,
        ))
    }

    async fn call_subjects(&mut self, plan: &CallPlan<'_>, is_first_round: bool, is_primary: bool) {
        let options = &plan.provider.tools;
        let requests = match (
            &self.tool.kind,
            self.tool.requires_subject(),
            is_first_round,
        ) {
            (EndpointKind::Probe, _, false) => vec![probe::build_probe_call()],
            (EndpointKind::Probe, _, true) | (_, false, true) => Vec::new(),
            (_, false, false) => Vec::from_iter(
                (!options.private_values.is_empty()).then(callers::build_unknown_subject_call),
            ),
            (_, true, true) => vec![callers::build_no_subject_call()],
            (_, true, false) => [
                vec![callers::build_unknown_subject_call()],
                callers::build_other_subject_calls(&options.other_subjects),
            ]
            .concat(),
        };
        if is_primary && is_first_round && self.get_result().is_some() {
            let correct = RequestMutation::CORRECT;
            let mut send_options = self.context.endpoint.build_control_options(&correct);
            send_options.needs_own_connection = true;
            join_all((0..TRIES_FOR_FOUR_WORKERS).map(|_| plan.provider.client.send(send_options)))
                .await;
        }
        let repeat = |request: CaseRequest| {
            if is_primary {
                request.for_each_worker()
            } else {
                request
            }
        };
        Box::pin(
            self.context
                .send_batch(requests.into_iter().map(repeat).collect()),
        )
        .await;
    }

    fn find_unknown_subject_response(&self) -> Option<&Observed> {
        let mut responses = self.context.list_scenario_responses(&AUTHORIZES_SUBJECT);
        responses
            .find(|it| it.request.name == callers::UNKNOWN_SUBJECT_CASE)?
            .confirmed()
            .ok()
    }
}

impl Survey {
    /// A page that any path gets is no control, since the tool's route may be missing.
    pub fn reject_catch_all(&self, context: &mut EndpointContext<'_>) {
        let is_catch_all = |page: &&Observed| {
            page.is_success()
                && page.is_html()
                && self
                    .unknown_route
                    .as_ref()
                    .is_some_and(|it| it.is_success() && it.body() == page.body())
        };
        if let Some(page) = context.get_control().ok().filter(is_catch_all) {
            let failed = symptoms::check(page, false, "the tool's own response", CORRECTLY_SIGNED);
            context.control.status = Err(MissingControl {
                own: failed.only_warn_because(APPLICATION_ERROR),
                others: Verdict::skip(
                    "no control: the correct request got the page that any path gets",
                )
                .unproven(),
            });
        }
    }

    fn learn_conventions(&mut self, endpoints: &[SurveyedEndpoint<'_>]) {
        self.unknown_route
            .iter()
            .for_each(|response| self.knowledge.add_unknown_route(response));
        let conventions = &mut self.knowledge.conventions;
        let mut first_with_body = HashMap::new();
        for endpoint in endpoints {
            let control = &endpoint.context.control;
            let rejections = control
                .zero_signature_response
                .iter()
                .chain(&control.response)
                .filter(|it| it.is_rejection());
            rejections.for_each(|it| conventions.add_failure(it.parse_body().clone()));
            let Some(result) = endpoint.get_result() else {
                continue;
            };
            let body = result.parse_body();
            if let Some(missing) = endpoint
                .missing_object
                .as_ref()
                .filter(|it| !access::is_empty_result(it.parse_body(), body))
            {
                conventions.add_failure(missing.parse_body().clone());
            }
            // Two routes that return one message and no data report an error, such as a database that is down.
            let is_message = body.is_flat()
                && body.fields.len() > 1
                && !body.holds_record()
                && !words::looks_empty(body);
            if is_message
                && endpoint
                    .missing_object
                    .as_ref()
                    .is_none_or(Observed::is_success)
                && *first_with_body
                    .entry(result.body())
                    .or_insert(&endpoint.tool.path)
                    != &endpoint.tool.path
            {
                conventions.add_failure(body.clone());
            }
        }
        let results = endpoints.iter().filter_map(SurveyedEndpoint::get_result);
        conventions.learn_results(&Vec::from_iter(results.map(|it| it.parse_body().clone())));
    }

    async fn learn_subjects(&mut self, plan: &CallPlan<'_>, endpoints: &[SurveyedEndpoint<'_>]) {
        if let Some(probe) = endpoints.first().filter(|it| it.tool.get_tool().is_none()) {
            let mut questions = Vec::new();
            for subject in &plan.provider.tools.other_subjects {
                questions.push(probe::is_allowed(&probe.context, subject));
            }
            self.known_subjects = join_all(questions).await;
        }
        for endpoint in endpoints {
            let unknown = endpoint.find_unknown_subject_response();
            let others = endpoint
                .context
                .list_scenario_responses(&ISOLATES_SUBJECTS)
                .map(CaseResponse::confirmed);
            for (index, other) in others.enumerate() {
                let Ok(other) = other else { continue };
                self.known_subjects[index] |=
                    unknown.is_some_and(|unknown| self.is_exclusive_result(other, unknown));
                if endpoint
                    .get_result()
                    .is_some_and(|it| !self.knowledge.is_known_failure(it))
                    && self.knowledge.is_known_failure(other)
                {
                    self.denied_objects.extend(
                        endpoint
                            .tool
                            .list_path_arguments()
                            .into_iter()
                            .map(|value| (index, value)),
                    );
                }
            }
        }
    }

    /// Whether `response` is a result that the unknown subject does not get. An echo of the caller's id is no difference.
    fn is_exclusive_result(&self, response: &Observed, unknown: &Observed) -> bool {
        let (body, denial) = (response.parse_body(), unknown.parse_body());
        let has_value = |path| {
            body.fields
                .iter()
                .any(|field| field.path == path && field.is_substantial())
        };
        let fills_blank = denial
            .list_outer_fields()
            .any(|field| !field.is_substantial() && has_value(field.path));
        let differs =
            body.shape != denial.shape || fills_blank || self.knowledge.is_known_failure(unknown);
        matches!(
            self.knowledge.classify(response),
            Some(BodyClass::Result | BodyClass::DeclaredResult)
        ) && !words::looks_like_error(body)
            && !response.is_html()
            && differs
            && response.compare(None, unknown) != Similarity::Same
    }
}

async fn open_endpoint<'a>(
    plan: &'a CallPlan<'a>,
    tool: &'a ToolEndpoint<'a>,
) -> SurveyedEndpoint<'a> {
    let endpoint = tool.build_endpoint(plan.provider);
    let context = match tool.kind {
        EndpointKind::Probe => {
            Box::pin(probe::open_probe(
                endpoint,
                plan.provider.tools.subject.as_deref(),
            ))
            .await
        }
        _ => Box::pin(EndpointContext::open(endpoint)).await,
    };
    let missing_object = Box::pin(send_missing_object(plan, tool, &context)).await;
    SurveyedEndpoint {
        tool,
        context,
        missing_object,
    }
}

async fn send_missing_object(
    plan: &CallPlan<'_>,
    endpoint: &ToolEndpoint<'_>,
    context: &EndpointContext<'_>,
) -> Option<Observed> {
    let control = context.get_control().ok().filter(|it| it.is_success())?;
    let (request, generated_id) = arguments::with_unknown_id(endpoint.get_tool()?, &endpoint.args)?;
    let response = context
        .endpoint
        .send_control(&plan.build_variant(endpoint, &request)?)
        .await
        .ok()?;
    access::is_missing_object(&response, control, &generated_id).then_some(response)
}

/// A signed GET of a path that no router knows. It is sent once, and only if no operation could receive it.
async fn send_unknown_route(plan: &CallPlan<'_>) -> Option<Observed> {
    let tool = plan.endpoints.iter().find(|it| it.get_tool().is_some())?;
    let mut template = tool.template.clone();
    let mut url = template.request.url.clone();
    url.set_path(&[&template.prefix, UNKNOWN_ROUTE].concat());
    url.set_query(None);
    template.request = Request::new(http::Method::GET, url);
    let is_declared = plan
        .endpoints
        .iter()
        .any(|it| it.path.starts_with("/{") && it.path.matches('/').count() == 1);
    if is_declared || !plan.forbidden.is_out_of_reach("GET", UNKNOWN_ROUTE, "") {
        return None;
    }
    let correct = RequestMutation::CORRECT;
    let response = plan
        .provider
        .client
        .send_once(crate::live::client::SendOptions::new(&template, &correct))
        .await;
    (response.is_success() || response.is_rejection()).then_some(response)
}

/// Runs a bounded number of `futures` at once, and gives their outputs in order.
async fn run_bounded<T: Send>(futures: Vec<BoxFuture<'_, T>>) -> Vec<T> {
    let (mut running, mut outputs) = (FuturesUnordered::new(), Vec::new());
    for (index, future) in futures.into_iter().enumerate() {
        if running.len() == MAX_CONCURRENT_ENDPOINTS {
            outputs.extend(running.next().await);
        }
        running.push(async move { (index, future.await) });
    }
    while let Some(output) = running.next().await {
        outputs.push(output);
    }
    outputs.sort_by_key(|(index, _)| *index);
    outputs.into_iter().map(|(_, output)| output).collect()
}
