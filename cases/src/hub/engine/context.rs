//! The mocks that a suite shares, and one case's view of them and of the hub.

use std::collections::HashMap;
use std::io;
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard};

use hubspec_contract::Secret;
use hubspec_mock::{Config, Mock, RecordedRequest, Setup, Site};
use hubspec_reports::{Exchange, Message, Outcome};
use hubspec_system::{locked, random_hex};
use tokio::sync::OnceCell;

use super::cleanup::Cleanup;
use crate::ops::{Driver, Implementation};
use crate::{CheckResult, Verdict, evidence};

/// The most requests of one site that a verdict shows. The latest are shown.
const MAX_DISPLAYED_REQUESTS: usize = 6;

/// What the cases of one suite share. Its mocks listen on loopback until it is dropped.
pub struct Fixture {
    pub(super) http: Mock,
    pub(super) https: Mock,
    pub(super) tls: Config,
    /// A provider's secret, and another.
    pub(crate) provider_secrets: [Secret; 2],
    /// A connector's first secret, and those that it is rotated to. They are not the providers', which a hub
    /// need not encrypt.
    pub(crate) connector_secrets: [Secret; 3],
    /// The secrets that the hub has made itself, such as its clients' tokens.
    redacted: Mutex<Vec<Secret>>,
    /// Held during a call of a tool with a rate limit. Two at once can deadlock in BailingHub's database.
    pub(super) rate_limited_call: tokio::sync::Mutex<()>,
    controls: Mutex<HashMap<String, Arc<OnceCell<Verdict>>>>,
}

/// One case's hub. It dereferences to the [`Driver`] that performs its ops.
#[derive(Clone)]
pub struct Context(Arc<Inner>);

struct Inner {
    fixture: Arc<Fixture>,
    implementation: Arc<dyn Implementation>,
    driver: Driver,
    sites: Mutex<Vec<Site>>,
    cleanup: Arc<Mutex<Cleanup>>,
}

impl Fixture {
    /// Starts the mocks, and draws the secrets.
    pub async fn start() -> io::Result<Arc<Self>> {
        let secret = || Secret::new(random_hex());
        let tls = Config::tls()?;
        Ok(Arc::new(Self {
            http: Mock::start(Config::default(), Setup::new(secret())).await?,
            https: Mock::start(tls.clone(), Setup::new(secret())).await?,
            tls,
            provider_secrets: [secret(), secret()],
            connector_secrets: [secret(), secret(), secret()],
            redacted: Mutex::default(),
            rate_limited_call: Default::default(),
            controls: Mutex::default(),
        }))
    }

    /// The secrets that the hub was given, or has made so far. They appear in evidence, so a report must
    /// remove them.
    pub fn secrets(&self) -> Vec<Secret> {
        let made = locked(&self.redacted);
        [&self.provider_secrets[..], &self.connector_secrets, &made].concat()
    }

    /// The secrets that the hub is given, each with its name for a [`hubspec_reports::SecretFinder`].
    pub(crate) fn given_secrets(&self) -> impl Iterator<Item = (&str, &str)> {
        let secrets = self.provider_secrets.iter().chain(&self.connector_secrets);
        secrets.map(|secret| ("the secret", secret.expose()))
    }

    /// Keeps a secret that the hub has made out of the report.
    pub fn redact(&self, secret: Secret) {
        locked(&self.redacted).push(secret);
    }

    /// Gives the one place where the control `id` keeps its verdict.
    pub(super) fn shared_verdict(&self, id: String) -> Arc<OnceCell<Verdict>> {
        locked(&self.controls).entry(id).or_default().clone()
    }
}

impl Context {
    /// Makes the context of one case.
    pub fn new(fixture: Arc<Fixture>, implementation: Arc<dyn Implementation>) -> Self {
        Self::with_cleanup(fixture, implementation, Arc::default())
    }

    fn with_cleanup(
        fixture: Arc<Fixture>,
        implementation: Arc<dyn Implementation>,
        cleanup: Arc<Mutex<Cleanup>>,
    ) -> Self {
        Self(Arc::new(Inner {
            fixture,
            driver: Driver::new(implementation.clone()),
            implementation,
            sites: Mutex::default(),
            cleanup,
        }))
    }

    pub(crate) fn fixture(&self) -> &Fixture {
        &self.0.fixture
    }

    /// Gives a context on the same hub, whose ops and sites are no evidence of this case.
    pub(crate) fn with_new_record(&self) -> Self {
        let Inner {
            fixture,
            implementation,
            cleanup,
            ..
        } = &*self.0;
        Self::with_cleanup(fixture.clone(), implementation.clone(), cleanup.clone())
    }

    pub(super) fn new_provider_name(&self) -> String {
        let name = new_name("p");
        self.lock_cleanup().providers.push(name.clone());
        name
    }

    pub(crate) fn lock_cleanup(&self) -> MutexGuard<'_, Cleanup> {
        locked(&self.0.cleanup)
    }

    /// Removes what a case that has its verdict has left in the hub.
    pub(super) async fn clean_up(&self) {
        let cleanup = std::mem::take(&mut *self.lock_cleanup());
        cleanup.run(self).await;
    }

    /// The latest requests to each of this case's sites.
    pub(crate) fn all_requests(&self) -> Vec<RecordedRequest> {
        self.sites().iter().flat_map(Site::requests).collect()
    }

    /// Adds the case's ops and requests to an objection. An op follows the requests that it caused.
    pub(crate) fn with_evidence(&self, evaluated: CheckResult) -> Verdict {
        let (Ok(verdict) | Err(verdict)) = evaluated;
        if matches!(verdict.outcome(), Outcome::Pass | Outcome::Skip) {
            return verdict;
        }
        let latest = |site: &Site| {
            site.requests()
                .into_iter()
                .rev()
                .take(MAX_DISPLAYED_REQUESTS)
                .rev()
        };
        let mut timed = self.timed_transcript();
        for recorded in self.sites().iter().flat_map(latest) {
            timed.push((recorded.at, exchange(recorded)));
        }
        timed.sort_by_key(|(time, _)| *time);
        verdict
            .or_sent(self.latest_request())
            .evidence(timed.into_iter().map(|(_, exchange)| exchange))
    }

    pub(super) fn sites(&self) -> MutexGuard<'_, Vec<Site>> {
        locked(&self.0.sites)
    }
}

impl Deref for Context {
    type Target = Driver;

    fn deref(&self) -> &Driver {
        &self.0.driver
    }
}

/// A name that no earlier run has left in the hub's store.
pub fn new_name(kind: &str) -> String {
    format!("{kind}_{}", &random_hex()[..16])
}

fn exchange(recorded: RecordedRequest) -> Exchange {
    let (request, status) = (recorded.request, recorded.status);
    let line = format!("{} {}", request.method, request.target);
    let reply = status.map_or_else(
        || "no HTTP response".to_owned(),
        |status| status.to_string(),
    );
    Exchange {
        request: evidence::message(line, &request.headers, &request.body),
        response: Some(Message {
            line: reply,
            ..Message::default()
        }),
    }
}
