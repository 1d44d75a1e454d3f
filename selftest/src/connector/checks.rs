//! Connectors that leave a check out, or get one wrong.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use hubspec_contract::digest::sha256_hex;
use hubspec_contract::kanyman::v2::NONCE_HEADER;
use hubspec_system::locked;

use super::built::{Built, test_target};
use super::verifier::{inflating, verifier};
use crate::gateway::{
    LENIENCIES, banning, interrupting, long_outage, round_robin, verifying_one_path_variant,
};
use crate::live::PREVIOUS_SECRET;
use crate::live::{Handler, SECRET, conforming, dated, handler, hex_to_base64, reserialized};
use crate::verifier::Step::*;
use crate::verifier::{BAD_COMPARISONS, Check, Scheme, without_zeros};
use crate::{Expectation, TestTarget};

/// A name, the rule or the cause, and the faulty checks.
type Fault = (&'static str, &'static str, fn(Check) -> bool);

const FAULTS: [Fault; 31] = [
    ("checks-only-when-signed", "v2.rejects-unsigned", |it| {
        !it.is_signed || it.passes()
    }),
    ("nonce-is-optional", "v2.rejects-unsigned", |it| {
        it.passes_with(Headers, !it.timestamp.is_empty())
    }),
    ("key-id-has-a-default", "v2.rejects-unsigned", |it| {
        it.passes_after(|it| {
            if it.key_id.is_empty() {
                it.key_id = "default".into();
                it.use_key(SECRET);
            }
        })
    }),
    ("hash-header-is-optional", "v2.rejects-unsigned", |it| {
        it.passes_after(|it| {
            if it.body_hash.is_empty() {
                it.body_hash = sha256_hex(&it.body)
            }
        })
    }),
    ("unknown-key-falls-back", "v2.key-id", |it| {
        it.passes_after(|it| {
            if !it.is_known_key {
                it.use_key(SECRET)
            }
        })
    }),
    ("unknown-key-has-the-empty-secret", "v2.key-id", |it| {
        it.passes_after(|it| it.is_known_key = true)
    }),
    ("trusts-the-hash-header", "v2.body-hash", |it| {
        it.passes_but(&[Hash])
    }),
    ("ignores-the-hash-header", "v2.body-hash", |it| {
        !it.body_hash.is_empty() && it.passes_after(|it| it.body_hash = sha256_hex(&it.body))
    }),
    ("also-hashes-parsed-json", "v2.body-hash", |it| {
        it.passes_with(
            Hash,
            it.holds(Hash) || it.body_hash == sha256_hex(&reserialized(&it.body)),
        )
    }),
    ("tries-each-method", "v2.binds-request", |it| {
        it.passes() || it.passes_after(|it| it.method = "PUT".into())
    }),
    ("tries-neighbouring-seconds", "v2.binds-request", |it| {
        it.passes()
            || it.passes_after(|it| {
                it.timestamp = it
                    .timestamp
                    .parse()
                    .map_or(0, |second: u64| second + 1)
                    .to_string()
            })
    }),
    ("nan-is-never-too-old", "v2.timestamp", |it| {
        it.passes_with(Age, it.age().is_nan() || it.holds(Age))
    }),
    ("allows-an-hour", "v2.window", |it| {
        it.passes_with(Age, it.age().abs() < 3600.0)
    }),
    ("allows-a-minute", "v2.window", |it| {
        it.passes_with(Age, it.age().abs() < 60.0)
    }),
    ("forgets-nonces", "v2.nonce", |it| it.passes_but(&[Nonce])),
    ("remembers-the-last-nonce", "v2.nonce", |it| {
        it.passes_but(&[Nonce]) && it.is_new(&it.nonce, 1)
    }),
    ("remembers-64-nonces", "v2.nonce", |it| {
        it.passes_but(&[Nonce]) && it.is_new(&it.nonce, 64)
    }),
    ("purges-nonces-dated-a-minute-ago", "v2.nonce", |it| {
        it.passes_but(&[Nonce]) && (it.age() > 60.0 || it.is_new(&it.nonce, usize::MAX))
    }),
    ("remembers-signatures", "v2.nonce", |it| {
        it.passes_but(&[Nonce]) && it.is_new(&it.signature, usize::MAX)
    }),
    ("remembers-nonce-with-timestamp", "v2.nonce", |it| {
        it.passes_but(&[Nonce]) && it.is_new(&format!("{}{}", it.nonce, it.timestamp), usize::MAX)
    }),
    ("spends-the-nonce-first", "v2.nonce-not-burned", |it| {
        it.passes_with(Nonce, it.holds(Nonce))
    }),
    ("ignores-the-query", "v2.no-query", |it| {
        it.passes_but(&[Query])
    }),
    ("signs-the-query", "v2.no-query", |mut it| {
        it.target = it.request.target.clone();
        it.passes_but(&[Query])
    }),
    ("has-no-size-limit", "v2.body-limit", |it| {
        it.passes_but(&[Size])
    }),
    ("limits-only-content-length", "v2.body-limit", |it| {
        it.passes_with(Size, it.request.chunked || it.holds(Size))
    }),
    ("limits-characters", "v2.body-limit", |it| {
        it.passes_with(
            Size,
            String::from_utf8_lossy(&it.body).chars().count() <= 32_768,
        )
    }),
    ("takes-32-kb-for-32000", "v2.body-limit", |it| {
        it.passes_with(Size, it.body.len() <= 32_000)
    }),
    ("routes-every-method", "v2.post-only", |it| {
        it.passes_but(&[Method])
    }),
    ("takes-put-for-post", "v2.post-only", |it| {
        it.request.method != http::Method::GET
            && Check {
                method: "POST".into(),
                ..it
            }
            .passes_but(&[Method])
    }),
    ("drops-the-previous-key", "v2.previous-key", |it| {
        it.key == SECRET.as_bytes() && it.passes()
    }),
    ("tries-both-secrets", "v2.previous-key", |it| {
        let passes_under = |secret| it.passes_after(|it| it.use_key(secret));
        it.is_known_key && [SECRET, PREVIOUS_SECRET].into_iter().any(passes_under)
    }),
];

