//! SARIF 2.1.0, in the subset that GitHub's code scanning accepts.

use std::collections::BTreeMap;
use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::bound::cut;
use crate::identity::is_url;
use crate::view::{self, DisplayStatus, count};
use crate::{CaseResult, Conclusion, Kind, Report, Target, escape_control_characters};

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";
/// GitHub shows this many results of a run.
const MAX_RESULTS: usize = 5000;
/// GitHub's limit for a rule's description, with room for the escapes.
const MAX_DESCRIPTION_BYTES: usize = 900;
const ENCODED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

#[derive(Serialize)]
struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run<'a> {
    tool: Value,
    invocations: Value,
    column_kind: &'static str,
    results: Vec<Alert<'a>>,
}

struct Alert<'a> {
    target: &'a Target,
    result: &'a CaseResult,
    is_warning: bool,
    resolve_path: PathResolver<'a>,
}

type PathResolver<'a> = &'a dyn Fn(&str) -> Option<String>;

impl Report {
    /// Writes SARIF. `resolve_path` maps a file's path to the one from the repository's root, where there is one.
    pub fn render_sarif(&self, resolve_path: PathResolver, out: &mut dyn Write) -> io::Result<()> {
        write_log(self, list_alerts(self, resolve_path), out)
    }
}

pub(super) fn render(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    report.render_sarif(&|_| None, out)
}

fn write_log(report: &Report, mut alerts: Vec<Alert>, out: &mut dyn Write) -> io::Result<()> {
    let mut notes = [vec![report.headline()], report.problems(), report.notes()].concat();
    if alerts.len() > MAX_RESULTS {
        let left_out = count(alerts.drain(MAX_RESULTS..).count(), "more result");
        notes.push(format!("The JSON report has {left_out}."));
    }
    let notes = notes
        .iter()
        .map(|note| json!({"level": "note", "message": text(note)}));
    let by_rule: BTreeMap<_, _> = alerts
        .iter()
        .map(|it| (&it.result.rule, it.result))
        .collect();
    let rules: Value = by_rule
        .values()
        .map(|result| rule(report, result))
        .collect();
    let run = Run {
        tool: json!({"driver": {"name": "hubspec", "version": report.hubspec, "rules": rules}}),
        invocations: json!([{
            "executionSuccessful": report.conclusion() != Conclusion::Undecided,
            "toolExecutionNotifications": notes.collect::<Value>(),
        }]),
        column_kind: "unicodeCodePoints",
        results: alerts,
    };
    let log = Log {
        schema: SCHEMA,
        version: "2.1.0",
        runs: [run],
    };
    crate::json::write(&log, out)
}

/// What is there to be fixed, the errors first. A result that another explains is left out. So is one that a
/// baseline accepts, as GitHub ignores `suppressions`.
fn list_alerts<'a>(report: &'a Report, resolve_path: PathResolver<'a>) -> Vec<Alert<'a>> {
    let mut alerts = Vec::new();
    for target in &report.targets {
        let findings = view::findings(target).into_iter();
        let own = findings.flat_map(|mut finding| {
            // Blocked cases and errors that are alike only repeat their first.
            if matches!(
                finding.lead.display_status(),
                DisplayStatus::Error | DisplayStatus::Blocked
            ) {
                finding.alike.clear();
            }
            [finding.lead].into_iter().chain(finding.alike)
        });
        let unproven = view::unproven(target).into_iter().map(|it| it.lead);
        let results = own
            .chain(unproven)
            .filter(|it| it.display_status() != DisplayStatus::Known);
        let is_unproven = report.is_unproven(target);
        alerts.extend(results.map(|result| Alert {
            target,
            result,
            resolve_path,
            is_warning: match result.display_status() {
                DisplayStatus::Warn => !report.run.strict,
                DisplayStatus::Unproven => !is_unproven,
                _ => false,
            },
        }));
    }
    alerts.sort_by_key(|alert| alert.is_warning);
    alerts
}

