//! A hub whose transport, resolver and clock are the test's own. Nothing here opens a socket.

use std::io;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use hubspec_contract::Secret;
use hubspec_contract::kanyman::v2::{Headers, Key, Message};
use hubspec_reference_hub::*;
use hubspec_wire::{Failure, Response};
use serde_json::{Value, json};

pub const SECRET: &str = "the-first-secret";
pub const NOW: Duration = Duration::from_secs(1_782_912_000);

type Script = Arc<dyn Fn(Outbound) -> BoxFuture<'static, Result<Response, Failure>> + Send + Sync>;

pub struct World {
    pub script: Mutex<Script>,
    pub sent: Mutex<Vec<Outbound>>,
    /// `None` is a resolver that never responds.
    pub dns: Mutex<Option<Vec<IpAddr>>>,
    pub now: Mutex<Duration>,
}

impl World {
    /// Its provider protects a catalog with the tool `first`, and its connector responds `{}`.
    pub fn new() -> Arc<Self> {
        let world = Arc::new(Self {
            script: Mutex::new(Arc::new(|_| unreachable!())),
            sent: Mutex::default(),
            dns: Mutex::new(Some(vec!["93.184.216.34".parse().unwrap()])),
            now: Mutex::new(NOW),
        });
        world.serve(catalog(&["first"]));
        world
    }

    pub fn options(self: &Arc<Self>) -> Options {
        let world = self.clone();
        let clock = Arc::new(move || *world.now.lock().unwrap());
        Options {
            transport: self.clone(),
            resolver: self.clone(),
            clock,
            ..Options::default()
        }
    }

    pub fn response<F>(&self, script: impl Fn(Outbound) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<Response, Failure>> + Send + 'static,
    {
        *self.script.lock().unwrap() = Arc::new(move |outbound| Box::pin(script(outbound)));
    }

    pub fn serve(&self, catalog: Value) {
        self.response(move |outbound| {
            std::future::ready(Ok(conforming(outbound.purpose, &catalog)))
        });
    }

    pub fn last(&self) -> Outbound {
        self.sent.lock().unwrap().last().unwrap().clone()
    }
}

impl Transport for World {
    fn send(&self, outbound: Outbound) -> BoxFuture<'_, Result<Response, Failure>> {
        self.sent.lock().unwrap().push(outbound.clone());
        self.script.lock().unwrap()(outbound)
    }
}

impl Resolver for World {
    fn resolve<'a>(&'a self, host: &'a str) -> BoxFuture<'a, io::Result<Vec<IpAddr>>> {
        assert!(
            ["connector.test", "localhost"].contains(&host),
            "{host} was looked up"
        );
        match self.dns.lock().unwrap().clone() {
            Some(responses) => Box::pin(std::future::ready(Ok(responses))),
            None => Box::pin(std::future::pending()),
        }
    }
}

pub fn response(status: u16, body: impl ToString) -> Response {
    Response {
        status,
        headers: Default::default(),
        body: body.to_string().into(),
        incomplete: None,
    }
}

pub fn conforming(purpose: Purpose, catalog: &Value) -> Response {
    match purpose {
        Purpose::Catalog => response(200, catalog),
        Purpose::UnsignedProbe | Purpose::WronglySignedProbe | Purpose::AuthorizationProbe => {
            response(401, "")
        }
        _ => response(200, "{}"),
    }
}

/// One GET tool for each name.
pub fn catalog(names: &[impl AsRef<str>]) -> Value {
    let declaration = json!({"version": 1, "enabled": true, "scope": "read"});
    let item =
        |name: &str| json!({"get": {"operationId": name, "x-agent-capability": declaration}});
    let paths: Value = names
        .iter()
        .map(|name| (format!("/{}", name.as_ref()), item(name.as_ref())))
        .collect();
    json!({"openapi": "3.1.0", "paths": paths})
}

pub fn provider(origin: &str) -> Provider {
    let url = |path: &str| format!("{origin}{path}").parse().unwrap();
    Provider::new(
        Secret::new(SECRET),
        url("/api/"),
        CatalogSource::Url(url("/tools.json?v=1")),
    )
}

pub fn listed(hub: &Hub) -> Vec<String> {
    hub.tools("shop", &Caller::default())
        .unwrap()
        .into_iter()
        .map(|tool| tool.name)
        .collect()
}

pub fn definition(url: &str) -> Value {
    let schema = json!({"type": "object", "additionalProperties": false, "properties": {"text": {"type": "string"}}});
    json!({
        "name": "echo", "method": "POST", "url": url, "input_schema": schema, "output_schema": schema,
        "side_effect": "none", "auth_type": "hmac", "auth_version": "v2", "hmac_key_id": "k1",
    })
}

pub async fn draft(hub: &Hub, name: &str) -> Connector {
    let definition = definition("https://connector.test/echo").to_string();
    hub.create_connector(name, &definition, Secret::new(SECRET), Access::default())
        .await
        .unwrap()
}

pub fn key(id: &str, secret: &str) -> Key {
    Key {
        id: id.to_owned(),
        secret: Secret::new(secret),
    }
}

pub fn is_signed_by(Outbound { request, .. }: &Outbound, key: Key) -> bool {
    let headers = Headers::read(|name| request.headers.get(name)?.to_str().ok()).unwrap();
    Message {
        method: "POST",
        target: "/echo",
        body: &request.body,
    }
    .authenticate(&headers, &[key])
    .is_ok()
}
