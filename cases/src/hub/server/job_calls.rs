//! The cases of `hub.call-headers` and `hub.call-approval` that need a client's job.
//!
//! Both rules belong to the profile `bailing`, which an adapter without the server ops can still prove.

use hubspec_contract::bailing::call::CLIENT_HEADER;
use serde_json::json;

use super::engine::{App, JOB_CALL, check_calls};
use crate::hub::engine::{Cases, Context, TOOL, Tool};
use crate::hub::rules;
use crate::ops::server::{ClientCreate, JobPlay, ModelArguments, ModelCall, NAMES};
use crate::{CheckResult, Verdict};

pub fn add(cases: &mut Cases) {
    let mut headers = cases.for_rule(&rules::CALL_HEADERS);
    headers.add("two-clients", check_client_header);
    let mut approval = cases.for_rule(&rules::CALL_APPROVAL);
    for (name, raw_args) in [
        ("truncated", r#"{"note": "only order A7"#),
        ("plain-text", "only order A7"),
        ("trailing-text", r#"{"note": "a"} {"note": "b"}"#),
    ] {
        let sent = format!("a write with no required field, whose arguments are `{raw_args}`");
        approval.add_sending(format!("not-json/{name}"), sent, |hub| {
            check_raw_arguments(hub, raw_args)
        });
    }
}

async fn require_job_calls(hub: &Context) -> Result<(), Verdict> {
    hub.require_ops(NAMES)
        .map_err(|_| Verdict::skip("the adapter has no server ops"))?;
    JOB_CALL.require(hub).await
}

async fn check_client_header(hub: Context) -> CheckResult {
    const EXPECTED: &str = "one X-Bailing-Client for each client";
    require_job_calls(&hub).await?;
    let first = App::with(&hub, &[Tool::plain(TOOL)], ClientCreate::default()).await?;
    let second = first.another_client(ClientCreate::default()).await?;
    for app in [&first, &second, &first, &second] {
        let job = app.start_for_subject().await?;
        app.call(&job.id, &[(TOOL, &json!({}))]).await?;
    }
    let calls = first.tool_calls();
    let names = Vec::from_iter(calls.iter().map(|call| call.request.header(CLIENT_HEADER)));
    let verdict = match names[..] {
        [a, b, _, _] if a == b => Verdict::fail(EXPECTED, "the same value for both clients"),
        [a, b, c, d] if (a, b) != (c, d) => Verdict::fail(EXPECTED, "two values for one client"),
        [_, _, _, _] => Verdict::pass(EXPECTED, EXPECTED),
        _ => check_calls(&first, 4, "for four jobs"),
    };
    Ok(verdict.sent("a call in each of two jobs of two clients, on one route"))
}

async fn check_raw_arguments(hub: Context, raw_args: &str) -> CheckResult {
    if !hub.hello().raw_args {
        return Ok(Verdict::skip("the adapter's hello has no raw_args"));
    }
    require_job_calls(&hub).await?;
    let app = App::with(&hub, &[Tool::write("POST")], ClientCreate::default()).await?;
    let job = app.start_for_subject().await?;
    let build_play = |text: &str| JobPlay {
        job_id: job.id.clone(),
        calls: vec![ModelCall {
            tool: TOOL.to_owned(),
            arguments: ModelArguments::Raw(text.to_owned()),
        }],
        end: None,
    };
    hub.expect(&build_play(r#"{"note": "control"}"#)).await?;
    _ = check_calls(&app, 1, "for raw_args that are JSON").required()?;
    // A hub may end the job of a model that writes such arguments.
    _ = hub.attempt(&build_play(raw_args)).await?;
    let is_sent = app.tool_calls().len() > 1;
    let actual = if is_sent { "a request" } else { "no request" };
    let expected = "no request, since the arguments are not JSON";
    Ok(Verdict::check(!is_sent, expected, actual).let_through(is_sent))
}
