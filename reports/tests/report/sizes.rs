//! A large run stays within what CI systems read, and still lists every result.

use hubspec_reports::Outcome::{Fail, Pass};
use hubspec_reports::{CaseResult, Exchange, Format, Message, Report, Run, Target};

use crate::{case, rendered, target};

/// A provider whose tools check nothing: each has one root failure, 59 that follow from it, and 10 passes.
fn unguarded(name: &str, tools: usize) -> Target {
    let message = Message {
        line: "GET /orders/region17/1".into(),
        headers: vec![
            (
                "x-bailing-header".into(),
                "a value of the usual length".into()
            );
            8
        ],
        body: String::new(),
    };
    let (expected, actual) = (
        "a rejection (a 4xx other than 429)",
        "200 with 53 bytes and the keys customer, note",
    );
    let mut shop = target(name, &[]);
    for (number, tool) in (0..70).flat_map(|number| (0..tools).map(move |tool| (number, tool))) {
        let id = format!(
            "call.rejects-rule-{}/bad-request-{number}/order_get_{tool}",
            number / 10
        );
        shop.results.push(match number {
            60.. => case(&id, Pass),
            _ => CaseResult {
                message: format!("expected {expected}; got {actual}"),
                sent: Some(
                    "GET /orders/region17/1, with a signature made for another subject".into(),
                ),
                expected: Some(expected.into()),
                actual: Some(actual.into()),
                fix: Some(
                    "Verify the signature before anything else. "
                        .repeat(4)
                        .into(),
                ),
                again: Some(format!("hubspec provider {name} --only {id}").into()),
                evidence: vec![Exchange {
                    request: message.clone(),
                    response: Some(message.clone()),
                }],
                follows_from: (number > 0).then(|| "call.rejects-rule-0".into()),
                ..case(&id, Fail)
            },
        });
    }
    shop.bound();
    shop
}

#[test]
fn five_hundred_unguarded_tools_take_under_20_mb() {
    let report = Report::new(
        Run::default(),
        vec![unguarded("https://shop.example/tools.json", 500)],
    );
    let [json, junit] = [Format::Json, Format::Junit].map(|format| rendered(&report, format));
    assert!(
        json.len() < 20_000_000 && junit.len() < 20_000_000,
        "{} {}",
        json.len(),
        junit.len()
    );
    assert_eq!(junit.matches("<testcase").count(), 35_000);
    assert_eq!(Report::from_json(&json).unwrap(), report);
    let mut roots = report
        .results()
        .filter(|it| it.outcome == Fail && it.follows_from.is_none());
    assert!(roots.all(|root| root.fix.is_some() && root.again.is_some()));

    let mut bounded_again = report.targets[0].clone();
    bounded_again.bound();
    assert!(bounded_again == report.targets[0]);
}

#[test]
fn the_junit_of_200_failing_providers_fits_gitlab() {
    let shop = |number| unguarded(&format!("https://shop{number}.example/tools.json"), 3);
    let junit = rendered(
        &Report::new(Run::default(), (0..200).map(shop).collect()),
        Format::Junit,
    );
    assert!(junit.len() < 20_000_000, "{}", junit.len());
    assert_eq!(junit.matches("  again     hubspec provider").count(), 200);
}

#[test]
fn sarif_keeps_the_5000_results_that_github_shows() {
    let ids: Vec<_> = (0..5001).map(|number| format!("a/{number}")).collect();
    let cases: Vec<_> = ids.iter().map(|id| (id.as_str(), Fail)).collect();
    let sarif = rendered(&crate::report(&cases), Format::Sarif);
    assert_eq!(sarif.matches("\"ruleId\"").count(), 5000);
    assert!(sarif.contains("The JSON report has 1 more result."));
}

#[test]
fn a_result_is_small_enough_for_400_000_of_them() {
    assert!(
        size_of::<CaseResult>() <= 256,
        "{}",
        size_of::<CaseResult>()
    );
}
