//! The subject's data, and how much of it another response holds.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use hubspec_reports::SecretFinder;

use super::keys::{is_id_key, is_primary_key, is_time};
use super::model::{Body, Field, Format, Object, ValueKind, split_values};

/// How many of the subject's values are also searched for inside text, escaped or encoded.
const MAX_SEARCHED_VALUES: usize = 256;
/// How many of them are looked for after the first is found. Each takes one more pass over the text.
const MAX_FOUND_VALUES: usize = 16;
/// A longer value counts only as a whole JSON string.
const MAX_SEARCHED_VALUE_BYTES: usize = 1024;
/// How many repeated records are measured, to find one that is mostly repeated.
const MAX_MEASURED_RECORDS: usize = 200;
/// The start of a result that is not JSON that is compared.
const MAX_TEXT_CHARS: usize = 64 * 1024;
/// A shared run of this many characters stands for a record, where the result is not JSON.
const RUN_CHARS: usize = 12;

/// Tells the values that are not the subject's own: those in the catalog, or in the response to an unknown route or object.
pub(crate) type IsPublic<'a> = Box<dyn Fn(&str) -> bool + Send + Sync + 'a>;

/// The stable values of the subject's result.
pub(crate) struct SubjectData<'a> {
    pub result: Arc<Body>,
    records: Vec<Record>,
    /// The first values of `records`, and their finder.
    searched_values: Vec<String>,
    finder: SecretFinder,
    /// The result's text, with a line break in place of each character that is not stable.
    stable_text: Vec<char>,
    is_public: IsPublic<'a>,
}

/// One object of the subject's result. The numbers are indices of its fields.
struct Record {
    object: usize,
    values: Vec<usize>,
    id: Option<usize>,
    names_subject: bool,
}

/// What a response has in common with the subject's result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Overlap {
    /// Two or more values of one object.
    pub repeats_record: bool,
    /// More than half of the values of a repeated object.
    pub repeats_most: bool,
    /// The id or most of a row of the subject's list, or of its only object.
    pub has_row: bool,
    /// The subject's result has stable values and none is shared, or it has a record and none is repeated.
    pub differs: bool,
}

/// A response to compare with the subject's data.
pub(crate) struct Candidate<'a> {
    pub body: &'a Body,
    /// The header values that the subject's result lacks.
    pub headers: &'a [u8],
    /// The body as it arrived.
    pub bytes: &'a [u8],
    /// The target, the headers and the body of its request, which a response may echo.
    pub sent: &'a str,
}

impl<'a> SubjectData<'a> {
    /// `repeat` is the result of the same call, sent later. `arguments` are its values, and `envelope` has the top-level
    /// fields that all reads share.
    pub fn new(
        result: Arc<Body>,
        repeat: &Body,
        subject: &str,
        arguments: &[String],
        envelope: &HashSet<(u64, String)>,
        is_public: IsPublic<'a>,
    ) -> Self {
        let repeated: HashSet<_> = repeat.fields.iter().map(|field| &*field.value).collect();
        let build_record = |(index, object): (usize, &Object)| {
            let is_envelope = |field: &Field| {
                object.depth == 0 && envelope.contains(&(field.path, field.value.clone()))
            };
            let is_own = |field: &Field| repeated.contains(&*field.value) && !is_envelope(field);
            let is_value = |index: &usize| {
                result.fields[*index].is_significant() && is_own(&result.fields[*index])
            };
            let id = find_id(&result, object)
                .filter(|id| result.fields[*id].value != subject && is_own(&result.fields[*id]));
            Record {
                object: index,
                values: object.fields.clone().filter(is_value).collect(),
                id,
                names_subject: !subject.is_empty()
                    && result
                        .get_fields(object)
                        .iter()
                        .any(|field| field.value == subject),
            }
        };
        let objects = result
            .objects
            .iter()
            .enumerate()
            .filter(|_| result.format == Format::Json);
        let records: Vec<_> = objects
            .map(build_record)
            .filter(|it| !it.values.is_empty() || it.id.is_some())
            .collect();
        let values = records
            .iter()
            .flat_map(|it| &it.values)
            .map(|index| &result.fields[*index].value);
        let short_values = values.filter(|value| value.len() <= MAX_SEARCHED_VALUE_BYTES);
        let searched_values: Vec<_> = short_values.take(MAX_SEARCHED_VALUES).cloned().collect();
        let echoed = arguments.iter().map(String::as_str).chain([subject]);
        Self {
            stable_text: mask_unstable_text(&result.text, &repeat.text, echoed),
            finder: SecretFinder::new(searched_values.iter().map(|value| ("", value))),
            searched_values,
            records,
            result,
            is_public,
        }
    }

