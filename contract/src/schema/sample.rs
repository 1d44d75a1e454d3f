//! Small strings and numbers that meet a schema's demands. Each `choice` gives another, where it can.

use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::Value;

use super::demands::{BUDGET, Demands};
use super::pattern::strict;

/// A schema does not enforce `format`, but the application behind it may.
const FORMATS: [(&str, &str); 13] = [
    ("byte", "YQ=="),
    ("duration", "P1D"),
    ("url", "https://example.com/"),
    ("uuid4", "00000000-0000-4000-8000-000000000000"),
    ("date", "2000-01-01"),
    ("date-time", "2000-01-01T00:00:00Z"),
    ("time", "00:00:00Z"),
    ("email", "a@example.com"),
    ("hostname", "example.com"),
    ("ipv4", "192.0.2.1"),
    ("ipv6", "2001:db8::1"),
    ("uri", "https://example.com/"),
    ("uuid", "00000000-0000-4000-8000-000000000000"),
];

/// `None` when it would be longer than `max` bytes, or the pattern is beyond a plain regular expression.
pub(super) fn string(
    demands: &Demands<'_>,
    choice: usize,
    is_usual: bool,
    max: usize,
) -> Option<String> {
    let min = Some(demands.count("minLength")).filter(|&min| min <= max)?;
    let pattern = demands.all("pattern").find_map(Value::as_str);
    let formatted = FORMATS
        .iter()
        .find(|(name, _)| demands.all("format").any(|format| format == name));
    // A usual string is a number, since many ids that are declared as strings are parsed as numbers.
    let counted = (choice + usize::from(is_usual)).to_string();
    match (formatted, pattern, choice) {
        (Some((_, sample)), None, 0) => Some((*sample).to_owned()),
        (Some((_, sample)), Some(_), 0) if is_usual => Some((*sample).to_owned()),
        (_, Some(pattern), _) if is_usual => {
            let longer = min.max(1) + choice / 2;
            matching(pattern, longer, max).or_else(|| Some(padded(counted, min)))
        }
        (_, Some(pattern), _) => matching(pattern, min, max),
        (_, None, 0) if !is_usual => Some(padded(String::new(), min)),
        (_, None, _) => Some(padded(counted, min)),
    }
}

/// A short match of `pattern`, of at least `min` characters.
fn matching(pattern: &str, min: usize, max: usize) -> Option<String> {
    let pattern = regex_syntax::parse(&strict(pattern)).ok()?;
    let shortest = pattern.properties().minimum_len();
    let shortest = shortest.filter(|&shortest| shortest <= max)?;
    let mut text = String::new();
    push_match(&pattern, &mut min.saturating_sub(shortest), &mut text);
    Some(padded(text, min))
}

/// The allowed number nearest to 0, or for a usual one to 1, then its neighbours.
pub(super) fn number(demands: &Demands<'_>, whole: bool, choice: usize, is_usual: bool) -> Value {
    let numbers = |keyword| demands.all(keyword).filter_map(Value::as_f64);
    let (above, below) = (
        numbers("exclusiveMinimum").reduce(f64::max),
        numbers("exclusiveMaximum").reduce(f64::min),
    );
    let min = numbers("minimum")
        .chain(above)
        .fold(f64::NEG_INFINITY, f64::max);
    let max = numbers("maximum")
        .chain(below)
        .fold(f64::INFINITY, f64::min);
    let step = numbers("multipleOf")
        .next()
        .filter(|step| !whole || step.fract() == 0.0)
        .unwrap_or(1.0);
    let nearest = (f64::from(u8::from(is_usual)).max(min).min(max) / step).round();
    let allowed =
        |number: &f64| (min..=max).contains(number) && ![above, below].contains(&Some(*number));
    let around = (0..=choice + 1)
        .flat_map(|distance| [nearest + distance as f64, nearest - 1.0 - distance as f64]);
    let found = around
        .map(|steps| steps * step)
        .filter(allowed)
        .take(choice + 1)
        .last();
    let number = found.unwrap_or(min.midpoint(max));
    if number == (number as i64) as f64 {
        Value::from(number as i64)
    } else {
        Value::from(number)
    }
}

fn padded(text: String, min: usize) -> String {
    let missing = min.saturating_sub(text.chars().count());
    text + &"a".repeat(missing)
}

/// Appends a shortest match, lengthened by up to `spare` characters where the pattern repeats.
fn push_match(pattern: &Hir, spare: &mut usize, text: &mut String) {
    let length = |pattern: &Hir| pattern.properties().minimum_len();
    match pattern.kind() {
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => {}
        HirKind::Literal(literal) => text.push_str(&String::from_utf8_lossy(&literal.0)),
        HirKind::Class(Class::Unicode(class)) => {
            let has = |character: &char| {
                class
                    .iter()
                    .any(|range| (range.start()..=range.end()).contains(character))
            };
            text.extend(
                ['a', 'A', '0']
                    .into_iter()
                    .find(has)
                    .or(class.iter().next().map(|range| range.start())),
            );
        }
        HirKind::Capture(capture) => push_match(&capture.sub, spare, text),
        HirKind::Concat(parts) => parts.iter().for_each(|part| push_match(part, spare, text)),
        HirKind::Alternation(branches) => {
            let shortest = branches
                .iter()
                .min_by_key(|branch| length(branch).unwrap_or(usize::MAX));
            shortest
                .into_iter()
                .for_each(|branch| push_match(branch, spare, text));
        }
        HirKind::Repetition(repetition) => {
            let Some(each) = length(&repetition.sub).filter(|&each| (1..=BUDGET).contains(&each))
            else {
                return;
            };
            let capacity = repetition
                .max
                .map_or(usize::MAX, |max| (max - repetition.min) as usize);
            let extra = spare.div_ceil(each).min(capacity);
            *spare = spare.saturating_sub(extra * each);
            (0..repetition.min as usize + extra)
                .for_each(|_| push_match(&repetition.sub, spare, text));
        }
    }
}
