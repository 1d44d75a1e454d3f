use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::{BoxFuture, join_all};
use hubspec_contract::bailing::probe::{Policy, Status};
use serde_json::json;

use crate::*;

fn everything() -> Range<String> {
    String::new().."~".to_owned()
}

async fn open_file(path: &Path, key: u8, world: &Arc<World>) -> Result<Hub, Error> {
    Hub::open(
        Vault::file(path, StoreKey::new([key; 32])).await?,
        world.options(),
    )
    .await
}

/// Makes every kind of record. `fixtures/format-1.redb` was written by this, under the key of 32 ones.
async fn populate(world: &World, hub: &Hub) {
    let mut shop = catalog(&["first"]);
    shop["x-bailing-authz-probe"] = json!({"path": "/authz"});
    world.serve(shop);
    let source = CatalogSource::Inline(catalog(&["inline"]).to_string().into());
    let inline = Provider {
        source,
        policy: Policy::PublicAllowed,
        ..provider("https://inline.test")
    };
    for (name, provider) in [
        ("shop", provider("https://shop.test")),
        ("gone", inline.clone()),
        ("inline", inline.clone()),
    ] {
        hub.set_provider(name, provider).await.unwrap();
        hub.refresh(name).await.unwrap();
    }
    hub.set_provider("inline", inline).await.unwrap();
    hub.probe_authorization("shop").await.unwrap();
    hub.remove_provider("gone").await.unwrap();

    let connector = draft(hub, "echo").await;
    connector
        .rotate(key("k2", "the-second-secret"))
        .await
        .unwrap();
    world.respond_with(response(200, r#"{"text":"private output"}"#));
    connector
        .probe("ext_1")
        .await
        .unwrap()
        .call(context(), json!({"text": "private input"}))
        .await
        .unwrap();
    let (local, allow) = (
        definition("https://127.0.0.1:8443/echo").to_string(),
        vec![([127, 0, 0, 1], 8443).into()],
    );
    hub.create_connector(
        "local",
        &local,
        key("", SECRET).secret,
        Access {
            ca_pem: None,
            allow,
        },
    )
    .await
    .unwrap();
    draft(hub, "gone").await.remove().await.unwrap();
}

async fn assert_whole(path: &Path) {
    let world = World::new();
    let hub = open_file(path, 1, &world).await.unwrap();
    assert_eq!(
        (hub.provider_names(), hub.connector_names()),
        (
            vec!["inline".into(), "shop".into()],
            vec!["echo".into(), "local".into()]
        )
    );
    let (shop, evidence) = hub.provider("shop").unwrap();
    assert_eq!(
        (shop.secret.expose(), shop.base_url.as_str(), shop.policy),
        (SECRET, "https://shop.test/api/", Policy::SignedRequired)
    );
    assert!(
        matches!(shop.source, CatalogSource::Url(url) if url.as_str() == "https://shop.test/tools.json?v=1")
    );
    assert_eq!(evidence.refresh.unwrap().status, Some(Status::Protected));
    assert_eq!(
        (evidence.authorization.unwrap().authorized, listed(&hub)),
        (Some(false), vec!["first".into()])
    );
    let (inline, evidence) = hub.provider("inline").unwrap();
    assert_eq!(
        (inline.policy, evidence),
        (Policy::PublicAllowed, Evidence::default())
    );
    assert_eq!(
        hub.tools("inline", &Caller::default()).unwrap()[0].name,
        "inline"
    );
    assert!(hub.refresh("inline").await.unwrap().applied);

    let records = hub.audit("echo", 0..u64::MAX).await.unwrap();
    let events: Vec<_> = records.iter().map(|record| record.event).collect();
    assert_eq!(
        events,
        [Event::Created, Event::Rotated, Event::Probed, Event::Called]
    );
    assert_eq!(
        hub.payloads("echo", &records[3])
            .await
            .unwrap()
            .unwrap()
            .output,
        r#"{"text":"private output"}"#
    );
    let connector = hub.connector("echo").unwrap();
    connector
        .active()
        .unwrap()
        .call(context(), json!({}))
        .await
        .unwrap();
    assert!(is_signed_by(&world.last(), key("k2", "the-second-secret")));
    connector.roll_back().await.unwrap();
    connector.probe("ext_1").await.unwrap();
    assert!(is_signed_by(&world.last(), key("k1", SECRET)));
    assert_eq!(
        hub.connector("local").unwrap().active().unwrap_err(),
        Error::Draft
    );
}

#[tokio::test]
async fn a_file_hides_its_content_rejects_a_wrong_key_unchanged_and_reopens_whole() {
    let (world, directory) = (World::new(), tempfile::tempdir().unwrap());
    let path = directory.path().join("hub.redb");
    populate(&world, &open_file(&path, 1, &world).await.unwrap()).await;
    let written = std::fs::read(&path).unwrap();
    for hidden in ["-secret", "private", "u_42", "openapi"] {
        assert!(
            !String::from_utf8_lossy(&written).contains(hidden),
            "{hidden}"
        );
    }
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777,
        0o600
    );

    assert_eq!(
        open_file(&path, 2, &world).await.unwrap_err().to_string(),
        "the store was written with another key"
    );
    assert!(std::fs::read(&path).unwrap() == written);
    assert_whole(&path).await;
}

#[tokio::test]
async fn format_1_opens_whole() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("hub.redb");
    std::fs::write(&path, include_bytes!("../fixtures/format-1.redb")).unwrap();
    assert_whole(&path).await;
}

