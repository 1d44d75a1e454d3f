//! An SDK as a target.

use anyhow::Result;
use futures_util::future::BoxFuture;
use hubspec_cases::ops::sdk::ADAPTER_TIME_ZONE;
use hubspec_cases::{Case, sdk};
use hubspec_reports::{Kind, Target};

use super::reference_sdk;
use super::source::{AdapterSettings, Source};
use crate::{Descriptor, Session, SuiteSettings};

const DEFAULT_JOBS: usize = 16;

/// The SDK suite.
pub const SUITE: Descriptor = Descriptor {
    kind: Kind::Sdk,
    about: "Certify an SDK; with no adapter, hubspec's own",
    families: &["sdk"],
    rules: &[sdk::RULES],
    cases: |seed| Case::infos(sdk::list_cases(seed)),
    at_once: 4,
    options: <Settings as clap::Args>::augment_args,
    parse: crate::suite::parse_settings::<Settings>,
};

/// The options of `hubspec sdk`.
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

/// Checks the adapter that `settings` names, or else hubspec's own SDK.
pub fn check<'a>(settings: &'a Settings, session: &'a Session) -> BoxFuture<'a, Result<Target>> {
    Box::pin(async move {
        let (environment, reference) =
            (&[("TZ", ADAPTER_TIME_ZONE)], || Ok(reference_sdk::start()));
        let source =
            Source::open_with_environment(&settings.adapter, environment, reference).await?;
        Ok(check_source(source, session).await)
    })
}

/// Runs the suite on an SDK that is already open, such as one in this process.
pub fn check_source<'a>(source: Source, session: &'a Session) -> BoxFuture<'a, Target> {
    Box::pin(async move {
        source.introduce(session);
        let cases = sdk::list_cases_for_ops(session.seed, &source.hello().ops);
        let results = session
            .run(cases, DEFAULT_JOBS, |case| source.lease(case))
            .await;
        source.finish(Kind::Sdk, results).await
    })
}
