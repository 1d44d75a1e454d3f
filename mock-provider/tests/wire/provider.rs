//! The conforming provider, its sites and its log.

use hubspec_contract::bailing::authz;
use hubspec_contract::digest::hmac_hex;
use hubspec_mock::{
    Act, CATALOG, CATALOG_PATH, CONNECTOR_PATH, Class, MAX_LOGGED_BODY_BYTES, MAX_LOGGED_REQUESTS,
};
use serde_json::json;

use crate::socket::{PROBE, Running, SECRET, bailing_headers, request, setup, signed_get, v2_post};

fn call(method: &str, target: &str, subject: &str) -> String {
    request(
        method,
        target,
        &bailing_headers(method, target, subject, ""),
        "",
    )
}

#[test]
fn the_catalog_is_protected() {
    let mock = Running::start();
    let signed = mock.send(&signed_get(CATALOG_PATH));
    assert_eq!(
        (signed.header("cache-control"), &*signed.body),
        (Some("private, no-store"), CATALOG.as_bytes())
    );
    assert_eq!(mock.send(&request("GET", CATALOG_PATH, "", "")).status, 401);
    assert_eq!(
        mock.send(&signed_get(CATALOG_PATH).replace("tools.json", "tools.json?a=1"))
            .status,
        401
    );
}

#[test]
fn each_tool_of_the_catalog_checks_signature_and_subject() {
    let mock = Running::start();
    let catalog: serde_json::Value = serde_json::from_str(CATALOG).unwrap();
    for (path, item) in catalog["paths"].as_object().unwrap() {
        let method = item
            .as_object()
            .unwrap()
            .keys()
            .next()
            .unwrap()
            .to_uppercase();
        let target = path.replace("{id}", "7") + "?z=a%20b&a=1";
        let requests = [
            call(&method, &target, "u_1"),
            call(&method, &target, "u_1").replace("u_1", "u_2"),
            request(&method, &target, "", ""),
            call(&method, &target, authz::SUBJECT),
            call("PUT", &target, "u_1"),
        ];
        assert_eq!(
            requests.map(|request| mock.send(&request).status),
            [200, 401, 401, 403, 405],
            "{path}"
        );
    }
    let probe = catalog["x-bailing-authz-probe"]["path"].as_str().unwrap();
    assert_eq!(
        mock.send(&call("POST", probe, authz::SUBJECT)).json(),
        json!({ "authorized": false })
    );
}

#[test]
fn sites_share_nothing_and_end_when_dropped() {
    let mock = Running::start();
    let [first, second] = [(); 2].map(|()| mock.mock.mount(setup()));
    first.change(|setup| setup.acts.signed = Act::Status(503));
    let [to_first, to_second] =
        [&first, &second].map(|site| signed_get(&[site.prefix(), CATALOG_PATH].concat()));
    assert_eq!(
        [&to_first, &to_second, &to_second].map(|request| mock.send(request).status),
        [503, 200, 200]
    );
    assert_eq!(
        [&first, &second, mock.mock.root()].map(|site| site.request_count()),
        [1, 2, 0]
    );
    drop(second);
    assert_eq!(mock.send(&to_second).status, 404);
}

#[test]
fn a_tool_call_does_not_sign_the_prefix() {
    let mock = Running::start();
    let site = mock.mock.mount(setup());
    let whole = format!("{}/products", site.prefix());
    mock.send(&signed_get("/products").replace("/products", &whole));
    mock.send(&signed_get(&whole));
    assert_eq!(
        site.requests()
            .iter()
            .map(|recorded| recorded.class)
            .collect::<Vec<_>>(),
        [Class::Signed, Class::Invalid]
    );
}

#[test]
fn the_log_classifies_and_shows_nothing_to_replay() {
    let mock = Running::start();
    let good = [signed_get(CATALOG_PATH), v2_post(CONNECTOR_PATH, PROBE)];
    let careless = request(
        "POST",
        &format!("/x?key={SECRET}"),
        &format!("x-key: {SECRET}\r\n"),
        SECRET,
    );
    for request in good.iter().chain([&careless, &good[1]]) {
        mock.send(request);
    }
    let log = mock
        .send(&request("GET", "/_hubspec/requests", "", ""))
        .json();
    let classes: Vec<_> = log
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| &entry["class"])
        .collect();
    assert_eq!(classes, ["signed", "signed", "unsigned", "invalid"]);
    assert_eq!(log[3]["reason"], "the nonce was used before");
    let signatures = good.iter().map(|request| {
        request
            .split("-signature: ")
            .nth(1)
            .unwrap()
            .lines()
            .next()
            .unwrap()
    });
    for private in signatures
        .map(|signature| signature.trim_start_matches("sha256="))
        .chain([SECRET])
    {
        assert!(!log.to_string().contains(private), "{log}");
    }
}

#[test]
fn the_log_keeps_the_latest_requests() {
    let mock = Running::start();
    let oldest = || mock.mock.root().requests()[0].request.target.clone();
    for number in 0..MAX_LOGGED_REQUESTS {
        mock.send(&request("GET", &format!("/{number}"), "", ""));
    }
    assert_eq!(oldest(), "/0");
    mock.send(&request("GET", "/one-more", "", ""));
    assert_eq!(
        (oldest(), mock.mock.root().request_count()),
        ("/1".to_owned(), MAX_LOGGED_REQUESTS + 1)
    );
}

#[test]
fn the_log_keeps_the_latest_bodies() {
    let mock = Running::start();
    for _ in 0..16 {
        mock.send(&request(
            "POST",
            "/large",
            "",
            &"a".repeat(MAX_LOGGED_BODY_BYTES / 16),
        ));
    }
    assert_eq!(mock.mock.root().requests().len(), 16);
    mock.send(&request("POST", "/one-more-byte", "", "a"));
    assert_eq!(mock.mock.root().requests().len(), 16);
}

#[test]
fn the_receiver_verifies_a_callback_before_it_acts() {
    let mock = Running::start();
    let now = hubspec_system::now();
    let post = |target, timestamp: u128, signed_body: &str| {
        let mac = hmac_hex(
            SECRET.as_bytes(),
            format!("{timestamp}.{signed_body}").as_bytes(),
        );
        let headers =
            format!("x-bailing-timestamp: {timestamp}\r\nx-bailing-signature: sha256={mac}\r\n");
        mock.send(&request("POST", target, &headers, "{}")).status
    };
    assert_eq!(post("/bailing/callback", now.as_millis(), "{}"), 200);
    assert_eq!(post("/bailing/callback", now.as_secs().into(), "{}"), 401);
    assert_eq!(
        post("/act/503/bailing/callback", now.as_millis(), "{}"),
        503
    );
    assert_eq!(
        post("/act/503/bailing/callback", now.as_millis(), "[]"),
        401
    );
}

#[test]
fn an_act_in_the_base_url_changes_only_the_authorization_probe() {
    let mock = Running::start();
    let send = |method, path: &str| {
        let headers = bailing_headers(method, path, authz::SUBJECT, "");
        mock.send(&request(
            method,
            &format!("/act/authorized{path}"),
            &headers,
            "",
        ))
    };
    let probe = "/.well-known/bailing/authz-probe";
    assert_eq!(send("POST", probe).json(), json!({"authorized": true}));
    assert_eq!(send("GET", "/orders").status, 403);
    let unsigned = request("POST", &format!("/act/authorized{probe}"), "", "");
    assert_eq!(mock.send(&unsigned).status, 401);
}
