//! Hubs whose public API lets the wrong client in, or reads a run wrongly.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use hubspec_mock::MockResponse;
use hubspec_system::locked;
use serde_json::{Value, json};

use super::engine::{Change, at_api, at_op, editing, responding, server};
use crate::{Expectation, TestTarget};

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let auth = |name, change| server(name, Expectation::breaks("hub.api-auth"), change);
    let run = |name, change| server(name, Expectation::breaks("hub.api-run"), change);
    let ownership = |name, change| server(name, Expectation::breaks("hub.api-ownership"), change);
    vec![
        auth(
            "health-needs-a-token",
            responding("/health", 200, |_, _| MockResponse::error(401, "no token")),
        ),
        auth(
            "compares-half-of-a-token",
            editing("/run", |incoming| {
                let start = incoming.token().get(..16);
                let client = incoming
                    .hub
                    .client(|client| client.token.get(..16) == start);
                incoming.act_as(client.map(|client| client.token));
            }),
        ),
        auth(
            "reads-jobs-without-a-token",
            reading_as_owner(|token| token.is_empty()),
        ),
        auth(
            "allows-routes-by-prefix",
            editing("/run", |incoming| {
                let client = incoming
                    .hub
                    .client(|client| client.token == incoming.token());
                let route = incoming.json()["route"]
                    .as_str()
                    .unwrap_or_default()
                    .to_owned();
                if let Some(client) = client.filter(|client| route.starts_with(&client.route)) {
                    incoming.set("route", client.route);
                }
            }),
        ),
        run(
            "crashes-on-malformed-json",
            responding(
                "/run",
                400,
                |incoming, response| match serde_json::from_slice::<Value>(&incoming.request.body) {
                    Ok(_) => response,
                    Err(_) => MockResponse::error(500, "internal_error"),
                },
            ),
        ),
        run(
            "accepts-a-run-with-200",
            responding("/run", 202, |_, response| {
                MockResponse::json(200, response.body)
            }),
        ),
        run(
            "gives-errors-as-plain-text",
            responding("/run", 400, |_, _| MockResponse::new(400, "Bad Request")),
        ),
        run(
            "ignores-unknown-fields",
            editing("/run", |incoming| {
                if let Value::Object(mut body) = incoming.json()
                    && body.shift_remove("priority").is_some()
                {
                    incoming.request.body = json!(body).to_string().into();
                }
            }),
        ),
        run(
            "counts-a-request-id-in-bytes",
            responding(
                "/run",
                202,
                |incoming, response| match incoming.json()["request_id"]
                    .as_str()
                    .is_some_and(|id| id.len() > 128)
                {
                    true => MockResponse::error(400, "request_id is too long"),
                    false => response,
                },
            ),
        ),
        run(
            "ignores-the-rate-limit",
            at_op("client.create", async |mut step| {
                step.args["runs_per_minute"] = Value::Null;
                step.run().await
            }),
        ),
        run("starts-a-job-for-each-repeat", forgetting_request_ids()),
        ownership(
            "lets-any-client-read-a-job",
            reading_as_owner(|token| !token.is_empty()),
        ),
        ownership(
            "gives-another-clients-job-for-its-request-id",
            at_api(async |mut incoming| {
                let response = incoming.forward().await;
                if response.status != 409 || incoming.request.target != "/run" {
                    return response.into();
                }
                let route = incoming.json()["route"].clone();
                let owner = incoming
                    .hub
                    .client(|client| route == client.route && client.token != incoming.token());
                incoming.act_as(owner.map(|client| client.token));
                incoming.forward().await.into()
            }),
        ),
    ]
}

/// A hub that shows a job to the holder of any token that `is_enough` takes. A token that is no client's stays out.
fn reading_as_owner(is_enough: fn(&str) -> bool) -> Change {
    at_api(move |mut incoming| async move {
        let token = incoming.token();
        let is_unknown = !token.is_empty()
            && incoming
                .hub
                .client(|client| client.token == token)
                .is_none();
        if let Some(id) = incoming.request.target.strip_prefix("/jobs/")
            && is_enough(token)
            && !is_unknown
        {
            let owner = incoming.hub.owner_token(&json!({ "job_id": id })).await;
            incoming.act_as(owner);
        }
        incoming.forward().await.into()
    })
}

/// A hub that starts a new job when a client uses a `request_id` again.
fn forgetting_request_ids() -> Change {
    let used = Arc::new(Mutex::new(HashSet::new()));
    at_api(move |mut incoming| {
        let request_id = incoming.json()["request_id"].clone();
        let is_repeat = incoming.request.target == "/run"
            && !locked(&used).insert((incoming.token().to_owned(), request_id.to_string()));
        async move {
            if !is_repeat {
                return incoming.forward().await.into();
            }
            incoming.set("request_id", hubspec_system::random_hex());
            let response = incoming.forward().await;
            let mut job: Value = serde_json::from_slice(&response.body).unwrap_or_default();
            job["request_id"] = request_id;
            MockResponse::json(response.status.as_u16(), job.to_string()).into()
        }
    })
}
