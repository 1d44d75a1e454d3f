//! The rules of a provider's tool endpoints.

use hubspec_reports::Level;

use crate::{Basis, Profile, Rule};

pub static ACCEPTS_VALID: Rule = Rule {
    id: "call.accepts-valid",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub docs/CONTRACT.md, section 2.4 b",
    meaning: "A correct call gets no 401 or 403. That holds near both edges of the window, for a \
        signature that starts with 0, for an escaped path or an unsorted query, and for a \
        non-ASCII body that arrives in two pieces. Another error may be the tool's own, and \
        warns.",
    why: "Some calls fail for no reason that a user can see, often only with certain arguments.",
    fix: "Verify the raw target and the raw body, before any framework parses them, and allow \
        300 s either way.",
    assumptions: &[],
};

pub static REJECTS_UNSIGNED: Rule = Rule {
    id: "call.rejects-unsigned",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "Business Tools, \"Who may read the catalog\"",
    meaning: "A call with no signature is rejected, under either policy. No variant of the \
        path, claimed address or stored idempotency key gives it the tool's data. A 2xx to an unsigned HEAD warns.",
    why: "Anyone who knows the URL could use the tool, in the name of any user.",
    fix: "Verify the signature on every tool route, and respond with 401 when it is missing.",
    assumptions: &[],
};

pub static REJECTS_BAD_SIGNATURE: Rule = Rule {
    id: "call.rejects-bad-signature",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "Business Tools, \"Business authority stays in your system\"",
    meaning: "A call with a wrong, partial or padded signature, or with no timestamp, is rejected.",
    why: "Someone without the secret could use the tool.",
    fix: "Compute the HMAC over the request as received, and compare the whole header with it in \
        constant time. Respond with 401 on any difference or missing header.",
    assumptions: &[],
};

pub static REJECTS_STALE: Rule = Rule {
    id: "call.rejects-stale",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub docs/CONTRACT.md, section 2.4 b",
    meaning: "A correctly signed call is rejected when its timestamp is 300 s or more away, or is no \
        number.",
    why: "A request that was captured once would work for ever.",
    fix: "Require a timestamp of digits, and compare the absolute difference between it and now \
        with 300 s.",
    assumptions: &[],
};

pub static BINDS_REQUEST: Rule = Rule {
    id: "call.binds-request",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub docs/CONTRACT.md, section 2.4 b",
    meaning: "A signature that was made for another method, path, query, body, subject or job, or \
        for none, is rejected.",
    why: "One captured signature could be used for other arguments, or in the name of another \
        user.",
    fix: "Accept one string only: `TS.METHOD.TARGET.BODYHASH.SUBJECT.JOB`, with each part taken \
        from the call as received.",
    assumptions: &[],
};

pub static RETURNS_RESULT: Rule = Rule {
    id: "call.returns-result",
    level: Level::Should,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub src/core/contracts/tools.ts",
    meaning: "A correct call returns the tool's result, within its timeout and 5 MiB. A response that \
        cannot be told from one of the provider's errors is unverified.",
    why: "The hub discards a late or oversize response, and tells the model that any other 2xx is a \
        success.",
    fix: "Return less data for each call, or raise `execution.timeout_ms`.",
    assumptions: &[],
};

pub static AUTHORIZES_SUBJECT: Rule = Rule {
    id: "call.authorizes-subject",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "Business Tools, \"Business authority stays in your system\"",
    meaning: "The authorization probe denies a subject who does not exist. Each tool that requires a \
        subject denies that subject, and a call with none, or returns an empty result.",
    why: "A signature shows only that the hub sent the call. Without your own check, every user of the \
        hub can read and change everything.",
    fix: "Look the subject up in your own permissions on every tool route, and respond with 403 when \
        it is unknown or absent. Keep no subject from an earlier request.",
    assumptions: &[],
};

pub static ISOLATES_SUBJECTS: Rule = Rule {
    id: "call.isolates-subjects",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "Business Tools, \"Business authority stays in your system\"",
    meaning: "No `--other-subject` reads or changes the subject's objects through a tool that requires a \
        subject.",
    why: "One user could read or change another's orders, by asking the model for them.",
    fix: "Limit every query to the subject's own objects, and respond with 403 or 404 when an object \
        is someone else's.",
    assumptions: &[],
};

