//! The rules that evaluate a file: a catalog or a connector's definition.

use hubspec_reports::Level;

use crate::{Basis, Profile, Rule};

/// Every rule of a catalog.
pub const CATALOG_RULES: &[&Rule] = &[
    &CATALOG_SIZE,
    &CATALOG_VALID,
    &DECLARATION,
    &VERSION,
    &PLACEMENT,
    &APPROVAL,
    &UNIQUE_NAME,
    &UNKNOWN_FIELD,
    &NO_DOWNGRADE,
    &HAS_TOOLS,
    &INPUT_SCHEMA,
    &RESERVED_HEADER,
    &RISK,
    &HUB_SKIPS,
];

/// Every rule of a connector's definition.
pub const DEFINITION_RULES: &[&Rule] = &[&DEFINITION_VALID, &DEFINITION_URL, &CLOSED_SCHEMAS];

/// The `acc.*` rules, which evaluate what a valid catalog holds.
pub fn content_rules() -> impl Iterator<Item = &'static Rule> {
    let all = CATALOG_RULES.iter().copied();
    all.filter(|rule| rule.id.starts_with("acc."))
}

/// `catalog.size`, which `hubspec provider` also evaluates.
pub static CATALOG_SIZE: Rule = Rule {
    id: "catalog.size",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "BailingHub docs, Business Tools, \"Keep responses bounded\"",
    meaning: "A catalog is no larger than 5 MiB (5,242,880 bytes), counted after any compression is undone.",
    why: "A hub rejects a larger catalog and keeps its old one, so no change to your tools reaches it.",
    fix: "Publish only the operations that are tools, without indentation, or split them among several providers.",
    assumptions: &[],
};

/// `catalog.valid`, which `hubspec provider` also evaluates.
pub static CATALOG_VALID: Rule = Rule {
    id: "catalog.valid",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "BailingHub docs, Business Tools, \"Minimal spec\" and \"Probe results and failure handling\"",
    meaning: "A catalog is an OpenAPI 3 document in JSON or YAML 1.2: a mapping with an `openapi` string that \
              begins with `3.`, and a `paths` mapping, which may be empty.",
    why: "A hub takes no tool from anything else. It keeps its old catalog, or it is left with none.",
    fix: "Publish the OpenAPI document itself, with nothing before it or around it.",
    assumptions: &[],
};

pub(super) static DECLARATION: Rule = Rule {
    id: "acc.declaration",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "Agent Capability Contract, SPEC.md, section 4 \"Field Model\", and acc.v1.schema.json",
    meaning: "Every x-agent-capability has `version`, `enabled` and `scope`, and each field that ACC v1 knows has \
              the right type and range. PHP's `[]` for an empty object only warns.",
    why: "A strict hub skips the operation. A lenient hub ignores the wrong field, so `required: \"true\"` \
          switches approval off.",
    fix: "Correct the field that the finding names.",
    assumptions: &[],
};

pub(super) static VERSION: Rule = Rule {
    id: "acc.version",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "Agent Capability Contract, SPEC.md, section 4.1 \"version\"",
    meaning: "Every declaration is written for version 1 of ACC.",
    why: "In another version the fields may mean something else, so a hub should skip the operation.",
    fix: "Set `version` to 1. It is the version of ACC, not of the tool or the API.",
    assumptions: &[],
};

pub(super) static PLACEMENT: Rule = Rule {
    id: "acc.placement",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "Agent Capability Contract, bindings/openapi.md, \"Placement\"",
    meaning: "Every declaration stands directly in an operation under `paths`, under the exact key \
              x-agent-capability. One on a schema, parameter or response only warns when its operation has \
        its own. Examples are not searched.",
    why: "A hub looks nowhere else, and gives no error. The tool is missing, and nobody is told why.",
    fix: "Move the declaration into the operation that it describes, beside `operationId`.",
    assumptions: &[],
};

pub(super) static APPROVAL: Rule = Rule {
    id: "acc.approval",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "Agent Capability Contract, SPEC.md, section 4.6 \"approval\"",
    meaning: "Every condition in `approval.when` names one declared, typed and resolvable parameter, in one \
        location, and its operator and value suit that parameter's type. `exists` needs no value and no type.",
    why: "A hub cannot evaluate such a condition. A strict hub skips the tool, and a lenient one lets calls \
        through with no approval.",
    fix: "Name a declared parameter, and give a value of its type: a number for `>` or `<`, and an array for `in`.",
    assumptions: &[],
};

pub(super) static UNIQUE_NAME: Rule = Rule {
    id: "acc.unique-name",
    level: Level::Must,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub, docs/TOOLS.en.md, \"How Tool Providers Work\"",
    meaning: "No two tools have the same name. A tool's name is its `operationId`, or else is derived from its \
              method and path.",
    why: "A model calls a tool by its name alone, so a call can reach the wrong operation.",
    fix: "Give the operation an `operationId` that no other tool has.",
    assumptions: &[],
};

pub(super) static UNKNOWN_FIELD: Rule = Rule {
    id: "acc.unknown-field",
    level: Level::Should,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "Agent Capability Contract, SPEC.md, section 6 \"Compatibility\"",
    meaning: "No field of a declaration is one edit, one transposition or a letter case away from an ACC field. \
        `x-*` fields and examples are exempt.",
    why: "A hub ignores a field that it does not know. With `approval: {requried: true}`, it sends the call with \
        no approval.",
    fix: "Correct the name of the field.",
    assumptions: &[],
};

