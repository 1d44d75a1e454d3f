//! Tables of monospaced text, for the terminal and JUnit.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use crate::escape_control_characters;

/// A wider cell does not widen its column.
const MAX_COLUMN_WIDTH: usize = 40;

/// The text of a cell, with its control characters escaped.
pub(super) struct Cell {
    text: String,
    style: Style,
}

impl Cell {
    pub(super) fn new(text: &str, style: Style) -> Self {
        let text = escape_control_characters(text).into_owned();
        Self { text, style }
    }
}

/// One indented line for each of `rows`, with the columns aligned by display width.
pub(super) fn format_rows(rows: &[Vec<Cell>]) -> Vec<String> {
    let mut widths = Vec::<usize>::new();
    for row in rows {
        widths.resize(widths.len().max(row.len()), 0);
        // A row of one cell is a subheading, which spans the columns.
        for (width, cell) in widths.iter_mut().zip(row).filter(|_| row.len() > 1) {
            if cell.text.width() <= MAX_COLUMN_WIDTH {
                *width = cell.text.width().max(*width);
            }
        }
    }
    let format_row = |row: &Vec<Cell>| {
        let (mut line, mut padding) = (String::new(), 0);
        for (Cell { text, style }, width) in row.iter().zip(&widths) {
            line += &format!("{:padding$}  {style}{text}{style:#}", "");
            padding = width.saturating_sub(text.width());
        }
        line
    };
    rows.iter().map(format_row).collect()
}