    pub fn measure_overlap(&self, candidate: &Candidate<'_>) -> Overlap {
        let cache = RefCell::new(HashMap::new());
        let counts = |value: &str| {
            let mut cache = cache.borrow_mut();
            let entry = cache.entry(value.to_owned());
            *entry.or_insert_with(|| !candidate.sent.contains(value) && !(self.is_public)(value))
        };
        match self.result.format {
            Format::Json => self.measure_records(candidate, &counts),
            _ => self.measure_runs(candidate, &counts),
        }
    }

    /// Whether `body` has an empty or absent payload where the subject's result has data, or 0 for its count.
    pub fn is_emptied_in(&self, body: &Body) -> bool {
        let result = &*self.result;
        if result.format != Format::Json {
            let lacks_tags = result.format == Format::Markup
                && body.format == Format::Markup
                && !result.shape.is_subset(&body.shape);
            let is_header = result.format == Format::Table
                && body.objects.len() == 1
                && !body.text.contains(|it: char| it.is_ascii_digit());
            return !result.text.is_empty()
                && (body.text.is_empty() && body.format != Format::Json
                    || lacks_tags
                    || is_header);
        }
        if !body.text.is_empty() {
            return false;
        }
        let filled: HashSet<_> = body
            .containers
            .iter()
            .filter(|it| it.has_objects)
            .map(|it| it.path)
            .collect();
        let lacks_payload = result
            .containers
            .iter()
            .any(|it| it.has_objects && !filled.contains(&it.path));
        let blank: HashSet<_> = body
            .list_outer_fields()
            .filter(|it| !it.is_substantial() && it.kind != ValueKind::Bool)
            .map(|it| it.path)
            .collect();
        let has_blank = result
            .list_outer_fields()
            .any(|it| it.is_substantial() && blank.contains(&it.path));
        let has_amount = body
            .fields
            .iter()
            .any(|it| it.kind == ValueKind::Number && it.is_significant());
        (lacks_payload || has_blank && !has_amount) && !body.has_primary_key()
    }

    /// Whether `body` has rows in an array that the subject's result has too. With `needs_id`, only rows with an id count.
    pub fn has_rows_in_array(&self, body: &Body, needs_id: bool) -> bool {
        let result = &*self.result;
        if body.format == Format::Table {
            return !body.text.is_empty() && (result.shape == body.shape);
        }
        let mut arrays: HashSet<_> = result
            .containers
            .iter()
            .filter(|it| it.is_array && it.has_objects)
            .map(|it| it.path)
            .collect();
        let mut needs_id = needs_id;
        // An empty array beside the subject's data, or beside another one, may be a list of errors.
        if !result.holds_record() && arrays.is_empty() {
            let empty = result
                .list_outer_fields()
                .filter(|it| it.kind == ValueKind::EmptyArray);
            arrays.extend(empty.map(|it| if it.key.is_empty() { 0 } else { it.path }));
            needs_id |= arrays.len() > 1;
        }
        let is_row = |object: &Object| {
            object.row_of.is_some_and(|array| arrays.contains(&array))
                && (!needs_id || find_id(body, object).is_some())
        };
        body.objects.iter().any(is_row)
    }

