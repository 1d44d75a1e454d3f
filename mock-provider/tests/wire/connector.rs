//! The conforming connector, and its own acts.

use hubspec_contract::kanyman::v2::{Headers, Key, Message};
use hubspec_mock::{CONNECTOR_PATH, PREVIOUS_KEY_ID, Secret};
use serde_json::json;

use crate::socket::{Got, PROBE, Running, key, read_head, request, v2_headers, v2_post};

fn is_signed(got: &Got, target: &str) -> bool {
    let message = Message {
        method: "POST",
        target,
        body: &got.body,
    };
    Headers::read(|name| got.header(name))
        .and_then(|headers| message.authenticate(&headers, &[key()]))
        .is_ok()
}

#[test]
fn a_request_is_accepted_once() {
    let (mock, probe) = (Running::start(), v2_post(CONNECTOR_PATH, PROBE));
    assert_eq!(mock.send(&probe.replace("ktc_1", "ktc_2")).status, 401);
    assert_eq!(mock.send(&probe).json(), json!({}));
    assert_eq!(mock.send(&probe).status, 401);
}

#[test]
fn each_fault_has_its_rejection() {
    let mock = Running::start();
    let put = request(
        "PUT",
        CONNECTOR_PATH,
        &v2_headers(&key(), "PUT", CONNECTOR_PATH, PROBE),
        PROBE,
    );
    for (request, status) in [
        (request("POST", CONNECTOR_PATH, "", PROBE), 401),
        (put, 405),
        (v2_post(&format!("{CONNECTOR_PATH}?a=1"), PROBE), 400),
        (v2_post(CONNECTOR_PATH, "not json"), 400),
        (
            v2_post(CONNECTOR_PATH, &PROBE.replace("{}", r#"{"extra":1}"#)),
            422,
        ),
    ] {
        assert_eq!(mock.send(&request).status, status, "{request}");
    }
}

#[test]
fn the_body_limit_holds_declared_or_chunked() {
    let mock = Running::start();
    for (size, status) in [(32_768, 200), (32_769, 413)] {
        let body = format!("{PROBE:size$}");
        assert_eq!(mock.send(&v2_post(CONNECTOR_PATH, &body)).status, status);
        let chunked = v2_post(CONNECTOR_PATH, &body)
            .replace(
                &format!("content-length: {size}"),
                "transfer-encoding: chunked",
            )
            .replace(&body, &format!("{size:x}\r\n{body}\r\n0\r\n\r\n"));
        assert_eq!(mock.send(&chunked).status, status);
        assert!(mock.mock.root().requests().last().unwrap().request.chunked);
    }
}

#[test]
fn a_previous_key_works_under_its_own_id_only() {
    let mock = Running::start();
    let previous = Key {
        id: PREVIOUS_KEY_ID.into(),
        secret: Secret::new("the-previous-secret"),
    };
    mock.mock
        .root()
        .change(|setup| setup.keys.push(previous.clone()));
    for (key, status) in [
        (previous.clone(), 200),
        (
            Key {
                id: key().id,
                ..previous
            },
            401,
        ),
    ] {
        let headers = v2_headers(&key, "POST", CONNECTOR_PATH, PROBE);
        assert_eq!(
            mock.send(&request("POST", CONNECTOR_PATH, &headers, PROBE))
                .status,
            status
        );
    }
}

#[test]
fn the_not_found_acts_differ_in_one_way_each() {
    let mock = Running::start();
    for (act, signed, same_id) in [
        ("signed-404", true, true),
        ("unsigned-404", false, true),
        ("wrong-request-id", true, false),
    ] {
        let target = format!("/act/{act}{CONNECTOR_PATH}");
        let got = mock.send(&v2_post(&target, PROBE));
        assert_eq!(
            (got.status, &got.json()["error"]["code"]),
            (404, &json!("OBJECT_NOT_FOUND"))
        );
        assert_eq!(
            (
                is_signed(&got, &target),
                got.json()["request_id"] == "ktc_1"
            ),
            (signed, same_id),
            "{act}"
        );
    }
}

#[test]
fn an_act_is_only_for_a_request_that_verifies() {
    let (mock, target) = (Running::start(), format!("/act/bad-output{CONNECTOR_PATH}"));
    assert_eq!(
        mock.send(&v2_post(&target, PROBE)).json(),
        json!({ "not_in_the_schema": true })
    );
    assert_eq!(mock.send(&request("POST", &target, "", PROBE)).status, 401);
}

#[test]
fn even_a_short_output_drips_for_long() {
    let mock = Running::start();
    let head =
        read_head(&mut mock.open(&v2_post(&format!("/act/drip{CONNECTOR_PATH}"), PROBE))).unwrap();
    assert!(head.contains("content-length: 2048\r\n"), "{head}");
}
