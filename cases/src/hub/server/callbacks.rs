//! `hub.callback-signature` and `hub.callback-retry`.

use std::time::Duration;

use hubspec_contract::bailing::call::TIMESTAMP_HEADER;
use hubspec_mock::{MockResponse, RecordedRequest, Reply};
use serde_json::json;

use super::engine::{
    ARRIVAL, App, Held, Job, RELEASE, REQUEST, RUN, Receiver, check_fields, check_repeat,
    check_signature, contains_text, done, failed, json_of, refund, refund_tool,
};
use super::rules;
use crate::hub::engine::{Cases, Context, Control};
use crate::ops::server::{ClientCreate, Ending};
use crate::{CheckResult, Verdict};

/// How long a case waits to see that nothing more comes. The first retry is due after 2 s.
const QUIET: Duration = Duration::from_secs(6);

/// A job that is done sends a callback that verifies.
pub static CALLBACK: Control = Control {
    rule: &rules::CALLBACK_SIGNATURE,
    name: "verifies",
    depends_on: Some(&RUN),
    check: |hub| Box::pin(verifies(hub, done())),
};

pub fn add(cases: &mut Cases) {
    cases.add_control(&CALLBACK);
    let mut group = cases
        .for_rule(&rules::CALLBACK_SIGNATURE)
        .depends_on(&CALLBACK);
    let text = "已发货: é \"🧾\" </a>\n\u{2028}".to_owned();
    group.add("non-ascii", |hub| verifies(hub, Ending::Done { text }));
    group.add("names-the-job/done", |hub| {
        names_the_job(hub, done(), "done")
    });
    group.add("names-the-job/error", |hub| {
        names_the_job(hub, failed(), "error")
    });
    group.add("content/done", |hub| check_content(hub, done()));
    group.add("content/error", |hub| check_content(hub, failed()));
    group.add("two-clients", two_clients);
    group.add("second-run", second_run);

    let status = |status| Reply::from(MockResponse::error(status, "not now"));
    let mut group = cases
        .for_rule(&rules::CALLBACK_RETRY)
        .depends_on(&CALLBACK)
        .slow(true);
    for (name, replies) in [
        ("500", vec![status(500)]),
        ("503", vec![status(503)]),
        ("429", vec![status(429)]),
        ("reset", vec![Reply::Reset]),
        ("two-failures", vec![status(502), status(504)]),
    ] {
        let sent = receiver_responses(name);
        group.add_sending(format!("again-after/{name}"), sent, async move |hub| {
            let (app, failures) = (App::new(&hub).await?, replies.len());
            app.callbacks.respond_first(replies);
            end_a_job(&app, done()).await?;
            comes_again(&app, &app.callbacks, failures).await
        });
    }
    for final_status in [200, 204, 400, 401, 404] {
        group.add(format!("not-after/{final_status}"), move |hub| {
            stops(hub, final_status)
        });
    }
    group.add("approval-request", approval_request);
}

async fn end_a_job(app: &App, ending: Ending) -> Result<(Job, RecordedRequest), Verdict> {
    let job = app.start_with_callback().await?;
    app.end(&job.id, ending).await?;
    let callback = app.callbacks.expect(0, ARRIVAL, "a callback").await?;
    Ok((job, callback))
}

async fn verifies(hub: Context, ending: Ending) -> CheckResult {
    let app = App::new(&hub).await?;
    let (_, callback) = end_a_job(&app, ending).await?;
    Ok(check_signature(&callback, &app.token).sent("a job with a callback_url, which then ends"))
}

async fn names_the_job(hub: Context, ending: Ending, status: &str) -> CheckResult {
    let app = App::new(&hub).await?;
    let (job, callback) = end_a_job(&app, ending).await?;
    _ = check_signature(&callback, &app.token).required()?;
    let fields = json!({ "job_id": job.id, "request_id": job.request_id, "status": status });
    let verdict = check_fields("a callback", &json_of(&callback), &fields);
    Ok(verdict.sent(format!(
        "a job with a callback_url, which ends as `{status}`"
    )))
}

/// A hub may add fields to `metadata`, and the contract names no field for the final text.
async fn check_content(hub: Context, ending: Ending) -> CheckResult {
    const SENT: &str = "a job with metadata and a callback_url, which then ends";
    let app = App::new(&hub).await?;
    let metadata = json!({ "ticket_no": 7, "shop": { "name": "北店", "tags": ["a"] } });
    let run = json!({ "metadata": metadata, "callback_url": app.callbacks.url() });
    let job = app.start(run).await?;
    app.end(&job.id, ending.clone()).await?;
    let callback = json_of(&app.callbacks.expect(0, ARRIVAL, "a callback").await?);
    let verdict = check_fields("a callback's metadata", &callback["metadata"], &metadata);
    _ = verdict.sent(SENT).required()?;
    let (Ending::Done { text } | Ending::Error { text }) = ending;
    let expected = "a callback with the job's final text";
    let has_text = contains_text(&callback, &text);
    let actual = if has_text { expected } else { "one without it" };
    Ok(Verdict::check(has_text, expected, actual).sent(SENT))
}