    fn measure_records(&self, candidate: &Candidate<'_>, counts: &dyn Fn(&str) -> bool) -> Overlap {
        let (fields, index) = (&self.result.fields, ValueIndex::new(candidate.body));
        let embedded = self.find_embedded_values(candidate);
        let has_rows = self
            .result
            .objects
            .iter()
            .any(|object| object.row_of.is_some());
        let (mut overlap, mut shares_value, mut measured_count) = (Overlap::default(), false, 0);
        for record in &self.records {
            let (object, id) = (
                &self.result.objects[record.object],
                record.id.map(|id| &fields[id]),
            );
            let values = || record.values.iter().map(|index| &*fields[*index].value);
            let is_shared = |value: &&str| {
                (index.holds(value, id) || embedded.contains(value)) && counts(value)
            };
            let shared_count = values().filter(is_shared).collect::<HashSet<_>>().len();
            let is_row = !has_rows || object.row_of.is_some();
            let has_id = id.is_some_and(|id| {
                index.ids.contains(&(&*id.key, &*id.value)) && !is_echo(candidate.sent, &id.value)
            });
            // A row of short values is shared too, if it is there whole.
            let is_first_row = is_row && has_id && !overlap.has_row;
            shares_value |= shared_count > 0
                || is_first_row && holds_copy(candidate.body, self.result.get_fields(object));
            overlap.has_row |= is_row && has_id;
            if shared_count == 0
                || shared_count == 1 && !record.names_subject
                || measured_count == MAX_MEASURED_RECORDS
            {
                overlap.repeats_record |= shared_count > 1;
                continue;
            }
            measured_count += 1;
            // A short id of the subject is the second value only in a whole copy of the object.
            if shared_count > 1 || holds_copy(candidate.body, self.result.get_fields(object)) {
                let value_count = values()
                    .filter(|value| counts(value))
                    .collect::<HashSet<_>>()
                    .len();
                let is_most = shared_count * 2 > value_count;
                overlap.repeats_record = true;
                overlap.repeats_most |= is_most;
                overlap.has_row |= is_row && is_most;
            }
        }
        let has_record_of = |min_count| {
            let mut records = self
                .records
                .iter()
                .filter(|it| it.values.len() >= min_count)
                .take(MAX_MEASURED_RECORDS);
            records.any(|it| {
                it.values
                    .iter()
                    .filter(|index| counts(&fields[**index].value))
                    .take(min_count)
                    .count()
                    == min_count
            })
        };
        let has_id_and_value = shares_value && overlap.has_row;
        overlap.differs = !shares_value && has_record_of(1)
            || !overlap.repeats_record && !has_id_and_value && has_record_of(2);
        overlap
    }

    /// The values that the candidate holds in a header, in text, or inside a longer string.
    fn find_embedded_values(&self, candidate: &Candidate<'_>) -> HashSet<&str> {
        let (body, mut text) = (candidate.body, candidate.headers.to_vec());
        if body.format == Format::Json {
            let without_id = body
                .objects
                .iter()
                .filter(|object| find_id(body, object).is_none());
            for field in without_id
                .flat_map(|object| body.get_fields(object))
                .take(MAX_TEXT_CHARS / 16)
            {
                text.extend([b"\n", field.value.as_bytes()].concat());
            }
        } else {
            text.extend([b"\n", candidate.bytes].concat());
        }
        let mut found = HashSet::new();
        let mut remaining: Vec<_> = self.searched_values.iter().map(String::as_str).collect();
        let mut next = self.finder.find(&text).map(|it| remaining[it.index]);
        while let Some(value) = next.filter(|_| found.len() < MAX_FOUND_VALUES) {
            found.insert(value);
            remaining.retain(|other| *other != value);
            let finder = SecretFinder::new(remaining.iter().map(|value| ("", value)));
            next = finder.find(&text).map(|it| remaining[it.index]);
        }
        found
    }

