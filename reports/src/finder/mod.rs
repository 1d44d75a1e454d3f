//! Finds a value that should be hidden, in any of the forms that software writes it in.
//!
//! The cases use it to detect a leak, and the [`crate::Redactor`] to keep secrets out of reports.

pub(crate) mod escapes;
mod forms;

use std::fmt;
use std::ops::Range;

pub use self::forms::Form;
use self::forms::{Needle, fold};

/// A value of this length does not turn up by chance, so it counts even inside a word.
pub(crate) const DISTINCTIVE_BYTES: usize = 8;

/// Searches bytes for some values: as they are, in hex, or in base64 at any alignment. Each of these is also found
/// under up to two layers of JSON, percent or HTML escapes.
///
/// A value of under 8 bytes could be part of an ordinary word. It counts only as a whole word, and not in hex or base64.
///
/// ```
/// use hubspec_reports::SecretFinder;
///
/// let finder = SecretFinder::new([("the secret", "correct horse")]);
/// let found = finder.find(b"key=correct%20horse").unwrap();
/// assert_eq!(found.to_string(), "the secret as escaped text");
/// assert_eq!(finder.find(b"correct house"), None);
/// ```
#[derive(Default)]
pub struct SecretFinder {
    names: Vec<String>,
    /// Sorted by their folded bytes, so that the list can be walked like a trie.
    needles: Vec<Needle>,
    /// For each folded first byte, the needles that start with it.
    starts: Vec<Range<usize>>,
}

/// A value that was found. It displays as `the secret as base64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Found<'a> {
    /// The value's position in the list that the finder was made from.
    pub index: usize,
    /// The name that the value was given.
    pub name: &'a str,
    /// How the value was written.
    pub form: Form,
}

impl SecretFinder {
    /// Takes each value, text or raw bytes, with a name such as `the secret`. An empty value is never found.
    pub fn new<N: Into<String>, V: AsRef<[u8]>>(values: impl IntoIterator<Item = (N, V)>) -> Self {
        let (mut names, mut needles) = (Vec::new(), Vec::new());
        for (index, (name, value)) in values.into_iter().enumerate() {
            names.push(name.into());
            needles.extend(forms::needles(index, value.as_ref()));
        }
        if needles.is_empty() {
            return Self::default();
        }
        needles.sort_by(|one, other| one.folded().cmp(other.folded()));
        let mut starts = vec![0..0; 256];
        let mut done = 0;
        for alike in needles.chunk_by(|one, other| one.at(0) == other.at(0)) {
            starts[usize::from(fold(alike[0].bytes[0]))] = done..done + alike.len();
            done += alike.len();
        }
        Self {
            names,
            needles,
            starts,
        }
    }

    /// The first value that `bytes` holds.
    pub fn find(&self, bytes: &[u8]) -> Option<Found<'_>> {
        if self.needles.is_empty() {
            return None;
        }
        let mut first = None;
        escapes::visit(bytes, &mut |text, decoding| {
            if first.is_none() {
                first = self.find_unescaped(text).map(|needle| Found {
                    index: needle.value,
                    name: &self.names[needle.value],
                    form: match needle.form {
                        Form::Plain if decoding.is_some() => Form::Escaped,
                        form => form,
                    },
                });
            }
        });
        first
    }

    /// The most bytes that a value takes under one layer of escapes. A search in pieces overlaps them by this much.
    pub fn longest(&self) -> usize {
        let lengths = self.needles.iter().map(|needle| needle.bytes.len());
        lengths.max().unwrap_or_default() * escapes::MAX_GROWTH
    }

    fn find_unescaped(&self, text: &[u8]) -> Option<&Needle> {
        self.possible_starts(text).find_map(|start| {
            self.walk(text, start).find_map(|(span, whole)| {
                whole.iter().find(|needle| {
                    let stands_out =
                        needle.is_distinctive || needle.form == Form::Plain && is_word(text, &span);
                    stands_out && needle.is_spelled(&text[span.clone()])
                })
            })
        })
    }

    /// The positions in `text` whose byte some needle starts with.
    pub(crate) fn possible_starts(&self, text: &[u8]) -> impl Iterator<Item = usize> {
        let searched = if self.needles.is_empty() {
            0
        } else {
            text.len()
        };
        (0..searched).filter(|&at| !self.starts[usize::from(fold(text[at]))].is_empty())
    }

    /// Each span from `start` that some needle begins with, in any letter case, and the needles that it completes.
    pub(crate) fn walk(
        &self,
        text: &[u8],
        start: usize,
    ) -> impl Iterator<Item = (Range<usize>, &[Needle])> {
        let mut candidates = &self.needles[self.starts[usize::from(fold(text[start]))].clone()];
        (start..text.len()).map_while(move |at| {
            let (depth, byte) = (at - start, Some(fold(text[at])));
            candidates = &candidates[..candidates.partition_point(|it| it.at(depth) <= byte)];
            candidates = &candidates[candidates.partition_point(|it| it.at(depth) < byte)..];
            let whole = candidates.partition_point(|it| it.bytes.len() == depth + 1);
            (!candidates.is_empty()).then(|| (start..at + 1, &candidates[..whole]))
        })
    }
}

impl fmt::Display for Found<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} as {}", self.name, self.form)
    }
}

/// Whether no letter or digit touches `span`.
pub(crate) fn is_word(text: &[u8], span: &Range<usize>) -> bool {
    let neighbours = [text[..span.start].last(), text.get(span.end)];
    !neighbours
        .into_iter()
        .flatten()
        .any(u8::is_ascii_alphanumeric)
}
