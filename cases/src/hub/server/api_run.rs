//! `hub.api-run`.

use hubspec_wire::Failure;
use serde_json::{Value, json};

use super::engine::{ApiResponse, App, RUN, check_fields, done, failed};
use super::rules;
use crate::hub::engine::{Cases, Context, new_name};
use crate::ops::server::{ClientCreate, Ending};
use crate::{CheckResult, Verdict};

const MAX_BODY_BYTES: usize = 1 << 20;
const UNENDED: [&str; 3] = ["queued", "running", "dispatched"];

/// Gives the fields in which a run differs from a plain one. A null removes its field.
type Changes = fn(&App) -> Value;

const GOOD: [(&str, Changes); 9] = [
    ("plain", |_| json!({})),
    (
        "longest-request-id",
        |_| json!({ "request_id": request_id("x", 128) }),
    ),
    (
        "non-ascii-request-id",
        |_| json!({ "request_id": request_id("退", 128) }),
    ),
    ("shortest-input", |_| json!({ "input": "?" })),
    ("longest-input", |_| json!({ "input": "x".repeat(100_000) })),
    ("non-ascii-input", |_| json!({ "input": "退款 é \"🧾\"\n" })),
    (
        "metadata",
        |_| json!({ "metadata": { "order": 7, "tags": ["a"], "shop": { "open": true } } }),
    ),
    (
        "callback-url",
        |app| json!({ "callback_url": callback_url(app, 255) }),
    ),
    (
        "longest-callback-url",
        |app| json!({ "callback_url": callback_url(app, 2048) }),
    ),
];

const BAD: [(&str, Changes); 21] = [
    ("no-request-id", |_| json!({ "request_id": null })),
    ("empty-request-id", |_| json!({ "request_id": "" })),
    ("blank-request-id", |_| json!({ "request_id": " " })),
    (
        "numeric-request-id",
        |_| json!({ "request_id": fastrand::u32(..) }),
    ),
    (
        "long-request-id",
        |_| json!({ "request_id": request_id("x", 129) }),
    ),
    ("no-input", |_| json!({ "input": null })),
    ("empty-input", |_| json!({ "input": "" })),
    ("blank-input", |_| json!({ "input": " " })),
    (
        "input-as-list",
        |_| json!({ "input": ["Where is order 7?"] }),
    ),
    ("long-input", |_| json!({ "input": "x".repeat(100_001) })),
    ("no-route", |_| json!({ "route": null })),
    (
        "malformed-route",
        |app| json!({ "route": app.route.to_uppercase() }),
    ),
    ("unknown-route", |_| json!({ "route": new_name("r") })),
    ("metadata-as-text", |_| json!({ "metadata": "order 7" })),
    ("metadata-as-list", |_| json!({ "metadata": ["order 7"] })),
    ("numeric-callback-url", |_| json!({ "callback_url": 7 })),
    (
        "relative-callback-url",
        |_| json!({ "callback_url": "/done" }),
    ),
    (
        "ftp-callback-url",
        |app| json!({ "callback_url": app.callbacks.url().replacen("http", "ftp", 1) }),
    ),
    (
        "long-callback-url",
        |app| json!({ "callback_url": callback_url(app, 2049) }),
    ),
    ("unknown-field", |_| json!({ "priority": 1 })),
    ("admin-field", |_| json!({ "project": "private" })),
];

/// Makes a body that is no JSON object from a good one.
type Spoil = fn(String) -> String;

const MALFORMED: [(&str, Spoil); 5] = [
    ("empty", |_| String::new()),
    ("null", |_| "null".to_owned()),
    ("list", |good| format!("[{good}]")),
    ("cut-short", |good| good.trim_end_matches('}').to_owned()),
    ("not-json", |_| "input=order".to_owned()),
];

