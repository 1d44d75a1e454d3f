//! Checks with `--state-command` that a rejected callback has no effect, and that a correct one has.

use futures_util::future::try_join_all;

use crate::live::diagnose::symptoms;
use crate::live::endpoint::Endpoint;
use crate::live::observed::Observed;
use crate::live::request::CaseRequest;
use crate::live::state::{State, StateCommand, StateSource};
use crate::{CheckResult, Verdict};

const EXPECTED: &str = "an unchanged state";

/// Sends each invalid request once, before any correct one. `Err` is the verdict, unless the state is unchanged.
pub(super) async fn send_invalid_requests<'a>(
    endpoint: &Endpoint<'_>,
    command: &'a StateCommand,
    requests: &[CaseRequest],
) -> Result<State<'a>, Verdict> {
    let mut state = State::read_stable(vec![StateSource::Command(command)]).await?;
    let invalid: Vec<_> = requests
        .iter()
        .filter(|it| it.expectation.must_be_rejected())
        .collect();
    let responses = try_join_all(
        invalid
            .iter()
            .map(|it| endpoint.client.send(endpoint.build_options(&it.mutation))),
    )
    .await?;
    for (request, observed) in invalid.iter().zip(&responses) {
        symptoms::available(observed.reached()?, &request.description)?;
        if observed.is_success() {
            return Err(Verdict::blocked(
                request.rule,
                "an invalid callback was accepted",
            ));
        }
    }
    if state
        .detect_change(&[])
        .await?
        .require_stable()?
        .is_proven()
    {
        let actual = format!(
            "a changed state after {} rejected callbacks",
            responses.len()
        );
        return Err(responses[0].attach(Verdict::fail(EXPECTED, actual), &invalid[0].description));
    }
    Ok(state)
}

/// The verdict once `correct` is the response to the first correct callback. It passes only if that changed the state.
pub(super) async fn evaluate_effect(mut state: State<'_>, correct: &Observed) -> CheckResult {
    if state
        .read_effect(&[], correct.status() == Some(202))
        .await?
        .is_proven()
    {
        return Ok(Verdict::pass(
            EXPECTED,
            "no change after the rejected callbacks, and one after the correct callback",
        ));
    }
    let reason = "The correct callback did not change the output of `--state-command`. Give `--body-file` with a job that has had no callback yet.";
    Err(
        Verdict::skip("the correct callback did not change the state")
            .withholding_certificate(reason),
    )
}
