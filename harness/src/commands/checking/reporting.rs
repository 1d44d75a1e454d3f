//! The options that evaluate and write a report, for the checking commands and `hubspec report` alike.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail, ensure};
use hubspec_reports::{
    Baseline, Format, Report, RuleText, Run, escape_control_characters, escape_multiline_text,
};

use super::destination::{self, Destination};
use super::{patterns, repository};
use hubspec_runner::{input, registry};

/// Room for about 300,000 entries.
const MAX_BASELINE_BYTES: usize = 64 * 1024 * 1024;

#[derive(clap::Args)]
#[command(next_help_heading = "Reports (a FILE of `-` is standard output)")]
pub(in crate::commands) struct Reporting {
    /// Write the JSON report
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a web page that works offline
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write Markdown for a job summary or a pull request
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Write an SVG badge
    #[arg(long, value_name = "FILE")]
    badge: Option<PathBuf>,
    /// Write SARIF for code scanning
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Accept the failures listed in this file; one that no longer fails gives exit 1
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// List this run's failures in a baseline, keeping the reasons that the file already has
    #[arg(long, value_name = "FILE")]
    write_baseline: Option<PathBuf>,
    /// Give exit 1 for a warning too
    #[arg(long)]
    strict: bool,
    /// Give exit 1 unless the run is certified
    #[arg(long)]
    require_certified: bool,
    /// Show every case, and the requests and responses of each failure
    #[arg(long, short)]
    verbose: bool,
}

/// All that was asked for, checked before the run so that no run is wasted.
#[derive(Default)]
pub(in crate::commands) struct Outputs {
    reports: Vec<(Format, Destination)>,
    /// The saved reports that are read. A run that ends early does not replace them.
    inputs: Vec<Destination>,
    pub baselines: Baselines,
    strict: bool,
    require_certified: bool,
    verbose: bool,
}

/// The files of `--baseline` and `--write-baseline`.
#[derive(Default)]
pub(in crate::commands) struct Baselines {
    accepted: Option<Baseline>,
    /// The baseline to bring up to date, and where it goes.
    update: Option<(Baseline, Destination)>,
}

impl Reporting {
    /// Is separate from [`Self::open`], because a baseline may come from a pipe that blocks.
    pub(in crate::commands) fn read_baselines(&self) -> Result<Baselines> {
        let accepted = self.baseline.as_deref().map(read_baseline).transpose()?;
        let open_update = |path| {
            let destination = Destination::open(path)?;
            let current = match &destination {
                Destination::File(path) if path.metadata().is_ok_and(|it| it.len() > 0) => {
                    read_baseline(path)?
                }
                _ => accepted.clone().unwrap_or_default(),
            };
            anyhow::Ok((current, destination))
        };
        let update = self
            .write_baseline
            .as_deref()
            .map(open_update)
            .transpose()?;
        Ok(Baselines { accepted, update })
    }

    /// The outputs that can be used, and what is wrong with the first one that cannot.
    pub(in crate::commands) fn open(&self, inputs: &[&Path]) -> (Outputs, Result<()>) {
        let existing = |path: &Path| path.canonicalize().ok().map(Destination::File);
        let mut outputs = Outputs {
            inputs: inputs.iter().copied().filter_map(existing).collect(),
            strict: self.strict,
            require_certified: self.require_certified,
            verbose: self.verbose,
            ..Outputs::default()
        };
        let mut opened = Ok(());
        let baseline = self.baseline.as_deref().and_then(existing);
        let written_baseline = self.write_baseline.as_deref().map(Destination::open);
        let baselines: Vec<_> = baseline
            .into_iter()
            .chain(written_baseline.and_then(Result::ok))
            .collect();
        for (format, path) in [
            (Format::Json, &self.json),
            (Format::Junit, &self.junit),
            (Format::Html, &self.html),
            (Format::Markdown, &self.markdown),
            (Format::Badge, &self.badge),
            (Format::Sarif, &self.sarif),
        ] {
            if let Some(path) = path {
                opened = opened.and(outputs.open_report(format, path, &baselines));
            }
        }
        (outputs, opened)
    }
}

impl Outputs {
    /// Drops each output that would replace one of these files, which the run reads, and says so.
    pub(in crate::commands) fn spare(&mut self, inputs: &[PathBuf]) -> Result<()> {
        let mut spared = Ok(());
        for path in inputs {
            let input = path.canonicalize().map(Destination::File);
            if let Some(input) = input.ok().filter(|it| self.writes_to(it)) {
                self.reports.retain(|(_, to)| *to != input);
                self.baselines.update.take_if(|(_, to)| *to == input);
                let path = path.display();
                spared = Err(anyhow!(
                    "an output would replace {path}, which this run reads"
                ));
            }
        }
        spared
    }

    /// Replaces the reports of an earlier run, which would otherwise stand if hubspec were killed.
    pub(in crate::commands) fn retract_earlier_reports(&self, run: &Run) -> Result<()> {
        let unfinished = aborted(run.clone(), "the run has not finished".to_owned());
        let earlier = self
            .reports
            .iter()
            .filter(|(_, to)| matches!(to, Destination::File(path) if path.exists()));
        let written: Vec<_> = earlier
            .map(|(format, to)| to.write(|out| unfinished.render(*format, out)))
            .collect();
        written.into_iter().collect()
    }

