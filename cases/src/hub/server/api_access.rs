//! `hub.api-auth` and `hub.api-ownership`: who may start a job, and who may read it.

use http::Method;
use hubspec_contract::Secret;
use hubspec_system::random_hex;
use serde_json::json;

use super::engine::{ApiResponse, App, RUN, check_fields, done};
use super::rules;
use crate::hub::engine::{Cases, Context, new_name};
use crate::ops::server::{ClientCreate, RouteCreate};
use crate::{CheckResult, Verdict};

/// Makes a wrong token from the right one. `None` is no `Authorization` header.
type WrongToken = fn(&str) -> Option<String>;

const WRONG_TOKENS: [(&str, &str, WrongToken); 7] = [
    ("no-token", "no token", |_| None),
    ("empty", "an empty token", |_| Some(String::new())),
    ("unknown", "a token that no client has", |_| {
        Some(random_hex())
    }),
    (
        "first-character",
        "the token's first character changed",
        |token| Some(changed_at(token, 0)),
    ),
    (
        "last-character",
        "the token's last character changed",
        |token| Some(changed_at(token, token.chars().count().saturating_sub(1))),
    ),
    ("truncated", "the token less its last character", |token| {
        Some(
            token
                .char_indices()
                .last()
                .map_or("", |(end, _)| &token[..end])
                .to_owned(),
        )
    }),
    ("extended", "a character added to the token", |token| {
        Some(format!("{token}0"))
    }),
];

pub fn add(cases: &mut Cases) {
    cases.for_rule(&rules::API_AUTH).add("health", health);
    let mut group = cases.for_rule(&rules::API_AUTH).depends_on(&RUN);
    for (name, description, wrong) in WRONG_TOKENS {
        group.add(format!("wrong-token/{name}"), move |hub| {
            wrong_token(hub, description, wrong)
        });
    }
    // MySQL compares texts without regard to case, unless it is told otherwise.
    let other_case: WrongToken = |token| Some(swapped_case(token));
    group.add("wrong-token/other-case", async move |hub| {
        let verdict = wrong_token(hub, "the token's letters in the other case", other_case).await?;
        Ok(verdict
            .fix("Compare tokens byte for byte. In MySQL, give their column a binary collation.")
            .only_warn_because("a random token is still too hard to guess without its letter case"))
    });
    group.add("other-route", |hub| other_route(hub, |_| new_name("r")));
    group.add("longer-route", |hub| {
        other_route(hub, |own| format!("{own}_2"))
    });

    let mut group = cases.for_rule(&rules::API_OWNERSHIP).depends_on(&RUN);
    for (name, ended) in [("queued", false), ("done", true)] {
        group.add(format!("read/{name}"), move |hub| {
            read_as_another(hub, ended)
        });
        group.add(format!("request-id/{name}"), move |hub| {
            run_as_another(hub, ended)
        });
    }
}

async fn health(hub: Context) -> CheckResult {
    let app = App::new(&hub).await?;
    let response = app
        .send_as(None, app.request(Method::GET, "/health"))
        .await?;
    let verdict = match response.is(200) {
        true => check_fields("a response", &response.json, &json!({ "status": "ok" })),
        false => response.check_status(200),
    };
    Ok(verdict.sent("GET /health with no token"))
}

async fn wrong_token(hub: Context, description: &str, wrong: WrongToken) -> CheckResult {
    let app = App::new(&hub).await?;
    let job = app.start(json!({})).await?;
    let token = wrong(app.token.expose());
    if let Some(token) = token.as_deref().filter(|token| !token.is_empty()) {
        if token == app.token.expose() {
            return Ok(Verdict::skip("the token has no letter"));
        }
        hub.fixture().redact(Secret::new(token));
    }
    let run = app.post("/run", app.run_body(&json!({})));
    let response = app.send_as(token.as_deref(), run).await?;
    if !response.is(401) {
        return Ok(response
            .check_status(401)
            .sent(format!("POST /run with {description}")));
    }
    let read = app.request(Method::GET, &format!("/jobs/{}", job.id));
    let response = app.send_as(token.as_deref(), read).await?;
    Ok(response
        .check_status(401)
        .sent(format!("GET /jobs/{{id}} with {description}")))
}

/// `name` gives the other route's name from that of the client's own.
async fn other_route(hub: Context, name: fn(&str) -> String) -> CheckResult {
    let app = App::new(&hub).await?;
    let other = RouteCreate {
        route: name(&app.route),
        tools: None,
    };
    let route = hub.set_up(&other).await?.route.unwrap_or(other.route);
    let response = app.run(&app.run_body(&json!({ "route": route }))).await?;
    Ok(response
        .check_status(403)
        .sent("POST /run on a route that the client may not use"))
}

async fn read_as_another(hub: Context, ended: bool) -> CheckResult {
    let owner = App::new(&hub).await?;
    let job = owner.start(json!({ "input": PRIVATE })).await?;
    if ended {
        owner.end(&job.id, done()).await?;
    }
    if !owner.read_job(&job.id).await?.is_success() {
        return Ok(Verdict::blocked(
            &rules::API_RUN,
            "the job's own client cannot read it",
        ));
    }
    let other = owner.another_client(ClientCreate::default()).await?;
    let response = other.read_job(&job.request_id).await?;
    let sent = "GET /jobs/{request_id} with the token of another client";
    _ = without_data(&response, &job.id).sent(sent).required()?;
    let response = other.read_job(&job.id).await?;
    let sent = "GET /jobs/{id} with the token of another client";
    _ = without_data(&response, &job.request_id)
        .sent(sent)
        .required()?;
    Ok(response.check_rejected(404).sent(sent))
}

async fn run_as_another(hub: Context, ended: bool) -> CheckResult {
    let owner = App::new(&hub).await?;
    let job = owner.start(json!({ "input": PRIVATE })).await?;
    if ended {
        owner.end(&job.id, done()).await?;
    }
    let other = owner.another_client(ClientCreate::default()).await?;
    let same_id = json!({ "request_id": job.request_id });
    let response = other.run(&other.run_body(&same_id)).await?;
    let sent = "POST /run by another client, with the same request_id";
    _ = without_data(&response, &job.id).sent(sent).required()?;
    // A hub that keeps request ids apart for each client starts a new job, which reaches nothing either.
    Ok(match response.is_success() {
        true => response.check(true, "409, or a job of its own").sent(sent),
        false => response.check_rejected(409).sent(sent),
    })
}

const PRIVATE: &str = "Refund the order of Ann Private.";

/// Checks that a response holds neither the job's input nor `name`, which the other client did not send.
fn without_data(response: &ApiResponse, name: &str) -> Verdict {
    let text = response.json.to_string();
    let leaks = text.contains(name) || text.contains(PRIVATE);
    let actual = if leaks {
        "the other client's job"
    } else {
        "nothing of it"
    };
    Verdict::check(!leaks, "nothing of the other client's job", actual)
}

fn changed_at(token: &str, position: usize) -> String {
    let change = |(at, character)| match character {
        _ if at != position => character,
        '0' => '1',
        _ => '0',
    };
    token.chars().enumerate().map(change).collect()
}

fn swapped_case(text: &str) -> String {
    let swap = |letter: char| match letter.is_ascii_lowercase() {
        true => letter.to_ascii_uppercase(),
        false => letter.to_ascii_lowercase(),
    };
    text.chars().map(swap).collect()
}
