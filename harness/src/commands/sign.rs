//! `hubspec sign`.

mod curl;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use hubspec_contract::Secret;
use hubspec_contract::bailing::call::{self, Call};
use hubspec_contract::kanyman::envelope::Envelope;
use hubspec_contract::kanyman::v2;
use hubspec_system::{now, random_hex};
use hubspec_wire::target_of;
use url::Url;

use hubspec_runner::input;

/// The largest body that `sign` and `diagnose` read.
pub(super) const MAX_BODY_BYTES: usize = 8 * 1024 * 1024;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The request's URL. With no other option, the request is a Bailing catalog fetch
    url: String,
    /// [default: POST with a body or --key-id, else GET]
    #[arg(short = 'X', long, ignore_case = true, value_parser = ["GET", "POST", "PUT", "PATCH", "DELETE"])]
    method: Option<String>,
    /// The body [default: {} for a Bailing write, the safe probe for v2]
    #[arg(
        short = 'd',
        long,
        alias = "data",
        value_name = "TEXT",
        allow_hyphen_values = true
    )]
    body: Option<String>,
    /// Take the body from this file, byte for byte; `-` is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "body")]
    body_file: Option<PathBuf>,
    /// Whom a tool call is made for
    #[arg(long, value_name = "ID")]
    subject: Option<String>,
    /// The job that a tool call belongs to
    #[arg(long, alias = "job", value_name = "ID")]
    job_id: Option<String>,
    /// The provider's base URL, whose path a tool call does not sign
    #[arg(long, value_name = "URL")]
    base_url: Option<Url>,
    /// Sign with Kanyman HMAC v2, under this key id
    #[arg(long, value_name = "ID", conflicts_with_all = ["subject", "job_id", "base_url"])]
    key_id: Option<String>,
    /// The v2 nonce [default: a new one]
    #[arg(long, requires = "key_id")]
    nonce: Option<String>,
    /// The timestamp [default: now, in Unix seconds]
    #[arg(long, value_name = "N")]
    timestamp: Option<u64>,
    /// Read the secret from this file, and not from HUBSPEC_SECRET
    #[arg(long, value_name = "FILE")]
    secret_file: Option<PathBuf>,
}

pub(super) async fn run(args: Args) -> Result<ExitCode> {
    let secret = input::required_secret(args.secret_file.as_deref(), "HUBSPEC_SECRET")?;
    let mut request = args.unsigned()?;
    request.headers = args.signed_headers(&request, secret)?;
    super::print(&(request.command()? + "\n"))?;
    Ok(ExitCode::SUCCESS)
}

/// What a Bailing signature covers of `target`: all of it but the path of `base_url`.
pub(super) fn signed_target<'a>(target: &'a str, base_url: Option<&Url>) -> Result<&'a str> {
    let prefix = base_url.map_or("", |url| url.path().trim_end_matches('/'));
    let rest = target
        .strip_prefix(prefix)
        .filter(|rest| rest.starts_with('/'));
    rest.with_context(|| {
        format!("the request's path does not start with {prefix}/, as --base-url says")
    })
}

impl Args {
    fn unsigned(&self) -> Result<curl::Request> {
        let mut url = Url::parse(&self.url).context("the URL is malformed")?;
        ensure!(
            matches!(url.scheme(), "http" | "https"),
            "the URL must start with http:// or https://"
        );
        ensure!(
            url.password().is_none(),
            "the URL has a password, which would be printed; add curl's -u instead"
        );
        url.set_fragment(None);
        let file = self
            .body_file
            .as_deref()
            .map(|path| input::read(path, MAX_BODY_BYTES))
            .transpose()?;
        let given = file.or_else(|| self.body.clone().map(String::into_bytes));
        let usual = if given.is_some() || self.key_id.is_some() {
            "POST"
        } else {
            "GET"
        };
        let method = self.method.as_deref().unwrap_or(usual).to_uppercase();
        let body = match given {
            Some(body) => body,
            None if self.key_id.is_some() => {
                let request_id = format!("ktc_{}", random_hex());
                Envelope::safe_probe(request_id, "hubspec".into(), serde_json::json!({}))
                    .to_json()
                    .into()
            }
            None if method == "GET" => Vec::new(),
            None => b"{}".into(),
        };
        Ok(curl::Request {
            method,
            url,
            headers: Vec::new(),
            body,
        })
    }

    fn signed_headers(
        &self,
        request: &curl::Request,
        secret: Secret,
    ) -> Result<Vec<(&'static str, String)>> {
        let curl::Request {
            method, url, body, ..
        } = request;
        let timestamp = self.timestamp.unwrap_or(now().as_secs()).to_string();
        if let Some(id) = self.key_id.clone() {
            ensure!(url.query().is_none(), "v2 forbids a query string");
            let nonce = self.nonce.clone().unwrap_or_else(random_hex);
            let message = v2::Message {
                method,
                target: target_of(url),
                body,
            };
            let headers = message.sign(&v2::Key { id, secret }, &timestamp, &nonce);
            return Ok(headers
                .pairs()
                .map(|(name, value)| (name, value.to_owned()))
                .into());
        }
        let call = Call {
            timestamp: &timestamp,
            method,
            target: signed_target(target_of(url), self.base_url.as_ref())?,
            body,
            subject: self.subject.as_deref().unwrap_or_default(),
            job: self.job_id.as_deref().unwrap_or_default(),
        };
        let headers = [
            (call::TIMESTAMP_HEADER, call.timestamp),
            (call::SIGNATURE_HEADER, &call.sign(&secret)),
            (call::SUBJECT_HEADER, call.subject),
            (call::JOB_HEADER, call.job),
        ];
        let present = headers.into_iter().filter(|(_, value)| !value.is_empty());
        Ok(present
            .map(|(name, value)| (name, value.to_owned()))
            .collect())
    }
}
