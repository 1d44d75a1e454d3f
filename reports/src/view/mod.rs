//! What the renderers share: the report arranged and worded for people.

mod changes;
mod findings;
mod grid;
mod lines;
mod run;
mod statuses;
mod tools;
mod verdict;
mod verification;

pub(crate) use changes::{ChangeSubject, ChangeView, count_shifts, format_shift_counts};
pub(crate) use findings::{Finding, findings, skipped, unproven};
pub(crate) use grid::{Grid, grids};
pub(crate) use run::date;
pub(crate) use statuses::{Counts, DisplayStatus};
pub(crate) use verification::{Limits, NextStep, VerificationView};

/// A number with its noun, such as `1 case` or `2 cases`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Names in a sentence, such as `a, b and c`. Those past the first `max` are counted.
pub(crate) fn list(names: &[&str], max: usize) -> String {
    match names {
        _ if names.len() > max => {
            format!("{} and {} more", names[..max].join(", "), names.len() - max)
        }
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}

/// The items that share a key, in the order in which each key first appears.
pub(crate) fn group<Item, Key: Clone + Eq + std::hash::Hash>(
    items: impl IntoIterator<Item = Item>,
    key: impl Fn(&Item) -> Key,
) -> Vec<(Key, Vec<Item>)> {
    let (mut groups, mut positions) = (Vec::new(), std::collections::HashMap::new());
    for item in items {
        let position = *positions.entry(key(&item)).or_insert_with_key(|key| {
            groups.push((key.clone(), Vec::new()));
            groups.len() - 1
        });
        groups[position].1.push(item);
    }
    groups
}

/// `text` with a full stop, and with a capital letter unless it starts with an identifier.
fn sentence(text: &str) -> String {
    let mut sentence = format!("{}.", text.strip_suffix('.').unwrap_or(text));
    let is_word = |word: &str| {
        word != "hubspec" && !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase())
    };
    if text.split(' ').next().is_some_and(is_word) {
        sentence[..1].make_ascii_uppercase();
    }
    sentence
}
