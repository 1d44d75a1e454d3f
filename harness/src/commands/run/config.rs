//! Reads `hubspec.toml`.

use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use clap::builder::NonEmptyStringValueParser;
use clap::{Arg, Command};
use hubspec_contract::digest::sha256_hex;
use hubspec_reports::{Kind, Location, redact_url};
use hubspec_runner::Job;
use hubspec_runner::targets::SUITES;
use hubspec_runner::{Descriptor, Session, input};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::config_error::{ConfigError, key_of, nearest};
use super::table::{NAME, Reader};
use super::variables;
use crate::commands::checking::Entry;

/// Enough of a digest to tell two files apart, and too little to confirm a guess at a password in one.
const DIGEST_DIGITS: usize = 6;

pub(super) struct Config {
    /// Sorted by kind and name.
    pub entries: Vec<Entry>,
    /// The same for every shard that reads this file and wants the same targets.
    pub digest: String,
}

/// The file that is being read.
struct File<'a> {
    path: &'a Path,
    /// Where each line but the first starts.
    line_starts: Vec<usize>,
    reader: Reader<'a>,
    /// The names of `--target`.
    selected: &'a [String],
}

impl Config {
    /// Reads the targets with the `selected` names, or all if that is empty.
    pub(super) fn read(path: &Path, selected: &[String], session: &Session) -> Result<Self> {
        ensure!(
            path == "-" || path.exists(),
            "there is no {}. `hubspec init SPEC_URL` writes one",
            path.display()
        );
        let text = input::read_text(path, input::MAX_SETTINGS_BYTES)?.replace("\r\n", "\n");
        let file = File {
            path,
            line_starts: text.match_indices('\n').map(|(at, _)| at + 1).collect(),
            reader: Reader {
                directory: path.parent().unwrap_or(path),
                session,
            },
            selected,
        };
        let mut entries = file
            .entries(&text)
            .map_err(|ConfigError { at, message, .. }| {
                anyhow!("{}, line {}: {message}", path.display(), file.line(at))
            })?;
        entries.sort_by(|one, other| identity(one).cmp(&identity(other)));
        file.check_names(&entries)?;
        entries.retain(|entry| file.wants(identity(entry).1));
        let digest = sha256_hex([text, selected.join("\n")].concat().as_bytes());
        Ok(Self {
            entries,
            digest: digest[..DIGEST_DIGITS].to_owned(),
        })
    }
}

