//! Reads a TOML table as the options of a command, so that the file takes just what the command line takes.

use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;

use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint};
use hubspec_runner::Session;
use serde_json::Value;
use toml::de::{DeTable, DeValue};

use super::config_error::{ConfigError, key_of};
use super::variables::{self, BadVariable};

/// The key of a target's name, which no command has.
pub(super) const NAME: &str = "name";

/// Reads the tables of one file.
pub(super) struct Reader<'a> {
    /// Where the file's paths and commands start.
    pub directory: &'a Path,
    pub session: &'a Session,
}

#[derive(Debug, thiserror::Error)]
enum BadValue {
    #[error("takes {0}")]
    Shape(&'static str),
    #[error("has a number that JSON cannot hold")]
    Number,
    #[error(transparent)]
    Variable(#[from] BadVariable),
}

impl Reader<'_> {
    /// Parses `table`, whose header is at `header`.
    pub(super) fn matches(
        &self,
        command: &mut Command,
        table: &DeTable,
        header: Range<usize>,
    ) -> Result<ArgMatches, ConfigError> {
        let (mut options, mut operands) = (Vec::new(), Vec::new());
        for (key, value) in table {
            let Some(arg) = command
                .get_arguments()
                .find(|arg| key_of(arg) == *key.get_ref())
            else {
                return Err(ConfigError::unknown_key(
                    key,
                    command.get_arguments().map(key_of),
                ));
            };
            let arguments = self
                .arguments(arg, value.get_ref())
                .map_err(|bad| ConfigError {
                    lacks_variable: matches!(bad, BadValue::Variable(BadVariable::NotSet(_))),
                    ..ConfigError::new(key.span(), format!("`{}` {bad}", key.get_ref()))
                })?;
            match arg.is_positional() {
                true => operands.extend(arguments),
                false => options.extend(arguments),
            }
        }
        let arguments = options.into_iter().chain(["--".into()]).chain(operands);
        command
            .try_get_matches_from_mut(arguments)
            .map_err(|error| ConfigError::rejected(&error, command, table, header))
    }

    /// What the command line would hold for `value`.
    fn arguments(&self, arg: &Arg, value: &DeValue) -> Result<Vec<OsString>, BadValue> {
        let texts = match (arg.get_action(), value) {
            (ArgAction::SetTrue, DeValue::Boolean(is_set)) => {
                return Ok(Vec::from_iter(
                    is_set.then(|| format!("--{}", key_of(arg)).into()),
                ));
            }
            (ArgAction::SetTrue, _) => return Err(wrong_shape(arg)),
            (ArgAction::Append, DeValue::Table(members)) if takes_json(arg) => members
                .iter()
                .map(|(key, member)| {
                    let json = match member.get_ref() {
                        // A tool's arguments are an object, so a string holds them as JSON.
                        member if takes_tool_arguments(arg) => self.text(arg, member)?,
                        member => self.json(member)?.to_string(),
                    };
                    Ok(format!("{}={json}", key.get_ref()))
                })
                .collect(),
            (ArgAction::Append, DeValue::Array(items)) => items
                .iter()
                .map(|item| self.text(arg, item.get_ref()))
                .collect(),
            // A program with its arguments in one string would need a shell to split it.
            (ArgAction::Append, DeValue::String(command))
                if arg.is_last_set() && command.contains(char::is_whitespace) =>
            {
                return Err(wrong_shape(arg));
            }
            _ => self.text(arg, value).map(|text| vec![text]),
        };
        Ok(texts?
            .into_iter()
            .map(|text| self.argument(arg, text))
            .collect())
    }

    fn text(&self, arg: &Arg, value: &DeValue) -> Result<String, BadValue> {
        Ok(match value {
            DeValue::String(command) if arg.get_value_hint() == ValueHint::CommandString => {
                in_directory(command, self.directory)
            }
            // A name is there to be shown.
            DeValue::String(name) if arg.get_id() == NAME => variables::expand(name, None)?,
            DeValue::String(text) => variables::expand(text, Some(self.session))?,
            DeValue::Integer(_) | DeValue::Float(_) => self.json(value)?.to_string(),
            DeValue::Table(_) | DeValue::Array(_) if takes_json(arg) => {
                self.json(value)?.to_string()
            }
            _ => return Err(wrong_shape(arg)),
        })
    }

    fn json(&self, value: &DeValue) -> Result<Value, BadValue> {
        Ok(match value {
            DeValue::String(text) => variables::expand(text, Some(self.session))?.into(),
            DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix())
                .map_err(|_| BadValue::Number)?
                .into(),
            DeValue::Float(number) => {
                let finite = number
                    .as_str()
                    .parse()
                    .ok()
                    .and_then(serde_json::Number::from_f64);
                finite.ok_or(BadValue::Number)?.into()
            }
            DeValue::Boolean(truth) => (*truth).into(),
            DeValue::Datetime(time) => time.to_string().into(),
            DeValue::Array(items) => {
                let items = items.iter().map(|item| self.json(item.get_ref()));
                items.collect::<Result<_, _>>()?
            }
            DeValue::Table(members) => members
                .iter()
                .map(|(name, member)| {
                    Ok((name.get_ref().to_string(), self.json(member.get_ref())?))
                })
                .collect::<Result<_, BadValue>>()?,
        })
    }

    fn argument(&self, arg: &Arg, text: String) -> OsString {
        // Of an adapter's arguments, only those that start with a dot and a slash are surely paths.
        let is_adapter_path =
            arg.is_last_set() && (text.starts_with("./") || text.starts_with("../"));
        let option = arg.get_long().map(|long| format!("--{long}="));
        let mut argument = OsString::from(option.unwrap_or_default());
        match arg.get_value_hint() == ValueHint::AnyPath || is_adapter_path {
            true => argument.push(self.directory.join(text)),
            false => argument.push(text),
        }
        argument
    }
}

/// Whether the option's value is `JSON` or `KEY=JSON`, which the file may write as a table.
fn takes_json(arg: &Arg) -> bool {
    let mut names = arg.get_value_names().into_iter().flatten();
    names.any(|name| name.ends_with("JSON"))
}

fn takes_tool_arguments(arg: &Arg) -> bool {
    arg.get_value_names()
        .is_some_and(|names| names == ["TOOL=JSON"])
}

fn wrong_shape(arg: &Arg) -> BadValue {
    BadValue::Shape(match (arg.get_action(), takes_json(arg)) {
        (ArgAction::SetTrue, _) => "true or false",
        _ if takes_tool_arguments(arg) => "a table with a table for each tool",
        (ArgAction::Append, _) => "a list of strings",
        (_, true) => "a table, or JSON in a string",
        (_, false) => "one string or number",
    })
}

/// The shell command that runs `command` in `directory`. The shell itself replaces any variable in it.
fn in_directory(command: &str, directory: &Path) -> String {
    if directory.as_os_str().is_empty() {
        return command.to_owned();
    }
    // After `./` no name reads as an option, and CDPATH does not apply.
    let directory = Path::new(".").join(directory);
    let directory = directory.to_string_lossy();
    match shlex::try_quote(&directory) {
        Ok(directory) if cfg!(unix) => format!("cd {directory} || exit; {command}"),
        _ => format!("cd /d \"{directory}\" && {command}"),
    }
}
