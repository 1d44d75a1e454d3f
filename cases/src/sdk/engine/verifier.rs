//! An SDK's three verifiers: the correct request of each, and how to offer it one.

use http::Method;
use hubspec_contract::Secret;
use hubspec_contract::bailing::authz;
use hubspec_contract::bailing::call::{
    JOB_HEADER, SIGNATURE_HEADER, SUBJECT_HEADER, TIMESTAMP_HEADER,
};
use hubspec_contract::kanyman::envelope::Envelope;
use hubspec_contract::kanyman::v2;
use hubspec_wire::{Request, target_of};
use serde_json::json;
use url::Url;

use super::case::{Sdk, require_control};
use super::samples::SECRET;
use crate::ops::sdk::{CallParts, CallVerify, CallbackVerify, V2Verify, Validity};
use crate::ops::{ErrorKind, Op};
use crate::sdk::rules;
use crate::signing::{RequestMutation, RequestTemplate, Scheme};
use crate::{CheckResult, Rule, Verdict};

/// The id and the secret of each key that a v2 verifier is given.
pub const CURRENT_KEY: (&str, &str) = ("connector-current", SECRET);
pub const PREVIOUS_KEY: (&str, &str) = ("connector-previous", "ключ-2");
pub const CALLBACK_BODY: &str = r#"{"job_id":"job_1","status":"done"}"#;

/// One of the verifying ops.
#[derive(Clone, Copy)]
pub struct Verifier {
    pub scheme: Scheme,
    pub rule: &'static Rule,
    /// The rule that a crash on a malformed request breaks, and the start of its cases' names.
    pub no_throw: (&'static Rule, &'static str),
    /// What a report calls one request.
    pub noun: &'static str,
}

pub static CALLS: Verifier = Verifier {
    scheme: Scheme::Call,
    rule: &rules::CALL_VERIFY,
    no_throw: (&rules::NO_THROW, "call"),
    noun: "call",
};
pub static CALLBACKS: Verifier = Verifier {
    scheme: Scheme::Callback,
    rule: &rules::CALLBACK_VERIFY,
    no_throw: (&rules::NO_THROW, "callback"),
    noun: "callback",
};
pub static V2_REQUESTS: Verifier = Verifier {
    scheme: Scheme::V2,
    rule: &rules::V2_VERIFY,
    no_throw: (&rules::V2_NO_THROW, "v2"),
    noun: "v2 request",
};

/// What a verifier made of a request.
#[derive(Debug, PartialEq, Eq)]
pub enum VerifierResult {
    Valid,
    Invalid,
    Crash(String),
}

