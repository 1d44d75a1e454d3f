//! Turns a request into the head and the body that hyper sends.

use std::convert::Infallible;
use std::time::Duration;

use base64::Engine;
use bytes::Bytes;
use futures_util::stream::{self, StreamExt};
use http::header::{self, HeaderValue};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Frame;
use hyper_util::client::proxy::matcher::Intercept;
use percent_encoding::percent_decode_str;
use url::Position;

use crate::{Failure, Request, target_of};

pub(crate) type OutgoingBody = UnsyncBoxBody<Bytes, Infallible>;

/// The time between the two pieces of a body that is split.
const SPLIT_PAUSE: Duration = Duration::from_millis(100);
/// The longest wait for the other requests of a race. One of them may get no connection.
const BARRIER_TIMEOUT: Duration = Duration::from_secs(2);
/// The time for a server to read the start of each request of a race, before their last bytes leave.
const RELEASE_PAUSE: Duration = Duration::from_millis(30);

/// `forwarder` is a proxy that is given the whole URL, in place of a tunnel.
pub(crate) fn outgoing(
    request: &Request,
    forwarder: Option<&Intercept>,
    keep_open: bool,
) -> Result<http::Request<OutgoingBody>, Failure> {
    let Request {
        method,
        url,
        headers,
        body,
        chunked,
        ..
    } = request;
    let mut defaults = vec![
        (
            header::HOST,
            url[Position::BeforeHost..Position::AfterPort].to_owned(),
        ),
        (
            header::USER_AGENT,
            concat!("hubspec/", env!("CARGO_PKG_VERSION")).to_owned(),
        ),
        (header::ACCEPT, "*/*".to_owned()),
        (header::ACCEPT_ENCODING, "gzip".to_owned()),
    ];
    if !keep_open {
        defaults.push((header::CONNECTION, "close".to_owned()));
    }
    if *chunked {
        defaults.push((header::TRANSFER_ENCODING, "chunked".to_owned()));
    } else if !body.is_empty() || !method.is_safe() {
        defaults.push((header::CONTENT_LENGTH, body.len().to_string()));
    }
    if !url.username().is_empty() || url.password().is_some() {
        let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let encoded = base64::engine::general_purpose::STANDARD
            .encode(Vec::from_iter(percent_decode_str(&pair)));
        defaults.push((header::AUTHORIZATION, format!("Basic {encoded}")));
    }
    let origin = if forwarder.is_some() {
        url.origin().ascii_serialization()
    } else {
        String::new()
    };
    let mut outgoing = http::Request::builder()
        .method(method)
        .uri(origin + target_of(url));
    for (name, value) in defaults
        .into_iter()
        .filter(|(name, _)| !headers.contains_key(name))
    {
        outgoing = outgoing.header(name, value);
    }
    let credentials: Option<&HeaderValue> = forwarder.and_then(Intercept::basic_auth);
    for (name, value) in headers
        .iter()
        .chain(credentials.map(|value| (&header::PROXY_AUTHORIZATION, value)))
    {
        outgoing = outgoing.header(name, value);
    }
    outgoing
        .body(build_body(request))
        .map_err(|error| Failure::Local(error.to_string()))
}

fn build_body(request: &Request) -> OutgoingBody {
    let (mut first, barrier) = (request.body.clone(), request.barrier.clone());
    let last_byte = barrier.as_ref().and(first.len().checked_sub(1));
    let Some(index) = last_byte
        .or(request.split_at)
        .filter(|index| *index < first.len())
    else {
        return Full::new(first).boxed_unsync();
    };
    let second = first.split_off(index);
    let pieces = stream::iter([first]).chain(stream::once(async move {
        let mut pause = SPLIT_PAUSE;
        if let Some(barrier) = barrier {
            _ = tokio::time::timeout(BARRIER_TIMEOUT, barrier.wait()).await;
            pause = RELEASE_PAUSE;
        }
        tokio::time::sleep(pause).await;
        second
    }));
    StreamBody::new(pieces.map(|piece| Ok(Frame::data(piece)))).boxed_unsync()
}
