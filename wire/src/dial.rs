//! Opens a stream to a URL's host: directly, at a pinned address, or through a proxy.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::select_ok;
use http::header;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use url::{Host, Url};

use crate::{Failure, Trust, is_loopback};

/// How long one address has before the next is tried beside it (RFC 8305).
const NEXT_ADDRESS_DELAY: Duration = Duration::from_millis(250);

#[derive(Clone, Debug, Default)]
pub(crate) struct Dialer {
    pub trust: Trust,
    /// Each host as a parsed URL spells it, with the address to dial for it.
    pub pinned: Vec<(String, SocketAddr)>,
    pub proxies: Option<Arc<Matcher>>,
}

pub(crate) trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<S: AsyncRead + AsyncWrite + Unpin + Send> Stream for S {}

impl Dialer {
    pub fn pinned(&self, url: &Url) -> Vec<SocketAddr> {
        let requested = (url.host_str(), url.port_or_known_default());
        let matching = self
            .pinned
            .iter()
            .filter(|(host, address)| (Some(&**host), Some(address.port())) == requested);
        matching.map(|(_, address)| *address).collect()
    }

    pub fn proxy_for(&self, url: &Url) -> Option<Intercept> {
        let proxies = self
            .proxies
            .as_ref()
            .filter(|_| !is_loopback(url) && self.pinned(url).is_empty())?;
        proxies.intercept(&url.origin().ascii_serialization().parse().ok()?)
    }

    pub async fn open(
        &self,
        url: &Url,
        proxy: Option<&Intercept>,
    ) -> Result<Box<dyn Stream>, Failure> {
        let Some(proxy) = proxy else {
            return self.secured(Box::new(self.dial(url).await?), url).await;
        };
        let via = Url::parse(&proxy.uri().to_string())
            .map_err(|error| Failure::Local(format!("proxy: {error}")))?;
        let unusable = |failure: Failure| {
            Failure::Local(format!("the proxy {via} cannot be used ({failure})"))
        };
        let stream = self
            .secured(Box::new(self.dial(&via).await.map_err(unusable)?), &via)
            .await
            .map_err(unusable)?;
        match url.scheme() {
            "http" => Ok(stream),
            _ => self.secured(tunnel(stream, url, proxy).await?, url).await,
        }
    }

    async fn secured(
        &self,
        stream: Box<dyn Stream>,
        url: &Url,
    ) -> Result<Box<dyn Stream>, Failure> {
        Ok(if url.scheme() == "https" {
            Box::new(self.trust.secure(stream, url).await?)
        } else {
            stream
        })
    }

    async fn dial(&self, url: &Url) -> Result<TcpStream, Failure> {
        let (Some(host), Some(port), "http" | "https") =
            (url.host(), url.port_or_known_default(), url.scheme())
        else {
            return Err(Failure::Local(format!(
                "{}: is not http: or https:",
                url.scheme()
            )));
        };
        let addresses = match (self.pinned(url), host) {
            (pinned, _) if !pinned.is_empty() => pinned,
            (_, Host::Domain(name)) => tokio::net::lookup_host((name, port))
                .await
                .map_err(dial_failure)?
                .collect(),
            (_, Host::Ipv4(address)) => vec![(IpAddr::from(address), port).into()],
            (_, Host::Ipv6(address)) => vec![(IpAddr::from(address), port).into()],
        };
        let stream = connect_any(&addresses).await.map_err(dial_failure)?;
        stream.set_nodelay(true).map_err(Failure::broken)?;
        Ok(stream)
    }
}

/// Tries the addresses in order. One that is silent does not keep the next from being tried.
async fn connect_any(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let mut failure = io::Error::other("the name has no address");
    let mut pending = Vec::new();
    for address in addresses {
        pending.push(Box::pin(TcpStream::connect(address)));
        match tokio::time::timeout(NEXT_ADDRESS_DELAY, select_ok(pending.iter_mut())).await {
            Ok(Ok((stream, _))) => return Ok(stream),
            Ok(Err(error)) => (failure, pending) = (error, Vec::new()),
            Err(_) => {}
        }
    }
    if pending.is_empty() {
        Err(failure)
    } else {
        Ok(select_ok(pending).await?.0)
    }
}

fn dial_failure(error: io::Error) -> Failure {
    /// `ENFILE` and `EMFILE`, which have no `ErrorKind`.
    const OUT_OF_DESCRIPTORS: [i32; 2] = [23, 24];
    match error.raw_os_error() {
        Some(code) if cfg!(unix) && OUT_OF_DESCRIPTORS.contains(&code) => {
            Failure::Local(error.to_string())
        }
        _ => Failure::Unreachable(error.to_string()),
    }
}

async fn tunnel(
    stream: Box<dyn Stream>,
    url: &Url,
    proxy: &Intercept,
) -> Result<Box<dyn Stream>, Failure> {
    let authority = format!(
        "{}:{}",
        url.host_str().unwrap_or_default(),
        url.port_or_known_default().unwrap_or(443)
    );
    let mut connect = http::Request::connect(&authority).header(header::HOST, &authority);
    if let Some(credentials) = proxy.basic_auth() {
        connect = connect.header(header::PROXY_AUTHORIZATION, credentials);
    }
    let connect = connect
        .body(Full::<Bytes>::default())
        .map_err(|error| Failure::Local(error.to_string()))?;
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream))
        .await
        .map_err(Failure::broken)?;
    tokio::spawn(connection.with_upgrades());
    let response: http::Response<Incoming> = sender
        .send_request(connect)
        .await
        .map_err(Failure::broken)?;
    if !response.status().is_success() {
        let reason = format!("the proxy responded with {} to CONNECT", response.status());
        // A 5xx reports on the host behind the proxy. Any other response is the proxy's own rejection.
        return Err(match response.status().is_server_error() {
            true => Failure::Unreachable(reason),
            false => Failure::Local(reason),
        });
    }
    Ok(Box::new(TokioIo::new(
        hyper::upgrade::on(response)
            .await
            .map_err(Failure::broken)?,
    )))
}
