//! The terminal's tables: tools, checks, changes and assumptions.

use std::io;

use anstyle::Style;

use super::{BOLD, DIM, Terminal, paint};
use crate::render::table::{self, Cell};
use crate::render::verification;
use crate::view::{self, DisplayStatus, Limits, VerificationView};
use crate::{PlannedCall, Target, Tool, escape_control_characters};

const LISTED_CHANGES: usize = 50;

impl Terminal<'_> {
    /// The declarations of the tools. After a real run of a provider, the table of checks replaces them.
    pub(super) fn tools(&mut self, target: &Target) -> io::Result<()> {
        let has_checks = target.tools.iter().any(|it| it.verification.is_some());
        let is_dry_run = target.results.iter().any(|it| it.planned_call.is_some());
        if target.tools.is_empty() || has_checks && !is_dry_run && !self.verbose {
            return Ok(());
        }
        self.heading(&target.tools_heading())?;
        let mut rows = vec![Vec::from(Tool::HEADINGS.map(|it| Cell::new(it, DIM)))];
        for tool in &target.tools {
            let mut row = Vec::from(tool.cells().map(|it| Cell::new(&it, Style::new())));
            if target.leaves_unchecked(tool) {
                row.push(Cell::new("not checked", DisplayStatus::Warn.style()));
            }
            if let Some(reason) = tool.loss() {
                row.push(Cell::new(
                    &format!("lost: {reason}"),
                    DisplayStatus::Fail.style(),
                ));
            }
            rows.push(row);
        }
        self.write_lines(&table::format_rows(&rows))
    }

    /// The checks of the tools of all providers, and the next steps.
    pub(super) fn write_verification(&mut self) -> io::Result<()> {
        let targets = &self.report.targets;
        let limits = match self.verbose {
            true => Limits::NONE,
            false => Limits::SUMMARY,
        };
        let Some(view) = VerificationView::new(targets, limits) else {
            return Ok(());
        };
        self.heading("Tools")?;
        self.write_lines(&verification::format_table(
            &view,
            targets.len() > 1,
            DisplayStatus::style,
        ))?;
        if let Some(heading) = verification::get_steps_heading(&view) {
            self.heading(heading)?;
        }
        self.write_lines(&verification::format_steps(&view, DisplayStatus::style))
    }

    /// What a full run would call. The calls that take effect come last, and stand out.
    pub(super) fn planned_calls(&mut self, target: &Target) -> io::Result<()> {
        let list_calls = |kind| -> Vec<_> {
            let results = target.results.iter();
            results
                .filter(|result| result.planned_call == Some(kind))
                .collect()
        };
        for (heading, calls, style) in [
            (
                "A full run would call",
                list_calls(PlannedCall::Read),
                Style::new(),
            ),
            (
                "These calls would take effect",
                list_calls(PlannedCall::Write),
                DisplayStatus::Warn.style(),
            ),
        ] {
            if !calls.is_empty() {
                self.heading(heading)?;
            }
            for call in calls {
                writeln!(
                    self.out,
                    "  {}",
                    paint(style, escape_control_characters(&call.message))
                )?;
            }
        }
        Ok(())
    }

    pub(super) fn changes(&mut self) -> io::Result<()> {
        let report = self.report;
        if report.changes.is_none() {
            return Ok(());
        }
        let changes = report.list_changes();
        let heading = paint(BOLD, "Since the earlier report:");
        writeln!(
            self.out,
            "\n{heading} {}",
            view::format_shift_counts(&changes)
        )?;
        if let Some(earlier) = &report.earlier {
            writeln!(
                self.out,
                "  {}",
                paint(DIM, escape_control_characters(&earlier.description()))
            )?;
        }
        let max = if self.verbose {
            usize::MAX
        } else {
            LISTED_CHANGES
        };
        for alike in changes.chunk_by(|one, other| one.shift == other.shift) {
            for change in alike.iter().take(max) {
                let shift = paint(
                    change.shift.display_status().style(),
                    format!("{:7}", change.shift.to_string()),
                );
                let (id, target) = (
                    escape_control_characters(&change.format_subject()).into_owned(),
                    paint(DIM, escape_control_characters(change.target)),
                );
                writeln!(self.out, "  {shift} {id}  {}  {target}", change.transition)?;
            }
            if alike.len() > max {
                writeln!(
                    self.out,
                    "  and {} more; --verbose lists them",
                    alike.len() - max
                )?;
            }
        }
        Ok(())
    }

    pub(super) fn assumptions(&mut self) -> io::Result<()> {
        let assumptions = &self.report.assumptions;
        if !assumptions.is_empty() {
            self.heading("Assumptions relied on")?;
        }
        let rows = assumptions
            .iter()
            .map(|it| Vec::from([&it.name, &it.reading].map(|text| Cell::new(text, Style::new()))));
        self.write_lines(&table::format_rows(&rows.collect::<Vec<_>>()))
    }

    fn write_lines(&mut self, lines: &[String]) -> io::Result<()> {
        lines
            .iter()
            .try_for_each(|line| writeln!(self.out, "{line}"))
    }
}
