//! The public HTTP API: its router, and what its handlers share.

mod chat;
mod decision;
mod run;

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use http::header::{AUTHORIZATION, CACHE_CONTROL, RETRY_AFTER};
use http::{HeaderMap, HeaderValue, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tokio::net::TcpListener;

use super::{Client, Server};
use crate::Error;

const MAX_BODY_BYTES: usize = 1 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// An error of the API, which is sent as `{"error": TEXT}`.
struct ApiError {
    status: StatusCode,
    message: String,
    retry_after: Option<Duration>,
}

impl Server {
    /// The public API, to serve as it is or to nest in your own router. It has no admin route and no CORS.
    pub fn router(&self) -> Router {
        Router::new()
            .route("/health", get(async || Json(json!({ "status": "ok" }))))
            .route("/run", post(run::submit))
            .route("/jobs/{id}", get(run::read))
            .route("/approvals/{id}/decision", post(decision::decide))
            .route("/chat/{entry}", post(chat::submit))
            .fallback(unknown_request)
            .method_not_allowed_fallback(unknown_request)
            .layer(axum::middleware::map_response(forbid_caching))
            .with_state(self.clone())
    }

    /// Serves [`Self::router`] over plain HTTP until the future is dropped. Put TLS in front of it.
    pub async fn serve(self, listener: TcpListener) -> std::io::Result<()> {
        axum::serve(listener, self.router()).await
    }

    /// The client whose bearer token the request carries, and its name.
    fn authenticate(&self, headers: &HeaderMap) -> Result<(String, Arc<Client>), ApiError> {
        let credentials = header(headers, AUTHORIZATION.as_str()).split_once(' ');
        credentials
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .and_then(|(_, token)| self.0.settings.client_with(token.trim_start()))
            .filter(|(name, _)| self.0.settings.get_enabled_client(name).is_some())
            .ok_or_else(|| ApiError::new(StatusCode::UNAUTHORIZED, "the token is missing or wrong"))
    }
}

async fn unknown_request(State(server): State<Server>, headers: HeaderMap) -> ApiError {
    let unknown = ApiError::new(StatusCode::NOT_FOUND, "there is no such endpoint");
    server.authenticate(&headers).err().unwrap_or(unknown)
}

async fn forbid_caching(mut response: Response) -> Response {
    let no_store = HeaderValue::from_static("no-store");
    response.headers_mut().insert(CACHE_CONTROL, no_store);
    response
}

/// A header's text. It is empty if the header is absent or not ASCII.
fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    let text = headers.get(name).and_then(|value| value.to_str().ok());
    text.unwrap_or_default()
}

async fn read_body(body: Body) -> Result<Bytes, ApiError> {
    let reading = axum::body::to_bytes(body, MAX_BODY_BYTES);
    tokio::time::timeout(BODY_TIMEOUT, reading)
        .await
        .map_err(|_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly"))?
        .map_err(|_| ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "the body is over 1 MiB"))
}

/// Reads a JSON object. serde alone would also fill a struct from an array.
fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, ApiError> {
    serde_json::from_slice::<Map<String, Value>>(body)
        .and_then(T::deserialize)
        .map_err(|error| ApiError::bad_request(format!("the body does not fit: {error}")))
}

/// Rejects a text that is blank, or has more than `max` characters.
fn check_text(field: &str, text: &str, max: usize) -> Result<(), ApiError> {
    if text.trim().is_empty() || text.chars().count() > max {
        let message = format!("{field} must have 1 to {max} characters, and not be blank");
        return Err(ApiError::bad_request(message));
    }
    Ok(())
}

impl ApiError {
    fn new(status: StatusCode, message: impl ToString) -> Self {
        Self {
            status,
            message: message.to_string(),
            retry_after: None,
        }
    }

    fn bad_request(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        match error {
            Error::UnknownJob(_) | Error::UnknownApproval(_) => {
                Self::new(StatusCode::NOT_FOUND, error)
            }
            Error::Input(_) => Self::bad_request(error),
            Error::AlreadyDecided(_) => Self::new(StatusCode::CONFLICT, error),
            Error::RateLimited { retry_after } => Self {
                retry_after: Some(retry_after),
                ..Self::new(StatusCode::TOO_MANY_REQUESTS, error)
            },
            // What is left is the store's failure, whose text may name a file.
            _ => Self::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "the hub cannot store this now",
            ),
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let retry_after = self
            .retry_after
            .map(|wait| [(RETRY_AFTER, wait.as_secs() + 1)]);
        (
            self.status,
            retry_after,
            Json(json!({ "error": self.message })),
        )
            .into_response()
    }
}
