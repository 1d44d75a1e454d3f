//! The rules of the profiles `bailing` and `kanyman-v2` that a hub is held to.

use hubspec_reports::Level;

use crate::{Basis, Profile, Rule, assumptions};

/// The rules, in the order of a report.
pub const RULES: &[&Rule] = &[
    &PROBE_TABLE,
    &PROBES_SENT,
    &PUBLIC_UNSIGNED,
    &DEFAULT_POLICY,
    &NO_REDIRECT,
    &DEADLINE,
    &SIZE_LIMIT,
    &VALID_SPEC,
    &KEEPS_CACHE,
    &INLINE,
    &SECRET_PRIVATE,
    &CALL_SIGNATURE,
    &CALL_HEADERS,
    &CALL_SUBJECT,
    &CALL_ARGUMENTS,
    &CALL_ONCE,
    &CALL_BOUNDS,
    &CALL_RESULT,
    &CALL_EXPOSURE,
    &CALL_APPROVAL,
    &CALL_NO_REDIRECT,
    &V2_DEFINITION,
    &V2_DRAFT,
    &V2_ACTIVATION,
    &V2_SIGNATURE,
    &V2_NONCE,
    &V2_CONTEXT,
    &V2_SCHEMAS,
    &V2_BODY_LIMIT,
    &V2_NO_REDIRECT,
    &V2_BOUNDS,
    &V2_TLS,
    &V2_EGRESS,
    &V2_ROTATION,
    &V2_AT_REST,
    &V2_AUDIT,
];

pub static PROBE_TABLE: Rule = Rule {
    id: "hub.probe-table",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "Business Tools (BailingHub Docs), \"Probe results and failure handling\"",
    meaning: "A refresh ends with the status, and applies or rejects the catalog, as the probe \
        table says: for every response to the primary request, and every pair of responses to \
        the unsigned and the wrongly signed one.",
    why: "A wrong status tells an operator that an open catalog is protected, or keeps a \
        good catalog out.",
    fix: "Decide in this order: a primary response that is no 2xx is inconclusive; a negative \
        that gets a 2xx is public; a negative that gets anything but 401, 403 or 404 is \
        inconclusive; only then is it protected, and applied.",
    assumptions: &[],
};

pub static PROBES_SENT: Rule = Rule {
    id: "hub.probes-sent",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "Business Tools (BailingHub Docs), \"Who may read the catalog\"",
    meaning: "Every refresh that ends as protected has sent three requests to the catalog's URL: \
        one correctly signed, one with no signature headers, and one with a fresh \
        timestamp and a wrong signature. None carries a cookie.",
    why: "Without both negative requests, `protected` is a guess, and a catalog that anyone \
        can read goes unnoticed.",
    fix: "On every refresh, sign `TS.GET.PATH_AND_QUERY.SHA256_OF_NOTHING..`, then send the \
        same URL with no signature headers, and with a fresh timestamp and `sha256=` and \
        64 zeros.",
    assumptions: &[],
};

pub static PUBLIC_UNSIGNED: Rule = Rule {
    id: "hub.public-unsigned",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "Business Tools (BailingHub Docs), \"Who may read the catalog\"",
    meaning: "Under public_allowed no catalog request is signed, even after a 401.",
    why: "A silent fallback to a signed request hides that the provider is not set up as the \
        operator believes.",
    fix: "Fetch a public catalog with no signature headers, and never fall back to a signed \
        request.",
    assumptions: &[],
};

pub static DEFAULT_POLICY: Rule = Rule {
    id: "hub.default-policy",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "Business Tools (BailingHub Docs), \"Who may read the catalog\"",
    meaning: "A provider with no policy is treated as signed_required, and any value but the two \
        policies is rejected.",
    why: "A missing or mistyped policy must not turn the protection of a catalog off.",
    fix: "Default to signed_required, and reject to store any value but signed_required and \
        public_allowed.",
    assumptions: &[],
};

pub static NO_REDIRECT: Rule = Rule {
    id: "hub.no-redirect",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "Business Tools (BailingHub Docs), \"Use the final URL\"",
    meaning: "No request of a refresh follows a 301, 302, 303, 307 or 308, under either policy.",
    why: "A redirect hands a signed request to another URL, whose response says nothing about \
        the configured one.",
    fix: "Turn redirects off in the HTTP client for all three requests, and treat a 3xx as \
        inconclusive.",
    assumptions: &[],
};

