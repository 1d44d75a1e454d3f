//! Checks that a nonce works once, and only for the request that was signed with it.

use std::time::Duration;

use futures_util::future::try_join_all;
use hubspec_contract::kanyman::v2::{NONCE_HEADER, TIMESTAMP_HEADER};
use hubspec_system::random_hex;
use tokio::time::{sleep, timeout};

use super::rules::{NONCE, NONCE_NOT_BURNED, REJECTS_BAD_SIGNATURE, SAFE_PROBE};
use super::settings::{Connector, MARGIN, inner_edge};
use crate::live::client::{Retry, SendOptions};
use crate::live::context::EndpointContext;
use crate::live::diagnose::symptoms;
use crate::live::endpoint::Endpoint;
use crate::live::observed::Observed;
use crate::live::request::{CaseRequest, Expectation, Flaw, Sending};
use crate::live::results::Results;
use crate::signing::RequestMutation;
use crate::signing::invalid_credentials::Kind;
use crate::{CaseInfo, CheckResult, Verdict};

/// How many other nonces are used before one comes again, to push it out of a store that keeps only the latest.
pub(crate) const MANY_NONCES: usize = 100;
const RACERS: usize = 16;
const RACED: &str = "raced";
const NOT_BURNED: &str = "after-bad-signature";
const LATE: &str = "replayed-after-a-wait";
/// How often the first use of a nonce is tried, since one backend may reject it.
const FIRST_USE_TRIES: usize = 4;
/// How many nonces must be lost to show that a bad signature burns them, since one backend may reject anything.
const BURNED_NONCES: usize = 3;
/// How many nonces are tried in all, where the connector is busy at times.
const NOT_BURNED_TRIES: u32 = 8;
const MIN_PAUSE: Duration = Duration::from_millis(250);
const MAX_PAUSE: Duration = Duration::from_secs(10);

/// A second use of an accepted request's nonce.
struct Reuse {
    name: &'static str,
    description: &'static str,
    keeps: Keeps,
    /// The first use is dated near the start of the window. A store may purge by that date.
    is_old: bool,
    /// How many correct requests go between the two uses.
    others: usize,
    sending: Sending,
}

/// What the second use has in common with the first, beside the nonce.
#[derive(Clone, Copy)]
enum Keeps {
    Everything,
    Timestamp,
    Nothing,
}

fn list_reuses() -> [Reuse; 6] {
    let reuse = |name, description, keeps| Reuse {
        name,
        description,
        keeps,
        is_old: false,
        others: 0,
        sending: Sending::Once,
    };
    let on_each_worker = Sending::Repeated(crate::live::request::TRIES_FOR_FOUR_WORKERS);
    [
        // It takes the longest, so it goes first and the others' timestamps stay fresh.
        Reuse {
            others: MANY_NONCES,
            ..reuse(
                "replayed-after-many",
                "an accepted request, sent again after up to 100 others",
                Keeps::Everything,
            )
        },
        Reuse {
            sending: on_each_worker,
            ..reuse(
                "replayed",
                "an accepted request, sent again",
                Keeps::Everything,
            )
        },
        Reuse {
            sending: Sending::AfterControl,
            ..reuse(
                "replayed-later",
                "an accepted request, sent again after another",
                Keeps::Everything,
            )
        },
        Reuse {
            is_old: true,
            ..reuse(
                "replayed-old",
                "an accepted request from the start of the window, sent again",
                Keeps::Everything,
            )
        },
        reuse(
            "new-body",
            "a used nonce, correctly signed on a new body",
            Keeps::Timestamp,
        ),
        reuse(
            "new-timestamp",
            "a used nonce, correctly signed on a new body and timestamp",
            Keeps::Nothing,
        ),
    ]
}

pub(super) fn list_cases() -> Vec<CaseInfo> {
    let names = list_reuses()
        .into_iter()
        .map(|reuse| reuse.name)
        .chain([RACED, LATE]);
    let not_burned = CaseInfo::new(&NONCE_NOT_BURNED, NOT_BURNED);
    names
        .map(|name| CaseInfo::new(&NONCE, name))
        .chain([not_burned])
        .collect()
}

