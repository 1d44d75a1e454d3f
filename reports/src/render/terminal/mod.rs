//! The report for a terminal. The caller strips the colours where they are disabled.

mod grid;
mod tables;

use std::collections::HashMap;
use std::fmt::Display;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use super::plain::{self, Line};
use crate::view::{self, DisplayStatus, Finding};
use crate::{CaseResult, Kind, Report, Target, escape_control_characters};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

/// The column of the level in the first line of a failure.
const LEVEL_COLUMN: usize = 72;
/// How many like failures are listed under the first. Findings in files are a to-do list, so more of those are.
const LISTED_ALIKE: usize = 4;
const LISTED_FINDINGS: usize = 50;
/// How many defects of one rule are shown in full.
const MAX_DISPLAYED_DEFECTS: usize = 10;
/// Above this many targets, one that passed gets a single line.
const DETAILED_TARGETS: usize = 3;

struct Terminal<'a> {
    report: &'a Report,
    verbose: bool,
    /// Whether the run passed against a baseline. Nobody reads such a log, so it is kept to a few lines.
    is_passed_gate: bool,
    out: &'a mut dyn Write,
}

pub(super) fn render(report: &Report, verbose: bool, out: &mut dyn Write) -> io::Result<()> {
    let headline = paint(
        report.display_status().style().bold(),
        escape_control_characters(&report.headline()),
    );
    writeln!(out, "{headline}")?;
    let mut terminal = Terminal {
        report,
        verbose,
        is_passed_gate: report.passed && report.baseline.is_some() && !verbose,
        out,
    };
    terminal.targets()?;
    terminal.stale_entries()?;
    terminal.changes()?;
    if !terminal.is_passed_gate {
        terminal.assumptions()?;
        terminal.write_verification()?;
    }
    // A long report has scrolled its first line away, so the verdict comes again, after what limits it.
    writeln!(
        terminal.out,
        "\n{}",
        paint(DIM, escape_control_characters(&report.settings()))
    )?;
    for note in report.notes() {
        writeln!(
            terminal.out,
            "{} {}",
            paint(DisplayStatus::Warn.style().bold(), "Note:"),
            escape_control_characters(&note)
        )?;
    }
    writeln!(out, "{headline}")
}

fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

impl DisplayStatus {
    fn style(self) -> Style {
        match self {
            Self::Error => AnsiColor::Magenta.on_default(),
            Self::Fail | Self::Blocked => AnsiColor::Red.on_default(),
            Self::Warn | Self::Known | Self::Unproven | Self::Partial => {
                AnsiColor::Yellow.on_default()
            }
            Self::Pass => AnsiColor::Green.on_default(),
            Self::Skip => DIM,
        }
    }

    fn painted(self) -> String {
        paint(self.style().bold(), self.label())
    }
}

