//! Finds the values of the queries in the URLs that the user gave.

use std::ops::Range;

use percent_encoding::percent_decode_str;

use super::Origin;
use super::known::Known;
use crate::SecretFinder;
use crate::finder::DISTINCTIVE_BYTES;
use crate::identity;

#[derive(Default)]
pub(super) struct Queries {
    /// Each parameter as `?name=value` and `&name=value`. A short value is found only there, as in `v=2`.
    parameters: SecretFinder,
    /// The values that are long enough to be found anywhere.
    long_values: Known,
}

impl Queries {
    pub(super) fn new<'a>(urls: impl IntoIterator<Item = &'a str>) -> Self {
        let (mut parameters, mut long_values) = (Vec::new(), Vec::new());
        for url in urls {
            for parameter in identity::parameters(url) {
                let (text, value) = (&url[parameter.whole][1..], &url[parameter.value]);
                parameters.extend(['?', '&', '#'].map(|lead| ("", format!("{lead}{text}"))));
                long_values.extend([value.into(), percent_decode_str(value).decode_utf8_lossy()]);
            }
        }
        long_values.retain(|value| value.len() >= DISTINCTIVE_BYTES);
        Self {
            parameters: SecretFinder::new(parameters),
            long_values: Known::new(long_values.iter().map(AsRef::as_ref)),
        }
    }

    /// Adds the spans of `text` that hold a value.
    pub(super) fn find(&self, text: &[u8], origin: Origin, found: &mut Vec<Range<usize>>) {
        if matches!(origin, Origin::Name | Origin::Prose | Origin::Body) {
            self.long_values.find(text, origin, found);
        }
        let starts = self.parameters.possible_starts(text);
        for start in starts.filter(|&at| b"?&#".contains(&text[at])) {
            let matches = self.parameters.walk(text, start).filter(|(span, whole)| {
                !whole.is_empty() && !text.get(span.end).is_some_and(u8::is_ascii_alphanumeric)
            });
            if let Some((span, _)) = matches.last() {
                let equals = text[span.clone()].iter().position(|&byte| byte == b'=');
                found.push(span.start + equals.unwrap_or(0) + 1..span.end);
            }
        }
    }
}
