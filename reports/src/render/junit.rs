//! JUnit XML: a suite for each target and a test for each result. It is red exactly where the run is.

use std::collections::HashSet;
use std::fmt;
use std::io::{self, Write};

use anstyle::Style;

use super::markup::xml;
use super::{plain, verification};
use crate::view::{self, DisplayStatus, Limits, VerificationView};
use crate::{CaseResult, Conclusion, Kind, Report, Target};

/// A report with more unmet results than this shows each defect in full only once. GitLab reads up to 30 MB.
const DETAILED_RESULTS: usize = 1000;
/// How much text such a report spends on those, in all. Past it, each test has only its message.
const DETAIL_BYTES: usize = 5_000_000;

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Passed,
    Failure,
    Error,
    Skipped,
}

/// A test that is no case: a stale baseline entry, or a problem of the whole run.
struct Extra {
    name: String,
    status: Status,
    message: String,
}

/// A duration in milliseconds, which displays in seconds.
struct Seconds(u64);

struct Junit<'a> {
    report: &'a Report,
    is_large: bool,
    detail_bytes_left: usize,
    classes: HashSet<String>,
    out: &'a mut dyn Write,
}

pub(super) fn render(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let extras = extras(report);
    let of_cases = report.targets.iter().flat_map(|it| statuses(report, it));
    let all = totals(of_cases.chain(extras.iter().map(|extra| extra.status)));
    let time = Seconds(report.targets.iter().map(milliseconds).sum());
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, r#"<testsuites name="hubspec" {all} time="{time}">"#)?;
    let unmet = report
        .results()
        .filter(|it| it.display_status() <= DisplayStatus::Warn)
        .count();
    let mut junit = Junit {
        report,
        is_large: unmet > DETAILED_RESULTS,
        detail_bytes_left: DETAIL_BYTES,
        classes: HashSet::new(),
        out,
    };
    report.targets.iter().try_for_each(|it| junit.suite(it))?;
    if !extras.is_empty() {
        junit.extra_suite(&extras)?;
    }
    writeln!(out, "</testsuites>")
}

