//! Servers that conform, in ways that the reference hub does not take.

use std::time::Duration;

use hubspec_mock::{MockResponse, Reply};
use hubspec_reference_hub::Purpose::Callback;
use serde_json::Value;

use super::admin::showing;
use super::engine::{at_api, at_sender, responding, server};
use crate::{Expectation, TestTarget};

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let edge_cases = |name, rules: &[&str], change| {
        server(name, Expectation::conforms(), change).sparing(rules, &["slow"])
    };
    vec![
        edge_cases(
            "adds-fields-to-its-answers",
            &["hub.api-*", "hub.approval-*", "hub.ticket"],
            at_api(async |incoming| {
                let response = incoming.forward().await;
                let mut body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
                body["trace"] = "t-1".into();
                MockResponse::json(response.status.as_u16(), format!("{body:#}")).into()
            }),
        ),
        edge_cases(
            "refuses-a-bad-run-with-422",
            &["hub.api-run"],
            responding("/run", 400, |_, response| {
                MockResponse::json(422, response.body)
            }),
        ),
        edge_cases(
            "resets-an-oversize-run",
            &["hub.api-run/body"],
            at_api(
                async |incoming| match incoming.request.body.len() > 1 << 20 {
                    true => Reply::Reset,
                    false => incoming.forward().await.into(),
                },
            ),
        ),
        edge_cases(
            "keeps-request-ids-apart-for-each-client",
            &["hub.api-ownership"],
            at_api(async |mut incoming| {
                if incoming.request.target == "/run" && incoming.forward().await.status == 409 {
                    incoming.set("request_id", hubspec_system::random_hex());
                }
                incoming.forward().await.into()
            }),
        ),
        edge_cases(
            "has-no-anonymous-chat",
            &["hub.ticket"],
            responding("/chat/", 200, |incoming, response| {
                match incoming.json()["ticket"] {
                    Value::Null => MockResponse::error(401, "log in first"),
                    _ => response,
                }
            }),
        ),
        edge_cases(
            "calls-back-late-and-without-an-event-id",
            &["hub.callback-signature"],
            at_sender(Callback, async |mut outgoing| {
                tokio::time::sleep(Duration::from_millis(300)).await;
                outgoing
                    .outbound
                    .request
                    .headers
                    .remove("x-bailing-event-id");
                outgoing.set("notification_event_id", Value::Null).await;
                outgoing.send().await
            }),
        ),
        edge_cases(
            "shows-both-ends-of-a-secret",
            &["hub.admin-private"],
            showing(|secret| format!("{}…{}", &secret[..5], &secret[secret.len() - 4..])),
        ),
    ]
}