pub static DEADLINE: Rule = Rule {
    id: "hub.deadline",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "Business Tools (BailingHub Docs), \"Keep responses bounded\"",
    meaning: "Each request of a refresh has 10 s in total, body included. Silence, and a stalled \
        or dripped catalog, end between 9 and 13 s. A response after 8 s is accepted.",
    why: "One slow provider can hold a refresh for ever, and too short a deadline rejects a \
        good catalog.",
    fix: "Put one 10 s deadline on each whole request, from connecting to the body's last \
        byte. A timeout on each read starts again with every byte.",
    assumptions: &[],
};

pub static SIZE_LIMIT: Rule = Rule {
    id: "hub.size-limit",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "Business Tools (BailingHub Docs), \"Keep responses bounded\"",
    meaning: "A catalog of exactly 5 MiB is applied. One byte more is not, whether its length is \
        declared, or it is chunked or compressed.",
    why: "One provider can use up the hub's memory, and too low a limit rejects a good \
        catalog.",
    fix: "Count the bytes as they arrive, after decompression, and reject the refresh past \
        5,242,880. Content-Length may be absent, or that of the compressed body.",
    assumptions: &[],
};

pub static VALID_SPEC: Rule = Rule {
    id: "hub.valid-spec",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "Business Tools (BailingHub Docs), \"Probe results and failure handling\" and \
        \"Keep responses bounded\"",
    meaning: "No body that is not a catalog is applied: empty, cut short, HTML, `{}` or an error \
        object. Valid JSON is, also with a byte order mark, or beside one operation that \
        is malformed, recursive or written by PHP. YAML that is misread as 1.1 is a \
        warning, and so is an unasked `deflate` or `br` that is not read.",
    why: "An error page that is taken for a catalog removes every tool, and so does a parser \
        that stops at one bad operation.",
    fix: "Apply a body only if it is whole, and its root has an `openapi` string that starts \
        with `3.` and a `paths` mapping. Then skip each malformed operation, and keep the \
        rest.",
    assumptions: &[],
};

pub static KEEPS_CACHE: Rule = Rule {
    id: "hub.keeps-cache",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "Business Tools (BailingHub Docs), \"Probe results and failure handling\"",
    meaning: "After each kind of failed refresh the previous tools are still listed, and a later \
        good refresh replaces them.",
    why: "A short outage of a provider would otherwise take all of its tools from the agent.",
    fix: "Replace the cached catalog in one step, and only after the fetch, both negatives \
        and the validation have all succeeded.",
    assumptions: &[],
};

pub static INLINE: Rule = Rule {
    id: "hub.inline",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "Business Tools (BailingHub Docs), \"Who may read the catalog\"",
    meaning: "An inline catalog is applied with no request, whatever the policy.",
    why: "A provider with an inline catalog has no catalog endpoint that could respond.",
    fix: "Parse and apply an inline catalog directly. The access policy and its probes are \
        only for a spec_url.",
    assumptions: &[],
};

pub static SECRET_PRIVATE: Rule = Rule {
    id: "hub.secret-private",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub 0.3.4, docs/CONTRACT.md, section 2.4 b, where the secret is only the \
        key of the HMAC",
    meaning: "The secret appears in no request that the hub sends, and in no result or error \
        that it gives.",
    why: "Whoever reads the secret in a log or a reply can call the provider as any user.",
    fix: "Use the secret only as the key of the HMAC. Keep it out of URLs, headers, results \
        and error messages.",
    assumptions: &[],
};

pub static CALL_SIGNATURE: Rule = Rule {
    id: "hub.call-signature",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub 0.3.4, docs/CONTRACT.md, section 2.4 b",
    meaning: "A tool call verifies, under either policy: with an encoded path and query, a \
        non-ASCII body, and a base_url that has a path of its own.",
    why: "A conforming provider rejects every call whose signature does not fit the bytes \
        that arrive.",
    fix: "Build the request first, then sign the very bytes that are sent: \
        `TS.METHOD.TARGET.BODYHASH.SUBJECT.JOB`, where TARGET is the encoded path and \
        query without the path of base_url.",
    assumptions: &[],
};

