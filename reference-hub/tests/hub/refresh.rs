use std::time::Duration;

use hubspec_contract::Secret;
use hubspec_contract::bailing::probe::{MAX_CATALOG_BYTES, Policy, Status};
use hubspec_wire::{Failure, Response};
use tokio::sync::Barrier;

use crate::*;

#[tokio::test]
async fn a_refresh_sends_three_requests_and_keeps_what_it_saw() {
    let (world, hub) = start().await;
    assert_eq!((listed(&hub).len(), world.count()), (0, 0));
    let refresh = hub.refresh("shop").await.unwrap();
    let expected = Refresh {
        at_ms: 1_782_912_000_000,
        status: Some(Status::Protected),
        applied: true,
        primary: Some(ProbeOutcome::Status(200)),
        negatives: Some([ProbeOutcome::Status(401), ProbeOutcome::Status(401)]),
        problem: None,
    };
    assert_eq!(refresh, expected);
    assert_eq!(hub.provider("shop").unwrap().1.refresh, Some(expected));
    assert_eq!(listed(&hub), ["first"]);

    let sent = world.sent.lock().unwrap();
    let headers = |sent| {
        (
            header(sent, "x-bailing-timestamp"),
            header(sent, "x-bailing-signature"),
        )
    };
    // From `openssl dgst -sha256 -hmac`.
    assert_eq!(
        headers(&sent[0]),
        (
            Some("1782912000"),
            Some("sha256=bb7aab497c3f10ec9a2c9401ffc6289d7cc21eb5293dca5664b04ffaa8d8ee0c")
        )
    );
    assert_eq!(sent[0].request.headers.len(), 2);
    assert_eq!(headers(&sent[1]), (None, None));
    assert_eq!(
        headers(&sent[2]),
        (
            Some("1782912000"),
            Some(&*format!("sha256={}", "0".repeat(64)))
        )
    );
    assert!(
        sent.iter()
            .all(|sent| sent.limits.deadline == Duration::from_secs(10) && sent.route.is_none())
    );
    assert_eq!(
        sent.iter()
            .map(|sent| sent.limits.body_bytes)
            .collect::<Vec<_>>(),
        [5_242_880, 0, 0]
    );
}

#[tokio::test]
async fn the_negatives_go_out_at_once() {
    let (world, hub) = start().await;
    let both = Arc::new(Barrier::new(2));
    world.response(move |outbound| {
        let both = both.clone();
        async move {
            if outbound.purpose != Purpose::Catalog {
                tokio::time::timeout(Duration::from_secs(20), both.wait())
                    .await
                    .unwrap();
            }
            Ok(conforming(outbound.purpose, &catalog(&["first"])))
        }
    });
    assert!(hub.refresh("shop").await.unwrap().applied);
}

#[tokio::test]
async fn a_failed_refresh_changes_the_evidence_and_keeps_the_catalog() {
    let good = || Ok(response(200, catalog(&["second"])));
    let status = |status| Ok(response(status, catalog(&["second"])));
    let cut = Ok(Response {
        incomplete: Some(Failure::TooLarge),
        ..good().unwrap()
    });
    for (primary, negative, concluded, requests, has_problem) in [
        (status(404), status(401), Status::Inconclusive, 1, false),
        (
            Err(Failure::Timeout),
            status(401),
            Status::Inconclusive,
            1,
            false,
        ),
        (cut, status(401), Status::Inconclusive, 1, true),
        (
            Ok(response(200, "{}")),
            status(401),
            Status::Inconclusive,
            3,
            true,
        ),
        (
            Ok(response(200, "{}")),
            status(200),
            Status::Public,
            3,
            true,
        ),
        (good(), status(204), Status::Public, 3, false),
        (good(), status(429), Status::Inconclusive, 3, false),
        (
            good(),
            Err(Failure::Timeout),
            Status::Inconclusive,
            3,
            false,
        ),
    ] {
        let (world, hub) = start_with(catalog(&["first"])).await;
        world.response(move |outbound| {
            std::future::ready(if outbound.purpose == Purpose::Catalog {
                primary.clone()
            } else {
                negative.clone()
            })
        });
        let refresh = hub.refresh("shop").await.unwrap();
        assert_eq!(
            (refresh.status, refresh.applied, world.count()),
            (Some(concluded), false, requests)
        );
        assert_eq!(refresh.problem.is_some(), has_problem);
        let (configured, evidence) = hub.provider("shop").unwrap();
        assert_eq!(
            (configured.policy, evidence.refresh),
            (Policy::SignedRequired, Some(refresh))
        );
        assert_eq!(listed(&hub), ["first"]);
    }
}

