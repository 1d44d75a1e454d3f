//! Makes a target's text harmless to whatever shows it.

use std::borrow::Cow;

/// `text` on one line, with each character that could steer a terminal or reorder the text spelled out.
///
/// ```
/// assert_eq!(hubspec_reports::escape_control_characters("a\u{1b}[2J\n"), r"a\u{1b}[2J\n");
/// ```
pub fn escape_control_characters(text: &str) -> Cow<'_, str> {
    spell_out(text, is_active)
}

/// Like [`escape_control_characters`], but line feeds and tabs stay.
pub fn escape_multiline_text(text: &str) -> Cow<'_, str> {
    spell_out(text, |character| {
        is_active(character) && !matches!(character, '\n' | '\t')
    })
}

/// Controls, marks of direction, line separators, and the two characters that XML forbids besides.
pub(crate) fn is_active(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
                | '\u{fffe}' | '\u{ffff}'
        )
}

fn spell_out(text: &str, picked: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&picked) {
        return text.into();
    }
    let mut format_argument = String::with_capacity(text.len());
    for character in text.chars() {
        match picked(character) {
            true => format_argument.extend(character.escape_default()),
            false => format_argument.push(character),
        }
    }
    format_argument.into()
}
