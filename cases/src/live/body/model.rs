//! Parses a body once into objects, paths and values.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::ops::Range;

use serde_json::Value;

use super::keys;

/// What separates the values in a line of text.
const DELIMITERS: &str = "\"',;|{}[]<>()=";

#[derive(Default)]
pub(crate) struct Body {
    pub format: Format,
    /// The fields of one object are adjacent.
    pub fields: Vec<Field>,
    pub objects: Vec<Object>,
    /// The arrays and objects that have members, and are inside no array.
    pub containers: Vec<Container>,
    /// The structure without the values: each path with its type, each tag, or a table's header.
    pub shape: BTreeSet<u64>,
    /// Of a body that is not JSON: the text outside markup, and without a table's header.
    pub text: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Format {
    #[default]
    Empty,
    Json,
    /// XML or HTML.
    Markup,
    /// CSV, or another text with a header line.
    Table,
    Text,
}

/// A scalar, an empty array or object, or one value in a line of text.
pub(crate) struct Field {
    /// A hash of the keys that lead to it. Array indices are left out, so the order of rows does not count.
    pub path: u64,
    /// Empty in an array and in text.
    pub key: String,
    pub kind: ValueKind,
    /// A string without its quotes, and any other value as JSON.
    pub value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ValueKind {
    Null,
    Bool,
    Number,
    String,
    EmptyArray,
    EmptyObject,
}

/// The fields of one JSON object, the scalars of one array, or the values in one line of text.
pub(crate) struct Object {
    pub path: u64,
    pub fields: Range<usize>,
    /// How many arrays and objects hold it.
    pub depth: usize,
    /// The path of the array that holds it directly, if no other array is around that one.
    pub row_of: Option<u64>,
    pub is_in_array: bool,
}

pub(crate) struct Container {
    pub path: u64,
    pub is_array: bool,
    /// Whether it is an object, or an array of objects.
    pub has_objects: bool,
}

pub(crate) fn strip_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

pub(super) fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

pub(super) fn split_values(text: &str) -> impl Iterator<Item = &str> {
    let is_delimiter = |letter: char| letter.is_whitespace() || DELIMITERS.contains(letter);
    text.split(is_delimiter).filter(|value| !value.is_empty())
}

impl Body {
    /// Several JSON texts in a row count as JSON: a handler that runs on after a rejection writes two.
    pub fn parse(bytes: &[u8], content_type: &str) -> Self {
        let (bytes, mut body) = (strip_bom(bytes).trim_ascii(), Self::default());
        let roots: Result<Vec<Value>, _> = serde_json::Deserializer::from_slice(bytes)
            .into_iter()
            .collect();
        match roots {
            _ if bytes.is_empty() => {}
            Ok(roots) => {
                body.format = Format::Json;
                roots
                    .into_iter()
                    .for_each(|root| body.add_value(root, 0, 0, None, false));
            }
            Err(_) => body.add_text(&String::from_utf8_lossy(bytes), content_type),
        }
        body
    }

    pub fn get_fields(&self, object: &Object) -> &[Field] {
        &self.fields[object.fields.clone()]
    }

    /// The scalars at the top level of the JSON.
    pub fn get_top_fields(&self) -> &[Field] {
        let root = self.objects.first().filter(|_| self.format == Format::Json);
        root.map_or(&[], |root| self.get_fields(root))
    }

    /// The fields that are inside no array.
    pub fn list_outer_fields(&self) -> impl Iterator<Item = &Field> {
        let outer = self.objects.iter().filter(|object| !object.is_in_array);
        outer.flat_map(|object| self.get_fields(object))
    }

    /// Whether the top level of the JSON has an array or object with members under `key`.
    pub fn has_member(&self, key: &str) -> bool {
        let path = hash((0_u64, key));
        self.containers
            .iter()
            .any(|container| container.path == path)
    }

    /// Whether both are JSON with the same keys at the top level, whatever their values are.
    pub fn has_same_top_keys(&self, other: &Self) -> bool {
        let list_paths = |body: &Self| -> BTreeSet<_> {
            let members = body
                .objects
                .iter()
                .filter(|object| object.depth == 1)
                .map(|object| object.path);
            body.get_top_fields()
                .iter()
                .map(|field| field.path)
                .chain(members)
                .collect()
        };
        self.format == Format::Json
            && other.format == Format::Json
            && list_paths(self) == list_paths(other)
    }

    /// Whether the JSON has no array or object with members below its top level.
    pub fn is_flat(&self) -> bool {
        self.format == Format::Json && self.objects.len() == 1
    }

    /// Whether some object has a key such as `id`.
    pub fn has_primary_key(&self) -> bool {
        let is_set = |field: &Field| field.is_substantial() && keys::is_primary_key(&field.key);
        self.fields.iter().any(is_set)
    }

    /// Whether some object is more than the code and the messages of an error.
    pub fn holds_record(&self) -> bool {
        let is_record = |object: &Object| {
            let values = || {
                self.get_fields(object)
                    .iter()
                    .filter(|it| it.is_substantial())
            };
            let (is_id, min_count): (fn(&str) -> bool, _) = match object.depth {
                0 => (keys::is_primary_key, 4),
                _ => (keys::is_id_key, 3),
            };
            values().count() > 1 && values().any(|field| is_id(&field.key))
                || values().filter(|field| field.is_significant()).count() >= min_count
        };
        match self.format {
            Format::Json => self.objects.iter().any(is_record),
            Format::Table => !self.text.is_empty(),
            _ => self.text.lines().count() > 3,
        }
    }

