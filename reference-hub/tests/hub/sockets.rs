//! The default transport and resolver, against a server that we did not write.

use std::io::{BufRead, BufReader, Write};
use std::sync::Mutex;
use std::time::Duration;

use futures_util::future::BoxFuture;
use hubspec_contract::Secret;
use hubspec_contract::bailing::call::Call;
use hubspec_contract::bailing::probe::Status;
use hubspec_wire::{Failure, Limits, Request, Response};
use serde_json::json;
use wiremock::matchers::{any, header_exists, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::*;

/// Verifies what arrived, with `prefix` taken off its path.
fn signed(prefix: &'static str) -> impl Fn(&wiremock::Request) -> bool {
    move |request| {
        let header = |name| {
            request
                .headers
                .get(format!("x-bailing-{name}"))
                .map_or("", |value| value.to_str().unwrap())
        };
        let call = Call {
            timestamp: header("timestamp"),
            method: request.method.as_str(),
            target: hubspec_wire::target_of(&request.url).trim_start_matches(prefix),
            body: &request.body,
            subject: header("on-behalf-of"),
            job: header("job-id"),
        };
        call.verify(
            &Secret::new(SECRET),
            header("signature"),
            hubspec_system::now(),
        )
        .is_ok()
    }
}

#[tokio::test]
async fn a_provider_is_probed_and_called_and_no_redirect_is_followed() {
    let server = MockServer::start().await;
    let catalog = ResponseTemplate::new(200).set_body_json(tools::shop());
    Mock::given(path("/tools.json"))
        .and(signed("/none"))
        .respond_with(catalog)
        .expect(1)
        .mount(&server)
        .await;
    let moved = ResponseTemplate::new(307).insert_header("location", "/elsewhere");
    Mock::given(signed("/api"))
        .respond_with(moved)
        .expect(2)
        .mount(&server)
        .await;
    Mock::given(any())
        .respond_with(ResponseTemplate::new(403))
        .expect(2)
        .mount(&server)
        .await;

    let hub = open(MemoryStore::default(), Options::default()).await;
    hub.set_provider("shop", provider(&server.uri()))
        .await
        .unwrap();
    assert_eq!(
        hub.refresh("shop").await.unwrap().status,
        Some(Status::Protected)
    );
    for call in [
        call("order", json!({"id": "é /?", "q": "a'b&c"})),
        call("note", json!({"note": "退款"})),
    ] {
        std::assert_matches!(
            hub.call_tool(call).await,
            Ok(Called::Sent(Response { status: 307, .. }))
        );
    }
}

/// `wiremock` has no TLS.
struct WithoutTls;

impl Transport for WithoutTls {
    fn send(&self, mut outbound: Outbound) -> BoxFuture<'_, Result<Response, Failure>> {
        outbound.request.url.set_scheme("http").unwrap();
        Box::pin(async { Network::default().send(outbound).await })
    }
}

async fn connector_at(server: &MockServer, options: Options) -> Connector {
    let definition = definition(&format!(
        "https://localhost:{}/echo",
        server.address().port()
    ))
    .to_string();
    let access = Access {
        ca_pem: None,
        allow: vec![*server.address()],
    };
    let hub = open(MemoryStore::default(), options).await;
    hub.create_connector("echo", &definition, Secret::new(SECRET), access)
        .await
        .unwrap()
}

#[tokio::test]
async fn a_connector_is_held_to_its_size_and_time() {
    let server = MockServer::start().await;
    let probe = async |response: ResponseTemplate, timeout| {
        server.reset().await;
        Mock::given(header_exists("x-kanyman-signature"))
            .respond_with(response)
            .mount(&server)
            .await;
        let bounds = Bounds {
            timeout: Duration::from_millis(timeout),
            ..Bounds::default()
        };
        let options = Options {
            transport: Arc::new(WithoutTls),
            bounds,
            ..Options::default()
        };
        connector_at(&server, options)
            .await
            .probe("ext_1")
            .await
            .map(drop)
    };
    let padded = |size: usize| {
        ResponseTemplate::new(200).set_body_string("{}".to_owned() + &" ".repeat(size - 2))
    };
    assert_eq!(probe(padded(1_048_576), 30_000).await, Ok(()));
    assert_eq!(
        probe(padded(1_048_577), 30_000).await,
        Err(Failure::TooLarge.into())
    );
    assert_eq!(
        probe(padded(2).set_delay(Duration::from_secs(20)), 100).await,
        Err(Failure::Timeout.into())
    );
}

#[tokio::test]
async fn a_connector_gets_no_request_without_tls() {
    let server = MockServer::start().await;
    let failure = connector_at(&server, Options::default())
        .await
        .probe("ext_1")
        .await
        .unwrap_err();
    assert!(
        matches!(failure, Error::Transport(Failure::Tls(_))),
        "{failure}"
    );
    assert!(server.received_requests().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_route_decides_what_is_dialled() {
    let server = MockServer::start().await;
    let port = server.address().port();
    let network = Network::default();
    let outbound = Outbound {
        purpose: Purpose::ConnectorCall,
        request: Request::new(
            http::Method::POST,
            format!("http://127.0.0.2:{port}/").parse().unwrap(),
        ),
        limits: Limits::new(Duration::from_secs(30), 0),
        route: Some(Route {
            addresses: vec![*server.address()],
            trust: Default::default(),
        }),
    };
    assert_eq!(network.send(outbound).await.unwrap().status, 404);
}

/// A server that responds to each request with 200, but closes the connection on the request numbered `fatal`.
/// It gives its URL, and for each request the number of its connection.
fn keep_alive_server(fatal: usize) -> (url::Url, Arc<Mutex<Vec<usize>>>) {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let recorded = Arc::<Mutex<Vec<usize>>>::default();
    let record = recorded.clone();
    std::thread::spawn(move || {
        for (number, stream) in listener.incoming().flatten().enumerate() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            for _end_of_head in lines.filter(String::is_empty) {
                let mut record = record.lock().unwrap();
                record.push(number);
                if record.len() == fatal {
                    break;
                }
                let response = b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n{}";
                (&stream).write_all(response).unwrap();
            }
        }
    });
    (url.parse().unwrap(), recorded)
}

fn post(url: &url::Url) -> Outbound {
    Outbound {
        purpose: Purpose::ToolCall,
        request: Request::new(http::Method::POST, url.clone()),
        limits: Limits::new(Duration::from_secs(30), 100),
        route: None,
    }
}

#[tokio::test]
async fn calls_share_a_connection_and_none_is_sent_again_when_it_breaks() {
    let ((url, recorded), network) = (keep_alive_server(3), Network::default());
    for _ in 0..2 {
        assert_eq!(network.send(post(&url)).await.unwrap().body, "{}");
    }
    let broken = network.send(post(&url)).await;
    assert!(matches!(broken, Err(Failure::Broken(_))), "{broken:?}");
    assert_eq!(*recorded.lock().unwrap(), [0, 0, 0]);
}

#[tokio::test]
async fn a_proxy_gets_all_but_loopback() {
    let ((proxy, proxied), (local, direct)) = (keep_alive_server(0), keep_alive_server(0));
    let network = Network::new(&Default::default(), Some(proxy)).unwrap();
    for url in [local, "http://shop.test/".parse().unwrap()] {
        assert_eq!(network.send(post(&url)).await.unwrap().status, 200);
    }
    assert_eq!(
        [proxied, direct].map(|recorded| recorded.lock().unwrap().len()),
        [1, 1]
    );
}