impl Verifier {
    /// The plain correct request.
    pub fn template(self) -> RequestTemplate {
        let v2_body = v2_body("plain");
        let (target, body) = match self.scheme {
            Scheme::Call => ("/orders/7/refunds?notify=1", r#"{"amount":10}"#),
            Scheme::Callback => ("/", CALLBACK_BODY),
            Scheme::V2 => ("/kanyman/project-diagnostics", &*v2_body),
        };
        let request = Request::new(Method::POST, url_of(target)).with_json(body.to_owned());
        let mut template = RequestTemplate::new(self.scheme, request, Secret::new(SECRET));
        (template.subject, template.job) = ("u_42".to_owned(), "job_1".to_owned());
        template.key_id = CURRENT_KEY.0.to_owned();
        template
    }

    /// Signs `template` by `mutation` and offers it. No SDK lets a test set its clock, so that happens at this moment.
    pub async fn offer(
        self,
        sdk: &Sdk,
        template: &RequestTemplate,
        mutation: &RequestMutation,
    ) -> Result<VerifierResult, Verdict> {
        let request = template.sign(mutation).request;
        match self.scheme {
            Scheme::Call => ask(sdk, &call_op(&template.secret, &request)).await,
            Scheme::V2 => ask(sdk, &v2_op(&request)).await,
            Scheme::Callback => {
                let call = call_op(&template.secret, &request);
                let op = CallbackVerify {
                    secret: call.secret,
                    timestamp: call.timestamp,
                    signature: call.signature,
                    body: call.parts.body,
                };
                ask(sdk, &op).await
            }
        }
    }

    /// Whether the SDK accepts the plain request, signed by `mutation`.
    pub async fn accepts(self, sdk: &Sdk, mutation: &RequestMutation) -> Result<bool, Verdict> {
        Ok(self.offer(sdk, &self.template(), mutation).await? == VerifierResult::Valid)
    }

    /// Ends the case unless the SDK accepts the plain correct request.
    pub async fn require_control(self, sdk: &Sdk) -> Result<(), Verdict> {
        let accepted = self.accepts(sdk, &RequestMutation::CORRECT).await?;
        require_control(accepted, self.rule, &format!("a correct {}", self.noun))
    }

    /// Evaluates the response to a bad request, which `description` sets apart from other bad ones.
    pub async fn evaluate_rejection(
        self,
        sdk: &Sdk,
        response: &VerifierResult,
        description: &str,
    ) -> CheckResult {
        let verdict = response
            .check(&VerifierResult::Invalid, description)
            .required()?;
        self.require_control(sdk).await.map(|()| verdict)
    }
}

impl VerifierResult {
    /// Checks that this is the `expected` response to a request of that `description`.
    pub fn check(&self, expected: &Self, description: &str) -> Verdict {
        let expected_text = format!("{} for {description}", expected.describe());
        let verdict = Verdict::check(self == expected, expected_text, self.describe());
        match self {
            Self::Crash(_) => verdict.crashed(),
            _ => verdict,
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::Valid => "valid: true".to_owned(),
            Self::Invalid => "valid: false".to_owned(),
            Self::Crash(message) => format!("a crash: {message}"),
        }
    }
}

pub async fn ask<O: Op<Output = Validity>>(sdk: &Sdk, op: &O) -> Result<VerifierResult, Verdict> {
    let error = match sdk.perform(op).await? {
        Ok(Validity { valid: true }) => return Ok(VerifierResult::Valid),
        Ok(Validity { valid: false }) => return Ok(VerifierResult::Invalid),
        Err(error) => error,
    };
    match error.kind {
        ErrorKind::Unsupported if has_integer_timestamp(op) => {
            let reason = format!(
                "{} is unsupported for this input: {}",
                O::NAME,
                error.message
            );
            Err(Verdict::skip(reason).unproven())
        }
        ErrorKind::Refused | ErrorKind::Unsupported => Ok(VerifierResult::Invalid),
        ErrorKind::Crashed | ErrorKind::Broken => Ok(VerifierResult::Crash(error.message)),
    }
}

/// Whether an API that takes the timestamp as an integer could be given this op's.
pub fn has_integer_timestamp(op: &impl Op) -> bool {
    let args = json!(op);
    let timestamp = args
        .get("timestamp")
        .unwrap_or(&args["headers"][v2::TIMESTAMP_HEADER]);
    timestamp
        .as_str()
        .is_some_and(|text| text.parse::<i64>().is_ok())
}

/// The op that gives `request` to a verifier of calls that holds `secret`.
pub fn call_op(secret: &Secret, request: &Request) -> CallVerify {
    let header = |name| Some(text(request.headers.get(name)?.as_bytes()));
    CallVerify {
        secret: secret.expose().to_owned(),
        timestamp: header(TIMESTAMP_HEADER),
        signature: header(SIGNATURE_HEADER),
        parts: CallParts {
            method: request.method.to_string(),
            path: target_of(&request.url).to_owned(),
            body: text(&request.body),
            subject: header(SUBJECT_HEADER).unwrap_or_default(),
            job_id: header(JOB_HEADER).unwrap_or_default(),
        },
    }
}

/// The op that gives `request` to a v2 verifier that holds both keys.
pub fn v2_op(request: &Request) -> V2Verify {
    let keys = [CURRENT_KEY, PREVIOUS_KEY].map(|(id, secret)| (id.into(), secret.into()));
    let headers = request.headers.iter();
    V2Verify {
        keys: keys.into(),
        method: request.method.to_string(),
        path: target_of(&request.url).to_owned(),
        headers: headers
            .map(|(name, value)| (name.to_string(), text(value.as_bytes())))
            .collect(),
        body: text(&request.body),
    }
}

/// Turns a call into the authorization probe, with this body.
pub fn make_authz_probe(call: &mut RequestTemplate, body: &'static str) {
    call.request.url = url_of("/.well-known/bailing/authz-probe");
    call.request.body = body.into();
    (call.subject, call.job) = (authz::SUBJECT.into(), authz::JOB.into());
}

/// The body of a safe probe whose input has this note.
pub fn v2_body(note: &str) -> String {
    Envelope::safe_probe("ktc_0001".into(), "ext_1".into(), json!({ "note": note })).to_json()
}

/// A URL with this path and query. No request is ever sent to it.
pub fn url_of(target: &str) -> Url {
    let url = format!("http://127.0.0.1{target}").parse();
    url.expect("any path and query make a URL")
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
