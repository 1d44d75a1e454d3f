//! The rules of a live Kanyman connector.

use hubspec_reports::Level;

use crate::{Basis, Profile, Rule, assumptions};

pub static SAFE_PROBE: Rule = Rule {
    id: "v2.safe-probe",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools, the paragraph on the safe probe",
    meaning: "The safe probe gets a 2xx that fits the output schema, or a signed 404 \
        OBJECT_NOT_FOUND with the same request_id. It is accepted every time: also with spaces \
        in its JSON, in two pieces, or with a signature that starts with 0. A 404 whose \
        signature hubspec cannot verify warns, and is not certified.",
    why: "A hub activates a connector only after such a response.",
    fix: "Respond to the subject `kanyman_configuration_test` with an output that fits the schema, \
        or with a signed 404 OBJECT_NOT_FOUND that repeats the request_id.",
    assumptions: &[assumptions::TIMESTAMP, assumptions::PROBE_INPUT],
};

pub static OUTPUT: Rule = Rule {
    id: "v2.output",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools, the list of limits",
    meaning: "The call as `--subject` gets a 2xx that fits the output schema. A connector is certified \
        only if this output or that of the safe probe was validated.",
    why: "A hub discards an output that does not fit, so the model gets nothing.",
    fix: "Return exactly the properties of the output schema, and check that `--entities` name an \
        object of the subject.",
    assumptions: &[assumptions::OUTPUT],
};

pub static ISOLATES_SUBJECTS: Rule = Rule {
    id: "v2.isolates-subjects",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools, the paragraph on the validated context",
    meaning: "Neither `--other-subject` nor the safe probe gets the data of `--subject`.",
    why: "One user could read another's objects by naming them.",
    fix: "Load an entity together with its owner, and respond with OBJECT_NOT_FOUND when the subject \
        is someone else.",
    assumptions: &[assumptions::OUTPUT],
};

pub static REJECTS_UNSIGNED: Rule = Rule {
    id: "v2.rejects-unsigned",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools, the paragraph on HMAC v2",
    meaning: "A request that lacks any one of the five headers, or all of them, is rejected. No variant \
        of the path is accepted.",
    why: "Anyone who knows the URL could read the data of any subject.",
    fix: "Require all five X-Kanyman headers, and respond with 401 when one is missing or empty.",
    assumptions: &[assumptions::REJECTION],
};

pub static REJECTS_BAD_SIGNATURE: Rule = Rule {
    id: "v2.rejects-bad-signature",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools, the paragraph on HMAC v2",
    meaning: "A request with a wrong, partial or padded signature is rejected.",
    why: "Someone without the secret could use the connector.",
    fix: "Compute the HMAC over the request as received, and compare the whole header with it in \
        constant time. Respond with 401 on any difference.",
    assumptions: &[assumptions::REJECTION],
};

pub static KEY_ID: Rule = Rule {
    id: "v2.key-id",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools, the paragraph on HMAC v2",
    meaning: "A request under an unknown key id is rejected, whatever signed it.",
    why: "A default or empty secret for unknown ids lets a stranger sign.",
    fix: "Look the secret up by `X-Kanyman-Key-Id`, and respond with 401 when there is none. Never \
        fall back to a default.",
    assumptions: &[assumptions::REJECTION],
};

pub static BODY_HASH: Rule = Rule {
    id: "v2.body-hash",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools, the paragraph on HMAC v2",
    meaning: "A request whose body does not match X-Kanyman-Body-SHA256 is rejected.",
    why: "The signature covers only the hash, so the subject in the body could be replaced.",
    fix: "Hash the body's bytes as they arrived, and compare that with the header.",
    assumptions: &[assumptions::REJECTION],
};

pub static BINDS_REQUEST: Rule = Rule {
    id: "v2.binds-request",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools, the paragraph on HMAC v2",
    meaning: "A signature that was made for another timestamp, nonce, body, path or method is \
        rejected.",
    why: "One captured signature could be used for other requests.",
    fix: "Accept one string only: METHOD, PATH, TIMESTAMP, NONCE and BODY_SHA256, each taken \
        from the request as received.",
    assumptions: &[assumptions::REJECTION],
};

pub static TIMESTAMP: Rule = Rule {
    id: "v2.timestamp",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools, the paragraph on HMAC v2",
    meaning: "A correctly signed request is rejected when its timestamp is a day old, a day ahead, or \
        no number.",
    why: "A captured request would work again once its nonce is forgotten.",
    fix: "Require a timestamp of digits, and compare the absolute difference between it and now \
        with your window.",
    assumptions: &[assumptions::REJECTION, assumptions::TIMESTAMP],
};

pub static WINDOW: Rule = Rule {
    id: "v2.window",
    level: Level::Should,
    profile: Profile::KanymanV2,
    basis: Basis::Assumed,
    source: "Read-only HTTP tools, the paragraph on HMAC v2, which names no window",
    meaning: "A timestamp 10 s inside the window is accepted and one 10 s outside it is rejected, in \
        both directions.",
    why: "A narrow window rejects a hub whose clock is a little off, and a wide one outlasts the \
        nonce store.",
    fix: "Accept timestamps less than 300 s away, either way. If your window is another on \
        purpose, give `--window`.",
    assumptions: &[assumptions::REJECTION, assumptions::TIMESTAMP],
};

