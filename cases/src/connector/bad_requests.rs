//! The v2 requests that any verifier must reject, whatever its window and its keys. SDKs get them too.

use std::io::Read;

use flate2::read::{GzEncoder, ZlibEncoder};
use http::{HeaderValue, Method, header};
use hubspec_contract::Secret;
use hubspec_contract::digest::sha256_hex;
use hubspec_contract::kanyman::v2;
use hubspec_system::random_hex;
use hubspec_wire::Request;

use super::rules;
use crate::Rule;
use crate::live::endpoint::Rules;
use crate::live::request::{self, CaseRequest, Expectation, Flaw};
use crate::signing::invalid_credentials::{InvalidCredentials, Kind};
use crate::signing::{RequestMutation, RequestTemplate, Scheme};

pub(super) static RULES: Rules = Rules {
    accepts: &rules::SAFE_PROBE,
    unsigned: &rules::REJECTS_UNSIGNED,
    bad_signature: &rules::REJECTS_BAD_SIGNATURE,
    stale: &rules::TIMESTAMP,
    binding: &rules::BINDS_REQUEST,
    clean_rejection: &rules::CLEAN_REJECTION,
    no_leak: &rules::NO_LEAK,
    data_case: Some("data"),
    no_redirect: Some(&rules::NO_REDIRECT),
    deadline: None,
};

/// The largest body that the contract allows.
pub(crate) const LIMIT: usize = 32_768;
const UNKNOWN_KEY: &str = "hubspec-unknown-key";

/// The requests that are wrong in their method, target, headers or body.
pub(crate) fn all(seed: u64) -> Vec<CaseRequest> {
    let credentials = request::bad_credentials(&RULES, Scheme::V2, seed, true);
    [
        credentials,
        missing_headers(),
        wrong_keys(),
        tampered(),
        misshapen(),
    ]
    .concat()
}

/// Correctly signed requests from a day before and a day after now.
pub(crate) fn a_day_off() -> [CaseRequest; 2] {
    const DAY: i64 = 24 * 60 * 60;
    let credential_rows = [
        InvalidCredentials::new(
            "day-old",
            "correctly signed, a day in the past",
            Kind::Age(-DAY),
        ),
        InvalidCredentials::new(
            "day-ahead",
            "correctly signed, a day in the future",
            Kind::Age(DAY),
        ),
    ];
    credential_rows.map(|it| CaseRequest::forged(&rules::TIMESTAMP, &it).for_each_worker())
}

/// The requests that are too large in a way that only HTTP has.
pub(super) fn oversize_in_transit() -> Vec<CaseRequest> {
    const FIX: &str =
        "Apply the limit while you inflate a body, or respond with 415 to any `Content-Encoding`.";
    let chunked = edited(
        &rules::BODY_LIMIT,
        "over-chunked",
        "with 32,769 bytes in chunks",
        |it| {
            pad(&mut it.request, LIMIT + 1);
            it.request.chunked = true;
        },
    );
    let mut all = vec![
        chunked
            .expecting(Expectation::Reject(Flaw::Oversize))
            .for_each_worker(),
    ];
    for coding in ["gzip", "deflate"] {
        // Some frameworks inflate a body before the application can hash it.
        for (suffix, hashed, is_hashed_first) in
            [("", "sent", false), ("-inflated", "inflated", true)]
        {
            let name = format!("over-{coding}{suffix}");
            let how = format!("with 32,769 bytes in {coding}, hashed as {hashed}");
            let request = edited(&rules::BODY_LIMIT, &name, &how, move |template| {
                pad(&mut template.request, LIMIT + 1);
                template.body_hash = is_hashed_first.then(|| sha256_hex(&template.request.body));
                compress(&mut template.request, coding);
            });
            all.push(
                request
                    .expecting(Expectation::Reject(Flaw::Compressed))
                    .with_fix(FIX),
            );
        }
    }
    all
}

fn compress(request: &mut Request, coding: &'static str) {
    let (body, mut packed) = (&request.body[..], Vec::new());
    let read = match coding {
        "gzip" => GzEncoder::new(body, Default::default()).read_to_end(&mut packed),
        _ => ZlibEncoder::new(body, Default::default()).read_to_end(&mut packed),
    };
    read.expect("reading from memory cannot fail");
    request.body = packed.into();
    request
        .headers
        .insert(header::CONTENT_ENCODING, HeaderValue::from_static(coding));
}

/// Fills the JSON up with spaces, before its last brace.
pub(crate) fn pad(request: &mut Request, size: usize) {
    let (start, end) = request.body.split_at(request.body.len() - 1);
    let spaces = b" ".repeat(size.saturating_sub(request.body.len()));
    request.body = [start, &spaces, end].concat().into();
}

/// Writes the same JSON with other white space.
pub(super) fn respace(request: &mut Request) {
    pad(request, request.body.len() + 3);
}

/// A request that is changed, and then correctly signed.
pub(super) fn edited(
    rule: &'static Rule,
    name: &str,
    how: &str,
    edit: impl Fn(&mut RequestTemplate) + Send + Sync + 'static,
) -> CaseRequest {
    let description = format!("correctly signed, {how}");
    CaseRequest::new(
        rule,
        name,
        &description,
        Expectation::Reject(Flaw::Other),
        RequestMutation::CORRECT.edited(edit),
    )
}

/// A request that is correctly signed, and then changed.
fn altered(rule: &'static Rule, name: &str, what: &str, change: fn(&mut Request)) -> CaseRequest {
    let description = format!("with {what} after signing");
    CaseRequest::new(
        rule,
        name,
        &description,
        Expectation::Reject(Flaw::Other),
        RequestMutation::CORRECT.after_signing(change),
    )
}

