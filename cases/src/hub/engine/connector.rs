//! One case's connector: its site on the mock, and the ops that name it.

use hubspec_contract::kanyman::v2::Key;
use hubspec_mock::{KEY_ID, MockResponse, RecordedRequest, Reply, Setup, definition};
use serde_json::{Value, json};

use super::catalog::closed;
use super::context::{Context, new_name};
use super::site::{Host, MockSite, count, is_redirected};
use crate::Verdict;
use crate::hub::rules;
use crate::ops::hub::{
    CallContext, ConnectorCall, ConnectorCreate, ConnectorProbe, ConnectorRotate, ConnectorState,
    State, Trust,
};

pub const INTEGRATION: &str = "ext_1001";
/// A response that fits the output schema of [`Connector::new`].
pub const OUTPUT: &str = r#"{"summary":"all is well"}"#;

pub struct Connector {
    pub(super) hub: Context,
    pub site: MockSite,
    pub key: Key,
    /// What [`Self::create`] sends.
    pub settings: ConnectorCreate,
}

/// What came of a `connector.call`.
pub struct CompletedCall {
    /// `Err` is the message of a rejection.
    pub output: Result<Value, String>,
    pub requests: Vec<RecordedRequest>,
}

impl Connector {
    /// A connector that the hub has not been told of yet. It gives [`OUTPUT`] to any request, as the signature
    /// has its own rule.
    pub async fn new(hub: &Context, host: Host) -> Result<Self, Verdict> {
        let secret = hub.fixture().connector_secrets[0].clone();
        let site = MockSite::open(hub, host, Setup::new(secret.clone())).await?;
        let mut definition = definition(&site.connector_url());
        definition["input_schema"] = closed(json!({ "query": { "type": "string" } }));
        definition["output_schema"] = closed(json!({ "summary": { "type": "string" } }));
        definition["output_schema"]["required"] = json!(["summary"]);
        let trust = Trust {
            ca_pem: site.ca_pem.clone(),
            allow: vec![format!("127.0.0.1:{}", site.port)],
        };
        let settings = ConnectorCreate {
            connector: new_name("c"),
            definition,
            secret: secret.expose().to_owned(),
            trust: Some(trust),
        };
        let connector = Self {
            hub: hub.clone(),
            site,
            key: Key {
                id: KEY_ID.to_owned(),
                secret,
            },
            settings,
        };
        connector.set_reply(MockResponse::json(200, OUTPUT));
        Ok(connector)
    }

    pub async fn draft(hub: &Context) -> Result<Self, Verdict> {
        let connector = Self::new(hub, Host::Https).await?;
        hub.expect(&connector.settings).await.map(|_| connector)
    }

    pub async fn active(hub: &Context) -> Result<Self, Verdict> {
        Self::new(hub, Host::Https).await?.activated().await
    }

    /// Creates and probes the connector, which must make it active.
    pub async fn activated(self) -> Result<Self, Verdict> {
        self.hub.expect(&self.settings).await?;
        let expected = "active, after a probe with a valid response";
        match self.safe_probe().await? {
            State::Active => Ok(self),
            State::Draft => Err(Verdict::fail(expected, "draft")),
        }
    }

    /// Gives every later request this reply, but for one that has followed a redirect.
    pub fn set_reply(&self, reply: impl Into<Reply>) {
        let reply = reply.into();
        self.site
            .intercept(move |recorded| match is_redirected(recorded) {
                true => Some(MockResponse::json(200, OUTPUT).into()),
                false => Some(reply.clone()),
            });
    }

    /// The new connector's state, or the message of a rejection.
    pub async fn create(&self) -> Result<Result<ConnectorState, String>, Verdict> {
        self.hub.attempt(&self.settings).await
    }

    /// Has the hub send its safe probe. One that the hub rejects leaves a draft.
    pub async fn safe_probe(&self) -> Result<State, Verdict> {
        let probe = ConnectorProbe {
            connector: self.name(),
            integration_id: INTEGRATION.to_owned(),
        };
        let probed = self.hub.attempt(&probe).await?;
        Ok(probed.map_or(State::Draft, |probed| probed.state))
    }