impl Terminal<'_> {
    fn targets(&mut self) -> io::Result<()> {
        let (brief, detailed): (Vec<_>, Vec<_>) = self.report.targets.iter().partition(|target| {
            let is_clean = target
                .results
                .iter()
                .all(|it| target.get_display_status(it) >= DisplayStatus::Pass);
            self.is_fleet()
                && target.kind != Kind::Lint
                && is_clean
                && target.results.iter().all(|it| it.planned_call.is_none())
        });
        if !brief.is_empty() {
            writeln!(self.out)?;
        }
        brief.into_iter().try_for_each(|it| self.title(it))?;
        detailed.into_iter().try_for_each(|it| self.target(it))
    }

    fn is_fleet(&self) -> bool {
        self.report.targets.len() > DETAILED_TARGETS && !self.verbose
    }

    fn title(&mut self, target: &Target) -> io::Result<()> {
        let display_status = self.report.get_display_status(target).painted();
        let (title, counts) = (
            paint(BOLD, escape_control_characters(&target.title())),
            paint(DIM, target.counts()),
        );
        writeln!(
            self.out,
            "{display_status} {} {title}  {counts}",
            target.kind
        )
    }

    fn target(&mut self, target: &Target) -> io::Result<()> {
        writeln!(self.out)?;
        self.title(target)?;
        if self.is_passed_gate {
            return [
                DisplayStatus::Known,
                DisplayStatus::Warn,
                DisplayStatus::Unproven,
            ]
            .into_iter()
            .try_for_each(|display_status| self.tally(target, display_status));
        }
        self.facts(target)?;
        if !self.verbose {
            self.tally(target, DisplayStatus::Known)?;
        }
        for grid in view::grids(target) {
            grid::render(&grid, self.out)?;
        }
        if !self.is_fleet() || target.kind == Kind::Lint {
            self.tools(target)?;
        }
        self.planned_calls(target)?;
        if self.verbose {
            return self.every_result(target);
        }
        if !self.is_fleet() {
            self.skips(target)?;
        }
        self.findings(target)
    }

    /// One line for the results that have `display_status`.
    fn tally(&mut self, target: &Target, display_status: DisplayStatus) -> io::Result<()> {
        let results = target.results.iter();
        let marked: Vec<_> = results
            .filter(|it| target.get_display_status(it) == display_status)
            .collect();
        if marked.is_empty() {
            return Ok(());
        }
        let text = format!("{}; --verbose shows them", Finding::tally(&marked));
        self.lines(plain::labelled(display_status.name(), &text))
    }

    fn facts(&mut self, target: &Target) -> io::Result<()> {
        let mut lines = Vec::new();
        if let Some(probe) = &target.probe {
            let (policy, effect) = (escape_control_characters(&probe.policy), probe.effect());
            let status = paint(
                probe.display_status().style(),
                escape_control_characters(&probe.status),
            );
            lines.push(Line {
                label: "policy",
                text: format!("{policy}, observed {status}: {effect}"),
            });
        }
        for profile in &target.profiles {
            let standing = paint(
                profile.display_status().style(),
                profile.description(target.kind),
            );
            lines.push(Line {
                label: "profile",
                text: format!("{}: {standing}", escape_control_characters(&profile.name)),
            });
        }
        lines.extend(plain::labelled(
            "coverage",
            &target.format_coverage().unwrap_or_default(),
        ));
        lines.extend(plain::labelled("narrowed", &target.narrowed_by.join(", ")));
        lines.extend(plain::labelled("lacks", &target.uncovered.join(", ")));
        self.lines(lines)
    }

    fn findings(&mut self, target: &Target) -> io::Result<()> {
        let (mut shown, mut left_out) = (HashMap::new(), Vec::new());
        for finding in view::findings(target)
            .into_iter()
            .chain(view::unproven(target))
        {
            let lead = finding.lead;
            if lead.display_status() == DisplayStatus::Known {
                continue;
            }
            let (max, listed) = match lead.location {
                Some(_) => (usize::MAX, LISTED_FINDINGS),
                None => (MAX_DISPLAYED_DEFECTS, LISTED_ALIKE),
            };
            let of_rule = shown
                .entry((&lead.rule, lead.display_status()))
                .or_insert(0);
            *of_rule += 1;
            match *of_rule <= max {
                true => self.block(lead, plain::finding(&finding, listed))?,
                false => left_out.extend(finding.results()),
            }
        }
        if !left_out.is_empty() {
            let tally = Finding::tally(&left_out);
            writeln!(
                self.out,
                "\nNot shown: {}. --verbose shows them.",
                escape_control_characters(&tally)
            )?;
        }
        Ok(())
    }

    fn skips(&mut self, target: &Target) -> io::Result<()> {
        let mut skips = view::skipped(target);
        skips.retain(|skip| skip.lead.planned_call.is_none());
        if !skips.is_empty() {
            self.heading("Skipped")?;
        }
        for skip in skips {
            let cases = Finding::tally(&skip.results().collect::<Vec<_>>());
            let (reason, cases) = (
                escape_control_characters(&skip.lead.message),
                paint(DIM, escape_control_characters(&cases)),
            );
            writeln!(self.out, "  {reason}\n    {cases}")?;
        }
        Ok(())
    }

    fn every_result(&mut self, target: &Target) -> io::Result<()> {
        writeln!(self.out)?;
        for result in target
            .results
            .iter()
            .filter(|it| it.display_status() >= DisplayStatus::Unproven)
        {
            let (id, message) = (
                escape_control_characters(&result.id),
                paint(DIM, escape_control_characters(&result.message)),
            );
            writeln!(
                self.out,
                "{} {id}  {message}",
                target.get_display_status(result).painted()
            )?;
        }
        for result in view::findings(target).iter().flat_map(Finding::results) {
            let mut lines = plain::result(result);
            lines.extend(plain::evidence(&result.evidence));
            self.block(result, lines)?;
        }
        Ok(())
    }

    fn stale_entries(&mut self) -> io::Result<()> {
        let stale = self.report.stale();
        if !stale.is_empty() {
            let advice =
                "No longer failing: remove these from the baseline, or run --write-baseline";
            writeln!(
                self.out,
                "\n{}",
                paint(DisplayStatus::Fail.style().bold(), advice)
            )?;
        }
        stale.iter().try_for_each(|entry| {
            writeln!(
                self.out,
                "  {}  {}",
                escape_control_characters(&entry.id),
                paint(DIM, escape_control_characters(&entry.target))
            )
        })
    }

    fn block(&mut self, result: &CaseResult, lines: Vec<Line>) -> io::Result<()> {
        let display_status = result.display_status();
        let width = LEVEL_COLUMN - display_status.label().len() - 2;
        let id = paint(
            BOLD,
            format!("{:width$}", escape_control_characters(&result.id)),
        );
        writeln!(
            self.out,
            "\n{} {id} {}",
            display_status.painted(),
            paint(DIM, result.level)
        )?;
        self.lines(lines)
    }

    fn heading(&mut self, text: &str) -> io::Result<()> {
        writeln!(self.out, "\n{}", paint(BOLD, text))
    }

    fn lines(&mut self, lines: Vec<Line>) -> io::Result<()> {
        lines
            .into_iter()
            .try_for_each(|line| writeln!(self.out, "{}{}", paint(DIM, line.gutter()), line.text))
    }
}