/// Each client's callback goes to its own URL, query included, under its own token.
async fn two_clients(hub: Context) -> CheckResult {
    let first = App::new(&hub).await?;
    let second = first.another_client(ClientCreate::default()).await?;
    let mut started = Vec::new();
    for (app, query) in [(&first, "app=1&note=a%20b"), (&second, "app=2")] {
        let url = format!("{}?{query}", app.callbacks.url());
        started.push((app, query, app.start(json!({ "callback_url": url })).await?));
    }
    for (position, (app, query, job)) in started.into_iter().enumerate() {
        app.end(&job.id, done()).await?;
        let callback = app
            .callbacks
            .expect(position, ARRIVAL, "a callback")
            .await?;
        _ = check_signature(&callback, &app.token).required()?;
        let arrived =
            json!({ "query": callback.request.query(), "job_id": json_of(&callback)["job_id"] });
        _ = check_fields(
            "a callback",
            &arrived,
            &json!({ "query": query, "job_id": job.id }),
        )
        .required()?;
    }
    Ok(Verdict::pass(
        "a callback for each client",
        "a callback for each client",
    ))
}

async fn second_run(hub: Context) -> CheckResult {
    RELEASE.require(&hub).await?;
    let app = App::with(&hub, &[refund_tool()], ClientCreate::default()).await?;
    let job = app.start_with_callback().await?;
    let held = Held::from_job(app, job, refund()).await?;
    let (app, job) = (&held.app, &held.job);
    held.end_and_approve().await?;
    held.call_again().await?;
    let text = "The refund is made.".to_owned();
    app.end(&job.id, Ending::Done { text }).await?;
    let callback = app
        .callbacks
        .expect(1, ARRIVAL, "a callback for the second run")
        .await;
    let verdict = callback.map(|callback| check_signature(&callback, &app.token));
    let (Ok(verdict) | Err(verdict)) = verdict;
    Ok(verdict.sent("a job that ends, runs again after an approval, and ends again"))
}

async fn approval_request(hub: Context) -> CheckResult {
    REQUEST.require(&hub).await?;
    let app = App::with(&hub, &[refund_tool()], ClientCreate::default()).await?;
    app.approvals
        .respond_first(vec![MockResponse::error(500, "not now").into()]);
    let app = Held::start(app, refund()).await?.app;
    let (Ok(verdict) | Err(verdict)) = comes_again(&app, &app.approvals, 1).await;
    Ok(verdict.sent("a held call, whose approval request gets 500"))
}

/// Checks the attempts that follow the first, when `failures` of them in a row have failed.
async fn comes_again(app: &App, receiver: &Receiver, failures: usize) -> CheckResult {
    let mut before = receiver.expect(0, ARRIVAL, "a first attempt").await?;
    for position in 1..=failures {
        let what = format!("attempt {}", position + 1);
        let attempt = receiver.expect(position, ARRIVAL, &what).await?;
        _ = check_repeat(&before, &attempt, &app.token)?;
        if attempt.request.header(TIMESTAMP_HEADER) == before.request.header(TIMESTAMP_HEADER) {
            let verdict = Verdict::fail(format!("a new timestamp in {what}"), "the one before");
            return Err(
                verdict.only_warn_because("the old signature still verifies inside the window")
            );
        }
        before = attempt;
    }
    Ok(Verdict::pass(
        "another attempt",
        "the same body, signed again",
    ))
}

async fn stops(hub: Context, status: u16) -> CheckResult {
    let app = App::new(&hub).await?;
    app.callbacks
        .respond_first(vec![MockResponse::new(status, "").into()]);
    end_a_job(&app, done()).await?;
    let second = app
        .callbacks
        .wait_for(QUIET, |position, _| position == 1)
        .await;
    let actual = second
        .as_ref()
        .map_or("one attempt", |_| "a second attempt");
    Ok(Verdict::check(second.is_none(), "one attempt", actual)
        .sent(receiver_responses(&status.to_string())))
}

fn receiver_responses(response: &str) -> String {
    format!("a job whose callback meets {}", response.replace('-', " "))
}
