//! One renderer for each format. All of them write as they go, so a large report is never held twice.

mod badge;
mod html;
mod junit;
mod markdown;
mod markup;
mod plain;
mod sarif;
mod table;
mod terminal;
mod verification;

use std::io::{self, Write};

use crate::{Report, json};

/// A way to write a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Text with ANSI colours.
    Terminal {
        /// Adds every case and its evidence, and folds nothing.
        verbose: bool,
    },
    /// The report itself, which can be stored and opened again.
    Json,
    /// JUnit XML, for a CI system's view of tests.
    Junit,
    /// One web page that works offline.
    Html,
    /// Markdown, for a job summary or a pull request.
    Markdown,
    /// An SVG image of the verdict.
    Badge,
    /// SARIF 2.1.0, for code scanning.
    Sarif,
}

impl Report {
    /// Writes the report in one format.
    pub fn render(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Terminal { verbose } => terminal::render(self, verbose, out),
            Format::Json => json::render(self, out),
            Format::Junit => junit::render(self, out),
            Format::Html => html::render(self, out),
            Format::Markdown => markdown::render(self, out),
            Format::Badge => badge::render(self, out),
            Format::Sarif => sarif::render(self, out),
        }
    }
}