    /// Probes a draft whose endpoint responds with 401, which must leave it a draft.
    pub async fn reject_safe_probe(&self) -> Result<(), Verdict> {
        self.set_reply(MockResponse::error(401, "refused"));
        let state = self.safe_probe().await?;
        self.set_reply(MockResponse::json(200, OUTPUT));
        match state {
            State::Draft => Ok(()),
            State::Active => Err(Verdict::blocked(
                &rules::V2_ACTIVATION,
                "a 401 activated the connector",
            )),
        }
    }

    /// Creates and probes a connector that the hub must not reach. Either op may reject.
    pub async fn activates(&self) -> Result<bool, Verdict> {
        Ok(self.create().await?.is_ok() && self.safe_probe().await? == State::Active)
    }

    /// The op that calls the connector in a plain context.
    pub fn calling(&self, input: Value) -> ConnectorCall {
        let context = CallContext {
            integration_id: INTEGRATION.to_owned(),
            subject: "user-ref-42".to_owned(),
            entities: vec![json!({ "type": "project", "ref": "prj_7" })],
        };
        ConnectorCall {
            connector: self.name(),
            context,
            input,
        }
    }

    pub async fn call(&self, call: &ConnectorCall) -> Result<CompletedCall, Verdict> {
        let (output, requests) = self.site.during(self.hub.attempt(call)).await?;
        Ok(CompletedCall {
            output: output.map(|called| called.output),
            requests,
        })
    }

    /// Calls with `input`, in a plain context.
    pub async fn call_with(&self, input: Value) -> Result<CompletedCall, Verdict> {
        self.call(&self.calling(input)).await
    }

    /// Calls with a valid input.
    pub async fn ask(&self) -> Result<CompletedCall, Verdict> {
        self.call_with(json!({ "query": "status" })).await
    }

    /// Rotates to the key of this generation, 1 or 2.
    pub async fn rotate(&self, generation: usize) -> Result<(Key, State), Verdict> {
        let secret = self.hub.fixture().connector_secrets[generation].clone();
        let key = Key {
            id: format!("connector-{generation}"),
            secret,
        };
        let rotate = ConnectorRotate {
            connector: self.name(),
            key_id: key.id.clone(),
            secret: key.secret.expose().to_owned(),
        };
        Ok((key, self.hub.expect(&rotate).await?.state))
    }

    /// How many requests at once leave room for a few more under the hub's rate limit.
    pub fn spare_calls(&self) -> usize {
        let limits = self.hub.hello().limits;
        let rate = limits.map_or(0, |limits| limits.calls_per_minute as usize);
        rate.saturating_sub(4).clamp(1, 6)
    }

    pub fn name(&self) -> String {
        self.settings.connector.clone()
    }
}

impl CompletedCall {
    /// The request of a call that a conforming hub sends and responses.
    pub fn request(&self) -> Result<&RecordedRequest, Verdict> {
        let sent = self.requests.first().filter(|_| self.output.is_ok());
        sent.ok_or_else(|| self.check(false, "the call to be sent and to get a response"))
    }

    /// Checks that the hub rejected the call before it sent anything.
    pub fn unsent(&self) -> Verdict {
        let holds = self.output.is_err() && self.requests.is_empty();
        self.check(holds, "a rejection, and no request")
    }

    /// Checks that the hub sent the call and rejected its response.
    pub fn withheld(&self) -> Verdict {
        let holds = self.output.is_err() && !self.requests.is_empty();
        self.check(holds, "a request, and a rejection of its response")
    }

    /// Evaluates the call. A refusal's own message is shown only where it helps to find a fault.
    pub fn check(&self, holds: bool, expected: &str) -> Verdict {
        let outcome = match &self.output {
            Ok(_) => "an output".to_owned(),
            Err(_) if holds => "a rejection".to_owned(),
            Err(reason) => format!("a rejection ({reason})"),
        };
        let actual = format!("{outcome}, and the connector saw {}", count(&self.requests));
        Verdict::check(holds, expected, actual)
    }
}

/// A request's JSON body, or null.
pub fn body_of(recorded: &RecordedRequest) -> Value {
    serde_json::from_slice(&recorded.request.body).unwrap_or_default()
}

pub fn state_is(state: State, expected: State) -> Verdict {
    let name = |state| match state {
        State::Active => "active",
        State::Draft => "draft",
    };
    Verdict::check(state == expected, name(expected), name(state))
}

pub fn request_id(recorded: &RecordedRequest) -> String {
    let body = body_of(recorded);
    body["request_id"].as_str().unwrap_or_default().to_owned()
}
