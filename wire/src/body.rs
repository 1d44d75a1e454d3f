//! Reads a response's body within its limits.

use std::error::Error;
use std::io;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, header};
use http_body_util::BodyExt;
use hyper::body::Body;
use hyper::ext::ReasonPhrase;
use tokio::time::{Instant, timeout_at};

use crate::{Failure, Limits, Response, coding};

/// Reads the body until `deadline`, and undoes gzip, deflate, br and zstd. It keeps what arrived, also of a body that
/// is too large, late or cut short.
pub async fn read_response<B>(
    response: http::Response<B>,
    limits: Limits,
    deadline: Instant,
) -> Response
where
    B: Body<Data = Bytes, Error: Error> + Unpin,
{
    let (head, body) = response.into_parts();
    let deadline = limits
        .body_wait
        .map_or(deadline, |wait| deadline.min(Instant::now() + wait));
    let codings = coding::declared(&head.headers);
    // Data that does not compress grows a little when it is encoded.
    let growth = if codings.is_empty() {
        0
    } else {
        limits.body_bytes / 8 + 1024
    };
    let wire_limit = limits.body_bytes.saturating_add(growth);
    let declared_too_large = body.size_hint().lower() > wire_limit as u64;
    let mut bytes = Vec::new();
    let collected = collect(body, &head.headers, wire_limit, &mut bytes);
    let mut incomplete = match timeout_at(deadline, collected).await {
        _ if declared_too_large => Some(Failure::TooLarge),
        Ok(outcome) => outcome.err(),
        Err(_) => Some(Failure::Timeout),
    };
    for coding in codings {
        let (decoded, failure) = coding.undo(&bytes, limits.body_bytes);
        bytes = decoded;
        if incomplete.is_none() || failure == Some(Failure::TooLarge) {
            incomplete = failure;
        }
    }
    let mut headers = detached(&head.headers);
    if let Some(reason) = head.extensions.get::<ReasonPhrase>()
        && let Ok(reason) = HeaderValue::from_bytes(reason.as_bytes())
    {
        headers.append("hubspec-reason-phrase", reason);
    }
    Response {
        status: head.status.as_u16(),
        headers,
        body: bytes.into(),
        incomplete,
    }
}

/// Keeps the first `limit` bytes, and fails on the next.
async fn collect(
    mut body: impl Body<Data = Bytes, Error: Error> + Unpin,
    headers: &HeaderMap,
    limit: usize,
    bytes: &mut Vec<u8>,
) -> Result<(), Failure> {
    let ends_with_connection = [header::CONTENT_LENGTH, header::TRANSFER_ENCODING]
        .iter()
        .all(|name| !headers.contains_key(name));
    while let Some(frame) = body.frame().await {
        let data = match frame {
            Ok(frame) => frame.into_data().unwrap_or_default(),
            Err(error) if ends_with_connection && is_unannounced_end(&error) => break,
            Err(error) => return Err(Failure::broken(error)),
        };
        let capacity = limit - bytes.len();
        bytes.extend_from_slice(&data[..data.len().min(capacity)]);
        if data.len() > capacity {
            return Err(Failure::TooLarge);
        }
    }
    Ok(())
}

/// hyper's values point into its read buffer, and would keep all of that alive as long as the response.
fn detached(headers: &HeaderMap) -> HeaderMap {
    let copy = |value: &HeaderValue| {
        HeaderValue::from_bytes(value.as_bytes()).unwrap_or_else(|_| value.clone())
    };
    headers
        .iter()
        .map(|(name, value)| (name.clone(), copy(value)))
        .collect()
}

/// Many servers close TLS with no `close_notify`. rustls calls that an error, and hubs take it as the end.
fn is_unannounced_end(error: &impl Error) -> bool {
    std::iter::successors(error.source(), |&cause| cause.source())
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == io::ErrorKind::UnexpectedEof)
}