    /// Evaluates the report, writes it everywhere, and gives the exit code.
    pub(in crate::commands) fn deliver(mut self, mut report: Report) -> Result<ExitCode> {
        report.run.strict |= self.strict;
        report.require_certified |= self.require_certified;
        add_rule_texts(&mut report);
        let is_whole = report.aborted.is_none();
        if !is_whole {
            self.baselines.update = None;
            self.reports.retain(|(_, to)| !self.inputs.contains(to));
        }
        // A run that ended early cannot tell a finding that is gone from one that it did not reach.
        let filters_take = patterns::selection(&report.run);
        let selected = |id: &str| is_whole && filters_take(id);
        match &self.baselines.accepted {
            Some(baseline) => baseline.apply(&mut report, &selected),
            None => report.evaluate(),
        }
        // One output that fails does not cost the others.
        let mut written: Vec<_> = self
            .reports
            .iter()
            .map(|(format, to)| {
                to.write(|out| match format {
                    Format::Sarif => report.render_sarif(&repository::resolve_from_root, out),
                    _ => report.render(*format, out),
                })
            })
            .collect();
        if let Some((baseline, to)) = &self.baselines.update {
            written.push(to.write(|out| baseline.updated(&report, &selected).write(out)));
        }
        written.push(self.show(&report).context("cannot write standard output"));
        let failures: Vec<_> = written
            .into_iter()
            .filter_map(Result::err)
            .map(|it| format!("{it:#}"))
            .collect();
        if !failures.is_empty() {
            bail!(failures.join("; "));
        }
        Ok(ExitCode::from(report.conclusion() as u8))
    }

    fn open_report(
        &mut self,
        format: Format,
        path: &Path,
        baselines: &[Destination],
    ) -> Result<()> {
        let destination = Destination::open(path)?;
        let path = path.display();
        ensure!(
            !(matches!(destination, Destination::File(_)) && baselines.contains(&destination)),
            "a report would replace the baseline {path}"
        );
        let is_taken = self.writes_to(&destination) || baselines.contains(&destination);
        ensure!(
            matches!(destination, Destination::Stream(_)) || !is_taken,
            "two outputs go to {path}; give each its own file"
        );
        self.reports.push((format, destination));
        Ok(())
    }

    fn writes_to(&self, destination: &Destination) -> bool {
        self.reports.iter().any(|(_, to)| to == destination)
            || self
                .baselines
                .update
                .iter()
                .any(|(_, to)| to == destination)
    }

    /// Prints the report, unless standard output is taken. Why a run has no verdict goes to standard error.
    fn show(&self, report: &Report) -> io::Result<()> {
        let taken = self.writes_to(&Destination::Stdout);
        let never_began = report.aborted.is_some() && report.results().next().is_none();
        if !taken && !never_began {
            let format = Format::Terminal {
                verbose: self.verbose,
            };
            destination::show(|out| report.render(format, out))?;
        }
        let notes = match &report.aborted {
            Some(reason) => vec![reason.clone()],
            None => {
                let is_unseen = taken || !io::stdout().is_terminal();
                let main_error = report.main_error().filter(|_| is_unseen).map(str::to_owned);
                report.problems().into_iter().chain(main_error).collect()
            }
        };
        // Standard error is the last resort, so a failure to write there has nowhere to go.
        for note in notes {
            _ = writeln!(
                io::stderr(),
                "hubspec: {}",
                escape_multiline_text(&note).replace('\n', "\n  ")
            );
        }
        if taken && !never_began && io::stderr().is_terminal() {
            _ = writeln!(
                io::stderr(),
                "{}",
                escape_control_characters(&report.headline())
            );
        }
        Ok(())
    }
}

/// The report of a run that has no results, for this reason.
pub(in crate::commands) fn aborted(run: Run, reason: String) -> Report {
    let mut report = Report::new(run, Vec::new());
    report.aborted = Some(reason);
    report.evaluate();
    report
}

/// Describes each rule that has a result. A saved report keeps the texts of the release that wrote it.
fn add_rule_texts(report: &mut Report) {
    let mut lacking: HashSet<_> = report.results().map(|result| &*result.rule).collect();
    for known in &report.rules {
        lacking.remove(&*known.id);
    }
    let texts = registry::rules()
        .filter(|rule| lacking.contains(rule.id))
        .map(|rule| RuleText {
            id: rule.id.to_owned(),
            meaning: rule.meaning.to_owned(),
            why: rule.why.to_owned(),
            source: rule.source.to_owned(),
        });
    let texts: Vec<_> = texts.collect();
    report.rules.extend(texts);
    report.rules.sort_by(|one, other| one.id.cmp(&other.id));
}

fn read_baseline(path: &Path) -> Result<Baseline> {
    let text = input::read_text(path, MAX_BASELINE_BYTES)?;
    Baseline::from_json(&text)
        .with_context(|| format!("{} is not a baseline that hubspec can use", path.display()))
}
