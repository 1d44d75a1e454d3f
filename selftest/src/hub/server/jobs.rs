//! Hubs whose jobs name the wrong client, or send arguments that are not JSON.

use hubspec_contract::bailing::call::{CLIENT_HEADER, JOB_HEADER};
use hubspec_reference_hub::Purpose::ToolCall;
use serde_json::{Value, json};

use super::engine::{Change, at_op, at_sender, build_narrow_target};
use crate::TestTarget;

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    const TWO_CLIENTS: &str = "hub.call-headers/two-clients";
    vec![
        build_narrow_target(
            "names-the-provider-as-the-client",
            TWO_CLIENTS,
            replace_client(|_| "shop"),
        ),
        build_narrow_target(
            "names-the-job-as-the-client",
            TWO_CLIENTS,
            replace_client(|job_id| job_id),
        ),
        build_narrow_target(
            "takes-truncated-json-for-no-arguments",
            "hub.call-approval/not-json",
            at_op("job.play", async |mut step| {
                let call = step.args.pointer_mut("/calls/0/raw_args");
                let is_json =
                    |text: &Value| text.as_str().is_some_and(|it| it.parse::<Value>().is_ok());
                if let Some(raw_args) = call.filter(|text| !is_json(text)) {
                    *raw_args = json!("{}");
                }
                step.run().await
            }),
        ),
    ]
}

/// `derive_client` gives a call's `X-Bailing-Client` from its job's id.
fn replace_client(derive_client: fn(&str) -> &str) -> Change {
    at_sender(ToolCall, move |mut outgoing| async move {
        let request = &mut outgoing.outbound.request;
        let job_id = String::from_utf8_lossy(request.headers[JOB_HEADER].as_bytes()).into_owned();
        _ = request.set_header(CLIENT_HEADER, derive_client(&job_id));
        outgoing.send().await
    })
}
