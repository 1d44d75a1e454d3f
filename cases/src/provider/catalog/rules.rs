//! The rules of a provider's catalog endpoint.

use hubspec_reports::Level;

use crate::{Basis, Profile, Rule};

pub static READABLE: Rule = Rule {
    id: "catalog.readable",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "Business Tools, \"Probe results and failure handling\"",
    meaning: "A correct request for the catalog gets a 2xx, every time. It is signed under \
        signed_required, and unsigned under public_allowed.",
    why: "A hub that cannot read the catalog keeps its old tools, or has none.",
    fix: "Respond to a correct request with 200 and the catalog, at exactly this URL.",
    assumptions: &[],
};

pub static NO_REDIRECT: Rule = Rule {
    id: "catalog.no-redirect",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "Business Tools, \"Use the final URL\"",
    meaning: "None of a hub's requests for the catalog is served with a 3xx.",
    why: "A hub follows no redirect, so its refresh fails.",
    fix: "Give the hub the final URL, and reject bad requests with 401 in place of a redirect.",
    assumptions: &[],
};

pub static DEADLINE: Rule = Rule {
    id: "catalog.deadline",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "Business Tools, \"Keep responses bounded\"",
    meaning: "Each of a hub's requests for the catalog ends within 10 s. For the correct one that \
        includes the body.",
    why: "A hub gives up after 10 s, and keeps its old tools.",
    fix: "Respond within 10 s: build the catalog ahead of time, and reject bad requests at once.",
    assumptions: &[],
};

pub static REJECTS_UNSIGNED: Rule = Rule {
    id: "catalog.rejects-unsigned",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "Business Tools, \"Probe results and failure handling\"",
    meaning: "A request with no signature gets 401, 403 or 404, also right after a signed one. No \
        other spelling of the path gives it the catalog. A 2xx to an unsigned HEAD warns.",
    why: "Anyone could read the paths, parameters and risks of your tools, and a hub rejects \
        such a catalog.",
    fix: "Verify the signature before you serve the catalog, and respond with 401 when it is missing. \
        Do not serve the catalog as a static file or from a cache. If it is meant to be \
        public, use the policy public_allowed.",
    assumptions: &[],
};

pub static REJECTS_BAD_SIGNATURE: Rule = Rule {
    id: "catalog.rejects-bad-signature",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "Business Tools, \"Probe results and failure handling\"",
    meaning: "A wrong, partial, padded or misplaced signature is rejected. The hub's own, of 64 \
        zeros, gets 401, 403 or 404.",
    why: "Someone without the secret could read the catalog.",
    fix: "Compute the HMAC over the request as received, and compare the whole header with it in \
        constant time. Respond with 401 on any difference or missing header.",
    assumptions: &[],
};

pub static REJECTS_STALE: Rule = Rule {
    id: "catalog.rejects-stale",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub docs/CONTRACT.md, section 2.4 b",
    meaning: "A correctly signed request is rejected when its timestamp is 300 s or more away, or is \
        no number.",
    why: "A request that was captured once would work for ever.",
    fix: "Require a timestamp of digits, and compare the absolute difference between it and now \
        with 300 s.",
    assumptions: &[],
};

pub static CLEAN_REJECTION: Rule = Rule {
    id: "catalog.clean-rejection",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "Business Tools, \"Probe results and failure handling\"",
    meaning: "A malformed or repeated signature or timestamp causes no 5xx and no dropped \
        connection.",
    why: "A stranger can make the server throw, fill its log, or stop a worker.",
    fix: "Check the shape of both headers before you parse or compare them, and respond with 401 when \
        it is wrong.",
    assumptions: &[],
};

pub static NO_STORE: Rule = Rule {
    id: "catalog.no-store",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "Business Tools, \"Disable protected-response caching\"",
    meaning: "The signed response's Cache-Control has both `private` and `no-store`.",
    why: "A proxy or a CDN could keep one signed response, and give it to anyone.",
    fix: "Send `Cache-Control: private, no-store` with the catalog.",
    assumptions: &[],
};

pub static NO_LEAK: Rule = Rule {
    id: "catalog.no-leak",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "Business Tools, \"Who may read the catalog\"",
    meaning: "No rejection holds the catalog, the secret or the expected signature: not in its body or \
        its headers, as text, hex or base64.",
    why: "A rejection goes to strangers. With the secret or the expected signature they are let \
        in.",
    fix: "Stop after rejecting, and say only that the request was rejected. If the secret leaked, \
        rotate it.",
    assumptions: &[],
};

pub static HUB_LOADS: Rule = Rule {
    id: "catalog.hub-loads",
    level: Level::Should,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub src/app/tool-specs.ts",
    meaning: "BailingHub itself could fetch and read the catalog, with its own User-Agent and \
        Accept-Encoding. If it could not, the provider is not certified.",
    why: "Node's HTTP client and YAML reader reject some things that others accept. The hub then \
        gets none of your tools.",
    fix: "Serve the catalog as plain UTF-8, over ordinary HTTP, to a client named `node`.",
    assumptions: &[],
};

/// In the order of a report.
pub static ALL: [&Rule; 10] = [
    &READABLE,
    &NO_REDIRECT,
    &DEADLINE,
    &REJECTS_UNSIGNED,
    &REJECTS_BAD_SIGNATURE,
    &REJECTS_STALE,
    &CLEAN_REJECTION,
    &NO_STORE,
    &NO_LEAK,
    &HUB_LOADS,
];
