//! What changed between two reads of a target's state.

use std::collections::{HashMap, HashSet};

use super::keys::{is_id_key, is_version_key};
use super::model::{Body, Field, Object, ValueKind, hash};

/// How many new objects are compared with each other.
const MAX_COMPARED_OBJECTS: usize = 64;

/// The paths whose values change with no write.
#[derive(Clone, Default)]
pub(crate) struct VolatilePaths(HashSet<u64>);

/// The difference between two versions of one body.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Difference {
    pub has_change: bool,
    /// Some list has more objects than before.
    pub has_new_record: bool,
    /// One list has two new objects that are equal apart from ids and times.
    pub has_duplicate: bool,
    /// A number changed by twice an argument, and none by that argument once.
    pub has_doubled_number: bool,
}

impl VolatilePaths {
    /// Adds the paths that differ between two reads with no write between them.
    pub fn learn(&mut self, before: &Body, after: &Body) {
        let mut balances = HashMap::<u64, u64>::new();
        for (body, sign) in [(before, 1), (after, u64::MAX)] {
            for field in &body.fields {
                let balance = balances.entry(field.path).or_default();
                *balance = balance.wrapping_add(hash(&field.value).wrapping_mul(sign));
            }
        }
        self.0.extend(
            balances
                .into_iter()
                .filter(|(_, balance)| *balance != 0)
                .map(|(path, _)| path),
        );
    }

    /// `arguments` are the values that the write sent. A date among them is data.
    pub fn diff(&self, before: &Body, after: &Body, arguments: &[String]) -> Difference {
        let counts = |field: &&Field| {
            !self.0.contains(&field.path)
                && !is_version_key(&field.key)
                && (!field.is_time() || arguments.contains(&field.value))
        };
        let digest = |body: &Body, object: &Object| {
            let fields = body.get_fields(object).iter().filter(counts);
            fields
                .map(|field| hash((field.path, &field.value)))
                .reduce(u64::wrapping_add)
        };
        let (mut unmatched, mut growth) =
            (HashMap::<u64, usize>::new(), HashMap::<u64, isize>::new());
        for object in &before.objects {
            if let Some(digest) = digest(before, object) {
                *unmatched.entry(digest).or_default() += 1;
                *growth.entry(object.path).or_default() -= 1;
            }
        }
        let mut new_objects = Vec::new();
        for object in &after.objects {
            let Some(digest) = digest(after, object) else {
                continue;
            };
            *growth.entry(object.path).or_default() += 1;
            match unmatched.get_mut(&digest).filter(|count| **count > 0) {
                Some(count) => *count -= 1,
                None => new_objects.push(object),
            }
        }
        let has_change = !new_objects.is_empty() || unmatched.values().any(|count| *count > 0);
        let list_rows = new_objects.iter().filter(|object| growth[&object.path] > 1);
        let rows: Vec<(_, Vec<_>)> = list_rows
            .take(MAX_COMPARED_OBJECTS)
            .map(|object| {
                (
                    object.path,
                    after.get_fields(object).iter().filter(counts).collect(),
                )
            })
            .collect();
        let has_twin = |(index, (path, row)): (usize, &(u64, Vec<&Field>))| {
            let mut earlier = rows[..index].iter().filter(|(other, _)| other == path);
            earlier.any(|(_, other)| is_equal_apart_from_ids(row, other, arguments))
        };
        Difference {
            has_change,
            has_new_record: growth.values().any(|count| *count > 0),
            has_duplicate: rows.iter().enumerate().any(has_twin),
            has_doubled_number: has_change
                && has_doubled_number(
                    [before, after].map(|body| sum_numbers(body.fields.iter().filter(counts))),
                    arguments,
                ),
        }
    }
}

/// A column with no name is an id if its values are consecutive numbers, or have digits and one length.
fn is_equal_apart_from_ids(one: &[&Field], other: &[&Field], arguments: &[String]) -> bool {
    let are_ids = |(one, other): &(&&Field, &&Field)| {
        let is_generated = match (one.value.parse::<i128>(), other.value.parse::<i128>()) {
            (Ok(one), Ok(other)) => one.abs_diff(other) == 1,
            _ => {
                one.value.len() == other.value.len()
                    && one.value.contains(|it: char| it.is_ascii_digit())
            }
        };
        let are_arguments = arguments.contains(&one.value) && arguments.contains(&other.value);
        (is_id_key(&one.key) || is_generated) && !are_arguments
    };
    let differing: Vec<_> = one
        .iter()
        .zip(other)
        .filter(|(one, other)| one.value != other.value)
        .collect();
    one.len() == other.len() && differing.len() <= 2 && differing.iter().all(are_ids)
}

