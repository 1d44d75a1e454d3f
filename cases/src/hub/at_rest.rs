//! What a hub keeps: `hub.v2-at-rest` and `hub.v2-audit`.

use hubspec_mock::MockResponse;
use hubspec_reports::SecretFinder;
use hubspec_system::random_hex;
use serde_json::{Value, json};

use super::engine::{CONNECTOR_CALL, Cases, Connector, Context, StorageScan};
use super::rules;
use crate::ops::hub::{ConnectorAudit, ConnectorRotate, StoragePaths};
use crate::{CheckResult, Verdict};

pub fn add(cases: &mut Cases) {
    let mut at_rest = cases
        .for_rule(&rules::V2_AT_REST)
        .depends_on(&CONNECTOR_CALL);
    at_rest.add("secret-input-and-output", encrypted);
    let mut audit = cases.for_rule(&rules::V2_AUDIT).depends_on(&CONNECTOR_CALL);
    audit.add("call-is-recorded", recorded);
    audit.add("no-secret", audit_has_no_secret);
}

/// Gives a connector a life with a good call, a failed one and, where the hub can, a rotation.
async fn exercised(hub: &Context, input: &str, output: &str) -> Result<Connector, Verdict> {
    let connector = Connector::active(hub).await?;
    let call = connector.calling(json!({ "query": input }));
    connector.set_reply(MockResponse::json(
        200,
        json!({ "summary": output }).to_string(),
    ));
    connector.call(&call).await?.request()?;
    connector.set_reply(MockResponse::json(
        200,
        json!({ "not_in_the_schema": output }).to_string(),
    ));
    connector.call(&call).await?;
    if hub.need::<ConnectorRotate>().is_ok() {
        connector.rotate(1).await?;
    }
    Ok(connector)
}

async fn encrypted(hub: Context) -> CheckResult {
    let (input, output) = (random_hex(), random_hex());
    let before = scan(&hub, SecretFinder::default()).await?;
    exercised(&hub, &input, &output).await?;
    let secrets = hub.fixture().given_secrets();
    let values = secrets.chain([("the input", &*input), ("the output", &*output)]);
    let after = scan(&hub, SecretFinder::new(values)).await?;
    let expected = "no secret, input or output in the hub's files";
    Ok(match after.leak {
        Some(leak) => Verdict::fail(expected, leak),
        None if after.checksums == before.checksums => Verdict::blocked(
            &rules::V2_AT_REST,
            "no file in storage.paths changed, so the hub keeps its data elsewhere",
        ),
        None => Verdict::pass(expected, "none"),
    })
}

async fn scan(hub: &Context, finder: SecretFinder) -> Result<StorageScan, Verdict> {
    let paths = hub.set_up(&StoragePaths {}).await?.paths;
    let scanned =
        tokio::task::spawn_blocking(move || StorageScan::from_paths(paths, &finder)).await;
    scanned.map_err(|error| Verdict::error(error.to_string()))?
}

async fn audit(hub: &Context, connector: &Connector) -> Result<Vec<Value>, Verdict> {
    let connector = connector.name();
    Ok(hub.expect(&ConnectorAudit { connector }).await?.records)
}

async fn recorded(hub: Context) -> CheckResult {
    let connector = Connector::active(&hub).await?;
    let mut records = audit(&hub, &connector).await?.len();
    for _ in 0..2 {
        connector.ask().await?.request()?;
        let before = std::mem::replace(&mut records, audit(&hub, &connector).await?.len());
        if records <= before {
            return Err(Verdict::fail(
                "a new record for each call",
                format!("{before} before one, {records} after"),
            ));
        }
    }
    Ok(Verdict::pass("a new record for each call", "new records"))
}

async fn audit_has_no_secret(hub: Context) -> CheckResult {
    let connector = exercised(&hub, "status", "fine").await?;
    let records = Value::from(audit(&hub, &connector).await?).to_string();
    let finder = SecretFinder::new(hub.fixture().given_secrets());
    let expected = "no secret in the records";
    Ok(match finder.find(records.as_bytes()) {
        Some(found) => Verdict::fail(expected, found.to_string()),
        None => Verdict::pass(expected, "none"),
    })
}
