//! Requests to the hub, and what each kind of failure means for a verdict.

use std::error::Error as _;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Result, ensure};
use http::Method;
use hubspec_cases::ops::{ErrorKind, OpError};
use hubspec_contract::Secret;
use hubspec_contract::bailing::upstream_hub::RELEASE;
use hubspec_wire::Trust;
use serde_json::Value;
use tokio::sync::SetOnce;
use url::{Host, Url};

/// The slowest honest response is a refresh, with two rounds of requests and a probe.
const TIMEOUT: Duration = Duration::from_secs(60);
/// A hub that is up responds to its health check at once.
const HEALTH_TIMEOUT: Duration = Duration::from_secs(10);
/// Node closes a connection that is idle for 5 s.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Api {
    client: reqwest::Client,
    /// With no slash at its end.
    pub(super) url: String,
    admin_token: Secret,
    /// Why the hub cannot be driven any more.
    lost: SetOnce<String>,
    /// Incremented before and after each restart, so it is odd during one.
    restart_epoch: AtomicU64,
}

impl Api {
    pub(super) fn new(url: Url, admin_token: Secret) -> Result<Self> {
        ensure!(
            matches!(url.scheme(), "http" | "https")
                && url.username().is_empty()
                && url.password().or(url.query()).or(url.fragment()).is_none(),
            "the hub's URL must be http: or https:, with no user or query, such as http://127.0.0.1:18900"
        );
        // A name below `localhost` is not enough here, because some resolvers ask DNS for it.
        ensure!(
            hubspec_wire::is_loopback(&url)
                && !matches!(url.host(), Some(Host::Domain(name)) if name != "localhost"),
            "the hub at {url} is not on loopback. The adapter makes and deletes objects there, and the hub \
             must reach hubspec's mock on 127.0.0.1. Start a hub for the test on this machine."
        );
        ensure!(
            admin_token.key().iter().all(u8::is_ascii_graphic),
            "BAILING_TOKEN holds a space, a line break or another character that no token has"
        );
        let client = reqwest::Client::builder()
            .tls_backend_preconfigured(Trust::default().client_config())
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .no_proxy()
            .timeout(TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .build()?;
        Ok(Self {
            client,
            url: url.as_str().trim_end_matches('/').to_owned(),
            admin_token,
            lost: SetOnce::new(),
            restart_epoch: 0.into(),
        })
    }

    /// The hub's release. No token is sent until the server has shown itself to be a BailingHub.
    pub(super) async fn version(&self) -> Result<String, OpError> {
        let request = self.client.get(format!("{}/health", self.url));
        let (_, health) = self.exchange(request.timeout(HEALTH_TIMEOUT)).await?;
        let Some(version) = health["app"]["version"].as_str() else {
            return Err(self.lose("is no BailingHub: its /health has no app.version"));
        };
        if health["configBackend"] == false {
            return Err(self.lose("has no admin API. Start it with BAILING_STATE_BACKEND=mysql."));
        }
        if health["paused"] == true {
            return Err(self.lose("is paused, and starts no job. Resume it first."));
        }
        Ok(version.to_owned())
    }

    /// The status of `GET /health/ready`, or `None` if nothing responds.
    pub(super) async fn get_readiness(&self) -> Option<u16> {
        let request = self.client.get(format!("{}/health/ready", self.url));
        let response = request.timeout(HEALTH_TIMEOUT).send().await.ok()?;
        Some(response.status().as_u16())
    }

    /// Runs `restart`. A request that it interrupts is `refused`, and does not end the adapter.
    pub(super) async fn guard_restart<T>(&self, restart: impl Future<Output = T>) -> T {
        self.restart_epoch.fetch_add(1, Ordering::SeqCst);
        let result = restart.await;
        self.restart_epoch.fetch_add(1, Ordering::SeqCst);
        result
    }

    pub(super) async fn lost(&self) -> String {
        self.lost.wait().await.clone()
    }

    pub(super) async fn get(&self, path: &str) -> Result<Value, OpError> {
        self.send_as_admin(Method::GET, path, None).await
    }

    /// Reads an endpoint that some releases lack, or respond to with 500. It gives null for those.
    pub(super) async fn get_optional(&self, path: &str) -> Result<Value, OpError> {
        let (status, json) = self
            .send(Some(&self.admin_token), Method::GET, path, None)
            .await?;
        Ok(if status == 200 { json } else { Value::Null })
    }

    pub(super) async fn get_job(&self, job_id: &str) -> Result<Value, OpError> {
        self.get(&build_job_path(job_id, "")?).await
    }

    pub(super) async fn list_audit_records(&self, job_id: &str) -> Result<Vec<Value>, OpError> {
        self.list(&build_job_path(job_id, "/audit")?).await
    }

    pub(super) async fn list(&self, path: &str) -> Result<Vec<Value>, OpError> {
        match self.get(path).await? {
            Value::Array(rows) => Ok(rows),
            _ => Err(self.unknown(&format!("GET {path} gives no list"))),
        }
    }

    pub(super) async fn post(&self, path: &str, body: Value) -> Result<Value, OpError> {
        self.send_as_admin(Method::POST, path, Some(body)).await
    }

    pub(super) async fn delete(&self, path: &str) -> Result<(), OpError> {
        self.send_as_admin(Method::DELETE, path, None)
            .await
            .map(drop)
    }

    /// Sends a request with the `token` of a client, a job or an agent, or with none. With a `body` it is a POST.
    pub(super) async fn send_as(
        &self,
        token: Option<&Secret>,
        path: &str,
        body: Option<Value>,
    ) -> Result<Value, OpError> {
        let method = if body.is_some() {
            Method::POST
        } else {
            Method::GET
        };
        let request = format!("{method} {path}");
        let (status, json) = self.send(token, method, path, body).await?;
        self.interpret(&request, status, json)
    }

    /// Ends the adapter for an `error` in its own preparation of a call, which must not pass for the hub's
    /// rejection of that call.
    pub(super) fn fail_set_up(&self, error: OpError) -> OpError {
        match error.kind {
            ErrorKind::Unsupported | ErrorKind::Broken => error,
            _ => self.lose(&format!(
                "did not let the adapter set up a call: {}",
                error.message
            )),
        }
    }

    /// A text that the adapter needs from a response.
    pub(super) fn text(&self, response: &Value, field: &str) -> Result<String, OpError> {
        let text = response[field].as_str().map(str::to_owned);
        text.ok_or_else(|| self.unknown(&format!("a response has no {field}")))
    }

    async fn send_as_admin(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<Value, OpError> {
        let request = format!("{method} {path}");
        match self
            .send(Some(&self.admin_token), method, path, body)
            .await?
        {
            (401 | 403, _) => {
                Err(self.lose("refuses BAILING_TOKEN. Set it to the hub's admin token."))
            }
            (status, json) => self.interpret(&request, status, json),
        }
    }

    async fn send(
        &self,
        token: Option<&Secret>,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<(u16, Value), OpError> {
        let mut request = self.client.request(method, format!("{}{path}", self.url));
        if let Some(token) = token {
            request = request.bearer_auth(token.expose());
        }
        if let Some(body) = body {
            request = request.json(&body);
        }
        self.exchange(request).await
    }

    async fn exchange(&self, request: reqwest::RequestBuilder) -> Result<(u16, Value), OpError> {
        let epoch = self.restart_epoch.load(Ordering::SeqCst);
        let reply = async {
            let response = request.send().await?;
            Ok((response.status().as_u16(), response.bytes().await?))
        };
        let (status, body) = reply.await.map_err(|error: reqwest::Error| {
            if epoch % 2 == 1 || epoch != self.restart_epoch.load(Ordering::SeqCst) {
                return OpError::rejected("the hub was restarted");
            }
            let innermost = std::iter::successors(error.source(), |cause| (*cause).source()).last();
            let cause = innermost.map_or_else(|| error.to_string(), ToString::to_string);
            self.lose(&format!(
                "does not respond ({cause}). Check that it is running."
            ))
        })?;
        Ok((status, serde_json::from_slice(&body).unwrap_or_default()))
    }

    fn interpret(&self, request: &str, status: u16, json: Value) -> Result<Value, OpError> {
        let error = json["error"].as_str().unwrap_or_default();
        let kind = match status {
            200..=299 => return Ok(json),
            // A missing provider or job has a text of its own. This one is the router's.
            404 if matches!(error, "not found" | "") => {
                return Err(self.unknown(&format!("it has no {request}")));
            }
            413 => ErrorKind::Unsupported,
            400..=499 => ErrorKind::Refused,
            _ => ErrorKind::Crashed,
        };
        Err(OpError::new(
            kind,
            format!("{request} got {status}: {error}"),
        ))
    }

    /// A difference between the hub and the adapter is no failure of the hub.
    pub(super) fn unknown(&self, difference: &str) -> OpError {
        self.lose(&format!(
            "has another API than this adapter knows, which is that of releases 0.3.4 to {RELEASE}: {difference}"
        ))
    }

    pub(super) fn lose(&self, predicate: &str) -> OpError {
        let message = format!("the hub at {} {predicate}", self.url);
        _ = self.lost.set(message.clone());
        OpError::new(ErrorKind::Broken, message)
    }
}

/// Whether `job`, as the admin API gives it, has a final status.
pub(super) fn has_ended(job: &Value) -> bool {
    matches!(job["status"].as_str(), Some("done" | "error" | "rejected"))
}

pub(super) fn reject_idle_job() -> OpError {
    OpError::rejected("the job is not waiting for a model")
}

fn build_job_path(job_id: &str, suffix: &str) -> Result<String, OpError> {
    let job_id = uuid::Uuid::try_parse(job_id).map_err(OpError::rejected)?;
    Ok(format!("/admin/api/runs/{job_id}{suffix}"))
}
