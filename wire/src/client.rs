//! Sends one request, and reads its response.

use std::net::SocketAddr;
use std::sync::Arc;

use http::Method;
use hyper_util::client::proxy::matcher::Matcher;
use tokio::time::{Instant, timeout_at};
use tokio_util::io::InspectReader;
use url::{Host, Url};

use crate::connection::Connection;
use crate::dial::{Dialer, Stream};
use crate::outgoing::outgoing;
use crate::pool::Pool;
use crate::{Failure, Limits, MAX_HEAD_BYTES, Request, Response, Trust};

/// Sends requests. By default it trusts the system's roots and uses no proxy.
#[derive(Clone, Debug, Default)]
pub struct Client {
    dialer: Dialer,
    pool: Arc<Pool>,
}

impl Client {
    /// A client that trusts these certificates.
    pub fn new(trust: Trust) -> Self {
        let dialer = Dialer {
            trust,
            pinned: Vec::new(),
            proxies: None,
        };
        Self {
            dialer,
            pool: Arc::default(),
        }
    }

    /// Dials `address` for `host` on that port, with no look-up and no proxy. Several are tried in order.
    pub fn pinning(mut self, host: &str, address: SocketAddr) -> Self {
        // A URL holds a Unicode name as Punycode.
        let host = Host::parse(host).map_or_else(|_| host.to_owned(), |host| host.to_string());
        self.dialer.pinned.push((host, address));
        self
    }

    /// Whether [`Self::pinning`] gave an address for this URL.
    pub fn is_pinned(&self, url: &Url) -> bool {
        !self.dialer.pinned(url).is_empty()
    }

    /// Honours `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY`, except for loopback.
    pub fn with_proxies_from_env(mut self) -> Self {
        self.dialer.proxies = Some(Matcher::from_env().into());
        self
    }

    /// Sends the request, and reads its response within `limits`.
    pub async fn send(&self, request: &Request, limits: Limits) -> Result<Response, Failure> {
        let deadline = Instant::now() + limits.deadline;
        if let Some(kept) = shares(request)
            .then(|| self.pool.take(&request.url))
            .flatten()
        {
            match self.exchange(kept, request, limits, deadline).await {
                Err(Failure::Broken(_)) => {}
                response => return response,
            }
        }
        let connection = Connection::over(
            self.open(request, deadline).await?,
            request.has_title_case_headers,
        )
        .await?;
        self.exchange(connection, request, limits, deadline).await
    }

    /// Like [`Self::send`], and also gives the first bytes of the response as they arrived, before any parser.
    pub async fn send_and_record(
        &self,
        request: &Request,
        limits: Limits,
    ) -> (Result<Response, Failure>, Vec<u8>) {
        let deadline = Instant::now() + limits.deadline;
        let (sender, arrived) = std::sync::mpsc::channel();
        let mut capacity = MAX_HEAD_BYTES;
        let record = move |bytes: &[u8]| {
            let kept = &bytes[..bytes.len().min(capacity)];
            capacity -= kept.len();
            _ = sender.send(kept.to_vec());
        };
        let response = async {
            let stream = InspectReader::new(self.open(request, deadline).await?, record);
            let connection =
                Connection::over(Box::new(stream), request.has_title_case_headers).await?;
            self.exchange(connection, request, limits, deadline).await
        };
        (response.await, arrived.try_iter().flatten().collect())
    }

    async fn open(&self, request: &Request, deadline: Instant) -> Result<Box<dyn Stream>, Failure> {
        let proxy = self.dialer.proxy_for(&request.url);
        let opening = self.dialer.open(&request.url, proxy.as_ref());
        let opened = timeout_at(deadline, self.pool.reserve_capacity(opening)).await;
        opened.map_err(|_| Failure::Timeout)?
    }

    async fn exchange(
        &self,
        connection: Connection,
        request: &Request,
        limits: Limits,
        deadline: Instant,
    ) -> Result<Response, Failure> {
        let proxy = self.dialer.proxy_for(&request.url);
        let forwarder = proxy.filter(|_| request.url.scheme() == "http");
        let outgoing = outgoing(request, forwarder.as_ref(), shares(request))?;
        let (response, reusable) = connection.exchange(outgoing, limits, deadline).await;
        if let Some(connection) = reusable.filter(|_| shares(request)) {
            self.pool.keep(&request.url, connection);
        }
        match response {
            Ok(Response { status: 407, .. }) if forwarder.is_some() => Err(Failure::Local(
                "the proxy responded with 407: give its user name and password in HTTP_PROXY"
                    .to_owned(),
            )),
            response => response,
        }
    }
}

/// A server may reject a request without reading its body, which would then spoil the next request. A plain
/// connection is cheap, and the servers that take one often give each a whole worker.
fn shares(request: &Request) -> bool {
    request.may_share_connection
        && !request.has_title_case_headers
        && request.method == Method::GET
        && request.body.is_empty()
        && request.url.scheme() == "https"
}
