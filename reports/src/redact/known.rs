//! Decides which matches of a declared secret are removed. It errs on the side of removal, unlike a verdict.

use std::ops::Range;

use super::{Origin, shapes};
use crate::SecretFinder;
use crate::bound::CUT;
use crate::finder::{self, DISTINCTIVE_BYTES};

/// The shortest word, or start of a secret, that is worth removing.
const TELLING_BYTES: usize = 4;
/// The length from which a value is removed even inside a word, unless it has only letters. No `--private-value` is
/// shorter.
const MIN_SPECIFIC_BYTES: usize = 6;
/// The longest escape that a cut can leave unfinished, as in `\ud83d\ude0`.
const UNFINISHED_ESCAPE_BYTES: usize = 11;
/// How far before the end of a match another secret may begin, and still be found.
const OVERLAP_BYTES: usize = 64;

/// Secrets whose values are known.
#[derive(Default)]
pub(super) struct Known(SecretFinder);

impl Known {
    pub(super) fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Self {
        let parts = secrets.into_iter().flat_map(parts);
        Self(SecretFinder::new(parts.map(|part| ("", part))))
    }

    /// Adds the spans of `text` that hold a secret in any letter case, whole or cut off.
    pub(super) fn find(&self, text: &[u8], origin: Origin, found: &mut Vec<Range<usize>>) {
        let mut resume = 0;
        for start in self.0.possible_starts(text) {
            if start < resume {
                continue;
            }
            let matches = self.0.walk(text, start).filter(|(span, whole)| {
                !whole.is_empty() && stands_out(text, span.clone(), origin)
                    || is_cut_off(text, span.clone(), origin)
            });
            if let Some((longest, _)) = matches.last() {
                resume = longest.end.saturating_sub(OVERLAP_BYTES);
                found.push(longest);
            }
        }
    }
}

/// A value, and the credentials inside it: the token of `Bearer TOKEN`, the password of a URL, the values of
/// `a=1; b=2`, and each line of a key.
fn parts(secret: &str) -> impl Iterator<Item = &str> {
    let is_scheme = |word: &str| {
        ["bearer", "basic", "token"]
            .iter()
            .any(|it| word.eq_ignore_ascii_case(it))
    };
    let token = secret
        .split_once(' ')
        .filter(|(word, _)| is_scheme(word))
        .map(|(_, token)| token);
    let values = secret
        .split(';')
        .filter_map(|pair| Some(pair.split_once('=')?.1))
        .chain(secret.lines().filter(|line| line.len() < secret.len()));
    let passwords = shapes::find_url_passwords(secret.as_bytes()).map(|span| &secret[span]);
    [secret, secret.trim()]
        .into_iter()
        .chain(token)
        .chain(passwords)
        .chain(values.filter(|it| it.len() >= DISTINCTIVE_BYTES))
}

/// Whether a match is the secret, and not a common word or a number that is spelled like it.
fn stands_out(text: &[u8], span: Range<usize>, origin: Origin) -> bool {
    let (before, found) = (&text[..span.start], &text[span.clone()]);
    let is_specific = found.len() >= MIN_SPECIFIC_BYTES;
    if found.len() >= DISTINCTIVE_BYTES || is_specific && !found.iter().all(u8::is_ascii_alphabetic)
    {
        return true;
    }
    let is_word = finder::is_word(text, &span);
    let is_value = before.ends_with(b"=") || before.ends_with(b": ");
    match origin {
        Origin::Id => false,
        // A segment of a path belongs to a name that baselines refer to.
        Origin::User => is_word && (is_value || is_specific && !before.ends_with(b"/")),
        Origin::Name | Origin::Prose | Origin::Body => {
            is_word && (is_value || found.len() >= TELLING_BYTES || found == text)
        }
    }
}

/// Whether the text was cut just after this start of a secret.
fn is_cut_off(text: &[u8], span: Range<usize>, origin: Origin) -> bool {
    if span.len() < TELLING_BYTES || matches!(origin, Origin::User | Origin::Id) {
        return false;
    }
    let rest = &text[span.end..];
    let ends_at = |at: usize| {
        let has_ellipsis = [CUT, "...", "\u{fffd}"]
            .iter()
            .any(|ellipsis| rest[at..].starts_with(ellipsis.as_bytes()));
        has_ellipsis
            || at == rest.len() && (origin == Origin::Body || span.len() >= 2 * DISTINCTIVE_BYTES)
    };
    let unfinished = if matches!(rest, [b'\\' | b'%' | b'&', ..]) {
        UNFINISHED_ESCAPE_BYTES
    } else {
        0
    };
    (0..=unfinished.min(rest.len())).any(ends_at)
}