/// For each path, how many numbers it has and their sum.
fn sum_numbers<'a>(fields: impl Iterator<Item = &'a Field>) -> HashMap<u64, (usize, f64)> {
    let mut sums = HashMap::<_, (usize, f64)>::new();
    for field in fields.filter(|field| field.kind != ValueKind::Bool && !is_id_key(&field.key)) {
        if let Ok(number) = field.value.parse::<f64>() {
            let (count, sum) = sums.entry(field.path).or_default();
            (*count, *sum) = (*count + 1, *sum + number);
        }
    }
    sums
}

fn has_doubled_number(
    [before, after]: [HashMap<u64, (usize, f64)>; 2],
    arguments: &[String],
) -> bool {
    let get_delta = |(path, (count, sum)): (&u64, &(usize, f64))| {
        let (old_count, old_sum) = before.get(path)?;
        (count == old_count).then_some((sum - old_sum).abs())
    };
    let deltas: Vec<_> = after.iter().filter_map(get_delta).collect();
    let numbers: Vec<_> = arguments
        .iter()
        .filter_map(|it| it.parse::<f64>().ok())
        .map(f64::abs)
        .filter(|it| *it > 0.0)
        .collect();
    let contains =
        |list: &[f64], number: f64| list.iter().any(|other| (other - number).abs() < 1e-6);
    numbers.iter().any(|it| {
        contains(&deltas, 2.0 * it) && !contains(&deltas, *it) && !contains(&numbers, 2.0 * it)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn diff(idle: &str, before: &str, after: &str) -> [bool; 4] {
        let [idle, before, after] =
            [idle, before, after].map(|text| Body::parse(text.as_bytes(), ""));
        let mut volatile = VolatilePaths::default();
        volatile.learn(&idle, &before);
        let found = volatile.diff(&before, &after, &["5".to_owned()]);
        [
            found.has_change,
            found.has_new_record,
            found.has_duplicate,
            found.has_doubled_number,
        ]
    }

    #[test]
    fn volatile_fields_times_versions_and_order_are_no_change() {
        assert_eq!(
            diff(
                r#"{"n":1,"a":"x"}"#,
                r#"{"n":2,"a":"x"}"#,
                r#"{"n":3,"a":"x"}"#
            ),
            [false; 4]
        );
        for (before, after) in [
            (
                r#"{"at":"2027-01-02 10:00:00","version":1,"a":1}"#,
                r#"{"at":"2027-01-02 10:00:09","version":2,"a":1}"#,
            ),
            (r#"[{"a":1},{"a":2}]"#, r#"[{"a":2},{"a":1}]"#),
            ("1|paid\n2|new", "2|new\n1|paid"),
        ] {
            assert_eq!(diff(before, before, after), [false; 4], "{after}");
        }
    }

    #[test]
    fn a_second_effect_is_a_duplicate_or_a_doubled_number() {
        for (before, after, expected) in [
            ("[]", r#"[{"id":7,"amount":5}]"#, [true, true, false, false]),
            (
                "[]",
                r#"[{"id":7,"amount":5},{"id":9,"amount":5}]"#,
                [true, true, true, false],
            ),
            (
                "[]",
                r#"[{"id":7,"side":"debit"},{"id":8,"side":"credit"}]"#,
                [true, true, false, false],
            ),
            ("", "7|1001|5\n8|1001|5", [true, true, true, false]),
            (
                r#"{"balance":100}"#,
                r#"{"balance":95}"#,
                [true, false, false, false],
            ),
            (
                r#"{"balance":"100.00"}"#,
                r#"{"balance":"90.00"}"#,
                [true, false, false, true],
            ),
            (
                r#"[{"n":1,"on":true},{"n":2,"on":false}]"#,
                r#"[{"n":1,"on":false},{"n":2,"on":true}]"#,
                [true, false, false, false],
            ),
        ] {
            assert_eq!(diff(before, before, after), expected, "{after}");
        }
    }
}
