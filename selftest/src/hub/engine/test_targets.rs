//! Makes test targets of altered hubs, and chooses the cases that each must meet.

use hubspec_cases::CaseInfo;
use hubspec_runner::registry;
use hubspec_runner::targets::hub::check_source;
use hubspec_runner::targets::reference_hub::Storage;
use hubspec_runner::targets::source::Source;

use super::altered::Alteration;
use crate::{Expectation, TestTarget};

/// The rules whose cases take most of a run's time.
const COSTLY: [&str; 8] = [
    "hub.call-approval",
    "hub.call-exposure",
    "hub.call-result",
    "hub.probe-table",
    "hub.size-limit",
    "hub.v2-bounds",
    "hub.v2-egress",
    "hub.v2-at-rest",
];

/// The test targets of the suite, as the files add them.
#[derive(Default)]
pub struct Hubs(pub Vec<TestTarget>);

/// Adds hubs of which the same is expected.
pub struct Group<'a>(&'a mut Hubs, Expectation);

impl Hubs {
    pub fn expecting(&mut self, expectation: Expectation) -> Group<'_> {
        Group(self, expectation)
    }

    pub fn push(&mut self, test_target: TestTarget) {
        self.0.push(test_target);
    }
}

impl Group<'_> {
    /// Adds a hub. Unless the run is thorough, it meets only the cases of its layer: connectors where its name
    /// starts with `v2-`, and else calls or refreshes.
    pub fn add(&mut self, name: &str, alteration: Alteration) {
        let Self(hubs, expectation) = self;
        let (only, other_layers): (&[&str], &[&str]) = match expectation.rule {
            _ if name.starts_with("v2-") => (&["hub.v2-*"], &[]),
            Some(rule) if rule.starts_with("hub.call-") => (&["hub.call-*"], &[]),
            Some(_) => (&[], &["hub.v2-*", "hub.call-*"]),
            None => (&[], &["hub.v2-*", "hub.size-limit"]),
        };
        let mut skipped = COSTLY.to_vec();
        skipped.retain(|rule| expectation.rule.is_some() && !expectation.allows(rule));
        skipped.extend(other_layers.iter().chain(&["slow"]));
        hubs.push(hub(name, expectation.clone(), alteration).sparing(only, &skipped));
    }
}

/// A hub that meets every case but the slow ones.
pub fn hub(name: &str, expectation: Expectation, alteration: Alteration) -> TestTarget {
    TestTarget::new(format!("hub/{name}"), expectation, |session| async move {
        let files_matter = registry::rule("hub.v2-at-rest")
            .is_some_and(|rule| session.selects(&CaseInfo::whole_rule(rule)));
        let storage = if files_matter {
            Storage::File
        } else {
            Storage::Memory
        };
        check_source(Source::in_process(alteration.start(storage)?), &session).await
    })
}

pub const fn breaks(rule: &'static str) -> Expectation {
    Expectation {
        rule: Some(rule),
        also: &[],
        explains: &[],
        cause: None,
        only_warns: false,
    }
}
