//! A business app: a client of the hub, with its route and its receiver.

use std::sync::{Arc, Mutex};

use http::Method;
use hubspec_contract::Secret;
use hubspec_mock::{MockResponse, RecordedRequest, Reply};
use hubspec_system::locked;
use hubspec_wire::{Request, is_loopback};
use serde_json::{Value, json};
use url::Url;

use super::receiver::Receiver;
use super::response::{ApiResponse, send};
use crate::hub::engine::{Context, Control, Provider, SUBJECT, TOOL, Tool, new_name, patch};
use crate::hub::server::rules;
use crate::ops::server::{
    ClientCreate, Ending, JobPlay, ModelArguments, ModelCall, RouteCreate, RouteTools,
};
use crate::{CheckResult, Verdict};

/// The field of `metadata` in which a run names its subject.
pub const SUBJECT_FIELD: &str = "acting_user";

/// A good `POST /run` starts a job.
pub static RUN: Control = Control {
    rule: &rules::API_RUN,
    name: "starts-a-job",
    depends_on: None,
    check: |hub| Box::pin(starts_a_job(hub)),
};

/// A job's call that needs no approval reaches the provider, for the job's subject.
pub static JOB_CALL: Control = Control {
    rule: &rules::APPROVAL_REQUEST,
    name: "plain-call",
    depends_on: Some(&RUN),
    check: |hub| Box::pin(sends_a_plain_call(hub)),
};

#[derive(Clone)]
pub struct App {
    pub hub: Context,
    pub route: String,
    /// The name that `client.create` was given.
    pub client: String,
    pub token: Secret,
    pub chat_entry: Option<String>,
    /// Gets the app's callbacks.
    pub callbacks: Arc<Receiver>,
    /// Gets the approval requests of the app's route.
    pub approvals: Arc<Receiver>,
    provider: Option<Arc<Provider>>,
    base_url: Url,
}

/// A job that the hub has accepted.
pub struct Job {
    pub id: String,
    pub request_id: String,
}

impl App {
    /// An app whose route has no tools.
    pub async fn new(hub: &Context) -> Result<Self, Verdict> {
        Self::with(hub, &[], ClientCreate::default()).await
    }

    /// An app whose route has `tools`. `client` gives the rate limit and the chat entry.
    pub async fn with(
        hub: &Context,
        tools: &[Tool],
        client: ClientCreate,
    ) -> Result<Self, Verdict> {
        hub.need::<RouteCreate>()?;
        let provider = match tools {
            [] => None,
            tools => Some(Arc::new(Provider::with_tools(hub, tools).await?)),
        };
        let approvals = Receiver::open(hub).await?;
        let route = RouteCreate {
            route: new_name("r"),
            tools: provider.as_ref().map(|provider| RouteTools {
                provider: provider.settings.provider.clone(),
                subject_field: SUBJECT_FIELD.to_owned(),
                approval_url: approvals.url(),
            }),
        };
        let created = hub.set_up(&route).await?;
        let base_url = created
            .url
            .parse()
            .ok()
            .filter(is_loopback)
            .ok_or_else(|| {
                Verdict::error(
                    "the url that the adapter gave for route.create is no URL on loopback",
                )
            })?;
        let app = Self {
            hub: hub.clone(),
            route: created.route.unwrap_or(route.route),
            client: String::new(),
            token: Secret::new(""),
            chat_entry: None,
            callbacks: Receiver::open(hub).await?.into(),
            approvals: approvals.into(),
            provider,
            base_url,
        };
        app.another_client(client).await
    }

    /// Another client of the same route.
    pub async fn another_client(&self, client: ClientCreate) -> Result<Self, Verdict> {
        let client = ClientCreate {
            client: new_name("c"),
            route: self.route.clone(),
            callback_origin: self.callbacks.origin(),
            ..client
        };
        let created = self.hub.set_up(&client).await?;
        let token = Secret::new(created.token);
        self.hub.fixture().redact(token.clone());
        Ok(Self {
            client: client.client,
            token,
            chat_entry: created.chat_entry,
            ..self.clone()
        })
    }

    /// A request with no credentials. `path` is below the API's base URL.
    pub fn request(&self, method: Method, path: &str) -> Request {
        let mut url = self.base_url.clone();
        url.set_path(&[self.base_url.path().trim_end_matches('/'), path].concat());
        Request::new(method, url)
    }

    pub fn post(&self, path: &str, body: impl ToString) -> Request {
        self.request(Method::POST, path).with_json(body.to_string())
    }

    /// Sends a request with the app's token.
    pub async fn send(&self, request: Request) -> Result<ApiResponse, Verdict> {
        self.send_as(Some(self.token.expose()), request).await
    }

    pub async fn send_as(
        &self,
        token: Option<&str>,
        mut request: Request,
    ) -> Result<ApiResponse, Verdict> {
        if let Some(token) = token {
            let set = request.set_header("authorization", format!("Bearer {token}").trim_end());
            set.map_err(|_| Verdict::error("the adapter gave a token that no header can hold"))?;
        }
        send(&self.hub, request).await
    }

    /// A good body for `POST /run` with a new `request_id`. `changes` are set in it, or removed where null.
    pub fn run_body(&self, changes: &Value) -> Value {
        let mut body = json!({
            "request_id": new_name("hubspec"),
            "route": self.route,
            "input": generate_input(),
        });
        patch(&mut body, changes);
        body
    }

