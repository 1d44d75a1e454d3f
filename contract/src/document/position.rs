//! Lines and columns.

use std::fmt;

use memchr::memchr2_iter;

/// A place in a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The line, from 1.
    pub line: u32,
    /// The column in characters, from 1.
    pub column: u32,
}

impl Position {
    /// The first character of a text.
    pub const START: Self = Self { line: 1, column: 1 };
}

impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "line {}, column {}", self.line, self.column)
    }
}

pub(super) fn from_offset(text: &str, offset: usize) -> Position {
    from_offsets(text, &[offset])[0]
}

/// The positions of byte offsets, in the order given.
pub(super) fn from_offsets(text: &str, offsets: &[usize]) -> Vec<Position> {
    let mut order: Vec<_> = (0..offsets.len()).collect();
    order.sort_by_key(|&index| offsets[index]);
    let mut positions = vec![Position::START; offsets.len()];
    let mut line_starts = memchr2_iter(b'\r', b'\n', text.as_bytes())
        .filter(|&at| !text[at..].starts_with("\r\n"))
        .map(|at| at + 1)
        .peekable();
    let (mut position, mut reached) = (Position::START, 0);
    for index in order {
        let offset = text.ceil_char_boundary(offsets[index]);
        while let Some(start) = line_starts.next_if(|&start| start <= offset) {
            (position.line, position.column, reached) = (position.line + 1, 1, start);
        }
        position.column += text[reached..offset].trim_end_matches('\r').chars().count() as u32;
        (positions[index], reached) = (position, offset);
    }
    positions
}
