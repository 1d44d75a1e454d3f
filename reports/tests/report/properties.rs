use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use hubspec_reports::Outcome::{Blocked, Error, Fail, Pass, Skip, Warn};
use hubspec_reports::{
    Baseline, CaseResult, Exchange, Format, Message, Outcome, Redactor, Report, Run, SecretFinder,
    Shard, Target,
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::{FORMATS, case, rendered, target};

fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// `secret` between two other texts, as some software would write the three.
fn encodings(before: &str, secret: &str, after: &str) -> [String; 6] {
    let whole = [before, secret, after].concat();
    [
        serde_json::to_string(&whole).unwrap(),
        utf8_percent_encode(&whole, NON_ALPHANUMERIC).to_string(),
        hex::encode_upper(&whole),
        STANDARD.encode(&whole).replace('/', "\\/"),
        URL_SAFE_NO_PAD.encode(&whole),
        whole,
    ]
}

/// Targets with distinct names, each with one passing case and some others.
fn fleet(outcomes: &'static [Outcome]) -> impl Strategy<Value = Vec<Target>> {
    let cases = prop::collection::btree_map("[a-c]/[x-z]", select(outcomes), 0..6);
    let targets = prop::collection::btree_map("shop[0-9]", cases, 1..6);
    targets.prop_map(|targets| {
        let build = |(name, cases): (String, BTreeMap<String, Outcome>)| {
            let cases = cases.iter().map(|(id, outcome)| (&**id, *outcome));
            target(&name, &cases.chain([("d/x", Pass)]).collect::<Vec<_>>())
        };
        targets.into_iter().map(build).collect()
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_secret_that_can_be_found_is_in_no_format(
        secret in "[!-~é]{12,40}",
        before in "[ a-z]{0,5}",
        after in "[ a-z]{0,5}",
        form in 0..6_usize,
    ) {
        let leak = encodings(&before, &secret, &after)[form].clone();
        let finder = SecretFinder::new([("the secret", &secret)]);
        prop_assert!(finder.find(leak.as_bytes()).is_some());
        let message = Message { line: leak.clone(), headers: vec![("echo".into(), leak.clone())], body: leak.clone() };
        let mut shop = target(&leak, &[]);
        shop.tools[0].verification_details.push(hubspec_reports::CheckDetail {
            check: hubspec_reports::Check::Result,
            reason: leak.clone(),
            case: Some(format!("a/{leak}")),
            setting: Some(leak.clone()),
        });
        shop.tools[0].lost_because = Some(leak.clone());
        shop.results.push(CaseResult {
            evidence: vec![Exchange { request: message, response: None }],
            caveat: Some(leak.as_str().into()),
            actual: Some(leak.as_str().into()),
            ..case(&format!("a/{leak}"), Fail)
        });
        Redactor::new([&*secret], &|_| false).target(&mut shop);
        let report = Report::new(Run::default(), vec![shop]);
        for (name, format) in FORMATS {
            prop_assert_eq!(finder.find(rendered(&report, format).as_bytes()), None, "{}", name);
        }
    }

    #[test]
    fn names_and_ids_that_differ_stay_different(
        words in prop::collection::btree_set("[a-c]{8,10}", 2..6),
        frame in select(&["", "shop-", "https://shop/?key=", "https://me:"][..]),
    ) {
        let redactor = Redactor::new(words.iter().map(String::as_str), &|_| false);
        let (mut names, mut ids) = (BTreeMap::new(), BTreeMap::new());
        for word in &words {
            let mut shop = target(&format!("{frame}{word}@x"), &[(&format!("a/{word}"), Fail)]);
            redactor.target(&mut shop);
            prop_assert!(!shop.name.contains(word) && !shop.results[0].id.contains(word));
            prop_assert_eq!(names.insert(shop.name, word), None);
            prop_assert_eq!(ids.insert(shop.results.remove(0).id, word), None);
        }
    }

    #[test]
    fn a_written_baseline_accepts_its_run_and_no_new_failure(
        targets in fleet(&[Pass, Fail, Warn, Skip, Blocked]),
        (which_target, which_case) in any::<(Index, Index)>(),
    ) {
        let mut report = Report::new(Run::default(), targets);
        let mut stored = Vec::new();
        Baseline::default().updated(&report, &|_| true).write(&mut stored).unwrap();
        let baseline = Baseline::from_json(str::from_utf8(&stored).unwrap()).unwrap();
        baseline.apply(&mut report, &|_| true);
        prop_assert!(report.passed && !report.certified);
        prop_assert_eq!(&baseline.updated(&report, &|_| true), &baseline);

        let result = which_case.get_mut(&mut which_target.get_mut(&mut report.targets).results);
        result.crashed = result.outcome == Fail;
        result.outcome = Fail;
        baseline.apply(&mut report, &|_| true);
        prop_assert!(!report.passed);
    }

    #[test]
    fn stored_shards_merge_into_the_whole_run_in_any_order(
        targets in fleet(&[Pass, Fail, Warn, Skip, Blocked, Error]),
        shares in prop::collection::vec(1..=3_u32, 5),
        order in Just([1, 2, 3]).prop_shuffle(),
        strict in any::<bool>(),
    ) {
        let run = Run { strict, ..Run::default() };
        let shard = |index| {
            let own = targets.iter().zip(&shares).filter(|(_, share)| **share == index);
            let shard = Some(Shard { index, count: 3, plan: "plan".into() });
            let report = Report::new(Run { shard, ..run.clone() }, own.map(|(it, _)| it.clone()).collect());
            Report::from_json(&rendered(&report, Format::Json)).unwrap()
        };
        let merged = Report::merge(order.map(shard).to_vec()).unwrap();
        prop_assert_eq!(merged, Report::new(run, targets));
    }
}
