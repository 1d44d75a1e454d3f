//! A Kanyman definition and its live endpoint as a target.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures_util::future::BoxFuture;
use hubspec_cases::connector::{self, Connector, RealCall};
use hubspec_cases::{Recorder, Verdict, lint};
use hubspec_contract::Secret;
use hubspec_contract::kanyman::definition::{Definition, MAX_DEFINITION_BYTES, ProblemKind};
use hubspec_contract::kanyman::v2::Key;
use hubspec_contract::timestamp::{Unit, WINDOW};
use hubspec_reports::{CaseResult, Kind, Target};
use serde_json::Value;
use url::Url;

use crate::live::{self, LiveSettings};
use crate::subjects::validate_subjects;
use crate::{Descriptor, Session, SuiteSettings, input};

const PREVIOUS_SECRET_VARIABLE: &str = "HUBSPEC_PREVIOUS_SECRET";
const INTEGRATION_ID: &str = "ext_hubspec";
/// From a second to a year.
const WINDOWS: std::ops::RangeInclusive<u64> = 1..=366 * 24 * 60 * 60;

/// The connector suite.
pub const SUITE: Descriptor = Descriptor {
    kind: Kind::Connector,
    about: "Check a Kanyman definition and its live endpoint",
    families: &["definition", "v2"],
    rules: &[lint::DEFINITION_RULES, connector::RULES],
    cases: |seed| [lint::list_cases(), connector::list_cases(seed)].concat(),
    at_once: live::AT_ONCE,
    options: <Settings as clap::Args>::augment_args,
    parse: crate::suite::parse_settings::<Settings>,
};

/// The options of `hubspec connector`.
#[derive(Clone, Debug, Default, clap::Args, serde::Serialize)]
pub struct Settings {
    /// The tool's definition, in JSON or YAML
    #[arg(value_name = "TOOL.json")]
    pub definition: PathBuf,
    /// Send the requests here, such as to plain HTTP on localhost. definition.url still checks the file
    #[arg(long)]
    pub url: Option<String>,
    /// Check only the definition
    #[arg(long)]
    pub offline: bool,
    /// The safe probe's input [default: the smallest that the input schema accepts]
    #[arg(long, value_name = "JSON")]
    pub input: Option<String>,
    /// The safe probe's integration_id [default: ext_hubspec]
    #[arg(long, value_name = "ID")]
    pub integration_id: Option<String>,
    /// Also make one real call, for this user
    #[arg(long, value_name = "ID")]
    pub subject: Option<String>,
    /// The entities of that call, as a JSON array
    #[arg(long, value_name = "JSON", requires = "subject")]
    pub entities: Option<String>,
    /// A real test account that must not see those entities. Repeatable
    #[arg(long, value_name = "ID", requires = "subject")]
    pub other_subject: Vec<String>,
    /// A value in the data of --subject that no one else may receive, such as a phone number. Reports mask it. Repeatable
    #[arg(long, value_name = "TEXT", requires = "subject")]
    pub private_value: Vec<String>,
    /// The id of the key in HUBSPEC_PREVIOUS_SECRET
    #[arg(long, value_name = "ID")]
    pub previous_key_id: Option<String>,
    /// Read the previous secret from this file, in place of HUBSPEC_PREVIOUS_SECRET
    #[arg(long, value_name = "FILE", requires = "previous_key_id")]
    pub previous_secret_file: Option<PathBuf>,
    /// Read the previous secret from this environment variable
    #[arg(
        long,
        value_name = "NAME",
        requires = "previous_key_id",
        conflicts_with = "previous_secret_file"
    )]
    pub previous_secret_env: Option<String>,
    /// What the connector's timestamps count
    #[arg(long, value_name = "s|ms", default_value = "s", value_parser = unit)]
    pub timestamp_unit: Unit,
    /// How far a timestamp may be from the connector's clock [default: 300]
    #[arg(long, value_name = "SECONDS")]
    pub window: Option<u64>,
    /// Also replay a request after this wait, to find a nonce store that forgets too soon. For a window of 300, a certificate needs 280, and 580 is the most
    #[arg(long, value_name = "SECONDS")]
    pub replay_after: Option<u64>,
    /// How the connector is reached.
    #[command(flatten)]
    pub live: LiveSettings,
}

impl SuiteSettings for Settings {
    const SUITE: &Descriptor = &SUITE;

    fn check<'a>(&'a self, session: &'a Session) -> BoxFuture<'a, Result<Target>> {
        check(self, session)
    }

    fn live(&self) -> Option<&LiveSettings> {
        (!self.offline).then_some(&self.live)
    }

    fn address(&self) -> Option<String> {
        if self.url.is_some() {
            return self.url.clone();
        }
        let bytes = input::read_past(&self.definition, MAX_DEFINITION_BYTES).ok()?;
        callable_url(&lint::definition("", &bytes).definition?).map(String::from)
    }

    fn needed_by(&self) -> impl Fn(&CaseResult) -> Self {
        |result| match &*result.rule {
            rule if rule.starts_with("definition.") => Self {
                definition: self.definition.clone(),
                offline: true,
                ..Self::default()
            },
            "v2.nonce" => self.clone(),
            _ => Self {
                replay_after: None,
                ..self.clone()
            },
        }
    }
}

