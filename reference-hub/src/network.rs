//! The default transport: pooled connections to providers and receivers, and a pinned one for each connector request.

use std::error::Error as _;
use std::time::Duration;

use futures_util::future::BoxFuture;
use http::header::{ACCEPT_ENCODING, CONTENT_LENGTH};
use http::{HeaderMap, HeaderValue};
use hubspec_wire::{
    Client, Failure, Limits, MAX_HEADERS, Request, Response, Trust, is_loopback, read_response,
};
use tokio::time::{Instant, timeout_at};
use url::Url;

use crate::{Error, Outbound, Route, Transport};

/// A request is never sent twice, so it must not meet a connection that the server is closing. The shortest
/// keep-alive time of the common servers is Gunicorn's 2 s.
const IDLE_TIMEOUT: Duration = Duration::from_millis(1500);

/// The default transport: real sockets. Clones share one pool of connections.
#[derive(Clone, Debug)]
pub struct Network {
    pool: reqwest::Client,
}

impl Network {
    /// A transport whose requests to providers and receivers trust `trust`, and go through `proxy` if there is one.
    ///
    /// No proxy variable is read. Loopback and connectors never use the proxy.
    pub fn new(trust: &Trust, proxy: Option<Url>) -> Result<Self, Error> {
        let codings = HeaderValue::from_static("gzip, deflate, br");
        let mut builder = reqwest::Client::builder()
            .tls_backend_preconfigured(trust.client_config())
            .user_agent(concat!("hubspec/", env!("CARGO_PKG_VERSION")))
            .default_headers(HeaderMap::from_iter([(ACCEPT_ENCODING, codings)]))
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .no_proxy()
            // Another crate of the product may turn these features on. `read_response` inflates within the limit.
            .no_gzip()
            .no_deflate()
            .no_brotli()
            .no_zstd()
            .http1_max_headers(MAX_HEADERS)
            .http1_allow_obsolete_multiline_headers_in_responses(true)
            .pool_idle_timeout(IDLE_TIMEOUT);
        if let Some(proxy) = proxy {
            // reqwest would go around a proxy whose URL it cannot use.
            if !matches!(proxy.scheme(), "http" | "https") {
                return Err(Error::configuration("the proxy is not http: or https:"));
            }
            let choose = move |url: &Url| (!is_loopback(url)).then(|| proxy.clone());
            builder = builder.proxy(reqwest::Proxy::custom(choose));
        }
        let pool = builder.build().map_err(Error::configuration)?;
        Ok(Self { pool })
    }

    async fn send_pooled(&self, request: Request, limits: Limits) -> Result<Response, Failure> {
        let deadline = Instant::now() + limits.deadline;
        let mut headers = request.headers;
        if !request.method.is_safe() {
            // hyper leaves out a length of zero, and some servers respond to that with 411.
            headers.insert(CONTENT_LENGTH, request.body.len().into());
        }
        let sending = self
            .pool
            .request(request.method, request.url)
            .headers(headers)
            .body(request.body)
            .send();
        let response = timeout_at(deadline, sending)
            .await
            .map_err(|_| Failure::Timeout)?
            .map_err(failure)?;
        Ok(read_response(http::Response::from(response), limits, deadline).await)
    }
}

impl Default for Network {
    /// The system's root certificates, and no proxy.
    fn default() -> Self {
        Self::new(&Trust::default(), None).expect("only a proxy can be rejected")
    }
}

impl Transport for Network {
    fn send(&self, outbound: Outbound) -> BoxFuture<'_, Result<Response, Failure>> {
        match outbound.route {
            None => Box::pin(self.send_pooled(outbound.request, outbound.limits)),
            Some(route) => Box::pin(send_pinned(outbound.request, outbound.limits, route)),
        }
    }
}

/// A pool could reuse a connection to an address that has not passed the address rule this time.
async fn send_pinned(request: Request, limits: Limits, route: Route) -> Result<Response, Failure> {
    let host = request.url.host_str().unwrap_or_default();
    let pin = |client: Client, address| client.pinning(host, address);
    let client = route
        .addresses
        .into_iter()
        .fold(Client::new(route.trust), pin);
    client.send(&request, limits).await
}

/// Names the innermost cause. reqwest's own message holds the URL, whose query may be private.
fn failure(error: reqwest::Error) -> Failure {
    let error = error.without_url();
    let innermost = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    let cause = innermost.map_or_else(|| error.to_string(), ToString::to_string);
    if error.is_builder() {
        Failure::Local(cause)
    } else if error.is_connect() {
        Failure::Unreachable(cause)
    } else {
        Failure::Broken(cause)
    }
}
