//! Gathers the results that have a cell in the probe table.

use std::collections::HashMap;

use crate::{CaseResult, Target};

pub(crate) struct Grid<'a> {
    pub title: &'a str,
    pub rows: Vec<&'a str>,
    pub columns: Vec<&'a str>,
    cells: HashMap<(&'a str, &'a str), Cell<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Cell<'a> {
    pub value: &'a str,
    pub result: &'a CaseResult,
}

/// A grid with more rows or columns than this is no probe table, and drawing it would take quadratic time.
const MAX_SIDE: usize = 128;

pub(crate) fn grids(target: &Target) -> Vec<Grid<'_>> {
    let mut grids = Vec::<Grid>::new();
    for (result, cell) in target
        .results
        .iter()
        .filter_map(|result| Some((result, result.grid.as_ref()?)))
    {
        if grids.len() < MAX_SIDE && grids.iter().all(|grid| grid.title != cell.table) {
            grids.push(Grid {
                title: &cell.table,
                rows: Vec::new(),
                columns: Vec::new(),
                cells: HashMap::new(),
            });
        }
        let Some(grid) = grids.iter_mut().find(|grid| grid.title == cell.table) else {
            continue;
        };
        for (labels, label) in [
            (&mut grid.rows, &*cell.row),
            (&mut grid.columns, &*cell.column),
        ] {
            if labels.len() < MAX_SIDE && !labels.contains(&label) {
                labels.push(label);
            }
        }
        // Where cases share a cell, a pass must not cover a failure.
        let new = Cell {
            value: &cell.value,
            result,
        };
        let shown = grid.cells.entry((&cell.row, &cell.column)).or_insert(new);
        if result.display_status() < shown.result.display_status() {
            *shown = new;
        }
    }
    grids
}

impl<'a> Grid<'a> {
    pub(crate) fn cell(&self, row: &'a str, column: &'a str) -> Option<Cell<'a>> {
        self.cells.get(&(row, column)).copied()
    }

    /// The cells, in reading order.
    pub(crate) fn cells(&self) -> impl Iterator<Item = Cell<'a>> {
        let row_cells = move |row| {
            self.columns
                .iter()
                .filter_map(move |column| self.cell(row, column))
        };
        self.rows.iter().copied().flat_map(row_cells)
    }

    /// Whether some pair of a row and a column has no case.
    pub(crate) fn has_blanks(&self) -> bool {
        self.cells().count() < self.rows.len() * self.columns.len()
    }

    /// The different values, in reading order.
    pub(crate) fn values(&self) -> Vec<&'a str> {
        let groups = super::group(self.cells(), |cell| cell.value);
        groups.into_iter().map(|(value, _)| value).collect()
    }
}
