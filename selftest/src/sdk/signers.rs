//! SDKs that make one of the known signing defects, when they sign and when they verify.

use hubspec_contract::digest::{hmac_hex, sha256_hex};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::engine::{Change, Outcome, Sdks, after, before, edit, reserialized, text, unless};
use crate::Expectation;
use crate::verifier::without_zeros;

pub fn add(sdks: &mut Sdks) {
    let misreadings: [(_, fn(&mut Value)); _] = [
        ("secret-newline", |args| {
            edit(&mut args["secret"], |secret| format!("{secret}\n"))
        }),
        ("query-omitted", |args| {
            edit(&mut args["path"], |path| path.split('?').take(1).collect())
        }),
        ("query-rewritten", |args| {
            edit(&mut args["path"], with_sorted_query)
        }),
        ("path-prefix", |args| {
            edit(&mut args["path"], |path| format!("/api{path}"))
        }),
        ("path-decoded", |args| {
            edit(&mut args["path"], with_decoded_path)
        }),
        ("empty-body", |args| {
            edit(&mut args["body"], |body| {
                if body.is_empty() { "{}" } else { body }.into()
            })
        }),
        ("body-reserialized", |args| {
            edit(&mut args["body"], reserialized)
        }),
        ("fields-missing", |args| {
            (args["subject"], args["job_id"]) = (json!(""), json!(""))
        }),
    ];
    for (cause, misread) in misreadings {
        let [signer, verifier] = ["sdk.call-sign", "sdk.call-verify"]
            .map(|rule| Expectation::breaks(rule).because(cause));
        sdks.add(
            &format!("signs-with-{cause}"),
            signer,
            before("call.sign", misread),
        );
        sdks.add(
            &format!("verifies-with-{cause}"),
            verifier,
            before("call.verify", misread),
        );
    }
    let mut signs = |name: &str, cause, change| {
        let mut expectation = match name.starts_with("v2-") {
            true => Expectation::breaks("sdk.v2-sign"),
            false => Expectation::breaks("sdk.call-sign"),
        };
        expectation.cause = cause;
        sdks.add(name, expectation, change);
    };
    signs(
        "signs-as-a-number",
        Some("leading-zero"),
        after("call.sign", |_, result| {
            edit(&mut result["signature"], without_zeros)
        }),
    );
    signs(
        "signs-with-decoded-secret",
        Some("secret-decoded"),
        unless("call.sign", signed_with_hex_key),
    );
    signs(
        "signs-milliseconds",
        Some("timestamp-unit"),
        before("call.sign", |args| {
            args["timestamp"] = json!(args["timestamp"].as_u64().map(|seconds| seconds * 1000));
        }),
    );
    signs(
        "signs-without-label",
        Some("signature-encoding"),
        after("call.sign", |_, result| {
            edit(&mut result["signature"], |signature| {
                signature.replace("sha256=", "")
            });
        }),
    );
    signs(
        "signs-with-another-secret",
        None,
        before("call.sign", |args| args["secret"] = json!("from-staging")),
    );
    signs(
        "signs-a-lower-case-subject",
        None,
        before("call.sign", |args| {
            edit(&mut args["subject"], str::to_lowercase)
        }),
    );
    signs(
        "signs-zero-as-empty",
        None,
        before("call.sign", |args| {
            edit(&mut args["body"], |body| {
                if body == "0" { "" } else { body }.into()
            });
        }),
    );
    signs(
        "v2-joins-with-crlf",
        Some("separator"),
        v2_joined_with_crlf(),
    );
    signs(
        "v2-signs-in-upper-case",
        Some("signature-encoding"),
        after("v2.sign", |_, result| {
            edit(
                &mut result["headers"]["x-kanyman-signature"],
                str::to_uppercase,
            );
        }),
    );
    signs(
        "v2-omits-the-hash-header",
        None,
        after("v2.sign", |_, result| {
            result["headers"]
                .as_object_mut()
                .map(|headers| headers.remove("x-kanyman-body-sha256"));
        }),
    );
    signs(
        "v2-makes-its-own-nonce",
        None,
        before("v2.sign", |args| args["nonce"] = json!("n-1")),
    );
}

fn with_decoded_path(target: &str) -> String {
    let (path, query) = target.split_at(target.find('?').unwrap_or(target.len()));
    percent_decode_str(path).decode_utf8_lossy().into_owned() + query
}

fn with_sorted_query(target: &str) -> String {
    let Some((path, query)) = target.split_once('?') else {
        return target.to_owned();
    };
    let mut pairs: Vec<_> = query.split('&').collect();
    pairs.sort_by_key(|pair| pair.split('=').next());
    format!("{path}?{}", pairs.join("&"))
}

fn signed_with_hex_key(args: &Value) -> Option<Outcome> {
    let key = hex::decode(text(&args["secret"])).ok()?;
    let [method, path, body, subject, job] =
        ["method", "path", "body", "subject", "job_id"].map(|name| text(&args[name]));
    let string = format!(
        "{}.{method}.{path}.{}.{subject}.{job}",
        args["timestamp"],
        sha256_hex(body.as_bytes())
    );
    Some(Ok(
        json!({"signature": format!("sha256={}", hmac_hex(&key, string.as_bytes()))}),
    ))
}

fn v2_joined_with_crlf() -> Change {
    after("v2.sign", |args, result| {
        let headers = &mut result["headers"];
        let [timestamp, hash] =
            ["x-kanyman-timestamp", "x-kanyman-body-sha256"].map(|name| text(&headers[name]));
        let string = [
            text(&args["method"]),
            text(&args["path"]),
            timestamp,
            text(&args["nonce"]),
            hash,
        ]
        .join("\r\n");
        headers["x-kanyman-signature"] =
            hmac_hex(text(&args["secret"]).as_bytes(), string.as_bytes()).into();
    })
}
