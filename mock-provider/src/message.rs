//! What a handler is given, and what it gives back.

use std::time::Duration;

use bytes::Bytes;
use http::header::{CACHE_CONTROL, CONTENT_TYPE, IntoHeaderName};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use hubspec_contract::bailing::call::{self, Call};
use hubspec_contract::kanyman::v2;

/// A request that has been read to its end.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The method.
    pub method: Method,
    /// Path and query, byte for byte as sent.
    pub target: String,
    /// The headers.
    pub headers: HeaderMap,
    /// The body, as sent.
    pub body: Bytes,
    /// Whether the body came in chunks, with no declared length.
    pub chunked: bool,
}

/// What a handler does with a request.
#[derive(Clone, Debug)]
pub enum Reply {
    /// Send an HTTP response.
    Response(MockResponse),
    /// Send nothing until the peer leaves.
    Hang,
    /// Abort the connection with a TCP reset.
    Reset,
    /// Send these bytes, HTTP or not, and close the connection.
    Raw(Bytes),
}

/// An HTTP response, and how it is sent.
#[derive(Clone, Debug)]
pub struct MockResponse {
    /// The status.
    pub status: StatusCode,
    /// The headers, but for those that frame the body.
    pub headers: HeaderMap,
    /// The body, without any padding.
    pub body: Bytes,
    /// How the body travels.
    pub delivery: Delivery,
    /// The silence before the status line.
    pub delay: Duration,
}

/// How a response's body travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// At once, with its length declared.
    Whole,
    /// In chunks, with no declared length.
    Chunked,
    /// With `spaces` spaces put in at byte `at`. They are streamed, and so cost no memory.
    Padded {
        /// The position of the spaces in the body.
        at: usize,
        /// The number of spaces.
        spaces: usize,
        /// Whether the length is left undeclared.
        chunked: bool,
    },
    /// Its length is declared, and then nothing comes.
    Stall,
    /// Its length is declared, and then two bytes come each second.
    Drip,
    /// Its length is declared, half of it comes, and the connection is closed.
    CutShort,
    /// In chunks, followed by spaces for as long as the peer reads.
    Endless,
}

impl Request {
    /// The target without its query.
    pub fn path(&self) -> &str {
        self.target
            .split_once('?')
            .map_or(&self.target, |(path, _)| path)
    }

    /// The target's query, without the `?`.
    pub fn query(&self) -> Option<&str> {
        self.target.split_once('?').map(|(_, query)| query)
    }

    /// The first value of a header, if it is UTF-8.
    pub fn header(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }

    /// The parts that a Bailing signature covers. `prefix` is the path of `base_url` for a tool call, and
    /// empty for a catalog fetch.
    pub fn call(&self, prefix: &str) -> Call<'_> {
        let header = |name| self.header(name).unwrap_or_default();
        Call {
            timestamp: header(call::TIMESTAMP_HEADER),
            method: self.method.as_str(),
            target: self.target.strip_prefix(prefix).unwrap_or(&self.target),
            body: &self.body,
            subject: header(call::SUBJECT_HEADER),
            job: header(call::JOB_HEADER),
        }
    }

    /// The parts that a v2 signature covers, beside [`Self::v2_headers`].
    pub fn v2_message(&self) -> v2::Message<'_> {
        v2::Message {
            method: self.method.as_str(),
            target: &self.target,
            body: &self.body,
        }
    }

    /// The five headers of a v2 request.
    pub fn v2_headers(&self) -> Result<v2::Headers, v2::Rejection> {
        v2::Headers::read(|name| self.header(name))
    }
}

impl Reply {
    /// The status, where the reply is an HTTP response.
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Response(response) => Some(response.status.as_u16()),
            Self::Hang | Self::Reset | Self::Raw(_) => None,
        }
    }

    /// Changes an HTTP response, and leaves any other reply as it is.
    pub fn map(self, change: impl FnOnce(MockResponse) -> MockResponse) -> Self {
        match self {
            Self::Response(response) => Self::Response(change(response)),
            other => other,
        }
    }
}

impl From<MockResponse> for Reply {
    fn from(response: MockResponse) -> Self {
        Self::Response(response)
    }
}

impl MockResponse {
    /// A response with no headers of its own.
    ///
    /// # Panics
    ///
    /// If `status` is not from 100 to 999.
    pub fn new(status: u16, body: impl Into<Bytes>) -> Self {
        Self {
            status: StatusCode::from_u16(status).expect("a status has three digits"),
            headers: HeaderMap::new(),
            body: body.into(),
            delivery: Delivery::Whole,
            delay: Duration::ZERO,
        }
    }

    /// A response that is declared as JSON, and that no cache may store.
    pub fn json(status: u16, body: impl Into<Bytes>) -> Self {
        let mut response = Self::new(status, body);
        response.headers.insert(
            CONTENT_TYPE,
            const { HeaderValue::from_static("application/json") },
        );
        response.headers.insert(
            CACHE_CONTROL,
            const { HeaderValue::from_static("private, no-store") },
        );
        response
    }

    /// The JSON response `{"error": reason}`.
    pub fn error(status: u16, reason: impl ToString) -> Self {
        Self::json(
            status,
            serde_json::json!({ "error": reason.to_string() }).to_string(),
        )
    }

    /// Sets a header, replacing any of that name.
    ///
    /// # Panics
    ///
    /// If the name or the value holds a character that HTTP forbids.
    pub fn with_header(mut self, name: impl IntoHeaderName, value: &str) -> Self {
        self.headers.insert(
            name,
            HeaderValue::from_bytes(value.as_bytes()).expect("a header has no control character"),
        );
        self
    }

    /// Changes how the body travels.
    pub fn delivered(self, delivery: Delivery) -> Self {
        Self { delivery, ..self }
    }

    /// Keeps silent for `delay` before the response.
    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Streams spaces before the body's last byte until it is `size` bytes long. JSON then parses only for a
    /// client that reads all of it.
    pub fn padded_to(self, size: usize, chunked: bool) -> Self {
        let (at, spaces) = (
            self.body.len().saturating_sub(1),
            size.saturating_sub(self.body.len()),
        );
        self.delivered(Delivery::Padded {
            at,
            spaces,
            chunked,
        })
    }
}
