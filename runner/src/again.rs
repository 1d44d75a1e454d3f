//! Turns settings back into arguments, for the shell command that repeats one case.

use clap::{Arg, ArgAction, Args, Command, ValueHint};
use hubspec_cases::DEFAULT_SEED;
use serde::Serialize;
use serde_json::Value;

use crate::assignments::RedactedCommand;
use crate::{Session, Startup};

/// How a command's options are written.
pub(crate) struct ArgumentFormatter(Command);

impl ArgumentFormatter {
    pub(crate) fn from_command(command: Command) -> Self {
        Self(command)
    }

    /// The command that runs just the case `id`. There is none if a path in `settings` is not Unicode.
    pub(crate) fn again(
        &self,
        settings: &impl Serialize,
        is_live: bool,
        id: &str,
        session: &Session,
    ) -> Option<String> {
        let startup = serde_json::to_value(&session.startup).ok()?;
        let (mut line, after_dashes) = match &session.listed_as {
            Some((file, name)) => {
                let mut line = ["run", &operand(file.clone()), "--target", name]
                    .map(str::to_owned)
                    .to_vec();
                let formatter = Self(Startup::augment_args(Command::default()));
                line.extend(formatter.arguments(&startup).0);
                (line, Vec::new())
            }
            None => {
                let mut fields = serde_json::to_value(settings).ok()?;
                // The outermost field of a name counts, so the options of `hubspec run` replace the target's own.
                let of_run = startup
                    .as_object()?
                    .iter()
                    .filter(|(_, value)| !value.is_null());
                for (name, value) in of_run.filter(|_| is_live) {
                    fields[name] = value.clone();
                }
                let (mut line, after_dashes) = self.arguments(&fields);
                line.insert(0, self.0.get_name().to_owned());
                (line, after_dashes)
            }
        };
        for file in &session.env_files {
            line.extend(["--env-file", file.to_str()?].map(str::to_owned));
        }
        line.extend(["--only".to_owned(), id.to_owned()]);
        if session.seed != DEFAULT_SEED {
            line.extend(["--seed".to_owned(), session.seed.to_string()]);
        }
        line.insert(0, "hubspec".to_owned());
        let line = hubspec_reports::join_command(&line)?;
        if after_dashes.is_empty() {
            return Some(line);
        }
        let adapter = RedactedCommand::from_arguments(&after_dashes)?;
        Some(format!("{line} -- {}", adapter.text))
    }

    /// The arguments that give these fields: those before a `--`, and those after it.
    fn arguments(&self, fields: &Value) -> (Vec<String>, Vec<String>) {
        let (mut line, mut after_dashes) = (Vec::new(), Vec::new());
        for arg in self.0.get_arguments() {
            let mut values = values(fields, arg);
            if arg.get_value_hint() == ValueHint::CommandString {
                for command in &mut values {
                    *command = RedactedCommand::new(command).text;
                }
            }
            if arg.get_id() == "private_value" {
                values = (0..values.len()).map(format_private_variable).collect();
            }
            match arg.get_long() {
                Some(long) => line.extend(values.into_iter().flat_map(|it| option(arg, long, it))),
                None if arg.is_last_set() => after_dashes = values,
                None => line.extend(values.into_iter().map(operand)),
            }
        }
        (line, after_dashes)
    }

    /// Each argument that `settings` give a value, with its values.
    pub(crate) fn given(&self, settings: &impl Serialize) -> Vec<(Arg, Vec<String>)> {
        let Ok(settings) = serde_json::to_value(settings) else {
            return Vec::new();
        };
        let all = self
            .0
            .get_arguments()
            .map(|arg| (arg.clone(), values(&settings, arg)));
        all.filter(|(_, values)| !values.is_empty()).collect()
    }
}

/// The shell variable that stands for the `--private-value` at `index`.
fn format_private_variable(index: usize) -> String {
    format!("${{HUBSPEC_PRIVATE_VALUE_{}:?}}", index + 1)
}

/// Each value that `settings` hold for `arg`, unless it is the default.
fn values(settings: &Value, arg: &Arg) -> Vec<String> {
    let field = field(settings, arg.get_id().as_str());
    debug_assert!(field.is_some(), "{} is not serialized", arg.get_id());
    let values = match field {
        Some(Value::Array(values)) => values.as_slice(),
        Some(value) => std::slice::from_ref(value),
        None => &[],
    };
    let is_default = |text: &String| arg.get_default_values().iter().any(|it| it == &**text);
    let texts = values.iter().filter_map(text);
    texts.filter(|text| !is_default(text)).collect()
}

/// Looks also in the groups of options that clap flattens.
fn field<'a>(settings: &'a Value, name: &str) -> Option<&'a Value> {
    let fields = settings.as_object()?;
    let own = fields.get(name).filter(|value| !value.is_object());
    own.or_else(|| fields.values().find_map(|group| field(group, name)))
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::Null | Value::Bool(false) => None,
        Value::String(text) => Some(text.clone()),
        Value::Number(number) if number.is_f64() => number.as_f64().map(|it| it.to_string()),
        other => Some(other.to_string()),
    }
}

fn option(arg: &Arg, long: &str, value: String) -> Vec<String> {
    match arg.get_action() {
        ArgAction::SetTrue => vec![format!("--{long}")],
        _ if value.starts_with('-') => vec![format!("--{long}={value}")],
        _ => vec![format!("--{long}"), value],
    }
}

/// A file whose name starts with a dash must not read as an option.
fn operand(value: String) -> String {
    match value.starts_with('-') && value != "-" {
        true => format!("./{value}"),
        false => value,
    }
}
