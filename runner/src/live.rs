//! The options that every live target shares, and the client that they describe.

use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use http::{HeaderMap, HeaderName, HeaderValue};
use hubspec_cases::{CaseInfo, ClientOptions, Recorder, TargetClient};
use hubspec_contract::Secret;
use hubspec_reports::{CaseResult, Target};
use hubspec_system::locked;
use hubspec_wire::{Client, Trust};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::input::{self, MAX_SETTINGS_BYTES};
use crate::{Session, Startup};

/// The live targets of one kind that `hubspec run` checks at once. Dozens can hang until their deadline while the
/// rest go by. More would cost too much memory.
pub(crate) const AT_ONCE: usize = 128;

const SECRET_VARIABLE: &str = "HUBSPEC_SECRET";
/// One request an hour, and a million a second.
const RATES: std::ops::RangeInclusive<f64> = 1.0 / 3600.0..=1e6;

/// How a live target is reached.
#[derive(Clone, Debug, Default, clap::Args, serde::Serialize)]
#[command(next_help_heading = "Reaching the target")]
pub struct LiveSettings {
    /// Read the secret from this file, in place of HUBSPEC_SECRET
    #[arg(long, value_name = "FILE")]
    pub secret_file: Option<PathBuf>,
    /// Read the secret from this environment variable, in place of HUBSPEC_SECRET
    #[arg(long, value_name = "NAME", conflicts_with = "secret_file")]
    pub secret_env: Option<String>,
    /// Also trust these certificates, as authorities or as the server's own
    #[arg(long, value_name = "PEM")]
    pub ca_file: Option<PathBuf>,
    /// Add a header to every request. Its value is kept out of the reports
    #[arg(long, value_name = "'NAME: VALUE'")]
    pub header: Vec<String>,
    /// Add the headers in this file, one on each line
    #[arg(long, value_name = "FILE")]
    pub header_file: Vec<PathBuf>,
    /// Send at most this many requests a second
    #[arg(long, value_name = "N")]
    pub rate: Option<f64>,
    /// Connect to ADDR for HOST:PORT, to check an origin apart from its CDN
    #[arg(long, value_name = "HOST:PORT:ADDR")]
    pub resolve: Vec<String>,
    /// How the target comes up.
    #[command(flatten)]
    pub startup: Startup,
}

impl LiveSettings {
    /// The secret, which is concealed from now on. `None` when the user gave none, and named no place for it.
    pub fn secret(&self, session: &Session) -> Result<Option<Secret>> {
        let secret = match &self.secret_env {
            Some(variable) => {
                // `--secret-env "$NAME"` gives the secret itself, and an error would quote it.
                let is_capital =
                    |it: char| it.is_ascii_uppercase() || it.is_ascii_digit() || it == '_';
                if std::env::var_os(variable).is_none()
                    && (!variable.chars().all(is_capital)
                        || std::env::var(SECRET_VARIABLE).as_ref() == Ok(variable))
                {
                    session.redact(Secret::new(variable));
                    bail!(
                        "no secret: --secret-env names no variable that is set. Give the variable's name, with no `$`"
                    );
                }
                Some(input::required_secret(
                    self.secret_file.as_deref(),
                    variable,
                )?)
            }
            None => input::secret(self.secret_file.as_deref(), SECRET_VARIABLE)?,
        };
        Ok(secret.inspect(|secret| session.redact(secret.clone())))
    }

    /// Like [`Self::secret`], where the check cannot do without one.
    pub fn required_secret(&self, session: &Session) -> Result<Secret> {
        self.secret(session)?
            .with_context(|| format!("no secret: set {SECRET_VARIABLE}, or give --secret-file"))
    }

    /// The client that reaches the target: with its certificates, its addresses and any proxy.
    pub fn client(&self) -> Result<Client> {
        let trust = self
            .ca_file
            .as_deref()
            .map(trust)
            .transpose()?
            .unwrap_or_default();
        let mut client = Client::new(trust).with_proxies_from_env();
        for text in &self.resolve {
            let (host, address) =
                pin(text).with_context(|| format!("--resolve {text}: expected HOST:PORT:ADDR"))?;
            client = client.pinning(host, address);
        }
        Ok(client)
    }

    /// The time between two requests, under a `--rate` that can be used.
    pub(crate) fn spacing(&self) -> Option<Duration> {
        let rate = self.rate.filter(|rate| RATES.contains(rate))?;
        Some(Duration::from_secs_f64(1.0 / rate))
    }