const DEFECTS: [Fault; 10] = [
    ("drops-a-leading-zero", "leading-zero", |it| {
        it.passes_comparing(|sent, own| sent == without_zeros(own))
    }),
    ("secret-ends-in-crlf", "secret-newline", |it| {
        it.passes_after(|it| it.key.extend(b"\r\n"))
    }),
    ("secret-is-read-as-hex", "secret-decoded", |it| {
        it.passes_after(|it| it.key = hex::decode(&it.key).unwrap_or_default())
    }),
    ("wants-milliseconds", "timestamp-unit", wants_milliseconds),
    ("proxy-strips-a-prefix", "path-prefix", |it| {
        it.passes_after(|it| it.target = it.target.replace("/kanyman", ""))
    }),
    ("wants-a-label", "signature-encoding", |it| {
        it.passes_comparing(|sent, own| sent == format!("sha256={own}"))
    }),
    ("wants-base64", "signature-encoding", |it| {
        it.passes_comparing(|sent, own| sent == hex_to_base64(own))
    }),
    ("joins-with-crlf", "separator", |it| {
        it.passes_after(|it| it.separator = "\r\n")
    }),
    ("joins-with-backslash-n", "separator", |it| {
        it.passes_after(|it| it.separator = "\\n")
    }),
    ("ends-the-string-with-a-newline", "separator", |it| {
        it.passes_with(
            Signature,
            Check {
                body_hash: format!("{}\n", it.body_hash),
                ..it.clone()
            }
            .holds(Signature),
        )
    }),
];

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let breaks = Expectation::breaks;
    let because = |cause| breaks("v2.safe-probe").because(cause);
    let faults =
        FAULTS.map(|(name, rule, accepts)| test_target(name, breaks(rule), verifier(accepts)));
    let signing_defects =
        DEFECTS.map(|(name, cause, accepts)| test_target(name, because(cause), verifier(accepts)));
    let timeless = |name, accepts| {
        test_target(
            name,
            breaks("v2.timestamp").also(&["v2.window"]),
            verifier(accepts),
        )
    };
    let others = [
        timeless("ignores-the-age", |it| it.passes_but(&[Age])),
        timeless("checks-only-the-past", |it| {
            it.passes_with(Age, it.age() < 300.0)
        }),
        test_target(
            "checks-then-stores-the-nonce",
            breaks("v2.nonce"),
            remembering(Duration::from_millis(150)..Duration::MAX),
        ),
        test_target(
            "crashes-on-a-lost-race",
            breaks("v2.nonce"),
            crashing_on_a_lost_race(),
        )
        .selecting(&["v2.nonce/raced"], &[]),
        Built::new(remembering(Duration::ZERO..Duration::from_secs(1)))
            .with(|built| built.settings.replay_after = Some(2))
            .test_target("keeps-a-nonce-for-a-second", breaks("v2.nonce"))
            .selecting(&["v2.nonce/replayed-after-a-wait"], &[]),
        Built::new(conforming())
            .with(|built| built.setup.inputs.push("hubspec_unknown".into()))
            .test_target("takes-any-input", breaks("v2.closed-input")),
        test_target(
            "hashes-parsed-json",
            because("body-reserialized").also(&["v2.body-hash"]),
            verifier(|it| {
                it.passes_with(
                    Hash,
                    it.holds(Size) && it.body_hash == sha256_hex(&reserialized(&it.body)),
                )
            }),
        ),
        test_target(
            "clock-is-an-hour-slow",
            because("clock-skew"),
            dated(
                verifier(|it| it.passes_with(Age, (it.age() - 3600.0).abs() < 300.0)),
                -3600,
            ),
        ),
        test_target(
            "has-another-secret",
            breaks("v2.safe-probe"),
            verifier(|it| it.passes_after(|it| it.use_key("other"))),
        ),
    ];
    let comparisons = BAD_COMPARISONS.map(|(name, accepts)| {
        test_target(name, breaks("v2.rejects-bad-signature"), verifier(accepts))
    });
    let all = faults
        .into_iter()
        .chain(comparisons)
        .chain(signing_defects)
        .chain(others);
    all.chain(behind_a_gateway()).collect()
}