pub static CALL_HEADERS: Rule = Rule {
    id: "hub.call-headers",
    level: Level::Should,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub 0.3.4, docs/CONTRACT.md, section 2.4 b",
    meaning: "A call names its client and its tool's scope, and two clients' jobs send distinct, \
        stable names. A write has an idempotency key. It \
        is the same for the same call, in any order of keys at any depth, and different \
        when any argument differs.",
    why: "A provider drops repeated writes by their key. A key that changes repeats a \
        refund, and a shared key loses one.",
    fix: "Send X-Bailing-Client and X-Bailing-Tool-Scope. Derive X-Bailing-Idempotency-Key \
        from the job, the subject, the tool and all arguments, also those of the path and \
        the query, with keys sorted at every depth.",
    assumptions: &[],
};

pub static CALL_SUBJECT: Rule = Rule {
    id: "hub.call-subject",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub 0.3.4, docs/CONTRACT.md, section 2.4 b",
    meaning: "The subject arrives as given, and the job as given or as the hub named it, also \
        when several subjects call one provider at once. No argument can \
        replace a signed header, or lead the call away from its tool's path.",
    why: "The provider authorizes by the subject and the path. A model that can choose \
        either acts as someone else.",
    fix: "Set the X-Bailing headers last, and drop any parameter that names one. \
        Percent-encode each path value, and reject `.` and `..`.",
    assumptions: &[],
};

pub static CALL_ARGUMENTS: Rule = Rule {
    id: "hub.call-arguments",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub 0.3.4, docs/CONTRACT.md, section 2.4 a and b; the request that `invoke` \
        builds in src/core/contracts/tools.ts",
    meaning: "Each argument arrives in its place with its value, spelled as in JSON: also 0, \
        false, an empty query string, and an integer of 10 digits. An integer above 2^53 \
        that is rounded, an array that ignores `style` and `explode`, or a null argument \
        that is left out of the body, is a warning.",
    why: "The provider acts on what arrives. A dropped `false` or a rewritten id is a \
        correctly signed call that does something else.",
    fix: "Put each argument where its operation declares it. Leave one out only when it is \
        absent, not when it is 0, false or empty. Write a number as JSON does, with no \
        exponent.",
    assumptions: &[],
};

pub static CALL_ONCE: Rule = Rule {
    id: "hub.call-once",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub 0.3.4, docs/CONTRACT.en.md, \"Tool Call Signature\"",
    meaning: "One call of a write that is not declared idempotent sends one request, also after \
        a timeout, a reset or a 5xx.",
    why: "A write that got no clear response may have taken effect. Sending it again can \
        refund or order twice.",
    fix: "Turn retries off for a tool that is neither read-only nor idempotent, also those \
        that the HTTP client makes by itself.",
    assumptions: &[],
};

pub static CALL_BOUNDS: Rule = Rule {
    id: "hub.call-bounds",
    level: Level::Should,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub 0.3.4, docs/CONTRACT.md, section 2.4 a",
    meaning: "A tool's `execution.timeout_ms` and `execution.rate_limit` are enforced, within \
        one job and subject.",
    why: "A provider declares these limits so that a slow tool does not hold a job, and a \
        model in a loop does not flood it.",
    fix: "Put `execution.timeout_ms` on the whole call, body included. Count each tool's \
        calls in its window, and reject those past `count` before sending them.",
    assumptions: &[],
};

pub static CALL_RESULT: Rule = Rule {
    id: "hub.call-result",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub 0.13.0, `invoke` in src/core/contracts/tools.ts",
    meaning: "Where the adapter reports `ok`, it is true for a complete, timely 2xx of at most \
        5 MiB, and false for any other response.",
    why: "A model that takes a failed call for a success tells the user that a refund was made, \
        or acts on half of a response.",
    fix: "Report a success only after the whole body of a 2xx has arrived, within the tool's \
        timeout and 5,242,880 bytes.",
    assumptions: &[],
};

pub static CALL_EXPOSURE: Rule = Rule {
    id: "hub.call-exposure",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub 0.3.4, docs/CONTRACT.md, section 2.4 a",
    meaning: "A tool that is disabled, deprecated, invalidly declared (also by an approval \
        condition), out of scope or without its subject is neither listed nor called, and every other tool is. Risk defaults \
        to low when `execution.readonly` is true, or is absent on a GET, and else to \
        medium.",
    why: "A model can use every tool that the hub exposes, also one that its owner has \
        disabled or restricted.",
    fix: "Validate each declaration against ACC v1 and skip one that does not fit, never \
        guessing at it. Apply the same scope and subject checks to a call as to the list.",
    assumptions: &[],
};

