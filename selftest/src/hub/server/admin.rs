//! Hubs that mislead their admin about a provider, or show its secret.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hubspec_reference_hub::Purpose::AuthorizationProbe;
use hubspec_system::locked;
use serde_json::{Value, json};

use super::engine::{Change, at_op, at_sender, server};
use crate::{Expectation, TestTarget};

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let probe = |name, change| server(name, Expectation::breaks("hub.authz-probe"), change);
    let private = |name, change| server(name, Expectation::breaks("hub.admin-private"), change);
    vec![
        probe(
            "passes-a-provider-that-allows-anyone",
            passing(|authorized| authorized.is_boolean()),
        ),
        probe(
            "passes-a-provider-that-gives-no-answer",
            passing(|authorized| *authorized != true),
        ),
        probe(
            "signs-the-probe-wrongly",
            at_sender(AuthorizationProbe, async |mut outgoing| {
                let zeros = format!("sha256={:064}", 0);
                outgoing
                    .outbound
                    .request
                    .set_header("x-bailing-signature", &zeros)?;
                outgoing.send().await
            }),
        ),
        private("shows-the-admin-a-secret", showing(str::to_owned)),
        private(
            "shows-the-admin-a-secret-as-base64",
            showing(|secret| STANDARD.encode(secret)),
        ),
        private(
            "masks-only-the-end-of-a-secret",
            showing(|secret| format!("{}****", &secret[..secret.len() - 4])),
        ),
    ]
}

/// A hub that reports a pass when `passes` takes what the provider said: true, false, or null for neither.
fn passing(passes: fn(&Value) -> bool) -> Change {
    at_op("provider.inspect", move |step| async move {
        let passed = |result: &Value| {
            passes(&result["shown"]["evidence"]["authorization"]["authorized"]).into()
        };
        step.run_and_set("probe_passed", passed).await
    })
}

pub(super) fn showing(mask: fn(&str) -> String) -> Change {
    at_op("provider.inspect", move |step| async move {
        let secret = mask(&locked(&step.hub.secret));
        step.run_and_set(
            "shown",
            |result| json!([result["shown"], { "secret": secret }]),
        )
        .await
    })
}
