//! The endpoint that receives a hub's callbacks, as a target.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use futures_util::future::BoxFuture;
use hubspec_cases::callback::{self, Event, Receiver};
use hubspec_reports::{Kind, Target, redact_url};
use serde::de::IgnoredAny;
use url::Url;

use crate::live::{self, LiveSettings};
use crate::state_command::build_state_command;
use crate::{Descriptor, Session, SuiteSettings, input};

/// The largest callback that a user may give.
const MAX_BODY_BYTES: usize = 1024 * 1024;

/// The callback suite.
pub const SUITE: Descriptor = Descriptor {
    kind: Kind::Callback,
    about: "Check the endpoint that receives a hub's callbacks",
    families: &["callback"],
    rules: &[callback::RULES],
    cases: callback::list_cases,
    at_once: live::AT_ONCE,
    options: <Settings as clap::Args>::augment_args,
    parse: crate::suite::parse_settings::<Settings>,
};

/// The options of `hubspec callback`.
#[derive(Clone, Debug, Default, clap::Args, serde::Serialize)]
pub struct Settings {
    /// The callback_url of your jobs. The secret is your client's token
    pub url: String,
    /// Send this JSON as the correct callback, many times [default: a job that does not exist]
    #[arg(long, value_name = "FILE")]
    pub body_file: Option<PathBuf>,
    /// What to send. An approval request may reach a real approver, so at most 30 are correctly signed
    #[arg(long, value_name = "job|approval", default_value = "job", value_parser = parse_event)]
    pub event: Event,
    /// Where errors come in a 200: a JSON response is a success only if it has this value there, as in /code=0. Repeatable
    #[arg(long, value_name = "POINTER=JSON")]
    pub success: Vec<String>,
    /// A shell command that prints the business data, to show what a request changed. No report holds its output
    #[arg(long, value_name = "COMMAND", value_hint = clap::ValueHint::CommandString)]
    pub state_command: Option<String>,
    /// How the receiver is reached.
    #[command(flatten)]
    pub live: LiveSettings,
}

impl SuiteSettings for Settings {
    const SUITE: &Descriptor = &SUITE;

    fn check<'a>(&'a self, session: &'a Session) -> BoxFuture<'a, Result<Target>> {
        Box::pin(async move {
            let url = live::url(&self.url, "the receiver's address", session)?;
            session.describe(|target| target.name = redact_url(url.as_str()));
            let receiver = Receiver {
                token: self.live.required_secret(session)?,
                client: self.live.build_target_client(&[&url], session)?,
                url,
                body: self
                    .body_file
                    .as_deref()
                    .map(body)
                    .transpose()?
                    .map(Into::into),
                event: self.event,
                success: self
                    .success
                    .iter()
                    .map(|it| it.parse())
                    .collect::<Result<_, _>>()?,
                state_command: self.state_command.as_deref().map(build_state_command),
                seed: session.seed,
            };
            callback::check(&receiver, session).await;
            Ok(session.take_target(Kind::Callback))
        })
    }

    fn name(&self) -> Result<Option<String>> {
        // A URL that cannot be read may hold a password anywhere.
        let url = Url::parse(&self.url).ok().filter(Url::has_host);
        let url = url.context("`url` is not a URL such as https://shop.example/callback")?;
        Ok(Some(redact_url(url.as_str())))
    }

    fn live(&self) -> Option<&LiveSettings> {
        Some(&self.live)
    }

    fn address(&self) -> Option<String> {
        Some(self.url.clone())
    }
}

fn parse_event(text: &str) -> Result<Event, &'static str> {
    serde_json::from_value(text.into()).map_err(|_| "expected job or approval")
}

/// The file's JSON as a hub would send it: in UTF-8, with nothing around it.
fn body(path: &Path) -> Result<String> {
    let text = input::read_text(path, MAX_BODY_BYTES)?;
    serde_json::from_str::<IgnoredAny>(&text)
        .with_context(|| format!("--body-file {} is not JSON", path.display()))?;
    Ok(text.trim().to_owned())
}
