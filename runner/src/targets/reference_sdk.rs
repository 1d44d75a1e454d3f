//! The project's own Rust SDK behind the SDK ops.

use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hubspec_cases::ops::sdk::{self as ops, Authorize, Client, HubApiResponse, Validity};
use hubspec_cases::ops::{ErrorKind, Hello, Implementation, Op, OpError};
use hubspec_contract::Secret;
use hubspec_contract::bailing::callback::{Callback, respond_to_probe};
use hubspec_contract::bailing::ticket::Claims;
use hubspec_contract::kanyman::nonces::Nonces;
use hubspec_contract::kanyman::v2;
use hubspec_system::{locked, now};
use hubspec_wire::hub_api::{self, Delivery, HubApi, Run};
use serde_json::{Value, json};

const MAX_NONCES: usize = 1 << 20;

/// Starts the SDK, with an empty store of nonces.
pub fn start() -> Arc<dyn Implementation> {
    let hello = Hello {
        name: "hubspec-rust-sdk".to_owned(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        ops: ops::NAMES.iter().map(ToString::to_string).collect(),
        spec_fields: ops::SPEC_FIELDS.map(str::to_owned).into(),
        concurrent: true,
        ..Hello::default()
    };
    Arc::new(ReferenceSdk {
        hello,
        nonces: Nonces::with_capacity(MAX_NONCES).into(),
    })
}

struct ReferenceSdk {
    hello: Hello,
    nonces: Mutex<Nonces>,
}

type Outcome<T> = Result<T, OpError>;

impl Implementation for ReferenceSdk {
    fn hello(&self) -> &Hello {
        &self.hello
    }

    fn call<'a>(&'a self, op: &'a str, args: Value) -> BoxFuture<'a, Outcome<Value>> {
        match op {
            ops::CallSign::NAME => serve(args, sign_call).boxed(),
            ops::CallVerify::NAME => serve(args, verify_call).boxed(),
            ops::CallbackVerify::NAME => serve(args, verify_callback).boxed(),
            ops::TicketSign::NAME => serve(args, sign_ticket).boxed(),
            ops::AuthzRespond::NAME => serve(args, respond_to_authz_probe).boxed(),
            ops::SpecBuild::NAME => serve(args, build_catalog).boxed(),
            Client::<Run>::NAME => serve(args, start_job).boxed(),
            Client::<ops::Job>::NAME => serve(args, get_job).boxed(),
            Client::<Delivery>::NAME => serve(args, send_message).boxed(),
            ops::V2Sign::NAME => serve(args, sign_v2).boxed(),
            ops::V2Verify::NAME => serve(args, |op| verify_v2(op, &self.nonces)).boxed(),
            _ => std::future::ready(Err(OpError::new(
                ErrorKind::Unsupported,
                format!("no op {op}"),
            )))
            .boxed(),
        }
    }
}

async fn serve<O: Op, F: Future<Output = Outcome<O::Output>>>(
    args: Value,
    handle: impl FnOnce(O) -> F,
) -> Outcome<Value> {
    let op = serde_json::from_value(args)
        .map_err(|error| OpError::new(ErrorKind::Unsupported, error))?;
    Ok(json!(handle(op).await?))
}

async fn sign_call(op: ops::CallSign) -> Outcome<ops::Signature> {
    Ok(ops::Signature {
        signature: op
            .parts
            .at(&op.timestamp.to_string())
            .sign(&Secret::new(op.secret)),
    })
}

async fn verify_call(op: ops::CallVerify) -> Outcome<Validity> {
    let call = op.parts.at(op.timestamp.as_deref().unwrap_or_default());
    Ok(Validity {
        valid: call
            .verify(
                &Secret::new(op.secret),
                &op.signature.unwrap_or_default(),
                now(),
            )
            .is_ok(),
    })
}

async fn verify_callback(op: ops::CallbackVerify) -> Outcome<Validity> {
    let callback = Callback {
        timestamp: &op.timestamp.unwrap_or_default(),
        body: op.body.as_bytes(),
    };
    Ok(Validity {
        valid: callback
            .verify(
                &Secret::new(op.secret),
                &op.signature.unwrap_or_default(),
                now(),
            )
            .is_ok(),
    })
}

async fn sign_ticket(op: ops::TicketSign) -> Outcome<ops::Ticket> {
    let mut claims = Claims::new(op.uid, now());
    claims.exp = op.expires_at.unwrap_or(claims.exp);
    Ok(ops::Ticket {
        ticket: claims
            .sign(&Secret::new(op.token))
            .map_err(OpError::rejected)?,
    })
}

async fn respond_to_authz_probe(
    ops::AuthzRespond {
        call: op,
        authorize,
    }: ops::AuthzRespond,
) -> Outcome<ops::AuthzResponse> {
    let mut seen_subject = None;
    let application = |subject| {
        seen_subject = Some(subject);
        async move {
            match authorize {
                Authorize::Allow => Ok(true),
                Authorize::Deny => Ok(false),
                Authorize::DenyAsync => tokio::task::yield_now().map(|()| Ok(false)).await,
                Authorize::Throw => Err("the permission table is unavailable"),
            }
        }
    };
    let (call, secret) = (
        op.parts.at(op.timestamp.as_deref().unwrap_or_default()),
        Secret::new(op.secret),
    );
    let response = respond_to_probe(
        call,
        &secret,
        &op.signature.unwrap_or_default(),
        now(),
        application,
    )
    .await;
    Ok(ops::AuthzResponse {
        status: response.status,
        authorized: Some(response.authorized),
        seen_subject,
    })
}

async fn build_catalog(op: ops::SpecBuild) -> Outcome<ops::Spec> {
    Ok(ops::Spec {
        spec: op.build().map_err(OpError::rejected)?,
    })
}

async fn start_job(op: Client<Run>) -> Outcome<HubApiResponse> {
    convert_response(build_client(&op)?.run(&op.request).await)
}

async fn get_job(op: Client<ops::Job>) -> Outcome<HubApiResponse> {
    convert_response(build_client(&op)?.job(&op.request.job_id).await)
}

async fn send_message(op: Client<Delivery>) -> Outcome<HubApiResponse> {
    convert_response(build_client(&op)?.send(&op.request).await)
}

fn build_client<R>(op: &Client<R>) -> Outcome<HubApi> {
    let base_url = op.base_url.parse().map_err(OpError::rejected)?;
    Ok(HubApi::new(
        hubspec_wire::Client::default(),
        base_url,
        Secret::new(&op.token),
    ))
}

fn convert_response(reply: Result<Value, hub_api::Error>) -> Outcome<HubApiResponse> {
    Ok(HubApiResponse {
        response: reply.map_err(OpError::rejected)?,
    })
}

async fn sign_v2(op: ops::V2Sign) -> Outcome<ops::V2Headers> {
    let message = v2::Message {
        method: &op.method,
        target: &op.path,
        body: op.body.as_bytes(),
    };
    let key = v2::Key {
        id: op.key_id,
        secret: Secret::new(op.secret),
    };
    let headers = message.sign(&key, &op.timestamp.to_string(), &op.nonce);
    Ok(ops::V2Headers {
        headers: headers
            .pairs()
            .map(|(name, value)| (name.into(), value.into()))
            .into(),
    })
}

async fn verify_v2(op: ops::V2Verify, nonces: &Mutex<Nonces>) -> Outcome<Validity> {
    let message = v2::Message {
        method: &op.method,
        target: &op.path,
        body: op.body.as_bytes(),
    };
    let keys: Vec<_> = op
        .keys
        .into_iter()
        .map(|(id, secret)| v2::Key {
            id,
            secret: Secret::new(secret),
        })
        .collect();
    let checked =
        v2::Headers::read(|name| op.headers.get(name).map(String::as_str)).and_then(|headers| {
            message.verify(&headers, &keys, now())?;
            locked(nonces).spend(&headers.nonce, now())
        });
    Ok(Validity {
        valid: checked.is_ok(),
    })
}
