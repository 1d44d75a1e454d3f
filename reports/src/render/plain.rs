//! A failure as lines of text, for the terminal, JUnit and Markdown alike.

use crate::view::Finding;
use crate::{CaseResult, Exchange, Message, escape_control_characters};

/// The width of a label with the space around it.
const GUTTER: usize = 12;

/// A line of a failure: a label, or none where the line above goes on, and escaped text.
pub(super) struct Line {
    pub label: &'static str,
    pub text: String,
}

/// `text` under `label`. Its later lines are indented, so that none can pose as a line of the report.
pub(super) fn labelled(label: &'static str, text: &str) -> Vec<Line> {
    let line = |(at, text)| Line {
        label: if at == 0 { label } else { "" },
        text: escape_control_characters(text).into_owned(),
    };
    text.lines().enumerate().map(line).collect()
}

pub(super) fn result(result: &CaseResult) -> Vec<Line> {
    result
        .lines()
        .iter()
        .flat_map(|(label, text)| labelled(label, text))
        .collect()
}

/// The lead of a finding, then at most `listed` of the results like it, and what it blocks.
pub(super) fn finding(finding: &Finding, listed: usize) -> Vec<Line> {
    let mut lines = result(finding.lead);
    // Results with no observation of their own, such as errors, would only repeat the lead.
    let listed = if finding.lead.actual.is_some() {
        listed.min(finding.alike.len())
    } else {
        0
    };
    let (shown, folded) = finding.alike.split_at(listed);
    let mut also: Vec<_> = shown
        .iter()
        .map(|result| escape_control_characters(&result.brief()).into_owned())
        .collect();
    if !folded.is_empty() {
        also.push(format!(
            "{}{}",
            if shown.is_empty() { "" } else { "and " },
            Finding::tally(folded)
        ));
    }
    lines.extend(labelled("also", &also.join("\n")));
    for (label, results) in [
        ("explains", &finding.explained),
        ("blocks", &finding.blocked),
    ] {
        if !results.is_empty() {
            lines.extend(labelled(label, &Finding::tally(results)));
        }
    }
    lines
}

/// Each request after `>`, and its response after `<`. Of several exchanges, the last is marked as the one that was evaluated.
pub(super) fn evidence(exchanges: &[Exchange]) -> Vec<Line> {
    let quoted = |label, exchanges: &[Exchange]| {
        let mut text = String::new();
        for exchange in exchanges {
            for (arrow, message) in [
                ('>', Some(&exchange.request)),
                ('<', exchange.response.as_ref()),
            ] {
                for line in message.map(Message::text).unwrap_or_default().lines() {
                    text.extend([format!("{arrow} {line}").trim_end(), "\n"]);
                }
            }
        }
        labelled(label, &text)
    };
    if exchanges.len() < 2 {
        return quoted("evidence", exchanges);
    }
    let (earlier, last) = exchanges.split_at(exchanges.len() - 1);
    let mut lines = quoted("evidence", earlier);
    lines.extend(quoted("deciding", last));
    lines
}

pub(super) fn join(lines: &[Line]) -> String {
    lines
        .iter()
        .map(|line| format!("{}{}\n", line.gutter(), line.text))
        .collect()
}

impl Line {
    pub(super) fn gutter(&self) -> String {
        format!("  {:width$}", self.label, width = GUTTER - 2)
    }
}

impl Message {
    /// The message, laid out as in HTTP.
    pub(super) fn text(&self) -> String {
        let headers: String = self
            .headers
            .iter()
            .map(|(name, value)| format!("\n{name}: {value}"))
            .collect();
        let gap = match (self.body.is_empty(), headers.is_empty()) {
            (true, _) => "",
            (false, true) => "\n",
            (false, false) => "\n\n",
        };
        format!(
            "{}{headers}{gap}{}",
            self.line,
            self.body.replace("\r\n", "\n")
        )
    }
}
