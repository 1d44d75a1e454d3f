//! `hubspec lint`, as a user runs it.

mod common;

use std::collections::BTreeSet;
use std::fs::{self, File};

use common::{Ran, hubspec, run};
use serde_json::{Value, json};

const CATALOG: &str = "\
openapi: 3.1.0
paths:
  /orders/{id}:
    delete:
      operationId: order_delete
      parameters: [{name: id, in: path, schema: {type: integer}}]
      x-agent-capability:
        version: 1
        enabled: true
        scope: order.delete
        subject: {required: true}
        approval:
          when: [{param: id, op: '>', value: 9}]
";

/// Lints `text` from standard input.
fn lint(text: &str, options: &[&str]) -> Ran {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    run(hubspec(&["lint", "-", "--json", "-"])
        .args(options)
        .stdin(File::open(&file).unwrap()))
}

fn findings(ran: &Ran) -> Vec<Value> {
    let results = ran.report()["targets"][0]["results"]
        .as_array()
        .unwrap()
        .clone();
    results
        .into_iter()
        .filter(|result| result["outcome"] == "fail" || result["outcome"] == "warn")
        .collect()
}

fn ids(ran: &Ran) -> Vec<String> {
    findings(ran)
        .iter()
        .map(|finding| finding["id"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_sound_catalog_passes_every_rule_and_shows_its_tools() {
    let ran = lint(CATALOG, &["--strict"]);
    assert_eq!((ran.code, ran.rules_with("pass").len()), (0, 13));
    let tool = json!({"name": "order_delete", "method": "DELETE", "path": "/orders/{id}", "scope": "order.delete",
        "risk": "medium", "subject_required": true, "approval": "when id > 9", "real_hub_gets": true});
    assert_eq!(ran.report()["targets"][0]["tools"], json!([tool]));
}

#[test]
fn a_finding_has_its_place_and_its_fix() {
    let ran = lint(
        &CATALOG.replace("required: true", "required: 'true'"),
        &["--skip", "acc.has-tools"],
    );
    let [finding] = &findings(&ran)[..] else {
        panic!("{ran:?}")
    };
    assert_eq!(
        (ran.code, &finding["id"]),
        (1, &json!("acc.declaration/order_delete/subject.required"))
    );
    assert_eq!(
        finding["location"],
        json!({"file": "-", "line": 11, "column": 19, "operation": "order_delete"})
    );
    assert_eq!(finding["fix"], "Write true without quotes.");
}

#[test]
fn ids_are_unique_and_outlive_edits_elsewhere() {
    let twice = CATALOG.replace(
        "[{param: id, op: '>', value: 9}]",
        "[{param: di, op: exists}, {param: di, op: exists}]",
    );
    assert_eq!(
        ids(&lint(&twice, &["--skip", "acc.has-tools"])),
        [
            "acc.approval/order_delete/di",
            "acc.approval/order_delete/di~2"
        ]
    );
    assert_eq!(
        ids(&lint(&twice.replace("paths:", "paths:\n  /new: {}"), &[])),
        ids(&lint(&twice, &[]))
    );
    let twin = CATALOG.to_owned()
        + &CATALOG
            .split_once("paths:\n")
            .unwrap()
            .1
            .replace("/orders", "/old");
    assert_eq!(
        ids(&lint(&twin, &[])),
        ["acc.unique-name/order_delete@DELETE/old/{id}"]
    );
}

#[test]
fn a_filter_can_name_one_finding() {
    let only = ["--only", "acc.version/order_delete"];
    assert_eq!(
        lint(&CATALOG.replace("version: 1", "version: 2"), &only).code,
        1
    );
    assert_eq!(
        lint(
            &CATALOG.replace("version: 1", "version: 2"),
            &["--skip", only[1]]
        )
        .code,
        0
    );
    assert_eq!(lint(CATALOG, &["--only", "acc.verison"]).code, 2);
}

#[test]
fn an_operation_has_at_most_50_findings_of_a_rule() {
    for (placeholders, told) in [(50, 50), (51, 50)] {
        let path: String = (0..placeholders).map(|n| format!("/{{p{n}}}")).collect();
        assert_eq!(
            ids(&lint(
                &CATALOG.replace("/orders", &path),
                &["--only", "acc.input-schema"]
            ))
            .len(),
            told
        );
    }
}

#[test]
fn a_broken_reference_is_told_of_each_tool_that_reaches_it() {
    let tool = |name| {
        let body =
            json!({"content": {"application/json": {"schema": {"$ref": format!("#/c/{name}")}}}});
        json!({"post": {"operationId": name, "requestBody": body, "x-agent-capability": {"version": 1, "enabled": true, "scope": "a"}}})
    };
    let to = |name: &str| json!({"$ref": format!("#/c/{name}")});
    let schemas = json!({"a": {"items": to("b")}, "b": {"anyOf": [to("a"), to("lost")]}, "c": {"items": to("c")}});
    let catalog = json!({"openapi": "3.1.0", "c": schemas, "paths": {"/a": tool("a"), "/b": tool("b"), "/c": tool("c")}});
    let found = ids(&lint(&catalog.to_string(), &["--only", "acc.input-schema"]));
    assert_eq!(
        found,
        ["acc.input-schema/a/#/c/lost", "acc.input-schema/b/#/c/lost"]
    );
}

#[test]
fn a_malformed_file_fails_once_and_a_missing_one_is_trouble() {
    let ran = lint("{\n  \"openapi\": \"3.1", &[]);
    assert_eq!(
        (ran.code, ids(&ran), ran.rules_with("blocked").len()),
        (1, vec!["catalog.valid/all".into()], 12)
    );
    assert_eq!(findings(&ran)[0]["location"]["line"], 2);
    let ran = run(&mut hubspec(&["lint", "no-such-catalog.json"]));
    assert!(
        ran.code == 2 && ran.stderr.contains("cannot read no-such-catalog.json"),
        "{ran:?}"
    );
}

#[test]
fn pasted_text_gets_its_cause() {
    for (text, cause) in [
        (format!("```yaml\n{CATALOG}```"), "Markdown fence"),
        (CATALOG.replacen(": ", ":\u{a0}", 1), "no-break spaces"),
        (
            "{\"openapi\": \"3.1.0\",\n// the tools\n\"paths\": {}}".into(),
            "comments",
        ),
    ] {
        let fix = findings(&lint(&text, &[]))[0]["fix"].to_string();
        assert!(fix.contains(cause), "{fix}");
    }
}

#[test]
fn each_declared_operation_says_whether_the_upstream_hub_gets_it() {
    for (from, to, reason) in [
        ("order_delete", "删除订单", "a `删` in the name `删除订单`"),
        (
            "in: path",
            "in: body",
            r#"the string "body" as the `in` of the parameter `id`"#,
        ),
        (
            "paths:",
            "paths:\n  /old:",
            "the whole catalog is lost: null under the path `/old`",
        ),
    ] {
        let report = lint(&CATALOG.replace(from, to), &[]).report();
        let tool = &report["targets"][0]["tools"][0];
        assert_eq!(
            (&tool["real_hub_gets"], &tool["lost_because"]),
            (&json!(false), &json!(reason))
        );
    }
}

#[test]
fn a_message_shows_the_wrong_value_and_the_change() {
    for (from, to, actual, fix) in [
        (
            "in: path",
            "in: body",
            r#"the string "body", so BailingHub loses the tool"#,
            "Make a parameter's `in` path, query, header or cookie.",
        ),
        (
            "type: integer}",
            "type: integer, not: {type: int}}",
            r#"the string "int", so the schema does not compile"#,
            r#"Write "type": "integer"."#,
        ),
    ] {
        let [finding] = &findings(&lint(
            &CATALOG.replace(from, to),
            &["--skip", "acc.has-tools"],
        ))[..] else {
            panic!("{to} must give one finding")
        };
        assert_eq!(
            (&finding["actual"], &finding["fix"]),
            (&json!(actual), &json!(fix))
        );
    }
}

#[test]
#[ignore = "needs HUBSPEC_SHARED"]
fn known_defects_warn_on_their_own_rule() {
    let shared = std::env::var("HUBSPEC_SHARED").unwrap();
    for (file, id, arrives) in [
        (
            "external-path-ref",
            "acc.hub-skips/paths./orders/{id}",
            true,
        ),
        ("empty-summary", "", true),
        ("anchor-100-times", "acc.hub-skips/aliases", false),
        (
            "type-int",
            "acc.input-schema/order_list/page.type acc.hub-skips/order_list/arguments.page",
            true,
        ),
        (
            "reserved-header",
            "acc.reserved-header/order_list/x-bailing-on-behalf-of \
             acc.hub-skips/order_list/arguments.x-bailing-on-behalf-of",
            true,
        ),
    ] {
        let text = fs::read_to_string(format!("{shared}/mistakes/catalogs/{file}.yaml")).unwrap();
        let ran = lint(&text, &["--strict"]);
        assert_eq!(
            (ran.code, ids(&ran).join(" ")),
            (i32::from(!id.is_empty()), id.to_owned())
        );
        assert_eq!(
            ran.report()["targets"][0]["tools"][0]["real_hub_gets"],
            arrives
        );
    }
}

#[test]
#[ignore = "needs HUBSPEC_SHARED"]
fn real_catalogs_get_their_known_warnings_and_no_others() {
    let shared = std::env::var("HUBSPEC_SHARED").unwrap();
    let read = |file: &str| fs::read_to_string(format!("{shared}/{file}")).unwrap();
    let source = read("sources/bailinghub-business-tools.txt");
    let minimal = source[source.find('{').unwrap()..source.find("\n}").unwrap() + 2].to_owned();
    let python = "hub-skips/ticket.get hub-skips/get_kb_search risk/ticket_delete input-schema/sla_recalculate \
                  hub-skips/sla_recalculate";
    for (text, tools, warnings) in [
        (
            read("data/catalogs/sdk-node.json"),
            7,
            "input-schema/order_get hub-skips/order_get",
        ),
        (read("data/catalogs/sdk-python.json"), 8, python),
        (
            read("data/catalogs/sdk-php.json"),
            8,
            "declaration/shop_today",
        ),
        (read("data/catalogs/demo-business.json"), 4, ""),
        (
            read("data/acc-1.0.7/openapi-order-service.yaml"),
            3,
            "hub-skips/createOrder hub-skips/createRefund hub-skips/getOrder",
        ),
        (
            read("data/acc-1.0.7/openapi-inventory-service.yaml"),
            2,
            "hub-skips/getStock hub-skips/adjustStock",
        ),
        (
            read("data/acc-1.0.7/openapi-catalog-service.yaml"),
            3,
            "hub-skips/editProductDraft hub-skips/publishProduct hub-skips/changeProductPrice",
        ),
        (minimal, 1, "input-schema/order.get hub-skips/order.get"),
    ] {
        let ran = lint(&text, &[]);
        assert_eq!(
            (
                ran.code,
                ran.report()["targets"][0]["tools"]
                    .as_array()
                    .unwrap()
                    .len()
            ),
            (0, tools)
        );
        let found: BTreeSet<_> = ids(&ran)
            .iter()
            .map(|id| id.split('/').take(2).collect::<Vec<_>>().join("/"))
            .collect();
        assert_eq!(
            found,
            warnings
                .split_whitespace()
                .map(|warning| format!("acc.{warning}"))
                .collect()
        );
    }
}

#[test]
fn an_operation_that_two_paths_share_has_its_misplaced_declaration_in_both() {
    let catalog = "\
openapi: 3.1.0
paths:
  /a: {get: &shared {x-agent-capabilty: {version: 1, enabled: true, scope: a}}}
  /b: {get: *shared}
";
    assert_eq!(
        ids(&lint(catalog, &["--only", "acc.placement"])),
        [
            "acc.placement/get_a/x-agent-capabilty",
            "acc.placement/get_b/x-agent-capabilty"
        ]
    );
}

#[test]
fn previous_catalog_shows_downgrades_and_lists_changed_tools() {
    let directory = tempfile::tempdir().unwrap();
    let write_file = |name: &str, text: &str| fs::write(directory.path().join(name), text).unwrap();
    let add_tool = |name: &str| {
        format!(
            "  /{name}: {{get: {{operationId: {name}, x-agent-capability: {{version: 1, enabled: true, scope: {name}}}}}}}\n"
        )
    };
    let edited = CATALOG
        .replace("value: 9", "value: 10")
        .replace("order_delete", "order_remove");
    write_file("old.yaml", &(CATALOG.to_owned() + &add_tool("stock")));
    write_file("new.yaml", &(edited + &add_tool("price")));
    write_file(
        "hubspec.toml",
        "[[lint]]\nfile = 'new.yaml'\nprevious = 'old.yaml'\n",
    );
    let run_in_directory = |arguments: &[&str]| {
        run(hubspec(arguments)
            .args(["--json", "-"])
            .current_dir(&directory))
    };
    for arguments in [
        &["lint", "new.yaml", "--previous", "old.yaml"][..],
        &["run"],
    ] {
        let report = run_in_directory(arguments).report();
        let results = report["targets"][0]["results"].as_array().unwrap().iter();
        let actual: Value = results
            .filter(|result| result["rule"] == "acc.no-downgrade")
            .map(|result| (result["id"].as_str().unwrap(), result["outcome"].clone()))
            .collect();
        let expected = json!({
            "acc.no-downgrade/price/added": "pass",
            "acc.no-downgrade/stock/removed": "pass",
            "acc.no-downgrade/order_remove/renamed": "pass",
            "acc.no-downgrade/order_remove/approval": "warn",
        });
        assert_eq!(actual, expected);
    }
    let ran = run_in_directory(&["lint", "new.yaml", "--previous", "hubspec.toml"]);
    assert!(
        ran.code == 2
            && ran
                .stderr
                .contains("--previous hubspec.toml is not a valid catalog"),
        "{ran:?}"
    );
    assert_eq!(lint(CATALOG, &["--previous", "-"]).code, 2);
    assert_eq!(lint(CATALOG, &[]).report()["certified"], true);
}

#[test]
#[ignore = "needs HUBSPEC_SHARED"]
fn acc_review_example_has_its_known_downgrades() {
    let directory = std::env::var("HUBSPEC_SHARED").unwrap() + "/data/acc-1.0.7";
    let text = fs::read_to_string(format!("{directory}/review-after.yaml")).unwrap();
    let ran = lint(
        &text,
        &["--previous", &format!("{directory}/review-before.yaml")],
    );
    let expected = [
        "exportCustomers/scope",
        "requestRefund/risk",
        "requestRefund/subject",
        "requestRefund/approval",
    ];
    assert_eq!(
        ids(&ran),
        expected.map(|case| format!("acc.no-downgrade/{case}"))
    );
}
