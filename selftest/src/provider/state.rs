//! Providers whose order shows its refunds, so that a read shows what each request changed.

use std::io::Write;
use std::sync::Mutex;

use hubspec_contract::bailing::call::{IDEMPOTENCY_HEADER, SUBJECT_HEADER};
use hubspec_mock::{MockResponse, Request};
use hubspec_system::locked;
use serde_json::{Value, json};

use super::built::Built;
use crate::live::{build_print_command, conforming, responses};
use crate::{Expectation, TestTarget};

/// Whether a call to `/refunds` that gets this status is stored, given whether its key was stored before.
type Stores = fn(u16, bool) -> bool;

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let (breaks, conforms) = (Expectation::breaks, Expectation::conforms);
    let writes: [(_, _, Stores); 4] = [
        (
            "stores-each-refund-once",
            conforms(),
            |status, is_repeat| status == 200 && !is_repeat,
        ),
        (
            "stores-a-refund-for-each-call",
            breaks("call.idempotent"),
            |status, _| status == 200,
        ),
        (
            "stores-a-refund-despite-a-401",
            breaks("call.denied-no-effect"),
            |_, is_repeat| !is_repeat,
        ),
        (
            "stores-a-refund-despite-a-403",
            breaks("call.denied-no-effect"),
            |status, is_repeat| status != 401 && !is_repeat,
        ),
    ];
    let reads: [(_, _, Stores); 2] = [
        ("read-only-post-stores-nothing", conforms(), |_, _| false),
        (
            "read-only-post-stores-a-refund",
            breaks("call.read-only"),
            |status, _| status == 200,
        ),
    ];
    let declare_read_only = |catalog: &mut Value| {
        let capability = &mut catalog["paths"]["/refunds"]["post"]["x-agent-capability"];
        capability["execution"] = json!({"readonly": true});
        capability.as_object_mut().map(|it| it.remove("approval"));
    };
    let writes =
        writes.map(|(name, expectation, stores)| build_shop(stores).test_target(name, expectation));
    let reads = reads.map(|(name, expectation, stores)| {
        with_state_command(build_shop(stores), stores)
            .with_catalog(declare_read_only)
            .test_target(name, expectation)
    });
    let queued = build_queueing_shop().test_target(
        "queues-a-refund-despite-a-403",
        breaks("call.denied-no-effect"),
    );
    writes.into_iter().chain(reads).chain([queued]).collect()
}

/// The refund of a denied subject shows in the order half a second later.
fn build_queueing_shop() -> Built {
    let mut built = build_shop(|status, is_repeat| status == 200 && !is_repeat);
    let denied_at = std::sync::OnceLock::new();
    built.handler = responses(built.handler, move |request, response| {
        if request.path() == "/refunds" && response.status == 403 {
            denied_at.get_or_init(std::time::Instant::now);
        }
        let is_due = denied_at
            .get()
            .is_some_and(|it| it.elapsed().as_millis() > 500);
        match is_due && request.path() == "/orders/1001" && response.status == 200 {
            true => MockResponse::json(200, r#"{"id":"1001","refunds":[{"id":"r_0","amount":5}]}"#),
            false => response,
        }
    });
    built
}

/// Logs each stored call to a file, which `--state-command` prints.
fn with_state_command(mut built: Built, stores: Stores) -> Built {
    let log = tempfile::NamedTempFile::new().expect("the temporary directory is writable");
    built.settings.state_command = Some(build_print_command(log.path()));
    built.handler = responses(built.handler, move |request, response| {
        if request.path() == "/refunds" && stores(response.status.as_u16(), false) {
            _ = writeln!(log.as_file(), "stored");
        }
        response
    });
    built
}

fn build_shop(stores: Stores) -> Built {
    let keys = Mutex::new(Vec::new());
    let handler = responses(conforming(), move |request: &Request, response| {
        let (mut keys, status) = (locked(&keys), response.status.as_u16());
        let key = request.header(IDEMPOTENCY_HEADER).map(str::to_owned);
        if request.path() == "/refunds" && stores(status, keys.contains(&key)) {
            keys.push(key);
        }
        let refunds: Vec<_> = (0..keys.len())
            .map(|index| json!({"id": format!("r_{index}"), "amount": 5}))
            .collect();
        match (request.path(), status, request.header(SUBJECT_HEADER)) {
            ("/orders/1001", 200, Some("u_42")) => {
                MockResponse::json(200, json!({"id": "1001", "refunds": refunds}).to_string())
            }
            _ => response,
        }
    });
    Built::new(handler).with(|built| {
        built.settings.allow_call = vec!["refund_request".to_owned()];
        built.settings.args = [
            r#"order_get={"id":"1001"}"#,
            r#"refund_request={"order_id":"1001","amount":5}"#,
        ]
        .map(str::to_owned)
        .into();
    })
}
