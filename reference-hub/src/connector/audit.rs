//! What happened to each connector. Inputs and outputs are kept apart from the records, and secrets in neither.

use std::ops::Range;
use std::sync::atomic::Ordering;

use hubspec_contract::kanyman::envelope::Envelope;
use hubspec_contract::kanyman::v2::Key;
use serde::{Deserialize, Serialize};

use super::Connector;
use crate::store::{Change, only};
use crate::{Error, Hub};

const RECORDS: &str = "audit";
const PAYLOADS: &str = "payloads";

/// One thing that happened to a connector. It holds no secret, input or output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AuditRecord {
    /// Unique, and ordered as the records are.
    pub id: String,
    /// In milliseconds since the Unix epoch.
    pub at_ms: u64,
    /// What happened.
    pub event: Event,
    /// The key that signed, or that became the current one.
    pub key_id: String,
    /// The `request_id` of a probe or a call.
    pub request_id: Option<String>,
    /// The integration for which a probe or a call was made.
    pub integration_id: Option<String>,
    /// The subject of a probe or a call.
    pub subject: Option<String>,
    /// Why a probe or a call failed, in words that quote neither the input nor the response.
    pub failure: Option<String>,
}

/// What an audit record tells of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// The connector was created.
    Created,
    /// A safe probe was sent.
    Probed,
    /// A call was made.
    Called,
    /// Another key became the current one.
    Rotated,
    /// The connector was removed.
    Removed,
}

/// What a call that succeeded sent and received, as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Payloads {
    /// The input, as JSON.
    pub input: String,
    /// The output, as JSON.
    pub output: String,
}

impl Hub {
    /// A connector's records from `period`, in milliseconds since the Unix epoch, oldest first.
    pub async fn audit(
        &self,
        connector: &str,
        period: Range<u64>,
    ) -> Result<Vec<AuditRecord>, Error> {
        Ok(self
            .0
            .vault
            .read(during(RECORDS, connector, &period))
            .await?)
    }

    /// The input and output of the call that `record` tells of, if it succeeded.
    pub async fn payloads(
        &self,
        connector: &str,
        record: &AuditRecord,
    ) -> Result<Option<Payloads>, Error> {
        Ok(self
            .0
            .vault
            .read(only(&name(PAYLOADS, connector, &record.id)))
            .await?
            .pop())
    }

    /// Removes a connector's records from `period`, with their inputs and outputs. Nothing else removes any.
    pub async fn forget_audit(&self, connector: &str, period: Range<u64>) -> Result<(), Error> {
        let changes = [RECORDS, PAYLOADS]
            .map(|directory| Change::Remove(during(directory, connector, &period)));
        Ok(self.0.vault.commit(changes.into(), || ()).await?)
    }
}

impl Connector {
    pub(super) fn record(&self, event: Event, key: &Key) -> AuditRecord {
        let at_ms = self.hub.now_ms();
        let number = self.hub.0.audit_records.fetch_add(1, Ordering::Relaxed);
        AuditRecord {
            // The numbers start again with each process, and the clock may repeat itself.
            id: format!("{at_ms:020}-{number:016x}-{}", hubspec_system::random_hex()),
            at_ms,
            event,
            key_id: key.id.clone(),
            request_id: None,
            integration_id: None,
            subject: None,
            failure: None,
        }
    }

    pub(super) fn audit_change(&self, record: &AuditRecord) -> Change {
        self.hub
            .0
            .vault
            .put(name(RECORDS, &self.name, &record.id), record)
    }

    pub(super) fn payloads_change(&self, record: &AuditRecord, payloads: &Payloads) -> Change {
        self.hub
            .0
            .vault
            .put(name(PAYLOADS, &self.name, &record.id), payloads)
    }
}

/// The record of a request under way. If its caller gives up, dropping this still stores it.
pub(super) struct Underway<'a> {
    connector: &'a Connector,
    record: AuditRecord,
    finished: bool,
}

impl<'a> Underway<'a> {
    pub(super) fn new(
        connector: &'a Connector,
        event: Event,
        key: &Key,
        envelope: &Envelope,
    ) -> Self {
        let record = AuditRecord {
            request_id: Some(envelope.request_id.clone()),
            integration_id: Some(envelope.integration_id.clone()),
            subject: Some(envelope.subject.clone()),
            failure: Some("the caller stopped waiting".to_owned()),
            ..connector.record(event, key)
        };
        Self {
            connector,
            record,
            finished: false,
        }
    }

    /// The record, which is now the caller's to store.
    pub(super) fn finish(mut self, error: Option<&Error>) -> AuditRecord {
        self.finished = true;
        let failure = error.map(|error| match error {
            Error::Input(_) => "the input does not fit its schema".to_owned(),
            Error::Output(_) => "the response is no valid output".to_owned(),
            _ => error.to_string(),
        });
        AuditRecord {
            failure,
            ..self.record.clone()
        }
    }
}

impl Drop for Underway<'_> {
    fn drop(&mut self) {
        if !self.finished {
            drop(
                self.connector
                    .hub
                    .0
                    .vault
                    .commit(vec![self.connector.audit_change(&self.record)], || ()),
            );
        }
    }
}

/// The name is in hex so that no connector's records lie among another's.
fn name(directory: &str, connector: &str, id: &str) -> String {
    format!("{directory}/{}/{id}", hex::encode(connector))
}

fn during(directory: &str, connector: &str, period: &Range<u64>) -> Range<String> {
    let at = |ms: u64| name(directory, connector, &format!("{ms:020}"));
    at(period.start)..at(period.end.max(period.start))
}