impl File<'_> {
    fn entries(&self, text: &str) -> Result<Vec<Entry>, ConfigError> {
        let root = DeTable::parse(text)
            .map_err(|error| ConfigError::new(error.span().unwrap_or_default(), error.message()))?;
        let mut entries = Vec::new();
        for (key, tables) in root.get_ref() {
            let kind = key.get_ref();
            let Some(suite) = SUITES.iter().find(|it| it.kind.to_string() == *kind) else {
                return Err(ConfigError::unknown_key(
                    key,
                    SUITES.iter().map(|it| it.kind.to_string()),
                ));
            };
            let tables = tables.get_ref().as_array();
            let Some(tables) =
                tables.filter(|it| it.iter().all(|table| table.get_ref().is_table()))
            else {
                return Err(ConfigError::new(
                    key.span(),
                    format!("start each {kind} with [[{kind}]]"),
                ));
            };
            let mut command = command(suite);
            for table in tables {
                entries.extend(self.entries_of(suite, &mut command, table)?);
            }
        }
        Ok(entries)
    }

    /// The targets of one table.
    fn entries_of(
        &self,
        suite: &'static Descriptor,
        command: &mut Command,
        table: &Spanned<DeValue>,
    ) -> Result<Vec<Entry>, ConfigError> {
        let Some(keys) = table.get_ref().as_table() else {
            return Ok(Vec::new());
        };
        let typed_name = typed_name(command, keys);
        let matches = match self.reader.matches(command, keys, table.span()) {
            // Whoever checks one target need not have the variables of the others.
            Err(config_error)
                if config_error.lacks_variable
                    && typed_name.as_ref().is_some_and(|it| !self.wants(it)) =>
            {
                return Ok(Vec::new());
            }
            matches => matches?,
        };
        let rejected = |message: String| ConfigError::new(table.span(), message);
        let mut entries = Vec::new();
        for job in Job::parse(suite, &matches).map_err(|error| rejected(error.to_string()))? {
            // A name is the same from whichever directory hubspec runs, and holds no value of a variable.
            let name = match (matches.get_one::<String>(NAME), &typed_name) {
                (Some(name), _) => name.clone(),
                (None, Some(typed)) if typed.contains("${") => typed.clone(),
                _ => job
                    .name(self.reader.directory)
                    .map_err(|error| rejected(error.to_string()))?,
            };
            // The default name of an adapter is its command, so `--target` could not repeat it either.
            let is_name_public = keys.contains_key(NAME) || !keys.contains_key("adapter");
            let has_private_value = job.redact_options(self.reader.session) && is_name_public;
            entries.push(Entry {
                job,
                name: Some(name),
                has_private_options: has_private_value
                    || keys.contains_key("header")
                    || variables::occur_in(table.get_ref()),
                location: Some(Location {
                    file: self.path.to_string_lossy().into_owned(),
                    line: self.line(table.span().start),
                    column: 1,
                    operation: None,
                }),
            });
        }
        Ok(entries)
    }

    /// `entries` are sorted.
    fn check_names(&self, entries: &[Entry]) -> Result<()> {
        let path = self.path.display();
        let names = || entries.iter().map(|entry| identity(entry).1.to_owned());
        if let Some([_, later]) = entries
            .windows(2)
            .find(|it| identity(&it[0]) == identity(&it[1]))
        {
            let line = later.location.as_ref().map_or(1, |location| location.line);
            let kind = later.job.suite.kind;
            bail!(
                "{path}, line {line}: an earlier {kind} has the same name; give each its own `name`"
            );
        }
        ensure!(
            !entries.is_empty() || !self.selected.is_empty(),
            "{path} lists no target; add a table such as [[provider]]"
        );
        if let Some(unknown) = self
            .selected
            .iter()
            .find(|selected| names().all(|name| name != **selected))
        {
            let nearest = nearest(unknown, names());
            bail!(
                "--target {unknown}: {path} has no target of that name; the nearest is `{nearest}`"
            );
        }
        Ok(())
    }

    fn wants(&self, name: &str) -> bool {
        self.selected.is_empty() || self.selected.iter().any(|selected| selected == name)
    }

    fn line(&self, byte: usize) -> u32 {
        1 + self.line_starts.partition_point(|start| *start <= byte) as u32
    }
}

/// The keys of a table: the options of the suite's command, and a name.
fn command(suite: &'static Descriptor) -> Command {
    let name = Arg::new(NAME)
        .long(NAME)
        .value_parser(NonEmptyStringValueParser::new());
    let mut command = suite
        .command()
        .no_binary_name(true)
        .disable_help_flag(true)
        .arg(name);
    command.build();
    command
}

/// The table's `name`, or else its URL, file or adapter, with any `${NAME}` left as it is.
fn typed_name(command: &Command, table: &DeTable) -> Option<String> {
    let mut keys = [NAME.to_owned()]
        .into_iter()
        .chain(command.get_positionals().map(key_of));
    match keys.find_map(|key| table.get(&*key))?.get_ref() {
        DeValue::Array(items) => {
            let texts: Vec<_> = items
                .iter()
                .filter_map(|it| it.get_ref().as_str())
                .collect();
            Some(texts.join(" "))
        }
        other => other.as_str().map(redact_url),
    }
}

/// What a baseline knows a target by.
fn identity(entry: &Entry) -> (Kind, &str) {
    (
        entry.job.suite.kind,
        entry.name.as_deref().unwrap_or_default(),
    )
}
