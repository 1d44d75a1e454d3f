//! What a hub needs from the world: a transport, a resolver and a clock.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use futures_util::future::BoxFuture;
use hubspec_wire::{Failure, Limits, Request, Response, Trust};

/// Sends a request once, within its limits, and follows no redirect.
pub trait Transport: Send + Sync {
    /// Sends the request, and reads its response.
    fn send(&self, outbound: Outbound) -> BoxFuture<'_, Result<Response, Failure>>;
}

/// Looks up the host of a connector, before each request to it.
pub trait Resolver: Send + Sync {
    /// Gives every address of `host`.
    fn resolve<'a>(&'a self, host: &'a str) -> BoxFuture<'a, io::Result<Vec<IpAddr>>>;
}

/// Dates signatures and records, and measures rate limits. Any `Fn() -> Duration` is one.
pub trait Clock: Send + Sync {
    /// The time since the Unix epoch.
    fn now(&self) -> Duration;
}

/// A request that the hub wants sent.
#[derive(Clone, Debug)]
pub struct Outbound {
    /// Why the hub sends it.
    pub purpose: Purpose,
    /// The request, signed where it has to be.
    pub request: Request,
    /// The time and the size that its response may take.
    pub limits: Limits,
    /// Present for a connector. The request must then go by this route, with no look-up and no proxy.
    pub route: Option<Route>,
}

/// Why the hub sends a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The primary request of a refresh.
    Catalog,
    /// The request of a refresh that has no signature.
    UnsignedProbe,
    /// The request of a refresh that has a signature of zeros.
    WronglySignedProbe,
    /// A call for a subject who does not exist.
    AuthorizationProbe,
    /// A call of a provider's tool.
    ToolCall,
    /// The safe probe of a connector.
    ConnectorProbe,
    /// A call of an active connector.
    ConnectorCall,
    /// A job that has ended, on its way to its client.
    Callback,
    /// A held call, on its way to whoever approves it.
    ApprovalRequest,
}

/// The addresses that passed the address rule, and the certificates to trust there.
#[derive(Clone, Debug)]
pub struct Route {
    /// The only addresses that may be dialled.
    pub addresses: Vec<SocketAddr>,
    /// The root certificates for this connector.
    pub trust: Trust,
}

/// The default resolver: the operating system's.
#[derive(Clone, Copy, Debug)]
pub struct SystemResolver;

impl Resolver for SystemResolver {
    fn resolve<'a>(&'a self, host: &'a str) -> BoxFuture<'a, io::Result<Vec<IpAddr>>> {
        Box::pin(async move {
            Ok(tokio::net::lookup_host((host, 0))
                .await?
                .map(|found| found.ip())
                .collect())
        })
    }
}

impl<F: Fn() -> Duration + Send + Sync> Clock for F {
    fn now(&self) -> Duration {
        self()
    }
}
