//! The hub through its public API: under `wiremock`, and with injected dependencies.

#[path = "../common/mod.rs"]
mod common;

mod audit;
mod authorization;
mod connectors;
mod egress;
mod refresh;
mod server;
mod sockets;
mod store;
mod tools;

use std::sync::Arc;

use common::*;
use hubspec_reference_hub::*;
use serde_json::Value;
use tokio::sync::Semaphore;

async fn open(store: impl Store + 'static, options: Options) -> Hub {
    Hub::open(
        Vault::new(store, StoreKey::new([1; 32])).await.unwrap(),
        options,
    )
    .await
    .unwrap()
}

/// A hub with the provider `shop`, which it has not yet refreshed.
async fn start() -> (Arc<World>, Hub) {
    let world = World::new();
    let hub = open(MemoryStore::default(), world.options()).await;
    hub.set_provider("shop", provider("https://shop.test"))
        .await
        .unwrap();
    (world, hub)
}

/// The same, with `catalog` in force and no request on record.
async fn start_with(catalog: Value) -> (Arc<World>, Hub) {
    let (world, hub) = start().await;
    world.serve(catalog);
    assert!(hub.refresh("shop").await.unwrap().applied);
    world.sent.lock().unwrap().clear();
    (world, hub)
}

fn context() -> Context {
    Context {
        integration_id: "ext_1".into(),
        subject: "u_42".into(),
        entities: vec![serde_json::json!({"ref": "p1"})],
    }
}

fn call(tool: &str, arguments: Value) -> ToolCall {
    ToolCall {
        provider: "shop".into(),
        tool: tool.into(),
        arguments: serde_json::from_value(arguments).unwrap(),
        job: "job_1".into(),
        caller: Caller {
            subject: Some("u_42".into()),
            scopes: None,
        },
    }
}

fn header<'a>(outbound: &'a Outbound, name: &str) -> Option<&'a str> {
    outbound
        .request
        .headers
        .get(name)
        .map(|value| value.to_str().unwrap())
}

impl World {
    fn count(&self) -> usize {
        self.sent.lock().unwrap().len()
    }

    fn respond_with(&self, response: hubspec_wire::Response) {
        self.response(move |_| std::future::ready(Ok(response.clone())));
    }

    fn advance(&self, milliseconds: u64) {
        *self.now.lock().unwrap() += std::time::Duration::from_millis(milliseconds);
    }

    /// Starts `work`, whose first request is served as things now are, but only once the gate is closed.
    async fn hold<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> (Arc<Semaphore>, tokio::task::JoinHandle<T>) {
        let (gate, script, before) = (
            Arc::new(Semaphore::new(0)),
            self.script.lock().unwrap().clone(),
            self.count(),
        );
        let (held_gate, held_script) = (gate.clone(), script.clone());
        self.response(move |outbound| {
            let (gate, response) = (held_gate.clone(), held_script(outbound));
            async move {
                gate.acquire().await.unwrap_err();
                response.await
            }
        });
        let task = tokio::spawn(work);
        while self.count() == before {
            assert!(!task.is_finished(), "it sent nothing");
            tokio::task::yield_now().await;
        }
        *self.script.lock().unwrap() = script;
        (gate, task)
    }
}