    fn measure_runs(&self, candidate: &Candidate<'_>, counts: &dyn Fn(&str) -> bool) -> Overlap {
        let body = candidate.body;
        let strings = body
            .fields
            .iter()
            .filter(|_| body.format == Format::Json)
            .map(|field| &*field.value);
        let headers = String::from_utf8_lossy(candidate.headers);
        let parts = [&*headers, &body.text].into_iter().chain(strings);
        let text: Vec<_> = parts
            .flat_map(|part| part.chars().chain(['\n']))
            .take(16 * MAX_TEXT_CHARS)
            .collect();
        let list_runs = |text: &[char]| -> Vec<String> {
            let runs = text
                .split(|letter| *letter == '\n')
                .filter(|run| run.len() >= RUN_CHARS);
            runs.map(String::from_iter)
                .filter(|run| counts(run.trim()))
                .take(MAX_MEASURED_RECORDS)
                .collect()
        };
        let (own, shared) = (
            list_runs(&self.stable_text),
            list_runs(&keep_shared_runs(&self.stable_text, &text)),
        );
        // One sentence with no number in it may be a constant, such as the message for an empty list.
        let repeats_record = shared.len() > 1
            || shared
                .iter()
                .any(|run| run.contains(|it: char| it.is_ascii_digit()));
        let repeats_most = repeats_record && shared.concat().len() * 2 > own.concat().len();
        Overlap {
            repeats_record,
            repeats_most,
            has_row: repeats_most,
            differs: !own.is_empty() && shared.is_empty(),
        }
    }
}

/// The values of a response, each with the id of the object that holds it.
#[derive(Default)]
struct ValueIndex<'a> {
    /// For each value, the key of its object's id. `None` where some object with that value has no id.
    id_keys: HashMap<&'a str, Option<&'a str>>,
    values_with_id: HashSet<(&'a str, &'a str)>,
    ids: HashSet<(&'a str, &'a str)>,
}

impl<'a> ValueIndex<'a> {
    fn new(body: &'a Body) -> Self {
        let mut index = Self::default();
        for object in body.objects.iter().filter(|_| body.format == Format::Json) {
            let id =
                find_id(body, object).map(|id| (&*body.fields[id].key, &*body.fields[id].value));
            index.ids.extend(id);
            for field in body
                .get_fields(object)
                .iter()
                .filter(|field| field.value.len() >= 4)
            {
                let id_key = id.map(|(key, _)| key);
                let known_key = index.id_keys.entry(&field.value).or_insert(id_key);
                *known_key = known_key.filter(|key| Some(*key) == id_key);
                index
                    .values_with_id
                    .extend(id.map(|(_, id)| (&*field.value, id)));
            }
        }
        index
    }

    /// Whether `value` is in some object that has no other id than `id`.
    fn holds(&self, value: &str, id: Option<&Field>) -> bool {
        match (self.id_keys.get(value), id) {
            (None, _) => false,
            (Some(Some(key)), Some(id)) if *key == id.key => {
                self.values_with_id.contains(&(value, &*id.value))
            }
            _ => true,
        }
    }
}

/// The index of the field that identifies `object`.
fn find_id(body: &Body, object: &Object) -> Option<usize> {
    let find_key = |is_id: fn(&str) -> bool| {
        object
            .fields
            .clone()
            .find(|index| is_id(&body.fields[*index].key) && body.fields[*index].is_substantial())
    };
    find_key(is_primary_key).or_else(|| find_key(is_id_key))
}

fn is_echo(sent: &str, value: &str) -> bool {
    sent.split(['\n', '/', '?', '&', '=', '"', ':', ',', '}', ' '])
        .any(|part| part == value)
}

fn holds_copy(body: &Body, fields: &[Field]) -> bool {
    let has_field = |object: &Object, field: &Field| {
        body.get_fields(object)
            .iter()
            .take(MAX_SEARCHED_VALUES)
            .any(|it| it.key == field.key && it.value == field.value)
    };
    let mut objects = body.objects.iter().take(MAX_MEASURED_RECORDS);
    objects.any(|object| fields.iter().all(|field| has_field(object, field)))
}

/// `text` with line breaks in place of its times, the `echoed` values, and all that `repeat` lacks.
fn mask_unstable_text<'v>(
    text: &str,
    repeat: &str,
    echoed: impl Iterator<Item = &'v str>,
) -> Vec<char> {
    let mut masked: String = text.chars().take(MAX_TEXT_CHARS).collect();
    let times: HashSet<_> = split_values(&masked)
        .filter(|value| is_time(value))
        .map(str::to_owned)
        .take(MAX_SEARCHED_VALUES)
        .collect();
    for value in echoed
        .filter(|value| value.len() >= 3)
        .map(str::to_owned)
        .chain(times)
    {
        masked = masked.replace(&value, "\n");
    }
    let repeat: Vec<_> = repeat.chars().take(2 * MAX_TEXT_CHARS).collect();
    keep_shared_runs(&Vec::from_iter(masked.chars()), &repeat)
}

