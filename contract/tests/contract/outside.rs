//! The vectors of the Agent Capability Contract, from the directory that `HUBSPEC_SHARED` names.

use hubspec_contract::bailing::acc::{FlawKind, flaws};
use hubspec_contract::bailing::catalog::Decision;
use serde_json::{Value, json};

use crate::{body, catalog, document};

#[test]
#[ignore = "needs HUBSPEC_SHARED"]
fn acc_vectors() {
    let path = format!(
        "{}/data/acc-1.0.7/vectors.json",
        std::env::var("HUBSPEC_SHARED").unwrap()
    );
    let file: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let vectors = file["vectors"].as_array().unwrap();
    assert_eq!(vectors.len(), 48);
    for vector in vectors {
        assert_eq!(
            response(vector["kind"].as_str().unwrap(), &vector["input"]),
            vector["expected"],
            "{}",
            vector["id"]
        );
    }
}

fn response(kind: &str, input: &Value) -> Value {
    let method = input["http_method"]
        .as_str()
        .unwrap_or("post")
        .to_lowercase();
    let operation = json!({"x-agent-capability": input["declaration"], "requestBody": body(input["parameter_schema"].clone())});
    let parsed = catalog(json!({"paths": {"/a": {method: operation}}}));
    let tool = parsed.tools().first();
    match kind {
        "declaration" => match flaws(document(&input["declaration"].to_string()).root()).first() {
            None => json!({"valid": tool.is_some()}),
            Some(flaw) if flaw.kind == FlawKind::Version => {
                json!({"valid": tool.is_some(), "diagnostic": "unsupported_version"})
            }
            Some(_) => json!({"valid": tool.is_some(), "diagnostic": "invalid_declaration"}),
        },
        "exposure" => {
            let scope = if input["scope_allowed"] == true {
                input["declaration"]["scope"].as_str().unwrap()
            } else {
                "other"
            };
            json!({"exposed": tool.is_some_and(|tool| tool.is_visible(input["trusted_subject"] == true, Some(&[scope.into()])))})
        }
        "approval" => json!({"decision": match tool.unwrap().decide(&input["args"]) {
            Ok(Decision::Allow) => "allow",
            Ok(Decision::ApprovalRequired) => "approval_required",
            Err(_) => "reject_invalid_arguments",
        }}),
        "risk-default" => json!({"effective_risk": tool.unwrap().risk}),
        "audit-hint" => json!({"audit_sensitive": tool.unwrap().audit_sensitive}),
        _ => panic!("a vector of the unknown kind {kind}"),
    }
}
