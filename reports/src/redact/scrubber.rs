//! Replaces what must not be shown in one text.

use std::borrow::Cow;
use std::ops::Range;

use super::known::Known;
use super::queries::Queries;
use super::variables::Variables;
use super::{Origin, shapes};
use crate::Message;
use crate::finder::escapes;
use crate::identity::{self, REDACTED};

/// All that is removed from one part of a report.
#[derive(Clone)]
pub(super) struct Scrubber<'a> {
    pub secrets: Vec<&'a Known>,
    pub queries: Vec<&'a Queries>,
    pub variables: &'a Variables,
}

impl Scrubber<'_> {
    pub(super) fn message(&self, message: &mut Message) {
        self.scrub(&mut message.line, Origin::Prose);
        self.scrub(&mut message.body, Origin::Body);
        for (name, value) in &mut message.headers {
            match shapes::credential_in_header(name, value) {
                Some(span) => value.replace_range(span, REDACTED),
                None => self.scrub(value, Origin::Prose),
            }
            self.scrub(name, Origin::Id);
        }
    }

    pub(super) fn scrub(&self, text: &mut String, origin: Origin) {
        if let Some(scrubbed) = self.scrubbed(text, origin) {
            *text = scrubbed;
        }
    }

    /// The cleaned text, if it differs.
    pub(super) fn scrubbed(&self, text: &str, origin: Origin) -> Option<String> {
        let found = self.find(text, origin);
        (!found.is_empty()).then(|| blank(text, found, |_| REDACTED.to_owned()))
    }

    /// Cleans a name, which must stay distinct from every other.
    pub(super) fn distinct(&self, name: &str, origin: Origin) -> String {
        blank(name, self.find(name, origin), identity::build_placeholder)
    }

    pub(super) fn find(&self, text: &str, origin: Origin) -> Vec<Range<usize>> {
        escapes::search(text.as_bytes(), &|bytes| {
            let mut found = shapes::find(bytes, origin);
            for secrets in &self.secrets {
                secrets.find(bytes, origin, &mut found);
            }
            for queries in &self.queries {
                queries.find(bytes, origin, &mut found);
            }
            self.variables.find(bytes, origin, &mut found);
            found
        })
    }
}

/// `text` with one placeholder for each run of spans that touch. `build_placeholder` is given the bytes that it replaces.
pub(super) fn blank(
    text: &str,
    mut spans: Vec<Range<usize>>,
    build_placeholder: fn(&[u8]) -> String,
) -> String {
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, run| {
        let touches = next.start <= run.end;
        if touches {
            run.end = run.end.max(next.end);
        }
        touches
    });
    // A span may end inside a character, whose remains are then dropped.
    let whole = |bytes| match String::from_utf8_lossy(bytes) {
        Cow::Borrowed(text) => text.to_owned(),
        Cow::Owned(text) => text.trim_matches(char::REPLACEMENT_CHARACTER).to_owned(),
    };
    let (bytes, mut blanked, mut done) = (text.as_bytes(), String::new(), 0);
    for span in spans {
        blanked += &whole(&bytes[done..span.start]);
        done = span.end;
        blanked += &build_placeholder(&bytes[span]);
    }
    blanked + &whole(&bytes[done..])
}
