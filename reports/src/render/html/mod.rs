//! One HTML file that works offline.

mod anchor;
mod comparison;
mod detail;
mod fragments;
mod overview;
mod target;
mod tools;

use std::collections::{BTreeSet, HashSet};
use std::{fmt, io};

use askama::Template;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

use self::anchor::TargetAnchor;
use self::comparison::Comparison;
use self::detail::DetailLevel;
use self::fragments::Prose;
use self::overview::{Matrix, StatusSection};
use self::target::TargetView;
use self::tools::ToolTable;
use crate::view::{self, DisplayStatus, Finding};
use crate::{Check, Report, Tool, escape_multiline_text};

const STYLE: &str = include_str!("../../../templates/report.css");
const SCRIPT: &str = include_str!("../../../templates/report.js");

/// If at most this many targets need attention, they are expanded when the page loads.
const MAX_EXPANDED_TARGETS: usize = 3;
/// The later next steps of a provider are collapsed.
const MAX_EXPANDED_STEPS: usize = 6;

/// The limits that apply to every report, even a certified one.
const EVIDENCE_LIMITS: [&str; 3] = [
    "A result holds for the requests that were sent, from one host and at one time.",
    "A protected catalog means that the direct requests were rejected. A gateway or CDN elsewhere on the path may \
     still cache a copy, so check each one separately.",
    "Secrets, cookies and signatures are removed from the evidence, and long bodies are truncated.",
];

#[derive(Template)]
#[template(path = "report.html", whitespace = "minimize")]
struct Page<'a> {
    report: &'a Report,
    /// Those that need attention come first.
    targets: Vec<TargetView<'a>>,
    sections: Vec<StatusSection<'a>>,
    comparison: Option<Comparison<'a>>,
    detail: DetailLevel<'a>,
}

/// Escapes the control characters in all that is written. The template escapes the markup.
struct EscapedPage<'a> {
    out: &'a mut dyn io::Write,
    failure: Option<io::Error>,
}

pub(super) fn render(report: &Report, out: &mut dyn io::Write) -> io::Result<()> {
    let (detail, mut anchors) = (DetailLevel::new(report), HashSet::new());
    let targets = report.targets.iter().map(|target| {
        TargetView::new(
            report,
            target,
            TargetAnchor::new(target, &mut anchors),
            &detail,
        )
    });
    let mut targets: Vec<_> = targets.collect();
    targets.sort_by_key(|view| (view.display_status, view.findings.is_empty()));
    let page = Page {
        report,
        sections: overview::build_status_sections(&targets),
        comparison: Comparison::new(report, &targets),
        targets,
        detail,
    };
    let mut out = EscapedPage { out, failure: None };
    page.render_into(&mut out)
        .map_err(|error| out.failure.unwrap_or_else(|| io::Error::other(error)))
}

impl<'a> Page<'a> {
    /// The page may run its own script and no other, and may load nothing.
    fn build_content_policy(&self) -> String {
        let script = STANDARD.encode(Sha256::digest(SCRIPT));
        format!("default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{script}'")
    }

    fn is_fleet(&self) -> bool {
        self.targets.len() > 1
    }

    fn expands_target(&self, view: &TargetView) -> bool {
        let next = self.targets.get(MAX_EXPANDED_TARGETS);
        !self.is_fleet()
            || view.display_status <= DisplayStatus::Partial
                && next.is_none_or(|it| it.display_status > view.display_status)
    }

    fn build_matrices(&self) -> Vec<Matrix<'_, 'a>> {
        overview::build_matrices(&self.targets, &self.sections)
    }

    fn build_tool_table<'v>(&self, view: &'v TargetView<'a>) -> Option<ToolTable<'v, 'a>> {
        let verification = view.verification.as_ref()?;
        Some(ToolTable::new(
            view,
            verification,
            self.detail.counts_by_tool,
        ))
    }

    /// The statuses of the results and of the targets.
    fn list_statuses(&self) -> BTreeSet<DisplayStatus> {
        let of_targets = self.targets.iter().map(|view| view.display_status);
        let of_results = self.report.counts().0.into_keys();
        of_results.chain(of_targets).collect()
    }

    /// The rules that the filter offers.
    fn list_rules(&self) -> BTreeSet<&'a str> {
        let changed = self.report.changes.iter().flatten();
        let of_results = self.report.results().map(|result| &*result.rule);
        of_results
            .chain(changed.map(|change| crate::baseline::rule_of(&change.id)))
            .collect()
    }

    /// The tools that the filter offers: those with a verification, unless passes are not counted for each tool.
    fn list_tools(&self) -> BTreeSet<&'a str> {
        let tools = self.report.targets.iter().flat_map(|target| &target.tools);
        let tools = tools.filter(|it| it.verification.is_some() && self.detail.counts_by_tool);
        tools.map(|tool| &*tool.name).collect()
    }

    fn has_verification(&self) -> bool {
        self.targets.iter().any(|view| view.verification.is_some())
    }

    fn get_meaning(&self, rule: &str) -> Prose<'a> {
        Prose(self.report.rule(rule).map_or("", |rule| &rule.meaning))
    }
}

impl fmt::Write for EscapedPage<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let written = self.out.write_all(escape_multiline_text(text).as_bytes());
        written.map_err(|error| {
            self.failure = Some(error);
            fmt::Error
        })
    }
}
