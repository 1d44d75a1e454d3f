//! Hubs that sign wrongly: one for each `cause` that a hub can show, and some that no `cause` names.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hubspec_contract::bailing::call;
use hubspec_contract::digest::sha256_hex;
use hubspec_contract::kanyman::v2::BODY_HASH_HEADER;
use hubspec_reference_hub::Purpose::{self, *};
use percent_encoding::percent_decode_str;

use super::engine::{
    Alteration, CONNECTOR, Hubs, Sending, Signing, breaks, changing_requests, on_wire, pythonic,
};
use crate::Expectation;

const FETCH: Expectation = breaks("hub.probes-sent");
const CALL: Expectation = breaks("hub.call-signature");
const V2: Expectation = breaks("hub.v2-signature");

pub fn add(hubs: &mut Hubs) {
    fetches(hubs);
    calls(hubs);
    connectors(hubs);
}

fn fetches(hubs: &mut Hubs) {
    let mut fetch = |name, cause, defect| {
        hubs.expecting(FETCH.because(cause))
            .add(name, signing(&[Catalog], defect));
    };
    fetch(
        "fetches-with-a-newline-in-the-secret",
        "secret-newline",
        |s| s.key.push(b'\n'),
    );
    fetch(
        "fetches-with-a-decoded-secret",
        "secret-decoded",
        decode_key,
    );
    fetch("fetches-with-milliseconds", "timestamp-unit", |s| {
        s.timestamp += "123"
    });
    fetch("fetches-with-a-slow-clock", "clock-skew", an_hour_earlier);
    fetch(
        "fetches-without-signing-the-query",
        "query-omitted",
        drop_query,
    );
    fetch("fetches-with-an-empty-body-hash", "empty-body", |s| {
        s.body_hash.clear()
    });
    fetch("fetches-without-the-label", "signature-encoding", |s| {
        s.encode = hex::encode
    });
    fetch("fetches-without-the-final-dots", "fields-missing", |s| {
        s.tail.clear()
    });
    let mut group = hubs.expecting(FETCH);
    group.add(
        "fetches-with-another-secret",
        signing(&[Catalog], |s| s.key.reverse()),
    );
}

fn calls(hubs: &mut Hubs) {
    let mut call = |name, cause, defect| {
        hubs.expecting(CALL.because(cause))
            .add(name, signing(&[ToolCall], defect));
    };
    call("calls-with-crlf-in-the-secret", "secret-newline", |s| {
        s.key.extend(b"\r\n")
    });
    call(
        "calls-without-signing-the-query",
        "query-omitted",
        drop_query,
    );
    call("signs-the-decoded-query", "query-rewritten", |s| {
        if let Some((path, query)) = s.target.split_once('?') {
            s.target = format!("{path}?{}", percent_decode_str(query).decode_utf8_lossy());
        }
    });
    call("signs-the-prefix-of-base-url", "path-prefix", |s| {
        s.target.insert_str(0, &s.prefix)
    });
    call("hashes-no-body-as-an-object", "empty-body", |s| {
        if s.body.is_null() {
            s.body_hash = sha256_hex(b"{}");
        }
    });
    call(
        "hashes-the-body-as-python-writes-it",
        "body-reserialized",
        |s| {
            if !s.body.is_null() {
                s.body_hash = sha256_hex(pythonic(&s.body).as_bytes());
            }
        },
    );
    call("calls-with-base64", "signature-encoding", |s| {
        s.encode = |mac| format!("sha256={}", STANDARD.encode(mac))
    });
    call("signs-neither-subject-nor-job", "fields-missing", |s| {
        s.tail.clear()
    });
    let raw = changing_requests(&[ToolCall], sign_literal_path_raw);
    let mut decoded = hubs.expecting(CALL.because("path-decoded"));
    decoded.add("signs-a-literal-path-raw", raw);
    let mut group = hubs.expecting(CALL);
    group.add(
        "signs-the-method-in-lower-case",
        signing(&[ToolCall], |s| s.method.make_ascii_lowercase()),
    );
    group.add(
        "calls-a-public-provider-unsigned",
        changing_requests(&[ToolCall], |sending| {
            if sending.is_public() {
                sending.remove(call::SIGNATURE_HEADER);
                sending.remove(call::TIMESTAMP_HEADER);
            }
        }),
    );
    group.add(
        "drops-the-prefix-of-base-url",
        changing_requests(&[ToolCall], |sending| {
            let path = sending.request.url.path()[Signing::from_request(sending).prefix.len()..]
                .to_owned();
            sending.request.url.set_path(&path);
        }),
    );
}