    fn add_value(
        &mut self,
        value: Value,
        path: u64,
        depth: usize,
        row_of: Option<u64>,
        is_in_array: bool,
    ) {
        let (is_array, is_object) = (value.is_array(), value.is_object());
        let members: Vec<_> = match value {
            Value::Object(members) => members.into_iter().collect(),
            Value::Array(items) if !items.is_empty() => items
                .into_iter()
                .map(|item| (String::new(), item))
                .collect(),
            scalar => vec![(String::new(), scalar)],
        };
        if !is_in_array && (is_array || is_object) {
            let has_objects = is_object || members.iter().any(|(_, item)| item.is_object());
            self.containers.push(Container {
                path,
                is_array,
                has_objects,
            });
        }
        let (start, mut children) = (self.fields.len(), Vec::new());
        for (key, member) in members {
            let path = hash((path, &key));
            let (kind, value) = match member {
                Value::Null => (ValueKind::Null, "null".to_owned()),
                Value::Bool(flag) => (ValueKind::Bool, flag.to_string()),
                Value::Number(number) => (ValueKind::Number, number.to_string()),
                Value::String(text) => (ValueKind::String, text),
                Value::Array(items) if items.is_empty() => (ValueKind::EmptyArray, String::new()),
                Value::Object(members) if members.is_empty() => {
                    (ValueKind::EmptyObject, String::new())
                }
                child => {
                    children.push((path, child));
                    continue;
                }
            };
            self.shape.insert(path.wrapping_add(kind as u64));
            self.fields.push(Field {
                path,
                key,
                kind,
                value,
            });
        }
        let fields = start..self.fields.len();
        self.objects.push(Object {
            path,
            fields,
            depth,
            row_of,
            is_in_array,
        });
        let row_of = (is_array && !is_in_array).then_some(path);
        for (child_path, child) in children {
            self.add_value(
                child,
                child_path,
                depth + 1,
                row_of,
                is_in_array || is_array,
            );
        }
    }

    fn add_text(&mut self, text: &str, content_type: &str) {
        if text.starts_with('<') {
            self.add_markup(text);
            let text = std::mem::take(&mut self.text);
            text.lines().for_each(|line| self.add_line(line));
            self.text = text;
            return;
        }
        text.lines().for_each(|line| self.add_line(line));
        let (header, rows) = text.split_once('\n').unwrap_or((text, ""));
        let has_columns = |delimiter: char| {
            let count_columns = |line: &str| line.matches(delimiter).count();
            count_columns(header) > 0
                && rows
                    .lines()
                    .next()
                    .is_some_and(|row| count_columns(row) >= count_columns(header))
        };
        let is_table =
            content_type.contains("csv") || [',', '\t', ';', '|'].into_iter().any(has_columns);
        (self.format, self.text) =
            match is_table && !header.contains(|it: char| it.is_ascii_digit()) {
                true => {
                    self.shape.insert(hash(header.trim_end()));
                    (Format::Table, rows.to_owned())
                }
                false => (Format::Text, text.to_owned()),
            };
    }

    fn add_markup(&mut self, markup: &str) {
        self.format = Format::Markup;
        for piece in markup.split('<').skip(1) {
            let (tag, text) = match piece.strip_prefix("![CDATA[") {
                Some(data) => ("", data.split("]]>").next().unwrap_or_default()),
                None => piece.split_once('>').unwrap_or((piece, "")),
            };
            let name = tag.split_whitespace().next().unwrap_or_default();
            self.shape.insert(hash(name.trim_matches('/')));
            if !matches!(name, "script" | "style") && !text.trim().is_empty() {
                self.text.extend([text.trim(), "\n"]);
            }
        }
    }

    /// Lines with the same leading words and as many values are rows of one table, as in an SQL dump.
    fn add_line(&mut self, line: &str) {
        let values: Vec<_> = split_values(line).collect();
        let words = values
            .iter()
            .take(4)
            .take_while(|value| !value.contains(|it: char| it.is_ascii_digit()));
        let (path, start) = (
            hash((values.len(), words.collect::<Vec<_>>())),
            self.fields.len(),
        );
        self.fields
            .extend(values.into_iter().enumerate().map(|(column, value)| Field {
                path: hash((path, column)),
                key: String::new(),
                kind: match value.parse::<f64>() {
                    Ok(_) => ValueKind::Number,
                    Err(_) => ValueKind::String,
                },
                value: value.to_owned(),
            }));
        let fields = start..self.fields.len();
        self.objects.push(Object {
            path,
            fields,
            depth: 1,
            row_of: None,
            is_in_array: true,
        });
    }
}

impl Field {
    /// Whether the value is a string that is not empty, or a number that is not 0.
    pub fn is_substantial(&self) -> bool {
        match self.kind {
            ValueKind::String => !self.value.is_empty(),
            ValueKind::Number => self.value.parse() != Ok(0.0),
            _ => false,
        }
    }

    /// Whether two responses are unlikely to share the value by chance.
    pub fn is_significant(&self) -> bool {
        let is_long = match self.kind {
            ValueKind::String => self.value.len() >= 6,
            ValueKind::Number => self.value.bytes().filter(u8::is_ascii_digit).count() >= 4,
            _ => false,
        };
        is_long && !self.is_time()
    }

    pub fn is_time(&self) -> bool {
        keys::is_time(&self.value)
    }
}
