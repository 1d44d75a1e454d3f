//! Serves the provider on a free port, and makes each of hubspec's cases a test.

use std::error::Error;
use std::process::ExitCode;

use hubspec::targets::provider;
use hubspec::trials::{self, Suite};
use tokio::net::TcpListener;

const SECRET: &str = "a-secret-for-this-test";

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let runtime = tokio::runtime::Runtime::new()?;
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0"))?;
    let address = listener.local_addr()?;
    runtime.spawn(axum::serve(listener, axum_provider::app(SECRET)).into_future());

    let secret_file = tempfile::NamedTempFile::new()?;
    std::fs::write(&secret_file, SECRET)?;
    let mut settings = provider::Settings {
        spec_url: format!("http://{address}{}", axum_provider::CATALOG_PATH),
        subject: Some("u_42".into()),
        other_subject: vec!["u_43".into()],
        args: vec![r#"order_get={"id":"1001"}"#.into()],
        ..Default::default()
    };
    settings.live.secret_file = Some(secret_file.path().into());
    Ok(trials::run([Suite::Provider(settings.into())]))
}
