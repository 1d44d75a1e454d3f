//! `hubspec diagnose`.

pub mod capture;
mod reading;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use hubspec_contract::Secret;
use hubspec_contract::bailing::call;
use hubspec_contract::timestamp::WINDOW;
use url::Url;

use self::capture::Capture;
use self::reading::{Finding, Reading};
use super::sign::{MAX_BODY_BYTES, signed_target};
use hubspec_runner::input;

/// The most characters of a field that are shown.
const MAX_DISPLAYED_CHARS: usize = 2000;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A raw HTTP request, or the output of `curl -v`; `-` is standard input
    file: PathBuf,
    /// Take the body from this file, byte for byte, since `curl -v` does not show it
    #[arg(long, value_name = "FILE")]
    body_file: Option<PathBuf>,
    /// The provider's base URL, whose path a tool call does not sign
    #[arg(long, value_name = "URL")]
    base_url: Option<Url>,
    /// Read the secret from this file, and not from HUBSPEC_SECRET
    #[arg(long, value_name = "FILE")]
    secret_file: Option<PathBuf>,
}

pub(super) async fn run(args: Args) -> Result<ExitCode> {
    let secret = input::required_secret(args.secret_file.as_deref(), "HUBSPEC_SECRET")?;
    let unusable = || format!("cannot diagnose {}", args.file.display());
    let capture =
        capture::parse(&input::read_text(&args.file, MAX_BODY_BYTES)?).with_context(unusable)?;
    let mut bodies = match (&args.body_file, capture.bodies.clone()) {
        (Some(path), _) => vec![input::read(path, MAX_BODY_BYTES)?],
        (None, found) => found
            .map_err(|why| anyhow!("{why}; give the body with --body-file"))
            .with_context(unusable)?,
    };
    let mut seen = std::collections::HashSet::new();
    bodies.retain(|body| seen.insert(body.clone()));
    let target = signed_target(&capture.target, args.base_url.as_ref())?;
    let readings = bodies
        .iter()
        .flat_map(|body| readings(&capture, body, &secret, target));
    let reading = readings.min_by_key(Reading::doubt).with_context(unusable)?;
    super::print(&render(&reading, &secret))?;
    Ok(if matches!(reading.finding, Finding::Correct) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// The contracts that the request could be signed under, likeliest first.
fn readings(capture: &Capture, body: &[u8], secret: &Secret, target: &str) -> Vec<Reading> {
    if capture
        .headers
        .iter()
        .any(|(name, _)| name.starts_with("x-kanyman-"))
    {
        return vec![Reading::v2(capture, body, secret)];
    }
    let prefix = capture.target.strip_suffix(target).unwrap_or_default();
    let call = Reading::call(capture, body, secret, target, prefix);
    let of_a_tool = [call::SUBJECT_HEADER, call::SCOPE_HEADER]
        .iter()
        .any(|name| capture.header(name).is_some());
    if capture.method != "POST" || of_a_tool {
        return vec![call];
    }
    // The two share their headers, and only the unit of the timestamp hints at which this is.
    let callback = Reading::callback(capture, body, secret);
    let in_milliseconds = capture
        .header(call::TIMESTAMP_HEADER)
        .is_some_and(|text| text.len() == 13);
    if in_milliseconds {
        vec![callback, call]
    } else {
        vec![call, callback]
    }
}

/// No signature is shown: the correct one could be replayed, and a miswritten one gives it away.
fn render(reading: &Reading, secret: &Secret) -> String {
    let shown = |text: &str| {
        let text = text.replace(secret.expose(), "[secret]");
        let start: String = text.chars().take(MAX_DISPLAYED_CHARS).collect();
        let escape = |c: char| {
            if c.is_control() {
                c.escape_default().to_string()
            } else {
                c.to_string()
            }
        };
        start.chars().map(escape).collect::<String>()
            + if start.len() < text.len() { "…" } else { "" }
    };
    let row = |name: &str, value: &str| {
        format!(
            "  {name:<10} {}\n",
            if value.is_empty() { "(empty)" } else { value }
        )
    };
    let mut text = format!("The string to sign for this {}:\n", reading.kind);
    text.extend(
        reading
            .fields
            .iter()
            .map(|(name, value)| row(name, &shown(value))),
    );
    let values: Vec<_> = reading
        .fields
        .iter()
        .map(|(_, value)| value.as_str())
        .collect();
    text += &row("joined", &shown(&values.join(reading.separator)));
    text += "\n";
    text += &match &reading.finding {
        Finding::Correct => {
            let age = reading
                .dated
                .map(|dated| hubspec_system::now().abs_diff(dated))
                .filter(|age| *age >= WINDOW);
            let note = age.map(|age| {
                format!(
                    "Its timestamp is {} s from now, so it would be rejected today.",
                    age.as_secs()
                )
            });
            format!(
                "The signature is correct.\n{}",
                note.map(|note| row("note", &note)).unwrap_or_default()
            )
        }
        Finding::SigningDefect(defect, detail) => {
            let rows = [
                ("cause", defect.cause()),
                ("found", &format!("The sender {}.", shown(detail))),
                ("fix", defect.fix()),
            ];
            format!(
                "The request is signed wrongly.\n{}",
                rows.map(|(name, value)| row(name, value)).concat()
            )
        }
        Finding::Breach(reason) => format!("The request must be rejected: {reason}.\n"),
        Finding::Unexplained => {
            let hint = "The sender probably has a different secret, or the request changed after it was signed.";
            format!(
                "The signature does not match, and no known mistake explains it.\n{}",
                row("hint", hint)
            )
        }
    };
    text
}