pub static DENIED_NO_EFFECT: Rule = Rule {
    id: "call.denied-no-effect",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "Business Tools, \"Business authority stays in your system\"",
    meaning: "A write that was rejected or denied leaves the state unchanged. The state is the results of \
        the subject's reads, with the output of `--state-command`.",
    why: "A verifier that sets 401 and lets the handler run gives the write to anyone.",
    fix: "Return after the rejection, and check the signature and the subject before the handler \
        changes anything.",
    assumptions: &[],
};

pub static READ_ONLY: Rule = Rule {
    id: "call.read-only",
    level: Level::Should,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "Agent Capability Contract, `execution.readonly`",
    meaning: "The reads leave the output of `--state-command` unchanged.",
    why: "A hub calls a read freely, and with no idempotency key.",
    fix: "Declare `execution.readonly: false` on the tool that changes data. Leave logs and counters \
        out of `--state-command`.",
    assumptions: &[],
};

pub static HANDLES_ARGUMENTS: Rule = Rule {
    id: "call.handles-arguments",
    level: Level::Should,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "OpenAPI 3, \"Parameter Object\"",
    meaning: "A read gives no 5xx for arguments that its schema allows: each bound, 0, an empty string, a \
        quote, non-ASCII text, and an id that does not exist.",
    why: "A model sends such arguments, and learns nothing from a 500. A crash on a quote often means \
        SQL injection.",
    fix: "Handle the value, respond with a 4xx that explains it, or narrow the schema.",
    assumptions: &[],
};

pub static OUTPUT: Rule = Rule {
    id: "call.output",
    level: Level::Should,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "OpenAPI 3, \"Responses Object\"",
    meaning: "A 2xx that is labelled JSON is whole JSON, and fits the response schema that the \
        operation declares.",
    why: "The model is told one shape and gets another, so it misreads the response.",
    fix: "Change the response or the response schema, so that the two agree.",
    assumptions: &[],
};

pub static IDEMPOTENT: Rule = Rule {
    id: "call.idempotent",
    level: Level::Should,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub src/core/contracts/tools.ts",
    meaning: "Calls with one idempotency key have one effect, at once or in turn. A repeat gets the stored \
        result or a 4xx. A tool that is declared idempotent adds no record when it is repeated.",
    why: "A job that runs again would refund or order twice.",
    fix: "Store the first response under `X-Bailing-Idempotency-Key` in the same transaction as the \
        write, with a unique constraint, and return it when the key comes again.",
    assumptions: &[],
};

pub static CLEAN_REJECTION: Rule = Rule {
    id: "call.clean-rejection",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub docs/CONTRACT.md, section 2.4 b",
    meaning: "A malformed or repeated signature or timestamp causes no 5xx and no dropped \
        connection.",
    why: "An unauthenticated client can make the server throw, fill its log, or stop a worker.",
    fix: "Check the shape of both headers before you parse or compare them, and respond with 401 when \
        it is wrong.",
    assumptions: &[],
};

pub static NO_LEAK: Rule = Rule {
    id: "call.no-leak",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub docs/CONTRACT.md, section 2.4 b",
    meaning: "No rejection holds a private value, a record of the subject's result, the secret or the expected signature: not in its \
        body or its headers, as text, hex or base64.",
    why: "A handler that sets 401 and then goes on gives the data to anyone who asks.",
    fix: "Stop after rejecting, and say only that the request was rejected. If the secret leaked, \
        rotate it.",
    assumptions: &[],
};

/// In the order of a report.
pub static ALL: [&Rule; 15] = [
    &ACCEPTS_VALID,
    &REJECTS_UNSIGNED,
    &REJECTS_BAD_SIGNATURE,
    &REJECTS_STALE,
    &BINDS_REQUEST,
    &RETURNS_RESULT,
    &AUTHORIZES_SUBJECT,
    &ISOLATES_SUBJECTS,
    &DENIED_NO_EFFECT,
    &READ_ONLY,
    &HANDLES_ARGUMENTS,
    &OUTPUT,
    &IDEMPOTENT,
    &CLEAN_REJECTION,
    &NO_LEAK,
];
