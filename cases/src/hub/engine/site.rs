//! Where a case's provider or connector is served, and what arrived there.

use std::ops::Deref;
use std::pin::pin;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hubspec_contract::bailing::{authz, call};
use hubspec_mock::{Config, Mock, MockResponse, Mounted, RecordedRequest, Reply, Setup};
use hubspec_system::{locked, now};
use tokio::time::{Instant, timeout, timeout_at};

use super::context::Context;
use crate::Verdict;

pub const REDIRECTS: [u16; 5] = [301, 302, 303, 307, 308];
/// An adapter has 30 s for an op. No case keeps a hub waiting for longer than this.
pub const LONGEST_WAIT: Duration = Duration::from_secs(27);

/// A hub that gives up on a catalog sooner than this has not waited for its 10 s.
pub const EARLIEST_TIMEOUT: Duration = Duration::from_secs(9);

/// Where every redirect of a case leads, below its site.
const MOVED: &str = "/moved";

/// The server that a site is mounted on.
pub enum Host {
    Http,
    Https,
    /// A server for this site alone, whose connections can be counted and cut.
    Own(Config),
}

/// One case's own part of a mock. It dereferences to the mock's [`Mounted`] site.
pub struct MockSite {
    site: Mounted,
    pub port: u16,
    pub ca_pem: Option<String>,
    own: Mutex<Option<Mock>>,
    cut: AtomicBool,
}

impl Host {
    pub fn own_http() -> Self {
        Self::Own(Config::default())
    }

    pub fn own_https(hub: &Context) -> Self {
        Self::Own(hub.fixture().tls.clone())
    }
}

impl MockSite {
    pub async fn open(hub: &Context, host: Host, setup: Setup) -> Result<Self, Verdict> {
        let on = |mock: &Mock| Self {
            site: mock.mount(setup.clone()),
            port: mock.server().address().port(),
            ca_pem: mock.server().ca_pem().map(str::to_owned),
            own: Mutex::default(),
            cut: AtomicBool::new(false),
        };
        let site = match host {
            Host::Http => on(&hub.fixture().http),
            Host::Https => on(&hub.fixture().https),
            Host::Own(config) => {
                let mock = Mock::start(config, setup.clone())
                    .await
                    .map_err(cannot_start)?;
                let site = on(&mock);
                Self {
                    own: Mutex::new(Some(mock)),
                    ..site
                }
            }
        };
        hub.sites().push((*site.site).clone());
        Ok(site)
    }

    /// The latest requests, without the authorization probes that a hub may send at any time.
    pub fn recorded(&self) -> Vec<RecordedRequest> {
        let mut requests = self.requests();
        requests.retain(|recorded| !is_authz_probe(recorded));
        requests
    }

    /// The result of `op`, and the requests that arrived while it ran.
    pub async fn during<T>(
        &self,
        op: impl Future<Output = Result<T, Verdict>>,
    ) -> Result<(T, Vec<RecordedRequest>), Verdict> {
        let before = self.request_count();
        let result = op.await?;
        let mut requests = self.requests();
        let earlier = requests.len().saturating_sub(self.request_count() - before);
        requests.drain(..earlier);
        requests.retain(|recorded| !is_authz_probe(recorded));
        Ok((result, requests))
    }

    /// A redirect that stays on this site. [`is_redirected`] tells a request that followed it.
    pub fn redirect(&self, status: u16) -> Reply {
        MockResponse::json(status, "")
            .with_header("location", &(self.base_url() + MOVED))
            .into()
    }

    /// Checks that no request has followed a [`Self::redirect`].
    pub fn was_not_redirected(&self) -> Verdict {
        let mut followed = self.recorded();
        followed.retain(is_redirected);
        let actual = format!("{} there", count(&followed));
        Verdict::check(followed.is_empty(), "no request to the Location", actual)
    }

    /// The connections that a server of its own has accepted.
    pub fn connections(&self) -> usize {
        let own = locked(&self.own);
        own.as_ref().map_or(0, |mock| mock.server().connections())
    }

    /// Awaits `op`, and stops a server of its own once its latest request has waited for `cutoff`. A hub with
    /// no deadline thus gets a verdict, and its adapter is free for the next case.
    pub async fn with_cutoff<T>(&self, cutoff: Duration, op: impl Future<Output = T>) -> T {
        let mut op = pin!(op);
        let started_at = now();
        let watched = async {
            let mut left = cutoff;
            while !left.is_zero() {
                if let Ok(result) = timeout(left, &mut op).await {
                    return Some(result);
                }
                // A hub may take a while to start its job, and earlier requests are not those of `op`.
                let latest = self.recorded().pop().filter(|it| it.at >= started_at);
                left = latest.map_or(cutoff, |recorded| {
                    (recorded.at + cutoff).saturating_sub(now())
                });
            }
            None
        };
        if let Ok(Some(result)) = timeout_at(Instant::now() + LONGEST_WAIT, watched).await {
            return result;
        }
        *locked(&self.own) = None;
        self.cut.store(true, Ordering::Relaxed);
        op.await
    }

    /// Whether [`Self::with_cutoff`] stopped the server.
    pub fn is_cut(&self) -> bool {
        self.cut.load(Ordering::Relaxed)
    }
}

impl Deref for MockSite {
    type Target = Mounted;

    fn deref(&self) -> &Mounted {
        &self.site
    }
}

pub fn is_authz_probe(recorded: &RecordedRequest) -> bool {
    recorded.request.header(call::JOB_HEADER) == Some(authz::JOB)
}

pub fn is_redirected(recorded: &RecordedRequest) -> bool {
    recorded.request.path().ends_with(MOVED)
}

pub fn cannot_start(error: std::io::Error) -> Verdict {
    Verdict::error(format!("cannot start a mock: {error}"))
}

/// Counts requests in words, such as `no request` or `2 requests`.
pub fn count(requests: &[RecordedRequest]) -> String {
    match requests.len() {
        0 => "no request".to_owned(),
        1 => "1 request".to_owned(),
        many => format!("{many} requests"),
    }
}
