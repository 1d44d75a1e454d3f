//! The `pattern` keyword, which is read as JavaScript reads `new RegExp(pattern)`.
//!
//! `regress`, a JavaScript engine, matches it on UTF-16 code units, with a limit on backtracking. The keys of
//! `patternProperties` and very long patterns go to the validator's own engine, once [`strict`] has rewritten the
//! lenient syntax that this engine rejects or reads in another way.

use regress::{BudgetedMatch, Regex};
use serde_json::Value;

use super::Holds;

/// Replaces `pattern` where the value is to be compiled as a [`Pattern`].
pub(super) const KEYWORD: &str = "hubspec:pattern";
/// A match may backtrack this often, and [`BACKTRACKS_PER_UNIT`] times more for each code unit of the text.
const BASE_BACKTRACKS: u64 = 1_000_000;
const BACKTRACKS_PER_UNIT: u64 = 16;
/// The longest pattern whose syntax is evaluated. The parser recurses on each `|`, and is quadratic in places.
const MAX_EVALUATED_BYTES: usize = 2048;

/// Why JavaScript would reject `pattern`, if it would. A pattern of over 2 KiB is taken to be valid.
pub fn pattern_error(pattern: &str) -> Option<String> {
    if pattern.len() > MAX_EVALUATED_BYTES {
        return None;
    }
    let error =
        regress::backends::try_parse(pattern.encode_utf16().map(u32::from), Default::default());
    error.err().map(|error| error.text.to_lowercase())
}

/// A compiled pattern.
pub(super) struct Pattern {
    regex: Regex,
    /// Whether it matches code points, as with the `u` flag.
    is_unicode: bool,
}

impl Pattern {
    /// A `source` with a property escape such as `\p{L}` gets the `u` flag, without which that is literal text.
    pub fn compile(source: &str) -> Result<Self, regress::Error> {
        let has_property = [r"\p{", r"\P{"]
            .iter()
            .any(|escape| source.contains(escape));
        if has_property && let Ok(regex) = Regex::with_flags(&strict(source), "u") {
            return Ok(Self {
                regex,
                is_unicode: true,
            });
        }
        let regex = Regex::from_unicode(source.encode_utf16().map(u32::from), "")?;
        Ok(Self {
            regex,
            is_unicode: false,
        })
    }

    /// `None` if the match exceeds the backtracking limit.
    pub fn is_match(&self, text: &str) -> Option<bool> {
        let units: Vec<_> = text.encode_utf16().collect();
        let budget = BASE_BACKTRACKS + BACKTRACKS_PER_UNIT * units.len() as u64;
        let result = match self.is_unicode {
            true => self.regex.find_from_utf16_budgeted(&units, 0, budget),
            false => self.regex.find_from_ucs2_budgeted(&units, 0, budget),
        };
        match result {
            BudgetedMatch::Match(_) => Some(true),
            BudgetedMatch::NoMatch => Some(false),
            BudgetedMatch::BudgetExhausted => None,
        }
    }
}

/// Moves each `pattern` in `schema` to [`KEYWORD`], and applies [`strict`] to the patterns that cannot move.
pub(super) fn rewrite_patterns(schema: &mut Value) {
    let keywords = match schema {
        Value::Array(schemas) => return schemas.iter_mut().for_each(rewrite_patterns),
        Value::Object(keywords) => keywords,
        _ => return,
    };
    let is_movable = |pattern: &Value| {
        pattern
            .as_str()
            .is_some_and(|source| source.len() <= MAX_EVALUATED_BYTES)
    };
    keywords.shift_remove(KEYWORD);
    if keywords.get("pattern").is_some_and(is_movable)
        && let Some(pattern) = keywords.shift_remove("pattern")
    {
        keywords.insert(KEYWORD.to_owned(), pattern);
    }
    for (keyword, value) in keywords {
        match (Holds::from_keyword(keyword), value) {
            (_, Value::String(pattern)) if keyword == "pattern" => *pattern = strict(pattern),
            (Holds::Schemas, value) => rewrite_patterns(value),
            (Holds::NamedSchemas, Value::Object(named)) => {
                named.values_mut().for_each(rewrite_patterns);
                if keyword == "patternProperties" {
                    let renamed = std::mem::take(named).into_iter();
                    named.extend(renamed.map(|(pattern, schema)| (strict(&pattern), schema)));
                }
            }
            _ => {}
        }
    }
}

