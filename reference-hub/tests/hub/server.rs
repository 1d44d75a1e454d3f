//! What the server promises beyond the rules of `bailing-server`: restarts, workers, and its own guards.

use std::time::Duration;

use hubspec_contract::Secret;
use hubspec_wire::{Limits, Request};
use serde_json::{Map, json};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::*;

const TOKEN: &str = "the-token-of-the-crm";

struct Running {
    server: Server,
    url: String,
    _task: JoinSet<std::io::Result<()>>,
}

impl Running {
    async fn open(store: &MemoryStore, world: &Arc<World>) -> Self {
        let server = Server::open(open(store.clone(), world.options()).await);
        let server = server.await.unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            _task: JoinSet::from_iter([server.clone().serve(listener)]),
            server,
        }
    }

    /// A server whose route `support` has the tools `order.read` and `order.export`, which needs approval.
    async fn start() -> (MemoryStore, Arc<World>, Self) {
        let (store, world) = (MemoryStore::default(), World::new());
        let running = Self::open(&store, &world).await;
        let mut shop = catalog(&["read", "export", "orders"]);
        for (tool, scope) in [
            ("read", "order.read"),
            ("export", "order.export"),
            ("orders", "orders"),
        ] {
            shop["paths"][format!("/{tool}")]["get"]["x-agent-capability"]["scope"] = json!(scope);
        }
        shop["paths"]["/export"]["get"]["x-agent-capability"]["risk"] = json!({"level": "high"});
        world.serve(shop);
        let (server, hub) = (&running.server, running.server.hub());
        hub.set_provider("shop", provider("https://shop.test"))
            .await
            .unwrap();
        hub.refresh("shop").await.unwrap();
        let route = JobRoute {
            sources: vec![ToolSource {
                provider: "shop".into(),
                scopes: vec!["order.*".into()],
            }],
            subject_field: Some("user".into()),
            approval_url: None,
        };
        server.set_route("support", route).await.unwrap();
        server.set_client("crm", client(TOKEN)).await.unwrap();
        (store, world, running)
    }

    async fn run(&self, fields: Value) -> (u16, Value) {
        let mut body = json!({"request_id": "crm:1", "route": "support", "input": "Export"});
        body.as_object_mut()
            .unwrap()
            .extend(fields.as_object().unwrap().clone());
        let url = format!("{}/run", self.url).parse().unwrap();
        let mut request = Request::new(http::Method::POST, url).with_json(body.to_string());
        request
            .set_header("authorization", &format!("Bearer {TOKEN}"))
            .unwrap();
        let limits = Limits::new(Duration::from_secs(30), 4096);
        let response = hubspec_wire::Client::default()
            .send(&request, limits)
            .await
            .unwrap();
        (
            response.status,
            serde_json::from_slice(&response.body).unwrap(),
        )
    }

    async fn job(&self, fields: Value) -> RunningJob {
        assert_eq!(self.run(fields).await.0, 202);
        self.server.next_job().await
    }
}

fn client(token: &str) -> Client {
    Client {
        callback_origins: vec!["https://crm.test".into()],
        ..Client::new(Secret::new(token), ["support"])
    }
}

fn approval() -> Decision {
    Decision {
        approved: true,
        decision_id: "d1".into(),
        approver: "ann".into(),
    }
}

async fn export(job: &RunningJob) -> JobCall {
    job.call_tool("export", Map::new()).await.unwrap()
}

fn sent(world: &World, purpose: Purpose) -> Vec<Outbound> {
    let mut sent = world.sent.lock().unwrap().clone();
    sent.retain(|outbound| outbound.purpose == purpose);
    sent
}

async fn until(condition: impl Fn() -> bool) {
    let polling = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), polling)
        .await
        .unwrap();
}

#[tokio::test]
async fn an_approval_outlives_a_restart_at_each_step_and_is_used_once() {
    let (store, world, running) = Running::start().await;
    let job = running.job(json!({"metadata": {"user": 42}})).await;
    let id = job.job().job_id.clone();
    std::assert_matches!(export(&job).await, JobCall::Held(1));
    job.finish(Ok(Map::new())).await.unwrap();

    let running = Running::open(&store, &world).await;
    assert_eq!(running.server.decide(1, approval()).await, Ok(true));

    let running = Running::open(&store, &world).await;
    assert_eq!(running.server.decide(1, approval()).await, Ok(false));
    let job = running.server.next_job().await;
    assert_eq!((&job.job().job_id, job.approved_calls().count()), (&id, 1));
    std::assert_matches!(export(&job).await, JobCall::Sent(_));

    // The worker died after the call, and before it finished the job.
    let running = Running::open(&store, &world).await;
    let job = running.server.next_job().await;
    std::assert_matches!(export(&job).await, JobCall::Held(2));
    let calls = sent(&world, Purpose::ToolCall);
    assert_eq!(calls.len(), 1);
    assert_eq!(header(&calls[0], "x-bailing-on-behalf-of"), Some("42"));
}

