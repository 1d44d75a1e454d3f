//! A client for the Hub API, by which a business system starts jobs, reads them, and sends messages.

use std::time::Duration;

use http::Method;
use hubspec_contract::Secret;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use url::Url;

use crate::{Client, Failure, Limits, Request};

/// The time for one request, and the largest response.
pub const LIMITS: Limits = Limits::new(Duration::from_secs(10), 5 * 1024 * 1024);

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// One client of one hub.
#[derive(Clone, Debug)]
pub struct HubApi {
    client: Client,
    base_url: Url,
    token: Secret,
}

/// The body of `POST /run`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    /// The same id again names the same job.
    pub request_id: String,
    /// The key of the route that runs the job.
    pub route: String,
    /// What the model is asked.
    pub input: String,
    /// Context for the route, such as the subject.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Map<String, Value>>,
    /// Where the hub posts the finished job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub callback_url: Option<String>,
}

/// The body of `POST /send`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Delivery {
    /// The same id again names the same message.
    pub request_id: String,
    /// The name of the channel.
    pub channel: String,
    /// The recipient.
    pub to: String,
    /// The message.
    pub text: String,
}

/// Why a request to the hub gave no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// No whole response arrived.
    #[error(transparent)]
    Transport(#[from] Failure),
    /// The hub responded with an error status.
    #[error("the hub responded with {status}: {message}")]
    Status {
        /// The status code.
        status: u16,
        /// The response's `error`, if it has one.
        message: String,
    },
    /// The hub responded with a 2xx that is not JSON.
    #[error("the hub's response is not JSON: {0}")]
    NotJson(String),
    /// The job id is empty or a dot segment, which changes the route in any encoding.
    #[error("{0:?} cannot be a job id")]
    JobId(String),
}

impl HubApi {
    /// `base_url` may have a path, with or without a final slash.
    pub fn new(client: Client, base_url: Url, token: Secret) -> Self {
        Self {
            client,
            base_url,
            token,
        }
    }

    /// Starts a job. The response has its `job_id` and `status`.
    pub async fn run(&self, run: &Run) -> Result<Value, Error> {
        self.exchange(
            self.request(Method::POST, "run")
                .with_json(json!(run).to_string()),
        )
        .await
    }

    /// Reads a job.
    pub async fn job(&self, id: &str) -> Result<Value, Error> {
        if matches!(id, "" | "." | "..") {
            return Err(Error::JobId(id.to_owned()));
        }
        self.exchange(self.request(
            Method::GET,
            &format!("jobs/{}", utf8_percent_encode(id, RESERVED)),
        ))
        .await
    }

    /// Sends a message through a channel.
    pub async fn send(&self, delivery: &Delivery) -> Result<Value, Error> {
        self.exchange(
            self.request(Method::POST, "send")
                .with_json(json!(delivery).to_string()),
        )
        .await
    }

    fn request(&self, method: Method, path: &str) -> Request {
        let mut url = self.base_url.clone();
        url.set_path(&format!(
            "{}/{path}",
            self.base_url.path().trim_end_matches('/')
        ));
        Request::new(method, url)
    }

    async fn exchange(&self, mut request: Request) -> Result<Value, Error> {
        request.set_header("authorization", &format!("Bearer {}", self.token.expose()))?;
        let response = self.client.send(&request, LIMITS).await?;
        if !response.is_success() {
            let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
            let message = body["error"]
                .as_str()
                .unwrap_or("no reason given")
                .to_owned();
            return Err(Error::Status {
                status: response.status,
                message,
            });
        }
        serde_json::from_slice(response.whole_body()?)
            .map_err(|error| Error::NotJson(error.to_string()))
    }
}