/// Checks the definition and the endpoint that `settings` name.
pub fn check<'a>(settings: &'a Settings, session: &'a Session) -> BoxFuture<'a, Result<Target>> {
    Box::pin(async move {
        validate_subjects(
            settings.subject.as_deref(),
            &settings.other_subject,
            &settings.private_value,
            session,
        )?;
        let bytes = input::read_past(&settings.definition, MAX_DEFINITION_BYTES)?;
        let file = settings.definition.to_string_lossy();
        let lint::LintedDefinition {
            results,
            definition,
        } = lint::definition(&file, &bytes);
        session.describe(|target| {
            target.name = file.into_owned();
            target.narrowed_by = live::given_options([("--offline", settings.offline)]);
        });
        let endpoint = settings.endpoint(definition, session)?;
        session.record_selected(results);
        match endpoint {
            Ok(connector) => connector::check(&connector, session).await,
            Err(verdict) => connector::leave_out(&verdict, session),
        }
        Ok(session.take_target(Kind::Connector))
    })
}

impl Settings {
    /// The connector to check, or the verdict on its rules where nothing is sent.
    fn endpoint(
        &self,
        definition: Option<Definition>,
        session: &Session,
    ) -> Result<Result<Connector, Verdict>> {
        let given_url = self
            .url
            .as_deref()
            .map(|text| live::url(text, "--url", session))
            .transpose()?;
        ensure!(
            given_url.as_ref().is_none_or(|url| url.query().is_none()),
            "--url has a query, which HMAC v2 forbids"
        );
        definition
            .iter()
            .filter_map(|it| it.url.as_ref())
            .for_each(|url| live::redact_credentials(url, session));
        if self.offline {
            return Ok(Err(Verdict::skip("--offline sends nothing")));
        }
        let Some(definition) = definition else {
            return Ok(Err(Verdict::blocked(
                &lint::DEFINITION_VALID,
                "the definition cannot be used",
            )));
        };
        let Some(url) = given_url.or_else(|| callable_url(&definition)) else {
            let reason = "a hub would not call this URL, so hubspec does not; give --url to check the endpoint anyway";

            return Ok(Err(Verdict::blocked(&lint::rules::DEFINITION_URL, reason)));
        };
        self.connector(definition, url, session).map(Ok)
    }

    fn connector(&self, definition: Definition, url: Url, session: &Session) -> Result<Connector> {
        let (secret, previous_secret) = self.secrets(session)?;
        ensure!(
            self.window.is_none_or(|window| WINDOWS.contains(&window)),
            "--window is from 1 s to a year"
        );
        let window = self.window.map_or(WINDOW, Duration::from_secs);
        let longest_wait = connector::longest_replay_wait(window);
        ensure!(
            self.replay_after.is_none_or(|wait| wait <= longest_wait),
            "--replay-after is at most {longest_wait} s: a later replay would be rejected for its age"
        );
        if let Some(id) = &self.previous_key_id {
            ensure!(
                *id != definition.key_id,
                "--previous-key-id is the definition's current key id"
            );
            ensure!(
                !id.is_empty() && http::HeaderValue::from_str(id).is_ok(),
                "--previous-key-id does not fit in a header"
            );
        }
        let connector = Connector {
            client: self.live.build_target_client(&[&url], session)?,
            url,
            input: self.probe_input(&definition)?,
            key: Key {
                id: definition.key_id,
                secret,
            },
            previous_key: self
                .previous_key_id
                .clone()
                .zip(previous_secret)
                .map(|(id, secret)| Key { id, secret }),
            integration_id: self
                .integration_id
                .as_deref()
                .unwrap_or(INTEGRATION_ID)
                .to_owned(),
            input_schema: definition.input_schema,
            output_schema: definition.output_schema,
            unit: self.timestamp_unit,
            window,
            replay_after: self.replay_after.map(Duration::from_secs),
            call: self.build_real_call()?,
            seed: session.seed,
        };
        ensure!(
            connector.input_fits(),
            "the probe's input leaves no room in a body of 32 KiB; give a smaller --input"
        );
        Ok(connector)
    }

    fn build_real_call(&self) -> Result<Option<RealCall>> {
        let entities = serde_json::from_str(self.entities.as_deref().unwrap_or("[]"))
            .context("--entities is not a JSON array")?;
        Ok(self.subject.clone().map(|subject| RealCall {
            subject,
            entities,
            other_subjects: self.other_subject.clone(),
            private_values: self.private_value.clone(),
        }))
    }

    fn probe_input(&self, definition: &Definition) -> Result<Value> {
        let Some(text) = &self.input else {
            return definition
                .input_schema
                .smallest()
                .context("no value for the input schema was found; give --input");
        };
        let input = serde_json::from_str(text).context("--input is not JSON")?;
        definition
            .input_schema
            .validate(&input)
            .context("--input does not fit the input schema")?;
        Ok(input)
    }

    /// The current secret, and the previous one.
    fn secrets(&self, session: &Session) -> Result<(Secret, Option<Secret>)> {
        let variable = self
            .previous_secret_env
            .as_deref()
            .unwrap_or(PREVIOUS_SECRET_VARIABLE);
        let previous = input::secret(self.previous_secret_file.as_deref(), variable)?;
        match &previous {
            Some(secret) => session.redact(secret.clone()),
            None if self.previous_key_id.is_some() => {
                bail!("--previous-key-id needs its secret: set {variable}")
            }
            None => {}
        }
        Ok((self.live.required_secret(session)?, previous))
    }
}

/// The definition's own URL, unless it breaks `definition.url`: a file must not steer requests into a private
/// network. This machine is the user's own, so a connector under development can still be checked there.
fn callable_url(definition: &Definition) -> Option<Url> {
    let url = definition
        .url
        .clone()
        .filter(|url| url.query().is_none() && url.scheme().starts_with("http"))?;
    let is_forbidden = definition
        .problems
        .iter()
        .any(|problem| matches!(problem.kind, ProblemKind::Url(_)));
    (!is_forbidden || hubspec_wire::is_loopback(&url)).then_some(url)
}

fn unit(text: &str) -> Result<Unit, &'static str> {
    serde_json::from_value(text.into()).map_err(|_| "expected s or ms")
}
