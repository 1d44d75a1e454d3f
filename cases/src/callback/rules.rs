//! The rules of a callback receiver.

use hubspec_reports::Level;

use crate::{Basis, Profile, Rule};

pub static ACCEPTS_VALID: Rule = Rule {
    id: "callback.accepts-valid",
    level: Level::Must,
    profile: Profile::BailingServer,
    basis: Basis::Upstream,
    source: "BailingHub docs/CONTRACT.md, section 2.2",
    meaning: "A correct callback is accepted. That holds near both edges of the window, for a \
        signature that starts with 0, and for a spaced, non-ASCII body that arrives in two \
        pieces.",
    why: "A hub does not repeat a callback that got a 4xx, so the job's result is lost.",
    fix: "Verify `TS.RAWBODY` under the client's token, with the timestamp in milliseconds, \
        before anything parses the body.",
    assumptions: &[],
};

pub static REJECTS_UNSIGNED: Rule = Rule {
    id: "callback.rejects-unsigned",
    level: Level::Must,
    profile: Profile::BailingServer,
    basis: Basis::Upstream,
    source: "BailingHub docs/CONTRACT.md, section 2.2",
    meaning: "A callback with no signature is rejected, also under a variant of the path.",
    why: "Anyone who knows the URL could report a job as done, with any result.",
    fix: "Verify the signature before you act on a callback, and respond with 401 when it is missing.",
    assumptions: &[],
};

pub static REJECTS_BAD_SIGNATURE: Rule = Rule {
    id: "callback.rejects-bad-signature",
    level: Level::Must,
    profile: Profile::BailingServer,
    basis: Basis::Upstream,
    source: "BailingHub docs/CONTRACT.md, section 2.2",
    meaning: "A callback with a wrong, partial or padded signature is rejected. So is one whose \
        signature was made for another body.",
    why: "Someone without the client's token could forge a job's result.",
    fix: "Compute the HMAC over the request as received, and compare the whole header with it in \
        constant time. Respond with 401 on any difference or missing header.",
    assumptions: &[],
};

pub static REJECTS_STALE: Rule = Rule {
    id: "callback.rejects-stale",
    level: Level::Must,
    profile: Profile::BailingServer,
    basis: Basis::Upstream,
    source: "BailingHub docs/CONTRACT.md, section 2.2",
    meaning: "A correctly signed callback is rejected when its timestamp is 300 s or more away, or is \
        no number.",
    why: "A request that was captured once would work for ever.",
    fix: "Require a timestamp of digits, and compare the absolute difference between it and now \
        with 300,000 ms.",
    assumptions: &[],
};

pub static REPEAT: Rule = Rule {
    id: "callback.repeat",
    level: Level::Should,
    profile: Profile::BailingServer,
    basis: Basis::Upstream,
    source: "BailingHub docs/CONTRACT.md, section 2.2",
    meaning: "The same callback, signed again, gets no 5xx.",
    why: "A hub sends a callback again when a response is lost, and a 5xx makes it try once more.",
    fix: "Remember the job ids that you have handled, and respond with 2xx when one comes again.",
    assumptions: &[],
};

pub static DENIED_NO_EFFECT: Rule = Rule {
    id: "callback.denied-no-effect",
    level: Level::Must,
    profile: Profile::BailingServer,
    basis: Basis::Upstream,
    source: "BailingHub docs/CONTRACT.md, section 2.2",
    meaning: "A rejected callback leaves the output of `--state-command` unchanged. The rule applies only \
        with that option.",
    why: "A verifier that sets 401 and lets the handler run lets anyone report a job's result.",
    fix: "Return after the rejection, before anything is stored.",
    assumptions: &[],
};

pub static NO_REDIRECT: Rule = Rule {
    id: "callback.no-redirect",
    level: Level::Must,
    profile: Profile::BailingServer,
    basis: Basis::Upstream,
    source: "BailingHub src/app/outbound.ts",
    meaning: "No response is a 3xx.",
    why: "A redirected POST may arrive as a GET with no body, or carry its signature to another \
        host.",
    fix: "Give the hub the final URL, and reject bad requests with 401 in place of a redirect.",
    assumptions: &[],
};

pub static CLEAN_REJECTION: Rule = Rule {
    id: "callback.clean-rejection",
    level: Level::Must,
    profile: Profile::BailingServer,
    basis: Basis::Upstream,
    source: "BailingHub docs/CONTRACT.md, section 2.2",
    meaning: "A malformed or repeated signature or timestamp causes no 5xx and no dropped \
        connection.",
    why: "An unauthenticated client can make the server throw, fill its log, or stop a worker.",
    fix: "Check the shape of both headers before you parse or compare them, and respond with 401 when \
        it is wrong.",
    assumptions: &[],
};

pub static NO_LEAK: Rule = Rule {
    id: "callback.no-leak",
    level: Level::Must,
    profile: Profile::BailingServer,
    basis: Basis::Upstream,
    source: "BailingHub docs/CONTRACT.md, section 2.2",
    meaning: "No rejection holds the client's token or the expected signature.",
    why: "With the client's token anyone can also start jobs on the hub.",
    fix: "Stop after rejecting, and say only that the request was rejected. If the secret leaked, \
        rotate it.",
    assumptions: &[],
};

/// Every rule of the suite, in the order of a report.
pub const RULES: &[&Rule] = &[
    &ACCEPTS_VALID,
    &REJECTS_UNSIGNED,
    &REJECTS_BAD_SIGNATURE,
    &REJECTS_STALE,
    &REPEAT,
    &DENIED_NO_EFFECT,
    &NO_REDIRECT,
    &CLEAN_REJECTION,
    &NO_LEAK,
];
