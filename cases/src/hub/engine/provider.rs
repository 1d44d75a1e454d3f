//! One case's provider: its site on the mock, and the ops that name it.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use bytes::Bytes;
use hubspec_mock::{Act, Class, Endpoint, MockResponse, RecordedRequest, Reply, Setup};
use hubspec_system::locked;
use serde_json::Value;

use super::catalog::{SCOPE, TOOL, plain_catalog};
use super::context::Context;
use super::script::{Policy, Script, Step};
use super::site::{Host, LONGEST_WAIT, MockSite, is_authz_probe, is_redirected};
use crate::Verdict;
use crate::hub::rules;
use crate::ops::hub::{CatalogRefresh, CatalogTools, ListedTool, ProviderSet, Refreshed};

pub const SUBJECT: &str = "u_42";

/// No good response keeps its own request waiting longer, in whatever order a hub sends the three.
const LONGEST_DELAY: Duration = Duration::from_secs(8);

type Replies = Arc<dyn Fn(&RecordedRequest) -> Reply + Send + Sync>;

pub struct Provider {
    pub(super) hub: Context,
    pub site: MockSite,
    /// What [`Self::set`] sends.
    pub settings: ProviderSet,
    /// Whether one of its tools declares `execution.rate_limit`.
    pub(super) has_rate_limit: bool,
    first_refresh: Arc<OnceLock<Instant>>,
    /// What the latest [`Self::play`] responses.
    played: Mutex<Option<Replies>>,
}

impl Provider {
    /// A conforming provider that the hub has not been told of yet. Its tools' paths start with its prefix.
    pub async fn new(hub: &Context, host: Host, policy: Policy) -> Result<Self, Verdict> {
        let secret = &hub.fixture().provider_secrets[0];
        let site = MockSite::open(hub, host, Setup::new(secret.clone())).await?;
        let settings = ProviderSet {
            provider: hub.new_provider_name(),
            secret: secret.expose().to_owned(),
            base_url: format!("http://127.0.0.1:{}", site.port),
            policy: Some(policy.name().to_owned()),
            spec_url: Some(site.spec_url()),
            spec: None,
        };
        let provider = Self {
            hub: hub.clone(),
            site,
            settings,
            has_rate_limit: false,
            first_refresh: Arc::default(),
            played: Mutex::default(),
        };
        provider.play(Script::good(policy), &plain_catalog(TOOL));
        Ok(provider)
    }

    /// A provider that the hub knows, and that follows `script`.
    pub async fn playing(hub: &Context, host: Host, script: Script) -> Result<Self, Verdict> {
        let provider = Self::new(hub, host, script.policy).await?;
        provider.play(script, &plain_catalog(TOOL));
        provider.set().await?;
        Ok(provider)
    }

    pub async fn good(hub: &Context, policy: Policy) -> Result<Self, Verdict> {
        Self::playing(hub, Host::Http, Script::good(policy)).await
    }

