//! `hub.write-journal`.

use std::time::Duration;

use hubspec_mock::{Delivery, MockResponse, Reply};
use serde_json::json;

use super::engine::start_group;
use super::rules;
use crate::CheckResult;
use crate::hub::engine::{Cases, Context, TOOL, Tool, WRITES};
use crate::hub::server::engine::{App, JOB_CALL, calling, check_calls};
use crate::ops::server::ClientCreate;

pub fn add(cases: &mut Cases) {
    let mut group = start_group(cases, &rules::WRITE_JOURNAL, &JOB_CALL);
    let success = || MockResponse::json(200, r#"{"ok":true}"#);
    let cut_short = success().delivered(Delivery::CutShort);
    let after_success = WRITES.map(|(method, name)| (method, name, "200", success().into()));
    let after_failure = [
        (
            "POST",
            "post",
            "500",
            MockResponse::error(500, "failed").into(),
        ),
        ("POST", "post", "reset", Reply::Reset),
        ("POST", "post", "cut-short", cut_short.into()),
    ];
    for (method, name, outcome, reply) in after_success.into_iter().chain(after_failure) {
        let sent = format!("a {method} that meets the mock's `{outcome}`, and the same call again");
        group.add_sending(format!("in-turn/{name}/{outcome}"), sent, |hub| {
            check_repeat_in_turn(hub, Tool::write(method), reply)
        });
    }
    group.add_sending(
        "at-once",
        "the same write four times at once",
        async move |hub| {
            let app = App::with(&hub, &[Tool::write("POST")], ClientCreate::default()).await?;
            app.respond_to_calls(vec![success().after(Duration::from_millis(50)).into()]);
            let (job, args) = (app.start_for_subject().await?, json!({ "note": "a" }));
            app.call(&job.id, &[(TOOL, &args); 4]).await?;
            Ok(check_calls(&app, 1, "in all"))
        },
    );
    let sent = "two different writes in one job, and the first in another job";
    group.add_sending("distinct-writes", sent, check_distinct_writes);
    let sent = "a write that times out, and the same call again";
    group
        .slow(true)
        .add_sending("in-turn/post/timeout", sent, |hub| {
            let tool = Tool::write("POST").execution(json!({ "timeout_ms": 2000 }));
            check_repeat_in_turn(hub, tool, Reply::Hang)
        });
}

async fn check_repeat_in_turn(hub: Context, tool: Tool, first_reply: Reply) -> CheckResult {
    let app = App::with(&hub, &[tool], ClientCreate::default()).await?;
    app.respond_to_calls(vec![first_reply]);
    let (job, args) = (app.start_for_subject().await?, json!({ "note": "a" }));
    app.call(&job.id, &[(TOOL, &args)]).await?;
    // A hub may end a job whose write has an unknown outcome.
    _ = hub.attempt(&calling(&job.id, &[(TOOL, &args)])).await?;
    Ok(check_calls(&app, 1, "in all"))
}

/// A journal must not take another write for a repeat.
async fn check_distinct_writes(hub: Context) -> CheckResult {
    let app = App::with(&hub, &[Tool::write("POST")], ClientCreate::default()).await?;
    let (first, second) = (
        app.start_for_subject().await?,
        app.start_for_subject().await?,
    );
    for (job, note) in [(&first, "a"), (&first, "b"), (&second, "a")] {
        app.call(&job.id, &[(TOOL, &json!({ "note": note }))])
            .await?;
    }
    Ok(check_calls(&app, 3, "in all"))
}