    pub async fn run(&self, body: &Value) -> Result<ApiResponse, Verdict> {
        self.send(self.post("/run", body)).await
    }

    /// Starts a job whose body has `changes`.
    pub async fn start(&self, changes: Value) -> Result<Job, Verdict> {
        let body = self.run_body(&changes);
        Ok(Job {
            id: self.run(&body).await?.job_id()?,
            request_id: body["request_id"].as_str().unwrap_or_default().to_owned(),
        })
    }

    /// Starts a job for [`SUBJECT`].
    pub async fn start_for_subject(&self) -> Result<Job, Verdict> {
        self.start(json!({ "metadata": { SUBJECT_FIELD: SUBJECT } }))
            .await
    }

    /// Starts a job for [`SUBJECT`], with a callback.
    pub async fn start_with_callback(&self) -> Result<Job, Verdict> {
        let metadata = json!({ SUBJECT_FIELD: SUBJECT });
        self.start(json!({ "metadata": metadata, "callback_url": self.callbacks.url() }))
            .await
    }

    pub async fn read_job(&self, id: &str) -> Result<ApiResponse, Verdict> {
        self.send(self.request(Method::GET, &format!("/jobs/{id}")))
            .await
    }

    /// Has the job's model make these calls at once. The job keeps running.
    pub async fn call(&self, job_id: &str, calls: &[(&str, &Value)]) -> Result<(), Verdict> {
        self.hub.expect(&calling(job_id, calls)).await.map(drop)
    }

    pub async fn end(&self, job_id: &str, ending: Ending) -> Result<(), Verdict> {
        let play = JobPlay {
            end: Some(ending),
            ..calling(job_id, &[])
        };
        self.hub.lock_cleanup().open_jobs.remove(job_id);
        self.hub.expect(&play).await.map(drop)
    }

    /// Has the route's provider give `replies` to its next tool calls, in order, and 200 to any later one.
    pub fn respond_to_calls(&self, replies: Vec<Reply>) {
        let replies = Mutex::new(replies.into_iter());
        let accept = || MockResponse::json(200, "{}").into();
        if let Some(provider) = &self.provider {
            provider.respond_to_calls_with(move |_| locked(&replies).next().unwrap_or_else(accept));
        }
    }

    /// The tool calls that have reached the route's provider.
    pub fn tool_calls(&self) -> Vec<RecordedRequest> {
        let mut recorded = Vec::from_iter(
            self.provider
                .iter()
                .flat_map(|provider| provider.site.recorded()),
        );
        recorded.retain(|recorded| recorded.endpoint == hubspec_mock::Endpoint::Tool);
        recorded
    }

    /// Has a job call the harmless [`TOOL`], and checks the subject that reaches the provider.
    pub async fn check_subject(&self, job_id: &str, subject: Option<&str>) -> CheckResult {
        self.call(job_id, &[(TOOL, &json!({}))]).await?;
        Ok(self.check_latest_subject(subject))
    }

    /// Checks the subject of the latest tool call.
    pub fn check_latest_subject(&self, subject: Option<&str>) -> Verdict {
        let describe = |subject: Option<&str>| match subject.filter(|subject| !subject.is_empty()) {
            Some(subject) => format!("a tool call for the subject {subject:?}"),
            None => "a tool call with no subject".to_owned(),
        };
        let actual = match self.tool_calls().last().map(|recorded| &recorded.request) {
            None => "no tool call".to_owned(),
            Some(request) => describe(request.header("x-bailing-on-behalf-of")),
        };
        Verdict::check(actual == describe(subject), describe(subject), actual)
    }
}

/// The op that makes these calls, each a tool's name with its arguments.
pub fn calling(job_id: &str, calls: &[(&str, &Value)]) -> JobPlay {
    let call = |(tool, args): &(&str, &Value)| ModelCall {
        tool: tool.to_string(),
        arguments: ModelArguments::Parsed(args.as_object().cloned().unwrap_or_default()),
    };
    JobPlay {
        job_id: job_id.to_owned(),
        calls: calls.iter().map(call).collect(),
        end: None,
    }
}

/// A unique input. A request to a model names no job, so an adapter that mocks the model finds the job by this.
pub fn generate_input() -> String {
    format!("Where is {}?", new_name("order"))
}

pub fn done() -> Ending {
    let text = "Order 7 has shipped.".to_owned();
    Ending::Done { text }
}

pub fn failed() -> Ending {
    let text = "The model is not available.".to_owned();
    Ending::Error { text }
}

async fn starts_a_job(hub: Context) -> CheckResult {
    App::new(&hub).await?.start(json!({})).await?;
    Ok(Verdict::pass("a job", "a job").sent("POST /run with request_id, route and input"))
}

async fn sends_a_plain_call(hub: Context) -> CheckResult {
    let app = App::with(&hub, &[Tool::plain(TOOL)], ClientCreate::default()).await?;
    let job = app.start_for_subject().await?;
    let verdict = app.check_subject(&job.id, Some(SUBJECT)).await?;
    let fix = "Send a job's call that needs no approval, for the subject in the run's metadata.";
    Ok(verdict.sent("a job's GET with low risk").fix(fix))
}
