//! SDKs whose Hub API client sends the wrong thing, or takes a failure for a success.

use http::Method;
use hubspec_cases::ops::{ErrorKind, Hello, OpError};
use hubspec_wire::{Client, Request, hub_api};
use serde_json::{Value, json};
use url::Url;

use super::engine::{Change, Outcome, Sdks, after, around, before, edit, text, unless};
use crate::Expectation;

pub fn add(sdks: &mut Sdks) {
    add_redirect_followers(sdks);
    add_standalone_clients(sdks);
    let mut add = sdks.breaking("sdk.client");
    add(
        "client-sends-metadata-as-a-list",
        posting(|body| {
            if body["metadata"]
                .as_object()
                .is_none_or(serde_json::Map::is_empty)
            {
                body["metadata"] = json!([]);
            }
        }),
    );
    add(
        "client-sends-an-unknown-field",
        posting(|body| body["wait_ms"] = json!(0)),
    );
    add(
        "client-drops-the-callback-url",
        before("client.run", |args| args["callback_url"] = Value::Null),
    );
    add(
        "client-form-encodes-the-job-id",
        before("client.job", |args| {
            edit(&mut args["job_id"], |id| id.replace(' ', "+"))
        }),
    );
    add(
        "client-drops-the-base-path",
        before("client.", |args| {
            edit(&mut args["base_url"], |url| {
                url.split('/').take(3).collect::<Vec<_>>().join("/")
            });
        }),
    );
    add(
        "client-doubles-bearer",
        before("client.", |args| {
            edit(&mut args["token"], |token| format!("Bearer {token}"))
        }),
    );
    add(
        "client-loses-non-ascii",
        before("client.send", |args| {
            edit(&mut args["text"], |text| {
                text.replace(|c: char| !c.is_ascii(), "?")
            });
        }),
    );
    add(
        "client-loses-the-answer",
        after("client.", |_, result| result["response"] = Value::Null),
    );
    add("client-ignores-the-status", ignore_errors("responded with"));
    add(
        "client-takes-409-for-done",
        ignore_errors("responded with 409"),
    );
    add(
        "client-drops-falsy-metadata",
        before("client.run", |args| {
            if let Some(metadata) = args.get_mut("metadata").and_then(Value::as_object_mut) {
                metadata.retain(|_, value| *value != false && *value != 0);
            }
        }),
    );
    add("client-accepts-half-an-answer", ignore_errors("broke"));
    add(
        "client-accepts-a-redirect",
        ignore_errors("responded with 30"),
    );
    add(
        "client-accepts-a-login-page",
        ignore_errors("not JSON: expected value"),
    );
    add(
        "client-accepts-half-of-the-json",
        ignore_errors("not JSON: EOF"),
    );
    add(
        "client-falls-back-to-text",
        around("client.run", async |_, args| {
            let mut result = post_run(args, |_, _| false).await?;
            if let Ok(parsed) = text(&result["response"]).parse() {
                result["response"] = parsed;
            }
            Ok(result)
        }),
    );
}

fn add_redirect_followers(sdks: &mut Sdks) {
    let faulty = Expectation::breaks("sdk.client");
    let rows: [(_, _, KeepsToken); 3] = [
        ("client-forwards-the-token", faulty.clone(), |_, _| true),
        (
            "client-forwards-the-token-to-another-port",
            faulty,
            |from, to| from.host() == to.host(),
        ),
        (
            "client-follows-a-redirect-without-the-token",
            Expectation::conforms(),
            |from, to| from.origin() == to.origin(),
        ),
    ];
    for (name, expectation, keeps_token) in rows {
        let change = around("client.run", move |_, args| post_run(args, keeps_token));
        sdks.add(name, expectation, change);
    }
}

/// Clients that have only `client.run` and `client.job`.
fn add_standalone_clients(sdks: &mut Sdks) {
    let keep_client_ops =
        |hello: &mut Hello| hello.ops = vec!["client.run".into(), "client.job".into()];
    let minimal_api = unless("client.", |args| {
        let has_option = ["metadata", "callback_url"]
            .iter()
            .any(|it| args.get(it).is_some());
        let has_invalid_uuid = args.get("job_id").is_some_and(|id| text(id).len() != 36);
        let error = OpError::new(
            ErrorKind::Unsupported,
            "the API cannot express this argument",
        );
        (has_option || has_invalid_uuid).then_some(Err(error))
    });
    sdks.add_with_hello(
        "standalone-client",
        Expectation::conforms(),
        keep_client_ops,
        minimal_api,
    );
    sdks.add_with_hello(
        "standalone-client-drops-metadata",
        Expectation::breaks("sdk.client"),
        keep_client_ops,
        before("client.run", |args| args["metadata"] = Value::Null),
    );
}

/// Whether a redirect from the first URL to the second keeps the `Authorization` header.
type KeepsToken = fn(&Url, &Url) -> bool;

/// Sends `POST /run` itself, with a body that `change` has modified.
pub(super) fn posting(change: fn(&mut Value)) -> Change {
    around("client.run", move |_, mut args| {
        change(&mut args);
        post_run(args, |_, _| false)
    })
}

/// Performs `client.run`, follows one redirect, and returns the body unparsed.
async fn post_run(mut args: Value, keeps_token: KeepsToken) -> Outcome {
    let mut remove_field = |name| {
        let value = args.as_object_mut().and_then(|fields| fields.remove(name));
        value.unwrap_or_default()
    };
    let (base_url, token) = (remove_field("base_url"), remove_field("token"));
    let url = format!("{}/run", text(&base_url).trim_end_matches('/'));
    let url = url.parse().map_err(OpError::rejected)?;
    let mut request = Request::new(Method::POST, url).with_json(format!("{args:#}"));
    request
        .set_header("authorization", &format!("Bearer {}", text(&token)))
        .map_err(OpError::rejected)?;
    let client = Client::default();
    let mut response = client
        .send(&request, hub_api::LIMITS)
        .await
        .map_err(OpError::rejected)?;
    if let Some(location) = response.header("location") {
        let target = request.url.join(location).map_err(OpError::rejected)?;
        if !keeps_token(&request.url, &target) {
            request.headers.remove("authorization");
        }
        request.url = target;
        response = client
            .send(&request, hub_api::LIMITS)
            .await
            .map_err(OpError::rejected)?;
    }
    let body = response.whole_body().ok().filter(|_| response.is_success());
    Ok(json!({"response": String::from_utf8_lossy(body.ok_or(OpError::rejected("failed"))?)}))
}

/// Turns each error whose message contains `word` into an empty success.
fn ignore_errors(word: &'static str) -> Change {
    around("client.", move |correct, args| async move {
        let outcome = correct.perform(args).await;
        outcome.or_else(|error| {
            if error.message.contains(word) {
                Ok(json!({"response": {}}))
            } else {
                Err(error)
            }
        })
    })
}
