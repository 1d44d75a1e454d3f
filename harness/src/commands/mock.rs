//! `hubspec mock`.

use std::io::Write;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use hubspec_contract::Secret;
use hubspec_contract::kanyman::v2::Key;
use hubspec_mock::{Config, Identity, KEY_ID, Mock, PREVIOUS_KEY_ID, Setup};
use serde_json::json;

use hubspec_runner::input;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Address and port, or just a port of 127.0.0.1; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0", value_parser = address)]
    listen: SocketAddr,
    /// Serve HTTPS, with a new certificate authority that the ready line gives as `ca_pem`
    #[arg(long)]
    tls: bool,
    /// Also write that authority's certificate to a file, for a client's --ca-file
    #[arg(long, value_name = "FILE", requires = "tls")]
    write_ca: Option<PathBuf>,
    /// Read the secret from a file, not from HUBSPEC_SECRET; with neither, one is generated
    #[arg(long, value_name = "FILE")]
    secret_file: Option<PathBuf>,
    /// The key id under which the connector accepts HUBSPEC_PREVIOUS_SECRET
    #[arg(long, value_name = "ID", default_value = PREVIOUS_KEY_ID)]
    previous_key_id: String,
}

pub(super) async fn run(args: Args) -> Result<ExitCode> {
    let given = input::secret(args.secret_file.as_deref(), "HUBSPEC_SECRET")?;
    let secret = given
        .clone()
        .unwrap_or_else(|| Secret::new(hubspec_system::random_hex()));
    let mut setup = Setup::new(secret.clone());
    let previous = input::secret(None, "HUBSPEC_PREVIOUS_SECRET")?;
    setup.keys.extend(previous.clone().map(|secret| Key {
        id: args.previous_key_id.clone(),
        secret,
    }));

    let host = args.listen.ip().to_string();
    let names = [&Identity::LOOPBACK[..], &[&host]].concat();
    let tls = args.tls.then(|| Identity::generate(&names)).transpose()?;
    let mock = Mock::start(
        Config {
            listen: args.listen,
            tls,
        },
        setup,
    )
    .await
    .with_context(|| format!("cannot listen on {}", args.listen))?;
    if let Some((path, pem)) = args.write_ca.zip(mock.server().ca_pem()) {
        std::fs::write(&path, pem).with_context(|| format!("cannot write {}", path.display()))?;
    }

    let mut ready = json!({
        "url": mock.server().url(),
        "spec_url": mock.root().spec_url(),
        "connector_url": mock.root().connector_url(),
        "receiver_url": mock.root().receiver_url(),
        "key_id": KEY_ID,
    });
    for (name, value) in [
        (
            "previous_key_id",
            previous.and(Some(args.previous_key_id.as_str())),
        ),
        ("secret", given.is_none().then(|| secret.expose())),
        ("ca_pem", mock.server().ca_pem()),
    ] {
        if let Some(value) = value {
            ready[name] = value.into();
        }
    }
    writeln!(std::io::stdout(), "{ready}").context("cannot print the ready line")?;
    std::future::pending().await
}

fn address(text: &str) -> Result<SocketAddr> {
    if let Ok(port) = text.trim_start_matches(':').parse() {
        return Ok(SocketAddr::new(Config::default().listen.ip(), port));
    }
    let first = text
        .to_socket_addrs()
        .ok()
        .and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    first.context("expected an address and a port, such as 127.0.0.1:8080")
}
