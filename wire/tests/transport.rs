//! The transport against servers that send exact bytes.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use http::Method;
use hubspec_wire::{
    Client, Failure, Limits, MAX_HEAD_BYTES, MAX_HEADERS, Request, Response, Trust, target_of,
};
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpListener;
use url::Url;
use wiremock::matchers::{basic_auth, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

const LIMITS: Limits = Limits::new(Duration::from_secs(60), 1000);

async fn respond_once(mut stream: impl AsyncRead + AsyncWrite + Unpin, response: &[u8]) {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.push(stream.read_u8().await.unwrap());
    }
    _ = stream.write_all(response).await;
    _ = stream.flush().await;
}

/// A server that sends `response` and closes, and the count of its connections.
async fn raw(response: impl Into<Vec<u8>>) -> (Url, Arc<AtomicUsize>) {
    let (response, count) = (response.into(), Arc::new(AtomicUsize::new(0)));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, counter) = (
        format!("http://{}/", listener.local_addr().unwrap()),
        count.clone(),
    );
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            counter.fetch_add(1, Ordering::SeqCst);
            respond_once(stream, &response).await;
        }
    });
    (url.parse().unwrap(), count)
}

async fn get(response: impl Into<Vec<u8>>) -> Result<Response, Failure> {
    Client::default()
        .send(&Request::new(Method::GET, raw(response).await.0), LIMITS)
        .await
}

fn framings(size: usize) -> [Vec<u8>; 4] {
    let body = "x".repeat(size);
    let mut gzip = flate2::write::GzEncoder::new(
        b"HTTP/1.0 200 OK\r\nContent-Encoding: GZIP\r\n\r\n".to_vec(),
        Default::default(),
    );
    gzip.write_all(body.as_bytes()).unwrap();
    [
        format!("HTTP/1.1 200 OK\r\nContent-Length: {size}\r\n\r\n{body}").into(),
        format!(
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n{size:x}\r\n{body}\r\n0\r\n\r\n"
        )
        .into(),
        format!("HTTP/1.0 200 OK\r\n\r\n{body}").into(),
        gzip.finish().unwrap(),
    ]
}

#[tokio::test]
async fn the_size_limit_counts_inflated_bytes_in_every_framing() {
    for response in framings(1000) {
        assert_eq!(
            get(response).await.unwrap().whole_body().unwrap().len(),
            1000
        );
    }
    for response in framings(1001) {
        assert_eq!(
            get(response).await.unwrap().incomplete,
            Some(Failure::TooLarge)
        );
    }
}

#[tokio::test]
async fn a_body_that_is_cut_short_keeps_its_status_and_is_not_whole() {
    let [declared, chunked, _, gzipped] = framings(900);
    for mut reply in [declared, chunked, gzipped] {
        reply.truncate(reply.len() - 12);
        let response = get(reply).await.unwrap();
        assert_eq!(response.status, 200);
        assert!(
            matches!(response.incomplete, Some(Failure::Broken(_))),
            "{:?}",
            response.incomplete
        );
    }
}

#[tokio::test]
async fn the_head_is_bounded_in_lines_and_in_bytes() {
    let with_lines = |count| format!("HTTP/1.1 204 OK\r\n{}\r\n", "a: b\r\n".repeat(count));
    let with_bytes = |count| format!("HTTP/1.1 204 OK\r\na: {}\r\n\r\n", "b".repeat(count));
    assert!(get(with_lines(MAX_HEADERS)).await.is_ok());
    assert!(get(with_bytes(MAX_HEAD_BYTES - 100)).await.is_ok());
    for response in [
        with_lines(MAX_HEADERS + 1),
        with_bytes(MAX_HEAD_BYTES * 2),
        "SSH-2.0-OpenSSH\r\n".to_owned(),
    ] {
        std::assert_matches!(get(response).await, Err(Failure::Broken(_)));
    }
}

#[tokio::test]
async fn early_hints_and_folded_headers_are_read() {
    let reply = "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 204 OK\r\nCache-Control: private,\r\n no-store\r\n\r\n";
    let response = get(reply).await.unwrap();
    assert_eq!(
        (response.status, response.header("cache-control")),
        (204, Some("private, no-store"))
    );
}

#[tokio::test]
async fn a_dropped_request_is_not_sent_again() {
    let (url, connections) = raw("").await;
    let response = Client::default()
        .send(&Request::new(Method::GET, url), LIMITS)
        .await;
    std::assert_matches!(response, Err(Failure::Broken(_)));
    assert_eq!(connections.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn silence_ends_at_the_deadline() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap())
        .parse()
        .unwrap();
    let limits = Limits::new(Duration::from_millis(50), 0);
    assert_eq!(
        Client::default()
            .send(&Request::new(Method::GET, url), limits)
            .await
            .unwrap_err(),
        Failure::Timeout
    );
}

