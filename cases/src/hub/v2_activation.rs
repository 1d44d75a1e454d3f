//! From draft to active: `hub.v2-draft` and `hub.v2-activation`.

use hubspec_contract::Secret;
use hubspec_contract::kanyman::v2::Key;
use hubspec_mock::{Act, MockResponse, RecordedRequest, Reply, not_found};
use serde_json::json;

use super::engine::{
    ACTIVATION, CONNECTOR_CALL, CREATION, Cases, Connector, Context, Host, INTEGRATION, OUTPUT,
    body_of, request_id, state_is,
};
use super::rules;
use crate::ops::hub::State;
use crate::{CheckResult, Verdict, assumptions};

/// A case's name, and its reply to a probe from the probe and the connector's key.
type Responder = (&'static str, fn(&RecordedRequest, &Key) -> Reply);

const NOT_ACTIVATING: [Responder; 15] = [
    ("unknown-property", |_, _| {
        MockResponse::json(200, r#"{"summary":"a","debug":true}"#).into()
    }),
    ("wrong-type", |_, _| {
        MockResponse::json(200, r#"{"summary":7}"#).into()
    }),
    ("missing-property", |_, _| {
        MockResponse::json(200, "{}").into()
    }),
    ("empty", |_, _| act(Act::Empty)),
    ("html", |_, _| act(Act::Html)),
    ("reset", |_, _| act(Act::Reset)),
    ("401", |_, _| act(Act::Status(401))),
    ("plain-404", |_, _| act(Act::Status(404))),
    ("500-with-valid-output", |_, _| {
        MockResponse::json(500, OUTPUT).into()
    }),
    ("unsigned-404", |recorded, _| {
        not_found(&recorded.request, &request_id(recorded), None).into()
    }),
    ("404-for-another-request", |recorded, key| {
        not_found(&recorded.request, "ktc_another", Some(key)).into()
    }),
    ("404-with-another-secret", |recorded, key| {
        let (id, secret) = (key.id.clone(), Secret::new("not-the-secret"));
        signed_404(recorded, &Key { id, secret }).into()
    }),
    ("404-changed-after-signing", |recorded, key| {
        let mut response = not_found(&recorded.request, "ktc_another", Some(key));
        response.body = signed_404(recorded, key).body;
        response.into()
    }),
    ("404-with-another-code", |recorded, key| {
        let body =
            json!({ "request_id": request_id(recorded), "error": { "code": "ROUTE_NOT_FOUND" } });
        MockResponse::json(404, body.to_string())
            .signed_v2(&recorded.request, key)
            .into()
    }),
    ("500-with-the-404-body", |recorded, key| {
        let mut response = signed_404(recorded, key);
        response.status = http::StatusCode::INTERNAL_SERVER_ERROR;
        response.into()
    }),
];

pub fn add(cases: &mut Cases) {
    let mut draft = cases.for_rule(&rules::V2_DRAFT).depends_on(&CREATION);
    draft.add("created", created);
    let mut draft = draft.depends_on(&CONNECTOR_CALL);
    draft.add("call-before-a-probe", async |hub| {
        Ok(Connector::draft(&hub).await?.ask().await?.unsent())
    });
    draft.add("call-after-a-failed-probe", after_failed_probe);

    cases.add_control(&ACTIVATION);
    let mut activation = cases
        .for_rule(&rules::V2_ACTIVATION)
        .depends_on(&ACTIVATION);
    activation.add("safe-probe", safe_probe);
    activation.add("second-try", second_try);
    activation.add("signed-404", activates_on_a_signed_404);
    for (name, reply) in NOT_ACTIVATING {
        activation.add(name, async move |hub| {
            let connector = Connector::new(&hub, Host::Https).await?;
            let verdict = connector.ends_as(reply, State::Draft).await?;
            Ok(verdict.sent(format!("this response to the probe: {name}")))
        });
    }
}

async fn activates_on_a_signed_404(hub: Context) -> CheckResult {
    let connector = Connector::new(&hub, Host::Https).await?;
    let reply = |recorded: &RecordedRequest, key: &Key| signed_404(recorded, key).into();
    let evaluated = connector.ends_as(reply, State::Active).await?.required();
    // The contract does not say how such a response is signed, so this hub may expect another way.
    let verdict = evaluated.unwrap_or_else(Verdict::unproven);
    Ok(verdict.resting_on(assumptions::SIGNED_404))
}

async fn created(hub: Context) -> CheckResult {
    let connector = Connector::new(&hub, Host::Https).await?;
    let created = hub.expect(&connector.settings).await?;
    Ok(state_is(created.state, State::Draft))
}

async fn after_failed_probe(hub: Context) -> CheckResult {
    let connector = Connector::new(&hub, Host::Https).await?;
    if hub.expect(&connector.settings).await?.state == State::Active {
        return Err(Verdict::fail(
            "a draft",
            "a connector that is active from the start",
        ));
    }
    connector.reject_safe_probe().await?;
    Ok(connector.ask().await?.unsent())
}

async fn second_try(hub: Context) -> CheckResult {
    let connector = Connector::draft(&hub).await?;
    connector.set_reply(MockResponse::error(503, "starting"));
    connector.safe_probe().await?;
    connector.set_reply(MockResponse::json(200, OUTPUT));
    Ok(state_is(connector.safe_probe().await?, State::Active)
        .sent("503 to one probe, and a valid output to the next"))
}

async fn safe_probe(hub: Context) -> CheckResult {
    let connector = Connector::active(&hub).await?;
    let expected = json!({ "integration_id": INTEGRATION, "subject": "kanyman_configuration_test", "entities": [] });
    for recorded in connector.site.recorded() {
        let body = body_of(&recorded);
        let mut fields = expected.as_object().into_iter().flatten();
        let fits = fields.all(|(field, value)| body[field] == *value);
        if !fits || request_id(&recorded).is_empty() || !body["input"].is_object() {
            return Err(Verdict::fail(
                format!("{expected}, with a request_id and an input"),
                body.to_string(),
            ));
        }
    }
    Ok(Verdict::pass("a safe probe", "a safe probe"))
}

fn act(act: Act) -> Reply {
    act.perform(&OUTPUT.into(), String::new)
}

fn signed_404(recorded: &RecordedRequest, key: &Key) -> MockResponse {
    not_found(&recorded.request, &request_id(recorded), Some(key))
}
