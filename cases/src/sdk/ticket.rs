//! `sdk.ticket`: a visitor ticket reads back as what was asked, and a bad `uid` gets none.

use fastrand::Rng;
use hubspec_contract::Secret;
use hubspec_contract::bailing::ticket::Claims;
use hubspec_system::now;

use super::engine::samples::{self, GENERATED, PADDED_SECRET, SECRET};
use super::engine::{Cases, Sdk, require_control};
use super::rules::TICKET;
use crate::ops::sdk::TicketSign;
use crate::{CheckResult, Verdict};

/// A time in 2100, which no signed 32-bit integer holds.
const FAR: u64 = 4_102_444_800;
const DEFAULT_LIFETIME: u64 = 7200;
/// The seconds allowed for rounding, and for a clock that is read on another side of the pipe.
const SLACK: u64 = 5;

pub fn add(cases: &mut Cases, seed: u64) {
    let mut issues = |name: &str, op: TicketSign| {
        let (name, sent) = (format!("issues-{name}"), format!("the uid {:?}", op.uid));
        cases.add(&TICKET, name, sent, |sdk| reads_back(sdk, op));
    };
    let changed = |change: fn(&mut TicketSign)| {
        let mut op = op("u_42");
        change(&mut op);
        op
    };
    issues("plain", op("u_42"));
    issues("default-expiry", changed(|op| op.expires_at = None));
    issues("far-expiry", changed(|op| op.expires_at = Some(FAR)));
    issues("non-ascii-token", changed(|op| op.token = "密钥-é".into()));
    issues(
        "padded-token",
        changed(|op| op.token = PADDED_SECRET.into()),
    );
    issues("spaces-and-capitals", op(" Ann Lee "));
    // One of three lengths in a row needs no padding, and the others need one and two characters.
    issues("1-byte", op("0"));
    issues("2-bytes", op("ab"));
    issues("3-bytes", op("007"));
    issues("url-safe-alphabet", op("???~~~>>>"));
    issues("needs-escaping", op(r#"a"b\c/d"#));
    issues("64-bytes", op(&"u".repeat(64)));
    issues("64-bytes-non-ascii", op(&"é".repeat(32)));
    let mut random = Rng::with_seed(seed);
    for number in 1..=GENERATED {
        let uid = samples::text(&mut random);
        issues(&format!("generated-{number}"), op(&uid));
    }
    let sent = "an expiry that has passed";
    cases.add(&TICKET, "past-expiry", sent, stays_expired);
    for (name, uid) in [
        ("empty", String::new()),
        ("65-bytes", "u".repeat(65)),
        ("66-bytes-non-ascii", "é".repeat(33)),
    ] {
        let sent = format!("a uid of {} bytes", uid.len());
        cases.add(&TICKET, format!("refuses-{name}"), sent, |sdk| {
            rejects(sdk, uid)
        });
    }
}

fn op(uid: &str) -> TicketSign {
    TicketSign {
        token: SECRET.into(),
        uid: uid.into(),
        expires_at: Some(now().as_secs() + 3600),
    }
}

async fn reads_back(sdk: Sdk, op: TicketSign) -> CheckResult {
    let before = now().as_secs();
    let ticket = sdk.expect(&op).await?.ticket;
    says_what_was_asked(&ticket, op, before)
}

/// `before` is the time at which the SDK was asked, from which a default lifetime counts.
fn says_what_was_asked(ticket: &str, op: TicketSign, before: u64) -> CheckResult {
    let Claims { uid, exp } = Claims::read(ticket, &Secret::new(op.token))
        .map_err(|flaw| Verdict::fail("a ticket that verifies", format!("one where {flaw}")))?;
    let describe = |uid| format!("the uid {uid:?}");
    _ = Verdict::check(uid == op.uid, describe(&op.uid), describe(&uid)).required()?;
    if let Some(asked) = op.expires_at {
        return Ok(Verdict::check(
            exp == asked,
            format!("exp {asked}"),
            format!("exp {exp}"),
        ));
    }
    let issued = exp.saturating_sub(DEFAULT_LIFETIME);
    let holds = (before - SLACK..=now().as_secs() + SLACK).contains(&issued);
    let describe = |seconds: i128| format!("exp {seconds} s from now");
    let actual = describe(i128::from(exp) - i128::from(before));
    Ok(Verdict::check(
        holds,
        describe(DEFAULT_LIFETIME.into()),
        actual,
    ))
}

/// The end of the visitor's session may have passed, and a ticket must not give it a new life.
async fn stays_expired(sdk: Sdk) -> CheckResult {
    let (mut expired, before) = (op("u_42"), now().as_secs());
    expired.expires_at = Some(before - 3600);
    if let Ok(issued) = sdk.attempt(&expired).await? {
        let fix = "Write the given expiry into `exp` even if it has passed, or reject it.";
        return Ok(says_what_was_asked(&issued.ticket, expired, before)?.fix(fix));
    }
    passes_as_a_rejection(&sdk, "an expired ticket, or a rejection").await
}

async fn rejects(sdk: Sdk, uid: String) -> CheckResult {
    let expected = format!("a rejection of a uid of {} bytes", uid.len());
    if sdk.attempt(&op(&uid)).await?.is_ok() {
        return Ok(Verdict::fail(expected, "a ticket"));
    }
    passes_as_a_rejection(&sdk, &expected).await
}

async fn passes_as_a_rejection(sdk: &Sdk, expected: &str) -> CheckResult {
    let accepted = sdk.perform(&op("u_42")).await?.is_ok();
    require_control(accepted, &TICKET, "a good uid")?;
    Ok(Verdict::pass(expected, "a rejection"))
}
