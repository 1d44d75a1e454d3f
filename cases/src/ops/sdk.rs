//! The ops of an SDK. `docs/sdk-adapters.md` says what each does.

use std::collections::BTreeMap;

pub use hubspec_contract::bailing::builder::Blueprint as SpecBuild;
use hubspec_contract::bailing::call::Call;
use hubspec_wire::hub_api::{Delivery, Run};
use serde::{Deserialize, Serialize};
use serde_json::Value;

super::protocol::ops! {
    "call.sign": CallSign => Signature,
    "call.verify": CallVerify => Validity,
    "callback.verify": CallbackVerify => Validity,
    "ticket.sign": TicketSign => Ticket,
    "authz.respond": AuthzRespond => AuthzResponse,
    "spec.build": SpecBuild => Spec,
    "client.run": Client<Run> => HubApiResponse,
    "client.job": Client<Job> => HubApiResponse,
    "client.send": Client<Delivery> => HubApiResponse,
    "v2.sign": V2Sign => V2Headers,
    "v2.verify": V2Verify => Validity,
}

/// The fields of a tool that `spec.build` sends only if the adapter's `hello` lists them in `spec_fields`.
pub const SPEC_FIELDS: [&str; 4] = ["idempotent", "timeout_ms", "rate_limit", "audit_sensitive"];

/// The `TZ` of an SDK's adapter process, which exposes an SDK that confuses local time with UTC. It is both an IANA
/// name and a POSIX rule, so it also works where no time zone database is installed.
pub const ADAPTER_TIME_ZONE: &str = "PST8PDT";

/// A Bailing request, but for its timestamp and signature. An absent part is empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CallParts {
    /// The HTTP method.
    pub method: String,
    /// The path, with its query.
    pub path: String,
    /// The raw body.
    pub body: String,
    /// The user for whom the hub acts.
    pub subject: String,
    /// The id of the job.
    pub job_id: String,
}

impl CallParts {
    /// The request that is signed at `timestamp`.
    pub fn at<'a>(&'a self, timestamp: &'a str) -> Call<'a> {
        let Self {
            method,
            path,
            body,
            subject,
            job_id,
        } = self;
        Call {
            timestamp,
            method,
            target: path,
            body: body.as_bytes(),
            subject,
            job: job_id,
        }
    }
}

/// Signs a Bailing request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallSign {
    /// The key of the HMAC.
    pub secret: String,
    /// The time of signing, in Unix seconds.
    pub timestamp: u64,
    /// The rest of the request.
    #[serde(flatten)]
    pub parts: CallParts,
}

/// A signature that the SDK made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signature {
    /// The value of the signature header.
    pub signature: String,
}

/// Verifies a Bailing request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallVerify {
    /// The key of the HMAC.
    pub secret: String,
    /// The timestamp header, if there is one.
    pub timestamp: Option<String>,
    /// The signature header, if there is one.
    pub signature: Option<String>,
    /// The rest of the request.
    #[serde(flatten)]
    pub parts: CallParts,
}

/// The decision of a verifier.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Validity {
    /// Whether the request was accepted.
    pub valid: bool,
}

/// Verifies a callback.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallbackVerify {
    /// The key of the HMAC.
    pub secret: String,
    /// The timestamp header, if there is one.
    pub timestamp: Option<String>,
    /// The signature header, if there is one.
    pub signature: Option<String>,
    /// The raw body.
    pub body: String,
}

/// Signs a visitor ticket.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TicketSign {
    /// The client's token.
    pub token: String,
    /// The visitor.
    pub uid: String,
    /// The end of the ticket's life, in Unix seconds. With none, the SDK's default applies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<u64>,
}

/// A ticket that the SDK made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ticket {
    /// The whole ticket.
    pub ticket: String,
}

/// Responds to the authorization probe.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AuthzRespond {
    /// The probe as it arrives.
    #[serde(flatten)]
    pub call: CallVerify,
    /// What the application's callback does.
    pub authorize: Authorize,
}

/// What the application's callback does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Authorize {
    /// It allows.
    Allow,
    /// It denies.
    Deny,
    /// It gives a promise of a denial.
    DenyAsync,
    /// It throws.
    Throw,
}

/// The SDK's response to the authorization probe.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AuthzResponse {
    /// The HTTP status.
    pub status: u16,
    /// A 401 or a 403 need not say.
    pub authorized: Option<bool>,
    /// What the callback was given, if it was called.
    pub seen_subject: Option<String>,
}

/// A catalog that the SDK built.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    /// The catalog, as JSON.
    pub spec: Value,
}

/// One request to the Hub API.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Client<R> {
    /// The URL that paths are added to.
    pub base_url: String,
    /// The client's token.
    pub token: String,
    /// The arguments of the endpoint.
    #[serde(flatten)]
    pub request: R,
}

/// Reads a job from the Hub API.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    /// The id of the job.
    pub job_id: String,
}

/// What a client made of a successful response.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HubApiResponse {
    /// The hub's JSON, parsed or as text.
    #[serde(default)]
    pub response: Value,
}

/// Signs a v2 request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct V2Sign {
    /// The key of the HMAC.
    pub secret: String,
    /// The id of the key.
    pub key_id: String,
    /// The HTTP method.
    pub method: String,
    /// The path.
    pub path: String,
    /// The time of signing, in Unix seconds.
    pub timestamp: u64,
    /// The value that is used once.
    pub nonce: String,
    /// The raw body.
    pub body: String,
}

/// The headers that the SDK made for a v2 request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct V2Headers {
    /// The names may be in any case, and a timestamp may be a number.
    pub headers: BTreeMap<String, Value>,
}

/// Verifies a v2 request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct V2Verify {
    /// Each key's secret, by its id.
    pub keys: BTreeMap<String, String>,
    /// The HTTP method.
    pub method: String,
    /// The path, with any query.
    pub path: String,
    /// The headers, by their names in lower case.
    pub headers: BTreeMap<String, String>,
    /// The raw body.
    pub body: String,
}