/// `pattern` without the leniencies of ECMA-262's Annex B: `[\w-.]`, `\_`, a `{` that starts no count.
///
/// `\p{L}` keeps its Unicode meaning. Without the `u` flag it would be the text `p{L}`, which no author means.
pub(super) fn strict(pattern: &str) -> String {
    let mut reader = Reader {
        rest: pattern,
        has_named_groups: pattern.contains("(?<"),
    };
    let mut written = String::with_capacity(pattern.len());
    while let Some(next) = reader.next() {
        match next {
            '\\' => reader.escape(false).write(&mut written),
            '[' => reader.class(&mut written),
            '{' => match reader.count() {
                Some(count) => written.extend(["{", count]),
                None => written.push_str(r"\{"),
            },
            ']' | '}' => written.extend(['\\', next]),
            _ => written.push(next),
        }
    }
    written
}

struct Reader<'a> {
    rest: &'a str,
    has_named_groups: bool,
}

/// An escape, or one item of a class.
enum Atom<'a> {
    Character(char),
    /// An escape that means the same in the strict syntax, without its backslash.
    Escape(&'a str),
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.take(next.len_utf8());
        Some(next)
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    /// The rest of `{2}`, `{2,}` or `{2,5}`.
    fn count(&mut self) -> Option<&'a str> {
        let end = self
            .rest
            .find(|next: char| !next.is_ascii_digit() && next != ',')?;
        let is_count = self.rest[end..].starts_with('}')
            && self.rest.starts_with(|first: char| first.is_ascii_digit())
            && self.rest[..end].matches(',').count() <= 1;
        is_count.then(|| self.take(end + 1))
    }

    /// What follows a backslash.
    fn escape(&mut self, in_class: bool) -> Atom<'a> {
        let bytes = self.rest.as_bytes();
        let are_hex = |digits: Option<&[u8]>| {
            digits.is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit))
        };
        let property_end = || bytes.iter().take(64).position(|&byte| byte == b'}');
        let length = match bytes {
            [] => Some(0),
            [b'b', ..] if in_class => {
                self.take(1);
                return Atom::Character('\u{8}');
            }
            [first, ..] if b"dDsSwWfnrtv".contains(first) => Some(1),
            [b'b' | b'B' | b'1'..=b'9', ..] if !in_class => Some(1),
            [b'0'..=b'7', ..] => return self.octal(),
            [b'c', letter, ..] if letter.is_ascii_alphabetic() => Some(2),
            [b'c', ..] => return Atom::Character('\\'),
            [b'k', b'<', ..] if self.has_named_groups => Some(1),
            [b'p' | b'P', b'{', ..] => property_end().map(|end| end + 1),
            [b'x', ..] if are_hex(bytes.get(1..3)) => Some(3),
            [b'u', ..] if are_hex(bytes.get(1..5)) => Some(5),
            _ => None,
        };
        match length {
            Some(length) => Atom::Escape(self.take(length)),
            None => Atom::Character(self.next().unwrap_or('\\')),
        }
    }

    fn octal(&mut self) -> Atom<'a> {
        let code = |length| u8::from_str_radix(self.rest.get(..length)?, 8).ok();
        let longest = (1..=3)
            .rev()
            .find_map(|length| Some((length, code(length)?)));
        let (length, code) = longest.unwrap_or_default();
        self.take(length);
        Atom::Character(code.into())
    }

    /// What follows a `[`.
    fn class(&mut self, written: &mut String) {
        written.push('[');
        if self.rest.starts_with('^') {
            written.push_str(self.take(1));
        }
        while let Some(first) = self.class_item() {
            first.write_in_class(written);
            if self.rest.starts_with('-') && !self.rest.starts_with("-]") {
                self.take(1);
                let Some(last) = self.class_item() else { break };
                let is_range = !first.is_set() && !last.is_set();
                written.push_str(if is_range { "-" } else { r"\-" });
                last.write_in_class(written);
            }
        }
        written.extend(self.next());
    }

    fn class_item(&mut self) -> Option<Atom<'a>> {
        if self.rest.starts_with(']') {
            return None;
        }
        Some(match self.next()? {
            '\\' => self.escape(true),
            other => Atom::Character(other),
        })
    }
}

impl Atom<'_> {
    fn is_set(&self) -> bool {
        matches!(self, Self::Escape(text) if text.starts_with(['d', 'D', 's', 'S', 'w', 'W', 'p', 'P']))
    }

    fn write(&self, written: &mut String) {
        self.write_escaping(r"\^$.*+?()[]{}|", written);
    }

    fn write_in_class(&self, written: &mut String) {
        self.write_escaping(r"\^[]-", written);
    }

    fn write_escaping(&self, special: &str, written: &mut String) {
        match *self {
            Self::Character(character) if special.contains(character) => {
                written.extend(['\\', character]);
            }
            Self::Character(character) => written.push(character),
            Self::Escape(text) => written.extend([r"\", text]),
        }
    }
}
