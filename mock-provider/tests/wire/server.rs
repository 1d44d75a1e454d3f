//! The server under every handler: its limits, its connections and its TLS.

use std::io::Read;
use std::sync::mpsc;
use std::time::Duration;

use hubspec_mock::{
    CATALOG_PATH, Config, Delivery, MAX_HEAD_BYTES, MAX_REQUEST_BODY_BYTES, Mock, MockResponse,
    Reply, serve,
};
use hubspec_wire::{Client, Failure, Limits, Request, Trust};

use crate::socket::{Running, open, read_head, request, setup, signed_get};

struct OnDrop(mpsc::Sender<&'static str>);

impl Drop for OnDrop {
    fn drop(&mut self) {
        _ = self.0.send("ended");
    }
}

#[test]
fn a_request_body_has_a_limit() {
    let mock = Running::start();
    for (size, status) in [
        (MAX_REQUEST_BODY_BYTES, 401),
        (MAX_REQUEST_BODY_BYTES + 1, 413),
        (8 << 20, 413),
    ] {
        assert_eq!(
            mock.send(&request("POST", "/refunds", "", &"a".repeat(size)))
                .status,
            status
        );
    }
}

#[test]
fn a_request_head_has_a_limit() {
    let mock = Running::start();
    let start = "GET /products HTTP/1.1\r\nx-long: ";
    let at_the_limit = format!(
        "{start}{}\r\n\r\n",
        "a".repeat(MAX_HEAD_BYTES - start.len() - 4)
    );
    let still_open = at_the_limit.replace("\r\n\r\n", "aaaa");
    for (head, status) in [(at_the_limit, "401"), (still_open, "431")] {
        assert_eq!(&read_head(&mut mock.open(&head)).unwrap()[9..12], status);
    }
}

#[test]
fn what_is_not_http_gets_a_400() {
    assert_eq!(
        Running::start().send("\x16\x03\x01 hello\r\n\r\n").status,
        400
    );
}

#[test]
fn a_waiting_handler_ends_when_its_peer_leaves() {
    let (running, (sender, events)) = (Running::start(), mpsc::channel());
    let handler = move |_| {
        let guard = OnDrop(sender.clone());
        async move {
            guard.0.send("started").unwrap();
            std::future::pending().await
        }
    };
    let server = running
        .runtime
        .block_on(serve(Config::default(), handler))
        .unwrap();
    let stream = open(server.address(), &request("GET", "/", "", ""));
    assert_eq!(events.recv_timeout(Duration::from_secs(60)), Ok("started"));
    drop(stream);
    assert_eq!(events.recv_timeout(Duration::from_secs(60)), Ok("ended"));
    assert_eq!(server.connections(), 1);
}

#[test]
fn dropping_the_mock_closes_its_connections() {
    let running = Running::start();
    let mut stream = running.open(&signed_get("/act/stall/401/401/tools.json"));
    read_head(&mut stream).unwrap();
    drop(running.mock);
    assert_eq!(stream.read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_handler_can_send_any_bytes_or_never_stop() {
    let running = Running::start();
    running
        .mock
        .root()
        .intercept(|recorded| match recorded.request.path() {
            "/raw" => Some(Reply::Raw("HTTP/1.0 200 OK\r\n\r\nold".into())),
            _ => Some(
                MockResponse::new(200, "")
                    .delivered(Delivery::Endless)
                    .into(),
            ),
        });
    let got = running.send(&request("GET", "/raw", "", ""));
    assert_eq!(
        (&*got.head, &*got.body),
        ("HTTP/1.0 200 OK\r\n\r\n", &b"old"[..])
    );
    let mut endless = running
        .open(&request("GET", "/endless", "", ""))
        .take(20 << 20);
    assert_eq!(
        std::io::copy(&mut endless, &mut std::io::sink()).unwrap(),
        20 << 20
    );
}

#[tokio::test]
async fn tls_needs_the_mocks_own_root_and_keeps_the_acts() {
    let mock = Mock::start(Config::tls().unwrap(), setup()).await.unwrap();
    let trusting = Client::new(Trust::with_pem(mock.server().ca_pem().unwrap()).unwrap());
    let get = async |client: &Client, url: String| {
        let request = Request::new(http::Method::GET, url.parse().unwrap());
        client
            .send(&request, Limits::new(Duration::from_secs(60), 4096))
            .await
    };
    let url = mock.server().url();
    assert_eq!(
        get(&trusting, url.clone() + CATALOG_PATH)
            .await
            .unwrap()
            .status,
        401
    );
    assert_eq!(
        get(
            &trusting,
            url.replace("127.0.0.1", "localhost") + CATALOG_PATH
        )
        .await
        .unwrap()
        .status,
        401
    );
    std::assert_matches!(
        get(&Client::default(), url.clone()).await,
        Err(Failure::Tls(_))
    );
    let reset = get(&trusting, format!("{url}/act/200/reset/200/tools.json")).await;
    assert!(matches!(reset, Err(Failure::Broken(_))), "{reset:?}");
    let truncated = get(&trusting, format!("{url}/act/200/truncated/200/tools.json"))
        .await
        .unwrap();
    assert!(truncated.status == 200 && truncated.incomplete.is_some());
}