pub fn add(cases: &mut Cases) {
    cases.add_control(&RUN);
    let mut group = cases.for_rule(&rules::API_RUN).depends_on(&RUN);
    for (name, changes) in GOOD {
        group.add_sending(format!("good/{name}"), sent(name), move |hub| {
            accepted(hub, changes)
        });
    }
    for (name, changes) in BAD {
        group.add(format!("bad/{name}"), async move |hub| {
            let app = App::new(&hub).await?;
            let response = app.run(&app.run_body(&changes(&app))).await?;
            Ok(check_error(&response).sent(sent(name)))
        });
    }
    for (name, spoil) in MALFORMED {
        group.add(format!("body/{name}"), async move |hub| {
            let app = App::new(&hub).await?;
            let body = spoil(app.run_body(&json!({})).to_string());
            let response = app.send(app.post("/run", body)).await?;
            Ok(check_error(&response).sent(sent(name)))
        });
    }
    group.add("body/1-mib", |hub| sized(hub, MAX_BODY_BYTES));
    group.add("body/over-1-mib", |hub| sized(hub, MAX_BODY_BYTES + 1));
    group.add("repeat/same", |hub| repeated(hub, json!({}), false));
    group.add("repeat/other-input", |hub| {
        repeated(hub, json!({ "input": "Cancel order 7." }), false)
    });
    group.add("repeat/after-the-end", |hub| repeated(hub, json!({}), true));
    group.add("distinct/last-character", |hub| distinct(hub, ["1", "2"]));
    // MySQL compares texts without regard to case, unless it is told otherwise.
    group.add("distinct/letter-case", async |hub| {
        Ok(distinct(hub, ["a", "A"])
            .await?
            .fix("Compare request ids byte for byte. In MySQL, give their column a binary collation.")
            .only_warn_because("no document says whether letter case counts in a request_id"))
    });
    group.add("read/queued", |hub| read(hub, None));
    group.add("read/done", |hub| read(hub, Some((done(), "done"))));
    group.add("read/error", |hub| read(hub, Some((failed(), "error"))));
    group.add("read/absent", absent);
    group.add("over-the-rate", over_the_rate);
}

async fn accepted(hub: Context, changes: Changes) -> CheckResult {
    let app = App::new(&hub).await?;
    let body = app.run_body(&changes(&app));
    let response = app.run(&body).await?;
    check_job(&response, 202, &body["request_id"], &UNENDED)
}

/// The body is good JSON, with spaces added until it has `size` bytes.
async fn sized(hub: Context, size: usize) -> CheckResult {
    let app = App::new(&hub).await?;
    let body = app.run_body(&json!({})).to_string();
    let padded = " ".repeat(size - body.len()) + &body;
    let response = app.send(app.post("/run", padded)).await?;
    let verdict = match response.status {
        _ if size <= MAX_BODY_BYTES => response.check(response.is_success(), "202"),
        // A server that rejects before it has read everything resets the connection, and its response may be lost.
        Err(Failure::Broken(_)) => {
            app.start(json!({})).await?;
            response.check(true, "413")
        }
        _ => check_error(&response),
    };
    Ok(verdict.sent(format!("POST /run with a body of {size} bytes")))
}

async fn repeated(hub: Context, mut changes: Value, ended: bool) -> CheckResult {
    let app = App::new(&hub).await?;
    let job = app.start(json!({})).await?;
    if ended {
        app.end(&job.id, done()).await?;
    }
    changes["request_id"] = json!(job.request_id);
    let response = app.run(&app.run_body(&changes)).await?;
    let sent = "POST /run again, with the same request_id";
    let statuses: &[&str] = if ended { &["done"] } else { &UNENDED };
    let fits = check_job(&response, 202, &changes["request_id"], statuses);
    _ = fits.map_err(|verdict| verdict.sent(sent))?;
    let same = response.text("job_id") == job.id;
    let actual = if same { "the same job" } else { "another job" };
    Ok(Verdict::check(same, "the same job", actual).sent(sent))
}

/// Two of the longest request ids differ in their `endings` alone.
async fn distinct(hub: Context, endings: [&str; 2]) -> CheckResult {
    let (app, start) = (App::new(&hub).await?, request_id("x", 127));
    let [first, second] = endings.map(|ending| json!({ "request_id": format!("{start}{ending}") }));
    let same = app.start(first).await?.id == app.start(second).await?.id;
    let verdict = Verdict::check(!same, "two jobs", if same { "one job" } else { "two jobs" });
    Ok(verdict.sent(format!("two runs whose request ids end in {endings:?}")))
}