pub(super) static NO_DOWNGRADE: Rule = Rule {
    id: "acc.no-downgrade",
    level: Level::Should,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "Agent Capability Contract, lib/diff.mjs",
    meaning: "Against the catalog of `hubspec lint --previous`, no tool lowers its risk, or drops or loosens its \
        approval, subject or `audit.sensitive`, and no new tool enters a scope that existed. Tools match by name, \
        then by method and path, and effective values count.",
    why: "A hub applies a new catalog with no review. A call that a person had to approve is then sent at once, and \
        a route gains a tool that nobody granted it.",
    fix: "Restore the previous value. If the change is intended, accept it with a baseline or `--skip`.",
    assumptions: &[],
};

pub(super) static HAS_TOOLS: Rule = Rule {
    id: "acc.has-tools",
    level: Level::Should,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "Agent Capability Contract, SPEC.md, section 3 \"OpenAPI Binding\"",
    meaning: "The catalog has a tool: an operation that is not deprecated, with a valid, enabled declaration.",
    why: "A hub applies a catalog with no tool and reports success. The model then has nothing to call.",
    fix: r#"Add "x-agent-capability": {"version": 1, "enabled": true, "scope": "order.read"} to each operation that a model may call."#,
    assumptions: &[],
};

pub(super) static INPUT_SCHEMA: Rule = Rule {
    id: "acc.input-schema",
    level: Level::Should,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "Agent Capability Contract, SPEC.md, sections 2.3 \"Parameters Stay In OpenAPI\" and 3 \"OpenAPI Binding\"",
    meaning: "A hub can tell what a tool takes: every `{name}` in its path is a declared path parameter, the local \
              `$ref`s of its inputs resolve, each of their schemas compiles in the catalog's version of \
              OpenAPI, and a write declares a body or parameters.",
    why: "The model has to guess the arguments, and a hub that checks them rejects every call.",
    fix: "Declare every input of the tool.",
    assumptions: &[],
};

pub(super) static RESERVED_HEADER: Rule = Rule {
    id: "acc.reserved-header",
    level: Level::Should,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub, docs/CONTRACT.en.md, \"Tool Call Signature\", and src/core/contracts/tools.ts",
    meaning: "No parameter of a tool is an `X-Bailing-*` header, in any case, or with `_` or `.` for `-`.",
    why: "The model chooses the value of every parameter. With such a header it could replace the user, the job \
          or the idempotency key that the hub sends.",
    fix: "Remove the parameter from the catalog. The hub sends the header by itself, and your code can still read it.",
    assumptions: &[],
};

pub(super) static RISK: Rule = Rule {
    id: "acc.risk",
    level: Level::Should,
    profile: Profile::Bailing,
    basis: Basis::Stated,
    source: "BailingHub docs, Business Tools, \"How to choose risk levels\"",
    meaning: "Risk fits the method. A DELETE is `high` or asks for approval, and a POST, PUT, PATCH or DELETE is \
              `low` only when it is declared read-only.",
    why: "A hub lets a model call a tool that is not `high` with no person in the loop.",
    fix: "Raise `risk.level`, or ask for approval.",
    assumptions: &[],
};

pub(super) static HUB_SKIPS: Rule = Rule {
    id: "acc.hub-skips",
    level: Level::Should,
    profile: Profile::Bailing,
    basis: Basis::Upstream,
    source: "BailingHub, src/core/contracts/openapi-tools.ts, tool-definition.ts and tools.ts",
    meaning: "BailingHub exposes each tool, and sends every call that the tool's schemas allow. A finding says \
        whether the hub rejects some calls, loses the tool, loses the whole catalog, or reads the tool differently.",
    why: "BailingHub reads only a part of OpenAPI. A tool that is correct by the standard can be missing there, \
        have valid calls rejected, or be called with the wrong arguments.",
    fix: "Use plain names and ASCII paths, and write each operation's parameters and JSON schema out in it.",
    assumptions: &[],
};

/// `definition.valid`, behind which `hubspec connector` blocks its other rules.
pub static DEFINITION_VALID: Rule = Rule {
    id: "definition.valid",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Kanyman docs, Read-only HTTP tools, the sample definition",
    meaning: "A definition names a tool and its URL, uses POST, has no side effect, is signed with HMAC v2 under a \
              key id, and has an input and an output schema that compile on their own.",
    why: "A hub does not create the tool.",
    fix: "Correct the field that the finding names.",
    assumptions: &[],
};

pub static DEFINITION_URL: Rule = Rule {
    id: "definition.url",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Kanyman docs, Read-only HTTP tools, \"Only a public HTTPS endpoint using POST is allowed\"",
    meaning: "The URL is HTTPS, without a query or credentials, and its host is not `localhost` or a private, \
              loopback, link-local or reserved address in any spelling. Names are not looked up.",
    why: "A hub does not call such an address, because it could lead into the hub's own network.",
    fix: "Give the public HTTPS address. To test a local copy, keep that and pass --url.",
    assumptions: &[],
};

pub(super) static CLOSED_SCHEMAS: Rule = Rule {
    id: "definition.closed-schemas",
    level: Level::Must,
    profile: Profile::KanymanV2,
    basis: Basis::Stated,
    source: "Kanyman docs, Read-only HTTP tools, \"Input and output must pass closed JSON Schemas\"",
    meaning: "Neither schema lets in a property that it does not name, at any depth. A subschema with no `type`, \
              such as {}, admits any object and so is open.",
    why: "An open input lets the model send fields that nobody reviewed. An open output lets private fields \
          reach the model.",
    fix: r#"Add "additionalProperties": false there. If the value is never an object, give it its `type`."#,
    assumptions: &[],
};
