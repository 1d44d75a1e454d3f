//! `hubspec mock` as a command.

mod common;

use common::{SECRET, Server, hubspec, run};

#[test]
fn the_ready_line_has_the_secret_only_if_it_was_generated() {
    let given = Server::mock();
    assert!(
        given.url.starts_with("http://127.0.0.1:") && !given.ready.to_string().contains(SECRET)
    );
    assert!(given.ready.get("secret").is_none());

    let generated = Server::start(hubspec(&["mock"]).env_remove("HUBSPEC_SECRET"));
    let mut check = hubspec(&[
        "provider",
        generated.ready["spec_url"].as_str().unwrap(),
        "--quick",
    ]);
    assert_eq!(
        run(check.env(
            "HUBSPEC_SECRET",
            generated.ready["secret"].as_str().unwrap()
        ))
        .code,
        0
    );
}

#[test]
fn a_client_can_trust_the_written_authority() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("ca.pem");
    let file = file.to_str().unwrap();
    let mock = Server::start(&mut hubspec(&["mock", "--tls", "--write-ca", file]));
    assert_eq!(mock.ready["ca_pem"], std::fs::read_to_string(file).unwrap());
    let url = mock.ready["spec_url"].as_str().unwrap();
    assert!(url.starts_with("https://"));
    assert_eq!(
        run(&mut hubspec(&[
            "provider",
            url,
            "--quick",
            "--ca-file",
            file
        ]))
        .code,
        0
    );
}

#[test]
fn the_catalog_lints_clean() {
    let catalog = common::repository().join("mock-provider/src/catalog.json");
    let ran = run(&mut hubspec(&[
        "lint",
        "--strict",
        catalog.to_str().unwrap(),
    ]));
    assert_eq!(ran.code, 0, "{ran:?}");
}

#[test]
fn each_bad_start_has_a_clear_message() {
    let running = Server::mock();
    let taken = running.url.trim_start_matches("http://");
    for (args, message) in [
        (&["--listen", taken][..], "cannot listen on 127.0.0.1:"),
        (&["--listen", "nowhere"], "expected an address and a port"),
        (
            &["--secret-file", "no-such-file"],
            "cannot read no-such-file",
        ),
        (
            &["--tls", "--write-ca", "no-such-folder/ca.pem"],
            "cannot write no-such-folder/ca.pem",
        ),
    ] {
        let ran = run(hubspec(&["mock"]).args(args));
        assert!(
            ran.code == 2 && ran.stdout.is_empty() && ran.stderr.contains(message),
            "{ran:?}"
        );
    }
}
