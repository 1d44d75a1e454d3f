//! `--only` and `--skip`: which cases a run takes.

use hubspec_reports::Filters;
use wildmatch::WildMatch;

use crate::CaseInfo;

/// The tag of the cases that wait for a real deadline.
const SLOW: &str = "slow";

/// Globs (`*` and `?`) on ids. A pattern takes a case when it fits the id, or the id up to one of its slashes.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    only: Vec<Pattern>,
    skip: Vec<Pattern>,
}

#[derive(Clone, Debug)]
struct Pattern {
    text: String,
    glob: WildMatch,
}

impl Filter {
    /// The filter of `--only` and `--skip`.
    pub fn new(filters: &Filters) -> Self {
        let compile = |texts: &[String]| texts.iter().map(|text| Pattern::new(text)).collect();
        Self {
            only: compile(&filters.only),
            skip: compile(&filters.skip),
        }
    }

    /// Whether a run takes `case`.
    pub fn takes(&self, case: &CaseInfo) -> bool {
        let selected =
            self.only.is_empty() || self.only.iter().any(|pattern| pattern.concerns(case));
        selected && !self.skip.iter().any(|pattern| pattern.matches(case))
    }

    /// The patterns that fit `case`, whether they take it or leave it.
    pub fn matching<'a>(&'a self, case: &'a CaseInfo) -> impl Iterator<Item = &'a str> {
        self.only
            .iter()
            .chain(&self.skip)
            .filter(|pattern| pattern.concerns(case))
            .map(|pattern| &*pattern.text)
    }
}

impl Pattern {
    fn new(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            glob: WildMatch::new(text),
        }
    }

    /// A result for a whole rule stands in for the cases that the run did not come to know.
    fn concerns(&self, case: &CaseInfo) -> bool {
        let names_its_rule = || {
            self.text
                .split_once('/')
                .is_some_and(|(rule, _)| rule == case.rule.id)
        };
        self.matches(case) || (case.is_whole_rule() && names_its_rule())
    }

    fn matches(&self, case: &CaseInfo) -> bool {
        if self.text == SLOW {
            return case.slow;
        }
        let mut ends = case
            .id
            .match_indices('/')
            .map(|(at, _)| at)
            .chain([case.id.len()]);
        ends.any(|end| self.glob.matches(&case.id[..end]))
    }
}