#[tokio::test]
async fn format_1_stays_whole_beside_the_records_of_a_server() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("hub.redb");
    std::fs::write(&path, include_bytes!("../fixtures/format-1.redb")).unwrap();
    let hub = open_file(&path, 1, &World::new()).await.unwrap();
    let server = Server::open(hub).await.unwrap();
    server
        .set_route("support", JobRoute::default())
        .await
        .unwrap();
    drop(server);
    assert_whole(&path).await;
}

#[tokio::test]
async fn a_file_that_is_in_use_or_no_store_is_named_and_left_alone() {
    let (world, directory) = (World::new(), tempfile::tempdir().unwrap());
    let [busy, text, unknown_route] =
        ["busy", "text", "no/folder"].map(|name| directory.path().join(name));
    let _first = open_file(&busy, 1, &world).await.unwrap();
    std::fs::write(&text, "notes").unwrap();
    for path in [&busy, &text, &unknown_route] {
        let error = open_file(path, 1, &world).await.unwrap_err().to_string();
        assert!(
            error.starts_with(&format!("the store cannot be used: {}", path.display())),
            "{error}"
        );
    }
    assert_eq!(std::fs::read(text).unwrap(), b"notes");
}

#[tokio::test]
async fn writes_at_once_are_all_kept_in_the_order_that_memory_saw() {
    let (world, directory) = (World::new(), tempfile::tempdir().unwrap());
    let path = directory.path().join("hub.redb");
    let state = |hub: &Hub| {
        (
            hub.connector_names().len(),
            hub.connector("echo").unwrap().status(),
        )
    };
    let before = {
        let hub = open_file(&path, 1, &world).await.unwrap();
        let connector = draft(&hub, "echo").await;
        let writes = (0..20).map(async |index| {
            draft(&hub, &format!("c{index}")).await;
            connector
                .rotate(key(&format!("r{index}"), "secret"))
                .await
                .unwrap();
        });
        join_all(writes).await;
        state(&hub)
    };
    assert_eq!(
        (before.0, state(&open_file(&path, 1, &world).await.unwrap())),
        (21, before)
    );
}

#[tokio::test]
async fn a_record_that_was_changed_or_moved_does_not_open() {
    let damaged = |record: &str| StoreError::Damaged(record.into());
    let (world, store) = (World::new(), MemoryStore::default());
    draft(&open(store.clone(), world.options()).await, "echo").await;
    let entries = store.scan(everything()).await.unwrap();
    let sealed = &entries
        .iter()
        .find(|(record, _)| record == "connector/echo")
        .unwrap()
        .1;
    let put = |record: &str, value: &[u8]| Change::Put(record.into(), value.into());
    for (change, expected) in [
        (put("connector/copy", sealed), damaged("connector/copy")),
        (
            put("connector/echo", &sealed[1..]),
            damaged("connector/echo"),
        ),
        (put("connector/echo", b""), damaged("connector/echo")),
        (
            put("header/format", b"2"),
            StoreError::UnknownFormat("2".into()),
        ),
        (
            Change::Remove("header/key".into().."header/l".into()),
            damaged("header/key"),
        ),
    ] {
        let copy = MemoryStore::default();
        copy.commit(
            entries
                .iter()
                .map(|(record, value)| put(record, value))
                .chain([change])
                .collect(),
        )
        .await
        .unwrap();
        let opened = async {
            Hub::open(
                Vault::new(copy, StoreKey::new([1; 32])).await?,
                world.options(),
            )
            .await
        };
        assert_eq!(opened.await.unwrap_err(), Error::Store(expected));
    }
    assert_eq!(
        Vault::new(store, StoreKey::ephemeral()).await.err(),
        Some(StoreError::WrongKey)
    );
}

/// A disk that can fill up, and whose commits take a moment.
struct Disk(MemoryStore, Arc<AtomicBool>);

impl Store for Disk {
    fn scan(&self, keys: Range<String>) -> BoxFuture<'_, Result<Vec<Entry>, StoreError>> {
        self.0.scan(keys)
    }

    fn commit(&self, changes: Vec<Change>) -> BoxFuture<'_, Result<(), StoreError>> {
        Box::pin(async {
            tokio::task::yield_now().await;
            if self.1.load(Ordering::SeqCst) {
                Err(StoreError::unavailable("full"))
            } else {
                self.0.commit(changes).await
            }
        })
    }
}

#[tokio::test]
async fn what_cannot_be_stored_does_not_take_effect() {
    let (world, full) = (World::new(), Arc::new(AtomicBool::new(false)));
    let hub = open(Disk(MemoryStore::default(), full.clone()), world.options()).await;
    hub.set_provider("shop", provider("https://shop.test"))
        .await
        .unwrap();
    let connector = draft(&hub, "echo").await;
    let active = connector.probe("ext_1").await.unwrap();
    full.store(true, Ordering::SeqCst);
    let failed = Error::Store(StoreError::Unavailable("full".into()));
    assert_eq!(hub.refresh("shop").await.unwrap_err(), failed);
    assert_eq!(
        connector.rotate(key("k2", "secret")).await.unwrap_err(),
        failed
    );
    assert_eq!(active.call(context(), json!({})).await.unwrap_err(), failed);
    assert_eq!(
        (listed(&hub).len(), &*connector.status().unwrap().key_id),
        (0, "k1")
    );
}

#[tokio::test]
async fn a_write_whose_caller_gives_up_still_reaches_memory() {
    let hub = open(
        Disk(MemoryStore::default(), Arc::default()),
        World::new().options(),
    )
    .await;
    let connector = draft(&hub, "echo").await;
    assert!(futures_util::FutureExt::now_or_never(connector.rotate(key("k2", "secret"))).is_none());
    connector.rotate(key("k3", "secret")).await.unwrap();
    assert_eq!(
        connector.status().unwrap().previous_key_id.as_deref(),
        Some("k2")
    );
}