#[tokio::test]
async fn the_target_to_sign_is_the_one_sent_and_no_redirect_is_followed() {
    let server = MockServer::start().await;
    let moved = ResponseTemplate::new(307).insert_header("location", "/elsewhere");
    Mock::given(path("/b%20c"))
        .and(basic_auth("ann", "p@ss"))
        .respond_with(moved)
        .mount(&server)
        .await;
    let url: Url = format!(
        "http://ann:p%40ss@{}/a/../b c?z=1&q='é#part",
        server.address()
    )
    .parse()
    .unwrap();
    assert_eq!(target_of(&url), "/b%20c?z=1&q=%27%C3%A9");
    let mut request = Request::new(Method::GET, url.clone());
    request.set_header("x-note", "é").unwrap();
    assert!(request.set_header("x-note", "a\r\nb: c").is_err());

    assert_eq!(
        Client::default()
            .send(&request, LIMITS)
            .await
            .unwrap()
            .status,
        307
    );
    let recorded = server.received_requests().await.unwrap();
    assert_eq!(
        recorded
            .iter()
            .map(|request| target_of(&request.url))
            .collect::<Vec<_>>(),
        [target_of(&url)]
    );
    assert_eq!(recorded[0].headers["x-note"].as_bytes(), "é".as_bytes());
}

/// Serves, under the name `shop.test`, a certificate like that of `openssl req -x509`. Its response ends with
/// the connection, and with no `close_notify`.
async fn serve_self_signed(
    edit: fn(&mut CertificateParams),
) -> (Url, std::net::SocketAddr, String) {
    let mut params = CertificateParams::new(["shop.test".to_owned()]).unwrap();
    edit(&mut params);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let key = KeyPair::generate().unwrap();
    let certificate = params.self_signed(&key).unwrap();
    let config = rustls::ServerConfig::builder_with_provider(
        rustls::crypto::aws_lc_rs::default_provider().into(),
    )
    .with_safe_default_protocol_versions()
    .unwrap()
    .with_no_client_auth()
    .with_single_cert(
        vec![certificate.der().clone()],
        key.serialize_der().try_into().unwrap(),
    );
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap()));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            if let Ok(stream) = acceptor.accept(stream).await {
                respond_once(stream, b"HTTP/1.0 200 OK\r\n\r\nwhole").await;
            }
        }
    });
    (
        format!("https://shop.test:{}/", address.port())
            .parse()
            .unwrap(),
        address,
        certificate.pem(),
    )
}

#[tokio::test]
async fn a_self_signed_certificate_is_trusted_only_when_it_is_given() {
    let ((url, address, pem), (.., other_pem)) = (
        serve_self_signed(|_| {}).await,
        serve_self_signed(|_| {}).await,
    );
    let request = Request::new(Method::GET, url);
    let send = async |trust| {
        Client::new(trust)
            .pinning("SHOP.test", address)
            .send(&request, LIMITS)
            .await
    };

    assert_eq!(
        send(Trust::with_pem(&pem).unwrap())
            .await
            .unwrap()
            .whole_body()
            .unwrap(),
        "whole"
    );
    for trust in [Trust::default(), Trust::with_pem(&other_pem).unwrap()] {
        std::assert_matches!(send(trust).await, Err(Failure::Tls(_)));
    }
    assert!(Trust::with_pem("no certificate").is_err());
}

#[tokio::test]
async fn a_trusted_certificate_needs_the_right_name_and_dates() {
    type Edit = fn(&mut CertificateParams);
    let rows: [(Edit, Option<&str>); 5] = [
        (
            |it| it.not_after = rcgen::date_time_ymd(2001, 1, 1),
            Some("has expired"),
        ),
        (
            |it| it.not_before = rcgen::date_time_ymd(3001, 1, 1),
            Some("is not valid yet"),
        ),
        (
            |it| {
                it.subject_alt_names =
                    vec![rcgen::SanType::DnsName("other.test".try_into().unwrap())]
            },
            Some("is for another name"),
        ),
        (
            |it| it.subject_alt_names.clear(),
            Some("is for another name"),
        ),
        (
            |it| {
                it.subject_alt_names.clear();
                it.distinguished_name
                    .push(rcgen::DnType::CommonName, "shop.test");
            },
            None,
        ),
    ];
    for (edit, problem) in rows {
        let (url, address, pem) = serve_self_signed(edit).await;
        let client = Client::new(Trust::with_pem(&pem).unwrap()).pinning("shop.test", address);
        let result = client.send(&Request::new(Method::GET, url), LIMITS).await;
        assert_eq!(
            result.err(),
            problem.map(|problem| Failure::Tls(format!("the certificate {problem}")))
        );
    }
}

