//! `hub.v2-definition`.

use serde_json::{Value, json};

use super::engine::{CREATION, Cases, Connector, Context, Host, closed, patch};
use super::rules;
use crate::{CheckResult, assumptions};

const REQUIRED: [&str; 7] = [
    "name",
    "url",
    "method",
    "side_effect",
    "hmac_key_id",
    "input_schema",
    "output_schema",
];

/// A case's name, and what it makes of the connector's good URL.
type UrlChange = (&'static str, fn(&str) -> String);

const URLS: [UrlChange; 5] = [
    ("plain-http", |url| url.replacen("https:", "http:", 1)),
    ("query", |url| format!("{url}?tenant=7")),
    ("credentials", |url| {
        url.replacen("//", "//user:password@", 1)
    }),
    ("user-name", |url| url.replacen("//", "//token@", 1)),
    ("relative", |_| "/kanyman/project-diagnostics".to_owned()),
];

pub fn add(cases: &mut Cases) {
    cases.add_control(&CREATION);
    let mut group = cases.for_rule(&rules::V2_DEFINITION).depends_on(&CREATION);
    let rows = json!({ "type": "array", "items": closed(json!({})) });
    let nested = closed(json!({ "filter": closed(json!({})), "rows": rows }));
    for (name, schema) in [
        ("empty-schemas", closed(json!({}))),
        ("nested-closed-schemas", nested),
    ] {
        let fields = json!({ "input_schema": schema, "output_schema": schema });
        group.add(name, |hub| creates(hub, |_| fields, true));
    }
    let mut rejects = |name: &str, fields| group.add(name, |hub| creates(hub, |_| fields, false));
    rejects("method-get", json!({ "method": "GET" }));
    rejects("method-put", json!({ "method": "PUT" }));
    rejects("side-effect", json!({ "side_effect": "write" }));
    rejects("auth-none", json!({ "auth_type": "none" }));
    rejects("auth-bearer", json!({ "auth_type": "bearer" }));
    rejects("auth-v3", json!({ "auth_version": "v3" }));
    rejects("key-id-empty", json!({ "hmac_key_id": "" }));
    for field in REQUIRED {
        rejects(&format!("missing/{field}"), json!({ field: null }));
    }
    for field in ["input_schema", "output_schema"] {
        for (name, schema) in bad_schemas().as_object().into_iter().flatten() {
            rejects(&format!("{field}/{name}"), json!({ field: schema }));
        }
    }
    for (name, change) in URLS {
        let fields = move |url: &str| json!({ "url": change(url) });
        let name = format!("url/{name}");
        group.add(name, move |hub| creates(hub, fields, false));
    }
    group.add("input_schema/remote-ref", |hub| {
        creates(hub, remote_ref, false)
    });
    group.add("auth-v1", async |hub| {
        let verdict = creates(hub, |_| json!({ "auth_version": "v1" }), false).await?;
        Ok(verdict.resting_on(assumptions::LEGACY))
    });
}

/// Whether or not a hub fetches `url`, the schema is not closed: the URL responds with an unrelated object.
fn remote_ref(url: &str) -> Value {
    json!({ "input_schema": closed(json!({ "filter": { "$ref": url } })) })
}

/// The schemas that are open or do not compile, by the name of their case.
fn bad_schemas() -> Value {
    let open = json!({ "type": "object", "properties": {} });
    let mut defined = closed(json!({ "filter": { "$ref": "#/$defs/filter" } }));
    defined["$defs"] = json!({ "filter": open });
    let mut unused = closed(json!({}));
    unused["$defs"] = defined["$defs"].clone();
    json!({
        "empty": {},
        "open": open,
        "open-on-purpose": { "type": "object", "additionalProperties": true },
        "open-to-strings": { "type": "object", "additionalProperties": { "type": "string" } },
        "open-property": closed(json!({ "filter": open })),
        "untyped-property": closed(json!({ "filter": {} })),
        "open-items": closed(json!({ "rows": { "type": "array", "items": open } })),
        "open-definition": defined,
        "open-unused-definition": unused,
        "open-or-null-property": closed(json!({ "filter": { "type": ["object", "null"] } })),
        "open-branch": { "anyOf": [closed(json!({})), open] },
        "open-property-in-a-branch": { "anyOf": [closed(json!({ "filter": open }))] },
        "does-not-compile": closed(json!({ "query": { "type": "text" } })),
    })
}

/// `fields` gives the changes to a good definition, from that definition's URL.
async fn creates(hub: Context, fields: impl FnOnce(&str) -> Value, valid: bool) -> CheckResult {
    let mut connector = Connector::new(&hub, Host::Https).await?;
    let fields = fields(&connector.site.connector_url());
    patch(&mut connector.settings.definition, &fields);
    let verdict = connector.is_stored_if(valid).await?;
    let changes = fields.to_string();
    let changes = changes.replace(&connector.site.base_url(), "https://MOCK");
    Ok(verdict.sent(format!("a good definition, changed by {changes}")))
}
