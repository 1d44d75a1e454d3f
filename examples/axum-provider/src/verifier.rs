//! Checks the hub's signature before any route runs.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use axum::body::to_bytes;
use axum::extract::{OriginalUri, Request, State};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::Response;
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

const WINDOW_SECONDS: u64 = 300;
const MAX_BODY_BYTES: usize = 1024 * 1024;

/// The hub signed the original URI. A nested router would see it without its prefix.
pub async fn verify(
    State(secret): State<Arc<str>>,
    OriginalUri(uri): OriginalUri,
    request: Request,
    next: Next,
) -> Result<Response, StatusCode> {
    let (parts, body) = request.into_parts();
    let body = to_bytes(body, MAX_BODY_BYTES).await;
    let body = body.map_err(|_| StatusCode::PAYLOAD_TOO_LARGE)?;
    let header = |name: &str| {
        let value = parts.headers.get(name);
        String::from_utf8_lossy(value.map_or(&[], |value| value.as_bytes()))
    };

    let timestamp = header("x-bailing-timestamp");
    let fields: [&str; 6] = [
        &timestamp,
        parts.method.as_str(),
        uri.path_and_query().map_or("/", |target| target.as_str()),
        &hex::encode(Sha256::digest(&body)),
        &header("x-bailing-on-behalf-of"),
        &header("x-bailing-job-id"),
    ];
    let expected = signature(&secret, &fields.join("."));
    let given = header("x-bailing-signature");
    if !is_fresh(&timestamp) || !bool::from(given.as_bytes().ct_eq(expected.as_bytes())) {
        return Err(StatusCode::UNAUTHORIZED);
    }
    Ok(next.run(Request::from_parts(parts, body.into())).await)
}

fn signature(secret: &str, message: &str) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("HMAC takes any key");
    let digest = mac.chain_update(message).finalize().into_bytes();
    format!("sha256={}", hex::encode(digest))
}

fn is_fresh(timestamp: &str) -> bool {
    let now = SystemTime::now().duration_since(UNIX_EPOCH);
    let now = now.unwrap_or_default().as_secs();
    let sent = timestamp.parse::<u64>();
    sent.is_ok_and(|sent| sent.abs_diff(now) < WINDOW_SECONDS)
}
