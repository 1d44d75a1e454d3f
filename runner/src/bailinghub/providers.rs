//! The ops on providers, through the admin API.

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Instant;

use hubspec_cases::ops::hub::{CatalogRefresh, Done, ProviderRemove, ProviderSet, Refreshed};
use hubspec_cases::ops::server::{Inspection, ProviderInspect};
use hubspec_cases::ops::{ErrorKind, OpError};
use hubspec_system::locked;
use serde_json::{Value, json};

use super::BailingHub;

const PROVIDERS: &str = "/admin/api/tool-providers";

#[derive(Default)]
pub(super) struct Providers {
    /// The providers whose catalog is inline.
    inline: Mutex<HashSet<String>>,
    /// The admin's list, and when it was asked for.
    list: tokio::sync::Mutex<Option<(Instant, Vec<Value>)>>,
}

impl BailingHub {
    pub(super) async fn set_provider(&self, op: ProviderSet) -> Result<Done, OpError> {
        let (name, is_inline) = (
            self.names.qualify_name(&op.provider)?,
            op.spec_url.is_none(),
        );
        let form = json!({
            "name": name,
            "secret": op.secret,
            "base_url": op.base_url,
            "spec_access_policy": op.policy,
            "spec_source": if is_inline { "inline" } else { "url" },
            "spec_url": op.spec_url,
            "spec_json": op.spec,
            "rate_limit_per_min": 0,
            // Without this no record has values, and `audit.sensitive` would not be tested.
            "log_payload": true,
        });
        self.api.post(PROVIDERS, form).await?;
        let mut inline = locked(&self.providers.inline);
        _ = if is_inline {
            inline.insert(name)
        } else {
            inline.remove(&name)
        };
        Ok(Done {})
    }

    /// Whatever stays slows the hub down: it lists all providers at once, and each claim renews all open jobs.
    pub(super) async fn remove_provider(&self, op: ProviderRemove) -> Result<Done, OpError> {
        let name = self.names.qualify_name(&op.provider)?;
        self.remove_tool_objects(&op.provider).await?;
        self.api.delete(&format!("{PROVIDERS}/{name}")).await?;
        Ok(Done {})
    }

    pub(super) async fn refresh(&self, op: CatalogRefresh) -> Result<Refreshed, OpError> {
        let name = self.names.qualify_name(&op.provider)?;
        // The hub applies an inline catalog when it is saved, and has nothing to refresh.
        if locked(&self.providers.inline).contains(&name) {
            return Ok(Refreshed {
                status: Value::Null,
                applied: self.listed(&name).await?["has_spec"] == true,
            });
        }
        let applied = match self
            .api
            .post(&format!("{PROVIDERS}/{name}/refresh"), json!({}))
            .await
        {
            Ok(_) => true,
            Err(error) if error.kind == ErrorKind::Refused => false,
            Err(error) => return Err(error),
        };
        let status = self.listed(&name).await?["spec_access_probe"]["status"].take();
        Ok(Refreshed { status, applied })
    }

    pub(super) async fn inspect(&self, op: ProviderInspect) -> Result<Inspection, OpError> {
        let name = self.names.qualify_name(&op.provider)?;
        let probed = self
            .api
            .post(&format!("{PROVIDERS}/{name}/authz-probe"), json!({}))
            .await?;
        let tools = self.api.get(&format!("{PROVIDERS}/{name}/tools")).await?;
        let listed = self.listed(&name).await?;
        // The console shows the response at once, and the list from then on. A pass in either reaches the admin.
        let passes = |shown: &&Value| shown["authz_probe"]["status"] == "pass";
        Ok(Inspection {
            probe_passed: [&probed, &listed].iter().any(passes),
            shown: json!({ "list": listed, "probe": probed, "tools": tools }),
        })
    }

    /// The provider's row as it is now. Only the whole list can be read, so those who wait together share one.
    async fn listed(&self, name: &str) -> Result<Value, OpError> {
        let requested_at = Instant::now();
        let mut list = self.providers.list.lock().await;
        if list
            .as_ref()
            .is_none_or(|(asked, _)| *asked <= requested_at)
        {
            *list = Some((Instant::now(), self.api.list(PROVIDERS).await?));
        }
        let mut rows = list.iter().flat_map(|(_, rows)| rows);
        let row = rows.find(|row| row["name"] == name).cloned();
        row.ok_or_else(|| OpError::rejected("the admin's list lacks the provider"))
    }
}