/// `text` with line breaks in place of each character that is in no run that `other` has too.
fn keep_shared_runs(text: &[char], other: &[char]) -> Vec<char> {
    let runs: HashSet<_> = other.windows(RUN_CHARS).collect();
    let mut kept = vec!['\n'; text.len()];
    for (start, run) in text.windows(RUN_CHARS).enumerate() {
        if !run.contains(&'\n') && runs.contains(run) {
            kept[start..start + RUN_CHARS].copy_from_slice(run);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    const ORDER: &str =
        r#"{"id":"1001","customer":"Ann Lee-Smith","address":"12 Long Street","status":"shipped"}"#;

    fn measure(result: &str, response: &str) -> Overlap {
        let [result, body] =
            [result, response].map(|text| Arc::new(Body::parse(text.as_bytes(), "")));
        let is_public = Box::new(|value: &str| value == "Tea House Ltd");
        let data = SubjectData::new(
            result.clone(),
            &result,
            "u_42",
            &[],
            &HashSet::new(),
            is_public,
        );
        data.measure_overlap(&Candidate {
            body: &body,
            headers: &[],
            bytes: response.as_bytes(),
            sent: "/orders/1001",
        })
    }

    #[test]
    fn a_record_is_repeated_by_two_of_its_values() {
        let twice = format!(r#"{{"error":"no"}}{ORDER}"#);
        let owned = r#"{"customer":"u_42","note":"private-note"}"#;
        for (result, response, expected) in [
            (ORDER, ORDER, true),
            (ORDER, &twice, true),
            (
                ORDER,
                r#"{"debug":{"a":"Ann Lee-Smith","b":"12 Long Street"}}"#,
                true,
            ),
            (ORDER, "<p>Ann Lee-Smith, 12%20Long%20Street</p>", true),
            (
                ORDER,
                r#"{"error":"bad signature for Ann Lee-Smith"}"#,
                false,
            ),
            (
                ORDER,
                r#"{"id":"2001","address":"12 Long Street","status":"shipped"}"#,
                false,
            ),
            (
                r#"{"shop":"Tea House Ltd","name":"Ann Lee"}"#,
                r#"{"shop":"Tea House Ltd","name":"Ann Lee"}"#,
                false,
            ),
            (
                r#"{"at":"2027-01-02T10:00:00Z","name":"Ann Lee"}"#,
                "Ann Lee 2027-01-02T10:00:00Z",
                false,
            ),
            (owned, owned, true),
            (
                owned,
                r#"{"error":"u_42 may not read private-note"}"#,
                false,
            ),
            (
                "<a><b>Ann Lee, 12 Long Street</b></a>",
                "Ann Lee, 12 Long Street",
                true,
            ),
            (
                "id,customer,total\n7,Ann Lee-Smith,5",
                "id,customer,total",
                false,
            ),
            ("No orders were found", "No orders were found", false),
        ] {
            assert_eq!(
                measure(result, response).repeats_record,
                expected,
                "{response}"
            );
        }
    }

    #[test]
    fn a_result_differs_only_where_the_subject_has_data_to_differ_from() {
        for (result, response, expected) in [
            (
                ORDER,
                r#"{"id":"2001","customer":"Bob Ray-Jones","status":"shipped"}"#,
                true,
            ),
            (r#"{"name":"Ann Lee"}"#, r#"{"name":"Bob Ray"}"#, true),
            (r#"{"name":"Ann Lee"}"#, r#"{"name":"Ann Lee"}"#, false),
            (r#"{"balance":12}"#, r#"{"balance":15}"#, false),
            ("[]", ORDER, false),
            (
                r#"[{"id":7,"a":"Ann Lee","b":"Long Street"}]"#,
                r#"[{"id":7,"a":"Ann Lee"}]"#,
                false,
            ),
        ] {
            assert_eq!(
                measure(result, response).differs,
                expected,
                "{result} {response}"
            );
        }
    }
}
