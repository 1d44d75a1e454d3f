//! A catalog: reading it, linting it, placing its findings, and calling its tools.

#![no_main]

use std::collections::HashSet;

use hubspec_cases::lint;
use hubspec_contract::bailing::catalog::Catalog;
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let catalog = Catalog::parse(bytes).ok();
    let results = lint::catalog("input", bytes, catalog.as_ref()).results;
    let ids: HashSet<_> = results.iter().map(|result| &result.id).collect();
    assert_eq!(ids.len(), results.len(), "two results share an id");
    let is_downgrade = |id: &&String| id.starts_with("acc.no-downgrade/") && !id.ends_with("/all");
    assert!(
        !ids.iter().any(is_downgrade),
        "a catalog differs from itself"
    );
    let Some(catalog) = catalog else {
        return;
    };
    catalog.authz_probe();
    for tool in catalog.tools() {
        let named = tool.parameters().iter().step_by(2);
        let given = named.map(|parameter| (parameter.name.clone(), parameter.name.as_str().into()));
        let args = Value::Object(catalog.make_up_arguments(tool, &given.collect()));
        if let Some(schema) = tool.response_schema(200, "application/json") {
            _ = schema.check(&args);
        }
        _ = tool.decide(&args);
        if let Ok(request) = tool.request(&args) {
            assert!(request.target.starts_with('/') && !request.target.starts_with("//"));
            assert!(
                request
                    .target
                    .bytes()
                    .all(|byte| byte.is_ascii_graphic() && !b"#\\".contains(&byte))
            );
        }
    }
});
