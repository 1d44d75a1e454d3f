use std::time::Duration;

use hubspec_contract::bailing::acc::{
    Declaration, FlawKind, RateLimit, Risk, flaws, has_known_field,
};
use serde_json::{Value, json};

use crate::{declared, document};

fn read(fields: Value) -> Option<Declaration> {
    Declaration::read(document(&declared(fields).to_string()).root())
}

fn found(declaration: Value) -> Vec<(FlawKind, String)> {
    flaws(document(&declaration.to_string()).root())
        .into_iter()
        .map(|flaw| (flaw.kind, flaw.field))
        .collect()
}

#[test]
fn every_field_is_read() {
    let plain = read(json!({"unknown": null})).unwrap();
    assert!(plain.enabled && !plain.subject_required && !plain.approval_required);
    assert!(!plain.audit_sensitive && !plain.idempotent);
    assert_eq!(
        (plain.risk, plain.readonly, plain.timeout, plain.rate_limit),
        (None, None, None, None)
    );
    let full = read(json!({
        "enabled": false, "risk": {"level": "high"}, "subject": {"required": true}, "approval": {"required": true},
        "audit": {"sensitive": true}, "execution": {"readonly": false, "idempotent": true, "timeout_ms": 250.0}
    }))
    .unwrap();
    assert!(!full.enabled && full.subject_required && full.approval_required);
    assert!(full.audit_sensitive && full.idempotent);
    assert_eq!((full.risk, full.readonly), (Some(Risk::High), Some(false)));
    assert_eq!(
        (full.timeout, Risk::Medium.to_string()),
        (Some(Duration::from_millis(250)), "medium".into())
    );
    for (window, seconds) in [("30s", 30), ("5m", 300), ("10h", 36_000), ("2d", 172_800)] {
        let limit = read(json!({"execution": {"rate_limit": {"count": 3, "window": window}}}))
            .unwrap()
            .rate_limit;
        assert_eq!(
            limit,
            Some(RateLimit {
                count: 3,
                window: Duration::from_secs(seconds)
            })
        );
    }
}

#[test]
fn each_field_has_its_type_and_range() {
    let text = |length| json!("é".repeat(length));
    for (field, good, bad) in [
        ("version", json!([1, 1.0]), json!(["1", 1.5, true, null])),
        ("enabled", json!([false]), json!(["true", 1])),
        (
            "scope",
            json!(["9", "a.B_c:d-e", "a".repeat(160)]),
            json!(["", ".a", "a b", "a*", "é", "a".repeat(161), 1]),
        ),
        ("risk", json!([{}]), json!(["low", null, [1]])),
        (
            "risk.level",
            json!(["low", "medium"]),
            json!(["critical", "HIGH"]),
        ),
        ("subject.required", json!([true]), json!(["true"])),
        ("approval.required", json!([true]), json!(["true"])),
        (
            "approval.prompt",
            json!(["", text(500)]),
            json!([text(501), 1]),
        ),
        ("approval.when", json!([[]]), json!([{}, null])),
        ("approval.when[0].param", json!(["a"]), json!([""])),
        (
            "approval.when[0].op",
            json!([">", ">=", "<", "<=", "==", "!=", "in", "contains"]),
            json!(["=", "gt"]),
        ),
        (
            "approval.when[0].label",
            json!([text(300)]),
            json!([text(301)]),
        ),
        ("audit.sensitive", json!([true]), json!([1])),
        ("execution.readonly", json!([true]), json!([0])),
        ("execution.idempotent", json!([true]), json!(["yes"])),
        (
            "execution.timeout_ms",
            json!([1, 600_000]),
            json!([0, -1, 600_001, 1.5, "5"]),
        ),
        (
            "execution.rate_limit.count",
            json!([1, 1e30]),
            json!([0, "1"]),
        ),
        (
            "execution.rate_limit.window",
            json!(["99999999999999999999d"]),
            json!(["m", "0m", "01m", "1w", "+1m", "1.5h", 60]),
        ),
        (
            "guidance.when_to_use",
            json!([text(2000)]),
            json!([text(2001)]),
        ),
        ("guidance.returns", json!([text(2000)]), json!([text(2001)])),
        ("guidance.examples[0]", json!([{"a": 1}]), json!(["a"])),
        (
            "guidance.context[0]",
            json!([text(120)]),
            json!(["", text(121)]),
        ),
    ] {
        let with = |value: &Value| {
            let mut declaration = declared(json!({
                "approval": {"when": [{"param": "a", "op": "exists"}]},
                "execution": {"rate_limit": {"count": 1, "window": "1s"}},
                "guidance": {"examples": [{}], "context": ["a"]}
            }));
            let steps = field.replace("[0]", ".0");
            let slot = steps.split('.').fold(&mut declaration, |at, step| {
                if step == "0" {
                    &mut at[0]
                } else {
                    &mut at[step]
                }
            });
            *slot = value.clone();
            declaration
        };
        for value in good.as_array().unwrap() {
            assert_eq!(found(with(value)), [], "{field}: {value}");
        }
        for value in bad.as_array().unwrap() {
            assert_eq!(
                found(with(value)),
                [(FlawKind::Wrong, field.to_owned())],
                "{value}"
            );
            assert_eq!(read(with(value)), None);
        }
    }
}

