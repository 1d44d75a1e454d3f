//! The three places where a hook may stand: before the server's API, behind its sender, or at its ops.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use hubspec_cases::ops::OpError;
use hubspec_contract::Secret;
use hubspec_contract::bailing::callback::Callback;
use hubspec_mock::{MockResponse, Reply};
use hubspec_reference_hub::{Purpose, Transport};
use hubspec_wire::Limits;
use serde_json::Value;

use super::changed::{Change, Incoming, Outgoing, Sent, Step};

/// `hook` handles the requests to the public API.
pub fn at_api<F: Future<Output = Reply> + Send + 'static>(
    hook: impl Fn(Incoming) -> F + Send + Sync + 'static,
) -> Change {
    Change::Api(Arc::new(move |incoming| hook(incoming).boxed()))
}

/// `edit` changes each request whose path starts with `path`, before the hub sees it.
pub fn editing(path: &'static str, edit: impl Fn(&mut Incoming) + Send + Sync + 'static) -> Change {
    at_api(move |mut incoming| {
        if incoming.request.target.starts_with(path) {
            edit(&mut incoming);
        }
        async move { incoming.forward().await.into() }
    })
}

/// `replace` changes each response with `status` to a request whose path starts with `path`.
pub fn responding(
    path: &'static str,
    status: u16,
    replace: fn(&Incoming, MockResponse) -> MockResponse,
) -> Change {
    at_api(move |incoming| async move {
        let response = incoming.forward().await;
        match incoming.request.target.starts_with(path) && response.status == status {
            true => replace(&incoming, response).into(),
            false => response.into(),
        }
    })
}

/// `hook` sends the hub's requests of this purpose.
pub fn at_sender<F: Future<Output = Sent> + Send + 'static>(
    purpose: Purpose,
    hook: impl Fn(Outgoing) -> F + Send + Sync + 'static,
) -> Change {
    Change::Sender(purpose, Arc::new(move |outgoing| hook(outgoing).boxed()))
}

/// `hook` handles this op.
pub fn at_op<F: Future<Output = Result<Value, OpError>> + Send + 'static>(
    op: &'static str,
    hook: impl Fn(Step) -> F + Send + Sync + 'static,
) -> Change {
    Change::Op(op, Arc::new(move |step| hook(step).boxed()))
}

impl Incoming {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.request.body).unwrap_or_default()
    }

    /// Sets a field of a body that is a JSON object.
    pub fn set(&mut self, field: &str, value: impl Into<Value>) {
        if let Value::Object(mut body) = self.json() {
            body.insert(field.to_owned(), value.into());
            self.request.body = Value::Object(body).to_string().into();
        }
    }

    pub fn token(&self) -> &str {
        let credentials = self.request.header("authorization").unwrap_or_default();
        credentials.trim_start_matches("Bearer").trim()
    }

    /// Lets the request act as the client with this token, if there is one.
    pub fn act_as(&mut self, token: Option<String>) {
        if let Some(value) = token.and_then(|token| format!("Bearer {token}").parse().ok()) {
            self.request.headers.insert("authorization", value);
        }
    }

    /// Gives the correct hub's response to the request as it now is.
    pub async fn forward(&self) -> MockResponse {
        let base = self.hub.correct_url.get().expect("a route was made");
        let url = format!("{base}{}", self.request.target)
            .parse()
            .expect("a target is a path");
        let mut request = hubspec_wire::Request::new(self.request.method.clone(), url);
        (request.headers, request.body) = (self.request.headers.clone(), self.request.body.clone());
        request.headers.remove("content-length");
        let limits = Limits::new(Duration::from_secs(20), 4 << 20);
        match hubspec_wire::Client::default().send(&request, limits).await {
            Ok(response) => MockResponse::json(response.status, response.body),
            Err(failure) => MockResponse::error(502, failure),
        }
    }
}

impl Outgoing {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.outbound.request.body).unwrap_or_default()
    }

    /// Signs the request as a callback, with `token` or else with that of the job's client.
    pub async fn sign(&mut self, timestamp: u128, token: Option<&str>) {
        let own = self.hub.owner_token(&self.json()).await.unwrap_or_default();
        let (request, timestamp) = (&mut self.outbound.request, timestamp.to_string());
        let callback = Callback {
            timestamp: &timestamp,
            body: &request.body,
        };
        let signature = callback.sign(&Secret::new(token.unwrap_or(&own)));
        _ = request.set_header("x-bailing-timestamp", &timestamp);
        _ = request.set_header("x-bailing-signature", &signature);
    }

    /// Sets a field of the body, and signs that correctly.
    pub async fn set(&mut self, field: &str, value: impl Into<Value>) {
        let mut body = self.json();
        body[field] = value.into();
        self.outbound.request.body = body.to_string().into();
        self.sign(hubspec_system::now().as_millis(), None).await;
    }

    pub async fn send(&self) -> Sent {
        self.hub.network.send(self.outbound.clone()).await
    }
}

impl Step {
    pub fn get_job_id(&self) -> &str {
        self.args["job_id"].as_str().unwrap_or_default()
    }

    pub async fn run(&self) -> Result<Value, OpError> {
        self.hub.perform(self.op, self.args.clone()).await
    }

    /// Runs the op, and sets a field of its result.
    pub async fn run_and_set(
        &self,
        field: &str,
        value: impl FnOnce(&Value) -> Value,
    ) -> Result<Value, OpError> {
        let mut result = self.run().await?;
        result[field] = value(&result);
        Ok(result)
    }
}