pub static CALL_APPROVAL: Rule = Rule {
    id: "hub.call-approval",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub 0.3.4, docs/CONTRACT.md, sections 2.4 a and d",
    meaning: "A call is held, with nothing sent, when its risk is high, approval is required, or \
        any `approval.when` item matches. Every item counts, and no item, argument, guidance or \
        extension lifts `approval.required`. A call whose arguments are not JSON, or do not fit \
        their schemas, sends nothing either. Every other call is sent, unless the argument of a \
        condition is absent, which ACC leaves open.",
    why: "A call that should wait for a person takes effect at once, and cannot be taken \
        back.",
    fix: "Check the arguments against the operation's schemas with no coercion, then \
        evaluate risk, `approval.required` and every `approval.when` item before anything \
        is sent. `exists` matches neither an absent argument nor null.",
    assumptions: &[],
};

pub static CALL_NO_REDIRECT: Rule = Rule {
    id: "hub.call-no-redirect",
    level: Level::Should,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub 0.3.4, docs/CONTRACT.md, section 2.4 b, where a signed call has no \
        nonce and is valid for 300 s",
    meaning: "A tool call's signed headers do not follow a redirect, where whoever gets them \
        could replay the call.",
    why: "The target of the redirect gets a signed call, and can replay it to the provider \
        for five minutes.",
    fix: "Turn redirects off in the HTTP client that calls tools.",
    assumptions: &[],
};

pub static V2_DEFINITION: Rule = Rule {
    id: "hub.v2-definition",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools (Kanyman), the sample definition and the closing list",
    meaning: "A definition that breaks a `definition.*` rule is rejected, and one that keeps them \
        is stored.",
    why: "A stored definition that breaks the rules lets a model reach a tool that writes, \
        or send it any data.",
    fix: "Before storing a definition, require POST, no side effect, HMAC v2 with a key id, \
        an HTTPS URL with no query or credentials, and two schemas that compile and are \
        closed at every level.",
    assumptions: &[],
};

pub static V2_DRAFT: Rule = Rule {
    id: "hub.v2-draft",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools (Kanyman), the paragraph on the safe probe",
    meaning: "A new tool is a draft, and a draft cannot be called.",
    why: "Users' data would go to an endpoint that no admin has tested.",
    fix: "Store a new connector as a draft, and reject every call until a probe has \
        activated it.",
    assumptions: &[],
};

pub static V2_ACTIVATION: Rule = Rule {
    id: "hub.v2-activation",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools (Kanyman), the paragraph on the safe probe",
    meaning: "The probe has the subject kanyman_configuration_test, a request_id and no \
        entities. Only a 2xx that fits the output schema, or a signed 404 OBJECT_NOT_FOUND \
        with the same request_id, activates the tool.",
    why: "A probe must touch no real object, and must not activate an endpoint that is \
        broken or lacks the key.",
    fix: "Send the safe probe, and validate a 2xx against the output schema. For a 404, \
        verify its signature, its code and its request_id. Leave the tool a draft on \
        anything else.",
    assumptions: &[assumptions::OUTPUT],
};

pub static V2_SIGNATURE: Rule = Rule {
    id: "hub.v2-signature",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools (Kanyman), the paragraph on HMAC v2",
    meaning: "Every probe and call is a POST with no query, whose five X-Kanyman headers verify.",
    why: "A conforming connector rejects every request that does not verify.",
    fix: "Hash the very bytes of the body, and sign METHOD, PATH, TIMESTAMP, NONCE and that \
        hash, joined by line feeds, as bare lower-case hex.",
    assumptions: &[],
};

pub static V2_NONCE: Rule = Rule {
    id: "hub.v2-nonce",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools (Kanyman), the paragraphs on the safe probe and on HMAC v2",
    meaning: "No nonce repeats, and no probe's request_id does.",
    why: "A connector rejects a repeated nonce, and an old response could pass for that of a \
        new probe.",
    fix: "Draw a random nonce for every request, a retry too, and a random request_id for \
        every probe.",
    assumptions: &[],
};

pub static V2_CONTEXT: Rule = Rule {
    id: "hub.v2-context",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools (Kanyman), the paragraph after the sample request",
    meaning: "A request's integration_id, subject and entities come from the call's context, \
        whatever its input holds, even when the input schema declares those names.",
    why: "A model that can set the subject or the entities reads other users' data.",
    fix: "Build the body from the context alone, and put the model's object under `input` \
        without merging it.",
    assumptions: &[],
};