#[tokio::test]
async fn a_public_catalog_gets_one_unsigned_request() {
    let (world, hub) = start().await;
    hub.set_provider(
        "shop",
        Provider {
            policy: Policy::PublicAllowed,
            ..provider("https://shop.test")
        },
    )
    .await
    .unwrap();
    let refresh = hub.refresh("shop").await.unwrap();
    assert_eq!(
        (refresh.status, refresh.applied, refresh.negatives),
        (Some(Status::Public), true, None)
    );
    assert_eq!((world.count(), world.last().request.headers.len()), (1, 0));
}

fn inline(text: String) -> Provider {
    Provider {
        source: CatalogSource::Inline(text.into()),
        ..provider("https://shop.test")
    }
}

#[tokio::test]
async fn an_inline_catalog_needs_no_request_and_must_be_valid() {
    let (world, hub) = start().await;
    for (text, applied) in [
        (catalog(&["inline"]).to_string(), true),
        ("{}".to_owned(), false),
    ] {
        hub.set_provider("shop", inline(text)).await.unwrap();
        assert_eq!(hub.provider("shop").unwrap().1, Evidence::default());
        let refresh = hub.refresh("shop").await.unwrap();
        assert_eq!(
            (refresh.status, refresh.applied, refresh.problem.is_none()),
            (None, applied, applied)
        );
        assert_eq!(
            (listed(&hub), world.count()),
            (vec!["inline".to_owned()], 0)
        );
    }
}

#[tokio::test]
async fn an_inline_catalog_may_have_5_mib() {
    let (_, hub) = start().await;
    hub.set_provider("shop", inline(" ".repeat(MAX_CATALOG_BYTES)))
        .await
        .unwrap();
    let rejection = hub
        .set_provider("shop", inline(" ".repeat(MAX_CATALOG_BYTES + 1)))
        .await
        .unwrap_err();
    assert_eq!(rejection.to_string(), "the catalog is over 5 MiB");
}

#[tokio::test]
async fn a_bad_configuration_is_rejected() {
    let (_, hub) = start().await;
    let (good, url) = (
        || provider("http://shop.test"),
        |text: &str| text.parse().unwrap(),
    );
    for (bad, words) in [
        (
            Provider {
                secret: Secret::new(""),
                ..good()
            },
            "the secret is empty",
        ),
        (
            Provider {
                base_url: url("ftp://shop.test"),
                ..good()
            },
            "base_url is not http: or https:",
        ),
        (
            Provider {
                base_url: url("http://shop.test/?a"),
                ..good()
            },
            "base_url has a query or a fragment",
        ),
        (
            Provider {
                base_url: url("http://shop.test/#a"),
                ..good()
            },
            "base_url has a query or a fragment",
        ),
        (
            Provider {
                source: CatalogSource::Url(url("file:///a")),
                ..good()
            },
            "spec_url is not http: or https:",
        ),
    ] {
        assert_eq!(
            hub.set_provider("other", bad)
                .await
                .unwrap_err()
                .to_string(),
            words
        );
    }
    assert_eq!(hub.provider_names(), ["shop"]);
    assert_eq!(
        hub.refresh("other").await,
        Err(Error::UnknownProvider("other".into()))
    );
    assert_eq!(
        hub.remove_provider("other").await,
        Err(Error::UnknownProvider("other".into()))
    );
}

fn refreshing(hub: &Hub) -> impl Future<Output = Result<Refresh, Error>> + use<> {
    let hub = hub.clone();
    async move { hub.refresh("shop").await }
}

#[tokio::test]
async fn refreshes_at_once_leave_the_newer_catalog_and_share_their_requests() {
    let (world, hub) = start().await;
    let (gate, older) = world.hold(refreshing(&hub)).await;
    world.serve(catalog(&["newer"]));
    let later = [(); 3].map(|()| tokio::spawn(refreshing(&hub)));
    tokio::task::yield_now().await;
    gate.close();
    for task in later.into_iter().chain([older]) {
        assert!(task.await.unwrap().unwrap().applied);
    }
    assert_eq!((listed(&hub), world.count()), (vec!["newer".to_owned()], 6));
}

#[tokio::test]
async fn a_refresh_that_a_new_configuration_overtakes_is_dropped() {
    let (world, hub) = start().await;
    let (gate, older) = world.hold(refreshing(&hub)).await;
    hub.set_provider("shop", provider("https://moved.test"))
        .await
        .unwrap();
    world.serve(catalog(&["newer"]));
    assert!(hub.refresh("shop").await.unwrap().applied);
    gate.close();
    assert_eq!(older.await.unwrap(), Err(Error::Superseded));
    assert_eq!(listed(&hub), ["newer"]);
}

#[tokio::test]
async fn a_refresh_does_not_bring_back_a_removed_provider() {
    let (world, hub) = start().await;
    let (gate, refresh) = world.hold(refreshing(&hub)).await;
    hub.remove_provider("shop").await.unwrap();
    gate.close();
    assert_eq!(refresh.await.unwrap(), Err(Error::Superseded));
    assert!(hub.provider_names().is_empty());
}
