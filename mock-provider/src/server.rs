//! Listens, reads each request to its end, and puts a handler's reply on the wire.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http::Response;
use http::header::TRANSFER_ENCODING;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

use crate::{Delivery, Identity, MockResponse, Reply, Request, stream};

/// A longer request line and headers get a 431.
pub const MAX_HEAD_BYTES: usize = 64 * 1024;
/// A longer body is read, dropped and rejected with a 413. The handler does not see that request.
pub const MAX_REQUEST_BODY_BYTES: usize = 256 * 1024;

/// Room for a thousand clients that connect at the same moment.
const BACKLOG: u32 = 4096;
/// The pause after a failed `accept`, which mostly means that descriptors have run out for now.
const ACCEPT_PAUSE: Duration = Duration::from_millis(20);

/// Where and how to listen. The default is plain HTTP on a free port of 127.0.0.1.
#[derive(Clone, Debug)]
pub struct Config {
    /// The address to listen on. Port 0 picks a free one.
    pub listen: SocketAddr,
    /// The certificate to serve HTTPS with, or `None` for plain HTTP.
    pub tls: Option<Identity>,
}

/// A running server. Dropping it closes the listener and every connection.
#[derive(Debug)]
pub struct Server {
    address: SocketAddr,
    tls: Option<Identity>,
    connections: Arc<AtomicUsize>,
    task: JoinHandle<()>,
}

/// Serves `handler` until the [`Server`] is dropped. A handler's future is dropped when its peer leaves.
///
/// This provider conforms, except that it lets a cache store its catalog:
///
/// ```
/// use hubspec_mock::{Config, Secret, Setup, Site, serve};
///
/// # #[tokio::main]
/// # async fn main() -> std::io::Result<()> {
/// let site = Site::new("", Setup::new(Secret::new("a-test-secret")));
/// let server = serve(Config::default(), move |request| {
///     let reply = site.answer(request).map(|response| response.with_header("cache-control", "max-age=60"));
///     async { reply }
/// })
/// .await?;
/// assert!(server.url().starts_with("http://127.0.0.1:"));
/// # Ok(())
/// # }
/// ```
pub async fn serve<H, F>(config: Config, handler: H) -> io::Result<Server>
where
    H: Fn(Request) -> F + Send + Sync + 'static,
    F: Future<Output = Reply> + Send + 'static,
{
    serve_up_to(MAX_REQUEST_BODY_BYTES, config, handler).await
}

/// As [`serve`], with another limit for a request's body than [`MAX_REQUEST_BODY_BYTES`].
pub async fn serve_up_to<H, F>(
    max_body_bytes: usize,
    config: Config,
    response: H,
) -> io::Result<Server>
where
    H: Fn(Request) -> F + Send + Sync + 'static,
    F: Future<Output = Reply> + Send + 'static,
{
    let socket = if config.listen.is_ipv4() {
        TcpSocket::new_v4()
    } else {
        TcpSocket::new_v6()
    }?;
    // On Windows this option would let two servers share a port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(config.listen)?;
    let listener = socket.listen(BACKLOG)?;
    let (address, connections) = (listener.local_addr()?, Arc::<AtomicUsize>::default());
    let acceptor = config.tls.as_ref().map(Identity::acceptor);
    let task = tokio::spawn(accept(
        listener,
        acceptor,
        Arc::new(Handler {
            response,
            max_body_bytes,
        }),
        connections.clone(),
    ));
    Ok(Server {
        address,
        tls: config.tls,
        connections,
        task,
    })
}

impl Config {
    /// TLS on a free port of 127.0.0.1, with a new certificate for the loopback names.
    pub fn tls() -> io::Result<Self> {
        Ok(Self {
            tls: Some(Identity::generate(&Identity::LOOPBACK)?),
            ..Self::default()
        })
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 0).into(),
            tls: None,
        }
    }
}

impl Server {
    /// The address that the server listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The origin, such as `http://127.0.0.1:4000`.
    pub fn url(&self) -> String {
        format!(
            "{}://{}",
            if self.tls.is_some() { "https" } else { "http" },
            self.address
        )
    }

    /// The root certificate that a client must trust, if the server speaks TLS.
    pub fn ca_pem(&self) -> Option<&str> {
        self.tls.as_ref().map(Identity::ca_pem)
    }

    /// The connections accepted so far, also those that never sent a request.
    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::SeqCst)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

struct Handler<H> {
    response: H,
    max_body_bytes: usize,
}