fn missing_headers() -> Vec<CaseRequest> {
    let lacking = |header: &str, suffix, how, expectation, mutation| {
        let name = format!("no-{}{suffix}", header.trim_start_matches("x-kanyman-"));
        CaseRequest {
            is_malformed: true,
            ..CaseRequest::new(
                RULES.unsigned,
                &name,
                &format!("without {header}{how}"),
                expectation,
                mutation,
            )
        }
    };
    let removed = |header: &'static str, expectation| {
        let mutation = RequestMutation::CORRECT
            .after_signing(move |request| _ = request.headers.remove(header));
        lacking(header, "", "", expectation, mutation)
    };
    let emptied = |header, empty: fn(&mut RequestTemplate)| {
        lacking(
            header,
            "-signed",
            ", and signed with it empty",
            Expectation::Reject(Flaw::Other),
            RequestMutation::CORRECT.edited(empty),
        )
    };
    vec![
        removed(v2::KEY_ID_HEADER, Expectation::Reject(Flaw::Other)),
        removed(v2::SIGNATURE_HEADER, Expectation::Reject(Flaw::NoSignature)),
        removed(v2::TIMESTAMP_HEADER, Expectation::Reject(Flaw::Other)),
        removed(v2::NONCE_HEADER, Expectation::Reject(Flaw::Other)),
        removed(v2::BODY_HASH_HEADER, Expectation::Reject(Flaw::Other)),
        emptied(v2::TIMESTAMP_HEADER, |it| {
            it.timestamp = Some(String::new())
        }),
        emptied(v2::NONCE_HEADER, |it| it.nonce = Some(String::new())),
        emptied(v2::BODY_HASH_HEADER, |it| {
            it.body_hash = Some(String::new())
        }),
    ]
}

fn wrong_keys() -> Vec<CaseRequest> {
    let keyed = |name, how, edit: fn(&mut RequestTemplate)| edited(&rules::KEY_ID, name, how, edit);
    vec![
        keyed("unknown", "under an unknown key id", |it| {
            it.key_id = UNKNOWN_KEY.into()
        })
        .for_each_worker(),
        keyed("extended", "under the key id with -x added", |it| {
            it.key_id += "-x"
        }),
        keyed(
            "unknown-empty-secret",
            "with the empty secret under an unknown key id",
            |it| {
                (it.key_id, it.secret) = (UNKNOWN_KEY.into(), Secret::new(""));
            },
        ),
    ]
}

fn tampered() -> Vec<CaseRequest> {
    let signed_for = |name, what, change: fn(&mut RequestTemplate)| {
        request::signed_for(
            &RULES,
            name,
            what,
            RequestMutation::CORRECT.signed_for(change),
        )
    };
    vec![
        altered(
            &rules::BODY_HASH,
            "other-body",
            "its request_id changed",
            |request| {
                let body = String::from_utf8_lossy(&request.body);
                let id = body.find("ktc_").unwrap_or_default() + "ktc_".len();
                let other = if body[id..].starts_with('0') {
                    "1"
                } else {
                    "0"
                };
                request.body = [&body[..id], other, &body[id + 1..]].concat().into();
            },
        )
        .for_each_worker(),
        altered(
            &rules::BODY_HASH,
            "respaced-body",
            "spaces added to its JSON",
            respace,
        ),
        altered(
            &rules::BODY_HASH,
            "other-hash",
            "the hash header changed",
            |request| {
                _ = request.set_header(v2::BODY_HASH_HEADER, &sha256_hex(b"another body"));
            },
        ),
        signed_for(
            "changed-timestamp",
            "a timestamp that is one higher",
            |template| {
                let count = template
                    .timestamp
                    .as_ref()
                    .and_then(|it| it.parse::<u64>().ok());
                template.timestamp = count.map(|count| (count + 1).to_string());
            },
        ),
        signed_for("changed-nonce", "another nonce", |it| {
            it.nonce = Some(random_hex())
        }),
        signed_for("changed-body-and-hash", "another body and its hash", |it| {
            respace(&mut it.request)
        }),
        signed_for("other-path", "another path", |it| {
            it.request.url.set_path("/hubspec-other")
        }),
        signed_for("other-method", "a PUT", |it| {
            it.request.method = Method::PUT
        }),
    ]
}

/// Each shows the lack of a whole check, which one worker alone may lack.
fn misshapen() -> Vec<CaseRequest> {
    let mut all = vec![
        edited(
            &rules::NO_QUERY,
            "signed",
            "with a query",
            RequestTemplate::add_query,
        ),
        altered(&rules::NO_QUERY, "unsigned", "a query added", |it| {
            it.url.set_query(Some("hubspec=1"))
        }),
        edited(
            &rules::BODY_LIMIT,
            "over-declared",
            "with a body of 32,769 bytes",
            |it| pad(&mut it.request, LIMIT + 1),
        )
        .expecting(Expectation::Reject(Flaw::Oversize)),
    ];
    let methods = [
        edited(&rules::POST_ONLY, "get", "as a GET", |it| {
            it.request.method = Method::GET
        }),
        altered(
            &rules::POST_ONLY,
            "get-signed-as-post",
            "its method changed",
            |it| it.method = Method::GET,
        ),
        edited(&rules::POST_ONLY, "put", "as a PUT", |it| {
            it.request.method = Method::PUT
        }),
        altered(
            &rules::POST_ONLY,
            "put-signed-as-post",
            "its method changed",
            |it| it.method = Method::PUT,
        ),
    ];
    all.extend(methods.map(|request| request.expecting(Expectation::Reject(Flaw::OtherMethod))));
    all.into_iter().map(CaseRequest::for_each_worker).collect()
}
