//! What was run, when and how, in words.

use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};

use super::{count, list};
use crate::{Conclusion, Earlier, Kind, Report, RuleText, Target};

/// The first second of the year 10000, which a date cannot show.
const END_OF_DATES: u64 = 253_402_300_800;

/// A time in seconds since 1970, such as `02 Jan 2027 12:00:00 GMT`.
pub(crate) fn date(seconds: Option<u64>) -> Option<String> {
    let seconds = seconds.filter(|&seconds| seconds < END_OF_DATES)?;
    let date = httpdate::fmt_http_date(UNIX_EPOCH + Duration::from_secs(seconds));
    Some(date.split_once(", ")?.1.to_owned())
}

impl Report {
    /// What was checked: the one target, or how many of each kind.
    pub(crate) fn subject(&self) -> String {
        if let [target] = &*self.targets {
            return format!("{} {}", target.kind.noun(), target.title());
        }
        let kinds = self.by_kind().into_iter();
        let counts: Vec<_> = kinds
            .map(|(kind, all)| count(all.len(), kind.noun()))
            .collect();
        if counts.is_empty() {
            return "no target".to_owned();
        }
        list(
            &counts.iter().map(String::as_str).collect::<Vec<_>>(),
            usize::MAX,
        )
    }

    /// How the targets of a fleet fared, such as `8 of 30 providers fail.`
    pub(crate) fn fleet_summary(&self) -> Option<String> {
        if self.targets.len() < 2 {
            return None;
        }
        let kinds = self.by_kind();
        let noun = match kinds.keys().next() {
            Some(kind) if kinds.len() == 1 => kind.noun(),
            _ => "target",
        };
        let all = count(self.targets.len(), noun);
        let with = |conclusion| {
            let targets = self.targets.iter();
            targets
                .filter(|it| self.conclusion_of(it) == conclusion)
                .count()
        };
        let (failed, undecided) = (with(Conclusion::Failed), with(Conclusion::Undecided));
        let fail = if failed == 1 { "fails" } else { "fail" };
        let have = if undecided == 1 { "has" } else { "have" };
        Some(match (failed, undecided) {
            (0, 0) => format!("{} of {all} pass.", self.targets.len()),
            (_, 0) => format!("{failed} of {all} {fail}."),
            (0, _) => format!("{undecided} of {all} {have} no verdict."),
            _ => format!("{failed} of {all} {fail}, and {undecided} {have} no verdict."),
        })
    }

    /// How the run was asked for, as its options.
    pub(crate) fn settings(&self) -> String {
        let run = &self.run;
        let mut settings = vec![
            format!("hubspec {}", self.hubspec),
            format!("seed {}", run.seed),
        ];
        for (option, patterns) in [("--only", &run.filters.only), ("--skip", &run.filters.skip)] {
            settings.extend(patterns.iter().map(|pattern| format!("{option} {pattern}")));
        }
        if let Some(shard) = &run.shard {
            settings.push(format!("--shard {}/{}", shard.index, shard.count));
        }
        for (option, given) in [
            ("--strict", run.strict),
            ("--require-certified", self.require_certified),
            ("--baseline", self.baseline.is_some()),
        ] {
            settings.extend(given.then(|| option.to_owned()));
        }
        settings.join(", ")
    }

    pub(crate) fn rule(&self, id: &str) -> Option<&RuleText> {
        self.rules.iter().find(|rule| rule.id == id)
    }

    pub(crate) fn by_kind(&self) -> BTreeMap<Kind, Vec<&Target>> {
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        for target in &self.targets {
            kinds.entry(target.kind).or_default().push(target);
        }
        kinds
    }
}

impl Earlier {
    /// The file, what it checked, and when.
    pub(crate) fn description(&self) -> String {
        let parts = [
            Some(self.file.clone()),
            Some(self.subject.clone()),
            date(self.started),
        ];
        let parts: Vec<_> = parts
            .into_iter()
            .flatten()
            .filter(|it| !it.is_empty())
            .collect();
        parts.join(", ")
    }
}

impl Target {
    /// The name, with the version if there is one.
    pub(crate) fn title(&self) -> String {
        match &self.version {
            Some(version) => format!("{} {version}", self.name),
            None => self.name.clone(),
        }
    }
}

impl Kind {
    /// What a sentence calls a target of this kind.
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Hub => "hub",
            Self::Provider => "provider",
            Self::Connector => "connector",
            Self::Callback => "callback receiver",
            Self::Sdk => "SDK",
            Self::Lint => "catalog",
        }
    }
}
