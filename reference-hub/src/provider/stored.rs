//! A provider's three records: its configuration, its evidence, and the text of its catalog.

use std::collections::BTreeMap;
use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use hubspec_contract::Secret;
use hubspec_contract::bailing::catalog::Catalog;
use hubspec_contract::bailing::probe::Policy;
use serde::{Deserialize, Serialize};

use super::{CatalogSource, Evidence, Provider, State};
use crate::blocking;
use crate::store::{Change, StoreError, Vault, only, under};

const CONFIGURATIONS: &str = "provider";
const EVIDENCE: &str = "evidence";
const CATALOGS: &str = "catalog";

#[derive(Serialize, Deserialize)]
struct Configuration {
    name: String,
    secret: String,
    base_url: String,
    policy: Policy,
    source: Source,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Source {
    Url(String),
    Inline(String),
}

pub(crate) async fn load(vault: &Vault) -> Result<BTreeMap<String, State>, StoreError> {
    let mut providers = BTreeMap::new();
    for stored in vault.read::<Configuration>(under(CONFIGURATIONS)).await? {
        let name = stored.name.clone();
        let damaged = |directory| StoreError::Damaged(record(directory, &name));
        let mut state = State::new(stored.provider().map_err(|_| damaged(CONFIGURATIONS))?);
        state.evidence = vault
            .read(only(&record(EVIDENCE, &name)))
            .await?
            .pop()
            .unwrap_or_default();
        if let Some((_, deflated)) = vault
            .read_bytes(only(&record(CATALOGS, &name)))
            .await?
            .pop()
        {
            let catalog = blocking(move || read_catalog(&deflated)).await;
            state.catalog = Some(catalog.ok_or_else(|| damaged(CATALOGS))?.into());
        }
        providers.insert(name, state);
    }
    Ok(providers)
}

pub(super) fn configuration(vault: &Vault, name: &str, provider: &Provider) -> Vec<Change> {
    let stored = Configuration {
        name: name.to_owned(),
        secret: provider.secret.expose().to_owned(),
        base_url: provider.base_url.to_string(),
        policy: provider.policy,
        source: match &provider.source {
            CatalogSource::Url(url) => Source::Url(url.to_string()),
            CatalogSource::Inline(text) => Source::Inline(text.to_string()),
        },
    };
    vec![
        vault.put(record(CONFIGURATIONS, name), &stored),
        Change::Remove(only(&record(EVIDENCE, name))),
    ]
}

pub(super) fn evidence(vault: &Vault, name: &str, evidence: &Evidence) -> Change {
    vault.put(record(EVIDENCE, name), evidence)
}

/// Deflated, since every write that shares its commit waits for these bytes to reach the disk.
pub(super) fn catalog(vault: &Vault, name: &str, text: &[u8]) -> Change {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
    let deflated = encoder.write_all(text).and_then(|()| encoder.finish());
    vault.put_bytes(
        record(CATALOGS, name),
        &deflated.expect("writing to memory cannot fail"),
    )
}

pub(super) fn removal(name: &str) -> Vec<Change> {
    [CONFIGURATIONS, EVIDENCE, CATALOGS]
        .map(|directory| Change::Remove(only(&record(directory, name))))
        .into()
}

fn read_catalog(deflated: &[u8]) -> Option<Catalog> {
    let mut text = Vec::new();
    DeflateDecoder::new(deflated).read_to_end(&mut text).ok()?;
    Catalog::parse(&text).ok()
}

fn record(directory: &str, name: &str) -> String {
    format!("{directory}/{name}")
}

impl Configuration {
    fn provider(self) -> Result<Provider, url::ParseError> {
        let source = match self.source {
            Source::Url(url) => CatalogSource::Url(url.parse()?),
            Source::Inline(text) => CatalogSource::Inline(text.into()),
        };
        Ok(Provider {
            secret: Secret::new(self.secret),
            base_url: self.base_url.parse()?,
            policy: self.policy,
            source,
        })
    }
}
