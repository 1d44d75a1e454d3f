//! Each act is real on the wire.

use std::io::{ErrorKind, Read};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use hubspec_mock::{Act, CATALOG};

use crate::socket::{Got, Running, read_head, request, signed_get};

const LIMIT: usize = 5_242_880;

fn asking(act: &str) -> String {
    signed_get(&format!("/act/{act}/401/401/tools.json"))
}

fn got(act: &str) -> Got {
    Running::start().send(&asking(act))
}

fn assert_silent(stream: &mut TcpStream) {
    stream
        .set_read_timeout(Some(Duration::from_secs(1)))
        .unwrap();
    let kind = stream.read(&mut [0]).unwrap_err().kind();
    assert!(
        matches!(kind, ErrorKind::WouldBlock | ErrorKind::TimedOut),
        "{kind}"
    );
}

fn assert_catalog_of(size: usize, body: &[u8]) {
    assert_eq!(body.len(), size);
    let parse = |bytes| serde_json::from_slice::<serde_json::Value>(bytes).unwrap();
    assert_eq!(parse(body), parse(CATALOG.as_bytes()));
}

#[test]
fn each_class_of_request_gets_its_own_act() {
    let (mock, path) = (Running::start(), "/act/201/403/429/tools.json");
    let for_another_path = signed_get("/other").replace("/other", path);
    let requests = [
        signed_get(path),
        request("GET", path, "", ""),
        for_another_path,
    ];
    assert_eq!(
        requests.map(|request| mock.send(&request).status),
        [201, 403, 429]
    );
}

#[test]
fn every_status_is_an_act() {
    let mock = Running::start();
    for status in 200..600 {
        let got = mock.send(&asking(&status.to_string()));
        assert_eq!(got.status, status);
        assert_eq!(
            got.body == CATALOG.as_bytes(),
            status < 300 && status != 204,
            "{status}"
        );
        assert_eq!(
            got.header("location").is_some(),
            (300..400).contains(&status),
            "{status}"
        );
    }
}

#[test]
fn a_redirect_leads_to_the_catalog() {
    let mock = Running::start();
    let moved = mock.send(&asking("302"));
    assert_eq!(
        mock.send(&request("GET", moved.header("location").unwrap(), "", ""))
            .body,
        CATALOG.as_bytes()
    );
}

#[test]
fn an_unknown_act_gets_the_list_of_acts() {
    for act in ["199", "600", "0200", "+200", "sleep"] {
        let got = got(act);
        assert_eq!(got.status, 400);
        assert!(
            got.json()["error"]
                .as_str()
                .unwrap()
                .contains("oversize-gzip")
        );
    }
    assert_eq!(
        got("signed-404").json()["error"],
        "signed-404 is an act for connectors"
    );
}

#[test]
fn each_act_is_written_as_it_is_read() {
    for (name, act) in Act::NAMED {
        assert_eq!((name.parse(), act.to_string()), (Ok(act), name.to_owned()));
    }
}

#[test]
fn hang_sends_nothing() {
    let mock = Running::start();
    assert_silent(&mut mock.open(&asking("hang")));
}

#[test]
fn stall_sends_only_headers() {
    let mock = Running::start();
    let mut stream = mock.open(&asking("stall"));
    assert!(
        read_head(&mut stream)
            .unwrap()
            .contains(&format!("content-length: {}\r\n", CATALOG.len()))
    );
    assert_silent(&mut stream);
}

#[test]
fn drip_takes_its_time() {
    let (mock, started) = (Running::start(), Instant::now());
    let mut stream = mock.open(&asking("drip"));
    read_head(&mut stream).unwrap();
    let mut bytes = [0; 3];
    stream.read_exact(&mut bytes).unwrap();
    assert_eq!(bytes, CATALOG.as_bytes()[..3]);
    assert!(started.elapsed() >= Duration::from_millis(1500));
}

#[test]
fn slow_responses_after_eight_seconds() {
    let started = Instant::now();
    assert_eq!(got("slow").body, CATALOG.as_bytes());
    assert!(started.elapsed() >= Duration::from_secs(8));
}

#[test]
fn reset_resets() {
    let mock = Running::start();
    assert_eq!(
        mock.open(&asking("reset"))
            .read(&mut [0])
            .unwrap_err()
            .kind(),
        ErrorKind::ConnectionReset
    );
}

#[test]
fn truncated_ends_before_its_declared_length() {
    let got = got("truncated");
    assert_eq!(
        (got.status, got.header("content-length")),
        (200, Some(&*CATALOG.len().to_string()))
    );
    assert_eq!(got.body, CATALOG.as_bytes()[..CATALOG.len() / 2]);
}

#[test]
fn declared_sizes_stand_on_both_sides_of_the_limit() {
    for (act, size) in [("max-size", LIMIT), ("oversize", LIMIT + 1)] {
        let got = got(act);
        assert_eq!(got.header("content-length"), Some(&*size.to_string()));
        assert_catalog_of(size, &got.body);
    }
}

#[test]
fn oversize_chunked_declares_no_length() {
    let got = got("oversize-chunked");
    assert_eq!(
        (
            got.header("content-length"),
            got.header("transfer-encoding")
        ),
        (None, Some("chunked"))
    );
    let (mut rest, mut body) = (str::from_utf8(&got.body).unwrap(), String::new());
    while let Some((size, after)) = rest.split_once("\r\n") {
        let size = usize::from_str_radix(size, 16).unwrap();
        body += &after[..size];
        rest = &after[size + 2..];
    }
    assert_catalog_of(LIMIT + 1, body.as_bytes());
}

#[test]
fn oversize_gzip_is_small_until_it_inflates() {
    let got = got("oversize-gzip");
    assert!(got.header("content-encoding") == Some("gzip") && got.body.len() < LIMIT / 50);
    let mut body = Vec::new();
    flate2::read::GzDecoder::new(&got.body[..])
        .read_to_end(&mut body)
        .unwrap();
    assert_catalog_of(LIMIT + 1, &body);
}

#[test]
fn spoiled_responses_are_200() {
    let [cacheable, empty, html, not_a_spec] =
        ["cacheable", "empty", "html", "not-a-spec"].map(got);
    assert_eq!(
        [&cacheable, &empty, &html, &not_a_spec].map(|got| got.status),
        [200; 4]
    );
    assert!(!cacheable.head.contains("no-store") && cacheable.body == CATALOG.as_bytes());
    assert!(empty.body.is_empty());
    assert!(html.body.starts_with(b"<!doctype html>") && html.head.contains("text/html"));
    assert!(not_a_spec.json()["error"].is_string());
}
