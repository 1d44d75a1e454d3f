//! Runs the plan for a provider's tools: the probe and the reads together, and then the writes one at a time.

use std::collections::HashSet;

use futures_util::stream::{FuturesOrdered, StreamExt};
use hubspec_reports::PlannedCall;
use hubspec_wire::target_of;
use tokio::sync::Semaphore;

use super::endpoint::{PLAIN_CASE, RULES, ToolEndpoint};
use super::options::Depth;
use super::plan::CallPlan;
use super::scenarios::survey::{Survey, SurveyedEndpoint, survey_endpoints};
use super::scenarios::{callers, read, write};
use super::{requests, rules, verification};
use crate::live::evaluate;
use crate::live::results::{Recorder, Results};
use crate::live::state::{State, StateSource};
use crate::{CaseInfo, CheckResult, Rule, Verdict};

/// The endpoints that are checked at once. Their requests are enough to keep the client busy.
const MAX_CONCURRENT_ENDPOINTS: usize = 12;
/// Results are recorded in the order of the catalog. This many endpoints may be ahead of a slow one.
const MAX_PENDING_ENDPOINTS: usize = 64;
const READ_ONLY_CASE: &str = "state-command";

/// The cases that compare subjects or state, and so need every read.
static SCENARIO_CASES: [(&Rule, &str); 7] = [
    (&rules::RETURNS_RESULT, PLAIN_CASE),
    (&rules::AUTHORIZES_SUBJECT, callers::UNKNOWN_SUBJECT_CASE),
    (&rules::AUTHORIZES_SUBJECT, callers::NO_SUBJECT_CASE),
    (&rules::ISOLATES_SUBJECTS, callers::OTHER_SUBJECT_CASE),
    (&rules::ISOLATES_SUBJECTS, callers::OTHER_ARGUMENTS_CASE),
    (&rules::DENIED_NO_EFFECT, write::DENIED_CASE),
    (&rules::IDEMPOTENT, write::REPEAT_CASE),
];
/// The other cases that have no request in an endpoint's batch.
static SINGLE_CASES: [(&Rule, &str); 4] = [
    (&rules::ACCEPTS_VALID, PLAIN_CASE),
    (&rules::REJECTS_UNSIGNED, write::STORED_KEY_CASE),
    (&rules::HANDLES_ARGUMENTS, read::ARGUMENTS_CASE),
    (&rules::OUTPUT, PLAIN_CASE),
];

/// The cases of an endpoint that has everything.
pub(super) fn list_cases(seed: u64) -> Vec<CaseInfo> {
    let own = SINGLE_CASES
        .iter()
        .chain(&SCENARIO_CASES)
        .map(|(rule, name)| CaseInfo::new(rule, name));
    let batch = evaluate::list_cases(&RULES, &requests::build_all_requests(seed));
    own.chain([CaseInfo::new(&rules::READ_ONLY, READ_ONLY_CASE)])
        .chain(batch)
        .collect()
}

pub(super) async fn check_tools(plan: &CallPlan<'_>, recorder: &dyn Recorder) {
    let reason = match (plan.provider.depth, &plan.provider.secret) {
        (Depth::DryRun, _) => "--dry-run calls nothing",
        (Depth::Quick, _) => "--quick calls no tool",
        (Depth::Full, None) => "a call needs the secret. Set `HUBSPEC_SECRET`",
        (Depth::Full, Some(_)) => {
            recorder.describe(&mut |target| {
                target.tools =
                    plan.summarize_tools("the run ended before the tool was checked", false)
            });
            return Box::pin(call_endpoints(plan, recorder)).await;
        }
    };
    recorder.describe(&mut |target| target.tools = plan.summarize_tools(reason, true));
    let mut results = Results::new(recorder, None);
    for endpoint in plan
        .endpoints
        .iter()
        .filter(|_| plan.provider.depth == Depth::DryRun)
    {
        results.add(
            &rules::ACCEPTS_VALID,
            &format!("{PLAIN_CASE}/{}", endpoint.name),
            Ok(describe_calls(plan, endpoint)),
        );
    }
    results.add_whole_rules(&rules::ALL, &Verdict::skip(reason));
    results.record();
}