fn rule(report: &Report, result: &CaseResult) -> Value {
    let id = &result.rule;
    let known = report.rule(id);
    let meaning = known.map_or_else(
        || format!("The hubspec rule {id}."),
        |it| it.meaning.clone(),
    );
    let why = known.map_or("", |rule| &rule.why);
    let describe = |description: &str| {
        let mut description = description.trim_end().to_owned();
        cut(&mut description, MAX_DESCRIPTION_BYTES);
        text(&description)
    };
    json!({
        "id": id,
        "shortDescription": describe(meaning.split_inclusive(". ").next().unwrap_or(id)),
        "fullDescription": describe(&format!("{meaning} {why}")),
        "help": text(&format!("{meaning} Run `hubspec explain {id}` for the source and the fix.")),
        "properties": {"level": result.level, "profile": result.profile},
    })
}

impl Serialize for Alert<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { target, result, .. } = self;
        let location = match result.location {
            Some(_) => String::new(),
            None => format!("{} of {}: ", result.id, target.name),
        };
        let sentences = [
            Some(location + &result.message),
            result.fix.as_deref().map(str::to_owned),
            result.leniency(),
        ];
        let sentences: Vec<_> = sentences.iter().flatten().map(|it| literal(it)).collect();
        let identity = format!("{} {}", target.name, result.id);
        // GitHub tells alerts apart by this fingerprint alone, and many may share a line.
        let hash = hex::encode(&Sha256::digest(&identity)[..8]);
        let entry = json!({
            "ruleId": result.rule,
            "level": if self.is_warning { "warning" } else { "error" },
            "message": {"text": sentences.join("\n")},
            "locations": [build_location(target, result, self.resolve_path)],
            "partialFingerprints": {"primaryLocationLineHash": format!("{hash}:1"), "hubspecCase/v1": identity},
        });
        entry.serialize(serializer)
    }
}

/// GitHub rejects a whole file in which one result has no location in a file. A target that no file names gets a
/// generated path.
fn build_location(target: &Target, result: &CaseResult, resolve_path: PathResolver) -> Value {
    let locations = [result.location.as_deref(), target.location.as_ref()];
    let location = locations.into_iter().flatten().find(|it| !is_url(&it.file));
    let names_file = matches!(target.kind, Kind::Lint | Kind::Connector) && !is_url(&target.name);
    let resolve = |file: &str| resolve_path(file).unwrap_or_else(|| file.to_owned());
    let file = match location {
        Some(location) => resolve(&location.file),
        None if names_file => resolve(&target.name),
        None => {
            let words = target.name.split(|it: char| !it.is_alphanumeric());
            let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
            format!("hubspec/{}-{}", target.kind, words.join("-"))
        }
    };
    let (line, column) = location.map_or((1, 1), |it| (it.line.max(1), it.column.max(1)));
    json!({"physicalLocation": {
        "artifactLocation": {"uri": uri(&file)},
        "region": {"startLine": line, "startColumn": column, "endLine": line, "endColumn": column.saturating_add(1)},
    }})
}

/// A path of Unix or Windows as a URI, relative if the path is.
fn uri(file: &str) -> String {
    let file = file.replace('\\', "/");
    let (root, path) = match file.split_once(":/") {
        Some((drive, path)) if drive.len() == 1 => (format!("file:///{drive}:/"), path),
        _ if file.starts_with('/') => ("file://".to_owned(), &*file),
        _ => (String::new(), file.trim_start_matches("./")),
    };
    format!("{root}{}", utf8_percent_encode(path, ENCODED_IN_PATH))
}

fn text(content: &str) -> Value {
    json!({"text": literal(content)})
}

/// In a SARIF message, square brackets make a link and braces a placeholder.
fn literal(text: &str) -> String {
    escape_control_characters(text)
        .replace('\\', r"\\")
        .replace('[', r"\[")
        .replace(']', r"\]")
        .replace('{', "{{")
        .replace('}', "}}")
}