#[tokio::test]
async fn every_coding_that_a_hub_reads_is_undone() {
    fn encoded(mut encoder: impl std::io::Read) -> Vec<u8> {
        let mut bytes = Vec::new();
        encoder.read_to_end(&mut bytes).unwrap();
        bytes
    }
    use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
    let (text, level) = (&b"{}"[..], flate2::Compression::default());
    let gzip = |bytes: &[u8]| encoded(GzEncoder::new(bytes, level));
    let brotli = b"\x8b\x00\x80{}\x03";
    let zstd = |byte: u8| vec![0x28, 0xb5, 0x2f, 0xfd, 0x20, 1, 9, 0, 0, byte];
    let truncate = |bytes: Vec<u8>, count: usize| bytes[..bytes.len() - count].to_vec();
    let get_decoded = async |coding: &str, body: &[u8]| {
        let head = format!("HTTP/1.0 200 OK\r\nContent-Encoding: {coding}\r\n\r\n");
        get([head.as_bytes(), body].concat())
            .await
            .unwrap()
            .whole_body()
            .cloned()
    };
    for (coding, body) in [
        ("gzip", [truncate(gzip(text), 8), vec![7; 8]].concat()),
        ("gzip", [gzip(text), b"\r\n".to_vec()].concat()),
        (
            "deflate",
            truncate(encoded(ZlibEncoder::new(text, level)), 6),
        ),
        ("zstd", truncate(zstd(b'{'), 1)),
    ] {
        std::assert_matches!(
            get_decoded(coding, &body).await,
            Err(Failure::Broken(_)),
            "{coding}"
        );
    }
    for (coding, body) in [
        ("gzip", truncate(gzip(text), 8)),
        ("gzip", truncate(gzip(text), 3)),
        (
            "deflate",
            truncate(encoded(ZlibEncoder::new(text, level)), 4),
        ),
        ("zstd", [zstd(b'{'), zstd(b'}'), b"\n".to_vec()].concat()),
        ("gzip", [gzip(text), b"\n".to_vec()].concat()),
        ("gzip", [gzip(b"{"), gzip(b"}")].concat()),
        ("deflate", encoded(ZlibEncoder::new(text, level))),
        ("deflate", encoded(DeflateEncoder::new(text, level))),
        ("br", brotli.to_vec()),
        ("br, gzip", gzip(brotli)),
        ("identity", text.to_vec()),
    ] {
        assert_eq!(get_decoded(coding, &body).await.unwrap(), text, "{coding}");
    }
}

#[tokio::test]
async fn the_recording_holds_what_the_parser_forgives() {
    const RESPONSE: &str = "HTTP/1.1 100 Continue\n\nHTTP/1.1 200 OK\nContent-Length: 0\n\n";
    let request = Request::new(Method::GET, raw(RESPONSE).await.0);
    let (response, arrived) = Client::default().send_and_record(&request, LIMITS).await;
    assert_eq!((response.unwrap().status, arrived), (200, RESPONSE.into()));
}

#[tokio::test]
async fn a_unicode_host_is_pinned() {
    let url = raw("HTTP/1.0 204 No Content\r\n\r\n").await.0;
    let address = url.socket_addrs(|| None).unwrap()[0];
    let named = format!("http://商店.localhost:{}/", address.port());
    let response = Client::default()
        .pinning("商店.LOCALHOST", address)
        .send(&Request::new(Method::GET, named.parse().unwrap()), LIMITS)
        .await;
    assert_eq!(response.unwrap().status, 204);
}

#[tokio::test]
async fn a_split_body_arrives_in_two_pieces_under_one_length() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let mut request = Request::new(Method::POST, url.parse().unwrap()).with_json("\"é\"");
    request.split_at = Some(2);
    let server = async {
        let (mut stream, _) = listener.accept().await.unwrap();
        let mut first = Vec::with_capacity(4096);
        stream.read_buf(&mut first).await.unwrap();
        let second = stream.read_u16().await.unwrap();
        (first, second.to_be_bytes())
    };
    let client = Client::default();
    let (_, (first, second)) = tokio::join!(client.send(&request, LIMITS), server);
    assert!(first.ends_with(b"content-type: application/json\r\n\r\n\"\xc3"));
    assert_eq!(&second, b"\xa9\"");
}
