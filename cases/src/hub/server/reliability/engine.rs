//! What the cases of `bailing-reliability` share.

use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::hub::engine::{Cases, Control, Group, TOOL};
use crate::hub::server::engine::{App, calling};
use crate::ops::reliability::NAMES;
use crate::{Rule, Verdict};

const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Starts a group of cases of `rule`, which apply only to an adapter with all ops of the profile.
pub fn start_group<'a>(
    cases: &'a mut Cases,
    rule: &'static Rule,
    control: &'static Control,
) -> Group<'a> {
    cases.for_rule(rule).requiring(NAMES).depends_on(control)
}

/// Has a job call [`TOOL`] with `args` as soon as it runs. The inner `Err` is the failure of a job that does not
/// run within `timeout`.
pub async fn call_when_running(
    app: &App,
    job_id: &str,
    args: &Value,
    timeout: Duration,
) -> Result<Result<(), Verdict>, Verdict> {
    let (play, deadline) = (calling(job_id, &[(TOOL, args)]), Instant::now() + timeout);
    while app.hub.attempt(&play).await?.is_err() {
        if Instant::now() >= deadline {
            let expected = format!("the job to run within {} s", timeout.as_secs());
            return Ok(Err(Verdict::fail(expected, "a job that does not run")));
        }
        sleep(POLL_INTERVAL).await;
    }
    Ok(Ok(()))
}