async fn read(hub: Context, ending: Option<(Ending, &str)>) -> CheckResult {
    let app = App::new(&hub).await?;
    let job = app.start(json!({})).await?;
    let mut statuses = UNENDED.to_vec();
    if let Some((ending, status)) = ending {
        app.end(&job.id, ending).await?;
        statuses = vec![status];
    }
    let response = app.read_job(&job.id).await?;
    let verdict = check_job(&response, 200, &json!(job.request_id), &statuses).and_then(|_| {
        check_fields("a job", &response.json, &json!({ "job_id": job.id })).required()
    });
    let (Ok(verdict) | Err(verdict)) = verdict;
    Ok(verdict.sent("GET /jobs/{id} by the job's client"))
}

async fn absent(hub: Context) -> CheckResult {
    let app = App::new(&hub).await?;
    let response = app.read_job("00000000-0000-4000-8000-000000000000").await?;
    Ok(response
        .check_rejected(404)
        .sent("GET /jobs/{id} for a job that does not exist"))
}

/// A hub need not have a rate limit. One that takes the setting must keep to it.
async fn over_the_rate(hub: Context) -> CheckResult {
    let limited = ClientCreate {
        runs_per_minute: Some(2),
        ..ClientCreate::default()
    };
    let app = match App::with(&hub, &[], limited).await {
        Err(verdict) if verdict.outcome() == hubspec_reports::Outcome::Skip => {
            return Ok(Verdict::skip("the hub has no rate limit for a client"));
        }
        app => app?,
    };
    // Five runs are more than two windows allow, so the turn of a minute cannot hide the limit.
    let mut response = app.run(&app.run_body(&json!({}))).await?;
    for _ in 1..5 {
        if response.is_success() {
            response = app.run(&app.run_body(&json!({}))).await?;
        }
    }
    let verdict = response.check_status(429);
    let fix = "Respond with 429 to a run that is over the client's rate limit.";
    Ok(verdict
        .sent("five runs of a client that may start two a minute")
        .fix(fix))
}

/// Checks that a response is a job in the published form, with one of `statuses`.
fn check_job(
    response: &ApiResponse,
    status: u16,
    request_id: &Value,
    statuses: &[&str],
) -> CheckResult {
    let verdict = response.check_status(status).required()?;
    _ = check_fields(
        "a job",
        &response.json,
        &json!({ "request_id": request_id }),
    )
    .required()?;
    let (id, state) = (&response.json["job_id"], &response.json["status"]);
    let groups = response.text("job_id").split('-');
    let is_hex = |group: &str| group.bytes().all(|byte| byte.is_ascii_hexdigit());
    if !groups.clone().all(is_hex) || !groups.map(str::len).eq([8, 4, 4, 4, 12]) {
        return Err(Verdict::fail("a job_id that is a UUID", id.to_string()));
    }
    if !statuses.contains(&response.text("status")) {
        return Err(Verdict::fail(
            format!("the status {}", statuses.join(" or ")),
            state.to_string(),
        ));
    }
    Ok(verdict)
}

fn check_error(response: &ApiResponse) -> Verdict {
    const EXPECTED: &str = "a 4xx with an error";
    match &response.status {
        Ok(status @ 400..=499) if response.text("error").is_empty() => {
            Verdict::fail(EXPECTED, format!("{status} with no text in `error`"))
        }
        // These two say nothing about the body.
        Ok(401 | 429) => response.check(false, "400"),
        _ => response.check(response.is_rejection(), EXPECTED),
    }
}

fn sent(name: &str) -> String {
    format!("POST /run: {}", name.replace('-', " "))
}

/// A new request id, filled up to `length` characters.
fn request_id(filler: &str, length: usize) -> String {
    let start = new_name("hubspec");
    let rest = filler.repeat(length - start.len());
    start + &rest
}

fn callback_url(app: &App, length: usize) -> String {
    format!("{:x<length$}", app.callbacks.url() + "?state=")
}
