//! SDKs that leave out one of the checks on a v2 request.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use hubspec_contract::digest::sha256_hex;
use hubspec_system::locked;
use serde_json::json;

use super::engine::{Change, Sdks, around, before, check_of, deciding, text};
use crate::Expectation;
use crate::verifier::{Accepts, BAD_COMPARISONS, Step};

const OP: &str = "v2.verify";
const RULE: &str = "sdk.v2-verify";

const CARELESS: [(&str, Accepts); 12] = [
    ("strips-the-query", |it| it.passes_but(&[Step::Query])),
    ("allows-a-signed-query", |mut it| {
        it.target = it.request.target.clone();
        it.passes_but(&[Step::Query])
    }),
    ("assumes-post", |mut it| {
        it.method = "POST".into();
        it.passes_but(&[Step::Method])
    }),
    ("allows-any-method", |it| it.passes_but(&[Step::Method])),
    ("ignores-the-timestamp", |it| it.passes_but(&[Step::Age])),
    ("trusts-the-hash-header", |it| it.passes_but(&[Step::Hash])),
    ("recomputes-the-hash-header", |it| {
        it.passes_after(|it| it.body_hash = sha256_hex(&it.body))
    }),
    ("limits-characters", |it| {
        let characters = String::from_utf8_lossy(&it.body).chars().count();
        it.passes_with(Step::Size, characters <= 32_768)
    }),
    ("forgets-nonces", |it| it.passes_but(&[Step::Nonce])),
    ("purges-nonces-dated-a-minute-ago", |it| {
        it.passes_with(Step::Nonce, it.age() > 60.0 || it.holds(Step::Nonce))
    }),
    ("remembers-64-nonces", |it| {
        it.passes_but(&[Step::Nonce]) && it.is_new(&it.nonce, 64)
    }),
    ("remembers-signatures", |it| {
        it.passes_with(Step::Nonce, it.is_new(&it.signature, usize::MAX))
    }),
];

pub fn add(sdks: &mut Sdks) {
    let with_newline = deciding(OP, |it| it.passes_after(|it| it.key.push(b'\n')));
    let expectation = Expectation::breaks(RULE).because("secret-newline");
    sdks.add("v2-verifies-with-secret-newline", expectation, with_newline);

    let mut add = sdks.breaking(RULE);
    for (name, accepts) in [&CARELESS[..], &BAD_COMPARISONS].concat() {
        add(&format!("v2-{name}"), deciding(OP, accepts));
    }
    add("v2-stores-the-nonce-late", storing_late());
    add(
        "v2-falls-back-to-the-current-key",
        before(OP, |args| {
            const KEY_ID: &str = "x-kanyman-key-id";
            if args["keys"][text(&args["headers"][KEY_ID])].is_null() {
                args["headers"][KEY_ID] = json!("connector-current");
            }
        }),
    );
}

/// Looks the nonce up, awaits its store, and only then records it.
fn storing_late() -> Change {
    let used = Arc::new(Mutex::new(HashSet::new()));
    around(OP, move |_, args| {
        let (used, check) = (used.clone(), check_of(OP, &args));
        async move {
            let is_new = !locked(&used).contains(&check.nonce);
            tokio::task::yield_now().await;
            locked(&used).insert(check.nonce.clone());
            Ok(json!({ "valid": check.passes_with(Step::Nonce, is_new) }))
        }
    })
}
