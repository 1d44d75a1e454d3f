//! Draws the probe table within the width of a terminal.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::{BOLD, DIM, paint};
use crate::escape_control_characters;
use crate::view::{DisplayStatus, Grid};

const WIDTH: usize = 100;

/// The text of a grid's labels and cells, in full or shortened.
struct Layout {
    rows: Vec<String>,
    columns: Vec<String>,
    /// By row, then by column.
    cells: Vec<Vec<(String, DisplayStatus)>>,
    legend: Vec<String>,
}

/// Draws the fullest layout that fits. If none does, the columns go on in further blocks.
pub(super) fn render(grid: &Grid, out: &mut dyn Write) -> io::Result<()> {
    let mut layout = Layout::new(grid, false);
    if layout.width() > WIDTH {
        layout = Layout::new(grid, true);
    }
    if layout.width() > WIDTH {
        layout.number_columns();
    }
    writeln!(
        out,
        "\n{}",
        paint(BOLD, escape_control_characters(grid.title))
    )?;
    let mut start = 0;
    while start < layout.columns.len() {
        let end = layout.block_end(start);
        layout.draw(start..end, out)?;
        start = end;
    }
    let mut line = String::new();
    for item in &layout.legend {
        if !line.is_empty() && width(&line) + width(item) + 2 > WIDTH {
            writeln!(out, "{}", paint(DIM, std::mem::take(&mut line)))?;
        }
        line += &format!("  {item}");
    }
    if line.is_empty() {
        Ok(())
    } else {
        writeln!(out, "{}", paint(DIM, line))
    }
}

impl Layout {
    fn new(grid: &Grid, short: bool) -> Self {
        let values = if short { grid.values() } else { Vec::new() };
        let codes = codes(&values);
        let text = |row, column| {
            let Some(cell) = grid.cell(row, column) else {
                return (String::new(), DisplayStatus::Skip);
            };
            let code = values
                .iter()
                .position(|value| *value == cell.value)
                .map(|at| codes[at].clone());
            let display_status = cell.result.display_status();
            let flag = flag(display_status).map_or("", |(flag, _)| flag);
            (
                format!(
                    "{}{flag}",
                    code.unwrap_or_else(|| escape_control_characters(cell.value).into_owned())
                ),
                display_status,
            )
        };
        let cells: Vec<Vec<_>> = grid
            .rows
            .iter()
            .map(|row| {
                grid.columns
                    .iter()
                    .map(|column| text(row, column))
                    .collect()
            })
            .collect();
        let mut legend: Vec<_> = codes
            .iter()
            .zip(&values)
            .map(|(code, it)| format!("{code} = {}", escape_control_characters(it)))
            .collect();
        let flags: BTreeSet<_> = grid
            .cells()
            .filter_map(|it| flag(it.result.display_status()))
            .collect();
        legend.extend(
            flags
                .iter()
                .map(|(flag, meaning)| format!("{flag} = {meaning}")),
        );
        if grid.has_blanks() {
            legend.push("blank = no case".to_owned());
        }
        let labels = |labels: &[&str]| {
            labels
                .iter()
                .map(|label| escape_control_characters(label).into_owned())
                .collect()
        };
        Self {
            rows: labels(&grid.rows),
            columns: labels(&grid.columns),
            cells,
            legend,
        }
    }

    /// Heads the columns with numbers, which the rows of a square table explain, and else the legend.
    fn number_columns(&mut self) {
        let numbered = |labels: &[String], gap| -> Vec<_> {
            labels
                .iter()
                .zip(1..)
                .map(|(label, number)| format!("{number:2}{gap}{label}"))
                .collect()
        };
        match self.rows == self.columns {
            true => self.rows = numbered(&self.rows, " "),
            false => self.legend.extend(numbered(&self.columns, " = ")),
        }
        self.columns = (1..=self.columns.len())
            .map(|number| number.to_string())
            .collect();
    }

    fn label_width(&self) -> usize {
        self.rows.iter().map(|row| width(row)).max().unwrap_or(0) + 2
    }

    fn column_width(&self, column: usize) -> usize {
        self.cells
            .iter()
            .map(|row| width(&row[column].0))
            .fold(width(&self.columns[column]), usize::max)
            + 2
    }

    fn width(&self) -> usize {
        self.label_width()
            + (0..self.columns.len())
                .map(|column| self.column_width(column))
                .sum::<usize>()
    }

    fn block_end(&self, start: usize) -> usize {
        let mut used = self.label_width() + self.column_width(start);
        let overflows = |column: &usize| {
            used += self.column_width(*column);
            used > WIDTH
        };
        (start + 1..self.columns.len())
            .find(overflows)
            .unwrap_or(self.columns.len())
    }

    fn draw(&self, columns: std::ops::Range<usize>, out: &mut dyn Write) -> io::Result<()> {
        let widths: Vec<_> = columns
            .clone()
            .map(|column| self.column_width(column))
            .collect();
        let heading: Vec<_> = self
            .columns
            .iter()
            .map(|column| (column.clone(), DisplayStatus::Skip))
            .collect();
        let rows = self.rows.iter().map(String::as_str).zip(&self.cells);
        for (label, cells) in [("", &heading)].into_iter().chain(rows) {
            write!(out, "  {label}")?;
            let mut gap = self.label_width() - width(label);
            for ((text, display_status), column_width) in cells[columns.clone()].iter().zip(&widths)
            {
                if !text.is_empty() {
                    write!(
                        out,
                        "{}{}",
                        " ".repeat(std::mem::take(&mut gap)),
                        paint(display_status.style(), text)
                    )?;
                }
                gap += column_width - width(text);
            }
            writeln!(out)?;
        }
        Ok(())
    }
}

/// The sign that shows a cell's status where there is no colour, and what it means.
fn flag(display_status: DisplayStatus) -> Option<(&'static str, &'static str)> {
    match display_status {
        DisplayStatus::Fail | DisplayStatus::Warn | DisplayStatus::Known => {
            Some(("!", "not as the contract says"))
        }
        DisplayStatus::Error | DisplayStatus::Blocked | DisplayStatus::Unproven => {
            Some(("?", "no verdict"))
        }
        DisplayStatus::Partial | DisplayStatus::Pass | DisplayStatus::Skip => None,
    }
}

/// The first three letters of each value, or its number where those are taken.
fn codes(values: &[&str]) -> Vec<String> {
    let mut taken = HashSet::new();
    let code = |(value, number): (&&str, usize)| {
        let start: String = value
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .take(3)
            .collect();
        if taken.insert(start.clone()) {
            start
        } else {
            format!("#{number}")
        }
    };
    values.iter().zip(1..).map(code).collect()
}

fn width(text: &str) -> usize {
    text.width()
}
