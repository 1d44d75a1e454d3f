//! The endpoints of the Hub API, and the mock hub against which a client op runs.

use std::sync::mpsc;

use hubspec_mock::{Config, MockResponse, Reply, Request, Server};
use hubspec_reports::Exchange;
use hubspec_wire::hub_api::{Delivery, Run};
use serde::Serialize;
use serde_json::{Value, json};

use crate::ops::Op;
use crate::ops::sdk::{Client, HubApiResponse, Job};
use crate::sdk::engine::{Sdk, require_control};
use crate::sdk::rules::CLIENT;
use crate::{Verdict, evidence};

pub const TOKEN: &str = "client-token-7f3a";
pub const JOB_ID: &str = "3f2b8c1e-5d47-4a9b-8e60-7c1d2a9f4b35";
const REQUEST_ID: &str = "req_1";
/// Exceeds the number of retries of any reasonable client.
const MAX_RECORDED_REQUESTS: usize = 16;

/// One of the three endpoints, with its arguments.
pub trait Endpoint: Serialize + Clone + Send + Sync + 'static {
    const METHOD: &str;
    const STATUS: u16;

    /// The decoded segments of the path.
    fn list_segments(&self) -> Vec<&str>;

    /// The body of a successful response. A client must ignore `note`, which no schema names.
    fn build_response() -> Value {
        json!({ "job_id": JOB_ID, "request_id": REQUEST_ID, "status": "queued", "note": "已收到" })
    }
}

/// The result of one client op, and the requests that it sent to the mock hub.
pub struct ClientCall {
    /// `Err` is the message of the error that the client reported.
    pub outcome: Result<Value, String>,
    pub requests: Vec<Request>,
}

/// A loopback server that sends one fixed reply to every request.
pub struct RecordingServer {
    pub server: Server,
    requests: mpsc::Receiver<Request>,
}

impl RecordingServer {
    pub async fn start(reply: Reply) -> Result<Self, Verdict> {
        let (sender, requests) = mpsc::sync_channel(MAX_RECORDED_REQUESTS);
        let handler = move |request| {
            _ = sender.try_send(request);
            std::future::ready(reply.clone())
        };
        let server = hubspec_mock::serve(Config::default(), handler)
            .await
            .map_err(|error| Verdict::error(format!("cannot start the mock Hub API: {error}")))?;
        Ok(Self { server, requests })
    }

    pub fn into_requests(self) -> Vec<Request> {
        self.requests.try_iter().collect()
    }
}

/// Performs the op of `endpoint` against a new mock hub, which sends `reply` to every request.
pub async fn call_mock_hub<E: Endpoint>(
    sdk: &Sdk,
    base_path: &str,
    endpoint: &E,
    reply: Reply,
) -> Result<ClientCall, Verdict>
where
    Client<E>: Op<Output = HubApiResponse>,
{
    let hub = RecordingServer::start(reply).await?;
    let op = Client {
        base_url: hub.server.url() + base_path,
        token: TOKEN.into(),
        request: endpoint.clone(),
    };
    Ok(ClientCall {
        outcome: sdk.attempt(&op).await?.map(|result| result.response),
        requests: hub.into_requests(),
    })
}

/// Returns the client's result for a successful response, and ends the case if the client reports an error.
pub async fn run_control<E: Endpoint>(sdk: &Sdk, endpoint: &E) -> Result<Value, Verdict>
where
    Client<E>: Op<Output = HubApiResponse>,
{
    let control = call_mock_hub(sdk, "", endpoint, build_success::<E>()).await?;
    require_control(
        control.outcome.is_ok(),
        &CLIENT,
        "a valid request and response",
    )?;
    Ok(control.outcome.unwrap_or_default())
}

pub fn build_evidence(request: &Request) -> [Exchange; 1] {
    let line = format!("{} {}", request.method, request.target);
    [Exchange {
        request: evidence::message(line, &request.headers, &request.body),
        response: None,
    }]
}

pub fn build_success<E: Endpoint>() -> Reply {
    MockResponse::json(E::STATUS, E::build_response().to_string()).into()
}

pub fn build_error(status: u16) -> Reply {
    MockResponse::error(status, "rejected").into()
}

pub fn build_run() -> Run {
    Run {
        request_id: REQUEST_ID.into(),
        route: "support".into(),
        input: "Where is order 7?".into(),
        ..Run::default()
    }
}

pub fn build_job(job_id: &str) -> Job {
    Job {
        job_id: job_id.into(),
    }
}

pub fn build_delivery(text: &str) -> Delivery {
    Delivery {
        request_id: REQUEST_ID.into(),
        channel: "wecom".into(),
        to: "u_42".into(),
        text: text.into(),
    }
}

impl Endpoint for Run {
    const METHOD: &str = "POST";
    const STATUS: u16 = 202;

    fn list_segments(&self) -> Vec<&str> {
        vec!["run"]
    }
}

impl Endpoint for Job {
    const METHOD: &str = "GET";
    const STATUS: u16 = 200;

    fn list_segments(&self) -> Vec<&str> {
        vec!["jobs", &self.job_id]
    }
}

impl Endpoint for Delivery {
    const METHOD: &str = "POST";
    const STATUS: u16 = 200;

    fn list_segments(&self) -> Vec<&str> {
        vec!["send"]
    }

    fn build_response() -> Value {
        json!({ "ok": true, "job_id": JOB_ID, "request_id": REQUEST_ID, "status": "done" })
    }
}

#[cfg(test)]
mod tests {
    use std::path::PathBuf;

    use super::*;

    fn assert_fits_schema(schema: &str, reply: Reply) {
        let shared = std::env::var_os("HUBSPEC_SHARED").map_or_else(
            || PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared")),
            PathBuf::from,
        );
        let path = shared.join(format!("data/client-api/{schema}-response.schema.json"));
        let schema: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let validator = jsonschema::options()
            .should_validate_formats(true)
            .build(&schema)
            .unwrap();
        let Reply::Response(response) = reply else {
            panic!("the reply is no HTTP response");
        };
        let body: Value = serde_json::from_slice(&response.body).unwrap();
        validator.validate(&body).unwrap();
    }

    #[test]
    #[ignore = "needs the Client API's schemas in ../shared"]
    fn the_responses_fit_the_published_schemas() {
        assert_fits_schema("submit", build_success::<Run>());
        assert_fits_schema("job", build_success::<Job>());
        assert_fits_schema("submit", build_success::<Delivery>());
        assert_fits_schema("error", build_error(404));
    }
}
