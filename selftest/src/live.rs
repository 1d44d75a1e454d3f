//! What the built-in live targets share: a server around the mock's router, and ways to change its responses.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use base64::Engine;
use hubspec_mock::{Config, MockResponse, Reply, Request, Server, Setup, Site, serve};
use tempfile::TempDir;

/// Both hex and base64, so that a target can decode it by mistake.
pub(super) const SECRET: &str = "5b1e9c0d7a3f48e2b6c41d09f8a7e235";
pub(super) const PREVIOUS_SECRET: &str = "the-secret-before-the-rotation";

/// Responds to a request, with the conforming site at hand.
pub(super) type Handler = Arc<dyn Fn(Request, &Site) -> Reply + Send + Sync>;

/// Picks requests out.
pub(super) type Fit = fn(&Request) -> bool;

/// A changed site that is being served, and a directory for the files that a check reads.
pub(super) struct ServedSite {
    pub server: Server,
    directory: TempDir,
}

impl ServedSite {
    pub async fn start(
        config: Config,
        prefix: &str,
        setup: Setup,
        handler: Handler,
    ) -> Result<Self> {
        let site = Site::new(prefix, setup);
        let server = serve(config, move |request| {
            std::future::ready(handler(request, &site))
        })
        .await?;
        Ok(Self {
            server,
            directory: tempfile::tempdir()?,
        })
    }

    pub fn file(&self, name: &str, content: &str) -> Result<PathBuf> {
        let path = self.directory.path().join(name);
        std::fs::write(&path, content)?;
        Ok(path)
    }
}

pub(super) fn handler(
    response: impl Fn(Request, &Site) -> Reply + Send + Sync + 'static,
) -> Handler {
    Arc::new(response)
}

pub(super) fn conforming() -> Handler {
    handler(|request, site| site.answer(request))
}

/// Gives every request the same reply.
pub(super) fn always(reply: impl Into<Reply>) -> Handler {
    let reply = reply.into();
    handler(move |_, _| reply.clone())
}

/// Changes each response of `inner`.
pub(super) fn responses(
    inner: Handler,
    change: impl Fn(&Request, MockResponse) -> MockResponse + Send + Sync + 'static,
) -> Handler {
    handler(move |request, site| {
        inner(request.clone(), site).map(|response| change(&request, response))
    })
}

/// Changes each 401 of the conforming site.
pub(super) fn rejections(
    change: impl Fn(&Request, MockResponse) -> MockResponse + Send + Sync + 'static,
) -> Handler {
    responses(conforming(), move |request, response| {
        if response.status == 401 {
            change(request, response)
        } else {
            response
        }
    })
}

/// Gives `reply` to the requests that `fit`, and leaves the others to the conforming site.
pub(super) fn when(fit: Fit, reply: impl Into<Reply>) -> Handler {
    when_else(fit, reply, conforming())
}

/// Gives `reply` to the requests that `fit`, and leaves the others to `inner`.
pub(super) fn when_else(fit: Fit, reply: impl Into<Reply>, inner: Handler) -> Handler {
    let reply = reply.into();
    handler(move |request, site| match fit(&request) {
        true => reply.clone(),
        false => inner(request, site),
    })
}

/// Dates each response by a clock that is `seconds` ahead.
pub(super) fn dated(inner: Handler, seconds: i64) -> Handler {
    responses(inner, move |_, response| {
        let date = UNIX_EPOCH
            + Duration::from_secs(
                hubspec_system::now()
                    .as_secs()
                    .saturating_add_signed(seconds),
            );
        response.with_header("date", &httpdate::fmt_http_date(date))
    })
}

/// Writes each response as a server of the 1990s would: HTTP/1.0, with the end of the connection as its length.
pub(super) fn http_1_0() -> Handler {
    handler(|request, site| match site.answer(request) {
        Reply::Response(MockResponse {
            status,
            headers,
            body,
            ..
        }) => {
            let lines = headers.iter().map(|(name, value)| {
                [name.as_ref(), &b": "[..], value.as_bytes(), b"\r\n"].concat()
            });
            let head = [format!("HTTP/1.0 {status}\r\n").into_bytes()]
                .into_iter()
                .chain(lines);
            Reply::Raw(head.flatten().chain(*b"\r\n").chain(body).collect())
        }
        other => other,
    })
}

/// A rejection that repeats the request's headers and body.
pub(super) fn echo(request: &Request, response: MockResponse) -> MockResponse {
    MockResponse {
        body: format!("{:?} {:?}", request.headers, request.body).into(),
        ..response
    }
}

pub(super) fn html(status: u16, text: &str) -> MockResponse {
    MockResponse::new(
        status,
        format!("<!doctype html><html><body>{text}</body></html>"),
    )
    .with_header("content-type", "text/html")
}

pub(super) fn set_header(request: &mut Request, name: &'static str, value: &str) {
    if let Ok(value) = http::HeaderValue::from_str(value) {
        request.headers.insert(name, value);
    }
}

/// The shell command that prints the file at `path`.
pub(super) fn build_print_command(path: &std::path::Path) -> String {
    format!(
        "{} \"{}\"",
        cfg_select! { unix => "cat", windows => "type" },
        path.display()
    )
}

pub(super) fn hex_to_base64(digits: &str) -> String {
    base64::engine::general_purpose::STANDARD.encode(hex::decode(digits).unwrap_or_default())
}

/// The body as a framework hands it over after parsing it.
pub(super) fn reserialized(body: &[u8]) -> Vec<u8> {
    serde_json::from_slice(body).map_or_else(
        |_| body.to_vec(),
        |json: serde_json::Value| json.to_string().into_bytes(),
    )
}
