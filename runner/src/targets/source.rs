//! Where a suite gets its hub or SDK: from this process, or from copies of an adapter.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use hubspec_cases::ops::{self, Hello, Implementation};
use hubspec_cases::{CaseInfo, Verdict};
use hubspec_reports::{CaseResult, Kind, Target};

use crate::Session;
use crate::adapter::Pool;

const DEFAULT_TIMEOUT_SECONDS: f64 = 30.0;
const MAX_TIMEOUT_SECONDS: f64 = 86_400.0;

/// The adapter that the user named, if any.
#[derive(Clone, Debug, Default, clap::Args, serde::Serialize)]
pub struct AdapterSettings {
    /// Seconds that the adapter has for each op, and to start [default: 30]
    #[arg(long, value_name = "SECONDS")]
    pub adapter_timeout: Option<f64>,
    /// The adapter's command and arguments
    #[arg(last = true, value_name = "ADAPTER")]
    pub adapter: Vec<String>,
}

/// A hub or an SDK that is ready for cases.
pub struct Source {
    origin: Origin,
}

enum Origin {
    InProcess(Arc<dyn Implementation>),
    Adapter(Arc<Pool>),
}

impl Source {
    /// Starts the adapter in `settings`, or else the `reference` implementation.
    pub async fn open(
        settings: &AdapterSettings,
        reference: impl FnOnce() -> Result<Arc<dyn Implementation>>,
    ) -> Result<Self> {
        Self::open_with_environment(settings, &[], reference).await
    }

    /// As [`Self::open`], and sets the variables of `environment` in each adapter process.
    pub(super) async fn open_with_environment(
        settings: &AdapterSettings,
        environment: &'static [(&str, &str)],
        reference: impl FnOnce() -> Result<Arc<dyn Implementation>>,
    ) -> Result<Self> {
        let seconds = settings.adapter_timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        anyhow::ensure!(
            seconds > 0.0 && seconds <= MAX_TIMEOUT_SECONDS,
            "--adapter-timeout must be above 0 and at most {MAX_TIMEOUT_SECONDS} seconds"
        );
        if settings.adapter.is_empty() {
            return reference().map(Self::in_process);
        }
        let pool = Pool::start(
            &settings.adapter,
            environment,
            Duration::from_secs_f64(seconds),
        )
        .await?;
        Ok(Self {
            origin: Origin::Adapter(pool),
        })
    }

    /// An implementation that needs no adapter.
    pub fn in_process(implementation: Arc<dyn Implementation>) -> Self {
        Self {
            origin: Origin::InProcess(implementation),
        }
    }

    /// What the implementation says of itself.
    pub fn hello(&self) -> &Hello {
        match &self.origin {
            Origin::InProcess(implementation) => implementation.hello(),
            Origin::Adapter(pool) => pool.hello(),
        }
    }

    /// Gives the target its name at once, in case the run is interrupted.
    pub(super) fn introduce(&self, session: &Session) {
        session.describe(|target| {
            target.name.clone_from(&self.hello().name);
            target.version = Some(self.hello().version.clone());
        });
    }

    /// The implementation that one case keeps to, until it drops it.
    pub fn lease(
        &self,
        case: &CaseInfo,
    ) -> BoxFuture<'static, Result<Arc<dyn Implementation>, Verdict>> {
        match &self.origin {
            Origin::InProcess(implementation) => {
                std::future::ready(Ok(implementation.clone())).boxed()
            }
            Origin::Adapter(pool) => pool
                .clone()
                .lease(case.slow)
                .map_err(Verdict::error)
                .boxed(),
        }
    }

    /// Stops any adapter, and makes the results a target: name, version and missing ops.
    pub async fn finish(self, kind: Kind, mut results: Vec<CaseResult>) -> Target {
        if let Origin::Adapter(pool) = &self.origin {
            pool.stop().await;
            pool.report_fault(&mut results);
        }
        let all_ops = match kind {
            Kind::Hub => [ops::hub::NAMES, ops::server::NAMES, ops::reliability::NAMES].concat(),
            _ => ops::sdk::NAMES.to_vec(),
        };
        let Hello {
            name, version, ops, ..
        } = self.hello();
        let missing = all_ops
            .iter()
            .map(ToString::to_string)
            .filter(|op| !ops.contains(op));
        Target {
            version: Some(version.clone()),
            uncovered: missing.collect(),
            ..Target::new(kind, name, results)
        }
    }
}
