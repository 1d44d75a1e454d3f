//! Connectors that get a real call for the project of `u_42`.

use hubspec_contract::kanyman::envelope::Envelope;
use hubspec_mock::MockResponse;
use serde_json::json;

use super::built::Built;
use crate::live::{conforming, responses};
use crate::{Expectation, TestTarget};

const PROJECT: &str = r#"{"name":"Harbour Bridge","owner":"Ann Lee-Smith"}"#;

pub(super) fn build_test_targets() -> Vec<TestTarget> {
    let is_owner: fn(&Envelope) -> bool = |it| it.subject == "u_42";
    let not_isolated = || Expectation::breaks("v2.isolates-subjects");
    vec![
        build_connector(PROJECT, is_owner)
            .test_target("serves-only-the-owner", Expectation::conforms()),
        build_connector(r#"{"name":7}"#, is_owner).test_target(
            "real-output-breaks-its-schema",
            Expectation::breaks("v2.output"),
        ),
        build_connector(PROJECT, |it| !it.entities.is_empty())
            .test_target("serves-any-subject", not_isolated()),
        build_connector(PROJECT, |it| it.subject != "u_43")
            .test_target("serves-the-probe-a-real-project", not_isolated()),
    ]
}

/// Gives `output` to the verified calls that it `serves`, and an empty output to the others.
fn build_connector(output: &'static str, serves: fn(&Envelope) -> bool) -> Built {
    let handler = responses(conforming(), move |request, response| {
        let is_served = response.status == 200
            && serde_json::from_slice(&request.body).is_ok_and(|it| serves(&it));
        if is_served {
            MockResponse::json(200, output)
        } else {
            response
        }
    });
    Built::new(handler).with(|built| {
        built.definition["output_schema"]["properties"] =
            json!({"name": {"type": "string"}, "owner": {"type": "string"}});
        built.settings.subject = Some("u_42".to_owned());
        built.settings.other_subject = vec!["u_43".to_owned()];
        built.settings.entities = Some(r#"[{"type":"project","ref":"p_1001"}]"#.to_owned());
    })
}
