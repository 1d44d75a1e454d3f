//! Finds the values of environment variables. Most are settings, so they are redacted in fewer texts than secrets.

use std::ops::Range;

use super::known::Known;
use super::{Origin, is_credential_name};

/// The longest lower-case value that counts as a word, as `development` does.
const MAX_WORD_BYTES: usize = 11;
/// A value of at most this length counts as a word, whatever its characters.
const MAX_SHORT_VALUE_BYTES: usize = 5;

#[derive(Default)]
pub(super) struct Variables {
    /// Redacted wherever a secret is.
    credentials: Known,
    /// Redacted in messages and evidence. Names and ids keep them, since baselines refer to those.
    settings: Known,
    /// Values such as `production`, which hubspec's own sentences have too. Redacted only after `=` or `:`.
    words: Known,
}

impl Variables {
    pub(super) fn new<'a>(variables: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let (mut credentials, mut settings, mut words) = (Vec::new(), Vec::new(), Vec::new());
        for (name, value) in variables {
            let is_word = value.len() <= MAX_SHORT_VALUE_BYTES
                || value.len() <= MAX_WORD_BYTES && value.bytes().all(|it| it.is_ascii_lowercase());
            match (is_credential_name(name), is_word) {
                (true, false) => credentials.push(value),
                (false, true) => words.push(value),
                _ => settings.push(value),
            }
        }
        Self {
            credentials: Known::new(credentials),
            settings: Known::new(settings),
            words: Known::new(words),
        }
    }

    /// Adds the spans of `text` that hold a value.
    pub(super) fn find(&self, text: &[u8], origin: Origin, found: &mut Vec<Range<usize>>) {
        self.credentials.find(text, origin, found);
        let mut candidates = Vec::new();
        let separators: &[u8] = match origin {
            Origin::Id | Origin::Name => return,
            Origin::User => {
                self.settings.find(text, Origin::Prose, &mut candidates);
                b"="
            }
            Origin::Prose | Origin::Body => {
                self.settings.find(text, origin, found);
                b"=:"
            }
        };
        self.words.find(text, Origin::Prose, &mut candidates);
        found.extend(candidates.into_iter().filter(|span| {
            let mut preceding = text[..span.start].iter().rev();
            let separator = preceding.find(|byte| !b" '\"".contains(byte));
            let is_default_value = text[..span.start].ends_with(b":-");
            is_default_value || separator.is_some_and(|byte| separators.contains(byte))
        }));
    }
}