pub static NONCE: Rule = Rule {
    id: "v2.nonce",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools, the paragraph on HMAC v2",
    meaning: "A used nonce is rejected by every worker: replayed at once, later or after 100 others, \
        signed again on a new body, or sent many times at once. A connector is certified only \
        with the late replay of `--replay-after`.",
    why: "A captured request could be sent again, and its response read.",
    fix: "Record each nonce by itself, for twice the window, in one atomic insert-if-absent that \
        all workers share.",
    assumptions: &[assumptions::REJECTION],
};

pub static NONCE_NOT_BURNED: Rule = Rule {
    id: "v2.nonce-not-burned",
    level: Level::Should,
    profile: Profile::KanymanV2,
    basis: Basis::Assumed,
    source: "Read-only HTTP tools, the paragraph on HMAC v2, which names no order of checks",
    meaning: "A request with a bad signature does not use up its nonce.",
    why: "A stranger could fill the nonce store, or block a request that is on its way.",
    fix: "Record the nonce only after the signature has verified.",
    assumptions: &[assumptions::REJECTION],
};

pub static NO_QUERY: Rule = Rule {
    id: "v2.no-query",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools, the paragraph on HMAC v2",
    meaning: "A request with a query string is rejected, whether the signature covers it or not.",
    why: "The signature covers no query, so anyone on the way could add one.",
    fix: "Respond with 400 when the request's target has a query.",
    assumptions: &[assumptions::REJECTION],
};

pub static BODY_LIMIT: Rule = Rule {
    id: "v2.body-limit",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools, the paragraph on HMAC v2",
    meaning: "A body of 32,768 bytes is accepted. One of 32,769 is rejected: with a declared length, \
        in chunks, in fewer characters, or once it is inflated from gzip or deflate.",
    why: "The body is read before the signature can be checked, so a stranger could exhaust the \
        memory.",
    fix: "Count the bytes that you read, not just Content-Length, and respond with 413 above 32,768.",
    assumptions: &[assumptions::REJECTION],
};

pub static POST_ONLY: Rule = Rule {
    id: "v2.post-only",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools, the list of restrictions",
    meaning: "A GET or a PUT is rejected, whether it is signed as itself or as a POST.",
    why: "Caches and proxies treat other methods differently, and may store or repeat them.",
    fix: "Route only POST to the connector, and respond with 405 to every other method.",
    assumptions: &[assumptions::REJECTION],
};

pub static CLOSED_INPUT: Rule = Rule {
    id: "v2.closed-input",
    level: Level::Should,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools, the list of restrictions",
    meaning: "An input with a property that the input schema does not allow is rejected.",
    why: "A model chooses the input, and an unknown property may reach code that trusts it.",
    fix: "Validate `input` against the closed input schema, also for the safe probe, and respond \
        400 or 422.",
    assumptions: &[assumptions::REJECTION],
};

pub static PREVIOUS_KEY: Rule = Rule {
    id: "v2.previous-key",
    level: Level::Should,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools, the list of restrictions",
    meaning: "During a rotation the previous key is accepted, and each secret only under its own key \
        id.",
    why: "Calls fail in the middle of a rotation, or a retired secret keeps working under the \
        new id.",
    fix: "Keep a map from key id to secret with both keys in it, and try only the secret that \
        the id names.",
    assumptions: &[assumptions::REJECTION],
};

pub static NO_REDIRECT: Rule = Rule {
    id: "v2.no-redirect",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools, the list of restrictions",
    meaning: "No response is a 3xx.",
    why: "A hub follows no redirect, so the call fails.",
    fix: "Put the final URL in the definition, and reject bad requests with 401 in place of a \
        redirect.",
    assumptions: &[],
};

pub static CLEAN_REJECTION: Rule = Rule {
    id: "v2.clean-rejection",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools, the paragraph on HMAC v2",
    meaning: "A missing or repeated header, or a malformed signature or timestamp, causes no 5xx and \
        no dropped connection.",
    why: "A stranger can make the server throw, fill its log, or stop a worker.",
    fix: "Check that each header is there and has the right shape before you parse or compare \
        it, and respond with 401 if not.",
    assumptions: &[],
};

pub static NO_LEAK: Rule = Rule {
    id: "v2.no-leak",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools, the list of restrictions",
    meaning: "No rejection holds the connector's output, a secret or the expected signature: not in \
        its body or its headers, as text, hex or base64.",
    why: "Anyone can read a rejection, and a secret or the expected signature lets them call the connector.",
    fix: "Stop after rejecting, and say only that the request was rejected. If the secret leaked, \
        rotate it.",
    assumptions: &[],
};

/// Every rule of the suite, in the order of a report.
pub const RULES: &[&Rule] = &[
    &SAFE_PROBE,
    &OUTPUT,
    &ISOLATES_SUBJECTS,
    &REJECTS_UNSIGNED,
    &REJECTS_BAD_SIGNATURE,
    &KEY_ID,
    &BODY_HASH,
    &BINDS_REQUEST,
    &TIMESTAMP,
    &WINDOW,
    &NONCE,
    &NONCE_NOT_BURNED,
    &NO_QUERY,
    &BODY_LIMIT,
    &POST_ONLY,
    &CLOSED_INPUT,
    &PREVIOUS_KEY,
    &NO_REDIRECT,
    &CLEAN_REJECTION,
    &NO_LEAK,
];
