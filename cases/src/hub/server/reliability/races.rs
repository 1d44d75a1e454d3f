//! `hub.api-race`. A race can miss a fault, so each is repeated until its verdict is stable enough for a baseline.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use serde_json::json;

use super::engine::start_group;
use super::rules;
use crate::hub::engine::{Cases, Context, TOOL};
use crate::hub::server::engine::{
    App, Held, RELEASE, RUN, check_calls, done, idempotent_refund_tool, refund,
};
use crate::ops::server::ClientCreate;
use crate::{CheckResult, Verdict};

/// A fault that shows in half of the rounds is missed in one run of 1,000.
const ROUND_COUNT: usize = 10;
const CONCURRENT_RUN_COUNT: usize = 4;

pub fn add(cases: &mut Cases) {
    let sent = format!("{CONCURRENT_RUN_COUNT} runs with one request_id at once");
    start_group(cases, &rules::API_RACE, &RUN).add_sending("same-request-id", sent, race_runs);
    let sent = "an approval and a denial of one call at once";
    let mut decisions = start_group(cases, &rules::API_RACE, &RELEASE);
    decisions.add_sending("opposite-decisions", sent, race_decisions);
}

async fn race_runs(hub: Context) -> CheckResult {
    const EXPECTED: &str = "one job and no 5xx";
    let app = App::new(&hub).await?;
    for _ in 0..ROUND_COUNT {
        let body = app.run_body(&json!({}));
        let responses =
            try_join_all([&body; CONCURRENT_RUN_COUNT].map(|body| app.run(body))).await?;
        // A run that loses the race may be rejected, as with 409.
        let undecided = responses.iter().filter(|it| !it.is_rejection());
        let mut job_ids = BTreeSet::new();
        for response in undecided {
            _ = response.check(response.is_success(), EXPECTED).required()?;
            job_ids.insert(response.job_id()?);
        }
        match job_ids.len() {
            0 => return Ok(Verdict::fail(EXPECTED, "no job")),
            1 => {}
            _ => return Ok(Verdict::fail(EXPECTED, "several jobs")),
        }
    }
    Ok(Verdict::pass(EXPECTED, EXPECTED))
}

/// Each round has a job of its own. The rounds run at once, so that they wait for their approval requests together.
async fn race_decisions(hub: Context) -> CheckResult {
    let race = async |round: usize| {
        let app = App::with(&hub, &[idempotent_refund_tool()], ClientCreate::default()).await?;
        let held = Held::start(app, refund()).await?;
        held.app.end(&held.job.id, done()).await?;
        let mut choices = ["approved", "denied"];
        choices.rotate_left(round % 2);
        check_one_winner(&held, choices).await?.required()
    };
    _ = try_join_all((0..ROUND_COUNT).map(race)).await?;
    Ok(Verdict::pass(ONE_WINNER, ONE_WINNER))
}

const ONE_WINNER: &str = "one decision accepted and the other rejected";

async fn check_one_winner(held: &Held, choices: [&str; 2]) -> CheckResult {
    let [first, second] = choices.map(|choice| held.decision(choice, &json!({})));
    let responses = tokio::try_join!(held.send(&first), held.send(&second))?;
    for response in [&responses.0, &responses.1] {
        let is_decided = response.is_success() || response.is_rejection();
        _ = response.check(is_decided, ONE_WINNER).required()?;
    }
    let winner = match (responses.0.is_success(), responses.1.is_success()) {
        (true, true) => return Ok(Verdict::fail(ONE_WINNER, "both accepted")),
        (false, false) => return Ok(Verdict::fail(ONE_WINNER, "both rejected")),
        (true, false) => choices[0],
        (false, true) => choices[1],
    };
    held.try_call(TOOL, &held.args).await?;
    let when = format!("after `{winner}` was accepted");
    Ok(check_calls(&held.app, (winner == "approved").into(), &when))
}
