//! `--env-file`. No message quotes a value.
//!
//! Node, python-dotenv and shells read some lines differently. Those are rejected, because a misread secret would
//! look like a broken target.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use hubspec_runner::input;

const BLANKS: [char; 2] = [' ', '\t'];
const EXPECTED_ASSIGNMENT: &str =
    "expected NAME=value, with single quotes around a value that has a space";

#[derive(Clone, clap::Args)]
pub(super) struct EnvFiles {
    /// Set the variables in this file that are not yet set
    #[arg(long = "env-file", value_name = "FILE", global = true)]
    pub paths: Vec<PathBuf>,
}

impl EnvFiles {
    /// Changes the environment, so no other thread may be at work.
    pub(super) fn load(&self) -> Result<()> {
        self.paths.iter().try_for_each(|path| load_file(path))
    }
}

fn load_file(path: &Path) -> Result<()> {
    let text = input::read_text(path, input::MAX_SETTINGS_BYTES)?;
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let variables = parse_file(&text).with_context(|| format!("--env-file {}", path.display()))?;
    // `set_var` is unsafe, so dotenvy sets the variables, from lines in which nothing is left to interpret.
    let lines = variables.iter().map(|(name, value)| {
        let escaped = value.replace('\\', r"\\").replace('"', "\\\"");
        format!("{name}=\"{}\"\n", escaped.replace('$', r"\$"))
    });
    let lines: String = lines.collect();
    hubspec_runner::redact_env_file_variables(variables.into_iter().collect());
    dotenvy::from_read(lines.as_bytes()).map_err(|_| anyhow!("cannot load {}", path.display()))
}

fn parse_file(text: &str) -> Result<BTreeMap<String, String>> {
    ensure!(!text.contains('\0'), "it is not text");
    let mut variables = BTreeMap::new();
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        if !rest.starts_with('#') {
            let preceding = &text[..text.len() - rest.len()];
            let format_line = || format!("line {}", preceding.matches('\n').count() + 1);
            let (name, value);
            (name, value, rest) = parse_assignment(rest).with_context(format_line)?;
            let earlier = variables.insert(name.to_owned(), value.clone());
            ensure!(
                earlier.is_none_or(|it| it == value),
                "it gives {name} two values; keep one"
            );
        }
        rest = rest
            .split_once('\n')
            .unwrap_or_default()
            .1
            .trim_ascii_start();
    }
    Ok(variables)
}

/// Returns the name and the value at the start of `text`, and the text from the end of the value on.
fn parse_assignment(text: &str) -> Result<(&str, String, &str)> {
    let text = text.strip_prefix("export ").unwrap_or(text);
    let (name, assigned) = text.split_once('=').context(EXPECTED_ASSIGNMENT)?;
    let name = name.trim_matches(BLANKS);
    let is_name = name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
        && name
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || "_.".contains(it));
    ensure!(is_name, EXPECTED_ASSIGNMENT);

    let source = assigned.trim_start_matches(BLANKS);
    let split_quoted = |quote| {
        let parts = source[1..].split_once(quote);
        parts.context("the value has no closing quote")
    };
    let (value, ambiguous_characters, rest) = match source.chars().next() {
        Some('\'') => split_quoted('\'').map(|(value, rest)| (value.to_owned(), "", rest))?,
        Some('"') => {
            split_quoted('"').map(|(value, rest)| (value.replace(r"\n", "\n"), r"$\", rest))?
        }
        Some('#') if source.len() < assigned.len() => (String::new(), "", source),
        _ => {
            let end = source.find(char::is_whitespace).unwrap_or(source.len());
            (source[..end].to_owned(), "$\\'\"`#", &source[end..])
        }
    };
    ensure!(
        !value.contains(|it| ambiguous_characters.contains(it)),
        "programs disagree about a `$`, a `#`, a quote or a backslash in a value. Put the value in single quotes, \
         or in double quotes if it has a single one"
    );
    let trailing = rest.trim_start_matches(BLANKS);
    ensure!(
        trailing.is_empty() || trailing.starts_with(['\n', '#']),
        EXPECTED_ASSIGNMENT
    );
    Ok((name, value, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unambiguous_value_is_read_exactly() {
        for (source, expected) in [
            ("", ""),
            (" # comment", ""),
            (" aGk+/== # it's $5", "aGk+/=="),
            (r#"'a\\b "c" ${d} #e'"#, r#"a\\b "c" ${d} #e"#),
            (r#""it's #1\n密" # comment"#, "it's #1\n密"),
            ("'one\nB=two'", "one\nB=two"),
        ] {
            let variables = parse_file(&format!("# it's\n\n export A ={source}\nZ=1")).unwrap();
            assert_eq!(Vec::from_iter(variables.values()), [expected, "1"]);
        }
    }

    #[test]
    fn an_ambiguous_value_is_rejected_with_its_line() {
        for source in [
            r#"ab"cd"ef"#,
            "ab'cd'ef",
            "'ab'cd",
            r"ab\\cd",
            r#""ab\\cd""#,
            r#""ab\"cd""#,
            "${B}",
            "\"${B:-fallback}\"",
            "ab#cd",
            "#ab",
            "`ab`",
            "ab cd",
            "ab\u{a0}",
            "'ab",
            "1\u{2028}B=2",
        ] {
            let error = parse_file(&format!("Z='1\n2'\nA={source}\n")).unwrap_err();
            assert_eq!(error.to_string(), "line 3", "{source}");
        }
    }
}
