//! The rules that an SDK is held to.

use hubspec_reports::Level;

use crate::{Basis, Profile, Rule, assumptions};

/// The rules, in the order of a report.
pub const RULES: &[&Rule] = &[
    &CALL_SIGN,
    &CALL_VERIFY,
    &CALLBACK_VERIFY,
    &TICKET,
    &AUTHZ_PROBE,
    &SPEC_BUILD,
    &CLIENT,
    &V2_SIGN,
    &V2_VERIFY,
    &NO_THROW,
];

pub static CALL_SIGN: Rule = Rule {
    id: "sdk.call-sign",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub's docs/CONTRACT.md, section 2.4 b and its test vectors",
    meaning: "The SDK's signature of a tool call or a catalog fetch equals the vector's.",
    why: "A provider rejects every call that the SDK signs in another way.",
    fix: "Send `sha256=` and the lower-case hex HMAC-SHA256 of TS.METHOD.TARGET.BODYHASH.SUBJECT.JOB, with the \
          secret's UTF-8 bytes as the key. `hubspec vectors` prints values to test against.",
    assumptions: &[],
};

pub static CALL_VERIFY: Rule = Rule {
    id: "sdk.call-verify",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub's docs/CONTRACT.md, section 2.4 b",
    meaning: "Good tool calls are valid, also in a process whose time zone is not UTC. Stale and \
        unsigned ones are not, nor those with a bad signature or a timestamp that is not a \
        number. Accepting a call under a blank secret is a warning.",
    why: "Every provider that uses the SDK serves forged calls, or rejects real ones.",
    fix: "Require a timestamp of digits that is less than 300 s from now, either way. Then compare the whole \
          header with `sha256=` and the HMAC of TS.METHOD.TARGET.BODYHASH.SUBJECT.JOB.",
    assumptions: &[],
};

pub static CALLBACK_VERIFY: Rule = Rule {
    id: "sdk.callback-verify",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub's docs/CONTRACT.md, section 2.2",
    meaning: "Good callbacks are valid, over their raw body. Stale and unsigned ones are not, \
        nor those with a bad signature or a timestamp that is not a number. Accepting one \
        under a blank secret is a warning.",
    why: "Anyone could report a job as done, or replay an old result.",
    fix: "Require a timestamp of digits, in milliseconds, that is less than 300 s from now, either way. Then \
          compare the whole header with `sha256=` and the HMAC of TS.RAWBODY.",
    assumptions: &[],
};

pub static TICKET: Rule = Rule {
    id: "sdk.ticket",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub's docs/CONTRACT.md, section 1.1",
    meaning: "A visitor ticket decodes and verifies, and lasts 7200 s by default. A `uid` of 0 or over 64 bytes \
              is rejected.",
    why: "The hub rejects the visitor, or acts for another user than the one who is signed \
        in.",
    fix: "Write `v1.`, the unpadded base64url of the JSON {uid, exp}, a dot, and the hex HMAC of that base64url \
          text. Count `exp` in seconds, and the length of `uid` in UTF-8 bytes.",
    assumptions: &[],
};

pub static AUTHZ_PROBE: Rule = Rule {
    id: "sdk.authz-probe",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub's docs/CONTRACT.md, section 2.4, on the authorization probe",
    meaning: "A probe with a bad signature gets 401. Otherwise the callback sees the body's top-level `subject`, \
              and the probe is authorized only if the callback allows it, not if it denies later or throws.",
    why: "The hub reports a provider's authorization from this response. A helper that fails \
        open hides that anyone is allowed.",
    fix: "Verify first. Parse the body as JSON for its `subject`. Await the callback, catch what it throws, and \
          authorize only when the result is exactly true.",
    assumptions: &[],
};

pub static SPEC_BUILD: Rule = Rule {
    id: "sdk.spec-build",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub's docs/CONTRACT.md, section 2.4 a",
    meaning: "The built catalog passes `lint`, and a hub reads from it the tools that were asked \
        for, with the same effective risk, subject, approval, parameters, and `execution` and \
        `audit` fields. Nothing else changes a tool's meaning, and BailingHub loads every tool.",
    why: "The hub enforces what the catalog says. A lost or added field skips an approval, \
        repeats a write, or sends an argument to the wrong location.",
    fix: "Write each stated value into `x-agent-capability`, also a `low` risk and a `false`, and add no value \
          of your own. Declare path and query parameters under `parameters`, and the rest inline in the JSON body.",
    assumptions: &[],
};

pub static CLIENT: Rule = Rule {
    id: "sdk.client",
    level: Level::Must,
    profile: Profile::BailingClient,
    basis: Basis::Upstream,
    source: "BailingHub's docs/CLIENT_API.md, \"Stable Surface\", and \
        contracts/client-api/v1; for POST /send, src/routes/send.ts",
    meaning: "Requests to POST /run, GET /jobs/{id} and POST /send fit the Hub API. An error \
        status, a redirect that is not followed, an HTML page or a truncated response is not \
        a success, and the token goes to no other origin. A client may reject a job id that \
        is no UUID. Only the profile `bailing` needs POST /send, `metadata` and `callback_url`.",
    why: "The hub rejects the request, the application relies on a job that never started, \
        or another server gets the client's token.",
    fix: "Send the bearer token and only the API's fields, with `metadata` as an object and the job id \
          percent-encoded. Follow no redirect. Report an error unless the response is a 2xx with complete JSON.",
    assumptions: &[],
};

/// [`CLIENT`] for the cases that a whole SDK needs and a client does not.
pub static CLIENT_EXTENSION: Rule = Rule {
    profile: Profile::Bailing,
    ..CLIENT
};

pub static V2_SIGN: Rule = Rule {
    id: "sdk.v2-sign",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools (Kanyman), the paragraph on HMAC v2",
    meaning: "The five headers that the SDK makes for a v2 request equal the vector's.",
    why: "A connector rejects every request that the SDK signs in another way.",
    fix: "Send all five headers. Sign METHOD, PATH, TIMESTAMP, NONCE and BODY_SHA256 joined by line feeds, as \
          bare lower-case hex. `hubspec vectors` prints values to test against.",
    assumptions: &[],
};

pub static V2_VERIFY: Rule = Rule {
    id: "sdk.v2-verify",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools (Kanyman), the paragraph on HMAC v2",
    meaning: "Good v2 requests are valid. One is not if it lacks a header, has a bad signature, key id, body hash \
              or timestamp, repeats a nonce, has a query or over 32 KiB, or is not a POST.",
    why: "Every connector that uses the SDK accepts forged or replayed requests.",
    fix: "Require a POST with no query, at most 32,768 bytes and all five headers. Check the key id, the \
          timestamp, the body's hash and the signature, and then use up the nonce in one step.",
    assumptions: &[assumptions::TIMESTAMP],
};

pub static NO_THROW: Rule = Rule {
    id: "sdk.no-throw",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub's docs/CONTRACT.md, section 2.4 b, which responds to a bad signature \
        or timestamp with 401",
    meaning: "A malformed or missing signature or timestamp gives `valid: false`, not an exception.",
    why: "Anyone can make the provider respond with 500, and a hub that gets one to its negative \
        probes rejects the catalog.",
    fix: "Check that the timestamp is all digits before you convert it, and compare signatures as bytes, \
          whatever their length.",
    assumptions: &[],
};

/// [`NO_THROW`] as it counts for the other contract, so that an SDK of just one can be certified for it.
pub static V2_NO_THROW: Rule = Rule {
    profile: Profile::KanymanV2,
    ..NO_THROW
};
