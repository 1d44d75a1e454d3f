//! Fetches a catalog, probes who else can read it, and applies it if the probe table says so.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use http::Method;
use hubspec_contract::bailing::call::SIGNATURE_HEADER;
use hubspec_contract::bailing::catalog::Catalog;
use hubspec_contract::bailing::probe::{
    self, DEADLINE, MAX_CATALOG_BYTES, Negative, Policy, Primary, Status,
};
use hubspec_wire::{Failure, Limits, Request, Response};
use serde::{Deserialize, Serialize};
use url::Url;

use super::{CatalogSource, Provider, Replacement, Setup, stored};
use crate::{Error, Hub, Purpose, blocking};

/// What one refresh observed, and what came of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refresh {
    /// When it began, in milliseconds since the Unix epoch.
    pub at_ms: u64,
    /// `None` for an inline catalog, which is not probed.
    pub status: Option<Status>,
    /// Whether this catalog is now in force. If not, the previous one still is.
    pub applied: bool,
    /// The response to the request that fetches the catalog.
    pub primary: Option<ProbeOutcome>,
    /// The responses to the unsigned and the wrongly signed request, if they were sent.
    pub negatives: Option<[ProbeOutcome; 2]>,
    /// Why the body was no catalog.
    pub problem: Option<String>,
}

/// An HTTP status, or why there was none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProbeOutcome {
    /// The provider responded with this status.
    Status(u16),
    /// There was no response, for this reason.
    Failed(String),
}

/// Lets one refresh run at a time. The order in which two begin does not tell which the provider responded
/// later, so this alone keeps an older catalog from replacing a newer one.
#[derive(Default)]
pub(super) struct Queue {
    begun: AtomicU64,
    /// The latest finished refresh, and how many had begun before it.
    latest: tokio::sync::Mutex<Option<(u64, Refresh)>>,
}

impl Hub {
    /// Refreshes a provider's catalog. A refresh that is rejected is an `Ok` that is not `applied`.
    ///
    /// Refreshes of one provider take turns, and those that wait together share one. If the provider is
    /// configured anew meanwhile, the result is dropped with [`Error::Superseded`].
    pub async fn refresh(&self, name: &str) -> Result<Refresh, Error> {
        let setup = self.provider_state(name)?.setup.clone();
        let Queue { begun, latest } = &setup.refreshes;
        let begun_before_this_call = begun.load(Ordering::SeqCst);
        let mut latest = latest.lock().await;
        if let Some((_, shared)) = latest
            .as_ref()
            .filter(|(number, _)| *number >= begun_before_this_call)
        {
            return Ok(shared.clone());
        }
        let number = begun.fetch_add(1, Ordering::SeqCst);
        let refresh = self.refresh_alone(name, &setup).await?;
        *latest = Some((number, refresh.clone()));
        Ok(refresh)
    }

    async fn refresh_alone(&self, name: &str, setup: &Arc<Setup>) -> Result<Refresh, Error> {
        let mut refresh = Refresh {
            at_ms: self.now_ms(),
            ..Refresh::default()
        };
        let read = match &setup.provider.source {
            CatalogSource::Url(url) => self.fetch(name, &setup.provider, url, &mut refresh).await?,
            CatalogSource::Inline(text) => {
                let read = self
                    .read(name, Bytes::copy_from_slice(text.as_bytes()))
                    .await;
                refresh.applied = read.is_ok();
                Some(read)
            }
        };
        let read = read.transpose().unwrap_or_else(|problem| {
            refresh.problem = Some(problem);
            None
        });
        let replacement = read.filter(|_| refresh.applied);
        self.observe(name, setup, replacement, |evidence| {
            evidence.refresh = Some(refresh.clone())
        })
        .await?;
        Ok(refresh)
    }

    /// Sends the probes and notes their outcome in `refresh`. It gives what a 2xx's body turned out to be.
    async fn fetch(
        &self,
        name: &str,
        provider: &Provider,
        url: &Url,
        refresh: &mut Refresh,
    ) -> Result<Option<Result<Replacement, String>>, Error> {
        let unsigned = Request::new(Method::GET, url.clone());
        let mut request = unsigned.clone();
        if provider.policy == Policy::SignedRequired {
            self.sign(&mut request, provider, "", ["", ""])?;
        }
        let mut wrongly_signed = request.clone();
        wrongly_signed.set_header(SIGNATURE_HEADER, probe::ZERO_SIGNATURE)?;

        let response = self
            .send(
                Purpose::Catalog,
                request,
                Limits::new(DEADLINE, MAX_CATALOG_BYTES),
            )
            .await;
        refresh.primary = Some(ProbeOutcome::from_response(&response));
        let (primary, read) = match response.ok().filter(Response::is_success) {
            None => (Primary::Failed, None),
            Some(Response {
                incomplete: Some(failure),
                ..
            }) => (Primary::Failed, Some(Err(failure.to_string()))),
            Some(Response { body, .. }) => match self.read(name, body).await {
                read @ Ok(_) => (Primary::Catalog, Some(read)),
                read => (Primary::InvalidBody, Some(read)),
            },
        };
        if probe::needs_negatives(provider.policy, primary) {
            let limits = Limits::status_only(DEADLINE);
            let (unsigned, wrongly_signed) = tokio::join!(
                self.send(Purpose::UnsignedProbe, unsigned, limits),
                self.send(Purpose::WronglySignedProbe, wrongly_signed, limits),
            );
            refresh.negatives = Some([
                ProbeOutcome::from_response(&unsigned),
                ProbeOutcome::from_response(&wrongly_signed),
            ]);
        }
        let negatives = refresh
            .negatives
            .as_ref()
            .map(|both| both.each_ref().map(ProbeOutcome::as_negative));
        let conclusion = probe::conclude(provider.policy, primary, negatives);
        (refresh.status, refresh.applied) = (Some(conclusion.status), conclusion.applied);
        Ok(read)
    }

    /// Parses and encrypts a catalog, off the runtime's threads.
    async fn read(&self, name: &str, text: Bytes) -> Result<Replacement, String> {
        let (vault, name) = (self.0.vault.clone(), name.to_owned());
        blocking(move || {
            let catalog = Catalog::parse(&text).map_err(|error| error.to_string())?;
            Ok((catalog, stored::catalog(&vault, &name, &text)))
        })
        .await
    }
}

impl ProbeOutcome {
    pub(super) fn from_response(reply: &Result<Response, Failure>) -> Self {
        match reply {
            Ok(response) => Self::Status(response.status),
            Err(failure) => Self::Failed(failure.to_string()),
        }
    }

    fn as_negative(&self) -> Negative {
        Negative::from_status(match self {
            Self::Status(status) => Some(*status),
            Self::Failed(_) => None,
        })
    }
}
