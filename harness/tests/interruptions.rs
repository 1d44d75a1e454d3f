//! Starts a ban or an outage at each request of a run. Neither may hide a fault, and neither is one.

use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::{StreamExt, stream};
use hubspec::Session;
use hubspec::targets::{connector, provider};
use hubspec_mock::{
    CATALOG, Config, Mock, MockResponse, RecordedRequest, Reply, Secret, Setup, definition,
};
use hubspec_reports::{Conclusion, Filters, Outcome, Report, Run, Target};
use serde_json::Value;

const SECRET: &str = "k7-test-secret-4f9b2c61";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Suite {
    Provider,
    Connector,
}

/// Chosen by the number of the first request that it hits. None of them ends.
fn interruption(start: usize) -> Reply {
    let for_an_hour =
        |status| MockResponse::error(status, "later").with_header("retry-after", "3600");
    match start % 5 {
        0 => MockResponse::new(403, "<html>blocked</html>").into(),
        1 => for_an_hour(502).into(),
        2 => MockResponse::error(401, "refused").into(),
        3 => Reply::Reset,
        _ => for_an_hour(503).into(),
    }
}

/// A fault that one kind of request shows: a tool takes a text for a timestamp, or a connector a longer key id.
fn is_let_in(recorded: &RecordedRequest) -> bool {
    let is_text = recorded.request.header("x-bailing-timestamp") == Some("soon");
    let key_id = recorded.request.header("x-kanyman-key-id");
    (is_text && recorded.request.path().starts_with("/orders"))
        || key_id.is_some_and(|id| id.ends_with("-x"))
}

/// Checks a target whose request number `start`, from 0, is the first to be interrupted.
async fn check(suite: Suite, is_faulty: bool, start: usize) -> (Target, usize) {
    let mut catalog: Value = serde_json::from_str(CATALOG).unwrap();
    catalog["paths"]
        .as_object_mut()
        .unwrap()
        .retain(|path, _| path == "/orders/{id}");
    catalog
        .as_object_mut()
        .unwrap()
        .remove("x-bailing-authz-probe");
    let setup = Setup {
        catalog: catalog.to_string().into(),
        ..Setup::new(Secret::new(SECRET))
    };
    let mock = Mock::start(Config::default(), setup).await.unwrap();
    let count = AtomicUsize::new(0);
    mock.root().intercept(
        move |recorded| match count.fetch_add(1, Ordering::SeqCst) >= start {
            true => Some(interruption(start)),
            false => {
                (is_faulty && is_let_in(recorded)).then(|| MockResponse::json(200, "{}").into())
            }
        },
    );
    let directory = tempfile::tempdir().unwrap();
    let file = |name: &str, content: &str| {
        std::fs::write(directory.path().join(name), content).unwrap();
        directory.path().join(name)
    };
    let session = Session::new(&Filters::default());
    let target = match suite {
        Suite::Provider => {
            let mut settings = provider::Settings {
                spec_url: mock.root().spec_url(),
                subject: Some("u_42".to_owned()),
                ..Default::default()
            };
            settings.live.secret_file = Some(file("secret", SECRET));
            provider::check(&settings, &session).await
        }
        Suite::Connector => {
            let tool = definition("https://connector.example.com/kanyman");
            let mut settings = connector::Settings {
                definition: file("tool.json", &tool.to_string()),
                url: Some(mock.root().connector_url()),
                ..Default::default()
            };
            settings.live.secret_file = Some(file("secret", SECRET));
            connector::check(&settings, &session).await
        }
    };
    (target.unwrap(), mock.root().request_count() as usize)
}

async fn assert_at_every(step: usize) {
    let conclusion = |target| Report::new(Run::default(), vec![target]).conclusion();
    for suite in [Suite::Provider, Suite::Connector] {
        let (conforming, requests) = check(suite, false, usize::MAX).await;
        assert_eq!(conclusion(conforming), Conclusion::Passed);
        assert_eq!(
            conclusion(check(suite, true, usize::MAX).await.0),
            Conclusion::Failed
        );

        let interrupted_at = move |start| async move {
            let (faulty, _) = check(suite, true, start).await;
            assert_ne!(
                conclusion(faulty),
                Conclusion::Passed,
                "{suite:?} at {start}"
            );
            let (conforming, _) = check(suite, false, start).await;
            let blames =
                |outcome| matches!(outcome, Outcome::Fail | Outcome::Warn | Outcome::Blocked);
            let blamed = conforming
                .results
                .iter()
                .find(|result| blames(result.outcome));
            // The first request is the control, and until it is accepted an outage looks like any other failure.
            assert!(
                start == 0 || blamed.is_none(),
                "{suite:?} at {start}: {blamed:?}"
            );
        };
        let runs = (0..=requests)
            .step_by(step)
            .map(|start| tokio::spawn(interrupted_at(start)));
        stream::iter(runs)
            .buffer_unordered(8)
            .for_each(async |run| run.unwrap())
            .await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_interruption_at_some_requests_neither_hides_nor_makes_a_fault() {
    assert_at_every(23).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes minutes"]
async fn an_interruption_at_any_request_neither_hides_nor_makes_a_fault() {
    assert_at_every(1).await;
}
