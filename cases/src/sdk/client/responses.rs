//! The cases in which the hub's response is no success: an error status, an invalid body or a redirect.

use http::header::{CONTENT_TYPE, LOCATION};
use hubspec_mock::{Delivery, MockResponse, Reply, Request};

use super::endpoint::{
    Endpoint, RecordingServer, TOKEN, build_error, build_evidence, call_mock_hub, run_control,
};
use super::requirement::Requirement;
use crate::ops::Op;
use crate::ops::sdk::{Client, HubApiResponse};
use crate::sdk::engine::known_defects::{INVALID_BODY, TOKEN_TO_OTHER_HOST, TOKEN_TO_OTHER_PORT};
use crate::sdk::engine::{Cases, Sdk};
use crate::{CheckResult, Verdict};

/// The error statuses of the Client API's manifest.
const ERROR_STATUSES: [u16; 8] = [400, 401, 403, 404, 409, 413, 429, 503];
const LOGIN_PAGE: &str = "<!doctype html>\n<title>Sign in</title><form method=\"post\"></form>";

/// How the target of a redirect differs from the hub's origin.
#[derive(Clone, Copy)]
enum OtherOrigin {
    Host,
    /// The host name is the same, so a client that compares only host names forwards the token.
    Port,
}

/// A response that a client must not report as a success.
struct FailureResponse {
    description: String,
    reply: Reply,
    /// The body, where the response is a complete 2xx and only parsing shows that it is invalid.
    unparsable_body: Option<String>,
}

/// Adds the cases of one endpoint, whose names start with `prefix`.
pub fn add<E: Endpoint>(cases: &mut Cases, requirement: Requirement, prefix: &str, endpoint: E)
where
    Client<E>: Op<Output = HubApiResponse>,
{
    let describe = |response: &str| {
        let op = Client::<E>::NAME;
        format!("{op}, to a hub that responds with {response}")
    };
    for (name, failure) in list_failure_responses::<E>() {
        let (sent, endpoint) = (describe(&failure.description), endpoint.clone());
        requirement.add_case(cases, &format!("{prefix}-{name}"), sent, |sdk| {
            check_error_reported(sdk, endpoint, failure)
        });
    }
    for (part, origin, statuses) in [
        ("host", OtherOrigin::Host, &[301, 302, 303, 307, 308][..]),
        ("port", OtherOrigin::Port, &[302, 307]),
    ] {
        for &status in statuses {
            let name = format!("{prefix}-{status}-to-other-{part}");
            let sent = describe(&format!("a {status} redirect to another {part}"));
            let endpoint = endpoint.clone();
            requirement.add_case(cases, &name, sent, move |sdk| {
                check_redirect(sdk, endpoint, status, origin)
            });
        }
    }
}

fn list_failure_responses<E: Endpoint>() -> Vec<(String, FailureResponse)> {
    let (status, json) = (E::STATUS, E::build_response().to_string());
    let with_json = |status| MockResponse::json(status, json.clone());
    let with_html =
        |status, page| MockResponse::new(status, page).with_header(CONTENT_TYPE, "text/html");
    let raw = |headers: &str, body: &str| {
        Reply::Raw(format!("HTTP/1.1 {status} OK\r\n{headers}\r\n\r\n{body}").into())
    };
    let json_prefix = &json[..json.floor_char_boundary(json.len() / 2)];

    let mut responses = Vec::new();
    let mut add = |name: &str, description: &str, reply, unparsable_body: Option<&str>| {
        let response = FailureResponse {
            description: description.to_owned(),
            reply,
            unparsable_body: unparsable_body.map(str::to_owned),
        };
        responses.push((name.to_owned(), response));
    };
    for status in ERROR_STATUSES {
        let name = status.to_string();
        add(&name, &name, build_error(status), None);
    }
    for (name, description, reply) in [
        (
            "302",
            "302, with a job and no `Location`",
            with_json(302).into(),
        ),
        (
            "500",
            "500, with no `error` in its JSON",
            with_json(500).into(),
        ),
        (
            "502-html",
            "502, with a proxy's page",
            with_html(502, "<h1>Bad Gateway</h1>").into(),
        ),
        (
            "cut-short",
            "half of the declared body",
            with_json(status).delivered(Delivery::CutShort).into(),
        ),
        (
            "cut-short-after-json",
            "JSON that is shorter than its declared length",
            raw(&format!("content-length: {}", json.len() + 9), &json),
        ),
    ] {
        add(name, description, reply, None);
    }
    add(
        "200-html",
        "200, with a login page",
        with_html(200, LOGIN_PAGE).into(),
        Some(LOGIN_PAGE),
    );
    add(
        "cut-short-without-length",
        "half of its JSON and no declared length",
        raw(
            "content-type: application/json\r\nconnection: close",
            json_prefix,
        ),
        Some(json_prefix),
    );
    responses
}