#[tokio::test]
async fn an_approval_during_a_run_makes_one_more_run() {
    let (_, _, running) = Running::start().await;
    let job = running.job(json!({})).await;
    let id = job.job().job_id.clone();
    export(&job).await;
    running.server.decide(1, approval()).await.unwrap();
    assert!(running.server.take_job(&id).is_none());
    job.finish(Ok(Map::new())).await.unwrap();
    let again = running.server.next_job().await;
    again.finish(Ok(Map::new())).await.unwrap();
    assert_eq!(running.server.job(&id).unwrap().status, JobStatus::Done);
}

#[tokio::test]
async fn a_dropped_job_goes_to_the_next_worker() {
    let (_, _, running) = Running::start().await;
    let job = running.job(json!({})).await;
    let id = job.job().job_id.clone();
    assert_eq!(running.server.job(&id).unwrap().status, JobStatus::Running);
    drop(job);
    assert_eq!(running.server.next_job().await.job().job_id, id);
}

#[tokio::test]
async fn a_callback_that_was_due_is_sent_after_a_restart() {
    let (store, world, running) = Running::start().await;
    let job = running
        .job(json!({"callback_url": "https://crm.test/done"}))
        .await;
    world.response(|_| std::future::pending());
    job.finish(Err("no model".into())).await.unwrap();
    until(|| sent(&world, Purpose::Callback).len() == 1).await;
    drop(running);

    world.respond_with(response(200, ""));
    let _running = Running::open(&store, &world).await;
    until(|| sent(&world, Purpose::Callback).len() == 2).await;
    let callbacks = sent(&world, Purpose::Callback);
    assert_eq!(callbacks[0].request.body, callbacks[1].request.body);
}

#[tokio::test]
async fn a_scope_pattern_stops_at_its_dot() {
    let (_, _, running) = Running::start().await;
    let job = running.job(json!({})).await;
    let names: Vec<_> = job.tools().into_iter().map(|tool| tool.name).collect();
    assert_eq!(names, ["read", "export"]);
    let hidden = job.call_tool("orders", Map::new()).await;
    assert_eq!(hidden.unwrap_err(), Error::UnknownTool("orders".into()));
    for (scope, count) in [
        ("*", 3),
        ("order*", 0),
        ("order.", 0),
        ("*.read", 0),
        ("orders", 1),
    ] {
        let caller = Caller {
            subject: None,
            scopes: Some(vec![scope.into()]),
        };
        let tools = running.server.hub().tools("shop", &caller).unwrap();
        assert_eq!(tools.len(), count, "{scope}");
    }
}

#[tokio::test]
async fn a_run_that_could_harm_the_hub_is_rejected() {
    let (store, world, running) = Running::start().await;
    let nested = |depth| (0..depth).fold(json!({}), |inner, _| json!({"a": inner}));
    for fields in [
        json!({"callback_url": "https://crm.test:8443/done"}),
        json!({"callback_url": "https://crm.test@other.test/done"}),
        json!({"metadata": {"user": "ann\r\nx: y"}}),
        json!({"metadata": {"user": ["ann"]}}),
        json!({"metadata": nested(125)}),
    ] {
        assert_eq!(running.run(fields.clone()).await.0, 400, "{fields}");
    }
    assert_eq!(running.run(json!({"metadata": nested(100)})).await.0, 202);
    Running::open(&store, &world).await;
}

#[tokio::test]
async fn a_token_belongs_to_one_client_until_it_is_replaced() {
    let (_, _, running) = Running::start().await;
    let server = &running.server;
    assert!(server.set_client("other", client(TOKEN)).await.is_err());
    assert!(server.set_client("other", client("short")).await.is_err());
    server
        .set_client("crm", client("a-new-token-of-the-crm"))
        .await
        .unwrap();
    assert_eq!(running.run(json!({})).await.0, 401);
}

#[tokio::test]
async fn only_ended_jobs_are_forgotten_and_no_approval_id_returns() {
    let (store, world, running) = Running::start().await;
    let job = running.job(json!({})).await;
    let id = job.job().job_id.clone();
    export(&job).await;
    running.server.forget_jobs(u64::MAX).await.unwrap();
    job.finish(Ok(Map::new())).await.unwrap();
    running.server.forget_jobs(u64::MAX).await.unwrap();

    let running = Running::open(&store, &world).await;
    assert_eq!(running.server.job(&id), Err(Error::UnknownJob(id)));
    let job = running.job(json!({})).await;
    std::assert_matches!(export(&job).await, JobCall::Held(2));
}

#[tokio::test]
async fn a_disabled_client_stays_disabled_after_a_restart_until_it_is_enabled() {
    let (store, world, running) = Running::start().await;
    running
        .server
        .set_client_enabled("crm", false)
        .await
        .unwrap();
    let running = Running::open(&store, &world).await;
    running
        .server
        .set_client("crm", client(TOKEN))
        .await
        .unwrap();
    assert_eq!(running.run(json!({})).await.0, 401);
    running
        .server
        .set_client_enabled("crm", true)
        .await
        .unwrap();
    assert_eq!(running.run(json!({})).await.0, 202);
    let unknown = running.server.set_client_enabled("erp", false).await;
    assert_eq!(unknown, Err(Error::UnknownClient("erp".into())));
}
