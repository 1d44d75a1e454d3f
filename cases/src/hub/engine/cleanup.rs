//! What a case has left in the hub, and its removal once the case has a verdict.

use std::collections::BTreeSet;
use std::time::Duration;

use hubspec_wire::{Client, Limits, Request};

use crate::ops::Driver;
use crate::ops::hub::ProviderRemove;
use crate::ops::server::{Ending, JobPlay};

/// The objects of one case, with those of the controls that it ran.
#[derive(Default)]
pub struct Cleanup {
    pub providers: Vec<String>,
    /// The ids of the jobs that may be queued or running.
    pub open_jobs: BTreeSet<String>,
    /// Each approval that the hub accepted: its job's id, and the request that carried it.
    pub approvals: Vec<(String, Request)>,
}

impl Cleanup {
    /// Ends the jobs and removes the providers, if the adapter offers `provider.remove`. No response counts.
    pub(super) async fn run(self, hub: &Driver) {
        if hub.need::<ProviderRemove>().is_err() {
            return;
        }
        for job_id in self.open_jobs {
            end_job(hub, job_id).await;
        }
        // An approval that was granted while its job ran queues that job again, in BailingHub up to 60 s later.
        // A repeat of the decision makes that happen now.
        for (job_id, decision) in self.approvals {
            let limits = Limits::status_only(Duration::from_secs(10));
            _ = Client::default().send(&decision, limits).await;
            end_job(hub, job_id).await;
        }
        for provider in self.providers {
            _ = hub.perform(&ProviderRemove { provider }).await;
        }
    }
}

async fn end_job(hub: &Driver, job_id: String) {
    let text = "The case has ended.".to_owned();
    let play = JobPlay {
        job_id,
        calls: Vec::new(),
        end: Some(Ending::Done { text }),
    };
    _ = hub.perform(&play).await;
}
