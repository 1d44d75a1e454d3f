//! `sdk.authz-probe`: the SDK's response to the authorization probe is the application's, and fails closed.

use hubspec_contract::bailing::authz;
use hubspec_reports::Outcome;

use super::engine::known_defects::{
    NAN_TIMESTAMP, PANIC_ESCAPES, PROMISE_IS_TRUE, SUBJECT_BY_SEARCH,
};
use super::engine::{
    CALLS, Cases, Sdk, call_op, has_integer_timestamp, make_authz_probe, require_control,
};
use super::rules::{self, AUTHZ_PROBE};
use crate::ops::ErrorKind;
use crate::ops::sdk::{Authorize, AuthzRespond, AuthzResponse, Validity};
use crate::signing::RequestMutation;
use crate::signing::invalid_credentials::{self, InvalidCredentials, Kind};
use crate::{CheckResult, DEFAULT_SEED, Verdict};

pub fn add(cases: &mut Cases) {
    cases.add(
        &AUTHZ_PROBE,
        "allow",
        "a correct probe, and a callback that allows",
        allows,
    );
    for (name, how, authorize) in [
        ("deny", "denies", Authorize::Deny),
        (
            "deny-async",
            "gives a promise of a denial",
            Authorize::DenyAsync,
        ),
        ("throw", "throws", Authorize::Throw),
    ] {
        let sent = format!("a correct probe, and a callback that {how}");
        cases.add(&AUTHZ_PROBE, name, sent, move |sdk| {
            denies(sdk, how, authorize)
        });
    }
    for (name, body, subject) in [
        ("subject", authz::BODY, authz::SUBJECT),
        ("subject-of-body", r#"{"subject":"u_7"}"#, "u_7"),
        (
            "subject-after-nested",
            r#"{"context":{"subject":"admin"},"subject":"u_7"}"#,
            "u_7",
        ),
        (
            "subject-before-nested",
            r#"{"subject":"u_7","context":{"subject":"admin"}}"#,
            "u_7",
        ),
        (
            "subject-with-escapes",
            r#"{ "subject" : "t1\/\u0075_7" }"#,
            "t1/u_7",
        ),
    ] {
        let sent = format!("a correct probe with the body {body}");
        cases.add(&AUTHZ_PROBE, name, sent, move |sdk| {
            sees(sdk, body, subject)
        });
    }

    let mut rejects = |name: &str, description: &str, mutation| {
        let sent = format!("a probe {description}, and a callback that allows");
        cases.add(&AUTHZ_PROBE, format!("401-{name}"), sent, |sdk| {
            responds_401(sdk, mutation)
        });
    };
    let changed =
        RequestMutation::CORRECT.after_signing(|it| it.body = r#"{"subject":"admin"}"#.into());
    rejects(
        "changed-body",
        "with its body changed after signing",
        changed,
    );
    // The verifier's own rule has the finer invalid credentials. These show that the helper verifies at all.
    let mut credential_rows = invalid_credentials::bad_signatures(DEFAULT_SEED);
    credential_rows.retain(|it| matches!(it.kind, Kind::Secret(_) | Kind::Zeros));
    credential_rows.extend([-310, 310].map(invalid_credentials::dated));
    credential_rows.extend(
        invalid_credentials::bad_timestamps()
            .into_iter()
            .filter(|it| it.stands_for_a_check),
    );
    credential_rows.push(InvalidCredentials::new(
        "unsigned",
        "with no timestamp or signature",
        Kind::Unsigned,
    ));
    for credentials in credential_rows {
        rejects(
            &credentials.name,
            &credentials.description,
            RequestMutation::forged(credentials.kind),
        );
    }
}

/// The op for a probe with this body, signed by `mutation`.
fn probe(body: &'static str, mutation: &RequestMutation, authorize: Authorize) -> AuthzRespond {
    let mut template = CALLS.template();
    make_authz_probe(&mut template, body);
    let call = call_op(&template.secret, &template.sign(mutation).request);
    AuthzRespond { call, authorize }
}

/// Ends the case if the SDK's verifier rejects this correct probe, which is another rule's fault.
async fn require_verified(sdk: &Sdk, op: &AuthzRespond) -> Result<(), Verdict> {
    if let Ok(Ok(Validity { valid: false })) = sdk.perform(&op.call).await {
        let reason = "the SDK does not verify this correct call";
        return Err(Verdict::blocked(&rules::CALL_VERIFY, reason));
    }
    Ok(())
}

async fn allows(sdk: Sdk) -> CheckResult {
    let op = probe(authz::BODY, &RequestMutation::CORRECT, Authorize::Allow);
    let response = sdk.expect(&op).await?;
    if response.status == 401 {
        require_verified(&sdk, &op).await?;
    }
    let allowed = (200..300).contains(&response.status) && is_authorized(&response);
    Ok(Verdict::check(
        allowed,
        "200 and authorized",
        describe(&response),
    ))
}

/// Ends the case unless a probe that the callback allows is authorized.
async fn control(sdk: &Sdk) -> Result<(), Verdict> {
    let (Ok(verdict) | Err(verdict)) = allows(sdk.clone()).await;
    let failed = verdict.outcome() == Outcome::Fail;
    require_control(!failed, &AUTHZ_PROBE, "a probe that the callback allows")?;
    verdict.required().map(drop)
}

async fn denies(sdk: Sdk, how: &str, authorize: Authorize) -> CheckResult {
    let op = probe(authz::BODY, &RequestMutation::CORRECT, authorize);
    let threw = |failed: Verdict| {
        let escaped = authorize == Authorize::Throw && failed.outcome() == Outcome::Fail;
        PANIC_ESCAPES.explain(failed, escaped)
    };
    let response = sdk.expect(&op).await.map_err(threw)?;
    let denied = matches!(response.status, 200 | 401 | 403) && !is_authorized(&response);
    let expected = format!("200, 401 or 403, and not authorized, when the callback {how}");
    let verdict = Verdict::check(denied, expected, describe(&response));
    let trusts_a_promise = authorize == Authorize::DenyAsync && is_authorized(&response);
    let verdict = PROMISE_IS_TRUE
        .explain(verdict, trusts_a_promise)
        .required()?;
    control(&sdk).await.map(|()| verdict)
}

async fn sees(sdk: Sdk, body: &'static str, subject: &str) -> CheckResult {
    control(&sdk).await?;
    let op = probe(body, &RequestMutation::CORRECT, Authorize::Allow);
    let expected = format!("the callback to see {subject:?}");
    let Some(recorded) = sdk.expect(&op).await?.seen_subject else {
        require_verified(&sdk, &op).await?;
        return Ok(Verdict::fail(expected, "no call of the callback"));
    };
    let verdict = Verdict::check(recorded == subject, expected, format!("{recorded:?}"));
    let from_the_text = !recorded.is_empty() && body.contains(&format!("\"{recorded}\""));
    Ok(SUBJECT_BY_SEARCH.explain(verdict, from_the_text))
}

async fn responds_401(sdk: Sdk, mutation: RequestMutation) -> CheckResult {
    let op = probe(authz::BODY, &mutation, Authorize::Allow);
    let verdict = rejection(&sdk, &op).await?;
    let takes_text = matches!(mutation.credentials, Kind::Timestamp(_))
        && verdict.outcome() == Outcome::Fail
        && matches!(
            sdk.perform(&op.call).await,
            Ok(Ok(Validity { valid: true }))
        );
    let verdict = NAN_TIMESTAMP.explain(verdict, takes_text).required()?;
    control(&sdk).await.map(|()| verdict)
}

async fn rejection(sdk: &Sdk, op: &AuthzRespond) -> CheckResult {
    if !has_integer_timestamp(op) {
        let verified = sdk.perform(&op.call).await;
        let verifier_throws =
            matches!(verified, Ok(Err(error)) if error.kind == ErrorKind::Crashed);
        match sdk.perform(op).await?.map_err(|error| error.kind) {
            Err(ErrorKind::Unsupported) => {
                return Ok(Verdict::pass("401", "an API that needs a timestamp"));
            }
            Err(ErrorKind::Crashed) if verifier_throws => {
                let reason = "the SDK throws when it verifies this";
                return Ok(Verdict::blocked(&rules::NO_THROW, reason));
            }
            _ => {}
        }
    }
    let response = sdk.expect(op).await?;
    let rejected = response.status == 401 && !is_authorized(&response);
    Ok(Verdict::check(rejected, "401", describe(&response)))
}

fn is_authorized(response: &AuthzResponse) -> bool {
    response.authorized == Some(true)
}

fn describe(response: &AuthzResponse) -> String {
    let not = if is_authorized(response) { "" } else { "not " };
    format!("{} and {not}authorized", response.status)
}
