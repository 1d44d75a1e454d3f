//! Polls a live target until it responds.

use std::time::Duration;

use http::Method;
use hubspec_reports::redact_url;
use hubspec_wire::{Client, Failure, Limits, Request};
use tokio::time::{Instant, sleep, timeout};

use crate::Session;
use crate::live::{self, LiveSettings};

/// How long a server that hubspec started has to come up, unless `--wait` says otherwise.
const DEFAULT_WAIT: Duration = Duration::from_secs(60);
/// Timeout of one poll. A development server compiles a route at its first request.
const POLL_TIMEOUT: Duration = Duration::from_secs(10);
/// The pause between two polls is a tenth of the wait so far, within these bounds.
const PAUSES: (Duration, Duration) = (Duration::from_millis(20), Duration::from_secs(1));
/// The statuses with which a gateway says that the server behind it is not there.
const GATEWAY_ERRORS: std::ops::RangeInclusive<u16> = 502..=504;

/// A live target, as far as it takes to see whether it is up.
pub(crate) struct Awaited {
    client: Client,
    /// An unsigned GET of the address that the user named, which never reaches a tool.
    request: Request,
    pub start: Option<String>,
    pub wait: Duration,
    /// The minimum interval between two requests, under `--rate`.
    spacing: Duration,
}

impl Awaited {
    /// `None` when the user asked for no start and no wait, or when the target has no address that can be used.
    pub(crate) fn new(live: &LiveSettings, address: &str, session: &Session) -> Option<Self> {
        let start = session
            .startup
            .start
            .as_ref()
            .or(live.startup.start.as_ref());
        let wait = session.startup.wait.or(live.startup.wait);
        let wait = wait.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let wait = wait.or(start.and(Some(DEFAULT_WAIT)))?;
        let url = live::url(address, "the address", session).ok()?;
        // The server may print its secret before any check has read and concealed it.
        _ = live.secret(session);
        let mut request = Request::new(Method::GET, url);
        request.headers = live.headers(session).ok()?;
        Some(Self {
            client: live.client().ok()?,
            request,
            start: start.cloned(),
            spacing: live.spacing().unwrap_or_default(),
            wait,
        })
    }

    /// Waits for a server that someone else starts. If it stays down, its check then says that it is unreachable.
    pub(crate) async fn wait_unless_started(&self) {
        if self.start.is_none() {
            self.comes_up().await;
        }
    }

    pub(crate) async fn comes_up(&self) -> bool {
        let began = Instant::now();
        let polling = async {
            while !self.is_up(POLL_TIMEOUT).await {
                sleep((began.elapsed() / 10).clamp(PAUSES.0, PAUSES.1)).await;
            }
        };
        timeout(self.wait, polling).await.is_ok()
    }

    /// An open port is not enough: a gateway, or the port that Docker publishes, is open before the server is.
    pub(crate) async fn is_up(&self, deadline: Duration) -> bool {
        let reply = self
            .client
            .send(&self.request, Limits::status_only(deadline))
            .await;
        if reply.is_ok() {
            sleep(self.spacing).await;
        }
        match reply {
            Ok(response) => !GATEWAY_ERRORS.contains(&response.status),
            // Waiting does not fix a certificate, and the check explains what is wrong with it.
            Err(failure) => matches!(failure, Failure::Tls(why) if !why.contains("hung up")),
        }
    }

    pub(crate) fn get_redacted_url(&self) -> String {
        redact_url(self.request.url.as_str())
    }
}
