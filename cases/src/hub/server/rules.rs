//! The rules of the profile `bailing-server`.

use hubspec_reports::Level;

use crate::{Basis, Profile, Rule};

/// The rules, in the order of a report.
pub const RULES: &[&Rule] = &[
    &API_AUTH,
    &API_RUN,
    &API_OWNERSHIP,
    &CALLBACK_SIGNATURE,
    &CALLBACK_RETRY,
    &APPROVAL_REQUEST,
    &APPROVAL_DECISION,
    &APPROVAL_ONCE,
    &TICKET,
    &AUTHZ_PROBE,
    &ADMIN_PRIVATE,
];

pub static API_AUTH: Rule = Rule {
    id: "hub.api-auth",
    level: Level::Must,
    profile: Profile::BailingServer,
    basis: Basis::Upstream,
    source: "BailingHub 0.3.4, docs/CONTRACT.md, section 0; contracts/client-api/v1/manifest.json",
    meaning: "`GET /health` needs no token. Elsewhere a missing or wrong token gets 401, and a \
        route that the client may not use gets 403.",
    why: "A token that is checked loosely lets anyone start jobs, and so call business tools \
        for any user.",
    fix: "Look the whole bearer token up, exactly, before anything else. Then check the route \
        against that client's own list.",
    assumptions: &[],
};

pub static API_RUN: Rule = Rule {
    id: "hub.api-run",
    level: Level::Must,
    profile: Profile::BailingServer,
    basis: Basis::Upstream,
    source: "BailingHub 0.3.4, docs/CONTRACT.md, sections 1 and 3; \
        contracts/client-api/v1/run-request.schema.json",
    meaning: "A good `POST /run` gets 202 with `job_id`, `request_id` and `status`, and the same \
        `request_id` again gets the same job. A bad, unknown or oversize field, or malformed \
        JSON, gets a 4xx with an `error`. A client that is over its rate limit \
        gets 429.",
    why: "Clients retry with the same `request_id`. If that starts a second job, the work is \
        done twice; if bad input gives a 5xx, they retry for ever.",
    fix: "Check the body against the published schema, and respond with 400 with `{\"error\": TEXT}` \
        where it does not fit. Look the `request_id` up before you make a job.",
    assumptions: &[],
};

pub static API_OWNERSHIP: Rule = Rule {
    id: "hub.api-ownership",
    level: Level::Must,
    profile: Profile::BailingServer,
    basis: Basis::Upstream,
    source: "BailingHub 0.3.4, docs/CONTRACT.md, section 0; src/routes/run.ts and \
        src/routes/private.ts",
    meaning: "Another client can neither read a job, nor reach it through its `request_id`.",
    why: "A job holds one business's input and results. Its id and its `request_id` are no \
        secrets.",
    fix: "Compare the job's client with the caller's. Respond with 404 in `GET /jobs/{id}`, as for \
        an absent job, and 409 in `POST /run`.",
    assumptions: &[],
};

pub static CALLBACK_SIGNATURE: Rule = Rule {
    id: "hub.callback-signature",
    level: Level::Must,
    profile: Profile::BailingServer,
    basis: Basis::Upstream,
    source: "BailingHub 0.3.4, docs/CONTRACT.md, sections 2.2 and 3",
    meaning: "Each time that a job ends, its `callback_url` gets a POST with the job's id, \
        final status, `metadata` and final text. The signature verifies under the client's token, with a timestamp in \
        milliseconds.",
    why: "A receiver rejects a callback that does not verify, so the business never learns how \
        its job ended.",
    fix: "After the job's end is stored, send it with `X-Bailing-Timestamp` in milliseconds, \
        and `X-Bailing-Signature` as `sha256=` and the hex HMAC of `TS.RAWBODY` under the \
        client's token.",
    assumptions: &[],
};

pub static CALLBACK_RETRY: Rule = Rule {
    id: "hub.callback-retry",
    level: Level::Must,
    profile: Profile::BailingServer,
    basis: Basis::Upstream,
    source: "BailingHub 0.3.4, docs/CONTRACT.md, section 2.2; src/app/outbound.ts",
    meaning: "After a 5xx, a 429 or a reset, a callback or an approval request comes again, with \
        the same body, the same event id if it has one, and a signature that verifies. After a 2xx or \
        another 4xx it does not.",
    why: "Without a retry, one short outage of the receiver loses a result. A retry after a \
        final response repeats work that was done or rejected.",
    fix: "Try at least three times, the second after about 2 s, and sign each attempt anew. \
        Stop at any status below 500 but 429.",
    assumptions: &[],
};

