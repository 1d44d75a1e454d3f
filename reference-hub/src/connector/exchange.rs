//! The two requests that go to a connector: the safe probe, and a call.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::Method;
use hubspec_contract::kanyman::envelope::{Envelope, NotFound};
use hubspec_contract::kanyman::v2::{Headers, MAX_BODY_BYTES, Message};
use hubspec_system::{locked, random_hex};
use hubspec_wire::{Failure, Limits, Request, Response, target_of};
use serde_json::Value;
use tokio::time::{Instant, timeout};

use super::audit::Underway;
use super::{ActiveConnector, Connector, Event, Payloads, State, stored};
use crate::rate::Window;
use crate::{Error, Outbound, Purpose};

/// Who a call is for, and about what. It comes from your product, never from a model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Context {
    /// The integration for which the call is made.
    pub integration_id: String,
    /// The user for whom the call is made.
    pub subject: String,
    /// The objects that the call is about.
    pub entities: Vec<Value>,
}

impl Connector {
    /// Sends the safe probe with the current key. The connector is active if it succeeds, and a draft if not.
    ///
    /// A probe that a rotation overtakes changes nothing, and gives [`Error::Superseded`].
    pub async fn probe(&self, integration_id: &str) -> Result<ActiveConnector, Error> {
        let probed = self.state()?;
        self.admit(&probed.fixed.probes)?;
        let input = probed.fixed.definition.input_schema.smallest();
        let input = input
            .ok_or_else(|| Error::configuration("no value was found that fits the input schema"))?;
        let envelope = Envelope::safe_probe(request_id(), integration_id.to_owned(), input);
        let underway = Underway::new(self, Event::Probed, &probed.keys.current, &envelope);
        let mut outcome = match self
            .exchange(&probed, Purpose::ConnectorProbe, &envelope)
            .await
        {
            Ok(_) | Err(Error::ObjectNotFound) => Ok(()),
            Err(error) => Err(error),
        };
        self.update(|current| {
            let mut state = current.clone();
            if Arc::ptr_eq(&state.keys, &probed.keys) {
                state.active = outcome.is_ok();
            } else {
                outcome = Err(Error::Superseded);
            }
            let record = self.audit_change(&underway.finish(outcome.as_ref().err()));
            let changes = vec![stored::state(&self.hub.0.vault, &self.name, &state), record];
            Ok((Some(state), changes))
        })
        .await?;
        outcome.map(|()| ActiveConnector(self.clone()))
    }

    fn admit(&self, window: &Mutex<Window>) -> Result<(), Error> {
        let count = self.hub.0.options.bounds.calls_per_minute.into();
        locked(window).admit(count, Duration::from_secs(60), self.hub.now())
    }

    /// Sends `envelope`, and gives the output if it fits its schema.
    async fn exchange(
        &self,
        state: &State,
        purpose: Purpose,
        envelope: &Envelope,
    ) -> Result<Value, Error> {
        let (State { fixed, keys, .. }, options) = (state, &self.hub.0.options);
        fixed
            .definition
            .input_schema
            .validate(&envelope.input)
            .map_err(Error::input)?;
        let body = envelope.to_json();
        if body.len() > MAX_BODY_BYTES {
            return Err(Error::BodyTooLarge(body.len()));
        }
        let (began, allowed) = (Instant::now(), options.bounds.timeout);
        let route = timeout(allowed, fixed.egress.route(&*options.resolver))
            .await
            .or(Err(Failure::Timeout))??;
        let limits = Limits::new(
            allowed.saturating_sub(began.elapsed()),
            options.bounds.response_bytes,
        );

        let message = Message {
            method: "POST",
            target: target_of(&fixed.egress.url),
            body: body.as_bytes(),
        };
        let signed = message.sign(
            &keys.current,
            &self.hub.now().as_secs().to_string(),
            &random_hex(),
        );
        let mut request = Request::new(Method::POST, fixed.egress.url.clone()).with_json(body);
        for (name, value) in signed.pairs() {
            request.set_header(name, value)?;
        }
        let response = options
            .transport
            .send(Outbound {
                purpose,
                request,
                limits,
                route: Some(route),
            })
            .await?;
        read(state, envelope, &response)
    }
}

impl ActiveConnector {
    /// Calls the tool. A model may choose `input`; nothing in it can change `context`.
    ///
    /// The output is returned only once the call is in the audit trail.
    pub async fn call(&self, context: Context, input: Value) -> Result<Value, Error> {
        let Self(connector) = self;
        let state = connector.active_state()?;
        connector.admit(&state.fixed.calls)?;
        let Context {
            integration_id,
            subject,
            entities,
        } = context;
        let envelope = Envelope {
            request_id: request_id(),
            integration_id,
            subject,
            entities,
            input,
        };
        let underway = Underway::new(connector, Event::Called, &state.keys.current, &envelope);
        let outcome = connector
            .exchange(&state, Purpose::ConnectorCall, &envelope)
            .await;
        let record = underway.finish(outcome.as_ref().err());
        let mut changes = vec![connector.audit_change(&record)];
        if let Ok(output) = &outcome {
            let payloads = Payloads {
                input: envelope.input.to_string(),
                output: output.to_string(),
            };
            changes.push(connector.payloads_change(&record, &payloads));
        }
        connector.hub.0.vault.commit(changes, || ()).await?;
        outcome
    }
}

fn request_id() -> String {
    format!("ktc_{}", random_hex())
}

fn read(
    State { fixed, keys, .. }: &State,
    envelope: &Envelope,
    response: &Response,
) -> Result<Value, Error> {
    if response.is_success() {
        let output = serde_json::from_slice(response.whole_body()?);
        let output = output.map_err(|error| Error::Output(format!("it is not JSON ({error})")))?;
        fixed
            .definition
            .output_schema
            .validate(&output)
            .map_err(|mismatch| Error::Output(mismatch.to_string()))?;
        return Ok(output);
    }
    let not_found =
        NotFound::read(response.status, &response.body).ok_or(Error::Status(response.status))?;
    let message = Message {
        method: "POST",
        target: target_of(&fixed.egress.url),
        body: response.whole_body()?,
    };
    // Only the key that signed the request counts: a response under the previous one says nothing of the new one.
    Headers::read(|name| response.header(name))
        .and_then(|headers| message.authenticate(&headers, std::slice::from_ref(&keys.current)))
        .map_err(|rejection| Error::Output(format!("its 404 is not signed: {rejection}")))?;
    // The id is new with each request, so a response that has it is no replay, whatever its timestamp.
    if not_found.request_id.as_ref() == Some(&envelope.request_id) {
        Err(Error::ObjectNotFound)
    } else {
        Err(Error::Output("its 404 is for another request".to_owned()))
    }
}
