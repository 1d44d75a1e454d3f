//! A provider for each `cause`.

use base64::Engine;
use hubspec_contract::digest::hmac_hex;
use hubspec_mock::{CATALOG, MockResponse};

use super::built::{Built, on_catalog, on_tools, test_target};
use super::verifier::verifier;
use crate::live::{
    always, conforming, dated, hex_to_base64, html, rejections, reserialized, responses,
};
use crate::verifier::{Check, Step, without_zeros};
use crate::{Expectation, TestTarget};

const READABLE: &str = "catalog.readable";
const ACCEPTS: &str = "call.accepts-valid";
const REJECTIONS: &[&str] = &[
    "catalog.rejects-unsigned",
    "catalog.rejects-bad-signature",
    "catalog.rejects-stale",
];

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    [
        in_the_catalog_signature(),
        in_call_signatures(),
        in_the_response(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

type Mistaken = (&'static str, &'static str, fn(Check) -> bool);

fn in_the_catalog_signature() -> Vec<TestTarget> {
    let defective: [Mistaken; 12] = [
        ("adds-a-slash", "trailing-slash", |it| {
            it.passes_after(|it| it.target += "/")
        }),
        ("secret-ends-in-a-newline", "secret-newline", |it| {
            it.passes_after(|it| it.key.push(b'\n'))
        }),
        ("secret-is-read-as-hex", "secret-decoded", |it| {
            it.passes_after(|it| it.key = hex::decode(&it.key).unwrap_or_default())
        }),
        ("secret-is-read-as-base64", "secret-decoded", |it| {
            it.passes_after(|it| {
                it.key = base64::engine::general_purpose::STANDARD
                    .decode(&it.key)
                    .unwrap_or_default()
            })
        }),
        ("wants-milliseconds", "timestamp-unit", |it| {
            it.holds(Step::Signature)
                && it
                    .timestamp
                    .parse()
                    .is_ok_and(|ms: u128| ms.abs_diff(hubspec_system::now().as_millis()) < 300_000)
        }),
        ("proxy-strips-a-prefix", "path-prefix", |it| {
            it.passes_after(|it| it.target = it.target.replace("/.well-known", ""))
        }),
        ("hashes-no-body-as-an-object", "empty-body", |it| {
            it.passes_after(|it| it.body = b"{}".into())
        }),
        ("leaves-the-hash-empty", "empty-body", |it| {
            let text = format!("{}.{}.{}...", it.timestamp, it.method, it.target);
            it.holds(Step::Age)
                && it.signature == format!("sha256={}", hmac_hex(&it.key, text.as_bytes()))
        }),
        ("wants-no-label", "signature-encoding", |it| {
            it.holds(Step::Age) && it.signature == it.expected()[7..]
        }),
        ("wants-upper-case", "signature-encoding", |it| {
            it.holds(Step::Age)
                && it.signature == format!("sha256={}", it.expected()[7..].to_uppercase())
        }),
        ("wants-base64", "signature-encoding", |it| {
            it.holds(Step::Age)
                && it.signature == format!("sha256={}", hex_to_base64(&it.expected()[7..]))
        }),
        ("signs-four-fields", "fields-missing", |it| {
            it.passes_after(|it| it.tail.clear())
        }),
    ];
    let because = |cause| Expectation::breaks(READABLE).because(cause);
    let mut all: Vec<_> = defective
        .map(|(name, cause, accepts)| test_target(name, because(cause), verifier(accepts)))
        .into();
    let no_query = Built::new(verifier(|it| it.passes_after(Check::drop_query)))
        .with(|built| built.query = "?tenant=7");
    let dropping_zeros = verifier(|it| it.passes_comparing(|sent, own| sent == without_zeros(own)));
    all.extend([
        test_target(
            "catalog-drops-a-leading-zero",
            because("leading-zero"),
            on_catalog(dropping_zeros),
        ),
        no_query.test_target(
            "catalog-signs-no-query",
            Expectation {
                also: &["catalog.rejects-bad-signature"],
                ..because("query-omitted")
            },
        ),
        test_target(
            "clock-is-an-hour-fast",
            because("clock-skew"),
            dated(
                verifier(|it| it.holds(Step::Signature) && (it.age() + 3600.0).abs() < 300.0),
                3600,
            ),
        ),
        test_target(
            "has-another-secret",
            Expectation::breaks(READABLE),
            verifier(|it| it.passes_after(|it| it.key = b"other".into())),
        ),
        test_target(
            "inverts-its-check",
            Expectation::breaks(READABLE)
                .also(&REJECTIONS[..1])
                .explaining(&REJECTIONS[1..]),
            verifier(|it| !it.passes()),
        ),
    ]);
    all
}

fn in_call_signatures() -> Vec<TestTarget> {
    let defective: [Mistaken; 9] = [
        ("tools-drop-a-leading-zero", "leading-zero", |it| {
            it.passes_comparing(|sent, own| sent == without_zeros(own))
        }),
        ("tools-decode-the-path", "path-decoded", |it| {
            it.passes_after(|it| {
                let path =
                    percent_encoding::percent_decode_str(it.request.path()).decode_utf8_lossy();
                it.target = it.target.replacen(it.request.path(), &path, 1);
            })
        }),
        ("tools-sign-no-query", "query-omitted", |it| {
            it.passes_after(Check::drop_query)
        }),
        ("tools-sort-the-query", "query-rewritten", |it| {
            it.passes_after(|it| {
                rewrite_query(it, |query| {
                    let mut pairs: Vec<_> = query.split('&').collect();
                    pairs.sort_unstable();
                    pairs.join("&")
                })
            })
        }),
        ("tools-decode-the-query", "query-rewritten", |it| {
            it.passes_after(|it| {
                rewrite_query(it, |query| {
                    percent_encoding::percent_decode_str(query)
                        .decode_utf8_lossy()
                        .into_owned()
                })
            })
        }),
        ("tools-write-a-space-as-plus", "query-rewritten", |it| {
            it.passes_after(|it| rewrite_query(it, |query| query.replace("%20", "+")))
        }),
        ("tools-hash-parsed-json", "body-reserialized", |it| {
            it.passes_after(|it| it.body = reserialized(&it.body))
        }),
        (
            "tools-hash-json-as-python-writes-it",
            "body-reserialized",
            |it| it.passes_after(|it| it.body = as_python_writes(&reserialized(&it.body))),
        ),
        ("tools-sign-four-fields", "fields-missing", |it| {
            it.passes_after(|it| it.tail.clear())
        }),
    ];
    let because = |cause| match cause {
        // What such a provider accepts is a signature that does not cover those parts.
        "query-omitted" | "fields-missing" => Expectation::breaks(ACCEPTS)
            .because(cause)
            .also(&["call.binds-request"]),
        _ => Expectation::breaks(ACCEPTS).because(cause),
    };
    let prefixed = Built::new(on_tools(verifier(|it| {
        it.passes_after(|it| it.target.insert_str(0, "/shop"))
    })));
    let prefixed = prefixed
        .with(|built| built.prefix = "/shop")
        .test_target("tools-sign-the-base-path", because("path-prefix"));
    let all = defective.map(|(name, cause, accepts)| {
        test_target(name, because(cause), on_tools(verifier(accepts)))
    });
    all.into_iter().chain([prefixed]).collect()
}

fn in_the_response() -> Vec<TestTarget> {
    let because = |rule, cause| Expectation::breaks(rule).because(cause);
    let warning = responses(conforming(), |_, response| match response.status == 200 {
        true => MockResponse {
            body: format!(
                "<br />\n<b>Warning</b>: Undefined array key in <b>app.php</b><br />\n{CATALOG}"
            )
            .into(),
            ..response
        },
        false => response,
    });
    let throttling = rejections(|request, response| {
        match request
            .headers
            .contains_key(hubspec_contract::bailing::call::SIGNATURE_HEADER)
        {
            true => MockResponse::error(429, "slow down").with_header("retry-after", "86400"),
            false => response,
        }
    });
    let server_page = html(
        403,
        "<center><h1>403 Forbidden</h1></center><hr><center>nginx</center>",
    );
    vec![
        test_target(
            "has-a-catch-all-page",
            because("catalog.valid", "html-fallback")
                .also(&REJECTIONS[..1])
                .explaining(&REJECTIONS[1..]),
            always(html(200, "<div id=app></div>")),
        ),
        test_target(
            "prints-a-php-warning",
            because("catalog.valid", "output-before-json"),
            on_catalog(warning),
        ),
        test_target(
            "throttles-bad-signatures",
            because(REJECTIONS[1], "rate-limited"),
            on_catalog(throttling),
        ),
        test_target(
            "web-server-denies-dot-folders",
            because(READABLE, "well-known-intercepted"),
            always(server_page),
        ),
        test_target(
            "application-has-its-own-404-page",
            Expectation::breaks(READABLE),
            always(html(404, "No such page")),
        ),
        Built::new(conforming())
            .with(|built| built.tls = true)
            .test_target("has-an-unknown-issuer", because(READABLE, "tls")),
    ]
}

/// A flat object of strings, with spaces between its fields and nothing but ASCII.
fn as_python_writes(compact: &[u8]) -> Vec<u8> {
    let spaced = String::from_utf8_lossy(compact)
        .replace(r#"":""#, r#"": ""#)
        .replace(r#"",""#, r#"", ""#);
    let escaped = |it: char| {
        if it.is_ascii() {
            it.to_string()
        } else {
            format!("\\u{:04x}", u32::from(it))
        }
    };
    spaced.chars().map(escaped).collect::<String>().into()
}

fn rewrite_query(check: &mut Check, rewrite: fn(&str) -> String) {
    if let Some((path, query)) = check.target.split_once('?') {
        check.target = format!("{path}?{}", rewrite(query));
    }
}