#[test]
fn a_future_version_is_told_from_a_missing_one() {
    assert_eq!(
        found(json!({"version": 2, "scope": []})),
        [(FlawKind::Version, "version".into())]
    );
    let missing =
        ["version", "enabled", "scope"].map(|field| (FlawKind::Missing, field.to_owned()));
    assert_eq!(found(json!([])), missing);
    assert_eq!(flaws(document("{}").root())[0].expected, "the number 1");
    assert_eq!(
        ["{risk: 1}", "{a: 1}"].map(|text| has_known_field(document(text).root())),
        [true, false]
    );
}

#[test]
fn an_empty_array_is_an_empty_object() {
    assert_eq!(
        found(declared(json!({"risk": []}))),
        [(FlawKind::EmptyArray, "risk".into())]
    );
    assert!(read(json!({"risk": []})).is_some());
    assert!(read(json!({"execution": {"rate_limit": []}})).is_none());
}

#[test]
fn a_long_list_tells_20_flaws_and_never_loses_the_grave_one() {
    let mut examples = vec![json!([]); 30];
    examples.push(json!(1));
    let fields = json!({"risk": [], "audit": [], "guidance": {"examples": examples}});
    assert_eq!(found(declared(fields.clone())).len(), 2 + 20);
    assert_eq!(read(fields), None);
}

#[test]
fn conditions_match_without_coercion() {
    let condition = |param: &str, op: &str, value: Value| {
        read(json!({"approval": {"when": [{"param": param, "op": op, "value": value}]}}))
            .unwrap()
            .approval_when
            .remove(0)
    };
    for (op, value, matching, other) in [
        (
            ">",
            json!(10),
            json!([10.5, 11, "text"]),
            json!([10, 9, null]),
        ),
        (">=", json!(10), json!([10.0, 11]), json!([9.99])),
        ("<", json!(10), json!([9, -1]), json!([10, 11])),
        ("<=", json!(10), json!([10, 9]), json!([11])),
        (
            ">",
            json!(9_007_199_254_740_992_u64),
            json!([9_007_199_254_740_993_u64]),
            json!([1]),
        ),
        (">", json!("10"), json!([1]), json!([])),
        ("==", json!(10), json!([10, 10.0]), json!(["10", 11, null])),
        (
            "==",
            json!([1, {"a": 1}]),
            json!([[1.0, {"a": 1.0}]]),
            json!([[1], [2, {"a": 1}], [1, {"a": 2}], [1, {}]]),
        ),
        ("!=", json!("a"), json!(["b", null]), json!(["a"])),
        ("in", json!([1, "a"]), json!([1.0, "a"]), json!(["1", 2])),
        (
            "contains",
            json!("ab"),
            json!(["cabd", ["x", "ab"]]),
            json!(["ba", ["abc"], null]),
        ),
        ("exists", json!(null), json!([0, false, ""]), json!([null])),
    ] {
        let condition = condition("a.b", op, value);
        for (values, held) in [(matching, true), (other, false)] {
            for actual in values.as_array().unwrap() {
                assert_eq!(
                    condition.matches(&json!({"a": {"b": actual}})),
                    held,
                    "{condition}: {actual}"
                );
                assert_eq!(
                    condition.matches(&json!({"a.b": actual})),
                    held,
                    "{condition}: {actual}"
                );
            }
        }
        assert!(!condition.matches(&json!({"a": {}})) && !condition.matches(&json!({"b": 1})));
    }
    assert_eq!(
        condition("amount", ">=", json!(5)).to_string(),
        "amount >= 5"
    );
}
