//! The ways to change the correct SDK, and to make a test target of the result.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hubspec_cases::ops::{ErrorKind, Hello, Implementation, OpError};
use hubspec_mock::Request;
use hubspec_runner::targets::source::Source;
use hubspec_runner::targets::{reference_sdk, sdk};
use serde_json::{Value, json};

use crate::verifier::{Check, Scheme};
use crate::{Expectation, TestTarget};

pub type Outcome = Result<Value, OpError>;

/// The correct SDK's version of the op that is being changed.
#[derive(Clone)]
pub struct Correct {
    sdk: Arc<dyn Implementation>,
    op: String,
}

/// A change to the ops whose names start with `ops`.
pub struct Change {
    pub ops: &'static str,
    perform: Box<dyn Fn(Correct, Value) -> BoxFuture<'static, Outcome> + Send + Sync>,
}

struct Changed {
    sdk: Arc<dyn Implementation>,
    hello: Hello,
    change: Change,
}

/// The test targets of the suite, as the files add them.
#[derive(Default)]
pub struct Sdks(pub Vec<TestTarget>);

impl Sdks {
    pub fn add(&mut self, name: &str, expectation: Expectation, change: Change) {
        self.add_with_hello(name, expectation, |_| {}, change);
    }

    /// As [`Self::add`], for an SDK whose `hello` is modified by `edit_hello`.
    pub fn add_with_hello(
        &mut self,
        name: &str,
        expectation: Expectation,
        edit_hello: fn(&mut Hello),
        change: Change,
    ) {
        let rules = rules_that_use(change.ops);
        let test_target =
            TestTarget::new(format!("sdk/{name}"), expectation, async move |session| {
                let sdk = reference_sdk::start();
                let mut hello = sdk.hello().clone();
                edit_hello(&mut hello);
                let source = Source::in_process(Arc::new(Changed { sdk, hello, change }));
                Ok(sdk::check_source(source, &session).await)
            });
        self.0.push(test_target.selecting(rules, &["slow"]));
    }

    /// Gives a function that adds an SDK which breaks `rule`, and nothing else.
    pub fn breaking(&mut self, rule: &'static str) -> impl FnMut(&str, Change) {
        move |name, change| self.add(name, Expectation::breaks(rule), change)
    }
}

/// Any other rule would meet nothing but the correct SDK.
fn rules_that_use(ops: &str) -> &'static [&'static str] {
    match ops {
        "call.sign" => &["sdk.call-sign"],
        "call.verify" => &["sdk.call-verify", "sdk.no-throw", "sdk.authz-probe"],
        "callback.verify" => &["sdk.callback-verify", "sdk.no-throw"],
        "ticket.sign" => &["sdk.ticket"],
        "authz.respond" => &["sdk.authz-probe"],
        "spec.build" => &["sdk.spec-build"],
        "v2.sign" => &["sdk.v2-sign"],
        "v2.verify" => &["sdk.v2-verify", "sdk.no-throw"],
        client if client.starts_with("client.") => &["sdk.client"],
        _ => &[],
    }
}

pub fn around<F: Future<Output = Outcome> + Send + 'static>(
    ops: &'static str,
    perform: impl Fn(Correct, Value) -> F + Send + Sync + 'static,
) -> Change {
    Change {
        ops,
        perform: Box::new(move |correct, args| perform(correct, args).boxed()),
    }
}

/// Changes the arguments before the correct SDK gets them.
pub fn before(ops: &'static str, change: fn(&mut Value)) -> Change {
    around(ops, move |correct, mut args| {
        change(&mut args);
        correct.perform(args)
    })
}

/// Changes the correct SDK's result, given the arguments.
pub fn after(ops: &'static str, change: fn(&Value, &mut Value)) -> Change {
    around(ops, move |correct, args| async move {
        let mut result = correct.perform(args.clone()).await?;
        change(&args, &mut result);
        Ok(result)
    })
}

/// Gives its own outcome where it has one, and else the correct SDK's.
pub fn unless(
    ops: &'static str,
    own: impl Fn(&Value) -> Option<Outcome> + Send + Sync + 'static,
) -> Change {
    around(ops, move |correct, args| match own(&args) {
        Some(outcome) => std::future::ready(outcome).boxed(),
        None => correct.perform(args).boxed(),
    })
}

pub fn crash(message: &str) -> Outcome {
    Err(OpError::new(ErrorKind::Crashed, message))
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn edit(value: &mut Value, change: impl FnOnce(&str) -> String) {
    *value = change(text(value)).into();
}

/// JSON text, parsed and written again.
pub fn reserialized(json: &str) -> String {
    json.parse::<Value>()
        .map_or_else(|_| json.to_owned(), |value| value.to_string())
}

impl Correct {
    pub async fn perform(self, args: Value) -> Outcome {
        self.sdk.call(&self.op, args).await
    }
}

impl Implementation for Changed {
    fn hello(&self) -> &Hello {
        &self.hello
    }

    fn call<'a>(&'a self, op: &'a str, args: Value) -> BoxFuture<'a, Outcome> {
        match op.starts_with(self.change.ops) {
            true => (self.change.perform)(
                Correct {
                    sdk: self.sdk.clone(),
                    op: op.to_owned(),
                },
                args,
            ),
            false => self.sdk.call(op, args),
        }
    }
}

/// Responds to a verifying op with the shared faulty verifier, as `accepts` uses it.
pub fn deciding(
    op: &'static str,
    accepts: impl Fn(Check) -> bool + Send + Sync + 'static,
) -> Change {
    let memory = Arc::default();
    unless(op, move |args| {
        let check = Check {
            memory: Arc::clone(&memory),
            ..check_of(op, args)
        };
        Some(Ok(
            json!({ "valid": args["secret"] != "" && accepts(check) }),
        ))
    })
}

/// Reads the arguments of a verifying op as a verifier reads a request.
pub fn check_of(op: &str, args: &Value) -> Check {
    let bailing = json!({
        "x-bailing-timestamp": args["timestamp"],
        "x-bailing-signature": args["signature"],
        "x-bailing-on-behalf-of": args["subject"],
        "x-bailing-job-id": args["job_id"],
    });
    let headers = args.get("headers").unwrap_or(&bailing);
    let headers = headers.as_object().into_iter().flatten();
    let header = |(name, value): (&String, &Value)| {
        Some((
            name.parse::<http::HeaderName>().ok()?,
            value.as_str()?.parse().ok()?,
        ))
    };
    let request = Request {
        method: text(&args["method"]).parse().unwrap_or_default(),
        target: text(&args["path"]).to_owned(),
        headers: headers.filter_map(header).collect(),
        body: text(&args["body"]).to_owned().into(),
        chunked: false,
    };
    let scheme = match op {
        "call.verify" => Scheme::Call,
        "callback.verify" => Scheme::Callback,
        _ => Scheme::V2,
    };
    let mut check = Check::from_request(scheme, &request, "");
    let secret = args.get("secret").unwrap_or(&args["keys"][&check.key_id]);
    (check.key, check.is_known_key) = (text(secret).into(), secret.is_string());
    check
}
