//! A built-in connector, and how it is checked.

use hubspec_contract::Secret;
use hubspec_contract::kanyman::v2::Key;
use hubspec_mock::{Act, CONNECTOR_PATH, Config, PREVIOUS_KEY_ID, Setup, definition};

use crate::live::{Handler, PREVIOUS_SECRET, SECRET, ServedSite, conforming};
use crate::{Expectation, TestTarget};
use hubspec_runner::targets::connector::{self, Settings};

/// A connector, and how it is checked.
pub(super) struct Built {
    pub handler: Handler,
    pub setup: Setup,
    pub definition: serde_json::Value,
    pub settings: Settings,
}

impl Built {
    pub fn new(handler: Handler) -> Self {
        let mut setup = Setup::new(Secret::new(SECRET));
        setup.keys.push(Key {
            id: PREVIOUS_KEY_ID.to_owned(),
            secret: Secret::new(PREVIOUS_SECRET),
        });
        let settings = Settings {
            previous_key_id: Some(PREVIOUS_KEY_ID.to_owned()),
            ..Settings::default()
        };
        Self {
            handler,
            setup,
            definition: definition(&format!("https://connector.example.com{CONNECTOR_PATH}")),
            settings,
        }
    }

    /// A connector that responds to each request that verifies with `act`.
    pub fn acting(act: Act) -> Self {
        Self::new(conforming()).with(|built| built.setup.connector = act)
    }

    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub fn test_target(self, name: &str, expectation: Expectation) -> TestTarget {
        TestTarget::new(
            format!("connector/{name}"),
            expectation,
            async move |session| {
                let Self {
                    handler,
                    setup,
                    definition,
                    mut settings,
                } = self;
                let site = ServedSite::start(Config::default(), "", setup, handler).await?;
                settings.url = Some(site.server.url() + CONNECTOR_PATH);
                settings.definition = site.file("tool.json", &definition.to_string())?;
                settings.live.secret_file = Some(site.file("secret", SECRET)?);
                settings.previous_secret_file = Some(site.file("previous", PREVIOUS_SECRET)?);
                connector::check(&settings, &session).await
            },
        )
    }
}

pub(super) fn test_target(name: &str, expectation: Expectation, handler: Handler) -> TestTarget {
    Built::new(handler).test_target(name, expectation)
}
