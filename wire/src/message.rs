//! A request, its limits, and what can come of it.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use url::{Host, Position, Url};

/// An HTTP request, and how its body travels.
#[derive(Clone, Debug)]
pub struct Request {
    /// The method.
    pub method: Method,
    /// A user name and password in it are sent as Basic authorization.
    pub url: Url,
    /// These replace the default headers of the same names.
    pub headers: HeaderMap,
    /// The body, byte for byte.
    pub body: Bytes,
    /// Send the body in chunks, with no declared length.
    pub chunked: bool,
    /// Send the body in two pieces, 100 ms apart, with the second starting at this byte.
    pub split_at: Option<usize>,
    /// Hold back the last byte of the body until every request that shares this barrier has sent the rest.
    pub barrier: Option<std::sync::Arc<tokio::sync::Barrier>>,
    /// Write header names as in `X-Bailing-Signature`, and not in lower case.
    pub has_title_case_headers: bool,
    /// Let a GET over TLS with no body use a kept connection. If the server has closed that connection, the
    /// request is sent again on a new one.
    pub may_share_connection: bool,
}

/// The time and the size that a response may take.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The time for everything: look-up, connection, request, and the response's body.
    pub deadline: Duration,
    /// The largest body, after decompression.
    pub body_bytes: usize,
    /// A shorter wait for the body, from when the status arrives, for responses that their status decides.
    pub body_wait: Option<Duration>,
}

/// A response whose status arrived, whatever then became of its body.
#[derive(Clone, Debug)]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// The headers as they arrived. A reason phrase other than the usual one follows, as `hubspec-reason-phrase`.
    pub headers: HeaderMap,
    /// As much of the body as was read, decompressed.
    pub body: Bytes,
    /// Why `body` is not the whole body.
    pub incomplete: Option<Failure>,
}

/// Why there is no response, or no whole body.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The deadline passed.
    #[error("timed out")]
    Timeout,
    /// The body is larger than its limit.
    #[error("the body is over the size limit")]
    TooLarge,
    /// The name has no address, or nothing listens there.
    #[error("no connection: {0}")]
    Unreachable(String),
    /// The handshake failed, for a reason that a hub would meet too.
    #[error("TLS failed: {0}")]
    Tls(String),
    /// The peer dropped the connection, or sent something that is not HTTP.
    #[error("the connection broke: {0}")]
    Broken(String),
    /// The trouble is on this side, and says nothing about the peer.
    #[error("could not send: {0}")]
    Local(String),
}

/// The path and query that a request to `url` carries on the wire. These are the bytes to sign: parsing
/// may have removed dot segments and encoded some characters.
pub fn target_of(url: &Url) -> &str {
    &url[Position::BeforePath..Position::AfterQuery]
}

/// Whether `url` names this machine, with no look-up.
pub fn is_loopback(url: &Url) -> bool {
    url.host().is_some_and(|host| match host {
        Host::Domain(name) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.to_canonical().is_loopback(),
    })
}

impl Request {
    /// A request with no headers and no body.
    pub fn new(method: Method, url: Url) -> Self {
        Self {
            method,
            url,
            headers: HeaderMap::new(),
            body: Bytes::new(),
            chunked: false,
            split_at: None,
            barrier: None,
            has_title_case_headers: false,
            may_share_connection: false,
        }
    }

    /// Gives the request a body, declared as JSON.
    pub fn with_json(mut self, body: impl Into<Bytes>) -> Self {
        self.headers.insert(
            http::header::CONTENT_TYPE,
            HeaderValue::from_static("application/json"),
        );
        self.body = body.into();
        self
    }

    /// Sets a header, replacing any of that name. It fails on a line break or another control character.
    pub fn set_header(&mut self, name: &str, value: &str) -> Result<(), Failure> {
        let rejected = || {
            Failure::Local(format!(
                "the header {name:?} holds a character that HTTP forbids"
            ))
        };
        let value = HeaderValue::from_bytes(value.as_bytes()).map_err(|_| rejected())?;
        self.headers
            .insert(HeaderName::try_from(name).map_err(|_| rejected())?, value);
        Ok(())
    }
}

impl Limits {
    /// Waits for the whole body.
    pub const fn new(deadline: Duration, body_bytes: usize) -> Self {
        Self {
            deadline,
            body_bytes,
            body_wait: None,
        }
    }

    /// Returns as soon as the status has arrived.
    pub const fn status_only(deadline: Duration) -> Self {
        Self {
            deadline,
            body_bytes: 0,
            body_wait: Some(Duration::ZERO),
        }
    }
}

impl Response {
    /// Whether the status is a 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Whether the status is a 3xx.
    pub fn is_redirect(&self) -> bool {
        (300..400).contains(&self.status)
    }

    /// The first value of a header, if it is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        std::str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }

    /// The body, or why only a part of it arrived.
    pub fn whole_body(&self) -> Result<&Bytes, Failure> {
        self.incomplete.clone().map_or(Ok(&self.body), Err)
    }
}

impl Failure {
    /// Names the innermost cause: hyper's own message is only a category.
    pub(crate) fn broken(error: impl std::error::Error) -> Self {
        let innermost = std::iter::successors(error.source(), |cause| cause.source()).last();
        Self::Broken(innermost.map_or_else(|| error.to_string(), ToString::to_string))
    }
}
