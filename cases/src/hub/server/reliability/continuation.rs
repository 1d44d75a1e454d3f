//! `hub.approval-continuation`.

use std::time::Duration;

use super::engine::{call_when_running, start_group};
use super::rules;
use crate::CheckResult;
use crate::hub::engine::{Cases, Context};
use crate::hub::server::engine::{Held, RELEASE, done};

const RERUN_TIMEOUT: Duration = Duration::from_secs(75);

pub fn add(cases: &mut Cases) {
    let sent = "an approval while its job runs, and then the end of that run";
    let mut group = start_group(cases, &rules::APPROVAL_CONTINUATION, &RELEASE).slow(true);
    group.add_sending("approved-while-running", sent, check_continuation);
}

async fn check_continuation(hub: Context) -> CheckResult {
    let held = Held::refund(&hub).await?;
    held.decide("approved").await?;
    held.app.end(&held.job.id, done()).await?;
    call_when_running(&held.app, &held.job.id, &held.args, RERUN_TIMEOUT).await??;
    _ = call_when_running(&held.app, &held.job.id, &held.args, Duration::ZERO).await?;
    Ok(held.check_released())
}