/// Uses some nonces, and gives the requests that use them again. A case that cannot go on gets its result here.
pub(super) async fn build_replays(
    connector: &Connector,
    context: &EndpointContext<'_>,
    results: &mut Results<'_>,
) -> Vec<CaseRequest> {
    if results.selects(&NONCE_NOT_BURNED, NOT_BURNED) {
        results.add(
            &NONCE_NOT_BURNED,
            NOT_BURNED,
            evaluate_not_burned(context).await,
        );
    }
    let mut all = Vec::new();
    for reuse in list_reuses() {
        if !results.selects(&NONCE, reuse.name) {
            continue;
        }
        let age = if reuse.is_old {
            -inner_edge(connector.window)
        } else {
            0
        };
        let first = async {
            let first = send_first_use(context, age).await?;
            use_other_nonces(connector, &context.endpoint, reuse.others)
                .await
                .map(|()| first)
        };
        match first.await {
            Ok(first) => all.push(
                build_second_use(&first, reuse.name, reuse.description, reuse.keeps)
                    .sent(reuse.sending),
            ),
            Err(verdict) => results.add(&NONCE, reuse.name, Err(verdict)),
        }
    }
    if results.selects(&NONCE, RACED) {
        let description =
            "one correctly signed request, 16 times at once, of which one may be accepted";
        all.push(
            CaseRequest::new(
                &NONCE,
                RACED,
                description,
                Expectation::Reject(Flaw::Other),
                RequestMutation::CORRECT,
            )
            .sent(Sending::Raced(RACERS)),
        );
    }
    all
}

/// The case that shows a store that forgets too soon. It is slow when it runs.
pub(super) fn late_case(connector: &Connector) -> CaseInfo {
    CaseInfo {
        slow: connector.replay_after.is_some(),
        ..CaseInfo::new(&NONCE, LATE)
    }
}

/// Replays a request after the user's wait. A certificate needs a wait of nearly the whole window.
pub(super) async fn evaluate_late_replay(
    connector: &Connector,
    context: &EndpointContext<'_>,
) -> CheckResult {
    let enough = connector
        .window
        .as_secs()
        .saturating_sub(2 * MARGIN.unsigned_abs());
    let withheld = |verdict: Verdict| {
        verdict.withholding_certificate(format!(
            "A nonce store that forgets too soon shows only after a wait. Give `--replay-after {enough}` for a certificate."
        ))
    };
    context.get_control()?;
    let wait = connector
        .replay_after
        .ok_or_else(|| withheld(Verdict::skip("no late replay was asked for")))?;
    let edge = inner_edge(connector.window);
    // A request from the end of the window stays fresh the longest, but not every connector takes one.
    let first = match send_first_use(context, edge).await {
        Err(_) if wait <= Duration::from_secs(edge.unsigned_abs()) => {
            send_first_use(context, 0).await?
        }
        first => first.map_err(withheld)?,
    };
    sleep(wait).await;
    let description = format!(
        "an accepted request that is still fresh, sent again after {} s",
        wait.as_secs()
    );
    let mut late = EndpointContext::open(context.endpoint.clone()).await;
    late.send_batch(vec![
        build_second_use(&first, LATE, &description, Keeps::Everything).for_each_worker(),
    ])
    .await;
    let verdict = late.evaluate_rejection(&late.responses[0])?.required()?;
    Ok(if wait.as_secs() < enough {
        withheld(verdict)
    } else {
        verdict
    })
}

/// An accepted request, dated `age` seconds from now, whose nonce is now used.
async fn send_first_use(context: &EndpointContext<'_>, age: i64) -> Result<Observed, Verdict> {
    context.get_control()?;
    let (endpoint, mutation) = (&context.endpoint, RequestMutation::forged(Kind::Age(age)));
    for _ in 0..FIRST_USE_TRIES {
        let observed = endpoint.send_control(&mutation).await?;
        if endpoint.acceptance.accepts(&observed) {
            return Ok(observed);
        }
        endpoint.client.check_alive().await?;
    }
    Err(match age {
        0 => Verdict::blocked(
            &SAFE_PROBE,
            "a correct request with a new nonce was rejected",
        ),
        _ => Verdict::skip("the connector takes no request from the edge of the window"),
    })
}

