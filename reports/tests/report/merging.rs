use hubspec_reports::Outcome::{Fail, Pass};
use hubspec_reports::{Conclusion, Report, Run, Shard};

use crate::{report, target};

fn shard(index: u32, names: &[&str]) -> Report {
    let run = Run {
        shard: Some(Shard {
            index,
            count: 3,
            plan: "p".into(),
        }),
        ..Run::default()
    };
    Report::new(
        run,
        names
            .iter()
            .map(|name| target(name, &[("a/b", Pass)]))
            .collect(),
    )
}

fn shards() -> Vec<Report> {
    vec![shard(3, &[]), shard(2, &["b"]), shard(1, &["a", "c"])]
}

fn rejection(change: impl FnOnce(&mut Vec<Report>)) -> String {
    let mut shards = shards();
    change(&mut shards);
    Report::merge(shards).unwrap_err().to_string()
}

#[test]
fn shards_merge_into_the_whole_run() {
    assert!(
        shards()
            .iter()
            .all(|shard| shard.passed && !shard.certified)
    );
    let whole = Report::new(Run::default(), shard(1, &["a", "b", "c"]).targets);
    assert!(whole.certified);
    assert_eq!(Report::merge(shards()).unwrap(), whole);
}

#[test]
fn a_missing_repeated_or_foreign_shard_is_rejected() {
    assert_eq!(
        rejection(|shards| shards.truncate(1)),
        "shard 1, 2 of 3 is missing"
    );
    assert_eq!(
        rejection(|shards| shards.push(shard(2, &["b"]))),
        "shard 2/3 is repeated"
    );
    assert_eq!(
        rejection(|shards| shards[1].run.seed = 9),
        "shard 2/3 is from another run: its --seed differs"
    );
    assert!(
        rejection(|shards| shards[1].run.shard.as_mut().unwrap().plan.clear())
            .contains("configuration")
    );
}

#[test]
fn a_pattern_must_fit_in_some_shard() {
    let conclusion = |without: usize| {
        let mut shards = shards();
        shards[..without]
            .iter_mut()
            .for_each(|shard| shard.unmatched.push("x".into()));
        Report::merge(shards).unwrap().conclusion()
    };
    assert_eq!(
        [conclusion(2), conclusion(3)],
        [Conclusion::Passed, Conclusion::Undecided]
    );
}

#[test]
fn runs_of_one_target_merge_unless_they_overlap() {
    let merged = Report::merge(vec![report(&[("a/b", Pass)]), report(&[("a/c", Fail)])]).unwrap();
    assert_eq!((merged.targets.len(), merged.passed), (1, false));
    assert!(Report::merge(vec![report(&[("a/b", Pass)]), report(&[("a/b", Fail)])]).is_err());
}

#[test]
fn a_stored_verdict_is_not_trusted() {
    let forged = Report {
        passed: true,
        certified: true,
        ..report(&[("a/b", Fail)])
    };
    let merged = Report::merge(vec![forged]).unwrap();
    assert!(!merged.passed && !merged.certified);
}

#[test]
fn an_aborted_shard_leaves_the_run_without_a_verdict() {
    let mut shards = shards();
    shards[1].aborted = Some("interrupted".into());
    let merged = Report::merge(shards).unwrap();
    assert_eq!(
        (merged.conclusion(), merged.certified),
        (Conclusion::Undecided, false)
    );
}