async fn check_error_reported<E: Endpoint>(
    sdk: Sdk,
    endpoint: E,
    failure: FailureResponse,
) -> CheckResult
where
    Client<E>: Op<Output = HubApiResponse>,
{
    let expected = format!(
        "an error, when the hub responds with {}",
        failure.description
    );
    let has_success_status = failure.reply.status().is_none_or(|status| status < 300);
    let call = call_mock_hub(&sdk, "", &endpoint, failure.reply).await?;
    let Ok(response) = call.outcome else {
        run_control(&sdk, &endpoint).await?;
        return Ok(Verdict::pass(expected, "an error"));
    };
    // A client that never parses a body leaves this error to the JSON parser of its caller.
    if failure.unparsable_body.is_some_and(|body| response == body)
        && run_control(&sdk, &endpoint).await?.is_string()
    {
        let actual = "the body as text, from a client that leaves all parsing to its caller";
        return Ok(Verdict::pass(expected, actual));
    }
    let failed = Verdict::fail(expected, format!("a success: {response}"));
    Ok(INVALID_BODY.explain(failed, has_success_status))
}

/// The other origin responds with 401, so the result must be an error whether or not the client follows the redirect.
async fn check_redirect<E: Endpoint>(
    sdk: Sdk,
    endpoint: E,
    status: u16,
    origin: OtherOrigin,
) -> CheckResult
where
    Client<E>: Op<Output = HubApiResponse>,
{
    let (host, known_defect) = match origin {
        OtherOrigin::Host => ("localhost", TOKEN_TO_OTHER_HOST),
        OtherOrigin::Port => ("127.0.0.1", TOKEN_TO_OTHER_PORT),
    };
    let target = RecordingServer::start(build_error(401)).await?;
    let (port, path) = (
        target.server.address().port(),
        endpoint.list_segments().join("/"),
    );
    let redirect = MockResponse::json(status, E::build_response().to_string())
        .with_header(LOCATION, &format!("http://{host}:{port}/{path}"));
    let call = call_mock_hub(&sdk, "", &endpoint, redirect.into()).await?;

    let expected = "an error, and no token sent to the other origin";
    let requests = target.into_requests();
    if let Some(request) = requests.iter().find(|request| contains_token(request)) {
        let failed = Verdict::fail(expected, "a request to the other origin, with the token");
        return Ok(known_defect.explain(failed.evidence(build_evidence(request)), true));
    }
    if let Ok(response) = call.outcome {
        return Ok(Verdict::fail(expected, format!("a success: {response}")));
    }
    run_control(&sdk, &endpoint).await?;
    Ok(Verdict::pass(expected, "an error"))
}

fn contains_token(request: &Request) -> bool {
    let headers = request.headers.values().map(|value| value.as_bytes());
    let mut parts = headers.chain([request.target.as_bytes(), &request.body]);
    parts.any(|part| String::from_utf8_lossy(part).contains(TOKEN))
}
