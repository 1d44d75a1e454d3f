//! One provider, receiver and connector under a path prefix: routes a request, verifies it, and records it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use hubspec_contract::Secret;
use hubspec_contract::bailing::call;
use hubspec_contract::kanyman::nonces::Nonces;
use hubspec_contract::kanyman::v2::{self, Key};
use hubspec_system::locked;

use crate::log::Log;
use crate::{
    AUTHZ_PROBE_PATH, Act, Acts, CATALOG, CATALOG_PATH, CONNECTOR_PATH, Class, Endpoint, KEY_ID,
    MAX_NONCES, MockResponse, RECEIVER_PATH, RecordedRequest, Reply, Request, UnknownAct,
    connector, provider, receiver,
};

/// Sees each request once it is classified, and may reply in the site's place.
pub type Intercept = Arc<dyn Fn(&RecordedRequest) -> Option<Reply> + Send + Sync>;

/// What a site serves. [`Setup::new`] conforms; change any field from there.
#[derive(Clone)]
pub struct Setup {
    /// The secret of catalog fetches and tool calls, and the client token that signs callbacks.
    pub secret: Secret,
    /// The valid body of the catalog's URLs.
    pub catalog: Bytes,
    /// What the catalog's well-known URL does.
    pub acts: Acts,
    /// The keys that the connector accepts.
    pub keys: Vec<Key>,
    /// What the connector's URL does with a request that verifies.
    pub connector: Act,
    /// The properties that the connector allows in `input`.
    pub inputs: Vec<String>,
    /// The connector's valid body.
    pub output: Bytes,
    /// Responds to some requests in the site's place.
    pub intercept: Option<Intercept>,
}

/// The router behind `hubspec mock`. Clones share their setup, nonces and record.
#[derive(Clone)]
pub struct Site(Arc<Shared>);

struct Shared {
    prefix: String,
    setup: Mutex<Arc<Setup>>,
    nonces: Mutex<Nonces>,
    log: Mutex<Log>,
}

const LOG_PATH: &str = "/_hubspec/requests";

enum Route {
    Catalog(Acts),
    Connector(Act),
    Receiver(Act),
    Tool,
    /// A tool of the provider whose `base_url` ends in `/act/ACT`. The act is that of its authorization probe.
    ActingTool(Act),
}

impl Setup {
    /// The conforming provider and connector, with one secret for both.
    pub fn new(secret: Secret) -> Self {
        Self {
            keys: vec![Key {
                id: KEY_ID.to_owned(),
                secret: secret.clone(),
            }],
            secret,
            catalog: CATALOG.into(),
            acts: Acts::CONFORMING,
            connector: Act::Status(200),
            inputs: Vec::new(),
            output: "{}".into(),
            intercept: None,
        }
    }
}

impl Site {
    /// `prefix` is empty, or a path such as `/shop`. It belongs to `base_url`: a tool call does not sign it.
    pub fn new(prefix: impl Into<String>, setup: Setup) -> Self {
        Self(Arc::new(Shared {
            prefix: prefix.into(),
            setup: Mutex::new(setup.into()),
            nonces: Nonces::with_capacity(MAX_NONCES).into(),
            log: Mutex::default(),
        }))
    }

    /// The path that all of the site's paths start with.
    pub fn prefix(&self) -> &str {
        &self.0.prefix
    }

    /// Changes what later requests get.
    pub fn change(&self, change: impl FnOnce(&mut Setup)) {
        change(Arc::make_mut(&mut locked(&self.0.setup)));
    }

    /// Sets [`Setup::intercept`].
    pub fn intercept(
        &self,
        intercept: impl Fn(&RecordedRequest) -> Option<Reply> + Send + Sync + 'static,
    ) {
        self.change(|setup| setup.intercept = Some(Arc::new(intercept)));
    }

    /// The latest requests, oldest first. Each is here before its reply is sent.
    pub fn requests(&self) -> Vec<RecordedRequest> {
        locked(&self.0.log).latest()
    }

    /// How many requests there have been, also those that the record has forgotten.
    pub fn request_count(&self) -> usize {
        locked(&self.0.log).total()
    }