fn behind_a_gateway() -> [TestTarget; 8] {
    let (breaks, worker) = (Expectation::breaks, || verifier(|it| it.passes()));
    let forgetful = verifier(|it| it.passes_but(&[Nonce]));
    [
        test_target(
            "has-a-nonce-store-in-each-worker",
            breaks("v2.nonce"),
            round_robin([worker(), worker()]),
        ),
        test_target(
            "one-backend-of-four-forgets-nonces",
            breaks("v2.nonce"),
            round_robin([conforming(), conforming(), conforming(), forgetful]),
        ),
        test_target(
            "limits-the-body-before-inflating",
            breaks("v2.body-limit"),
            inflating(usize::MAX, usize::MAX),
        ),
        test_target(
            "limits-gzip-but-not-deflate",
            breaks("v2.body-limit"),
            inflating(32_768, usize::MAX),
        ),
        test_target(
            "one-backend-of-four-ignores-the-query",
            breaks("v2.no-query"),
            round_robin([
                conforming(),
                conforming(),
                conforming(),
                verifier(|it| it.passes_but(&[Query])),
            ]),
        )
        .selecting(&["v2.no-query"], &[]),
        test_target(
            "guard-forgets-letter-case",
            breaks("v2.rejects-unsigned"),
            verifying_one_path_variant(conforming(), verifier(|_| true), LENIENCIES[0].1),
        ),
        test_target(
            "is-banned",
            Expectation::undecided("banned"),
            banning(conforming(), 20, usize::MAX),
        ),
        test_target(
            "goes-down",
            Expectation::undecided("unavailable"),
            interrupting(conforming(), |number| number >= 30, long_outage()),
        ),
    ]
}

pub(super) fn wants_milliseconds(check: Check) -> bool {
    let is_fresh = check
        .timestamp
        .parse()
        .is_ok_and(|ms: u128| ms.abs_diff(hubspec_system::now().as_millis()) < 300_000);
    check.passes_with(Age, is_fresh)
}

/// Lets its store's error escape when a nonce comes again before its first request is served.
fn crashing_on_a_lost_race() -> Handler {
    const WORK: Duration = Duration::from_millis(300);
    let uses = Mutex::new(HashMap::new());
    handler(move |request, site| {
        let nonce = request.header(NONCE_HEADER).unwrap_or_default().to_owned();
        let first_use = *locked(&uses).entry(nonce).or_insert_with(Instant::now);
        let is_signed = Check::from_request(Scheme::V2, &request, "").holds(Signature);
        site.answer(request)
            .map(|response| match response.status.as_u16() {
                200 => response.after(WORK),
                _ if is_signed && first_use.elapsed() < WORK => {
                    hubspec_mock::MockResponse::error(500, "duplicate key")
                }
                _ => response,
            })
    })
}

/// Knows a nonce only `during` this time after its first use. The response goes out as it is stored.
fn remembering(during: Range<Duration>) -> Handler {
    let uses = Mutex::new(HashMap::new());
    let forgetful = verifier(|it| it.passes_but(&[Nonce]));
    handler(move |request, site| {
        let nonce = request.header(NONCE_HEADER).unwrap_or_default().to_owned();
        let reply = forgetful(request, site);
        if reply.status() != Some(200) {
            return reply;
        }
        let (mut first_uses, now) = (locked(&uses), Instant::now());
        let first_use = first_uses.get(&nonce).copied();
        first_uses.entry(nonce).or_insert(now);
        match first_use.is_some_and(|then| during.contains(&(now - then))) {
            true => hubspec_mock::MockResponse::error(409, "the nonce was used").into(),
            false => reply.map(|response| response.after(during.start)),
        }
    })
}
