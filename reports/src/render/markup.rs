//! Puts text into XML, and into the HTML inside Markdown.

use std::fmt::{self, Write};

use crate::escape_multiline_text;

/// Shows its text with `<`, `>`, `&` and the given characters as character references, and active ones spelled out.
pub(super) struct Escaped<'a>(pub &'a str, pub &'static str);

pub(super) fn xml(text: &str) -> Escaped<'_> {
    Escaped(text, "\"")
}

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        escape_multiline_text(self.0)
            .chars()
            .try_for_each(|character| match character {
                '<' => f.write_str("&lt;"),
                '>' => f.write_str("&gt;"),
                '&' => f.write_str("&amp;"),
                _ if self.1.contains(character) => write!(f, "&#{};", u32::from(character)),
                _ => f.write_char(character),
            })
    }
}
