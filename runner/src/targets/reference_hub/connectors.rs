//! The connector ops of the reference hub.

use hubspec_cases::ops::hub as ops;
use hubspec_contract::Secret;
use hubspec_contract::kanyman::v2::Key;
use hubspec_reference_hub::{Access, Context, Error, Hub, check_egress};
use serde_json::json;

use super::parsed;

pub(super) async fn create(
    hub: &Hub,
    op: ops::ConnectorCreate,
) -> Result<ops::ConnectorState, Error> {
    let ops::Trust { ca_pem, allow } = op.trust.unwrap_or_default();
    let allow = allow
        .iter()
        .map(|address| parsed("trust.allow", address))
        .collect::<Result<_, _>>()?;
    hub.create_connector(
        &op.connector,
        &op.definition.to_string(),
        Secret::new(op.secret),
        Access { ca_pem, allow },
    )
    .await?;
    Ok(ops::ConnectorState {
        state: ops::State::Draft,
    })
}

pub(super) async fn probe(
    hub: &Hub,
    op: ops::ConnectorProbe,
) -> Result<ops::ConnectorState, Error> {
    let state = match hub
        .connector(&op.connector)?
        .probe(&op.integration_id)
        .await
    {
        Ok(_) => ops::State::Active,
        Err(error @ (Error::Store(_) | Error::RateLimited { .. })) => return Err(error),
        Err(_) => ops::State::Draft,
    };
    Ok(ops::ConnectorState { state })
}

pub(super) async fn call(hub: &Hub, op: ops::ConnectorCall) -> Result<ops::ConnectorOutput, Error> {
    let ops::CallContext {
        integration_id,
        subject,
        entities,
    } = op.context;
    let connector = hub.connector(&op.connector)?.active()?;
    let output = connector
        .call(
            Context {
                integration_id,
                subject,
                entities,
            },
            op.input,
        )
        .await?;
    Ok(ops::ConnectorOutput { output })
}

pub(super) async fn rotate(
    hub: &Hub,
    op: ops::ConnectorRotate,
) -> Result<ops::ConnectorState, Error> {
    hub.connector(&op.connector)?
        .rotate(Key {
            id: op.key_id,
            secret: Secret::new(op.secret),
        })
        .await?;
    Ok(ops::ConnectorState {
        state: ops::State::Draft,
    })
}

pub(super) async fn audit(hub: &Hub, op: ops::ConnectorAudit) -> Result<ops::AuditRecords, Error> {
    let records = hub.audit(&op.connector, 0..u64::MAX).await?;
    Ok(ops::AuditRecords {
        records: records.iter().map(|record| json!(record)).collect(),
    })
}

pub(super) async fn egress(op: ops::EgressCheck) -> Result<ops::Egress, Error> {
    let responses: Result<Vec<_>, _> = op
        .addresses
        .iter()
        .flatten()
        .map(|text| parsed("addresses", text))
        .collect();
    let verdict = responses.and_then(|responses| check_egress(&op.url, &responses));
    Ok(ops::Egress {
        allowed: verdict.is_ok(),
    })
}
