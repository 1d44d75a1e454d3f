//! Every case, as a test of its own: on the reference hub, the Rust SDK, and the mock's provider and connector.

mod common;

use std::process::ExitCode;

use common::{SECRET, Server, hubspec};
use hubspec::targets::live::LiveSettings;
use hubspec::targets::{connector, provider};
use hubspec::trials::{self, Suite};
use hubspec_mock::{CATALOG_PATH, CONNECTOR_PATH, PREVIOUS_KEY_ID, definition};

fn main() -> ExitCode {
    const PREVIOUS: &str = "the-secret-before-the-rotation";
    let mock = Server::start(
        hubspec(&["mock", "--listen", "127.0.0.1:0"]).env("HUBSPEC_PREVIOUS_SECRET", PREVIOUS),
    );
    let directory = tempfile::tempdir().unwrap();
    let file = |name: &str, content: &str| {
        std::fs::write(directory.path().join(name), content).unwrap();
        directory.path().join(name)
    };
    let live = LiveSettings {
        secret_file: Some(file("secret", SECRET)),
        ..Default::default()
    };
    let provider = provider::Settings {
        spec_url: format!("{}{CATALOG_PATH}", mock.url),
        subject: Some("u_42".into()),
        args: vec![r#"order_get={"id":"1001"}"#.into()],
        live: live.clone(),
        ..Default::default()
    };
    let connector = connector::Settings {
        definition: file(
            "tool.json",
            &definition("https://connector.example.com/kanyman").to_string(),
        ),
        url: Some(format!("{}{CONNECTOR_PATH}", mock.url)),
        previous_key_id: Some(PREVIOUS_KEY_ID.into()),
        previous_secret_file: Some(file("previous", PREVIOUS)),
        live,
        ..Default::default()
    };
    trials::run([
        Suite::Hub(Default::default()),
        Suite::Sdk(Default::default()),
        Suite::Provider(provider.into()),
        Suite::Connector(connector.into()),
    ])
}