impl Junit<'_> {
    fn suite(&mut self, target: &Target) -> io::Result<()> {
        writeln!(
            self.out,
            r#"  <testsuite name="{} {}" {} time="{}">"#,
            target.kind,
            xml(&target.name),
            totals(statuses(self.report, target)),
            Seconds(milliseconds(target)),
        )?;
        self.properties(target)?;
        let class = self.class(target);
        let findings = self.is_large.then(|| view::findings(target));
        let leads: HashSet<_> = findings.iter().flatten().map(|it| &it.lead.id).collect();
        for (result, status) in target.results.iter().zip(statuses(self.report, target)) {
            let detailed = !self.is_large || leads.contains(&result.id);
            self.case(&class, result, status, detailed)?;
        }
        let checked = target.format_coverage().map(|words| format!("{words}."));
        let mut notes: Vec<_> = checked.into_iter().chain(target.notes()).collect();
        if let Some(view) = VerificationView::new(std::slice::from_ref(target), Limits::SUMMARY) {
            notes.extend(verification::format_table(&view, false, |_| Style::new()));
            notes.extend(verification::get_steps_heading(&view).map(str::to_owned));
            notes.extend(verification::format_steps(&view, |_| Style::new()));
        }
        if !notes.is_empty() {
            writeln!(
                self.out,
                "    <system-out>{}</system-out>",
                xml(&notes.join("\n"))
            )?;
        }
        writeln!(self.out, "  </testsuite>")
    }

    fn properties(&mut self, target: &Target) -> io::Result<()> {
        let claim = if target.kind == Kind::Lint {
            "valid"
        } else {
            "certified"
        };
        let mut properties = vec![(claim, target.certified.to_string())];
        if let Some(coverage) = target.coverage {
            properties.push(("tools", coverage.tools.to_string()));
            properties.push(("tools_checked", coverage.checked.to_string()));
            properties.extend(
                coverage
                    .verified
                    .map(|it| ("tools_verified", it.to_string())),
            );
        }
        writeln!(self.out, "    <properties>")?;
        for (name, value) in properties {
            writeln!(
                self.out,
                r#"      <property name="{name}" value="{value}"/>"#
            )?;
        }
        writeln!(self.out, "    </properties>")
    }

    /// GitLab tells tests apart by class and name alone, so each target has a class of its own. Jenkins takes what
    /// precedes the last dot for a package, so the only dot follows the kind.
    fn class(&mut self, target: &Target) -> String {
        let plain = format!("{}.{}", target.kind, target.name.replace('.', "_"));
        let (mut class, mut number) = (plain.clone(), 1);
        while !self.classes.insert(class.clone()) {
            number += 1;
            class = format!("{plain} ({number})");
        }
        xml(&class).to_string()
    }

    fn case(
        &mut self,
        class: &str,
        result: &CaseResult,
        status: Status,
        detailed: bool,
    ) -> io::Result<()> {
        let (name, time) = (xml(&result.id), Seconds(result.milliseconds.into()));
        write!(
            self.out,
            r#"    <testcase classname="{class}" name="{name}" time="{time}""#
        )?;
        if let Some(at) = &result.location {
            write!(self.out, r#" file="{}" line="{}""#, xml(&at.file), at.line)?;
        }
        let display_status = result.display_status();
        if display_status == DisplayStatus::Pass {
            return writeln!(self.out, "/>");
        }
        let message = match display_status {
            DisplayStatus::Known | DisplayStatus::Unproven => {
                format!("{display_status}: {}", result.message)
            }
            _ => result.message.clone(),
        };
        // Jenkins shows the attribute, and GitLab the content.
        let content = match status {
            Status::Skipped => message.clone(),
            _ => self.content(result, detailed),
        };
        let (element, message, content) = (status.element(), xml(&message), xml(&content));
        write!(self.out, "><{element}")?;
        match status {
            Status::Passed => {}
            Status::Skipped => write!(self.out, r#" message="{message}""#)?,
            Status::Failure | Status::Error => {
                write!(self.out, r#" type="{display_status}" message="{message}""#)?;
            }
        }
        writeln!(self.out, ">{content}</{element}></testcase>")
    }

    fn content(&mut self, result: &CaseResult, detailed: bool) -> String {
        if !detailed || self.detail_bytes_left == 0 {
            return match (result.root(), &result.fix) {
                (Some(root), _) => format!("Caused by the failure of {root}."),
                (None, Some(fix)) if detailed => format!("{}\n{fix}", result.message),
                (None, _) => result.message.clone(),
            };
        }
        let mut lines = plain::result(result);
        lines.extend(plain::evidence(&result.evidence));
        let (label, lines) = (result.display_status().label(), plain::join(&lines));
        if self.is_large {
            self.detail_bytes_left = self.detail_bytes_left.saturating_sub(lines.len());
        }
        format!("{label} {} ({})\n{lines}", result.id, result.level)
    }

    fn extra_suite(&mut self, extras: &[Extra]) -> io::Result<()> {
        let totals = totals(extras.iter().map(|extra| extra.status));
        writeln!(
            self.out,
            r#"  <testsuite name="hubspec" {totals} time="0">"#
        )?;
        for extra in extras {
            let (name, message) = (xml(&extra.name), xml(&extra.message));
            let element = extra.status.element();
            write!(
                self.out,
                r#"    <testcase classname="hubspec.run" name="{name}" time="0">"#
            )?;
            writeln!(
                self.out,
                r#"<{element} message="{message}">{message}</{element}></testcase>"#
            )?;
        }
        writeln!(self.out, "  </testsuite>")
    }
}

fn statuses(report: &Report, target: &Target) -> impl Iterator<Item = Status> {
    let is_unproven = report.is_unproven(target);
    target
        .results
        .iter()
        .map(move |result| match result.display_status() {
            DisplayStatus::Error => Status::Error,
            DisplayStatus::Unproven if is_unproven => Status::Error,
            DisplayStatus::Fail | DisplayStatus::Blocked => Status::Failure,
            DisplayStatus::Warn if report.run.strict => Status::Failure,
            DisplayStatus::Warn | DisplayStatus::Partial | DisplayStatus::Pass => Status::Passed,
            DisplayStatus::Known | DisplayStatus::Unproven | DisplayStatus::Skip => Status::Skipped,
        })
}

fn extras(report: &Report) -> Vec<Extra> {
    let stale = report.stale().iter().map(|entry| Extra {
        name: format!("baseline: {} of {}", entry.id, entry.target),
        status: Status::Failure,
        message: "it no longer fails; remove it from the baseline".to_owned(),
    });
    let problems = report.problems().into_iter().zip(1..);
    let problems = problems.map(|(message, at)| Extra {
        name: format!("problem {at}"),
        status: Status::Error,
        message,
    });
    let mut extras: Vec<_> = stale.chain(problems).collect();
    let mut of_cases = report.targets.iter().flat_map(|it| statuses(report, it));
    let is_red = of_cases.any(|status| status == Status::Failure) || !extras.is_empty();
    if report.conclusion() == Conclusion::Failed && !is_red {
        extras.push(Extra {
            name: "verdict".to_owned(),
            status: Status::Failure,
            message: report.headline(),
        });
    }
    extras
}

fn totals(statuses: impl Iterator<Item = Status>) -> String {
    let mut counts = [0_usize; 4];
    statuses.for_each(|status| counts[status as usize] += 1);
    let [passed, failures, errors, skipped] = counts;
    let tests = passed + failures + errors + skipped;
    format!(r#"tests="{tests}" failures="{failures}" errors="{errors}" skipped="{skipped}""#)
}

/// The time of the target's checks, or else the sum of its cases.
fn milliseconds(target: &Target) -> u64 {
    match target.milliseconds {
        0 => target
            .results
            .iter()
            .map(|it| u64::from(it.milliseconds))
            .sum(),
        measured => measured.into(),
    }
}

impl Status {
    /// The element that holds the details of such a test.
    fn element(self) -> &'static str {
        match self {
            Self::Passed => "system-out",
            Self::Failure => "failure",
            Self::Error => "error",
            Self::Skipped => "skipped",
        }
    }
}

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}