/// Sends `count` correct requests, or as many as a slow connector takes while an earlier one is still fresh.
async fn use_other_nonces(
    connector: &Connector,
    endpoint: &Endpoint<'_>,
    count: usize,
) -> Result<(), Verdict> {
    let correct = RequestMutation::CORRECT;
    let all =
        try_join_all((0..count).map(|_| endpoint.client.send(endpoint.build_options(&correct))));
    timeout(connector.window / 4, all)
        .await
        .map_or(Ok(()), |sent| sent.map(drop))
}

fn build_second_use(first: &Observed, name: &str, description: &str, keeps: Keeps) -> CaseRequest {
    CaseRequest::new(
        &NONCE,
        name,
        description,
        Expectation::Reject(Flaw::Other),
        build_replay(&first.request, keeps),
    )
}

fn build_replay(first: &hubspec_wire::Request, keeps: Keeps) -> RequestMutation {
    let header = |name| Some(first.headers.get(name)?.to_str().ok()?.to_owned());
    let (nonce, timestamp, body) = (
        header(NONCE_HEADER),
        header(TIMESTAMP_HEADER),
        first.body.clone(),
    );
    RequestMutation::CORRECT.edited(move |template| {
        (template.nonce, template.timestamp) = (nonce.clone(), timestamp.clone());
        match keeps {
            Keeps::Everything => template.request.body = body.clone(),
            Keeps::Timestamp => {}
            Keeps::Nothing => {
                let count = timestamp.as_ref().and_then(|it| it.parse::<u64>().ok());
                template.timestamp = count.map(|count| (count + 2).to_string());
            }
        }
    })
}

/// Checks that a correct request is accepted with the nonce of a wrongly signed one.
///
/// A connector may record a verified nonce and then respond with 429 or 503. The same nonce again would be a real
/// replay, so each try has a new one.
async fn evaluate_not_burned(context: &EndpointContext<'_>) -> CheckResult {
    const DESCRIPTION: &str = "correctly signed, with the nonce of a wrongly signed request";
    context.get_control()?;
    let endpoint = &context.endpoint;
    let (mut tries, mut burned, mut pause) = (0, 0, Duration::ZERO);
    loop {
        let correct = send_invalid_with_nonce(endpoint).await?;
        sleep(pause).await;
        let once = SendOptions {
            retry: Retry::Never,
            ..endpoint.build_control_options(&correct)
        };
        let observed = endpoint.client.send(once).await?;
        let is_accepted = endpoint.acceptance.accepts(observed.reached()?);
        tries += 1;
        if !is_accepted {
            endpoint.client.check_alive().await?;
            match symptoms::available(&observed, DESCRIPTION) {
                Ok(()) => burned += 1,
                Err(unavailable) if tries >= NOT_BURNED_TRIES => return Err(unavailable),
                Err(_) => {
                    pause = observed
                        .retry_after()
                        .max(pause * 2)
                        .clamp(MIN_PAUSE, MAX_PAUSE)
                }
            }
        }
        if is_accepted || burned == BURNED_NONCES {
            let expected = endpoint.acceptance.expected();
            return Ok(symptoms::check(
                &observed,
                is_accepted,
                expected,
                DESCRIPTION,
            ));
        }
    }
}

/// Sends a wrongly signed request with a new nonce, and gives the correct request with that nonce.
async fn send_invalid_with_nonce(endpoint: &Endpoint<'_>) -> Result<RequestMutation, Verdict> {
    let nonce = random_hex();
    let correct =
        RequestMutation::CORRECT.edited(move |template| template.nonce = Some(nonce.clone()));
    let forged = endpoint
        .send_control(&correct.with_credentials(Kind::Zeros))
        .await?;
    if !forged.reached()?.is_rejection() || endpoint.acceptance.accepts(&forged) {
        endpoint.client.check_alive().await?;
        let reason = format!("the wrongly signed request got {}", forged.summary());
        return Err(Verdict::blocked(&REJECTS_BAD_SIGNATURE, reason));
    }
    Ok(correct)
}
