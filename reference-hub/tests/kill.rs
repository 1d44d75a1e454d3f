//! Kills a hub in the middle of refreshes and rotations, and opens its store again.

mod common;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use common::*;
use hubspec_reference_hub::*;

const KILLS: usize = 100;
const TOOLS: usize = 40;
/// Set for the copy of this test that plays the hub.
const STORE: &str = "HUBSPEC_KILLED_STORE";

#[tokio::test]
async fn a_killed_hub_reopens_with_the_old_state_or_the_new() {
    if let Some(path) = std::env::var_os(STORE) {
        return work(path.as_ref()).await;
    }
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("hub.redb");
    let (world, hub) = open(&path).await;
    hub.set_provider("shop", provider("https://shop.test"))
        .await
        .unwrap();
    refresh(&world, &hub, 2).await;
    draft(&hub, "echo")
        .await
        .rotate(key("k2", "secret-2"))
        .await
        .unwrap();
    drop(hub);

    let (mut random, mut known) = (fastrand::Rng::with_seed(1), [2, 2]);
    for _ in 0..KILLS {
        let acknowledged = run_and_kill(&path, Duration::from_micros(random.u64(0..20_000)), known);
        let (world, hub) = open(&path).await;
        known = [whole_catalog(&hub), whole_key(&world, &hub).await];
        for (found, acknowledged) in known.into_iter().zip(acknowledged) {
            assert!(
                [acknowledged, acknowledged + 1].contains(&found),
                "{found} after {acknowledged}"
            );
        }
    }
    assert!(
        known.iter().all(|generation| *generation > KILLS as u64),
        "the hub got to {known:?}"
    );
}

/// Gives the last catalog and the last key that the hub said it had stored.
fn run_and_kill(path: &Path, delay: Duration, mut acknowledged: [u64; 2]) -> [u64; 2] {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let mut child = command
        .arg("--nocapture")
        .env(STORE, path)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let before = acknowledged;
    for line in BufReader::new(child.stdout.take().unwrap()).lines() {
        let line = line.unwrap();
        let Some((what, generation)) = line.rsplit_once('=') else {
            continue;
        };
        let was_working = acknowledged[0] > before[0] && acknowledged[1] > before[1];
        acknowledged[usize::from(what.ends_with("key"))] = generation.parse().unwrap();
        if !was_working && acknowledged[0] > before[0] && acknowledged[1] > before[1] {
            std::thread::sleep(delay);
            child.kill().unwrap();
        }
    }
    assert!(!child.wait().unwrap().success());
    acknowledged
}

/// Refreshes and rotates at once, until it is killed or nobody reads what it prints.
async fn work(path: &Path) {
    let (world, hub) = open(path).await;
    let connector = hub.connector("echo").unwrap();
    let refreshing = async {
        for generation in whole_catalog(&hub) + 1..u64::MAX {
            refresh(&world, &hub, generation).await;
            println!("catalog={generation}");
        }
    };
    let rotating = async {
        for generation in key_generation(&connector) + 1..u64::MAX {
            connector
                .rotate(key(
                    &format!("k{generation}"),
                    &format!("secret-{generation}"),
                ))
                .await
                .unwrap();
            println!("key={generation}");
            connector.probe("ext_1").await.unwrap();
        }
    };
    tokio::join!(refreshing, rotating);
}

async fn open(path: &Path) -> (Arc<World>, Hub) {
    let world = World::new();
    let options = Options {
        bounds: Bounds {
            calls_per_minute: u32::MAX,
            ..Bounds::default()
        },
        ..world.options()
    };
    (
        world,
        Hub::open(
            Vault::file(path, StoreKey::new([1; 32])).await.unwrap(),
            options,
        )
        .await
        .unwrap(),
    )
}

fn names(generation: u64) -> Vec<String> {
    (0..TOOLS)
        .map(|index| format!("tool_{index}_of_{generation}"))
        .collect()
}

/// The clock shows the generation, so that the evidence tells which catalog it belongs to.
async fn refresh(world: &World, hub: &Hub, generation: u64) {
    *world.now.lock().unwrap() = Duration::from_millis(generation);
    world.serve(catalog(&names(generation)));
    assert!(hub.refresh("shop").await.unwrap().applied);
}

fn whole_catalog(hub: &Hub) -> u64 {
    let generation = hub.provider("shop").unwrap().1.refresh.unwrap().at_ms;
    assert_eq!(listed(hub), names(generation));
    generation
}

fn key_generation(connector: &Connector) -> u64 {
    connector.status().unwrap().key_id[1..].parse().unwrap()
}

async fn whole_key(world: &World, hub: &Hub) -> u64 {
    let connector = hub.connector("echo").unwrap();
    let (generation, status) = (key_generation(&connector), connector.status().unwrap());
    assert_eq!(status.previous_key_id, Some(format!("k{}", generation - 1)));
    let records = hub.audit("echo", 0..u64::MAX).await.unwrap();
    let has = |event| {
        records
            .iter()
            .any(|record| record.event == event && record.key_id == status.key_id)
    };
    assert!(has(Event::Rotated));
    assert_eq!(
        status.active,
        has(Event::Probed),
        "only a probe with this very key activates it"
    );
    connector.probe("ext_1").await.unwrap();
    assert!(is_signed_by(
        &world.last(),
        key(&status.key_id, &format!("secret-{generation}"))
    ));
    hub.forget_audit("echo", 0..u64::MAX).await.unwrap();
    generation
}