/// What a full check would send to the endpoint.
fn describe_calls(plan: &CallPlan<'_>, endpoint: &ToolEndpoint<'_>) -> Verdict {
    let request = &endpoint.template.request;
    let call = format!("would call {} {}", request.method, target_of(&request.url));
    if !endpoint.is_write() {
        return Verdict::skip(call).with_planned_call(PlannedCall::Read);
    }
    let invalid_count = requests::build_requests(plan, endpoint).len();
    let mut steps = vec![format!(
        "up to {invalid_count} invalid requests, which end at the first that is not rejected"
    )];
    if endpoint.requires_subject() {
        let others = plan
            .provider
            .tools
            .other_subjects
            .iter()
            .filter(|_| !endpoint.is_shared);
        let others: String = others.map(|subject| format!(", as {subject}")).collect();
        steps.push(format!(
            "correctly signed with no subject, as an unknown subject{others}, until one succeeds"
        ));
    }
    steps.push(match endpoint.has_idempotency_key() {
        true => "as the subject twice at once with one idempotency key; once more with that key; that key unsigned".to_owned(),
        false => "as the subject, and once more".to_owned(),
    });
    let message = format!(
        "{call} for real: {}. A conforming provider performs the write once. One that writes despite a rejection may do so \
         for each invalid request, where the state does not show it",
        steps.join("; ")
    );
    Verdict::skip(message).with_planned_call(PlannedCall::Write)
}

async fn call_endpoints(plan: &CallPlan<'_>, recorder: &dyn Recorder) {
    let (options, mut overall) = (&plan.provider.tools, Results::new(recorder, None));
    let selects_scenario = |endpoint: &ToolEndpoint<'_>| {
        let results = Results::new(recorder, Some(&endpoint.name));
        let selects_other = |index| {
            results.selects(
                &rules::ISOLATES_SUBJECTS,
                &crate::live::request::number_case(callers::OTHER_SUBJECT_CASE, index),
            )
        };
        SCENARIO_CASES
            .iter()
            .any(|(rule, name)| results.selects(rule, name))
            || (1..options.other_subjects.len()).any(selects_other)
    };
    let is_selected = |endpoint: &ToolEndpoint<'_>| {
        let results = Results::new(recorder, Some(&endpoint.name));
        selects_scenario(endpoint)
            || SINGLE_CASES
                .iter()
                .any(|(rule, name)| results.selects(rule, name))
            || results.selects_any(&evaluate::list_cases(
                &RULES,
                &requests::build_requests(plan, endpoint),
            ))
    };
    let command = options
        .state_command
        .as_ref()
        .filter(|_| overall.selects(&rules::READ_ONLY, READ_ONLY_CASE));
    let has_scenario = plan.endpoints.iter().any(selects_scenario);
    let (writes, mut reads): (Vec<_>, Vec<_>) = plan.endpoints.iter().partition(|it| it.is_write());
    reads.retain(|it| has_scenario || command.is_some() || is_selected(it));

    let state_before_reads = State::read(Vec::from_iter(command.map(StateSource::Command))).await;
    let (survey, reads) = Box::pin(survey_endpoints(plan, reads, has_scenario)).await;
    report_unused_private_values(plan, &survey, &reads, &mut overall);
    let mut sources: Vec<_> = reads
        .iter()
        .filter_map(SurveyedEndpoint::to_state_source)
        .collect();
    let mut rules_with_results = HashSet::new();
    let mut record = |endpoint: &ToolEndpoint<'_>, results| {
        record_endpoint(plan, endpoint, results, &mut rules_with_results, recorder)
    };

    let permits = Semaphore::new(MAX_CONCURRENT_ENDPOINTS);
    let mut running = FuturesOrdered::new();
    let mut waiting = reads.into_iter();
    loop {
        for endpoint in waiting.by_ref().take(MAX_PENDING_ENDPOINTS - running.len()) {
            running.push_back(check_read(plan, &survey, endpoint, &permits, recorder));
        }
        let Some((endpoint, results)) = running.next().await else {
            break;
        };
        record(endpoint, results);
    }
    if command.is_some() {
        overall.add(
            &rules::READ_ONLY,
            READ_ONLY_CASE,
            evaluate_read_only(state_before_reads).await,
        );
    }

    let writes: Vec<_> = writes.into_iter().filter(|it| is_selected(it)).collect();
    sources.extend(options.state_command.as_ref().map(StateSource::Command));
    sources.retain(|_| writes.iter().any(|it| selects_scenario(it)));
    let mut state = State::read_stable(sources).await;
    for endpoint in writes {
        let mut results = Results::new(recorder, Some(&endpoint.name));
        match &mut state {
            Ok(state) => write::check_write(plan, &survey, endpoint, state, &mut results).await,
            Err(error) => {
                let cases = SCENARIO_CASES.iter().chain(&SINGLE_CASES[..1]);
                cases.for_each(|(rule, name)| results.add(rule, name, Err(error.clone())));
            }
        }
        record(endpoint, results);
    }
    rules_with_results.extend(overall.iter().map(|(result, _)| result.rule.clone()));
    for rule in rules::ALL
        .into_iter()
        .filter(|rule| !rules_with_results.contains(rule.id))
    {
        overall.add_whole_rules(&[rule], &explain_no_case(plan, rule));
    }
    overall.record();
}

