//! One result as labelled lines, the same in every format.

use super::DisplayStatus;
use crate::{CaseResult, Level, Outcome, Text};

const CONTROL: &str = "A control is a correct request. A rejection of an invalid request counts only if the target accepts the control.";

impl CaseResult {
    /// The labelled lines that describe a result.
    pub(crate) fn lines(&self) -> Vec<(&'static str, String)> {
        let location = self.location.as_ref().map(|at| match &at.operation {
            Some(operation) => format!("{at} ({operation})"),
            None => at.to_string(),
        });
        let explained = self.expected.is_some() && self.actual.is_some();
        let text = |field: &Option<Text>| field.as_deref().map(str::to_owned);
        let lines = [
            ("at", location),
            ("sent", text(&self.sent)),
            ("why", (!explained).then(|| self.message.clone())),
            ("expected", text(&self.expected)),
            ("got", text(&self.actual)),
            ("due to", self.root().map(str::to_owned)),
            ("cause", text(&self.cause)),
            ("fix", text(&self.fix)),
            ("assumes", Some(self.assumptions.join(", "))),
            ("note", Some(self.remarks().join(" "))),
            ("known", text(&self.baselined)),
            ("again", text(&self.again)),
        ];
        lines
            .into_iter()
            .filter_map(|(label, line)| Some((label, line.filter(|line| !line.is_empty())?)))
            .collect()
    }

    /// One line, for a result that is folded under another.
    pub(crate) fn brief(&self) -> String {
        let location = self.location.as_ref().map(|at| format!("{at} "));
        let actual = self.actual.as_ref().map(|actual| format!(": {actual}"));
        [location, Some(self.id.clone()), actual]
            .into_iter()
            .flatten()
            .collect()
    }

    /// Why the result is only a warning, if its rule is a `must`.
    pub(crate) fn leniency(&self) -> Option<String> {
        let reason = match &self.warns_because {
            _ if self.outcome != Outcome::Warn || self.level != Level::Must => return None,
            Some(reason) => reason.trim_end_matches('.'),
            None if self.basis == "assumed" => {
                "it rests on an assumption, where the contract is silent"
            }
            None => "the contract does not clearly forbid what happened",
        };
        Some(format!(
            "The rule is a must, but this case only warns: {reason}."
        ))
    }

    /// The remarks that explain terms and baselines to a new reader.
    fn remarks(&self) -> Vec<String> {
        let texts = [&self.sent, &self.expected, &self.actual, &self.fix];
        let mut texts = texts
            .into_iter()
            .filter_map(Option::as_deref)
            .chain([&*self.message]);
        let names_control = texts.any(|text| {
            let mut words = text.split(|it: char| !it.is_alphabetic() && it != '-');
            words.any(|word| word == "control")
        });
        let remarks = [
            (
                self.worse_than_baseline,
                match self.crashed {
                    true => "The baseline accepts a wrong response here, but not a crash.",
                    false if self.let_through == Some(true) => {
                        "The baseline lists this case, but not that the call reaches the provider."
                    }
                    false => "The baseline lists this case, but with a milder outcome.",
                },
            ),
            (
                self.display_status() == DisplayStatus::Unproven,
                "Unproven means that the rule applies, and hubspec could not test it.",
            ),
            (names_control, CONTROL),
        ];
        let remarks = remarks.into_iter().filter(|(applies, _)| *applies);
        let remarks = remarks.map(|(_, remark)| remark.to_owned());
        self.leniency().into_iter().chain(remarks).collect()
    }
}