    /// The client for a target at these URLs.
    pub(crate) fn build_target_client(
        &self,
        urls: &[&Url],
        session: &Session,
    ) -> Result<TargetClient> {
        let client = self.client()?;
        // Otherwise a mistyped name would check the CDN, while the user thinks that the origin was checked.
        ensure!(
            self.resolve.is_empty() || urls.iter().any(|url| client.is_pinned(url)),
            "no --resolve has the host and the port of the target, so none would apply"
        );
        ensure!(
            self.rate.is_none_or(|rate| RATES.contains(&rate)),
            "--rate is a number of requests a second, above 0"
        );
        Ok(TargetClient::new(ClientOptions {
            transport: client,
            headers: self.headers(session)?,
            spacing: self.spacing(),
            jobs: session.jobs,
            keep_bodies: session.keep_bodies,
        }))
    }

    /// The headers of every request. Their values are concealed from now on.
    pub fn headers(&self, session: &Session) -> Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        let mut add =
            |line: &str| header(line, session).map(|(name, value)| _ = headers.append(name, value));
        for line in &self.header {
            add(line).context("--header")?;
        }
        for path in &self.header_file {
            let text = input::read_text(path, MAX_SETTINGS_BYTES)?.replace("\r\n", "\n");
            let lines = (1..)
                .zip(text.split(['\n', '\r']).map(str::trim))
                .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
            for (number, line) in lines {
                ensure!(
                    number <= MAX_HEADER_LINES,
                    "{} has over {MAX_HEADER_LINES} lines",
                    path.display()
                );
                add(line).with_context(|| format!("{}:{number}", path.display()))?;
            }
        }
        Ok(headers)
    }
}

impl Recorder for Session {
    fn selects(&self, case: &CaseInfo) -> bool {
        Session::selects(self, case)
    }

    fn record(&self, result: CaseResult) {
        self.progress.inc_length(1);
        Session::record(self, result);
    }

    fn record_selected(&self, results: Vec<CaseResult>) {
        let selected = self.filter_file_results(results);
        Session::describe(self, |target| target.results.extend(selected));
    }

    fn describe(&self, change: &mut dyn FnMut(&mut Target)) {
        Session::describe(self, change);
    }
}

const MAX_HEADER_LINES: usize = 1000;

/// The names of those options that were given.
pub(crate) fn given_options<const N: usize>(options: [(&str, bool); N]) -> Vec<String> {
    let given = options.into_iter().filter(|(_, given)| *given);
    given.map(|(name, _)| name.to_owned()).collect()
}

/// Reads an HTTP or HTTPS URL. An error does not quote it, as it may hold a password.
pub fn url(text: &str, what: &str, session: &Session) -> Result<Url> {
    locked(&session.private).urls.push(text.to_owned());
    let url = Url::parse(text)
        .with_context(|| format!("{what} is not a URL such as https://shop.example/path"))?;
    ensure!(
        matches!(url.scheme(), "http" | "https"),
        "{what} must start with http:// or https://"
    );
    redact_credentials(&url, session);
    Ok(url)
}

/// Conceals the values in the query of `url`, and its password. A user name with no password is a token.
pub(crate) fn redact_credentials(url: &Url, session: &Session) {
    locked(&session.private).urls.push(url.to_string());
    let written = url.password().unwrap_or(url.username());
    if !written.is_empty() {
        session.redact(Secret::new(written));
        session.redact(Secret::new(percent_decode_str(written).decode_utf8_lossy()));
    }
}

fn trust(path: &Path) -> Result<Trust> {
    let pem = input::read_text(path, MAX_SETTINGS_BYTES)?;
    Trust::with_pem(&pem).with_context(|| format!("--ca-file {}", path.display()))
}

fn pin(text: &str) -> Option<(&str, SocketAddr)> {
    let (host, rest) = text.split_once(':')?;
    let (port, address) = rest.split_once(':')?;
    let address: IpAddr = address.trim_matches(['[', ']']).parse().ok()?;
    Some((host, SocketAddr::new(address, port.parse().ok()?)))
}

/// An error does not quote the line, which may be all secret.
fn header(line: &str, session: &Session) -> Result<(HeaderName, HeaderValue)> {
    let (name, value) = line.split_once(':').context("expected `Name: value`")?;
    let value = value.trim();
    // A target may echo the credentials of `Bearer TOKEN` without their scheme.
    let credentials = value.split_once(' ').map(|(_, rest)| rest.trim());
    let private = [Some(value), credentials].into_iter().flatten();
    let named = private.map(|text| (name.trim().to_owned(), Secret::new(text)));
    locked(&session.private).headers.extend(named);
    let name =
        HeaderName::try_from(name.trim()).context("the name has a character that HTTP forbids")?;
    let is_ours = ["x-bailing-", "x-kanyman-"]
        .iter()
        .any(|prefix| name.as_str().starts_with(prefix))
        || matches!(name.as_str(), "content-length" | "transfer-encoding");
    ensure!(
        !is_ours,
        "hubspec sets {name} itself, and the cases depend on it"
    );
    Ok((
        name,
        HeaderValue::from_bytes(value.as_bytes())
            .context("the value has a character that HTTP forbids")?,
    ))
}