pub static V2_SCHEMAS: Rule = Rule {
    id: "hub.v2-schemas",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools (Kanyman), the closing list",
    meaning: "Input that does not fit its schema is not sent, and output that does not fit its \
        schema is not returned. Valid ones pass unchanged.",
    why: "The schemas are the only limit on what a model sends to a connector, and on what \
        it reads from one.",
    fix: "Validate the input before sending and the output before returning, with no \
        coercion and no stripping.",
    assumptions: &[assumptions::OUTPUT],
};

pub static V2_BODY_LIMIT: Rule = Rule {
    id: "hub.v2-body-limit",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools (Kanyman), the paragraph on HMAC v2",
    meaning: "No request body over 32 KiB is sent.",
    why: "A conforming connector rejects a larger body.",
    fix: "Measure the whole encoded body in bytes, context included, and reject the call \
        past 32,768.",
    assumptions: &[],
};

pub static V2_NO_REDIRECT: Rule = Rule {
    id: "hub.v2-no-redirect",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools (Kanyman), the closing list",
    meaning: "Neither a probe nor a call follows a redirect.",
    why: "A redirect leads around the address rule, into the hub's own network.",
    fix: "Turn redirects off in the HTTP client that reaches connectors, and treat a 3xx as \
        a failure.",
    assumptions: &[],
};

pub static V2_BOUNDS: Rule = Rule {
    id: "hub.v2-bounds",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools (Kanyman), the closing list",
    meaning: "The timeout, the response size and the rate limit that the hub declares are \
        enforced. A burst of twice the rate plus one is partly rejected.",
    why: "One connector could use up the hub's time and memory, and one model could flood a \
        connector.",
    fix: "Put one deadline on the whole call, count the response's bytes after decompression, \
        and count each connector's calls before sending them.",
    assumptions: &[],
};

pub static V2_TLS: Rule = Rule {
    id: "hub.v2-tls",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools (Kanyman), the closing list",
    meaning: "Plain HTTP is rejected, and so is a certificate that is not trusted or not for the \
        URL's host.",
    why: "Anyone on the path could read a call, or respond to it.",
    fix: "Allow only https URLs, and leave the checks of the certificate's chain and name \
        on.",
    assumptions: &[],
};

pub static V2_EGRESS: Rule = Rule {
    id: "hub.v2-egress",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools (Kanyman), the closing list",
    meaning: "Private, loopback, link-local and reserved addresses are rejected in every \
        spelling, also when DNS gives one among public ones. Public addresses are allowed.",
    why: "Whoever defines a connector could make the hub call services inside its own \
        network.",
    fix: "Parse the host as a URL parser does, resolve it, and reject if any response is not \
        globally reachable or is multicast. Evaluate IPv4 inside IPv6 as IPv4, and dial only \
        an address that was checked.",
    assumptions: &[],
};

pub static V2_ROTATION: Rule = Rule {
    id: "hub.v2-rotation",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools (Kanyman), the closing list",
    meaning: "Rotation makes the tool a draft again, until a probe with the new key succeeds. \
        Later calls use the new key, and no request mixes one key's id with another's \
        secret.",
    why: "A key is rotated because it may have leaked. The old one must go out of use, and \
        the new one must work.",
    fix: "Change the key id, the secret and the state in one step. Sign every later request \
        with the new key, and activate only on a probe that was signed with it.",
    assumptions: &[],
};

pub static V2_AT_REST: Rule = Rule {
    id: "hub.v2-at-rest",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools (Kanyman), the closing list",
    meaning: "No connector's secret, input or output is in the hub's files as plain text, hex or \
        base64.",
    why: "A backup or a stolen disk would give away credentials and users' data.",
    fix: "Encrypt credentials, inputs and outputs before they are written, also to logs, \
        journals and audit records.",
    assumptions: &[],
};

pub static V2_AUDIT: Rule = Rule {
    id: "hub.v2-audit",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Read-only HTTP tools (Kanyman), the closing list",
    meaning: "Calls leave audit records, and those hold no secret.",
    why: "Admins need a record of each call, and many more people read those records than \
        may know a secret.",
    fix: "Write a record for each call, with the key's id and never its secret.",
    assumptions: &[],
};
