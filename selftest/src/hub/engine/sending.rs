//! One request on its way to the network, and the usual things that hubs do to one.

use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::HeaderMap;
use hubspec_contract::bailing::probe::DEADLINE;
use hubspec_contract::kanyman::v2::{KEY_ID_HEADER, Key};
use hubspec_reference_hub::Purpose::{self, *};
use hubspec_reference_hub::{Network, Outbound, Resolver, Route, Transport};
use hubspec_wire::{Failure, Limits, Request, Response};
use serde_json::Value;
use url::Host;

use super::state::{OpState, TransportResult};

pub const REDIRECTS: &[u16] = &[301, 302, 303, 307, 308];
pub const NEGATIVES: &[Purpose] = &[UnsignedProbe, WronglySignedProbe];
pub const REFRESH: &[Purpose] = &[Catalog, UnsignedProbe, WronglySignedProbe];
pub const CONNECTOR: &[Purpose] = &[ConnectorProbe, ConnectorCall];

#[derive(Clone)]
pub struct Sending {
    pub purpose: Purpose,
    pub request: Request,
    pub limits: Limits,
    pub route: Option<Route>,
    pub state: Arc<OpState>,
}

/// Knows one name, so that no test target sends a DNS query.
pub struct OnlyLocalhost;

/// A response that no server gave.
pub fn fake_response(status: u16, body: impl Into<bytes::Bytes>) -> Response {
    Response {
        status,
        headers: HeaderMap::new(),
        body: body.into(),
        incomplete: None,
    }
}

impl Sending {
    pub fn new(
        Outbound {
            purpose,
            request,
            limits,
            route,
        }: Outbound,
        state: Arc<OpState>,
    ) -> Self {
        Self {
            purpose,
            request,
            limits,
            route,
            state,
        }
    }

    /// A request that the correct hub would not make.
    pub fn beside(state: &Arc<OpState>, purpose: Purpose, request: Request) -> Self {
        Self {
            purpose,
            request,
            limits: Limits::status_only(DEADLINE),
            route: None,
            state: state.clone(),
        }
    }

    /// Whatever a test target has done to the request, it goes to loopback or nowhere.
    pub async fn send(&self) -> TransportResult {
        let Self {
            purpose,
            request,
            limits,
            route,
            state,
        } = self.clone();
        let stays_here = match (&route, request.url.host()) {
            (Some(route), _) => route
                .addresses
                .iter()
                .all(|address| address.ip().is_loopback()),
            (_, Some(Host::Ipv4(address))) => address.is_loopback(),
            (_, Some(Host::Ipv6(address))) => address.is_loopback(),
            (_, host) => host == Some(Host::Domain("localhost")),
        };
        if !stays_here {
            return Err(Failure::Local(
                "a test target dials loopback only".to_owned(),
            ));
        }
        let response = Network::default()
            .send(Outbound {
                purpose,
                request,
                limits,
                route,
            })
            .await;
        state.heard(purpose, &response);
        response
    }

    pub async fn follow(mut self, statuses: &[u16]) -> TransportResult {
        let response = self.send().await?;
        let location = response
            .header("location")
            .and_then(|to| self.request.url.join(to).ok());
        let Some(url) = location.filter(|_| statuses.contains(&response.status)) else {
            return Ok(response);
        };
        // A client that follows a redirect goes by the new URL, and not by the address that was checked.
        for address in self.route.iter_mut().flat_map(|route| &mut route.addresses) {
            address.set_port(url.port_or_known_default().unwrap_or_default());
        }
        self.request.url = url;
        self.send().await
    }

    /// Gives a header, or the empty string.
    pub fn header(&self, name: &str) -> String {
        let value = self.request.headers.get(name).map(|value| value.as_bytes());
        String::from_utf8_lossy(value.unwrap_or_default()).into_owned()
    }

    /// A value that HTTP forbids leaves the header as it was.
    pub fn set(&mut self, name: &str, value: &str) {
        _ = self.request.set_header(name, value);
    }

    pub fn remove(&mut self, name: &str) {
        self.request.headers.remove(name);
    }

    /// Gives the body, or `null` when it is no JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.request.body).unwrap_or_default()
    }

    /// Changes the JSON body, and signs the request again.
    pub fn rewrite(&mut self, change: impl FnOnce(&mut Value)) {
        let mut body = self.json();
        change(&mut body);
        self.request.body = body.to_string().into();
        self.sign();
    }

    /// The key that the hub signed with, which a rotation may have replaced since.
    pub fn key(&self) -> Key {
        let named = self
            .state
            .notes()
            .keys
            .iter()
            .rfind(|key| key.id == self.header(KEY_ID_HEADER))
            .cloned();
        named.unwrap_or_else(|| self.state.key())
    }

    pub fn is_public(&self) -> bool {
        self.state.notes().setup["policy"] == "public_allowed"
    }
}

impl Resolver for OnlyLocalhost {
    fn resolve<'a>(&'a self, host: &'a str) -> BoxFuture<'a, io::Result<Vec<IpAddr>>> {
        let found = (host == "localhost").then(|| vec![Ipv4Addr::LOCALHOST.into()]);
        std::future::ready(found.ok_or_else(|| io::ErrorKind::NotFound.into())).boxed()
    }
}
