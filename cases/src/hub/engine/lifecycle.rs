//! The steps in a connector's life: it is stored, activated and called. Each has a control.

use hubspec_contract::kanyman::v2::Key;
use hubspec_mock::{MockResponse, RecordedRequest, Reply};
use serde_json::{Value, json};

use super::connector::{Connector, OUTPUT, body_of, state_is};
use super::context::Context;
use super::control::Control;
use super::signature;
use super::site::Host;
use crate::hub::rules;
use crate::ops::hub::State;
use crate::{CheckResult, Verdict};

/// A valid definition is stored.
pub static CREATION: Control = Control {
    rule: &rules::V2_DEFINITION,
    name: "valid",
    depends_on: None,
    check: |hub| Box::pin(stores_a_valid_definition(hub)),
};

/// A valid response to the safe probe activates a connector.
pub static ACTIVATION: Control = Control {
    rule: &rules::V2_ACTIVATION,
    name: "valid-output",
    depends_on: Some(&CREATION),
    check: |hub| Box::pin(activates(hub)),
};

/// The safe probe verifies.
pub static SIGNED_SAFE_PROBE: Control = Control {
    rule: &rules::V2_SIGNATURE,
    name: "probe",
    depends_on: Some(&ACTIVATION),
    check: |hub| Box::pin(signs_the_safe_probe(hub)),
};

/// A valid call is sent, and its output returned.
pub static CONNECTOR_CALL: Control = Control {
    rule: &rules::V2_SCHEMAS,
    name: "valid-call",
    depends_on: Some(&ACTIVATION),
    check: |hub| Box::pin(calls(hub)),
};

impl Connector {
    /// Checks that the hub stores the definition if it is `valid`, and else rejects it.
    pub async fn is_stored_if(&self, valid: bool) -> CheckResult {
        let (stored, rejection) = ("the definition stored", "a rejection");
        let expected = if valid { stored } else { rejection };
        Ok(match self.create().await? {
            Ok(_) => Verdict::check(valid, expected, stored),
            Err(reason) if valid => Verdict::fail(expected, format!("{rejection}: {reason}")),
            Err(_) => Verdict::pass(expected, rejection),
        })
    }

    /// Creates the connector, gives `reply` to its safe probe, and checks its state after that.
    pub async fn ends_as(
        &self,
        reply: fn(&RecordedRequest, &Key) -> Reply,
        expected: State,
    ) -> CheckResult {
        let key = self.key.clone();
        self.site
            .intercept(move |recorded| Some(reply(recorded, &key)));
        let first = self.hub.expect(&self.settings).await?.state;
        let state = self.safe_probe().await?;
        if (first, state, expected) == (State::Active, State::Active, State::Draft) {
            let reason = "the connector was active before its probe";
            return Err(Verdict::blocked(&rules::V2_DRAFT, reason));
        }
        if self.site.recorded().is_empty() {
            return Ok(Verdict::fail("a probe", "no request"));
        }
        Ok(state_is(state, expected))
    }

    /// Checks the signature of every request so far.
    pub fn all_verify(&self) -> CheckResult {
        let mut verdict = Verdict::fail("a signed request", "no request");
        for recorded in self.site.recorded() {
            verdict = signature::v2(&recorded, &self.key).required()?;
        }
        Ok(verdict)
    }

    /// Checks that `input` reaches the connector, and that `output` comes back.
    pub async fn passes_unchanged(&self, input: Value, output: Value) -> CheckResult {
        self.set_reply(MockResponse::json(200, output.to_string()));
        let responded = self.call_with(input.clone()).await?;
        let sent = body_of(responded.request()?)["input"].take();
        let returned = responded.output.unwrap_or_default();
        let describe =
            |input, output| format!("the input {input} sent, and the output {output} returned");
        let (expected, actual) = (describe(&input, &output), describe(&sent, &returned));
        Ok(Verdict::check(
            sent == input && returned == output,
            expected,
            actual,
        ))
    }
}

async fn stores_a_valid_definition(hub: Context) -> CheckResult {
    let connector = Connector::new(&hub, Host::Https).await?;
    connector.is_stored_if(true).await
}

async fn activates(hub: Context) -> CheckResult {
    let connector = Connector::new(&hub, Host::Https).await?;
    let valid = |_: &RecordedRequest, _: &Key| MockResponse::json(200, OUTPUT).into();
    let verdict = connector.ends_as(valid, State::Active).await?;
    Ok(verdict.sent("200 with an output that fits the schema"))
}

async fn signs_the_safe_probe(hub: Context) -> CheckResult {
    Connector::active(&hub).await?.all_verify()
}

async fn calls(hub: Context) -> CheckResult {
    let connector = Connector::active(&hub).await?;
    let (input, output) = (
        json!({ "query": "status" }),
        json!({ "summary": "two warnings" }),
    );
    connector.passes_unchanged(input, output).await
}
