//! A Bailing provider on axum: a signed catalog, one tool and the authorization probe.

mod verifier;

use std::sync::Arc;

use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use serde_json::{Value, json};

/// Where a hub fetches the catalog.
pub const CATALOG_PATH: &str = "/.well-known/bailing/tools.json";
const PROBE_PATH: &str = "/bailing/authz-probe";

/// The id of each order, and its owner.
const ORDERS: [(&str, &str); 2] = [("1001", "u_42"), ("1002", "u_43")];

/// The provider's routes. One layer guards all of them, so that none can be forgotten.
pub fn app(secret: &str) -> Router {
    let verifier = middleware::from_fn_with_state(Arc::<str>::from(secret), verifier::verify);
    Router::new()
        .route(CATALOG_PATH, get(catalog))
        .route(PROBE_PATH, post(probe))
        .route("/orders/{id}", get(order))
        .layer(verifier)
}

async fn catalog() -> impl IntoResponse {
    let order_get = json!({
        "operationId": "order_get",
        "summary": "Get one of the user's orders",
        "parameters": [{"name": "id", "in": "path", "required": true, "schema": {"type": "string"}}],
        "x-agent-capability": {
            "version": 1,
            "enabled": true,
            "scope": "order.read",
            "subject": {"required": true},
        },
    });
    let catalog = json!({
        "openapi": "3.1.0",
        "info": {"title": "Example shop", "version": "1.0.0"},
        "x-bailing-authz-probe": {"method": "POST", "path": PROBE_PATH},
        "paths": {"/orders/{id}": {"get": order_get}},
    });
    let no_store = [(header::CACHE_CONTROL, "private, no-store")];
    (no_store, Json(catalog))
}

async fn probe(headers: HeaderMap) -> Json<Value> {
    Json(json!({"authorized": customer(&headers).is_some()}))
}

async fn order(Path(id): Path<String>, headers: HeaderMap) -> Result<Json<Value>, StatusCode> {
    // A valid signature proves that the hub is calling, not that this user is allowed.
    let customer = customer(&headers).ok_or(StatusCode::FORBIDDEN)?;
    if !ORDERS.contains(&(id.as_str(), customer)) {
        return Err(StatusCode::NOT_FOUND);
    }
    Ok(Json(json!({"id": id, "status": "paid", "city": "Zürich"})))
}

/// The customer on whose behalf the hub calls, if the shop knows them.
fn customer(headers: &HeaderMap) -> Option<&'static str> {
    let subject = headers.get("x-bailing-on-behalf-of")?;
    let mut owners = ORDERS.into_iter().map(|(_, owner)| owner);
    owners.find(|owner| subject == owner)
}