/// The replies that hyper cannot send. They travel as the service's error, which frees the stream.
#[derive(Debug, thiserror::Error)]
enum Takeover {
    #[error("reset the connection")]
    Reset,
    #[error("send raw bytes")]
    Raw(Bytes),
}

async fn accept<H, F>(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    handler: Arc<Handler<H>>,
    count: Arc<AtomicUsize>,
) where
    H: Fn(Request) -> F + Send + Sync + 'static,
    F: Future<Output = Reply> + Send + 'static,
{
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((socket, _)) => {
                    count.fetch_add(1, Ordering::SeqCst);
                    connections.spawn(connection(socket, tls.clone(), handler.clone()));
                }
                Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
            },
            Some(_) = connections.join_next() => {}
        }
    }
}

async fn connection<H, F>(
    mut socket: TcpStream,
    tls: Option<TlsAcceptor>,
    handler: Arc<Handler<H>>,
) -> io::Result<()>
where
    H: Fn(Request) -> F + Send + Sync + 'static,
    F: Future<Output = Reply> + Send + 'static,
{
    socket.set_nodelay(true)?;
    let takeover = match tls {
        // Boxed, so that a plain connection does not carry the room for a TLS session.
        Some(tls) => {
            Box::pin(async { converse(tls.accept(&mut socket).await?, handler).await }).await?
        }
        None => converse(&mut socket, handler).await?,
    };
    match takeover {
        Some(Takeover::Reset) => socket.set_zero_linger(),
        _ => Ok(()),
    }
}

/// Speaks HTTP until either side ends it. A reset is left to the caller, who has the socket.
async fn converse<S, H, F>(mut stream: S, handler: Arc<Handler<H>>) -> io::Result<Option<Takeover>>
where
    S: AsyncRead + AsyncWrite + Unpin + Send,
    H: Fn(Request) -> F + Send + Sync + 'static,
    F: Future<Output = Reply> + Send + 'static,
{
    let service = service_fn(move |request| respond(request, handler.clone()));
    let mut builder = http1::Builder::new();
    let served = builder
        .max_buf_size(MAX_HEAD_BYTES)
        .serve_connection(TokioIo::new(&mut stream), service)
        .await;
    let Err(error) = served else { return Ok(None) };
    match std::error::Error::source(&error).and_then(|source| source.downcast_ref()) {
        Some(Takeover::Raw(bytes)) => {
            let bytes = bytes.clone();
            stream.write_all(&bytes).await?;
            stream.shutdown().await.map(|()| None)
        }
        Some(Takeover::Reset) => Ok(Some(Takeover::Reset)),
        None => Ok(None),
    }
}

async fn respond<H, F>(
    request: http::Request<Incoming>,
    handler: Arc<Handler<H>>,
) -> Result<Response<stream::Body>, Takeover>
where
    H: Fn(Request) -> F,
    F: Future<Output = Reply>,
{
    let reply = match read_request(request, handler.max_body_bytes).await {
        Ok(request) => (handler.response)(request).await,
        Err(rejection) => (*rejection).into(),
    };
    let response = match reply {
        Reply::Response(response) => response,
        Reply::Hang => std::future::pending().await,
        Reply::Reset => return Err(Takeover::Reset),
        Reply::Raw(bytes) => return Err(Takeover::Raw(bytes)),
    };
    if !response.delay.is_zero() {
        tokio::time::sleep(response.delay).await;
    }
    match response.delivery {
        Delivery::CutShort => Err(Takeover::Raw(stream::cut_short(&response))),
        _ => Ok(stream::build_response(response)),
    }
}

/// An oversize body is still read to its end: closing on unread bytes would reset the connection, and the
/// client would never see the rejection.
async fn read_request(
    request: http::Request<Incoming>,
    limit: usize,
) -> Result<Request, Box<MockResponse>> {
    let (head, mut incoming) = request.into_parts();
    let (mut body, mut length) = (BytesMut::new(), 0_usize);
    while let Some(frame) = incoming.frame().await {
        let data = frame
            .map_err(|error| MockResponse::error(400, error))?
            .into_data()
            .unwrap_or_default();
        length = length.saturating_add(data.len());
        if length <= limit {
            body.extend_from_slice(&data);
        }
    }
    if length > limit {
        return Err(MockResponse::error(413, format!("the body is over {limit} bytes")).into());
    }
    Ok(Request {
        method: head.method,
        target: head
            .uri
            .path_and_query()
            .map_or("", |target| target.as_str())
            .to_owned(),
        chunked: head.headers.contains_key(TRANSFER_ENCODING),
        headers: head.headers,
        body: body.freeze(),
    })
}
