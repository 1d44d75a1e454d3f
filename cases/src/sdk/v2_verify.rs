//! `sdk.v2-verify`: the SDK makes every rejection that a connector must.

use futures_util::future::try_join_all;
use hubspec_contract::Secret;
use hubspec_system::random_hex;

use super::engine::{
    Cases, PREVIOUS_KEY, Sdk, V2_REQUESTS, VerifierCases, VerifierResult, ask, case_name,
    require_control, url_of, v2_body, v2_op,
};
use super::rules;
use crate::connector::MANY_NONCES;
use crate::connector::bad_requests::{self, LIMIT, pad};
use crate::signing::invalid_credentials::Kind;
use crate::signing::{RequestMutation, RequestTemplate};
use crate::{CheckResult, Verdict};

const RACERS: usize = 16;

pub fn add(cases: &mut Cases, seed: u64) {
    let mut requests = VerifierCases::new(cases, V2_REQUESTS);
    let (other_id, other_secret) = PREVIOUS_KEY;
    requests.accepts("second-key", "under the other key", |it| {
        (it.key_id, it.secret) = (other_id.into(), Secret::new(other_secret));
    });
    requests.accepts("spaced-body", "with a spaced, non-ASCII body", |it| {
        it.request.body = (v2_body("退款 🙂").replace(':', " : ") + "\n").into();
    });
    requests.accepts("encoded-path", "with an encoded path", |it| {
        it.request.url = url_of("/tools/%D0%B0%20b");
    });
    requests.accepts("32768-bytes", "of 32,768 bytes", |it| {
        pad(&mut it.request, LIMIT)
    });

    for bad in bad_requests::all(seed) {
        let name = match bad.rule.id {
            "v2.no-query" => format!("{}-query", bad.name),
            _ => case_name(&bad.name).to_owned(),
        };
        let is_malformed = bad.is_malformed || bad.mutation.credentials.is_malformed();
        requests.rejects_as(&name, &bad.description, bad.mutation, is_malformed);
    }
    let mut signed = |name, how, edit: fn(&mut RequestTemplate)| {
        let description = format!("correctly signed, {how}");
        requests.rejects(name, &description, RequestMutation::CORRECT.edited(edit));
    };
    signed(
        "32769-bytes-non-ascii",
        "with 32,769 bytes in far fewer characters",
        |it| {
            it.request.body = v2_body(&"é".repeat(12_000)).into();
            pad(&mut it.request, LIMIT + 1);
        },
    );
    signed(
        "other-keys-id",
        "with one key's secret under the other's id",
        |it| {
            it.key_id = PREVIOUS_KEY.0.into();
        },
    );
    signed("other-keys-secret", "with the other key's secret", |it| {
        it.secret = Secret::new(PREVIOUS_KEY.1);
    });

    let rule = &rules::V2_VERIFY;
    for (name, sent, age, others, is_new) in [
        ("replayed-nonce", "the same request twice", 0, 1, false),
        (
            "nonce-after-many",
            "the same request again, after 100 others",
            0,
            MANY_NONCES,
            false,
        ),
        (
            "replayed-old-nonce",
            "a request that is 290 s old, twice",
            -290,
            1,
            false,
        ),
        (
            "resigned-nonce",
            "a used nonce, correctly signed on a new body and timestamp",
            0,
            1,
            true,
        ),
    ] {
        cases.add(rule, format!("rejects-{name}"), sent, move |sdk| {
            reuses_a_nonce(sdk, sent, age, others, is_new)
        });
    }
    let sent = format!("the same request {RACERS} times at once");
    cases.add(rule, "rejects-raced-nonce", sent, race);
}

/// Offers a request that is dated `age` seconds from now, then `others`, and then the first one's nonce again.
async fn reuses_a_nonce(
    sdk: Sdk,
    description: &str,
    age: i64,
    others: usize,
    in_a_new_request: bool,
) -> CheckResult {
    let mut template = V2_REQUESTS.template();
    template.nonce = Some(random_hex());
    let mut op = v2_op(
        &template
            .sign(&RequestMutation::forged(Kind::Age(age)))
            .request,
    );
    let accepted = ask(&sdk, &op).await? == VerifierResult::Valid;
    require_control(accepted, &rules::V2_VERIFY, "a new nonce")?;
    // The requests in between would bury the two that are the evidence.
    let unrecorded = Sdk::new(sdk.with_new_record());
    for _ in 0..others {
        V2_REQUESTS
            .accepts(&unrecorded, &RequestMutation::CORRECT)
            .await?;
    }
    if in_a_new_request {
        template.request.body = v2_body("new").into();
        op = v2_op(
            &template
                .sign(&RequestMutation::forged(Kind::Age(20)))
                .request,
        );
    }
    let response = ask(&sdk, &op).await?;
    V2_REQUESTS
        .evaluate_rejection(&sdk, &response, description)
        .await
}

async fn race(sdk: Sdk) -> CheckResult {
    let op = v2_op(
        &V2_REQUESTS
            .template()
            .sign(&RequestMutation::CORRECT)
            .request,
    );
    let responses = try_join_all((0..RACERS).map(|_| ask(&sdk, &op))).await?;
    if let Some(crash) = responses
        .iter()
        .find(|it| matches!(it, VerifierResult::Crash(_)))
    {
        return Ok(crash.check(&VerifierResult::Invalid, "a request that loses the race"));
    }
    let accepted = responses
        .iter()
        .filter(|it| **it == VerifierResult::Valid)
        .count();
    let actual = format!("{accepted} accepted");
    let verdict = Verdict::check(accepted <= 1, "at most one accepted", actual).required()?;
    V2_REQUESTS.require_control(&sdk).await.map(|()| verdict)
}