fn connectors(hubs: &mut Hubs) {
    let mut connector = |name, cause, defect| {
        hubs.expecting(V2.because(cause))
            .add(name, signing(CONNECTOR, defect));
    };
    connector("v2-has-a-newline-in-the-secret", "secret-newline", |s| {
        s.key.push(b'\n')
    });
    connector("v2-decodes-the-secret", "secret-decoded", decode_key);
    connector("v2-signs-in-upper-case", "signature-encoding", |s| {
        s.encode = hex::encode_upper
    });
    connector("v2-joins-with-a-literal-backslash-n", "separator", |s| {
        s.separator = "\\n"
    });
    let mut group = hubs.expecting(V2);
    group.add(
        "v2-signs-the-whole-url",
        changing_requests(CONNECTOR, |sending| {
            Signing {
                target: sending.request.url.to_string(),
                ..Signing::from_request(sending)
            }
            .apply(sending);
        }),
    );
    group.add(
        "v2-omits-the-body-hash-header",
        changing_requests(CONNECTOR, |s| s.remove(BODY_HASH_HEADER)),
    );
    group.add(
        "v2-calls-with-a-query",
        changing_requests(&[ConnectorCall], |sending| {
            sending.request.url.set_query(Some("v=2"));
            sending.sign();
        }),
    );
    group.add(
        "v2-calls-with-put",
        changing_requests(&[ConnectorCall], |sending| {
            sending.request.method = http::Method::PUT;
            sending.sign();
        }),
    );
    group.add(
        "v2-hashes-the-body-as-latin-1",
        signing(CONNECTOR, |s| {
            s.body_hash = sha256_hex(&Vec::from_iter(s.body.to_string().chars().map(|c| c as u8)));
        }),
    );
}

/// Signs these requests with a `defect`. One that the hub meant to leave unsigned stays so.
fn signing(purposes: &'static [Purpose], defect: fn(&mut Signing)) -> Alteration {
    on_wire(purposes, move |mut sending| async move {
        if !(sending.purpose == Catalog && sending.is_public()) {
            let mut signing = Signing::from_request(&sending);
            defect(&mut signing);
            signing.apply(&mut sending);
        }
        sending.send().await
    })
}

fn an_hour_earlier(signing: &mut Signing) {
    signing.timestamp = (hubspec_system::now().as_secs() - 3600).to_string();
}

fn decode_key(signing: &mut Signing) {
    if let Ok(decoded) = hex::decode(&signing.key).or_else(|_| STANDARD.decode(&signing.key)) {
        signing.key = decoded;
    }
}

fn drop_query(signing: &mut Signing) {
    signing
        .target
        .truncate(signing.target.find('?').unwrap_or(usize::MAX));
}

/// Arguments are encoded before signing, but the path's own text only afterwards, by the HTTP client.
fn sign_literal_path_raw(sending: &mut Sending) {
    let mut signing = Signing::from_request(sending);
    let (path, query) = signing
        .target
        .split_at(signing.target.find('?').unwrap_or(signing.target.len()));
    let arguments = sending.state.args["args"].as_object().into_iter().flatten();
    let values: Vec<_> = arguments.filter_map(|(_, value)| value.as_str()).collect();
    let raw = path.split('/').map(|segment| {
        let decoded = percent_decode_str(segment).decode_utf8_lossy();
        if values.contains(&&*decoded) {
            segment.into()
        } else {
            decoded
        }
    });
    signing.target = raw.collect::<Vec<_>>().join("/") + query;
    signing.apply(sending);
}
