//! Names and ids lose their secrets and stay distinct. The files with a query were written by the first release.

use hubspec_reports::Outcome::{Fail, Pass};
use hubspec_reports::{Baseline, CaseResult, Exchange, Message, Redactor, Report, Run, Target};

use crate::{FORMATS, case, rendered, target};

const REPORT: &str = include_str!("../fixtures/report-1-query.json");
const BASELINE: &str = include_str!("../fixtures/baseline-1-query.json");
const TOKEN: &str = "placeholder-token-9c1e";

fn cleaned(redactor: &Redactor, mut target: Target) -> Target {
    redactor.target(&mut target);
    target
}

fn passes(baseline: &str, targets: Vec<Target>) -> bool {
    let mut report = Report::new(Run::default(), targets);
    Baseline::from_json(baseline)
        .unwrap()
        .apply(&mut report, &|_| true);
    report.passed
}

#[test]
fn a_name_loses_credentials_but_keeps_a_tenant() {
    let redactor = Redactor::new(["abcdefgh"], &|_| false)
        .with_headers([("X-Tenant", "tenant-alpha"), ("X-Api-Key", "12345678")]);
    // Each digest is the start of the SHA-256 of what it replaces.
    for (name, shown) in [
        ("tenant-alpha", "tenant-alpha"),
        ("shop abcdefgh", "shop [redacted-9c56cc51]"),
        ("12345678", "[redacted-ef797c81]"),
        (
            "https://me:abc@shop/?v=a",
            "https://me:[redacted-ba7816bf]@shop/?v=[redacted-ca978112]",
        ),
    ] {
        assert_eq!(cleaned(&redactor, target(name, &[])).name, shown);
    }
    assert_eq!(redactor.text("for tenant-alpha".into()), "for [redacted]");
}

#[test]
fn an_id_loses_a_secret_and_its_command_still_finds_the_case() {
    let mut lint = target("tools.json", &[("a/abcdefgh", Fail)]);
    lint.results[0].again = Some("hubspec lint tools.json --only a/abcdefgh".into());
    let result = cleaned(&Redactor::new(["abcdefgh"], &|_| false), lint)
        .results
        .remove(0);
    assert_eq!(result.id, "a/[redacted-9c56cc51]");
    assert_eq!(
        result.again.unwrap(),
        "hubspec lint tools.json --only 'a/*'"
    );
}

#[test]
fn a_query_is_masked_wherever_it_is_shown() {
    let url = format!("https://shop/tools.json?v=2&key={TOKEN}");
    let message = |line: &str| Message {
        line: line.into(),
        ..Message::default()
    };
    let mut shop = target("shop", &[]);
    shop.results.push(CaseResult {
        message: format!(
            "got 404 for /tools.json%3Fv%3D2, as {TOKEN} is wrong; /orders?v=20 has 2"
        ),
        evidence: vec![Exchange {
            request: message(&format!("GET /tools.json?v=2&key={TOKEN}")),
            response: None,
        }],
        ..case("a/b", Fail)
    });
    let redactor = Redactor::new([], &|_| false).with_urls([&*url]);
    let result = cleaned(&redactor, shop).results.remove(0);
    assert_eq!(
        result.message,
        "got 404 for /tools.json%3Fv%3D[redacted], as [redacted] is wrong; /orders?v=20 has 2"
    );
    assert_eq!(
        result.evidence[0].request.line,
        "GET /tools.json?v=[redacted]&key=[redacted]"
    );
}

#[test]
fn a_stored_report_with_a_query_opens_whole_and_masked() {
    let mut report = Report::from_json(REPORT).unwrap();
    assert_eq!(report.results().count(), 30);
    for (name, format) in FORMATS {
        assert!(!rendered(&report, format).contains(TOKEN), "{name}");
    }
    Baseline::from_json(BASELINE)
        .unwrap()
        .apply(&mut report, &|_| true);
    assert!(report.passed);
}

#[test]
fn a_stored_baseline_with_a_query_fits_its_own_target_only() {
    let run = |token: &str| {
        let url = format!("http://127.0.0.1:45463/tools.json?access_token={token}&v=2");
        let cases = [("catalog.rejects-unsigned/no-headers", Fail), ("a/b", Pass)];
        vec![cleaned(
            &Redactor::new([], &|_| false),
            target(&url, &cases),
        )]
    };
    assert!(passes(BASELINE, run(TOKEN)));
    assert!(!passes(BASELINE, run("another-token")));

    let mut written = Vec::new();
    let report = Report::new(Run::default(), run(TOKEN));
    let updated = Baseline::from_json(BASELINE)
        .unwrap()
        .updated(&report, &|_| true);
    updated.write(&mut written).unwrap();
    assert_eq!(updated.entries().len(), 1);
    assert!(!String::from_utf8(written).unwrap().contains(TOKEN));
}

#[test]
fn a_stored_entry_with_a_masked_name_counts_only_where_it_can_mean_one_target() {
    let baseline = r#"{"format": 1, "entries": [
        {"kind": "provider", "target": "[redacted]", "id": "a/[redacted]", "outcome": "fail"}
    ]}"#;
    let redactor = Redactor::new(["abcdefgh"], &|_| false)
        .with_headers([("X-Tenant", "tenant-alpha"), ("X-Tenant", "tenant-bravo")]);
    let tenant = |name| {
        cleaned(
            &redactor,
            target(name, &[("a/abcdefgh", Fail), ("b/x", Pass)]),
        )
    };
    assert!(passes(baseline, vec![tenant("tenant-alpha")]));
    assert!(!passes(
        baseline,
        vec![tenant("tenant-alpha"), tenant("tenant-bravo")]
    ));
}