    /// Responds catalog requests by `script`. Tools respond with 200 whatever their signature, which has its own rule.
    ///
    /// A response's delay counts from the start of the first refresh. The hub's timer starts later than that, so
    /// a request that is slow to arrive on a busy machine does not make its response late.
    pub fn play(&self, script: Script, catalog: &Value) {
        let body = Bytes::from(catalog.to_string());
        let reply = |step| match step {
            Step::Act(Act::Status(status @ 300..=399)) => self.site.redirect(status),
            Step::Act(act) => act.perform(&body, String::new),
            Step::Reply(reply) => reply,
        };
        let [primary, unsigned, invalid] =
            [script.primary, script.unsigned, script.invalid].map(reply);
        let first_refresh = self.first_refresh.clone();
        let replies: Replies = Arc::new(move |recorded: &RecordedRequest| {
            let reply: Reply = match (recorded.endpoint, recorded.class) {
                _ if is_authz_probe(recorded) => {
                    MockResponse::json(403, r#"{"authorized":false}"#).into()
                }
                _ if is_redirected(recorded) => MockResponse::json(200, body.clone()).into(),
                (Endpoint::Tool | Endpoint::Connector, _) => {
                    MockResponse::json(200, r#"{"ok":true}"#).into()
                }
                (_, Class::Unsigned) if script.policy == Policy::Signed => unsigned.clone(),
                (_, Class::Invalid) if script.policy == Policy::Signed => invalid.clone(),
                _ => primary.clone(),
            };
            let elapsed = first_refresh.get().map_or(Duration::ZERO, Instant::elapsed);
            let left = |delay: Duration| delay.saturating_sub(elapsed).min(LONGEST_DELAY);
            reply.map(|response| MockResponse {
                delay: left(response.delay),
                ..response
            })
        });
        *locked(&self.played) = Some(replies.clone());
        self.site.intercept(move |recorded| Some(replies(recorded)));
    }

    /// Responds tool calls with `reply`. The catalog and the authorization probe are served as before, since a
    /// hub may ask for either during a call.
    pub fn respond_to_calls_with(
        &self,
        reply: impl Fn(&RecordedRequest) -> Reply + Send + Sync + 'static,
    ) {
        let played = locked(&self.played).clone();
        self.site.intercept(move |recorded| {
            match recorded.endpoint == Endpoint::Catalog || is_authz_probe(recorded) {
                true => played.as_ref().map(|played| played(recorded)),
                false => Some(reply(recorded)),
            }
        });
    }

    pub async fn set(&self) -> Result<(), Verdict> {
        self.hub.expect(&self.settings).await.map(drop)
    }

    pub async fn refresh(&self) -> Result<Refreshed, Verdict> {
        self.first_refresh.get_or_init(Instant::now);
        let provider = self.settings.provider.clone();
        self.hub.expect(&CatalogRefresh { provider }).await
    }

    /// Refreshes a provider that may never respond. How long the hub waits for that is the deadline's rule alone,
    /// so the mock holds the request for as long as an op may take.
    pub async fn refresh_patiently(&self) -> Result<Refreshed, Verdict> {
        self.site.with_cutoff(LONGEST_WAIT, self.refresh()).await
    }

    /// Ends a case that cannot go on, because the hub waited until the mock stopped.
    pub fn require_no_cutoff(&self) -> Result<(), Verdict> {
        if self.site.is_cut() {
            let reason = "the hub waited until the mock gave up";
            return Err(Verdict::blocked(&rules::DEADLINE, reason));
        }
        Ok(())
    }

    pub async fn set_and_refresh(&self) -> Result<Refreshed, Verdict> {
        self.set().await?;
        self.refresh().await
    }

    /// Ends a case whose outcome is spoiled by a redirect that the hub followed.
    pub fn require_no_redirect(&self) -> Result<(), Verdict> {
        if self.site.recorded().iter().any(is_redirected) {
            let reason = "the hub followed the redirect";
            return Err(Verdict::blocked(&rules::NO_REDIRECT, reason));
        }
        Ok(())
    }

    /// The op that lists the tools for [`SUBJECT`] and [`SCOPE`].
    pub fn listing(&self) -> CatalogTools {
        let (subject, scopes) = (Some(SUBJECT.to_owned()), Some(vec![SCOPE.to_owned()]));
        CatalogTools {
            provider: self.settings.provider.clone(),
            subject,
            scopes,
        }
    }

    pub async fn tools(&self, listing: &CatalogTools) -> Result<Vec<ListedTool>, Verdict> {
        Ok(self.hub.expect(listing).await?.tools)
    }

    /// Gives [`TOOL`] as the hub lists it, if it does.
    pub async fn listed_tool(&self, listing: &CatalogTools) -> Result<Option<ListedTool>, Verdict> {
        let tools = self.tools(listing).await?;
        Ok(tools.into_iter().find(|tool| tool.name == TOOL))
    }

    /// Whether the hub lists exactly the tools of these names. `when` says at what point of the case.
    pub async fn lists(&self, names: &[&str], when: &str) -> Result<Verdict, Verdict> {
        let tools = self.tools(&self.listing()).await?;
        let listed: Vec<_> = tools.iter().map(|tool| tool.name.as_str()).collect();
        Ok(Verdict::check(
            listed == names,
            format!("the tools {names:?} {when}"),
            format!("the tools {listed:?}"),
        ))
    }
}

impl Refreshed {
    /// Compares with a row of the table. `None` is a status that the table leaves open.
    pub(crate) fn check(&self, status: Option<&str>, applied: bool) -> Verdict {
        let describe = |status: Option<&str>, applied| {
            let status = status.map_or_else(String::new, |status| format!("{status}, "));
            status + if applied { "applied" } else { "not applied" }
        };
        let actual = describe(status.map(|_| self.status_name()), self.applied);
        let expected = describe(status, applied);
        Verdict::check(expected == actual, expected, actual)
    }

    pub(crate) fn status_name(&self) -> &str {
        self.status.as_str().unwrap_or("no status")
    }
}
