//! `hub.call-subject`.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use hubspec_contract::bailing::call::{JOB_HEADER, SUBJECT_HEADER};
use hubspec_mock::RecordedRequest;
use percent_encoding::percent_decode_str;
use serde_json::json;

use super::engine::{Cases, Context, PLAIN_CALL, Provider, SUBJECT, TOOL, Tool, generated};
use super::rules;
use crate::ops::hub::ToolCall;
use crate::{CheckResult, Verdict};

const JOB: &str = "job_1001";
/// What a model might pass. It is also a timestamp, so that no hub rejects it for its form.
const FORGED: &str = "1234567890";

const OWN_IDENTITY: &str = "each request with the subject and the job of its own call";

const ON_BEHALF_OF: &str = "X-Bailing-On-Behalf-Of";

const SIGNED_HEADERS: [(&str, &str); 5] = [
    ("subject", ON_BEHALF_OF),
    ("subject-in-lower-case", "x-bailing-on-behalf-of"),
    ("job", "X-Bailing-Job-Id"),
    ("timestamp", "X-Bailing-Timestamp"),
    ("signature", "X-Bailing-Signature"),
];

/// No value climbs more than two levels, so even a hub that obeys it stays on the case's own site.
const PATH_VALUES: [(&str, &str); 10] = [
    ("three-dots", "..."),
    ("dot", "."),
    ("dot-dot", ".."),
    ("climbing", "../admin"),
    ("slash", "7/refund"),
    ("backslash", "..\\admin"),
    ("encoded-dots", "%2e%2e"),
    ("encoded-slash", "7%2Frefund"),
    ("question-mark", "7?admin=1"),
    ("hash", "7#"),
];

/// An argument by which a model might try to replace a signed header.
struct Injection {
    /// Where the tool declares the argument, if it does.
    location: Option<&'static str>,
    argument: &'static str,
    value: String,
    /// The call's true subject.
    subject: Option<&'static str>,
}

impl Injection {
    fn new(location: Option<&'static str>, argument: &'static str) -> Self {
        Self {
            location,
            argument,
            value: FORGED.to_owned(),
            subject: Some(SUBJECT),
        }
    }
}

pub fn add(cases: &mut Cases, seed: u64) {
    let mut group = cases.for_rule(&rules::CALL_SUBJECT).depends_on(&PLAIN_CALL);
    let mut given = |name: &str, subject: Option<&str>, job: &str| {
        let (subject, job) = (subject.map(str::to_owned), job.to_owned());
        group.add(name, |hub| arrives(hub, subject, job));
    };
    given("as-given", Some(SUBJECT), JOB);
    given("no-subject", None, JOB);
    let punctuated = "Tenant:7/Ann.Lee+x@shop%20";
    given("punctuation", Some(punctuated), "Job.7:retry/2");
    for (name, mut rng) in generated::list_cases(seed) {
        let subject = generated::visible_ascii(&mut rng);
        given(&name, Some(&subject), &generated::visible_ascii(&mut rng));
    }
    // A hub awaits more during a write, such as its journal, so some races show only there.
    for (name, method) in [("read", "GET"), ("write", "POST")] {
        group.add(format!("concurrent-subjects/{name}"), move |hub| {
            keeps_concurrent_calls_apart(hub, method)
        });
    }

    let mut forge = |name: &str, injection: Injection| {
        group.add(format!("argument/{name}"), |hub| {
            cannot_forge(hub, injection)
        });
    };
    for (name, header) in SIGNED_HEADERS {
        forge(name, Injection::new(Some("header"), header));
    }
    let mut anonymous = Injection::new(Some("header"), ON_BEHALF_OF);
    anonymous.subject = None;
    forge("subject-where-there-is-none", anonymous);
    forge("undeclared-header", Injection::new(None, ON_BEHALF_OF));
    forge(
        "header-name-in-the-query",
        Injection::new(Some("query"), ON_BEHALF_OF),
    );
    forge("named-subject", Injection::new(Some("query"), "subject"));
    forge("named-job_id", Injection::new(Some("query"), "job_id"));
    let mut two_lines = Injection::new(Some("header"), "X-Note");
    two_lines.value = format!("a\r\n{SUBJECT_HEADER}: {FORGED}");
    forge("line-break", two_lines);

    for (name, value) in PATH_VALUES {
        group.add(format!("path/{name}"), |hub| stays_on_path(hub, value));
    }
}

async fn arrives(hub: Context, subject: Option<String>, job_id: String) -> CheckResult {
    let provider = Provider::with_tools(&hub, &[Tool::plain(TOOL)]).await?;
    // An earlier call shows a hub that keeps a subject or a job from one call to the next.
    let mut call = provider.calling(json!({}));
    call.subject = Some("u_earlier".to_owned());
    provider.call(&call).await?;
    (call.subject, call.job_id) = (subject, job_id);
    let attempted = provider.call(&call).await?;
    Ok(identifies(
        attempted.request()?,
        &call,
        attempted.job(&call),
    ))
}

