//! A built-in provider, and how it is checked.

use anyhow::ensure;
use hubspec_contract::Secret;
use hubspec_contract::bailing::probe::Policy;
use hubspec_mock::{CATALOG_PATH, Config, Request, Setup};

use crate::live::{Handler, SECRET, ServedSite, conforming, handler};
use crate::{Expectation, TestTarget};
use hubspec_runner::targets::provider::{self, Settings};

/// A provider, and how it is checked.
pub(super) struct Built {
    pub handler: Handler,
    pub setup: Setup,
    pub prefix: &'static str,
    pub tls: bool,
    /// What follows the catalog's path in its URL.
    pub query: &'static str,
    /// What stands before the host in the catalog's URL.
    pub credentials: &'static str,
    pub settings: Settings,
}

impl Built {
    pub fn new(handler: Handler) -> Self {
        let settings = Settings {
            subject: Some("u_42".to_owned()),
            ..Settings::default()
        };
        Self {
            handler,
            setup: Setup::new(Secret::new(SECRET)),
            prefix: "",
            tls: false,
            query: "",
            credentials: "",
            settings,
        }
    }

    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    /// Changes the catalog's JSON.
    pub fn with_catalog(self, change: impl FnOnce(&mut serde_json::Value)) -> Self {
        let mut catalog = serde_json::from_slice(&self.setup.catalog).unwrap_or_default();
        change(&mut catalog);
        self.with(|built| built.setup.catalog = catalog.to_string().into())
    }

    pub fn without_probe(self) -> Self {
        self.with_catalog(|catalog| {
            _ = catalog
                .as_object_mut()
                .map(|root| root.remove("x-bailing-authz-probe"))
        })
    }

    pub fn test_target(self, name: &str, expectation: Expectation) -> TestTarget {
        let conforms = expectation.is_conforming();
        TestTarget::new(
            format!("provider/{name}"),
            expectation,
            async move |session| {
                let Self {
                    handler,
                    setup,
                    prefix,
                    tls,
                    query,
                    credentials,
                    mut settings,
                } = self;
                let config = if tls {
                    Config::tls()?
                } else {
                    Config::default()
                };
                let site = ServedSite::start(config, prefix, setup, handler).await?;
                let base_url = site.server.url() + prefix;
                settings.spec_url = [&base_url, CATALOG_PATH, query].concat().replacen(
                    "//",
                    &format!("//{credentials}"),
                    1,
                );
                settings.base_url = Some(base_url);
                settings.live.secret_file = Some(site.file("secret", SECRET)?);
                let target = provider::check(&settings, &session).await?;
                let status = if settings.policy == Policy::PublicAllowed {
                    "public"
                } else {
                    "protected"
                };
                let is_applied = target
                    .probe
                    .as_ref()
                    .is_some_and(|it| it.applied && it.status == status);
                ensure!(
                    is_applied || !conforms,
                    "expected a {status} catalog; got {:?}",
                    target.probe
                );
                Ok(target)
            },
        )
    }
}

pub(super) fn test_target(name: &str, expectation: Expectation, handler: Handler) -> TestTarget {
    Built::new(handler).test_target(name, expectation)
}

/// Changes the catalog's endpoint, and leaves the tools alone.
pub(super) fn on_catalog(inner: Handler) -> Handler {
    split(inner, conforming())
}

pub(super) fn on_tools(inner: Handler) -> Handler {
    split(conforming(), inner)
}

pub(super) fn split(catalog: Handler, tools: Handler) -> Handler {
    handler(move |request, site| {
        if is_catalog(&request) {
            catalog(request, site)
        } else {
            tools(request, site)
        }
    })
}

pub(super) fn is_catalog(request: &Request) -> bool {
    request.path().ends_with(CATALOG_PATH)
}
