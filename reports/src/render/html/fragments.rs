//! Small pieces of the page: text with code in it, counts, and the words for statuses.

use std::fmt;

use crate::bound::cut;
use crate::render::markup::xml;
use crate::view::{Counts, DisplayStatus};
use crate::{CaseResult, Level};

const MAX_EXCERPT_BYTES: usize = 200;

/// Text whose spans between backticks are code.
pub(super) struct Prose<'a>(pub &'a str);

/// Counts that follow the page's filter. `key` names the counted cases, as `listKeys` in `report.js` does.
pub(super) struct Tally {
    pub key: String,
    /// Each count's colour, word and number.
    counts: Vec<(DisplayStatus, String, usize)>,
}

impl fmt::Display for Prose<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.0.matches('`').count() % 2 == 1 {
            return xml(self.0).fmt(f);
        }
        let mut parts = self.0.split('`').zip([false, true].into_iter().cycle());
        parts.try_for_each(|(part, is_code)| match is_code {
            true => write!(f, "<code>{}</code>", xml(part)),
            false => xml(part).fmt(f),
        })
    }
}

impl Tally {
    pub(super) fn new(key: String, counts: Vec<(DisplayStatus, String, usize)>) -> Self {
        Self { key, counts }
    }

    pub(super) fn from_count(key: String, display_status: DisplayStatus, count: usize) -> Self {
        Self::from_statuses(key, &Counts([(display_status, count)].into()))
    }

    pub(super) fn from_statuses(key: String, counts: &Counts) -> Self {
        let counts = counts.0.iter();
        let counts = counts.map(|(&status, &count)| (status, status.to_string(), count));
        Self::new(key, counts.collect())
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            r#"<span class="counts" data-count="{}">"#,
            xml(&self.key)
        )?;
        for (display_status, word, number) in &self.counts {
            write!(
                f,
                r#"<b class="{display_status}" data-word="{word}">{number} {word}</b> "#
            )?;
        }
        f.write_str("</span>")
    }
}

impl DisplayStatus {
    /// Distinguishes the statuses without colour.
    pub(super) fn get_symbol(self) -> &'static str {
        match self {
            Self::Error => "E",
            Self::Fail => "✕",
            Self::Blocked => "⊘",
            Self::Warn => "!",
            Self::Known => "K",
            Self::Unproven | Self::Partial => "?",
            Self::Pass => "✓",
            Self::Skip => "–",
        }
    }

    pub(super) fn get_meaning(self) -> &'static str {
        match self {
            Self::Error => "hubspec could not evaluate the case.",
            Self::Fail => "The target breaks a rule that it must meet.",
            Self::Blocked => "The case cannot be evaluated until another failure is fixed.",
            Self::Warn => {
                "The target breaks a rule that it should meet, or the contract is unclear on this case."
            }
            Self::Known => "The case is not met, and the baseline accepts that.",
            Self::Unproven => "The rule applies, and hubspec could not test it.",
            Self::Partial => {
                "The target passed, but something that a certificate needs is missing."
            }
            Self::Pass => "The rule holds in this case.",
            Self::Skip => "The case does not apply to the target.",
        }
    }

    /// The heading of the rules that have results with this status.
    pub(super) fn get_heading(self) -> &'static str {
        match self {
            Self::Error => "What ended with an error",
            Self::Fail => "What fails",
            Self::Blocked => "What is blocked",
            Self::Warn => "What has warnings",
            Self::Known => "What the baseline accepts",
            Self::Unproven | Self::Partial => "What is unproven",
            Self::Pass => "What passes",
            Self::Skip => "What is skipped",
        }
    }
}

impl CaseResult {
    /// The message, truncated for a row of one line.
    pub(super) fn format_excerpt(&self) -> String {
        let mut excerpt = self.message.clone();
        cut(&mut excerpt, MAX_EXCERPT_BYTES);
        excerpt
    }

    /// Explains the level and the basis of the result's rule.
    pub(super) fn describe_basis(&self) -> String {
        let level = match self.level {
            Level::Must => "A target must meet this rule",
            Level::Should => "A target should meet this rule",
        };
        let basis = match &*self.basis {
            "stated" => ". The contract's published document states it",
            "upstream" => ". It comes from BailingHub's code or specifications",
            "assumed" => ". It is hubspec's assumption, where the contract is silent",
            _ => "",
        };
        format!("{level}{basis}.")
    }
}
