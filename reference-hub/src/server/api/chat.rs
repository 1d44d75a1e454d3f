//! `POST /chat/{entry}`: a visitor's message, whose ticket says who the visitor is.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use http::StatusCode;
use hubspec_contract::bailing::ticket::{Claims, MAX_UID_BYTES};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ApiError, check_text, parse, read_body};
use crate::server::settings::Allowance;
use crate::server::{Client, Job, Server};
use crate::validation::survives_a_header;

/// Anyone can send this, so no other field of it reaches the job.
#[derive(Deserialize)]
struct Message {
    message: String,
    ticket: Option<String>,
}

pub(super) async fn submit(
    State(server): State<Server>,
    Path(name): Path<String>,
    body: Body,
) -> Result<Json<Value>, ApiError> {
    let settings = &server.0.settings;
    let unknown = || ApiError::new(StatusCode::NOT_FOUND, "there is no such chat entry");
    let entry = settings.entries.get(&name).ok_or_else(unknown)?;
    let client = settings
        .get_enabled_client(&entry.client)
        .ok_or_else(unknown)?;
    let Message { message, ticket } = parse(&read_body(body).await?)?;
    check_text("message", &message, 4000)?;
    // A page that has no ticket for its visitor may leave the field empty.
    let ticket = ticket.filter(|ticket| !ticket.is_empty());
    let subject = ticket
        .map(|ticket| visitor(&server, &client, &ticket))
        .transpose()?;
    let allowance = Allowance::Messages {
        entry: name,
        with_ticket: subject.is_some(),
    };
    server.admit(allowance, entry.messages_per_minute)?;
    let job = server.submit(Job {
        request_id: format!("chat_{}", uuid::Uuid::new_v4()),
        client: entry.client.clone(),
        route: entry.route.clone(),
        input: message,
        subject,
        ..Job::default()
    });
    Ok(Json(json!({ "done": false, "job_id": job.await?.job_id })))
}

/// The `uid` of a ticket that `client` signed, and that has not expired.
fn visitor(server: &Server, client: &Client, ticket: &str) -> Result<String, ApiError> {
    let is_good = |Claims { uid, exp }: &Claims| {
        exp.saturating_mul(1000) >= server.hub().now_ms()
            && (1..=MAX_UID_BYTES).contains(&uid.len())
            && survives_a_header(uid)
    };
    let claims = Claims::read(ticket, &client.token).ok().filter(is_good);
    let rejection = || {
        ApiError::new(
            StatusCode::UNAUTHORIZED,
            "the ticket is wrong or has expired",
        )
    };
    claims.map(|claims| claims.uid).ok_or_else(rejection)
}
