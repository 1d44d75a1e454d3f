//! `hub.callback-isolation`. Each case may stall the hub's sender.

use std::time::Duration;

use hubspec_mock::MockResponse;

use super::engine::start_group;
use super::rules;
use crate::hub::engine::{Cases, Context, TOOL};
use crate::hub::server::callbacks::CALLBACK;
use crate::hub::server::engine::{ARRIVAL, App, REQUEST, done, refund, refund_tool};
use crate::ops::server::ClientCreate;
use crate::{CheckResult, Verdict};

const MAX_DELAY: Duration = Duration::from_secs(5);
/// The silent receiver responds after this long, so that the hub has no callback left to retry.
const SILENCE_DURATION: Duration = Duration::from_millis(6500);

#[derive(Clone, Copy)]
enum Event {
    Callback,
    ApprovalRequest,
}

pub fn add(cases: &mut Cases) {
    let mut group = start_group(cases, &rules::CALLBACK_ISOLATION, &CALLBACK).slow(true);
    for (name, event) in [
        ("callback", Event::Callback),
        ("approval-request", Event::ApprovalRequest),
    ] {
        let sent = format!("a callback that gets no response, and then another client's {name}");
        group.add_sending(name, sent, move |hub| check_isolation(hub, event));
    }
}

async fn check_isolation(hub: Context, event: Event) -> CheckResult {
    REQUEST.require(&hub).await?;
    let other = App::with(&hub, &[refund_tool()], ClientCreate::default()).await?;
    let silent = App::new(&hub).await?;
    let other_job = match event {
        Event::Callback => other.start_with_callback().await?,
        Event::ApprovalRequest => other.start_for_subject().await?,
    };
    // The other job is running before the silence begins, so that its start does not count as delay.
    other.call(&other_job.id, &[]).await?;
    let late_response = MockResponse::json(200, "{}").after(SILENCE_DURATION);
    silent.callbacks.respond_with(late_response);
    let silent_job = silent.start_with_callback().await?;
    silent.end(&silent_job.id, done()).await?;
    silent.callbacks.expect(0, ARRIVAL, "a callback").await?;
    let started_at = hubspec_system::now();
    let receiver = match event {
        Event::Callback => other
            .end(&other_job.id, done())
            .await
            .map(|()| &other.callbacks),
        Event::ApprovalRequest => {
            let called = other.call(&other_job.id, &[(TOOL, &refund())]).await;
            called.map(|()| &other.approvals)
        }
    };
    let delivery = receiver?.wait_for(ARRIVAL, |_, _| true).await;
    let is_timely = delivery.is_some_and(|it| it.at.saturating_sub(started_at) < MAX_DELAY);
    let expected = "a delay of less than 5 s";
    let actual = if is_timely {
        expected
    } else {
        "a delay of 5 s or more"
    };
    Ok(Verdict::check(is_timely, expected, actual))
}