pub static APPROVAL_REQUEST: Rule = Rule {
    id: "hub.approval-request",
    level: Level::Must,
    profile: Profile::BailingServer,
    basis: Basis::Upstream,
    source: "BailingHub 0.3.4, docs/CONTRACT.md, section 2.4 d; src/app/tool-approvals.ts",
    meaning: "A held call sends a signed approval request that names the job, the tool, the \
        subject and the arguments, with the right `args_hash`. It sends nothing to the \
        provider.",
    why: "A person approves what the request shows. If it is missing or wrong, the call waits \
        for ever, or the wrong call is approved.",
    fix: "Sign the request as a callback. Make `args_hash` the hex SHA-256 of the arguments as \
        compact JSON, with the keys sorted at every depth.",
    assumptions: &[],
};

pub static APPROVAL_DECISION: Rule = Rule {
    id: "hub.approval-decision",
    level: Level::Must,
    profile: Profile::BailingServer,
    basis: Basis::Upstream,
    source: "BailingHub 0.3.4, docs/CONTRACT.md, section 2.4 d; src/routes/approvals.ts",
    meaning: "A decision counts only from the job's client, by its token or by a fresh signature, \
        and only for the same job and arguments. The same decision again is harmless, and \
        the opposite one is rejected.",
    why: "Approval ids are small numbers. A decision that is checked loosely lets anyone \
        release a high-risk call.",
    fix: "Check the owner's token or signature (401), then each field against the stored \
        approval (400). Store only the first decision: respond to its repeat with 200, and any \
        other with 409.",
    assumptions: &[],
};

pub static APPROVAL_ONCE: Rule = Rule {
    id: "hub.approval-once",
    level: Level::Must,
    profile: Profile::BailingServer,
    basis: Basis::Upstream,
    source: "BailingHub 0.3.4, docs/CONTRACT.md, section 2.4 d; src/core/contracts/tools.ts",
    meaning: "After an approval the job runs again, and one call is released: that job's, to that \
        tool, with the approved arguments. A denial releases none.",
    why: "A person approved one refund of one amount. A second call, or one with other \
        arguments, was approved by nobody.",
    fix: "Find the approval by job, tool and `args_hash`, and mark it as used in one atomic \
        step before you send the call.",
    assumptions: &[],
};

pub static TICKET: Rule = Rule {
    id: "hub.ticket",
    level: Level::Must,
    profile: Profile::BailingServer,
    basis: Basis::Upstream,
    source: "BailingHub 0.3.4, docs/CONTRACT.md, section 1.1; src/routes/chat.ts",
    meaning: "The `uid` of a good visitor ticket becomes the job's subject, and nothing else that \
        a visitor sends does. An expired, altered or foreign ticket is rejected, and never \
        taken as anonymous.",
    why: "The chat entry is public, and the ticket is the only proof of who is asking. A weak \
        check lets a visitor act as any user.",
    fix: "Verify the MAC under the token of the entry's own client, and then `exp`, with no \
        leeway. Respond with 401 to a ticket that fails either.",
    assumptions: &[],
};

pub static AUTHZ_PROBE: Rule = Rule {
    id: "hub.authz-probe",
    level: Level::Must,
    profile: Profile::BailingServer,
    basis: Basis::Upstream,
    source: "BailingHub 0.3.4, src/app/tool-specs.ts",
    meaning: "The authorization probe is correctly signed, for the subject who does not exist. \
        Only a provider that denies that subject is reported as passing.",
    why: "A provider responds to a wrongly signed probe with 401, which looks like a denial. A \
        false pass hides a provider that checks signatures and not users.",
    fix: "Sign the probe as a tool call, with its subject and the job `probe`. Report a pass \
        only for 401, 403, or a 2xx whose first boolean of `authorized`, `allow`, `allowed` \
        and `ok` is false.",
    assumptions: &[],
};

pub static ADMIN_PRIVATE: Rule = Rule {
    id: "hub.admin-private",
    level: Level::Must,
    profile: Profile::BailingServer,
    basis: Basis::Upstream,
    source: "BailingHub 0.3.4, src/routes/admin-tool-providers.ts",
    meaning: "What the hub shows an admin about a provider holds neither its secret, nor half of \
        it.",
    why: "Whoever may only look at the console could sign calls as the hub, for any user.",
    fix: "Leave the secret out of lists and pages, or show at most a few of its characters.",
    assumptions: &[],
};
