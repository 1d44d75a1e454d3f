//! Keeps a report small, whatever its targets sent.

use std::collections::{HashMap, HashSet};

use crate::{CaseResult, Message, Outcome, Target, Text};

const MAX_EXCHANGES: usize = 16;
const MAX_HEADERS: usize = 32;
const MAX_HEADER_BYTES: usize = 512;
const MAX_BODY_BYTES: usize = 2048;
/// For a message and each other sentence of a result. It fits the end of an adapter's log.
const MAX_SENTENCE_BYTES: usize = 8192;
/// How many results of a target keep all their details.
const DETAILED_RESULTS: usize = 2000;
/// How many results of one rule and outcome keep theirs in any case.
const DETAILED_OF_A_RULE: usize = 50;

/// What ends a text that was cut.
pub(crate) const CUT: &str = "…";

/// Decides which results of a large target keep their details. Every result keeps its id, outcome and message.
#[derive(Default)]
pub struct DetailBudget {
    admitted: usize,
    /// The number of results by rule, by outcome, and by whether they depend on another failure.
    by_rule: HashMap<String, HashMap<(Outcome, bool), usize>>,
    /// One copy of each text that many results have.
    shared: HashSet<Text>,
}

impl DetailBudget {
    /// Drops what `result` would only repeat, once the target has many results and many of them are like this one.
    pub fn admit(&mut self, result: &mut CaseResult) {
        let optional = [
            &mut result.follows_from,
            &mut result.blocked_by,
            &mut result.fix,
        ];
        let names = [&mut result.profile, &mut result.basis];
        for text in optional.into_iter().flatten().chain(names) {
            match self.shared.get(&**text) {
                Some(shared) => *text = shared.clone(),
                None => _ = self.shared.insert(text.clone()),
            }
        }
        let is_blocked_by = result.follows_from.is_some() || result.blocked_by.is_some();
        let of_rule = self.by_rule.entry(result.rule.clone()).or_default();
        let alike = of_rule.entry((result.outcome, is_blocked_by)).or_default();
        *alike += 1;
        self.admitted += 1;
        if self.admitted <= DETAILED_RESULTS || *alike <= DETAILED_OF_A_RULE {
            return;
        }
        result.evidence = Vec::new();
        // A root failure still says what to fix and how to run it again.
        if is_blocked_by || matches!(result.outcome, Outcome::Pass | Outcome::Skip) {
            (result.sent, result.expected, result.actual) = (None, None, None);
            (result.fix, result.again) = (None, None);
        }
    }
}

impl Target {
    /// Shortens the evidence and the sentences of each result. Doing so twice changes nothing.
    pub fn bound(&mut self) {
        self.thin();
        self.results.shrink_to_fit();
        let tools = self.tools.iter_mut();
        for detail in tools.flat_map(|tool| &mut tool.verification_details) {
            cut(&mut detail.reason, MAX_SENTENCE_BYTES);
        }
        for result in &mut self.results {
            result.rewrite_sentences(|it| {
                let mut long = (it.len() > MAX_SENTENCE_BYTES).then(|| it.to_owned())?;
                cut(&mut long, MAX_SENTENCE_BYTES);
                Some(long)
            });
            // The first exchanges set a case up, and the last ones decide it.
            let excess = result.evidence.len().saturating_sub(MAX_EXCHANGES);
            if excess > 0 {
                let first = MAX_EXCHANGES / 2;
                result.evidence.drain(first..first + excess);
            }
            result.messages().for_each(bound_message);
        }
    }

    pub(crate) fn thin(&mut self) {
        let mut budget = DetailBudget::default();
        self.results.iter_mut().for_each(|it| budget.admit(it));
    }
}

impl CaseResult {
    /// Replaces each text that may quote the target, where `rewrite` gives a new one.
    pub(crate) fn rewrite_sentences(&mut self, rewrite: impl Fn(&str) -> Option<String>) {
        let optional = [
            &mut self.sent,
            &mut self.expected,
            &mut self.actual,
            &mut self.fix,
            &mut self.caveat,
            &mut self.warns_because,
        ];
        for text in optional.into_iter().flatten() {
            if let Some(new) = rewrite(text) {
                *text = new.into();
            }
        }
        if let Some(new) = rewrite(&self.message) {
            self.message = new;
        }
    }

    /// Both sides of each exchange.
    pub(crate) fn messages(&mut self) -> impl Iterator<Item = &mut Message> {
        let exchanges = self.evidence.iter_mut();
        exchanges.flat_map(|it| it.response.iter_mut().chain([&mut it.request]))
    }
}

pub(crate) fn cut(text: &mut String, limit: usize) {
    if text.len() > limit {
        let end = (0..=limit - CUT.len())
            .rfind(|&end| text.is_char_boundary(end))
            .unwrap_or(0);
        *text = [&text[..end], CUT].concat();
    }
}

fn bound_message(message: &mut Message) {
    cut(&mut message.line, MAX_BODY_BYTES);
    cut(&mut message.body, MAX_BODY_BYTES);
    if message.headers.len() > MAX_HEADERS {
        let left_out = message.headers.drain(MAX_HEADERS - 1..).count();
        message
            .headers
            .push((CUT.to_owned(), format!("{left_out} more")));
        message.headers.shrink_to_fit();
    }
    for (name, value) in &mut message.headers {
        cut(name, MAX_HEADER_BYTES);
        cut(value, MAX_HEADER_BYTES);
    }
}
