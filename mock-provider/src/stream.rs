//! Turns a response into the bytes, and the pauses, that go on the wire.

use std::convert::Infallible;
use std::io::Write;
use std::iter;
use std::time::Duration;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::stream::{self, BoxStream, StreamExt};
use http::Response;
use http::header::CONTENT_LENGTH;
use http_body_util::{Either, Full, StreamBody};
use hyper::body::Frame;

use crate::{Delivery, MockResponse};

pub(crate) type Body =
    Either<Full<Bytes>, StreamBody<BoxStream<'static, Result<Frame<Bytes>, Infallible>>>>;

const DRIP_INTERVAL: Duration = Duration::from_millis(500);

/// Every padded body is made of slices of this one block.
static SPACES: [u8; 16 * 1024] = [b' '; _];

pub(crate) fn build_response(
    MockResponse {
        status,
        mut headers,
        body,
        delivery,
        ..
    }: MockResponse,
) -> Response<Body> {
    let mut streamed = |length: Option<usize>, parts: BoxStream<'static, Bytes>| {
        if let Some(length) = length {
            headers.insert(CONTENT_LENGTH, length.into());
        }
        Either::Right(StreamBody::new(
            parts.map(|part| Ok(Frame::data(part))).boxed(),
        ))
    };
    let body = match delivery {
        Delivery::Whole | Delivery::CutShort => Either::Left(Full::new(body)),
        Delivery::Chunked => streamed(None, stream::iter([body]).boxed()),
        Delivery::Padded {
            spaces, chunked, ..
        } => streamed(
            (!chunked).then(|| body.len() + spaces),
            stream::iter(parts(body, delivery)).boxed(),
        ),
        Delivery::Stall => streamed(Some(body.len().max(1)), stream::pending().boxed()),
        Delivery::Drip => streamed(Some(body.len()), drip(body)),
        Delivery::Endless => streamed(
            None,
            stream::iter([body])
                .chain(stream::repeat(Bytes::from_static(&SPACES)))
                .boxed(),
        ),
    };
    let mut response = Response::new(body);
    (*response.status_mut(), *response.headers_mut()) = (status, headers);
    response
}

/// A body with its padding, in pieces.
pub(crate) fn parts(mut body: Bytes, delivery: Delivery) -> impl Iterator<Item = Bytes> {
    let (at, spaces) = match delivery {
        Delivery::Padded { at, spaces, .. } => (at.min(body.len()), spaces),
        _ => (0, 0),
    };
    let blocks = iter::repeat_n(&SPACES[..], spaces / SPACES.len())
        .chain([&SPACES[..spaces % SPACES.len()]]);
    iter::once(body.split_to(at))
        .chain(blocks.map(Bytes::from_static))
        .chain([body])
}

/// The head of a response and half of its body. hyper would drop what it had not yet flushed of a body that
/// ends early, so these bytes go around it.
pub(crate) fn cut_short(
    MockResponse {
        status,
        headers,
        body,
        ..
    }: &MockResponse,
) -> Bytes {
    let mut bytes = format!(
        "HTTP/1.1 {status}\r\ncontent-length: {}\r\n",
        body.len().max(1)
    )
    .into_bytes();
    for (name, value) in headers {
        bytes.extend([name.as_ref(), b": ".as_slice(), value.as_bytes(), b"\r\n"].concat());
    }
    [&bytes, b"\r\n".as_slice(), &body[..body.len() / 2]]
        .concat()
        .into()
}

fn drip(body: Bytes) -> BoxStream<'static, Bytes> {
    let bytes = stream::iter(0..body.len()).map(move |at| body.slice(at..=at));
    bytes
        .then(|byte| async {
            tokio::time::sleep(DRIP_INTERVAL).await;
            byte
        })
        .boxed()
}

impl MockResponse {
    /// Compresses the body, with any padding, and says so in `Content-Encoding`.
    pub fn gzipped(mut self) -> Self {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        let written = parts(self.body, self.delivery).try_for_each(|part| encoder.write_all(&part));
        self.body = written
            .and_then(|()| encoder.finish())
            .expect("writing to memory cannot fail")
            .into();
        self.delivered(Delivery::Whole)
            .with_header("content-encoding", "gzip")
    }
}
