use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use hubspec_contract::Secret;
use hubspec_wire::Failure;
use serde_json::json;

use crate::*;

fn addresses(texts: &[&str]) -> Vec<IpAddr> {
    texts.iter().map(|text| text.parse().unwrap()).collect()
}

fn dialled(world: &World) -> Vec<String> {
    world
        .last()
        .route
        .unwrap()
        .addresses
        .iter()
        .map(SocketAddr::to_string)
        .collect()
}

#[test]
fn a_check_needs_a_clean_url_and_only_public_responses() {
    for (url, responses, allowed) in [
        (
            "https://connector.test/",
            &["8.8.8.8", "2606:4700::1"][..],
            true,
        ),
        (
            "https://connector.test/",
            &["8.8.8.8", "10.0.0.1", "8.8.4.4"],
            false,
        ),
        ("https://connector.test/", &[], false),
        ("http://connector.test/", &["8.8.8.8"], false),
        ("https://localhost/", &["8.8.8.8"], false),
        ("https://8.8.8.8/", &[], true),
        ("https://[2606:4700::1]/", &[], true),
        ("https://0x7f.1/", &["8.8.8.8"], false),
    ] {
        assert_eq!(
            check_egress(url, &addresses(responses)).is_ok(),
            allowed,
            "{url} {responses:?}"
        );
    }
}

#[tokio::test]
async fn each_request_goes_to_the_addresses_that_were_just_checked() {
    let (world, hub) = start().await;
    let active = draft(&hub, "echo").await.probe("ext_1").await.unwrap();
    assert_eq!(dialled(&world), ["93.184.216.34:443"]);

    *world.dns.lock().unwrap() = Some(addresses(&["2606:4700::1", "8.8.8.8"]));
    active.call(context(), json!({})).await.unwrap();
    assert_eq!(dialled(&world), ["[2606:4700::1]:443", "8.8.8.8:443"]);

    *world.dns.lock().unwrap() = Some(addresses(&["8.8.8.8", "::ffff:127.0.0.1"]));
    let rejection = active.call(context(), json!({})).await.unwrap_err();
    assert_eq!(
        (rejection, world.count()),
        (
            Error::Forbidden("::ffff:127.0.0.1 is no public address".into()),
            2
        )
    );
}

#[tokio::test]
async fn an_exemption_covers_one_address_and_port_and_never_http() {
    let (world, hub) = start().await;
    *world.dns.lock().unwrap() = Some(addresses(&["::1", "127.0.0.1"]));
    for (url, reached) in [
        ("https://127.0.0.1:8443/echo", true),
        ("https://localhost:8443/echo", true),
        ("https://connector.test:8443/echo", true),
        ("https://127.0.0.1:8444/echo", false),
        ("https://127.0.0.2:8443/echo", false),
        ("https://localhost:8444/echo", false),
        ("http://127.0.0.1:8443/echo", false),
        ("https://127.0.0.1:8443/echo?a", false),
    ] {
        let access = Access {
            ca_pem: None,
            allow: vec!["127.0.0.1:8443".parse().unwrap()],
        };
        let created = hub
            .create_connector(
                url,
                &definition(url).to_string(),
                Secret::new(SECRET),
                access,
            )
            .await;
        assert_eq!(created.is_ok(), reached, "{url}");
        if let Ok(connector) = created {
            connector.probe("ext_1").await.unwrap();
            assert_eq!(dialled(&world), ["127.0.0.1:8443"]);
        }
    }
    std::assert_matches!(
        draft(&hub, "another").await.probe("ext_1").await,
        Err(Error::Forbidden(_))
    );
}

#[tokio::test]
async fn a_root_that_is_no_certificate_is_rejected() {
    let (_, hub) = start().await;
    let (definition, ca_pem) = (
        definition("https://connector.test/").to_string(),
        Some("text".to_owned()),
    );
    let created = hub
        .create_connector(
            "echo",
            &definition,
            Secret::new(SECRET),
            Access {
                ca_pem,
                allow: vec![],
            },
        )
        .await;
    assert!(created.unwrap_err().to_string().starts_with("ca_pem"));
}

#[tokio::test]
async fn the_timeout_covers_the_look_up() {
    let (world, timeout) = (World::new(), Duration::from_millis(50));
    let hub = open(
        MemoryStore::default(),
        Options {
            bounds: Bounds {
                timeout,
                ..Bounds::default()
            },
            ..world.options()
        },
    )
    .await;
    let connector = draft(&hub, "echo").await;
    connector.probe("ext_1").await.unwrap();
    assert!(world.last().limits.deadline <= timeout);
    *world.dns.lock().unwrap() = None;
    assert_eq!(
        connector.probe("ext_1").await.unwrap_err(),
        Error::Transport(Failure::Timeout)
    );
}
