//! `hub.durability`. Each case restarts the hub.

use std::time::Duration;

use hubspec_mock::{MockResponse, Reply};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::engine::{call_when_running, start_group};
use super::rules;
use crate::hub::engine::{Cases, Context, SUBJECT, TOOL, Tool};
use crate::hub::server::callbacks::CALLBACK;
use crate::hub::server::engine::{
    ARRIVAL, App, Held, JOB_CALL, RELEASE, calling, check_calls, check_repeat, done,
};
use crate::ops::reliability::HubRestart;
use crate::ops::server::ClientCreate;
use crate::{CheckResult, Verdict};

const RECOVERY_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a case tries to repeat a call in an interrupted job. A hub may also stop such a job.
const REPEAT_TIMEOUT: Duration = Duration::from_secs(4);
/// The time for a hub to store the outcome of a delivery, so that the kill comes between two attempts.
const SETTLE_DELAY: Duration = Duration::from_millis(200);
/// How long a case watches for a request that the hub sends on its own after a restart.
const QUIET_PERIOD: Duration = Duration::from_millis(500);

pub fn add(cases: &mut Cases) {
    let mut jobs = start_group(cases, &rules::DURABILITY, &JOB_CALL).slow(true);
    let describe = |before: &str| format!("{before}, and then a kill and a restart");
    jobs.add_sending("accepted-job", describe("a run"), check_accepted_job);
    let sent = describe("a write that gets no response");
    jobs.add_sending("write-in-flight", sent, check_write_in_flight);

    let mut callbacks = start_group(cases, &rules::DURABILITY, &CALLBACK).slow(true);
    let sent = describe("a callback that gets 503");
    callbacks.add_sending("pending-callback", sent, check_pending_callback);

    let mut approvals = start_group(cases, &rules::DURABILITY, &RELEASE).slow(true);
    approvals.add_sending("pending-approval", describe("a held call"), async |hub| {
        let held = Held::refund(&hub).await?;
        held.app.end(&held.job.id, done()).await?;
        restart_hub(&hub).await?;
        held.decide("approved").await?;
        check_release(&held).await
    });
    approvals.add_sending("granted-approval", describe("an approval"), async |hub| {
        let held = Held::refund(&hub).await?;
        held.end_and_approve().await?;
        restart_hub(&hub).await?;
        check_release(&held).await
    });
    let sent = describe("an approval and its call");
    approvals.add_sending("used-approval", sent, async |hub| {
        let held = Held::refund(&hub).await?;
        held.end_and_approve().await?;
        held.call_again().await?;
        restart_hub(&hub).await?;
        check_not_repeated(&held.app, &held.job.id, &held.args).await
    });
}

async fn restart_hub(hub: &Context) -> Result<(), Verdict> {
    hub.set_up(&HubRestart {}).await.map(drop)
}

async fn check_accepted_job(hub: Context) -> CheckResult {
    let app = App::with(&hub, &[Tool::plain(TOOL)], ClientCreate::default()).await?;
    let job = app.start_for_subject().await?;
    restart_hub(&hub).await?;
    let read = app.read_job(&job.id).await?;
    _ = read.check(read.is(200), "200 for the job").required()?;
    let again = app.start(json!({ "request_id": job.request_id })).await?;
    if again.id != job.id {
        return Ok(Verdict::fail(
            "the same job for its request_id",
            "another job",
        ));
    }
    call_when_running(&app, &job.id, &json!({}), RECOVERY_TIMEOUT).await??;
    Ok(app.check_latest_subject(Some(SUBJECT)))
}

async fn check_pending_callback(hub: Context) -> CheckResult {
    let app = App::new(&hub).await?;
    let receiver = &app.callbacks;
    receiver.respond_with(MockResponse::error(503, "not now"));
    let job = app.start_with_callback().await?;
    app.end(&job.id, done()).await?;
    let first = receiver.expect(0, ARRIVAL, "a callback").await?;
    sleep(SETTLE_DELAY).await;
    restart_hub(&hub).await?;
    // An attempt that came before this point may be the killed process's.
    let index = receiver.get_request_count();
    receiver.respond_first(Vec::new());
    let expected = "the callback after the restart";
    let attempt = receiver.expect(index, RECOVERY_TIMEOUT, expected).await?;
    check_repeat(&first, &attempt, &app.token)
}

async fn check_release(held: &Held) -> CheckResult {
    call_when_running(&held.app, &held.job.id, &held.args, RECOVERY_TIMEOUT).await??;
    Ok(held.check_released())
}

async fn check_write_in_flight(hub: Context) -> CheckResult {
    if !hub.hello().concurrent {
        let reason = "the adapter is not concurrent, so no restart can interrupt its job.play";
        return Ok(Verdict::skip(reason));
    }
    let app = App::with(&hub, &[Tool::write("POST")], ClientCreate::default()).await?;
    app.respond_to_calls(vec![Reply::Hang]);
    let (job, args) = (app.start_for_subject().await?, json!({ "note": "a" }));
    let play = calling(&job.id, &[(TOOL, &args)]);
    let interrupt = async {
        let arrival = async {
            while app.tool_calls().is_empty() {
                sleep(Duration::from_millis(5)).await;
            }
        };
        _ = timeout(ARRIVAL, arrival).await;
        _ = check_calls(&app, 1, "before the restart").required()?;
        restart_hub(&hub).await
    };
    let (played, restarted) = tokio::join!(hub.attempt(&play), interrupt);
    _ = (restarted?, played?);
    check_not_repeated(&app, &job.id, &args).await
}

/// Has the job make its one call again, and checks that neither that nor the hub's recovery sends it.
async fn check_not_repeated(app: &App, job_id: &str, args: &Value) -> CheckResult {
    _ = call_when_running(app, job_id, args, REPEAT_TIMEOUT).await?;
    sleep(QUIET_PERIOD).await;
    Ok(check_calls(app, 1, "in all"))
}
