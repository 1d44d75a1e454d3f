//! `hubspec init`.

mod template;

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use http::Method;
use hubspec_contract::bailing::call::{Call, SIGNATURE_HEADER, TIMESTAMP_HEADER};
use hubspec_contract::bailing::catalog::Catalog;
use hubspec_contract::bailing::probe::{DEADLINE, MAX_CATALOG_BYTES, Policy};
use hubspec_reports::redact_url;
use hubspec_runner::targets::live;
use hubspec_runner::targets::provider::Settings;
use hubspec_runner::{Job, Servers, Session};
use hubspec_wire::{Limits, Request, target_of};

use self::template::ConfigTemplate;
use super::env_file::EnvFiles;
use super::interruptible::{self, Threads};

/// A shorter secret may be in a command by chance, as `dev` is in `npm run dev`.
const SHORTEST_SECRET: usize = 8;

#[derive(clap::Args)]
#[command(mut_arg("quick", |arg| arg.hide(true)), mut_arg("dry_run", |arg| arg.hide(true)))]
#[group(id = "init")]
pub(super) struct Args {
    /// The file to write; `-` is standard output
    #[arg(long, short, value_name = "FILE", default_value = "hubspec.toml")]
    output: PathBuf,
    #[command(flatten)]
    provider: Settings,
}

pub(super) fn run(Args { output, provider }: Args, env_files: &EnvFiles) -> Result<ExitCode> {
    let shown = output.display();
    ensure!(
        output == *"-" || output.symlink_metadata().is_err(),
        "{shown} exists, and init overwrites nothing. `--output -` prints a table that you can add to it"
    );
    let session = Session::new(&Default::default());
    if let (Some(start), Ok(Some(secret))) =
        (&provider.live.startup.start, provider.live.secret(&session))
    {
        let is_in_start = start.contains(&*String::from_utf8_lossy(secret.key()));
        ensure!(
            !is_in_start || secret.key().len() < SHORTEST_SECRET,
            "--start holds the secret, which must stay out of {shown}. The command gets hubspec's variables, so \
             name one in single quotes, as in --start 'KEY=$HUBSPEC_SECRET npm start'"
        );
    }
    let reading = read_catalog(provider.clone(), session.clone());
    let catalog = interruptible::run(Threads::One, reading, |catalog| {
        catalog.map_err(|error| anyhow!(session.redactor(&|_| false).text(format!("{error:#}"))))
    })?;
    let template = ConfigTemplate::new(&provider, &catalog, &output, &env_files.paths)?;
    if output == *"-" {
        return super::print(&template.text).map(|()| ExitCode::SUCCESS);
    }
    File::create_new(&output)
        .and_then(|mut file| file.write_all(template.text.as_bytes()))
        .with_context(|| format!("cannot write {shown}"))?;
    let (tools, steps) = (catalog.tools().len(), template.next_steps.concat());
    let plural = if tools == 1 { "" } else { "s" };
    super::print(&format!(
        "Wrote {shown}, with {tools} tool{plural}.\n{steps}"
    ))?;
    Ok(ExitCode::SUCCESS)
}

async fn read_catalog(provider: Settings, session: Session) -> Result<Catalog> {
    let job = Job::new(provider.clone());
    let servers = Servers::start([&job], &session).await?;
    let fetching = async {
        job.wait_for_target(&session).await;
        fetch(&provider, &session).await
    };
    servers.during(fetching).await
}

/// Sends the one request with which a hub reads a catalog.
async fn fetch(provider: &Settings, session: &Session) -> Result<Catalog> {
    let url = live::url(&provider.spec_url, "the catalog's address", session)?;
    let shown = redact_url(url.as_str());
    let mut request = Request::new(Method::GET, url);
    request.headers = provider.live.headers(session)?;
    if provider.policy == Policy::SignedRequired {
        let timestamp = hubspec_system::now().as_secs().to_string();
        let call = Call {
            timestamp: &timestamp,
            method: "GET",
            target: target_of(&request.url),
            ..Call::default()
        };
        let signature = call.sign(&provider.live.required_secret(session)?);
        request.set_header(TIMESTAMP_HEADER, &timestamp)?;
        request.set_header(SIGNATURE_HEADER, &signature)?;
    }
    let client = provider.live.client()?;
    let sent = client
        .send(&request, Limits::new(DEADLINE, MAX_CATALOG_BYTES))
        .await;
    let response = sent.map_err(|failure| {
        anyhow!("cannot read {shown}: {failure}. Start the provider first, or give --start COMMAND")
    })?;
    let advice = "`hubspec provider --quick` with the same arguments says why";
    ensure!(
        response.is_success(),
        "{shown} responded with {}. {advice}",
        response.status
    );
    let body = response
        .whole_body()
        .map_err(|failure| anyhow!("cannot read {shown}: {failure}"))?;
    Catalog::parse(body).map_err(|_| anyhow!("{shown} is not a valid catalog. {advice}"))
}