async fn check_read<'a>(
    plan: &CallPlan<'_>,
    survey: &Survey,
    endpoint: SurveyedEndpoint<'a>,
    permits: &Semaphore,
    recorder: &'a dyn Recorder,
) -> (&'a ToolEndpoint<'a>, Results<'a>) {
    let (tool, _permit) = (endpoint.tool, permits.acquire().await);
    let mut results = Results::new(recorder, Some(&tool.name));
    Box::pin(read::check_read(plan, survey, endpoint, &mut results)).await;
    (tool, results)
}

fn record_endpoint(
    plan: &CallPlan<'_>,
    endpoint: &ToolEndpoint<'_>,
    results: Results<'_>,
    rules_with_results: &mut HashSet<String>,
    recorder: &dyn Recorder,
) {
    for (result, _) in results.iter() {
        if !rules_with_results.contains(&result.rule) {
            rules_with_results.insert(result.rule.clone());
        }
    }
    recorder.describe(&mut |target| {
        for index in &endpoint.tool_indices {
            let (summary, tool) = (&mut target.tools[*index], &plan.catalog.tools()[*index]);
            verification::summarize(
                summary,
                tool,
                &plan.provider.tools,
                &results,
                endpoint.get_tool().is_none(),
            );
        }
    });
    results.record();
}

async fn evaluate_read_only(state_before_reads: Result<State<'_>, Verdict>) -> CheckResult {
    let change = state_before_reads?.detect_change(&[]).await?;
    if change.is_noise {
        return Err(Verdict::skip(
            "the output of `--state-command` also changes while hubspec sends nothing",
        ));
    }
    let actual = if change.is_proven() {
        "an output that changed during the reads, and not in an idle interval"
    } else {
        "that"
    };
    let verdict = Verdict::check(
        !change.is_proven(),
        "an unchanged output of `--state-command`",
        actual,
    );
    Ok(verdict.sent("the requests of every read, and no write"))
}

/// A private value that the subject never receives or sends cannot show that another caller lacks it.
fn report_unused_private_values(
    plan: &CallPlan<'_>,
    survey: &Survey,
    reads: &[SurveyedEndpoint<'_>],
    results: &mut Results<'_>,
) {
    let value_count = plan.provider.tools.private_values.len();
    if value_count == 0 {
        return;
    }
    let received = reads
        .iter()
        .filter_map(|it| it.get_result())
        .map(|it| it.join_response());
    let sent = plan
        .endpoints
        .iter()
        .map(|it| it.list_arguments().join("\n").into_bytes());
    let used: HashSet<_> = received
        .chain(sent)
        .flat_map(|bytes| survey.knowledge.find_private_values(&bytes))
        .collect();
    for index in (0..value_count).filter(|index| !used.contains(index)) {
        let reason = format!(
            "`--private-value` number {} is in no read of the subject and in no argument, so it proves nothing",
            index + 1
        );
        results.add(
            &rules::ISOLATES_SUBJECTS,
            &format!("private-value-{}", index + 1),
            Err(Verdict::skip(&reason).caveat(reason)),
        );
    }
}

fn explain_no_case(plan: &CallPlan<'_>, rule: &Rule) -> Verdict {
    Verdict::skip(match &plan.unsafe_probe {
        Some(probe) if rule.id == rules::AUTHORIZES_SUBJECT.id => {
            format!("the declared probe, {probe}, could reach a tool that is not safe to call")
        }
        _ if rule.id == rules::READ_ONLY.id => {
            "the rule applies only with `--state-command`".to_owned()
        }
        _ if [rules::DENIED_NO_EFFECT.id, rules::IDEMPOTENT.id].contains(&rule.id) => {
            "no write was called: see `--allow-call`".to_owned()
        }
        _ => "there is no endpoint to call for it".to_owned(),
    })
}