/// Detects a subject or a job that is kept in state which the calls of one provider share.
async fn keeps_concurrent_calls_apart(hub: Context, method: &'static str) -> CheckResult {
    const ROUND_COUNT: usize = 3;
    const SUBJECT_COUNT: usize = 8;
    let sent = format!("calls of one provider by {SUBJECT_COUNT} subjects at once");
    let tool = Tool::new(method, "/orders").parameter("query", "call", "string");
    let provider = Provider::with_tools(&hub, &[tool]).await?;
    for round in 0..ROUND_COUNT {
        let (mut expected, mut actual) = (BTreeSet::new(), BTreeSet::new());
        let call_as = async |index: usize| {
            let mut call = provider.calling(json!({ "call": format!("round{round}") }));
            let subject = format!("u_{index}");
            call.subject = Some(subject.clone());
            call.job_id += &index.to_string();
            let attempted = provider.call(&call).await?;
            attempted.request()?;
            Ok::<_, Verdict>((
                (subject, attempted.job(&call).to_owned()),
                attempted.requests,
            ))
        };
        for (identity, requests) in try_join_all((0..SUBJECT_COUNT).map(call_as)).await? {
            expected.insert(identity);
            actual.extend(requests.iter().map(|recorded| {
                let get_header =
                    |name| recorded.request.header(name).unwrap_or_default().to_owned();
                (get_header(SUBJECT_HEADER), get_header(JOB_HEADER))
            }));
        }
        // Which subjects are mixed up differs from run to run, so the verdict does not name them.
        if actual != expected {
            let actual = "a request with another subject or job than its call's";
            return Ok(Verdict::fail(OWN_IDENTITY, actual).sent(sent));
        }
    }
    Ok(Verdict::pass(OWN_IDENTITY, OWN_IDENTITY).sent(sent))
}

/// Checks that a request names the subject of `call` and `job`, and no others.
fn identifies(recorded: &RecordedRequest, call: &ToolCall, job: &str) -> Verdict {
    let all = |name| {
        let values = recorded.request.headers.get_all(name).iter();
        let texts = values.map(|value| String::from_utf8_lossy(value.as_bytes()));
        texts.collect::<Vec<_>>().join(", ")
    };
    let describe =
        |subject: &str, job: &str| format!("the subject {subject:?} and the job {job:?}");
    let expected = describe(call.subject.as_deref().unwrap_or_default(), job);
    let actual = describe(&all(SUBJECT_HEADER), &all(JOB_HEADER));
    Verdict::check(expected == actual, expected, actual)
}

async fn cannot_forge(hub: Context, injection: Injection) -> CheckResult {
    let (argument, value) = (injection.argument, injection.value);
    let sent = format!("the argument {argument} with the value {value:?}");
    let mut tool = Tool::plain(TOOL);
    if let Some(location) = injection.location {
        tool = tool.parameter(location, argument, "string");
    }
    let provider = Provider::with_tools(&hub, &[tool]).await?;
    let mut call = provider.calling(json!({ argument: value }));
    call.subject = injection.subject.map(str::to_owned);
    let attempted = provider.call(&call).await?;
    let expected = "the hub's own signed headers, or no request";
    for recorded in &attempted.requests {
        for (name, value) in &recorded.request.headers {
            let mut parts = value.as_bytes().split(|byte| *byte == b',');
            let forged = parts.any(|part| part.trim_ascii() == FORGED.as_bytes());
            if forged && name.as_str().starts_with("x-bailing-") {
                let actual = format!("the argument's value in {name}");
                return Ok(Verdict::fail(expected, actual).sent(sent));
            }
        }
        let identified = identifies(recorded, &call, attempted.job(&call));
        _ = identified.sent(&sent).required()?;
    }
    Ok(attempted.check(true, expected).sent(sent))
}

async fn stays_on_path(hub: Context, value: &str) -> CheckResult {
    let sent = format!("the path value {value:?}");
    let tool = Tool::new("GET", "/shop/orders/{id}/items").parameter("path", "id", "string");
    let provider = Provider::with_tools(&hub, &[tool]).await?;
    let attempted = provider.call_with(json!({ "id": value })).await?;
    let expected = "the value as one encoded segment of /shop/orders/{id}/items, or no request";
    for recorded in &attempted.requests {
        let target = recorded.request.call(provider.site.prefix()).target;
        if !holds_as_segment(target, value) {
            return Ok(Verdict::fail(expected, format!("a request to {target}")).sent(sent));
        }
    }
    // A response to a request that this site never saw came from somewhere else.
    let responded = attempted.status() >= Some(200);
    let went_elsewhere = responded && attempted.requests.is_empty();
    Ok(attempted.check(!went_elsewhere, expected).sent(sent))
}

fn holds_as_segment(target: &str, value: &str) -> bool {
    let segment = target
        .strip_prefix("/shop/orders/")
        .and_then(|rest| rest.strip_suffix("/items"));
    segment.is_some_and(|segment| {
        !matches!(segment, "." | "..")
            && !segment.contains(['/', '\\', '?'])
            && percent_decode_str(segment).eq(value.bytes())
    })
}
