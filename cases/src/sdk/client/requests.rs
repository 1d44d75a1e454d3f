//! The cases in which the client's request is compared with the Hub API.

use hubspec_mock::Request;
use hubspec_reports::Outcome;
use hubspec_wire::hub_api::Run;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use super::endpoint::{
    Endpoint, JOB_ID, TOKEN, build_delivery, build_error, build_evidence, build_job, build_run,
    build_success, call_mock_hub, run_control,
};
use super::requirement::Requirement;
use crate::ops::Op;
use crate::ops::sdk::{Client, HubApiResponse, Job};
use crate::sdk::engine::known_defects::{METADATA_AS_LIST, PLUS_FOR_SPACE};
use crate::sdk::engine::{Cases, Sdk};
use crate::{CheckResult, Verdict};

const SPECIAL_CHARACTERS: &str = "退款 \"🙂\" a\\b\n<&>";

/// `extension` is the requirement of the cases that use `/send`, `metadata` or `callback_url`.
pub fn add(cases: &mut Cases, extension: Requirement) {
    let core = Requirement::Client;
    add_request(cases, core, "run", "", build_run());
    add_request(
        cases,
        core,
        "run-base-url-with-path",
        "/hub/v1/",
        build_run(),
    );
    let input = SPECIAL_CHARACTERS.into();
    add_request(
        cases,
        core,
        "run-odd-text",
        "",
        Run {
            input,
            ..build_run()
        },
    );
    for (name, metadata) in [
        ("run-empty-metadata", json!({})),
        (
            "run-metadata",
            json!({ "order": "007", "items": [1, 2], "user": { "vip": true } }),
        ),
        (
            "run-falsy-metadata",
            json!({ "count": 0, "vip": false, "note": "", "code": "0" }),
        ),
    ] {
        let metadata = metadata.as_object().cloned();
        add_request(
            cases,
            extension,
            name,
            "",
            Run {
                metadata,
                ..build_run()
            },
        );
    }
    let run = Run {
        callback_url: Some("http://127.0.0.1:9/done?a=1&b=2".into()),
        ..build_run()
    };
    add_request(cases, extension, "run-callback-url", "", run);

    for (name, base_path) in [
        ("job", ""),
        ("base-url-with-slash", "/"),
        ("base-url-with-path", "/hub/v1"),
    ] {
        add_request(cases, core, name, base_path, build_job(JOB_ID));
    }
    for (name, job_id) in [
        ("job-with-space", "job 1"),
        ("job-with-delimiters", "a/b?c#d%41+é"),
    ] {
        let sent = format!("client.job, for the id {job_id:?}");
        core.add_case(cases, name, sent, move |sdk| {
            check_job_id_encoding(sdk, build_job(job_id))
        });
    }

    for (name, base_path, text) in [
        ("send", "", "Shipped"),
        ("send-base-url-with-path", "/hub/v1", "Shipped"),
        ("send-odd-text", "", SPECIAL_CHARACTERS),
    ] {
        add_request(cases, extension, name, base_path, build_delivery(text));
    }
}

fn add_request<E: Endpoint>(
    cases: &mut Cases,
    requirement: Requirement,
    name: &str,
    base_path: &'static str,
    endpoint: E,
) where
    Client<E>: Op<Output = HubApiResponse>,
{
    let sent = format!("{} {}", Client::<E>::NAME, json!(endpoint));
    requirement.add_case(cases, name, sent, async move |sdk| {
        let call = call_mock_hub(&sdk, base_path, &endpoint, build_success::<E>()).await?;
        if let (Err(error), []) = (&call.outcome, &call.requests[..]) {
            return Ok(Verdict::fail(
                "one request",
                format!("no request, and the error: {error}"),
            ));
        }
        require_valid_request(&call.requests, base_path, &endpoint)?;
        let response = call
            .outcome
            .map_err(|error| Verdict::fail("a success", format!("an error: {error}")))?;
        // Some SDKs leave the parsing to their caller.
        let parsed = response.as_str().and_then(|text| text.parse().ok());
        let (response, expected) = (parsed.unwrap_or(response), E::build_response());
        let is_equal = |field: &&str| response[field] == expected[field];
        Ok(Verdict::check(
            ["job_id", "status"].iter().all(is_equal),
            "the hub's response",
            response.to_string(),
        ))
    });
}

/// `job.job_id` is no UUID, so the hub responds with 404, and a client may reject it without a request.
async fn check_job_id_encoding(sdk: Sdk, job: Job) -> CheckResult {
    let expected = "the id as one encoded segment, or no request";
    match call_mock_hub(&sdk, "", &job, build_error(404)).await {
        Ok(call) if call.outcome.is_ok() || !call.requests.is_empty() => {
            require_valid_request(&call.requests, "", &job)?;
            return Ok(Verdict::pass(expected, "one segment"));
        }
        Err(verdict) if verdict.outcome() != Outcome::Skip => return Err(verdict),
        // An API that takes a UUID type gives `unsupported`, which is a rejection too.
        _ => {}
    }
    run_control(&sdk, &build_job(JOB_ID)).await?;
    Ok(Verdict::pass(expected, "no request"))
}

/// Ends the case unless `requests` is one request with the route, token and body of `endpoint`.
fn require_valid_request<E: Endpoint>(
    requests: &[Request],
    base_path: &str,
    endpoint: &E,
) -> Result<(), Verdict> {
    let [request] = requests else {
        let actual = format!("{} requests", requests.len());
        return Err(Verdict::fail("one request", actual));
    };
    let fail = |expected: &str, actual: &str| {
        Verdict::fail(expected, actual).evidence(build_evidence(request))
    };

    let base = base_path.trim_end_matches('/').split('/');
    let route: Vec<_> = base.chain(endpoint.list_segments()).collect();
    let decode = |segment| percent_decode_str(segment).decode_utf8_lossy();
    let decoded: Vec<_> = request.path().split('/').map(decode).collect();
    if request.method != E::METHOD || decoded != route || request.query().is_some() {
        let expected = format!("{} of the segments {:?}", E::METHOD, &route[1..]);
        let plus_for_space = request.path().replace('+', " ") == route.join("/");
        return Err(PLUS_FOR_SPACE.explain(
            fail(&expected, &format!("{} {}", request.method, request.target)),
            plus_for_space && request.path().contains('+'),
        ));
    }

    let authorization = request.header("authorization").unwrap_or_default();
    let (scheme, token) = authorization.split_once(' ').unwrap_or_default();
    if !scheme.eq_ignore_ascii_case("bearer") || token != TOKEN {
        return Err(fail(
            "Authorization: Bearer TOKEN",
            "another such header, or none",
        ));
    }

    let text = String::from_utf8_lossy(&request.body);
    let expected = remove_empty_metadata(json!(endpoint));
    let actual = remove_empty_metadata(text.parse().unwrap_or_default());
    if E::METHOD == "POST" && actual != expected {
        let failed = fail(&format!("the body {expected}"), &text);
        return Err(METADATA_AS_LIST.explain(failed, actual["metadata"] == json!([])));
    }
    Ok(())
}

/// An empty `metadata` is equivalent to none.
fn remove_empty_metadata(mut body: Value) -> Value {
    if let Some(fields) = body.as_object_mut() {
        fields.retain(|name, value| {
            name != "metadata" || !value.as_object().is_some_and(Map::is_empty)
        });
    }
    body
}