    /// Verifies and records a request, and gives its reply.
    pub fn answer(&self, request: Request) -> Reply {
        let setup = locked(&self.0.setup).clone();
        let path = self.own_path(&request);
        if path == LOG_PATH {
            return self.public_log(&setup).into();
        }
        let route = match Route::from_path(path, &setup) {
            Ok(route) => route,
            Err(unknown) => return MockResponse::error(400, unknown).into(),
        };
        let at = hubspec_system::now();
        let mut recorded = RecordedRequest {
            request,
            at,
            endpoint: Endpoint::Tool,
            class: Class::Signed,
            reason: None,
            status: None,
        };
        let intercepted = |recorded: &RecordedRequest| {
            setup
                .intercept
                .as_ref()
                .and_then(|intercept| intercept(recorded))
        };
        let reply = match route {
            Route::Catalog(acts) => {
                recorded.endpoint = Endpoint::Catalog;
                verify_call(&mut recorded, &setup.secret, "");
                intercepted(&recorded).unwrap_or_else(|| self.catalog(acts, &recorded, &setup))
            }
            Route::Tool => {
                verify_call(&mut recorded, &setup.secret, self.prefix());
                intercepted(&recorded).unwrap_or_else(|| {
                    provider::tool(self.own_path(&recorded.request), &recorded).into()
                })
            }
            Route::ActingTool(act) => {
                let base = format!("{}/act/{act}", self.prefix());
                verify_call(&mut recorded, &setup.secret, &base);
                intercepted(&recorded).unwrap_or_else(|| self.acting_tool(act, &base, &recorded))
            }
            Route::Receiver(act) => {
                recorded.endpoint = Endpoint::Receiver;
                let verified = receiver::verify(&recorded, &setup.secret);
                classify(&mut recorded, call::SIGNATURE_HEADER, verified);
                intercepted(&recorded)
                    .unwrap_or_else(|| receiver::build_reply(act, &recorded, self.prefix()))
            }
            Route::Connector(act) => {
                recorded.endpoint = Endpoint::Connector;
                let verified = self.verify_v2(&recorded.request, &setup.keys, at);
                classify(&mut recorded, v2::SIGNATURE_HEADER, verified);
                intercepted(&recorded).unwrap_or_else(|| match verified {
                    Ok(()) => connector::build_reply(
                        act,
                        &recorded.request,
                        connector::ConnectorSetup {
                            keys: &setup.keys,
                            inputs: &setup.inputs,
                            output: &setup.output,
                        },
                        self.prefix(),
                    ),
                    Err(rejection) => connector::reject(rejection).into(),
                })
            }
        };
        recorded.status = reply.status();
        locked(&self.0.log).push(recorded);
        reply
    }

    /// The path below the prefix. One outside it is empty, which nothing serves.
    fn own_path<'a>(&self, request: &'a Request) -> &'a str {
        request
            .path()
            .strip_prefix(self.prefix())
            .unwrap_or_default()
    }

    fn catalog(&self, acts: Acts, recorded: &RecordedRequest, setup: &Setup) -> Reply {
        if recorded.request.method != http::Method::GET {
            return provider::wrong_method("GET").into();
        }
        acts.get_act(recorded.class).perform(&setup.catalog, || {
            format!("{}/act/200/200/200/tools.json", self.prefix())
        })
    }

    fn acting_tool(&self, act: Act, base: &str, recorded: &RecordedRequest) -> Reply {
        let path = recorded
            .request
            .path()
            .strip_prefix(base)
            .unwrap_or_default();
        let conforming = provider::tool(path, recorded);
        if path == AUTHZ_PROBE_PATH && conforming.status.is_success() {
            act.perform(&conforming.body, || [self.prefix(), path].concat())
        } else {
            conforming.into()
        }
    }

    fn verify_v2(
        &self,
        request: &Request,
        keys: &[Key],
        now: Duration,
    ) -> Result<(), v2::Rejection> {
        let headers = request.v2_headers()?;
        request.v2_message().verify(&headers, keys, now)?;
        locked(&self.0.nonces).spend(&headers.nonce, now)
    }

    fn public_log(&self, setup: &Setup) -> MockResponse {
        let secrets: Vec<_> = setup
            .keys
            .iter()
            .map(|key| &key.secret)
            .chain([&setup.secret])
            .collect();
        let entries: serde_json::Value = self
            .requests()
            .iter()
            .map(|recorded| recorded.to_public_json(&secrets))
            .collect();
        MockResponse::json(200, format!("{entries:#}\n"))
    }
}

impl Route {
    fn from_path(path: &str, setup: &Setup) -> Result<Self, UnknownAct> {
        let Some(acted) = path.strip_prefix("/act/") else {
            return Ok(match path {
                CATALOG_PATH => Self::Catalog(setup.acts),
                CONNECTOR_PATH => Self::Connector(setup.connector),
                RECEIVER_PATH => Self::Receiver(Act::Status(200)),
                _ => Self::Tool,
            });
        };
        if let Some(act) = acted.strip_suffix(CONNECTOR_PATH) {
            return act.parse().map(Self::Connector);
        }
        if let Some(act) = acted.strip_suffix(RECEIVER_PATH) {
            return act.parse().map(Self::Receiver);
        }
        Ok(match acted.split('/').collect::<Vec<_>>()[..] {
            [signed, unsigned, invalid, "tools.json"] => Self::Catalog(Acts::new(
                signed.parse()?,
                unsigned.parse()?,
                invalid.parse()?,
            )),
            [act, _, ..] => act.parse().map_or(Self::Tool, Self::ActingTool),
            _ => Self::Tool,
        })
    }
}

fn verify_call(recorded: &mut RecordedRequest, secret: &Secret, prefix: &str) {
    let signature = recorded
        .request
        .header(call::SIGNATURE_HEADER)
        .unwrap_or_default();
    let verified = recorded
        .request
        .call(prefix)
        .verify(secret, signature, recorded.at);
    classify(recorded, call::SIGNATURE_HEADER, verified);
}

fn classify(
    recorded: &mut RecordedRequest,
    signature_header: &str,
    verified: Result<(), impl ToString>,
) {
    (recorded.class, recorded.reason) = match verified {
        Ok(()) => (Class::Signed, None),
        Err(_) if !recorded.request.headers.contains_key(signature_header) => {
            (Class::Unsigned, None)
        }
        Err(rejection) => (Class::Invalid, Some(rejection.to_string())),
    };
}
