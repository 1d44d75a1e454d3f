//! Receivers that log each stored callback to a file, which `--state-command` prints.

use std::io::Write;
use std::sync::Arc;

use hubspec_contract::Secret;
use hubspec_mock::{Config, Setup};
use hubspec_runner::SuiteSettings;
use hubspec_runner::targets::callback::Settings;

use super::{PATH, correct};
use crate::live::{SECRET, ServedSite, build_print_command, responses};
use crate::{Expectation, TestTarget};

pub(super) fn build_test_targets() -> [TestTarget; 2] {
    [
        build_test_target(
            "stores-only-verified-callbacks",
            Expectation::conforms(),
            &[200],
        ),
        build_test_target(
            "stores-a-callback-despite-a-401",
            Expectation::breaks("callback.denied-no-effect"),
            &[200, 401],
        ),
    ]
}

fn build_test_target(
    name: &str,
    expectation: Expectation,
    stored_statuses: &'static [u16],
) -> TestTarget {
    TestTarget::new(
        format!("callback/{name}"),
        expectation,
        async move |session| {
            let log = Arc::new(tempfile::NamedTempFile::new()?);
            let command = build_print_command(log.path());
            let handler = responses(correct(), move |_, response| {
                if stored_statuses.contains(&response.status.as_u16()) {
                    _ = writeln!(log.as_file(), "stored");
                }
                response
            });
            let site = ServedSite::start(
                Config::default(),
                "",
                Setup::new(Secret::new(SECRET)),
                handler,
            )
            .await?;
            let mut settings = Settings {
                url: site.server.url() + PATH,
                state_command: Some(command),
                ..Settings::default()
            };
            settings.live.secret_file = Some(site.file("secret", SECRET)?);
            settings.check(&session).await
        },
    )
}
