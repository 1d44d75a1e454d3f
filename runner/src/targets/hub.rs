//! A hub as a target.

use anyhow::{Context as _, Result};
use futures_util::TryFutureExt;
use futures_util::future::BoxFuture;
use hubspec_cases::Case;
use hubspec_cases::hub::server::reliability;
use hubspec_cases::hub::{self, Context, Fixture};
use hubspec_reports::{Kind, Target};

use super::reference_hub;
use super::source::{AdapterSettings, Source};
use crate::{Descriptor, Session, SuiteSettings, input};

/// The quick cases at once. Each holds a few sockets on both sides, and all must fit in 1,024 descriptors.
const DEFAULT_JOBS: usize = 16;

/// The hub suite.
pub const SUITE: Descriptor = Descriptor {
    kind: Kind::Hub,
    about: "Check a hub through its adapter; with none, the built-in reference hub",
    families: &["hub"],
    rules: hub::RULE_LISTS,
    cases: |seed| Case::infos(hub::list_cases(seed)),
    // A hub's slow cases all hold sockets at once, and are timed.
    at_once: 2,
    options: <Settings as clap::Args>::augment_args,
    parse: crate::suite::parse_settings::<Settings>,
};

/// The options of `hubspec hub`.
#[derive(Clone, Debug, Default, clap::Args, serde::Serialize)]
pub struct Settings {
    /// The adapter, if any.
    #[command(flatten)]
    pub adapter: AdapterSettings,
}

impl SuiteSettings for Settings {
    const SUITE: &Descriptor = &SUITE;

    fn check<'a>(&'a self, session: &'a Session) -> BoxFuture<'a, Result<Target>> {
        check(self, session)
    }
}

/// Checks the adapter that `settings` names, or else the reference hub.
pub fn check<'a>(settings: &'a Settings, session: &'a Session) -> BoxFuture<'a, Result<Target>> {
    Box::pin(async move {
        // An adapter that drives a running BailingHub has its admin token, and its log could show it.
        if let Ok(Some(token)) = input::secret(None, "BAILING_TOKEN") {
            session.redact(token);
        }
        check_source(
            Source::open(&settings.adapter, reference_hub::start).await?,
            session,
        )
        .await
    })
}

/// Runs the suite on a hub that is already open, such as one in this process.
pub fn check_source<'a>(source: Source, session: &'a Session) -> BoxFuture<'a, Result<Target>> {
    Box::pin(async move {
        source.introduce(session);
        let fixture = Fixture::start()
            .await
            .context("cannot start the mock provider")?;
        let redact_secrets = || {
            fixture
                .secrets()
                .into_iter()
                .for_each(|it| session.redact(it))
        };
        redact_secrets();
        let context = |case: &_| {
            let fixture = fixture.clone();
            source
                .lease(case)
                .map_ok(|implementation| Context::new(fixture, implementation))
        };
        let (exclusive, concurrent): (Vec<_>, Vec<_>) = hub::list_cases(session.seed)
            .into_iter()
            .partition(|case| reliability::is_exclusive(&case.info));
        // These go first, while the hub has no backlog and little to load at a restart.
        let mut results = Vec::new();
        for case in exclusive {
            results.extend(session.run(vec![case], DEFAULT_JOBS, context).await);
            redact_secrets();
        }
        results.extend(session.run(concurrent, DEFAULT_JOBS, context).await);
        // A hub server makes tokens for its clients during the run.
        redact_secrets();
        Ok(source.finish(Kind::Hub, results).await)
    })
}
